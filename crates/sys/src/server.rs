//! Sievert's side of the fork server: a test's process that pauses, and forks one child for each run.
//!
//! It pauses first before any of the program's code has run. It can then be sent on, unmutated, to a later step, so
//! that its children skip the part of the test in which their mutants change nothing.

use std::cell::OnceCell;
use std::fs;
use std::io::{self, Read, Write};
use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use sievert_model::switch::Switch;

use crate::control::Control;
use crate::control::layout::{FINISHED, FORK, FileOffset, Message, RESUME, Region, VERSION};
use crate::family::{self, Usage};
use crate::files_at_pause::FilesAtPause;
use crate::run::{End, Finished, Launch, Output, ProcessRunner, RunEnding, Started, Supervisor};
use crate::sandbox::Sandbox;
use crate::{paused, procfs, replay};

pub struct ForkServer {
    process: Started,
    socket: UnixStream,
    /// What the program wrote before the present pause.
    output: Output,
    /// Each open file's position at the present pause.
    offsets: Vec<FileOffset>,
    /// The files at the present pause. Without it, its runs start on a view that has been reset.
    files: Option<FilesAtPause>,
    /// The memory that a replay must put back. It holds `None` if the program cannot be replayed.
    regions: OnceCell<Option<Vec<Region>>>,
    /// The step before which it is paused; 0 at the start.
    pub step: u64,
    /// Whether it can serve another request.
    pub is_alive: bool,
    /// Its forks may now differ from the process itself in a new way, until the original has passed in one.
    pub is_in_doubt: bool,
}

/// What came of waiting for the server.
enum Reply {
    Message(Finished, Message),
    /// The run passed a limit, and was ended together with the server.
    Stopped(Finished),
    /// The server ended without a word.
    Lost,
}

impl ForkServer {
    /// The command must be a program that the schema build linked: a script or a wrapper would do its own work only
    /// once, before it started the program. `None` if it does not serve after all.
    pub fn start(runner: &ProcessRunner, control: &mut Control, launch: Launch) -> io::Result<Option<Self>> {
        let (socket, theirs) = UnixStream::pair()?;
        control.offer_server(theirs.as_raw_fd());
        let process = runner.spawn(launch, vec![theirs.into()])?;
        let mut server = Self {
            process,
            socket,
            output: Output::default(),
            offsets: vec![FileOffset { descriptor: 0, position: 0 }],
            files: None,
            regions: OnceCell::new(),
            step: 0,
            is_alive: true,
            is_in_doubt: false,
        };
        let greeting = server.wait(launch)?;
        control.withdraw_offer();
        match greeting {
            Reply::Message(_, greeting) if greeting.status == VERSION as i32 => Ok(Some(server)),
            _ => Ok(None),
        }
    }

    /// One run, from the present pause. `None` if the server was lost, so that the run proves nothing.
    pub fn fork(&mut self, control: &mut Control, launch: Launch) -> io::Result<Option<Finished>> {
        control.direct_server(0, &self.offsets);
        match self.ask(FORK, launch)? {
            Reply::Message(finished, _) | Reply::Stopped(finished) => Ok(Some(finished)),
            Reply::Lost => Ok(None),
        }
    }

    /// Makes `runs` in one child. The result is shorter if that child ended early, and empty if the program is too
    /// large.
    pub fn replay(
        &mut self,
        control: &mut Control,
        launch: Launch,
        runs: &[[Option<Switch>; 2]],
        step_limit: u64,
    ) -> io::Result<Vec<Option<Finished>>> {
        let regions = self.regions.get_or_init(|| {
            let maps = fs::read_to_string(procfs::path(self.process.pid, "maps")).ok()?;
            replay::writable_regions(&maps)
        });
        let Some(regions) = regions else { return Ok(Vec::new()) };
        control.prepare_replays(runs, regions, step_limit, launch.separate_stderr);
        self.fork(control, launch)?;
        Ok(replay::results(control))
    }

