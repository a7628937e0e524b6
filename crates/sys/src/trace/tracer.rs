//! Runs commands in a second Sievert process, which traces them and ends all that they leave behind.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{ForkResult, fork};
use serde::{Deserialize, Serialize};
use sievert_model::test::Invocation;
use sievert_model::verdict::Cause;

use super::session::{TraceSession, TraceStep};
use super::tracee::Tracee;
use super::{Entries, Trace, listener};
use crate::command::{change_environment, log_invocation};
use crate::requests::{Answer, Client, ProcessRole, Requests};
use crate::run::{End, Finished};
use crate::{family, readiness, streams};

const MOST_OUTPUT: usize = 256 << 20;
/// How long a command that has run out of time gets to clean up, between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
enum Request {
    Run { invocation: Invocation, timeout: Duration, traced: bool },
    Finish,
}

/// The answer to [`Request::Run`]. The output is its attachment.
#[derive(Serialize, Deserialize)]
struct Ended {
    end: End,
    wall: Duration,
    output_length: usize,
}

/// Either answer is sent bare, since Sievert knows which it has asked for.
#[derive(Serialize)]
#[serde(untagged)]
enum Reply {
    Ended(Ended),
    Trace(Trace),
}

pub struct Tracer(Client);

impl Tracer {
    pub fn start() -> Result<Self> {
        let if_lost = "a tracer ended unexpectedly; the test may have killed it";
        Ok(Self(Client::start(ProcessRole { subcommand: "__tracer", name: "a tracer", if_lost })?))
    }

    /// Both output streams come back as the first. What the command leaves running goes on until `finish`.
    pub fn run(&mut self, invocation: &Invocation, timeout: Duration, traced: bool) -> Result<Finished> {
        let request = Request::Run { invocation: invocation.clone(), timeout, traced };
        let Ended { end, wall, output_length } = self.0.ask(&request)?;
        let output = self.0.read_attachment(output_length)?;
        log_invocation(invocation, end, wall);
        Ok(Finished { end, output: [output, Vec::new()], cpu: Duration::ZERO, wall, memory: 0 })
    }

    /// The trace of all the commands since the last call.
    pub fn finish(&mut self) -> Result<Trace> {
        self.0.ask(&Request::Finish)
    }
}

/// The tracer's side. It must be all that this process does, and `entries` must start no thread.
pub fn serve(entries: Entries) -> Result<()> {
    family::adopt_orphans()?;
    let mut session = TraceSession::new(entries)?;
    // The output of every command since the last trace. A server that one has started may write on while the next runs.
    let mut pipes = Vec::new();
    Requests::on_standard_streams().serve(|request| match request {
        Request::Run { invocation, timeout, traced } => {
            let started = Instant::now();
            let (reader, writer) = streams::pipe()?;
            pipes.push(reader);
            let (root, socket) = spawn_waiting(&invocation, writer)?;
            if traced {
                session.attach(root, socket);
            } else {
                drop(socket);
            }
            let (end, output) = supervise(&mut session, root, &pipes, timeout)?;
            let ended = Ended { end, wall: started.elapsed(), output_length: output.len() };
            Ok(Answer { value: Reply::Ended(ended), attachment: output })
        }
        Request::Finish => {
            family::end_all();
            pipes.clear();
            let trace = session.trace();
            session.start_afresh();
            Ok(Answer::plain(Reply::Trace(trace)))
        }
    })
}

/// Starts a process that becomes the command once the returned socket has been closed or given to [`TraceSession::attach`].
fn spawn_waiting(invocation: &Invocation, mut output: File) -> io::Result<(Tracee, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new(&invocation.argv[0]);
    command.args(&invocation.argv[1..]).current_dir(&invocation.folder).env("PWD", &invocation.folder);
    change_environment(&mut command, &invocation.env);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);

    // `Command::spawn` would wait for the `execve`, which waits for this process.
    // SAFETY: the tracer has one thread, so the child finds no lock held, and may allocate.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        return Ok((Tracee(child), ours));
    }
    drop(ours);
    let _ = rustix::process::setsid();
    let _ = readiness::unblock_signals();
    listener::submit(theirs);
    let error = command.exec();
    let _ = writeln!(output, "cannot run {}: {error}", invocation.display());
    signal_hook::low_level::exit(127)
}

/// Follows the processes until `root` ends. Returns how it ended, and what came through `pipes` meanwhile.
fn supervise(
    session: &mut TraceSession,
    root: Tracee,
    pipes: &[File],
    timeout: Duration,
) -> io::Result<(End, Vec<u8>)> {
    let mut open: Vec<&File> = pipes.iter().collect();
    let mut output = Vec::new();
    let mut deadline = Deadline::after(timeout);
    let mut stopped = None;

    let mut has_ended = session.drain(Some(root));
    while !has_ended {
        let is_full = output.len() == MOST_OUTPUT;
        if stopped.is_none() && (is_full || deadline.has_passed()) {
            let _ = killpg(root.0, Signal::SIGTERM);
            stopped = Some(if is_full { Cause::Limit } else { Cause::Timeout });
            deadline = Deadline::after(GRACE);
        } else if deadline.has_passed() {
            let _ = killpg(root.0, Signal::SIGKILL);
            deadline = Deadline::after(GRACE);
        }

        let mut others = vec![readiness::closing_of_stdin()];
        others.extend(open.iter().map(|pipe| readiness::readable(*pipe)));
        let TraceStep { has_root_ended, are_ready } = session.step(Some(root), others, deadline.remaining());
        has_ended = has_root_ended;
        let (has_lost_sievert, have_output) = are_ready.split_first().expect("standard input comes first");
        if *has_lost_sievert && !has_ended {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let mut have_output = have_output.iter();
        open.retain(|pipe| have_output.next() != Some(&true) || read_available(pipe, &mut output));
    }
    for pipe in open {
        read_available(pipe, &mut output);
    }
    let own_end = End::from_status(session.collect(root));
    Ok((stopped.map_or(own_end, End::Stopped), output))
}

/// Appends what is in `pipe` now, up to the limit on output. Returns whether there may be more to read later.
fn read_available(pipe: &File, output: &mut Vec<u8>) -> bool {
    let room = MOST_OUTPUT - output.len();
    // The pipe does not block, so this ends with an error if it is merely empty.
    pipe.take(room as u64).read_to_end(output).is_err()
}

/// Unlike an `Instant`, it can lie any time ahead.
struct Deadline {
    since: Instant,
    allowed: Duration,
}

impl Deadline {
    fn after(allowed: Duration) -> Self {
        Self { since: Instant::now(), allowed }
    }

    fn remaining(&self) -> Duration {
        self.allowed.saturating_sub(self.since.elapsed())
    }

    fn has_passed(&self) -> bool {
        self.remaining().is_zero()
    }
}
