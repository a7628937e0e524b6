//! The project's files at one moment: what the private copy holds, and a hash that changes when any of them does.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::digest::{digest, shortened};
use sievert_model::failure::Failure;
use sievert_model::glob::GlobSet;
use sievert_store::{archive, place};
use sievert_sys::content;
use walkdir::{DirEntry, WalkDir};

use crate::replica::Replica;

const MOST_FILES: usize = 500_000;
const MOST_BYTES: u64 = 8 << 30;
/// The bit of a mode that lets the owner run a file.
const EXECUTABLE: u32 = 0o100;
const NEVER_COPIED: [&str; 8] =
    [".git", ".hg", ".svn", ".sievert", "CMakeCache.txt", "CMakeFiles", "autom4te.cache", "__pycache__"];

/// The extensions of C and C++ files.
const COMPILED: [&str; 5] = ["c", "cc", "cpp", "cxx", "C"];
const INCLUDED: [&str; 12] = ["h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tcc", "tpp", "def", "cppm", "ixx"];

/// Whether a file's name says that it is C or C++.
pub fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|end| COMPILED.iter().chain(&INCLUDED).any(|known| end == *known))
}

/// Whether a file's name says that it is compiled by itself, unlike a header.
pub fn is_compiled(path: &Path) -> bool {
    path.extension().is_some_and(|end| COMPILED.iter().any(|known| end == *known))
}

/// Whether a file's name says that it is C, and no header.
pub(crate) fn is_c_source(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "c")
}

/// The names in a project, without version control, build folders and Sievert's own files.
#[derive(Default)]
pub struct Snapshot {
    pub(crate) root: PathBuf,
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
    /// Walks the project at `root`, leaving out the `store` and what is `ignored`.
    pub fn take(root: &Path, store: &Path, ignored: &GlobSet) -> Result<Self> {
        let mut snapshot = Self { root: root.to_owned(), ..Self::default() };
        let mut bytes = 0;
        let mut walk = WalkDir::new(root).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| unreadable_entry(root, &error))?;
            let path = entry.path().strip_prefix(root)?;
            if entry.file_name() == ".git" && entry.depth() > 1 {
                snapshot.nested_repositories.extend(path.parent().map(Path::to_owned));
            }
            let is_build_folder = is_build_folder(&entry);
            if is_build_folder {
                snapshot.build_folders.push(path.to_owned());
            }
            if is_build_folder || is_never_copied(&entry, store) || ignored.is_match(path) {
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
                continue;
            }

            bytes += entry.metadata().map_err(|error| unreadable_entry(root, &error))?.len();
            if entry.path_is_symlink() {
                let text = fs::read_link(entry.path()).map_err(|error| unreadable(path, &error))?;
                snapshot.links.insert(path.to_owned(), text);
            }
            snapshot.entries.insert(path.to_owned());
            if snapshot.entries.len() > MOST_FILES || bytes > MOST_BYTES {
                return Err(too_large(root).into());
            }
        }
        tracing::debug!("{} has {} entries, of {bytes} bytes", root.display(), snapshot.entries.len());
        Ok(snapshot)
    }

    /// Forgets a folder, with all that it holds.
    pub(crate) fn leave_out(&mut self, folder: &Path) {
        self.entries.retain(|path| !path.starts_with(folder));
        self.links.retain(|path, _| !path.starts_with(folder));
        self.nested_repositories.retain(|path| !path.starts_with(folder));
    }

    /// The names in one of its folders, as if that were the root.
    pub(crate) fn below(&self, folder: &Path) -> Self {
        let inside = |path: &PathBuf| Some(path.strip_prefix(folder).ok()?.to_owned());
        Self {
            root: self.root.join(folder),
            entries: self.entries.range(folder.to_owned()..).skip(1).map_while(inside).collect(),
            build_folders: self.build_folders.iter().filter_map(inside).collect(),
            ..Self::default()
        }
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.entries.contains(path.as_ref())
    }

    /// A checksum for each entry, by path. It leaves out the absolute paths of `except`, and the files into which
    /// Sievert's own output is being redirected.
    pub fn checksums(&self, except: &[PathBuf]) -> Result<BTreeMap<String, u64>> {
        let own_output = OwnOutput::find();
        let wanted: Vec<&PathBuf> =
            self.entries.iter().filter(|path| !except.contains(&self.root.join(path))).collect();
        let named_checksum = |path: &PathBuf| -> Result<Option<(String, u64)>> {
            let checksum = self.checksum_of_entry(path, &own_output).map_err(|error| unreadable(path, &error))?;
            Ok(checksum.map(|checksum| (path.to_string_lossy().into_owned(), checksum)))
        };
        wanted.into_par_iter().filter_map(|path| named_checksum(path).transpose()).collect()
    }

    /// Makes each of `checksums` depend on the permissions of its file or folder, which a test can see.
    pub fn add_modes(&self, checksums: &mut BTreeMap<String, u64>) {
        for (path, checksum) in checksums {
            // What has gone since it was read gets a checksum that no later run matches.
            let mode = fs::symlink_metadata(self.root.join(path)).ok().map(|metadata| metadata.mode());
            *checksum = digest((*checksum, mode));
        }
    }

    /// `None` for a file that takes Sievert's own output.
    fn checksum_of_entry(&self, path: &Path, own_output: &OwnOutput) -> io::Result<Option<u64>> {
        let absolute = self.root.join(path);
        let checksum = match fs::metadata(&absolute) {
            Ok(metadata) if own_output.goes_to(&metadata) => return Ok(None),
            Ok(metadata) if metadata.is_file() => {
                self.checksum_of_file(path, metadata.mode(), File::open(absolute)?)?
            }
            // A folder, or a link that leads to no file.
            _ => shortened(blake3::hash(&self.label_of(path))),
        };
        Ok(Some(checksum))
    }

    /// An entry's path, followed by its text if it is a link.
    fn label_of(&self, path: &Path) -> Vec<u8> {
        let mut label = path.as_os_str().as_encoded_bytes().to_vec();
        if let Some(text) = self.links.get(path) {
            label.extend_from_slice(text.as_os_str().as_encoded_bytes());
        }
        label
    }

    fn checksum_of_file(&self, path: &Path, mode: u32, bytes: impl Read) -> io::Result<u64> {
        let mut label = self.label_of(path);
        label.push((mode & EXECUTABLE) as u8);
        content::hash_labelled(&label, bytes).map(shortened)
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
    pub(crate) fn explain(&self, path: &Path, error: anyhow::Error) -> anyhow::Error {
        if let Some(cause) = error.root_cause().downcast_ref::<io::Error>()
            && cause.kind() == io::ErrorKind::PermissionDenied
        {
            return unreadable(path, cause).into();
        }
        if self.root.join(path).symlink_metadata().is_err() {
            return changed_while_copied(path).into();
        }
        error
    }
}

