//! How much of what a launch's traces or reports say can be believed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sievert_model::record::TestOutcome;
use sievert_select::driver::RoundEnding;

use crate::candidates::{self, Candidates};
use crate::classpath::ClassPath;
use crate::launch::Offer;
use crate::reports::JunitReport;
use crate::trace::{JvmTrace, Touch};

#[derive(Default)]
pub(super) struct LaunchVerdicts {
    /// The worst outcome of each test that ran.
    pub(super) outcomes: BTreeMap<String, TestOutcome>,
    /// The tests that are known to have run, in the order in which they ended, with their milliseconds.
    pub(super) times: Vec<(String, u64)>,
    /// Why no pass may be recorded, if there is a reason.
    pub(super) doubt: Option<String>,
    /// Nothing was cut short, so an offered class that did not run has nothing to run.
    pub(super) is_complete: bool,
    /// Every class that was offered had its turn, although no trace shows that.
    all_examined: bool,
}

impl LaunchVerdicts {
    pub(super) fn from_traces(
        traces: &[JvmTrace],
        ending: RoundEnding,
        offer: &Offer,
        candidates: &Candidates,
    ) -> Self {
        let mut ended = Vec::new();
        for (name, test) in traces.iter().flat_map(|trace| &trace.tests) {
            if let Some(outcome) = test.outcome() {
                ended.push((name, test, outcome));
            }
        }
        ended.sort_by_key(|(_, test, _)| test.ended_at);
        let mut tally = Tally::default();
        let mut classes_run: HashMap<&String, usize> = HashMap::new();
        for (name, test, outcome) in ended {
            tally.add(name, outcome, test.millis);
            *classes_run.entry(name).or_default() += test.parts.len();
        }
        let Tally { mut outcomes, times, .. } = tally;

        let has_crashed = traces.iter().any(|trace| !trace.exited);
        let failures = Failures {
            of_a_test: outcomes.values().any(|outcome| outcome.is_failure()),
            outside_tests: offer.api_since.is_none() && traces.iter().any(|trace| trace.failed_outside),
            of_the_run: ending != RoundEnding::Interrupted && (has_crashed || ending == RoundEnding::Failed),
        };
        let was_cut_short = has_crashed
            || ending == RoundEnding::Interrupted
            || traces.iter().any(|trace| trace.failed_fast)
            || outcomes.values().any(|&outcome| outcome == TestOutcome::Unfinished);
        if was_cut_short {
            for (name, outcome) in &mut outcomes {
                // Its nested classes may have been waiting for their turn.
                if classes_run[name] < candidates.classes_of(name).len() {
                    *outcome = TestOutcome::Unfinished.max(*outcome);
                }
            }
        }
        let doubt = match traces.iter().find_map(|trace| trace.fault.as_ref()) {
            Some(fault) => Some(format!("the agent met a fault ({fault})")),
            None => failures.doubt(offer),
        };
        let is_complete = !was_cut_short && doubt.is_none() && traces.iter().all(|trace| !trace.strays);
        Self { outcomes, times, doubt, is_complete, all_examined: false }
    }

