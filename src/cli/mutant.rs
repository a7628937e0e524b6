//! `sievert mutant`: generate, run and analyse the mutants of a test session.

mod equivalent;
mod generate;
mod ids;
mod list;
mod run;
mod select;
mod show;
mod try_input;

use std::process::ExitCode;

use anyhow::Result;
use sievert_model::failure::Failure;

use super::Context;
use super::open_session::OpenSession;

#[derive(Debug, clap::Subcommand)]
pub enum MutantCommand {
    /// Add mutants to the test session; those that it has stay as they are
    Generate(generate::Args),
    /// Run the active mutants on the tests that they have not met
    Run(run::Args),
    /// List mutants, one a line
    List(list::Args),
    /// Show one mutant, with its diff and the tests that met it
    Show(show::Args),
    /// Choose the active mutants: only they are run and scored. With no flags, all are
    Select(select::Args),
    /// Mark mutants that no test could kill, so that they leave the score
    Equivalent(equivalent::Args),
    /// Run one mutant and the original on new input
    Try(try_input::Args),
}

pub fn run(command: MutantCommand, context: &Context) -> Result<ExitCode> {
    match command {
        MutantCommand::Generate(args) => generate::run(OpenSession::or_new(context)?, args),
        MutantCommand::Run(args) => run::run(with_mutants(context)?, args),
        MutantCommand::List(args) => list::run(&context.results()?, &args),
        MutantCommand::Show(args) => show::run(&context.results()?, &args),
        MutantCommand::Select(args) => select::run(with_mutants(context)?, &args),
        MutantCommand::Equivalent(args) => equivalent::run(with_mutants(context)?, &args),
        MutantCommand::Try(args) => try_input::run(OpenSession::with_program(context)?, args),
    }
}

fn with_mutants(context: &Context) -> Result<OpenSession<'_>> {
    let open = OpenSession::existing(context)?;
    if open.session.state.recipe_key.is_empty() {
        return Err(Failure::usage(format!("the test session `{}` has no mutants yet", open.session.name))
            .help("make some with `sievert mutant generate`")
            .into());
    }
    Ok(open)
}
