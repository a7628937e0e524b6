//! Finds the tests that are commands, once the project is [built](build).

pub mod build;
mod files;

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::record::Suite;
use sievert_model::test::{Invocation, Oracle, Rules, Test};
use sievert_project::incremental::Build;
use sievert_project::systems::Listed;

use super::CommandSuite;
use crate::driver::SuitePlan;
use crate::options::{self, NamedTest, SelectionSetup};

/// The name of the suite of `--each`.
pub(super) const FILES: &str = "files";

/// What stands for the file in the command of `--each`.
const PLACEHOLDER: &str = "{}";

/// The tests of a project that has been built: those that the settings give, or else those of its build system.
pub fn suites(setup: &SelectionSetup, build: Option<&Build>) -> Result<Vec<CommandSuite>> {
    let options = &setup.options;
    let mut suites = Vec::new();
    if let Some(build) = build
        && !options.gives_tests()
    {
        suites.push(of_build_system(build)?);
    }
    if !options.each.is_empty() {
        suites.push(suite(FILES, for_each_file(setup)?));
    }
    if !options.test.is_empty() {
        let tests = options.test.iter().map(|command| plain(command.clone(), Invocation::shell(command, &setup.root)));
        suites.push(suite("commands", tests.collect()));
    }
    if !options.named.is_empty() {
        let mut tests = Vec::new();
        for (name, named) in &options.named {
            tests.extend(named_tests(setup, name, named)?);
        }
        suites.push(suite("named", tests));
    }
    Ok(suites)
}

fn of_build_system(build: &Build) -> Result<CommandSuite> {
    let found = build.tests(&mut build::ask)?;
    let Some((harness, tests)) = found.filter(|(_, tests)| !tests.is_empty()) else {
        return Err(Failure::usage("found no tests")
            .detail("looked for CTest and Meson tests")
            .help("name a test with --test CMD, or switch the tests on in a build folder of your own")
            .into());
    };
    let tests = tests.into_iter().map(|test| Listed { test, is_serial: false }).collect();
    let mut suite = suite(harness.name(), tests);
    suite.harness = Some(harness);
    Ok(suite)
}

/// The tests of `--each`. A command without the placeholder gets the file as its last argument.
fn for_each_file(setup: &SelectionSetup) -> Result<Vec<Listed>> {
    let mut matched = BTreeSet::new();
    for glob in &setup.options.each {
        matched.extend(files::matching(setup, glob)?);
    }
    let mut command = setup.options.command.clone();
    if !command.iter().any(|word| word.contains(PLACEHOLDER)) {
        command.push(PLACEHOLDER.into());
    }
    let test_of = |file: String| {
        let argv: Vec<_> = command.iter().map(|word| word.replace(PLACEHOLDER, &as_argument(&file))).collect();
        plain(file, Invocation::new(argv, &setup.root))
    };
    Ok(matched.into_iter().map(test_of).collect())
}

/// The test of a `[test.named.NAME]` table, or one for each of its files.
fn named_tests(setup: &SelectionSetup, name: &str, named: &NamedTest) -> Result<Vec<Listed>> {
    let folder = match &named.folder {
        Some(folder) => setup.root.join(folder),
        None => setup.root.clone(),
    };
    if !folder.is_dir() {
        let failure = Failure::usage(format!("the folder of the test `{name}` does not exist: {}", folder.display()));
        return Err(failure.help("correct `folder` in sievert.toml").into());
    }
    let rules = Rules { timeout: options::timeout(named.timeout)?, ..Rules::default() };
    let test = |name: String, command: &str| Listed {
        test: Test::new(name, Invocation::shell(command, &folder), Oracle::Suite(rules.clone())),
        is_serial: named.serial,
    };
    let Some(glob) = &named.each else { return Ok(vec![test(name.into(), &named.command)]) };

    let mut command = named.command.clone();
    if !command.contains(PLACEHOLDER) {
        command = format!("{command} {PLACEHOLDER}");
    }
    let mut tests = Vec::new();
    for file in files::matching(setup, glob)? {
        let path = setup.root.join(&file);
        let argument = as_argument(&path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy());
        tests.push(test(format!("{name}:{file}"), &command.replace(PLACEHOLDER, &shlex::try_quote(&argument)?)));
    }
    Ok(tests)
}

/// A test that passes with exit status 0, and may run beside others.
fn plain(name: String, invocation: Invocation) -> Listed {
    Listed { test: Test::new(name, invocation, Oracle::Suite(Rules::default())), is_serial: false }
}

/// Build systems let tests share a name. All but the first get a number.
fn suite(name: &str, mut tests: Vec<Listed>) -> CommandSuite {
    let mut counts = HashMap::new();
    for Listed { test, .. } in &mut tests {
        let count = counts.entry(test.name.clone()).or_insert(0);
        *count += 1;
        if *count > 1 {
            test.name += &format!(" #{count}");
        }
    }
    let id = Suite { module: Suite::ROOT_MODULE.into(), name: name.into() };
    CommandSuite { plan: SuitePlan::new(id, Vec::new()), tests, harness: None }
}

/// A file's name must not pass for an option.
fn as_argument(file: &str) -> String {
    if file.starts_with('-') { format!("./{file}") } else { file.to_owned() }
}
