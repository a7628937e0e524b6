//! Runs one command in a worker's sandbox, and watches it until it ends or passes a limit.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::family::{self, Pid, Usage};
use super::landlock;
use super::sandbox::Sandbox;
use super::streams::Streams;
use super::sys::{blank, owned, sys};
use sievert_model::test::Invocation;
use sievert_model::verdict::Cause;

/// How often a long run's usage is looked at. Most runs end before the first look.
const TICK: Duration = Duration::from_millis(25);
/// A run whose output is already wrong gets this long to end by itself, which saves starting its fork server again.
const GRACE: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub cpu: Duration,
    /// Time in which every process of the run sleeps. Unlike the wall clock, it does not grow with the machine's load.
    pub idle: Duration,
    pub memory: u64,
    pub output: usize,
    pub file_size: u64,
    /// The size of the stack. `None` leaves it as the user has it.
    pub stack: Option<u64>,
}

impl Limits {
    pub const NONE: Limits = Limits {
        cpu: Duration::MAX,
        idle: Duration::MAX,
        memory: u64::MAX,
        output: 1 << 30,
        file_size: libc::RLIM_INFINITY,
        stack: None,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    /// Sievert stopped it.
    Stopped(Cause),
}

impl End {
    pub(super) fn from_status(status: i32) -> Self {
        match libc::WTERMSIG(status) {
            _ if libc::WIFEXITED(status) => Self::Exited(libc::WEXITSTATUS(status)),
            libc::SIGXFSZ => Self::Stopped(Cause::Limit),
            signal => Self::Signalled(signal),
        }
    }
}

impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exit status {status}"),
            Self::Signalled(signal) => write!(f, "ended by signal {signal}"),
            Self::Stopped(Cause::Timeout) => write!(f, "stopped for running too long"),
            Self::Stopped(Cause::Output) => write!(f, "stopped for its output"),
            Self::Stopped(_) => write!(f, "stopped for using too much memory, output or file space"),
        }
    }
}

/// Standard output, then standard error.
pub type Output = [Vec<u8>; 2];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    pub end: End,
    pub output: Output,
    pub cpu: Duration,
    pub wall: Duration,
    pub memory: u64,
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub invocation: &'a Invocation,
    pub limits: &'a Limits,
    /// Otherwise standard error joins standard output.
    pub separate_stderr: bool,
    /// The run is stopped once its output departs from this.
    pub expected: Option<&'a Output>,
}

/// A started process, and the ends of its streams that the worker holds.
pub(super) struct Child {
    pub pid: Pid,
    pub streams: Streams,
}

pub struct Runner {
    pub sandbox: Sandbox,
    /// Readable when a child has ended.
    child_signals: File,
}

impl Runner {
    pub fn new(sandbox: Sandbox) -> io::Result<Self> {
        let mut signals: libc::sigset_t = blank();
        sys!(libc::sigaddset(&mut signals, libc::SIGCHLD))?;
        sys!(libc::sigprocmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut()))?;
        let child_signals = owned(sys!(libc::signalfd(-1, &signals, libc::SFD_NONBLOCK | libc::SFD_CLOEXEC))?).into();
        // Fixed addresses make even a mutant that reads stray memory behave alike in every run. Containers may refuse.
        let _ = sys!(libc::personality(libc::ADDR_NO_RANDOMIZE as _));
        // A limit of one byte, unlike zero, also keeps the kernel from starting a crash reporter.
        let _ = sys!(libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 1, rlim_max: 1 }));
        Ok(Self { sandbox, child_signals })
    }

    /// Processes that the command leaves behind go on until `family::end_all`.
    pub fn run(&self, launch: Launch) -> io::Result<Finished> {
        let child = match self.spawn(launch, None) {
            Ok(child) => child,
            Err(error)
                if matches!(
                    error.raw_os_error(),
                    Some(libc::ENOENT | libc::EACCES | libc::ENOEXEC | libc::ENOTDIR)
                ) =>
            {
                let message = format!("cannot run {}: {error}\n", launch.invocation.display()).into_bytes();
                let (cpu, wall) = Default::default();
                return Ok(Finished { end: End::Exited(127), output: [message, Vec::new()], cpu, wall, memory: 0 });
            }
            Err(error) => return Err(error),
        };
        let ended = || {
            while (&self.child_signals).read(&mut [0; 512]).is_ok() {}
            family::reap(child.pid).map(|(status, usage)| (End::from_status(status), usage))
        };
        supervise(&child, launch, Output::default(), self.child_signals.as_raw_fd(), None, ended)
    }

    /// `inherited` is a descriptor for the child to keep.
    pub(super) fn spawn(&self, launch: Launch, inherited: Option<RawFd>) -> io::Result<Child> {
        let Invocation { argv, folder, env, stdin: input, terminal } = launch.invocation;
        let (program, arguments) = argv.split_first().ok_or(io::Error::from_raw_os_error(libc::ENOENT))?;
        let terminal = *terminal;
        let streams = if terminal { Streams::terminal(input) } else { Streams::piped(input, launch.separate_stderr) }?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).env("PWD", folder).env("TMPDIR", self.sandbox.temporary_folder());
        for (name, value) in self.sandbox.env.iter().chain(env) {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let [stdin, stdout, stderr] = streams.theirs.each_ref().map(File::try_clone);
        command.stdin(stdin?).stdout(stdout?).stderr(stderr?);
        let (file_size, ruleset) = (launch.limits.file_size, self.sandbox.ruleset.as_ref().map(AsRawFd::as_raw_fd));
        let stack = launch.limits.stack.map(stack_limit).transpose()?;
        let prepare = move || {
            sys!(libc::setsid())?;
            terminal.then(|| sys!(libc::ioctl(0, libc::TIOCSCTTY, 0))).transpose()?;
            sys!(libc::sigprocmask(libc::SIG_SETMASK, &blank(), std::ptr::null_mut()))?;
            // It fails only if the user's own limit is lower.
            let _ =
                sys!(libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: file_size, rlim_max: file_size }));
            if let Some(stack) = &stack {
                sys!(libc::setrlimit(libc::RLIMIT_STACK, stack))?;
            }
            inherited.map(|descriptor| sys!(libc::fcntl(descriptor, libc::F_SETFD, 0))).transpose()?;
            ruleset.map_or(Ok(()), landlock::restrict)
        };
        // SAFETY: the worker has one thread, and the closure makes only system calls.
        unsafe { command.pre_exec(prepare) };
        let pid = command.spawn()?.id() as Pid;
        Ok(Child { pid, streams })
    }
}

