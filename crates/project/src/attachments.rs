//! The project's files that travel with a test session, so that it can be run in an empty folder elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::bytes::Regex;

use super::settings;
use sievert_model::case::stays_inside;
use sievert_model::options::Subject;

/// By path from the project's root.
pub type Attachments = BTreeMap<String, Vec<u8>>;

/// A hidden file or Sievert's settings could make something run outside the sandbox.
pub fn may_travel(path: &Path) -> bool {
    let is_hidden = path.iter().any(|name| name != "." && name.as_encoded_bytes().starts_with(b"."));
    stays_inside(path) && !is_hidden && !path.ends_with(settings::FILE_NAME)
}

/// The files among `paths`, those that the subject and its commands name, and the headers that any of them includes
/// by a quoted name.
pub fn pack(root: &Path, subject: &Subject, paths: impl IntoIterator<Item = PathBuf>) -> Result<Attachments> {
    let commands = subject.configure.iter().chain(&subject.build).chain(&subject.test);
    let mut words: Vec<String> = commands.flat_map(|command| shlex::split(command).unwrap_or_default()).collect();
    if words.iter().any(|word| word == "make") {
        words.extend(["GNUmakefile", "makefile", "Makefile"].map(String::from));
    }
    let include_flags = words.iter().filter_map(|word| word.strip_prefix("-I"));
    let folders: Vec<PathBuf> = include_flags.map(|folder| root.join(folder)).collect();
    let named: BTreeSet<PathBuf> = words.iter().chain(&subject.sources).map(PathBuf::from).chain(paths).collect();

    let root = root.canonicalize()?;
    let program = subject.program.as_ref().and_then(|program| root.join(program).canonicalize().ok());
    let include = Regex::new(r#"(?m-u)^\s*#\s*include\s*"([^"\n]+)""#).expect("a fixed pattern");
    let (mut wanted, mut attachments) = (Vec::from_iter(named.iter().map(|path| root.join(path))), Attachments::new());
    while let Some(path) = wanted.pop() {
        let Some(path) = path.canonicalize().ok().filter(|path| path.is_file()) else { continue };
        let name = path.strip_prefix(&root).ok().filter(|name| may_travel(name)).and_then(Path::to_str);
        let Some(name) = name.filter(|name| !attachments.contains_key(*name)) else { continue };
        let bytes = fs::read(&path).with_context(|| format!("cannot read {name}"))?;
        if program.as_ref() == Some(&path) && !bytes.starts_with(b"#!") {
            continue;
        }
        for header in include.captures_iter(&bytes).map(|found| String::from_utf8_lossy(&found[1]).into_owned()) {
            wanted
                .extend(path.parent().into_iter().chain(folders.iter().map(AsRef::as_ref)).map(|at| at.join(&header)));
        }
        attachments.insert(name.to_owned(), bytes);
    }
    Ok(attachments)
}

#[derive(Default)]
pub struct Unpacked<'a> {
    pub written: Vec<&'a str>,
    /// The project has something else under these names.
    pub differing: Vec<&'a str>,
}

/// Writes the files that the project lacks. Nothing is overwritten, and no link is followed.
pub fn unpack<'a>(attachments: &'a Attachments, root: &Path) -> Result<Unpacked<'a>> {
    let mut unpacked = Unpacked::default();
    for (name, bytes) in attachments.iter().filter(|(name, _)| may_travel(Path::new(name))) {
        let path = root.join(name);
        if path.exists() || path.ancestors().any(Path::is_symlink) {
            unpacked.differing.extend((!fs::read(&path).is_ok_and(|present| present == *bytes)).then_some(&**name));
            continue;
        }
        let write = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&path, bytes)?;
            if bytes.starts_with(b"#!") {
                fs::set_permissions(&path, fs::Permissions::from_mode(0o755))
            } else {
                Ok(())
            }
        };
        write().with_context(|| format!("cannot write {name}"))?;
        unpacked.written.push(name);
    }
    Ok(unpacked)
}
