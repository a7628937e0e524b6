//! A copy of a fixture under the system's temporary folder, and the commands that tests run in it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::javac;
use crate::tools::{QUICK_JVM, fixtures, library, maven_options, quick_tool};

pub const SIEVERT: &str = env!("CARGO_BIN_EXE_sievert");
pub const BOTH: &[&str] = &["LeftTest", "RightTest"];

pub struct Project {
    dir: TempDir,
    /// The libraries on the class path.
    pub jars: String,
    pub variables: Vec<(&'static str, String)>,
}

pub struct Output {
    pub status: i32,
    pub stdout: String,
    /// Both streams.
    pub text: String,
}

impl Project {
    pub fn new(fixture: &str) -> Self {
        // The space is there to be mishandled.
        let dir = tempfile::Builder::new().prefix("sievert test").tempdir().unwrap();
        let project = Self { dir, jars: String::new(), variables: Vec::new() };
        project.copy(&fixtures().join(fixture), "");
        project
    }

    /// The classes `Left` and `Right`, with a test of each in a framework.
    pub fn sample(framework: &str) -> Self {
        let project = Self::new("sample");
        project.copy(&fixtures().join(framework), "src/test/java");
        project
    }

    /// The same, compiled for the bare `java` command.
    pub fn compiled(framework: &str, profile: &str, extras: &[&str]) -> Self {
        let mut project = Self::sample(framework);
        project.jars = library(profile);
        extras.iter().for_each(|extra| project.add(extra));
        project.compile();
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn copy(&self, from: &Path, to: &str) {
        for entry in WalkDir::new(from).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
            let target = self.path(to).join(entry.path().strip_prefix(from).unwrap());
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::copy(entry.path(), target).unwrap();
        }
    }

    /// Adds a file of `fixtures/extras` to the tests.
    pub fn add(&self, extra: &str) {
        self.write(&format!("src/test/java/app/{extra}"), fs::read(fixtures().join("extras").join(extra)).unwrap());
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{name} has no `{old}`");
        self.write(name, text.replacen(old, new, 1));
    }

    pub fn break_left(&self) {
        self.edit("src/main/java/app/Left.java", "return 1", "return 2");
    }

    pub fn mend_left(&self) {
        self.edit("src/main/java/app/Left.java", "return 2", "return 1");
    }

    pub fn compile(&self) {
        self.javac("src", "classes", &["--release", "8", "-Xlint:-options"]);
    }

    /// Compiles the Java files under the folder `sources`.
    pub fn javac(&self, sources: &str, into: &str, options: &[&str]) {
        let entries = WalkDir::new(self.path(sources)).sort_by_file_name();
        let mut files: Vec<PathBuf> = entries.into_iter().map(|entry| entry.unwrap().into_path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "java"));
        self.copy(&javac::compile(&files, &self.jars, options), into);
    }

    /// `java` with the project's class path, and then `rest`.
    pub fn java(&self, rest: &str) -> Vec<String> {
        [words(&format!("java {QUICK_JVM} -cp")), vec![format!("classes:{}", self.jars)], words(rest)].concat()
    }

    /// JUnitCore on these classes of the package `app`.
    pub fn junit(&self, tests: &[&str]) -> Vec<String> {
        self.java(&tests.iter().fold("org.junit.runner.JUnitCore".into(), |line: String, test| line + " app." + test))
    }

    pub fn command(&self, words: &[impl AsRef<str>]) -> Command {
        let mut command = Command::new(words[0].as_ref());
        command.args(words[1..].iter().map(AsRef::as_ref)).current_dir(self.dir.path());
        command
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env("MAVEN_OPTS", maven_options())
            .env("GRADLE_OPTS", QUICK_JVM)
            .env("ANT_OPTS", quick_tool());
        command.env_remove("SIEVERT_RUN").env_remove("SIEVERT_BINARY").envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, command: &[String]) -> Output {
        Output::of(&mut self.command(command))
    }

    pub fn sievert(&self, arguments: &str) -> Output {
        self.run(&[vec![SIEVERT.into()], words(arguments)].concat())
    }

    /// `sievert ARGUMENTS -- COMMAND`
    pub fn wrap(&self, arguments: &str, command: &[String]) -> Output {
        self.run(&[vec![SIEVERT.into()], words(arguments), words("--"), command.to_vec()].concat())
    }

    pub fn test(&self, command: &[String]) -> Output {
        self.wrap("test", command)
    }

    /// What must hold however the sample's tests are started. `run` compiles if its tool does not.
    pub fn assert_selects(&self, run: impl Fn() -> Output) {
        run().passed().ran(BOTH).lacks("warning: ").says("ran 2 test classes");
        run().passed().ran(&[]).lacks("warning: ").says("ran 0 test classes, skipped 2");
        self.break_left();
        run().failed().ran(&["LeftTest"]).says("ran 1 test class (1 failed), skipped 1");
    }
}

pub fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let text = format!("{stdout}\n{}", String::from_utf8_lossy(&output.stderr));
        Self { status: output.status.code().unwrap_or(-1), stdout, text }
    }

    #[track_caller]
    pub fn exited(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn passed(self) -> Self {
        self.exited(0)
    }

    #[track_caller]
    pub fn failed(self) -> Self {
        self.exited(1)
    }

    /// By the tests' own word: each prints `ran` and its name.
    #[track_caller]
    pub fn ran(self, expected: &[&str]) -> Self {
        let marker = regex::Regex::new(r"ran (\w+(?:Test|IT))\b").unwrap();
        let ran: BTreeSet<_> = marker.captures_iter(&self.text).map(|found| found.get(1).unwrap().as_str()).collect();
        assert_eq!(ran, expected.iter().copied().collect(), "{}", self.text);
        self
    }

    /// As `ran`, and in this order.
    #[track_caller]
    pub fn ran_in_order(self, expected: &[&str]) -> Self {
        let places = Vec::from_iter(expected.iter().map(|test| self.text.find(&format!("ran {test}"))));
        assert!(places.is_sorted(), "not in the order {expected:?}:\n{}", self.text);
        self.ran(expected)
    }

    #[track_caller]
    pub fn says(self, expected: &str) -> Self {
        assert!(self.text.contains(expected), "no `{expected}` in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn says_times(self, expected: &str, times: usize) -> Self {
        assert_eq!(self.text.matches(expected).count(), times, "`{expected}` in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn lacks(self, unexpected: &str) -> Self {
        assert!(!self.text.contains(unexpected), "`{unexpected}` in:\n{}", self.text);
        self
    }

    pub fn json_lines(&self) -> Vec<serde_json::Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
