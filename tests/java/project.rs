//! A Java project in a temporary folder, and the expectations that stand in its sources.

use std::env;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use regex::Regex;

use crate::support::{Mutant, Project, Run};

/// Short-lived JVMs spend most of their time in the optimising compiler, and in verifying their own classes.
pub const QUICK_JVM: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:-UsePerfData";

pub struct JavaProject {
    project: Project,
    pub variables: Vec<(&'static str, String)>,
}

impl Deref for JavaProject {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// A folder that `scripts/setup-jvm.sh` has installed, as in `jdk8`.
pub fn installed(tool: &str) -> PathBuf {
    let path = env::home_dir().unwrap().join(".cache/sievert-tools").join(tool);
    assert!(path.exists(), "{} is missing; run scripts/setup-jvm.sh", path.display());
    path
}

impl JavaProject {
    /// With the content of these folders of `fixtures`. The space in its name is there to be mishandled.
    pub fn of(fixtures: &[&str]) -> Self {
        let project = Project::named("my project");
        for fixture in fixtures {
            project.add(&format!("tests/java/fixtures/{fixture}"));
        }
        Self { project, variables: Vec::new() }
    }

    pub fn on_jdk(mut self, jdk: &str) -> Self {
        let folder = installed(jdk);
        let home = Some(folder.join("lib/jvm")).filter(|home| home.exists()).unwrap_or(folder);
        self.variables.push(("JAVA_HOME", home.display().to_string()));
        self
    }

    pub fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env("MAVEN_OPTS", QUICK_JVM)
            .envs(self.variables.clone())
    }

    pub fn sievert(&self, arguments: &str) -> Run {
        Run::of(self.prepare(&mut self.command(arguments)))
    }

    /// Runs `sievert mutate`, which must need no rebuild, and returns the mutants with their verdicts.
    #[track_caller]
    pub fn mutate(&self, arguments: &str) -> Vec<Mutant> {
        let run = self.sievert(&format!("mutate {arguments}")).exits(0);
        assert!(!run.stderr.contains("warning") && !run.stderr.contains("one by one"), "{}", run.stderr);
        self.mutants("")
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no `{old}`");
        self.write(path, text.replacen(old, new, 1));
    }

    /// Checks each comment such as `// OAAN killed CartTest`, whose last word is a killer or a cause, against all the
    /// mutants of that operator on its line. Returns how many such comments there are.
    #[track_caller]
    pub fn check_expectations(&self, mutants: &[Mutant]) -> usize {
        let comment = Regex::new(r"// (\w{4}) (killed|survived|uncovered) ?(\w*)$").unwrap();
        let mut faults = Vec::new();
        let mut count = 0;
        for (path, bytes) in self.files() {
            for (line, text) in (1..).zip(String::from_utf8_lossy(&bytes).lines()) {
                let Some((_, [operator, status, how])) = comment.captures(text).map(|found| found.extract()) else {
                    continue;
                };
                count += 1;
                let is_there = |it: &&Mutant| path.ends_with(&it.file) && it.line == line && it.operator == operator;
                let found: Vec<&Mutant> = mutants.iter().filter(is_there).collect();
                let fits = |it: &&Mutant| {
                    let is_how =
                        it.cause.as_deref() == Some(how) || it.killed_by.iter().any(|test| test.ends_with(how));
                    it.status == status && (how.is_empty() || is_how)
                };
                if found.is_empty() || !found.iter().all(fits) {
                    faults.push(format!("{}:{line}: {text}\n  {found:?}", path.display()));
                }
            }
        }
        assert!(faults.is_empty(), "\n{}", faults.join("\n"));
        count
    }
}
