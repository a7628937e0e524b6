//! Learns what a tree of processes takes from the file system, and which functions it enters.
//!
//! A seccomp filter reports the system calls that name a path or an address. ptrace does the rest: it keeps a signal
//! from failing a reported call, and sets the probes. A process that needs ptrace for itself, as LeakSanitizer does,
//! is let go, and the filter alone follows it from there.
//!
//! There are two ways in: [`Tracer`] runs commands and returns their output, and [`exec_traced`] becomes a command.

mod calls;
mod filter;
mod identity;
mod in_place;
mod ledger;
mod listing;
mod network;
mod probes;
mod resolve;
mod session;
mod tracee;
mod tracer;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::identity::Identity;
pub use self::in_place::{exec_traced, exec_with_probes};
pub use self::listing::{Listing, entries_of};
pub use self::probes::Entries;
pub use self::tracer::{Tracer, serve};

/// Every path is absolute, UTF-8, and free of links but for its last name.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    /// What the processes used and had not made themselves.
    pub inputs: Vec<Input>,
    /// What they wrote and left behind, or deleted.
    pub outputs: Vec<PathBuf>,
    /// By program or library: the file offsets of the functions that were entered. `None` if any may have been.
    pub images: BTreeMap<PathBuf, Option<BTreeSet<u64>>>,
    /// The images that were in one process together, in the order of loading.
    pub processes: BTreeSet<Vec<PathBuf>>,
    /// Why the trace is not complete. Each ends a sentence that starts with "it".
    pub gaps: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Input {
    pub path: PathBuf,
    pub access: Access,
    /// What was there at the first access; `None` if nothing was.
    pub stamp: Option<Stamp>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// Only whether it exists, what it is, and where it leads if it is a link.
    Look,
    /// A file was read, or asked for its size and times, which stand in for its content.
    Read,
    /// The kernel or the dynamic loader read it, and nothing else did.
    Load,
    /// The names that a folder held, with the processes' own changes applied.
    List(Listing),
}

/// Enough of what is at a path to tell that it has changed. A folder's entries are no part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    mode: u32,
    inode: u64,
    size: u64,
    /// Of the inode, which no program can set back.
    changed: (i64, i64),
}

impl Stamp {
    pub fn at(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().as_ref().map(Self::of)
    }

    fn of(metadata: &Metadata) -> Self {
        let (size, changed) = match metadata.is_dir() {
            true => Default::default(),
            false => (metadata.len(), (metadata.ctime(), metadata.ctime_nsec())),
        };
        Self { mode: metadata.mode(), inode: metadata.ino(), size, changed }
    }

    fn is(self, kind: libc::mode_t) -> bool {
        self.mode & libc::S_IFMT == kind
    }
}

impl Input {
    /// Whether the access would find what it found then.
    pub fn is_unchanged(&self) -> bool {
        match (self.stamp, Stamp::at(&self.path)) {
            (Some(then), Some(now)) if self.access == Access::Look && !then.is(libc::S_IFLNK) => then.mode == now.mode,
            (then, now) => then == now,
        }
    }
}
