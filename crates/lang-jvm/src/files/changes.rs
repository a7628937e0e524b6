//! What a JVM has changed on disk, and so which of its later findings are its own doing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::{FileAccess, Found, Trees};
use crate::trace::CallerKind;

/// What a successful call did to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathChange {
    Made,
    Removed,
    /// It was opened so as to discard its content, or to make it if it was absent.
    Emptied,
    /// Its attributes were set, or it was opened for writing with its content.
    Altered,
}

impl PathChange {
    pub fn named(word: &str) -> Option<Self> {
        match word {
            "made" => Some(Self::Made),
            "removed" => Some(Self::Removed),
            "emptied" => Some(Self::Emptied),
            "altered" => Some(Self::Altered),
            _ => None,
        }
    }
}

/// How much of what is at a path is the JVM's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ownership {
    Nothing,
    /// The file's bytes, but not its attributes.
    Content,
    /// Whether anything is there, and all that is in it.
    Everything,
}

/// The tests that are running. It is empty for the set-up and for static initialisers.
pub type Tests = BTreeSet<String>;

/// The changes to one path that are still in force.
#[derive(Debug)]
struct InForce {
    before: Found,
    ownership: Ownership,
    tests: Tests,
    outside_tests: bool,
}

impl InForce {
    fn is_only_by(&self, tests: &Tests) -> bool {
        !self.outside_tests && self.tests.is_subset(tests)
    }
}

/// All that happened to one path during the run.
#[derive(Debug)]
pub struct PathHistory {
    pub original: Found,
    pub ownership: Ownership,
    /// The project's code changed it, and not only a framework, a logger or a build tool.
    pub by_project: bool,
}

/// Where the answer to a call comes from.
#[derive(Debug, Default)]
pub struct Origin {
    /// The paths whose changes it shows, each with whether another test had a part in them.
    pub changed: Vec<(PathBuf, bool)>,
    /// The paths whose changes it shows too, but which only the calling tests made.
    pub changed_by_caller: Vec<PathBuf>,
    /// What it shows of the disk as it was before the run.
    pub input: Option<(FileAccess, Found)>,
}

#[derive(Debug, Default)]
pub struct FileChanges {
    in_force: BTreeMap<PathBuf, InForce>,
    histories: HashMap<PathBuf, PathHistory>,
    /// For each folder, its entries that have a history.
    entries: HashMap<PathBuf, Vec<PathBuf>>,
    /// The paths that have ever been made or removed.
    replaced: Trees,
    /// Those that the JDK made under a name that it had found free.
    temporary: Trees,
}

impl FileChanges {
    pub fn note(&mut self, change: PathChange, path: &Path, before: Found, by: CallerKind, tests: &Tests) {
        let ownership = match (change, &before) {
            (PathChange::Made | PathChange::Removed, _) => Ownership::Everything,
            (PathChange::Emptied, Found::Absent | Found::File { .. }) => Ownership::Content,
            (PathChange::Emptied | PathChange::Altered, _) => Ownership::Nothing,
        };
        self.add_to_history(path, &before, ownership, by);

        let fresh = InForce { before, ownership, tests: Tests::new(), outside_tests: false };
        let in_force = self.in_force.entry(path.to_owned()).or_insert(fresh);
        in_force.ownership = ownership.max(in_force.ownership);
        in_force.tests.extend(tests.iter().cloned());
        in_force.outside_tests |= tests.is_empty();

        // A test that has cleared up after itself has left nothing for others to find.
        if change == PathChange::Removed && in_force.before == Found::Absent && in_force.is_only_by(tests) {
            let inside: Vec<_> = self.inside(path).map(|(path, _)| path.clone()).collect();
            for undone in inside.iter().map(PathBuf::as_path).chain([path]) {
                self.in_force.remove(undone);
            }
        }
    }

    pub fn note_temporary(&mut self, path: &Path) {
        self.temporary.insert(path.to_owned());
    }

