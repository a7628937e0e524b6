//! Traces a command that another program starts and waits for. The command keeps the process, so its number, streams,
//! signals and exit status are what they would have been.

use std::convert::Infallible;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::session::Session;
use super::tracee::Tracee;
use super::{Entries, filter};
use crate::run::End;
use crate::sys::{blank, sys};

/// Becomes `command`. Its [`super::Trace`] is in `file`, as JSON, before its parent learns that it has ended.
pub fn exec_traced(file: &Path, command: &mut Command) -> Result<Infallible> {
    exec_with_probes(file, command, &mut |_| None)
}

/// As [`exec_traced`], and also learns which of the functions at `entries` are entered.
pub fn exec_with_probes(file: &Path, command: &mut Command, entries: Entries) -> Result<Infallible> {
    let (root, (mut ours, theirs)) = (Tracee(std::process::id() as _), UnixStream::pair()?);
    let middle = sys!(libc::fork())?;
    if middle == 0 {
        // The tracer is a grandchild, so that the command finds no child that it did not start.
        if sys!(libc::fork()).is_ok_and(|tracer| tracer == 0) {
            drop(ours);
            // If this fails, there is no trace, and so no record.
            let _ = follow(root, theirs, file, entries);
        }
        // SAFETY: it ends the child without running what the parent has registered.
        unsafe { libc::_exit(0) };
    }
    drop(theirs);
    sys!(libc::waitpid(middle, std::ptr::null_mut(), 0))?;
    let mut tracer = [0; 4];
    if ours.read_exact(&mut tracer).is_ok() {
        // Yama lets only an ancestor trace unasked. Without Yama this fails, and is not needed.
        let _ = sys!(libc::prctl(libc::PR_SET_PTRACER, u64::from(u32::from_ne_bytes(tracer)), 0u64, 0u64, 0u64));
        ours.write_all(&[1])?;
        filter::submit(ours);
    }
    Err(command.exec()).with_context(|| format!("cannot run {}", command.get_program().display()))
}

fn follow(root: Tracee, mut socket: UnixStream, file: &Path, entries: Entries) -> io::Result<()> {
    sys!(libc::setsid())?;
    // Whoever reads the command's output waits for every writer to close it.
    let null = fs::File::options().read(true).write(true).open("/dev/null")?;
    (0..3).try_for_each(|stream| sys!(libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&null), stream)).map(drop))?;
    let mut session = Session::new(entries)?;
    socket.write_all(&std::process::id().to_ne_bytes())?;
    socket.read_exact(&mut [0])?;
    session.note_input(root);
    session.attach(root, socket);
    let save = |trace: super::Trace| {
        let part = file.with_extension("part");
        fs::write(&part, serde_json::to_vec(&trace)?).and_then(|()| fs::rename(part, file))
    };
    let mut is_saved = false;
    let mut end = None;
    while !session.is_over() {
        if session.step(Some(root), &mut [], -1) {
            let mut trace = session.trace();
            is_saved = session.thread_count() == 1;
            if !is_saved {
                trace.gaps.insert("leaves a process running".to_owned());
            }
            end = end_of(root);
            trace.end = end;
            // The processes need their tracer, whether or not this works. A missing file means that all is unknown.
            let _ = save(trace);
            session.collect(root);
            session.drain(None);
        }
    }
    if is_saved { Ok(()) } else { save(super::Trace { end, ..session.trace() }) }
}

/// How a process has ended, which is left for its parent to hear.
fn end_of(process: Tracee) -> Option<End> {
    let mut event: libc::siginfo_t = blank();
    let peek = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    sys!(libc::waitid(libc::P_PID, process.0 as libc::id_t, &mut event, peek)).ok()?;
    // SAFETY: `waitid` has filled in the fields of a child's signal, or left them all zero.
    let status = unsafe { event.si_status() };
    match event.si_code {
        libc::CLD_EXITED => Some(End::Exited(status)),
        libc::CLD_KILLED | libc::CLD_DUMPED => Some(End::from_status(status)),
        _ => None,
    }
}
