//! The present checksums of what any kind of test can depend on: files, and Sievert's own settings.

pub mod paths;

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use sievert_model::record::{Checksum, Dependency, DependencyKind};
use sievert_sys::trace::{Identity, Listing, attributes_of};
use walkdir::WalkDir;

use crate::options::{SelectionSetup, TestOptions, TestPatterns};

// The names of dependencies of the kind `Toolchain`. They are stored, and shown after "the".
const RUN_ALL_ON_FILES: &str = "content of the run-all-on files";
const RULES: &str = "version or the settings of Sievert";
const UMASK: &str = "umask";

/// Raise this when an observer learns to see more, or a checksum to cover more. No earlier record is then trusted.
const OBSERVER_REVISION: u32 = 3;

/// The dependency on what decides the modes of the files that a test makes.
pub(crate) fn umask() -> Dependency {
    Dependency::new(DependencyKind::Toolchain, UMASK)
}

/// The dependency of every test on the rules by which it was recorded. A record by other rules may lack something.
pub fn rules() -> Dependency {
    Dependency::new(DependencyKind::Toolchain, RULES)
}

/// What every test depends on, whichever runner it has.
pub fn of_settings() -> [Dependency; 2] {
    [Dependency::new(DependencyKind::Toolchain, RUN_ALL_ON_FILES), rules()]
}

/// The checksum of [`rules`]. Runners add the version of the observers that they bring, and settings of their own.
pub fn rules_checksum(options: &TestOptions, observers: &str, runner_settings: &impl Serialize) -> Result<Checksum> {
    // Any change to this layout makes every stored record stale.
    let ignored_by_jvms = (&options.ignore_state, &options.ignore_resources, &options.ignore_properties);
    let ignored = (&options.ignore_files, &options.ignore_env, ignored_by_jvms, runner_settings);
    let units = (options.line_numbers, options.is_by_method());
    let rules = (env!("CARGO_PKG_VERSION"), OBSERVER_REVISION, observers, units, ignored, &options.env);
    Ok(Checksum::of(serde_json::to_vec(&rules)?))
}

/// How much of a file's mode counts along with its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    /// What this user may do with it. That is enough if the observer sees each request for the mode.
    OwnRights,
    /// Every bit of it. A traced process that has opened a file can ask for its mode unseen.
    Whole,
}

/// The project's files and settings as they are now.
pub struct Disk {
    pub setup: SelectionSetup,
    pub patterns: TestPatterns,
    rules: Checksum,
    file_mode: FileMode,
}

impl Disk {
    /// `rules` comes from [`rules_checksum`].
    pub fn new(setup: &SelectionSetup, rules: Checksum, file_mode: FileMode) -> Result<Self> {
        Ok(Self { setup: setup.clone(), patterns: setup.options.patterns()?, rules, file_mode })
    }

    /// `None` for a dependency that only its runner knows. What cannot be read is an error.
    pub fn checksum(&self, dependency: &Dependency) -> Result<Option<Checksum>> {
        let name = dependency.name.as_str();
        if dependency.kind == DependencyKind::Toolchain {
            return self.of_toolchain(name);
        }
        let path = || self.setup.root.join(name);
        let checksum = match (dependency.kind, self.file_mode) {
            (DependencyKind::File, FileMode::OwnRights) => paths::content(&path()),
            (DependencyKind::File, FileMode::Whole) => paths::content_and_mode(&path()),
            (DependencyKind::Output, FileMode::OwnRights) => paths::output(&path()),
            (DependencyKind::Output, FileMode::Whole) => paths::output_and_mode(&path()),
            (DependencyKind::Presence, _) => paths::presence(&path()),
            (DependencyKind::Existence | DependencyKind::Absence, _) => paths::existence(&path()),
            (DependencyKind::Attributes, _) => attributes_of(&path()),
            (DependencyKind::Mode, _) => paths::mode(&path()),
            (DependencyKind::Listing, _) => paths::of_folder(&path(), |entries| self.listing(&path(), entries)),
            (DependencyKind::Emptiness, _) => paths::of_folder(&path(), |entries| paths::emptiness(entries.is_empty())),
            _ => return Ok(None),
        };
        Ok(Some(checksum.with_context(|| format!("cannot read {name}"))?))
    }

    fn of_toolchain(&self, part: &str) -> Result<Option<Checksum>> {
        let checksum = match part {
            RUN_ALL_ON_FILES => self.run_all_on_files()?,
            RULES => self.rules,
            UMASK => {
                let umask = Identity::own().umask.ok_or_else(|| io::Error::other("cannot read the umask"))?;
                Checksum::of(umask.to_le_bytes())
            }
            _ => return Ok(None),
        };
        Ok(Some(checksum))
    }

    /// The checksum of a folder that holds `entries`. The store and the ignored files are left out.
    pub(crate) fn listing(&self, folder: &Path, entries: &Listing) -> Checksum {
        let store_dir = &self.setup.store_dir;
        let from_root = folder.strip_prefix(&self.setup.root).unwrap_or(folder);
        let is_store = |name: &str| store_dir.ends_with(name) && *store_dir == folder.join(name);
        let counts = |name: &str| !is_store(name) && !self.patterns.ignores_file(&from_root.join(name));
        let counted = entries.iter().filter(|(name, _)| counts(name));
        Checksum::of_parts(counted.map(|(name, kind)| [name.as_bytes(), &[*kind as u8]].concat()))
    }

    /// The checksum of the names and contents of all the files that match `run-all-on`.
    fn run_all_on_files(&self) -> Result<Checksum> {
        if self.patterns.run_all_on.is_empty() {
            return Ok(Checksum::ABSENT);
        }
        let root = &self.setup.root;
        let walk = WalkDir::new(root).sort_by_file_name().into_iter();
        let mut parts = Vec::new();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git" && entry.path() != self.setup.store_dir) {
            let entry = match entry {
                Ok(entry) => entry,
                // A build may be removing its own files meanwhile.
                Err(error) if error.io_error().map(io::Error::kind) == Some(io::ErrorKind::NotFound) => continue,
                Err(error) => return Err(error).context("cannot look for the run-all-on files"),
            };
            let name = entry.path().strip_prefix(root)?;
            if self.patterns.run_all_on.is_match(name) {
                let content =
                    paths::content(entry.path()).with_context(|| format!("cannot read {}", name.display()))?;
                parts.push([name.as_os_str().as_encoded_bytes(), &content.0].concat());
            }
        }
        Ok(Checksum::of_parts(parts))
    }
}
