//! Runs one command in a worker's sandbox, and watches it until it ends or passes a limit.

mod runner;
mod supervisor;

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sievert_model::test::Invocation;
use sievert_model::verdict::Cause;

pub use self::runner::ProcessRunner;
pub(crate) use self::runner::Started;
pub(crate) use self::supervisor::{RunEnding, Supervisor};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub cpu: Duration,
    /// Time in which every process of the run sleeps. Unlike the wall clock, it does not grow with the machine's load.
    pub idle: Duration,
    /// The bytes that its largest process may hold.
    pub memory: u64,
    /// The bytes that it may write to each output stream.
    pub output: usize,
    pub file_size: u64,
    /// The size of the stack. `None` leaves it as the user has it.
    pub stack: Option<u64>,
}

impl Limits {
    pub const NONE: Limits = Limits {
        cpu: Duration::MAX,
        idle: Duration::MAX,
        memory: u64::MAX,
        output: 1 << 30,
        file_size: libc::RLIM_INFINITY,
        stack: None,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    /// Sievert stopped it.
    Stopped(Cause),
}

impl End {
    /// Its output had shown that it would exit with a failing status.
    pub const STOPPED_AS_DOOMED: Self = Self::Stopped(Cause::Exit);

    /// `status` is as `wait` gives it.
    pub(crate) fn from_status(status: i32) -> Self {
        if libc::WIFEXITED(status) {
            return Self::Exited(libc::WEXITSTATUS(status));
        }
        match libc::WTERMSIG(status) {
            // That is how the kernel enforces the limit on the size of files.
            libc::SIGXFSZ => Self::Stopped(Cause::Limit),
            signal => Self::Signalled(signal),
        }
    }

    /// Whether the command was ended from outside, as happens when time or memory runs out.
    pub fn is_forced(self) -> bool {
        const STATUS_OF_TIMEOUT: i32 = 124;
        const STATUS_OF_KILLED_SHELL_COMMAND: i32 = 128 + libc::SIGKILL;
        match self {
            Self::Stopped(_) => true,
            Self::Signalled(signal) => matches!(signal, libc::SIGKILL | libc::SIGXCPU),
            Self::Exited(status) => matches!(status, STATUS_OF_TIMEOUT | STATUS_OF_KILLED_SHELL_COMMAND),
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exit status {status}"),
            Self::Signalled(signal) => write!(f, "ended by signal {signal}"),
            Self::Stopped(Cause::Timeout) => write!(f, "stopped for running too long"),
            Self::Stopped(Cause::Output | Cause::Exit) => write!(f, "stopped for its output"),
            Self::Stopped(_) => write!(f, "stopped for using too much memory, output or file space"),
        }
    }
}

/// Standard output, then standard error.
pub type Output = [Vec<u8>; 2];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    pub end: End,
    pub output: Output,
    pub cpu: Duration,
    pub wall: Duration,
    /// The most bytes that its largest process held.
    pub memory: u64,
}

/// A command, and how to run it.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub invocation: &'a Invocation,
    pub limits: &'a Limits,
    /// Otherwise standard error joins standard output.
    pub separate_stderr: bool,
    /// The run is stopped once its output departs from this.
    pub expected: Option<&'a Output>,
    /// The run is stopped once this finds, from its output so far, that it is sure to fail.
    pub is_doomed: Option<&'a dyn Fn(&Output) -> bool>,
}

impl<'a> Launch<'a> {
    /// A run that only its limits can stop.
    pub fn new(invocation: &'a Invocation, limits: &'a Limits, separate_stderr: bool) -> Self {
        Self { invocation, limits, separate_stderr, expected: None, is_doomed: None }
    }
}
