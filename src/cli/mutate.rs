//! `sievert mutate`: generate, run and summarise.

use std::io::Write;
use std::mem::take;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use indicatif::HumanDuration;
use sievert_cluster::{merge, shards};
use sievert_model::failure::{Failure, FailureKind};
use sievert_model::options::{Options, Recipe, Spread, Subject};
use sievert_model::session::Session;
use sievert_model::shard::{MOST_SHARDS, Shard};
use sievert_model::share::ShareOptions;
use sievert_mutate::campaign::{Conclusion, Goal};
use sievert_project::settings::Settings;
use sievert_project::workspace::Workspace;
use sievert_report::{Report, counted, printable, text, warnings};
use sievert_store::archive::Archive;
use sievert_store::checkpoint_name;

use super::gate::Gate;
use super::open_session::{self, OpenSession};
use super::{Context, diagnostic, say, slurm, stdout};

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
    // A mistake in the settings is reported before a store is made.
    context.settings.mutate(&[&args.options])?;
    let mut open = OpenSession::or_new(context)?;
    if !open.session.has_outcomes() {
        return mutate(&mut open, &args);
    }

    // Other settings would void the verdicts that the test session has. Neither a dry run nor a run that cannot start
    // is worth that.
    if args.dry_run {
        let copy = checkpoint_name(&open.session.name, "dry run");
        open.session.name.clone_from(&copy);
        let result = mutate(&mut open, &args);
        open.store.delete_session(&copy)?;
        return result;
    }
    let before = open.session.clone();
    let result = mutate(&mut open, &args);
    let failure = result.as_ref().err().and_then(|error| error.downcast_ref::<Failure>());
    if failure.is_some_and(|failure| failure.kind == FailureKind::Baseline) && !has_learnt_since(&open, &before)? {
        open.store.save(&before, true)?;
    }
    result
}

/// Whether the stored test session has run a mutant, or found a flaky test, that `before` had not.
fn has_learnt_since(open: &OpenSession, before: &Session) -> Result<bool> {
    let Some(now) = open.store.load(&before.name)? else { return Ok(false) };
    Ok(now.state.runs.executed > 0 || !now.set_aside().eq(before.set_aside()))
}

fn mutate(open: &mut OpenSession, args: &Args) -> Result<ExitCode> {
    let options = adopt_flags(open, &args.options)?;
    let Spread { slurm, shard, export, .. } = &options.spread;
    let is_a_part = shard.is_some() || export.is_some();
    if slurm.is_some() && is_a_part {
        return Err(Failure::usage("--slurm makes its own shards").help("leave out --shard and --export").into());
    }
    if args.dry_run {
        return estimate(open, &options);
    }
    if let Some(tasks) = slurm {
        return run_on_slurm(open, &options, tasks.get());
    }
    if is_a_part {
        let whole = Shard { number: 1, count: 1 };
        return run_shard(open, &options, shard.unwrap_or(whole), export.as_deref());
    }
    let conclusion = open.campaign(&options, |campaign, session| campaign.pursue(take(session), Goal::Run, None))?;
    print_summary(&conclusion.session, Gate::of(&options.execution))
}

/// Makes `flags` those of the test session's latest run, and returns the settings for this run.
fn adopt_flags(open: &mut OpenSession, flags: &Options) -> Result<Options> {
    let state = &mut open.session.state;
    state.adopt_present_edition();
    if flags.recipe != Recipe::default() {
        state.recipes.clear();
    }
    if flags.subject.cases.is_some() {
        state.cases_key.clear();
    }
    let mut earlier_flags = std::mem::replace(&mut state.latest, flags.clone());
    let mut options = open.context.options_of(&open.session)?;

    // Where no build system says what to do, a bare `mutate` does what the last one did, but for the whole project.
    let is_bare = flags.subject == Subject::default() && earlier_flags.subject != Subject::default();
    if is_bare && !finds_how_to_build(open, &options) {
        earlier_flags.recipe.since = None;
        earlier_flags.recipe.in_diff = None;
        open.session.state.latest = Settings::default().mutate(&[&earlier_flags, flags])?;
        options = open.context.options_of(&open.session)?;
    }
    // These are about this run alone.
    open.session.state.latest.spread = Spread::default();
    open.session.state.latest.sharing = ShareOptions::default();
    open.session.state.latest.execution.budget = None;
    Ok(options)
}

