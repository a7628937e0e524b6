//! One traced thread: its memory, its registers, its descriptors, and the requests that move it.

use std::ffi::{CStr, OsString};
use std::fs;
use std::io::{self, IoSliceMut};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use nix::errno::Errno;
use nix::sys::ptrace::{self, AddressType, Options};
use nix::sys::uio::{RemoteIoVec, process_vm_readv};

use super::identity::umask_in;
use crate::family::Pid;
use crate::procfs::{self, Signals};
use crate::run::End;

const PAGE: u64 = 4096;
/// ptrace reads and writes memory in words of this size.
const WORD: usize = size_of::<libc::c_long>();
/// How much of a path is read at a time. Most are shorter.
const PATH_CHUNK: usize = 256;

/// Offsets into x86-64's `struct user`.
#[derive(Clone, Copy)]
pub enum Register {
    /// What a system call returns.
    Result = 80,
    /// The number of the system call, or a negative one outside any.
    Call = 120,
    /// The address of the next instruction.
    Counter = 128,
}

/// The offsets of the registers that hold a system call's arguments: rdi, rsi, rdx, r10, r8 and r9.
const ARGUMENTS: [usize; 6] = [112, 104, 96, 56, 72, 64];

/// How a stopped thread goes on.
#[derive(Clone, Copy)]
pub enum Resume {
    Freely,
    /// It stops again as it enters or leaves a system call.
    UntilCall,
    /// It stays stopped, as job control has asked.
    OnceContinued,
    /// It is no longer traced.
    Detached,
}

/// News of a thread, which has been looked at but not yet collected.
#[derive(Clone, Copy)]
pub struct ThreadNews {
    pub tracee: Tracee,
    /// One of the `CLD_` codes.
    code: i32,
    /// The exit status or the signal, depending on `code`.
    status: i32,
}

impl ThreadNews {
    /// The next report of any thread. `None` if none has anything to report.
    pub fn peek() -> Option<Self> {
        Self::peek_among(libc::P_ALL, 0)
    }

    /// `nix` cannot describe a real-time signal here, and `rustix` does not say which thread it is.
    fn peek_among(kind: libc::idtype_t, id: libc::id_t) -> Option<Self> {
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
        // SAFETY: the structure holds only integers and raw pointers, for which zero is a valid value.
        let mut event: libc::siginfo_t = unsafe { std::mem::zeroed() };
        // SAFETY: the call writes one `siginfo_t`.
        Errno::result(unsafe { libc::waitid(kind, id, &mut event, options) }).ok()?;
        // SAFETY: `waitid` has filled in the fields of a child's signal, or left them all zero.
        let (pid, status) = unsafe { (event.si_pid(), event.si_status()) };
        (pid != 0).then_some(Self { tracee: Tracee(Pid::from_raw(pid)), code: event.si_code, status })
    }

