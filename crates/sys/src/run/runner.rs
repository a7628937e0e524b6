//! Starts commands in a worker's sandbox.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::sys::personality::{self, Persona};
use rustix::io::FdFlags;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sievert_model::test::Invocation;

use super::{End, Finished, Launch, RunEnding, Supervisor};
use crate::command::change_environment;
use crate::family::{self, Pid};
use crate::landlock::LandlockRules;
use crate::readiness::{self, ChildSignals};
use crate::sandbox::Sandbox;
use crate::streams::{self, Streams};

/// A started process, and the ends of its streams that the worker holds.
pub(crate) struct Started {
    pub pid: Pid,
    pub streams: Streams,
}

pub struct ProcessRunner {
    pub sandbox: Sandbox,
    child_signals: ChildSignals,
}

impl ProcessRunner {
    pub(crate) fn new(sandbox: Sandbox) -> io::Result<Self> {
        let child_signals = ChildSignals::new()?;
        // Fixed addresses make even a mutant that reads stray memory behave alike in every run. Containers may refuse.
        let _ = personality::set(Persona::ADDR_NO_RANDOMIZE);
        // A limit of one byte, unlike zero, also keeps the kernel from starting a crash reporter.
        let _ = setrlimit(Resource::Core, fixed_limit(1));
        Ok(Self { sandbox, child_signals })
    }

    /// Processes that the command leaves behind go on until `family::end_all`.
    pub fn run(&self, launch: Launch) -> io::Result<Finished> {
        let process = match self.spawn(launch, Vec::new()) {
            Ok(process) => process,
            Err(error) if is_about_the_program(&error) => return Ok(not_runnable(launch.invocation, &error)),
            Err(error) => return Err(error),
        };
        Supervisor::of_command(&process, launch).wait(self.child_signals.as_fd(), || {
            self.child_signals.clear();
            let (status, usage) = family::reap_if_ended(process.pid)?;
            Some(RunEnding { end: End::from_status(status), usage })
        })
    }

    /// The child gets the `inherited` descriptors, under the same numbers.
    pub(crate) fn spawn(&self, launch: Launch, inherited: Vec<OwnedFd>) -> io::Result<Started> {
        let invocation = launch.invocation;
        let mut command = self.command_for(invocation)?;
        let streams = if invocation.terminal {
            Streams::terminal(&invocation.stdin)?
        } else if launch.separate_stderr {
            Streams::two_pipes(&invocation.stdin)?
        } else {
            Streams::one_pipe(&invocation.stdin)?
        };
        streams.connect(&mut command)?;

        let mut preparation = Preparation {
            takes_terminal: invocation.terminal,
            file_size: fixed_limit(launch.limits.file_size),
            stack: launch.limits.stack.map(stack_limit),
            inherited,
            rules: self.sandbox.rules.as_ref().map(LandlockRules::try_clone).transpose()?,
        };
        // SAFETY: between fork and exec, `apply` only makes system calls. It allocates nothing and takes no lock.
        unsafe { command.pre_exec(move || preparation.apply()) };
        let pid = family::pid_of(&command.spawn()?);
        Ok(Started { pid, streams })
    }

    fn command_for(&self, invocation: &Invocation) -> io::Result<Command> {
        let (program, arguments) = invocation.argv.split_first().ok_or(rustix::io::Errno::NOENT)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&invocation.folder);
        command.env("PWD", &invocation.folder).env("TMPDIR", self.sandbox.temporary_folder());
        change_environment(&mut command, &self.sandbox.env);
        change_environment(&mut command, &invocation.env);
        Ok(command)
    }
}

/// What a child does to itself between fork and exec.
struct Preparation {
    takes_terminal: bool,
    file_size: Rlimit,
    stack: Option<Rlimit>,
    inherited: Vec<OwnedFd>,
    rules: Option<LandlockRules>,
}

impl Preparation {
    fn apply(&mut self) -> io::Result<()> {
        rustix::process::setsid()?;
        if self.takes_terminal {
            streams::take_terminal()?;
        }
        readiness::unblock_signals()?;
        // It fails only if the user's own limit is lower.
        let _ = setrlimit(Resource::Fsize, self.file_size);
        if let Some(stack) = self.stack {
            setrlimit(Resource::Stack, stack)?;
        }
        for descriptor in &self.inherited {
            // Without the flag CLOEXEC, it stays open.
            rustix::io::fcntl_setfd(descriptor, FdFlags::empty())?;
        }
        if let Some(rules) = self.rules.take() {
            rules.enforce()?;
        }
        Ok(())
    }
}

/// A limit that the process cannot raise again.
fn fixed_limit(bytes: u64) -> Rlimit {
    Rlimit { current: Some(bytes), maximum: Some(bytes) }
}

/// As near to `size` as the user's hard limit allows, and no less than the user has.
fn stack_limit(size: u64) -> Rlimit {
    // `None` stands for no limit.
    let Rlimit { current, maximum } = getrlimit(Resource::Stack);
    Rlimit { current: current.map(|current| size.clamp(current, maximum.unwrap_or(u64::MAX))), maximum }
}

/// Whether a command could not start because its program is missing or is none, as a broken build may leave it.
fn is_about_the_program(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EACCES | libc::ENOEXEC | libc::ENOTDIR))
}

/// The result that a shell would give.
fn not_runnable(invocation: &Invocation, error: &io::Error) -> Finished {
    let message = format!("cannot run {}: {error}\n", invocation.display());
    let output = [message.into_bytes(), Vec::new()];
    Finished { end: End::Exited(127), output, cpu: Duration::ZERO, wall: Duration::ZERO, memory: 0 }
}
