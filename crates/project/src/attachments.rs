//! The project's files that travel with a test session, so that it can be run in an empty folder elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use anyhow::{Context, Result};
use regex::bytes::Regex;
use sievert_model::case::stays_inside;
use sievert_model::options::Subject;

use crate::settings;
use crate::systems::MAKEFILES;

const SCRIPT_START: &[u8] = b"#!";

static QUOTED_INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m-u)^\s*#\s*include\s*"([^"\n]+)""#).expect("a fixed pattern"));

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
    let words = words_of_commands(subject);
    let include_folders: Vec<PathBuf> =
        words.iter().filter_map(|word| word.strip_prefix("-I")).map(|folder| root.join(folder)).collect();
    let named: BTreeSet<PathBuf> = words.iter().chain(&subject.sources).map(PathBuf::from).chain(paths).collect();

    let root = root.canonicalize()?;
    let program = subject.program.as_ref().and_then(|program| root.join(program).canonicalize().ok());
    let mut attachments = Attachments::new();
    let mut candidates: Vec<PathBuf> = named.iter().map(|path| root.join(path)).collect();
    while let Some(candidate) = candidates.pop() {
        let Ok(path) = candidate.canonicalize() else { continue };
        let Some(name) = travelling_name(&path, &root) else { continue };
        if attachments.contains_key(name) {
            continue;
        }
        let bytes = fs::read(&path).with_context(|| format!("cannot read {name}"))?;
        // A compiled program is built again where the session arrives.
        if program.as_ref() == Some(&path) && !bytes.starts_with(SCRIPT_START) {
            continue;
        }
        for include in QUOTED_INCLUDE.captures_iter(&bytes) {
            let header = String::from_utf8_lossy(&include[1]).into_owned();
            candidates.push(path.parent().unwrap_or(&root).join(&header));
            candidates.extend(include_folders.iter().map(|folder| folder.join(&header)));
        }
        attachments.insert(name.to_owned(), bytes);
    }
    Ok(attachments)
}

/// The words of the subject's commands, any of which may name a file. `make` implies its makefile.
fn words_of_commands(subject: &Subject) -> Vec<String> {
    let commands = subject.configure.iter().chain(&subject.build).chain(&subject.test);
    let mut words: Vec<String> = commands.flat_map(|command| shlex::split(command).unwrap_or_default()).collect();
    if words.iter().any(|word| word == "make") {
        words.extend(MAKEFILES.map(String::from));
    }
    words
}

/// The name under which `path` travels, if it is a file of the project that may.
fn travelling_name<'a>(path: &'a Path, root: &Path) -> Option<&'a str> {
    let name = path.strip_prefix(root).ok()?;
    if path.is_file() && may_travel(name) { name.to_str() } else { None }
}

/// What [`unpack`] has done, by name.
#[derive(Default)]
pub struct Unpacked<'a> {
    pub written: Vec<&'a str>,
    /// The project has something else under these names.
    pub differing: Vec<&'a str>,
}

/// Writes the files that the project lacks. Nothing is overwritten, and no link is followed.
pub fn unpack<'a>(attachments: &'a Attachments, root: &Path) -> Result<Unpacked<'a>> {
    let mut unpacked = Unpacked::default();
    for (name, bytes) in attachments {
        if !may_travel(Path::new(name)) {
            continue;
        }
        let path = root.join(name);
        let is_free = !path.exists() && !path.ancestors().any(Path::is_symlink);
        if is_free {
            write_new(&path, bytes).with_context(|| format!("cannot write {name}"))?;
            unpacked.written.push(name);
        } else if !fs::read(&path).is_ok_and(|present| present == *bytes) {
            unpacked.differing.push(name);
        }
    }
    Ok(unpacked)
}

/// Modes do not travel, so a script is made executable.
fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, bytes)?;
    if bytes.starts_with(SCRIPT_START) {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn named_files_travel_with_their_headers_and_overwrite_nothing() {
        let from = tempfile::tempdir().unwrap();
        fs::create_dir(from.path().join("inc")).unwrap();
        for (name, text) in [("a.c", "#include \"a.h\""), ("inc/a.h", ""), ("b.c", ""), (".env", ""), ("prog", "ELF")] {
            fs::write(from.path().join(name), text).unwrap();
        }
        let build = Some("cc -Iinc a.c .env -o prog".into());
        let subject = Subject { build, program: Some("./prog".into()), ..Subject::default() };
        let attachments = pack(from.path(), &subject, []).unwrap();

        let to = tempfile::tempdir().unwrap();
        fs::write(to.path().join("a.c"), "mine").unwrap();
        let unpacked = unpack(&attachments, &to.path().canonicalize().unwrap()).unwrap();
        assert_eq!(unpacked.written, ["inc/a.h"]);
        assert_eq!(unpacked.differing, ["a.c"]);
        assert_eq!(fs::read(to.path().join("a.c")).unwrap(), b"mine");
    }
}
