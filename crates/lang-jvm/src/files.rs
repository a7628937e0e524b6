//! Which of the files that a JVM touched are inputs of its tests.
//!
//! Checksums are taken after the run, but a pass says something only of what the test found. So a path becomes a
//! dependency only if it is still as it was found. Otherwise the test runs again, and meets what was left.

mod changes;
mod found;
#[cfg(test)]
mod tests;
mod trees;

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sievert_model::glob::GlobSet;
use sievert_model::record::{Dependency, DependencyKind};

use self::changes::Ownership;
pub use self::changes::{FileChanges, PathChange, Tests};
pub use self::found::Found;
use self::found::is_missing;
pub use self::trees::Trees;
use super::launch::relative;
use super::trace::CallerKind;

/// What the outcome of a call depends on, at one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileAccess {
    /// A folder on the way to another path.
    Pass,
    /// Whether it is there, its type, and the user's rights to it.
    Look,
    /// That, and its size.
    Measure,
    /// That, and all its permissions.
    Stat,
    /// Its type and all its permissions.
    Mode,
    Read,
    List,
    /// Whether the folder is empty.
    Empty,
    /// Whether it can be written afresh, which an absent file and a plain one both can.
    Replace,
    /// Whether the file has other names, through which a change to it would show too.
    Names,
    /// All of it, since it gets another name.
    Move,
    /// Its extended attributes.
    Extended,
}

impl FileAccess {
    /// See `FileAccess.java`.
    pub fn named(word: &str) -> Option<Self> {
        Some(match word {
            "pass" => Self::Pass,
            "look" => Self::Look,
            "measure" => Self::Measure,
            "stat" => Self::Stat,
            "mode" => Self::Mode,
            "read" => Self::Read,
            "list" => Self::List,
            "empty" => Self::Empty,
            "replace" => Self::Replace,
            "names" => Self::Names,
            "move" => Self::Move,
            "extended" => Self::Extended,
            _ => return None,
        })
    }

    /// What it can still show of a file that was there before the JVM discarded its content.
    fn after_emptying(self) -> Option<Self> {
        match self {
            Self::Stat | Self::Mode | Self::Move => Some(Self::Mode),
            Self::Replace | Self::Extended => Some(self),
            Self::Pass | Self::Look | Self::Measure | Self::Read | Self::List | Self::Empty | Self::Names => None,
        }
    }
}

/// What a call found at a path, which the JVM itself had not put there.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    pub access: FileAccess,
    pub path: PathBuf,
    pub found: Found,
    pub by: CallerKind,
}

impl Finding {
    /// A class loader has read `path`.
    pub fn loaded(path: PathBuf) -> Self {
        Self { access: FileAccess::Read, path, found: Found::Present, by: CallerKind::Loader }
    }
}

/// What stands for a finding in a record.
enum Verdict {
    Depends(&'static [DependencyKind]),
    /// The path is no longer as it was found.
    Changed,
    /// No checksum covers what the test does with the path. The text goes before its name.
    Untraced(&'static str),
}

const NOTHING: Verdict = Verdict::Depends(&[]);

pub struct Files<'a> {
    pub root: &'a Path,
    pub started: SystemTime,
    /// Folders that hold no input, or only what counts by another checksum. As given and with links resolved.
    pub ignored: Vec<PathBuf>,
    /// The names of the files that the project's settings leave out.
    pub ignored_names: &'a GlobSet,
    /// As given and with links resolved.
    pub class_path: Trees,
    pub changes: &'a FileChanges,
}

impl Files<'_> {
    /// What stands for the finding in a test's record.
    pub fn dependencies(&self, finding: &Finding) -> Vec<Dependency> {
        if !self.counts(finding) {
            return Vec::new();
        }
        let name = relative(self.root, &finding.path).to_string_lossy().into_owned();
        if self.ignored_names.is_match(&name) {
            return Vec::new();
        }
        let cause = match self.judge(finding) {
            Ok(Verdict::Depends(kinds)) => return kinds.iter().map(|kind| Dependency::new(*kind, &name)).collect(),
            Ok(Verdict::Changed) if self.is_changed_by_jvm(&finding.path) => {
                format!("uses {name}, which the tests then change")
            }
            Ok(Verdict::Changed) => format!("uses {name}, which changed during the run"),
            Ok(Verdict::Untraced(what)) => format!("{what} {name}"),
            Err(error) => format!("uses {name}, which cannot be read ({error})"),
        };
        vec![Dependency::new(DependencyKind::Untraced, cause)]
    }

