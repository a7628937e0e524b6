//! Carries a test session over an edit: forgets the outcomes that depend on what has changed, and keeps the rest.
//!
//! An outcome depends on the functions that its test enters, on those that its mutant strayed into, and on the files
//! that the test uses. Those files are learnt only after an edit: if the test uses none that changed on one side of it,
//! it uses none on the other, since both runs are the same up to the first such use.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use sievert_model::footprint::{Basis, Functions};
use sievert_model::matrix::Column;
use sievert_model::mutant::{Mutant, MutantId};
use sievert_model::session::{Session, Standing, TestResults};
use sievert_model::source::Source;
use sievert_model::test::{Oracle, Test};
use sievert_project::snapshot;

use crate::analysis::Analyses;
use crate::basis::{self, Present};
use crate::original::Original;
use crate::sharing;
use crate::worker::protocol::PathUse;

/// How the project differs from what the test session's outcomes were found on.
#[derive(Default)]
struct Changes {
    /// Those that were edited or removed.
    functions: Functions,
    added_functions: Functions,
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
    analyses: &Analyses,
    present: Present,
) -> Result<()> {
    let mut changes = Changes::default();
    changes.advance_functions(&mut session.basis, present.functions);
    changes.advance_files(&mut session.basis, present.files, &original.workspace.tree());
    // Another machine's tools may have built the same sources into other programs.
    let is_built_alike = changes.functions.is_empty() && changes.files.is_empty();
    let is_same_state = match session.state.project_key.strip_prefix(sharing::BORROWED) {
        Some(borrowed) => is_built_alike && borrowed == original.workspace.portable_key()?,
        None => session.state.project_key == original.workspace.key,
    };
    if is_same_state {
        // Only the choice of sources can differ, and no run has said whether it enters their functions.
        for entered in session.tests.iter_mut().filter_map(|test| test.entered.as_mut()) {
            entered.add(&changes.added_functions);
        }
    } else {
        forget_tests(session, original, tests, &changes)?;
        forget_mutants(session, analyses, &changes);
    }
    forget_strays_of_forgotten_runs(session);
    Ok(())
}

impl Changes {
    /// Gives `basis` the functions' `present` checksums, and notes what that changes.
    fn advance_functions(&mut self, basis: &mut Basis, mut present: BTreeMap<String, u64>) {
        for (place, (key, checksum)) in basis.functions.iter_mut().enumerate() {
            let before = mem::replace(checksum, present.remove(key));
            if before == *checksum {
                continue;
            }
            let kind = if before.is_some() { &mut self.functions } else { &mut self.added_functions };
            kind.extend([place]);
        }
        for (key, checksum) in present {
            self.added_functions.extend([basis.functions.len()]);
            basis.functions.push((key, Some(checksum)));
        }
    }

    /// Likewise for the files of the copy at `tree`.
    fn advance_files(&mut self, basis: &mut Basis, present: BTreeMap<String, u64>, tree: &Path) {
        let earlier = mem::replace(&mut basis.files, present);
        for name in earlier.keys().chain(basis.files.keys()) {
            let before = earlier.get(name).copied();
            let now = basis.files.get(name).copied();
            if before == now {
                continue;
            }
            let path = tree.join(name);
            if before.map(basis::file_type) != now.map(basis::file_type) {
                self.listings.extend(path.parent().map(Path::to_owned));
            }
            self.files.insert(path);
        }
    }

    /// A mutant may use what the test's arguments name, even if the original does not.
    fn are_named_by(&self, test: &Test) -> bool {
        let invocation = &test.step.invocation;
        let own = own_files(test);
        let words = invocation.argv.iter().skip(1).flat_map(|word| word.split('='));
        for named in words.filter(|word| !word.is_empty()).map(|word| invocation.folder.join(word)) {
            let mut changed_inside = self.files.range(named.clone()..).take_while(|path| path.starts_with(&named));
            if changed_inside.any(|path| !own.contains(path)) {
                return true;
            }
        }
        false
    }

    fn are_among(&self, uses: &[PathUse], test: &Test) -> bool {
        let own = own_files(test);
        uses.iter().any(|PathUse { path, is_listing }| {
            let has_changed_file = self.files.contains(path) && !own.contains(path);
            has_changed_file || (*is_listing && self.listings.contains(path))
        })
    }
}

/// The files that a case brings along or writes, whatever the project holds under their names.
fn own_files(test: &Test) -> HashSet<PathBuf> {
    let Oracle::Original(case) = &test.step.oracle else { return HashSet::new() };
    let paths = case.inputs.iter().map(|(path, _)| path).chain(&case.outputs);
    paths.map(|path| test.step.invocation.folder.join(path)).collect()
}

