//! `sievert affected`, which says what `sievert test` would run.

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::Result;
use serde::Serialize;
use sievert_lang_jvm::selection::setup::JvmSetup;
use sievert_model::failure::Failure;
use sievert_report::printable;
use sievert_select::driver::SuitePlan;
use sievert_sys::interrupt;

use super::runners::{self, RunnerKind};
use super::{blame_project, commands, test};
use crate::cli::Context;
use crate::cli::diagnostic::warn;
use crate::cli::output::raw_stdout;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Print one JSON object for each test, skipped ones too
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    test: test::Args,
}

/// What is printed of one test.
#[derive(Serialize)]
struct Line<'a> {
    test: &'a str,
    selected: bool,
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blind_spot: Option<&'a str>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let mut setup = args.test.setup(context)?;
    setup.common.dry = true;
    let (plans, noun) = match runners::choose(&setup.common) {
        RunnerKind::Commands => {
            let (suites, _lock) = commands::analyse(&setup, context)?;
            (suites.into_iter().map(|suite| suite.plan).collect(), "tests")
        }
        RunnerKind::Jvm => (plan_launches(setup)?, "test classes"),
    };
    let lines = lines_of(&plans);
    if args.json {
        print_json(&lines)?;
    } else {
        print_selected(&lines)?;
        note_blind_spots(&lines);
    }
    let selected = lines.iter().filter(|line| line.selected).count();
    eprintln!("sievert: {selected} of {} {noun} would run", lines.len());
    Ok(ExitCode::SUCCESS)
}

/// Runs the user's build without its tests, and returns the plan for each launch that it would make.
fn plan_launches(setup: JvmSetup) -> Result<Vec<SuitePlan>> {
    let command = test::command_or_default(&setup.common)?;
    let run = test::prepare(setup, &command).map_err(blame_project)?.run()?;
    interrupt::check()?;
    if run.status != 0 {
        return Err(Failure::baseline("the project does not build")
            .detail(format!("`{}` exited with status {}", command.join(" "), run.status))
            .help("its output is above")
            .into());
    }
    for warning in &run.summary.warnings {
        warn(warning);
    }
    Ok(run.steps.into_iter().map(|step| step.plan).collect())
}

fn lines_of(plans: &[SuitePlan]) -> Vec<Line<'_>> {
    let has_modules = plans.iter().any(|plan| !plan.suite.is_of_root());
    let mut lines = Vec::new();
    for plan in plans {
        for decision in plan.decisions.iter().filter(|decision| decision.is_test) {
            lines.push(Line {
                test: &decision.test,
                selected: decision.is_selected(),
                reason: decision.reason.to_string(),
                module: has_modules.then_some(plan.suite.module.as_str()),
                blind_spot: decision.blind_spot.as_deref(),
            });
        }
    }
    lines
}

fn print_json(lines: &[Line]) -> Result<()> {
    let mut out = BufWriter::new(raw_stdout());
    for line in lines {
        writeln!(out, "{}", serde_json::to_string(line)?)?;
    }
    Ok(out.flush()?)
}

fn print_selected(lines: &[Line]) -> Result<()> {
    let mut out = BufWriter::new(raw_stdout());
    for line in lines.iter().filter(|line| line.selected) {
        let place = line.module.map(|module| format!(" ({module})")).unwrap_or_default();
        writeln!(out, "{}{place}: {}", printable(line.test), printable(&line.reason))?;
    }
    Ok(out.flush()?)
}

fn note_blind_spots(lines: &[Line]) {
    for line in lines {
        if let Some(blind_spot) = line.blind_spot {
            let fate = if line.selected { "selected" } else { "skipped" };
            let note = format!("{} is {fate}, and --static cannot follow {blind_spot}", line.test);
            eprintln!("note: {}", printable(&note));
        }
    }
}
