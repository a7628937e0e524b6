//! `sievert affected`, which says what `sievert test` would run.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::Result;
use serde::Serialize;
use sievert_lang_jvm::selection::setup::JvmSetup;
use sievert_model::failure::Failure;
use sievert_report::{counted, printable};
use sievert_select::driver::SuitePlan;
use sievert_select::shards::ShardPlan;
use sievert_sys::interrupt;

use super::runners::{self, RunnerKind};
use super::{blame_project, commands, selected_methods, test};
use crate::cli::Context;
use crate::cli::diagnostic::warn;
use crate::cli::output::raw_stdout;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Print one JSON object for each test, skipped ones too
    #[arg(long)]
    json: bool,
    /// Write each test's recorded time here, for `sievert test --shard K/N --plan FILE`
    #[arg(long, value_name = "FILE", conflicts_with = "shard")]
    write_plan: Option<PathBuf>,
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
    /// It is there only if just some of the class's methods are selected.
    #[serde(skip_serializing_if = "Option::is_none")]
    methods: Option<Vec<String>>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let mut setup = args.test.setup(context)?;
    setup.common.dry = true;
    if args.write_plan.is_some() {
        // A plan is of every test, even if the settings name a shard.
        setup.common.options.shard = None;
        setup.common.options.plan = None;
    }
    let (plans, noun) = match runners::choose(&setup.common) {
        RunnerKind::Commands => {
            let (suites, _lock) = commands::analyse(&setup, context)?;
            (suites.into_iter().map(|suite| suite.plan).collect(), "tests")
        }
        RunnerKind::Jvm => (plan_launches(setup)?, "test classes"),
    };
    if let Some(path) = &args.write_plan {
        ShardPlan::of(&plans).write(path)?;
    }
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
        for decision in plan.decisions.iter().filter(|decision| decision.is_test && !decision.is_elsewhere()) {
            lines.push(Line {
                test: &decision.test,
                selected: decision.is_selected(),
                reason: decision.reason.to_string(),
                module: has_modules.then_some(plan.suite.module.as_str()),
                blind_spot: decision.blind_spot.as_deref(),
                methods: selected_methods(decision),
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
        let part = line.methods.as_ref().map(|methods| format!(" [{}]", counted(methods.len(), "method")));
        writeln!(out, "{}{place}: {}{}", printable(line.test), printable(&line.reason), part.unwrap_or_default())?;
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
