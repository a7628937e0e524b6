//! Waits until a descriptor is ready or a child has something to report.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::event::{PollFd, PollFlags, Timespec};

/// Waits until any of `descriptors` is ready, for at most `patience`. Returns whether one is. A signal may cut the wait
/// short, so callers loop.
pub fn wait(descriptors: &mut [PollFd], patience: Duration) -> bool {
    // A time that is too long for the kernel is as good as no limit.
    let timeout = Timespec::try_from(patience).ok();
    rustix::event::poll(descriptors, timeout.as_ref()).is_ok_and(|ready| ready > 0)
}

/// Is ready when `descriptor` can be read, or its other end is closed.
pub fn readable(descriptor: &impl AsFd) -> PollFd<'_> {
    PollFd::new(descriptor, PollFlags::IN)
}

/// Is ready when the other end of this process's standard input is closed. For a worker, that means that Sievert has
/// gone.
pub fn closing_of_stdin() -> PollFd<'static> {
    PollFd::from_borrowed_fd(rustix::stdio::stdin(), PollFlags::empty())
}

/// Whether the last [`wait`] found it ready.
pub fn is_ready(descriptor: &PollFd) -> bool {
    !descriptor.revents().is_empty()
}

/// A descriptor that is readable when a child has ended, or a traced one has stopped.
pub struct ChildSignals(SignalFd);

impl ChildSignals {
    /// This blocks SIGCHLD. Children inherit that, so each must call [`unblock_signals`].
    pub fn new() -> io::Result<Self> {
        let signals = SigSet::from(Signal::SIGCHLD);
        signals.thread_block()?;
        Ok(Self(SignalFd::with_flags(&signals, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?))
    }

    /// Takes the signals that have come. Several children may stand behind one, so look at all of them afterwards.
    pub fn clear(&self) {
        // At most two are pending, one for the thread and one for the process, and each takes 128 bytes.
        let _ = rustix::io::read(&self.0, &mut [0u8; 512]);
    }
}

impl AsFd for ChildSignals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// It allocates nothing, so it may be called between fork and exec.
pub fn unblock_signals() -> io::Result<()> {
    Ok(SigSet::empty().thread_set_mask()?)
}
