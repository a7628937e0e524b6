//! Runs commands in a second Sievert process, which traces them and ends all that they leave behind.
//!
//! That process ends when its standard input closes, so even `kill -9` of Sievert leaves nothing running.

use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::session::{Session, watch};
use super::tracee::Tracee;
use super::{Entries, Trace, filter};
use crate::run::{End, Finished};
use crate::sys::{blank, sys};
use crate::{family, interrupt};
use sievert_model::test::Invocation;
use sievert_model::verdict::Cause;

const MOST_OUTPUT: usize = 256 << 20;
/// How long a command that has run out of time gets to clean up, between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
enum Request {
    Run { invocation: Invocation, timeout: Duration, traced: bool },
    Finish,
}

/// The output follows its line.
#[derive(Serialize, Deserialize)]
struct Ended {
    end: End,
    wall: Duration,
    output: usize,
}

pub struct Tracer {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Tracer {
    pub fn start() -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        // In a group of its own, Ctrl-C does not reach it: a test that it cut short would look failed.
        command.arg("__tracer").stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut child = command.spawn().context("cannot start a tracer")?;
        let answers = BufReader::new(child.stdout.take().expect("piped above"));
        Ok(Self { child, answers })
    }

    /// Both output streams come back as the first. What the command leaves running goes on until `finish`.
    pub fn run(&mut self, invocation: &Invocation, timeout: Duration, traced: bool) -> Result<Finished> {
        let Ended { end, wall, output } =
            self.ask(&Request::Run { invocation: invocation.clone(), timeout, traced })?;
        let mut output = vec![0; output];
        self.answers.read_exact(&mut output)?;
        Ok(Finished { end, output: [output, Vec::new()], cpu: Duration::ZERO, wall, memory: 0 })
    }

    /// The trace of all the commands since the last call.
    pub fn finish(&mut self) -> Result<Trace> {
        self.ask(&Request::Finish)
    }

    fn ask<A: DeserializeOwned>(&mut self, request: &Request) -> Result<A> {
        let lost = || anyhow!("a tracer ended unexpectedly; the test may have killed it");
        send(self.child.stdin.as_mut().expect("piped at the start"), request).map_err(|_| lost())?;
        let mut answered = watch(self.answers.get_ref().as_raw_fd(), libc::POLLIN);
        while sys!(libc::poll(&mut answered, 1, 50)).unwrap_or(0) == 0 {
            interrupt::check()?;
        }
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        serde_json::from_str(&line).map_err(|_| lost())
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        // This closes its standard input first. It may be writing an answer that nobody wants any more.
        drop(self.child.stdin.take());
        let _ = io::copy(&mut self.answers, &mut io::sink());
        let _ = self.child.wait();
    }
}

fn send(to: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    to.write_all(&[serde_json::to_vec(value)?, b"\n".into()].concat())?;
    to.flush()
}

/// The tracer's side.
pub fn serve(entries: Entries) -> Result<()> {
    family::adopt_orphans()?;
    let served = answer(entries);
    family::end_all();
    served
}

fn answer(entries: Entries) -> Result<()> {
    let mut requests = io::stdin().lines();
    loop {
        let mut session = Session::new(&mut *entries)?;
        // A server that one command has started may write on while the next runs.
        let mut outputs = Vec::new();
        loop {
            let Some(request) = requests.next() else { return Ok(()) };
            let Request::Run { invocation, timeout, traced } = serde_json::from_str(&request?)? else { break };
            let started = Instant::now();
            let (root, reader) = spawn(&mut session, &invocation, traced)?;
            outputs.push(reader);
            let Some((end, output)) = supervise(&mut session, root, &outputs, timeout) else { return Ok(()) };
            send(&mut io::stdout(), &Ended { end, wall: started.elapsed(), output: output.len() })?;
            io::stdout().write_all(&output).and_then(|()| io::stdout().flush())?;
        }
        family::end_all();
        send(&mut io::stdout(), &session.trace())?;
    }
}

fn spawn(session: &mut Session, invocation: &Invocation, traced: bool) -> io::Result<(Tracee, PipeReader)> {
    let ((reader, mut writer), (ours, theirs)) = (io::pipe()?, UnixStream::pair()?);
    sys!(libc::fcntl(reader.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK))?;
    let mut command = Command::new(&invocation.argv[0]);
    command.args(&invocation.argv[1..]).current_dir(&invocation.folder).env("PWD", &invocation.folder);
    for (name, value) in &invocation.env {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer.try_clone()?);
    // `Command::spawn` would wait for the `execve`, which waits for this process.
    let child = Tracee(sys!(libc::fork())?);
    if child == Tracee(0) {
        drop(ours);
        let _ = sys!(libc::setsid());
        let _ = sys!(libc::sigprocmask(libc::SIG_SETMASK, &blank(), std::ptr::null_mut()));
        filter::submit(theirs);
        let _ = writeln!(writer, "cannot run {}: {}", invocation.display(), command.exec());
        // SAFETY: it ends the child without running what the parent has registered.
        unsafe { libc::_exit(127) };
    }
    drop(theirs);
    if traced {
        session.attach(child, ours);
    }
    Ok((child, reader))
}

/// `None` if Sievert has gone.
fn supervise(session: &mut Session, root: Tracee, outputs: &[PipeReader], timeout: Duration) -> Option<(End, Vec<u8>)> {
    let (mut output, mut stopped, mut since, mut allowed) = (Vec::new(), None, Instant::now(), timeout);
    let readers = outputs.iter().map(|reader| watch(reader.as_raw_fd(), libc::POLLIN));
    let mut watched: Vec<_> = readers.chain([watch(0, 0)]).collect();
    let mut has_ended = session.drain(Some(root));
    loop {
        for (reader, watched) in outputs.iter().zip(&mut watched).filter(|(_, it)| it.revents != 0 || has_ended) {
            // The pipe does not block, so this ends with an error once it is empty.
            if reader.take((MOST_OUTPUT - output.len()) as u64).read_to_end(&mut output).is_ok() {
                watched.fd = -1;
            }
        }
        if has_ended {
            let end = End::from_status(session.collect(root));
            return Some((stopped.map_or(end, End::Stopped), output));
        }
        if watched[outputs.len()].revents != 0 {
            return None;
        }
        if since.elapsed() >= allowed || stopped.is_none() && output.len() == MOST_OUTPUT {
            let _ = sys!(libc::kill(-root.0, if stopped.is_none() { libc::SIGTERM } else { libc::SIGKILL }));
            stopped = stopped.or(Some(if output.len() == MOST_OUTPUT { Cause::Limit } else { Cause::Timeout }));
            (since, allowed) = (Instant::now(), GRACE);
        }
        let millis = allowed.saturating_sub(since.elapsed()).as_millis().min(60_000) as i32 + 1;
        has_ended = session.step(Some(root), &mut watched, millis);
    }
}
