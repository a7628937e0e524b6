//! Runs a command under a second Sievert process, which ends all that the command leaves behind.
//!
//! That process ends them when its standard input closes too, so even `kill -9` of Sievert leaves nothing running.

use std::io::{self, BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::family::{self, Pid};
use super::run::End;
use super::sys::sys;
use sievert_model::test::Invocation;

pub struct Kept {
    keeper: Child,
    /// Closing it stops the command.
    lifeline: Option<ChildStdin>,
    lines: Receiver<io::Result<Line>>,
}

/// Of either output stream, with its line end.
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
        for (name, value) in &invocation.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        // In a group of its own, Ctrl-C does not reach it: a test that it cut short would look failed.
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer).process_group(0);
        let mut keeper = command.spawn().with_context(|| format!("cannot start `{}`", invocation.display()))?;
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut reader = BufReader::new(reader);
            loop {
                let mut bytes = Vec::new();
                let line = match reader.read_until(b'\n', &mut bytes) {
                    Ok(0) => break,
                    Ok(_) => Ok(Line { bytes, came_at: Instant::now() }),
                    Err(error) => Err(error),
                };
                if sender.send(line).is_err() {
                    break;
                }
            }
        });
        Ok(Self { lifeline: keeper.stdin.take(), keeper, lines })
    }

    pub fn listen(&mut self, patience: Duration) -> Result<Heard> {
        Ok(match self.lines.recv_timeout(patience) {
            Ok(line) => Heard::Line(line?),
            Err(RecvTimeoutError::Timeout) => Heard::Nothing,
            Err(RecvTimeoutError::Disconnected) => Heard::End(End::from_status(self.keeper.wait()?.into_raw())),
        })
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        drop(self.lifeline.take());
        // Only the wait matters: afterwards, nothing that the command started is left.
        let _ = self.keeper.wait();
    }
}

/// The keeper's side. Returns the command's exit status.
pub fn keep(command: &mut Command) -> Result<u8> {
    family::adopt_orphans()?;
    let child = command.stdin(Stdio::null()).spawn();
    let child = child.with_context(|| format!("cannot run {}", command.get_program().display()))?.id() as Pid;
    thread::spawn(|| {
        // Nothing is ever written, and an error means as much as the end.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        family::kill_all();
    });
    // Orphans are reaped as they end, or a long suite would fill the process table.
    let mut status = 0;
    while sys!(libc::waitpid(-1, &mut status, 0))? != child {}
    family::end_all();
    Ok(if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { 128 + libc::WTERMSIG(status) } as u8)
}
