//! Runs tests unmutated on a crew, and tells the user about those that fail or are flaky.

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::crew::{Crew, Job};
use super::judge::Expected;
use super::referee;
use super::worker::protocol::{Baseline, Evidence, Profile, Request, Survey};
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::session::Standing;
use sievert_model::test::Test;
use sievert_project::workspace::shown;

/// Enough to expose a test that fails one time in three.
pub const RUNS: usize = 3;

/// What cases must print, by test.
pub type Expectations = HashMap<usize, Expected>;

/// Calls `passed` for each test that always passes, and sets aside those that are flaky or skip themselves.
/// Returns those that always fail.
pub fn run(
    job: &Job,
    crew: &mut Crew,
    tests: &[usize],
    expected: &Expectations,
    runs: usize,
    passed: impl Fn(usize, Profile, Survey) + Sync,
) -> Result<Vec<(usize, Evidence)>> {
    let (next, done, failed) = (AtomicUsize::new(0), AtomicUsize::new(0), std::sync::Mutex::new(Vec::new()));
    let verdicts = referee::verdicts(job, crew, tests)?;
    let handed_over = std::sync::Mutex::new(Vec::new());
    crew.work(
        job,
        tests.len(),
        || tests.len() - done.load(Ordering::Relaxed),
        |worker, stop| {
            while let Some(&test) = tests.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !stop.is_set()) {
                let mut calibrate = |form: Test| {
                    worker.ask(&Request::Baseline { test: form, expected: expected.get(&test).cloned(), runs })
                };
                let settled = referee::settle(&job.tests[test], verdicts.get(&test), &mut calibrate)?;
                if settled.is_handed_over && matches!(settled.baseline, Baseline::Passes { .. }) {
                    handed_over.lock().expect("no thread panicked").push(test);
                }
                match settled.baseline {
                    Baseline::Passes { profile, survey } => passed(test, *profile, survey),
                    Baseline::Fails(evidence) => failed.lock().expect("no thread panicked").push((test, evidence)),
                    Baseline::Flaky(evidence) => set_flaky(job, test, &evidence)?,
                    Baseline::Skips => job.ledger().set_aside(test, Standing::Skipped),
                }
                done.fetch_add(1, Ordering::Relaxed);
            }
            Ok(())
        },
    )?;
    referee::announce(job, handed_over.into_inner().expect("no thread panicked"));
    let mut failed = failed.into_inner().expect("no thread panicked");
    failed.sort_by_key(|(test, _)| *test);
    Ok(failed)
}

pub fn set_flaky(job: &Job, test: usize, evidence: &Evidence) -> Result<()> {
    if job.ledger().session.tests[test].standing != Standing::Flaky {
        job.ledger().set_aside(test, Standing::Flaky);
        let (name, failure) = (describe(job, test), explain(job, test, evidence)?);
        (job.events)(Event::Warning(format!(
            "{name} is flaky: it both passes and fails without any mutation, so it kills nothing\n  {failure}"
        )));
    }
    Ok(())
}

/// The error for tests that fail on the project's own build.
pub fn check(job: &Job, failed: &[(usize, Evidence)]) -> Result<()> {
    let Some((test, evidence)) = failed.first() else { return Ok(()) };
    let name = &job.tests[*test].name;
    let mut failure = Failure::baseline(format!("{} fails before any mutation", describe(job, *test)))
        .detail(explain(job, *test, evidence)?);
    for (other, evidence) in failed.iter().skip(1).take(10) {
        failure = failure.detail(format!("so does {}: {}", describe(job, *other), explain(job, *other, evidence)?));
    }
    failure.details.extend((failed.len() > 11).then(|| format!("and {} more", failed.len() - 11)));
    let output = String::from_utf8_lossy(&evidence.output);
    let also = match () {
        _ if evidence.output.starts_with(b"cannot run ") => {
            format!("{}; check the command and --build, or ", output.trim_end())
        }
        _ if output.contains("Read-only file system") || output.contains("Permission denied") => {
            "allow what it writes outside the project with --writable PATH, or ".into()
        }
        _ if output.contains("Network is unreachable") || output.contains("Connection refused") => {
            "let it use the network with --share-network, or ".into()
        }
        _ => "fix the test, or ".into(),
    };
    Err(failure.help(format!("{also}leave it out with --skip-test {}", shlex::try_quote(name)?)).into())
}

fn describe(job: &Job, test: usize) -> String {
    let test = &job.tests[test];
    if test.is_case() { format!("case {}", test.name) } else { format!("the test `{}`", test.name) }
}

fn explain(job: &Job, test: usize, evidence: &Evidence) -> Result<String> {
    let name: String = job.tests[test]
        .name
        .chars()
        .take(100)
        .map(|c| if c.is_alphanumeric() || "-_.".contains(c) { c } else { '_' })
        .collect();
    let log = job.workspace.logs().join("baseline").join(format!("{}.log", name.trim_start_matches(['.', '_'])));
    log.parent().map(fs::create_dir_all).transpose()?;
    fs::write(&log, [format!("$ {}\n", evidence.command).as_bytes(), &evidence.output].concat())?;
    Ok(format!("{}; its output is in {}", evidence.end, shown(&log)))
}
