//! The command line. Each command has one file, which parses, calls and prints.

mod diagnostic;
mod doctor;
mod internal;
mod mutant;
mod mutate;
mod operators;
mod progress;
mod report;
mod selection;

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::model::failure::Failure;
use crate::model::session::Session;
use crate::project::settings::Settings;
use crate::store::{self, Store};

/// Runs only the tests that a change affects, and finds the faults that tests miss.
#[derive(Debug, Parser)]
#[command(name = "sievert", version, max_term_width = 110)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// Work in this project folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    directory: Option<PathBuf>,
    /// Keep results here [default: .sievert]
    #[arg(long, value_name = "DIR", global = true)]
    store: Option<PathBuf>,
    /// Use this test session instead of the current one
    #[arg(long, value_name = "NAME", global = true)]
    session: Option<String>,
    /// Run this many jobs at once [default: one per core]
    #[arg(short, long, value_name = "N", global = true)]
    jobs: Option<NonZeroUsize>,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Selection(selection::Command),
    /// Plant small faults in C code, and report those that no test notices
    Mutate(Box<mutate::Args>),
    /// Work with the mutants of a test session
    #[command(subcommand)]
    Mutant(mutant::Command),
    /// Report on a test session
    Report(report::Args),
    /// List the mutation operators
    Operators(operators::Args),
    /// Check this machine for the tools that Sievert needs
    Doctor,
}

/// The global flags, merged with `sievert.toml`.
pub struct Context {
    /// The project's root, absolute and free of links. It is also the working folder.
    pub root: PathBuf,
    /// Absolute; it may not exist yet.
    pub store_dir: PathBuf,
    pub session: Option<String>,
    pub jobs: usize,
    has_explicit_jobs: bool,
    pub settings: Settings,
}

impl Context {
    fn new(global: Global) -> Result<Self> {
        if let Some(directory) = &global.directory {
            std::env::set_current_dir(directory).map_err(|error| {
                Failure::usage(format!("cannot enter {}: {error}", directory.display()))
                    .help("give -C the project's folder")
            })?;
        }
        let root = std::env::current_dir()?;
        let settings = Settings::load(&root)?;
        let store_dir = root.join(global.store.or(settings.store.clone()).unwrap_or(".sievert".into()));
        let has_explicit_jobs = global.jobs.or(settings.jobs).is_some();
        let jobs = global.jobs.or(settings.jobs).or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        Ok(Self {
            root,
            store_dir,
            session: global.session.or(settings.session.clone()),
            jobs,
            has_explicit_jobs,
            settings,
        })
    }

    fn session_name(&self) -> String {
        self.session.clone().unwrap_or("default".to_owned())
    }

    /// The test session as its latest run left it, with a warning if its sources have changed since.
    fn results(&self) -> Result<Session> {
        let name = self.session_name();
        let store = self.store_dir.join(store::DATABASE).exists().then(|| Store::open(&self.store_dir)).transpose()?;
        let Some(session) = store.as_ref().map(|store| store.load(&name)).transpose()?.flatten() else {
            let names = store.map(|store| store.session_names()).transpose()?.unwrap_or_default();
            return Err(match names.is_empty() {
                true => Failure::usage("this project has no mutation results yet").help("run `sievert mutate` first"),
                false => Failure::unknown("test session", &name, names.iter().map(String::as_str)),
            }
            .into());
        };
        let listed = session.entries.iter().filter(|entry| entry.listed);
        let sources: BTreeMap<&str, &[u8]> =
            listed.map(|entry| (entry.mutant.source.path.as_str(), &entry.mutant.source.text[..])).collect();
        for (path, _) in sources.into_iter().filter(|(path, text)| !std::fs::read(path).is_ok_and(|now| now == **text))
        {
            diagnostic::warn(&format!("{path} has changed since these results were found; run `sievert mutate` again"));
        }
        Ok(session)
    }
}

/// Buffered, and in colour only where colour is wanted.
fn stdout() -> impl Write {
    BufWriter::with_capacity(1 << 16, anstream::stdout().lock())
}

pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    internal::run(&arguments).unwrap_or_else(|| run(Cli::parse())).unwrap_or_else(|error| diagnostic::fail(&error))
}

fn run(cli: Cli) -> Result<ExitCode> {
    let context = Context::new(cli.global)?;
    match cli.command {
        Command::Selection(command) => selection::run(command, &context),
        Command::Mutate(args) => mutate::run(*args, &context),
        Command::Mutant(command) => mutant::run(command, &context),
        Command::Report(args) => report::run(args, &context),
        Command::Operators(args) => operators::run(args),
        Command::Doctor => doctor::run(&context),
    }
}
