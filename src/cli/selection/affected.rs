//! `sievert affected`

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::Result;
use serde::Serialize;

use super::test;
use crate::cli::Context;
use crate::cli::diagnostic::warn;
use crate::cli::output::raw_stdout;
use sievert_model::failure::Failure;
use sievert_model::record::Suite;
use sievert_report::printable;
use sievert_select::analysis::Decision;
use sievert_select::commands::discover;
use sievert_select::options::Setup;
use sievert_sys::interrupt;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Print one JSON object for each test, skipped ones too
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    test: test::Args,
}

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
    let setup = Setup { dry: true, ..args.test.setup(context)? };
    if discover::applies(&setup.options, &setup.root) {
        let (groups, _lock) = super::commands::analyse(&setup, context)?;
        return print(groups.into_iter().map(|group| (group.suite, group.decisions)).collect(), args.json, "tests");
    }
    let command = test::command_or_default(&setup)?;
    let run = test::prepare(setup, &command)?.run()?;
    interrupt::check()?;
    if run.status != 0 {
        let failure = Failure::baseline("the project does not build").detail(format!(
            "`{}` exited with status {}",
            command.join(" "),
            run.status
        ));
        return Err(failure.help("its output is above").into());
    }
    run.summary.warnings.iter().for_each(|warning| warn(warning));
    print(run.steps.into_iter().map(|step| (step.suite, step.decisions)).collect(), args.json, "test classes")
}

fn print(suites: Vec<(Suite, Vec<Decision>)>, json: bool, noun: &str) -> Result<ExitCode> {
    let has_modules = suites.iter().any(|(suite, _)| suite.module != ".");
    let (mut selected, mut all, mut notes) = (0, 0, Vec::new());
    let mut out = BufWriter::new(raw_stdout());
    for (suite, decisions) in &suites {
        for decision in decisions.iter().filter(|decision| decision.is_test) {
            let module = has_modules.then_some(suite.module.as_str());
            let line = Line {
                test: &decision.test,
                selected: decision.is_selected(),
                reason: decision.reason.to_string(),
                module,
                blind_spot: decision.blind_spot.as_deref(),
            };
            (selected, all) = (selected + usize::from(line.selected), all + 1);
            if json {
                writeln!(out, "{}", serde_json::to_string(&line)?)?;
            } else if line.selected {
                writeln!(
                    out,
                    "{}{}: {}",
                    printable(line.test),
                    module.map(|it| format!(" ({it})")).unwrap_or_default(),
                    printable(&line.reason)
                )?;
            }
            if let Some(blind_spot) = line.blind_spot.filter(|_| !json) {
                let fate = if line.selected { "selected" } else { "skipped" };
                notes.push(printable(&format!("{} is {fate}, and --static cannot follow {blind_spot}", line.test)));
            }
        }
    }
    out.flush()?;
    notes.iter().for_each(|note| eprintln!("note: {note}"));
    eprintln!("sievert: {selected} of {all} {noun} would run");
    Ok(ExitCode::SUCCESS)
}
