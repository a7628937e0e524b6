//! What the processes did to one path, and so what they took from it as it was before they started.
//!
//! The tracer hears of a call before the kernel makes it, and never of its result. So a change is only an attempt,
//! until a later look at the path shows that it took place.

use std::io;
use std::path::Path;

use sievert_model::record::Checksum;

use super::attributes::attributes_of;
use super::listing::Listing;
use super::{Access, Input, PathStamp};
use crate::content::{file_checksum, link_checksum};

/// What a call learns of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    /// It is a folder on the way to another path.
    Pass,
    /// Whether it exists, what it is, and what the user may do with it.
    Look,
    /// Its mode, size and times.
    Stat,
    /// The kernel or the dynamic loader reads it as code.
    Load,
    /// Its bytes, or a folder's listing.
    Read,
    Attributes,
}

/// What a call tries to do to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttemptedChange {
    /// The bytes stay, while the mode, the owner, the times, the attributes or the number of names change.
    Adjust,
    /// It is written in part, so what was there before still shows.
    Amend,
    /// The bytes go, and the mode stays.
    Empty,
    /// It is made, removed, or replaced by something else.
    Replace,
}

/// Whether an attempt to change a path can tell what was there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// The call goes the same way whether nothing or a usual file is there. See [`PathStamp::is_usual_file`].
    Blind,
    Seeing,
}

/// How much of what was first at the path is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Original,
    /// An attempt was made to empty it when it had this stamp.
    Emptying(Option<PathStamp>),
    Emptied,
    Amended,
    Replaced,
}

/// What the processes have taken from the original.
#[derive(Default)]
struct Taken {
    passage: bool,
    existence: bool,
    /// That a write finds either nothing or a usual file.
    output: bool,
    /// Its size and times, which stand in for its bytes unless it is a program that is also loaded.
    status: bool,
    code: bool,
    bytes: bool,
    attributes: Option<Checksum>,
    entries: Option<Listing>,
    is_empty: Option<bool>,
}

pub struct TraceHistory {
    /// What was at the path when the processes first came to it.
    first: Option<PathStamp>,
    /// The text of the original link, or the bytes of the original file if they were needed and about to change.
    content: Option<Checksum>,
    state: State,
    taken: Taken,
    was_attempted: bool,
    may_be_replaced: bool,
    /// A descriptor may be open through which it is written.
    was_amended: bool,
    /// The first thing done to it was a write that goes the same way whether or not a usual file is there.
    is_blind: bool,
    /// Why it cannot be told what the processes took. This follows the path and "which".
    doubt: Option<String>,
}

pub const CHANGED_DURING_THE_RUN: &str = "changed during the run";

impl TraceHistory {
    pub fn new(path: &Path, first: Option<PathStamp>) -> Self {
        let mut history = Self {
            first,
            content: None,
            state: State::Original,
            taken: Taken::default(),
            was_attempted: false,
            may_be_replaced: false,
            was_amended: false,
            is_blind: false,
            doubt: None,
        };
        if history.was_link() {
            history.content = history.checked(link_checksum(path));
        }
        history
    }

    pub fn first(&self) -> Option<PathStamp> {
        self.first
    }

    pub fn was_attempted(&self) -> bool {
        self.was_attempted
    }

    /// Whether nothing is left of the original. It is as of the last call of [`Self::settle`].
    pub fn is_replaced(&self) -> bool {
        self.state == State::Replaced
    }

    /// Whether all the bytes that are there now are the processes' own.
    pub fn is_made(&self) -> bool {
        self.first.is_none() || matches!(self.state, State::Replaced | State::Emptied)
    }

    /// Whether the run would have been the same with a usual file here as it was with nothing.
    pub fn was_made_blindly(&self) -> bool {
        self.first.is_none() && self.is_blind && !self.taken.existence && !self.needs_bytes()
    }

    /// Only the first reason is kept.
    pub fn doubt(&mut self, reason: impl Into<String>) {
        self.doubt.get_or_insert(reason.into());
    }

    fn was_file(&self) -> bool {
        self.first.is_some_and(PathStamp::is_file)
    }

    fn was_folder(&self) -> bool {
        self.first.is_some_and(PathStamp::is_folder)
    }

    fn was_link(&self) -> bool {
        self.first.is_some_and(PathStamp::is_link)
    }

    fn needs_bytes(&self) -> bool {
        self.taken.status || self.taken.code || self.taken.bytes
    }

    /// What the tracer fails to read makes the path doubtful.
    fn checked<T>(&mut self, read: io::Result<T>) -> Option<T> {
        read.inspect_err(|error| self.doubt(format!("cannot be read ({error})"))).ok()
    }

    /// Learns from what is at the path `now` which attempts have succeeded.
    pub fn settle(&mut self, now: Option<PathStamp>) {
        let inode = |stamp: Option<PathStamp>| stamp.map(|stamp| stamp.inode);
        if !self.was_attempted {
            // Someone else is at work, and may yet put things back as they were.
            if now.map(|stamp| stamp.mode) != self.first.map(|stamp| stamp.mode) {
                self.doubt(CHANGED_DURING_THE_RUN);
            }
            return;
        }
        if let State::Emptying(before) = self.state {
            self.state = if now == before { State::Original } else { State::Emptied };
        }
        // A file that a write has made stands for the one that the write would otherwise have found.
        let was_made_by_write = self.first.is_none() && self.state != State::Original;
        let is_gone = if was_made_by_write { now.is_none() } else { inode(now) != inode(self.first) };
        if self.may_be_replaced && is_gone {
            self.state = State::Replaced;
        }
    }