    /// Whether the thread has only stopped for its tracer.
    pub fn is_stop(self) -> bool {
        self.code == libc::CLD_TRAPPED
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tracee(pub Pid);

impl Tracee {
    /// Its threads and children are traced too, and all end if the tracer does.
    pub fn seize(self) -> io::Result<()> {
        let offspring = Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
        let stops = Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACESYSGOOD;
        Ok(ptrace::seize(self.0, offspring | stops | Options::PTRACE_O_EXITKILL)?)
    }

    /// How it has ended, if it has. That is left for its parent to hear.
    pub fn peek_end(self) -> Option<End> {
        let report = ThreadNews::peek_among(libc::P_PID, self.0.as_raw() as libc::id_t)?;
        match report.code {
            libc::CLD_EXITED => Some(End::Exited(report.status)),
            libc::CLD_KILLED | libc::CLD_DUMPED => Some(End::from_status(report.status)),
            _ => None,
        }
    }

    // A thread can be killed at any moment, so the requests that move it may fail. Its end is then reported.

    /// Makes it stop soon. A call that it is waiting in starts again afterwards.
    pub fn interrupt(self) {
        let _ = ptrace::interrupt(self.0);
    }

    /// `signal` is delivered to it, unless it is 0. `nix` could not pass a real-time signal on.
    pub fn resume(self, how: Resume, signal: i32) {
        let request = match how {
            Resume::Freely => libc::PTRACE_CONT,
            Resume::UntilCall => libc::PTRACE_SYSCALL,
            Resume::OnceContinued => libc::PTRACE_LISTEN,
            Resume::Detached => libc::PTRACE_DETACH,
        };
        // SAFETY: these requests ignore the address and take their data as a number, so they touch no memory here.
        unsafe { libc::ptrace(request, self.0.as_raw(), 0usize, signal as usize) };
    }

    pub fn get(self, register: Register) -> Option<i64> {
        ptrace::read_user(self.0, register as usize as AddressType).ok()
    }

    pub fn set(self, register: Register, value: i64) {
        let _ = ptrace::write_user(self.0, register as usize as AddressType, value);
    }

    /// An argument of the system call in which it has stopped.
    pub fn argument(self, position: usize) -> io::Result<u64> {
        Ok(ptrace::read_user(self.0, ARGUMENTS[position] as AddressType)? as u64)
    }

    pub fn umask(self) -> io::Result<u32> {
        umask_in(&self.file("status"))
    }

    /// The thread or process that it has just started; after `execve`, the thread that it was.
    pub fn offspring(self) -> Option<Self> {
        let id = ptrace::getevent(self.0).ok()?;
        Some(Self(Pid::from_raw(id as i32)))
    }

    /// Whether the signal that stopped it comes from a breakpoint instruction.
    pub fn is_at_breakpoint(self) -> bool {
        ptrace::getsiginfo(self.0).is_ok_and(|signal| signal.si_code == libc::SI_KERNEL)
    }

    pub fn has_pending_trap(self) -> bool {
        let status = procfs::read(&self.file("status")).unwrap_or_default();
        Signals::in_status(&status, "SigPnd").is_some_and(|pending| pending.contains(libc::SIGTRAP))
    }

    /// Writes even where the process itself may not.
    pub fn write_byte(self, address: u64, byte: u8) -> io::Result<()> {
        let position = address as usize % WORD;
        let aligned = (address as usize - position) as AddressType;
        let mut word = ptrace::read(self.0, aligned)?.to_ne_bytes();
        word[position] = byte;
        Ok(ptrace::write(self.0, aligned, libc::c_long::from_ne_bytes(word))?)
    }

    /// Fills `buffer` from its memory.
    pub fn read(self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let theirs = RemoteIoVec { base: address as usize, len: buffer.len() };
        let length = process_vm_readv(self.0, &mut [IoSliceMut::new(buffer)], &[theirs])?;
        if length == buffer.len() { Ok(()) } else { Err(Errno::EFAULT.into()) }
    }

    pub fn word(self, address: u64) -> io::Result<u64> {
        let mut word = [0; 8];
        self.read(address, &mut word)?;
        Ok(u64::from_ne_bytes(word))
    }

    /// Reads the C string at `address`.
    pub fn path(self, mut address: u64) -> io::Result<PathBuf> {
        let mut text = Vec::new();
        let mut buffer = [0; PATH_CHUNK];
        while text.len() < libc::PATH_MAX as usize {
            // The next page may not be mapped.
            let rest_of_page = (PAGE - address % PAGE) as usize;
            let part = &mut buffer[..rest_of_page.min(PATH_CHUNK)];
            self.read(address, part)?;
            if let Ok(end) = CStr::from_bytes_until_nul(part) {
                text.extend_from_slice(end.to_bytes());
                return Ok(OsString::from_vec(text).into());
            }
            text.extend_from_slice(part);
            address += part.len() as u64;
        }
        Err(Errno::EFAULT.into())
    }

    /// One of its files under `/proc`.
    pub fn file(self, name: &str) -> PathBuf {
        procfs::path(self.0, name)
    }

    /// The link under `/proc` to what a descriptor, or `AT_FDCWD`, is open on.
    pub fn link_of(self, descriptor: i32) -> PathBuf {
        match descriptor {
            libc::AT_FDCWD => self.file("cwd"),
            _ => self.file(&format!("fd/{descriptor}")),
        }
    }

    /// What a descriptor, or `AT_FDCWD`, is open on.
    pub fn target(self, descriptor: i32) -> io::Result<PathBuf> {
        fs::read_link(self.link_of(descriptor))
    }
}
