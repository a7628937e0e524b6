//! Runs only the affected cases of a slow test program, where the others can share no state with them.
//!
//! A case whose [footprint](crate::images::Footprint) is nothing runs alone, and has a record of its own. Those that
//! use variables run together, in their order, and have one record. Anything else leaves the test to be run whole, and
//! so does any failure: only the whole test fails.

mod case_run;
mod kept;

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use sievert_model::test::{Convention, Oracle, Test};
use sievert_project::case_filters::{self, CaseFilter, FILTERS};
use sievert_sys::interrupt;

use self::case_run::CaseRun;
use super::execute::Round;
use super::recorder::Recorder;
use crate::analysis::Reason;
use crate::driver::TestPosition;

/// A quicker test is not worth listing.
const SLOW_MILLIS: u64 = 1000;

/// Returns the tests of `queue` that must still run whole.
pub(super) fn run(round: &Round, queue: &[TestPosition], recorder: &mut Recorder) -> Vec<TestPosition> {
    let candidates: Vec<_> =
        queue.iter().filter_map(|&position| Some((position, filter_of(round, position)?))).collect();
    let is_parallel = candidates.iter().all(|(position, _)| may_run_beside_others(round, *position));
    let threads = if is_parallel { round.parallelism.jobs } else { 1 };
    let next = AtomicUsize::new(0);
    let mut passed = HashSet::new();
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for _ in 0..threads.min(candidates.len()) {
            let (sender, next, candidates) = (sender.clone(), &next, &candidates);
            scope.spawn(move || {
                while let Some(&(position, filter)) = candidates.get(next.fetch_add(1, Ordering::Relaxed)) {
                    match CaseRun::new(round, position, filter).and_then(CaseRun::run_affected) {
                        Ok(ended) => sender.send(ended).expect("the receiver outlives the threads"),
                        Err(why) => tracing::info!(
                            "{} runs whole: {why:#}",
                            round.suites[position.suite].test(position.test).name
                        ),
                    }
                }
            });
        }
        // The results end when the last thread drops its sender.
        drop(sender);
        for (result, seen) in results {
            passed.insert(result.position);
            recorder.record(result.position, seen);
            recorder.report(result);
            recorder.save_if_due();
        }
    });
    queue.iter().copied().filter(|position| !passed.contains(position)).collect()
}

fn may_run_beside_others(round: &Round, position: TestPosition) -> bool {
    let suite = &round.suites[position.suite];
    match &suite.harness {
        Some(harness) => round.parallelism.is_explicit || harness.is_parallel_by_default(),
        None => !suite.tests[position.test].is_serial,
    }
}

/// The filter of a test whose cases may be run apart.
fn filter_of(round: &Round, position: TestPosition) -> Option<&'static CaseFilter> {
    let suite = &round.suites[position.suite];
    let decision = &suite.plan.decisions[position.test];
    let test = suite.test(position.test);
    let is_wanted = round.is_traced() && !round.world.setup().options.whole_programs && !interrupt::requested();
    let is_worth_it = matches!(decision.reason, Reason::Changed { .. }) && decision.millis >= SLOW_MILLIS;
    if !is_wanted || !is_worth_it || !stands_by_itself(test) {
        return None;
    }
    let mut filters = case_filters::possible_for(&test.step.invocation).into_iter().map(|position| &FILTERS[position]);
    filters.find(|filter| !filter.own_names.is_empty())
}

/// Whether its command and exit status are all there is to it.
fn stands_by_itself(test: &Test) -> bool {
    let Oracle::Suite(rules) = &test.step.oracle else { return false };
    let judges_output = matches!(&rules.convention, Convention::CTest(rules) if !rules.fail.is_empty());
    let is_in_doubt = test.registration.as_ref().is_some_and(|registration| registration.doubt.is_some());
    test.step.oracle.goes_by_status()
        && !judges_output
        && !is_in_doubt
        && test.setup.is_empty()
        && test.cleanup.is_empty()
}
