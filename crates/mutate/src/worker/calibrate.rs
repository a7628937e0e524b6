//! Runs a test unmutated: does it always pass, what does it reach and infect, and what may a mutant's run cost?

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::protocol::{Baseline, Profile, ReachSurvey};
use super::trial::{Bench, NO_MUTANT, Setup, Trial};
use crate::judge::parts::ReportedFailures;
use crate::judge::{Expected, Judgement};
use sievert_model::options::Technique;
use sievert_model::test::{Oracle, Test};
use sievert_model::verdict::Cause;
use sievert_project::workspace::FIRST_RUN;
use sievert_sys::control::{self, GateVisit, Recording, Watching};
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
/// The size of a test's largest file is not seen, so the original is tried under each of these two caps in turn.
/// Mutants get four times the one that it passed under.
const SMALL_FILES: u64 = 8 << 20;
const LARGE_FILES: u64 = 4 << 30;
/// A test is long by its steps, or by its time: code without mutants takes no steps.
const MANY_STEPS: u64 = 100_000;
const MUCH_CPU: Duration = Duration::from_millis(5);
/// Pausing a server costs at least as much as this many steps save.
const WORTH_A_PAUSE: u64 = 4000;
/// A test that takes this long may be worth splitting, and is not run more often than it must be.
pub const SLOW: Duration = Duration::from_millis(200);
/// One run shows what a test reaches, and a second that it is steady and what it infects.
const FEWEST_RUNS: usize = 2;
/// Fewer mutants than this are sooner run on a slow test than surveyed, which would spare only some of their runs.
const WORTH_A_SURVEY: usize = 12;
const LONGEST_CASE: Duration = Duration::from_secs(20);
const LARGEST_CASE_OUTPUT: usize = 16 << 20;

/// One unmutated run.
struct Observation {
    trial: Trial,
    /// By site: the moment at which it was first reached.
    reached: Vec<u32>,
    /// These two are empty unless the run counted.
    hits: Vec<u8>,
    gates: Vec<GateVisit>,
}

impl Observation {
    fn has_passed(&self) -> bool {
        self.trial.judgement == Judgement::Passed
    }
}

/// Runs `test` so many times. A case must print what is `expected`, if that is known.
pub fn baseline(bench: &mut Bench, test: Test, expected: Option<Expected>, runs: usize) -> Result<Baseline> {
    bench.stop_server()?;
    let mut profile = first_profile(test, expected);
    let mut first = match run_for_the_first_time(bench, &mut profile)? {
        ControlFlow::Continue(first) => first,
        ControlFlow::Break(baseline) => return Ok(baseline),
    };
    if profile.test.is_case()
        && let End::Exited(status) = first.trial.finished.end
    {
        let output = first.trial.finished.output.clone();
        profile.expected = Some(Expected { status, output, files: first.trial.files.clone() });
    }
    let is_slow = first.trial.finished.wall > SLOW;
    if !is_slow {
        first.hits.clear();
        first.gates.clear();
    }
    if is_slow && !profile.test.is_case() && waiting_mutants(bench, &first).is_some_and(|count| count < WORTH_A_SURVEY)
    {
        return Ok(after_one_run(bench, profile, first));
    }
    // CTest or Meson will run it once more.
    let runs = if is_slow && profile.test.registration.is_some() { runs.min(FEWEST_RUNS) } else { runs };
    go_on(bench, profile, first, runs)
}

/// `whole` is the profile of a test, with the command, the gates and the kind of leftovers of one of its parts.
pub fn baseline_of_part(bench: &mut Bench, whole: Profile) -> Result<Baseline> {
    bench.stop_server()?;
    let Profile { test, limits, step_limit, closed_gates, leftovers, .. } = whole;
    let profile = Profile { limits, step_limit, closed_gates, leftovers, ..first_profile(test, None) };
    let first = observe(bench, &profile, NO_MUTANT, Recording::Hits)?;
    if !first.has_passed() {
        return Ok(Baseline::Fails(first.trial.as_failed_run(&profile.test)));
    }
    go_on(bench, profile, first, FEWEST_RUNS)
}

/// How many pending mutants the run has reached. `None` on a build without schemata.
fn waiting_mutants(bench: &Bench, run: &Observation) -> Option<usize> {
    bench.control.as_ref()?;
    Some(bench.pending_sites.iter().filter(|site| run.reached[**site as usize] != 0).count())
}