    /// Without an agent, and with nothing but the launcher's exit status. A failure may then be that of any test.
    pub(super) fn from_status<'a>(selected: impl Iterator<Item = &'a String>, ending: RoundEnding) -> Self {
        let is_complete = ending == RoundEnding::Passed;
        let outcome = if is_complete { TestOutcome::Passed } else { TestOutcome::Unfinished };
        let outcomes: BTreeMap<_, _> = selected.map(|test| (test.clone(), outcome)).collect();
        let times = outcomes.keys().map(|test| (test.clone(), 0)).collect();
        Self { outcomes, times, doubt: None, is_complete, all_examined: is_complete }
    }

    /// Without an agent. The build's own ending is not enough, since a build may be told to ignore failures.
    pub(super) fn from_reports(
        reports: &[JunitReport],
        ending: RoundEnding,
        offer: &Offer,
        candidates: &Candidates,
    ) -> Self {
        let mut failures = Failures {
            of_a_test: reports.iter().any(|report| report.failed),
            outside_tests: false,
            of_the_run: ending == RoundEnding::Failed,
        };
        let is_complete = ending == RoundEnding::Passed && !failures.of_a_test;
        let has_own_report = |test: &String| reports.iter().any(|report| report.classes.contains(test));
        let mut tally = Tally::default();
        for report in reports {
            let mut tests: BTreeSet<_> = report.classes.iter().map(|class| candidates.owner(class)).collect();
            tests.retain(|test| candidates.contains(test));
            failures.outside_tests |= report.failed && tests.is_empty();
            for test in &tests {
                let outcome = if report.failed {
                    TestOutcome::Failed
                } else if !is_complete && (report.has_skipped || !has_own_report(test)) {
                    // It may have been passed over because of the failure, or have had nested classes still to run.
                    TestOutcome::Unfinished
                } else {
                    TestOutcome::Passed
                };
                tally.add(test, outcome, report.millis / tests.len() as u64);
            }
        }
        let Tally { outcomes, times, .. } = tally;
        let all_examined = is_complete && !outcomes.is_empty();
        Self { outcomes, times, doubt: failures.doubt(offer), is_complete, all_examined }
    }

    /// For a launch whose traces or reports cannot be read. Any of its tests may have failed, even one whose record
    /// says that it passes.
    pub(super) fn unknown<'a>(selected: impl Iterator<Item = &'a String>, error: &anyhow::Error) -> Self {
        let outcomes = selected.map(|test| (test.clone(), TestOutcome::Unfinished)).collect();
        Self { outcomes, doubt: Some(format!("{error:#}")), ..Self::default() }
    }

    /// Whether a class that was offered and did not run holds no test, so that no JVM need start for it again.
    pub(super) fn holds_no_test(&self, class: &str, traces: &[JvmTrace], class_path: &ClassPath) -> bool {
        if !self.is_complete || self.outcomes.contains_key(class) {
            return false;
        }
        // Its tests may be left out by a tag; or its JVM may have ended before it came to them.
        let searched = Touch::Search(class.to_owned());
        let was_examined = |trace: &JvmTrace| {
            trace.tests.values().any(|test| test.outcome().is_some()) && trace.touches.number_of(&searched).is_some()
        };
        self.all_examined || !candidates::may_hold_tests(class_path, class) || traces.iter().any(was_examined)
    }
}

/// What failed in a launch.
struct Failures {
    of_a_test: bool,
    outside_tests: bool,
    of_the_run: bool,
}

impl Failures {
    /// Why they put the launch's passes in doubt, if they do.
    fn doubt(&self, offer: &Offer) -> Option<String> {
        if self.outside_tests {
            return Some("something failed outside every test class".into());
        }
        if self.of_the_run && !self.of_a_test {
            return Some("the run failed although no test did".into());
        }
        if self.of_a_test && offer.stops_early {
            return Some("the runner passes over tests after a failure".into());
        }
        None
    }
}

/// Sums up the parts in which each test ran, such as its nested classes.
#[derive(Default)]
struct Tally {
    outcomes: BTreeMap<String, TestOutcome>,
    /// Each test is here once, where its first part came.
    times: Vec<(String, u64)>,
    positions: HashMap<String, usize>,
}

impl Tally {
    fn add(&mut self, test: &str, outcome: TestOutcome, millis: u64) {
        let worst = self.outcomes.entry(test.into()).or_insert(outcome);
        *worst = outcome.max(*worst);
        let position = *self.positions.entry(test.into()).or_insert(self.times.len());
        match self.times.get_mut(position) {
            Some((_, total)) => *total += millis,
            None => self.times.push((test.into(), millis)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_has_its_worst_outcome_and_the_time_of_all_its_parts() {
        let mut tally = Tally::default();
        tally.add("B", TestOutcome::Failed, 1);
        tally.add("A", TestOutcome::Passed, 2);
        tally.add("B", TestOutcome::Passed, 4);
        assert_eq!(tally.outcomes["B"], TestOutcome::Failed);
        assert_eq!(tally.times, [("B".into(), 5), ("A".into(), 2)]);
    }

    #[test]
    fn a_failure_casts_doubt_only_if_it_may_hide_others() {
        let of_a_test = Failures { of_a_test: true, outside_tests: false, of_the_run: true };
        assert_eq!(of_a_test.doubt(&Offer::default()), None);
        assert!(of_a_test.doubt(&Offer { stops_early: true, ..Offer::default() }).is_some());
        assert!(Failures { outside_tests: true, ..of_a_test }.doubt(&Offer::default()).is_some());
        assert!(Failures { of_a_test: false, ..of_a_test }.doubt(&Offer::default()).is_some());
    }
}
