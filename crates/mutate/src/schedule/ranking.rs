//! Chooses the likeliest killer for its cost, from what has happened to the mutants of the same function.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// How many of a mutant's cheapest untried tests compete with those that have killed its neighbours.
const WINDOW: usize = 24;
/// The chance that is assumed for a test that has killed nothing in a function yet.
const FIRST_CHANCE: f64 = 0.2;
/// In seconds. No run costs less, whatever the clock says.
const LEAST_COST: f64 = 1e-4;

pub struct Ranking {
    /// The tests that can be run, cheapest first.
    order: Vec<usize>,
    costs: HashMap<usize, Duration>,
    /// By function and test. `None` keeps the suite's own order.
    history: Option<HashMap<Arc<str>, HashMap<usize, KillRecord>>>,
}

#[derive(Clone, Copy, Default)]
struct KillRecord {
    kills: u32,
    runs: u32,
}

impl Ranking {
    /// `costs` has the time of one run of each test. Unless it `learns`, the tests are taken in the suite's order.
    pub fn new(costs: HashMap<usize, Duration>, learns: bool) -> Self {
        let mut order: Vec<usize> = costs.keys().copied().collect();
        order.sort_unstable();
        if learns {
            order.sort_by_key(|test| costs[test]);
        }
        Self { order, costs, history: learns.then(HashMap::new) }
    }

    pub(super) fn order(&self) -> &[usize] {
        &self.order
    }

    pub(super) fn seconds_of(&self, test: usize) -> f64 {
        self.costs[&test].as_secs_f64().max(LEAST_COST)
    }

    pub fn learn(&mut self, function: &Arc<str>, test: usize, has_killed: bool) {
        let Some(history) = &mut self.history else { return };
        let killers = history.entry(function.clone()).or_default();
        // Only killers are remembered, which keeps the list short with thousands of tests.
        if has_killed {
            killers.entry(test).or_default().kills += 1;
        }
        if let Some(record) = killers.get_mut(&test) {
            record.runs += 1;
        }
    }

    /// The test to try next on a mutant of `function`. `bonus` favours some tests.
    ///
    /// `cursor` is the caller's to keep for that mutant, from 0: no test before it in the order is needed any more.
    pub(crate) fn best(
        &self,
        function: &str,
        cursor: &mut usize,
        is_needed: impl Fn(usize) -> bool,
        bonus: impl Fn(usize) -> f64,
    ) -> Option<usize> {
        *cursor += self.order[*cursor..].iter().take_while(|test| !is_needed(**test)).count();
        let untried = &self.order[*cursor..];
        let Some(history) = &self.history else { return untried.first().copied() };

        let no_killers = HashMap::new();
        let killers = history.get(function).unwrap_or(&no_killers);
        let promise = |test: usize| {
            let KillRecord { kills, runs } = killers.get(&test).copied().unwrap_or_default();
            let chance = (f64::from(kills) + FIRST_CHANCE) / (f64::from(runs) + 1.0);
            chance * bonus(test) / self.seconds_of(test)
        };
        let candidates = untried.iter().take(WINDOW).chain(killers.keys()).copied().filter(|test| is_needed(*test));
        let (_, best) = candidates.map(|test| (promise(test), test)).max_by(|(a, _), (b, _)| a.total_cmp(b))?;
        Some(best)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranking(learns: bool) -> Ranking {
        let costs = [30, 10, 20].map(Duration::from_millis);
        Ranking::new(costs.into_iter().enumerate().collect(), learns)
    }

    fn first_choice(ranking: &Ranking, function: &str) -> Option<usize> {
        ranking.best(function, &mut 0, |_| true, |_| 1.0)
    }

    #[test]
    fn the_cheapest_test_comes_first_until_another_has_killed_nearby() {
        let mut ranking = ranking(true);
        assert_eq!(first_choice(&ranking, "f"), Some(1));
        ranking.learn(&"f".into(), 2, true);
        assert_eq!(first_choice(&ranking, "f"), Some(2));
        assert_eq!(first_choice(&ranking, "g"), Some(1));
    }

    #[test]
    fn without_learning_the_suites_order_holds() {
        let mut ranking = ranking(false);
        ranking.learn(&"f".into(), 2, true);
        assert_eq!(first_choice(&ranking, "f"), Some(0));
        assert_eq!(ranking.best("f", &mut 0, |_| false, |_| 1.0), None);
    }
}
