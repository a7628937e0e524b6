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

/// How a suite judges one command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub convention: Convention,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Convention {
    /// Exit status 0 passes.
    #[default]
    ExitStatus,
    CTest(CTestRules),
    Meson(MesonRules),
    /// The command has CTest or Meson run the test, and its exit status relays their verdict.
    Relayed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CTestRules {
    pub will_fail: bool,
    /// Patterns for the output, in the syntax of the `regex` crate. If `pass` has any, the exit status does not count.
    pub pass: Vec<String>,
    pub fail: Vec<String>,
    pub skip: Vec<String>,
    pub skip_status: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MesonRules {
    pub should_fail: bool,
    pub protocol: Protocol,
}

/// How a Meson test tells its result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Protocol {
    ExitStatus {
        expected: i32,
    },
    /// The Test Anything Protocol, as this version of Meson reads it.
    Tap(Version),
}

/// Major, minor and patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// Reads the three numbers at the start of a text such as `3.31.0-rc2`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(['.', '-']).map(str::parse);
        Some(Self(numbers.next()?.ok()?, numbers.next()?.ok()?, numbers.next()?.ok()?))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Oracle {
    Suite(Rules),
    /// A case: the program must do what the original did.
    Original(Comparison),
}

impl Oracle {
    /// Whether standard error must not mix with standard output.
    pub fn keeps_streams_apart(&self) -> bool {
        match self {
            Self::Suite(rules) => {
                matches!(rules.convention, Convention::Meson(MesonRules { protocol: Protocol::Tap(_), .. }))
            }
            Self::Original(_) => true,
        }
    }

    /// Whether a test fails by its exit status, with nothing in its output that could overrule that.
    pub fn goes_by_status(&self) -> bool {
        let Self::Suite(Rules { convention, .. }) = self else { return false };
        match convention {
            Convention::ExitStatus => true,
            Convention::CTest(rules) => !rules.will_fail && rules.pass.is_empty() && rules.skip.is_empty(),
            Convention::Meson(rules) => !rules.should_fail && rules.protocol == Protocol::ExitStatus { expected: 0 },
            Convention::Relayed => false,
        }
    }

    pub fn is_inverted_by_ctest(&self) -> bool {
        matches!(self, Self::Suite(Rules { convention: Convention::CTest(CTestRules { will_fail: true, .. }), .. }))
    }

    /// Meson takes a crash for an ordinary failure, which a test may be expected to have.
    pub fn fails_every_crash(&self) -> bool {
        let Self::Suite(Rules { convention, .. }) = self else { return true };
        !matches!(convention, Convention::Meson(MesonRules { should_fail: true, .. }) | Convention::Relayed)
    }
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
    /// Positions in the test's `setup`. If one of those steps fails, this one is not run, and fails too.
    pub requires: Vec<usize>,
}

/// Where CTest or Meson knows a test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registration {
    /// The build folder.
    pub folder: PathBuf,
    pub name: String,
    /// How many tests before it have the same name.
    pub occurrence: usize,
    /// What else decides its verdict, such as the tool's version and settings. It is only ever compared.
    pub terms: Vec<String>,
    /// What Sievert's own judge does not understand about it. It ends a sentence that starts with "it".
    pub doubt: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub name: String,
    /// Fixtures and the other tests that it depends on, which run first in the same folders.
    pub setup: Vec<Step>,
    pub step: Step,
    /// These run last, whatever happened, and are not judged.
    pub cleanup: Vec<Invocation>,
    pub registration: Option<Registration>,
}

impl Test {
    pub fn new(name: impl Into<String>, invocation: Invocation, oracle: Oracle) -> Self {
        let step = Step { invocation, oracle, requires: Vec::new() };
        Self { name: name.into(), setup: Vec::new(), step, cleanup: Vec::new(), registration: None }
    }

    pub fn is_case(&self) -> bool {
        matches!(self.step.oracle, Oracle::Original(_))
    }
}