/// Forgets all that a test has said, unless a trace shows that the changes pass it by.
fn forget_tests(session: &mut Session, original: &Original, tests: &[Test], changes: &Changes) -> Result<()> {
    let mut worth_tracing = Vec::new();
    for (index, (results, test)) in session.tests.iter().zip(tests).enumerate() {
        let enters_no_change = results.entered.as_ref().is_some_and(|entered| !entered.meets(&changes.functions));
        if enters_no_change && is_safe_to_run(results, session) && !changes.are_named_by(test) {
            worth_tracing.push(index);
        }
    }
    let to_trace: Vec<&Test> = worth_tracing.iter().map(|index| &tests[*index]).collect();
    let traces = original.trace(&to_trace, &session.state.project_key)?;
    let mut unaffected = HashSet::new();
    for (index, uses) in worth_tracing.into_iter().zip(traces) {
        if uses.is_some_and(|uses| !changes.are_among(&uses, &tests[index])) {
            unaffected.insert(index);
        }
    }
    tracing::info!("the changes pass {} of {} tests by, whose outcomes are kept", unaffected.len(), tests.len());

    for (_, test) in session.tests.iter_mut().enumerate().filter(|(index, _)| !unaffected.contains(index)) {
        test.column = Column::default();
        test.entered = None;
        if matches!(test.standing, Standing::Flaky | Standing::Skipped) {
            test.standing = Standing::Usable;
        }
    }
    Ok(())
}

/// A disabled case is known to be sound, but a suite's test may have been left out because it hangs.
fn is_safe_to_run(test: &TestResults, session: &Session) -> bool {
    match test.standing {
        Standing::Usable => true,
        Standing::Disabled => session.case(&test.name).is_some_and(|case| case.original.is_ok()),
        _ => false,
    }
}

fn forget_mutants(session: &mut Session, analyses: &Analyses, changes: &Changes) {
    // A mutant may open a file that a string in the code names, even if the original does not. Sources are left out,
    // since a string that names one is there for messages.
    let data_files = changes.files.iter().filter(|path| !snapshot::is_code(path));
    let file_names: HashSet<&str> = data_files.filter_map(|path| path.file_name()?.to_str()).collect();
    let may_read_changes = analyses.iter().any(|analysis| analysis.names_any_of(&file_names));

    let unchanged = unchanged_mutants(session, analyses, changes);
    for (number, entry) in session.entries.iter_mut().enumerate() {
        let is_stale = !unchanged.contains(&entry.mutant.id);
        let may_have_strayed = entry.strays.as_ref().is_none_or(|strays| strays.meets(&changes.functions));
        if is_stale {
            entry.anomalous = false;
        } else if !may_have_strayed && !may_read_changes {
            continue;
        }
        for test in &mut session.tests {
            // An outcome that needed no run follows from the original's run alone.
            if is_stale || test.column.get(number).needed_a_run() {
                test.column.forget(number);
            }
        }
    }
    // An optimiser looks into callees and at every write to a variable, so a proof can depend on any code.
    if !changes.functions.is_empty() || changes.files.iter().any(|path| snapshot::is_code(path)) {
        session.state.proofs.clear();
    }
}

/// The mutants whose own code is known to be what it was.
fn unchanged_mutants(session: &Session, analyses: &Analyses, changes: &Changes) -> HashSet<MutantId> {
    let places = session.basis.places();
    let is_in_unchanged_function = |mutant: &&Mutant| {
        let key = basis::key(&mutant.source.path, &mutant.function);
        places.get(&*key).is_some_and(|place| !changes.functions.has(*place))
    };
    let mutants = session.entries.iter().map(|entry| &entry.mutant);
    let candidates: Vec<&Mutant> = mutants.filter(is_in_unchanged_function).collect();
    analyses.iter().flat_map(|analysis| analysis.covered_by_checksums(&candidates)).collect()
}

/// A mutant none of whose runs is still known has strayed nowhere.
fn forget_strays_of_forgotten_runs(session: &mut Session) {
    let mut has_run = vec![false; session.entries.len()];
    for test in &session.tests {
        for (has_run, outcome) in has_run.iter_mut().zip(test.column.outcomes()) {
            *has_run |= outcome.needed_a_run();
        }
    }
    for (entry, has_run) in session.entries.iter_mut().zip(has_run) {
        if !has_run {
            entry.strays = Some(Functions::default());
        }
    }
}

/// Drops the mutants that were made from an earlier text, and not again.
pub fn drop_outdated(session: &mut Session, root: &Path) {
    // Mutants share their source, so each text is compared with its file only once.
    let mut is_current: HashMap<*const Source, bool> = HashMap::new();
    let mut is_still_there = |source: &Arc<Source>| {
        let compare = || fs::read(root.join(&source.path)).is_ok_and(|text| text == source.text);
        *is_current.entry(Arc::as_ptr(source)).or_insert_with(compare)
    };
    let kept: Vec<bool> =
        session.entries.iter().map(|entry| entry.listed || is_still_there(&entry.mutant.source)).collect();
    let mut in_turn = kept.iter();
    session.entries.retain(|_| in_turn.next() == Some(&true));
    for test in &mut session.tests {
        test.column.retain(&kept);
    }
}
