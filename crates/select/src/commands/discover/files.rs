//! The files that the glob of `--each` names. As in a shell, only `**` crosses folders, and hidden names must be spelt.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use globset::{GlobBuilder, GlobMatcher};
use sievert_model::failure::Failure;
use walkdir::{DirEntry, WalkDir};

use crate::options::SelectionSetup;

/// The paths that a glob matches, in order. It is an error if there are none.
pub(super) fn matching(setup: &SelectionSetup, glob: &str) -> Result<Vec<String>> {
    let search = Search::new(&setup.root, glob)?;
    let is_open = |entry: &DirEntry| {
        let is_unasked = entry.depth() > 0 && is_hidden(entry.file_name()) && !search.spells_hidden_name;
        !is_unasked && entry.path() != setup.store_dir
    };
    let walk = WalkDir::new(setup.root.join(&search.start)).max_depth(search.depth).follow_links(true);
    let mut found = Vec::new();
    for entry in walk.into_iter().filter_entry(is_open) {
        let Some((path, is_folder)) = path_of(entry, glob)? else { continue };
        let path = path.strip_prefix(&setup.root).unwrap_or(&path);
        if !search.matcher.is_match(path) || is_folder && search.wants_only_files {
            continue;
        }
        let Some(name) = path.to_str() else {
            return Err(Failure::usage(format!("the name of {} is not UTF-8", path.display()))
                .help("rename it")
                .into());
        };
        found.push(name.to_owned());
    }
    if found.is_empty() {
        let failure = Failure::usage(format!("no file matches `{glob}` in {}", setup.root.display()));
        return Err(failure.help("`*` stays within a folder, and `**` crosses folders: 'tests/**/*.sh'").into());
    }
    found.sort();
    Ok(found)
}

/// Where to look for the matches of a glob.
struct Search {
    matcher: GlobMatcher,
    /// The part of the glob before its first wildcard.
    start: PathBuf,
    /// How far below `start` a match can lie.
    depth: usize,
    spells_hidden_name: bool,
    /// A glob that ends with `**` means the files in all those folders, not the folders too.
    wants_only_files: bool,
}

impl Search {
    fn new(root: &Path, glob: &str) -> Result<Self, Failure> {
        let from_root = Path::new(glob).strip_prefix(root).unwrap_or(glob.as_ref());
        let parts: Vec<_> = from_root.components().filter(|part| *part != Component::CurDir).collect();
        let pattern = PathBuf::from_iter(&parts).to_string_lossy().into_owned();
        let compiled = GlobBuilder::new(&pattern).literal_separator(true).build().map_err(|error| {
            Failure::usage(format!("`{glob}` is not a glob: {}", error.kind())).help("write it as in 'tests/**/*.sh'")
        })?;
        let has_wildcard = |part: &Component| part.as_os_str().to_string_lossy().contains(['*', '?', '[', '{', '\\']);
        let (fixed, varying) = parts.split_at(parts.iter().position(has_wildcard).unwrap_or(parts.len()));
        Ok(Self {
            matcher: compiled.compile_matcher(),
            start: fixed.iter().collect(),
            depth: if pattern.contains("**") { usize::MAX } else { varying.len() },
            spells_hidden_name: varying.iter().any(|part| is_hidden(part.as_os_str())),
            wants_only_files: pattern.ends_with("**"),
        })
    }
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// The path that the walk has come to, and whether it is a folder. `None` if nothing is there.
fn path_of(entry: Result<DirEntry, walkdir::Error>, glob: &str) -> Result<Option<(PathBuf, bool)>, Failure> {
    match entry {
        Ok(entry) => Ok(Some((entry.path().to_owned(), entry.file_type().is_dir()))),
        // A link that leads nowhere or in a circle is still a name that a shell would find.
        Err(error) if leads_nowhere(&error) => {
            let link = error.path().filter(|path| path.is_symlink());
            Ok(link.map(|link| (link.to_owned(), link.is_dir())))
        }
        Err(error) => Err(Failure::usage(format!("cannot look for `{glob}`: {error}")).help("make it readable")),
    }
}

fn leads_nowhere(error: &walkdir::Error) -> bool {
    let code = error.io_error().and_then(std::io::Error::raw_os_error);
    error.loop_ancestor().is_some() || matches!(code, Some(libc::ENOENT | libc::ENOTDIR | libc::ELOOP))
}
