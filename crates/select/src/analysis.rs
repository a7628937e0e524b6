//! Holds records against the present: which tests must run, and why.

mod decision;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::methods::MethodSet;
use sievert_model::record::{Checksum, Dependency, DependencyKind, Fact, Record, Records, Route, TestOutcome};

pub use self::decision::{ChangedDependency, Decision, Difference, Reason};
use crate::methods::MethodLinks;
use crate::pollution;

/// How many of a test's changed dependencies are named.
const NAMED_CHANGES: usize = 5;

/// Decides on each of `tests` by the records alone. `checksum` is asked once for each fact.
pub fn analyse(
    records: &Records,
    tests: &[String],
    checksum: impl Fn(&Dependency) -> Result<Checksum> + Sync,
) -> Result<Vec<Decision>> {
    let by_name: HashMap<_, _> = records.tests.iter().map(|record| (&record.test, record)).collect();
    let wanted = tests.iter().filter_map(|test| by_name.get(test).copied());
    let differences = differences(records, wanted, checksum)?;

    let decide = |test: &String| match by_name.get(test) {
        Some(record) => decide_by(records, record, &differences),
        None => Decision { reason: Reason::New, ..Decision::skipped(test) },
    };
    let mut decisions: Vec<_> = tests.par_iter().map(decide).collect();

    // Alone, a test that failed on what an earlier one left behind could pass and hide the failure.
    let failed = decisions.iter().filter(|decision| decision.reason.is_earlier_failure());
    let failed = failed.map(|decision| decision.test.clone()).collect();
    select_providers(records, &mut decisions, &failed);
    select_untried(records, &mut decisions);
    Ok(decisions)
}

/// How each of the records' facts differs from the present. Only the facts of the `wanted` records are looked at.
fn differences<'a>(
    records: &Records,
    wanted: impl Iterator<Item = &'a Record>,
    checksum: impl Fn(&Dependency) -> Result<Checksum> + Sync,
) -> Result<Vec<Option<Difference>>> {
    let mut is_wanted = vec![false; records.facts.len()];
    for entry in wanted.flat_map(|record| &record.entries) {
        is_wanted[entry.fact as usize] = true;
    }
    let compare = |(fact, is_wanted): (&Fact, bool)| {
        Ok(if is_wanted { difference(fact, checksum(&fact.dependency)?) } else { None })
    };
    records.facts.par_iter().zip(is_wanted).map(compare).collect()
}

/// `None` if the fact still holds.
fn difference(fact: &Fact, now: Checksum) -> Option<Difference> {
    if fact.dependency.kind == DependencyKind::Untraced {
        return Some(Difference::Unknowable);
    }
    if fact.checksum == now {
        return None;
    }
    // A part of the toolchain is always there, even when it is empty.
    if fact.dependency.kind == DependencyKind::Toolchain {
        return Some(Difference::Changed);
    }
    Some(match (fact.checksum, now) {
        (Checksum::ABSENT, _) => Difference::Appeared,
        (_, Checksum::ABSENT) => Difference::Vanished,
        _ => Difference::Changed,
    })
}

/// An entry of a record that no longer holds.
struct StaleEntry<'a> {
    dependency: &'a Dependency,
    difference: Difference,
    route: &'a Route,
}

fn decide_by(records: &Records, record: &Record, differences: &[Option<Difference>]) -> Decision {
    let mut stale = Vec::new();
    let mut stale_methods = MethodSet::NONE;
    for entry in &record.entries {
        if let Some(difference) = differences[entry.fact as usize] {
            let dependency = &records.facts[entry.fact as usize].dependency;
            stale.push(StaleEntry { dependency, difference, route: &records.routes[entry.route as usize] });
            stale_methods.add(&records.method_sets[entry.users as usize]);
        }
    }
    let is_known_ending = record.outcome == TestOutcome::Passed || record.is_observed_failure;
    let mut decision = Decision {
        is_test: record.outcome != TestOutcome::Empty,
        millis: record.millis,
        methods: record.methods.clone(),
        expected: (is_known_ending && stale.is_empty()).then_some(record.outcome),
        ..Decision::skipped(&record.test)
    };
    match record.outcome {
        TestOutcome::Failed => decision.reason = Reason::Failed,
        TestOutcome::Unfinished => decision.reason = Reason::Unfinished,
        TestOutcome::Passed | TestOutcome::Empty if stale.is_empty() => {}
        TestOutcome::Passed | TestOutcome::Empty => {
            decision.reason = reason_for(stale);
            let needed = MethodLinks::of(record, &records.method_sets).with_providers(&stale_methods);
            decision.skipped_methods = Some(record.methods.each().without(&needed)).filter(|it| !it.is_empty());
        }
    }
    decision
}

fn reason_for(mut stale: Vec<StaleEntry>) -> Reason {
    stale.sort_by_key(|entry| (rank_as_explanation(entry.route), entry.dependency));
    stale.dedup_by_key(|entry| &entry.dependency.name);
    let named = stale.iter().take(NAMED_CHANGES).map(|entry| ChangedDependency {
        dependency: entry.dependency.clone(),
        difference: entry.difference,
        route: entry.route.clone(),
    });
    Reason::Changed {
        changes: named.collect(),
        count: stale.len(),
        direct: stale.iter().filter(|entry| *entry.route == Route::Direct).count(),
    }
}

/// The lowest comes first. A new toolchain explains more than the code that it compiled anew, and the test's own use of
/// something explains more than another's.
fn rank_as_explanation(route: &Route) -> u8 {
    match route {
        Route::Launch => 0,
        Route::Direct => 1,
        _ => 2,
    }
}

/// Selects every test. Those that are selected already keep their reasons.
pub(crate) fn select_all(decisions: &mut [Decision], cause: &str) {
    for decision in decisions {
        decision.select(Reason::Forced(cause.into()));
    }
}

/// Selects both tests of each untried pair, with all that they inherit from.
pub(crate) fn select_untried(records: &Records, decisions: &mut [Decision]) {
    let mut partners = BTreeMap::new();
    for pair in pollution::untried_among(records, decisions) {
        partners.entry(pair.reader.clone()).or_insert(pair.writer.clone());
        partners.entry(pair.writer).or_insert(pair.reader);
    }
    for decision in decisions.iter_mut() {
        if let Some(partner) = partners.get(&decision.test) {
            decision.select(Reason::Untried(partner.clone()));
        }
    }
    select_providers(records, decisions, &partners.into_keys().collect());
}

/// Selects the tests that `heirs` inherit from, directly or not.
fn select_providers(records: &Records, decisions: &mut [Decision], heirs: &BTreeSet<String>) {
    let heirs = records.tests.iter().filter(|record| heirs.contains(&record.test));
    // Each record whose providers are still to be visited comes with the heir from which the search reached it.
    let mut pending: Vec<_> = heirs.map(|record| (record, &record.test)).collect();
    let mut needed_by = BTreeMap::new();
    while let Some((record, heir)) = pending.pop() {
        for &provider in &record.providers {
            let provider = &records.tests[provider as usize];
            let is_new = needed_by.insert(&provider.test, heir).is_none();
            if is_new {
                pending.push((provider, heir));
            }
        }
    }
    for decision in decisions {
        if let Some(&heir) = needed_by.get(&decision.test) {
            decision.select(Reason::NeededBy(heir.clone()));
        }
    }
}
