//! The step after a run: what it touched becomes records. Whatever goes wrong, no pass is recorded and no failure is
//! lost.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Instant;

use anyhow::{Result, bail};
use sievert_model::record::{Records, TestOutcome};

use super::findings::Gap;
use super::shelves::{self, Keys};
use super::{Findings, SuitePlan, shadow, store};
use crate::analysis::{self, Decision};
use crate::collection::Collection;
use crate::pollution::{self, Turn};
use crate::runner::{Manner, RunOutcomes, Runner, Sharing, Touched};

type Failures = BTreeMap<String, TestOutcome>;

/// Records a run of the plan's tests, and notes in `findings` what it leaves open.
///
/// If the tests share nothing, a round may be collected in several parts. An error says why the passes were not
/// recorded. It is for a warning, since those tests only have to run again.
pub fn collect<R: Runner>(runner: &R, plan: &SuitePlan, run: &R::Run, findings: &mut Findings) -> Result<()> {
    let started = Instant::now();
    let manner = runner.manner();
    let outcomes = runner.outcomes(run);
    findings.was_cut_short |= outcomes.by_test.values().any(|&outcome| outcome == TestOutcome::Unfinished);
    let failures = failures_to_record(&outcomes, findings, &manner);

    let recorded = record(runner, plan, run, &outcomes, &failures, findings);
    findings.own_millis += started.elapsed().as_millis() as u64;
    match recorded {
        Ok(None) => Ok(()),
        Ok(gap) => {
            findings.gap = gap;
            Ok(())
        }
        Err(error) => {
            findings.may_lack_failures = true;
            if manner.sharing != Sharing::Nothing {
                findings.gap = Some(Gap::Unobserved);
            }
            record_failures(runner, plan, &failures)?;
            Err(error)
        }
    }
}

/// The tests that the next run must not skip, whatever else is recorded.
fn failures_to_record(outcomes: &RunOutcomes, findings: &Findings, manner: &Manner) -> Failures {
    let mut failures = outcomes.by_test.clone();
    failures.retain(|_, outcome| outcome.is_failure());
    // A pass at the second try does not undo a failure. One that is on record already keeps what is known of its cause.
    let is_due = |test: &&String| outcomes.by_test.contains_key(*test) || findings.may_lack_failures;
    for test in findings.failed_tests().filter(is_due) {
        failures.entry(test.clone()).or_insert(TestOutcome::Failed);
    }
    // The trouble may be any test's, so their earlier records must not let the next run skip them, and pass.
    if outcomes.doubt.is_some() && !manner.stops_at_failure {
        for test in outcomes.by_test.keys() {
            failures.entry(test.clone()).or_insert(TestOutcome::Unfinished);
        }
    }
    failures
}

/// Records all that the run shows, and returns what it leaves open.
fn record<R: Runner>(
    runner: &R,
    plan: &SuitePlan,
    run: &R::Run,
    outcomes: &RunOutcomes,
    failures: &Failures,
    findings: &mut Findings,
) -> Result<Option<Gap>> {
    if let Some(doubt) = &outcomes.doubt {
        bail!("{doubt}");
    }
    if !runner.setup().options.no_collect
        && let Some(touched) = runner.touched(run)?
    {
        return record_touched(runner, plan, touched, failures, findings);
    }
    record_failures(runner, plan, failures)?;
    Ok(None)
}

/// Marks tests as failed, and leaves the rest of their records as it is.
fn record_failures(runner: &impl Runner, plan: &SuitePlan, failures: &Failures) -> Result<()> {
    if failures.is_empty() {
        return Ok(());
    }
    tracing::debug!("{}: recording {} failures and no pass", plan.suite, failures.len());
    let collection = Collection { failures: failures.clone(), ..Collection::default() };
    store::update(runner.setup(), &plan.suite, |old, _| Ok(collection.apply(old, |_| true)))
}

