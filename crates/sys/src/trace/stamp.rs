//! What is at a path at one moment.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::identity::Identity;

/// Enough of what is at a path to tell that it has changed. A folder's entries are no part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PathStamp {
    /// The type and the permissions.
    pub mode: u32,
    pub user: u32,
    pub group: u32,
    /// Whether it is a file with several hard links.
    pub has_other_names: bool,
    pub(super) inode: u64,
    size: u64,
    /// When the inode was last changed, which no program can set back. Seconds and nanoseconds.
    changed: (i64, i64),
}

impl PathStamp {
    /// `None` also if the path cannot be looked at, so this serves only to notice a change.
    pub fn at(path: &Path) -> Option<Self> {
        Self::read(path).ok()
    }

    /// A link is not followed.
    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(Self::of(&fs::symlink_metadata(path)?))
    }

    pub fn of(metadata: &Metadata) -> Self {
        let is_folder = metadata.is_dir();
        Self {
            mode: metadata.mode(),
            user: metadata.uid(),
            group: metadata.gid(),
            has_other_names: !is_folder && metadata.nlink() > 1,
            inode: metadata.ino(),
            size: if is_folder { 0 } else { metadata.len() },
            changed: if is_folder { (0, 0) } else { (metadata.ctime(), metadata.ctime_nsec()) },
        }
    }

    pub fn is(self, kind: libc::mode_t) -> bool {
        self.mode & libc::S_IFMT == kind
    }

    pub fn is_file(self) -> bool {
        self.is(libc::S_IFREG)
    }

    pub fn is_folder(self) -> bool {
        self.is(libc::S_IFDIR)
    }

    pub fn is_link(self) -> bool {
        self.is(libc::S_IFLNK)
    }

    pub fn is_socket(self) -> bool {
        self.is(libc::S_IFSOCK)
    }

    /// Whether it is just what this user would get by writing to a path where nothing is, but for its bytes.
    pub fn is_usual_file(self) -> bool {
        let own = Identity::own();
        let is_users = self.user == own.user && self.group == own.group;
        let has_usual_mode = own.usual_permissions().is_some_and(|usual| self.mode == libc::S_IFREG | usual);
        is_users && has_usual_mode && self.mode & 0o600 == 0o600 && !self.has_other_names
    }

    /// Whether it is a folder to which this user can surely add an entry.
    pub(super) fn takes_entries(self) -> bool {
        // The rights to write and to search: the owner's, or else both those of the group and those of all others.
        let needed = if self.user == Identity::own().user { 0o300 } else { 0o033 };
        self.is_folder() && self.mode & needed == needed
    }
}
