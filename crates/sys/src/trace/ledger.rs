//! What the processes did to each path, and so what they took from the file system as they found it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::history::{AttemptedChange, Sight, TraceHistory, Use};
use super::listing::{EntryType, Listing, entries_of, entry_name};
use super::resolve::{PathReach, Resolved, is_virtual};
use super::{Access, Input, PathStamp, Trace};

#[derive(Default)]
pub struct TraceLedger {
    paths: HashMap<OsString, TraceHistory>,
    /// The folders that the processes made. Nothing in them comes from outside.
    own_folders: HashSet<OsString>,
    /// By folder: the paths in it that the processes have tried to change.
    attempts: HashMap<OsString, Vec<PathBuf>>,
    /// The inodes of files that had several names before the processes came.
    shared: HashSet<u64>,
    /// Whether any file was opened for writing with its old bytes left in it.
    pub has_amended: bool,
    pub uses_umask: bool,
    /// Whether a process has become another user, for whom other permissions decide.
    pub has_other_user: bool,
    pub gaps: BTreeSet<String>,
}

/// An entry of a folder that the processes have tried to change.
struct AttemptedEntry<'a> {
    path: &'a Path,
    /// As a [`Listing`] has it.
    name: String,
    history: &'a TraceHistory,
}

impl TraceLedger {
    fn is_in_own_folder(&self, path: &Path) -> bool {
        !self.own_folders.is_empty() && path.ancestors().any(|folder| self.own_folders.contains(folder.as_os_str()))
    }

    /// Whether the processes put there what was at `path` when it was last noted.
    pub fn is_own(&self, path: &Path) -> bool {
        self.is_in_own_folder(path) || self.paths.get(path.as_os_str()).is_some_and(TraceHistory::is_replaced)
    }

    /// Whether what is at `path` may come from outside.
    pub fn may_be_input(&self, path: &Path) -> bool {
        !is_virtual(path) && !self.is_own(path)
    }

    /// The history of a path at which `now` is found, unless that cannot come from outside.
    fn history(&mut self, path: &Path, now: Option<PathStamp>) -> Option<&mut TraceHistory> {
        if is_virtual(path) || self.is_in_own_folder(path) {
            return None;
        }
        let history = self.paths.entry(path.into()).or_insert_with(|| {
            if let Some(stamp) = now.filter(|stamp| stamp.has_other_names) {
                self.shared.insert(stamp.inode);
            }
            TraceHistory::new(path, now)
        });
        history.settle(now);
        if history.is_replaced() && now.is_some_and(PathStamp::is_folder) {
            self.own_folders.insert(path.into());
        }
        Some(history)
    }

    fn note(&mut self, path: &Path, now: Option<PathStamp>, how: Use) {
        let Some(history) = self.history(path, now) else { return };
        history.used(path, now, how);
        if how == Use::Read && history.lacks_entries() {
            let entries = self.original_entries(path);
            self.history(path, now).expect("found above").listed(entries);
        }
    }

    /// Notes the way to a path. Returns whether the call gets to the end of it.
    fn pass(&mut self, found: &Resolved) -> bool {
        for (path, stamp) in &found.passed {
            self.note(path, Some(*stamp), if stamp.is_folder() { Use::Pass } else { Use::Look });
        }
        match found.reach {
            PathReach::Whole => {}
            PathReach::Blocked => self.note(&found.path, found.stamp, Use::Look),
            PathReach::Deleted => self.measured(&found.path),
        }
        found.reach == PathReach::Whole
    }

    pub fn used(&mut self, found: &Resolved, how: Use) {
        if self.pass(found) {
            self.note(&found.path, found.stamp, how);
        }
    }

    /// Notes that the size of an open file was asked for, which has or had this name.
    pub fn measured(&mut self, path: &Path) {
        if let Some(history) = self.paths.get_mut(path.as_os_str()) {
            history.measured(path, PathStamp::at(path));
        }
    }

    /// Notes that what the call takes from a path cannot be told. `reason` follows the path and "which".
    pub fn doubt(&mut self, found: &Resolved, reason: &str) {
        if self.pass(found)
            && let Some(history) = self.history(&found.path, found.stamp)
            && !history.is_replaced()
        {
            history.doubt(reason);
        }
    }

    /// Notes a call that is yet to be made, and may fail.
    pub fn attempted(&mut self, found: &Resolved, change: AttemptedChange, sight: Sight) {
        if !self.pass(found) {
            return;
        }
        if matches!(change, AttemptedChange::Amend | AttemptedChange::Empty) {
            self.writes_in_place(found);
        }
        let may_make_a_file = found.stamp.is_none() && !is_virtual(&found.path);
        self.uses_umask |= sight == Sight::Blind || may_make_a_file;
        if !self.may_be_input(&found.path) {
            return;
        }
        let folder = found.path.parent().unwrap_or(&found.path);
        let folder_stamp = PathStamp::at(folder);
        if change != AttemptedChange::Adjust {
            self.note(folder, folder_stamp, Use::Look);
        }
        let Some(history) = self.history(&found.path, found.stamp) else { return };
        let is_first = !history.was_attempted();
        // Where no entry can be added, the call succeeds only if a file is there already.
        let sight = if folder_stamp.is_some_and(PathStamp::takes_entries) { sight } else { Sight::Seeing };
        history.attempted(&found.path, found.stamp, change, sight);
        self.has_amended |= change == AttemptedChange::Amend;
        if is_first && folder != found.path {
            self.attempts.entry(folder.into()).or_default().push(found.path.clone());
        }
    }

