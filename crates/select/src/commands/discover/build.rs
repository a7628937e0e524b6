//! The build that comes before tests which are commands.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::test::Invocation;
use sievert_project::incremental::Build;
use sievert_sys::interrupt;

use crate::options::{self, SelectionSetup};

/// The build that the tests need, if any. It has not been run.
pub fn needed(setup: &SelectionSetup, jobs: usize) -> Result<Option<Build>> {
    let options = &setup.options;
    // A mistake in the settings should not have to wait for the build.
    options::timeout(options.timeout)?;
    if options.each.is_empty() != options.command.is_empty() {
        let failure = Failure::usage("--each and a command after `--` need each other");
        return Err(failure.help("write them as in: sievert test --each 'tests/*.sh' -- sh {}").into());
    }
    if options.gives_tests() && options.build.is_none() {
        return Ok(None);
    }
    let build =
        Build::new(&setup.root, &setup.store_dir, options.build.as_deref(), options.build_dir.as_deref(), jobs)?;
    Ok(Some(build))
}

/// Runs a step of the build, with its output on standard error.
pub fn perform(step: &Invocation) -> Result<()> {
    run(step, io::stderr().into())?;
    Ok(())
}

/// Puts a question to the build system, and returns its standard output.
pub(super) fn ask(question: &Invocation) -> Result<Vec<u8>> {
    run(question, Stdio::piped())
}

fn run(step: &Invocation, stdout: Stdio) -> Result<Vec<u8>> {
    let mut command = Command::new(&step.argv[0]);
    command.args(&step.argv[1..]).current_dir(&step.folder);
    command.stdin(Stdio::null()).stdout(stdout).stderr(Stdio::inherit());
    for (name, value) in &step.env {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    tracing::info!("running {}", step.display());
    let ended = command.output();
    interrupt::check()?;
    let problem = match ended {
        Ok(ended) if ended.status.success() => return Ok(ended.stdout),
        Ok(ended) => {
            io::stderr().write_all(&ended.stdout)?;
            ended.status.to_string()
        }
        Err(error) => error.to_string(),
    };
    let failure = Failure::baseline("the project does not build").detail(format!("`{}`: {problem}", step.display()));
    Err(failure.help("its output is above").into())
}
