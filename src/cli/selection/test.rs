//! `sievert test`, which runs the tests that a change can affect.

use std::process::ExitCode;

use anstream::eprintln;
use anyhow::Result;
use sievert_lang_jvm::jars::Jars;
use sievert_lang_jvm::selection::run::{self, FinishedRun, PreparedRun};
use sievert_lang_jvm::selection::setup::JvmSetup;
use sievert_lang_jvm::selection::step::LaunchStep;
use sievert_lang_jvm::tools::{self, Tool};
use sievert_model::failure::Failure;
use sievert_report::some_of;
use sievert_select::options::{SelectionSetup, TestOptions};
use sievert_select::shards::Part;
use sievert_sys::interrupt;

use super::runners::{self, RunnerKind};
use super::{close, commands, note_other_rules, print_summary};
use crate::cli::Context;
use crate::cli::diagnostic::warn;

/// How many tests a warning names.
const NAMED_TESTS: usize = 3;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: TestOptions,
    /// mvn, gradle, ant, their wrappers, or java with a test launcher; with --each, any command
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Args {
    pub fn setup(self, context: &Context) -> Result<JvmSetup> {
        let setup = runners::setup(context, TestOptions { command: self.command, ..self.options })?;
        // The jobs of a pipeline must agree on their parts, so none goes on without its plan.
        Part::of(&setup.common)?;
        Ok(setup)
    }
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let setup = args.setup(context)?;
    match runners::choose(&setup.common) {
        RunnerKind::Commands => commands::test(&setup, context),
        RunnerKind::Jvm => wrap_command(setup),
    }
}

/// Runs the command of a JVM project, and ends as that does. If Sievert cannot select, the command runs as it is.
fn wrap_command(setup: JvmSetup) -> Result<ExitCode> {
    let command = command_or_default(&setup.common)?;
    let status = match prepare(setup.clone(), &command) {
        Ok(prepared) => {
            let mut run = prepared.run()?;
            report(&setup.common, &mut run);
            run.status
        }
        Err(error) => {
            warn_of_full_run(&error);
            run::run_plainly(&command)?
        }
    };
    interrupt::check()?;
    Ok(status.into())
}

fn report(setup: &SelectionSetup, run: &mut FinishedRun) {
    close(setup, &mut run.summary);
    warn_of_blind_spots(&run.steps);
    note_other_rules(run.steps.iter().flat_map(|step| &step.plan.decisions));
    if !run.steps.is_empty() {
        print_summary(&run.summary);
    } else if run.status == 0 && run.summary.unfollowed == 0 {
        warn("no test was skipped: the command started no tests in a way that Sievert knows");
    }
}

fn warn_of_full_run(error: &anyhow::Error) {
    let mut lines = vec![format!("running every test: {error:#}")];
    if let Some(failure) = error.downcast_ref::<Failure>() {
        lines.extend(failure.details.iter().chain(&failure.help).cloned());
    }
    warn(&lines.join("\n  "));
}

fn warn_of_blind_spots(steps: &[LaunchStep]) {
    let skipped = steps.iter().flat_map(|step| step.plan.skipped());
    let blind = skipped.filter(|decision| decision.blind_spot.is_some());
    let names: Vec<_> = blind.map(|decision| decision.test.as_str()).collect();
    if !names.is_empty() {
        warn(&format!(
            "--static skipped tests that use reflection, files or processes, which it cannot follow: {}\n  \
             `sievert affected --static` says where",
            some_of(&names, NAMED_TESTS)
        ));
    }
}

/// The command that the user gave, or else the one that runs the tests of the project's build tool.
pub fn command_or_default(setup: &SelectionSetup) -> Result<Vec<String>, Failure> {
    if !setup.options.command.is_empty() {
        return Ok(setup.options.command.clone());
    }
    tools::default_command(&setup.root).ok_or_else(|| {
        let root = setup.root.display();
        Failure::usage(format!("found no Maven, Gradle or Ant build in {root}, and no CMake or Meson one"))
            .help("go to the project's folder, or say what its tests are: sievert test --each 'tests/*.sh' -- sh {}")
    })
}

pub fn prepare(setup: JvmSetup, command: &[String]) -> Result<PreparedRun> {
    let tool = tool_of(command)?;
    let options = &setup.common.options;
    if options.junit.is_some() || options.timeout.is_some() || options.build.is_some() {
        warn("--build, --junit and --timeout apply only to C projects, --each, --test and named tests");
    }
    PreparedRun::new(setup, obtain_jars()?, tool, command)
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
