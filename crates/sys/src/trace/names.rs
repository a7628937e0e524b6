//! What it means to give a file another name, by renaming or linking it.

use std::io;

use super::calls::{Caller, Observer, unknown_flags};
use super::history::{Change, Use};
use super::open;
use super::resolve::{self, Reach, Resolved};
use super::table::Place;

const KNOWN_RENAME_FLAGS: u32 = libc::RENAME_NOREPLACE | libc::RENAME_EXCHANGE;

impl Observer {
    /// All that is at `source` is about to be found under another name, where it counts as the processes' own.
    fn carry(&mut self, source: &Resolved) {
        let is_folder = source.stamp.is_some_and(|stamp| stamp.is(libc::S_IFDIR));
        let is_file = source.stamp.is_some_and(|stamp| stamp.is(libc::S_IFREG));
        let is_link = source.stamp.is_some_and(|stamp| stamp.is(libc::S_IFLNK));
        if is_file {
            self.ledger.used(source, Use::Read);
            self.ledger.used(source, Use::Attributes);
            self.ledger.attempted(source, Change::Adjust, false);
        } else if is_link || source.stamp.is_none() {
            self.ledger.used(source, Use::Look);
        } else {
            self.ledger.doubt(source, if is_folder { "is a folder that it moves" } else { open::IS_SPECIAL });
        }
    }

    pub(super) fn link(&mut self, caller: Caller, from: Place, to: Place, flags: i32) -> io::Result<()> {
        let source = self.find(caller.tracee, &caller.named(from)?, flags & libc::AT_SYMLINK_FOLLOW != 0)?;
        if source.stamp.is_some_and(|stamp| stamp.is(libc::S_IFDIR)) {
            // A folder cannot have a second name.
            self.ledger.used(&source, Use::Look);
        } else {
            self.carry(&source);
            self.ledger.attempted(&source, Change::Adjust, false);
        }
        let target = self.find(caller.tracee, &caller.named(to)?, false)?;
        self.replace(&target, false);
        Ok(())
    }

    pub(super) fn rename(&mut self, caller: Caller, from: Place, to: Place, flags: u32) -> io::Result<()> {
        if flags & !KNOWN_RENAME_FLAGS != 0 {
            return Err(unknown_flags(flags.into()));
        }
        let from = caller.named(from)?;
        let to = caller.named(to)?;
        let source = self.find(caller.tracee, &from, false)?;
        self.carry(&source);
        let target = self.find(caller.tracee, &to, false)?;
        if flags & libc::RENAME_EXCHANGE != 0 {
            self.carry(&target);
        }
        let is_folder = source.stamp.is_some_and(|stamp| stamp.is(libc::S_IFDIR));
        if is_folder {
            self.ledger.needs_empty(&target);
        }
        // Between two names of one file, the call does nothing.
        self.ledger.writes_in_place(&target);
        let moves_a_file = source.reach == Reach::Whole && source.stamp.is_some_and(|stamp| stamp.is(libc::S_IFREG));
        let is_plain = flags == 0 && !resolve::names_a_folder(&from.path) && !resolve::names_a_folder(&to.path);
        self.replace(&target, moves_a_file && is_plain);
        self.replace(&source, false);
        Ok(())
    }
}