    fn add_to_history(&mut self, path: &Path, before: &Found, ownership: Ownership, by: CallerKind) {
        if !self.histories.contains_key(path) {
            // A folder can be replaced only when it is empty, so what it held then has a history already.
            let original = if self.owns_everything(path) { Found::Absent } else { before.clone() };
            self.histories.insert(path.to_owned(), PathHistory { original, ownership, by_project: false });
            if let Some(folder) = path.parent() {
                self.entries.entry(folder.to_owned()).or_default().push(path.to_owned());
            }
        }
        if let Some(history) = self.histories.get_mut(path) {
            history.ownership = ownership.max(history.ownership);
            history.by_project |= by == CallerKind::Test;
        }
        if ownership == Ownership::Everything {
            self.replaced.insert(path.to_owned());
        }
    }

    /// For a call of `tests` that has just found `found` at `path`.
    pub fn origin(&self, access: FileAccess, path: &Path, found: Found, tests: &Tests) -> Origin {
        let own = self.in_force.get_key_value(path);
        let emptied = own.map(|(_, own)| own).filter(|own| own.ownership == Ownership::Content);

        let mut shown: Vec<_> = self.replacements_above(path).collect();
        // Each test that writes a file afresh starts from nothing, whoever wrote it last.
        if access != FileAccess::Replace || emptied.is_none() {
            shown.extend(own);
        }
        match access {
            FileAccess::List | FileAccess::Empty => {
                let is_new_or_gone =
                    |entry: &InForce| entry.ownership == Ownership::Everything || entry.before == Found::Absent;
                let entries = self.entries_of(path).filter_map(|(entry, _)| self.in_force.get_key_value(entry));
                shown.extend(entries.filter(|(_, entry)| is_new_or_gone(entry)));
            }
            FileAccess::Move => shown.extend(self.inside(path)),
            _ => {}
        }
        let own_changes = shown.extract_if(.., |(_, change)| change.is_only_by(tests));
        let changed_by_caller = own_changes.map(|(path, _)| path.clone()).collect();

        let input = match emptied {
            _ if self.owns_everything(path) => None,
            None => Some((access, found)),
            Some(emptied) => access.after_emptying().map(|access| (access, emptied.before.clone())),
        };
        let changed = shown.into_iter().map(|(path, change)| (path.clone(), !change.tests.is_subset(tests)));
        Origin { changed: changed.collect(), changed_by_caller, input }
    }

    /// Whether the bytes at `path` are the JVM's own.
    pub fn owns_content(&self, path: &Path) -> bool {
        let is_emptied = self.in_force.get(path).is_some_and(|change| change.ownership == Ownership::Content);
        is_emptied || self.owns_everything(path)
    }

    fn owns_everything(&self, path: &Path) -> bool {
        let is_replaced = self.in_force.get(path).is_some_and(|change| change.ownership == Ownership::Everything);
        is_replaced || self.replacements_above(path).next().is_some()
    }

    fn replacements_above(&self, path: &Path) -> impl Iterator<Item = (&PathBuf, &InForce)> {
        let above = self.replaced.roots_of(path).filter(move |root| *root != path);
        let changes = above.filter_map(|root| self.in_force.get_key_value(root));
        changes.filter(|(_, change)| change.ownership == Ownership::Everything)
    }

    /// Paths are ordered part by part, so all that is inside a folder comes right after it.
    fn inside(&self, folder: &Path) -> impl Iterator<Item = (&PathBuf, &InForce)> {
        let after = self.in_force.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        after.take_while(move |(path, _)| path.starts_with(folder))
    }

    pub fn history(&self, path: &Path) -> Option<&PathHistory> {
        self.histories.get(path)
    }

    /// The entries of `folder` that the JVM has changed.
    pub fn entries_of(&self, folder: &Path) -> impl Iterator<Item = (&PathBuf, &PathHistory)> {
        self.entries.get(folder).into_iter().flatten().filter_map(|entry| self.histories.get_key_value(entry))
    }

    /// Whether the JVM has ever made or removed `path` or a folder above it.
    pub fn has_replaced(&self, path: &Path) -> bool {
        self.replaced.contains(path)
    }

    pub fn is_temporary(&self, path: &Path) -> bool {
        self.temporary.contains(path)
    }
}
