//! What selection would have made of a run in which every test ran.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;

use sievert_model::record::Records;
use sievert_model::stats::Shadow;

use super::{Findings, SuitePlan};
use crate::analysis::{self, Decision, Reason};
use crate::collection::Collection;
use crate::pollution::Before;
use crate::runner::Runner;

/// The tests that a further round would have run, had only those of `decisions` run first.
pub(super) fn further_round(
    runner: &impl Runner,
    decisions: &[Decision],
    collection: &mut Collection,
    mut records: Records,
) -> BTreeSet<String> {
    let selected: HashSet<_> = decisions.iter().filter(|it| it.is_selected()).map(|it| &it.test).collect();
    let of_selected = collection.observations.tests.iter().filter(|it| selected.contains(&it.test)).cloned().collect();
    let of_all = mem::replace(&mut collection.observations.tests, of_selected);
    let before = Before::take(&mut records);
    let mut records = collection.apply(records, |_| true);
    collection.observations.tests = of_all;

    before.note_untried(&mut records, &HashMap::new(), |state| runner.carries_over(state));
    let own = decisions.iter().filter(|decision| !decision.is_elsewhere());
    let mut next: Vec<_> = own.map(|decision| Decision::skipped(&decision.test)).collect();
    analysis::select_untried(&records, &mut next);
    next.into_iter().filter(Decision::is_selected).map(|decision| decision.test).collect()
}

/// Holds the `decisions` that were not carried out against how the tests ended.
pub(super) fn judge(plan: &SuitePlan, decisions: &[Decision], findings: &Findings) -> Shadow {
    let mut shadow = Shadow::default();
    for decision in decisions.iter().filter(|it| it.is_test && !findings.shadowed_follow_up.contains(&it.test)) {
        let test = &decision.test;
        if decision.reason == Reason::Unaffected {
            shadow.skipped += 1;
            shadow.saved_millis += findings.millis_of(test).unwrap_or(decision.millis);
            if findings.has_failed(test) {
                shadow.missed.push(plan.qualified(test));
            }
        }
        shadow.saved_millis += decision.millis_of_skipped_methods();
        for method in decision.names_of_skipped_methods() {
            shadow.skipped_methods += 1;
            if findings.has_failed_method(test, method) {
                shadow.missed.push(plan.qualified(&format!("{test}#{method}")));
            }
        }
    }
    shadow
}
