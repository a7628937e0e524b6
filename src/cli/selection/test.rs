//! `sievert test`

use std::io::{self, Write};
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::Result;

use crate::cli::Context;
use crate::cli::diagnostic::warn;
use sievert_lang_jvm::jars::Jars;
use sievert_lang_jvm::tools::{self, Tool};
use sievert_model::failure::Failure;
use sievert_report::some_of;
use sievert_select::commands::discover;
use sievert_select::options::{Options, Setup};
use sievert_select::run::{self, Prepared};
use sievert_select::step::Step;
use sievert_sys::interrupt;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// mvn, gradle, ant, their wrappers, or java with a test launcher; with --each, any command
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Args {
    pub fn setup(self, context: &Context) -> Result<Setup> {
        super::setup(context, Options { command: self.command, ..self.options })
    }
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let setup = args.setup(context)?;
    if discover::applies(&setup.options, &setup.root) {
        return super::commands::test(&setup, context);
    }
    let command = command_or_default(&setup)?;
    let status = match prepare(setup, &command) {
        Ok(prepared) => {
            let run = prepared.run()?;
            run.summary.warnings.iter().for_each(|warning| warn(warning));
            warn_of_blind_spots(&run.steps);
            super::note_other_rules(run.steps.iter().flat_map(|step| &step.decisions));
            if !run.steps.is_empty() {
                writeln!(io::stdout(), "{}", run.summary).ok();
            } else if run.status == 0 && run.summary.unfollowed == 0 {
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

fn warn_of_blind_spots(steps: &[Step]) {
    let skipped = steps.iter().flat_map(|step| &step.decisions).filter(|it| it.is_test && !it.is_selected());
    let blind: Vec<_> = skipped.filter(|it| it.blind_spot.is_some()).map(|it| it.test.as_str()).collect();
    if !blind.is_empty() {
        warn(&format!(
            "--static skipped tests that use reflection, files or processes, which it cannot follow: {}\n  \
             `sievert affected --static` says where",
            some_of(&blind, 3)
        ));
    }
}

pub fn command_or_default(Setup { root, options, .. }: &Setup) -> Result<Vec<String>> {
    let command = Some(options.command.clone()).filter(|it| !it.is_empty()).or_else(|| tools::default_command(root));
    Ok(command.ok_or_else(|| {
        Failure::usage(format!("found no Maven, Gradle or Ant build in {}, and no CMake or Meson one", root.display()))
            .help("go to the project's folder, or say what its tests are: sievert test --each 'tests/*.sh' -- sh {}")
    })?)
}

pub fn prepare(setup: Setup, command: &[String]) -> Result<Prepared> {
    let (tool, options) = (tool_of(command)?, &setup.options);
    if options.junit.is_some() || options.timeout.is_some() || options.build.is_some() {
        warn("--build, --junit and --timeout apply only to C projects, --each, --test and named tests");
    }
    Prepared::new(setup, obtain_jars()?, tool, command)
}

pub fn tool_of(command: &[String]) -> Result<Tool, Failure> {
    Tool::of(&command[0]).ok_or_else(|| {
        Failure::usage(format!("Sievert does not know `{}`", command[0]))
            .help("it can follow mvn, gradle, ant and java; for other commands, use --each or --test")
    })
}

pub fn obtain_jars() -> Result<Jars> {
    Jars::obtain(|dir| eprintln!("Building Sievert's Java agent with Maven, once, into {}", dir.display()))
}
