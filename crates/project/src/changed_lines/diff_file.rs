//! Reads the file of `--in-diff`. A part that is passed over would let a gate pass, so all of it is read or it is refused.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use diffy::{Line, Patch};
use regex::bytes::Regex;
use sievert_model::failure::Failure;
use sievert_model::source::BYTE_ORDER_MARK;

use super::{FileChange, add_untracked, edits_of};

const LARGEST_DIFF: u64 = 256 << 20;
const HOW_TO_WRITE: &str = "write one with `git diff --relative --output=FILE REV`, or with `diff -ruN`";

/// Lines that no unified diff has, with what they show the file to be.
const OTHER_KINDS: [(&str, &str); 4] = [
    (r"(?m)^\*{15}", "a context diff"),
    (r"(?m)^[0-9]+(,[0-9]+)?[acd][0-9]+(,[0-9]+)?\n[<>]", "a diff in the normal format"),
    (r"(?m)^(@@@ |diff --cc |diff --combined )", "the combined diff of a merge"),
    (r"(?m)^\x1b\[", "a diff with colour codes"),
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a fixed pattern")
}

pub fn read(path: &Path, root: &Path) -> Result<BTreeMap<String, FileChange>, Failure> {
    let name = path.display();
    if fs::metadata(root.join(path)).is_ok_and(|metadata| metadata.len() > LARGEST_DIFF) {
        return Err(Failure::usage(format!("{name} is over 256 MiB")).help("keep only the diffs of C files"));
    }
    let diff = fs::read(root.join(path));
    let diff = diff.map_err(|error| Failure::usage(format!("cannot read {name}: {error}")).help(HOW_TO_WRITE))?;
    if diff.starts_with(b"\xFF\xFE") || diff.starts_with(b"\xFE\xFF") || diff.iter().take(2).any(|byte| *byte == 0) {
        return Err(Failure::usage(format!("{name} is in UTF-16, as `>` writes it in Windows PowerShell"))
            .help(format!("save it as UTF-8, or {HOW_TO_WRITE}")));
    }
    parse(&diff, root).map_err(|problem| Failure::usage(format!("{name} {problem}")).help(HOW_TO_WRITE))
}

