//! Asks git which files have changed, and what they held before.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::process::{Command, Stdio};

use sievert_model::failure::Failure;

use super::{FileChange, add_untracked};

/// How the mode of every regular file starts.
const REGULAR_FILE: &str = "100";
const NO_FILE: &str = "000000";

/// From where the branch left `revision`, so that what others have done there since does not count.
pub fn changes_since(revision: &str, root: &Path) -> Result<BTreeMap<String, FileChange>, Failure> {
    let failure = Failure::usage(format!("cannot tell what changed since `{revision}`"))
        .help("name a commit of this repository; in CI, fetch the history too");
    let ask = |arguments: &[&str]| match git(arguments, root) {
        Ok(output) => Ok(String::from_utf8_lossy(&output).into_owned()),
        Err(cause) => Err(failure.clone().detail(cause.unwrap_or("they share no commit".to_owned()))),
    };
    let base = ask(&["merge-base", "--end-of-options", revision, "HEAD"])?;
    let base = base.trim();

    let raw =
        ask(&["diff", "--raw", "-z", "--no-abbrev", "-M", "--relative", "--ignore-submodules=untracked", base, "--"])?;
    let mut files = parse_raw(&raw).ok_or_else(|| failure.clone().detail("git's answer has an unknown form"))?;

    let index = ask(&["ls-files", "-z", "-v"])?;
    let unwatched = unwatched(&index);
    if !unwatched.is_empty() {
        for entry in ask(&["ls-tree", "-z", "-r", base])?.split_terminator('\0') {
            let Some((facts, path)) = entry.split_once('\t') else { continue };
            if let [mode, _, blob] = facts.split(' ').collect::<Vec<_>>()[..]
                && mode.starts_with(REGULAR_FILE)
                && unwatched.contains(path)
            {
                files.entry(path.to_owned()).or_insert(FileChange::MaybeSince(blob.to_owned()));
            }
        }
    }
    for path in ask(&["ls-files", "-z", "--others", "--exclude-standard"])?.split_terminator('\0') {
        add_untracked(&mut files, path, root)?;
    }
    Ok(files)
}

/// The text of `blob`, as a checkout would write it to `path`.
pub fn checked_out(blob: &str, path: &str, root: &Path) -> Result<Vec<u8>, Failure> {
    let read = || {
        // This one option takes its path from the top of the repository.
        let prefix = git(&["rev-parse", "--show-prefix"], root)?;
        let prefix = String::from_utf8_lossy(&prefix);
        git(&["cat-file", "--filters", &format!("--path={}{path}", prefix.trim_end_matches('\n')), blob], root)
    };
    read().map_err(|cause| {
        Failure::usage(format!("git cannot give the earlier text of {path}"))
            .detail(cause.unwrap_or_default())
            .help("in CI, fetch the history too; or write the diff yourself, and use --in-diff FILE")
    })
}

/// Its output, or else the first line of its complaint if it has one.
fn git(arguments: &[&str], root: &Path) -> Result<Vec<u8>, Option<String>> {
    tracing::info!("running `git {}`", arguments.join(" "));
    let output = Command::new("git").args(arguments).current_dir(root).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("cannot run git: {error}"))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(String::from_utf8_lossy(&output.stderr).lines().next().map(str::to_owned))
}

/// Each entry is `:OLD-MODE NEW-MODE OLD-BLOB NEW-BLOB STATUS` and a path, or two paths for a rename or a copy.
fn parse_raw(raw: &str) -> Option<BTreeMap<String, FileChange>> {
    let mut files = BTreeMap::new();
    let mut fields = raw.split_terminator('\0');
    while let Some(facts) = fields.next() {
        let [old_mode, new_mode, old_blob, _, status] = facts.strip_prefix(':')?.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let mut path = fields.next()?;
        if status.starts_with(['R', 'C']) {
            path = fields.next()?;
        }
        if new_mode == NO_FILE {
            continue;
        }
        let change = if !new_mode.starts_with(REGULAR_FILE) {
            FileChange::Link
        } else if old_mode.starts_with(REGULAR_FILE) {
            FileChange::Since(old_blob.to_owned())
        } else {
            FileChange::Whole
        };
        files.insert(path.to_owned(), change);
    }
    Some(files)
}

/// The files marked `assume-unchanged`, whose tag is a small letter, or `skip-worktree`.
fn unwatched(index: &str) -> HashSet<&str> {
    let entries = index.split_terminator('\0').filter_map(|entry| entry.split_once(' '));
    entries.filter(|(tag, _)| *tag == "S" || tag.starts_with(char::is_lowercase)).map(|(_, path)| path).collect()
}
