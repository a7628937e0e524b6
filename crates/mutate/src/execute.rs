//! Runs the pairs of mutant and test that are not yet known, each on the fastest engine that can take it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;

use super::analysis::Analysis;
use super::baseline::{self, Expectations};
use super::campaign::Goal;
use super::crew::{Crew, Job};
use super::layout::{self, Schemata};
use super::schema_build::{self, Inputs};
use super::worker::protocol::MISSED_BODY;
use super::{bypass, fidelity, rebuild, schemata};
use sievert_lang_c::schema::host::Placement;
use sievert_model::event::Event;
use sievert_model::mutant::Mutant;
use sievert_model::options::{Engine, Technique};
use sievert_model::session::Standing;
use sievert_project::workspace::Plain;

/// The default engine takes all that it can, and the rebuild engine the rest. Returns how long the runs that are left
/// would take.
pub fn run(
    job: &Job,
    plain: &Plain,
    analysis: &Analysis,
    placements: &[Option<Placement>],
    goal: Goal,
) -> Result<Duration> {
    let bypasses = bypass::files(job.workspace, analysis)?;
    bypass::check_links(job.workspace, &plain.compiles, &bypasses)?;
    let mutants: Vec<Mutant> = job.ledger().session.entries.iter().map(|entry| entry.mutant.clone()).collect();
    let placed =
        mutants.iter().enumerate().filter_map(|(number, mutant)| Some((number, mutant, placements[number].as_ref()?)));
    let rounds = layout::rounds(placed.filter(|_| job.execution.engine.unwrap_or_default() == Engine::Auto));
    let (mut estimate, mut is_alone) = (Duration::ZERO, vec![true; mutants.len()]);
    let is_whole = !job.execution.uses(Technique::Pruning);
    let mut inputs = Inputs { workspace: job.workspace, plain, analysis, mutants: &[], count: mutants.len(), is_whole };
    // A test that turns out to be flaky revives the mutants of earlier rounds, so all start again.
    let mut next = 0;
    while let Some(round) = rounds.get(next) {
        (next, inputs.mutants) = (next + 1, round);
        let usable = job.ledger().session.usable_tests().count();
        if !round.iter().any(|(number, ..)| job.ledger().is_pending(*number)) {
            continue;
        }
        let Some(schemata) = schema_build::build(&inputs, job.events)? else { continue };
        round.iter().for_each(|(number, ..)| is_alone[*number] = schemata.wiring[*number].is_none());
        match run_round(job, plain, &schemata, &bypasses, goal) {
            Err(error) if error.to_string() == MISSED_BODY && !inputs.is_whole => {
                (next, inputs.is_whole) = (next - 1, true)
            }
            Ok(_) if goal == Goal::Run && next > 1 && job.ledger().session.usable_tests().count() < usable => next = 0,
            left => estimate += left?,
        }
    }
    while job.ledger().pending().any(|mutant| goal == Goal::Run || is_alone[mutant]) {
        let engine = rebuild::Engine::start(job, plain, analysis, &bypasses)?;
        if goal == Goal::Estimate {
            return Ok(estimate + engine.estimate(|mutant| is_alone[mutant]));
        } else if !engine.run()? {
            break;
        }
    }
    Ok(estimate)
}

fn run_round(
    job: &Job,
    plain: &Plain,
    schemata: &Schemata,
    bypasses: &BTreeSet<PathBuf>,
    goal: Goal,
) -> Result<Duration> {
    (job.events)(Event::Stage("Running the tests unmutated".into()));
    let mut engine = schemata::Engine::start(job, schemata)?;
    let expected = expectations(job, plain)?;
    loop {
        let failed = engine.calibrate(&expected, bypasses)?;
        explain_failures(job, plain, &failed)?;
        if goal == Goal::Estimate {
            return Ok(engine.estimate());
        } else if !engine.run()? {
            return Ok(Duration::ZERO);
        }
    }
}

/// Runs `tests` once on the project's own build, where a failure is the project's.
fn run_on_plain(job: &Job, plain: &Plain, tests: &[usize]) -> Result<Expectations> {
    let expected = Mutex::new(Expectations::new());
    if !tests.is_empty() {
        let mut crew = Crew::start(job, "plain", tests.len(), None, Vec::new())?;
        let failed = baseline::run(job, &mut crew, tests, &Expectations::new(), 1, |test, profile, _| {
            expected.lock().expect("no thread panicked").extend(profile.expected.map(|expected| (test, expected)));
        })?;
        fidelity::check(job, plain, &failed)?;
    }
    Ok(expected.into_inner().expect("no thread panicked"))
}

/// A case expects what the project's own build prints, so a schema that behaved otherwise would be found out.
fn expectations(job: &Job, plain: &Plain) -> Result<Expectations> {
    let pending: Vec<usize> = job.ledger().pending().collect();
    let mut cases = job.ledger().tests_needed(&pending);
    cases.retain(|test| job.tests[*test].is_case());
    run_on_plain(job, plain, &cases)
}

/// Tests that fail on the schema build either fail anyway, or are left to the rebuild engine.
fn explain_failures(job: &Job, plain: &Plain, failed: &[usize]) -> Result<()> {
    run_on_plain(job, plain, failed)?;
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
