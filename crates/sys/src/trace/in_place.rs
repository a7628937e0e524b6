//! Traces a command that another program starts and waits for. The command keeps the process, so its number, streams,
//! signals and exit status are what they would have been.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::unistd::{ForkResult, fork};
use rustix::process::PTracer;

use super::session::TraceSession;
use super::tracee::Tracee;
use super::{Entries, Trace, listener};
use crate::family::{self, Pid};

/// Becomes `command`. Its [`Trace`] is in `file`, as JSON, before its parent learns that it has ended.
/// It must be all that this process does, from before it starts any thread.
pub fn exec_traced(file: &Path, command: &mut Command) -> Result<Infallible> {
    exec_with_probes(file, command, &mut |_| None)
}

/// As [`exec_traced`], and also learns which of the functions at `entries` are entered.
pub fn exec_with_probes(file: &Path, command: &mut Command, entries: Entries) -> Result<Infallible> {
    let mut tracer = start_tracer(file, entries)?;
    let mut id = [0; 4];
    // If the tracer has failed to start, the command runs all the same. There is then no trace, and so no record.
    if tracer.read_exact(&mut id).is_ok() {
        if let Some(pid) = rustix::process::Pid::from_raw(i32::from_ne_bytes(id)) {
            // Yama lets only an ancestor trace unasked. Without Yama this fails, and is not needed.
            let _ = rustix::process::set_ptracer(PTracer::ProcessID(pid));
        }
        tracer.write_all(&[1])?;
        listener::submit(tracer);
    }
    Err(command.exec()).with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// Starts the process that is to trace this one, and returns a socket to it. It is a grandchild, so that the command
/// finds no child that it did not start.
fn start_tracer(file: &Path, entries: Entries) -> io::Result<UnixStream> {
    let root = Tracee(Pid::this());
    let (ours, theirs) = UnixStream::pair()?;
    // SAFETY: this process has started no thread, so the child finds no lock held, and may allocate.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        family::wait_for(child)?;
        return Ok(ours);
    }
    // SAFETY: the child of a fork has one thread.
    if let Ok(ForkResult::Child) = unsafe { fork() } {
        drop(ours);
        let _ = be_tracer(root, theirs, file, entries);
    }
    signal_hook::low_level::exit(0)
}

fn be_tracer(root: Tracee, mut socket: UnixStream, file: &Path, entries: Entries) -> io::Result<()> {
    rustix::process::setsid()?;
    let_go_of_streams()?;
    let mut session = TraceSession::new(entries)?;
    // The root must know this process's id before it can allow it to trace.
    socket.write_all(&Pid::this().as_raw().to_ne_bytes())?;
    socket.read_exact(&mut [0])?;
    session.note_input(root);
    session.attach(root, socket);
    follow(session, root, file)
}

/// Whoever reads the command's output waits for every writer to close it.
fn let_go_of_streams() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    rustix::stdio::dup2_stderr(&null)?;
    Ok(())
}

/// Saves the trace when `root` ends, and again at the very end if other processes have outlived it.
fn follow(mut session: TraceSession, root: Tracee, file: &Path) -> io::Result<()> {
    let mut is_saved_whole = false;
    let mut end = None;
    while !session.is_over() {
        if !session.step(Some(root), Vec::new(), Duration::MAX).has_root_ended {
            continue;
        }
        end = root.peek_end();
        let mut trace = Trace { end, ..session.trace() };
        is_saved_whole = session.thread_count() == 1;
        if !is_saved_whole {
            trace.gaps.insert("leaves a process running".to_owned());
        }
        // The processes need their tracer, whether or not this works. A missing file means that all is unknown.
        let _ = save(&trace, file);
        // Only now does the root's parent hear of its end.
        session.collect(root);
        session.drain(None);
    }
    if !is_saved_whole {
        save(&Trace { end, ..session.trace() }, file)?;
    }
    Ok(())
}

/// A reader finds either a whole trace or none.
fn save(trace: &Trace, file: &Path) -> io::Result<()> {
    let part = file.with_extension("part");
    fs::write(&part, serde_json::to_vec(trace)?)?;
    fs::rename(part, file)
}
