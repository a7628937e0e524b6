//! Why each live mutant lives, what test it asks for, and which to read first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::{Report, Row, snippet};
use sievert_lang_c::operators::is_trap;
use sievert_model::mutant::MutantId;
use sievert_model::verdict::{Outcome, Status};

/// The most useful comes first: a missing check is the cheapest to add, and the least likely to be an equivalent mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Diagnosis {
    Unnoticed,
    /// It was built alone, and then nothing watches its runs.
    Unwatched,
    NeverDiffered,
    NeverReached,
}

impl Diagnosis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unnoticed => "unnoticed",
            Self::Unwatched => "unwatched",
            Self::NeverDiffered => "never differed",
            Self::NeverReached => "never reached",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Survivor<'a> {
    pub row: Row<'a>,
    pub diagnosis: Diagnosis,
}

impl<'a> Survivor<'a> {
    /// `None` unless it has survived or is uncovered.
    pub fn of(report: &Report<'a>, row: &Row<'a>) -> Option<Self> {
        let has_run = || report.session.usable_tests().any(|test| test.column.get(row.number) == Outcome::Passed);
        let diagnosis = match row.verdict.status {
            Status::Uncovered => Diagnosis::NeverReached,
            Status::Survived if !has_run() => Diagnosis::NeverDiffered,
            Status::Survived if row.entry.strays.is_none() => Diagnosis::Unwatched,
            Status::Survived => Diagnosis::Unnoticed,
            _ => return None,
        };
        Some(Self { row: *row, diagnosis })
    }

    /// What happened, and the kind of test that is missing.
    pub fn advice(&self) -> &'static str {
        let mutant = &self.row.entry.mutant;
        match (self.diagnosis, &*mutant.operator) {
            (Diagnosis::NeverReached, _) => "no test runs this code; add one that gets here",
            (Diagnosis::Unwatched, _) => "no test fails; add one that runs this code and checks what it does",
            (Diagnosis::Unnoticed, _) if snippet::is_deletion(mutant) => {
                "tests ran without this code, and none noticed; check its effect"
            }
            (Diagnosis::Unnoticed, _) => {
                "the change took effect, and no test noticed; check a result that depends on it"
            }
            (Diagnosis::NeverDiffered, _) if is_trap(mutant) => {
                "tests get here, but never with the value that the trap waits for; add input that gives it"
            }
            (Diagnosis::NeverDiffered, "ORRN") => {
                "tests get here, but the comparison comes out the same; add input on each side of the boundary, and on it"
            }
            (Diagnosis::NeverDiffered, "OLLN" | "OLNG" | "OCNG") => {
                "tests get here, but the condition comes out the same; add input on which this part alone decides it"
            }
            (Diagnosis::NeverDiffered, _) => {
                "tests get here, but the value comes out the same; add input on which the two forms differ"
            }
        }
    }

    /// The change and the advice, in a sentence.
    pub fn message(&self) -> String {
        format!("{} {}: {}", snippet::change(&self.row.entry.mutant), self.row.verdict.status.name(), self.advice())
    }
}

/// The mutants that change one piece of text.
#[derive(Default)]
struct Site<'a> {
    survivors: Vec<Survivor<'a>>,
    has_kill: bool,
}

/// The live, active mutants, in groups that change the same text. The most useful group is first, and so is the most
/// useful of each group. A proven duplicate of a live mutant is left out.
pub fn sites<'a>(report: &Report<'a>) -> Vec<Vec<Survivor<'a>>> {
    let active = || report.rows.iter().filter(|row| row.entry.active);
    let is_live = |row: &&Row| matches!(row.verdict.status, Status::Survived | Status::Uncovered);
    let live: HashSet<MutantId> = active().filter(is_live).map(|row| row.entry.mutant.id).collect();
    let mut by_place: BTreeMap<_, Site> = BTreeMap::new();
    for row in active() {
        let mutant = &row.entry.mutant;
        let site = by_place.entry((&mutant.source.path, mutant.edit.span)).or_default();
        site.has_kill |= row.verdict.status == Status::Killed;
        let is_duplicate = report.session.twin(mutant.id).is_some_and(|twin| live.contains(&twin));
        if !is_duplicate && let Some(survivor) = Survivor::of(report, row) {
            site.survivors.push(survivor);
        }
    }
    let mut sites: Vec<Site> = by_place.into_values().filter(|site| !site.survivors.is_empty()).collect();
    for site in &mut sites {
        // A deletion that nobody notices is the plainest finding, so it goes before others of its diagnosis.
        site.survivors.sort_by_cached_key(|it| (it.diagnosis, !snippet::is_deletion(&it.row.entry.mutant)));
    }
    // Where no mutant at all is killed, the tests say nothing about the code.
    sites.sort_by_key(|site| (site.survivors[0].diagnosis, site.has_kill, Reverse(site.survivors.len())));
    sites.into_iter().map(|site| site.survivors).collect()
}
