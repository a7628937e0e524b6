//! The standard streams of a run: pipes and a file in memory, or a terminal.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::sys::{blank, owned, sys};

/// Ctrl-D. A few follow the input, so that a program which reads on finds its end instead of waiting.
const END_OF_INPUT: [u8; 4] = [4; 4];

pub(super) struct Streams {
    /// The worker's ends of standard output and standard error. They never block.
    pub readers: [File; 2],
    /// The run's standard input, output and error. The worker holds them too, so that no reader ever reports an end of
    /// file: a run ends with its first process.
    pub theirs: [File; 3],
    /// What has yet to be typed on a terminal, through the first reader.
    untyped: RefCell<VecDeque<u8>>,
    _unused_writer: Option<File>,
}

fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    sys!(libc::fcntl(reader.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK))?;
    Ok((OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

impl Streams {
    pub fn piped(input: &[u8], separate_stderr: bool) -> io::Result<Self> {
        let ((out_reader, out_writer), (err_reader, err_writer)) = (pipe()?, pipe()?);
        let (stderr, unused) =
            if separate_stderr { (err_writer, None) } else { (out_writer.try_clone()?, Some(err_writer)) };
        Ok(Self {
            readers: [out_reader, err_reader],
            theirs: [sealed(input)?, out_writer, stderr],
            untyped: RefCell::default(),
            _unused_writer: unused,
        })
    }

    /// The input is not echoed: where the echo fell among the output would depend on timing.
    pub fn terminal(input: &[u8]) -> io::Result<Self> {
        let master = OpenOptions::new()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK)
            .open("/dev/ptmx")?;
        sys!(libc::unlockpt(master.as_raw_fd()))?;
        let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
        let terminal = File::from(owned(sys!(libc::ioctl(master.as_raw_fd(), libc::TIOCGPTPEER, flags))?));
        let mut modes: libc::termios = blank();
        sys!(libc::tcgetattr(terminal.as_raw_fd(), &mut modes))?;
        modes.c_lflag &= !(libc::ECHO | libc::ISIG);
        modes.c_iflag &= !libc::IXON;
        modes.c_oflag &= !libc::OPOST;
        sys!(libc::tcsetattr(terminal.as_raw_fd(), libc::TCSANOW, &modes))?;
        let (idle_reader, idle_writer) = pipe()?;
        let untyped = RefCell::new([input, &END_OF_INPUT].concat().into());
        Ok(Self {
            readers: [master, idle_reader],
            theirs: [terminal.try_clone()?, terminal.try_clone()?, terminal],
            untyped,
            _unused_writer: Some(idle_writer),
        })
    }

    /// Types as much as the terminal takes. Returns whether any is left.
    pub fn type_more(&self) -> bool {
        let mut untyped = self.untyped.borrow_mut();
        while let Some(Ok(count)) = (!untyped.is_empty()).then(|| (&self.readers[0]).write(untyped.as_slices().0)) {
            untyped.drain(..count);
        }
        !untyped.is_empty()
    }

    /// Whether `path`, a link under `/proc`, names one of the output pipes.
    pub fn is_output(&self, path: &Path) -> bool {
        let ours = |reader: &File| fs::read_link(format!("/proc/self/fd/{}", reader.as_raw_fd())).ok();
        self.readers.iter().any(|reader| ours(reader) == fs::read_link(path).ok())
    }
}

/// A file in memory that no run can change.
fn sealed(bytes: &[u8]) -> io::Result<File> {
    let mut file =
        File::from(owned(sys!(libc::memfd_create(c"stdin".as_ptr(), libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING))?));
    file.write_all(bytes)?;
    file.rewind()?;
    sys!(libc::fcntl(
        file.as_raw_fd(),
        libc::F_ADD_SEALS,
        libc::F_SEAL_WRITE | libc::F_SEAL_GROW | libc::F_SEAL_SHRINK
    ))?;
    Ok(file)
}