/// An error completes a sentence that starts with the diff's name.
fn parse(diff: &[u8], root: &Path) -> Result<BTreeMap<String, FileChange>, String> {
    let diff = pattern(r"\r+\n").replace_all(diff.strip_prefix(BYTE_ORDER_MARK).unwrap_or(diff), b"\n");
    let diff = pattern(r"(?m-u)^((?:diff --git|---|\+\+\+|rename|copy) .*?) +$").replace_all(&diff, b"$1");
    if let Some((_, kind)) = OTHER_KINDS.iter().find(|(sign, _)| pattern(sign).is_match(&diff)) {
        return Err(format!("is not a unified diff: it is {kind}"));
    }
    let mut files = BTreeMap::new();
    if diff.trim_ascii().is_empty() {
        return Ok(files);
    }
    let is_gits = pattern(r"(?m)^diff --git ").is_match(&diff);
    let has_remarks = !is_gits && read_remarks(&diff, root, &mut files)?;
    if has_remarks && !pattern(r"(?m)^(\+\+\+|@@) ").is_match(&diff) {
        return Ok(files);
    }

    let options = if is_gits { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let mut hunks = 0;
    for file in PatchSet::parse_bytes(&diff, options) {
        let file = file.map_err(|error| format!("is not a unified diff: {error}"))?;
        let patch = file.patch().as_text().filter(|patch| !patch.hunks().is_empty());
        hunks += patch.map_or(0, |patch| patch.hunks().len());
        let name = match file.operation() {
            FileOperation::Delete(_) => continue,
            FileOperation::Create(name)
            | FileOperation::Modify { modified: name, .. }
            | FileOperation::Rename { to: name, .. }
            | FileOperation::Copy { to: name, .. } => String::from_utf8_lossy(name),
        };
        let may_lack_lines = is_gits && (!file.operation().is_modify() || file.old_mode() != file.new_mode());
        match patch {
            Some(patch) => add_patch(&mut files, &name, patch, root)?,
            // An attribute can make git take a source for binary.
            None if file.patch().is_binary() => add_whole(&mut files, &name, root),
            None if may_lack_lines => {}
            None => return Err(format!("is cut short, or not a unified diff: it shows no lines of {name}")),
        }
    }
    if hunks != pattern(r"(?m)^@@ ").find_iter(&diff).count() {
        return Err("is not one unified diff: some of its hunks follow no file's header".to_owned());
    }
    Ok(files)
}

/// Enters the files that `diff -r` only mentions. Returns whether it mentions any.
fn read_remarks(diff: &[u8], root: &Path, files: &mut BTreeMap<String, FileChange>) -> Result<bool, String> {
    let mut has_remarks = false;
    for remark in pattern(r"(?m-u)^(?:Binary files|Files) .* and (.*) differ$").captures_iter(diff) {
        add_whole(files, &String::from_utf8_lossy(&remark[1]), root);
        has_remarks = true;
    }
    for remark in pattern(r"(?m-u)^Only in (.*?): (.*)$").captures_iter(diff) {
        let name = format!("{}/{}", String::from_utf8_lossy(&remark[1]), String::from_utf8_lossy(&remark[2]));
        for path in present(&name, root) {
            add_untracked(files, path, root).map_err(|failure| format!("names what cannot be read: {failure}"))?;
        }
        has_remarks = true;
    }
    Ok(has_remarks)
}

/// The project's paths that `name` can stand for. It may or may not start with a folder such as git's `b/`.
fn present<'a>(name: &'a str, root: &Path) -> Vec<&'a str> {
    let shortened = name.split_once('/').map(|(_, rest)| rest.trim_start_matches('/'));
    let within_root = Path::new(name).strip_prefix(root).ok().and_then(Path::to_str);
    let readings = [within_root, shortened, Some(name.trim_start_matches("./"))].into_iter().flatten();
    let is_inside = |path: &&str| Path::new(path).is_relative() && !path.starts_with("../");
    readings.filter(is_inside).filter(|path| root.join(path).symlink_metadata().is_ok()).collect()
}

fn add_whole(files: &mut BTreeMap<String, FileChange>, name: &str, root: &Path) {
    for path in present(name, root) {
        files.insert(path.to_owned(), FileChange::Whole);
    }
}

fn add_patch(
    files: &mut BTreeMap<String, FileChange>,
    name: &str,
    patch: &Patch<[u8]>,
    root: &Path,
) -> Result<(), String> {
    let mut problem = format!("there is no {}", name.strip_prefix("b/").unwrap_or(name));
    for path in present(name, root) {
        let full = root.join(path);
        if full.is_symlink() || full.is_dir() {
            files.insert(path.to_owned(), FileChange::Link);
            return Ok(());
        }
        let text = fs::read(&full).map_err(|error| format!("names {path}, which cannot be read: {error}"))?;
        if let Some(line) = first_mismatch(patch, &text) {
            problem = format!("line {line} of {path} is another");
            continue;
        }
        // A series of commits may show one file several times.
        if let FileChange::Shown(edits) = files.entry(path.to_owned()).or_insert(FileChange::Shown(Vec::new())) {
            edits.extend(edits_of(patch));
        }
        return Ok(());
    }
    Err(format!("does not match the project: {problem}"))
}

