//! Learns from inotify whether anything in some folders was changed.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::Path;

use super::sys::{c_path, owned, sys};

const CHANGES: u32 =
    libc::IN_MODIFY | libc::IN_ATTRIB | libc::IN_CLOSE_WRITE | libc::IN_CREATE | libc::IN_DELETE | libc::IN_MOVE;

pub struct Watcher {
    events: File,
    changed: bool,
}

impl Watcher {
    pub fn new() -> io::Result<Self> {
        let events = owned(sys!(libc::inotify_init1(libc::IN_NONBLOCK | libc::IN_CLOEXEC))?).into();
        Ok(Self { events, changed: false })
    }

    /// Fails when the user's quota of watches is used up.
    pub fn watch(&self, folder: &Path) -> io::Result<()> {
        let folder = c_path(folder)?;
        sys!(libc::inotify_add_watch(self.events.as_raw_fd(), folder.as_ptr(), CHANGES)).map(drop)
    }

    /// Whether anything happened since `forget`.
    pub fn has_changes(&mut self) -> bool {
        loop {
            match self.events.read(&mut [0; 4096]) {
                Ok(_) => self.changed = true,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return self.changed,
                Err(_) => return true,
            }
        }
    }

    pub fn forget(&mut self) {
        self.has_changes();
        self.changed = false;
    }
}
