//! The command line. Each command has one file, which parses, calls and prints.

mod diagnostic;
mod selection;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::model::failure::Failure;
use crate::project::settings::Settings;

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
}

/// The global flags, merged with `sievert.toml`.
pub struct Context {
    /// The project's root, absolute and free of links. It is also the working folder.
    pub root: PathBuf,
    /// Absolute; it may not exist yet.
    pub store_dir: PathBuf,
    pub session: Option<String>,
    pub jobs: usize,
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
        let jobs = global.jobs.or(settings.jobs).or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        Ok(Self { root, store_dir, session: global.session.or(settings.session.clone()), jobs, settings })
    }
}

pub fn main() -> ExitCode {
    run(Cli::parse()).unwrap_or_else(|error| diagnostic::fail(&error))
}

fn run(cli: Cli) -> Result<ExitCode> {
    let context = Context::new(cli.global)?;
    match cli.command {
        Command::Selection(command) => selection::run(command, &context),
    }
}
