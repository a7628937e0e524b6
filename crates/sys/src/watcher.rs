//! Learns from inotify whether anything in some folders was changed.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

pub struct Watcher {
    events: File,
    changed: bool,
}

impl Watcher {
    pub fn new() -> io::Result<Self> {
        let events = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC)?.into();
        Ok(Self { events, changed: false })
    }

    /// Fails when the user's quota of watches is used up.
    pub fn watch(&self, folder: &Path) -> io::Result<()> {
        let of_files = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE;
        let of_names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        inotify::add_watch(&self.events, folder, of_files | of_names)?;
        Ok(())
    }

    /// Whether anything happened since `forget`. An error counts as something.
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
        // This empties the kernel's queue of events.
        self.has_changes();
        self.changed = false;
    }
}
