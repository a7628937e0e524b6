//! The first step: which tests of a suite run, and in what order.

use anyhow::Result;
use sievert_model::record::{Records, Suite};

use super::{SuitePlan, store};
use crate::analysis::{self, Decision, Reason};
use crate::runner::{Runner, Sharing};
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
    let manner = runner.manner();
    let records = store::records(runner.setup(), suite)?;
    let mut plan = SuitePlan::new(suite.clone(), decide_on_each(runner, &records)?);
    runner.select_prerequisites(&mut plan.decisions)?;

    if let Some(cause) = &manner.needs_every_test {
        if plan.skips_a_test() {
            plan.warn_of_full_run(cause);
        }
        analysis::select_all(&mut plan.decisions, cause);
    }

    // Tests that are to be tried on each other's state must meet as they would in a full run.
    plan.needs_one_process = !pollution::untried_among(&records, &plan.decisions).is_empty();
    let keeps_runners_order = runner.setup().options.keep_order
        || manner.has_own_order
        || manner.needs_every_test.is_some()
        || plan.needs_one_process;
    // Tests that share nothing are put in order later, in one queue with those of other suites.
    if !keeps_runners_order && manner.sharing != Sharing::Nothing {
        plan.order = order::of_one_process(&plan.decisions, &records);
    }
    plan.log();
    Ok(plan)
}

/// Decides on each test by its record and the settings, but not yet by what other tests need.
pub(super) fn decide_on_each(runner: &impl Runner, records: &Records) -> Result<Vec<Decision>> {
    let options = &runner.setup().options;
    let manner = runner.manner();
    let always_run = options.patterns()?.always_run;
    let tests = runner.tests().unwrap_or_else(|| recorded_tests(records));
    let mut decisions = analysis::analyse(records, &tests, runner.checksums()?)?;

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
    }
    runner.refine(records, &mut decisions)?;
    Ok(decisions)
}

fn recorded_tests(records: &Records) -> Vec<String> {
    let mut tests: Vec<_> = records.tests.iter().map(|record| record.test.clone()).collect();
    tests.sort();
    tests
}
