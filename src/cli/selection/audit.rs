//! `sievert audit`

use std::collections::HashSet;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sievert_lang_c::selection::audit::{Audit, AuditCounts, AuditTrial};
use sievert_lang_jvm::mutation::audit as jvm_audit;
use sievert_lang_jvm::tools::Tool;
use sievert_model::failure::Failure;
use sievert_model::options::{Execution, Options, Recipe, Subject};
use sievert_model::record::Checksum;
use sievert_model::session::{Session, TestResults};
use sievert_mutate::campaign::{Campaign, Goal};
use sievert_mutate::original::Original;
use sievert_project::survey;
use sievert_report::{counted, one_line, printable};
use sievert_select::options::TestOptions;
use sievert_store::{Lock, Store};
use sievert_sys::interrupt;

use super::runners;
use crate::cli::progress::Progress;
use crate::cli::{Context, languages, stdout};

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// Files or folders to mutate [default: as for `mutate`]
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// How many mutants to draw
    #[arg(long, value_name = "N", default_value = "100")]
    mutants: NonZeroUsize,
    /// Draw another sample
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The operators, as for `mutate`
    #[arg(long, value_name = "LIST")]
    operators: Vec<String>,
    /// Build with this command
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    /// Take the options of this CMake or Meson build folder
    #[arg(long, value_name = "DIR")]
    build_dir: Option<PathBuf>,
    /// A test, which passes with exit status 0; may repeat. On the JVM, the command of Maven or Gradle
    #[arg(long, value_name = "CMD")]
    test: Vec<String>,
    /// Print one JSON object for each mutant
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let Args { build, build_dir, test, .. } = args.clone();
    let jvm_setup = runners::setup(context, TestOptions { build, build_dir, test, ..TestOptions::default() })?;
    let setup = &jvm_setup.common;
    let options = mutation_options(&args, &setup.options, context)?;
    let languages = &languages::load(&options.subject.pack)?;
    let is_of_jvm = survey::is_built_by_tool(&context.root, &setup.store_dir, &options.subject, &languages.profiles())?;
    check_can_select(&setup.options, is_of_jvm)?;

    interrupt::install();
    let _lock = Lock::take(&setup.store_dir, "audit")?;
    let home = setup.store_dir.canonicalize()?.join("audit");
    let progress = Progress::default();
    let events = &|event| progress.show(event);
    let store = &mut Store::open(&home)?;
    let (root, options, jobs) = (&context.root, &options, context.jobs);
    let Sample { mut session, drawn, mut trials } =
        run_a_sample(Campaign { root, store, languages, options, jobs, events }, &args)?;
    let counts = if is_of_jvm {
        let original = Campaign { root, store, languages, options, jobs, events }.original(&mut session)?;
        select_on_jvm(&original, &session, &mut trials)?
    } else {
        Audit { project: setup, rules: jvm_setup.rules_checksum()?, home: &home, jobs, events }.run(&mut trials)?
    };
    drop(progress);

    trials.retain(|trial| trial.selected.is_some());
    let mut out = stdout();
    if args.json {
        print_json(&trials, &mut out)?;
    } else {
        print_misses(&trials, &mut out)?;
        print_summary(&trials, drawn, &counts, &mut out)?;
    }
    out.flush()?;
    let has_missed = trials.iter().any(|trial| trial.missed().next().is_some());
    Ok(if has_missed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Mutation must build and test as `selection` does, whatever `[mutate]` says.
fn mutation_options(args: &Args, selection: &TestOptions, context: &Context) -> Result<Options> {
    let TestOptions { build, build_dir, mut test, command, each, .. } = selection.clone();
    if test.is_empty() && each.is_empty() && command.first().is_some_and(|program| Tool::of(program).is_some()) {
        test.push(shlex::try_join(command.iter().map(String::as_str))?);
    }
    let flags = Options {
        subject: Subject { sources: args.sources.clone(), ..Subject::default() },
        recipe: Recipe { operators: args.operators.clone(), ..Recipe::default() },
        execution: Execution { research: true, ..Execution::default() },
        ..Options::default()
    };
    let mut options = context.settings.mutate(&[&flags])?;
    options.subject =
        Subject { build, build_dir, test, configure: None, program: None, cases: None, ..options.subject };
    Ok(options)
}

fn check_can_select(selection: &TestOptions, is_of_jvm: bool) -> Result<(), Failure> {
    let has_tests_without_build = selection.build.is_none() && !selection.test.is_empty() && !is_of_jvm;
    if !selection.each.is_empty() || !selection.named.is_empty() || has_tests_without_build {
        let message = "an audit needs a CMake, Meson, Maven or Gradle project, or a build command with its tests";
        return Err(Failure::usage(message).help("give them as in: sievert audit --build make --test ./tests"));
    }
    Ok(())
}

/// A class counts as selected only together with its methods that have failed.
fn select_on_jvm(original: &Original, session: &Session, trials: &mut [AuditTrial]) -> Result<AuditCounts> {
    let mutants: Vec<_> = trials.iter().map(|trial| &trial.mutant).collect();
    let selections = jvm_audit::selections(original, &mutants)?;
    for (trial, selection) in trials.iter_mut().zip(selections) {
        let Some(selection) = selection else { continue };
        let number = session.entries.iter().position(|entry| entry.mutant.id == trial.mutant.id).expect("it was drawn");
        let is_selected =
            |test: &&TestResults| jvm_audit::selects(&selection, &test.name, test.column.parts_that_kill(number));
        trial.selected = Some(session.usable_tests().filter(is_selected).map(|test| test.name.clone()).collect());
    }
    Ok(AuditCounts { tests: session.usable_tests().count(), builds: trials.len() })
}

struct Sample {
    session: Session,
    drawn: usize,
    /// One for each drawn mutant that compiles.
    trials: Vec<AuditTrial>,
}

/// Runs every test on a sample of the mutants.
fn run_a_sample(mut campaign: Campaign, args: &Args) -> Result<Sample> {
    let mut session = campaign.store.load("audit")?.unwrap_or(Session { name: "audit".into(), ..Session::default() });
    campaign.generate(&mut session)?;
    let mut ids: Vec<_> = session.listed().into_iter().map(|(_, entry)| entry.mutant.id).collect();
    ids.sort_by_cached_key(|id| Checksum::of_parts([id.0, args.seed].map(u64::to_le_bytes)));
    let sample: HashSet<_> = ids.into_iter().take(args.mutants.get()).collect();
    let session = campaign.pursue(session, Goal::Run, Some(&sample))?.session;

    let mut trials = Vec::new();
    for (number, entry) in session.listed() {
        if sample.contains(&entry.mutant.id) && !entry.anomalous {
            let failing = session.killers(number).map(String::from).collect();
            trials.push(AuditTrial { mutant: entry.mutant.clone(), failing, selected: None });
        }
    }
    Ok(Sample { session, drawn: sample.len(), trials })
}

fn print_json(trials: &[AuditTrial], out: &mut impl Write) -> Result<()> {
    for trial @ AuditTrial { mutant, failing, selected } in trials {
        let line = json!({
            "id": mutant.id.to_string(),
            "file": mutant.source.path,
            "line": mutant.source.line(mutant.edit.span.start),
            "function": &*mutant.function,
            "failing": failing,
            "selected": selected,
            "missed": trial.missed().collect::<Vec<_>>(),
        });
        writeln!(out, "{line}")?;
    }
    Ok(())
}

fn print_misses(trials: &[AuditTrial], out: &mut impl Write) -> Result<()> {
    for trial @ AuditTrial { mutant, .. } in trials {
        let place = format!("{}:{}", printable(&mutant.source.path), mutant.source.line(mutant.edit.span.start));
        let change = format!("`{}` -> `{}`", one_line(mutant.original()), one_line(&mutant.edit.text));
        for test in trial.missed() {
            writeln!(out, "miss: {} fails and is not selected: {place} {change} ({})", printable(test), mutant.id)?;
        }
    }
    Ok(())
}

fn print_summary(trials: &[AuditTrial], drawn: usize, counts: &AuditCounts, out: &mut impl Write) -> Result<()> {
    let mutants = counted(trials.len(), "mutant");
    write!(out, "{mutants} in {}, and {}", counted(counts.builds, "build"), counted(counts.tests, "test"))?;
    if drawn > trials.len() {
        write!(out, "; {} more did not compile", drawn - trials.len())?;
    }
    let failing: usize = trials.iter().map(|trial| trial.failing.len()).sum();
    let selected: usize = trials.iter().map(|trial| trial.selected.iter().flatten().count()).sum();
    let missed: usize = trials.iter().map(|trial| trial.missed().count()).sum();
    let caught = failing - missed;
    let all = trials.len() * counts.tests;
    writeln!(out, "\nsafety    {:>6}  {caught} of {failing} failing tests are selected", share(caught, failing))?;
    writeln!(out, "precision {:>6}  {caught} of {selected} selected tests fail", share(caught, selected))?;
    writeln!(out, "selected  {:>6}  {selected} of {all} pairs of mutant and test", share(selected, all))?;
    Ok(())
}

/// Rounded down, so that 100% means all.
fn share(part: usize, whole: usize) -> String {
    match (1000 * part).checked_div(whole) {
        Some(thousandths) => format!("{:.1}%", thousandths as f64 / 10.0),
        None => "none".to_owned(),
    }
}
