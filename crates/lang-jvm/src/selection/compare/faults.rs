//! Small faults in a project's Java sources. A history seldom has a failing test that a selection could miss.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_model::record::Checksum;
use walkdir::WalkDir;

#[derive(Clone, Copy)]
struct Edit {
    old: &'static str,
    new: &'static str,
}

const EDITS: &[Edit] = &[
    Edit { old: " == ", new: " != " },
    Edit { old: " != ", new: " == " },
    Edit { old: " < ", new: " >= " },
    Edit { old: " > ", new: " <= " },
    Edit { old: " + 1", new: " - 1" },
    Edit { old: " && ", new: " || " },
    Edit { old: "return true", new: "return false" },
    Edit { old: "return false", new: "return true" },
];

/// The starts of lines that get no fault. Comments change no code, and a fault in the head of a loop seldom ends.
const PASSED_OVER: &[&str] = &["/*", "*", "//", "for ", "while ", "} while "];

pub struct Fault {
    file: PathBuf,
    /// Where the edit's old text starts in the file, in bytes.
    offset: usize,
    edit: Edit,
    /// The file, the line and the new text, as in `Cart.java:12 !=`.
    pub label: String,
}

/// Every fault that could be made under `src/main`, in an order that depends only on the sources and the seed.
pub fn shuffled(root: &Path, seed: u64) -> Result<Vec<Fault>> {
    let mut ranked = Vec::new();
    // A folder that cannot be listed only means fewer faults to choose from.
    for entry in WalkDir::new(root).into_iter().flatten() {
        let name = entry.path().strip_prefix(root)?.to_string_lossy();
        if !entry.file_type().is_file() || !is_main_source(&name) {
            continue;
        }
        for fault in faults_in(entry.path(), &fs::read(entry.path())?) {
            let rank = Checksum::of(format!("{seed} {name} {}", fault.label));
            ranked.push((rank, fault));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, fault)| fault).collect())
}

fn is_main_source(path: &str) -> bool {
    path.ends_with(".java") && (path.starts_with("src/main/") || path.contains("/src/main/"))
}

/// Each edit is made at most once a line, at its first place.
fn faults_in(file: &Path, source: &[u8]) -> Vec<Fault> {
    let file_name = file.file_name().unwrap_or_default().display();
    let mut faults = Vec::new();
    let mut next_line_start = 0;
    for (number, line) in (1..).zip(source.split(|&byte| byte == b'\n')) {
        let line_start = next_line_start;
        next_line_start += line.len() + 1;
        if PASSED_OVER.iter().any(|start| line.trim_ascii_start().starts_with(start.as_bytes())) {
            continue;
        }
        for &edit in EDITS {
            if let Some(column) = line.windows(edit.old.len()).position(|text| text == edit.old.as_bytes()) {
                let label = format!("{file_name}:{number} {}", edit.new.trim());
                faults.push(Fault { file: file.into(), offset: line_start + column, edit, label });
            }
        }
    }
    faults
}

impl Fault {
    /// Calls `work` while the fault is in its file.
    pub fn while_seeded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let original = fs::read(&self.file)?;
        fs::write(&self.file, self.applied_to(&original))?;
        let result = work();
        fs::write(&self.file, original)?;
        result
    }

    fn applied_to(&self, source: &[u8]) -> Vec<u8> {
        let before = &source[..self.offset];
        let after = &source[self.offset + self.edit.old.len()..];
        [before, self.edit.new.as_bytes(), after].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_code_but_neither_comments_nor_the_heads_of_loops() {
        let source = b"// a == b\n  while (a < b)\n  if (a < b)\n";
        let faults = faults_in(Path::new("src/main/A.java"), source);
        assert_eq!(faults.len(), 1);
        assert_eq!(faults[0].label, "A.java:3 >=");
        assert_eq!(faults[0].applied_to(source), b"// a == b\n  while (a < b)\n  if (a >= b)\n");
    }
}
