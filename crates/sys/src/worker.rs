//! A worker: a second Sievert process that sits in a sandbox and answers requests, one JSON value a line.
//!
//! It ends, with all that it started, when its standard input closes. So even `kill -9` of Sievert leaves nothing.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::Relocation;
use super::run::Runner;
use super::sandbox::{Config, Sandbox};
use super::sys::{owned, sys};
use super::{family, interrupt};

#[derive(Serialize, Deserialize)]
struct Fault {
    message: String,
    os_error: Option<i32>,
}

pub struct Worker {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Worker {
    /// `command` is the hidden subcommand that calls `serve`.
    pub fn start(command: &str, config: &Config) -> Result<Self> {
        let mut command_line = Command::new(std::env::current_exe()?);
        // In a group of its own, the terminal's Ctrl-C does not reach it: a run that it cut short would look killed.
        command_line.arg(command).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut child = command_line.spawn().context("cannot start a worker")?;
        let answers = BufReader::new(child.stdout.take().expect("piped above"));
        let mut worker = Self { child, answers };
        worker.ask::<()>(config)?;
        Ok(worker)
    }

    pub fn ask<A: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<A> {
        let lost = || anyhow!("a worker process ended unexpectedly; the machine may be out of memory");
        send(self.child.stdin.as_mut().expect("piped at the start"), request, None).map_err(|_| lost())?;
        let mut answered = libc::pollfd { fd: self.answers.get_ref().as_raw_fd(), events: libc::POLLIN, revents: 0 };
        while sys!(libc::poll(&mut answered, 1, 50)).unwrap_or(0) == 0 {
            interrupt::check()?;
        }
        let answer: Result<A, Fault> = receive(&mut self.answers, None)?.ok_or_else(lost)?;
        answer.map_err(|fault| match fault.os_error {
            Some(code) => anyhow::Error::new(io::Error::from_raw_os_error(code)).context(fault.message),
            None => anyhow!(fault.message),
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // This closes its standard input first.
        let _ = self.child.wait();
    }
}

/// The worker's side: enters the sandbox, makes a handler with `start`, and answers until no more is asked.
pub fn serve<Q: DeserializeOwned, A: Serialize, H: FnMut(Q) -> Result<A>>(
    start: impl FnOnce(Runner, &Config) -> H,
) -> Result<()> {
    close_inherited()?;
    let (mut requests, mut answers) = (io::stdin().lock(), io::stdout().lock());
    let Some(config) = receive::<Config>(&mut requests, None)? else { return Ok(()) };
    let mut handle = match Sandbox::enter(&config).and_then(|sandbox| Ok(Runner::new(sandbox)?)) {
        Ok(runner) => start(runner, &config),
        Err(error) => return Ok(send(&mut answers, &Err::<(), _>(fault(error)), None)?),
    };
    // A worker with a copy of its own has its own paths, which the other side never sees.
    let (there, back) = config.relocations().unzip();
    let mut sent = send(&mut answers, &Ok::<_, Fault>(()), None);
    while let (Ok(()), Ok(Some(request))) = (&sent, receive(&mut requests, there.as_ref())) {
        sent = send(&mut answers, &handle(request).map_err(fault), back.as_ref());
    }
    family::end_all();
    Ok(())
}

/// A descriptor that Sievert's caller left open would lead out of the sandbox, and no server could pause while it has
/// one. This process's own are all marked to close on exec.
fn close_inherited() -> io::Result<()> {
    let entries = std::fs::read_dir("/proc/self/fd")?.flatten();
    let numbers: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    let is_inherited =
        |number: &RawFd| *number > 2 && sys!(libc::fcntl(*number, libc::F_GETFD)).is_ok_and(|it| it == 0);
    numbers.into_iter().filter(is_inherited).map(owned).for_each(drop);
    Ok(())
}

fn fault(error: anyhow::Error) -> Fault {
    match error.root_cause().downcast_ref::<io::Error>().and_then(io::Error::raw_os_error) {
        Some(code) => Fault { message: error.to_string(), os_error: Some(code) },
        None => Fault { message: format!("{error:#}"), os_error: None },
    }
}

fn send(to: &mut impl Write, value: &impl Serialize, relocation: Option<&Relocation>) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    to.write_all(&relocated(line, relocation))?;
    to.flush()
}

fn receive<T: DeserializeOwned>(from: &mut impl BufRead, relocation: Option<&Relocation>) -> Result<Option<T>> {
    let mut line = Vec::new();
    from.read_until(b'\n', &mut line)?;
    Ok(line.ends_with(b"\n").then(|| serde_json::from_slice(&relocated(line, relocation))).transpose()?)
}

fn relocated(line: Vec<u8>, relocation: Option<&Relocation>) -> Vec<u8> {
    relocation.map(|relocation| relocation.apply(&line)).unwrap_or(line)
}
