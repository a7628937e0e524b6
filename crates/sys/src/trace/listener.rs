//! How a process comes under the seccomp filter, and how the tracer hears of its calls.
//!
//! A process can only put the filter on itself. That gives it the *listener*, the descriptor on which its calls are
//! reported, which it hands to the tracer over a socket.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};

use super::filter;
use super::table::HANDOVER;

/// The size of a control message with one descriptor.
const ONE_DESCRIPTOR: usize = rustix::cmsg_space!(ScmRights(1));
/// The caller and the tracer take turns on one core, which is several times as fast. It needs Linux 6.6.
const SYNCHRONOUS_WAKE_UP: u64 = 1;

/// The side of the process to be traced, which has one thread. It goes on untraced if the tracer closes the socket, or
/// if the kernel refuses.
pub fn submit(mut tracer: UnixStream) {
    if tracer.read_exact(&mut [0]).is_ok()
        && let Ok(listener) = install_filter()
    {
        // If this fails, the tracer notes that it has got nothing.
        let _ = send_descriptor(&tracer, listener.as_fd());
    }
}

fn install_filter() -> io::Result<OwnedFd> {
    let mut instructions = filter::program();
    let program = libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_mut_ptr() };
    // Without the second flag, some kernels slow the process down to guard it against Spectre.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: the call only reads `program` and the instructions that it points to, which are alive.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
    let listener = Errno::result(result)? as RawFd;
    // SAFETY: with the flag NEW_LISTENER, the call returns a new descriptor, which nothing else owns.
    Ok(unsafe { OwnedFd::from_raw_fd(listener) })
}

fn send_descriptor(socket: &UnixStream, descriptor: BorrowedFd) -> io::Result<()> {
    let descriptors = [descriptor];
    let mut space = [MaybeUninit::uninit(); ONE_DESCRIPTOR];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    // A descriptor can travel only together with some data.
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::from_bits_retain(HANDOVER as u32))?;
    Ok(())
}

fn receive_descriptor(socket: &UnixStream) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); ONE_DESCRIPTOR];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC).ok()?;
    match control.drain().next()? {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    }
}

/// The tracer's side. It is readable when a call is waiting, and hangs up when the last process under the filter ends.
pub struct Listener(OwnedFd);

impl Listener {
    /// Has the process that waits in [`submit`] at the other end of the socket put itself under the filter.
    pub fn obtain(mut process: UnixStream) -> Option<Self> {
        process.write_all(&[1]).ok()?;
        let listener = receive_descriptor(&process)?;
        // SAFETY: this request takes its flags by value. An older kernel refuses it, which costs only time.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNCHRONOUS_WAKE_UP) };
        Some(Self(listener))
    }

    /// The next reported call. `None` if a signal has taken it back.
    pub fn receive(&self) -> Option<libc::seccomp_notif> {
        // The kernel insists on zeros.
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut notice = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: this request writes one `seccomp_notif`.
        let result = unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) };
        (result != -1).then_some(notice)
    }

    /// Lets the call with this `id` go ahead. Returns whether it was still waiting.
    pub fn release(&self, id: u64) -> bool {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let mut answer = libc::seccomp_notif_resp { id, val: 0, error: 0, flags };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) != -1 }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
