//! `sievert mutate`: generate, run and summarise.

use std::io::Write;
use std::mem::take;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use indicatif::HumanDuration;

use super::open_session::{self, OpenSession};
use super::{Context, diagnostic, slurm, stdout};
use sievert_cluster::{merge, shards};
use sievert_model::failure::{Failure, FailureKind};
use sievert_model::options::{Options, Recipe, Spread, Subject};
use sievert_model::session::Session;
use sievert_model::shard::{MOST_SHARDS, Shard};
use sievert_mutate::campaign::{Conclusion, Goal};
use sievert_project::settings::Settings;
use sievert_project::workspace::Workspace;
use sievert_report::{Report, counted, text};
use sievert_store as store;
use sievert_store::archive::Archive;

/// A longer list would scroll the first survivors, and the progress lines, out of sight.
const MOST_PLACES: usize = 200;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Count the mutants and estimate the time, but run none
    #[arg(long, help_heading = "Running")]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    context.settings.mutate(&[&args.options])?;
    let mut open = OpenSession::or_new(context)?;
    let has_verdicts = open.session.has_outcomes();
    let before = has_verdicts.then(|| open.session.clone());
    // Other settings would void the verdicts, so a dry run works on a copy, and a run that cannot start puts them back.
    let scratch = store::checkpoint_name(&open.session.name, "dry run");
    if args.dry_run && has_verdicts {
        open.session.name.clone_from(&scratch);
    }
    let result = mutate(&mut open, &args);
    let is_baseline =
        |error: &anyhow::Error| error.downcast_ref::<Failure>().is_some_and(|it| it.kind == FailureKind::Baseline);
    match before {
        Some(_) if args.dry_run => open.store.delete_session(&scratch)?,
        Some(before) if result.as_ref().is_err_and(is_baseline) => {
            let has_learnt = |now: Session| now.state.runs.executed > 0 || !now.set_aside().eq(before.set_aside());
            if !open.store.load(&before.name)?.is_some_and(has_learnt) {
                open.store.save(&before, true)?;
            }
        }
        _ => {}
    }
    result
}

fn mutate(open: &mut OpenSession, args: &Args) -> Result<ExitCode> {
    let (context, state) = (open.context, &mut open.session.state);
    if args.options.recipe != Recipe::default() {
        state.recipes.clear();
    }
    if args.options.subject.cases.is_some() {
        state.cases_key.clear();
    }
    let mut earlier = std::mem::replace(&mut state.latest, args.options.clone());
    (earlier.recipe.since, earlier.recipe.in_diff) = (None, None);
    let mut options = context.settings.mutate(&[&state.defaults, &state.latest])?;
    // Where no build system says what to do, a bare `mutate` does what the last one did.
    let is_bare = args.options.subject == Subject::default() && earlier.subject != Subject::default();
    if is_bare && Workspace::open(&context.root, open.store.dir(), &options, context.jobs).is_err() {
        state.latest = Settings::default().mutate(&[&earlier, &args.options])?;
        options = context.settings.mutate(&[&state.defaults, &state.latest])?;
    }
    state.latest.spread = Spread::default();
    match &options.spread {
        Spread { slurm: Some(_), shard, export, .. } if shard.is_some() || export.is_some() => {
            Err(Failure::usage("--slurm makes its own shards").help("leave out --shard and --export").into())
        }
        Spread { shard, .. } if args.dry_run => {
            let only = |session: &Session| shard.map(|shard| shards::members(session, shard));
            print_estimate(
                &open.campaign(&options, |campaign, session| {
                    campaign.pursue_some(take(session), Goal::Estimate, only)
                })?,
            )
        }
        Spread { slurm: Some(count), .. }
            if count.get() > 1 && !options.subject.writable.is_empty() && !context.has_explicit_jobs =>
        {
            let failure =
                Failure::usage("all tasks would use the --writable paths at once, and could fail each other's tests");
            Err(failure.help("if that is safe, say so by giving -j").into())
        }
        Spread { slurm: Some(count), .. } => {
            open.campaign(&options, |campaign, session| {
                slurm::submit(campaign, session, count.get().min(MOST_SHARDS))
            })?;
            print_summary(&open.session, options.execution.min_score)
        }
        Spread { shard: None, export: None, .. } => {
            let conclusion =
                open.campaign(&options, |campaign, session| campaign.pursue(take(session), Goal::Run, None))?;
            print_summary(&conclusion.session, options.execution.min_score)
        }
        Spread { shard, export, .. } => {
            run_shard(open, &options, shard.unwrap_or(Shard { number: 1, count: 1 }), export.as_deref())
        }
    }
}

/// A part's score means little, so it is neither shown nor held to `--min-score`.
pub fn run_shard(open: &mut OpenSession, options: &Options, shard: Shard, export: Option<&Path>) -> Result<ExitCode> {
    export.map(Archive::check_place).transpose()?;
    let only = |session: &Session| Some(shards::members(session, shard));
    let held = open.session.state.parts.clone();
    let Conclusion { mut session, files, .. } =
        open.campaign(options, |campaign, session| campaign.pursue_some(take(session), Goal::Run, only))?;
    // The parts that have been merged here stay merged, if this is one more of their run.
    let settings = shards::settings(options)?;
    session.state.parts = held.filter(|held| held.settings == settings && merge::has_same_files(&held.files, &files));
    open.store.save(&session, false)?;
    let (own, all) = (shards::members(&session, shard).len(), counted(session.listed().len(), "mutant"));
    export.map(|path| shards::export(session, shard, options, files, path)).transpose()?;
    let place = export.map(|path| format!(", and wrote {} for `sievert merge`", path.display()));
    super::say(&format!("Part {shard} judged {own} of {all}{}", place.unwrap_or_default()))
}

fn print_estimate(conclusion: &Conclusion) -> Result<ExitCode> {
    let (report, mut out) = (Report::new(&conclusion.session), stdout());
    for (path, tally) in report.tallies(|mutant| &mutant.source.path) {
        writeln!(out, "{:>7}  {}", tally.mutants, sievert_report::printable(path))?;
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

pub fn print_summary(session: &Session, min_score: Option<f64>) -> Result<ExitCode> {
    let (report, mut out) = (Report::new(session), stdout());
    text::write(&report, MOST_PLACES, &mut out)?;
    out.flush()?;
    open_session::warn_of_wrong_marks(session);
    let total = report.total();
    if total.uncovered > 0 && total.killed + total.survived == 0 {
        diagnostic::warn(
            "no test reached any mutant\nhelp: check that the tests run the programs that the build makes, by relative paths",
        );
    }
    Ok(super::report::gate(&total, min_score))
}
