//! Projects with a plain makefile, and the `check` or `test` target of any makefile.

use std::path::Path;

use anyhow::Result;
use sievert_model::test::{Invocation, Test};
use sievert_sys::run::Limits;

use super::{BuildPlan, BuildSystem, NeededProgram, Project, command_test};
use crate::builder::Builder;

pub const SYSTEM: BuildSystem = BuildSystem { detect, generator: None };
pub const MAKE: NeededProgram = NeededProgram { name: "make", packages: "make" };
pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// The usual names of the target that runs the tests. The first that a makefile has is used.
const TEST_TARGETS: [&str; 3] = ["check", "test", "tests"];

fn detect(project: &Project) -> Result<Option<BuildPlan>> {
    if !is_used_by(project) {
        return Ok(None);
    }
    Ok(Some(BuildPlan { system: "Make".into(), build: build(project.tree), tools: vec![MAKE], ..BuildPlan::default() }))
}

/// Whether the project has a makefile, and the user has given no build command in its place.
pub fn is_used_by(project: &Project) -> bool {
    project.subject.build.is_none() && MAKEFILES.iter().any(|name| project.snapshot.has(name))
}

pub fn build(tree: &Path) -> Vec<Invocation> {
    vec![Invocation::new(["make"], tree)]
}

/// The test that the makefile in `tree` offers, if there is one.
pub fn find_test(tree: &Path, builder: &mut Builder) -> Result<Option<Test>> {
    if !MAKEFILES.iter().any(|name| tree.join(name).exists()) {
        return Ok(None);
    }
    // Asked for a target that does not exist, make prints its rules and runs none of them.
    let question = Invocation::new(["make", "--print-data-base", "--question", "--no-builtin-rules", ".sievert"], tree);
    let rules = builder.run(&question, Limits::NONE, true)?.text();
    Ok(test_by_rules(&rules, tree))
}

/// `rules` is the data base that make has printed.
fn test_by_rules(rules: &str, tree: &Path) -> Option<Test> {
    let (target, rule) = TEST_TARGETS.into_iter().find_map(|target| Some((target, rule_for(target, rules)?)))?;
    let program = tree.join(target);
    let is_phony = rule.contains("Phony target");
    let builds_program = program.is_file() || (program.with_extension("c").is_file() && !is_phony);
    if builds_program {
        // A `test` that only builds a program of that name runs nothing.
        let build_and_run = Invocation::shell(&format!("make {target} && ./{target}"), tree);
        return Some(command_test(&format!("./{target}"), build_and_run));
    }
    Some(command_test(&format!("make {target}"), Invocation::new(["make", target], tree)))
}

/// The paragraph of make's data base that describes `target`.
fn rule_for<'a>(target: &str, rules: &'a str) -> Option<&'a str> {
    let heading = format!("{target}:");
    let mut targets = rules.split("\n\n").filter(|paragraph| !paragraph.contains("# Not a target"));
    targets.find(|paragraph| paragraph.lines().any(|line| line.starts_with(&heading)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_that_only_builds_a_program_is_followed_by_that_program() {
        let tree = tempfile::tempdir().unwrap();
        std::fs::write(tree.path().join("test.c"), "").unwrap();
        let command = |rules| test_by_rules(rules, tree.path()).map(|test| test.step.invocation.display());
        assert_eq!(command("all: a.o\n\n# Not a target:\ncheck:"), None);
        assert_eq!(command("test: test.c\n\ncheck: test").unwrap(), "make check");
        assert_eq!(command("test: test.c").unwrap(), "make test && ./test");
        assert_eq!(command("test: all\n#  Phony target (prerequisite of .PHONY).").unwrap(), "make test");
    }
}
