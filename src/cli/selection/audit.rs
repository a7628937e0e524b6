//! `sievert audit`

use std::collections::HashSet;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sievert_lang_c::selection::audit::{Audit, AuditCounts, AuditTrial};
use sievert_model::failure::Failure;
use sievert_model::options::{Execution, Options as Mutation, Recipe, Subject};
use sievert_model::record::Checksum;
use sievert_model::session::{Entry, Session};
use sievert_mutate::campaign::{Campaign, Goal};
use sievert_report::{counted, one_line, printable};
use sievert_select::options::TestOptions;
use sievert_store::{Lock, Store};
use sievert_sys::interrupt;

use super::runners;
use crate::cli::progress::Progress;
use crate::cli::{Context, stdout};

#[derive(Debug, clap::Args)]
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
    /// A test, which passes with exit status 0; may repeat
    #[arg(long, value_name = "CMD")]
    test: Vec<String>,
    /// Print one JSON object for each mutant
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let Args { sources, mutants, seed, operators, build, build_dir, test, json } = args;
    let setup = runners::setup(context, TestOptions { build, build_dir, test, ..TestOptions::default() })?;
    let rules = setup.rules_checksum()?;
    let setup = setup.common;
    let TestOptions { build, build_dir, test, each, named, .. } = setup.options.clone();
    if !each.is_empty() || !named.is_empty() || build.is_none() && !test.is_empty() {
        let failure = Failure::usage("an audit needs a CMake or Meson project, or a build command with its tests");
        return Err(failure.help("give them as in: sievert audit --build make --test ./tests").into());
    }
    let flags = Mutation {
        subject: Subject { sources, ..Subject::default() },
        recipe: Recipe { operators, ..Recipe::default() },
        execution: Execution { research: true, ..Execution::default() },
        ..Mutation::default()
    };
    // Both halves must build and test alike, whatever `[mutate]` says.
    let mut options = context.settings.mutate(&[&flags])?;
    options.subject =
        Subject { build, build_dir, test, configure: None, program: None, cases: None, ..options.subject };

    interrupt::install();
    let _lock = Lock::take(&setup.store_dir, "audit")?;
    let home = setup.store_dir.canonicalize()?.join("audit");
    let progress = Progress::default();
    let events = &|event| progress.show(event);
    let mut store = Store::open(&home)?;
    let mut session = store.load("audit")?.unwrap_or(Session { name: "audit".into(), ..Session::default() });
    let languages = &crate::cli::languages::load(&options.subject.pack)?;
    let mut campaign =
        Campaign { root: &context.root, store: &mut store, languages, options: &options, jobs: context.jobs, events };
    campaign.generate(&mut session)?;
    let mut ids: Vec<_> = session.listed().into_iter().map(|(_, entry)| entry.mutant.id).collect();
    ids.sort_by_cached_key(|id| Checksum::of_parts([id.0, seed].map(u64::to_le_bytes)));
    let sample: HashSet<_> = ids.into_iter().take(mutants.get()).collect();
    let session = campaign.pursue(session, Goal::Run, Some(&sample))?.session;

    let drawn = session.listed().into_iter().filter(|(_, entry)| sample.contains(&entry.mutant.id) && !entry.anomalous);
    let trial = |(number, entry): (usize, &Entry)| AuditTrial {
        mutant: entry.mutant.clone(),
        failing: session.killers(number).map(String::from).collect(),
        selected: None,
    };
    let mut trials: Vec<_> = drawn.map(trial).collect();
    let counts = Audit { project: &setup, rules, home: &home, jobs: context.jobs, events }.run(&mut trials)?;
    drop(progress);
    trials.retain(|trial| trial.selected.is_some());
    let mut out = stdout();
    if json { print_json(&trials, &mut out) } else { print(&trials, sample.len(), &counts, &mut out) }?;
    out.flush()?;
    Ok(u8::from(trials.iter().any(|trial| trial.missed().next().is_some())).into())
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

fn print(trials: &[AuditTrial], drawn: usize, counts: &AuditCounts, out: &mut impl Write) -> Result<()> {
    for trial @ AuditTrial { mutant, .. } in trials {
        for test in trial.missed() {
            let (path, line) = (printable(&mutant.source.path), mutant.source.line(mutant.edit.span.start));
            let (from, to) = (one_line(mutant.original()), one_line(&mutant.edit.text));
            writeln!(
                out,
                "miss: {} fails and is not selected: {path}:{line} `{from}` -> `{to}` ({})",
                printable(test),
                mutant.id
            )?;
        }
    }
    let sum = |count: fn(&AuditTrial) -> usize| trials.iter().map(count).sum::<usize>();
    let (failing, selected) = (sum(|it| it.failing.len()), sum(|it| it.selected.iter().flatten().count()));
    let caught = failing - sum(|it| it.missed().count());
    write!(
        out,
        "{} in {}, and {}",
        counted(trials.len(), "mutant"),
        counted(counts.builds, "build"),
        counted(counts.tests, "test")
    )?;
    if drawn > trials.len() {
        write!(out, "; {} more did not compile", drawn - trials.len())?;
    }
    let share = |part: usize, whole: usize| match whole {
        0 => "none".to_owned(),
        // Rounded down, so that 100% means all.
        _ => format!("{:.1}%", (1000 * part / whole) as f64 / 10.0),
    };
    writeln!(out, "\nsafety    {:>6}  {caught} of {failing} failing tests are selected", share(caught, failing))?;
    writeln!(out, "precision {:>6}  {caught} of {selected} selected tests fail", share(caught, selected))?;
    let all = trials.len() * counts.tests;
    Ok(writeln!(out, "selected  {:>6}  {selected} of {all} pairs of mutant and test", share(selected, all))?)
}
