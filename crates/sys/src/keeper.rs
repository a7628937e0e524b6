//! Runs a command under a second Sievert process, the keeper, which ends all that the command leaves behind.
//!
//! The keeper also ends them when its standard input closes, so even `kill -9` of Sievert leaves nothing running.

use std::io::{self, BufRead, BufReader, PipeReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::WaitOptions;
use sievert_model::test::Invocation;

use crate::command::{change_environment, log_invocation};
use crate::family::{self, Pid};
use crate::run::End;

/// A command that runs under a keeper. Dropping this ends it.
pub struct Kept {
    keeper: Child,
    /// Closing it stops the command.
    lifeline: Option<ChildStdin>,
    lines: Receiver<io::Result<Line>>,
    invocation: Invocation,
    started: Instant,
}

/// A line of either output stream, with its line end.
pub struct Line {
    pub bytes: Vec<u8>,
    pub came_at: Instant,
}

pub enum Heard {
    Line(Line),
    Nothing,
    /// The command has ended. Death by a signal shows as it does in a shell.
    End(End),
}

impl Kept {
    pub fn start(invocation: &Invocation) -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("__keeper").args(&invocation.argv).current_dir(&invocation.folder);
        change_environment(&mut command, &invocation.env);
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        // In a group of its own, Ctrl-C does not reach it: a test that it cut short would look failed.
        command.process_group(0);

        let started = Instant::now();
        let mut keeper = command.spawn().with_context(|| format!("cannot start `{}`", invocation.display()))?;
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || send_lines(reader, &sender));
        Ok(Self { lifeline: keeper.stdin.take(), keeper, lines, invocation: invocation.clone(), started })
    }

    /// Waits for the next line or the end, for at most `patience`.
    pub fn listen(&mut self, patience: Duration) -> Result<Heard> {
        Ok(match self.lines.recv_timeout(patience) {
            Ok(line) => Heard::Line(line?),
            Err(RecvTimeoutError::Timeout) => Heard::Nothing,
            Err(RecvTimeoutError::Disconnected) => Heard::End(self.wait()?),
        })
    }

    fn wait(&mut self) -> io::Result<End> {
        Ok(End::from_status(self.keeper.wait()?.into_raw()))
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        drop(self.lifeline.take());
        // After the wait, nothing that the command started is left.
        if let Ok(end) = self.wait() {
            log_invocation(&self.invocation, end, self.started.elapsed());
        }
    }
}

/// Sends each line of `output` as it comes, until its end or until nobody listens.
fn send_lines(output: PipeReader, sender: &Sender<io::Result<Line>>) {
    let mut output = BufReader::new(output);
    loop {
        let mut bytes = Vec::new();
        let line = match output.read_until(b'\n', &mut bytes) {
            Ok(0) => return,
            Ok(_) => Ok(Line { bytes, came_at: Instant::now() }),
            Err(error) => Err(error),
        };
        if sender.send(line).is_err() {
            return;
        }
    }
}

/// The keeper's side. Returns the command's exit status, as a shell would give it.
pub fn keep(command: &mut Command) -> Result<u8> {
    family::adopt_orphans()?;
    let spawned = command.stdin(Stdio::null()).spawn();
    let child = spawned.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    thread::spawn(|| {
        // Nothing is ever written, and an error means as much as the end.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        family::kill_all();
    });
    let status = reap_until(family::pid_of(&child))?;
    family::end_all();
    let code = if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { 128 + libc::WTERMSIG(status) };
    Ok(code as u8)
}

/// Waits for `child` and returns its status. Orphans are reaped as they end, or a long suite would fill the process
/// table.
fn reap_until(child: Pid) -> io::Result<i32> {
    loop {
        if let Some((reaped, status)) = rustix::process::wait(WaitOptions::empty())?
            && reaped.as_raw_pid() == child.as_raw()
        {
            return Ok(status.as_raw());
        }
    }
}