/// The files to which Sievert's standard output and error go. They grow during a run, and are no part of the project.
pub(crate) struct OwnOutput(Vec<fs::Metadata>);

impl OwnOutput {
    pub fn find() -> Self {
        Self(["/dev/stdout", "/dev/stderr"].iter().flat_map(fs::metadata).collect())
    }

    pub fn goes_to(&self, file: &fs::Metadata) -> bool {
        self.0.iter().any(|output| output.dev() == file.dev() && output.ino() == file.ino())
    }
}

/// Whether CMake or Meson has generated this folder. One in which CMake has built among its sources is kept.
fn is_build_folder(entry: &DirEntry) -> bool {
    if !entry.file_type().is_dir() {
        return false;
    }
    let has = |name: &str| entry.path().join(name).exists();
    (has("CMakeCache.txt") && !has("CMakeLists.txt")) || has("meson-private")
}

fn is_never_copied(entry: &DirEntry, store: &Path) -> bool {
    NEVER_COPIED.iter().any(|name| entry.file_name() == *name)
        || entry.path() == store
        || place::is_part_of_a_store(entry.path())
        || is_export(entry)
}

/// An export is a database, whose size is a whole number of pages. Looking at that first spares opening most files.
fn is_export(entry: &DirEntry) -> bool {
    const SMALLEST_PAGE: u64 = 512;
    entry.metadata().is_ok_and(|metadata| metadata.len() % SMALLEST_PAGE == 0) && archive::is_export(entry.path())
}

fn too_large(root: &Path) -> Failure {
    let most_gibibytes = MOST_BYTES >> 30;
    Failure::usage(format!("{} is too large to copy", root.display()))
        .detail(format!("Sievert works on a private copy of at most {MOST_FILES} files and {most_gibibytes} GiB"))
        .help("run it in the project's own folder, or leave files out with --ignore GLOB")
}

pub(crate) fn changed_while_copied(path: &Path) -> Failure {
    Failure::usage(format!("{} changed while Sievert was copying the project", path.display()))
        .help("run the command again")
}

fn unreadable(path: &Path, error: &dyn std::fmt::Display) -> Failure {
    Failure::usage(format!("cannot read {}: {error}", path.display()))
        .detail("Sievert looks at every file of the project, since a build or a test may use any")
        .help(format!("make it readable, or leave it out of `sievert mutate` with --ignore '{}'", path.display()))
}

fn unreadable_entry(root: &Path, error: &walkdir::Error) -> Failure {
    let absolute = error.path().unwrap_or(root);
    let path = match absolute.strip_prefix(root) {
        Ok(inside) if absolute != root => inside,
        _ => absolute,
    };
    match error.io_error() {
        Some(cause) => unreadable(path, cause),
        None => unreadable(path, error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project_with(files: &[&str]) -> (tempfile::TempDir, Snapshot) {
        let root = tempfile::tempdir().unwrap();
        for name in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "text").unwrap();
        }
        let snapshot = Snapshot::take(root.path(), &root.path().join("store"), &GlobSet::empty()).unwrap();
        (root, snapshot)
    }

    #[test]
    fn build_folders_repositories_and_the_store_are_noted_and_left_out() {
        let (_root, snapshot) = project_with(&["a.c", "out/CMakeCache.txt", ".git/HEAD", "lib/.git", "store/x"]);
        assert_eq!(Vec::from_iter(&snapshot.entries), [Path::new("a.c"), Path::new("lib")]);
        assert_eq!(snapshot.build_folders, [Path::new("out")]);
        assert_eq!(snapshot.nested_repositories, [Path::new("lib")]);
    }

    #[test]
    fn stored_checksums_keep_their_values() {
        let (_root, snapshot) = project_with(&["src/a.c"]);
        let checksums = snapshot.checksums(&[]).unwrap();
        assert_eq!(checksums["src"], shortened(blake3::hash(b"src")));
        assert_eq!(checksums["src/a.c"], shortened(blake3::hash(b"src/a.c\0text")));
        assert!(snapshot.held("src/a.c".as_ref(), checksums["src/a.c"], b"text"));
        assert!(!snapshot.held("src/a.c".as_ref(), checksums["src/a.c"], b"edited"));
    }
}
