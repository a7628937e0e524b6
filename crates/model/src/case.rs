//! A case: arguments and input for the program under test, judged against what the original does with them.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::digest::{Digest, Digestible};
use super::failure::Failure;

pub const MOST_CASES: usize = 100_000;
/// The most bytes in a case's standard input, and in each of its files.
pub const MOST_INPUT: u64 = 16 << 20;
/// The most bytes in all the cases of a test session together.
pub const MOST_TOTAL: usize = 1 << 30;
/// Linux takes no single argument of 128 KiB.
const MOST_ARGUMENTS: usize = 120 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct CaseInput {
    pub args: Vec<String>,
    pub stdin: Vec<u8>,
    /// The input is typed on a terminal.
    pub terminal: bool,
    /// Files that are put in the project's copy before it runs.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// Files that it writes, which are compared like its output.
    pub outputs: Vec<PathBuf>,
}

impl Digestible for CaseInput {
    fn feed(&self, digest: &mut Digest) {
        let Self { args, stdin, terminal, files, outputs } = self;
        (args, stdin, terminal, files, outputs).feed(digest);
    }
}

/// What a program did on a case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Behaviour {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// By output file: its bytes, or `None` if it was not written.
    pub files: Vec<Option<Vec<u8>>>,
    pub time: Duration,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub number: u32,
    pub input: CaseInput,
    pub label: String,
    pub enabled: bool,
    /// It is a line of the file that `--cases` names, and comes and goes with that line.
    pub from_file: bool,
    /// Names the state of the project in which `original` was seen; empty if it never was.
    pub seen_in: String,
    /// What the original does, or why that is nothing to judge a mutant by.
    pub original: Result<Behaviour, String>,
}

/// A case on its way into a test session.
#[derive(Clone, Debug)]
pub struct Draft {
    /// Where it comes from, for messages.
    pub origin: String,
    /// An error says why it cannot be a case.
    pub input: Result<CaseInput, String>,
    pub label: String,
    pub enabled: bool,
    /// The standard output and error that came with it, if any did.
    pub recorded: Option<[Vec<u8>; 2]>,
}

impl Behaviour {
    /// All that a mutant is compared on.
    pub fn observable(&self) -> impl PartialEq + Digestible {
        (self.status, &self.stdout, &self.stderr, &self.files)
    }
}

impl Draft {
    pub fn new(origin: impl Into<String>, input: CaseInput) -> Self {
        Self { origin: origin.into(), input: Ok(input), label: String::new(), enabled: true, recorded: None }
    }
}

impl Case {
    pub fn new(number: u32, input: CaseInput) -> Self {
        let original = Err("the original has not been run on it".to_owned());
        Self { number, input, label: String::new(), enabled: true, from_file: false, seen_in: String::new(), original }
    }

    /// Its name as a test.
    pub fn name(&self) -> String {
        self.number.to_string()
    }
}

impl CaseInput {
    pub fn size(&self) -> usize {
        self.args_size() + self.stdin.len() + self.files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>()
    }

    fn args_size(&self) -> usize {
        self.args.iter().map(|arg| arg.len() + 1).sum()
    }

    pub fn check(&self) -> Result<(), Failure> {
        if self.args_size() > MOST_ARGUMENTS {
            let limit = MOST_ARGUMENTS >> 10;
            return Err(Failure::usage(format!("the arguments are longer than the limit of {limit} KiB"))
                .help("pass long data on standard input or in a file"));
        }
        let inputs = self.files.iter().map(|(path, _)| path);
        if let Some(path) = inputs.chain(&self.outputs).find(|path| !stays_inside(path)) {
            return Err(Failure::usage(format!("{} is not a path inside the project", path.display()))
                .help("name a case's files from the project's root, without `..`"));
        }
        Ok(())
    }

    /// The arguments as one would type them.
    pub fn command_line(&self) -> String {
        shlex::try_join(self.args.iter().map(String::as_str)).unwrap_or_else(|_| self.args.join(" "))
    }
}

/// Whether `path` names something under the folder that it is taken from.
pub fn stays_inside(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Refuses more cases, or more bytes of them, than a test session holds.
pub fn check_room(count: usize, bytes: usize) -> Result<(), Failure> {
    let limit = if count > MOST_CASES {
        format!("{MOST_CASES} cases")
    } else if bytes > MOST_TOTAL {
        format!("{} GiB of cases", MOST_TOTAL >> 30)
    } else {
        return Ok(());
    };
    Err(Failure::usage(format!("a test session holds at most {limit}")).help("split the cases between test sessions"))
}
