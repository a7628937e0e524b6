//! Which of the files that a JVM touched are inputs of its tests.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::launch::relative;
use super::trace::Caller;
use crate::model::record::{Dependency, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileAccess {
    Read,
    Stat,
    List,
    /// Any of them, of a path that did not exist.
    Miss,
}

impl FileAccess {
    pub fn named(event: &str) -> Option<Self> {
        let names = [("read", Self::Read), ("stat", Self::Stat), ("list", Self::List), ("miss", Self::Miss)];
        names.into_iter().find(|(name, _)| *name == event).map(|(_, access)| access)
    }
}

/// Files, and folders with all that is in them.
#[derive(Debug, Default)]
pub struct Trees {
    roots: HashSet<PathBuf>,
    /// How many parts the deepest root has. Hashing every ancestor of a far deeper path would take quadratic time.
    depth: usize,
}

impl Trees {
    fn insert(&mut self, root: PathBuf) {
        self.depth = self.depth.max(root.components().count());
        self.roots.insert(root);
    }

    pub fn has_root(&self, path: &Path) -> bool {
        self.roots.contains(path)
    }

    /// The innermost root that is `path` or lies above it.
    fn root_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().skip(path.components().count().saturating_sub(self.depth)).find(|it| self.has_root(it))
    }
}

impl FromIterator<PathBuf> for Trees {
    fn from_iter<I: IntoIterator<Item = PathBuf>>(roots: I) -> Self {
        let mut trees = Self::default();
        roots.into_iter().for_each(|root| trees.insert(root));
        trees
    }
}

/// The paths that a JVM has changed so far.
#[derive(Debug, Default)]
pub struct FileChanges {
    created: Trees,
    /// They existed, and were emptied, replaced or deleted.
    overwritten: HashSet<PathBuf>,
}

impl FileChanges {
    pub fn note(&mut self, path: PathBuf, created: bool) {
        if created {
            self.created.insert(path);
        } else {
            self.overwritten.insert(path);
        }
    }

    /// The change that accounts for all that this access can see, if there is one.
    pub fn origin<'a>(&self, path: &'a Path, access: FileAccess) -> Option<&'a Path> {
        let overwritten = (access != FileAccess::List && self.overwritten.contains(path)).then_some(path);
        overwritten.or_else(|| self.created.root_of(path))
    }

    /// Whether `folder` has other entries now than before the run, and whether the JVM touched it at all.
    fn effect_on(&self, folder: &Path) -> (bool, bool) {
        let inside = |path: &&PathBuf| path.parent() == Some(folder);
        let altered = self.created.roots.iter().filter(inside).any(|path| path.exists())
            || self.overwritten.iter().filter(inside).any(|path| !path.exists());
        (altered, self.created.roots.iter().chain(&self.overwritten).any(|path| inside(&path)))
    }
}

pub struct Files<'a> {
    pub root: &'a Path,
    pub started: SystemTime,
    /// Folders that hold no input, or only what counts by another checksum.
    pub ignored: Vec<PathBuf>,
    /// As given and with links resolved.
    pub class_path: Trees,
    pub changes: &'a FileChanges,
}

impl Files<'_> {
    /// For an access that came before any change to `path` by this JVM.
    pub fn dependency(&self, access: FileAccess, path: &Path, by: Caller) -> Option<Dependency> {
        // What a loader finds on the class path counts by name, wherever it lies.
        let by_name = by == Caller::Loader && self.class_path.root_of(path).is_some();
        let is_probe = by == Caller::Loader && access == FileAccess::Stat;
        if by_name || is_probe || self.ignored.iter().any(|folder| path.starts_with(folder)) {
            return None;
        }
        let name = relative(self.root, path).to_string_lossy().into_owned();
        let unsettled = |what: &str| Some(Dependency::new(Kind::Untraced, format!("uses {name}, which {what}")));
        if self.changes.origin(path, access).is_some() {
            return match access {
                FileAccess::Read if by == Caller::Test => unsettled("the tests then change"),
                FileAccess::Miss if by == Caller::Test && !path.is_dir() => Some(Dependency::new(Kind::Presence, name)),
                _ => None,
            };
        }
        let moved = match access {
            FileAccess::Miss => path.exists(),
            _ if !path.exists() => by != Caller::Loader,
            FileAccess::List => match self.changes.effect_on(path) {
                (true, _) if by == Caller::Test => return unsettled("the tests leave with other entries"),
                (true, _) => return None,
                (false, touched) => !touched && changed_since(path, self.started),
            },
            FileAccess::Read => path.is_file() && changed_since(path, self.started),
            // It may be a log that grows.
            FileAccess::Stat if path.is_file() && changed_since(path, self.started) => {
                return (by == Caller::Test).then(|| unsettled("changed during the run")).flatten();
            }
            FileAccess::Stat => false,
        };
        if moved {
            return unsettled("changed during the run");
        }
        let kind = match access {
            FileAccess::Read => Kind::File,
            FileAccess::List => Kind::Listing,
            FileAccess::Stat | FileAccess::Miss => Kind::Presence,
        };
        Some(Dependency::new(kind, name))
    }
}

/// By the time of the inode's last change, which no program can set back.
pub fn changed_at(path: &Path) -> Option<SystemTime> {
    let metadata = fs::metadata(path).ok()?;
    Some(
        SystemTime::UNIX_EPOCH
            + Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?),
    )
}

pub fn changed_since(path: &Path, time: SystemTime) -> bool {
    changed_at(path).is_some_and(|changed| changed > time)
}
