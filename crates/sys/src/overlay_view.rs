//! A worker's view in its own mount namespace: an overlay whose upper layer shows what a run changed.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::mount::{MountFlags, UnmountFlags};
use walkdir::WalkDir;

use crate::files::{self, path_of};
use crate::namespaces;

/// A folder of the upper layer with one of these attributes hides all that the folder below it holds.
const OPAQUE_MARKS: [&CStr; 2] = [c"user.overlay.opaque", c"trusted.overlay.opaque"];

/// A path that a run has written or removed.
pub struct Change {
    pub path: PathBuf,
    /// Where its new state lies.
    pub now: PathBuf,
    /// Where its old state lies, if it had one.
    pub before: Option<PathBuf>,
}

pub struct OverlayView {
    /// Named by descriptor in the mount's options, which cannot hold a path with a comma or colon.
    pristine: File,
    layers: File,
    live: PathBuf,
    /// Whether a layer made by `keep` lies between the pristine tree and the upper layer.
    has_kept: bool,
    /// Whether the overlay keeps its marks in user attributes. Before Linux 6.6, tmpfs has none.
    has_user_attributes: bool,
}

impl OverlayView {
    /// `layers` is an empty folder on a tmpfs.
    pub fn new(pristine: &Path, live: &Path, layers: &Path) -> Result<Self> {
        let mut view = Self {
            pristine: File::open(pristine)?,
            layers: File::open(layers)?,
            live: live.to_owned(),
            has_kept: false,
            has_user_attributes: true,
        };
        if view.mount().is_err() {
            view.has_user_attributes = false;
            view.mount()?;
        }
        Ok(view)
    }

    fn layer(&self, name: &str) -> PathBuf {
        path_of(&self.layers).join(name)
    }

    /// Mounts the overlay with an empty upper layer.
    fn mount(&self) -> Result<()> {
        for name in ["upper", "work"] {
            files::remove(&self.layer(name))?;
            fs::create_dir(self.layer(name))?;
        }
        let mut options = String::from("lowerdir=");
        if self.has_kept {
            options += &format!("{}:", self.layer("kept").display());
        }
        options += &format!("{}", path_of(&self.pristine).display());
        options += &format!(",upperdir={},workdir={}", self.layer("upper").display(), self.layer("work").display());
        if self.has_user_attributes {
            options += ",userxattr";
        }
        namespaces::mount("overlay", &self.live, MountFlags::empty(), &options)
    }

    fn unmount(&self) -> Result<()> {
        let unmounted = rustix::mount::unmount(&self.live, UnmountFlags::DETACH);
        unmounted.map_err(io::Error::from).context("cannot unmount the overlay")
    }

    /// Undoes a run's changes. Returns whether that took a new mount, which running processes do not see.
    pub fn reset(&mut self) -> Result<bool> {
        if self.remove_new_files(Path::new("")).unwrap_or(false) {
            return Ok(false);
        }
        self.unmount()?;
        self.mount()?;
        Ok(true)
    }

    /// Whether a run changed anything.
    pub fn is_dirty(&self) -> bool {
        let is_no_change = |entry: walkdir::DirEntry| entry.file_type().is_dir() && self.is_mere_parent(entry.path());
        !WalkDir::new(self.layer("upper")).into_iter().all(|entry| entry.is_ok_and(is_no_change))
    }

    /// What runs have written or removed. A folder comes before its contents.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let upper = self.layer("upper");
        let mut changes = Vec::new();
        for entry in WalkDir::new(&upper).sort_by_file_name() {
            let entry = entry?;
            if !entry.file_type().is_dir() || !self.is_mere_parent(entry.path()) {
                let path = entry.path().strip_prefix(&upper)?.to_owned();
                changes.push(Change { path: self.live.join(&path), now: entry.into_path(), before: self.lower(&path) });
            }
        }
        Ok(changes)
    }

    /// Where a lower layer has what was at a relative path before the run.
    fn lower(&self, path: &Path) -> Option<PathBuf> {
        let kept = self.has_kept.then(|| self.layer("kept"));
        let layers = kept.into_iter().chain([path_of(&self.pristine)]);
        layers.map(|layer| layer.join(path)).find(|lower| fs::symlink_metadata(lower).is_ok())
    }

    /// Whether a folder of the upper layer is there only because something was once written in it.
    fn is_mere_parent(&self, upper: &Path) -> bool {
        let Ok(path) = upper.strip_prefix(self.layer("upper")) else { return false };
        let is_top = path.as_os_str().is_empty();
        let mode = |folder: &Path| fs::symlink_metadata(folder).map(|metadata| metadata.mode()).ok();
        let has_same_mode = is_top || self.lower(path).and_then(|lower| mode(&lower)) == mode(upper);
        let has_mark = |mark: &&CStr| rustix::fs::getxattr_query(upper, *mark).is_ok();
        has_same_mode && !OPAQUE_MARKS.iter().any(has_mark)
    }

    /// Most runs write nothing or only add files, which is cheaper to undo than by mounting again.
    /// Returns false if anything else happened.
    fn remove_new_files(&self, folder: &Path) -> Result<bool> {
        for entry in fs::read_dir(self.layer("upper").join(folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if self.lower(&path).is_none() {
                files::remove(&self.live.join(&path))?;
                continue;
            }
            let is_mere_parent = entry.file_type()?.is_dir() && self.is_mere_parent(&entry.path());
            if !is_mere_parent || !self.remove_new_files(&path)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes the present state the one that `reset` returns to.
    pub fn keep(&mut self) -> Result<()> {
        self.unmount()?;
        files::remove(&self.layer("kept"))?;
        fs::rename(self.layer("upper"), self.layer("kept"))?;
        self.has_kept = true;
        self.mount()
    }

    /// Returns to the pristine tree.
    pub fn discard(&mut self) -> Result<()> {
        self.unmount()?;
        self.has_kept = false;
        self.mount()
    }
}
