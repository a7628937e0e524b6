//! The parts of a change that no mutant stands for. A score says nothing about them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The reason for code that a language's parser gives up on.
pub const UNPARSED: &str = "the parser cannot read it";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unjudged {
    pub file: String,
    /// `None` for a file that is not read line by line.
    pub lines: Option<Lines>,
    pub reason: String,
}

/// Both count from 1, and both are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lines {
    pub first: u32,
    pub last: u32,
}

impl Unjudged {
    pub fn whole(file: &str, reason: &str) -> Self {
        Self { file: file.to_owned(), lines: None, reason: reason.to_owned() }
    }

    /// Joins the neighbouring lines that have one reason.
    pub fn runs(file: &str, reasons: BTreeMap<u32, &str>) -> Vec<Self> {
        let reasons: Vec<(u32, &str)> = reasons.into_iter().collect();
        let runs = reasons.chunk_by(|(line, reason), (next, other)| line + 1 == *next && reason == other);
        runs.map(|run| {
            let (first, reason) = run[0];
            let lines = Lines { first, last: first + run.len() as u32 - 1 };
            Self { lines: Some(lines), ..Self::whole(file, reason) }
        })
        .collect()
    }

    /// As `a.c`, `a.c:3` or `a.c:3-5`.
    pub fn place(&self) -> String {
        match self.lines {
            None => self.file.clone(),
            Some(Lines { first, last }) if first == last => format!("{}:{first}", self.file),
            Some(Lines { first, last }) => format!("{}:{first}-{last}", self.file),
        }
    }
}
