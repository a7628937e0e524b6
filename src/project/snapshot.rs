//! The project's files at one moment: what the private copy holds, and a hash that changes when any of them does.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::GlobSet;
use rayon::prelude::*;

use crate::model::digest::shortened;
use crate::model::failure::Failure;
use crate::process::files;
use crate::store::{archive, place};

const MOST_FILES: usize = 500_000;
const MOST_BYTES: u64 = 8 << 30;
const NEVER_COPIED: [&str; 8] =
    [".git", ".hg", ".svn", ".sievert", "CMakeCache.txt", "CMakeFiles", "autom4te.cache", "__pycache__"];
const COMPILED: [&str; 5] = ["c", "cc", "cpp", "cxx", "C"];

const INCLUDED: [&str; 5] = ["h", "hh", "hpp", "inc", "def"];

/// Whether a file's name says that it is C or C++.
pub fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|end| COMPILED.iter().chain(&INCLUDED).any(|known| end == *known))
}

pub struct Snapshot {
    root: PathBuf,
    /// Relative paths of files, links and folders; a folder comes before its contents.
    pub entries: BTreeSet<PathBuf>,
    /// CMake and Meson build folders. They name the original sources, so they are configured afresh, not copied.
    pub build_folders: Vec<PathBuf>,
}

impl Snapshot {
    pub fn take(root: &Path, store: &Path, ignored: &GlobSet) -> Result<Self> {
        let (mut entries, mut build_folders, mut bytes) = (BTreeSet::new(), Vec::new(), 0);
        let mut walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| {
                Failure::usage(error.to_string()).help("make it readable, or leave it out with --ignore")
            })?;
            let (path, is_folder) = (entry.path().strip_prefix(root)?, entry.file_type().is_dir());
            let has = |name: &str| is_folder && entry.path().join(name).exists();
            let is_build_folder = has("CMakeCache.txt") && !has("CMakeLists.txt") || has("meson-private");
            let is_export = || entry.metadata().is_ok_and(|it| it.len() % 512 == 0) && archive::is_export(entry.path());
            let is_store = entry.path() == store || place::is_part_of_a_store(entry.path()) || is_export();
            build_folders.extend(is_build_folder.then(|| path.to_owned()));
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
            bytes += entry.metadata()?.len();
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
        Ok(Self { root: root.to_owned(), entries, build_folders })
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
            let mut hasher = blake3::Hasher::new();
            hasher.update(path.as_os_str().as_encoded_bytes());
            hasher.update(fs::read_link(&full).unwrap_or_default().as_os_str().as_encoded_bytes());
            match fs::metadata(&full) {
                Ok(metadata) if own_output.contains(&identity(&metadata)) => return Ok(None),
                Ok(metadata) if metadata.is_file() => {
                    let read = File::open(&full)
                        .and_then(|file| hasher.update(&[(metadata.mode() & 0o100) as u8]).update_reader(file));
                    read.with_context(|| format!("cannot read {}", full.display()))?;
                }
                _ => {}
            }
            Ok(Some((path.to_string_lossy().into_owned(), shortened(hasher.finalize()))))
        };
        let entries: Vec<&PathBuf> =
            self.entries.iter().filter(|path| !except.contains(&self.root.join(path))).collect();
        entries.into_par_iter().filter_map(|path| hash_entry(path).transpose()).collect()
    }

    pub fn copy_to(&self, tree: &Path) -> Result<()> {
        fs::create_dir_all(tree)?;
        for path in &self.entries {
            let (from, to) = (self.root.join(path), tree.join(path));
            match from.canonicalize().ok().filter(|_| from.is_symlink()) {
                // A link must lead neither back into the user's files nor, from its new place, nowhere.
                Some(target) => match target.strip_prefix(&self.root) {
                    Ok(inside) => symlink(tree.join(inside), &to)?,
                    Err(_) if target.is_file() => files::copy_entry(&target, &to, None)?,
                    Err(_) => symlink(&target, &to)?,
                },
                None => files::copy_entry(&from, &to, None)?,
            }
        }
        // Objects that the user built earlier come along. Newer sources make the build compile them all again.
        let sources = self
            .entries
            .iter()
            .filter(|path| path.extension().is_some_and(|end| COMPILED.iter().any(|known| end == *known)));
        sources.map(|path| tree.join(path)).try_for_each(|path| files::touch(&path))
    }
}
