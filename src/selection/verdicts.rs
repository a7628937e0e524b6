//! How much of what a launch's traces say can be believed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::jvm::candidates::{self, Candidates};
use crate::jvm::classpath::ClassPath;
use crate::jvm::launch::Offer;
use crate::jvm::trace::{Touch, Trace};
use crate::model::record::Outcome;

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
    /// Why no pass may be recorded.
    pub doubt: Option<String>,
    /// Nothing was cut short, so an offered class that did not run has nothing to run.
    is_complete: bool,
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
        let cut_short =
            crashed || ending == Ending::Interrupted || outcomes.values().any(|&it| it == Outcome::Unfinished);
        // Its nested classes may have been waiting for their turn.
        for (name, outcome) in outcomes.iter_mut().filter(|_| cut_short) {
            if parts[name] < candidates.classes_of(name).len() {
                *outcome = Outcome::Unfinished.max(*outcome);
            }
        }
        let doubt = if let Some(fault) = traces.iter().find_map(|trace| trace.fault.as_ref()) {
            Some(format!("the agent met a fault ({fault})"))
        } else if !is_api && traces.iter().any(|trace| trace.failed_outside) {
            Some("something failed outside every test class".into())
        } else if !any_failed && ending != Ending::Interrupted && (crashed || ending == Ending::Failed) {
            Some("the run failed although no test did".into())
        } else if any_failed && offer.stops_early {
            Some("the runner passes over tests after a failure".into())
        } else {
            None
        };
        let is_complete = !cut_short && doubt.is_none() && traces.iter().all(|trace| !trace.strays);
        Self { outcomes, doubt, is_complete }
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
        !candidates::may_hold_tests(class_path, class) || traces.iter().any(was_examined)
    }
}