fn record_touched(
    runner: &impl Runner,
    plan: &SuitePlan,
    touched: Touched,
    failures: &Failures,
    findings: &mut Findings,
) -> Result<Option<Gap>> {
    tracing::debug!("{}: recording {} runs of tests", plan.suite, touched.observations.tests.len());
    let manner = runner.manner();
    let keys = Keys::new(runner, &plan.suite)?;
    let turns = turns(plan, &manner, &touched);
    let mut collection = Collection {
        observations: touched.observations,
        facts: touched.facts,
        failures: failures.clone(),
        isolated: manner.sharing != Sharing::Process,
        renewed: touched.renewed,
    };
    let mut gap = None;
    store::update(runner.setup(), &plan.suite, |mut old, histories| {
        let records = if manner.sharing == Sharing::Nothing {
            collection.apply(old, touched.exists)
        } else {
            if let Some(shadow) = plan.shadow.as_ref().filter(|_| !failures.is_empty()) {
                findings.shadowed_follow_up = shadow::further_round(runner, shadow, &mut collection, old.clone());
            }
            let has_lost_records = lacks_a_skipped_test(&old, plan);
            let before = pollution::Before::take(&mut old);
            let mut records = collection.apply(old, touched.exists);
            before.note_untried(&mut records, &turns, |state| runner.carries_over(state));
            gap = if has_lost_records { Some(Gap::Unobserved) } else { untried_pairs(runner, plan, &records) };
            records
        };
        let ran = collection.observations.tests.iter().map(|observation| &observation.test).collect();
        shelves::keep(runner, &keys, &records, &ran, histories)?;
        Ok(records)
    })?;
    for observation in &collection.observations.tests {
        findings.note_methods(observation);
    }
    Ok(gap)
}

/// Whether the store has been damaged or emptied since the analysis.
fn lacks_a_skipped_test(records: &Records, plan: &SuitePlan) -> bool {
    let recorded: HashSet<_> = records.tests.iter().map(|record| &record.test).collect();
    plan.skipped().any(|decision| !recorded.contains(&decision.test))
}

/// The turn of each test that had the whole of one.
fn turns(plan: &SuitePlan, manner: &Manner, touched: &Touched) -> HashMap<String, Turn> {
    let order = if plan.is_estimate { &[] } else { plan.order.as_slice() };
    let mut groups = HashMap::new();
    for (group, tests) in (1..).zip(order) {
        groups.extend(tests.iter().map(|test| (test, group)));
    }
    let is_full_run = plan.is_estimate || order.is_empty() && !plan.skips_a_test();
    // In these rounds the tests are as close to each other as they can ever be, whatever processes they had.
    let counts_as_one_process = is_full_run || plan.needs_one_process || manner.sharing != Sharing::Process;
    let turn = |test: &String, process: usize| Turn {
        process: if counts_as_one_process { 0 } else { process },
        group: groups.get(test).copied().unwrap_or(0),
    };

    let mut turns = HashMap::new();
    // A test that had its chance to run, and did not, meets no other in a full run either.
    if counts_as_one_process && touched.is_complete && !manner.is_filtered {
        turns.extend(plan.selected().map(|test| (test.clone(), turn(test, 0))));
    }
    for observation in &touched.observations.tests {
        if observation.outcome != TestOutcome::Unfinished {
            turns.insert(observation.test.clone(), turn(&observation.test, observation.process));
        }
    }
    for observation in touched.observations.tests.iter().filter(|it| it.skipped_methods().is_some()) {
        turns.remove(&observation.test);
    }
    turns
}

/// The pairs of tests that are left to try, by the records as this round has made them.
fn untried_pairs(runner: &impl Runner, plan: &SuitePlan, records: &Records) -> Option<Gap> {
    // A command that asks for tests by name gets no others. The pairs wait for one that does not.
    if runner.manner().is_filtered {
        return None;
    }
    let mut decisions = all_skipped(runner, plan, records);
    let example = pollution::untried_among(records, &decisions).into_iter().next()?;
    analysis::select_untried(records, &mut decisions);
    Some(Gap::Untried { example, decisions })
}

/// A decision to skip each test that a further round could have.
fn all_skipped(runner: &impl Runner, plan: &SuitePlan, records: &Records) -> Vec<Decision> {
    let mut decisions = BTreeMap::new();
    for Decision { test, .. } in &plan.decisions {
        decisions.insert(test, Decision { is_test: false, ..Decision::skipped(test) });
    }
    let lists_no_tests = runner.tests().is_none();
    for record in &records.tests {
        if lists_no_tests || decisions.contains_key(&record.test) {
            let is_test = record.outcome != TestOutcome::Empty;
            let methods = record.methods.clone();
            let decision = Decision { is_test, millis: record.millis, methods, ..Decision::skipped(&record.test) };
            decisions.insert(&record.test, decision);
        }
    }
    for decision in plan.decisions.iter().filter(|decision| decision.is_elsewhere()) {
        decisions.insert(&decision.test, decision.clone());
    }
    decisions.into_values().collect()
}
