//! `sievert test` and `sievert affected` where the tests are commands.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::{Context as _, Result};

use crate::cli::Context;
use crate::cli::diagnostic::warn;
use sievert_model::failure::Failure;
use sievert_report::one_line;
use sievert_select::commands::execute::{self, Finished, Jobs, Ran, Status};
use sievert_select::commands::{self, Group, Present, discover, junit};
use sievert_select::options::Setup;
use sievert_store::Lock;
use sievert_sys::interrupt;

/// Builds, finds the tests, and decides on each. Two runs at once would build in one folder, hence the lock.
pub fn analyse(setup: &Setup, context: &Context) -> Result<(Vec<Group>, Lock)> {
    interrupt::install();
    let lock = Lock::take(&setup.store_dir, "test")?;
    let build = discover::build(setup, context.jobs)?;
    build.iter().try_for_each(|build| build.run(&mut discover::perform))?;
    let mut groups = discover::groups(setup, build.as_ref())?;
    if let Some(note) = build.and_then(|build| build.choices.note)
        && !setup.options.gives_tests()
    {
        eprintln!("{note}");
    }
    let patterns = setup.options.patterns()?;
    let present = Present::new(setup, &patterns);
    for group in &mut groups {
        if let Some(warning) = present.decide(group) {
            warn(&warning);
        }
        group.widen_selection(discover::timeout(setup.options.timeout)?);
    }
    super::note_other_rules(groups.iter().flat_map(|group| &group.decisions));
    if let Err(error) = commands::save_latest(setup, &groups) {
        warn(&format!("`sievert why` will not know of this run: {error:#}"));
    }
    Ok((groups, lock))
}

pub fn test(setup: &Setup, context: &Context) -> Result<ExitCode> {
    // It is there from the start, so that a test which lists its folder finds no change next time.
    let report = setup.options.junit.as_deref().map(create).transpose()?;
    let (mut groups, _lock) = analyse(setup, context)?;
    let patterns = setup.options.patterns()?;
    let mut results = Vec::new();
    let jobs = Jobs { count: context.jobs, is_explicit: context.has_explicit_jobs };
    let Finished { summary, objections } =
        execute::run(&Present::new(setup, &patterns), &mut groups, jobs, &mut |group, ran| {
            // A reader that has gone must not turn a failure into a pass.
            let _ = print(&group.tests[ran.position.1].test.name, &ran);
            if report.is_some() {
                results.push(ran);
            }
        })?;
    summary.warnings.iter().for_each(|warning| warn(warning));
    for objection in &objections {
        eprintln!("error: {objection}");
    }
    let _ = writeln!(io::stdout(), "{summary}");
    if let Some(file) = report {
        junit::write(&mut BufWriter::new(file), &groups, &results).context("cannot write the JUnit report")?;
    }
    interrupt::check()?;
    Ok(u8::from(summary.failed > 0 || !objections.is_empty()).into())
}

fn create(path: &Path) -> Result<File, Failure> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path)).map_err(|error| {
        Failure::usage(format!("cannot write {}: {error}", path.display()))
            .help("give --junit a file that you may write")
    })
}

fn print(name: &str, ran: &Ran) -> io::Result<()> {
    let (word, cause) = match &ran.status {
        Status::Passed => ("PASS", String::new()),
        Status::Skipped => ("SKIP", String::new()),
        Status::Failed(cause) => ("FAIL", format!(": {}", one_line(cause.as_bytes()))),
    };
    let mut out = io::stdout().lock();
    writeln!(out, "{word} {} ({:.2} s){cause}", one_line(name.as_bytes()), ran.wall.as_secs_f64())?;
    out.write_all(&ran.output)?;
    if ran.output.last().is_some_and(|last| *last != b'\n') { writeln!(out) } else { Ok(()) }
}
