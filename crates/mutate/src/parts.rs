//! Splits a slow test into parts, so that a mutant meets only those that reach and infect it.
//!
//! A part is one case, or several that are joined. Parts live only for one run of an engine: the test session has
//! outcomes only for whole tests, so splitting changes no name and makes no verdict stale.
//!
//! | To learn | Read |
//! |---|---|
//! | Which cases a test has, and how some are chosen | `cases`, and for gates `nesting` |
//! | How each is tried alone, and which are joined | `splitter` |
//! | When parts are taken to do what they do in the whole | `sums` |
//! | What their outcomes prove of the whole | `progress` |

mod cases;
mod nesting;
mod progress;
mod splitter;
mod sums;

use serde::{Deserialize, Serialize};

pub use self::progress::{Finding, Progress, Work};
pub use self::splitter::split;
use crate::worker::protocol::{Profile, ReachSurvey};

/// A switch that Sievert has compiled into the start of a test function. While it is closed, the function does nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub number: u32,
    pub name: String,
    /// Whether it is the gate of a whole program.
    pub is_of_main: bool,
}

/// A test's parts, which together run each of its cases once.
#[derive(Clone, Serialize, Deserialize)]
pub struct Split {
    pub parts: Vec<Part>,
    /// What tells the cases apart, in words for the user.
    pub means: String,
    /// Whether a case can leave something in memory for a later one.
    pub shares_memory: bool,
    /// Whether the parts reach every site as often as the whole does. If not, they can only kill.
    pub adds_up: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    /// `None` if it has several cases.
    pub name: Option<String>,
    pub profile: Profile,
    pub survey: ReachSurvey,
}
