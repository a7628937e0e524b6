//! Reads the objects that went into a link.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use object::read::archive::ArchiveFile;

const MOLD_PREFIX: &str = "trace: ";

/// An ELF file's type is in the last two of this many bytes at its start.
const UP_TO_ELF_TYPE: u64 = 18;
const SHARED_OBJECT_TYPE: [u8; 2] = [3, 0];

/// A line of the linker's `--trace`.
pub struct LinkInput {
    file: PathBuf,
    member: Option<String>,
    /// mold also names the members that it leaves out.
    may_be_unused: bool,
}

#[derive(Default)]
pub struct LinkedObjects {
    /// In the order in which the linker took them.
    pub contents: Vec<Vec<u8>>,
    /// Whether some of them may be no part of the image.
    pub may_be_unused: bool,
}

impl LinkInput {
    /// `None` unless `line` names a file that exists, or a member of one.
    pub fn named(line: &str) -> Option<Self> {
        let is_of_mold = line.starts_with(MOLD_PREFIX);
        let line = line.strip_prefix(MOLD_PREFIX).unwrap_or(line);
        if Path::new(line).is_file() {
            return Some(Self { file: line.into(), member: None, may_be_unused: false });
        }
        // GNU ld writes `(libx.a)y.o`, and the others `libx.a(y.o)`.
        let as_gnu = line.strip_prefix('(').and_then(|rest| rest.rsplit_once(')'));
        let as_others = line.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
        let (file, member) = as_gnu.into_iter().chain(as_others).find(|(file, _)| Path::new(file).is_file())?;
        Some(Self { file: file.into(), member: Some(member.to_owned()), may_be_unused: is_of_mold })
    }
}

/// Whether a file is an object. Fails unless it is that, an archive, a shared library, or a script that names such.
pub fn is_object(file: &Path) -> Result<bool> {
    let mut start = Vec::new();
    File::open(file)?.take(UP_TO_ELF_TYPE).read_to_end(&mut start)?;
    if start.starts_with(b"\x7fELF") {
        return Ok(!start.ends_with(&SHARED_OBJECT_TYPE));
    }
    if !start.starts_with(b"!<arch>\n") && !start.starts_with(b"!<thin>\n") {
        ensure!(only_names_files(&fs::read_to_string(file)?), "{} is a linker script", file.display());
    }
    Ok(false)
}

/// Whether a linker script does no more than `libc.so` does.
fn only_names_files(script: &str) -> bool {
    let text = without_comments(script).replace('(', " ( ").replace(')', " ) ");
    let words: Vec<&str> = text.split_whitespace().collect();
    let mut depth = 0;
    for (position, word) in words.iter().enumerate() {
        let is_command = depth == 0 || words.get(position + 1) == Some(&"(");
        match *word {
            "(" => depth += 1,
            ")" => depth -= 1,
            "GROUP" | "INPUT" | "AS_NEEDED" | "OUTPUT_FORMAT" => {}
            _ if is_command => return false,
            _ => {}
        }
    }
    true
}

fn without_comments(script: &str) -> String {
    let mut text = String::new();
    let mut rest = script;
    while let Some((before, comment)) = rest.split_once("/*") {
        text.push_str(before);
        text.push(' ');
        rest = comment.split_once("*/").map_or("", |(_, after)| after);
    }
    text + rest
}

/// Reads each object among `inputs` once.
pub fn read(inputs: &[LinkInput]) -> Result<LinkedObjects> {
    let mut objects = LinkedObjects::default();
    let mut archives: BTreeMap<&Path, Vec<u8>> = BTreeMap::new();
    let mut seen = HashSet::new();
    for LinkInput { file, member, may_be_unused } in inputs {
        if !seen.insert((file, member)) {
            continue;
        }
        let Some(wanted) = member else {
            if is_object(file)? {
                objects.contents.push(fs::read(file)?);
            }
            continue;
        };
        if !archives.contains_key(file.as_path()) {
            archives.insert(file, fs::read(file)?);
        }
        let namesakes = members(file, &archives[file.as_path()], wanted)?;
        ensure!(!namesakes.is_empty(), "{} has no {wanted}", file.display());
        objects.may_be_unused |= *may_be_unused || namesakes.len() > 1;
        objects.contents.extend(namesakes);
    }
    Ok(objects)
}

/// The members of an archive that are called `wanted`. There can be several.
fn members(file: &Path, bytes: &[u8], wanted: &str) -> Result<Vec<Vec<u8>>> {
    let mut found = Vec::new();
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        let name = String::from_utf8_lossy(member.name());
        if member.is_thin() && Path::new(&*name).file_name() == Path::new(wanted).file_name() {
            found.push(fs::read(file.with_file_name(&*name))?);
        } else if name == wanted {
            found.push(member.data(bytes)?.to_vec());
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::only_names_files;

    #[test]
    fn a_script_may_only_name_files() {
        let like_libc =
            "/* a = b;\n */\nOUTPUT_FORMAT(elf64-x86-64)\nGROUP ( /lib/c.so.6 -lx AS_NEEDED ( /lib/ld.so ) )\n";
        assert!(only_names_files(like_libc));
        for more in ["limit = other;", "PROVIDE(a = 1)", "SECTIONS { }", "INCLUDE more.ld", "EXTERN(a)"] {
            assert!(!only_names_files(&format!("{like_libc}{more}")), "{more}");
        }
    }
}
