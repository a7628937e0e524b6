//! What the kill matrix says about each test, and about groups of mutants.

use std::collections::BTreeMap;

use super::{Report, Row};
use sievert_lang_c::operators::OPERATORS;
use sievert_model::mutant::Mutant;
use sievert_model::score::Tally;
use sievert_model::session::{Standing, TestResults};
use sievert_model::verdict::{Cause, Outcome, Status};

/// One test's outcomes, over the mutants that count in the score.
pub struct TestKills<'a> {
    pub test: &'a TestResults,
    /// In the order of `Cause::ALL`.
    pub by_cause: [usize; Cause::ALL.len()],
    pub survived: usize,
    /// The test does not reach or infect them, so they needed no run.
    pub avoided: usize,
    pub not_run: usize,
}

impl<'a> TestKills<'a> {
    pub fn of(test: &'a TestResults, rows: &[&Row]) -> Self {
        let mut kills = Self { test, by_cause: Default::default(), survived: 0, avoided: 0, not_run: 0 };
        for row in rows {
            let count = match test.column.get(row.number) {
                _ if test.standing != Standing::Usable => &mut kills.not_run,
                Outcome::Unknown => &mut kills.not_run,
                Outcome::Unreached | Outcome::Uninfected => &mut kills.avoided,
                Outcome::Passed => &mut kills.survived,
                Outcome::Killed(cause) => &mut kills.by_cause[cause as usize],
            };
            *count += 1;
        }
        kills
    }

    pub fn killed(&self) -> usize {
        self.by_cause.iter().sum()
    }

    pub fn run(&self) -> usize {
        self.killed() + self.survived
    }
}

pub fn is_scored(row: &Row) -> bool {
    !matches!(row.verdict.status, Status::Equivalent | Status::Anomalous)
}

pub fn by_test<'a>(report: &Report<'a>) -> Vec<TestKills<'a>> {
    let rows: Vec<&Row> = report.rows.iter().filter(|row| row.entry.active && is_scored(row)).collect();
    report.session.tests.iter().map(|test| TestKills::of(test, &rows)).collect()
}

/// The usable tests that have killed nothing, once some test has been run.
pub fn idle<'a, 'b>(tests: &'b [TestKills<'a>]) -> impl Iterator<Item = &'b TestKills<'a>> {
    let has_run = tests.iter().any(|kills| kills.run() + kills.avoided > 0);
    tests.iter().filter(move |kills| has_run && kills.test.standing == Standing::Usable && kills.killed() == 0)
}

#[derive(Default)]
pub struct Group {
    pub tally: Tally,
    /// Cells of the kill matrix, in the rows of its killed mutants.
    cells: usize,
    killing: usize,
    unknown: usize,
}

impl Group {
    /// The share of the tests that kill a killed mutant, on average. A run that stops at the first kill cannot tell.
    pub fn ease(&self) -> Option<f64> {
        (self.cells > 0 && self.unknown == 0).then(|| self.killing as f64 / self.cells as f64)
    }
}

pub fn by<'a, K: Ord>(report: &Report<'a>, key: impl Fn(&'a Mutant) -> K) -> BTreeMap<K, Group> {
    let mut groups: BTreeMap<K, Group> = BTreeMap::new();
    for row in &report.rows {
        let group = groups.entry(key(&row.entry.mutant)).or_default();
        group.tally.add(row.verdict.status, row.entry.active);
        if row.entry.active && row.verdict.status == Status::Killed && group.unknown == 0 {
            for outcome in report.session.usable_tests().map(|test| test.column.get(row.number)) {
                group.cells += 1;
                group.killing += usize::from(outcome.cause().is_some());
                group.unknown += usize::from(outcome == Outcome::Unknown);
            }
        }
    }
    groups
}

pub fn class_of(mutant: &Mutant) -> &'static str {
    let operator = OPERATORS.iter().find(|operator| operator.name == &*mutant.operator);
    operator.map_or("other", |operator| operator.class.name())
}

pub fn summary_of(name: &str) -> String {
    let operator = OPERATORS.iter().find(|operator| operator.name == name);
    operator.map_or(name.to_owned(), |operator| operator.summary().to_string())
}
