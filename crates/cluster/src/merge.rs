//! Joins the parts of a run, once it is sure that they are parts of the same one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;
use sievert_lang_packs as packs;
use sievert_model::mutant::MutantId;
use sievert_model::session::Session;
use sievert_model::shard::Parts;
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
