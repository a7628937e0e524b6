//! `sievert why`, which explains the decision on one test.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use sievert_lang_jvm::selection::setup::JvmSetup;
use sievert_lang_jvm::selection::step::LaunchStep;
use sievert_model::failure::Failure;
use sievert_report::printable;
use sievert_select::analysis::{Decision, Reason};
use sievert_select::commands::latest;
use sievert_select::driver::SuitePlan;
use sievert_select::noise;
use sievert_select::options::{SelectionSetup, TestOptions};

use super::{blame_project, full_name, runners, selected_methods, stats};
use crate::cli::Context;
use crate::cli::output::raw_stdout;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A test; a class's package may be left out
    test: String,
}

/// The decisions on a suite at its last analysis, and now.
struct Analysed {
    last: SuitePlan,
    present: Vec<Decision>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let setup = runners::setup(context, TestOptions::default())?;
    let suites = analyse_again(&setup).map_err(blame_project)?;
    if suites.is_empty() {
        let failure = Failure::usage("no test has been analysed yet");
        return Err(failure.help("run `sievert test` or `sievert affected` first").into());
    }
    let known = suites.iter().flat_map(|suite| suite.last.decisions.iter().chain(&suite.present));
    let test = full_name(&args.test, known.map(|decision| &decision.test))?;
    for analysed in &suites {
        let suite = &analysed.last.suite;
        let place = if suites.len() > 1 { format!(" ({}, {})", suite.module, suite.name) } else { String::new() };
        print(&mut raw_stdout(), &test, &place, analysed)?;
    }
    note_noise(&setup.common, &test, &suites)?;
    Ok(ExitCode::SUCCESS)
}

/// Names what keeps selecting many tests, if this one is among them.
fn note_noise(setup: &SelectionSetup, test: &str, suites: &[Analysed]) -> Result<()> {
    let decisions = suites.iter().flat_map(|suite| suite.present.iter().chain(&suite.last.decisions));
    let culprits: Vec<_> = decisions.filter(|it| it.test == test).flat_map(|it| noise::culprits(&it.reason)).collect();
    for noise in noise::in_runs(&stats::runs(setup)?).iter().filter(|noise| culprits.contains(&noise.culprit)) {
        writeln!(raw_stdout(), "note: {}", printable(&noise.to_string()))?;
    }
    Ok(())
}

/// Decides again on each suite that has been analysed before, with the options that it had then.
fn analyse_again(setup: &JvmSetup) -> Result<Vec<Analysed>> {
    let mut all = Vec::new();
    for step in LaunchStep::all_latest(&setup.common) {
        all.push(Analysed { present: step.decide_again()?, last: step.plan });
    }
    if let Some(latest) = latest::load(&setup.common) {
        let mut setup = setup.clone();
        setup.common.dry = true;
        setup.common.options = latest.options.for_asking_why();
        let world = runners::command_world(&setup)?;
        for suite in latest.suites {
            all.push(Analysed { present: suite.try_analyse(&world)?.decisions, last: suite.plan });
        }
    }
    Ok(all)
}

/// Prints nothing for a suite that does not have the test.
fn print(out: &mut impl Write, test: &str, place: &str, analysed: &Analysed) -> io::Result<()> {
    let last = reason_for(test, &analysed.last.decisions);
    let now = match reason_for(test, &analysed.present) {
        Some(now) => now,
        None if last.is_some() => &Reason::New,
        None => return Ok(()),
    };
    let fate = if *now == Reason::Unaffected { "would be skipped" } else { "would run" };
    writeln!(out, "{test}{place} {fate}")?;
    explain(out, now)?;
    if let Some(methods) = analysed.present.iter().find(|it| it.test == test).and_then(selected_methods) {
        writeln!(out, "  only these methods would run: {}", printable(&methods.join(", ")))?;
    }
    if let Some(last) = last
        && last != now
        && last.selects()
    {
        writeln!(out, "the last analysis selected it")?;
        explain(out, last)?;
    }
    Ok(())
}

fn reason_for<'a>(test: &str, decisions: &'a [Decision]) -> Option<&'a Reason> {
    decisions.iter().find(|decision| decision.test == test).map(|decision| &decision.reason)
}

fn explain(out: &mut impl Write, reason: &Reason) -> io::Result<()> {
    let Reason::Changed { changes, count, .. } = reason else { return writeln!(out, "  {reason}") };
    for change in changes {
        writeln!(out, "  {}\n    {}", printable(&change.to_string()), change.route)?;
    }
    if *count > changes.len() {
        writeln!(out, "  and {} more", count - changes.len())?;
    }
    Ok(())
}
