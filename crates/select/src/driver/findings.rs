//! What the rounds of a suite have found so far, and their summary.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::SuitePlan;
use crate::analysis::Decision;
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
    /// A test of the latest round began and never ended.
    #[serde(skip)]
    pub(super) was_cut_short: bool,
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

    /// Notes that the latest round may have changed files, so that the skipped tests are decided on again.
    pub fn note_written_files(&mut self) {
        self.gap = Some(Gap::Rewritten);
    }

    pub fn has_failure(&self) -> bool {
        self.failed_tests().next().is_some()
    }

    pub(super) fn has_run(&self, test: &str) -> bool {
        self.runs.contains_key(test)
    }

    pub(super) fn failed_tests(&self) -> impl Iterator<Item = &String> {
        self.runs.iter().filter(|(_, runs)| runs.failed).map(|(test, _)| test)
    }

    /// Sums up a suite once no other round is to follow. `plan` is that of the last one.
    pub fn summary(&self, plan: &SuitePlan) -> Summary {
        let mut warnings = self.warnings.clone();
        if let Some(Gap::Untried { example: Pair { reader, writer }, .. }) = &self.gap {
            warnings.push(format!(
                "{writer} may now disturb {reader}{}, and this run could not try them together; \
                 they stay selected, so run the tests again",
                plan.place()
            ));
        }
        // A test that this plan skips may have run in an earlier round, or because its framework needed it.
        let skipped: Vec<_> = plan.skipped().filter(|decision| !self.has_run(&decision.test)).collect();
        Summary {
            ran: self.runs.len(),
            failed: self.failed_tests().count(),
            skipped: skipped.len(),
            saved_millis: skipped.iter().map(|decision| decision.millis).sum(),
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
