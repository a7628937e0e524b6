//! Small faults in a project's Java sources. A history seldom has a failing test that a selection could miss.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::model::record::Checksum;

const EDITS: &[(&str, &str)] = &[
    (" == ", " != "),
    (" != ", " == "),
    (" < ", " >= "),
    (" > ", " <= "),
    (" + 1", " - 1"),
    (" && ", " || "),
    ("return true", "return false"),
    ("return false", "return true"),
];

/// Comments change no code, and a fault in the head of a loop seldom ends.
const PASSED_OVER: &[&str] = &["/*", "*", "//", "for ", "while ", "} while "];

pub struct Fault {
    file: PathBuf,
    offset: usize,
    edit: (&'static str, &'static str),
    pub label: String,
}

/// Every fault that could be made under `src/main`, in an order that depends only on the sources and the seed.
pub fn shuffled(root: &Path, seed: u64) -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    for entry in WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(root)?.to_string_lossy();
        if !name.ends_with(".java") || !format!("/{name}").contains("/src/main/") {
            continue;
        }
        let mut start = 0;
        for (number, line) in (1..).zip(fs::read(entry.path())?.split(|&byte| byte == b'\n')) {
            let is_code = !PASSED_OVER.iter().any(|it| line.trim_ascii_start().starts_with(it.as_bytes()));
            for &(old, new) in EDITS.iter().filter(|_| is_code) {
                if let Some(column) = line.windows(old.len()).position(|text| text == old.as_bytes()) {
                    let label = format!("{}:{number} {}", entry.file_name().display(), new.trim());
                    let turn = Checksum::of(format!("{seed} {name} {label}"));
                    faults.push((
                        turn,
                        Fault { file: entry.path().into(), offset: start + column, edit: (old, new), label },
                    ));
                }
            }
            start += line.len() + 1;
        }
    }
    faults.sort_by_key(|(turn, _)| *turn);
    Ok(faults.into_iter().map(|(_, fault)| fault).collect())
}

impl Fault {
    /// Calls `work` while the fault is in its file.
    pub fn with<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (original, (old, new)) = (fs::read(&self.file)?, self.edit);
        fs::write(
            &self.file,
            [&original[..self.offset], new.as_bytes(), &original[self.offset + old.len()..]].concat(),
        )?;
        let result = work();
        fs::write(&self.file, original)?;
        result
    }
}
