//! Landlock, which limits writes and signals without namespaces or privileges.

use std::fs::OpenOptions;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use super::sys::{owned, sys};

const WRITE_FILE: u64 = 1 << 1;
/// Removing and creating entries of every kind.
const CHANGE_FOLDER: u64 = 0b1_1111_1111 << 4;
const REFER: u64 = 1 << 13;
const TRUNCATE: u64 = 1 << 14;
const SCOPE_SIGNAL: u64 = 1 << 1;
/// The first version that can keep signals inside the sandbox.
pub const SIGNAL_VERSION: i64 = 6;
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

#[repr(C, packed)]
struct PathBeneath {
    allowed: u64,
    parent: RawFd,
}

/// 0 if the kernel has no Landlock.
pub fn version() -> i64 {
    sys!(libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1u32)).unwrap_or(0)
}

/// Rules that allow writes only under `writable`. `None` if the kernel has no Landlock.
pub fn ruleset(writable: &[PathBuf]) -> io::Result<Option<OwnedFd>> {
    let version = version();
    if version == 0 {
        return Ok(None);
    }
    let since = |first, rights| if version >= first { rights } else { 0 };
    let on_files = WRITE_FILE | since(3, TRUNCATE);
    let on_folders = on_files | CHANGE_FOLDER | since(2, REFER);
    let attributes = [on_folders, 0, since(SIGNAL_VERSION, SCOPE_SIGNAL)];
    let ruleset =
        owned(sys!(libc::syscall(libc::SYS_landlock_create_ruleset, &attributes, size_of_val(&attributes), 0u32))?
            as RawFd);
    let devices = DEVICES.iter().map(PathBuf::from).filter(|device| device.exists()).map(|device| (device, on_files));
    for (path, allowed) in
        writable.iter().map(|path| (path.clone(), if path.is_dir() { on_folders } else { on_files })).chain(devices)
    {
        let file = OpenOptions::new().read(true).custom_flags(libc::O_PATH).open(path)?;
        let rule = PathBeneath { allowed, parent: file.as_raw_fd() };
        sys!(libc::syscall(libc::SYS_landlock_add_rule, ruleset.as_raw_fd(), 1u32, &rule, 0u32))?;
    }
    Ok(Some(ruleset))
}

/// Puts the calling process under `ruleset`. It is safe to call between fork and exec.
pub fn restrict(ruleset: RawFd) -> io::Result<()> {
    sys!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1u64, 0u64, 0u64, 0u64))?;
    sys!(libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0u32)).map(drop)
}
