//! Runs commands outside any sandbox, and logs each one: what ran, in which folder, how it ended and how long it took.
//!
//! The environment is never logged, since it may hold secrets.

use std::fmt::Display;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Output};
use std::time::{Duration, Instant};

use sievert_model::test::Invocation;

use crate::run::End;

/// The methods of [`Command`] that run it to its end, with a line in the log for each run.
pub trait Logged {
    fn logged_output(&mut self) -> io::Result<Output>;
    fn logged_status(&mut self) -> io::Result<ExitStatus>;
}

impl Logged for Command {
    fn logged_output(&mut self) -> io::Result<Output> {
        let started = Instant::now();
        let output = self.output();
        log_command(self, output.as_ref().map(|output| output.status), started.elapsed());
        output
    }

    fn logged_status(&mut self) -> io::Result<ExitStatus> {
        let started = Instant::now();
        let status = self.status();
        log_command(self, status.as_ref().copied(), started.elapsed());
        status
    }
}

/// Logs a command that the caller has spawned and waited for by itself.
pub fn log_command(command: &Command, outcome: Result<ExitStatus, &io::Error>, took: Duration) {
    let arguments = std::iter::once(command.get_program()).chain(command.get_args());
    let folder = command.get_current_dir().unwrap_or(Path::new("."));
    let invocation = Invocation::new(arguments.map(|argument| argument.to_string_lossy()), folder);
    match outcome {
        Ok(status) => log_invocation(&invocation, End::from_status(status.into_raw()), took),
        Err(error) => log_invocation(&invocation, error, took),
    }
}

/// Logs a command that another process, such as a worker, has run for the caller.
pub fn log_invocation(invocation: &Invocation, outcome: impl Display, took: Duration) {
    let seconds = took.as_secs_f64();
    tracing::info!(
        "ran `{}` in {}: {outcome}, after {seconds:.3} s",
        invocation.display(),
        invocation.folder.display()
    );
}

/// Applies changes to the environment of `command`, in order. `None` unsets.
pub(crate) fn change_environment(command: &mut Command, changes: &[(String, Option<String>)]) {
    for (name, value) in changes {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}
