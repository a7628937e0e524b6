//! The test session while it is being run: the one place where outcomes are entered, and what has not been saved yet.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use anyhow::Result;
use sievert_model::footprint::Functions;
use sievert_model::matrix::Column;
use sievert_model::mutant::{Mutant, MutantId};
use sievert_model::session::{Session, Standing};
use sievert_model::verdict::{Cause, Outcome};
use sievert_store::Store;

use crate::schedule::Demand;
use crate::waves::{self, Wave};

pub struct Ledger {
    pub session: Session,
    /// Every test meets every mutant, even one that is already killed.
    research: bool,
    /// By mutant: whether this run is about it.
    is_wanted: Vec<bool>,
    /// By test: whether it had outcomes when this run began.
    had_outcomes: Vec<bool>,
    /// While this is set, no mutant needs such a test.
    is_only_for_new_tests: bool,
    /// Set for a run with a `--budget`.
    ration: Option<Ration>,
    /// By test: what this run has seen of its runs with mutants.
    conduct: Vec<Conduct>,
    /// By mutant: how many usable tests kill it.
    kills: Vec<u32>,
    /// By mutant: how many usable tests have yet to say.
    unknown: Vec<u32>,
    unsaved_tests: BTreeSet<usize>,
    unsaved_mutants: BTreeSet<usize>,
}

/// Which mutants a run with a budget may start now.
struct Ration {
    deadline: Instant,
    /// By mutant.
    waves: Vec<Wave>,
    /// The latest wave that may run. `None` once the budget is spent.
    admitted: Option<Wave>,
}

/// How a test has done against mutants.
#[derive(Clone, Copy, Default)]
pub struct Conduct {
    pub runs: usize,
    pub crashes: usize,
    /// It has failed by a check of its own, be it an assertion that ends in a signal.
    pub has_objected: bool,
}

impl Ledger {
    pub(crate) fn new(session: Session, research: bool) -> Self {
        let mut ledger = Self {
            is_wanted: vec![true; session.entries.len()],
            had_outcomes: session.tests.iter().map(|test| !test.column.outcomes().is_empty()).collect(),
            is_only_for_new_tests: false,
            ration: None,
            conduct: vec![Conduct::default(); session.tests.len()],
            session,
            research,
            kills: Vec::new(),
            unknown: Vec::new(),
            unsaved_tests: BTreeSet::new(),
            unsaved_mutants: BTreeSet::new(),
        };
        ledger.count();
        ledger
    }

    /// Leaves every other mutant out of this run.
    pub(crate) fn restrict_to(&mut self, ids: &HashSet<MutantId>) {
        self.is_wanted = self.session.entries.iter().map(|entry| ids.contains(&entry.mutant.id)).collect();
    }

    /// Holds back the tests that had outcomes, if only some had. Returns whether it does.
    ///
    /// After an edit, most pending mutants are those that an affected test had killed, and it will kill them again.
    pub(crate) fn put_new_tests_first(&mut self) -> bool {
        let tests = self.session.tests.iter().zip(&self.had_outcomes);
        let had_outcomes: Vec<bool> =
            tests.filter(|(test, _)| test.standing == Standing::Usable).map(|(_, had)| *had).collect();
        self.is_only_for_new_tests = !self.research && had_outcomes.contains(&true) && had_outcomes.contains(&false);
        self.is_only_for_new_tests
    }

    pub(crate) fn admit_all_tests(&mut self) {
        self.is_only_for_new_tests = false;
    }

    /// No mutant is to start after `deadline`.
    pub(crate) fn set_deadline(&mut self, deadline: Instant) {
        let pending: Vec<usize> = self.pending().collect();
        let mutants: Vec<&Mutant> = pending.iter().map(|number| self.mutant(*number)).collect();
        let mut waves = vec![Wave::Rest; self.session.entries.len()];
        for (number, wave) in pending.iter().zip(waves::assign(&mutants)) {
            waves[*number] = wave;
        }
        self.ration = Some(Ration { deadline, waves, admitted: Some(Wave::Rest) });
    }

