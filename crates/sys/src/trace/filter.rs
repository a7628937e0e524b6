//! The seccomp filter: which system calls are reported, and how a process comes under it.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter,
};

use super::table::{self, Call, Condition, HANDOVER, RULES, Rule};
use crate::sys::{blank, owned, sys};

const X86_64: u32 = 0xc000_003e;

/// Offsets into `seccomp_data`.
const NUMBER: usize = 0;
const ARCHITECTURE: usize = 4;
const ARGUMENTS: usize = 16;

pub fn reported(data: &libc::seccomp_data) -> Call {
    if data.arch != X86_64 {
        return Call::Escape("runs a 32-bit program");
    }
    table::rule(data.nr.into()).call().unwrap_or(Call::Unknown)
}

const fn plain(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

/// Skips `if_true` or `if_false` instructions.
fn jump(test: u32, k: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt: if_true, jf: if_false, k }
}

fn load(offset: usize) -> sock_filter {
    plain(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

const ALLOW: sock_filter = plain(BPF_RET, libc::SECCOMP_RET_ALLOW);
const REPORT: sock_filter = plain(BPF_RET, libc::SECCOMP_RET_USER_NOTIF);

fn program() -> Vec<sock_filter> {
    // Neighbouring calls with the same treatment form a run, which is known by its first number.
    let mut runs: Vec<(u32, Treatment)> = Vec::new();
    for (number, rule) in (0..).zip(RULES.iter().chain([&table::UNKNOWN])) {
        let treatment = match rule {
            Rule::Harmless => Treatment::Allow,
            Rule::Reported(_) => Treatment::ReportUnless(&[]),
            Rule::ReportedUnless(conditions, _) => Treatment::ReportUnless(conditions),
        };
        if runs.last().is_none_or(|(_, last)| *last != treatment) {
            runs.push((number, treatment));
        }
    }
    let mut program = vec![load(ARCHITECTURE), jump(BPF_JEQ, X86_64, 1, 0), REPORT, load(NUMBER)];
    program.extend(search(&runs));
    program
}

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Allow,
    ReportUnless(&'static [Condition]),
}

/// A binary search for the run that holds the number which has been loaded.
fn search(runs: &[(u32, Treatment)]) -> Vec<sock_filter> {
    if let [(_, treatment)] = runs {
        return treat(*treatment);
    }
    let (lower, upper) = runs.split_at(runs.len() / 2);
    let below = search(lower);
    let mut code = match u8::try_from(below.len()) {
        Ok(length) => vec![jump(BPF_JGE, upper[0].0, length, 0)],
        // Only an unconditional jump can go that far.
        Err(_) => vec![jump(BPF_JGE, upper[0].0, 0, 1), plain(BPF_JMP | BPF_JA, below.len() as u32)],
    };
    code.extend(below);
    code.extend(search(upper));
    code
}

fn treat(treatment: Treatment) -> Vec<sock_filter> {
    let Treatment::ReportUnless(conditions) = treatment else { return vec![ALLOW] };
    let mut code = Vec::new();
    for condition in conditions {
        code.push(load(ARGUMENTS + 8 * condition.argument));
        code.push(plain(BPF_ALU | BPF_AND, condition.mask));
        for values in condition.values {
            code.extend([jump(BPF_JGE, *values.start(), 0, 2), jump(BPF_JGT, *values.end(), 1, 0), ALLOW]);
        }
    }
    code.push(REPORT);
    code
}

/// Kernels from 5.0 accept the filter. But before 5.5 they cannot let a reported call go ahead, and before 5.8 they do
/// not say when its last process has ended.
pub fn is_too_old(release: &str) -> bool {
    let mut numbers = release.split(|it: char| !it.is_ascii_digit()).map_while(|it| it.parse::<u32>().ok());
    numbers.next().zip(numbers.next()).is_some_and(|version| version < (5, 8))
}

fn install() -> io::Result<OwnedFd> {
    let mut program = program();
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // Without the second flag, some kernels slow the process down to guard it against Spectre.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    sys!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1u64, 0u64, 0u64, 0u64))?;
    Ok(owned(sys!(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program))? as RawFd))
}

/// A control message with room for one descriptor.
#[derive(Clone, Copy)]
#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    descriptor: RawFd,
}

