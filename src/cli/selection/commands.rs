//! `sievert test` and `sievert affected` where the tests are commands.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::{Context as _, Result};
use sievert_lang_jvm::selection::setup::JvmSetup;
use sievert_model::failure::Failure;
use sievert_report::one_line;
use sievert_select::commands::discover::{self, build};
use sievert_select::commands::execute::{self, CommandResult, CommandStatus, CommandsReport, Parallelism};
use sievert_select::commands::{CommandSuite, junit, latest};
use sievert_select::options::SelectionSetup;
use sievert_store::Lock;
use sievert_sys::interrupt;

use super::{close, note_other_rules, print_summary, runners};
use crate::cli::Context;
use crate::cli::diagnostic::warn;

/// Builds, finds the tests, and decides on each. Two runs at once would build in one folder, hence the lock.
pub fn analyse(setup: &JvmSetup, context: &Context) -> Result<(Vec<CommandSuite>, Lock)> {
    interrupt::install();
    let lock = Lock::take(&setup.common.store_dir, "test")?;
    let mut suites = build_and_discover(&setup.common, context.jobs)?;
    let world = runners::command_world(setup)?;
    for suite in &mut suites {
        suite.analyse(&world);
        for warning in &suite.plan.warnings {
            warn(warning);
        }
    }
    note_other_rules(suites.iter().flat_map(|suite| &suite.plan.decisions));
    if let Err(error) = latest::save(&setup.common, &suites) {
        warn(&format!("`sievert why` will not know of this run: {error:#}"));
    }
    Ok((suites, lock))
}

fn build_and_discover(setup: &SelectionSetup, jobs: usize) -> Result<Vec<CommandSuite>> {
    let Some(build) = build::needed(setup, jobs)? else { return discover::suites(setup, None) };
    build.run(&mut build::perform)?;
    let suites = discover::suites(setup, Some(&build))?;
    if let Some(note) = &build.choices.note
        && !setup.options.gives_tests()
    {
        eprintln!("{note}");
    }
    Ok(suites)
}

pub fn test(setup: &JvmSetup, context: &Context) -> Result<ExitCode> {
    // It is there from the start, so that a test which lists its folder finds no change next time.
    let junit_file = match &setup.common.options.junit {
        Some(path) => Some(create(path)?),
        None => None,
    };
    let (mut suites, _lock) = analyse(setup, context)?;

    let mut results = Vec::new();
    let mut take_result = |name: &str, result: CommandResult| {
        // A reader that has gone must not turn a failure into a pass.
        let _ = print(name, &result);
        if junit_file.is_some() {
            results.push(result);
        }
    };
    let parallelism = Parallelism { jobs: context.jobs, is_explicit: context.has_explicit_jobs };
    let CommandsReport { mut summary, objections } =
        execute::run(&runners::command_world(setup)?, &mut suites, parallelism, &mut take_result)?;

    close(&setup.common, &mut summary);
    for objection in &objections {
        eprintln!("error: {objection}");
    }
    print_summary(&summary);
    if let Some(file) = junit_file {
        junit::write(&mut BufWriter::new(file), &suites, &results).context("cannot write the JUnit report")?;
    }
    interrupt::check()?;
    Ok(if summary.failed > 0 || !objections.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Creates the file of `--junit`, and the folders above it.
fn create(path: &Path) -> Result<File, Failure> {
    let unwritable = |error: io::Error| {
        Failure::usage(format!("cannot write {}: {error}", path.display()))
            .help("give --junit a file that you may write")
    };
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(unwritable)?;
    }
    File::create(path).map_err(unwritable)
}

fn print(name: &str, result: &CommandResult) -> io::Result<()> {
    let (word, cause) = match &result.status {
        CommandStatus::Passed => ("PASS", String::new()),
        CommandStatus::Skipped => ("SKIP", String::new()),
        CommandStatus::Failed(cause) => ("FAIL", format!(": {}", one_line(cause.as_bytes()))),
    };
    let mut out = io::stdout().lock();
    writeln!(out, "{word} {} ({:.2} s){cause}", one_line(name.as_bytes()), result.wall.as_secs_f64())?;
    out.write_all(&result.output)?;
    if !result.output.is_empty() && !result.output.ends_with(b"\n") {
        writeln!(out)?;
    }
    Ok(())
}
