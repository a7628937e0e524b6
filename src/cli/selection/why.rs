//! `sievert why`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::cli::Context;
use crate::cli::output::raw_stdout;
use sievert_model::failure::Failure;
use sievert_model::record::Suite;
use sievert_report::printable;
use sievert_select::analysis::{Decision, Reason};
use sievert_select::commands::{self, Present};
use sievert_select::options::{Options, Setup};
use sievert_select::step::Step;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A test; a class's package may be left out
    test: String,
}

/// The decisions on a suite at its last analysis, and now.
struct Analysed {
    suite: Suite,
    last: Vec<Decision>,
    present: Vec<Decision>,
}

fn analysed(setup: &Setup) -> Result<Vec<Analysed>> {
    let mut all = Vec::new();
    for step in Step::all_latest(setup) {
        all.push(Analysed { present: step.decide_again()?, suite: step.suite, last: step.decisions });
    }
    if let Some(latest) = commands::latest(setup) {
        let setup = Setup { options: Options { all: false, ..latest.options }, ..setup.clone() };
        let patterns = setup.options.patterns()?;
        let now = Present::new(&setup, &patterns);
        for group in latest.groups {
            let present = now.decisions(&group, &now.records(&group)?)?;
            all.push(Analysed { suite: group.suite, last: group.decisions, present });
        }
    }
    Ok(all)
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let suites = analysed(&super::setup(context, Options::default())?)?;
    if suites.is_empty() {
        return Err(Failure::usage("no test has been analysed yet")
            .help("run `sievert test` or `sievert affected` first")
            .into());
    }
    let known = suites.iter().flat_map(|suite| suite.last.iter().chain(&suite.present));
    let test = super::full_name(&args.test, known.map(|decision| &decision.test))?;
    let find = |decisions: &[Decision]| decisions.iter().find(|it| it.test == test).map(|it| it.reason.clone());

    let out = &mut raw_stdout();
    for Analysed { suite, last, present } in &suites {
        let (last, now) = (find(last), find(present));
        if last.is_none() && now.is_none() {
            continue;
        }
        let place = if suites.len() > 1 { format!(" ({}, {})", suite.module, suite.name) } else { String::new() };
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
    let Reason::Changed { changes, count, .. } = reason else { return writeln!(out, "  {reason}") };
    for change in changes {
        writeln!(out, "  {}\n    {}", printable(&change.to_string()), change.route)?;
    }
    if *count > changes.len() { writeln!(out, "  and {} more", count - changes.len()) } else { Ok(()) }
}
