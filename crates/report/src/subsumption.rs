//! What a whole kill matrix says: the mutants that matter most, and the tests that add nothing.

use std::collections::HashSet;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::{Report, Row, counted, kills, some_of};
use sievert_model::kill_sets::{self, KillSet};
use sievert_model::session::TestResults;
use sievert_model::verdict::{Outcome, Status};

const MOST_NAMES: usize = 50;

pub struct Subsumption<'a> {
    /// In groups that the same tests kill, the hardest to kill first.
    pub dominators: Vec<Vec<Row<'a>>>,
    /// Each live mutant counts as a dominator of its own, since no test says otherwise.
    pub score: f64,
    /// Any one of these can go without the loss of a kill.
    pub redundant: Vec<&'a str>,
    /// These alone give the same score, and none of them can go.
    pub minimal: Vec<&'a str>,
}

impl<'a> Subsumption<'a> {
    /// `None` unless every test has met every mutant that counts.
    pub fn of(report: &Report<'a>) -> Option<Self> {
        let rows: Vec<&Row> = report.rows.iter().filter(|row| row.entry.active && kills::is_scored(row)).collect();
        let tests: Vec<&TestResults> = report.session.usable_tests().collect();
        let is_whole = |test: &&TestResults| rows.iter().all(|row| test.column.get(row.number) != Outcome::Unknown);
        if rows.is_empty() || tests.is_empty() || !tests.iter().all(is_whole) {
            return None;
        }
        let killers = |row: &&Row| tests.iter().map(|test| test.column.get(row.number).cause().is_some()).collect();
        let sets: Vec<KillSet> = rows.iter().map(killers).collect();
        let groups = kill_sets::dominators(&sets);
        let hardest: Vec<&KillSet> = groups.iter().map(|group| &sets[group[0]]).collect();
        let needed: HashSet<usize> = hardest.iter().filter(|set| set.len() == 1).flat_map(|set| set.tests()).collect();
        let live = rows.iter().filter(|row| row.verdict.status != Status::Killed).count();
        let name = |test: usize| tests[test].name.as_str();
        Some(Self {
            score: groups.len() as f64 / (groups.len() + live) as f64,
            redundant: (0..tests.len()).filter(|test| !needed.contains(test)).map(name).collect(),
            minimal: kill_sets::cover(&hardest).into_iter().map(name).collect(),
            dominators: groups.iter().map(|group| group.iter().map(|index| *rows[*index]).collect()).collect(),
        })
    }

    pub fn json(&self) -> Value {
        let ids = |group: &Vec<Row>| group.iter().map(|row| row.entry.mutant.id.to_string()).collect::<Vec<_>>();
        json!({
            "dominators": self.dominators.iter().map(ids).collect::<Vec<_>>(),
            "dominator_score": self.score,
            "redundant_tests": self.redundant,
            "minimal_tests": self.minimal,
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let dominators = counted(self.dominators.len(), "dominator");
        writeln!(out, "Dominator score {}: {dominators} killed", super::text::share(Some(self.score)))?;
        if !self.redundant.is_empty() {
            writeln!(out, "Redundant tests, of which any one can go: {}", some_of(&self.redundant, MOST_NAMES))?;
        }
        if !self.minimal.is_empty() {
            let count = counted(self.minimal.len(), "test");
            writeln!(out, "A minimal set of {count} with the same score: {}", some_of(&self.minimal, MOST_NAMES))?;
        }
        Ok(())
    }
}
