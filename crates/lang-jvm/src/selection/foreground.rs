//! Runs a command of the user's as a shell would: with Sievert's terminal, to its end.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_sys::interrupt;

/// How often the wait looks for an interrupt.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Returns the exit status as a shell would give it.
pub(super) fn run(command: &mut Command) -> Result<u8> {
    interrupt::install();
    let arguments: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
    tracing::info!("running {} {}", command.get_program().display(), arguments.join(" "));
    let mut child = command.spawn().map_err(|error| {
        Failure::usage(format!("cannot run `{}`: {error}", command.get_program().display()))
            .help("install it, or give the command that runs your tests after `--`")
    })?;
    let process = child.id();
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    let mut has_passed_on = false;
    loop {
        match ended.recv_timeout(POLL_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => {}
            status => return Ok(shell_status(status??)),
        }
        // Ctrl-C reaches the command too, but a signal to Sievert alone has to be passed on.
        if interrupt::requested() && !has_passed_on {
            interrupt::pass_on(process);
            has_passed_on = true;
        }
    }
}

fn shell_status(status: ExitStatus) -> u8 {
    match (status.code(), status.signal()) {
        (Some(code), _) => code as u8,
        (None, Some(signal)) => (128 + signal) as u8,
        (None, None) => 1,
    }
}
