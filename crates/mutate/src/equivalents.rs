//! `sievert-equivalents.toml`: the mutants that a team has judged equivalent, in a form made for version control.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sievert_model::failure::Failure;
use sievert_model::mutant::{Mutant, MutantId};
use sievert_model::session::Marks;

pub const FILE_NAME: &str = "sievert-equivalents.toml";
const HEADING: &str = "# Mutants that no test can kill, by id.
# `sievert mutant equivalent` writes this file anew, and keeps no comments: give a `reason` instead.";
const FORMAT: i64 = 1;

/// Only the reason is read back; the rest is for whoever reviews the file. It has no line number, which would drift.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Mark {
    file: String,
    function: String,
    operator: String,
    original: String,
    replacement: String,
    reason: String,
}

pub struct Equivalents {
    path: PathBuf,
    marks: BTreeMap<MutantId, Mark>,
}

impl Equivalents {
    pub fn load(root: &Path) -> Result<Self> {
        let path = root.join(FILE_NAME);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text.context(format!("cannot read {FILE_NAME}"))?,
        };
        let wrong = |detail: String| {
            Failure::usage(format!("cannot read {FILE_NAME}")).detail(detail.trim_end()).help("correct the file")
        };
        let mut table: toml::Table = toml::from_str(&text).map_err(|error| wrong(error.to_string()))?;
        if let Some(format) = table.remove("format").filter(|format| *format != FORMAT.into()) {
            return Err(wrong(format!("its format is {format}; this Sievert reads {FORMAT}"))
                .help("upgrade Sievert")
                .into());
        }
        let mut marks = BTreeMap::new();
        for (name, mark) in table {
            let mark = mark.try_into().map_err(|error| wrong(format!("in [{name}]: {error}")))?;
            match u64::from_str_radix(&name, 16) {
                Ok(id) if name.len() == MutantId::DIGITS => marks.insert(MutantId(id), mark),
                _ => return Err(wrong(format!("[{name}] is not a mutant's whole id")).into()),
            };
        }
        Ok(Self { path, marks })
    }

    pub fn marks(&self) -> Marks {
        self.marks.iter().map(|(id, mark)| (*id, mark.reason.clone())).collect()
    }

    pub fn mark(&mut self, mutant: &Mutant, reason: &str) {
        let text = |bytes| String::from_utf8_lossy(bytes).split_whitespace().collect::<Vec<_>>().join(" ");
        let mark = Mark {
            file: mutant.source.path.clone(),
            function: mutant.function.to_string(),
            operator: mutant.operator.to_string(),
            original: text(mutant.original()),
            replacement: text(&mutant.edit.text),
            reason: reason.to_owned(),
        };
        self.marks.insert(mutant.id, mark);
    }

    pub fn unmark(&mut self, id: MutantId) {
        self.marks.remove(&id);
    }

    /// In the order of the ids, so that two people's marks rarely meet in a merge.
    pub fn save(&self) -> Result<()> {
        if self.marks.is_empty() && !self.path.exists() {
            return Ok(());
        }
        let named: BTreeMap<String, &Mark> = self.marks.iter().map(|(id, mark)| (id.to_string(), mark)).collect();
        let text = format!("{HEADING}\nformat = {FORMAT}\n\n{}", toml::to_string(&named)?);
        // It is written beside the file and then moved, so that a crash never leaves half of it.
        let draft = self.path.with_extension("toml.new");
        let cannot_write = || format!("cannot write {FILE_NAME}");
        fs::write(&draft, text).with_context(cannot_write)?;
        fs::rename(draft, &self.path).with_context(cannot_write)
    }
}
