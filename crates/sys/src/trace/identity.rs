//! Whose rights this process has and which modes its new files get, and so those of the tests that it starts.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub struct Identity {
    pub user: u32,
    pub group: u32,
    /// `None` if it cannot be read.
    pub umask: Option<u32>,
}

impl Identity {
    pub fn own() -> Self {
        static OWN: LazyLock<Identity> = LazyLock::new(|| {
            // SAFETY: these calls take no arguments, and cannot fail.
            let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
            // The system call cannot read it without changing it, which other threads would notice.
            let umask = umask_in(Path::new("/proc/self/status")).ok();
            Identity { user, group, umask }
        });
        *OWN
    }

    /// The permissions that a new file gets when its maker asks for nothing special.
    pub fn usual_permissions(self) -> Option<u32> {
        self.umask.map(|umask| 0o666 & !umask)
    }
}

/// `status` is a process's file of that name under `/proc`.
pub fn umask_in(status: &Path) -> io::Result<u32> {
    let bytes = fs::read(status)?;
    let text = String::from_utf8_lossy(&bytes);
    let digits = text.lines().find_map(|line| line.strip_prefix("Umask:")).ok_or(io::ErrorKind::NotFound)?;
    u32::from_str_radix(digits.trim(), 8).map_err(io::Error::other)
}
