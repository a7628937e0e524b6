//! What one run of `sievert test` saved, cost and missed. Stores and shares keep these as JSON.

use serde::{Deserialize, Serialize};

use crate::record::Dependency;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunStats {
    /// When it ended, in microseconds since 1970. Runs are told apart by this.
    pub at: u64,
    pub ran: usize,
    pub failed: usize,
    pub skipped: usize,
    /// What the tests that ran took.
    pub spent_millis: u64,
    /// What the skipped tests and methods took when they last ran.
    pub saved_millis: u64,
    /// What Sievert took to analyse, to instrument classes, to collect and to use the share.
    pub own_millis: u64,
    /// What selection would have done, if the run was in its shadow.
    pub shadow: Option<Shadow>,
    /// The tests that ended otherwise than before, although nothing that they depend on had changed.
    pub flaky: Vec<String>,
    /// The changes that selected the most tests.
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shadow {
    pub skipped: usize,
    /// The methods that it would have left out of the other tests.
    pub skipped_methods: usize,
    pub saved_millis: u64,
    /// The tests and methods that failed, and that it would have skipped.
    pub missed: Vec<String>,
}

impl Shadow {
    pub fn add(&mut self, other: Self) {
        self.skipped += other.skipped;
        self.skipped_methods += other.skipped_methods;
        self.saved_millis += other.saved_millis;
        self.missed.extend(other.missed);
    }
}

/// A reason for which tests were selected, with how many.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    pub culprit: Culprit,
    pub tests: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Culprit {
    Changed(Dependency),
    /// The tests used nothing that changed. They share this state with tests that did.
    Shared(String),
}