    /// Notes what a call takes from the path, at which `now` is found.
    pub fn used(&mut self, path: &Path, now: Option<PathStamp>, how: Use) {
        if self.state == State::Replaced {
            return;
        }
        let is_written_blindly = self.is_blind && self.state != State::Original && now.is_some();
        match how {
            Use::Pass => self.taken.passage = true,
            Use::Attributes if self.taken.attributes.is_none() => {
                let original = if self.first.is_some() { attributes_of(path) } else { Ok(Checksum::ABSENT) };
                self.taken.attributes = self.checked(original);
                self.taken.existence |= !is_written_blindly;
            }
            Use::Look | Use::Attributes => self.taken.existence |= !is_written_blindly,
            // Its mode is a part of what the write has assumed.
            _ if self.state == State::Emptied => {}
            Use::Stat => self.taken.status = true,
            Use::Load => self.taken.code = true,
            Use::Read => self.taken.bytes = true,
        }
        if self.was_attempted {
            self.keep_bytes(path, now);
        }
    }

    /// Notes a look through a descriptor, whose opening has recorded all but what a write has left unread.
    pub fn measured(&mut self, path: &Path, now: Option<PathStamp>) {
        if self.was_amended {
            self.taken.status = true;
            self.keep_bytes(path, now);
        }
    }

    /// Takes the checksum of the original's bytes, if they matter, while it still has them.
    fn keep_bytes(&mut self, path: &Path, now: Option<PathStamp>) {
        if !self.needs_bytes() || !self.was_file() || self.content.is_some() {
            return;
        }
        let is_only_adjusted = self.was_attempted && self.state == State::Original && now.is_some();
        if now == self.first || is_only_adjusted {
            self.content = self.checked(file_checksum(path));
        } else {
            self.doubt(CHANGED_DURING_THE_RUN);
        }
    }

    /// Notes a call that is about to try `change`.
    pub fn attempted(&mut self, path: &Path, now: Option<PathStamp>, change: AttemptedChange, sight: Sight) {
        if self.state == State::Replaced {
            return;
        }
        let is_blind = sight == Sight::Blind && now.is_none_or(PathStamp::is_usual_file);
        if is_blind && !self.was_attempted {
            self.is_blind = true;
        }
        if !is_blind {
            self.used(path, now, Use::Look);
        }
        self.keep_bytes(path, now);
        self.was_attempted = true;
        let is_file = self.first.is_none() || self.was_file();
        self.taken.output |= is_blind || (is_file && change != AttemptedChange::Replace);
        match (change, self.state) {
            (AttemptedChange::Replace, _) => self.may_be_replaced = true,
            (AttemptedChange::Amend, State::Original) if is_file => {
                self.state = State::Amended;
                self.was_amended = true;
            }
            (AttemptedChange::Empty, State::Original) if is_file => self.state = State::Emptying(now),
            _ => {}
        }
    }

    /// Whether it is the original folder, and its entries are yet to be noted.
    pub fn lacks_entries(&self) -> bool {
        self.state != State::Replaced && self.was_folder() && self.taken.entries.is_none()
    }

    pub fn listed(&mut self, entries: io::Result<Listing>) {
        self.taken.entries = self.checked(entries);
    }

    pub fn asked_if_empty(&mut self, entries: io::Result<Listing>) {
        self.taken.is_empty = self.checked(entries).map(|entries| entries.is_empty());
    }

    pub fn entries(&self) -> Option<&Listing> {
        self.taken.entries.as_ref()
    }

    /// All that the processes took from the path. `entries` are those of a folder that they listed.
    pub fn inputs(&self, path: &Path, entries: Option<Listing>) -> Vec<Input> {
        let taken = &self.taken;
        let mut accesses = Vec::new();
        if let Some(doubt) = &self.doubt {
            accesses.push(Access::Unknown(doubt.clone()));
        } else if self.was_file() && self.needs_bytes() {
            let is_only_loaded = taken.code && !taken.bytes;
            accesses.push(if is_only_loaded { Access::Load } else { Access::Read });
            if is_only_loaded && taken.status {
                accesses.push(Access::Mode);
            }
        } else if self.first.is_some() && !self.was_link() && self.needs_bytes() {
            accesses.push(Access::Mode);
        } else if taken.existence || self.needs_bytes() {
            accesses.push(Access::Look);
        } else if taken.passage {
            accesses.push(Access::Pass);
        }
        // Where nothing was and that counts, there is no more to say.
        let is_known_absent = self.first.is_none() && !accesses.is_empty();
        if taken.output && !is_known_absent {
            accesses.push(Access::Output);
        }
        accesses.extend(taken.attributes.map(Access::Attributes));
        accesses.extend(taken.is_empty.map(Access::Empty));
        accesses.extend(entries.map(Access::List));
        let input = |access| Input {
            path: path.to_owned(),
            access,
            stamp: self.first,
            content: self.content,
            is_touched: self.was_attempted,
        };
        accesses.into_iter().map(input).collect()
    }
}
