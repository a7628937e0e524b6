//! Sums up the built project as checksums: one for each mutated function, and one for each file that a run could use.
//!
//! The checksum of a program or library leaves out the mutated functions in it, so an edit to one of them changes only
//! what the runs that entered it depend on. The languages supply those checksums.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use sievert_model::digest::{digest, shortened};
use sievert_project::replica::is_in_git_folder;
use sievert_sys::{content, files};

use crate::analysis::Analyses;
use crate::original::Original;

/// The bits of a file's checksum that hold its type, as they do in a mode.
const TYPE_BITS: u64 = 0o170_000;
/// The bit of a mode that lets the owner run a file.
const EXECUTABLE: u32 = 0o100;

/// The project's checksums as they are now.
pub(crate) struct Present {
    /// By [`key`].
    pub functions: BTreeMap<String, u64>,
    /// By path in the copy.
    pub files: BTreeMap<String, u64>,
}

/// Names a function within the project.
pub fn key(path: &str, function: &str) -> String {
    format!("{path}:{function}")
}

pub(crate) fn present(original: &Original, analyses: &Analyses) -> Result<Present> {
    if original.workspace.tool.is_none() {
        return original.workspace.with_plain_at_home(|| of_copy_at_home(original, analyses));
    }
    // Such a build makes files that are never the same twice. Its language's checksums cover what they are made from.
    let functions = analyses.iter().flat_map(|analysis| analysis.checksums(original, &BTreeMap::new()).functions);
    Ok(Present { functions: functions.collect(), files: BTreeMap::new() })
}

fn of_copy_at_home(original: &Original, analyses: &Analyses) -> Result<Present> {
    let tree = original.workspace.tree();
    let paths: Vec<PathBuf> = files::list(&tree)?.into_keys().map(|path| tree.join(path)).collect();
    let contents: BTreeMap<PathBuf, u64> = paths.into_par_iter().map(|path| (path.clone(), content(&path))).collect();

    let mut functions = BTreeMap::new();
    let mut products = BTreeMap::new();
    for analysis in analyses.iter() {
        let checksums = analysis.checksums(original, &contents);
        functions.extend(checksums.functions);
        products.extend(checksums.products);
    }

    let mut files = BTreeMap::new();
    for (path, content) in &contents {
        let name = path.strip_prefix(&tree)?;
        // The files of a git folder differ in every copy. What git answers is followed by `history`.
        if is_in_git_folder(name) {
            continue;
        }
        let mode = fs::symlink_metadata(path).with_context(|| format!("cannot read {}", path.display()))?.mode();
        let checksum = with_mode(*products.get(path).unwrap_or(content), mode);
        // Names that are not UTF-8 can read alike.
        let entry = files.entry(name.to_string_lossy().into_owned());
        entry.and_modify(|known| *known = digest((*known, checksum))).or_insert(checksum);
    }
    Ok(Present { functions, files })
}

/// `stat` shows every bit of a mode, and a listing shows the type.
fn with_mode(content: u64, mode: u32) -> u64 {
    (digest((content, mode)) & !TYPE_BITS) | (u64::from(mode) & TYPE_BITS)
}

/// What the listing of its folder shows of a file with this checksum in [`Present::files`].
pub(crate) fn file_type(checksum: u64) -> u64 {
    checksum & TYPE_BITS
}

/// The checksum of a file's bytes and the right to run it, or of a link's text.
pub fn content(path: &Path) -> u64 {
    // What cannot be read may have changed in any way, so it is never the same twice.
    read_content(path).unwrap_or_else(|_| fastrand::u64(..))
}

fn read_content(path: &Path) -> io::Result<u64> {
    let metadata = fs::symlink_metadata(path)?;
    let mut bytes = None;
    if metadata.is_file() {
        bytes = Some((metadata.mode() & EXECUTABLE, Some(shortened(content::hash_file(path)?))));
    }
    let text = if metadata.is_symlink() { Some(fs::read_link(path)?) } else { None };
    Ok(digest((bytes, text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_read_is_never_the_same_twice() {
        let unreadable = Path::new("/proc/self/mem");
        assert_ne!(content(unreadable), content(unreadable));
    }
}