    /// A change to a file shows under each of its names, and nothing says what those are.
    pub fn writes_in_place(&mut self, found: &Resolved) {
        let Some(stamp) = found.stamp.filter(|stamp| stamp.has_other_names) else { return };
        // If the path is new to the ledger, this finds out whether the file is among the shared ones.
        self.history(&found.path, found.stamp);
        if self.shared.contains(&stamp.inode) {
            self.gaps.insert(format!("changes {}, which has several hard links", found.path.display()));
        }
    }

    /// Notes a call that succeeds only if the folder is empty.
    pub fn needs_empty(&mut self, found: &Resolved) {
        if !self.pass(found) {
            return;
        }
        let Some(history) = self.history(&found.path, found.stamp) else { return };
        // A folder whose entries are an input already, or are the processes' own, has nothing more to tell.
        if !history.lacks_entries() {
            return;
        }
        if self.attempts.contains_key(found.path.as_os_str()) {
            // Whether it is empty by now depends on just which entries it had.
            self.note(&found.path, found.stamp, Use::Read);
        } else if let Some(history) = self.history(&found.path, found.stamp) {
            history.asked_if_empty(entries_of(&found.path));
        }
    }

    fn attempts_in(&self, folder: &Path) -> impl Iterator<Item = AttemptedEntry<'_>> {
        let paths = self.attempts.get(folder.as_os_str()).into_iter().flatten();
        paths.map(|path| AttemptedEntry {
            path,
            name: entry_name(path.file_name().unwrap_or_default()),
            history: &self.paths[path.as_os_str()],
        })
    }

    /// The entries of a folder with the processes' own changes undone, but for the files that they made blindly.
    fn original_entries(&self, folder: &Path) -> io::Result<Listing> {
        let mut entries = entries_of(folder)?;
        for AttemptedEntry { name, history, .. } in self.attempts_in(folder) {
            let is_made_blindly = history.was_made_blindly() && entries.get(&name) == Some(&EntryType::File);
            if let Some(stamp) = history.first() {
                entries.insert(name, EntryType::of(stamp));
            } else if !is_made_blindly {
                entries.remove(&name);
            }
        }
        Ok(entries)
    }

    /// A file that was made blindly before the listing would be listed whether or not it had been there at the start.
    /// So it counts as it is left, which is how the next run will find it.
    fn final_entries(&self, folder: &Path, mut entries: Listing) -> Listing {
        for AttemptedEntry { path, name, history } in self.attempts_in(folder) {
            let stays = history.was_made_blindly() && PathStamp::at(path).is_some_and(PathStamp::is_usual_file);
            if history.first().is_none() && !stays {
                entries.remove(&name);
            }
        }
        entries
    }

    /// A trace with all that concerns paths, and the gaps.
    pub fn trace(&mut self) -> Trace {
        let mut trace = Trace { gaps: self.gaps.clone(), uses_umask: self.uses_umask, ..Trace::default() };
        self.add_outputs(&mut trace);
        trace.inputs = self.inputs();
        if self.has_other_user {
            for input in &mut trace.inputs {
                count_all_permissions(input);
            }
        }
        trace
    }

    /// Takes a last look at each path that the processes have tried to change.
    fn add_outputs(&mut self, trace: &mut Trace) {
        for (path, history) in self.paths.iter_mut().filter(|(_, history)| history.was_attempted()) {
            let now = PathStamp::at(path.as_ref());
            history.settle(now);
            if now != history.first() && path.to_str().is_some() {
                trace.outputs.push(path.into());
                if now.is_some() && history.is_made() {
                    trace.made.push(path.into());
                }
            }
        }
    }

    fn inputs(&self) -> Vec<Input> {
        let mut inputs = Vec::new();
        for (path, history) in &self.paths {
            let path = Path::new(path);
            if path.to_str().is_none() {
                inputs.push(unnameable(path));
                continue;
            }
            let entries = history.entries().map(|entries| self.final_entries(path, entries.clone()));
            inputs.extend(history.inputs(path, entries));
        }
        inputs
    }
}

/// A mere look records only what this user may do with a path. Another user's rights depend on its whole mode.
fn count_all_permissions(input: &mut Input) {
    let has_permissions = input.stamp.is_some_and(|stamp| !stamp.is_link());
    if has_permissions && matches!(input.access, Access::Look | Access::Pass) {
        input.access = Access::Mode;
    }
}

/// A record cannot name a path that is not UTF-8.
fn unnameable(path: &Path) -> Input {
    let path = path.to_string_lossy().into_owned().into();
    let access = Access::Unknown("has a name that is not UTF-8".into());
    Input { path, access, stamp: None, content: None, is_touched: false }
}