/// Makes the runs after the `first`, which has passed.
fn go_on(bench: &mut Bench, mut profile: Profile, first: Observation, runs: usize) -> Result<Baseline> {
    if waiting_mutants(bench, &first) == Some(0) {
        return Ok(after_one_run(bench, profile, first));
    }

    profile.can_serve = can_serve(bench, &profile.test);
    let can_survey = bench.control.is_some() && bench.execution.uses(Technique::Infection);
    let mut observations = vec![first];
    let mut infected = None;
    for run in 2..=runs {
        // The last run also computes the mutants' values beside the original's.
        let is_survey = can_survey && run == runs;
        let watching = if is_survey { Watching::Survey } else { NO_MUTANT };
        let mut next = observe(bench, &profile, watching, Recording::Reach)?;
        if is_survey && next.has_passed() {
            infected = bench.control.as_mut().map(|control| control.dropped().to_vec());
        }
        // Only a failure that comes back each time is the fault of the survey or the server, and not the test's.
        let had_help = is_survey || next.trial.was_served;
        if !next.has_passed() && had_help && !observe(bench, &profile, watching, Recording::Reach)?.has_passed() {
            // Unless an earlier run has shown the server to be sound, it is as likely to be at fault as the survey.
            profile.can_serve &= observations.iter().any(|earlier| earlier.trial.was_served) && is_survey;
            next = observe(bench, &profile, NO_MUTANT, Recording::Reach)?;
        }
        if !next.has_passed() {
            return Ok(Baseline::Flaky(next.trial.as_failed_run(&profile.test)));
        }
        profile.can_serve &= next.trial.was_served;
        observations.push(next);
    }
    bench.stop_server()?;

    measure(bench, &mut profile, &observations);
    if !profile.is_steady {
        // One run's values say nothing certain about a test whose path varies.
        infected = None;
    }
    let reached = reached_by_any(&observations);
    let Observation { hits, gates, .. } = observations.swap_remove(0);
    let survey = ReachSurvey { reached, infected, is_cursory: false, hits, gates };
    Ok(Baseline::Passes { profile: Box::new(profile), survey })
}

/// The baseline of a test that few mutants are waiting for, or none. The profile takes nothing for granted, so the test
/// is repeated only if it kills.
fn after_one_run(bench: &Bench, mut profile: Profile, only: Observation) -> Baseline {
    measure(bench, &mut profile, std::slice::from_ref(&only));
    profile.is_steady = false;
    profile.is_unconfirmed = true;
    profile.step_limit = profile.step_limit.saturating_add(SPARE_RACING_STEPS);
    let Observation { reached, hits, gates, .. } = only;
    let survey = ReachSurvey { reached, infected: None, is_cursory: true, hits, gates };
    Baseline::Passes { profile: Box::new(profile), survey }
}

/// The profile under which a test runs while nothing is known of it.
fn first_profile(test: Test, expected: Option<Expected>) -> Profile {
    let mut limits = Limits { file_size: SMALL_FILES, ..FIRST_RUN };
    if test.is_case() {
        limits = Limits { cpu: LONGEST_CASE, idle: LONGEST_CASE, output: LARGEST_CASE_OUTPUT, ..limits };
    }
    Profile {
        test,
        limits,
        step_limit: u64::MAX,
        expected,
        cost: Duration::ZERO,
        can_serve: false,
        is_steady: false,
        is_one_process: false,
        is_long: false,
        pause_price: None,
        unentered_sites: Vec::new(),
        parts_failing_anyway: BTreeSet::new(),
        closed_gates: Vec::new(),
        leftovers: None,
        is_unconfirmed: false,
    }
}

/// Goes on with a run that passed, or breaks off with the test's baseline.
fn run_for_the_first_time(bench: &mut Bench, profile: &mut Profile) -> Result<ControlFlow<Baseline, Observation>> {
    let recording = if profile.test.is_case() { Recording::Reach } else { Recording::Hits };
    let first = observe(bench, profile, NO_MUTANT, recording)?;
    if first.trial.judgement == Judgement::Skipped {
        return Ok(ControlFlow::Break(Baseline::Skips));
    }
    if first.trial.finished.end == End::Stopped(Cause::Timeout) {
        return Ok(ControlFlow::Break(Baseline::Fails(first.trial.as_failed_run(&profile.test))));
    }
    if first.has_passed() {
        return Ok(ControlFlow::Continue(first));
    }
    // Is it chance, or the cap on the size of files, or does the test always fail?
    if bench.run(profile, Setup::UNMUTATED)?.judgement == Judgement::Passed {
        return Ok(ControlFlow::Break(Baseline::Flaky(first.trial.as_failed_run(&profile.test))));
    }
    profile.limits.file_size = LARGE_FILES;
    let roomy = observe(bench, profile, NO_MUTANT, recording)?;
    if !roomy.has_passed() {
        return Ok(ControlFlow::Break(Baseline::Fails(roomy.trial.as_failed_run(&profile.test))));
    }
    Ok(ControlFlow::Continue(roomy))
}

fn observe(bench: &mut Bench, profile: &Profile, watching: Watching, recording: Recording) -> Result<Observation> {
    let trial = bench.run(profile, Setup { watching, recording, ..Setup::UNMUTATED })?;
    let mut observation = Observation { trial, reached: Vec::new(), hits: Vec::new(), gates: Vec::new() };
    if let Some(control) = &mut bench.control {
        observation.reached = control.reached().to_vec();
        if recording == Recording::Hits {
            observation.hits = control.hits();
            observation.gates = control.gate_visits();
        }
    }
    Ok(observation)
}

