//! The closing lines of a run.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use sievert_model::stats::{Cause, Shadow};
use sievert_model::wording::{counted, some_of};

/// How many missed tests are named.
const NAMED_MISSES: usize = 20;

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
    /// The methods that were left out of the classes that ran.
    pub methods_skipped: usize,
    /// These mean what they do in [`RunStats`](sievert_model::stats::RunStats).
    pub own_millis: u64,
    pub shadow: Option<Shadow>,
    pub flaky: Vec<String>,
    pub causes: Vec<Cause>,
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
        self.methods_skipped += other.methods_skipped;
        self.own_millis += other.own_millis;
        if let Some(shadow) = other.shadow {
            self.shadow.get_or_insert_default().add(shadow);
        }
        self.flaky.extend(other.flaky);
        self.causes.extend(other.causes);
    }
}

impl Summary {
    /// All that is to be said of the run. The last line is the one that `Display` gives.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.methods_skipped > 0 {
            let methods = counted(self.methods_skipped, "method");
            lines.push(format!("sievert: left {methods} out of the classes that ran"));
        }
        if let Some(shadow) = &self.shadow {
            let mut skipped = format!("{} {}", shadow.skipped, self.noun(shadow.skipped));
            if shadow.skipped_methods > 0 {
                skipped += &format!(" and {}", counted(shadow.skipped_methods, "other method"));
            }
            let saved = duration(shadow.saved_millis);
            let missed = match shadow.missed.len() {
                0 => "no failure".to_owned(),
                count => format!("{}: {}", counted(count, "failure"), some_of(&shadow.missed, NAMED_MISSES)),
            };
            lines.push(format!("sievert: selection would have left out {skipped}, saved {saved}, and missed {missed}"));
        }
        lines.push(self.to_string());
        lines
    }

    fn noun(&self, count: usize) -> &'static str {
        let noun = if self.of_commands { ["test", "tests"] } else { ["test class", "test classes"] };
        noun[usize::from(count != 1)]
    }
}

pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        seconds @ 120.. => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{:.1} s", millis as f64 / 1000.0),
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.unfollowed > 0 && self.ran + self.skipped == 0 {
            return write!(f, "sievert: no test was skipped");
        }
        write!(f, "sievert: ran {} {}", self.ran, self.noun(self.ran))?;
        if self.failed > 0 {
            write!(f, " ({} failed)", self.failed)?;
        }
        if self.left > 0 {
            write!(f, ", left {} for next time", self.left)?;
        }
        write!(f, ", skipped {}, saved {}", self.skipped, duration(self.saved_millis))
    }
}
