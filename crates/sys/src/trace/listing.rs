//! What a process learns by reading a folder.

use std::collections::BTreeMap;
use std::fs::{self, FileType};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::PathStamp;

/// The type of each entry, by its name as [`entry_name`] writes it.
pub type Listing = BTreeMap<String, EntryType>;

/// The numbers are a part of stored checksums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryType {
    File = 1,
    Folder = 2,
    Link = 3,
    Pipe = 4,
    Socket = 5,
    Device = 6,
}

impl EntryType {
    pub(super) fn of(stamp: PathStamp) -> Self {
        match stamp.mode & libc::S_IFMT {
            libc::S_IFREG => Self::File,
            libc::S_IFDIR => Self::Folder,
            libc::S_IFLNK => Self::Link,
            libc::S_IFIFO => Self::Pipe,
            libc::S_IFSOCK => Self::Socket,
            _ => Self::Device,
        }
    }
}

impl From<FileType> for EntryType {
    fn from(kind: FileType) -> Self {
        match kind {
            kind if kind.is_file() => Self::File,
            kind if kind.is_dir() => Self::Folder,
            kind if kind.is_symlink() => Self::Link,
            kind if kind.is_fifo() => Self::Pipe,
            kind if kind.is_socket() => Self::Socket,
            _ => Self::Device,
        }
    }
}

/// A name that is not UTF-8 is written in hexadecimal after a slash, which no other name can hold.
pub fn entry_name(name: &std::ffi::OsStr) -> String {
    match name.to_str() {
        Some(text) => text.to_owned(),
        None => format!("/{}", hex::encode(name.as_encoded_bytes())),
    }
}

/// Fails unless every entry could be read.
pub fn entries_of(folder: &Path) -> io::Result<Listing> {
    let mut listing = Listing::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        listing.insert(entry_name(&entry.file_name()), entry.file_type()?.into());
    }
    Ok(listing)
}