/// The first line at which `text` is not what `patch` leads to.
fn first_mismatch(patch: &Patch<[u8]>, text: &[u8]) -> Option<usize> {
    let lines: Vec<&[u8]> = text.split(|byte| *byte == b'\n').collect();
    for hunk in patch.hunks() {
        let kept = hunk.lines().iter().filter_map(|line| match line {
            Line::Context(line) | Line::Insert(line) => Some(line),
            Line::Delete(_) => None,
        });
        for (expected, number) in kept.zip(hunk.new_range().start().max(1)..) {
            if lines.get(number - 1).map(|line| line.trim_ascii_end()) != Some(expected.trim_ascii_end()) {
                return Some(number);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// What Sievert makes of the diff that `command` prints. Since `old/`, line 2 of `a.c` changed and `sub/b.c` came.
    fn outcome(command: &str) -> String {
        let top = tempfile::tempdir().unwrap();
        let script = format!(
            "mkdir old new && printf 'a\\nb\\nc\\n' > old/a.c && cp old/a.c new && cd new && git init -q && git add . \
             && git -c user.name=t -c user.email=t@example.org commit -qm one \
             && sed -i s/b/B/ a.c && mkdir sub && echo x > sub/b.c && {{ {command}; }} > ../change.diff"
        );
        Command::new("sh").args(["-c", &script]).current_dir(&top).output().unwrap();
        let describe = |(path, change): (String, FileChange)| match change {
            FileChange::Shown(edits) => format!("{path}:{}", edits[0].first + 1),
            _ => format!("all of {path}"),
        };
        match read(&top.path().join("change.diff"), &top.path().join("new")) {
            Ok(files) => files.into_iter().map(describe).collect::<Vec<_>>().join(", "),
            Err(failure) => failure.message.split_once("change.diff ").unwrap().1.to_owned(),
        }
    }

    #[test]
    fn every_file_that_a_diff_mentions_counts() {
        for (command, expected) in [
            ("git diff", "a.c:2"),
            ("git diff -U0 --no-prefix", "a.c:2"),
            ("git diff --stat -p", "a.c:2"),
            ("git -c user.name=t -c user.email=t@example.org commit -qam two; git format-patch -1 --stdout", "a.c:2"),
            ("diff -u ../old/a.c $PWD/a.c", "a.c:2"),
            ("diff -ruN -x .git ../old .", "a.c:2, sub/b.c:1"),
            ("diff -ru ../old .", "a.c:2, all of sub/b.c"),
            ("cd .. && diff -ru old/ new/", "a.c:2, all of sub/b.c"),
            ("diff -rq ../old .", "all of a.c, all of sub/b.c"),
            ("echo '*.c -diff' > .gitattributes; git diff", "all of a.c"),
            ("git checkout -q a.c; chmod +x a.c; git diff", ""),
            ("git checkout -q a.c; git mv a.c z.c; git diff HEAD", ""),
            ("true", ""),
        ] {
            assert_eq!(outcome(command), expected, "{command}");
        }
    }

    #[test]
    fn a_diff_of_another_kind_is_refused_even_after_a_good_part() {
        for (command, expected) in [
            ("diff -c ../old/a.c a.c", "is not a unified diff: it is a context diff"),
            ("git diff; diff -cN ../old/sub/b.c sub/b.c", "is not a unified diff: it is a context diff"),
            ("git diff; diff -N ../old/sub/b.c sub/b.c", "is not a unified diff: it is a diff in the normal format"),
            ("git diff --color", "is not a unified diff: it is a diff with colour codes"),
            ("git diff; echo 'diff --cc b.c'", "is not a unified diff: it is the combined diff"),
            ("git diff; diff -uN ../old/sub/b.c sub/b.c", "is not"),
            ("git diff --stat", "is not a unified diff"),
            ("git diff --name-only", "is not a unified diff"),
            ("git diff --word-diff", "is not a unified diff"),
            ("git diff -U0 --word-diff", "is not a unified diff"),
            ("diff -e ../old/a.c a.c", "is not a unified diff"),
            ("diff -y ../old/a.c a.c", "is not a unified diff"),
            ("git diff | head -2", "is cut short"),
            ("git diff | head -4", "is cut short"),
            ("git diff | head -7", "is not a unified diff"),
            ("git diff -R", "does not match the project: line 2 of a.c"),
            ("git diff | iconv -t UTF-16", "is in UTF-16"),
            ("git diff | iconv -t UTF-16BE", "is in UTF-16"),
        ] {
            let outcome = outcome(command);
            assert!(outcome.starts_with(expected), "{command}: {outcome}");
        }
    }
}
