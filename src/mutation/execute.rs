//! Runs the pairs of mutant and test that are not yet known, each on the fastest engine that can take it.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;

use super::analysis::Analysis;
use super::baseline::{self, Expectations};
use super::campaign::Goal;
use super::crew::{Crew, Job};
use super::schema_build::{self, Inputs, Schemata};
use super::{rebuild, schemata};
use crate::c::schema::host::Placement;
use crate::model::event::Event;
use crate::model::options::Engine;
use crate::model::session::Standing;
use crate::project::workspace::Plain;

/// Returns how long the runs that are left would take.
pub fn run(
    job: &Job,
    plain: &Plain,
    analysis: &Analysis,
    placements: &[Option<Placement>],
    goal: Goal,
) -> Result<Duration> {
    let schemata = match job.execution.engine.unwrap_or_default() {
        Engine::Auto => {
            let session = &job.ledger().session;
            schema_build::build(&Inputs { workspace: job.workspace, plain, analysis, session, placements }, job.events)?
        }
        Engine::Rebuild => None,
    };
    execute(job, plain, analysis, schemata.as_ref(), goal)
}

/// The default engine takes all that it can, and the rebuild engine the rest.
fn execute(job: &Job, plain: &Plain, analysis: &Analysis, schemata: Option<&Schemata>, goal: Goal) -> Result<Duration> {
    let mut estimate = Duration::ZERO;
    if let Some(schemata) = schemata {
        (job.events)(Event::Stage("Running the tests unmutated".into()));
        let expected = expectations(job)?;
        let mut engine = schemata::Engine::start(job, schemata)?;
        loop {
            let failed = engine.calibrate(&expected)?;
            explain_failures(job, &failed)?;
            if goal == Goal::Estimate {
                estimate = engine.estimate();
                break;
            } else if !engine.run()? {
                break;
            }
        }
    }
    let is_alone = |mutant: usize| schemata.is_none_or(|schemata| schemata.wiring[mutant].is_none());
    while job.ledger().pending().any(|mutant| goal == Goal::Run || is_alone(mutant)) {
        let engine = rebuild::Engine::start(job, plain, analysis)?;
        if goal == Goal::Estimate {
            return Ok(estimate + engine.estimate(is_alone));
        } else if !engine.run()? {
            break;
        }
    }
    Ok(estimate)
}

/// Runs `tests` once on the project's own build, where a failure is the project's.
fn run_on_plain(job: &Job, tests: &[usize]) -> Result<Expectations> {
    let expected = Mutex::new(Expectations::new());
    if !tests.is_empty() {
        let mut crew = Crew::start(job, "plain", tests.len(), None, Vec::new())?;
        let failed = baseline::run(job, &mut crew, tests, &Expectations::new(), 1, |test, profile, _| {
            expected.lock().expect("no thread panicked").extend(profile.expected.map(|expected| (test, expected)));
        })?;
        baseline::check(job, &failed)?;
    }
    Ok(expected.into_inner().expect("no thread panicked"))
}

/// A case expects what the project's own build prints, so a schema that behaved otherwise would be found out.
fn expectations(job: &Job) -> Result<Expectations> {
    let pending: Vec<usize> = job.ledger().pending().collect();
    let mut cases = job.ledger().tests_needed(&pending);
    cases.retain(|test| job.tests[*test].is_case());
    run_on_plain(job, &cases)
}

/// Tests that fail on the schema build either fail anyway, or are left to the rebuild engine.
fn explain_failures(job: &Job, failed: &[usize]) -> Result<()> {
    run_on_plain(job, failed)?;
    let names: Vec<&str> = failed
        .iter()
        .filter(|test| job.ledger().session.tests[**test].standing == Standing::Usable)
        .map(|test| job.tests[*test].name.as_str())
        .collect();
    if !names.is_empty() {
        (job.events)(Event::Warning(format!(
            "these tests behave otherwise when all mutants are compiled in, so they get each mutant built alone, which is much slower: {}\n\
             help: the usual cause is undefined behaviour, such as reading an unset variable; --skip-test leaves a test out",
            names.join(", ")
        )));
    }
    Ok(())
}
