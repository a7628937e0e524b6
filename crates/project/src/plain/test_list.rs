//! Finds the tests of a built copy, and builds what their own commands would.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_model::event::{Event, Events};
use sievert_model::test::{Invocation, Test};
use sievert_sys::files;

use super::FIRST_RUN;
use crate::builder::Builder;
use crate::compile::{Compile, Product};
use crate::naming::is_about_tests;
use crate::systems;
use crate::workspace::Workspace;

/// Commands that start no other program.
const NEVER_COMPILE: [&str; 12] =
    ["echo", "printf", "true", "false", "test", "[", "cat", "cmp", "diff", "grep", "sleep", "exit"];

impl Workspace {
    /// The tests that the user has named, or else those that the build system lists.
    pub(super) fn find_tests(&self, builder: &mut Builder, events: Events) -> Result<Vec<Test>> {
        let mut tests = self.named_tests.clone();
        if tests.is_empty() && self.subject.program.is_none() {
            if let Some(note) = &self.plan.choices.note {
                events(Event::Note(note.clone()));
            }
            let folder: PathBuf = self.tree().join(&self.plan.folder).components().collect();
            tests = systems::list_tests(&folder, &self.plan.choices, builder)?;
            if tests.is_empty() {
                tests.extend(lone_test_program(&builder.compiles, &self.tree()));
            }
        }
        make_names_unique(&mut tests);
        Ok(tests)
    }

    /// A command such as `make check` builds its programs when it runs. It is run once here, so that they are not built
    /// again for every mutant. Each of `variables` is set to 1 for it.
    pub(super) fn build_test_programs(&self, builder: &mut Builder, tests: &[Test], variables: &[&str]) -> Result<()> {
        let mut commands: Vec<&Invocation> = tests.iter().map(|test| &test.step.invocation).collect();
        commands.retain(|command| self.may_compile(command));
        if commands.is_empty() {
            return Ok(());
        }
        builder.trial(&self.top(), |builder| {
            for command in commands {
                let mut command = command.clone();
                command.env.extend(variables.iter().map(|name| (name.to_string(), Some("1".to_owned()))));
                builder.run(&command, FIRST_RUN, false)?;
            }
            Ok(())
        })
    }

    /// Whether the command of a test is one of the user's or a call of make, and not simply a compiled program.
    pub(super) fn may_compile(&self, command: &Invocation) -> bool {
        if self.named_tests.is_empty() && !command.display().starts_with("make ") {
            return false;
        }
        let is_harmless = |program: &str| {
            let is_built = program.contains('/') && files::starts_with(&command.folder.join(program), &[files::ELF]);
            NEVER_COMPILE.contains(&program) || (is_built && !program.starts_with('/'))
        };
        match command.argv.as_slice() {
            [shell, _, script] if shell == "/bin/sh" => !programs_of(script).all(is_harmless),
            argv => !files::starts_with(&self.tree().join(&argv[0]), &[files::ELF]),
        }
    }
}

/// The first word of each command in a line for the shell. Quotes are not heeded, so it may list words that are none.
fn programs_of(script: &str) -> impl Iterator<Item = &str> {
    let commands = script.split([';', '&', '|', '(', ')', '`', '\n']);
    commands.filter_map(|command| command.split_whitespace().next())
}

/// The test that runs the program which is named as a test, if the build makes exactly one such.
fn lone_test_program(compiles: &[Compile], tree: &Path) -> Option<Test> {
    let links = compiles.iter().filter(|compile| compile.product == Product::Program);
    let mut programs: BTreeSet<PathBuf> = links.flat_map(Compile::outputs).collect();
    programs
        .retain(|path| path.exists() && path.file_name().is_some_and(|name| is_about_tests(&name.to_string_lossy())));
    if programs.len() != 1 {
        return None;
    }
    let command = format!("./{}", programs.first()?.strip_prefix(tree).ok()?.to_str()?);
    Some(systems::command_test(&command, Invocation::new([&command], tree)))
}

/// The second test that is called `name` becomes `name#2`, and so on.
pub(super) fn make_names_unique(tests: &mut [Test]) {
    let mut taken = HashSet::new();
    for test in tests {
        let given = test.name.clone();
        let mut count = 1;
        while !taken.insert(test.name.clone()) {
            count += 1;
            test.name = format!("{given}#{count}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_that_share_a_name_are_numbered() {
        let mut tests = ["a", "a#2", "a", "b", "a"].map(|name| systems::command_test(name, Invocation::default()));
        make_names_unique(&mut tests);
        assert_eq!(tests.map(|test| test.name), ["a", "a#2", "a#3", "b", "a#4"]);
    }
}
