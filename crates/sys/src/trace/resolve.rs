//! Follows a path as the kernel is about to, name by name, to see all that lies on its way.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::PathStamp;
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
    pub last_link: LastLink,
}

/// What a call does with a link that is the last name of its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LastLink {
    Follow,
    Keep,
}

pub struct Resolved {
    /// Free of links, but for its last name.
    pub path: PathBuf,
    pub stamp: Option<PathStamp>,
    pub reach: PathReach,
    /// The links on the way, and the folders that no earlier path has led through.
    pub passed: Vec<(PathBuf, PathStamp)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathReach {
    /// The path is what the call is about.
    Whole,
    /// The call will fail at the path, which is missing, no folder, closed to the user, or a link too many.
    Blocked,
    /// The call is about an open file that has lost its name, which was the path.
    Deleted,
}

/// Where a walk along a path has ended. The fields are those of [`Resolved`].
struct Arrival {
    path: PathBuf,
    stamp: Option<PathStamp>,
    reach: PathReach,
}

impl Arrival {
    fn whole(path: PathBuf, stamp: Option<PathStamp>) -> Self {
        Self { path, stamp, reach: PathReach::Whole }
    }

    fn blocked(path: PathBuf, stamp: Option<PathStamp>) -> Self {
        Self { path, stamp, reach: PathReach::Blocked }
    }
}

#[derive(Default)]
pub struct Resolver {
    /// Paths that are folders, with no link in them.
    folders: HashSet<OsString>,
}

/// Whether the kernel makes up what is at `path`.
pub fn is_virtual(path: &Path) -> bool {
    let is_under = |top: &[u8]| matches!(path.as_os_str().as_bytes().strip_prefix(top), Some([] | [b'/', ..]));
    is_under(b"/proc") || is_under(b"/sys") || (is_under(b"/dev") && !is_under(b"/dev/shm"))
}

/// The name that an open file had, if `target`, which `/proc` gives for it, says that it has lost that.
pub fn former_name(target: &Path) -> Option<PathBuf> {
    let name = target.as_os_str().as_bytes().strip_suffix(DELETED)?;
    // A file can also be called so.
    PathStamp::at(target).is_none().then(|| OsStr::from_bytes(name).into())
}

/// Whether the spelling of a path allows only a folder there.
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
        // Otherwise folders would count as known that nobody has been told of.
        let Arrival { path, stamp, reach } = walked.inspect_err(|_| self.forget())?;
        Ok(Resolved { path, stamp, reach, passed })
    }

    /// Adds to `passed` the links on the way, and the folders that are new.
    fn walk(&mut self, tracee: Tracee, lookup: Lookup, passed: &mut Vec<(PathBuf, PathStamp)>) -> io::Result<Arrival> {
        let follows_last_link = lookup.last_link == LastLink::Follow || names_a_folder(lookup.path);
        let (mut at, mut ahead) = self.starting_point(lookup.path);
        let mut links = 0;
        while let Some(name) = ahead.pop() {
            if name == ".." {
                if at != lookup.root {
                    at.pop();
                }
                continue;
            }
            // To the tracer, these names would mean the tracer.
            let is_itself = at.as_os_str() == "/proc" && (name == "self" || name == "thread-self");
            at.push(if is_itself { tracee.0.to_string().into() } else { name });
            let is_last = ahead.is_empty();
            if !is_last && self.folders.contains(at.as_os_str()) {
                continue;
            }
            let stamp = match PathStamp::read(&at) {
                Ok(stamp) => stamp,
                Err(error) if is_last => return stopped_at_the_end(at, lookup.start, error),
                Err(error) => return stopped_on_the_way(at, lookup.start, error),
            };
            if stamp.is_link() && (follows_last_link || !is_last) {
                links += 1;
                if links > MOST_LINKS {
                    return Ok(Arrival::blocked(at, Some(stamp)));
                }
                let target = match fs::read_link(&at) {
                    Ok(target) => target,
                    Err(error) => return stopped_on_the_way(at, lookup.start, error),
                };
                if is_virtual(&at)
                    && let Some(former) = former_name(&target)
                {
                    let deleted = Arrival { path: former, stamp: None, reach: PathReach::Deleted };
                    return if is_last { Ok(deleted) } else { Err(deleted_folder()) };
                }
                passed.push((at.clone(), stamp));
                at.pop();
                if target.is_absolute() {
                    at = lookup.root.into();
                }
                ahead.extend(names(&target));
            } else if is_last {
                return Ok(Arrival::whole(at, Some(stamp)));
            } else if stamp.is_folder() {
                self.folders.insert(at.clone().into());
                passed.push((at.clone(), stamp));
            } else {
                return Ok(Arrival::blocked(at, Some(stamp)));
            }
        }
        // The path ends with `..`, or with a link to `/` or `.`, or has no name at all.
        match PathStamp::read(&at) {
            Ok(stamp) => Ok(Arrival::whole(at, Some(stamp))),
            Err(error) => stopped_at_the_end(at, lookup.start, error),
        }
    }

    /// The folder from which to walk, and the names that lie ahead, last first. A known parent saves most of the way.
    fn starting_point(&self, path: &Path) -> (PathBuf, Vec<OsString>) {
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if self.folders.contains(folder.as_os_str()) => {
                (folder.into(), vec![name.into()])
            }
            _ => ("/".into(), names(path).collect()),
        }
    }
}

pub fn deleted_folder() -> io::Error {
    io::Error::other("it leads through a folder that has been deleted")
}

/// Where a walk ends when looking at its last name fails. That may be absent, since the call may make it.
fn stopped_at_the_end(at: PathBuf, start: &Path, error: io::Error) -> io::Result<Arrival> {
    if error.raw_os_error() == Some(libc::ENOENT) {
        return Ok(Arrival::whole(at, None));
    }
    stopped_on_the_way(at, start, error)
}

/// Where a walk ends when looking at `at` fails. It is an error unless the traced call will fail there too.
fn stopped_on_the_way(mut at: PathBuf, start: &Path, error: io::Error) -> io::Result<Arrival> {
    if error.raw_os_error() == Some(libc::ENOENT) || is_virtual(&at) {
        return Ok(Arrival::blocked(at, None));
    }
    let is_refused_to_caller = match error.raw_os_error() {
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
    match PathStamp::read(&at) {
        Ok(stamp) => Ok(Arrival::blocked(at, Some(stamp))),
        Err(error) => stopped_on_the_way(at, start, error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_that_the_caller_gets_too_is_an_answer() {
        let stop = |start: &str, code| {
            let stopped = stopped_at_the_end("/usr/name".into(), Path::new(start), io::Error::from_raw_os_error(code));
            stopped.ok().map(|Arrival { path, reach, .. }| (path, reach))
        };
        assert_eq!(stop("/", libc::ENOENT), Some(("/usr/name".into(), PathReach::Whole)));
        assert_eq!(stop("/", libc::EACCES), Some(("/usr".into(), PathReach::Blocked)));
        assert_eq!(stop("/usr/name/below", libc::EACCES), None);
        assert_eq!(stop("/", libc::EIO), None);
    }
}
