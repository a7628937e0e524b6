//! What a test session knows: its mutants, its tests, and the kill matrix between them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::matrix::Column;
use super::mutant::Mutant;
use super::options::Options;
use super::verdict::{Cause, Outcome, Status};

#[derive(Clone, Debug, Default)]
pub struct Session {
    pub name: String,
    pub state: State,
    /// A mutant's number is its index here, and its row in every column.
    pub entries: Vec<Entry>,
    pub tests: Vec<TestResults>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The settings of the latest run.
    pub latest: Options,
    /// Names the project's state when its mutants were last generated.
    pub project_key: String,
    /// Names the settings by which they were.
    pub recipe_key: String,
    pub skipped: Skipped,
    pub runs: Runs,
}

/// What was not mutated, by reason.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    pub mutants: BTreeMap<String, usize>,
    pub functions: BTreeMap<String, usize>,
    pub files: BTreeMap<String, Vec<String>>,
}

/// Pairs of mutant and test in the latest run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Runs {
    pub executed: usize,
    pub reused: usize,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub mutant: Mutant,
    /// Whether the present settings generate it. Others are kept unseen, so that their verdicts can be used again.
    pub listed: bool,
    pub active: bool,
    /// It does not compile.
    pub anomalous: bool,
}

impl Entry {
    /// Whether tests are run on it.
    pub fn is_in_play(&self) -> bool {
        self.listed && self.active && !self.anomalous
    }
}

#[derive(Clone, Debug)]
pub struct TestResults {
    pub name: String,
    /// Names everything that the outcomes depend on.
    pub key: String,
    pub standing: Standing,
    pub column: Column,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Usable,
    /// Left out by the user. Its outcomes are kept.
    Disabled,
    /// It skips itself, even unmutated.
    Skipped,
    /// It both passes and fails unmutated, so it kills nothing.
    Flaky,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub status: Status,
    /// That of the first test that kills it.
    pub cause: Option<Cause>,
}

impl Session {
    pub fn usable_tests(&self) -> impl Iterator<Item = &TestResults> {
        self.tests.iter().filter(|test| test.standing == Standing::Usable)
    }

    /// By mutant number.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let start = if self.usable_tests().next().is_some() { Status::Uncovered } else { Status::Pending };
        let mut verdicts = vec![Verdict { status: start, cause: None }; self.entries.len()];
        for test in self.usable_tests() {
            for (number, verdict) in
                verdicts.iter_mut().enumerate().filter(|(_, verdict)| verdict.status != Status::Killed)
            {
                match (test.column.get(number), verdict.status) {
                    (Outcome::Killed(cause), _) => *verdict = Verdict { status: Status::Killed, cause: Some(cause) },
                    (Outcome::Unknown, _) => verdict.status = Status::Pending,
                    (Outcome::Passed | Outcome::Uninfected, Status::Uncovered) => verdict.status = Status::Survived,
                    _ => {}
                }
            }
        }
        for (_, verdict) in self.entries.iter().zip(&mut verdicts).filter(|(entry, _)| entry.anomalous) {
            *verdict = Verdict { status: Status::Anomalous, cause: None };
        }
        verdicts
    }

    pub fn killers(&self, number: usize) -> impl Iterator<Item = &str> {
        self.usable_tests().filter(move |test| test.column.get(number).cause().is_some()).map(|test| test.name.as_str())
    }

    /// The listed mutants with their numbers, by file and place.
    pub fn listed(&self) -> Vec<(usize, &Entry)> {
        let mut listed: Vec<_> = self.entries.iter().enumerate().filter(|(_, entry)| entry.listed).collect();
        listed.sort_by(|(_, a), (_, b)| a.mutant.order().cmp(&b.mutant.order()));
        listed
    }
}
