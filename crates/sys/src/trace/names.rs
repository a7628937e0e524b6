//! What it means to give a file another name, by renaming or linking it.

use std::io;

use super::calls::{CallingThread, Observer, unknown_flags};
use super::history::{AttemptedChange, Sight, Use};
use super::resolve::{self, LastLink, PathReach, Resolved};
use super::table::PathArguments;
use super::{PathStamp, open};

const KNOWN_RENAME_FLAGS: u32 = libc::RENAME_NOREPLACE | libc::RENAME_EXCHANGE;

impl Observer {
    /// All that is at `source` is about to be found under another name, where it counts as the processes' own.
    fn carry(&mut self, source: &Resolved) {
        let is_folder = source.stamp.is_some_and(PathStamp::is_folder);
        let is_file = source.stamp.is_some_and(PathStamp::is_file);
        let is_link = source.stamp.is_some_and(PathStamp::is_link);
        if is_file {
            self.ledger.used(source, Use::Read);
            self.ledger.used(source, Use::Attributes);
            self.ledger.attempted(source, AttemptedChange::Adjust, Sight::Seeing);
        } else if is_link || source.stamp.is_none() {
            self.ledger.used(source, Use::Look);
        } else {
            self.ledger.doubt(source, if is_folder { "is a folder that it moves" } else { open::IS_SPECIAL });
        }
    }

    pub(super) fn link(
        &mut self,
        caller: CallingThread,
        from: PathArguments,
        to: PathArguments,
        flags: i32,
    ) -> io::Result<()> {
        let last_link = if flags & libc::AT_SYMLINK_FOLLOW == 0 { LastLink::Keep } else { LastLink::Follow };
        let source = self.find(caller.tracee, &caller.named(from)?, last_link)?;
        if source.stamp.is_some_and(PathStamp::is_folder) {
            // A folder cannot have a second name.
            self.ledger.used(&source, Use::Look);
        } else {
            self.carry(&source);
            self.ledger.attempted(&source, AttemptedChange::Adjust, Sight::Seeing);
        }
        let target = self.find(caller.tracee, &caller.named(to)?, LastLink::Keep)?;
        self.replace(&target, Sight::Seeing);
        Ok(())
    }

    pub(super) fn rename(
        &mut self,
        caller: CallingThread,
        from: PathArguments,
        to: PathArguments,
        flags: u32,
    ) -> io::Result<()> {
        if flags & !KNOWN_RENAME_FLAGS != 0 {
            return Err(unknown_flags(flags.into()));
        }
        let from = caller.named(from)?;
        let to = caller.named(to)?;
        let source = self.find(caller.tracee, &from, LastLink::Keep)?;
        self.carry(&source);
        let target = self.find(caller.tracee, &to, LastLink::Keep)?;
        if flags & libc::RENAME_EXCHANGE != 0 {
            self.carry(&target);
        }
        let is_folder = source.stamp.is_some_and(PathStamp::is_folder);
        if is_folder {
            self.ledger.needs_empty(&target);
        }
        // Between two names of one file, the call does nothing.
        self.ledger.writes_in_place(&target);
        let moves_a_file = source.reach == PathReach::Whole && source.stamp.is_some_and(PathStamp::is_file);
        let is_plain = flags == 0 && !resolve::names_a_folder(&from.path) && !resolve::names_a_folder(&to.path);
        self.replace(&target, if moves_a_file && is_plain { Sight::Blind } else { Sight::Seeing });
        self.replace(&source, Sight::Seeing);
        Ok(())
    }
}
