//! What the rounds of a suite have found so far, and their summary.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sievert_model::record::{Observation, TestOutcome};
use sievert_model::stats::Cause;

use super::{SuitePlan, shadow};
use crate::analysis::{Decision, Reason};
use crate::noise;
use crate::pollution::Pair;
use crate::summary::{Summary, TestResult};

/// What the tool that ran a round made of it as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum RoundEnding {
    Passed,
    Failed,
    Interrupted,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    runs: BTreeMap<String, TestRuns>,
    /// How many selected tests did not get their turn.
    pub left: usize,
    /// Tests ran that Sievert could not count or tell apart.
    pub is_unfollowed: bool,
    pub warnings: Vec<String>,
    /// What Sievert itself has taken so far, other than for the last plan.
    #[serde(default)]
    pub own_millis: u64,
    /// By test, for those whose methods were told apart.
    #[serde(default)]
    methods: BTreeMap<String, MethodRuns>,
    /// What the plan of the first round said, once another has taken its place.
    #[serde(default)]
    first_plan: Option<Outlook>,
    /// In the shadow: the tests that selection would have run in a further round.
    #[serde(default)]
    pub(super) shadowed_follow_up: BTreeSet<String>,
    /// A test of the latest round began and never ended.
    #[serde(skip)]
    pub(super) was_cut_short: bool,
    /// Recording has gone wrong, so the failures so far may not be in the store.
    #[serde(default)]
    pub(super) may_lack_failures: bool,
    /// What the latest round has left open.
    #[serde(skip)]
    pub(super) gap: Option<Gap>,
}

/// All the runs of one test, taken together.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct TestRuns {
    /// How many other tests had ended when this one first did.
    turn: usize,
    failed: bool,
    millis: u64,
}

/// What became of one test's methods, over all rounds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct MethodRuns {
    ran: BTreeSet<String>,
    failed: BTreeSet<String>,
    skipped: BTreeSet<String>,
}

/// What the summary needs of the first plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Outlook {
    causes: Vec<Cause>,
    /// By test: how it is bound to end, since nothing that could change that has changed.
    expected: BTreeMap<String, TestOutcome>,
    /// By test and method: the time of each method that is to be skipped.
    skipped_methods: BTreeMap<String, BTreeMap<String, u64>>,
}

impl Outlook {
    fn of(plan: &SuitePlan) -> Self {
        let decisions = plan.shadow.as_ref().unwrap_or(&plan.decisions);
        // A changed test may spoil an unchanged one, whose failure is then no sign that it is flaky.
        let has_changes = decisions.iter().any(|it| matches!(it.reason, Reason::Changed { .. } | Reason::New));
        let mut expected = BTreeMap::new();
        let mut skipped_methods = BTreeMap::new();
        for decision in plan.decisions.iter().filter(|decision| decision.is_selected()) {
            if let Some(outcome) = decision.expected.filter(|outcome| outcome.is_failure() || !has_changes) {
                expected.insert(decision.test.clone(), outcome);
            }
            if let Some(skipped) = &decision.skipped_methods {
                let timed = decision.methods.names.iter().cloned().zip(decision.methods.millis.iter().copied());
                let timed = timed.enumerate().filter(|(position, _)| skipped.contains(*position));
                skipped_methods.insert(decision.test.clone(), timed.map(|(_, timed)| timed).collect());
            }
        }
        Self { causes: noise::causes(decisions), expected, skipped_methods }
    }
}

/// A reason why a full run might show a failure that a round did not.
#[derive(Clone, Debug)]
pub(super) enum Gap {
    /// Some tests share state in a new way, and have not run together since.
    Untried {
        /// One of the pairs, to name in a message.
        example: Pair,
        /// The decisions for a round that tries all the pairs.
        decisions: Vec<Decision>,
    },
    /// It is not known what state the tests left for those that were skipped.
    Unobserved,
    /// The tests may have changed files that the skipped ones read.
    Rewritten,
}

impl Findings {
    /// Forgets what held only for the round before.
    pub fn start_round(&mut self) {
        self.was_cut_short = false;
        self.gap = None;
    }

    /// Notes that a test has ended. Returns whether that is news: its first end, or its first failure.
    pub fn add(&mut self, result: TestResult) -> bool {
        let TestResult { test, failed, millis } = result;
        let Some(earlier) = self.runs.get_mut(&test) else {
            self.runs.insert(test, TestRuns { turn: self.runs.len(), failed, millis });
            return true;
        };
        let is_first_failure = failed && !earlier.failed;
        earlier.failed |= failed;
        earlier.millis += millis;
        is_first_failure
    }

