//! A private clone of the user's repository, in which versions are checked out and built.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::model::failure::Failure;

pub struct Checkout {
    /// The top of the user's repository, which is only read.
    origin: PathBuf,
    top: PathBuf,
    /// The project's folder in the clone.
    pub root: PathBuf,
}

/// The commits to go through.
pub struct Versions {
    pub first: String,
    /// None for the working tree.
    pub later: Option<Vec<String>>,
}

impl Versions {
    /// Of `FROM..TO`, the commits on the first-parent line that change one of `paths`, or anything in the project.
    pub fn of(project: &Path, range: Option<&str>, paths: &[String]) -> Result<Self> {
        let commit = |name: &str| {
            let name = if name.is_empty() { "HEAD" } else { name };
            git_text(project, &["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).map_err(
                |error| {
                    Failure::usage(format!("`{name}` is not a commit of a git repository in {}", project.display()))
                        .detail(format!("{error:#}"))
                        .help("give a range such as HEAD~10..HEAD, or none to compare HEAD with the working tree")
                },
            )
        };
        let Some((from, to)) = range.and_then(|range| range.split_once("..")) else {
            return Ok(Self { first: commit(range.unwrap_or_default())?, later: None });
        };
        let (first, last) = (commit(from)?, commit(to)?);
        let range = format!("{first}..{last}");
        let mut arguments = vec!["rev-list", "--first-parent", "--reverse", &range, "--"];
        arguments.extend(paths.iter().map(String::as_str).chain(paths.is_empty().then_some(".")));
        Ok(Self { first, later: Some(git_text(project, &arguments)?.lines().map(Into::into).collect()) })
    }
}

impl Checkout {
    pub fn new(project: &Path, top: PathBuf) -> Result<Self> {
        let origin = PathBuf::from(git_text(project, &["rev-parse", "--show-toplevel"])?);
        let root = top.join(git_text(project, &["rev-parse", "--show-prefix"])?).components().collect();
        let options = ["clone", "--quiet", "--shared", "--no-checkout", "."].map(OsStr::new);
        git(&origin, &[&options[..], &[top.as_os_str()]].concat())?;
        Ok(Self { origin, top, root })
    }

    /// What the build made stays, as it would for a developer.
    pub fn switch_to(&self, commit: &str) -> Result<()> {
        git(&self.top, &["checkout", "--quiet", "--force", "--detach", commit]).map(drop)
    }

    /// Makes the clone, which is at `commit`, like the user's working tree, but for the files that git ignores.
    pub fn take_working_tree(&self, commit: &str) -> Result<()> {
        let changed = git(&self.origin, &["diff-index", "-z", "--name-only", "--no-renames", commit])?;
        let new = git(&self.origin, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        for name in [changed, new].concat().split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
            let name = Path::new(OsStr::from_bytes(name));
            mirror(&self.origin.join(name), &self.top.join(name))
                .with_context(|| format!("cannot copy {}", name.display()))?;
        }
        Ok(())
    }
}

fn mirror(from: &Path, to: &Path) -> Result<()> {
    // A link in the clone may lead back into the user's tree, so it is never written through.
    fs::remove_file(to).ok();
    if let Some(folder) = to.parent().filter(|_| from.is_symlink() || from.is_file()) {
        fs::create_dir_all(folder)?;
        match fs::read_link(from) {
            Ok(target) => std::os::unix::fs::symlink(target, to)?,
            Err(_) => drop(fs::copy(from, to)?),
        }
    }
    Ok(())
}

fn git(folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    // In a git hook these would lead every command back to the user's repository.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = command.args(arguments).current_dir(folder).output().context("cannot run git")?;
    anyhow::ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

fn git_text(folder: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&git(folder, arguments)?).trim_end_matches('\n').to_owned())
}
