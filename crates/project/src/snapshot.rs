//! The project's files at one moment: what the private copy holds, and a hash that changes when any of them does.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::GlobSet;
use rayon::prelude::*;

use super::replica::Replica;
use sievert_model::digest::{digest, shortened};
use sievert_model::failure::Failure;
use sievert_store::{archive, place};

const MOST_FILES: usize = 500_000;
const MOST_BYTES: u64 = 8 << 30;
const EXECUTABLE: u32 = 0o100;
const NEVER_COPIED: [&str; 8] =
    [".git", ".hg", ".svn", ".sievert", "CMakeCache.txt", "CMakeFiles", "autom4te.cache", "__pycache__"];
const COMPILED: [&str; 5] = ["c", "cc", "cpp", "cxx", "C"];

const INCLUDED: [&str; 5] = ["h", "hh", "hpp", "inc", "def"];

/// Whether a file's name says that it is C or C++.
pub fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|end| COMPILED.iter().chain(&INCLUDED).any(|known| end == *known))
}

/// Whether a file's name says that it is compiled by itself, unlike a header.
pub fn is_compiled(path: &Path) -> bool {
    path.extension().is_some_and(|end| COMPILED.iter().any(|known| end == *known))
}

pub struct Snapshot {
    pub(super) root: PathBuf,
    /// Relative paths of files, links and folders; a folder comes before its contents.
    pub entries: BTreeSet<PathBuf>,
    /// CMake and Meson build folders. They name the original sources, so they are configured afresh, not copied.
    pub build_folders: Vec<PathBuf>,
    /// By path: the text of each link among the entries.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// The folders below the root that have a `.git`, such as submodules.
    pub nested_repositories: Vec<PathBuf>,
}