    pub fn is_in_ignored_folder(&self, path: &Path) -> bool {
        self.ignored.iter().any(|folder| path.starts_with(folder))
    }

    fn is_changed_by_jvm(&self, path: &Path) -> bool {
        let changes = self.changes;
        changes.history(path).is_some() || changes.has_replaced(path) || changes.entries_of(path).next().is_some()
    }

    /// Whether a finding can be an input at all.
    fn counts(&self, Finding { access, path, found, by }: &Finding) -> bool {
        if self.is_in_ignored_folder(path) || self.changes.is_temporary(path) {
            return false;
        }
        // A checkout, or a JDK, is the same wherever it lies.
        let leads_there = || self.root.starts_with(path) || self.ignored.iter().any(|folder| folder.starts_with(path));
        if *access == FileAccess::Pass && leads_there() {
            return false;
        }
        if *by == CallerKind::Loader {
            // What a loader finds on the class path counts by name, and what it finds elsewhere it goes on to read.
            let is_probe = *found != Found::Absent && !matches!(access, FileAccess::Read | FileAccess::List);
            if is_probe || self.class_path.contains(path) {
                return false;
            }
        }
        // Reports and logs are the business of those who write them.
        let is_report = self.changes.history(path).is_some_and(|history| {
            !history.by_project && (*access != FileAccess::Read || history.ownership > Ownership::Nothing)
        });
        *by == CallerKind::Test || !is_report
    }

    fn judge(&self, finding: &Finding) -> io::Result<Verdict> {
        let Finding { access, path, found, by } = finding;
        if *found == Found::Present {
            return self.judge_roughly(finding);
        }
        let now = Found::at(path)?;
        if matches!(access, FileAccess::Replace | FileAccess::Names) && has_other_names(path, &now)? {
            return Ok(Verdict::Untraced("depends on the hard links to"));
        }
        if *access == FileAccess::Replace && found.is_plain_output() && now.is_plain_output() {
            return Ok(Verdict::Depends(&[DependencyKind::Output]));
        }
        if *found == Found::Absent {
            return judge_absent(path, &now, *by);
        }
        if *access == FileAccess::Move && self.changes.history(path).is_some() {
            return Ok(Verdict::Untraced("renames or links"));
        }
        if !found.looks_like(&now) {
            return Ok(Verdict::Changed);
        }
        Ok(match (access, found) {
            (FileAccess::Extended, _) => self.judge_attributes(path)?,
            (_, Found::Link(_)) => Verdict::Depends(&[DependencyKind::Existence]),
            // It may be a log that grows.
            (FileAccess::Measure | FileAccess::Stat, _) if *found != now && *by != CallerKind::Test => NOTHING,
            (FileAccess::Measure | FileAccess::Stat | FileAccess::Read, _) if *found != now => Verdict::Changed,
            (FileAccess::Measure, _) => Verdict::Depends(&[DependencyKind::Presence]),
            (FileAccess::Stat, _) => Verdict::Depends(&[DependencyKind::Presence, DependencyKind::Mode]),
            (FileAccess::Replace | FileAccess::Names, Found::File { .. }) => {
                Verdict::Depends(&[DependencyKind::Output])
            }
            (FileAccess::Mode, _) => Verdict::Depends(&[DependencyKind::Mode]),
            (FileAccess::Read, Found::File { .. }) => self.judge_content(path)?,
            (FileAccess::Read, Found::Special { .. }) => Verdict::Untraced("reads from the pipe or device"),
            (FileAccess::List | FileAccess::Empty, Found::Folder { .. }) => self.judge_entries(finding)?,
            _ => Verdict::Depends(&[DependencyKind::Existence]),
        })
    }

