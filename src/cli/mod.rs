//! The command line. Each command has a file of its own, which parses, calls and prints.

mod case;
mod context;
mod diagnostic;
mod doctor;
mod gate;
mod init;
mod internal;
mod languages;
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
mod slurm;
mod ui;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;

pub use self::context::Context;
use self::context::GlobalFlags;
use self::output::{say, stdout};

/// Runs only the tests that a change affects, and finds the faults that tests miss.
#[derive(Debug, Parser)]
#[command(name = "sievert", version, max_term_width = 110)]
struct Cli {
    #[command(flatten)]
    global: GlobalFlags,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Selection(selection::SelectionCommand),
    /// Plant small faults in C or Java code, and report those that no test notices
    Mutate(Box<mutate::Args>),
    /// Join the parts of a run that was split with --shard
    Merge(merge::Args),
    /// Create, switch, save and share test sessions
    #[command(subcommand)]
    Session(Box<session::SessionCommand>),
    /// Add, record, import and manage the cases of a test session
    #[command(subcommand)]
    Case(case::CaseCommand),
    /// Generate, run and analyse the mutants of a test session
    #[command(subcommand)]
    Mutant(Box<mutant::MutantCommand>),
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

pub fn main() -> ExitCode {
    diagnostic::report_failure_of(|| {
        let arguments: Vec<_> = std::env::args_os().skip(1).collect();
        match internal::run(&arguments) {
            Some(result) => result,
            None => {
                sievert_share::token::withhold()?;
                run(Cli::parse_from(proteum::through_link()))
            }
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
        Command::Operators(args) => operators::run(args, &context),
        Command::Doctor => doctor::run(&context),
        Command::Merge(args) => merge::run(&args, &context),
        Command::Init => init::run(&context),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { folder } => manual::man(&folder),
        Command::SlurmTask(task) => slurm::run_task(task, &context),
    }
}
