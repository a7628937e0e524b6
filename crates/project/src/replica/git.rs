//! A git folder of the copy's own, with the user's commits, branches, tags, settings and index.
//!
//! The objects are borrowed, as by `git clone --shared`: git reads the user's, and writes new ones into the copy.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use sievert_model::failure::Failure;
use sievert_sys::{content, files};

/// Variables that tell git where a repository is. A hook gets them, and they would lead back to the user's.
pub const PLACE_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
];

/// What git's answers about the history depend on.
const HISTORY: [&str; 7] = ["HEAD", "refs", "packed-refs", "reftable", "shallow", "config", "config.worktree"];
/// What else is copied. Hooks are not, and neither is what belongs to other work trees.
const ALSO_COPIED: [&str; 7] = ["index", "info", "description", "logs/HEAD", "FETCH_HEAD", "ORIG_HEAD", "MERGE_HEAD"];

/// Each further copy has other inodes and change times, which must not make its files look edited. Nothing may go on
/// in the background.
const SETTINGS: &str = "
[core]
\tcheckStat = minimal
\ttrustctime = false
\tfsmonitor = false
[gc]
\tauto = 0
[maintenance]
\tauto = false
";

pub fn is_in_git_folder(path: &Path) -> bool {
    path.iter().any(|name| name == ".git")
}

pub struct Repository {
    pub work_tree: PathBuf,
    /// Holds `HEAD` and the index.
    own: PathBuf,
    /// Holds the objects and branches. It differs from `own` in a tree that `git worktree` has added.
    common: PathBuf,
}

impl Repository {
    /// The one that git finds from `root`. Like git, it does not trust a stranger's.
    pub fn around(root: &Path) -> Option<Self> {
        let owner = |path: &Path| path.metadata().ok().map(|metadata| metadata.uid());
        let found = root.ancestors().find_map(Self::at)?;
        (found.work_tree == root || owner(&found.own) == owner(root)).then_some(found)
    }

    /// `None` where git would find none either.
    pub fn at(work_tree: &Path) -> Option<Self> {
        let entry = work_tree.join(".git");
        let own = if entry.is_dir() { entry } else { work_tree.join(path_in(&entry, "gitdir: ")?) };
        let own = own.canonicalize().ok()?;
        let common = match path_in(&own.join("commondir"), "") {
            Some(path) => own.join(path).canonicalize().ok()?,
            None => own.clone(),
        };
        let is_valid = own.join("HEAD").exists() && common.join("objects").is_dir();
        is_valid.then(|| Self { work_tree: work_tree.to_owned(), own, common })
    }

    pub fn objects(&self) -> PathBuf {
        self.common.join("objects")
    }

    /// Makes `copy`, which holds those files of the work tree that are `copied`, a work tree too.
    pub fn write(&self, copy: &Path, copied: impl Fn(&Path) -> bool) -> Result<()> {
        let own = copy.join(".git");
        copy_state(&self.own, &own)?;
        let mut common = own.clone();
        if self.common != self.own {
            common.push("common");
            copy_state(&self.common, &common)?;
            fs::write(own.join("commondir"), "common\n")?;
        }
        for folder in ["objects/info", "objects/pack", "refs/heads", "refs/tags", "hooks"] {
            fs::create_dir_all(common.join(folder))?;
        }
        fs::write(common.join("objects/info/alternates"), [self.objects().as_os_str().as_bytes(), b"\n"].concat())?;
        adjust_settings(&common.join("config"))?;
        if own.join("config.worktree").exists() {
            adjust_settings(&own.join("config.worktree"))?;
        }
        self.adjust_index(copy, copied)
    }

    /// Makes git find the copy as clean, or as dirty, as the user's tree.
    fn adjust_index(&self, copy: &Path, copied: impl Fn(&Path) -> bool) -> Result<()> {
        let folder = copy.join(".git");
        let Some(tracked) = git(&folder, copy, &["ls-files", "-z"], &[])? else { return Ok(()) };
        let mut left_out: Vec<&[u8]> = names(&tracked).collect();
        left_out.retain(|name| !copied(&self.work_tree.join(OsStr::from_bytes(name))));
        if !left_out.is_empty() {
            let edited = git(&folder, &self.work_tree, &["ls-files", "-z", "--modified"], &[])?.unwrap_or_default();
            let edited: HashSet<&[u8]> = names(&edited).collect();
            let mut unedited = Vec::new();
            for name in left_out.into_iter().filter(|name| !edited.contains(name)) {
                unedited.extend_from_slice(name);
                unedited.push(0);
            }
            git(&folder, copy, &["update-index", "--skip-worktree", "-z", "--stdin"], &unedited)?;
        }
        git(&folder, copy, &["update-index", "-q", "--unmerged", "--refresh"], &[]).map(drop)
    }

