//! Whose rights this process has and which modes its new files get, and so those of the tests that it starts.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use crate::procfs;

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
            let user = rustix::process::geteuid().as_raw();
            let group = rustix::process::getegid().as_raw();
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
pub(super) fn umask_in(status: &Path) -> io::Result<u32> {
    let text = procfs::read(status)?;
    let digits = procfs::field(&text, "Umask").ok_or(io::ErrorKind::NotFound)?;
    u32::from_str_radix(digits, 8).map_err(io::Error::other)
}
