//! The files that a test had written when its fork server paused, which are put back after each run from there.
//!
//! That is done through the mounted view, since the server would not see a new mount.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files::{self, FileStamp};
use crate::sandbox::{Change, Sandbox};

/// Every file is compared after every run. Beyond these, that would cost more than a pause is likely to save.
const MOST_ENTRIES: usize = 500;
const MOST_BYTES: u64 = 8 << 20;

pub struct Checkpoint {
    /// By path in the view, so a folder comes before its contents.
    entries: BTreeMap<PathBuf, Entry>,
    /// What the server has open, has mapped or works in. It would not see a replacement.
    held: BTreeSet<PathBuf>,
    bytes: u64,
}

struct Entry {
    metadata: fs::Metadata,
    /// `None` for a folder.
    content: Option<Vec<u8>>,
}

impl Checkpoint {
    /// Fails if the test has done more than to write plain files and make folders, or if it holds one of those.
    pub fn take(sandbox: &Sandbox, held: BTreeSet<PathBuf>) -> Result<Self> {
        let mut checkpoint = Self { entries: BTreeMap::new(), held, bytes: 0 };
        for Change { path, now, before } in sandbox.changes()? {
            ensure!(before.is_none() || !now.is_dir(), "a folder of the project has changed");
            checkpoint.add(path, &now)?;
        }
        // A file that has been put back has a new inode. If the test can tell, its next run must show that.
        for (path, entry) in &checkpoint.entries {
            entry.put_at(path)?;
        }
        Ok(checkpoint)
    }

    /// Notes that `path` is to be as `model` is now.
    fn add(&mut self, path: PathBuf, model: &Path) -> Result<()> {
        let metadata = fs::symlink_metadata(model)?;
        let is_plain_file = metadata.is_file() && metadata.nlink() == 1;
        ensure!(is_plain_file || metadata.is_dir(), "it is a link or a special file, or has been removed");
        ensure!(!self.held.contains(&path), "the server holds it");
        self.bytes += metadata.len();
        ensure!(self.entries.len() < MOST_ENTRIES && self.bytes <= MOST_BYTES, "there is too much");
        let content = if is_plain_file { Some(fs::read(model)?) } else { None };
        self.entries.insert(path, Entry { metadata, content });
        Ok(())
    }

    /// Undoes what a run has written. After a failure, only a reset of the sandbox makes the view fit for use.
    pub fn restore(&mut self, sandbox: &Sandbox) -> Result<()> {
        sandbox.restore_temporary_folders()?;
        for Change { path, before, .. } in sandbox.changes()? {
            match before {
                _ if self.entries.contains_key(&path) => {}
                None => {
                    ensure!(!self.held.contains(&path), "the server holds it");
                    files::remove(&path)?;
                }
                Some(before) => {
                    ensure!(!before.is_dir(), "a folder of the project has changed");
                    self.add(path, &before)?;
                }
            }
        }
        for (path, entry) in &self.entries {
            if !entry.is_at(path) {
                entry.put_at(path)?;
            }
        }
        Ok(())
    }
}

impl Entry {
    /// The bytes are compared too, since a write need not move the file's time on.
    fn is_at(&self, path: &Path) -> bool {
        let Ok(found) = fs::symlink_metadata(path) else { return false };
        let has_content = |content: &Vec<u8>| found.nlink() == 1 && fs::read(path).is_ok_and(|bytes| bytes == *content);
        FileStamp::of(&found) == FileStamp::of(&self.metadata) && self.content.as_ref().is_none_or(has_content)
    }

    fn put_at(&self, path: &Path) -> Result<()> {
        files::remove(path)?;
        match &self.content {
            Some(content) => {
                let mut file = File::create_new(path)?;
                file.write_all(content)?;
                file.set_modified(self.metadata.modified()?)?;
            }
            None => fs::create_dir(path)?,
        }
        fs::set_permissions(path, Permissions::from_mode(self.metadata.mode())).context("cannot set a mode")
    }
}