/// Lets `transfer` send or receive one byte, with `rights`.
fn with_message(rights: &mut Rights, transfer: impl FnOnce(&mut libc::msghdr) -> io::Result<isize>) -> io::Result<()> {
    let mut byte = 0u8;
    let mut part = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    let mut message: libc::msghdr = blank();
    (message.msg_iov, message.msg_iovlen) = (&raw mut part, 1);
    (message.msg_control, message.msg_controllen) = ((&raw mut *rights).cast(), size_of::<Rights>() as _);
    transfer(&mut message).map(drop)
}

/// The side of the process to be traced, which has one thread. It goes on untraced if the tracer closes the socket, or
/// if the kernel refuses.
pub fn submit(mut tracer: UnixStream) {
    if tracer.read_exact(&mut [0]).is_ok()
        && let Ok(listener) = install()
    {
        let mut rights = Rights { header: blank(), descriptor: listener.as_raw_fd() };
        (rights.header.cmsg_level, rights.header.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        rights.header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<RawFd>()) as _;
        let _ = with_message(&mut rights, |message| sys!(libc::sendmsg(tracer.as_raw_fd(), message, HANDOVER)));
    }
}

/// The tracer's side. Returns the descriptor on which the calls are reported.
pub fn impose(mut process: UnixStream) -> Option<OwnedFd> {
    process.write_all(&[1]).ok()?;
    let mut rights: Rights = blank();
    with_message(&mut rights, |message| sys!(libc::recvmsg(process.as_raw_fd(), message, libc::MSG_CMSG_CLOEXEC)))
        .ok()?;
    let listener = (rights.header.cmsg_type == libc::SCM_RIGHTS).then(|| owned(rights.descriptor))?;
    // From Linux 6.6, the caller and the tracer then take turns on one core, which is several times as fast.
    let _ = sys!(libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, 1u64));
    Some(listener)
}

/// `None` if a signal has taken the call back.
pub fn receive(listener: RawFd) -> Option<libc::seccomp_notif> {
    let mut notice: libc::seccomp_notif = blank();
    sys!(libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice)).ok().map(|_| notice)
}

/// Lets the call go ahead. Returns whether it was still waiting.
pub fn release(listener: RawFd, id: u64) -> bool {
    let mut answer =
        libc::seccomp_notif_resp { id, val: 0, error: 0, flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 };
    sys!(libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer)).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs the program as the kernel would, on a call whose arguments are all `argument`.
    fn reports(program: &[sock_filter], architecture: u32, number: u32, argument: u32) -> bool {
        let mut next = 0;
        let mut value = 0;
        loop {
            let sock_filter { code, jt, jf, k } = program[next];
            let branch = |holds: bool| usize::from(if holds { jt } else { jf });
            next += 1;
            match u32::from(code) {
                BPF_RET => return k == libc::SECCOMP_RET_USER_NOTIF,
                code if code == BPF_ALU | BPF_AND => value &= k,
                code if code == BPF_JMP | BPF_JA => next += k as usize,
                code if code == BPF_JMP | BPF_JEQ => next += branch(value == k),
                code if code == BPF_JMP | BPF_JGE => next += branch(value >= k),
                code if code == BPF_JMP | BPF_JGT => next += branch(value > k),
                _ if k as usize == NUMBER => value = number,
                _ if k as usize == ARCHITECTURE => value = architecture,
                _ => value = argument,
            }
        }
    }

    #[test]
    fn the_program_reports_what_the_table_says() {
        let program = program();
        let arguments = [0, 1, 2, 4, 8, 17, 18, 35, 0x24, 0x5401, 0x2_0000, 0x4004_9409, 0x8008_6601, u32::MAX];
        for number in (0..600).chain([0x4000_0001, u32::MAX]) {
            for argument in arguments {
                let expected = table::rule(number.into()).is_reported(|_| argument.into());
                assert_eq!(reports(&program, X86_64, number, argument), expected, "call {number} of {argument:#x}");
            }
            assert!(reports(&program, 0x4000_0003, number, 0), "call {number} of i386");
        }
        assert!(reports(&program, X86_64, 599, 0));
        assert!(!reports(&program, X86_64, libc::SYS_read as u32, 0));
    }

    #[test]
    fn kernel_releases_are_compared_as_numbers() {
        let releases = ["4.18.0-553.el8", "5.4.0-216-generic", "5.8-rc1", "5.15.0", "6.1.0-40-amd64\n"];
        assert_eq!(releases.map(is_too_old), [true, true, false, false, false]);
    }
}
