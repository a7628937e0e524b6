//! Review mode: what a change does to the project's files, according to git or to a diff.

mod diff_file;
mod git;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use diffy::{DiffOptions, Line, Patch};
use sievert_model::failure::Failure;
use sievert_model::options::Recipe;
use sievert_model::source::{BYTE_ORDER_MARK, Source, Span};
use walkdir::WalkDir;

#[derive(Debug)]
pub struct ChangedLines {
    root: PathBuf,
    /// By path from the project's root. Deleted files are left out.
    pub files: BTreeMap<String, FileChange>,
}

#[derive(Clone, Debug)]
pub enum FileChange {
    /// It is new, or nothing says which of its lines changed.
    Whole,
    /// It is new, but may be no part of the change: an output, say, that git has not been told to ignore.
    Untracked,
    /// Git has its earlier text, in this blob.
    Since(String),
    /// The same, but git has been told not to look at the file, so it may be unchanged.
    MaybeSince(String),
    /// A diff shows these edits, with lines counted as diffs do: by line feeds.
    Shown(Vec<LineEdit>),
    /// A symbolic link or a submodule, which has no lines of its own.
    Link,
}

/// Neighbouring lines that replace others. Either side may be empty.
#[derive(Clone, Debug, Default)]
pub struct LineEdit {
    /// The index of the first added line, or of the line after the removed ones.
    first: usize,
    added: usize,
    removed: Vec<u8>,
}

/// A [`LineEdit`] by its bytes, on which all ways of counting lines agree.
#[derive(Debug, PartialEq, Eq)]
pub struct Replacement {
    pub added: Span,
    pub removed: Vec<u8>,
}

impl ChangedLines {
    /// `None` if the recipe is about every line.
    pub fn of(recipe: &Recipe, root: &Path) -> Result<Option<Self>, Failure> {
        let files = match (&recipe.since, &recipe.in_diff) {
            (None, None) => return Ok(None),
            (Some(revision), None) => git::changes_since(revision, root)?,
            (None, Some(path)) => diff_file::read(path, root)?,
            (Some(_), Some(_)) => {
                return Err(Failure::usage("both `since` and `in-diff` are set").help("keep one of them"));
            }
        };
        Ok(Some(Self { root: root.to_owned(), files }))
    }

    /// What the change did to `source`, in order.
    pub fn replacements(&self, source: &Source) -> Result<Vec<Replacement>, Failure> {
        let text = &source.text;
        Ok(match self.files.get(&source.path) {
            None | Some(FileChange::Link) => Vec::new(),
            Some(FileChange::Whole | FileChange::Untracked) => {
                vec![Replacement { added: Span::new(0, text.len() as u32), removed: Vec::new() }]
            }
            Some(FileChange::Shown(edits)) => place(edits, text.split_inclusive(|byte| *byte == b'\n')),
            // Git's own diff would obey attributes such as `-diff`, and take a file with CR line ends for one line.
            Some(FileChange::Since(blob) | FileChange::MaybeSince(blob)) => {
                compare(&git::checked_out(blob, &source.path, &self.root)?, text)
            }
        })
    }
}

/// Another kind of line end, or a byte-order mark, is no change.
fn compare(old: &[u8], new: &[u8]) -> Vec<Replacement> {
    let with_line_feeds = |text: &[u8]| {
        let mut plain = Vec::new();
        for line in lines_of(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)) {
            plain.extend(line.iter().filter(|byte| !matches!(byte, b'\r' | b'\n')));
            plain.push(b'\n');
        }
        plain
    };
    let plain_old = with_line_feeds(old);
    let plain_new = with_line_feeds(new);
    let patch = DiffOptions::new().set_context_len(0).create_patch_bytes(&plain_old, &plain_new);
    place(&edits_of(&patch), lines_of(new))
}

/// The lines with their ends, which are LF, CRLF or CR.
fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|byte, next| *byte != b'\n' && (*byte != b'\r' || *next == b'\n'))
}

/// Each run of added and removed lines in a patch.
fn edits_of(patch: &Patch<[u8]>) -> Vec<LineEdit> {
    let mut edits = Vec::new();
    for hunk in patch.hunks() {
        // An empty range names the line before it, and any other its own first line, counted from 1.
        let range = hunk.new_range();
        let mut index = if range.is_empty() { range.start() } else { range.start().saturating_sub(1) };
        let mut open: Option<LineEdit> = None;
        for line in hunk.lines() {
            let starting_here = LineEdit { first: index, ..LineEdit::default() };
            match line {
                Line::Context(_) => {
                    edits.extend(open.take());
                    index += 1;
                }
                Line::Insert(_) => {
                    open.get_or_insert(starting_here).added += 1;
                    index += 1;
                }
                Line::Delete(text) => open.get_or_insert(starting_here).removed.extend_from_slice(text),
            }
        }
        edits.extend(open);
    }
    edits
}

/// Finds the bytes of each edit in the text that has these `lines`.
fn place<'a>(edits: &[LineEdit], lines: impl Iterator<Item = &'a [u8]>) -> Vec<Replacement> {
    let mut starts = vec![0];
    let mut end = 0;
    for line in lines {
        end += line.len() as u32;
        starts.push(end);
    }
    let start_of = |index: usize| starts.get(index).copied().unwrap_or(end);
    let placed = edits.iter().map(|edit| Replacement {
        added: Span::new(start_of(edit.first), start_of(edit.first + edit.added)),
        removed: edit.removed.clone(),
    });
    placed.collect()
}

/// Enters a file that nothing tracks, or all the files of such a folder.
fn add_untracked(files: &mut BTreeMap<String, FileChange>, path: &str, root: &Path) -> Result<(), Failure> {
    let walk = WalkDir::new(root.join(path)).follow_root_links(false).into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = match entry {
            Ok(entry) => entry,
            // It has gone since it was listed, as temporary files do.
            Err(error) if error.io_error().is_some_and(|it| it.kind() == std::io::ErrorKind::NotFound) => continue,
            Err(error) => return Err(Failure::usage(error.to_string()).help("make it readable")),
        };
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path());
            files.entry(name.to_string_lossy().into_owned()).or_insert(FileChange::Untracked);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each replacement as its added and its removed text, and the text that follows it.
    fn compared(old: &str, new: &str) -> Vec<[String; 3]> {
        let texts = |it: Replacement| {
            let after = &new[it.added.end as usize..];
            [new[it.added.range()].to_owned(), String::from_utf8(it.removed).unwrap(), after.to_owned()]
        };
        compare(old.as_bytes(), new.as_bytes()).into_iter().map(texts).collect()
    }

    #[test]
    fn edits_are_placed_alike_with_every_kind_of_line_end() {
        for end in ["\n", "\r\n", "\r"] {
            let new = "a|B|c|e|f".replace('|', end);
            let expected = [["B|", "b\n", "c|e|f"], ["", "d\n", "e|f"], ["f", "", ""]];
            let expected = expected.map(|texts| texts.map(|text| text.replace('|', end)));
            assert_eq!(compared(&"a|b|c|d|e|".replace('|', end), &new), expected, "{end:?}");
        }
    }

    #[test]
    fn a_removal_at_either_end_has_a_place() {
        assert_eq!(compared("a\nb\n", "b\n"), [["", "a\n", "b\n"]]);
        assert_eq!(compared("a\nb\n", "a\n"), [["", "b\n", ""]]);
    }

    #[test]
    fn saving_a_file_in_another_way_changes_no_line() {
        assert_eq!(compared("a\nb\n", "\u{feff}a\r\nb"), [[""; 3]; 0]);
    }
}
