//! What was at a path when a call came to it.

use std::fs;
use std::io::{self, ErrorKind};
use std::mem::discriminant;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, bail};

/// The permissions that Java can tell.
const PERMISSIONS: u32 = 0o777;

/// See `Walk.java`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Found {
    Absent,
    File {
        mode: u32,
        size: u64,
    },
    Folder {
        mode: u32,
    },
    /// A pipe, a socket or a device.
    Special {
        mode: u32,
    },
    Link(String),
    /// The path led to something. Class loaders and child processes tell no more.
    Present,
}

impl Found {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(target) = text.strip_prefix("link ") {
            return Ok(Self::Link(target.into()));
        }
        Ok(match text.split(' ').collect::<Vec<_>>()[..] {
            ["absent"] => Self::Absent,
            ["present"] => Self::Present,
            ["file", mode, size] => Self::File { mode: mode.parse()?, size: size.parse()? },
            ["folder", mode] => Self::Folder { mode: mode.parse()? },
            ["special", mode] => Self::Special { mode: mode.parse()? },
            _ => bail!("unknown state of a path"),
        })
    }

    /// What is there now. A link is not followed.
    pub fn at(path: &Path) -> io::Result<Self> {
        let metadata = match fs::symlink_metadata(path) {
            Ok(metadata) => metadata,
            Err(error) if is_missing(&error) => return Ok(Self::Absent),
            Err(error) => return Err(error),
        };
        let mode = metadata.mode() & PERMISSIONS;
        Ok(if metadata.is_file() {
            Self::File { mode, size: metadata.len() }
        } else if metadata.is_dir() {
            Self::Folder { mode }
        } else if metadata.is_symlink() {
            Self::Link(fs::read_link(path)?.to_string_lossy().into_owned())
        } else {
            Self::Special { mode }
        })
    }

    pub fn has_type_of(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other)
    }

    /// Whether the two differ in nothing but a file's size.
    pub fn looks_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { mode, .. }, Self::File { mode: other_mode, .. }) => mode == other_mode,
            _ => self == other,
        }
    }

    /// Whether writing it afresh goes as it would if nothing were there.
    pub fn is_plain_output(&self) -> bool {
        match self {
            Self::File { mode, .. } => mode & 0o711 == 0o600,
            other => *other == Self::Absent,
        }
    }
}

/// Whether the error means that nothing is at the path, rather than that it cannot be told.
pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename)
        || error.raw_os_error() == Some(libc::ELOOP)
}
