//! Refuses a run whose settings are wrong, or that has no test to judge mutants by.

use std::path::Path;

use sievert_model::failure::Failure;
use sievert_model::options::Options;
use sievert_model::session::{Session, Standing};
use sievert_project::changed_lines::ChangedLines;

pub fn check_options(options: &Options, root: &Path) -> Result<(), Failure> {
    // A wrong revision or diff is reported now, and not after the build.
    ChangedLines::of(&options.recipe, root)?;
    let Options { subject, execution, .. } = options;
    if execution.min_score.is_some_and(|score| !(0.0..=100.0).contains(&score)) {
        return Err(
            Failure::usage("--min-score must be from 0 to 100").help("it is a percentage, as in --min-score 80")
        );
    }
    if !(1.0..=1e6).contains(&execution.timeout_factor()) {
        return Err(Failure::usage("--timeout-factor must be from 1 to 1000000")
            .help("it multiplies the unmutated run's steps and time"));
    }
    if execution.failing_output()?.is_some_and(|pattern| pattern.is_match(b"")) {
        return Err(Failure::usage("--fail-on-output matches even an empty output, so every test would fail")
            .help("give text that only a failure prints, as in --fail-on-output '^FAIL'"));
    }
    if subject.cases.is_some() && subject.program.is_none() {
        return Err(
            Failure::usage("--cases needs the program that they are run on").help("name it, as in --program ./prog")
        );
    }
    Ok(())
}

pub fn check_tests_exist(session: &Session, options: &Options) -> Result<(), Failure> {
    if session.tests.iter().any(|test| test.standing != Standing::Disabled) {
        return check_tests_remain(session);
    }
    if session.cases.iter().any(|case| !case.enabled) {
        return Err(Failure::usage("every case is disabled").help("enable one with `sievert case enable NUMBER`"));
    }
    if !session.tests.is_empty() {
        return Err(Failure::usage("every test is skipped").help("leave out one of the --skip-test flags"));
    }
    if options.subject.program.is_some() {
        return Err(Failure::usage("there are no cases to run").help(
            "add one with `sievert case add`, or list them in a file, one a line, and name it with --cases FILE",
        ));
    }
    Err(Failure::usage("found no tests")
        .detail("looked for CTest and Meson tests, and for a `check` or `test` target of make")
        .help("name a test with --test CMD, or switch the project's tests on with --configure CMD or --build-dir DIR"))
}

/// Fails if every test that is not disabled has been set aside.
pub fn check_tests_remain(session: &Session) -> Result<(), Failure> {
    let has = |standing| session.tests.iter().any(|test| test.standing == standing);
    if has(Standing::Usable) {
        return Ok(());
    }
    if has(Standing::Flaky) {
        return Err(Failure::baseline("no test is left once the flaky ones are set aside")
            .help("make a test pass every time, or add one with --test CMD"));
    }
    if has(Standing::Refused) {
        return Err(Failure::baseline("every case is refused")
            .help("fix the program, or add a case on which it ends by itself and always does the same"));
    }
    Err(Failure::baseline("every test skips itself")
        .help("give the tests what they need to run, or add one with --test CMD"))
}
