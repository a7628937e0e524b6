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
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.ran += other.ran;
        self.failed += other.failed;
        self.skipped += other.skipped;
        self.saved_millis += other.saved_millis;
        self.unfollowed += other.unfollowed;
        self.warnings.extend(other.warnings);
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.unfollowed > 0 && self.ran + self.skipped == 0 {
            return write!(f, "sievert: no test was skipped");
        }
        write!(f, "sievert: ran {} test {}", self.ran, if self.ran == 1 { "class" } else { "classes" })?;
        if self.failed > 0 {
            write!(f, " ({} failed)", self.failed)?;
        }
        write!(f, ", skipped {}, saved ", self.skipped)?;
        match self.saved_millis / 1000 {
            seconds @ 120.. => write!(f, "{} min {} s", seconds / 60, seconds % 60),
            _ => write!(f, "{:.1} s", self.saved_millis as f64 / 1000.0),
        }
    }
}
