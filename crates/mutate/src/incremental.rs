//! Carries a test session over an edit: forgets the outcomes that depend on what has changed, and keeps the rest.
//!
//! An outcome depends on the functions that its test enters, on those that its mutant strayed into, and on the files
//! that the test uses. Those files are learnt only after an edit: if the test now uses none that changed, it used none
//! before, since both runs are the same up to the first such use.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::analysis::Analysis;
use super::basis::{self, Present};
use super::original::Original;
use super::worker::protocol::Use;
use sievert_lang_c::preprocessed;
use sievert_model::footprint::{Basis, Functions};
use sievert_model::mutant::Mutant;
use sievert_model::session::{Session, Standing, TestResults};
use sievert_model::source::Source;
use sievert_model::test::{Oracle, Test};
use sievert_project::snapshot;

struct Changes {
    functions: Functions,
    /// Absolute paths in the copy.
    files: BTreeSet<PathBuf>,
    /// The folders that have gained or lost an entry, or in which one has another type.
    listings: HashSet<PathBuf>,
}

/// `tests` are in the order of the test session's, and its mutants are still those of the old sources.
pub fn carry_over(
    session: &mut Session,
    original: &Original,
    tests: &[Test],
    analysis: &Analysis,
    present: Present,
) -> Result<()> {
    let (changes, added) = advance(&mut session.basis, present, &original.workspace.tree());
    if session.state.project_key == original.workspace.key {
        // Only the choice of sources can differ, and no run has said whether it enters their functions.
        session.tests.iter_mut().filter_map(|test| test.entered.as_mut()).for_each(|entered| _ = entered.add(&added));
    } else {
        forget_tests(session, original, tests, &changes)?;
        forget_mutants(session, analysis, &changes);
    }
    let mut has_run = vec![false; session.entries.len()];
    for test in &session.tests {
        has_run
            .iter_mut()
            .zip(test.column.outcomes())
            .for_each(|(has_run, outcome)| *has_run |= outcome.needed_a_run());
    }
    let idle = session.entries.iter_mut().zip(has_run).filter(|(_, has_run)| !has_run);
    idle.for_each(|(entry, _)| entry.strays = Some(Functions::default()));
    Ok(())
}

/// Makes `basis` the present. Returns what that changes, and the functions that it adds.
fn advance(basis: &mut Basis, mut present: Present, tree: &Path) -> (Changes, Functions) {
    let (mut changed, mut added) = (Functions::default(), Functions::default());
    for (place, (key, checksum)) in basis.functions.iter_mut().enumerate() {
        let now = present.functions.remove(key);
        let kind = if checksum.is_some() { &mut changed } else { &mut added };
        kind.extend((std::mem::replace(checksum, now) != now).then_some(place));
    }
    added.extend(basis.functions.len()..basis.functions.len() + present.functions.len());
    basis.functions.extend(present.functions.into_iter().map(|(key, checksum)| (key, Some(checksum))));

    let (old, new) = (std::mem::replace(&mut basis.files, present.files), &basis.files);
    let differing = || old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path));
    let entry = |files: &BTreeMap<String, u64>, path: &String| files.get(path).copied().map(basis::file_type);
    let moved = differing().filter(|path| entry(&old, path) != entry(new, path));
    let listings = moved.filter_map(|path| Some(tree.join(path).parent()?.to_owned())).collect();
    (Changes { functions: changed, files: differing().map(|path| tree.join(path)).collect(), listings }, added)
}

fn forget_tests(session: &mut Session, original: &Original, tests: &[Test], changes: &Changes) -> Result<()> {
    // A disabled case is known to be sound, but a suite's test may have been left out because it hangs.
    let can_run = |test: &TestResults| match session.case(&test.name).filter(|_| test.standing == Standing::Disabled) {
        Some(case) => case.original.is_ok(),
        None => test.standing == Standing::Usable,
    };
    let is_hopeful = |index: &usize| {
        let results = &session.tests[*index];
        let enters_none = results.entered.as_ref().is_some_and(|entered| !entered.meets(&changes.functions));
        enters_none && can_run(results) && !changes.are_named_by(&tests[*index])
    };
    let hopeful: Vec<usize> = (0..tests.len()).filter(is_hopeful).collect();
    let uses = original.trace(&hopeful.iter().map(|index| &tests[*index]).collect::<Vec<_>>())?;
    let is_untouched = |(index, uses): &(usize, Option<Vec<Use>>)| {
        let own = own_files(&tests[*index]);
        let is_changed = |Use { path, is_listing }: &Use| {
            changes.files.contains(path) && !own.contains(path) || *is_listing && changes.listings.contains(path)
        };
        uses.as_ref().is_some_and(|uses| !uses.iter().any(is_changed))
    };
    let kept: HashSet<usize> = hopeful.into_iter().zip(uses).filter(is_untouched).map(|(index, _)| index).collect();
    for (_, test) in session.tests.iter_mut().enumerate().filter(|(index, _)| !kept.contains(index)) {
        (test.column, test.entered) = Default::default();
        if matches!(test.standing, Standing::Flaky | Standing::Skipped) {
            test.standing = Standing::Usable;
        }
    }
    Ok(())
}

