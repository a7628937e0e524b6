//! A project in a temporary folder, and the commands that tests run in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Mutant, Run, SIEVERT, disagreements, take_shortcuts};

pub struct Project {
    /// Holds the project, and leaves room for files outside it.
    pub outside: TempDir,
    pub root: PathBuf,
}

impl Project {
    /// An empty project, whose folder has this name.
    pub fn named(name: &str) -> Self {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().canonicalize().unwrap().join(name);
        fs::create_dir(&root).unwrap();
        Self { outside, root }
    }

    /// A project of these files, each given by its path and its text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::named("project");
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    /// A copy of a folder of the repository.
    pub fn copy_of(folder: &str) -> Self {
        let project = Self::named("project");
        project.add(folder);
        project
    }

    /// Copies the content of a folder of the repository into the project.
    pub fn add(&self, folder: &str) {
        let content = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join(".");
        Run::of(Command::new("cp").arg("-r").arg(content).arg(&self.root)).exits(0);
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
        let mut command = self.program(SIEVERT);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        take_shortcuts(&mut command).current_dir(&self.root).stdin(Stdio::null());
        command
    }

    pub fn sievert(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub fn shell(&self, command: &str) -> Run {
        Run::of(self.program("sh").args(["-c", command]))
    }

    /// `flags` may choose a store, a test session or a filter.
    pub fn mutants(&self, flags: &str) -> Vec<Mutant> {
        let listed = self.sievert(&format!("mutant list --json {flags}")).exits(0).json_lines();
        listed.into_iter().map(|mutant| serde_json::from_value(mutant).unwrap()).collect()
    }

    /// Runs `sievert mutate`, which must succeed, and returns the mutants with their verdicts.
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
        let mut files = BTreeMap::new();
        for entry in WalkDir::new(&self.root).into_iter().filter_entry(|entry| entry.file_name() != ".sievert") {
            let path = entry.unwrap().into_path();
            // A folder counts as an empty file.
            let bytes = fs::read(&path).unwrap_or_default();
            files.insert(path, bytes);
        }
        files
    }
}
