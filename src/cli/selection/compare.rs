//! `sievert compare`

mod table;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::{Context as _, Result};

use super::test;
use crate::cli::Context;
use crate::cli::diagnostic::warn;
use crate::cli::output::raw_stdout;
use crate::model::failure::Failure;
use crate::process::interrupt;
use crate::report::printable;
use crate::selection::compare::checkout::{Checkout, Versions};
use crate::selection::compare::trial::{Measured, Technique, Trial};
use crate::selection::compare::{Attempt, Comparison, faults};
use crate::selection::options::{Options, Setup};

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
    estimate: Vec<Technique>,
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
    let setup = super::setup(context, Options { command: args.command.clone(), ..Options::default() })?;
    let command = test::command_or_default(&setup)?;
    let tool = test::tool_of(&command)?;
    let versions = Versions::of(&context.root, args.range.as_deref(), &args.touching)?;
    let jars = test::obtain_jars()?;

    interrupt::install();
    let temporary = tempfile::Builder::new().prefix("sievert-compare-").tempdir()?;
    if let Some(folder) = &args.keep {
        fs::create_dir(folder).map_err(|error| {
            Failure::usage(format!("cannot create {}: {error}", folder.display())).help("give --keep a new folder")
        })?;
    }
    let work = fs::canonicalize(args.keep.as_deref().unwrap_or(temporary.path()))?;
    let checkout = Checkout::new(&context.root, work.join("tree")).context("cannot copy the project")?;
    let options = Options { build: args.build.clone().or(setup.options.build.clone()), ..setup.options.clone() };
    let setup = Setup { root: checkout.root.clone(), options, ..setup };
    let comparison = Comparison { setup, jars, tool, command, work, estimated: args.estimate.clone() };

    let mut trials = Vec::new();
    let ended = go_through(&args, &comparison, &checkout, &versions, &mut trials);
    if args.json {
        table::totals(&mut io::stderr().lock(), &trials)?;
    } else {
        table::totals(&mut raw_stdout(), &trials)?;
    }
    ended?;
    // Static selection is known to miss what reflection and files hide.
    let mut selections = trials.iter().flat_map(|trial| &trial.selections);
    Ok(u8::from(selections.any(|it| it.technique != Technique::Static && !it.missed.is_empty())).into())
}

fn go_through(
    args: &Args,
    comparison: &Comparison,
    checkout: &Checkout,
    versions: &Versions,
    trials: &mut Vec<Trial>,
) -> Result<()> {
    eprintln!("Running every test at {:.8}", versions.first);
    checkout.switch_to(&versions.first)?;
    let first = comparison.start()?;
    if !args.json {
        table::head(&mut raw_stdout())?;
    }
    let mut report = |label: &str, attempt: Attempt| -> Result<Option<Measured>> {
        match attempt {
            Attempt::PassedOver(reason) => eprintln!("passing over {}, which {reason}", printable(label)),
            Attempt::Tried(trial) => {
                if args.json {
                    writeln!(raw_stdout(), "{}", serde_json::to_string(&trial)?)?;
                } else {
                    table::row(&mut raw_stdout(), &trial)?;
                }
                let full = trial.full.clone();
                trials.push(trial);
                return Ok(Some(full));
            }
        }
        Ok(None)
    };

    let mut last = Some(first);
    match &versions.later {
        Some(commits) => {
            for commit in commits {
                checkout.switch_to(commit)?;
                last = report(&commit[..8], comparison.try_change(commit[..8].into())?)?;
            }
        }
        None => {
            checkout.take_working_tree(&versions.first)?;
            last = report("the working tree", comparison.try_change("working tree".into())?)?;
        }
    }

    let mut seeded = 0;
    if let Some(baseline) = last.filter(|_| args.faults > 0) {
        for fault in faults::shuffled(&checkout.root, args.seed)? {
            seeded += usize::from(report(&fault.label, comparison.try_fault(&fault, &baseline)?)?.is_some());
            if seeded == args.faults {
                break;
            }
        }
    }
    if seeded < args.faults {
        warn(&format!("only {seeded} faults could be seeded into the Java sources under src/main"));
    }
    Ok(())
}
