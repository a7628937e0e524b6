//! The files that a test had written when its fork server paused, which are put back after each run from there.
//!
//! That is done through the mounted view, since the server would not see a new mount. A file is only ever rewritten in
//! place, so it keeps its inode and its turn in its folder. One that a run has removed or replaced cannot be put back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::files;
use crate::overlay_view::Change;
use crate::sandbox::Sandbox;

/// Every file is compared after every run. Beyond these, that would cost more than a pause is likely to save.
const MOST_ENTRIES: usize = 500;
const MOST_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct FilesAtPause {
    /// By path in the view.
    entries: BTreeMap<PathBuf, Entry>,
    bytes: u64,
    /// The files and folders that `restore` has written to.
    touched: BTreeSet<PathBuf>,
}

struct Entry {
    metadata: Metadata,
    /// `None` for a folder.
    content: Option<Vec<u8>>,
}

impl FilesAtPause {
    /// Fails if the test has done more than to write plain files and make folders.
    pub fn take(sandbox: &Sandbox) -> Result<Self> {
        let mut noted = Self::default();
        for Change { path, before, .. } in sandbox.changes()? {
            ensure!(before.is_none_or(|before| !before.is_dir()), "a folder of the project has changed");
            noted.add(path.clone(), &path)?;
        }
        Ok(noted)
    }

    /// Notes that `path` is to be as `model` is now.
    fn add(&mut self, path: PathBuf, model: &Path) -> Result<()> {
        let metadata = fs::symlink_metadata(model)?;
        ensure!(metadata.is_file() || metadata.is_dir(), "it is a link or a special file");
        self.bytes += metadata.len();
        ensure!(self.entries.len() < MOST_ENTRIES && self.bytes <= MOST_BYTES, "there is too much");
        let content = if metadata.is_file() { Some(fs::read(model)?) } else { None };
        self.entries.insert(path, Entry { metadata, content });
        Ok(())
    }

    /// How many paths `restore` has written to. That leaves traces, such as a new time of change, which a test may see.
    pub fn touched(&self) -> usize {
        self.touched.len()
    }

    /// Undoes what a run has written. After a failure, only a reset of the sandbox makes the view fit for use.
    pub fn restore(&mut self, sandbox: &Sandbox) -> Result<()> {
        sandbox.restore_temporary_folders()?;
        for Change { path, before, .. } in sandbox.changes()? {
            if self.entries.contains_key(&path) {
                continue;
            }
            if let Some(before) = before {
                ensure!(!before.is_dir(), "a folder of the project has changed");
                self.add(path, &before)?;
            } else {
                files::remove(&path)?;
                self.touched.extend(path.parent().filter(|folder| folder.exists()).map(Path::to_owned));
            }
        }
        for (path, entry) in &self.entries {
            let found = fs::symlink_metadata(path)?;
            ensure!(found.ino() == entry.metadata.ino(), "a file has been replaced");
            // Each is rewritten at once, so that all the traces come together.
            if self.touched.insert(path.clone()) || !entry.is_at(path, &found) {
                entry.write_to(path)?;
            }
        }
        Ok(())
    }
}

impl Entry {
    /// The bytes are compared too, since a write need not move the file's time on.
    fn is_at(&self, path: &Path, found: &Metadata) -> bool {
        let state = |metadata: &Metadata| (metadata.mode(), metadata.mtime(), metadata.mtime_nsec());
        let has_content =
            |content: &Vec<u8>| found.len() == self.metadata.len() && fs::read(path).is_ok_and(|it| it == *content);
        state(found) == state(&self.metadata) && self.content.as_ref().is_none_or(has_content)
    }

    fn write_to(&self, path: &Path) -> Result<()> {
        if let Some(content) = &self.content {
            fs::write(path, content)?;
        }
        File::open(path)?.set_modified(self.metadata.modified()?)?;
        Ok(fs::set_permissions(path, self.metadata.permissions())?)
    }
}
