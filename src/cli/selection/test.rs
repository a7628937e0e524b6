//! `sievert test`

use std::io::{self, Write};
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::Result;

use crate::cli::Context;
use crate::cli::diagnostic::warn;
use crate::jvm::jars::Jars;
use crate::jvm::tools::{self, Tool};
use crate::model::failure::Failure;
use crate::process::interrupt;
use crate::selection::options::{Options, Setup};
use crate::selection::run::{self, Prepared};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub options: Options,
    /// mvn, gradle, ant, their wrappers, or java with a test launcher [default: the build tool's `test`]
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let setup = super::setup(context, args.options)?;
    let command = command_or_default(args.command, context)?;
    let status = match prepare(setup, &command) {
        Ok(prepared) => {
            let run = prepared.run()?;
            run.summary.warnings.iter().for_each(|warning| warn(warning));
            if !run.steps.is_empty() {
                writeln!(io::stdout(), "{}", run.summary).ok();
            } else if run.status == 0 {
                warn("no test was skipped: the command started no tests in a way that Sievert knows");
            }
            run.status
        }
        Err(error) => {
            let failure = error.downcast_ref::<Failure>();
            let more = failure.into_iter().flat_map(|failure| failure.details.iter().chain(&failure.help));
            warn(&more.fold(format!("running every test: {error:#}"), |text, line| text + "\n  " + line));
            run::run_plainly(&command)?
        }
    };
    interrupt::check()?;
    Ok(status.into())
}

pub fn command_or_default(command: Vec<String>, context: &Context) -> Result<Vec<String>> {
    if !command.is_empty() {
        return Ok(command);
    }
    Ok(tools::default_command(&context.root).ok_or_else(|| {
        Failure::usage(format!("found no Maven, Gradle or Ant build in {}", context.root.display()))
            .help("go to the project's folder, or give the command that runs its tests: sievert test -- mvn test")
    })?)
}

pub fn prepare(setup: Setup, command: &[String]) -> Result<Prepared> {
    let tool = Tool::of(&command[0]).ok_or_else(|| {
        Failure::usage(format!("Sievert does not know `{}`", command[0]))
            .help("it can follow mvn, gradle, ant and java")
    })?;
    Prepared::new(setup, obtain_jars()?, tool, command)
}

pub fn obtain_jars() -> Result<Jars> {
    Jars::obtain(|dir| eprintln!("Building Sievert's Java agent with Maven, once, into {}", dir.display()))
}
