//! Runs a test unmutated: does it always pass, what does it reach and infect, and what may a mutant's run cost?

use std::time::Duration;

use anyhow::Result;

use super::protocol::{Baseline, Profile, Survey};
use super::trial::{Bench, Setup, Trial};
use crate::judge::{Expected, Judgement};
use sievert_model::options::Technique;
use sievert_model::test::{Oracle, Test};
use sievert_model::verdict::Cause;
use sievert_project::workspace::FIRST_RUN;
use sievert_sys::control::{self, Watching};
use sievert_sys::files;
use sievert_sys::run::{End, Limits};

/// What every run may use beyond the timeout factor times the original's.
const SPARE_STEPS: u64 = 1_000_000;
/// Where one thread or process may spin until another has run, the number of steps depends on the machine's load.
const SPARE_RACING_STEPS: u64 = 300_000_000;
const SPARE_CPU: Duration = Duration::from_secs(1);
const SPARE_IDLE: Duration = Duration::from_secs(2);
const SPARE_MEMORY: u64 = 256 << 20;
const SPARE_OUTPUT: usize = 1 << 20;
/// The size of a test's largest file is not seen, so the original is tried under each of these caps in turn.
/// Mutants get four times the one that it passed under.
const FILE_SIZES: [u64; 2] = [8 << 20, 4 << 30];
/// A test is long by its steps, or by its time: code without mutants takes no steps.
const MANY_STEPS: u64 = 100_000;
const MUCH_CPU: Duration = Duration::from_millis(5);
/// Pausing a server costs about as much as this many steps save.
const WORTH_A_PAUSE: u64 = 4000;
/// Each pause costs a run of the original, so they are spread over the test. Few steps say little of where time goes.
const MOST_PAUSES: u64 = 12;
const MOST_PAUSES_IN_FEW_STEPS: u64 = 4;
const LONGEST_CASE: Duration = Duration::from_secs(20);
const LARGEST_CASE_OUTPUT: usize = 16 << 20;

struct Observation {
    trial: Trial,
    reached: Vec<u32>,
}

pub fn baseline(bench: &mut Bench, test: Test, expected: Option<Expected>, runs: usize) -> Result<Baseline> {
    bench.stop_server();
    let limits = if test.is_case() {
        Limits { cpu: LONGEST_CASE, idle: LONGEST_CASE, output: LARGEST_CASE_OUTPUT, ..FIRST_RUN }
    } else {
        FIRST_RUN
    };
    let (cost, step_limit) = (Duration::ZERO, u64::MAX);
    let mut profile = Profile {
        test,
        limits,
        step_limit,
        expected,
        cost,
        can_serve: false,
        is_steady: false,
        is_one_process: false,
        is_long: false,
        pause_gap: None,
        strange: Vec::new(),
    };

    profile.limits.file_size = FILE_SIZES[0];
    let mut first = observe(bench, &profile, Watching::These(&[]))?;
    if first.trial.judgement == Judgement::Skipped {
        return Ok(Baseline::Skips);
    } else if first.trial.finished.end == End::Stopped(Cause::Timeout) {
        return Ok(Baseline::Fails(first.trial.evidence(&profile.test)));
    } else if first.trial.judgement != Judgement::Passed {
        // Is it the cap, or chance, or does the test always fail?
        let failure = first.trial.evidence(&profile.test);
        let mut passes =
            |profile: &Profile| anyhow::Ok(bench.run(profile, Setup::UNMUTATED)?.judgement == Judgement::Passed);
        if passes(&profile)? {
            return Ok(Baseline::Flaky(failure));
        }
        profile.limits.file_size = FILE_SIZES[1];
        first = observe(bench, &profile, Watching::These(&[]))?;
        if first.trial.judgement != Judgement::Passed {
            return Ok(Baseline::Fails(first.trial.evidence(&profile.test)));
        }
    }
    if let (true, End::Exited(status)) = (profile.test.is_case(), first.trial.finished.end) {
        profile.expected =
            Some(Expected { status, output: first.trial.finished.output.clone(), files: first.trial.files.clone() });
    }

    let mut observations = vec![first];
    let mut infected = None;
    profile.can_serve = can_serve(bench, &profile.test);
    for run in 1..runs {
        let surveys = run + 1 == runs && bench.execution.uses(Technique::Infection) && bench.control.is_some();
        let mut next = observe(bench, &profile, if surveys { Watching::Survey } else { Watching::These(&[]) })?;
        if surveys && next.trial.judgement == Judgement::Passed {
            infected = bench.control.as_mut().map(|control| control.dropped().to_vec());
        }
        if next.trial.judgement != Judgement::Passed && (surveys || next.trial.was_served) {
            // Only a failure that comes back each time is the fault of the server or the survey, and not the test's.
            let again = observe(bench, &profile, if surveys { Watching::Survey } else { Watching::These(&[]) })?;
            if again.trial.judgement != Judgement::Passed {
                profile.can_serve &= surveys;
                next = observe(bench, &profile, Watching::These(&[]))?;
            }
        }
        if next.trial.judgement != Judgement::Passed {
            return Ok(Baseline::Flaky(next.trial.evidence(&profile.test)));
        }
        profile.can_serve &= next.trial.was_served;
        observations.push(next);
    }
    bench.stop_server();
    Ok(conclude(bench, profile, observations, infected))
}