    pub(super) fn note_methods(&mut self, observation: &Observation) {
        let Some(division) = &observation.division else {
            // It has run whole.
            self.methods.remove(&observation.test);
            return;
        };
        let methods = &division.methods;
        let runs = self.methods.entry(observation.test.clone()).or_default();
        runs.ran.extend(methods.names_in(&methods.each().without(&division.skipped)).cloned());
        runs.skipped = methods.names_in(&division.skipped).filter(|name| !runs.ran.contains(*name)).cloned().collect();
        if !methods.failed.is_whole() {
            runs.failed.extend(methods.names_in(&methods.failed).cloned());
        }
    }

    /// For a plan whose place a further round takes.
    pub(super) fn note_first_plan(&mut self, plan: &SuitePlan) {
        self.own_millis += plan.own_millis;
        self.first_plan.get_or_insert_with(|| Outlook::of(plan));
    }

    /// The methods of a test that ran which were left out of every round.
    pub fn skipped_methods(&self, test: &str) -> impl Iterator<Item = &String> {
        self.methods.get(test).into_iter().flat_map(|runs| &runs.skipped)
    }

    pub(super) fn has_failed(&self, test: &str) -> bool {
        self.runs.get(test).is_some_and(|runs| runs.failed)
    }

    pub(super) fn has_failed_method(&self, test: &str, method: &str) -> bool {
        self.methods.get(test).is_some_and(|runs| runs.failed.contains(method))
    }

    pub(super) fn millis_of(&self, test: &str) -> Option<u64> {
        self.runs.get(test).map(|runs| runs.millis)
    }

    /// Notes that the latest round may have changed files, so that the skipped tests are decided on again.
    pub fn note_written_files(&mut self) {
        self.gap = Some(Gap::Rewritten);
    }

    pub fn has_failure(&self) -> bool {
        self.failed_tests().next().is_some()
    }

    pub fn has_run(&self, test: &str) -> bool {
        self.runs.contains_key(test)
    }

    pub(super) fn failed_tests(&self) -> impl Iterator<Item = &String> {
        self.runs.iter().filter(|(_, runs)| runs.failed).map(|(test, _)| test)
    }

    /// Sums up a suite once no other round is to follow. `plan` is that of the last one.
    pub fn summary(&self, plan: &SuitePlan) -> Summary {
        let mut warnings = self.warnings.clone();
        if let Some(Gap::Untried { example, .. }) = &self.gap {
            warnings.push(format!(
                "{example}{}, and this run could not try them together; \
                 they stay selected, so run the tests again",
                plan.place()
            ));
        }
        // A test that this plan skips may have run in an earlier round, or because its framework needed it.
        let skipped: Vec<_> = plan.skipped().filter(|decision| !self.has_run(&decision.test)).collect();
        let outlook = self.first_plan.clone().unwrap_or_else(|| Outlook::of(plan));
        let mut saved_millis = skipped.iter().map(|decision| decision.millis).sum();
        for (test, millis) in &outlook.skipped_methods {
            saved_millis += self.skipped_methods(test).filter_map(|method| millis.get(method)).sum::<u64>();
        }
        let is_flaky = |(test, expected): &(&String, &TestOutcome)| {
            self.runs.get(*test).is_some_and(|runs| runs.failed != expected.is_failure())
        };
        Summary {
            methods_skipped: self.methods.values().map(|runs| runs.skipped.len()).sum(),
            own_millis: self.own_millis + plan.own_millis,
            shadow: plan.shadow.as_ref().map(|decisions| shadow::judge(plan, decisions, self)),
            flaky: outlook.expected.iter().filter(is_flaky).map(|(test, _)| plan.qualified(test)).collect(),
            causes: outlook.causes,
            ran: self.runs.len(),
            failed: self.failed_tests().count(),
            skipped: skipped.len(),
            saved_millis,
            unfollowed: usize::from(self.is_unfollowed),
            warnings,
            left: self.left,
            results: self.results(plan),
            ..Summary::default()
        }
    }

    /// The results in the order in which the tests first ended.
    fn results(&self, plan: &SuitePlan) -> Vec<TestResult> {
        let mut in_turn: Vec<_> = self.runs.iter().collect();
        in_turn.sort_by_key(|(_, runs)| runs.turn);
        in_turn
            .into_iter()
            .map(|(test, runs)| TestResult { test: plan.qualified(test), failed: runs.failed, millis: runs.millis })
            .collect()
    }
}
