//! What opening a file means, flag by flag.

use std::io;
use std::path::Path;

use super::PathStamp;
use super::calls::{CallingThread, Observer, unknown_flags};
use super::history::{AttemptedChange, Sight, Use};
use super::identity::Identity;
use super::resolve::{LastLink, PathReach, Resolved, is_virtual, names_a_folder};
use super::table::PathArguments;
use super::tracee::Tracee;

/// Follows a path and "which".
pub const IS_SPECIAL: &str = "is a pipe or a device";

/// The kernel's own value. In libc it is 0 on this processor.
const O_LARGEFILE: i32 = 0o100000;

/// What `execve` opens with. The kernel ignores it in other calls.
const FMODE_EXEC: i32 = 0x20;

/// These change only how the descriptor behaves.
const HARMLESS_FLAGS: i32 = libc::O_APPEND
    | libc::O_ASYNC
    | libc::O_CLOEXEC
    | libc::O_DIRECT
    | libc::O_NOATIME
    | libc::O_NOCTTY
    | libc::O_NONBLOCK
    | libc::O_SYNC
    | O_LARGEFILE
    | FMODE_EXEC;
const RECORDED_FLAGS: i32 = libc::O_ACCMODE
    | libc::O_CREAT
    | libc::O_EXCL
    | libc::O_TRUNC
    | libc::O_NOFOLLOW
    | libc::O_PATH
    | libc::O_DIRECTORY
    | libc::O_TMPFILE;

/// These only make `openat2` fail at some of what lies on the way, all of which is recorded.
const RESTRICTIONS: u64 = libc::RESOLVE_NO_XDEV
    | libc::RESOLVE_NO_MAGICLINKS
    | libc::RESOLVE_NO_SYMLINKS
    | libc::RESOLVE_BENEATH
    | libc::RESOLVE_CACHED;

/// They bring nothing in from outside but randomness and the terminal, if there is one.
const HARMLESS_DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// As `struct open_how`.
#[derive(Clone, Copy)]
pub struct How {
    flags: i32,
    mode: u32,
    resolve: u64,
}

impl How {
    pub fn new(flags: i32, mode: u64) -> Self {
        Self { flags, mode: mode as u32, resolve: 0 }
    }

    pub fn read(tracee: Tracee, address: u64) -> io::Result<Self> {
        let field = |position: u64| tracee.word(address.wrapping_add(8 * position));
        let flags = field(0)?;
        let flags = i32::try_from(flags).map_err(|_| unknown_flags(flags))?;
        Ok(Self { flags, mode: field(1)? as u32, resolve: field(2)? })
    }

    fn has(self, flags: i32) -> bool {
        self.flags & flags == flags
    }

    fn is_exclusive(self) -> bool {
        self.has(libc::O_CREAT | libc::O_EXCL) && !self.has(libc::O_PATH)
    }

    fn reads(self) -> bool {
        self.flags & libc::O_ACCMODE != libc::O_WRONLY
    }

    fn writes(self) -> bool {
        self.flags & libc::O_ACCMODE != libc::O_RDONLY
    }
}

impl Observer {
    /// Returns whether the call may wait for long.
    pub(super) fn open(&mut self, caller: CallingThread, place: PathArguments, how: How) -> io::Result<bool> {
        if how.flags & !(HARMLESS_FLAGS | RECORDED_FLAGS) != 0 {
            return Err(unknown_flags(how.flags as u64));
        }
        if how.resolve & !(RESTRICTIONS | libc::RESOLVE_IN_ROOT) != 0 {
            return Err(unknown_flags(how.resolve));
        }
        let named = caller.named(place)?;
        if named.path.as_os_str().is_empty() {
            return Ok(false);
        }
        let last_link = if how.has(libc::O_NOFOLLOW) || how.is_exclusive() { LastLink::Keep } else { LastLink::Follow };
        let found = if how.resolve & libc::RESOLVE_IN_ROOT == 0 {
            self.find(caller.tracee, &named, last_link)?
        } else {
            self.find_in_root(caller.tracee, &named, last_link)?
        };
        let is = |kind: fn(PathStamp) -> bool| found.stamp.is_some_and(kind);

        if how.has(libc::O_PATH) {
            self.ledger.used(&found, Use::Stat);
        } else if how.has(libc::O_TMPFILE) {
            self.ledger.uses_umask = true;
            self.ledger.used(&found, Use::Look);
        } else if found.reach != PathReach::Whole || is(PathStamp::is_link) || is(PathStamp::is_socket) {
            // The call fails.
            self.ledger.used(&found, Use::Look);
        } else if how.is_exclusive() {
            self.ledger.attempted(&found, AttemptedChange::Replace, Sight::Seeing);
        } else if is(PathStamp::is_folder) {
            self.ledger.used(&found, if how.writes() { Use::Look } else { Use::Read });
        } else if how.has(libc::O_DIRECTORY) || (found.stamp.is_none() && !how.has(libc::O_CREAT)) {
            // The call fails.
            self.ledger.used(&found, Use::Look);
        } else if found.stamp.is_none() || is(PathStamp::is_file) {
            self.open_file(caller, &found, how, &named.path)?;
        } else {
            self.open_special(&found);
            return Ok(true);
        }
        Ok(false)
    }

    /// For a regular file, which is there or is about to be made. `given` is the path as the call gave it.
    fn open_file(&mut self, caller: CallingThread, found: &Resolved, how: How, given: &Path) -> io::Result<()> {
        let empties = how.has(libc::O_TRUNC);
        if how.reads() && !empties {
            self.ledger.used(found, if caller.is_loader { Use::Load } else { Use::Read });
        }
        if !empties && !how.writes() && found.stamp.is_some() {
            return Ok(());
        }
        // A slash at the end of the path, or of a link's text, has the call fail in either case.
        let is_direct = !names_a_folder(given) && found.passed.iter().all(|(_, stamp)| stamp.is_folder());
        let may_be_blind = how.has(libc::O_CREAT) && how.resolve == 0 && is_direct;
        let is_blind = may_be_blind && self.ledger.may_be_input(&found.path) && makes_usual_file(caller, how)?;
        let change = if empties { AttemptedChange::Empty } else { AttemptedChange::Amend };
        self.ledger.attempted(found, change, if is_blind { Sight::Blind } else { Sight::Seeing });
        Ok(())
    }

    /// For a pipe or a device.
    fn open_special(&mut self, found: &Resolved) {
        if !is_virtual(&found.path) {
            self.ledger.doubt(found, IS_SPECIAL);
            return;
        }
        self.ledger.used(found, Use::Look);
        if !HARMLESS_DEVICES.iter().any(|device| found.path.starts_with(device)) {
            self.ledger.gaps.insert(format!("opens the device {}", found.path.display()));
        }
    }
}

/// Whether the file would get the usual permissions, if the call made it.
fn makes_usual_file(caller: CallingThread, how: How) -> io::Result<bool> {
    let permissions = how.mode & 0o7777 & !caller.tracee.umask()?;
    Ok(Identity::own().usual_permissions() == Some(permissions))
}