/// The files that a case brings along or writes, whatever the project holds under their names.
fn own_files(test: &Test) -> HashSet<PathBuf> {
    let Oracle::Original(case) = &test.step.oracle else { return HashSet::new() };
    let paths = case.inputs.iter().map(|(path, _)| path).chain(&case.outputs);
    paths.map(|path| test.step.invocation.folder.join(path)).collect()
}

impl Changes {
    /// A mutant may use what the test's arguments name, even if the original does not.
    fn are_named_by(&self, test: &Test) -> bool {
        let (invocation, own) = (&test.step.invocation, own_files(test));
        let words = invocation.argv.iter().skip(1).flat_map(|word| word.split('='));
        let mut named = words.filter(|word| !word.is_empty()).map(|word| invocation.folder.join(word));
        named.any(|named| {
            let mut inside = self.files.range(named.clone()..).take_while(|path| path.starts_with(&named));
            inside.any(|path| !own.contains(path))
        })
    }
}

fn forget_mutants(session: &mut Session, analysis: &Analysis, changes: &Changes) {
    // Likewise for what a string in the mutated code names. `__FILE__` names its own source, and is never opened.
    let meanings = analysis.units.iter().filter_map(|unit| unit.meaning.as_ref());
    let strings: HashSet<&str> = meanings.flat_map(|meaning| &meaning.strings).map(String::as_str).collect();
    let data = changes.files.iter().filter(|path| !snapshot::is_code(path));
    let may_read_changes = data.filter_map(|path| path.file_name()?.to_str()).any(|name| strings.contains(name));

    let mut words: HashMap<String, HashSet<&[u8]>> = HashMap::new();
    for (path, subject) in &analysis.files {
        for (name, _, written) in subject.views.iter().flat_map(|view| view.functions()) {
            words.entry(basis::key(path, name)).or_default().extend(written);
        }
    }
    let places = session.basis.places();
    // A function's checksum covers only what the function names, which a replacement can go beyond.
    let is_unchanged = |mutant: &Mutant| {
        let key = basis::key(&mutant.source.path, &mutant.function);
        let is_covered = |name| words.get(&key).is_some_and(|words| words.contains(name));
        places.get(&*key).is_some_and(|place| !changes.functions.has(*place))
            && preprocessed::names(&mutant.edit.text).all(is_covered)
    };
    for (number, entry) in session.entries.iter_mut().enumerate() {
        let has_strayed = entry.strays.as_ref().is_none_or(|strays| strays.meets(&changes.functions));
        let is_stale = !is_unchanged(&entry.mutant);
        entry.anomalous &= !is_stale;
        if is_stale || has_strayed || may_read_changes {
            let is_lost = |test: &&mut TestResults| is_stale || test.column.get(number).needed_a_run();
            session.tests.iter_mut().filter(is_lost).for_each(|test| test.column.forget(number));
        }
    }
    // An optimiser looks into callees and at every write to a variable, so a proof can depend on any code.
    if !changes.functions.is_empty() || changes.files.iter().any(|path| snapshot::is_code(path)) {
        session.state.proofs.clear();
    }
}

/// Drops the mutants that were made from an earlier text and not again. Returns, by old number, which are left.
pub fn drop_outdated(session: &mut Session, root: &Path) -> Vec<bool> {
    let mut is_current: HashMap<*const u8, bool> = HashMap::new();
    let mut stays = |source: &Source| {
        let is_same = || std::fs::read(root.join(&source.path)).is_ok_and(|text| text == source.text);
        *is_current.entry(source.text.as_ptr()).or_insert_with(is_same)
    };
    let kept: Vec<bool> = session.entries.iter().map(|entry| entry.listed || stays(&entry.mutant.source)).collect();
    let mut flags = kept.iter();
    session.entries.retain(|_| flags.next() == Some(&true));
    session.tests.iter_mut().for_each(|test| test.column.retain(&kept));
    kept
}
