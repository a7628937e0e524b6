//! Lists, copies and removes folder trees, keeping the times that build tools go by.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use regex::bytes::{NoExpand, Regex};

/// The bits of a mode that hold the file's type.
pub const TYPE_BITS: u32 = libc::S_IFMT;

/// Enough of a file's state to tell that it was changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    mode: u32,
    size: u64,
    modified: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let (size, modified) =
            if metadata.is_file() { (metadata.len(), (metadata.mtime(), metadata.mtime_nsec())) } else { (0, (0, 0)) };
        Self { mode: metadata.mode(), size, modified }
    }

    pub fn is_folder(self) -> bool {
        self.mode & libc::S_IFMT == libc::S_IFDIR
    }
}

/// Everything under `root`, by relative path; a folder comes before its contents.
pub fn list(root: &Path) -> Result<BTreeMap<PathBuf, Stamp>> {
    let mut stamps = BTreeMap::new();
    for entry in walkdir::WalkDir::new(root).min_depth(1) {
        let entry = entry?;
        stamps.insert(entry.path().strip_prefix(root)?.to_owned(), Stamp::of(&fs::symlink_metadata(entry.path())?));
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
    let copy = || -> io::Result<()> {
        let metadata = fs::symlink_metadata(from)?;
        if metadata.is_dir() {
            fs::create_dir_all(to)?;
            fs::set_permissions(to, Permissions::from_mode(metadata.mode() | 0o700))
        } else if metadata.is_symlink() {
            let target = fs::read_link(from)?.into_os_string();
            let moved = relocation.map(|relocation| relocation.apply(target.as_bytes()));
            symlink(moved.as_deref().map_or(&*target, std::ffi::OsStr::from_bytes), to)
        } else if metadata.is_file() {
            let mut file = File::create(to)?;
            match relocation {
                Some(relocation) => io::Write::write_all(&mut file, &relocation.apply(&fs::read(from)?))?,
                None => drop(io::copy(&mut File::open(from)?, &mut file)?),
            }
            // The copy is Sievert's to edit, even if the original is read-only.
            file.set_permissions(Permissions::from_mode(metadata.mode() | 0o600))?;
            file.set_modified(metadata.modified()?)
        } else {
            Ok(())
        }
    };
    copy().with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// Replaces `to` by a copy of `from`.
pub fn copy_tree(from: &Path, to: &Path, relocation: Option<&Relocation>) -> Result<()> {
    remove(to)?;
    fs::create_dir_all(to)?;
    list(from)?.keys().try_for_each(|path| copy_entry(&from.join(path), &to.join(path), relocation))
}

/// Removes whatever is at `path`, if anything, even folders that a test made read-only.
pub fn remove(path: &Path) -> Result<()> {
    let remove = || match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => {
            fs::remove_dir_all(path).or_else(|_| unlock(path).and_then(|()| fs::remove_dir_all(path)))
        }
        Ok(_) => fs::remove_file(path),
        Err(error) if is_absent(&error) => Ok(()),
        Err(error) => Err(error),
    };
    remove().with_context(|| format!("cannot remove {}", path.display()))
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Whether an error says that a path runs through too many links. The standard library has no stable name for that.
pub fn is_link_loop(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ELOOP)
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
    let read = File::open(path).and_then(|mut file| io::Read::read_exact(&mut file, &mut start));
    read.is_ok() && magics.iter().any(|magic| start.starts_with(magic))
}

/// Whether a file's bytes hold `path`.
pub fn mentions(file: &Path, path: &Path) -> bool {
    let pattern = Regex::new(&regex::escape(&path.to_string_lossy())).expect("an escaped pattern");
    fs::read(file).is_ok_and(|bytes| pattern.is_match(&bytes))
}

pub const ELF: &[u8] = b"\x7fELF";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_never_put_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target] = ["link", "target"].map(|name| folder.path().join(name));
        fs::write(&target, "the user's").unwrap();
        symlink(&target, &link).unwrap();
        put(&link, b"a case's").unwrap();
        assert_eq!([link, target].map(|path| fs::read_to_string(path).unwrap()), ["a case's", "the user's"]);
    }
}
