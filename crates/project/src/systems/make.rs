//! Projects with a plain makefile, and the `check` or `test` target of any makefile.

use std::path::Path;

use anyhow::Result;

use super::{Plan, Project, command_test};
use crate::builder::Builder;
use sievert_model::test::{Invocation, Test};
use sievert_sys::run::Limits;

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

pub fn detect(project: &Project) -> Result<Option<Plan>> {
    let is_used = project.subject.build.is_none() && MAKEFILES.iter().any(|name| project.snapshot.has(name));
    Ok(is_used.then(|| Plan {
        system: "Make".into(),
        build: build(project.tree),
        tools: vec![("make", "make")],
        ..Plan::default()
    }))
}

pub fn build(tree: &Path) -> Vec<Invocation> {
    vec![Invocation::new(["make"], tree)]
}

pub fn list(tree: &Path, builder: &mut Builder) -> Result<Option<Vec<Test>>> {
    if !MAKEFILES.iter().any(|name| tree.join(name).exists()) {
        return Ok(None);
    }
    // Asked for a target that does not exist, make prints its rules and runs none of them.
    let question = Invocation::new(["make", "--print-data-base", "--question", "--no-builtin-rules", ".sievert"], tree);
    let rules = builder.run(&question, Limits::NONE, true)?.text();
    let rule = |target: &str| {
        let is_rule = |paragraph: &&str| {
            !paragraph.contains("# Not a target")
                && paragraph.lines().any(|line| line.starts_with(&format!("{target}:")))
        };
        rules.split("\n\n").find(is_rule)
    };
    // A `test` that only builds a program of that name runs nothing.
    let builds_program = |target: &str| {
        tree.join(target).is_file()
            || tree.join(target).with_extension("c").is_file()
                && rule(target).is_some_and(|rule| !rule.contains("Phony target"))
    };
    let test =
        ["check", "test", "tests"].into_iter().find(|target| rule(target).is_some()).map(
            |target| match builds_program(target) {
                true => command_test(
                    &format!("./{target}"),
                    Invocation::shell(&format!("make {target} && ./{target}"), tree),
                ),
                false => command_test(&format!("make {target}"), Invocation::new(["make", target], tree)),
            },
        );
    Ok(Some(test.into_iter().collect()))
}