    /// All that is known is that the path led to something.
    fn judge_roughly(&self, finding: &Finding) -> io::Result<Verdict> {
        let Finding { access, path, by, .. } = finding;
        let Some(now) = followed(path)? else {
            // A build tool may clear away the jar that it started its runner from.
            return Ok(if *by == CallerKind::Loader {
                Verdict::Depends(&[DependencyKind::File])
            } else {
                Verdict::Changed
            });
        };
        Ok(match access {
            FileAccess::List | FileAccess::Empty if now.is_dir() => self.judge_entries(finding)?,
            FileAccess::Read if now.is_file() => self.judge_content(path)?,
            FileAccess::Pass if now.is_dir() => Verdict::Depends(&[DependencyKind::Existence]),
            FileAccess::Extended => self.judge_attributes(path)?,
            _ if self.changes.history(path).is_some() || self.changes.has_replaced(path) => Verdict::Changed,
            _ if now.is_file() && self.is_newer(path)? => Verdict::Changed,
            FileAccess::Mode => Verdict::Depends(&[DependencyKind::Mode]),
            _ => Verdict::Depends(&[DependencyKind::Existence]),
        })
    }

    fn judge_content(&self, path: &Path) -> io::Result<Verdict> {
        let is_emptied = self.changes.history(path).is_some_and(|history| history.ownership > Ownership::Nothing);
        if is_emptied || self.changes.has_replaced(path) || self.is_newer(path)? {
            return Ok(Verdict::Changed);
        }
        Ok(Verdict::Depends(&[DependencyKind::File]))
    }

    fn judge_attributes(&self, path: &Path) -> io::Result<Verdict> {
        Ok(if self.is_newer(path)? { Verdict::Changed } else { Verdict::Depends(&[DependencyKind::Attributes]) })
    }

    fn judge_entries(&self, Finding { access, path, by, .. }: &Finding) -> io::Result<Verdict> {
        let is_replaced = self.changes.has_replaced(path);
        let mut is_touched = is_replaced;
        let mut has_other_entries = false;
        for (entry, history) in self.changes.entries_of(path) {
            is_touched |= history.ownership == Ownership::Everything || history.original == Found::Absent;
            has_other_entries |= !history.original.has_type_of(&Found::at(entry)?);
        }
        // A folder that took its place may have brought entries with it.
        if is_replaced {
            for entry in fs::read_dir(path)? {
                has_other_entries |= self.changes.history(&entry?.path()).is_none();
            }
        }
        Ok(if has_other_entries && *by != CallerKind::Test {
            NOTHING
        } else if has_other_entries || (!is_touched && self.is_newer(path)?) {
            Verdict::Changed
        } else if *access == FileAccess::Empty && !is_touched {
            Verdict::Depends(&[DependencyKind::Emptiness])
        } else {
            Verdict::Depends(&[DependencyKind::Listing, DependencyKind::Existence])
        })
    }

    /// Whether it has changed since the JVM started.
    fn is_newer(&self, path: &Path) -> io::Result<bool> {
        Ok(time_of_change(&fs::metadata(path)?) > self.started)
    }
}

fn judge_absent(path: &Path, now: &Found, by: CallerKind) -> io::Result<Verdict> {
    // A loader's path may end in a link that leads nowhere.
    let is_still_absent = *now == Found::Absent || (by == CallerKind::Loader && followed(path)?.is_none());
    Ok(Verdict::Depends(if is_still_absent { &[DependencyKind::Presence] } else { &[DependencyKind::Absence] }))
}

fn has_other_names(path: &Path, now: &Found) -> io::Result<bool> {
    Ok(matches!(now, Found::File { .. }) && fs::metadata(path)?.nlink() > 1)
}

/// What `path` leads to, if anything.
fn followed(path: &Path) -> io::Result<Option<fs::Metadata>> {
    match fs::metadata(path) {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The time of the inode's last change, which no program can set back.
fn time_of_change(metadata: &fs::Metadata) -> SystemTime {
    // A time before 1970 is earlier than any run.
    let seconds = metadata.ctime().max(0).unsigned_abs();
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds) + Duration::from_nanos(metadata.ctime_nsec().unsigned_abs())
}

pub fn changed_at(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok().map(|metadata| time_of_change(&metadata))
}

/// A path that cannot be looked at may have changed.
pub fn changed_since(path: &Path, time: SystemTime) -> bool {
    match followed(path) {
        Ok(metadata) => metadata.is_some_and(|metadata| time_of_change(&metadata) > time),
        Err(_) => true,
    }
}
