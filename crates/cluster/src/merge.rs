//! Joins the parts of a run, once it is sure that they are parts of the same one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use serde_json::Value;
use sievert_lang_packs as packs;
use sievert_model::footprint::Functions;
use sievert_model::mutant::MutantId;
use sievert_model::session::{Entry, Session, Standing, TestResults};
use sievert_model::shard::Parts;
use sievert_model::verdict::Outcome;
use sievert_project::snapshot;

/// The extensions of the files that jobs leave in their checkouts, each with its own content.
const LOG_EXTENSIONS: [&str; 3] = ["log", "out", "err"];

fn is_log(path: &str) -> bool {
    Path::new(path).extension().is_some_and(|extension| LOG_EXTENSIONS.iter().any(|log| extension == *log))
}

/// The first file that shows two checkouts to hold different sources, given the checksums of their files.
///
/// A file that only one of them has counts only if it is code.
pub fn differing_file<'a>(ours: &'a BTreeMap<String, u64>, theirs: &'a BTreeMap<String, u64>) -> Option<&'a String> {
    let packs = packs::built_in();
    let differs = |path: &String| match (ours.get(path), theirs.get(path)) {
        (Some(our_checksum), Some(their_checksum)) => our_checksum != their_checksum,
        _ => snapshot::is_code(path.as_ref()) || packs::of(&packs, path.as_ref()).is_some(),
    };
    ours.keys().chain(theirs.keys()).find(|path| !is_log(path) && differs(path))
}

/// Whether two checkouts are alike in every file but logs. Even a file that is not code may be a test.
pub fn has_same_files(ours: &BTreeMap<String, u64>, theirs: &BTreeMap<String, u64>) -> bool {
    let [ours, theirs] = [ours, theirs].map(|files| files.iter().filter(|(path, _)| !is_log(path)));
    ours.eq(theirs)
}

/// How `part` differs from the run that `session` is about, if it does.
pub fn difference((session, held): (&Session, &Parts), (part, parts): (&Session, &Parts)) -> Option<String> {
    if let Some(path) = differing_file(&held.files, &parts.files) {
        return Some(format!("it was made from another {path}"));
    }
    if let Some(name) = differing_setting(&held.settings, &parts.settings) {
        let [ours, theirs] = [held, parts].map(|parts| parts.settings.get(name).unwrap_or_default());
        return Some(format!("its setting `{name}` is {theirs}, not {ours}"));
    }
    if held.count != parts.count {
        return Some(format!("it is one of {} parts, not of {}", parts.count, held.count));
    }
    if !has_same_cases(session, part) {
        return Some("it has other cases".to_owned());
    }
    if names(session) != names(part) {
        return Some("it has other tests".to_owned());
    }
    if listed_mutants(session) != listed_mutants(part) {
        return Some("it has other mutants".to_owned());
    }
    None
}

/// A part from an earlier Sievert lacks the later settings, which is as good as not giving them.
pub fn differing_setting<'a>(
    ours: &'a BTreeMap<String, Value>,
    theirs: &'a BTreeMap<String, Value>,
) -> Option<&'a String> {
    let is_given = |value: &&Value| match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        _ => true,
    };
    ours.keys().chain(theirs.keys()).find(|name| ours.get(*name).filter(is_given) != theirs.get(*name).filter(is_given))
}

/// The id of each listed mutant, and whether it is active.
fn listed_mutants(session: &Session) -> BTreeSet<(MutantId, bool)> {
    let listed = session.entries.iter().filter(|entry| entry.listed);
    listed.map(|entry| (entry.mutant.id, entry.active)).collect()
}

pub fn has_same_cases(ours: &Session, theirs: &Session) -> bool {
    let [ours, theirs] =
        [ours, theirs].map(|session| session.cases.iter().map(|case| (case.number, &case.input, case.enabled)));
    ours.eq(theirs)
}

/// The names of its tests, in order.
pub fn names(session: &Session) -> Vec<&str> {
    session.tests.iter().map(|test| test.name.as_str()).collect()
}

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
