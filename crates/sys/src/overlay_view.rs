//! A worker's view in its own mount namespace: an overlay whose upper layer shows what a run changed.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::files;
use super::namespaces::mount;
use super::sys::{c_path, sys};

pub struct OverlayView {
    /// Named by descriptor in the mount's options, which cannot hold a path with a comma or colon.
    pristine: File,
    layers: File,
    live: PathBuf,
    /// Whether a layer made by `keep` lies between the pristine tree and the upper layer.
    has_kept: bool,
    /// Without user attributes on tmpfs (before Linux 6.6) the mount must go without them.
    options: &'static str,
}

fn path_of(folder: &File) -> PathBuf {
    format!("/proc/self/fd/{}", folder.as_raw_fd()).into()
}

impl OverlayView {
    /// `layers` is an empty folder on a tmpfs.
    pub fn new(pristine: &Path, live: &Path, layers: &Path) -> Result<Self> {
        let (pristine, layers) = (File::open(pristine)?, File::open(layers)?);
        let mut view = Self { pristine, layers, live: live.to_owned(), has_kept: false, options: ",userxattr" };
        if view.mount().is_err() {
            view.options = "";
            view.mount()?;
        }
        Ok(view)
    }

    fn layer(&self, name: &str) -> PathBuf {
        path_of(&self.layers).join(name)
    }

    fn mount(&self) -> Result<()> {
        for name in ["upper", "work"] {
            files::remove(&self.layer(name))?;
            fs::create_dir(self.layer(name))?;
        }
        let kept = if self.has_kept { format!("{}:", self.layer("kept").display()) } else { String::new() };
        let (pristine, upper, work) = (path_of(&self.pristine), self.layer("upper"), self.layer("work"));
        let options = format!(
            "lowerdir={kept}{},upperdir={},workdir={}{}",
            pristine.display(),
            upper.display(),
            work.display(),
            self.options
        );
        mount("overlay", &self.live, "overlay", 0, &options)
    }

    fn unmount(&self) -> Result<()> {
        let live = c_path(&self.live)?;
        sys!(libc::umount2(live.as_ptr(), libc::MNT_DETACH)).context("cannot unmount the overlay").map(drop)
    }

    /// Undoes a run's changes. Returns whether that took a new mount, which running processes do not see.
    pub fn reset(&mut self) -> Result<bool> {
        if self.remove_new_files(Path::new("")).unwrap_or(false) {
            return Ok(false);
        }
        self.unmount()?;
        self.mount().map(|()| true)
    }

    /// Whether a run changed anything.
    pub fn is_dirty(&self) -> bool {
        let mut entries = walkdir::WalkDir::new(self.layer("upper")).into_iter();
        entries.any(|entry| !entry.is_ok_and(|entry| entry.file_type().is_dir() && self.is_mere_parent(entry.path())))
    }

    fn lower(&self, path: &Path) -> Option<fs::Metadata> {
        let kept = self.has_kept.then(|| fs::symlink_metadata(self.layer("kept").join(path)).ok()).flatten();
        kept.or_else(|| fs::symlink_metadata(path_of(&self.pristine).join(path)).ok())
    }

    /// Whether a folder of the upper layer is there only because something was once written in it.
    fn is_mere_parent(&self, upper: &Path) -> bool {
        let Ok(path) = upper.strip_prefix(self.layer("upper")) else { return false };
        let is_opaque = |name: &std::ffi::CStr| {
            c_path(upper)
                .is_ok_and(|upper| sys!(libc::getxattr(upper.as_ptr(), name.as_ptr(), std::ptr::null_mut(), 0)).is_ok())
        };
        let mode = fs::metadata(upper).map(|metadata| metadata.mode()).ok();
        let is_same = path.as_os_str().is_empty() || self.lower(path).map(|lower| lower.mode()) == mode;
        is_same && !is_opaque(c"user.overlay.opaque") && !is_opaque(c"trusted.overlay.opaque")
    }

    /// Most runs write nothing or only add files, which is cheaper to undo than by mounting again.
    /// Returns false if anything else happened.
    fn remove_new_files(&self, folder: &Path) -> Result<bool> {
        for entry in fs::read_dir(self.layer("upper").join(folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if self.lower(&path).is_none() {
                files::remove(&self.live.join(&path))?;
            } else if !(entry.file_type()?.is_dir()
                && self.is_mere_parent(&entry.path())
                && self.remove_new_files(&path)?)
            {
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

    pub fn discard(&mut self) -> Result<()> {
        self.unmount()?;
        self.has_kept = false;
        self.mount()
    }
}
