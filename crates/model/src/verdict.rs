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
        match self {
            Self::Output => "output",
            Self::Exit => "exit",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
            Self::Trap => "trap",
            Self::Limit => "limit",
        }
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
            Self::Killed(Cause::Output) => 8,
            Self::Killed(Cause::Exit) => 9,
            Self::Killed(Cause::Crash) => 10,
            Self::Killed(Cause::Timeout) => 11,
            Self::Killed(Cause::Trap) => 12,
            Self::Killed(Cause::Limit) => 13,
        }
    }

    pub fn from_code(code: u8) -> Self {
        match code {
            1 => Self::Unreached,
            2 => Self::Uninfected,
            3 => Self::Passed,
            8 => Self::Killed(Cause::Output),
            9 => Self::Killed(Cause::Exit),
            10 => Self::Killed(Cause::Crash),
            11 => Self::Killed(Cause::Timeout),
            12 => Self::Killed(Cause::Trap),
            13 => Self::Killed(Cause::Limit),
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
        match self {
            Self::Pending => "pending",
            Self::Killed => "killed",
            Self::Survived => "survived",
            Self::Uncovered => "uncovered",
            Self::Equivalent => "equivalent",
            Self::Anomalous => "anomalous",
        }
    }
}
