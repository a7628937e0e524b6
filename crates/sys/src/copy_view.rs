//! A worker's view where the kernel allows no mounts: a real copy of the built tree, put right after each run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::files::{self, Relocation, Stamp};
use super::watcher::Watcher;

pub struct CopyView {
    pristine: PathBuf,
    live: PathBuf,
    relocation: Relocation,
    /// The live tree as it was first copied.
    base: BTreeMap<PathBuf, Stamp>,
    /// The same after `keep`, with the files that differ stored in `stash`.
    kept: Option<BTreeMap<PathBuf, Stamp>>,
    stash: PathBuf,
    /// Without it, every reset has to look at every file.
    watcher: Option<Watcher>,
}

impl CopyView {
    pub fn new(pristine: &Path, live: &Path, stash: PathBuf, relocation: Relocation) -> Result<Self> {
        files::copy_tree(pristine, live, Some(&relocation))?;
        let (pristine, live, base) = (pristine.to_owned(), live.to_owned(), files::list(live)?);
        let mut view = Self { pristine, live, relocation, base, kept: None, stash, watcher: Watcher::new().ok() };
        view.watch();
        Ok(view)
    }

    fn wanted(&self) -> &BTreeMap<PathBuf, Stamp> {
        self.kept.as_ref().unwrap_or(&self.base)
    }

    fn watch(&mut self) {
        let folders = self.wanted().iter().filter(|(_, stamp)| stamp.is_folder()).map(|(path, _)| self.live.join(path));
        let folders: Vec<PathBuf> = folders.chain([self.live.clone()]).collect();
        if self.watcher.as_ref().is_some_and(|watcher| folders.iter().any(|folder| watcher.watch(folder).is_err())) {
            self.watcher = None;
        }
        self.watcher.as_mut().map(Watcher::forget);
    }

    /// Undoes a run's changes. Returns whether any file had to be brought back.
    pub fn reset(&mut self) -> Result<bool> {
        if self.is_dirty() { self.restore() } else { Ok(false) }
    }

    /// Whether a run may have changed anything.
    pub fn is_dirty(&mut self) -> bool {
        self.watcher.as_mut().is_none_or(Watcher::has_changes)
    }

    fn restore(&mut self) -> Result<bool> {
        fs::create_dir_all(&self.live)?;
        let found = files::list(&self.live).or_else(|_| {
            files::unlock(&self.live)?;
            files::list(&self.live)
        })?;
        let mut removed: Option<&Path> = None;
        for (path, _) in found.iter().filter(|(path, stamp)| self.wanted().get(*path) != Some(stamp)) {
            if removed.is_none_or(|folder| !path.starts_with(folder)) {
                files::remove(&self.live.join(path))?;
                removed = Some(path);
            }
        }
        let mut restored = false;
        for (path, stamp) in self.wanted() {
            let target = self.live.join(path);
            if found.get(path) != Some(stamp) || removed.is_some() && restored && fs::symlink_metadata(&target).is_err()
            {
                match self.base.get(path) == Some(stamp) {
                    true => files::copy_entry(&self.pristine.join(path), &target, Some(&self.relocation))?,
                    false => files::copy_entry(&self.stash.join(path), &target, None)?,
                }
                restored = true;
            }
        }
        self.watch();
        Ok(restored)
    }

    /// Makes the present state the one that `reset` returns to.
    pub fn keep(&mut self) -> Result<()> {
        let found = files::list(&self.live)?;
        files::remove(&self.stash)?;
        for (path, _) in found.iter().filter(|(path, stamp)| self.base.get(*path) != Some(stamp)) {
            let stashed = self.stash.join(path);
            stashed.parent().map(fs::create_dir_all).transpose()?;
            files::copy_entry(&self.live.join(path), &stashed, None)?;
        }
        self.kept = Some(found);
        self.watch();
        Ok(())
    }

    pub fn discard(&mut self) -> Result<()> {
        self.kept = None;
        self.restore().map(drop)
    }
}
