//! The first step: which tests of a suite run, and in what order.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use sievert_model::record::{Checksum, Dependency, Records, Suite};

use super::shelves::{Keys, SuiteShelves};
use super::{SuitePlan, store};
use crate::analysis::{self, Decision, Reason};
use crate::present::Present;
use crate::recall::{self, Recollection};
use crate::runner::{Runner, Sharing};
use crate::shards::Part;
use crate::{order, pollution};

/// The cause for which a test runs that the user has exempted from selection.
pub const ALWAYS_RUNS: &str = "the settings say that it always runs";

/// Plans the first round of a suite. Whatever goes wrong, the plan is to run every test, with a warning.
pub fn analyse(runner: &impl Runner, suite: &Suite) -> SuitePlan {
    try_analyse(runner, suite)
        .unwrap_or_else(|error| SuitePlan::after_error(suite.clone(), &runner.tests().unwrap_or_default(), &error))
}

/// As [`analyse`], for a caller that runs no test and would rather have the error.
pub fn try_analyse(runner: &impl Runner, suite: &Suite) -> Result<SuitePlan> {
    let started = Instant::now();
    let setup = runner.setup();
    let manner = runner.manner();
    let mut plan = SuitePlan::new(suite.clone(), Vec::new());
    let mut records = store::records(setup, suite)?;
    let present = Present::new(runner.checksums()?);
    let roll = Roll::new(runner, suite, &records)?;

    let recollection = recall(runner, &mut records, &roll.own, &present, &mut plan)?;
    plan.decisions = decide(runner, &records, &roll, &present)?;
    for decision in plan.decisions.iter_mut().filter(|it| recollection.failed_before.contains(&it.test)) {
        decision.reason = Reason::FailedBefore;
    }
    runner.select_prerequisites(&mut plan.decisions)?;

    if let Some(cause) = &manner.needs_every_test {
        if plan.skips_anything() {
            plan.warn_of_full_run(cause);
        }
        analysis::select_all(&mut plan.decisions, cause);
    }
    if setup.options.shadow && !setup.dry {
        plan.shadow = Some(plan.decisions.clone());
        analysis::select_all(&mut plan.decisions, "selection is only shadowed");
        runner.select_prerequisites(&mut plan.decisions)?;
    }

    // Tests that are to be tried on each other's state must meet as they would in a full run.
    plan.needs_one_process = !pollution::untried_among(&records, &plan.decisions).is_empty();
    let keeps_runners_order = setup.options.keep_order
        || manner.has_own_order
        || manner.needs_every_test.is_some()
        || plan.shadow.is_some()
        || plan.needs_one_process;
    // Tests that share nothing are put in order later, in one queue with those of other suites.
    if !keeps_runners_order && manner.sharing != Sharing::Nothing {
        plan.order = order::of_one_process(&plan.decisions, &records);
    }

    // The run is collected on top of the records that it was planned by.
    let replaced = recollection.replaced;
    if replaced.is_some() && !setup.dry {
        store::update(setup, suite, move |stored, _| {
            ensure!(Some(stored) == replaced, "another run has changed the records meanwhile");
            Ok(records)
        })?;
    } else {
        // Freeing the records of a large suite takes a while, and nothing needs to wait for that.
        rayon::spawn(move || drop((records, replaced)));
    }
    plan.own_millis = started.elapsed().as_millis() as u64;
    plan.log();
    Ok(plan)
}

/// Replaces records with better ones from the histories. Trouble with those is added to the plan's warnings.
fn recall<F: Fn(&Dependency) -> Result<Checksum> + Sync>(
    runner: &impl Runner,
    records: &mut Records,
    tests: &[String],
    present: &Present<F>,
    plan: &mut SuitePlan,
) -> Result<Recollection> {
    let keys = Keys::new(runner, &plan.suite)?;
    let share = runner.setup().share()?;
    let recollection = store::with_store(&runner.setup().store_dir, |store| {
        let shelves = SuiteShelves { keys, store, share: share.as_ref(), damage: RefCell::default() };
        let recollection = recall::recall(records, tests, present, &shelves, |state| runner.carries_over(state))?;
        if let Some(error) = shelves.damage.take() {
            plan.warnings.push(format!("some earlier records in the store are not used: {error:#}"));
        }
        Ok(recollection)
    })?;
    plan.warnings.extend(share.and_then(|share| share.trouble()));
    Ok(recollection)
}

/// The tests of a suite, in the runner's order.
struct Roll {
    all: Vec<String>,
    /// Those of this shard.
    own: Vec<String>,
}

impl Roll {
    fn new(runner: &impl Runner, suite: &Suite, records: &Records) -> Result<Self> {
        let all = runner.tests().unwrap_or_else(|| recorded_tests(records));
        let mut own = all.clone();
        // A build tool runs the tests that are asked for by name, whatever it is told to leave out.
        if let Some(part) = Part::of(runner.setup())?
            && !runner.manner().is_filtered
        {
            own.retain(|test| part.has(&suite.module, test));
        }
        Ok(Self { all, own })
    }
}

/// Decides on each test by its record as it is stored, and by the settings, but not yet by what other tests need.
pub(super) fn decide_on_each(runner: &impl Runner, suite: &Suite) -> Result<Vec<Decision>> {
    let records = store::records(runner.setup(), suite)?;
    decide(runner, &records, &Roll::new(runner, suite, &records)?, &Present::new(runner.checksums()?))
}

fn decide<F: Fn(&Dependency) -> Result<Checksum> + Sync>(
    runner: &impl Runner,
    records: &Records,
    roll: &Roll,
    present: &Present<F>,
) -> Result<Vec<Decision>> {
    let options = &runner.setup().options;
    let manner = runner.manner();
    let always_run = options.patterns()?.always_run;
    let own = analysis::analyse(records, &roll.own, |dependency| present.checksum(dependency))?;
    let mut own: HashMap<&String, Decision> = roll.own.iter().zip(own).collect();
    let elsewhere = |test: &str| Decision { reason: Reason::Elsewhere, ..Decision::skipped(test) };
    let mut decisions: Vec<_> =
        roll.all.iter().map(|test| own.remove(test).unwrap_or_else(|| elsewhere(test))).collect();

    if options.all {
        analysis::select_all(&mut decisions, "every test was asked for");
    }
    if manner.is_filtered || manner.is_partial {
        analysis::select_all(&mut decisions, "the command asks for tests by name");
    }
    for decision in &mut decisions {
        if always_run.is_match(&decision.test) {
            decision.select(Reason::Forced(ALWAYS_RUNS.into()));
        }
        if !options.selects_methods() {
            decision.skipped_methods = None;
        }
    }
    runner.refine(records, &mut decisions)?;
    Ok(decisions)
}

fn recorded_tests(records: &Records) -> Vec<String> {
    let mut tests: Vec<_> = records.tests.iter().map(|record| record.test.clone()).collect();
    tests.sort();
    tests
}