    /// Feeds `hasher` the history, the settings and what is staged.
    pub fn hash_state(&self, hasher: &mut blake3::Hasher) -> Result<()> {
        let mut folders = vec![&self.own, &self.common];
        folders.dedup();
        for folder in folders {
            for path in files_of(folder, &HISTORY)? {
                hasher.update(path.as_os_str().as_bytes());
                hasher.update(content::hash_file(&folder.join(path))?.as_bytes());
            }
        }
        // The index itself is written anew by every `git status`.
        if let Some(staged) = git(&self.own, &self.work_tree, &["ls-files", "-z", "--stage"], &[])? {
            hasher.update(&staged);
        }
        Ok(())
    }
}

/// The path that a file of one line holds after `prefix`.
fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = fs::read(file).ok()?;
    Some(OsStr::from_bytes(text.strip_prefix(prefix.as_bytes())?.trim_ascii_end()).into())
}

/// The paths that `git ls-files -z` has printed.
fn names(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|name| !name.is_empty())
}

/// The files at and under those of `names` that exist, as paths from `folder`. Links are followed.
fn files_of(folder: &Path, names: &[&str]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for start in names.iter().map(|name| folder.join(name)).filter(|start| start.exists()) {
        for entry in walkdir::WalkDir::new(start).follow_links(true).sort_by_file_name() {
            let entry = entry?;
            let is_lock = entry.path().extension().is_some_and(|end| end == "lock");
            if entry.file_type().is_file() && !is_lock {
                found.push(entry.path().strip_prefix(folder)?.to_owned());
            }
        }
    }
    Ok(found)
}

/// Copies a git folder without its objects.
fn copy_state(from: &Path, to: &Path) -> Result<()> {
    let mut paths = files_of(from, &[HISTORY, ALSO_COPIED].concat())?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if name.as_bytes().starts_with(b"sharedindex.") {
            paths.push(name.into());
        }
    }
    for path in paths {
        let target = to.join(&path);
        fs::create_dir_all(target.parent().unwrap_or(to))?;
        files::copy_entry(&from.join(&path).canonicalize()?, &target, None)?;
    }
    Ok(())
}

/// Of two values of a setting, git takes the later.
fn adjust_settings(config: &Path) -> Result<()> {
    let mut file = fs::OpenOptions::new().create(true).append(true).open(config)?;
    let names_work_tree = String::from_utf8_lossy(&fs::read(config)?).to_lowercase().contains("worktree");
    file.write_all(SETTINGS.as_bytes())?;
    if names_work_tree {
        file.write_all(b"[core]\n\tworktree = ..\n")?;
    }
    Ok(())
}

/// What git prints. `None` if it is not installed, and then no build or test can ask it anything either.
fn git(folder: &Path, work_tree: &Path, arguments: &[&str], input: &[u8]) -> Result<Option<Vec<u8>>> {
    tracing::info!("running `git {}` in {}", arguments.join(" "), work_tree.display());
    let mut command = Command::new("git");
    for name in PLACE_VARIABLES {
        command.env_remove(name);
    }
    command.env("GIT_DIR", folder).env("GIT_WORK_TREE", work_tree).current_dir(work_tree);
    command.args(["-c", "core.fsmonitor=false"]).args(arguments).stdin(Stdio::null());
    if !input.is_empty() {
        let mut file = tempfile::tempfile_in(folder)?;
        file.write_all(input)?;
        file.rewind()?;
        command.stdin(file);
    }
    let output = match command.output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        output => output.context("cannot run git")?,
    };
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let failure = Failure::usage(format!("`git {}` fails: {}", arguments[0], complaint.trim_end()));
        return Err(failure.help("check the repository with `git status`").into());
    }
    Ok(Some(output.stdout))
}
