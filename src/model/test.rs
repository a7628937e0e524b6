//! A test: commands, and the rules that say whether they passed.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub folder: PathBuf,
    /// Changes to the environment, in order. `None` unsets.
    pub env: Vec<(String, Option<String>)>,
    pub stdin: Vec<u8>,
    /// Standard input is typed on a terminal, and both output streams go to that terminal.
    pub terminal: bool,
}

impl Invocation {
    pub fn new<S: Into<String>>(argv: impl IntoIterator<Item = S>, folder: impl Into<PathBuf>) -> Self {
        Self { argv: argv.into_iter().map(Into::into).collect(), folder: folder.into(), ..Self::default() }
    }

    /// A user's command line. One that needs no shell gets none, so that a fork server can stand in for it.
    pub fn shell(command: &str, folder: impl Into<PathBuf>) -> Self {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b" _-+./,:=@%".contains(&byte);
        let words: Vec<&str> = command.split_whitespace().collect();
        match words.first() {
            Some(program) if command.bytes().all(is_plain) && program.contains('/') && !program.contains('=') => {
                Self::new(words, folder)
            }
            _ => Self::new(["/bin/sh", "-c", command], folder),
        }
    }

    /// As one would type it.
    pub fn display(&self) -> String {
        match self.argv.as_slice() {
            [shell, flag, command] if shell == "/bin/sh" && flag == "-c" => command.clone(),
            words => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" ")),
        }
    }
}

/// How a suite judges one command. With the default rules, exit status 0 passes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub should_fail: bool,
    /// Regular expressions on the output. If `pass` has any, the exit status does not count.
    pub pass: Vec<String>,
    pub fail: Vec<String>,
    pub skip: Vec<String>,
    pub skip_status: Option<i32>,
    /// The output is in the Test Anything Protocol.
    pub tap: bool,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Oracle {
    Suite(Rules),
    /// A case: the program must do what the original did.
    Original(Comparison),
}

/// What is compared in a case, besides the output streams.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub ignore_status: bool,
    /// Files that are written into the case's folder before it runs.
    pub inputs: Vec<(PathBuf, Vec<u8>)>,
    /// Files that it writes, relative to its folder.
    pub outputs: Vec<PathBuf>,
    /// Set for input that is only being tried, and may well make the original hang.
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub invocation: Invocation,
    pub oracle: Oracle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub name: String,
    /// Fixtures, which run first in the same folders and must pass too.
    pub setup: Vec<Step>,
    pub step: Step,
    /// These run last, whatever happened, and are not judged.
    pub cleanup: Vec<Invocation>,
}

impl Test {
    pub fn new(name: impl Into<String>, invocation: Invocation, oracle: Oracle) -> Self {
        Self { name: name.into(), setup: Vec::new(), step: Step { invocation, oracle }, cleanup: Vec::new() }
    }

    pub fn is_case(&self) -> bool {
        matches!(self.step.oracle, Oracle::Original(_))
    }
}
