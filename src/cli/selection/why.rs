//! `sievert why`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::cli::Context;
use crate::model::failure::Failure;
use crate::selection::analysis::{Decision, Reason};
use crate::selection::options::Options;
use crate::selection::step::Step;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A test class; its package may be left out
    test: String,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let setup = super::setup(context, Options::default())?;
    let steps = Step::all_latest(&setup);
    if steps.is_empty() {
        return Err(Failure::usage("no test has been analysed yet")
            .help("run `sievert test` or `sievert affected` first")
            .into());
    }
    let present = steps.iter().map(Step::decide_again).collect::<Result<Vec<_>>>()?;
    let known = steps.iter().flat_map(|step| &step.decisions).chain(present.iter().flatten());
    let test = super::full_name(&args.test, known.map(|decision| &decision.test))?;
    let find = |decisions: &[Decision]| decisions.iter().find(|it| it.test == test).map(|it| it.reason.clone());

    let out = &mut io::stdout().lock();
    for (step, present) in steps.iter().zip(&present) {
        let (last, now) = (find(&step.decisions), find(present));
        if last.is_none() && now.is_none() {
            continue;
        }
        let place =
            if steps.len() > 1 { format!(" ({}, {})", step.suite.module, step.suite.name) } else { String::new() };
        let now = now.unwrap_or(Reason::New);
        writeln!(out, "{test}{place} {}", if now == Reason::Unaffected { "would be skipped" } else { "would run" })?;
        explain(out, &now)?;
        if let Some(last) = last.filter(|last| *last != now && *last != Reason::Unaffected) {
            writeln!(out, "the last analysis selected it")?;
            explain(out, &last)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn explain(out: &mut impl Write, reason: &Reason) -> io::Result<()> {
    let Reason::Changed { changes, count } = reason else { return writeln!(out, "  {reason}") };
    for change in changes {
        writeln!(out, "  {change}\n    {}", change.route)?;
    }
    if *count > changes.len() { writeln!(out, "  and {} more", count - changes.len()) } else { Ok(()) }
}
