//! Joins what two test sessions know of the same state of a project.

use std::collections::HashMap;

use crate::footprint::Functions;
use crate::mutant::MutantId;
use crate::session::{Entry, Session, Standing, TestResults};
use crate::verdict::Outcome;

/// A mutant that both the session and the part have. Each numbers its mutants in its own way.
struct SharedMutant {
    in_session: usize,
    in_part: usize,
    /// Whether the session has taken from the part an outcome for which this mutant was run.
    has_adopted_run: bool,
}

/// For each function that a part numbers, the session's number. Each store numbers them in the order it met them.
struct FunctionNumbers(Vec<Option<usize>>);

impl FunctionNumbers {
    fn new(session: &Session, part: &Session) -> Self {
        let numbers_by_key = session.basis.places();
        Self(part.basis.functions.iter().map(|(key, _)| numbers_by_key.get(&**key).copied()).collect())
    }

    fn in_session(&self, in_part: &Functions) -> Functions {
        let members = self.0.iter().enumerate().filter(|(number_in_part, _)| in_part.has(*number_in_part));
        members.filter_map(|(_, number_in_session)| *number_in_session).collect()
    }
}

/// Enters what `part` knows and `session` does not. They must have the same tests.
pub fn adopt(session: &mut Session, part: &Session) {
    let mut mutants = shared_mutants(session, part);
    let functions = FunctionNumbers::new(session, part);
    session.state.proofs.extend(&part.state.proofs);
    session.state.rules = session.state.rules.min(part.state.rules);
    for (ours, theirs) in session.tests.iter_mut().zip(&part.tests) {
        if ours.standing != Standing::Usable {
            continue;
        }
        if theirs.standing != Standing::Usable {
            // A test that was flaky anywhere kills nothing anywhere.
            ours.standing = theirs.standing;
            ours.column = Default::default();
            continue;
        }
        session.state.runs.executed += adopt_outcomes(ours, theirs, &mut mutants);
        if let Some(entered) = &theirs.entered {
            ours.entered.get_or_insert_default().add(&functions.in_session(entered));
        }
    }
    for mutant in mutants {
        let ours = &mut session.entries[mutant.in_session];
        let theirs = &part.entries[mutant.in_part];
        ours.anomalous |= theirs.anomalous;
        if mutant.has_adopted_run {
            adopt_strays(ours, theirs, &functions);
        }
    }
}

fn shared_mutants(session: &Session, part: &Session) -> Vec<SharedMutant> {
    let numbers: HashMap<MutantId, usize> = session.entries.iter().map(|entry| entry.mutant.id).zip(0..).collect();
    let mut shared = Vec::new();
    for (in_part, entry) in part.entries.iter().enumerate() {
        if let Some(&in_session) = numbers.get(&entry.mutant.id) {
            shared.push(SharedMutant { in_session, in_part, has_adopted_run: false });
        }
    }
    shared
}

/// Copies the outcomes of one test that only the part knows. Returns how many of them needed a run.
fn adopt_outcomes(ours: &mut TestResults, theirs: &TestResults, mutants: &mut [SharedMutant]) -> usize {
    let mut runs = 0;
    for mutant in mutants {
        let outcome = theirs.column.get(mutant.in_part);
        if outcome == Outcome::Unknown || ours.column.get(mutant.in_session) != Outcome::Unknown {
            continue;
        }
        ours.column.set_with_parts(mutant.in_session, outcome, theirs.column.parts_that_kill(mutant.in_part));
        if outcome.needed_a_run() {
            mutant.has_adopted_run = true;
            runs += 1;
        }
    }
    runs
}

/// Strays are the functions that a mutant entered and the original did not. They are known only if both sides know them.
fn adopt_strays(ours: &mut Entry, theirs: &Entry, functions: &FunctionNumbers) {
    if let (Some(our_strays), Some(their_strays)) = (&mut ours.strays, &theirs.strays) {
        our_strays.add(&functions.in_session(their_strays));
    } else {
        ours.strays = None;
    }
}
