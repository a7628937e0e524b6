//! The standard streams of a run: pipes and a file in memory, or a terminal.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::{MemfdFlags, OFlags, SealFlags};
use rustix::pty::OpenptFlags;
use rustix::termios::{InputModes, LocalModes, OptionalActions, OutputModes, tcgetattr, tcsetattr};

use crate::files;

/// Ctrl-D. A few follow the input, so that a program which reads on finds its end instead of waiting.
pub const END_OF_INPUT: [u8; 4] = [4; 4];

/// The worker holds the run's ends too, so that no reader ever reports an end of file: a run ends with its first
/// process.
pub struct Streams {
    /// The worker's ends of standard output and standard error. They never block.
    pub readers: [File; 2],
    stdin: File,
    stdout: File,
    stderr: File,
    /// What has yet to be typed on a terminal, through the first reader.
    untyped: RefCell<VecDeque<u8>>,
    /// Keeps the second reader quiet when all output goes to the first.
    _idle_writer: Option<File>,
}

impl Streams {
    /// Standard output and standard error have a pipe each.
    pub fn two_pipes(input: &[u8]) -> io::Result<Self> {
        let (stdout_reader, stdout) = pipe()?;
        let (stderr_reader, stderr) = pipe()?;
        Ok(Self {
            readers: [stdout_reader, stderr_reader],
            stdin: sealed(input)?,
            stdout,
            stderr,
            untyped: RefCell::default(),
            _idle_writer: None,
        })
    }

    /// Standard error joins standard output.
    pub fn one_pipe(input: &[u8]) -> io::Result<Self> {
        let separate = Self::two_pipes(input)?;
        Ok(Self { stderr: separate.stdout.try_clone()?, _idle_writer: Some(separate.stderr), ..separate })
    }

    /// The input is not echoed: where the echo fell among the output would depend on timing.
    pub fn terminal(input: &[u8]) -> io::Result<Self> {
        let master = OpenOptions::new()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK)
            .open("/dev/ptmx")?;
        rustix::pty::unlockpt(&master)?;
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let terminal = File::from(rustix::pty::ioctl_tiocgptpeer(&master, flags)?);

        let mut modes = tcgetattr(&terminal)?;
        modes.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG);
        modes.input_modes.remove(InputModes::IXON);
        modes.output_modes.remove(OutputModes::OPOST);
        tcsetattr(&terminal, OptionalActions::Now, &modes)?;

        let (idle_reader, idle_writer) = pipe()?;
        Ok(Self {
            readers: [master, idle_reader],
            stdin: terminal.try_clone()?,
            stdout: terminal.try_clone()?,
            stderr: terminal,
            untyped: RefCell::new([input, &END_OF_INPUT].concat().into()),
            _idle_writer: Some(idle_writer),
        })
    }

    /// Makes these the standard streams of `command`.
    pub fn connect(&self, command: &mut Command) -> io::Result<()> {
        command.stdin(self.stdin.try_clone()?).stdout(self.stdout.try_clone()?).stderr(self.stderr.try_clone()?);
        Ok(())
    }

    /// Types as much as the terminal takes. Returns whether any is left.
    pub fn type_more(&self) -> bool {
        let mut keyboard = &self.readers[0];
        let mut untyped = self.untyped.borrow_mut();
        while !untyped.is_empty() {
            let (next, _) = untyped.as_slices();
            let Ok(count) = keyboard.write(next) else { return true };
            untyped.drain(..count);
        }
        false
    }

    /// Whether `link`, a descriptor's link under `/proc`, names one of the output pipes.
    pub fn is_output(&self, link: &Path) -> bool {
        let target = fs::read_link(link).ok();
        self.readers.iter().any(|reader| fs::read_link(files::path_of(reader)).ok() == target)
    }
}

/// Makes standard input the controlling terminal of this process, which has just started a session. It allocates
/// nothing, so it may be called between fork and exec.
pub fn take_terminal() -> io::Result<()> {
    Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
}

/// A reader that never blocks, and its writer.
pub fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    rustix::fs::fcntl_setfl(&reader, OFlags::NONBLOCK)?;
    Ok((OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

/// A file in memory that no run can change.
fn sealed(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(rustix::fs::memfd_create(c"stdin", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.write_all(bytes)?;
    file.rewind()?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK)?;
    Ok(file)
}
