//! The test session while it is being run: the one place where outcomes are entered, and what has not been saved yet.

use std::collections::BTreeSet;

use anyhow::Result;

use sievert_model::footprint::Functions;
use sievert_model::session::{Session, Standing};
use sievert_model::verdict::{Cause, Outcome};
use sievert_store::Store;

pub struct Ledger {
    pub session: Session,
    research: bool,
    /// By mutant: how many usable tests kill it, and how many have yet to say.
    kills: Vec<u32>,
    unknown: Vec<u32>,
    unsaved_tests: BTreeSet<usize>,
    unsaved_mutants: BTreeSet<usize>,
}

impl Ledger {
    pub fn new(session: Session, research: bool) -> Self {
        let (kills, unknown, unsaved_tests, unsaved_mutants) = Default::default();
        let mut ledger = Self { session, research, kills, unknown, unsaved_tests, unsaved_mutants };
        ledger.count();
        ledger
    }

    fn count(&mut self) {
        let mutants = self.session.entries.len();
        (self.kills, self.unknown) = (vec![0; mutants], vec![0; mutants]);
        for test in self.session.usable_tests() {
            for mutant in 0..mutants {
                let outcome = test.column.get(mutant);
                self.kills[mutant] += u32::from(outcome.cause().is_some());
                self.unknown[mutant] += u32::from(outcome == Outcome::Unknown);
            }
        }
    }

    /// Whether some test must still be run on the mutant.
    pub fn is_pending(&self, mutant: usize) -> bool {
        self.unknown[mutant] > 0
            && (self.research || self.kills[mutant] == 0)
            && self.session.entries[mutant].is_in_play()
    }

    pub fn pending(&self) -> impl Iterator<Item = usize> {
        (0..self.session.entries.len()).filter(|mutant| self.is_pending(*mutant))
    }

    /// Whether this test must still be run on the mutant.
    pub fn needs(&self, test: usize, mutant: usize) -> bool {
        let results = &self.session.tests[test];
        results.column.get(mutant) == Outcome::Unknown
            && results.standing == Standing::Usable
            && self.is_pending(mutant)
    }

    /// The tests that must still be run on any of `mutants`.
    pub fn tests_needed(&self, mutants: &[usize]) -> Vec<usize> {
        (0..self.session.tests.len()).filter(|test| mutants.iter().any(|mutant| self.needs(*test, *mutant))).collect()
    }

    /// How much is left: mutants, or in research mode pairs.
    pub fn work_left(&self, mutants: &[usize]) -> usize {
        mutants
            .iter()
            .filter(|mutant| self.is_pending(**mutant))
            .map(|mutant| if self.research { self.unknown[*mutant] as usize } else { 1 })
            .sum()
    }

    /// Fills an unknown cell; a known one stays.
    pub fn enter(&mut self, test: usize, mutant: usize, outcome: Outcome) {
        let results = &mut self.session.tests[test];
        if outcome == Outcome::Unknown
            || results.standing != Standing::Usable
            || results.column.get(mutant) != Outcome::Unknown
        {
            return;
        }
        let is_trap = outcome == Outcome::Killed(Cause::Crash) && self.session.entries[mutant].mutant.is_trap();
        results.column.set(mutant, if is_trap { Outcome::Killed(Cause::Trap) } else { outcome });
        self.unknown[mutant] -= 1;
        self.kills[mutant] += u32::from(outcome.cause().is_some());
        self.session.state.runs.executed += usize::from(outcome.needed_a_run());
        self.unsaved_tests.insert(test);
    }

    /// Notes functions that the unmutated test may have entered.
    pub fn enter_functions(&mut self, test: usize, functions: &Functions) {
        self.session.tests[test].entered.get_or_insert_default().add(functions);
        self.unsaved_tests.insert(test);
    }

    /// Notes functions that the mutant's runs entered and their tests do not. `None` stands for any.
    pub fn enter_strays(&mut self, mutant: usize, functions: Option<&Functions>) {
        let strays = &mut self.session.entries[mutant].strays;
        let is_news = match (strays.as_mut(), functions) {
            (Some(strays), Some(functions)) => strays.add(functions),
            _ => strays.take().is_some(),
        };
        self.unsaved_mutants.extend(is_news.then_some(mutant));
    }

    /// All that the test has said is forgotten, so the mutants that only it killed are pending again.
    pub fn set_aside(&mut self, test: usize, standing: Standing) {
        (self.session.tests[test].standing, self.session.tests[test].column) = (standing, Default::default());
        self.unsaved_tests.insert(test);
        self.count();
    }

    pub fn mark_anomalous(&mut self, mutant: usize) {
        self.session.entries[mutant].anomalous = true;
        self.unsaved_mutants.insert(mutant);
    }

    pub fn save(&mut self, store: &mut Store) -> Result<()> {
        store.save_changes(&self.session, &self.unsaved_tests, &self.unsaved_mutants)?;
        self.unsaved_tests.clear();
        self.unsaved_mutants.clear();
        Ok(())
    }
}
