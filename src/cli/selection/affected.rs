//! `sievert affected`

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::Result;
use serde::Serialize;

use super::test;
use crate::cli::Context;
use crate::cli::diagnostic::warn;
use crate::model::failure::Failure;
use crate::process::interrupt;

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
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let mut setup = super::setup(context, args.test.options)?;
    setup.dry = true;
    let command = test::command_or_default(args.test.command, context)?;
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

    let modules: BTreeSet<_> = run.steps.iter().map(|step| step.suite.module.as_str()).collect();
    let has_modules = modules.iter().any(|&module| module != ".");
    let (mut selected, mut all) = (0, 0);
    let mut out = io::stdout().lock();
    for step in &run.steps {
        for decision in step.decisions.iter().filter(|decision| decision.is_test) {
            let module = has_modules.then_some(step.suite.module.as_str());
            let line = Line {
                test: &decision.test,
                selected: decision.is_selected(),
                reason: decision.reason.to_string(),
                module,
            };
            (selected, all) = (selected + usize::from(line.selected), all + 1);
            if args.json {
                writeln!(out, "{}", serde_json::to_string(&line)?)?;
            } else if line.selected {
                writeln!(
                    out,
                    "{}{}: {}",
                    line.test,
                    module.map(|it| format!(" ({it})")).unwrap_or_default(),
                    line.reason
                )?;
            }
        }
    }
    eprintln!("sievert: {selected} of {all} test classes would run");
    Ok(ExitCode::SUCCESS)
}
