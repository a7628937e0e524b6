//! One traced thread: its memory, its registers, its descriptors, and the requests that move it.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use crate::family::Pid;
use crate::sys::{blank, sys};

const PAGE: u64 = 4096;

/// Offsets into x86-64's `struct user`.
#[derive(Clone, Copy)]
pub enum Register {
    Result = 80,
    Call = 120,
    Counter = 128,
}

/// The offsets of the registers that hold a system call's arguments: rdi, rsi, rdx, r10, r8 and r9.
const ARGUMENTS: [usize; 6] = [112, 104, 96, 56, 72, 64];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tracee(pub Pid);

impl Tracee {
    fn request(self, request: impl Into<i64>, address: usize, data: usize) -> io::Result<()> {
        sys!(libc::syscall(libc::SYS_ptrace, request.into(), i64::from(self.0), address, data)).map(drop)
    }

    /// The kernel writes a `T`.
    fn ask<T: Copy>(self, request: impl Into<i64>, address: usize) -> io::Result<T> {
        let mut answer: T = blank();
        self.request(request, address, &raw mut answer as usize).map(|()| answer)
    }

    /// Its threads and children are traced too, and all end if the tracer does.
    pub fn seize(self) -> io::Result<()> {
        let family = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
        let options = family | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_EXITKILL;
        self.request(libc::PTRACE_SEIZE, 0, options as usize)
    }

    // A thread can be killed at any moment, so the requests that move it may fail. Its end is then reported.

    pub fn interrupt(self) {
        let _ = self.request(libc::PTRACE_INTERRUPT, 0, 0);
    }

    pub fn resume(self, signal: i32, until_call: bool) {
        let _ = self.request(if until_call { libc::PTRACE_SYSCALL } else { libc::PTRACE_CONT }, 0, signal as usize);
    }

    /// Leaves it stopped, as job control has asked.
    pub fn listen(self) {
        let _ = self.request(libc::PTRACE_LISTEN, 0, 0);
    }

    pub fn detach(self, signal: i32) {
        let _ = self.request(libc::PTRACE_DETACH, 0, signal as usize);
    }

    pub fn get(self, register: Register) -> Option<i64> {
        self.ask(libc::PTRACE_PEEKUSER, register as usize).ok()
    }

    /// Of the system call in which it has stopped.
    pub fn argument(self, position: usize) -> io::Result<u64> {
        self.ask(libc::PTRACE_PEEKUSER, ARGUMENTS[position])
    }

    pub fn umask(self) -> io::Result<u32> {
        super::identity::umask_in(&self.file("status"))
    }

    pub fn set(self, register: Register, value: i64) {
        let _ = self.request(libc::PTRACE_POKEUSER, register as usize, value as usize);
    }

    /// The thread or process that it has just started; after `execve`, the thread that it was.
    pub fn offspring(self) -> Option<Self> {
        self.ask::<u64>(libc::PTRACE_GETEVENTMSG, 0).ok().map(|id| Self(id as Pid))
    }

    /// Whether the signal that stopped it comes from a breakpoint instruction.
    pub fn is_at_breakpoint(self) -> bool {
        self.ask::<libc::siginfo_t>(libc::PTRACE_GETSIGINFO, 0).is_ok_and(|signal| signal.si_code == libc::SI_KERNEL)
    }

    pub fn has_pending_trap(self) -> bool {
        let status = fs::read_to_string(self.file("status")).unwrap_or_default();
        let pending =
            status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigPnd:")?.trim(), 16).ok());
        pending.is_some_and(|signals| signals >> (libc::SIGTRAP - 1) & 1 == 1)
    }

    /// Writes even where the process itself may not.
    pub fn write_byte(self, address: u64, byte: u8) -> io::Result<()> {
        let aligned = address as usize & !7;
        let mut word: [u8; 8] = self.ask(libc::PTRACE_PEEKTEXT, aligned)?;
        word[address as usize & 7] = byte;
        self.request(libc::PTRACE_POKETEXT, aligned, usize::from_ne_bytes(word))
    }

    pub fn read(self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
        let length = sys!(libc::process_vm_readv(self.0, &ours, 1, &theirs, 1, 0))?;
        if length as usize == buffer.len() { Ok(()) } else { Err(io::Error::from_raw_os_error(libc::EFAULT)) }
    }

    pub fn word(self, address: u64) -> io::Result<u64> {
        let mut word = [0; 8];
        self.read(address, &mut word).map(|()| u64::from_ne_bytes(word))
    }

    pub fn path(self, mut address: u64) -> io::Result<PathBuf> {
        let (mut text, mut buffer) = (Vec::new(), [0; 256]);
        while text.len() < libc::PATH_MAX as usize {
            // The next page may not be mapped.
            let part = &mut buffer[..(PAGE - address % PAGE).min(256) as usize];
            self.read(address, part)?;
            if let Ok(end) = std::ffi::CStr::from_bytes_until_nul(part) {
                text.extend_from_slice(end.to_bytes());
                return Ok(OsString::from_vec(text).into());
            }
            text.extend_from_slice(part);
            address += part.len() as u64;
        }
        Err(io::Error::from_raw_os_error(libc::EFAULT))
    }

    /// One of its files under `/proc`.
    pub fn file(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    /// What a descriptor, or `AT_FDCWD`, is open on.
    pub fn target(self, descriptor: i32) -> io::Result<PathBuf> {
        fs::read_link(if descriptor == libc::AT_FDCWD {
            self.file("cwd")
        } else {
            self.file(&format!("fd/{descriptor}"))
        })
    }
}
