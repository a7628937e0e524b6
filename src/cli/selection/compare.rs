//! `sievert compare`, which shows what each selection technique would have run and missed in a project's history.

mod table;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::{Context as _, Result};
use sievert_lang_jvm::selection::compare::{Attempt, TechniqueComparison, faults};
use sievert_model::failure::Failure;
use sievert_report::printable;
use sievert_select::compare::checkout::{Checkout, Versions};
use sievert_select::compare::trial::{ChangeTrial, Measured, SelectionTechnique};
use sievert_select::options::TestOptions;
use sievert_sys::interrupt;

use super::{blame_project, runners, test};
use crate::cli::Context;
use crate::cli::diagnostic::warn;
use crate::cli::output::raw_stdout;

/// How many digits of its hash name a commit to the user.
const SHORT_HASH: usize = 8;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// FROM..TO to go through commits, or a commit to compare the working tree with [default: HEAD]
    range: Option<String>,
    /// Take only the commits that change a file which matches, as in '*.java'
    #[arg(long, value_name = "PATHSPEC")]
    touching: Vec<String>,
    /// Then seed faults into the last version, one at a time, until this many have failed a test
    #[arg(long, value_name = "N", default_value_t = 0)]
    faults: usize,
    /// Chooses the faults
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Do not run these selections; take their outcomes and times from the full run
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    estimate: Vec<SelectionTechnique>,
    /// Build each version with this command [default: COMMAND, without its tests]
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    /// Keep the copy, the stores and the last logs in this new folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Print one JSON object for each change
    #[arg(long)]
    json: bool,
    /// mvn, gradle, ant, their wrappers, or java with a test launcher [default: the build tool's `test`]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let mut setup = runners::setup(context, TestOptions { command: args.command.clone(), ..TestOptions::default() })?;
    let command = test::command_or_default(&setup.common)?;
    let tool = test::tool_of(&command)?;
    let versions = Versions::of(&context.root, args.range.as_deref(), &args.touching)?;
    let jars = test::obtain_jars()?;

    interrupt::install();
    let temporary = tempfile::Builder::new().prefix("sievert-compare-").tempdir()?;
    if let Some(folder) = &args.keep {
        create_kept_folder(folder)?;
    }
    let work = fs::canonicalize(args.keep.as_deref().unwrap_or(temporary.path()))?;
    let checkout = Checkout::new(&context.root, work.join("tree")).context("cannot copy the project")?;
    setup.common.root = checkout.root.clone();
    if let Some(build) = &args.build {
        setup.common.options.build = Some(build.clone());
    }
    let comparison = TechniqueComparison { setup, jars, tool, command, work, estimated: args.estimate.clone() };

    let mut replay = Replay { args: &args, comparison, checkout, trials: Vec::new() };
    let ending = replay.go_through(&versions);
    // The totals of the trials so far are worth having even after an error or an interrupt.
    replay.print_totals()?;
    ending.map_err(blame_project)?;
    Ok(if replay.has_unexpected_miss() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn create_kept_folder(folder: &Path) -> Result<(), Failure> {
    fs::create_dir(folder).map_err(|error| {
        Failure::usage(format!("cannot create {}: {error}", folder.display())).help("give --keep a new folder")
    })
}

/// Takes the copy through the versions and the faults, and prints each trial as it ends.
struct Replay<'a> {
    args: &'a Args,
    comparison: TechniqueComparison,
    checkout: Checkout,
    trials: Vec<ChangeTrial>,
}

impl Replay<'_> {
    fn go_through(&mut self, versions: &Versions) -> Result<()> {
        eprintln!("Running every test at {:.SHORT_HASH$}", versions.first);
        self.checkout.switch_to(&versions.first)?;
        let first = self.comparison.start()?;
        if !self.args.json {
            table::head(&mut raw_stdout())?;
        }
        let last = match &versions.later {
            Some(commits) => self.try_commits(commits, first)?,
            None => self.try_working_tree(&versions.first)?,
        };
        // Faults need a full run of the last version to be held against.
        let seeded = match last {
            Some(faultless) if self.args.faults > 0 => self.try_faults(&faultless)?,
            _ => 0,
        };
        if seeded < self.args.faults {
            warn(&format!("only {seeded} faults could be seeded into the Java sources under src/main"));
        }
        Ok(())
    }

    /// Returns the full run of the last version, unless that one was passed over.
    fn try_commits(&mut self, commits: &[String], first: Measured) -> Result<Option<Measured>> {
        let mut last = Some(first);
        for commit in commits {
            self.checkout.switch_to(commit)?;
            let label = &commit[..SHORT_HASH];
            let attempt = self.comparison.try_change(label.into())?;
            last = self.report(label, attempt)?;
        }
        Ok(last)
    }

    fn try_working_tree(&mut self, commit: &str) -> Result<Option<Measured>> {
        self.checkout.take_working_tree(commit)?;
        let attempt = self.comparison.try_change("working tree".into())?;
        self.report("the working tree", attempt)
    }

    /// Tries faults until enough of them have failed a test, and returns how many did.
    fn try_faults(&mut self, faultless: &Measured) -> Result<usize> {
        let mut seeded = 0;
        for fault in faults::shuffled(&self.checkout.root, self.args.seed)? {
            let attempt = self.comparison.try_fault(&fault, faultless)?;
            if self.report(&fault.label, attempt)?.is_some() {
                seeded += 1;
            }
            if seeded == self.args.faults {
                break;
            }
        }
        Ok(seeded)
    }

    /// Prints the attempt and keeps its trial. Returns its full run, unless it was passed over.
    fn report(&mut self, label: &str, attempt: Attempt) -> Result<Option<Measured>> {
        let trial = match attempt {
            Attempt::Tried(trial) => trial,
            Attempt::PassedOver(reason) => {
                eprintln!("passing over {}, which {reason}", printable(label));
                return Ok(None);
            }
        };
        if self.args.json {
            writeln!(raw_stdout(), "{}", serde_json::to_string(&trial)?)?;
        } else {
            table::row(&mut raw_stdout(), &trial)?;
        }
        let full = trial.full.clone();
        self.trials.push(trial);
        Ok(Some(full))
    }

    /// With `--json`, standard output holds nothing but the objects.
    fn print_totals(&self) -> io::Result<()> {
        if self.args.json {
            table::totals(&mut io::stderr().lock(), &self.trials)
        } else {
            table::totals(&mut raw_stdout(), &self.trials)
        }
    }

    /// Static selection is known to miss what reflection and files hide, so its misses do not count.
    fn has_unexpected_miss(&self) -> bool {
        let mut selections = self.trials.iter().flat_map(|trial| &trial.selections);
        selections.any(|selection| selection.technique != SelectionTechnique::Static && !selection.missed.is_empty())
    }
}
