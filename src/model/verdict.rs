//! What one test says of one mutant, and what all tests together say.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Output,
    Exit,
    Crash,
    Timeout,
    Trap,
    /// A cap on memory, output or file size.
    Limit,
}

impl Cause {
    pub const ALL: [Cause; 6] = [Self::Output, Self::Exit, Self::Crash, Self::Timeout, Self::Trap, Self::Limit];

    pub fn name(self) -> &'static str {
        ["output", "exit", "crash", "timeout", "trap", "limit"][self as usize]
    }
}

/// One cell of the kill matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    #[default]
    Unknown,
    /// The test never runs the mutated code.
    Unreached,
    /// The test runs it, but the mutant always computes what the original does.
    Uninfected,
    Passed,
    Killed(Cause),
}

impl Outcome {
    /// The stored form. Codes never change their meaning.
    pub fn code(self) -> u8 {
        match self {
            Self::Unknown => 0,
            Self::Unreached => 1,
            Self::Uninfected => 2,
            Self::Passed => 3,
            Self::Killed(cause) => 8 + cause as u8,
        }
    }

    pub fn from_code(code: u8) -> Self {
        match code {
            1 => Self::Unreached,
            2 => Self::Uninfected,
            3 => Self::Passed,
            8..14 => Self::Killed(Cause::ALL[usize::from(code - 8)]),
            _ => Self::Unknown,
        }
    }

    pub fn cause(self) -> Option<Cause> {
        match self {
            Self::Killed(cause) => Some(cause),
            _ => None,
        }
    }

    /// Whether it took a run of the mutant to learn this.
    pub fn needed_a_run(self) -> bool {
        matches!(self, Self::Passed | Self::Killed(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pending,
    Killed,
    Survived,
    Uncovered,
    Equivalent,
    /// It does not compile.
    Anomalous,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["pending", "killed", "survived", "uncovered", "equivalent", "anomalous"][self as usize]
    }
}
