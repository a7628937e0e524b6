//! Drives the real binary on a throwaway copy of a fixture.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const SIEVERT: &str = env!("CARGO_BIN_EXE_sievert");

pub struct Project {
    /// Holds the project, and leaves room for files outside it.
    pub outside: TempDir,
    pub root: PathBuf,
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}", self.stdout);
        self
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct Mutant {
    pub id: String,
    pub operator: String,
    pub file: String,
    pub function: String,
    pub line: usize,
    pub column: usize,
    pub original: String,
    pub replacement: String,
    pub status: String,
    pub active: bool,
    pub cause: Option<String>,
    pub killed_by: Vec<String>,
}

/// The one mutant that turns `original` into `replacement`.
#[track_caller]
pub fn find<'a>(mutants: &'a [Mutant], original: &str, replacement: &str) -> &'a Mutant {
    let found: Vec<&Mutant> = mutants
        .iter()
        .filter(|mutant| mutant.original == original && mutant.replacement.trim() == replacement)
        .collect();
    assert_eq!(found.len(), 1, "`{original}` -> `{replacement}` among {mutants:#?}");
    found[0]
}

/// The mutants that the engines judge differently. The rebuild engine cannot tell `uncovered` from `survived`.
pub fn disagreements(default: &[Mutant], rebuilt: &[Mutant]) -> Vec<String> {
    assert!(!default.is_empty() && default.iter().map(|mutant| &mutant.id).eq(rebuilt.iter().map(|mutant| &mutant.id)));
    let differing = default.iter().zip(rebuilt).filter(|(a, b)| a.status.replace("uncovered", "survived") != b.status);
    differing
        .map(|(a, b)| {
            format!("{}:{} `{}` -> `{}`: {} but {}", a.file, a.line, a.original, a.replacement, a.status, b.status)
        })
        .collect()
}

impl Project {
    pub fn named(name: &str) -> Self {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().canonicalize().unwrap().join(name);
        fs::create_dir(&root).unwrap();
        Self { outside, root }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::named("project");
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// A copy of a folder of the repository.
    pub fn copy_of(folder: &str) -> Self {
        let project = Self::named("project");
        project.add(folder);
        project
    }

    pub fn add(&self, folder: &str) {
        Run::of(
            Command::new("cp")
                .arg("-r")
                .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join("."))
                .arg(&self.root),
        )
        .exits(0);
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Sievert with these arguments, in shell quoting.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(SIEVERT);
        command.args(shlex::split(arguments).unwrap()).current_dir(&self.root).stdin(Stdio::null());
        command
    }

    pub fn sievert(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub fn shell(&self, command: &str) -> Run {
        Run::of(Command::new("sh").args(["-c", command]).current_dir(&self.root).stdin(Stdio::null()))
    }

    /// `flags` may choose a store, a test session or a filter.
    pub fn mutants(&self, flags: &str) -> Vec<Mutant> {
        let listed = self.sievert(&format!("mutant list --json {flags}")).exits(0).json_lines();
        listed.into_iter().map(|mutant| serde_json::from_value(mutant).unwrap()).collect()
    }

    #[track_caller]
    pub fn mutate(&self, arguments: &str) -> Vec<Mutant> {
        self.sievert(&format!("mutate {arguments}")).exits(0);
        self.mutants("")
    }

    /// The default engine's mutants, which it must have built together, and the rebuild engine's.
    #[track_caller]
    pub fn mutate_both_ways(&self, arguments: &str) -> (Vec<Mutant>, Vec<Mutant>) {
        let run = self.sievert(&format!("mutate {arguments}")).exits(0);
        assert!(!run.stderr.contains("built alone"), "{}", run.stderr);
        self.sievert(&format!("mutate {arguments} --engine rebuild --session rebuilt")).exits(0);
        (self.mutants(""), self.mutants("--session rebuilt"))
    }

    /// The default engine's mutants, once the rebuild engine has agreed with every verdict.
    #[track_caller]
    pub fn mutate_checked(&self, arguments: &str) -> Vec<Mutant> {
        let (default, rebuilt) = self.mutate_both_ways(arguments);
        assert_eq!(disagreements(&default, &rebuilt), [""; 0]);
        default
    }

    pub fn report(&self) -> Value {
        serde_json::from_str(&self.sievert("report --format json").exits(0).stdout).unwrap()
    }

    /// Every file outside the store, with its bytes.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries =
            walkdir::WalkDir::new(&self.root).into_iter().filter_entry(|entry| entry.file_name() != ".sievert");
        entries
            .map(|entry| entry.unwrap().path().to_owned())
            .map(|path| (path.clone(), fs::read(path).unwrap_or_default()))
            .collect()
    }
}

pub fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    assert!(
        (0..2400).any(|_| is_done() || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            false
        }),
        "never {what}"
    );
}
