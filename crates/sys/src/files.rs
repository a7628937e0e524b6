//! Lists, copies and removes folder trees, keeping the times that build tools go by.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use regex::bytes::{NoExpand, Regex};

/// How a program, library or object file starts.
pub const ELF: &[u8] = b"\x7fELF";
/// The bits of a mode that hold the file's type.
pub const TYPE_BITS: u32 = libc::S_IFMT;

/// Enough of a file's state to tell that it was changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    mode: u32,
    size: u64,
    /// Seconds and nanoseconds.
    modified: (i64, i64),
}

impl FileStamp {
    /// The size and time of anything but a file are left out: those of a folder change with its entries.
    pub fn of(metadata: &Metadata) -> Self {
        let mode = metadata.mode();
        if metadata.is_file() {
            Self { mode, size: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
        } else {
            Self { mode, size: 0, modified: (0, 0) }
        }
    }

    pub fn is_folder(self) -> bool {
        self.mode & TYPE_BITS == libc::S_IFDIR
    }
}

/// Everything under `root`, by relative path; a folder comes before its contents.
pub fn list(root: &Path) -> Result<BTreeMap<PathBuf, FileStamp>> {
    let mut stamps = BTreeMap::new();
    for entry in walkdir::WalkDir::new(root).min_depth(1) {
        let entry = entry?;
        let stamp = FileStamp::of(&fs::symlink_metadata(entry.path())?);
        stamps.insert(entry.path().strip_prefix(root)?.to_owned(), stamp);
    }
    Ok(stamps)
}

/// Swaps one path for another of the same length, in files of any kind. A built tree then works in its new place:
/// run paths, makefiles and compiled-in names all follow.
#[derive(Clone, Debug)]
pub struct Relocation {
    from: Regex,
    to: Vec<u8>,
}

impl Relocation {
    pub fn new(from: &str, to: &str) -> Self {
        assert_eq!(from.len(), to.len(), "offsets in binary files must not move");
        Self { from: Regex::new(&regex::escape(from)).expect("an escaped pattern"), to: to.into() }
    }

    pub fn apply(&self, bytes: &[u8]) -> Vec<u8> {
        self.from.replace_all(bytes, NoExpand(&self.to)).into_owned()
    }

    pub fn apply_to_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.apply(text.as_bytes())).into_owned()
    }
}

/// Copies one file, link or empty folder. Sockets and the like are left out.
pub fn copy_entry(from: &Path, to: &Path, relocation: Option<&Relocation>) -> Result<()> {
    let copied = fs::symlink_metadata(from).and_then(|metadata| {
        if metadata.is_dir() {
            fs::create_dir_all(to)?;
            // The copy is Sievert's to edit, even if the original is read-only.
            fs::set_permissions(to, Permissions::from_mode(metadata.mode() | 0o700))
        } else if metadata.is_symlink() {
            copy_link(from, to, relocation)
        } else if metadata.is_file() {
            copy_file(from, &metadata, to, relocation)
        } else {
            Ok(())
        }
    });
    copied.with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

fn copy_link(from: &Path, to: &Path, relocation: Option<&Relocation>) -> io::Result<()> {
    let mut target = fs::read_link(from)?.into_os_string();
    if let Some(relocation) = relocation {
        target = OsString::from_vec(relocation.apply(target.as_bytes()));
    }
    symlink(target, to)
}

fn copy_file(from: &Path, metadata: &Metadata, to: &Path, relocation: Option<&Relocation>) -> io::Result<()> {
    let mut copy = File::create(to)?;
    if let Some(relocation) = relocation {
        copy.write_all(&relocation.apply(&fs::read(from)?))?;
    } else {
        io::copy(&mut File::open(from)?, &mut copy)?;
    }
    copy.set_permissions(Permissions::from_mode(metadata.mode() | 0o600))?;
    copy.set_modified(metadata.modified()?)
}

/// Replaces `to` by a copy of `from`.
pub fn copy_tree(from: &Path, to: &Path, relocation: Option<&Relocation>) -> Result<()> {
    remove(to)?;
    fs::create_dir_all(to)?;
    for path in list(from)?.keys() {
        copy_entry(&from.join(path), &to.join(path), relocation)?;
    }
    Ok(())
}

/// Removes whatever is at `path`, if anything, even folders that a test made read-only.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => remove_folder(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if is_absent(&error) => Ok(()),
        Err(error) => Err(error),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

fn remove_folder(folder: &Path) -> io::Result<()> {
    if fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    unlock(folder)?;
    fs::remove_dir_all(folder)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Whether an error says that a path runs through too many links. The standard library has no stable name for that.
pub fn is_link_loop(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ELOOP)
}

/// The error that the kernel gives when a disk is full, for when only a tool's output says so.
pub fn disk_full() -> io::Error {
    io::Error::from_raw_os_error(libc::ENOSPC)
}

/// Makes `path` a file that holds `bytes`. A link there is replaced, since it may lead to a file of the user's.
pub fn put(path: &Path, bytes: &[u8]) -> Result<()> {
    if path.is_symlink() {
        remove(path)?;
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// Gives the owner every right to each folder under `folder`.
pub fn unlock(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(fs::metadata(folder)?.mode() | 0o700))?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            unlock(&entry.path())?;
        }
    }
    Ok(())
}

/// Makes a file newer than everything built from it. A missing file needs no such help.
pub fn touch(path: &Path) -> Result<()> {
    match File::open(path).and_then(|file| file.set_modified(SystemTime::now())) {
        Err(error) if is_absent(&error) => Ok(()),
        result => result.with_context(|| format!("cannot touch {}", path.display())),
    }
}

/// Whether a file starts with one of `magics`.
pub fn starts_with(path: &Path, magics: &[&[u8]]) -> bool {
    let mut start = [0; 8];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && magics.iter().any(|magic| start.starts_with(magic))
}

/// Whether a file's bytes hold `path`.
pub fn mentions(file: &Path, path: &Path) -> bool {
    let pattern = Regex::new(&regex::escape(&path.to_string_lossy())).expect("an escaped pattern");
    fs::read(file).is_ok_and(|bytes| pattern.is_match(&bytes))
}

/// A handle on whatever is at `path`. It needs no right to that, and cannot be read or written.
pub(crate) fn hold(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_PATH).open(path)
}

/// A path that leads to an open file or folder, even if a mount has hidden it.
pub(crate) fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_never_put_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        let target = folder.path().join("target");
        fs::write(&target, "the user's").unwrap();
        symlink(&target, &link).unwrap();
        put(&link, b"a case's").unwrap();
        assert_eq!(fs::read_to_string(link).unwrap(), "a case's");
        assert_eq!(fs::read_to_string(target).unwrap(), "the user's");
    }
}
