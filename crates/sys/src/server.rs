//! Sievert's side of the fork server: a test's process that pauses, and forks one child for each run.
//!
//! It pauses first before any of the program's code has run. It can then be sent on, unmutated, to a later step, so
//! that its children skip the part of the test in which their mutants change nothing.

use std::cell::OnceCell;
use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::control::{self, Control, MOST_OFFSETS};
use super::family::{self, Usage};
use super::replay;
use super::run::{Child, End, Finished, Launch, Output, Runner, supervise};
use sievert_model::switch::Switch;

const FINISHED: i32 = 2;

/// `struct message` of `runtime/control.h`.
#[derive(Clone, Copy)]
struct Message {
    kind: i32,
    status: i32,
    has_leftovers: bool,
    has_timer: bool,
    usage: Usage,
}

pub struct Server {
    child: Child,
    socket: UnixStream,
    /// What the program wrote before the present pause.
    output: Output,
    /// Each open file's descriptor and position at the present pause.
    offsets: Vec<[i64; 2]>,
    regions: OnceCell<Option<Vec<[u64; 2]>>>,
    /// The step before which it is paused; 0 at the start.
    pub step: u64,
    /// Whether it can serve another request.
    pub is_alive: bool,
}

impl Server {
    /// The command must be a program that the schema build linked: a script or a wrapper would do its own work only
    /// once, before it started the program. `None` if it does not serve after all.
    pub fn start(runner: &Runner, control: &mut Control, launch: Launch) -> io::Result<Option<Self>> {
        let (socket, theirs) = UnixStream::pair()?;
        control.offer_server(Some(theirs.as_raw_fd()));
        let child = runner.spawn(launch, Some(theirs.as_raw_fd()))?;
        drop(theirs);
        let mut server = Self {
            child,
            socket,
            output: Output::default(),
            offsets: vec![[0, 0]],
            regions: OnceCell::new(),
            step: 0,
            is_alive: true,
        };
        let hello = server.wait(launch)?;
        control.offer_server(None);
        Ok(hello
            .is_some_and(|(_, message)| message.is_some_and(|hello| hello.status == control::VERSION as i32))
            .then_some(server))
    }

    /// One run, from the present pause. `None` if the server was lost, so that the run proves nothing.
    pub fn fork(&mut self, control: &mut Control, launch: Launch) -> io::Result<Option<Finished>> {
        control.direct_server(0, &self.offsets);
        self.request(b'f');
        Ok(self.wait(launch)?.map(|(finished, _)| finished))
    }

    /// Makes `runs` in one child. The result is shorter if that child ended early, and empty if the program is too large.
    pub fn replay(
        &mut self,
        control: &mut Control,
        launch: Launch,
        runs: &[[Option<Switch>; 2]],
        step_limit: u64,
    ) -> io::Result<Vec<Option<Finished>>> {
        let maps = self.proc("maps");
        let Some(regions) = self.regions.get_or_init(|| replay::writable_regions(&fs::read_to_string(maps).ok()?))
        else {
            return Ok(Vec::new());
        };
        control.prepare_replays(runs, regions, step_limit, launch.separate_stderr);
        self.fork(control, launch)?;
        Ok(replay::results(control))
    }

    /// Runs on until just before `step`. Returns whether forks from there behave as the process itself would.
    pub fn advance(
        &mut self,
        runner: &mut Runner,
        control: &mut Control,
        launch: Launch,
        step: u64,
    ) -> io::Result<bool> {
        control.direct_server(step, &self.offsets);
        self.request(b'r');
        let Some((finished, Some(message))) = self.wait(launch)? else { return Ok(false) };
        (self.output, self.step) = (finished.output, step);
        let offsets = self.read_only_files().filter(|offsets| offsets.len() <= MOST_OFFSETS);
        let is_faithful =
            offsets.is_some() && !message.has_timer && self.is_self_contained() && !runner.sandbox.is_dirty();
        self.offsets = offsets.unwrap_or_default();
        Ok(is_faithful)
    }

    fn request(&mut self, byte: u8) {
        // A lost server shows when its answer is awaited.
        let _ = self.socket.write(&[byte]);
    }

