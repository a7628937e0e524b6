//! Chooses which test functions are the cases, where they call each other.
//!
//! The outermost are, but one that does little besides calling others is a mere runner, and gives way to those.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use sievert_sys::control::GateVisit;

/// What a runner does by itself is done in every part, so it may take only this share of the whole.
const MOST_FOR_A_RUNNER: f64 = 0.01;

/// The gates of the cases, in the order of their first visits. `is_main` says which gates are those of programs.
pub fn cases_among(visits: &[GateVisit], whole: Duration, is_main: impl Fn(u32) -> bool) -> Vec<u32> {
    // A function that is called from several others is their helper, and closing its gate would change them.
    let caller_of = |visit: &GateVisit| visit.outer.map(|outer| visits[outer].gate).filter(|gate| !is_main(*gate));
    let mut callers: HashMap<u32, HashSet<Option<u32>>> = HashMap::new();
    for visit in visits {
        callers.entry(visit.gate).or_default().insert(caller_of(visit));
    }
    let may_be_case = |gate: u32| callers[&gate].len() == 1 && !is_main(gate);

    // By gate: its time, and that of each call that it makes of a possible case.
    let mut times: HashMap<u32, Duration> = HashMap::new();
    let mut calls: HashMap<u32, Vec<Duration>> = HashMap::new();
    for visit in visits {
        *times.entry(visit.gate).or_default() += visit.time;
        if let Some(caller) = caller_of(visit).filter(|_| may_be_case(visit.gate)) {
            calls.entry(caller).or_default().push(visit.time);
        }
    }
    let is_runner = |gate: u32| {
        let own_time = |calls: &Vec<Duration>| times[&gate].saturating_sub(calls.iter().sum());
        calls.get(&gate).is_some_and(|calls| calls.len() > 1 && own_time(calls) <= whole.mul_f64(MOST_FOR_A_RUNNER))
    };

    let mut cases = Vec::new();
    let mut runners = HashSet::new();
    let mut seen = HashSet::new();
    for visit in visits.iter().filter(|visit| may_be_case(visit.gate) && seen.insert(visit.gate)) {
        if !caller_of(visit).is_none_or(|caller| runners.contains(&caller)) {
            continue;
        }
        if is_runner(visit.gate) {
            runners.insert(visit.gate);
        } else {
            cases.push(visit.gate);
        }
    }
    cases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runners_and_helpers_are_no_cases_and_what_a_case_calls_is_part_of_it() {
        let [main, runner, first, second, busy, inner, other_inner, helper] = [0, 1, 2, 3, 4, 5, 6, 7];
        let visits = [
            (main, None, 1000),
            (runner, Some(0), 401),
            (first, Some(1), 200),
            (helper, Some(2), 1),
            (second, Some(1), 200),
            (busy, Some(0), 500),
            (inner, Some(5), 100),
            (other_inner, Some(5), 100),
            (helper, Some(0), 1),
        ];
        let visits = visits.map(|(gate, outer, millis)| GateVisit { gate, outer, time: Duration::from_millis(millis) });
        assert_eq!(cases_among(&visits, Duration::from_secs(1), |gate| gate == main), [first, second, busy]);
    }
}
