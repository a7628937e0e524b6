//! The present checksum of any dependency.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::images::Images;
use super::options::{Patterns, Setup};
use crate::jvm::checksums::{Jvm, TOOLCHAIN};
use crate::jvm::classpath::ClassPath;
use crate::jvm::jars;
use crate::jvm::launch::Launch;
use crate::model::record::{Checksum, Dependency, Kind};

const TRIGGERS: &str = "content of the run-all-on files";
const RULES: &str = "version or the settings of Sievert";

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
}

impl<'a> Disk<'a> {
    pub fn new(setup: &'a Setup, patterns: &'a Patterns) -> Self {
        Self { setup, patterns, images: Images::new(&setup.root) }
    }

    pub fn of_settings() -> [Dependency; 2] {
        [TRIGGERS, RULES].map(|part| Dependency::new(Kind::Toolchain, part))
    }

    /// `None` for a dependency of another sort.
    pub fn of(&self, dependency: &Dependency) -> Result<Option<Checksum>> {
        let path = || self.setup.root.join(&dependency.name);
        Ok(Some(match (dependency.kind, dependency.name.as_str()) {
            (Kind::File, _) => content(&path()),
            (Kind::Presence, _) => presence(&path()),
            (Kind::Existence, _) => existence(&path()),
            (Kind::Listing, _) => self.present_listing(&path()),
            (Kind::Function, name) => self.images.function(name),
            (Kind::Linkage, name) => self.images.linkage(name),
            (Kind::Symbols, name) => self.images.symbols(name),
            (Kind::Code, name) => self.images.code(name).unwrap_or_else(|| content(&path())),
            (Kind::Toolchain, TRIGGERS) => self.triggers(),
            (Kind::Toolchain, RULES) => self.rules()?,
            _ => return Ok(None),
        }))
    }

    fn present_listing(&self, folder: &Path) -> Checksum {
        let Ok(entries) = fs::read_dir(folder) else { return presence(folder) };
        let mut names: Vec<_> =
            entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        self.listing(folder, names.iter())
    }

    /// Of a folder that holds `names`, which are in order.
    pub fn listing<'n>(&self, folder: &Path, names: impl Iterator<Item = &'n String>) -> Checksum {
        let is_store = |name: &str| self.setup.store_dir.ends_with(name) && self.setup.store_dir == folder.join(name);
        let named = folder.strip_prefix(&self.setup.root).unwrap_or(folder);
        Checksum::of_parts(names.filter(|name| !is_store(name) && !self.patterns.ignores_file(&named.join(name))))
    }

    fn triggers(&self) -> Checksum {
        let (root, globs) = (&self.setup.root, &self.patterns.run_all_on);
        if globs.is_empty() {
            return Checksum::ABSENT;
        }
        let walk = WalkDir::new(root).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| entry.file_name() != ".git" && entry.path() != self.setup.store_dir);
        let names = entries.flatten().filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()));
        let part = |name: PathBuf| [name.as_os_str().as_encoded_bytes(), &content(&root.join(&name)).0].concat();
        Checksum::of_parts(names.filter(|name| globs.is_match(name)).map(part))
    }

    /// Records made under other rules may lack something.
    fn rules(&self) -> Result<Checksum> {
        let options = &self.setup.options;
        let ignored = (&options.ignore_files, &options.ignore_env, &options.ignore_state, &self.setup.ekstazi);
        let units = (options.line_numbers, options.is_by_method());
        let rules = (env!("CARGO_PKG_VERSION"), jars::VERSION, units, ignored, &options.env);
        Ok(Checksum::of(serde_json::to_vec(&rules)?))
    }
}

/// With the right to run it.
fn content(path: &Path) -> Checksum {
    let hash = || {
        // Reading a pipe or a device could block.
        let mode = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.permissions().mode();
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(File::open(path).ok()?).ok()?;
        let bytes = Checksum::from(hasher.finalize());
        Some(if mode & 0o100 == 0 { bytes } else { Checksum::of_parts([bytes]) })
    };
    hash().unwrap_or_else(|| presence(path))
}

/// The type and the owner's permissions: the others depend on the umask of a checkout.
const SHAPE: u32 = 0o170700;

fn link_target(path: &Path) -> std::io::Result<Vec<u8>> {
    fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes())
}

fn presence(path: &Path) -> Checksum {
    let shape = fs::metadata(path)
        .map(|it| [u64::from(it.permissions().mode() & SHAPE), if it.is_file() { it.len() } else { 0 }]);
    match (link_target(path), shape) {
        (Err(_), Err(_)) => Checksum::ABSENT,
        (link, shape) => {
            Checksum::of_parts([link.unwrap_or_default(), shape.unwrap_or_default().map(u64::to_le_bytes).concat()])
        }
    }
}

fn existence(path: &Path) -> Checksum {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_symlink() => Checksum::of_parts(link_target(path)),
        Ok(metadata) => Checksum::of((metadata.permissions().mode() & SHAPE).to_le_bytes()),
        Err(_) => Checksum::ABSENT,
    }
}