    /// Waits for the next message, which is absent if the run had to be stopped.
    fn wait(&mut self, launch: Launch) -> io::Result<Option<(Finished, Option<Message>)>> {
        let mut received = None;
        let ended = || {
            received = receive(&self.socket);
            Some(received.map_or((End::Exited(0), Usage::default()), |message| match message.kind {
                FINISHED => (End::from_status(message.status), message.usage),
                _ => (End::Exited(0), message.usage),
            }))
        };
        let finished =
            supervise(&self.child, launch, self.output.clone(), self.socket.as_raw_fd(), Some(self.child.pid), ended)?;
        let was_stopped = matches!(finished.end, End::Stopped(_));
        self.is_alive = !was_stopped && received.is_some_and(|message| !message.has_leftovers);
        if !self.is_alive {
            family::end_all();
        }
        Ok((was_stopped || received.is_some()).then_some((finished, received)))
    }

    fn proc(&self, name: &str) -> String {
        format!("/proc/{}/{name}", self.child.pid)
    }

    /// Whether it has one thread, no children, no timers or locks, and no shared memory but the control file.
    fn is_self_contained(&self) -> bool {
        let read = |name| fs::read(self.proc(name)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (Ok(status), Ok(timers), Ok(maps)) = (read("status"), read("timers"), read("maps")) else { return false };
        let is_shared = |line: &str| {
            line.split(' ').nth(1).is_some_and(|rights| rights.ends_with('s')) && !line.ends_with("/control")
        };
        let has = |field: &str, value: &str| {
            status.lines().any(|line| line.strip_prefix(field).is_some_and(|rest| rest.trim() == value))
        };
        let no_signal = "0000000000000000";
        has("Threads:", "1")
            && has("SigPnd:", no_signal)
            && has("ShdPnd:", no_signal)
            && !status
                .lines()
                .any(|line| (line.starts_with("SigCgt:") || line.starts_with("SigIgn:")) && handles_children(line))
            && family::size() == 1
            && timers.is_empty()
            && !maps.lines().any(is_shared)
    }

    /// The position of every open file, provided that all but the output streams are files open only for reading.
    fn read_only_files(&self) -> Option<Vec<[i64; 2]>> {
        let mut offsets = Vec::new();
        let mut sockets = 0;
        for entry in fs::read_dir(self.proc("fd")).ok()? {
            let entry = entry.ok()?;
            let descriptor: i64 = entry.file_name().to_str()?.parse().ok()?;
            let target = fs::read_link(entry.path()).ok()?.into_os_string().into_string().ok()?;
            let info = fs::read_to_string(self.proc(&format!("fdinfo/{descriptor}"))).ok()?;
            let field = |name| info.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
            let is_read_only = i32::from_str_radix(field("flags:")?, 8).ok()? & libc::O_ACCMODE == libc::O_RDONLY;
            match descriptor {
                1 | 2 if self.child.streams.is_output(&entry.path()) => {}
                _ if target.starts_with("socket:") => sockets += 1,
                _ if field("lock:").is_none()
                    && (is_read_only || target.starts_with("/memfd:stdin"))
                    && entry.path().is_file() =>
                {
                    offsets.push([descriptor, field("pos:")?.parse().ok()?]);
                }
                _ => return None,
            }
        }
        // The one socket is the server's own.
        (sockets == 1).then_some(offsets)
    }
}

/// Whether a mask of `/proc/PID/status` may hold SIGCHLD: the server's children would then disturb the program.
fn handles_children(line: &str) -> bool {
    !u64::from_str_radix(line[7..].trim(), 16).is_ok_and(|mask| mask >> (libc::SIGCHLD - 1) & 1 == 0)
}

fn receive(mut socket: &UnixStream) -> Option<Message> {
    let mut bytes = [0; 32];
    socket.read_exact(&mut bytes).ok()?;
    let word = |at: usize| i32::from_ne_bytes(std::array::from_fn(|index| bytes[at + index]));
    let long = |at: usize| u64::from_ne_bytes(std::array::from_fn(|index| bytes[at + index]));
    let usage = Usage { cpu: Duration::from_micros(long(16)), memory: long(24).saturating_mul(1024), is_busy: false };
    Some(Message { kind: word(0), status: word(4), has_leftovers: word(8) != 0, has_timer: word(12) != 0, usage })
}
