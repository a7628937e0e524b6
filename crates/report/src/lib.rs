//! Reports on a test session, one file per format.
#![forbid(unsafe_code)]

pub mod case;
mod csv;
mod github;
pub mod html;
pub mod json;
mod junit;
pub mod kills;
mod markdown;
pub mod patch;
mod pit;
mod sarif;
pub mod side_by_side;
pub mod snippet;
mod stryker;
mod subsumption;
pub mod survivors;
pub mod tables;
pub mod text;
pub mod unjudged;
pub mod warnings;

use std::collections::BTreeMap;
use std::io::{self, Write};

use self::json::Escaping;
use sievert_model::mutant::Mutant;
use sievert_model::score::Tally;
use sievert_model::session::{Entry, Session, Verdict};
use sievert_model::verdict::Status;
use sievert_model::wording;
pub use sievert_model::wording::counted;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// One page that works offline
    Html,
    /// A summary for a pull request
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// For Stryker's viewer and dashboard
    Stryker,
    /// JUnit XML, in which a live mutant is a failure
    Junit,
    /// PIT's mutations.xml, for Sonar and IDEs
    Pit,
    /// Annotations for GitHub Actions
    Github,
    /// A row for each mutant
    Csv,
    /// The kill matrix as CSV: a row for each mutant, a column for each test
    Matrix,
    /// What the page shows, for the UI
    #[value(hide = true)]
    PageData,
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

    /// The names of the tests that are known to kill the row's mutant. One that does not compile has none.
    pub fn killers(&self, row: &Row) -> Vec<&'a str> {
        if row.verdict.status != Status::Killed {
            return Vec::new();
        }
        self.session.killers(row.number).collect()
    }

    /// The parts of those tests that failed, where their runners name them.
    pub fn killing_parts(&self, row: &Row) -> Vec<&'a String> {
        if row.verdict.status != Status::Killed {
            return Vec::new();
        }
        self.session.usable_tests().flat_map(|test| test.column.parts_that_kill(row.number)).collect()
    }

    /// The rows of each file.
    pub fn files(&self) -> impl Iterator<Item = &[Row<'a>]> {
        self.rows.chunk_by(|a, b| a.entry.mutant.source.path == b.entry.mutant.source.path)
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

    /// What a report in this format has no room to say, and its reader should know.
    pub fn omissions(&self, format: Format) -> Vec<String> {
        match format {
            Format::Csv | Format::Matrix | Format::Pit => unjudged::sentences(self),
            Format::Sarif => sarif::left_out(self).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => text::write_whole(self, out),
            Format::Csv => csv::write(self, out),
            Format::Matrix => csv::write_matrix(self, out),
            Format::Json => json::write(self, &mut Escaping(out)),
            Format::Html => html::write(self, &mut Escaping(out)),
            Format::Markdown => markdown::write(self, out),
            Format::Sarif => sarif::write(self, &mut Escaping(out)),
            Format::Stryker => stryker::write(self, &mut Escaping(out)),
            Format::Junit => junit::write(self, out),
            Format::Pit => pit::write(self, out),
            Format::Github => github::write(self, out),
            Format::PageData => html::write_data(self, &mut Escaping(out)),
        }
    }
}

/// Users' text, on one line and with nothing that a terminal would obey.
pub fn one_line(text: &[u8]) -> String {
    printable(&String::from_utf8_lossy(text).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Users' text with its control characters, other than tabs and line ends, made visible. So are those that would
/// reverse the text after them.
pub fn printable(text: &str) -> String {
    let is_obeyed = |character: char| match character {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    };
    text.replace(is_obeyed, "\u{fffd}")
}

/// The first `most` names, and how many more there are.
pub fn some_of(names: &[&str], most: usize) -> String {
    printable(&wording::some_of(names, most))
}