impl Snapshot {
    pub fn take(root: &Path, store: &Path, ignored: &GlobSet) -> Result<Self> {
        let mut entries = BTreeSet::new();
        let mut build_folders = Vec::new();
        let mut links = BTreeMap::new();
        let mut nested_repositories = Vec::new();
        let mut bytes = 0;
        let mut walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| unreadable_entry(root, &error))?;
            let (path, is_folder) = (entry.path().strip_prefix(root)?, entry.file_type().is_dir());
            let has = |name: &str| is_folder && entry.path().join(name).exists();
            let is_build_folder = has("CMakeCache.txt") && !has("CMakeLists.txt") || has("meson-private");
            let is_export = || entry.metadata().is_ok_and(|it| it.len() % 512 == 0) && archive::is_export(entry.path());
            let is_store = entry.path() == store || place::is_part_of_a_store(entry.path()) || is_export();
            if is_build_folder {
                build_folders.push(path.to_owned());
            }
            if entry.file_name() == ".git" && entry.depth() > 1 {
                nested_repositories.extend(path.parent().map(Path::to_owned));
            }
            if is_build_folder
                || is_store
                || ignored.is_match(path)
                || NEVER_COPIED.iter().any(|name| entry.file_name() == *name)
            {
                if is_folder {
                    walk.skip_current_dir();
                }
                continue;
            }
            bytes += entry.metadata().map_err(|error| unreadable_entry(root, &error))?.len();
            if entry.path_is_symlink() {
                let text = fs::read_link(entry.path()).map_err(|error| unreadable(path, &error))?;
                links.insert(path.to_owned(), text);
            }
            entries.insert(path.to_owned());
            if entries.len() > MOST_FILES || bytes > MOST_BYTES {
                let failure = Failure::usage(format!("{} is too large to copy", root.display())).detail(format!(
                    "Sievert works on a private copy of at most {MOST_FILES} files and {} GiB",
                    MOST_BYTES >> 30
                ));
                return Err(failure
                    .help("run it in the project's own folder, or leave files out with --ignore GLOB")
                    .into());
            }
        }
        Ok(Self { root: root.to_owned(), entries, build_folders, links, nested_repositories })
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.entries.contains(path.as_ref())
    }

    /// Leaves out `except`, and the files into which Sievert's own output is being redirected.
    pub fn checksums(&self, except: &[PathBuf]) -> Result<BTreeMap<String, u64>> {
        let identity = |metadata: &fs::Metadata| (metadata.dev(), metadata.ino());
        let own_output: Vec<_> =
            ["/dev/stdout", "/dev/stderr"].iter().flat_map(fs::metadata).map(|metadata| identity(&metadata)).collect();
        let hash_entry = |path: &PathBuf| -> Result<Option<(String, u64)>> {
            let full = self.root.join(path);
            let checksum = match fs::metadata(&full) {
                Ok(metadata) if own_output.contains(&identity(&metadata)) => return Ok(None),
                Ok(metadata) if metadata.is_file() => File::open(&full)
                    .and_then(|file| self.checksum_of_file(path, metadata.mode(), file))
                    .map_err(|error| unreadable(path, &error))?,
                // A folder, or a link that leads to no file.
                _ => shortened(self.hash_name(path).finalize()),
            };
            Ok(Some((path.to_string_lossy().into_owned(), checksum)))
        };
        let entries: Vec<&PathBuf> =
            self.entries.iter().filter(|path| !except.contains(&self.root.join(path))).collect();
        entries.into_par_iter().filter_map(|path| hash_entry(path).transpose()).collect()
    }

    /// Makes each of `checksums` depend on the permissions of its file or folder, which a test can see.
    pub fn add_modes(&self, checksums: &mut BTreeMap<String, u64>) {
        for (path, checksum) in checksums {
            // What has gone since it was read gets a checksum that no later run matches.
            let mode = fs::symlink_metadata(self.root.join(path)).ok().map(|metadata| metadata.mode());
            *checksum = digest((*checksum, mode));
        }
    }

    fn hash_name(&self, path: &Path) -> blake3::Hasher {
        let mut hasher = blake3::Hasher::new();
        hasher.update(path.as_os_str().as_encoded_bytes());
        if let Some(text) = self.links.get(path) {
            hasher.update(text.as_os_str().as_encoded_bytes());
        }
        hasher
    }

    fn checksum_of_file(&self, path: &Path, mode: u32, content: impl Read) -> io::Result<u64> {
        let mut hasher = self.hash_name(path);
        hasher.update(&[(mode & EXECUTABLE) as u8]).update_reader(content)?;
        Ok(shortened(hasher.finalize()))
    }

    /// Whether the file at `path` held `text` when it had `checksum`.
    pub fn held(&self, path: &Path, checksum: u64, text: &[u8]) -> bool {
        let matches = |mode| self.checksum_of_file(path, mode, text).is_ok_and(|found| found == checksum);
        matches(0) || matches(EXECUTABLE)
    }

    /// Makes a copy in the empty folder `top`. Returns the project's root there.
    pub fn copy_to(&self, top: &Path) -> Result<PathBuf> {
        let replica = Replica::plan(self);
        replica.write(self, top, &|_| {})?;
        Ok(replica.root_in(top))
    }

    /// The `error` of copying `path`, with a remedy if the user's file is the cause.
    pub(super) fn explain(&self, path: &Path, error: anyhow::Error) -> anyhow::Error {
        match error.root_cause().downcast_ref::<io::Error>() {
            Some(cause) if cause.kind() == io::ErrorKind::PermissionDenied => unreadable(path, cause).into(),
            _ if self.root.join(path).symlink_metadata().is_err() => changed_while_copied(path).into(),
            _ => error,
        }
    }
}

pub fn changed_while_copied(path: &Path) -> Failure {
    Failure::usage(format!("{} changed while Sievert was copying the project", path.display()))
        .help("run the command again")
}

fn unreadable(path: &Path, error: &dyn std::fmt::Display) -> Failure {
    Failure::usage(format!("cannot read {}: {error}", path.display()))
        .detail("Sievert looks at every file of the project, since a build or a test may use any")
        .help(format!("make it readable, or leave it out of `sievert mutate` with --ignore '{}'", path.display()))
}

fn unreadable_entry(root: &Path, error: &walkdir::Error) -> Failure {
    let path = error.path().unwrap_or(root);
    let path = path.strip_prefix(root).ok().filter(|inside| !inside.as_os_str().is_empty()).unwrap_or(path);
    match error.io_error() {
        Some(cause) => unreadable(path, cause),
        None => unreadable(path, error),
    }
}
