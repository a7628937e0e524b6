//! Runs tests unmutated on a crew, and tells the user about those that fail or are flaky.

use std::collections::HashMap;
use std::fs;
use std::sync::{Mutex, mpsc};

use anyhow::Result;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::session::Standing;
use sievert_model::test::Test;
use sievert_project::workspace::shown;

use crate::crew::{Crew, Job};
use crate::judge::Expected;
use crate::referee::{self, Settled};
use crate::worker::TestWorker;
use crate::worker::protocol::{Baseline, FailedRun, Profile, ReachSurvey, WorkerRequest};

/// Enough to expose a test that fails one time in three.
pub const RUNS: usize = 3;
/// What a test has shown waits in memory for the word of CTest or Meson, so no more than these are taken together.
const MOST_AT_ONCE: usize = 512;
/// How many more failing tests an error names after the first.
const MOST_NAMED: usize = 10;
const LONGEST_LOG_NAME: usize = 100;

/// What cases must print, by test.
pub type Expectations = HashMap<usize, Expected>;

/// A test that fails without any mutant.
pub struct FailedTest {
    pub test: usize,
    pub run: FailedRun,
}

/// Runs each of `tests` so many times. Calls `passed` for those that always pass, sets aside those that are flaky or
/// skip themselves, and returns those that always fail.
pub fn run(
    job: &Job,
    crew: &mut Crew,
    tests: &[usize],
    expected: &Expectations,
    runs: usize,
    passed: impl Fn(usize, Profile, ReachSurvey) + Sync,
) -> Result<Vec<FailedTest>> {
    let (note_handed_over, handed_over) = mpsc::channel();
    let calibrate = |worker: &mut TestWorker, test: usize, form: Test| {
        worker.ask(&WorkerRequest::Baseline { test: form, expected: expected.get(&test).cloned(), runs })
    };
    let conclude = |test: usize, settled: Settled| {
        match settled.baseline {
            Baseline::Passes { profile, survey } => {
                if settled.is_handed_over {
                    note_handed_over.send(test)?;
                }
                passed(test, *profile, survey);
            }
            Baseline::Fails(run) => return Ok(Some(FailedTest { test, run })),
            Baseline::Flaky(run) => set_flaky(job, test, &run)?,
            Baseline::Skips => job.ledger().set_aside(test, Standing::Skipped),
        }
        anyhow::Ok(None)
    };

    let mut failures = Vec::new();
    for tests in tests.chunks(MOST_AT_ONCE) {
        let unconfirmed = Mutex::new(HashMap::new());
        failures.extend(crew.map(job, tests, |worker, &test| {
            let first = referee::first_runs(&job.tests[test], &mut |form| calibrate(worker, test, form))?;
            if !referee::must_confirm(&job.tests[test], &first) {
                return conclude(test, first);
            }
            unconfirmed.lock().expect("no thread panicked").insert(test, first.baseline);
            Ok(None)
        })?);

        let mut waiting: Vec<usize> = unconfirmed.lock().expect("no thread panicked").keys().copied().collect();
        waiting.sort_unstable();
        if waiting.is_empty() {
            continue;
        }
        let tools_verdicts = referee::verdicts(job, crew, &waiting)?;
        failures.extend(crew.map(job, &waiting, |worker, &test| {
            let own = unconfirmed.lock().expect("no thread panicked").remove(&test).expect("each is taken once");
            let calibrate = &mut |form| calibrate(worker, test, form);
            conclude(test, referee::settle(&job.tests[test], own, tools_verdicts.get(&test), calibrate)?)
        })?);
    }
    referee::announce(job, handed_over.try_iter().collect());
    let mut failed: Vec<FailedTest> = failures.into_iter().flatten().collect();
    failed.sort_by_key(|failed| failed.test);
    Ok(failed)
}

/// Runs each of `tests` once on the project's own build. Returns what the cases print, and the tests that fail.
pub(crate) fn run_once_on_plain(job: &Job, tests: &[usize]) -> Result<(Expectations, Vec<FailedTest>)> {
    if tests.is_empty() {
        return Ok(Default::default());
    }
    let mut crew = Crew::on_plain_build(job, tests.len())?;
    let (keep, profiles) = mpsc::channel();
    let failed = run(job, &mut crew, tests, &Expectations::new(), 1, |test, profile, _| {
        keep.send((test, profile)).expect("the receiver outlives the crew's work");
    })?;
    let expected = profiles.try_iter().filter_map(|(test, profile)| Some((test, profile.expected?))).collect();
    Ok((expected, failed))
}

/// Sets the test aside, and warns of it once.
pub fn set_flaky(job: &Job, test: usize, run: &FailedRun) -> Result<()> {
    if job.ledger().session.tests[test].standing == Standing::Flaky {
        return Ok(());
    }
    job.ledger().set_aside(test, Standing::Flaky);
    let name = describe(&job.tests[test]);
    let how_it_failed = save_log(job, test, run)?;
    (job.events)(Event::Warning(format!(
        "{name} is flaky: it both passes and fails without any mutation, so it kills nothing\n  {how_it_failed}"
    )));
    Ok(())
}

/// The error for tests that fail on the project's own build: `first`, and then `others`.
pub fn failure(job: &Job, first: &FailedTest, others: &[FailedTest]) -> Result<Failure> {
    let test = &job.tests[first.test];
    let mut failure = Failure::baseline(format!("{} fails before any mutation", describe(test)));
    failure.details.push(save_log(job, first.test, &first.run)?);
    for other in others.iter().take(MOST_NAMED) {
        let how_it_failed = save_log(job, other.test, &other.run)?;
        failure.details.push(format!("so does {}: {how_it_failed}", describe(&job.tests[other.test])));
    }
    if others.len() > MOST_NAMED {
        failure.details.push(format!("and {} more", others.len() - MOST_NAMED));
    }
    let remedy = likely_remedy(&String::from_utf8_lossy(&first.run.output));
    Ok(failure.help(format!("{remedy}, or leave it out with --skip-test {}", shlex::try_quote(&test.name)?)))
}

/// Guesses from a test's output whether the sandbox is why it fails.
fn likely_remedy(output: &str) -> String {
    if output.starts_with("cannot run ") {
        return format!("{}; check the command and --build", output.trim_end());
    }
    if output.contains("Read-only file system") || output.contains("Permission denied") {
        return "allow what it writes outside the project with --writable PATH".into();
    }
    if output.contains("Network is unreachable") || output.contains("Connection refused") {
        return "let it use the network with --share-network".into();
    }
    "fix the test".into()
}

fn describe(test: &Test) -> String {
    if test.is_case() { format!("case {}", test.name) } else { format!("the test `{}`", test.name) }
}

/// Writes a failed run's output to a log. Returns a phrase that says how it ended, and where the log is.
fn save_log(job: &Job, test: usize, run: &FailedRun) -> Result<String> {
    let safe = |character: char| if character.is_alphanumeric() || "-_.".contains(character) { character } else { '_' };
    let name: String = job.tests[test].name.chars().take(LONGEST_LOG_NAME).map(safe).collect();
    let folder = job.workspace.logs().join("baseline");
    fs::create_dir_all(&folder)?;
    let log = folder.join(format!("{}.log", name.trim_start_matches(['.', '_'])));
    fs::write(&log, [format!("$ {}\n", run.command).as_bytes(), &run.output].concat())?;
    let prints_failure = job.execution.failing_output()?.is_some_and(|pattern| pattern.is_match(&run.output));
    let remark = if prints_failure { ", with output that matches --fail-on-output" } else { "" };
    Ok(format!("{}{remark}; its output is in {}", run.end, shown(&log)))
}
