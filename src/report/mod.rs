//! Reports on a test session, one file per format.

pub mod case;
mod csv;
pub mod json;
pub mod kills;
pub mod patch;
pub mod side_by_side;
pub mod snippet;
pub mod tables;
pub mod text;

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::model::mutant::Mutant;
use crate::model::score::Tally;
use crate::model::session::{Entry, Session, Verdict};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// A row for each mutant
    Csv,
    /// The kill matrix as CSV: a row for each mutant, a column for each test
    Matrix,
}

/// A listed mutant with its verdict.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub number: usize,
    pub entry: &'a Entry,
    pub verdict: Verdict,
}

pub struct Report<'a> {
    pub session: &'a Session,
    /// By file and place.
    pub rows: Vec<Row<'a>>,
}

impl<'a> Report<'a> {
    pub fn new(session: &'a Session) -> Self {
        let verdicts = session.verdicts();
        Self {
            session,
            rows: session
                .listed()
                .into_iter()
                .map(|(number, entry)| Row { number, entry, verdict: verdicts[number] })
                .collect(),
        }
    }

    pub fn total(&self) -> Tally {
        self.tallies(|_| "").remove("").unwrap_or_default()
    }

    pub fn tallies(&self, key: impl Fn(&'a Mutant) -> &'a str) -> BTreeMap<&'a str, Tally> {
        let mut tallies: BTreeMap<&str, Tally> = BTreeMap::new();
        for row in &self.rows {
            tallies.entry(key(&row.entry.mutant)).or_default().add(row.verdict.status, row.entry.active);
        }
        tallies
    }

    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => text::write_whole(self, out),
            Format::Csv => csv::write(self, out),
            Format::Matrix => csv::write_matrix(self, out),
            Format::Json => json::write(self, out),
        }
    }
}

/// Users' text, on one line and with nothing that a terminal would obey.
pub fn one_line(text: &[u8]) -> String {
    printable(&String::from_utf8_lossy(text).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Users' text with its control characters, other than tabs and line ends, made visible.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() && c != '\n' && c != '\t' { char::REPLACEMENT_CHARACTER } else { c })
        .collect()
}

/// The first `most` names, and how many more there are.
pub fn some_of(names: &[&str], most: usize) -> String {
    let more = if names.len() > most { format!(" and {} more", names.len() - most) } else { String::new() };
    printable(&names[..names.len().min(most)].join(", ")) + &more
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
