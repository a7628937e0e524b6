//! What the full suite and each technique made of one change.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::selection::summary::TestResult;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Technique {
    Class,
    Method,
    Static,
}

impl Technique {
    pub const ALL: [Self; 3] = [Self::Class, Self::Method, Self::Static];

    pub fn name(self) -> &'static str {
        ["class", "method", "static"][self as usize]
    }
}

#[derive(Debug, Serialize)]
pub struct Trial {
    pub change: String,
    pub is_fault: bool,
    pub full: Measured,
    /// In the order of [`Technique::ALL`].
    pub selections: Vec<Selection>,
}

#[derive(Debug, Serialize)]
pub struct Selection {
    pub technique: Technique,
    #[serde(flatten)]
    pub measured: Measured,
    /// The tests that fail in the full run, and not in this one.
    pub missed: Vec<String>,
    /// The time to the first failure, had the same tests run in the build tool's order. From the full run.
    pub unordered_first_failure_millis: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Measured {
    /// In the order in which they ran.
    pub tests: Vec<String>,
    pub failed: Vec<String>,
    /// The time inside the tests.
    pub test_millis: u64,
    /// That part of it up to the end of the first class that failed.
    pub first_failure_millis: Option<u64>,
    /// Of the whole command. None for an estimate.
    pub cost: Option<Cost>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cost {
    pub cpu_millis: u64,
    pub wall_millis: u64,
}

impl Measured {
    pub fn new(results: &[TestResult], cost: Option<Cost>) -> Self {
        let millis = |results: &[TestResult]| results.iter().map(|result| result.millis).sum();
        Self {
            tests: results.iter().map(|result| result.test.clone()).collect(),
            failed: results.iter().filter(|result| result.failed).map(|result| result.test.clone()).collect(),
            test_millis: millis(results),
            first_failure_millis: results.iter().position(|result| result.failed).map(|at| millis(&results[..=at])),
            cost,
        }
    }
}

impl Selection {
    pub fn new(technique: Technique, measured: Measured, full: &[TestResult]) -> Self {
        let (ran, failed) = (BTreeSet::from_iter(&measured.tests), BTreeSet::from_iter(&measured.failed));
        let missed =
            full.iter().filter(|it| it.failed && !failed.contains(&it.test)).map(|it| it.test.clone()).collect();
        let unordered: Vec<_> = full.iter().filter(|result| ran.contains(&result.test)).cloned().collect();
        let unordered_first_failure_millis = Measured::new(&unordered, None).first_failure_millis;
        Self { technique, measured, missed, unordered_first_failure_millis }
    }

    /// The tests that it ran and `other` did not.
    pub fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let others = BTreeSet::from_iter(&other.measured.tests);
        self.measured.tests.iter().filter(move |test| !others.contains(test)).map(String::as_str)
    }
}
