//! `sievert mutate`: generate, run and summarise.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use indicatif::HumanDuration;

use super::progress::Progress;
use super::{Context, diagnostic, stdout};
use crate::model::options::Options;
use crate::model::session::Session;
use crate::mutation::campaign::{Campaign, Conclusion, Goal};
use crate::process::interrupt;
use crate::report::{Report, counted, text};
use crate::store::Store;

/// A longer list would scroll the first survivors, and the progress lines, out of sight.
const MOST_PLACES: usize = 200;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Count the mutants and estimate the time, but run none
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let options = context.settings.mutate(&[&args.options])?;
    let mut store = Store::open(&context.store_dir)?;
    let _lock = store.lock("mutate")?;
    let name = context.session_name();
    let session = store.load(&name)?.unwrap_or(Session { name, ..Session::default() });
    let conclusion =
        pursue(context, &mut store, session, &options, if args.dry_run { Goal::Estimate } else { Goal::Run })?;
    if args.dry_run { print_estimate(&conclusion) } else { print_summary(&conclusion.session, &options) }
}

pub fn pursue(
    context: &Context,
    store: &mut Store,
    session: Session,
    options: &Options,
    goal: Goal,
) -> Result<Conclusion> {
    interrupt::install();
    // Workers that share a writable path would see each other's files there.
    let jobs = if options.subject.writable.is_empty() || context.has_explicit_jobs { context.jobs } else { 1 };
    let progress = Progress::default();
    let result = Campaign { root: &context.root, store, options, jobs, events: &|event| progress.show(event) }
        .pursue(session, goal);
    // Ctrl-C also reaches the tools that Sievert itself runs, whose failure is then no news.
    result.or_else(|error| interrupt::check().map_err(Into::into).and(Err(error)))
}

fn print_estimate(conclusion: &Conclusion) -> Result<ExitCode> {
    let (report, mut out) = (Report::new(&conclusion.session), stdout());
    for (path, tally) in report.tallies(|mutant| &mutant.source.path) {
        writeln!(out, "{:>7}  {}", tally.mutants, crate::report::printable(path))?;
    }
    text::write_left_out(&report, &mut out)?;
    let (total, tests) = (report.total(), counted(conclusion.session.usable_tests().count(), "test"));
    writeln!(
        out,
        "{} and {tests}; running the {} that need it would take about {}",
        counted(total.mutants, "mutant"),
        total.pending,
        HumanDuration(conclusion.estimate)
    )?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

pub fn print_summary(session: &Session, options: &Options) -> Result<ExitCode> {
    let (report, mut out) = (Report::new(session), stdout());
    text::write(&report, MOST_PLACES, &mut out)?;
    out.flush()?;
    let total = report.total();
    if total.uncovered > 0 && total.killed + total.survived == 0 {
        diagnostic::warn(
            "no test reached any mutant\nhelp: check that the tests run the programs that the build makes, by relative paths",
        );
    }
    Ok(super::report::gate(&total, options.execution.min_score))
}
