//! What the full suite and each technique made of one change.

use std::collections::BTreeSet;

use serde::Serialize;

use super::cost::Cost;
use crate::summary::TestResult;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SelectionTechnique {
    Class,
    Method,
    Static,
}

impl SelectionTechnique {
    pub const ALL: [Self; 3] = [Self::Class, Self::Method, Self::Static];

    pub fn name(self) -> &'static str {
        match self {
            Self::Class => "class",
            Self::Method => "method",
            Self::Static => "static",
        }
    }
}

/// `sievert compare --json` prints one of these a line.
#[derive(Debug, Serialize)]
pub struct ChangeTrial {
    /// The commit, the working tree or the fault, as it is named to the user.
    pub change: String,
    pub is_fault: bool,
    pub full: Measured,
    /// There is one for each technique, in the order of [`SelectionTechnique::ALL`].
    pub selections: Vec<Selection>,
}

/// One technique's run, held against the full run.
#[derive(Debug, Serialize)]
pub struct Selection {
    pub technique: SelectionTechnique,
    #[serde(flatten)]
    pub measured: Measured,
    /// The tests that fail in the full run, and not in this one.
    pub missed: Vec<String>,
    /// The time to the first failure, had the same tests run in the build tool's order. It comes from the full run.
    pub unordered_first_failure_millis: Option<u64>,
}

/// The figures of one run.
#[derive(Clone, Debug, Serialize)]
pub struct Measured {
    /// The test classes, in the order in which they ran.
    pub tests: Vec<String>,
    pub failed: Vec<String>,
    /// The time inside the tests.
    pub test_millis: u64,
    /// The part of that time up to the end of the first class that failed.
    pub first_failure_millis: Option<u64>,
    /// The cost of the whole command. An estimate has none.
    pub cost: Option<Cost>,
}

impl ChangeTrial {
    pub fn selection(&self, technique: SelectionTechnique) -> &Selection {
        let selection = self.selections.iter().find(|selection| selection.technique == technique);
        selection.expect("a trial has a selection for each technique")
    }
}

impl Measured {
    pub fn new(results: &[TestResult], cost: Option<Cost>) -> Self {
        Self {
            tests: results.iter().map(|result| result.test.clone()).collect(),
            failed: failed_tests(results).cloned().collect(),
            test_millis: results.iter().map(|result| result.millis).sum(),
            first_failure_millis: millis_to_first_failure(results),
            cost,
        }
    }
}

impl Selection {
    pub fn new(technique: SelectionTechnique, measured: Measured, full: &[TestResult]) -> Self {
        let failed = BTreeSet::from_iter(&measured.failed);
        let missed = failed_tests(full).filter(|test| !failed.contains(test)).cloned().collect();
        let ran = BTreeSet::from_iter(&measured.tests);
        let in_full_order = full.iter().filter(|result| ran.contains(&result.test));
        let unordered_first_failure_millis = millis_to_first_failure(in_full_order);
        Self { technique, measured, missed, unordered_first_failure_millis }
    }

    /// The tests that it ran and `other` did not.
    pub fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let ran_by_other = BTreeSet::from_iter(&other.measured.tests);
        self.measured.tests.iter().filter(move |test| !ran_by_other.contains(test)).map(String::as_str)
    }
}

fn failed_tests(results: &[TestResult]) -> impl Iterator<Item = &String> {
    results.iter().filter(|result| result.failed).map(|result| &result.test)
}

fn millis_to_first_failure<'a>(results: impl IntoIterator<Item = &'a TestResult>) -> Option<u64> {
    let mut millis = 0;
    for result in results {
        millis += result.millis;
        if result.failed {
            return Some(millis);
        }
    }
    None
}