    /// The waves in which an engine is to run its mutants. Without a budget, there is only the last.
    pub(crate) fn waves(&self) -> &'static [Wave] {
        if self.ration.is_some() { &Wave::ALL } else { &[Wave::Rest] }
    }

    /// Holds back the mutants of later waves.
    pub(crate) fn admit_up_to(&mut self, wave: Wave) {
        if let Some(ration) = &mut self.ration {
            ration.admitted = Some(wave);
        }
        self.look_at_the_clock();
    }

    /// Once the budget is spent, no mutant is pending for this run, and so the engines wind down.
    pub(crate) fn look_at_the_clock(&mut self) {
        if let Some(ration) = &mut self.ration
            && Instant::now() >= ration.deadline
        {
            ration.admitted = None;
        }
    }

    /// The mutants that would still be run, had the budget not been spent.
    pub(crate) fn left_by_budget(&self) -> BTreeSet<MutantId> {
        if self.ration.as_ref().is_none_or(|ration| ration.admitted.is_some()) {
            return BTreeSet::new();
        }
        let open = (0..self.session.entries.len()).filter(|mutant| self.is_open(*mutant));
        open.map(|mutant| self.mutant(mutant).id).collect()
    }

    fn count(&mut self) {
        let mutants = self.session.entries.len();
        self.kills = vec![0; mutants];
        self.unknown = vec![0; mutants];
        for test in self.session.usable_tests() {
            for mutant in 0..mutants {
                let outcome = test.column.get(mutant);
                self.kills[mutant] += u32::from(outcome.cause().is_some());
                self.unknown[mutant] += u32::from(outcome == Outcome::Unknown);
            }
        }
    }

    pub fn mutant(&self, number: usize) -> &Mutant {
        &self.session.entries[number].mutant
    }

    /// Whether this run is about the mutant, killed or not.
    pub fn is_in_play(&self, mutant: usize) -> bool {
        self.is_wanted[mutant] && self.session.entries[mutant].is_in_play()
    }

    /// Whether some test must still be run on the mutant.
    fn is_open(&self, mutant: usize) -> bool {
        let needs_more = self.research || self.kills[mutant] == 0;
        self.unknown[mutant] > 0 && needs_more && self.is_in_play(mutant)
    }

    /// Whether some test must still be run on the mutant, and any budget lets it run now.
    pub fn is_pending(&self, mutant: usize) -> bool {
        let is_admitted = self.ration.as_ref().is_none_or(|ration| Some(ration.waves[mutant]) <= ration.admitted);
        is_admitted && self.is_open(mutant)
    }

    pub fn pending(&self) -> impl Iterator<Item = usize> {
        (0..self.session.entries.len()).filter(|mutant| self.is_pending(*mutant))
    }

    pub fn has_pending(&self) -> bool {
        self.pending().next().is_some()
    }

    /// Whether this test must still be run on the mutant.
    pub fn needs(&self, test: usize, mutant: usize) -> bool {
        let results = &self.session.tests[test];
        results.column.get(mutant) == Outcome::Unknown
            && results.standing == Standing::Usable
            && !(self.is_only_for_new_tests && self.had_outcomes[test])
            && self.is_pending(mutant)
    }

    /// The tests that must still be run on any of `mutants`.
    pub fn tests_needed(&self, mutants: &[usize]) -> Vec<usize> {
        (0..self.session.tests.len()).filter(|test| self.needs_any(*test, mutants)).collect()
    }

    /// How much is left: mutants, or in research mode pairs.
    pub fn work_left(&self, mutants: &[usize]) -> usize {
        let pending = mutants.iter().filter(|mutant| self.is_pending(**mutant));
        if self.research { pending.map(|mutant| self.unknown[*mutant] as usize).sum() } else { pending.count() }
    }

    /// Fills an unknown cell; a known one stays.
    pub fn enter(&mut self, test: usize, mutant: usize, outcome: Outcome) {
        self.enter_with_parts(test, mutant, outcome, &[]);
    }

    /// As `enter` does, for a kill by these `parts` of the test.
    pub fn enter_with_parts(&mut self, test: usize, mutant: usize, outcome: Outcome, parts: &[String]) {
        let results = &mut self.session.tests[test];
        let is_open = results.standing == Standing::Usable && results.column.get(mutant) == Outcome::Unknown;
        if outcome == Outcome::Unknown || !is_open {
            return;
        }
        results.column.set_with_parts(mutant, outcome, parts);
        self.unknown[mutant] -= 1;
        self.kills[mutant] += u32::from(outcome.cause().is_some());
        self.session.state.runs.executed += usize::from(outcome.needed_a_run());
        self.unsaved_tests.insert(test);

        let conduct = &mut self.conduct[test];
        conduct.runs += usize::from(outcome.needed_a_run());
        conduct.crashes += usize::from(outcome == Outcome::Killed(Cause::Crash));
        conduct.has_objected |= matches!(outcome, Outcome::Killed(Cause::Exit | Cause::Output));
    }

    /// Enters a kill by these `parts` of the test, even if the cell says that the test does not notice the mutant.
    pub fn overrule(&mut self, test: usize, mutant: usize, kill: Outcome, parts: &[String]) {
        let known = self.session.tests[test].column.get(mutant);
        if known != Outcome::Unknown && known.cause().is_none() {
            self.forget(test, &[mutant]);
        }
        self.enter_with_parts(test, mutant, kill, parts);
    }

    /// Notes that one of the test's crashes was its own doing, as a failed assertion is.
    pub fn note_assertion(&mut self, test: usize) {
        self.conduct[test].has_objected = true;
    }

    pub(crate) fn conduct(&self, test: usize) -> Conduct {
        self.conduct[test]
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
        if is_news {
            self.unsaved_mutants.insert(mutant);
        }
    }

    /// All that the test has said is forgotten, so the mutants that only it killed are pending again.
    pub(crate) fn set_aside(&mut self, test: usize, standing: Standing) {
        let results = &mut self.session.tests[test];
        results.standing = standing;
        results.column = Column::default();
        self.unsaved_tests.insert(test);
        self.count();
    }

    /// Takes back what a test has said of these mutants.
    pub(crate) fn forget(&mut self, test: usize, mutants: &[usize]) {
        for mutant in mutants {
            self.session.tests[test].column.forget(*mutant);
        }
        self.unsaved_tests.insert(test);
        self.count();
    }

    pub fn mark_anomalous(&mut self, mutant: usize) {
        self.session.entries[mutant].anomalous = true;
        self.unsaved_mutants.insert(mutant);
    }

    pub(crate) fn save(&mut self, store: &mut Store) -> Result<()> {
        store.save_changes(&self.session, &self.unsaved_tests, &self.unsaved_mutants)?;
        self.unsaved_tests.clear();
        self.unsaved_mutants.clear();
        Ok(())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::sync::Arc;

    use sievert_model::mutant::Edit;
    use sievert_model::session::{Entry, TestResults};
    use sievert_model::source::{Source, Span};

    use super::*;

    pub const KILLED: Outcome = Outcome::Killed(Cause::Exit);

    /// A test session in which nothing has run yet. Each mutant's id is its number.
    pub fn session_with(mutants: u64, tests: usize) -> Session {
        let source = Arc::new(Source::new("a".into(), b"x".to_vec()));
        let entry = |number| {
            let mutant = Mutant {
                id: MutantId(number),
                operator: "OP".into(),
                source: source.clone(),
                function: "f".into(),
                edit: Edit::new(Span::new(0, 1), "y"),
                support: Vec::new(),
                in_second_half: false,
            };
            Entry { mutant, listed: true, active: true, anomalous: false, strays: None }
        };
        let tests = (0..tests).map(|number| TestResults::new(number.to_string())).collect();
        Session { entries: (0..mutants).map(entry).collect(), tests, ..Session::default() }
    }

    #[test]
    fn one_kill_settles_a_mutant_except_in_research_mode() {
        for research in [false, true] {
            let mut ledger = Ledger::new(session_with(1, 2), research);
            ledger.enter(0, 0, KILLED);
            assert_eq!(ledger.needs(1, 0), research);
        }
    }

    #[test]
    fn a_known_outcome_is_never_overwritten() {
        let mut ledger = Ledger::new(session_with(1, 1), false);
        ledger.enter(0, 0, Outcome::Passed);
        ledger.enter(0, 0, KILLED);
        assert_eq!(ledger.session.tests[0].column.get(0), Outcome::Passed);
        assert_eq!(ledger.session.state.runs.executed, 1);
    }

    #[test]
    fn a_flaky_killer_leaves_its_mutants_pending() {
        let mut ledger = Ledger::new(session_with(2, 2), false);
        ledger.enter(0, 0, KILLED);
        ledger.enter(1, 1, KILLED);
        ledger.set_aside(0, Standing::Flaky);
        assert_eq!(Vec::from_iter(ledger.pending()), [0]);
        assert_eq!(ledger.tests_needed(&[0, 1]), [1]);
    }

    #[test]
    fn a_budget_admits_one_wave_after_another_and_none_once_it_is_spent() {
        let mut ledger = Ledger::new(session_with(3, 1), false);
        ledger.set_deadline(Instant::now() + std::time::Duration::from_secs(1 << 20));
        ledger.admit_up_to(Wave::FirstOfItsFunction);
        assert_eq!(Vec::from_iter(ledger.pending()), [0]);
        ledger.enter(0, 0, KILLED);
        ledger.admit_up_to(Wave::Rest);
        assert_eq!(Vec::from_iter(ledger.pending()), [1, 2]);
        assert!(ledger.left_by_budget().is_empty());

        ledger.set_deadline(Instant::now());
        ledger.admit_up_to(Wave::Rest);
        assert!(!ledger.has_pending());
        assert_eq!(ledger.left_by_budget(), [MutantId(1), MutantId(2)].into());
    }

    #[test]
    fn a_run_of_some_mutants_leaves_the_others_active() {
        let mut ledger = Ledger::new(session_with(3, 1), false);
        ledger.restrict_to(&[MutantId(1)].into());
        assert_eq!(Vec::from_iter(ledger.pending()), [1]);
        assert!(ledger.session.entries.iter().all(|entry| entry.active));
    }
}