/// Whether a fork server may stand in for the test's command.
fn can_serve(bench: &mut Bench, test: &Test) -> bool {
    let invocation = &test.step.invocation;
    let has_fixtures = !test.setup.is_empty() || !test.cleanup.is_empty();
    let is_plain_program = invocation.argv[0].contains('/') && !invocation.terminal && !has_fixtures;
    if !is_plain_program || bench.control.is_none() || !bench.execution.uses(Technique::ForkServer) {
        return false;
    }
    // Only a program that the schema build linked has the runtime, and with it the path of the control file.
    let control = control::path_in(&bench.runner.sandbox.scratch);
    let has_runtime =
        |program: &PathBuf| files::starts_with(program, &[files::ELF]) && files::mentions(program, &control);
    *bench.servers.entry(invocation.folder.join(&invocation.argv[0])).or_insert_with_key(has_runtime)
}

/// Fills in what the unmutated runs have shown: the limits for mutants, and which shortcuts the test allows.
fn measure(bench: &Bench, profile: &mut Profile, observations: &[Observation]) {
    let factor = bench.execution.timeout_factor();
    let first = &observations[0];
    let trials: Vec<&Trial> = observations.iter().map(|observation| &observation.trial).collect();
    profile.limits = limits_for_mutants(&trials, factor, profile.limits.file_size);
    profile.cost = trials.iter().map(|trial| trial.finished.wall).min().unwrap_or_default();
    let reported = |trial: &&Trial| ReportedFailures::in_output(&trial.finished.output).names;
    profile.parts_failing_anyway = trials.iter().flat_map(reported).collect();
    let remains: Option<Vec<_>> = trials.iter().map(|trial| trial.remains.as_ref()).collect();
    profile.leftovers = profile.leftovers.as_ref().zip(remains).and_then(|(leftovers, runs)| leftovers.learn(&runs));

    let takes_same_path =
        |other: &Observation| other.reached == first.reached && other.trial.notes.steps == first.trial.notes.steps;
    profile.is_steady = observations.iter().all(takes_same_path);
    // Each thread and process counts its own steps.
    let is_racing = !profile.is_steady && trials.iter().any(|trial| trial.notes.counters > 1);
    let has_one_counter = trials.iter().all(|trial| trial.notes.counters == 1);
    profile.is_one_process = profile.can_serve && profile.is_steady && has_one_counter;

    let steps = trials.iter().map(|trial| trial.notes.steps).max().unwrap_or(0);
    let spare_steps = if is_racing { SPARE_RACING_STEPS } else { SPARE_STEPS };
    profile.step_limit = spare_steps.saturating_add((factor * steps as f64) as u64);
    profile.is_long = steps > MANY_STEPS || trials.iter().all(|trial| trial.finished.cpu > MUCH_CPU);

    let has_files = match &profile.test.step.oracle {
        Oracle::Original(case) => !case.inputs.is_empty() || !case.outputs.is_empty(),
        Oracle::Suite(_) => false,
    };
    let fits_in_moments = steps < i32::MAX as u64;
    let can_pause = profile.is_one_process && !has_files && fits_in_moments && !bench.shares_state;
    if can_pause && bench.execution.uses(Technique::SplitStream) {
        profile.pause_price = pause_price(steps, &first.reached, profile.is_long);
    }
}

/// `file_size` is the cap under which the unmutated `trials` passed.
fn limits_for_mutants(trials: &[&Trial], timeout_factor: f64, file_size: u64) -> Limits {
    let runs = || trials.iter().map(|trial| &trial.finished);
    let cpu = runs().map(|run| run.cpu).max().unwrap_or_default();
    let wall = runs().map(|run| run.wall).max().unwrap_or_default();
    let memory = runs().map(|run| run.memory).max().unwrap_or_default();
    let output: usize = runs().map(|run| run.output.iter().map(Vec::len).sum()).max().unwrap_or_default();
    let scaled =
        |time: Duration| Duration::try_from_secs_f64(timeout_factor * time.as_secs_f64()).unwrap_or(Duration::MAX);
    Limits {
        cpu: SPARE_CPU.saturating_add(scaled(cpu)),
        idle: SPARE_IDLE.saturating_add(scaled(wall)),
        memory: SPARE_MEMORY + 4 * memory,
        output: SPARE_OUTPUT + 10 * output,
        file_size: 4 * file_size,
        stack: None,
    }
}

/// By site: the moment at which it was reached by the first run that reached it at all.
fn reached_by_any(observations: &[Observation]) -> Vec<u32> {
    let mut reached = observations[0].reached.clone();
    for later in &observations[1..] {
        for (moment, later_moment) in reached.iter_mut().zip(&later.reached) {
            if *moment == 0 {
                *moment = *later_moment;
            }
        }
    }
    reached
}

/// What a pause of the server costs, in steps, if pausing pays at all. The original must run from there, which on
/// average is half of the test.
fn pause_price(steps: u64, reached: &[u32], is_long: bool) -> Option<u64> {
    if steps >= 2 * WORTH_A_PAUSE {
        return Some(steps / 2);
    }
    if !is_long {
        return None;
    }
    // Steps are counted in chunks, which are too coarse for a test that takes few.
    let last_moment = u64::from(*reached.iter().max()?);
    Some(last_moment / 2)
}