/// As near to `size` as the user's hard limit allows, and no less than the user has.
fn stack_limit(size: u64) -> io::Result<libc::rlimit> {
    let mut limit: libc::rlimit = blank();
    sys!(libc::getrlimit(libc::RLIMIT_STACK, &mut limit))?;
    limit.rlim_cur = size.clamp(limit.rlim_cur, limit.rlim_max);
    Ok(limit)
}

/// Collects a run's output, after what `output` already holds, until `ended` reports its end. That is asked whenever
/// `signal` is readable. A run that passes a limit is stopped, together with all else that the worker has started.
pub(super) fn supervise(
    child: &Child,
    launch: Launch,
    mut output: Output,
    signal: RawFd,
    server: Option<Pid>,
    mut ended: impl FnMut() -> Option<(End, Usage)>,
) -> io::Result<Finished> {
    let started = Instant::now();
    let mut meter = Meter { due: started + TICK, last: started, idle: Duration::ZERO, usage: Usage::default() };
    let (mut is_wrong, mut checked) = (false, [0, 0]);
    let (end, usage) = loop {
        let watched = |fd, events| libc::pollfd { fd, events, revents: 0 };
        let [mut stdout, stderr] =
            child.streams.readers.each_ref().map(|reader| watched(reader.as_raw_fd(), libc::POLLIN));
        stdout.events |= if child.streams.type_more() { libc::POLLOUT } else { 0 };
        // Requests arrive on standard input; only its closing matters here.
        let mut descriptors = [stdout, stderr, watched(signal, libc::POLLIN), watched(0, 0)];
        let wait = meter.due.saturating_duration_since(Instant::now()).as_millis() as i32 + 1;
        let _ = sys!(libc::poll(descriptors.as_mut_ptr(), descriptors.len() as _, wait));
        if descriptors[3].revents != 0 {
            family::end_all();
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let result = if descriptors[2].revents != 0 { ended() } else { None };
        for stream in (0..2).filter(|stream| descriptors[*stream].revents != 0 || result.is_some()) {
            let room = (launch.limits.output + 1).saturating_sub(output[stream].len());
            // The pipe does not block, so this ends with an error once it is empty.
            let _ = (&child.streams.readers[stream]).take(room as u64).read_to_end(&mut output[stream]);
            let fresh = checked[stream]..output[stream].len();
            if !is_wrong
                && launch
                    .expected
                    .is_some_and(|expected| expected[stream].get(fresh.clone()) != Some(&output[stream][fresh.clone()]))
            {
                (is_wrong, meter.due) = (true, Instant::now() + GRACE);
            }
            checked[stream] = fresh.end;
        }
        let is_due = Instant::now() >= meter.due;
        let stop = match result {
            _ if output.iter().any(|stream| stream.len() > launch.limits.output) => Some(Cause::Limit),
            Some((_, usage)) if usage.memory > launch.limits.memory => Some(Cause::Limit),
            Some(result) => break result,
            None if is_due && is_wrong => Some(Cause::Output),
            None if is_due => meter.read(launch.limits, server),
            None => None,
        };
        if let Some(cause) = stop {
            family::end_all();
            break (End::Stopped(cause), meter.usage);
        }
    };
    Ok(Finished { end, output, cpu: usage.cpu, wall: started.elapsed(), memory: usage.memory })
}

struct Meter {
    due: Instant,
    last: Instant,
    idle: Duration,
    usage: Usage,
}

impl Meter {
    /// The limit that the run has passed, if any.
    fn read(&mut self, limits: &Limits, server: Option<Pid>) -> Option<Cause> {
        let (usage, now) = (family::usage(server), Instant::now());
        if !usage.is_busy && usage.cpu == self.usage.cpu {
            // A worker that was itself suspended has not seen the run sleep.
            self.idle += (now - self.last).min(2 * TICK);
        }
        (self.usage, self.last, self.due) = (usage, now, now + TICK);
        if usage.memory > limits.memory {
            Some(Cause::Limit)
        } else {
            (usage.cpu > limits.cpu || self.idle > limits.idle).then_some(Cause::Timeout)
        }
    }
}
