//! The seccomp filter: which system calls are reported, and how a process comes under it.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, sock_filter};

use crate::process::sys::{blank, owned, sys};

const X86_64: u32 = 0xc000_003e;
const X32_BIT: u32 = 0x4000_0000;
/// The flags of the one `sendmsg` that is not reported: it hands the listener over, so nobody could answer yet.
const HANDOVER: i32 = libc::MSG_NOSIGNAL | libc::MSG_DONTROUTE | libc::MSG_EOR;

/// The positions of a call's folder descriptor, if it has one, and of its path.
#[derive(Clone, Copy)]
pub struct Place(pub Option<usize>, pub usize);

const FIRST: Place = Place(None, 0);
const SECOND: Place = Place(None, 1);
const AT: Place = Place(Some(0), 1);
const SECOND_AT: Place = Place(Some(2), 3);

/// Numbers are positions of arguments.
#[derive(Clone, Copy)]
pub enum Call {
    Open {
        place: Place,
        flags: usize,
    },
    OpenHow,
    Truncate,
    Stat {
        place: Place,
        flags: Option<usize>,
    },
    StatLink,
    /// It fails if nothing is there, as `access` and `chmod` do.
    Look(Place),
    LookAtLink(Place),
    Exec(Place),
    MakeFolder(Place),
    Make(Place),
    Remove(Place),
    Rename(Place, Place),
    Link(Place, Place),
    Map,
    Ptrace,
    Bind,
    Send {
        address: usize,
    },
    SendMessage,
    /// It opens a way to files that the filter does not see.
    Escape(&'static str),
}

const MOVES_FILES: Call = Call::Escape("changes its view of the file system");

/// By their numbers on x86-64, the most frequent first.
const CALLS: &[(u32, Call)] = &[
    (262, Call::Stat { place: AT, flags: Some(3) }),
    (257, Call::Open { place: AT, flags: 2 }),
    (9, Call::Map),
    (332, Call::Stat { place: AT, flags: Some(2) }),
    (2, Call::Open { place: FIRST, flags: 1 }),
    (4, Call::Stat { place: FIRST, flags: None }),
    (6, Call::StatLink),
    (21, Call::Look(FIRST)),
    (42, Call::Send { address: 1 }),
    (44, Call::Send { address: 4 }),
    (46, Call::SendMessage),
    (49, Call::Bind),
    (59, Call::Exec(FIRST)),
    (76, Call::Look(FIRST)),
    (80, Call::Look(FIRST)),
    (82, Call::Rename(FIRST, SECOND)),
    (83, Call::MakeFolder(FIRST)),
    (84, Call::Remove(FIRST)),
    (85, Call::Truncate),
    (86, Call::Link(FIRST, SECOND)),
    (87, Call::Remove(FIRST)),
    (88, Call::Make(SECOND)),
    (89, Call::LookAtLink(FIRST)),
    (90, Call::Look(FIRST)),
    (92, Call::Look(FIRST)),
    (94, Call::LookAtLink(FIRST)),
    (101, Call::Ptrace),
    (132, Call::Look(FIRST)),
    (133, Call::Make(FIRST)),
    (137, Call::Look(FIRST)),
    (155, MOVES_FILES),
    (161, MOVES_FILES),
    (165, MOVES_FILES),
    (235, Call::Look(FIRST)),
    (254, Call::Look(SECOND)),
    (258, Call::MakeFolder(AT)),
    (259, Call::Make(AT)),
    (260, Call::Look(AT)),
    (261, Call::Look(AT)),
    (263, Call::Remove(AT)),
    (264, Call::Rename(AT, SECOND_AT)),
    (265, Call::Link(AT, SECOND_AT)),
    (266, Call::Make(Place(Some(1), 2))),
    (267, Call::LookAtLink(AT)),
    (268, Call::Look(AT)),
    (269, Call::Look(AT)),
    (280, Call::Look(AT)),
    (304, Call::Escape("opens files by handle")),
    (307, Call::SendMessage),
    (308, MOVES_FILES),
    (316, Call::Rename(AT, SECOND_AT)),
    (322, Call::Exec(AT)),
    (425, Call::Escape("uses io_uring")),
    (429, MOVES_FILES),
    (437, Call::OpenHow),
    (439, Call::Look(AT)),
    (452, Call::Look(AT)),
];

pub fn numbered(number: i64) -> Option<Call> {
    CALLS.iter().find(|(known, _)| i64::from(*known) == number).map(|(_, call)| *call)
}

pub fn reported(data: &libc::seccomp_data) -> Call {
    numbered(data.nr.into()).filter(|_| data.arch == X86_64).unwrap_or(Call::Escape("runs a 32-bit program"))
}

fn program() -> Vec<sock_filter> {
    let plain = |code: u32, k: u32| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let jump = |test: u32, k: u32, jt: u8, jf: u8| sock_filter { code: (BPF_JMP | test) as u16, jt, jf, k };
    let load = |offset: usize| plain(BPF_LD | BPF_W | BPF_ABS, offset as u32);
    let argument = |position: usize| load(16 + 8 * position);
    let (allow, report) = (plain(BPF_RET, libc::SECCOMP_RET_ALLOW), plain(BPF_RET, libc::SECCOMP_RET_USER_NOTIF));

    let mut program = vec![load(4), jump(BPF_JEQ, X86_64, 1, 0), report, load(0), jump(BPF_JGE, X32_BIT, 0, 1), report];
    for &(number, call) in CALLS {
        let body = match call {
            // That is how libc does `fstat`.
            Call::Stat { flags: Some(flags), .. } => vec![
                argument(0),
                jump(BPF_JEQ, libc::AT_FDCWD as u32, 3, 0),
                argument(flags),
                jump(BPF_JSET, libc::AT_EMPTY_PATH as u32, 0, 1),
                allow,
                report,
            ],
            Call::Map => vec![
                argument(2),
                jump(BPF_JSET, libc::PROT_EXEC as u32, 0, 2),
                argument(3),
                jump(BPF_JSET, libc::MAP_ANONYMOUS as u32, 0, 1),
                allow,
                report,
            ],
            Call::Send { address } => vec![argument(address + 1), jump(BPF_JEQ, 0, 0, 1), allow, report],
            Call::SendMessage => vec![argument(2), jump(BPF_JEQ, HANDOVER as u32, 0, 1), allow, report],
            _ => vec![report],
        };
        program.push(jump(BPF_JEQ, number, 0, body.len() as u8));
        program.extend(body);
    }
    program.push(allow);
    program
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
    #[test]
    fn kernel_releases_are_compared_as_numbers() {
        let releases = ["4.18.0-553.el8", "5.4.0-216-generic", "5.8-rc1", "5.15.0", "6.1.0-40-amd64\n"];
        assert_eq!(releases.map(super::is_too_old), [true, true, false, false, false]);
    }
}
