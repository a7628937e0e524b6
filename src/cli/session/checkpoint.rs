//! `sievert session save` and `sievert session restore`.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use sievert_model::case::Case;
use sievert_model::failure::Failure;
use sievert_model::mutant::MutantId;
use sievert_model::session::{Entry, Marks, Session, TestResults};
use sievert_mutate::equivalents::{self, Equivalents};
use sievert_report::counted;
use sievert_store::checkpoint_name;

use crate::cli::open_session::{OpenSession, UNDO, check_name};

pub fn save(mut open: OpenSession, checkpoint: &str) -> Result<String> {
    check_name(checkpoint)?;
    let name = open.session.name.clone();
    let existed = open.store.checkpoint_names(&name)?.iter().any(|known| known == checkpoint);
    open.checkpoint(checkpoint)?;
    let remark = if existed { ", in place of the earlier one" } else { "" };
    Ok(format!("Saved `{name}` as its checkpoint `{checkpoint}`{remark}"))
}

pub fn restore(mut open: OpenSession, checkpoint: &str) -> Result<String> {
    let name = open.session.name.clone();
    let Some(mut saved) = open.store.load(&checkpoint_name(&name, checkpoint))? else {
        let known = open.store.checkpoint_names(&name)?;
        let mut failure = Failure::unknown("checkpoint", checkpoint, known.iter().map(String::as_str));
        if known.is_empty() {
            failure = failure.help("`sievert session save` makes one");
        }
        return Err(failure.into());
    };
    // A second restore must not replace the work that the first one put aside.
    if holds_same_work(&open.session, &saved) {
        return Ok(format!("Restored `{name}` to its checkpoint `{checkpoint}`, which changed nothing"));
    }
    open.checkpoint(UNDO)?;
    let remark = restore_marks(&open, &mut saved)?;
    saved.name.clone_from(&name);
    open.session = saved;
    open.save_with_mutants()?;
    Ok(format!("Restored `{name}` to its checkpoint `{checkpoint}`{remark}"))
}

/// Whether they have the same settings, cases, mutants, outcomes and marks.
fn holds_same_work(a: &Session, b: &Session) -> bool {
    fn case(case: &Case) -> impl PartialEq {
        (case.number, &case.input, &case.label, case.enabled)
    }
    fn mutant(entry: &Entry) -> impl PartialEq {
        (entry.mutant.id, entry.listed, entry.active, entry.anomalous)
    }
    fn test(test: &TestResults) -> impl PartialEq {
        (&test.name, &test.key, test.standing, test.column.encode())
    }
    a.state.defaults == b.state.defaults
        && a.state.latest == b.state.latest
        && a.state.judged_by == b.state.judged_by
        && a.state.recipes == b.state.recipes
        && a.state.project_key == b.state.project_key
        && a.state.proofs == b.state.proofs
        && a.marks() == b.marks()
        && a.cases.iter().map(case).eq(b.cases.iter().map(case))
        && a.entries.iter().map(mutant).eq(b.entries.iter().map(mutant))
        && a.tests.iter().map(test).eq(b.tests.iter().map(test))
}

/// Makes the marks of the checkpoint `saved` hold again, and returns a remark on how.
///
/// The equivalents file is shared with other test sessions and other people. So a mark in it is changed only if this
/// test session has edited it and no other has its mutant. Any other difference is kept in the test session itself.
fn restore_marks(open: &OpenSession, saved: &mut Session) -> Result<String> {
    let wanted: Marks = std::mem::take(&mut saved.state.marks);
    let in_file = &open.session.shared_marks;
    saved.state.edited_marks.extend(&open.session.state.edited_marks);
    saved.state.ignored_marks = BTreeSet::new();
    let of_others = if saved.state.edited_marks.is_empty() { HashSet::new() } else { mutants_of_others(open)? };

    let mut file = Equivalents::load(&open.context.root)?;
    for mutant in saved.entries.iter().map(|entry| &entry.mutant) {
        let id = mutant.id;
        if wanted.get(&id) == in_file.get(&id) {
            continue;
        }
        if saved.state.edited_marks.contains(&id) && !of_others.contains(&id) {
            match wanted.get(&id) {
                Some(reason) => file.mark(mutant, reason),
                None => file.unmark(id),
            }
            continue;
        }
        if in_file.contains_key(&id) {
            saved.state.ignored_marks.insert(id);
        }
        if let Some(reason) = wanted.get(&id) {
            saved.state.marks.insert(id, reason.clone());
        }
    }

    let mut remark = String::new();
    if file.marks() != *in_file {
        file.save()?;
        remark += &format!(", with its marks in {}", equivalents::FILE_NAME);
    }
    if !saved.state.ignored_marks.is_empty() {
        let marks = counted(saved.state.ignored_marks.len(), "later mark");
        remark += &format!("; {} keeps {marks} for others, which it ignores", equivalents::FILE_NAME);
    }
    Ok(remark)
}

fn mutants_of_others(open: &OpenSession) -> Result<HashSet<MutantId>> {
    let mut ids = HashSet::new();
    for name in open.store.session_names()? {
        if name == open.session.name {
            continue;
        }
        if let Some(other) = open.store.load(&name)? {
            ids.extend(other.entries.iter().map(|entry| entry.mutant.id));
        }
    }
    Ok(ids)
}
