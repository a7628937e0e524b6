//! The closing line of a run.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub ran: usize,
    pub failed: usize,
    pub skipped: usize,
    /// What the skipped tests took when they last ran.
    pub saved_millis: u64,
    /// Launches that ran in full, with no count of their tests.
    pub unfollowed: usize,
    pub warnings: Vec<String>,
    /// The tests are commands, not classes.
    pub of_commands: bool,
    /// Selected tests that did not get their turn.
    pub left: usize,
    /// Of test classes, in the order in which they ended.
    pub results: Vec<TestResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestResult {
    /// With its module, unless that is the root.
    pub test: String,
    pub failed: bool,
    pub millis: u64,
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.ran += other.ran;
        self.failed += other.failed;
        self.skipped += other.skipped;
        self.saved_millis += other.saved_millis;
        self.unfollowed += other.unfollowed;
        self.left += other.left;
        self.warnings.extend(other.warnings);
        self.results.extend(other.results);
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.unfollowed > 0 && self.ran + self.skipped == 0 {
            return write!(f, "sievert: no test was skipped");
        }
        let noun = if self.of_commands { ["test", "tests"] } else { ["test class", "test classes"] };
        write!(f, "sievert: ran {} {}", self.ran, noun[usize::from(self.ran != 1)])?;
        if self.failed > 0 {
            write!(f, " ({} failed)", self.failed)?;
        }
        if self.left > 0 {
            write!(f, ", left {} for next time", self.left)?;
        }
        write!(f, ", skipped {}, saved ", self.skipped)?;
        match self.saved_millis / 1000 {
            seconds @ 120.. => write!(f, "{} min {} s", seconds / 60, seconds % 60),
            _ => write!(f, "{:.1} s", self.saved_millis as f64 / 1000.0),
        }
    }
}