    /// Runs on until just before `step`. Returns whether forks from there behave as the process itself would.
    pub fn advance(
        &mut self,
        runner: &mut ProcessRunner,
        control: &mut Control,
        launch: Launch,
        step: u64,
    ) -> io::Result<bool> {
        control.direct_server(step, &self.offsets);
        let Reply::Message(finished, message) = self.ask(RESUME, launch)? else { return Ok(false) };
        self.output = finished.output;
        self.step = step;
        self.is_in_doubt = true;
        let Some(offsets) = paused::file_offsets(&self.process) else {
            self.offsets.clear();
            return Ok(false);
        };
        self.offsets = offsets;
        Ok(message.has_timer == 0
            && paused::is_self_contained(self.process.pid)
            && self.note_files(&mut runner.sandbox))
    }

    /// Returns whether each run can be given the files as they are now.
    fn note_files(&mut self, sandbox: &mut Sandbox) -> bool {
        if !sandbox.knows_changes() {
            return !sandbox.is_dirty();
        }
        self.files = FilesAtPause::take(sandbox).ok();
        self.files.is_some()
    }

    /// Whether the view must stay as the server has left it, for as long as the server is used.
    pub fn has_own_files(&self) -> bool {
        self.files.is_some()
    }

    /// Undoes what the last run wrote, but not what the server has. Returns whether that has worked.
    pub fn put_files_back(&mut self, sandbox: &Sandbox) -> bool {
        let Some(files) = &mut self.files else { return false };
        let touched_before = files.touched();
        let has_worked = self.is_alive && files.restore(sandbox).is_ok();
        self.is_in_doubt |= files.touched() > touched_before;
        has_worked
    }

    fn ask(&mut self, request: u8, launch: Launch) -> io::Result<Reply> {
        // A lost server shows when its answer is awaited.
        let _ = self.socket.write(&[request]);
        self.wait(launch)
    }

    /// Waits for the next message, and meanwhile holds the run to its limits.
    fn wait(&mut self, launch: Launch) -> io::Result<Reply> {
        let mut received = None;
        let supervisor = Supervisor::of_server(&self.process, launch, self.output.clone());
        let finished = supervisor.wait(self.socket.as_fd(), || {
            received = receive(&self.socket);
            Some(ending_of(received))
        })?;

        let was_stopped = matches!(finished.end, End::Stopped(_)) && finished.end != End::STOPPED_AS_DOOMED;
        self.is_alive = !was_stopped && received.is_some_and(|message| message.has_leftovers == 0);
        if !self.is_alive {
            family::end_all();
        }
        Ok(match received {
            Some(message) => Reply::Message(finished, message),
            None if was_stopped => Reply::Stopped(finished),
            None => Reply::Lost,
        })
    }
}

/// The end of the run that a message reports. A pause, or the loss of the server, ends the wait as a success would.
fn ending_of(message: Option<Message>) -> RunEnding {
    let Some(message) = message else { return RunEnding { end: End::Exited(0), usage: Usage::default() } };
    let end = if message.kind == FINISHED { End::from_status(message.status) } else { End::Exited(0) };
    let usage = Usage {
        cpu: Duration::from_micros(message.cpu_microseconds as u64),
        memory: (message.peak_kilobytes as u64).saturating_mul(1024),
        is_busy: false,
    };
    RunEnding { end, usage }
}

fn receive(mut socket: &UnixStream) -> Option<Message> {
    let mut bytes = [0; size_of::<Message>()];
    socket.read_exact(&mut bytes).ok()?;
    let int = |at: usize| bytes[at..].first_chunk().copied().map(i32::from_ne_bytes);
    let long = |at: usize| bytes[at..].first_chunk().copied().map(i64::from_ne_bytes);
    Some(Message {
        kind: int(offset_of!(Message, kind))?,
        status: int(offset_of!(Message, status))?,
        has_leftovers: int(offset_of!(Message, has_leftovers))?,
        has_timer: int(offset_of!(Message, has_timer))?,
        cpu_microseconds: long(offset_of!(Message, cpu_microseconds))?,
        peak_kilobytes: long(offset_of!(Message, peak_kilobytes))?,
    })
}
