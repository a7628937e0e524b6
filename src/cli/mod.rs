//! The command line. Each command has one file, which parses, calls and prints.

mod case;
mod case_import;
mod case_suggest;
mod checkpoint;
mod diagnostic;
mod doctor;
mod equivalent;
mod init;
mod internal;
mod log;
mod manual;
mod merge;
mod mutant;
mod mutate;
mod open_session;
mod operators;
mod output;
mod progress;
mod proteum;
mod report;
mod selection;
mod session;
mod session_edit;
mod session_transfer;
mod slurm;
mod ui;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;

use self::output::{say, stdout};
use sievert_model::failure::Failure;
use sievert_project::settings::Settings;
use sievert_store::place;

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
    /// Show the commands that are run, decisions and times; twice, show the decision on each test and file
    #[arg(short, long, action = clap::ArgAction::Count, global = true)]
    verbose: u8,
    /// Show progress as JSON, for the UI
    #[arg(long, hide = true)]
    events: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Selection(selection::Command),
    /// Plant small faults in C code, and report those that no test notices
    Mutate(Box<mutate::Args>),
    /// Join the parts of a run that was split with --shard
    Merge(merge::Args),
    /// Create, switch, save and share test sessions
    #[command(subcommand)]
    Session(Box<session::Command>),
    /// Add, record, import and manage the cases of a test session
    #[command(subcommand)]
    Case(case::Command),
    /// Generate, run and analyse the mutants of a test session
    #[command(subcommand)]
    Mutant(Box<mutant::Command>),
    /// Report on a test session
    Report(report::Args),
    /// Work on test sessions in a browser
    Ui(ui::Args),
    /// List the mutation operators
    Operators(operators::Args),
    /// Run one of Proteum's commands, for old scripts
    Proteum(proteum::Args),
    /// Check this machine for the tools that Sievert needs
    Doctor,
    /// Write a commented sievert.toml for this project
    Init,
    /// Print a script that completes Sievert's commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man { folder: PathBuf },
    #[command(hide = true)]
    SlurmTask(slurm::Task),
}

/// The global flags, merged with `sievert.toml`.
#[derive(Clone)]
pub struct Context {
    /// The project's root, absolute and free of links. It is also the working folder.
    pub root: PathBuf,
    /// The store's own folder. It is absolute, and may not exist yet.
    pub store_dir: PathBuf,
    pub session: Option<String>,
    pub jobs: usize,
    has_explicit_jobs: bool,
    wants_events: bool,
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
        let chosen_store = global.store.or(settings.store.clone()).unwrap_or(place::DEFAULT_FOLDER.into());
        let store_dir = place::own_folder(&root.join(chosen_store));
        log::keep_in(&store_dir);
        let chosen_jobs = global.jobs.or(settings.jobs);
        let jobs = chosen_jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        Ok(Self {
            root,
            store_dir,
            session: global.session.or(settings.session.clone()),
            jobs,
            has_explicit_jobs: chosen_jobs.is_some(),
            wants_events: global.events,
            settings,
        })
    }
}

pub fn main() -> ExitCode {
    diagnostic::report_failure_of(|| {
        let arguments: Vec<_> = std::env::args_os().skip(1).collect();
        match internal::run(&arguments) {
            Some(result) => result,
            None => run(Cli::parse_from(proteum::through_link())),
        }
    })
}

fn run(cli: Cli) -> Result<ExitCode> {
    log::start(cli.global.verbose);
    let started = Instant::now();
    let result = dispatch(cli.command, Context::new(cli.global)?);
    tracing::info!("the command took {:.2} s", started.elapsed().as_secs_f64());
    result
}

fn dispatch(command: Command, context: Context) -> Result<ExitCode> {
    match command {
        Command::Selection(command) => selection::run(command, &context),
        Command::Mutate(args) => mutate::run(*args, &context),
        Command::Session(command) => session::run(*command, &context),
        Command::Case(command) => case::run(command, &context),
        Command::Mutant(command) => mutant::run(*command, &context),
        Command::Proteum(args) => proteum::run(args, context),
        Command::Report(args) => report::run(args, &context),
        Command::Ui(args) => ui::run(&args, &context),
        Command::Operators(args) => operators::run(args),
        Command::Doctor => doctor::run(&context),
        Command::Merge(args) => merge::run(&args, &context),
        Command::Init => init::run(&context),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { folder } => manual::man(&folder),
        Command::SlurmTask(task) => slurm::run_task(task, &context),
    }
}
