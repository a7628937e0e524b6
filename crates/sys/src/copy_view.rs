//! A worker's view where the kernel allows no mounts: a real copy of the built tree, put right after each run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::files::{self, FileStamp, Relocation};
use crate::watcher::Watcher;

/// The stamp of each entry of a tree, by its relative path.
type Stamps = BTreeMap<PathBuf, FileStamp>;

pub struct CopyView {
    pristine: PathBuf,
    live: PathBuf,
    relocation: Relocation,
    /// The live tree as it was first copied.
    base: Stamps,
    /// The same after `keep`, with the files that differ stored in `stash`.
    kept: Option<Stamps>,
    stash: PathBuf,
    /// Without it, every reset has to look at every file.
    watcher: Option<Watcher>,
}

impl CopyView {
    pub fn new(pristine: &Path, live: &Path, stash: PathBuf, relocation: Relocation) -> Result<Self> {
        files::copy_tree(pristine, live, Some(&relocation))?;
        let mut view = Self {
            pristine: pristine.to_owned(),
            live: live.to_owned(),
            relocation,
            base: files::list(live)?,
            kept: None,
            stash,
            watcher: Watcher::new().ok(),
        };
        view.watch_afresh();
        Ok(view)
    }

    /// The state that `reset` returns to.
    fn wanted(&self) -> &Stamps {
        self.kept.as_ref().unwrap_or(&self.base)
    }

    /// Watches every folder, and forgets the changes so far. If a folder cannot be watched, the watcher is given up.
    fn watch_afresh(&mut self) {
        let Some(mut watcher) = self.watcher.take() else { return };
        let mut folders = self.wanted().iter().filter(|(_, stamp)| stamp.is_folder());
        let watches_all =
            watcher.watch(&self.live).is_ok() && folders.all(|(path, _)| watcher.watch(&self.live.join(path)).is_ok());
        if watches_all {
            watcher.forget();
            self.watcher = Some(watcher);
        }
    }

    /// Undoes a run's changes. Returns whether any file had to be brought back.
    pub fn reset(&mut self) -> Result<bool> {
        if self.is_dirty() { self.restore() } else { Ok(false) }
    }

    /// Whether a run may have changed anything.
    pub fn is_dirty(&mut self) -> bool {
        self.watcher.as_mut().is_none_or(Watcher::has_changes)
    }

    /// Returns whether any file had to be brought back.
    fn restore(&mut self) -> Result<bool> {
        // A run may have removed the whole tree, or made folders unreadable.
        fs::create_dir_all(&self.live)?;
        let found = files::list(&self.live).or_else(|_| {
            files::unlock(&self.live)?;
            files::list(&self.live)
        })?;
        self.remove_unwanted(&found)?;
        let has_brought_back = self.bring_back_missing(&found)?;
        self.watch_afresh();
        Ok(has_brought_back)
    }

    /// Removes what is new or changed among the entries that were `found`.
    fn remove_unwanted(&self, found: &Stamps) -> Result<()> {
        let mut last_removed: Option<&Path> = None;
        for (path, stamp) in found {
            // A folder is listed just before its contents, and takes them along.
            let is_gone = last_removed.is_some_and(|folder| path.starts_with(folder));
            if !is_gone && self.wanted().get(path) != Some(stamp) {
                files::remove(&self.live.join(path))?;
                last_removed = Some(path);
            }
        }
        Ok(())
    }

    /// Returns whether anything was missing.
    fn bring_back_missing(&self, found: &Stamps) -> Result<bool> {
        let mut has_brought_back = false;
        for (path, stamp) in self.wanted() {
            let target = self.live.join(path);
            let was_changed = found.get(path) != Some(stamp);
            // An unchanged entry is missing only if it went with a changed folder, which has been brought back by now.
            let is_missing = was_changed || (has_brought_back && fs::symlink_metadata(&target).is_err());
            if !is_missing {
                continue;
            }
            if self.base.get(path) == Some(stamp) {
                files::copy_entry(&self.pristine.join(path), &target, Some(&self.relocation))?;
            } else {
                files::copy_entry(&self.stash.join(path), &target, None)?;
            }
            has_brought_back = true;
        }
        Ok(has_brought_back)
    }

    /// Makes the present state the one that `reset` returns to.
    pub fn keep(&mut self) -> Result<()> {
        let found = files::list(&self.live)?;
        files::remove(&self.stash)?;
        for (path, stamp) in &found {
            if self.base.get(path) == Some(stamp) {
                continue;
            }
            let stashed = self.stash.join(path);
            if let Some(folder) = stashed.parent() {
                fs::create_dir_all(folder)?;
            }
            files::copy_entry(&self.live.join(path), &stashed, None)?;
        }
        self.kept = Some(found);
        self.watch_afresh();
        Ok(())
    }

    /// Returns to the pristine tree.
    pub fn discard(&mut self) -> Result<()> {
        self.kept = None;
        self.restore()?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_reset_returns_to_what_was_kept_and_a_discard_to_the_pristine_tree() {
        let top = tempfile::tempdir().unwrap();
        let pristine = top.path().join("pristine");
        let live = top.path().join("live");
        files::put(&pristine.join("folder/file"), b"at home").unwrap();
        let relocation = Relocation::new("home", "live");
        let mut view = CopyView::new(&pristine, &live, top.path().join("stash"), relocation).unwrap();
        let read = |path| fs::read_to_string(live.join(path)).ok();

        fs::write(live.join("built"), "kept").unwrap();
        view.keep().unwrap();
        fs::write(live.join("built"), "spoilt").unwrap();
        fs::write(live.join("litter"), "").unwrap();
        fs::set_permissions(live.join("folder"), Permissions::from_mode(0o1711)).unwrap();
        assert!(view.reset().unwrap());
        assert_eq!(read("built").as_deref(), Some("kept"));
        assert_eq!(read("folder/file").as_deref(), Some("at live"));
        assert_eq!(read("litter"), None);
        assert!(!view.reset().unwrap());

        view.discard().unwrap();
        assert_eq!(read("built"), None);
    }
}
