//! `sievert stats`, which shows what selection has saved and missed over time.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use sievert_model::share::ShareOptions;
use sievert_model::stats::RunStats;
use sievert_report::{counted, printable};
use sievert_select::options::{SelectionSetup, TestOptions};
use sievert_select::stats::{self, Overview, RankedTest, Tally};
use sievert_select::summary::duration;
use sievert_store::Store;
use sievert_store::runs::MOST_RUNS;

use super::runners;
use crate::cli::Context;
use crate::cli::diagnostic::warn;
use crate::cli::output::raw_stdout;

/// The text has the latest days and the top of each ranking. The JSON has more.
const SHOWN_DAYS: usize = 14;
const SHOWN_RANKS: usize = 10;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also count the runs that jobs have added to this folder or HTTP cache
    #[arg(long, value_name = "FOLDER|URL")]
    share: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let sharing = ShareOptions { share: args.share, ..ShareOptions::default() };
    let setup = runners::setup(context, TestOptions { sharing, ..TestOptions::default() })?.common;
    let overview = Overview::of(&runs(&setup)?);
    let mut out = BufWriter::new(raw_stdout());
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&overview)?)?;
    } else {
        print(&mut out, &overview)?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// The runs of the store and of the share, oldest first.
pub fn runs(setup: &SelectionSetup) -> Result<Vec<RunStats>> {
    let own = match Store::open_existing(&setup.store_dir)? {
        Some(store) => store.runs(MOST_RUNS)?,
        None => Vec::new(),
    };
    let Some(share) = setup.share()? else { return Ok(own) };
    let runs = stats::joined(own, stats::in_share(&share));
    if let Some(trouble) = share.trouble() {
        warn(&trouble);
    }
    Ok(runs)
}

fn print(out: &mut impl Write, overview: &Overview) -> io::Result<()> {
    let total = &overview.total;
    if total.runs == 0 {
        return writeln!(out, "No run of `sievert test` is known yet.");
    }
    writeln!(
        out,
        "{:<10} {:>6} {:>8} {:>8} {:>14} {:>14} {:>14}",
        "Day (UTC)", "Runs", "Ran", "Skipped", "Saved", "Own cost", "Net"
    )?;
    for day in &overview.days[overview.days.len().saturating_sub(SHOWN_DAYS)..] {
        print_row(out, &day.day, &day.tally)?;
    }
    print_row(out, "All", total)?;

    if total.shadow_runs > 0 {
        let runs = counted(total.shadow_runs, "run");
        let saved = duration(total.shadow_saved_millis);
        let missed = counted(total.missed, "failure");
        writeln!(out, "\nIn {runs} with --shadow, selection would have saved {saved} and missed {missed}.")?;
    }
    print_tests(out, "Missed", &overview.missed_tests)?;
    print_tests(out, "Flaky, by ending otherwise on the same inputs", &overview.flaky)?;
    if !overview.dependencies.is_empty() {
        writeln!(out, "\nWhat has selected most:")?;
    }
    for it in overview.dependencies.iter().take(SHOWN_RANKS) {
        let remedy = it.setting.as_ref().map(|setting| format!(" (cut it by {setting})")).unwrap_or_default();
        let line = format!("{}: {} in {}{remedy}", it.dependency, counted(it.tests, "test"), counted(it.runs, "run"));
        writeln!(out, "  {}", printable(&line))?;
    }
    Ok(())
}

fn print_row(out: &mut impl Write, label: &str, tally: &Tally) -> io::Result<()> {
    let Tally { runs, ran, skipped, .. } = tally;
    let saved = duration(tally.saved_millis);
    let own = duration(tally.own_millis);
    // A smaller loss is rounded to nothing.
    let sign = if tally.net_millis <= -50 { "-" } else { "" };
    let net = format!("{sign}{}", duration(tally.net_millis.unsigned_abs()));
    writeln!(out, "{label:<10} {runs:>6} {ran:>8} {skipped:>8} {saved:>14} {own:>14} {net:>14}")
}

fn print_tests(out: &mut impl Write, title: &str, tests: &[RankedTest]) -> io::Result<()> {
    if !tests.is_empty() {
        writeln!(out, "\n{title}:")?;
    }
    for RankedTest { test, runs } in tests.iter().take(SHOWN_RANKS) {
        writeln!(out, "  {}: {}", printable(test), counted(*runs, "run"))?;
    }
    Ok(())
}
