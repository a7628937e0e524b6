//! A private clone of the user's repository, in which versions are checked out and built.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use sievert_model::failure::Failure;

/// The commits to go through.
pub struct Versions {
    pub first: String,
    /// It is `None` if the only later version is the working tree.
    pub later: Option<Vec<String>>,
}

impl Versions {
    /// `range` is `FROM..TO`, or one commit to compare the working tree with.
    ///
    /// Of a range, it takes the commits on the first-parent line that change one of `paths`, or without those
    /// anything in the project.
    pub fn of(project: &Path, range: Option<&str>, paths: &[String]) -> Result<Self> {
        let range = range.unwrap_or_default();
        let Some((from, to)) = range.split_once("..") else {
            return Ok(Self { first: resolve_commit(project, range)?, later: None });
        };
        let first = resolve_commit(project, from)?;
        let last = resolve_commit(project, to)?;
        let range = format!("{first}..{last}");
        let mut arguments = vec!["rev-list", "--first-parent", "--reverse", &range, "--"];
        if paths.is_empty() {
            arguments.push(".");
        } else {
            arguments.extend(paths.iter().map(String::as_str));
        }
        let later = git_text(project, &arguments)?.lines().map(Into::into).collect();
        Ok(Self { first, later: Some(later) })
    }
}

/// The full hash of a commit. An empty name means `HEAD`, as it does in git's own ranges.
fn resolve_commit(project: &Path, name: &str) -> Result<String, Failure> {
    let name = if name.is_empty() { "HEAD" } else { name };
    let hash = git_text(project, &["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
    hash.map_err(|error| {
        Failure::usage(format!("`{name}` is not a commit of a git repository in {}", project.display()))
            .detail(format!("{error:#}"))
            .help("give a range such as HEAD~10..HEAD, or none to compare HEAD with the working tree")
    })
}

pub struct Checkout {
    /// The top of the user's repository, which is only read.
    origin: PathBuf,
    /// The top of the clone.
    top: PathBuf,
    /// The project's folder in the clone.
    pub root: PathBuf,
}

impl Checkout {
    /// Clones the repository that holds `project` into the new folder `top`, with nothing checked out yet.
    pub fn new(project: &Path, top: PathBuf) -> Result<Self> {
        let origin = PathBuf::from(git_text(project, &["rev-parse", "--show-toplevel"])?);
        let prefix = git_text(project, &["rev-parse", "--show-prefix"])?;
        // Going through the components drops the slash with which the prefix ends.
        let root = top.join(prefix).components().collect();
        let mut arguments = Vec::from(["clone", "--quiet", "--shared", "--no-checkout", "."].map(OsStr::new));
        arguments.push(top.as_os_str());
        git(&origin, &arguments)?;
        Ok(Self { origin, top, root })
    }

    /// What the build made stays, as it would for a developer.
    pub fn switch_to(&self, commit: &str) -> Result<()> {
        git(&self.top, &["checkout", "--quiet", "--force", "--detach", commit])?;
        Ok(())
    }

    /// Makes the clone, which is at `commit`, like the user's working tree, but for the files that git ignores.
    pub fn take_working_tree(&self, commit: &str) -> Result<()> {
        let changed = git(&self.origin, &["diff-index", "-z", "--name-only", "--no-renames", commit])?;
        let untracked = git(&self.origin, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        for name in paths_in(&changed).chain(paths_in(&untracked)) {
            mirror(&self.origin.join(name), &self.top.join(name))
                .with_context(|| format!("cannot copy {}", name.display()))?;
        }
        Ok(())
    }
}

/// The paths in the output of a git command with `-z`.
fn paths_in(output: &[u8]) -> impl Iterator<Item = &Path> {
    let names = output.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    names.map(|name| Path::new(OsStr::from_bytes(name)))
}

/// Makes `to` the same file or link as `from`, or deletes it if `from` is neither.
fn mirror(from: &Path, to: &Path) -> Result<()> {
    // A link in the clone may lead back into the user's tree, so it is never written through.
    if to.is_symlink() || to.is_file() {
        fs::remove_file(to)?;
    }
    if !from.is_symlink() && !from.is_file() {
        return Ok(());
    }
    if let Some(folder) = to.parent() {
        fs::create_dir_all(folder)?;
    }
    if from.is_symlink() {
        symlink(fs::read_link(from)?, to)?;
    } else {
        fs::copy(from, to)?;
    }
    Ok(())
}

fn git(folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    // In a git hook these would lead every command back to the user's repository.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = command.args(arguments).current_dir(folder).output().context("cannot run git")?;
    ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

fn git_text(folder: &Path, arguments: &[&str]) -> Result<String> {
    let output = git(folder, arguments)?;
    Ok(String::from_utf8_lossy(&output).trim_end_matches('\n').to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn never_writes_through_a_link_in_a_read_only_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let edited = scratch.path().join("edited");
        let users_file = scratch.path().join("kept");
        let clone = scratch.path().join("clone");
        let link = clone.join("link");
        fs::write(&edited, "edited").unwrap();
        fs::write(&users_file, "kept").unwrap();
        fs::create_dir(&clone).unwrap();
        symlink(&users_file, &link).unwrap();

        fs::set_permissions(&clone, Permissions::from_mode(0o555)).unwrap();
        let result = mirror(&edited, &link);
        fs::set_permissions(&clone, Permissions::from_mode(0o755)).unwrap();

        assert_eq!(fs::read_to_string(&users_file).unwrap(), "kept");
        // Only root can replace the link all the same.
        assert_eq!(result.is_err(), link.is_symlink());
    }
}
