//! Review mode: the lines that a unified diff adds or changes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use diffy::{Line, Patch};
use regex::bytes::Regex;

use crate::model::failure::Failure;
use crate::model::options::Recipe;
use crate::model::source::BYTE_ORDER_MARK;

const LARGEST_DIFF: u64 = 256 << 20;

#[derive(Debug, Default)]
pub struct ChangedLines {
    /// By path from the project's root.
    lines: BTreeMap<String, BTreeSet<u32>>,
    /// The files that git does not track yet.
    new_files: BTreeSet<String>,
}

impl ChangedLines {
    /// `None` if the recipe is about every line.
    pub fn of(recipe: &Recipe, root: &Path) -> Result<Option<Self>, Failure> {
        match (&recipe.since, &recipe.in_diff) {
            (None, None) => Ok(None),
            (Some(revision), None) => Self::since(revision, root).map(Some),
            (None, Some(path)) => Self::in_file(path, root).map(Some),
            (Some(_), Some(_)) => Err(Failure::usage("both `since` and `in-diff` are set").help("keep one of them")),
        }
    }

    pub fn has(&self, path: &str, line: u32) -> bool {
        self.new_files.contains(path) || self.lines.get(path).is_some_and(|lines| lines.contains(&line))
    }

    fn in_file(path: &Path, root: &Path) -> Result<Self, Failure> {
        let (name, help) = (path.display().to_string(), "write one with `git diff --relative REV > FILE`");
        if fs::metadata(root.join(path)).is_ok_and(|metadata| metadata.len() > LARGEST_DIFF) {
            return Err(Failure::usage(format!("{name} is over 256 MiB")).help("keep only the diffs of C files"));
        }
        let diff = fs::read(root.join(path));
        Self::parse(
            &diff.map_err(|error| Failure::usage(format!("cannot read {name}: {error}")).help(help))?,
            root,
            true,
        )
        .map_err(|problem| Failure::usage(format!("{name} {problem}")).help(help))
    }

    /// From where the branch left `revision`, so that what others have done there since does not count.
    fn since(revision: &str, root: &Path) -> Result<Self, Failure> {
        let git = |arguments: &[&str]| {
            let failure = Failure::usage(format!("cannot tell what changed since `{revision}`"));
            match Command::new("git").args(arguments).current_dir(root).output() {
                Ok(output) if output.status.success() => Ok(output.stdout),
                Ok(output) => Err(failure
                    .detail(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("they share no commit"))
                    .help("name a commit of this repository; in CI, fetch the history too")),
                Err(error) => Err(failure.detail(format!("cannot run git: {error}")).help("use --in-diff FILE")),
            }
        };
        let base = String::from_utf8_lossy(&git(&["merge-base", "--end-of-options", revision, "HEAD"])?).into_owned();
        let flags = "diff --relative -M -U0 --no-color --no-ext-diff --no-textconv --src-prefix=a/ --dst-prefix=b/";
        let arguments: Vec<&str> = flags.split(' ').chain(["--ignore-submodules", base.trim(), "--"]).collect();
        let changed = Self::parse(&git(&arguments)?, root, false).map_err(|problem| {
            Failure::usage(format!("git's diff {problem}")).help("write the diff yourself, and use --in-diff FILE")
        })?;
        let untracked = git(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let new_files = String::from_utf8_lossy(&untracked).split('\0').map(String::from).collect();
        Ok(Self { new_files, ..changed })
    }

    /// A diff that git has just made is not `checked`: it shows files as its filters store them, not as they lie.
    fn parse(diff: &[u8], root: &Path, checked: bool) -> Result<Self, String> {
        let pattern = |text| Regex::new(text).expect("a fixed pattern");
        let diff = pattern(r"\r+\n").replace_all(diff.strip_prefix(BYTE_ORDER_MARK).unwrap_or(diff), b"\n");
        let diff = pattern(r"(?m-u)^((?:diff --git|---|\+\+\+|rename|copy) .*?) +$").replace_all(&diff, b"$1");
        let is_gits = pattern(r"(?m)^diff --git ").is_match(&diff);
        let options = if is_gits { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
        let mut changed = Self::default();
        for file in PatchSet::parse_bytes(&diff, options).filter(|_| !diff.trim_ascii().is_empty()) {
            let file = file.map_err(|error| format!("is not a unified diff: {error}"))?;
            let (FileOperation::Create(name)
            | FileOperation::Modify { modified: name, .. }
            | FileOperation::Rename { to: name, .. }
            | FileOperation::Copy { to: name, .. }) = file.operation()
            else {
                continue;
            };
            let Some(patch) = file.patch().as_text().filter(|patch| !patch.hunks().is_empty()) else { continue };
            let name = String::from_utf8_lossy(name);
            // The name may or may not start with a folder such as git's `b/`.
            let paths = name.split_once('/').map(|(_, rest)| rest).into_iter().chain([name.trim_start_matches("./")]);
            let present: Vec<&str> = paths.filter(|path| root.join(path).symlink_metadata().is_ok()).collect();
            // The lines of a link or a submodule are not a file's.
            if present.iter().any(|path| root.join(path).is_symlink() || root.join(path).is_dir()) {
                continue;
            }
            let mut problem = format!("there is no {}", name.strip_prefix("b/").unwrap_or(&name));
            let matching = present.into_iter().find_map(|path| {
                let lines = added_lines(patch, checked.then(|| fs::read(root.join(path)).unwrap_or_default()));
                Some((path, lines.map_err(|line| problem = format!("line {line} of {path} is another")).ok()?))
            });
            let (path, lines) = matching.ok_or_else(|| format!("does not match the project: {problem}"))?;
            changed.lines.entry(path.to_owned()).or_default().extend(lines);
        }
        Ok(changed)
    }
}

/// The lines of `text` that `patch` adds, or the first at which `text` is not what `patch` leads to.
fn added_lines(patch: &Patch<[u8]>, text: Option<Vec<u8>>) -> Result<Vec<u32>, usize> {
    let lines: Option<Vec<&[u8]>> = text.as_ref().map(|text| text.split(|byte| *byte == b'\n').collect());
    let mut added = Vec::new();
    for hunk in patch.hunks() {
        let kept = hunk.lines().iter().filter_map(|line| match line {
            Line::Context(line) => Some((line, false)),
            Line::Insert(line) => Some((line, true)),
            Line::Delete(_) => None,
        });
        for ((line, is_added), number) in kept.zip(hunk.new_range().start().max(1)..) {
            let differs =
                |lines: &Vec<&[u8]>| lines.get(number - 1).map(|it| it.trim_ascii_end()) != Some(line.trim_ascii_end());
            if lines.as_ref().is_some_and(differs) {
                return Err(number);
            }
            added.extend(is_added.then_some(number as u32));
        }
    }
    Ok(added)
}
