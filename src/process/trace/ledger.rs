//! What the processes did to each path, and so which paths are their inputs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::listing::{Listing, entries_of, entry_name};
use super::resolve::{Resolved, is_virtual};
use super::{Access, Input, Stamp, Trace};

/// Each says more of a file than those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Use {
    Look,
    Stat,
    Load,
    /// Of a folder, its listing.
    Read,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Written in part, so what was there before still shows.
    Amend,
    /// Made, emptied, replaced or removed.
    Replace,
}

#[derive(Default)]
struct History {
    first: Option<Stamp>,
    /// The strongest use before it was replaced, and after.
    early: Option<Use>,
    late: Option<Use>,
    change: Option<Change>,
    names: Option<Listing>,
}

#[derive(Default)]
pub struct Ledger {
    paths: HashMap<OsString, History>,
    /// The folders that the processes made. Nothing in them comes from outside.
    own_folders: HashSet<OsString>,
    pub gaps: BTreeSet<String>,
}

impl Ledger {
    fn is_in_own_folder(&self, path: &Path) -> bool {
        !self.own_folders.is_empty() && path.ancestors().any(|folder| self.own_folders.contains(folder.as_os_str()))
    }

    pub fn is_own(&self, path: &Path) -> bool {
        self.is_in_own_folder(path)
            || self.paths.get(path.as_os_str()).is_some_and(|history| history.change == Some(Change::Replace))
    }

    fn history(&mut self, path: &Path, stamp: Option<Stamp>) -> Option<&mut History> {
        let counts = !is_virtual(path) && !self.is_in_own_folder(path);
        counts.then(|| self.paths.entry(path.into()).or_insert_with(|| History { first: stamp, ..History::default() }))
    }

    fn note_use(&mut self, path: &Path, stamp: Option<Stamp>, how: Use) {
        let Some(history) = self.history(path, stamp) else { return };
        let strongest = if history.change == Some(Change::Replace) { &mut history.late } else { &mut history.early };
        *strongest = Some(how).max(*strongest);
        if how == Use::Read && history.names.is_none() && stamp.is_some_and(|stamp| stamp.is(libc::S_IFDIR)) {
            match entries_of(path) {
                Ok(entries) => history.names = Some(entries),
                Err(error) => {
                    self.gaps.insert(format!("lists {}, which cannot be read ({error})", path.display()));
                }
            }
        }
    }

    fn pass(&mut self, found: &Resolved) {
        found.passed.iter().for_each(|(path, stamp)| self.note_use(path, Some(*stamp), Use::Look));
    }

    pub fn used(&mut self, found: &Resolved, how: Use) {
        self.pass(found);
        self.note_use(&found.path, found.stamp, how);
    }

    /// The call is yet to be made, and may fail.
    pub fn changed(&mut self, found: &Resolved, change: Change) {
        self.pass(found);
        if let Some(folder) = found.path.parent() {
            self.note_use(folder, Stamp::at(folder), Use::Look);
        }
        if let Some(history) = self.history(&found.path, found.stamp) {
            history.change = Some(change).max(history.change);
        }
    }

    pub fn made_folder(&mut self, found: &Resolved) {
        if found.stamp.is_some() {
            return self.used(found, Use::Look);
        }
        self.changed(found, Change::Replace);
        self.own_folders.insert(found.path.clone().into());
    }

    /// A trace with the inputs, the outputs and the gaps.
    pub fn trace(&self) -> Trace {
        let mut trace = Trace { gaps: self.gaps.clone(), ..Trace::default() };
        let changed = self.paths.iter().filter(|(_, history)| history.change.is_some());
        let now: HashMap<&Path, Option<Stamp>> =
            changed.map(|(path, _)| (Path::new(path), Stamp::at(path.as_ref()))).collect();
        for (path, history) in self.paths.iter().map(|(path, history)| (Path::new(path), history)) {
            let is_output = now.get(path).is_some_and(|now| *now != history.first);
            let is_remade = self.own_folders.contains(path.as_os_str());
            let strongest = match history.first {
                // Having looked at what it then makes afresh, it has only cleared the way.
                Some(stamp) if is_output || is_remade => {
                    history.early.filter(|how| *how >= Use::Load && !stamp.is(libc::S_IFDIR))
                }
                None if is_output => None,
                None => history.early,
                // Any change has failed.
                Some(_) => history.early.max(history.late),
            };
            if path.to_str().is_none() {
                let name = path.display();
                trace.gaps.extend(strongest.map(|_| format!("uses {name}, whose name is not UTF-8")));
                continue;
            }
            trace.outputs.extend(is_output.then(|| path.to_owned()));
            let access = match (strongest, history.first, &history.names) {
                (None, ..) => continue,
                (_, _, Some(names)) => Access::List(with_changes(names.clone(), path, &now)),
                (Some(Use::Load), Some(stamp), _) if stamp.is(libc::S_IFREG) => Access::Load,
                (Some(Use::Stat | Use::Read), Some(stamp), _) if stamp.is(libc::S_IFREG) => Access::Read,
                (Some(Use::Read), Some(stamp), _) if !stamp.is(libc::S_IFLNK) => {
                    trace.gaps.insert(format!("reads {}, which is a pipe or a device", path.display()));
                    continue;
                }
                _ => Access::Look,
            };
            trace.inputs.push(Input { path: PathBuf::from(path), access, stamp: history.first });
        }
        trace
    }
}

fn with_changes(mut names: Listing, folder: &Path, now: &HashMap<&Path, Option<Stamp>>) -> Listing {
    for path in now.keys().filter(|path| path.parent() == Some(folder)) {
        let name = entry_name(path.file_name().unwrap_or_default());
        match fs::symlink_metadata(path) {
            Ok(metadata) => names.insert(name, metadata.file_type().into()),
            Err(_) => names.remove(&name),
        };
    }
    names
}