fn observe(bench: &mut Bench, profile: &Profile, watching: Watching) -> Result<Observation> {
    let trial = bench.run(profile, Setup { watching, record_reach: true, moment: 0 })?;
    Ok(Observation {
        trial,
        reached: bench.control.as_mut().map(|control| control.reached().to_vec()).unwrap_or_default(),
    })
}

/// Only a program that the schema build linked has the runtime, and with it the path of the control file.
fn can_serve(bench: &mut Bench, test: &Test) -> bool {
    let invocation = &test.step.invocation;
    let program = invocation.folder.join(&invocation.argv[0]);
    let is_alone =
        test.setup.is_empty() && test.cleanup.is_empty() && invocation.argv[0].contains('/') && !invocation.terminal;
    let wanted = is_alone && bench.control.is_some() && bench.execution.uses(Technique::ForkServer);
    let control = control::path_in(&bench.runner.sandbox.scratch);
    wanted
        && *bench.servers.entry(program).or_insert_with_key(|program| {
            files::starts_with(program, &[files::ELF]) && files::mentions(program, &control)
        })
}

fn conclude(
    bench: &Bench,
    mut profile: Profile,
    observations: Vec<Observation>,
    infected: Option<Vec<u32>>,
) -> Baseline {
    let factor = bench.execution.timeout_factor();
    let trials = || observations.iter().map(|observation| &observation.trial);
    let most = |measure: &dyn Fn(&Trial) -> f64| trials().map(measure).fold(0.0, f64::max);
    let scaled = |measure: &dyn Fn(&Trial) -> Duration| {
        Duration::try_from_secs_f64(factor * most(&|trial| measure(trial).as_secs_f64())).unwrap_or(Duration::MAX)
    };
    let steps = trials().map(|trial| trial.notes.steps).max().unwrap_or(0);
    profile.limits = Limits {
        cpu: SPARE_CPU.saturating_add(scaled(&|trial| trial.finished.cpu)),
        idle: SPARE_IDLE.saturating_add(scaled(&|trial| trial.finished.wall)),
        memory: SPARE_MEMORY + 4 * most(&|trial| trial.finished.memory as f64) as u64,
        output: SPARE_OUTPUT
            + 10 * most(&|trial| trial.finished.output.iter().map(Vec::len).sum::<usize>() as f64) as usize,
        file_size: 4 * profile.limits.file_size,
        stack: None,
    };
    profile.cost = trials().map(|trial| trial.finished.wall).min().unwrap_or_default();
    let first = &observations[0];
    profile.is_steady = observations
        .iter()
        .all(|other| other.reached == first.reached && other.trial.notes.steps == first.trial.notes.steps);
    let is_racing = !profile.is_steady && trials().any(|trial| trial.notes.counters > 1);
    let spare = if is_racing { SPARE_RACING_STEPS } else { SPARE_STEPS };
    profile.step_limit = spare.saturating_add((factor * steps as f64) as u64);
    profile.is_one_process = profile.can_serve && profile.is_steady && trials().all(|trial| trial.notes.counters == 1);
    let has_files =
        matches!(&profile.test.step.oracle, Oracle::Original(case) if case.inputs.len() + case.outputs.len() > 0);
    profile.is_long = steps > MANY_STEPS || trials().all(|trial| trial.finished.cpu > MUCH_CPU);
    let can_split = profile.is_one_process
        && !has_files
        && steps < i32::MAX as u64
        && !bench.shares_state
        && bench.execution.uses(Technique::SplitStream);
    profile.pause_gap = pause_gap(steps, &first.reached, profile.is_long).filter(|_| can_split);

    let mut reached = first.reached.clone();
    for other in &observations[1..] {
        reached
            .iter_mut()
            .zip(&other.reached)
            .filter(|(moment, _)| **moment == 0)
            .for_each(|(moment, other)| *moment = *other);
    }
    // One run's values say nothing certain about a test whose path varies.
    let infected = infected.filter(|_| profile.is_steady);
    Baseline::Passes { profile: Box::new(profile), survey: Survey { reached, infected } }
}

/// `reached` has the moment at which each site is first reached.
fn pause_gap(steps: u64, reached: &[u32], is_long: bool) -> Option<u64> {
    if steps >= 2 * WORTH_A_PAUSE {
        return Some(WORTH_A_PAUSE.max(steps / MOST_PAUSES));
    }
    let last = reached.iter().max().filter(|_| is_long)?;
    Some((u64::from(*last) / MOST_PAUSES_IN_FEW_STEPS).max(1))
}
