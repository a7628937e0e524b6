//! Learns from inotify whether any process opens, runs or loads one of some files. It costs those processes nothing.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::event::{Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use crate::readiness::readable;

pub struct Tripwire {
    events: File,
    /// By watch descriptor.
    paths: HashMap<i32, PathBuf>,
}

impl Tripwire {
    /// Fails if the user's quota of watches is used up, or the file system reports nothing.
    pub fn on<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> io::Result<Self> {
        let events = File::from(inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC)?);
        let mut paths = HashMap::new();
        for path in files {
            let watch = inotify::add_watch(&events, path, WatchFlags::OPEN)?;
            paths.insert(watch, path.clone());
        }
        let tripwire = Self { events, paths };
        // Silence proves nothing until the tripwire has been seen to work.
        if let Some(path) = tripwire.paths.values().next() {
            File::open(path)?;
            if tripwire.take()?.is_none() {
                return Err(io::Error::other("the file system does not report which files are opened"));
            }
        }
        Ok(tripwire)
    }

    /// Whether anything has happened to the files since `take`. An error counts as something.
    pub fn has_fired(&self) -> bool {
        let no_wait = Timespec::default();
        poll(&mut [readable(&self.events)], Some(&no_wait)) != Ok(0)
    }

    /// The first file to which anything has happened since the last call.
    pub fn take(&self) -> io::Result<Option<&Path>> {
        let mut first = None;
        // The event of a watched file carries no name, so each read returns exactly one.
        let mut event = [0; size_of::<libc::inotify_event>()];
        loop {
            match (&self.events).read(&mut event) {
                Ok(_) => {
                    // An event starts with its watch descriptor.
                    let watch = i32::from_ne_bytes([event[0], event[1], event[2], event[3]]);
                    first = first.or(self.paths.get(&watch));
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(first.map(PathBuf::as_path)),
                Err(error) => return Err(error),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_fires_when_a_file_is_opened_and_not_when_it_is_only_looked_at() {
        let folder = tempfile::tempdir().unwrap();
        let files = ["a", "b"].map(|name| folder.path().join(name));
        for file in &files {
            std::fs::write(file, "").unwrap();
        }
        let tripwire = Tripwire::on(&files).unwrap();
        files[0].metadata().unwrap();
        assert!(!tripwire.has_fired());
        File::open(&files[1]).unwrap();
        assert!(tripwire.has_fired());
        assert_eq!(tripwire.take().unwrap(), Some(files[1].as_path()));
        assert!(!tripwire.has_fired());
    }

    #[test]
    fn a_file_that_cannot_be_watched_is_an_error() {
        assert!(Tripwire::on(&[PathBuf::from("/nowhere/a")]).is_err());
    }
}
