//! Joins the parts of a run, once it is sure that they are parts of the same one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use crate::model::footprint::Functions;
use crate::model::session::{Session, Standing};
use crate::model::shard::Parts;
use crate::model::verdict::Outcome;
use crate::packs;
use crate::project::snapshot;

/// Jobs leave such files in their checkouts, each with its own content.
const LOGS: [&str; 3] = ["log", "out", "err"];

fn is_log(path: &str) -> bool {
    Path::new(path).extension().is_some_and(|end| LOGS.iter().any(|log| end == *log))
}

/// The first file that shows two checkouts to hold different sources. Other files than code may be in only one.
pub fn differing_file<'a>(ours: &'a BTreeMap<String, u64>, theirs: &'a BTreeMap<String, u64>) -> Option<&'a String> {
    let packs = packs::load(&[]).unwrap_or_default();
    ours.keys().chain(theirs.keys()).filter(|path| !is_log(path)).find(|path| {
        match (ours.get(*path), theirs.get(*path)) {
            (Some(ours), Some(theirs)) => ours != theirs,
            _ => snapshot::is_code(path.as_ref()) || packs::of(&packs, path.as_ref()).is_some(),
        }
    })
}

/// Whether not even a file has come or gone. It may have been a test.
pub fn has_same_files(ours: &BTreeMap<String, u64>, theirs: &BTreeMap<String, u64>) -> bool {
    let [ours, theirs] = [ours, theirs].map(|files| files.iter().filter(|(path, _)| !is_log(path)));
    ours.eq(theirs)
}

/// How `part` differs from the run that `session` is about, if it does.
pub fn difference((session, held): (&Session, &Parts), (part, parts): (&Session, &Parts)) -> Option<String> {
    let mutants = |session: &Session| -> BTreeSet<_> {
        session.entries.iter().filter(|entry| entry.listed).map(|entry| (entry.mutant.id, entry.active)).collect()
    };
    let setting = held.settings.iter().find(|(name, value)| parts.settings.get(*name) != Some(value));
    Some(match (differing_file(&held.files, &parts.files), setting) {
        (Some(path), _) => format!("it was made from another {path}"),
        (_, Some((name, value))) => {
            format!("its setting `{name}` is {}, not {value}", parts.settings.get(name).unwrap_or_default())
        }
        _ if held.count != parts.count => format!("it is one of {} parts, not of {}", parts.count, held.count),
        _ if !has_same_cases(session, part) => "it has other cases".to_owned(),
        _ if names(session) != names(part) => "it has other tests".to_owned(),
        _ if mutants(session) != mutants(part) => "it has other mutants".to_owned(),
        _ => return None,
    })
}

pub fn has_same_cases(ours: &Session, theirs: &Session) -> bool {
    let [ours, theirs] =
        [ours, theirs].map(|session| session.cases.iter().map(|case| (case.number, &case.input, case.enabled)));
    ours.eq(theirs)
}

pub fn names(session: &Session) -> Vec<&str> {
    session.tests.iter().map(|test| test.name.as_str()).collect()
}

/// Enters what `part` knows and `session` does not. They must have the same tests.
pub fn adopt(session: &mut Session, part: &Session) {
    let numbers: HashMap<_, usize> = session.entries.iter().map(|entry| entry.mutant.id).zip(0..).collect();
    let pairs: Vec<(usize, usize)> = part
        .entries
        .iter()
        .enumerate()
        .filter_map(|(theirs, entry)| Some((*numbers.get(&entry.mutant.id)?, theirs)))
        .collect();
    // Each store numbers the functions in the order in which it met them.
    let places = session.basis.places();
    let renumbered = |functions: &Functions| -> Functions {
        let keys = part.basis.functions.iter().enumerate().filter(|(place, _)| functions.has(*place));
        keys.filter_map(|(_, (key, _))| places.get(&**key).copied()).collect()
    };
    session.state.proofs.extend(&part.state.proofs);
    session.state.rules = session.state.rules.min(part.state.rules);
    let mut has_run = vec![false; part.entries.len()];
    for (test, other) in session.tests.iter_mut().zip(&part.tests).filter(|(test, _)| test.standing == Standing::Usable)
    {
        if other.standing != Standing::Usable {
            // A test that was flaky anywhere kills nothing anywhere.
            (test.standing, test.column) = (other.standing, Default::default());
            continue;
        }
        for (ours, theirs) in pairs.iter().copied() {
            let outcome = other.column.get(theirs);
            if outcome != Outcome::Unknown && test.column.get(ours) == Outcome::Unknown {
                test.column.set(ours, outcome);
                has_run[theirs] |= outcome.needed_a_run();
                session.state.runs.executed += usize::from(outcome.needed_a_run());
            }
        }
        if let Some(entered) = &other.entered {
            test.entered.get_or_insert_default().add(&renumbered(entered));
        }
    }
    for (ours, theirs) in pairs {
        let (entry, other) = (&mut session.entries[ours], &part.entries[theirs]);
        entry.anomalous |= other.anomalous;
        match (&mut entry.strays, &other.strays) {
            _ if !has_run[theirs] => {}
            (Some(strays), Some(more)) => _ = strays.add(&renumbered(more)),
            (strays, _) => *strays = None,
        }
    }
}
