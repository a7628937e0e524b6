//! The present checksum of any dependency.

pub mod paths;

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::images::Images;
use super::options::{Patterns, Setup};
use sievert_lang_jvm::checksums::{Jvm, TOOLCHAIN};
use sievert_lang_jvm::classpath::ClassPath;
use sievert_lang_jvm::jars;
use sievert_lang_jvm::launch::Launch;
use sievert_model::record::{Checksum, Dependency, Kind};
use sievert_sys::trace::{Identity, Listing, attributes_of};

const TRIGGERS: &str = "content of the run-all-on files";
pub const RULES: &str = "version or the settings of Sievert";
const UMASK: &str = "umask";

/// Raise this when an observer learns to see more, or a checksum to cover more. No earlier record is then trusted.
pub const OBSERVER_REVISION: u32 = 2;

/// What decides the modes of the files that a test makes.
pub fn umask() -> Dependency {
    Dependency::new(Kind::Toolchain, UMASK)
}

/// For a launch of JVM tests.
pub struct Checksums<'a> {
    disk: Disk<'a>,
    pub jvm: Jvm<'a>,
}

impl<'a> Checksums<'a> {
    pub fn new(setup: &'a Setup, patterns: &'a Patterns, launch: &'a Launch) -> Result<Self> {
        let paths: Vec<_> = launch.paths.iter().map(|path| setup.root.join(path)).collect();
        let jvm = Jvm {
            root: &setup.root,
            launch,
            class_path: ClassPath::open(&paths)?,
            line_numbers: setup.options.line_numbers,
            by_method: setup.options.is_by_method(),
            ignored_variables: &patterns.volatile_env,
        };
        Ok(Self { disk: Disk::new(setup, patterns), jvm })
    }

    /// What every test of the launch depends on.
    pub fn of_launch() -> impl Iterator<Item = Dependency> {
        TOOLCHAIN.into_iter().map(|part| Dependency::new(Kind::Toolchain, part)).chain(Disk::of_settings())
    }

    pub fn of(&self, dependency: &Dependency) -> Result<Checksum> {
        match self.disk.of(dependency)? {
            Some(checksum) => Ok(checksum),
            None => Ok(self.jvm.checksum(dependency)?.unwrap_or(Checksum::ABSENT)),
        }
    }
}

/// For what any kind of test can depend on: files, compiled code, and Sievert's settings.
pub struct Disk<'a> {
    pub setup: &'a Setup,
    pub patterns: &'a Patterns,
    pub images: Images<'a>,
    /// The checksum of a dependency of the kind `File`.
    file: fn(&Path) -> io::Result<Checksum>,
    /// The checksum of a dependency of the kind `Output`.
    output: fn(&Path) -> io::Result<Checksum>,
}

impl<'a> Disk<'a> {
    pub fn new(setup: &'a Setup, patterns: &'a Patterns) -> Self {
        Self { setup, patterns, images: Images::new(&setup.root), file: paths::content, output: paths::output }
    }

    /// For traced processes. One that has opened a file can ask for its mode unseen, so that counts with the content.
    pub fn for_processes(setup: &'a Setup, patterns: &'a Patterns) -> Self {
        Self { file: paths::content_and_mode, output: paths::output_and_mode, ..Self::new(setup, patterns) }
    }

    pub fn of_settings() -> [Dependency; 2] {
        [TRIGGERS, RULES].map(|part| Dependency::new(Kind::Toolchain, part))
    }

    /// `None` for a dependency of another sort. Fails if the answer cannot be read.
    pub fn of(&self, dependency: &Dependency) -> Result<Option<Checksum>> {
        let name = dependency.name.as_str();
        let path = || self.setup.root.join(name);
        let checksum = match dependency.kind {
            Kind::File => (self.file)(&path()),
            Kind::Presence => paths::presence(&path()),
            Kind::Existence | Kind::Absence => paths::existence(&path()),
            Kind::Output => (self.output)(&path()),
            Kind::Attributes => attributes_of(&path()),
            Kind::Mode => paths::mode(&path()),
            Kind::Listing => paths::of_folder(&path(), |entries| self.listing(&path(), entries)),
            Kind::Emptiness => paths::of_folder(&path(), |entries| paths::emptiness(entries.is_empty())),
            Kind::Function => Ok(self.images.function(name)),
            Kind::Linkage => Ok(self.images.linkage(name)),
            Kind::Symbols => return self.images.symbols(name).map(Some),
            Kind::Code => self.images.code(name).map_or_else(|| paths::content(&path()), Ok),
            Kind::Toolchain if name == TRIGGERS => return self.triggers().map(Some),
            Kind::Toolchain if name == UMASK => {
                let umask = Identity::own().umask.context("cannot read the umask")?;
                Ok(Checksum::of(umask.to_le_bytes()))
            }
            Kind::Toolchain if name == RULES => return self.rules().map(Some),
            _ => return Ok(None),
        };
        checksum.map(Some).with_context(|| format!("cannot read {name}"))
    }

    /// Of a folder that holds `entries`.
    pub fn listing(&self, folder: &Path, entries: &Listing) -> Checksum {
        let named = folder.strip_prefix(&self.setup.root).unwrap_or(folder);
        let is_store = |name: &str| self.setup.store_dir.ends_with(name) && self.setup.store_dir == folder.join(name);
        let counts = |name: &str| !is_store(name) && !self.patterns.ignores_file(&named.join(name));
        let counted = entries.iter().filter(|(name, _)| counts(name));
        Checksum::of_parts(counted.map(|(name, kind)| [name.as_bytes(), &[*kind as u8]].concat()))
    }

    fn triggers(&self) -> Result<Checksum> {
        let root = &self.setup.root;
        if self.patterns.run_all_on.is_empty() {
            return Ok(Checksum::ABSENT);
        }
        let walk = WalkDir::new(root).sort_by_file_name().into_iter();
        let mut parts = Vec::new();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git" && entry.path() != self.setup.store_dir) {
            let entry = match entry {
                Ok(entry) => entry,
                // A build may be removing its own files meanwhile.
                Err(error) if error.io_error().is_some_and(|it| it.kind() == io::ErrorKind::NotFound) => continue,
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

    /// Records made under other rules may lack something.
    fn rules(&self) -> Result<Checksum> {
        let options = &self.setup.options;
        let ignored = (&options.ignore_files, &options.ignore_env, &options.ignore_state, &self.setup.ekstazi);
        let units = (options.line_numbers, options.is_by_method());
        let rules = (env!("CARGO_PKG_VERSION"), OBSERVER_REVISION, jars::VERSION, units, ignored, &options.env);
        Ok(Checksum::of(serde_json::to_vec(&rules)?))
    }
}
