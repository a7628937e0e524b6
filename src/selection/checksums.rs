//! The present checksum of any dependency.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::options::{Patterns, Setup};
use crate::jvm::checksums::{Jvm, TOOLCHAIN};
use crate::jvm::classpath::ClassPath;
use crate::jvm::jars;
use crate::jvm::launch::Launch;
use crate::model::record::{Checksum, Dependency, Kind};

const TRIGGERS: &str = "content of the run-all-on files";
const RULES: &str = "version or the settings of Sievert";

pub struct Checksums<'a> {
    setup: &'a Setup,
    patterns: &'a Patterns,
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
            ignored_variables: &patterns.volatile_env,
        };
        Ok(Self { setup, patterns, jvm })
    }

    /// What every test of the launch depends on.
    pub fn of_launch() -> impl Iterator<Item = Dependency> {
        TOOLCHAIN.into_iter().chain([TRIGGERS, RULES]).map(|part| Dependency::new(Kind::Toolchain, part))
    }

    pub fn of(&self, dependency: &Dependency) -> Result<Checksum> {
        let path = || self.setup.root.join(&dependency.name);
        Ok(match (dependency.kind, dependency.name.as_str()) {
            (Kind::File, _) => content(&path()),
            (Kind::Presence, _) => presence(&path()),
            (Kind::Listing, _) => self.listing(&path()),
            (Kind::Toolchain, TRIGGERS) => self.triggers(),
            (Kind::Toolchain, RULES) => self.rules()?,
            _ => self.jvm.checksum(dependency)?.unwrap_or(Checksum::ABSENT),
        })
    }

    fn listing(&self, folder: &Path) -> Checksum {
        let Ok(entries) = fs::read_dir(folder) else { return presence(folder) };
        let entries = entries.flatten().filter(|entry| entry.path() != self.setup.store_dir);
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().into_encoded_bytes()).collect();
        names.sort();
        Checksum::of_parts(names)
    }

    fn triggers(&self) -> Checksum {
        let (root, globs) = (&self.setup.root, &self.patterns.run_all_on);
        if globs.is_empty() {
            return Checksum::ABSENT;
        }
        let walk = WalkDir::new(root).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| entry.file_name() != ".git" && entry.path() != self.setup.store_dir);
        let names = entries.flatten().filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()));
        let part =
            |name: std::path::PathBuf| [name.as_os_str().as_encoded_bytes(), &content(&root.join(&name)).0].concat();
        Checksum::of_parts(names.filter(|name| globs.is_match(name)).map(part))
    }

    /// Records made under other rules may lack something.
    fn rules(&self) -> Result<Checksum> {
        let options = &self.setup.options;
        let ignored = (&options.ignore_files, &options.ignore_env, &options.ignore_state, &self.setup.ekstazi);
        let rules = (env!("CARGO_PKG_VERSION"), jars::VERSION, options.line_numbers, ignored);
        Ok(Checksum::of(serde_json::to_vec(&rules)?))
    }
}

fn content(path: &Path) -> Checksum {
    // Reading a pipe or a device could block.
    let hash = || blake3::Hasher::new().update_reader(File::open(path).ok()?).ok().map(|hasher| hasher.finalize());
    path.is_file().then(hash).flatten().map_or_else(|| presence(path), Into::into)
}

fn presence(path: &Path) -> Checksum {
    let link = fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes());
    // The type and the owner's permissions: the others depend on the umask of a checkout.
    let shape = fs::metadata(path)
        .map(|it| [u64::from(it.permissions().mode() & 0o170700), if it.is_file() { it.len() } else { 0 }]);
    match (link, shape) {
        (Err(_), Err(_)) => Checksum::ABSENT,
        (link, shape) => {
            Checksum::of_parts([link.unwrap_or_default(), shape.unwrap_or_default().map(u64::to_le_bytes).concat()])
        }
    }
}
