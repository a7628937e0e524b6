//! What one round of a suite runs and skips.

use serde::{Deserialize, Serialize};
use sievert_model::record::Suite;

use super::Findings;
use crate::analysis::{Decision, Reason};
use crate::order::{Scale, Urgency};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SuitePlan {
    pub suite: Suite,
    /// There is one for each of the runner's tests, in the runner's order.
    pub decisions: Vec<Decision>,
    /// The selected tests in groups, the likeliest to fail first. Within a group, or if there is none, the runner's
    /// order holds.
    #[serde(default)]
    pub order: Vec<Vec<String>>,
    /// Some of the selected tests are to be tried on each other's state, so they must all run in one process.
    #[serde(default)]
    pub needs_one_process: bool,
    #[serde(default)]
    pub warnings: Vec<String>,
    /// What selection would have decided, if every test runs in its shadow.
    #[serde(default)]
    pub shadow: Option<Vec<Decision>>,
    /// How long the analysis took.
    #[serde(default)]
    pub own_millis: u64,
    /// An earlier round of the same run left a question open, which this one is to answer.
    #[serde(default)]
    pub(super) is_follow_up: bool,
    /// The plan is not carried out. It is held against a full run, which is what gets collected.
    #[serde(skip)]
    pub is_estimate: bool,
}

impl SuitePlan {
    /// A plan that leaves the order to the runner.
    pub fn new(suite: Suite, decisions: Vec<Decision>) -> Self {
        Self {
            suite,
            decisions,
            order: Vec::new(),
            needs_one_process: false,
            warnings: Vec::new(),
            shadow: None,
            own_millis: 0,
            is_follow_up: false,
            is_estimate: false,
        }
    }

    /// A plan to run all of `tests`, whatever their records say.
    pub fn of_every_test(suite: Suite, tests: &[String], cause: &str) -> Self {
        tracing::info!("running every test of {suite}: {cause}");
        Self::new(suite, tests.iter().map(|test| Decision::forced(test, cause)).collect())
    }

    /// A plan to run all of `tests` because an error leaves no way to choose among them. It warns of that.
    pub fn after_error(suite: Suite, tests: &[String], error: &anyhow::Error) -> Self {
        let cause = format!("{error:#}");
        let mut plan = Self::of_every_test(suite, tests, &cause);
        plan.warn_of_full_run(&cause);
        plan
    }

    pub(super) fn warn_of_full_run(&mut self, cause: &str) {
        self.warnings.push(format!("running every test{}: {cause}", self.place()));
    }

    /// The names of the tests to run, without the candidates that are known to hold no test.
    pub fn selected(&self) -> impl Iterator<Item = &String> {
        let selected = self.decisions.iter().filter(|decision| decision.is_test && decision.is_selected());
        selected.map(|decision| &decision.test)
    }

    /// The decisions to skip a test, without the candidates that are known to hold none.
    pub fn skipped(&self) -> impl Iterator<Item = &Decision> {
        self.decisions.iter().filter(|decision| decision.is_test && decision.reason == Reason::Unaffected)
    }

    pub fn skips_a_test(&self) -> bool {
        self.skipped().next().is_some()
    }

    pub fn skips_a_method(&self) -> bool {
        self.decisions.iter().any(|decision| decision.skipped_methods.is_some())
    }

    pub fn skips_anything(&self) -> bool {
        self.skips_a_test() || self.skips_a_method()
    }

    /// A test's name among those of the whole build.
    pub fn qualified(&self, test: &str) -> String {
        if self.suite.is_of_root() { test.into() } else { format!("{test} ({})", self.suite.module) }
    }

    /// The words that follow "the tests" in a message, to name their module. The root needs none.
    pub fn place(&self) -> String {
        if self.suite.is_of_root() { String::new() } else { format!(" of {}", self.suite.module) }
    }

    pub(super) fn log(&self) {
        for decision in &self.decisions {
            let verb = if decision.is_selected() { "run" } else { "skip" };
            tracing::debug!("{verb} {}: {}", self.qualified(&decision.test), decision.reason);
        }
        tracing::info!("{}: {} selected, {} skipped", self.suite, self.selected().count(), self.skipped().count());
    }
}

/// A test among those of several suites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TestPosition {
    pub suite: usize,
    pub test: usize,
}

/// One queue for suites whose tests share nothing: the selected tests that have not yet run, the most urgent first.
pub fn queue<'a>(suites: impl IntoIterator<Item = (&'a SuitePlan, &'a Findings)>) -> Vec<TestPosition> {
    let mut waiting = Vec::new();
    for (suite, (plan, findings)) in suites.into_iter().enumerate() {
        for (test, decision) in plan.decisions.iter().enumerate() {
            if decision.is_selected() && !findings.has_run(&decision.test) {
                waiting.push((TestPosition { suite, test }, Urgency::of(decision, Scale::OWN_PROCESSES)));
            }
        }
    }
    waiting.sort_by(|(_, one), (_, other)| one.most_urgent_first(other));
    waiting.into_iter().map(|(position, _)| position).collect()
}
