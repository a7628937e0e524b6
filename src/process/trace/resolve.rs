//! Follows a path as the kernel is about to, name by name, to see the links on its way.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Stamp;
use super::tracee::Tracee;

const MOST_LINKS: usize = 40;

pub struct Resolved {
    pub path: PathBuf,
    pub stamp: Option<Stamp>,
    /// The links, and the folders that `..` led out of again.
    pub passed: Vec<(PathBuf, Stamp)>,
}

#[derive(Default)]
pub struct Resolver {
    /// Paths that are folders, with no link in them.
    folders: HashSet<OsString>,
}

/// Whether the kernel makes up what is at `path`.
pub fn is_virtual(path: &Path) -> bool {
    let under =
        |top: &[u8]| path.as_os_str().as_bytes().strip_prefix(top).is_some_and(|it| matches!(it, [] | [b'/', ..]));
    under(b"/proc") || under(b"/sys") || under(b"/dev") && !under(b"/dev/shm")
}

/// The names of a path, last first.
fn names(path: &Path) -> impl Iterator<Item = OsString> {
    let names = path.as_os_str().as_bytes().rsplit(|byte| *byte == b'/').filter(|name| !matches!(name, [] | [b'.']));
    names.map(|name| std::ffi::OsStr::from_bytes(name).to_owned())
}

impl Resolver {
    /// For when a folder may have been moved or removed.
    pub fn forget(&mut self) {
        self.folders.clear();
    }

    /// `path` is absolute. Its last name is followed only if `follow` says so, or a slash ends it.
    pub fn resolve(&mut self, tracee: Tracee, path: &Path, follow: bool) -> Resolved {
        let text = path.as_os_str().as_bytes();
        let follow = follow || text.ends_with(b"/") || text.ends_with(b"/.");
        let (mut at, mut ahead): (PathBuf, Vec<OsString>) = match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if self.folders.contains(folder.as_os_str()) => {
                (folder.into(), vec![name.into()])
            }
            _ => ("/".into(), names(path).collect()),
        };
        let mut passed = Vec::new();
        while let Some(name) = ahead.pop() {
            if name == ".." {
                passed.extend(Stamp::at(&at).map(|stamp| (at.clone(), stamp)));
                at.pop();
                continue;
            }
            let is_itself = at.as_os_str() == "/proc" && (name == "self" || name == "thread-self");
            at.push(if is_itself { tracee.0.to_string().into() } else { name });
            if !ahead.is_empty() && self.folders.contains(at.as_os_str()) {
                continue;
            }
            match Stamp::at(&at) {
                Some(stamp)
                    if stamp.is(libc::S_IFLNK) && (follow || !ahead.is_empty()) && passed.len() < MOST_LINKS =>
                {
                    let target = fs::read_link(&at).unwrap_or_default();
                    passed.push((at.clone(), stamp));
                    at.pop();
                    if target.is_absolute() {
                        at = "/".into();
                    }
                    ahead.extend(names(&target));
                }
                stamp if ahead.is_empty() => return Resolved { path: at, stamp, passed },
                Some(stamp) if stamp.is(libc::S_IFDIR) => drop(self.folders.insert(at.clone().into())),
                _ => {
                    // The whole path is what was missed, unless it turns back out of what does not exist.
                    at.extend(ahead.iter().rev().take_while(|name| *name != ".."));
                    return Resolved { stamp: Stamp::at(&at), path: at, passed };
                }
            }
        }
        Resolved { stamp: Stamp::at(&at), path: at, passed }
    }
}