fn finds_how_to_build(open: &OpenSession, options: &Options) -> bool {
    let Ok(languages) = super::languages::load(&options.subject.pack) else { return false };
    let profiles = languages.profiles();
    Workspace::open(&open.context.root, open.store.dir(), options, profiles, open.context.jobs).is_ok()
}

fn run_on_slurm(open: &mut OpenSession, options: &Options, tasks: u32) -> Result<ExitCode> {
    if tasks > 1 && !options.subject.writable.is_empty() && !open.context.has_explicit_jobs {
        return Err(Failure::usage(
            "all tasks would use the --writable paths at once, and could fail each other's tests",
        )
        .help("if that is safe, say so by giving -j")
        .into());
    }
    open.campaign(options, |campaign, session| slurm::submit(campaign, session, tasks.min(MOST_SHARDS)))?;
    print_summary(&open.session, Gate::of(&options.execution))
}

/// A part's score means little, so it is neither shown nor held to `--min-score`.
pub fn run_shard(open: &mut OpenSession, options: &Options, shard: Shard, export: Option<&Path>) -> Result<ExitCode> {
    if let Some(path) = export {
        Archive::check_place(path)?;
    }
    let merged_parts = open.session.state.parts.clone();
    let members = |session: &Session| Some(shards::members(session, shard));
    let Conclusion { mut session, files, .. } =
        open.campaign(options, |campaign, session| campaign.pursue_some(take(session), Goal::Run, members))?;

    // The parts that have been merged here stay merged, if this is one more of their run.
    let settings = shards::settings(options)?;
    session.state.parts = merged_parts.filter(|parts| {
        merge::differing_setting(&parts.settings, &settings).is_none() && merge::has_same_files(&parts.files, &files)
    });
    open.store.save(&session, false)?;

    let judged = shards::members(&session, shard).len();
    let mut done = format!("Part {shard} judged {judged} of {}", counted(session.listed().len(), "mutant"));
    if let Some(path) = export {
        shards::export(session, shard, options, files, path)?;
        done += &format!(", and wrote {} for `sievert merge`", path.display());
    }
    say(&done)
}

fn estimate(open: &mut OpenSession, options: &Options) -> Result<ExitCode> {
    let members = |session: &Session| options.spread.shard.map(|shard| shards::members(session, shard));
    let conclusion =
        open.campaign(options, |campaign, session| campaign.pursue_some(take(session), Goal::Estimate, members))?;

    let report = Report::new(&conclusion.session);
    let mut out = stdout();
    for (path, tally) in report.tallies(|mutant| &mutant.source.path) {
        writeln!(out, "{:>7}  {}", tally.mutants, printable(path))?;
    }
    text::write_left_out(&report, &mut out)?;
    let total = report.total();
    let mutants = counted(total.mutants, "mutant");
    let tests = counted(conclusion.session.usable_tests().count(), "test");
    let time = HumanDuration(conclusion.estimate);
    writeln!(out, "{mutants} and {tests}; running the {} that need it would take about {time}", total.pending)?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// Prints the survivors and the score, and returns the status that the gate calls for.
pub fn print_summary(session: &Session, gate: Gate) -> Result<ExitCode> {
    let report = Report::new(session);
    let mut out = stdout();
    text::write(&report, MOST_PLACES, &mut out)?;
    out.flush()?;

    open_session::warn_of_wrong_marks(session);
    if let Some(warning) = warnings::nothing_reached(&report.total()) {
        diagnostic::warn(&warning);
    }
    Ok(gate.judge(&report))
}
