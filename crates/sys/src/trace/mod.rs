//! Learns what a tree of processes takes from the file system, and which functions it enters.
//!
//! A seccomp filter reports each system call that the `table` does not know to be harmless. `calls` works out which
//! paths a call is about, and the `ledger` keeps a `history` of each, which says what was taken from it.
//!
//! ptrace does the rest: it keeps a signal from failing a reported call, and sets the probes. A process that needs
//! ptrace for itself, as LeakSanitizer does, is let go, and the filter alone follows it from there.
//!
//! There are two ways in: [`Tracer`] runs commands and returns their output, and [`exec_traced`] becomes a command.

mod attributes;
mod calls;
mod filter;
mod history;
mod identity;
mod in_place;
mod interpreter;
mod ledger;
mod listener;
mod listing;
mod names;
mod network;
mod open;
mod probes;
mod resolve;
mod session;
mod sockets;
mod stamp;
mod table;
mod tracee;
mod tracer;
#[cfg(target_arch = "x86_64")]
mod x86_64;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sievert_model::record::Checksum;

pub use self::attributes::attributes_of;
pub use self::history::CHANGED_DURING_THE_RUN;
pub use self::identity::Identity;
pub use self::in_place::{exec_traced, exec_with_probes};
pub use self::listing::{Listing, entries_of};
pub use self::probes::Entries;
pub use self::stamp::PathStamp;
pub use self::tracer::{Tracer, serve};
use crate::content::file_checksum;
pub use crate::content::{file_checksum as bytes_of, link_checksum as text_of};
use crate::run::End;

/// Every path is absolute, UTF-8, and free of links but for its last name.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    /// What the processes took from the file system as it was before they started. A path may be there several times.
    pub inputs: Vec<Input>,
    /// What they wrote and left behind, or deleted.
    pub outputs: Vec<PathBuf>,
    /// Those of the outputs that are there, and wholly their work. A folder stands for all that is in it.
    pub made: Vec<PathBuf>,
    /// Whether they made a file or asked for the umask.
    pub uses_umask: bool,
    /// How the command ended, if it was traced in place.
    pub end: Option<End>,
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
    pub stamp: Option<PathStamp>,
    /// The checksum of a link's text, or of the bytes that a file had if they count and the processes then touched it.
    pub content: Option<Checksum>,
    /// Whether the processes tried to change it.
    pub is_touched: bool,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// It is a folder on the way to another path.
    Pass,
    /// Only whether it exists, what it is, what the user may do with it, and where it leads if it is a link.
    Look,
    /// Its type, its owners and all its permissions.
    Mode,
    /// It was written or replaced. That goes the same way whether nothing or a usual file is there.
    Output,
    /// A file was read, or asked for its size and times, which stand in for its content. Its mode counts too.
    Read,
    /// The kernel or the dynamic loader read it, and nothing else did.
    Load,
    /// The entries that a folder had.
    List(Listing),
    /// Whether a folder had no entries.
    Empty(bool),
    /// The checksum of its extended attributes.
    Attributes(Checksum),
    /// What was taken from it cannot be told. The text follows the path and "which".
    Unknown(String),
}

impl Input {
    /// Whether what was found holds for the whole run, as far as others than the processes are concerned. Bytes that
    /// count must also be the same again, since their checksums are taken from the file.
    pub fn is_unchanged(&self) -> bool {
        let now = PathStamp::at(&self.path);
        if now == self.stamp {
            return true;
        }
        let needs_bytes = matches!(self.access, Access::Read | Access::Load);
        if needs_bytes {
            // The processes may have changed it and put it back.
            return self.is_touched && now.is_some_and(PathStamp::is_file) && self.has_same_bytes();
        }
        if self.is_touched {
            return true;
        }
        match (self.stamp, now) {
            // A link that has changed may lead elsewhere. Of anything else, only the mode counts.
            (Some(then), Some(now)) => !then.is_link() && then.mode == now.mode,
            _ => false,
        }
    }

    fn has_same_bytes(&self) -> bool {
        self.content.is_some_and(|then| file_checksum(&self.path).is_ok_and(|now| now == then))
    }
}
