//! How much of what a launch's traces or reports say can be believed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use sievert_lang_jvm::candidates::{self, Candidates};
use sievert_lang_jvm::classpath::ClassPath;
use sievert_lang_jvm::launch::Offer;
use sievert_lang_jvm::reports::Report;
use sievert_lang_jvm::trace::{Touch, Trace};
use sievert_model::record::{Interner, Outcome};

/// What the build tool made of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Ending {
    Passed,
    Failed,
    Interrupted,
}

pub struct Verdicts {
    /// The worst outcome of each test that ran.
    pub outcomes: BTreeMap<String, Outcome>,
    /// The same tests in the order in which they ended, with their milliseconds.
    pub times: Vec<(String, u64)>,
    /// Why no pass may be recorded.
    pub doubt: Option<String>,
    /// Nothing was cut short, so an offered class that did not run has nothing to run.
    pub is_complete: bool,
    /// Every class that was offered had its turn, although no trace shows that.
    all_examined: bool,
}

impl Verdicts {
    pub fn new(traces: &[Trace], ending: Ending, offer: &Offer, candidates: &Candidates) -> Self {
        let is_api = offer.api_since.is_some();
        let crashed = traces.iter().any(|trace| !trace.exited);
        let mut outcomes = BTreeMap::new();
        let mut parts = BTreeMap::new();
        for (name, test) in traces.iter().flat_map(|trace| &trace.tests) {
            if let Some(outcome) = test.outcome() {
                let worst = outcomes.entry(name.clone()).or_insert(outcome);
                *worst = outcome.max(*worst);
                *parts.entry(name).or_insert(0) += test.parts.len();
            }
        }
        let any_failed = outcomes.values().any(|&outcome| outcome >= Outcome::Unfinished);
        let cut_short = crashed
            || ending == Ending::Interrupted
            || traces.iter().any(|trace| trace.failed_fast)
            || outcomes.values().any(|&it| it == Outcome::Unfinished);
        // Its nested classes may have been waiting for their turn.
        for (name, outcome) in outcomes.iter_mut().filter(|_| cut_short) {
            if parts[name] < candidates.classes_of(name).len() {
                *outcome = Outcome::Unfinished.max(*outcome);
            }
        }
        let failed_outside = !is_api && traces.iter().any(|trace| trace.failed_outside);
        let run_failed = ending != Ending::Interrupted && (crashed || ending == Ending::Failed);
        let doubt = match traces.iter().find_map(|trace| trace.fault.as_ref()) {
            Some(fault) => Some(format!("the agent met a fault ({fault})")),
            None => doubt(failed_outside, any_failed, run_failed, offer),
        };
        let is_complete = !cut_short && doubt.is_none() && traces.iter().all(|trace| !trace.strays);
        let mut ends: Vec<_> = traces.iter().flat_map(|trace| &trace.tests).collect();
        ends.retain(|(_, test)| test.outcome().is_some());
        ends.sort_by_key(|(_, test)| test.ended_at);
        let times = summed(ends.into_iter().map(|(name, test)| (name.clone(), test.millis)));
        Self { outcomes, times, doubt, is_complete, all_examined: false }
    }

    /// Without an agent, and with nothing but the launcher's exit status: a failure may be that of any test.
    pub fn from_status<'a>(selected: impl Iterator<Item = &'a String>, ending: Ending) -> Self {
        let is_complete = ending == Ending::Passed;
        let outcome = if is_complete { Outcome::Passed } else { Outcome::Unfinished };
        let outcomes: BTreeMap<_, _> = selected.map(|test| (test.clone(), outcome)).collect();
        let times = outcomes.keys().map(|test| (test.clone(), 0)).collect();
        Self { outcomes, times, doubt: None, is_complete, all_examined: is_complete }
    }

    /// Without an agent. The build's own ending is not enough, since a build may be told to ignore failures.
    pub fn from_reports(reports: &[Report], ending: Ending, offer: &Offer, candidates: &Candidates) -> Self {
        let any_failed = reports.iter().any(|report| report.failed);
        let is_complete = ending == Ending::Passed && !any_failed;
        let (mut outcomes, mut times, mut failed_outside) = (BTreeMap::new(), Vec::new(), false);
        for report in reports {
            let tests: BTreeSet<_> = report.classes.iter().map(|class| candidates.owner(class)).collect();
            let tests = Vec::from_iter(tests.into_iter().filter(|test| candidates.contains(test)));
            failed_outside |= report.failed && tests.is_empty();
            for test in &tests {
                let outcome = match report {
                    Report { failed: true, .. } => Outcome::Failed,
                    // It may have been passed over because of the failure, or have had nested classes still to run.
                    Report { has_skipped: true, .. } if !is_complete => Outcome::Unfinished,
                    _ if !is_complete && !reports.iter().any(|it| it.classes.contains(test)) => Outcome::Unfinished,
                    _ => Outcome::Passed,
                };
                outcomes.entry(test.clone()).and_modify(|worst| *worst = outcome.max(*worst)).or_insert(outcome);
                times.push((test.clone(), report.millis / tests.len() as u64));
            }
        }
        let doubt = doubt(failed_outside, any_failed, ending == Ending::Failed, offer);
        let all_examined = is_complete && !outcomes.is_empty();
        Self { outcomes, times: summed(times.into_iter()), doubt, is_complete, all_examined }
    }

    /// Whether a class that was offered and did not run holds no test, so that no JVM need start for it again.
    pub fn is_empty(&self, class: &str, traces: &[Trace], class_path: &ClassPath) -> bool {
        if !self.is_complete || self.outcomes.contains_key(class) {
            return false;
        }
        // Its tests may be left out by a tag; or its JVM may have ended before it came to them.
        let searched = Touch::Search(class.to_owned());
        let was_examined = |trace: &Trace| {
            trace.tests.values().any(|test| test.outcome().is_some()) && trace.touches.number_of(&searched).is_some()
        };
        self.all_examined || !candidates::may_hold_tests(class_path, class) || traces.iter().any(was_examined)
    }
}

fn doubt(failed_outside: bool, any_failed: bool, run_failed: bool, offer: &Offer) -> Option<String> {
    let doubts = [
        (failed_outside, "something failed outside every test class"),
        (run_failed && !any_failed, "the run failed although no test did"),
        (any_failed && offer.stops_early, "the runner passes over tests after a failure"),
    ];
    doubts.into_iter().find_map(|(applies, doubt)| applies.then(|| doubt.into()))
}

/// Each test once, where it first comes.
fn summed(parts: impl Iterator<Item = (String, u64)>) -> Vec<(String, u64)> {
    let (mut tests, mut millis) = (Interner::default(), Vec::new());
    for (test, part) in parts {
        let number = tests.intern(test) as usize;
        millis.resize(millis.len().max(number + 1), 0);
        millis[number] += part;
    }
    tests.values().iter().cloned().zip(millis).collect()
}
