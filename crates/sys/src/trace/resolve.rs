//! Follows a path as the kernel is about to, name by name, to see all that lies on its way.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Stamp;
use super::tracee::Tracee;

const MOST_LINKS: usize = 40;
/// `/proc` adds this to the path of an open file that has lost its name.
const DELETED: &[u8] = b" (deleted)";

/// A path as a call gives it.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    /// Absolute. A slash at its end has the last name followed.
    pub path: &'a Path,
    /// The folder at which the kernel starts. It needs no right to those above.
    pub start: &'a Path,
    /// What `/` stands for.
    pub root: &'a Path,
    /// Whether to follow a link that is the last name.
    pub follow: bool,
}

pub struct Resolved {
    /// Free of links, but for its last name.
    pub path: PathBuf,
    pub stamp: Option<Stamp>,
    pub reach: Reach,
    /// The links on the way, and the folders that no earlier path has led through.
    pub passed: Vec<(PathBuf, Stamp)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The path is what the call is about.
    Whole,
    /// The call will fail at the path, which is missing, no folder, closed to the user, or a link too many.
    Blocked,
    /// The call is about an open file that has lost its name, which was the path.
    Deleted,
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

/// The name that an open file had, if `target`, which `/proc` gives for it, says that it has lost that.
pub fn former_name(target: &Path) -> Option<PathBuf> {
    let name = target.as_os_str().as_bytes().strip_suffix(DELETED)?;
    // A file can also be called so.
    Stamp::at(target).is_none().then(|| OsStr::from_bytes(name).into())
}

pub fn names_a_folder(path: &Path) -> bool {
    let text = path.as_os_str().as_bytes();
    text.ends_with(b"/") || text.ends_with(b"/.")
}

/// The names of a path, last first.
fn names(path: &Path) -> impl Iterator<Item = OsString> {
    let names = path.as_os_str().as_bytes().rsplit(|byte| *byte == b'/').filter(|name| !matches!(name, [] | [b'.']));
    names.map(|name| OsStr::from_bytes(name).to_owned())
}

impl Resolver {
    /// For when a folder may be moved or removed.
    pub fn forget(&mut self) {
        self.folders.clear();
    }

    /// Fails if the tracer cannot see what the kernel will.
    pub fn resolve(&mut self, tracee: Tracee, lookup: Lookup) -> io::Result<Resolved> {
        let mut passed = Vec::new();
        let walked = self.walk(tracee, lookup, &mut passed);
        let (path, stamp, reach) = walked.inspect_err(|_| self.forget())?;
        Ok(Resolved { path, stamp, reach, passed })
    }

    fn walk(
        &mut self,
        tracee: Tracee,
        lookup: Lookup,
        passed: &mut Vec<(PathBuf, Stamp)>,
    ) -> io::Result<(PathBuf, Option<Stamp>, Reach)> {
        let follow = lookup.follow || names_a_folder(lookup.path);
        let (mut at, mut ahead): (PathBuf, Vec<OsString>) = match (lookup.path.parent(), lookup.path.file_name()) {
            (Some(folder), Some(name)) if self.folders.contains(folder.as_os_str()) => {
                (folder.into(), vec![name.into()])
            }
            _ => ("/".into(), names(lookup.path).collect()),
        };
        let mut links = 0;
        while let Some(name) = ahead.pop() {
            if name == ".." {
                if at != lookup.root {
                    at.pop();
                }
                continue;
            }
            let is_itself = at.as_os_str() == "/proc" && (name == "self" || name == "thread-self");
            at.push(if is_itself { tracee.0.to_string().into() } else { name });
            let is_last = ahead.is_empty();
            if !is_last && self.folders.contains(at.as_os_str()) {
                continue;
            }
            let stamp = match Stamp::read(&at) {
                Ok(stamp) => stamp,
                Err(error) => return stopped(at, is_last, lookup.start, error),
            };
            if stamp.is(libc::S_IFLNK) && (follow || !is_last) {
                links += 1;
                if links > MOST_LINKS {
                    return Ok((at, Some(stamp), Reach::Blocked));
                }
                let target = match fs::read_link(&at) {
                    Ok(target) => target,
                    Err(error) => return stopped(at, false, lookup.start, error),
                };
                if is_virtual(&at)
                    && let Some(former) = former_name(&target)
                {
                    return if is_last { Ok((former, None, Reach::Deleted)) } else { Err(deleted_folder()) };
                }
                passed.push((at.clone(), stamp));
                at.pop();
                if target.is_absolute() {
                    at = lookup.root.into();
                }
                ahead.extend(names(&target));
            } else if is_last {
                return Ok((at, Some(stamp), Reach::Whole));
            } else if stamp.is(libc::S_IFDIR) {
                self.folders.insert(at.clone().into());
                passed.push((at.clone(), stamp));
            } else {
                return Ok((at, Some(stamp), Reach::Blocked));
            }
        }
        match Stamp::read(&at) {
            Ok(stamp) => Ok((at, Some(stamp), Reach::Whole)),
            Err(error) => stopped(at, true, lookup.start, error),
        }
    }
}

pub fn deleted_folder() -> io::Error {
    io::Error::other("it leads through a folder that has been deleted")
}

/// Where a walk ends when looking at `at` fails.
fn stopped(
    mut at: PathBuf,
    is_last: bool,
    start: &Path,
    error: io::Error,
) -> io::Result<(PathBuf, Option<Stamp>, Reach)> {
    let is_refused_to_caller = match error.raw_os_error() {
        Some(libc::ENOENT) => return Ok((at, None, if is_last { Reach::Whole } else { Reach::Blocked })),
        _ if is_virtual(&at) => return Ok((at, None, Reach::Blocked)),
        Some(libc::EACCES) => !start.starts_with(&at),
        // The last name is too long, and not merely the path that the tracer has put together.
        Some(libc::ENAMETOOLONG) => at.as_os_str().len() < libc::PATH_MAX as usize,
        _ => false,
    };
    if !is_refused_to_caller {
        return Err(io::Error::other(format!("{}: {error}", at.display())));
    }
    // The folder that is closed is the innermost that can still be looked at.
    at.pop();
    match Stamp::read(&at) {
        Ok(stamp) => Ok((at, Some(stamp), Reach::Blocked)),
        Err(error) => stopped(at, false, start, error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_that_the_caller_gets_too_is_an_answer() {
        let stop = |start: &str, code| {
            let stopped = stopped("/usr/name".into(), true, Path::new(start), io::Error::from_raw_os_error(code));
            stopped.ok().map(|(path, _, reach)| (path, reach))
        };
        assert_eq!(stop("/", libc::ENOENT), Some(("/usr/name".into(), Reach::Whole)));
        assert_eq!(stop("/", libc::EACCES), Some(("/usr".into(), Reach::Blocked)));
        assert_eq!(stop("/usr/name/below", libc::EACCES), None);
        assert_eq!(stop("/", libc::EIO), None);
    }
}
