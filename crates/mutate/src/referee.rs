//! CTest's or Meson's own word on tests. It checks Sievert's judge on the unmutated project, and takes its place for
//! any test that the judge does not understand or gets wrong.

use std::collections::HashMap;
use std::io::{self, Write};
use std::mem::discriminant;
use std::path::Path;

use anyhow::{Context, Result};
use sievert_model::event::Event;
use sievert_model::test::{Convention, Invocation, Oracle, Registration, Rules, Test};
use sievert_model::verdict::Cause;
use sievert_project::systems::harness::{Harness, HarnessBatch, HarnessVerdict, Judged};
use sievert_project::systems::harness_in;
use sievert_sys::run::Finished;

use crate::crew::{Crew, Job};
use crate::judge::{Judgement, RELAYED_SKIP};
use crate::worker::protocol::{Baseline, WorkerRequest};

const MOST_NAMED: usize = 5;

/// The test as a command that has the tool run it.
fn handed_over(test: &Test, registration: &Registration) -> Result<Test> {
    let mut invocation = own_command("__relay", registration)?;
    invocation.argv.extend([registration.name.clone(), registration.occurrence.to_string()]);
    let rules = Rules { convention: Convention::Relayed, timeout: None };
    Ok(Test::new(&test.name, invocation, Oracle::Suite(rules)))
}

/// The form in which a test runs, as far as that is known before it has.
pub(crate) fn as_run(test: Test) -> Result<Test> {
    match &test.registration {
        Some(registration) if registration.doubt.is_some() => handed_over(&test, registration),
        _ => Ok(test),
    }
}

fn own_command(name: &str, registration: &Registration) -> Result<Invocation> {
    let sievert = std::env::current_exe()?;
    Ok(Invocation::new([&sievert.to_string_lossy(), name], &registration.folder))
}

/// The tool's verdicts on those of `tests` that are its own and that Sievert's judge claims to understand. Each worker
/// starts the tool once. A test that gets no verdict is missing from the result, and is then run by the tool alone.
pub(crate) fn verdicts(job: &Job, crew: &mut Crew, tests: &[usize]) -> Result<HashMap<usize, Judgement>> {
    let registered = tests.iter().filter_map(|&test| Some((test, job.tests[test].registration.as_ref()?)));
    let understood: Vec<_> = registered.filter(|(_, registration)| registration.doubt.is_none()).collect();
    if understood.is_empty() {
        return Ok(HashMap::new());
    }
    let shares: Vec<_> = understood.chunks(understood.len().div_ceil(crew.size())).collect();
    let answers = crew.map(job, &shares, |worker, share| {
        let names: Vec<_> = share.iter().map(|(_, it)| (&it.name, it.occurrence)).collect();
        let (_, first) = share[0];
        let invocation = Invocation { stdin: serde_json::to_vec(&names)?, ..own_command("__verdicts", first)? };
        let finished: Finished = worker.ask(&WorkerRequest::Command { invocation })?;
        let answers: Vec<Option<Judgement>> = serde_json::from_slice(&finished.output[0]).unwrap_or_default();
        Ok(answers)
    })?;
    let mut verdicts = HashMap::new();
    for (share, answers) in shares.into_iter().zip(answers) {
        verdicts.extend(share.iter().zip(answers).filter_map(|((test, _), answer)| Some((*test, answer?))));
    }
    Ok(verdicts)
}

/// A test's unmutated runs, in the form in which mutants will meet it.
pub(crate) struct Settled {
    pub baseline: Baseline,
    pub is_handed_over: bool,
}

type Calibrate<'a> = &'a mut dyn FnMut(Test) -> Result<Baseline>;

/// Calibrates a test in Sievert's own way, or through the tool if Sievert's judge does not understand it.
pub(crate) fn first_runs(test: &Test, calibrate: Calibrate) -> Result<Settled> {
    let is_handed_over = test.registration.as_ref().is_some_and(|registration| registration.doubt.is_some());
    Ok(Settled { baseline: calibrate(as_run(test.clone())?)?, is_handed_over })
}

/// Whether the tool must run the test too. One that passes, and that Sievert itself runs only once, is not worth that.
pub(crate) fn must_confirm(test: &Test, first: &Settled) -> bool {
    let is_cursory = matches!(&first.baseline, Baseline::Passes { survey, .. } if survey.is_cursory);
    test.registration.is_some() && !first.is_handed_over && !is_cursory
}

/// Keeps Sievert's `own` result, or calibrates the test again through the tool if that disagrees.
pub(crate) fn settle(
    test: &Test,
    own: Baseline,
    tools_verdict: Option<&Judgement>,
    calibrate: Calibrate,
) -> Result<Settled> {
    let own_way = |baseline| Settled { baseline, is_handed_over: false };
    let tools_way = |baseline| Settled { baseline, is_handed_over: true };
    let Some(registration) = &test.registration else { return Ok(own_way(own)) };
    let agrees = matches!(
        (&own, tools_verdict),
        (Baseline::Flaky(_), _)
            | (Baseline::Passes { .. }, Some(Judgement::Passed))
            | (Baseline::Skips, Some(Judgement::Skipped))
            | (Baseline::Fails(_), Some(Judgement::Failed(_)))
    );
    if agrees {
        return Ok(own_way(own));
    }
    // The tool ran it among other tests, and that alone may have made the difference.
    let alone = calibrate(handed_over(test, registration)?)?;
    Ok(if discriminant(&alone) == discriminant(&own) { own_way(own) } else { tools_way(alone) })
}

/// Tells the user of the tests that are handed over, and why each is.
pub(crate) fn announce(job: &Job, mut handed_over: Vec<usize>) {
    if handed_over.is_empty() {
        return;
    }
    let doubt_of = |test: usize| job.tests[test].registration.as_ref().and_then(|it| it.doubt.as_deref());
    // A disagreement is the more surprising, so it comes first.
    handed_over.sort_by_key(|&test| (doubt_of(test).is_some(), test));
    let mut note = "These tests are run through CTest or Meson for each mutant, which is slower:".to_owned();
    for &test in handed_over.iter().take(MOST_NAMED) {
        let why = doubt_of(test).unwrap_or("ends otherwise when Sievert runs it");
        note += &format!("\n  `{}`: it {why}", job.tests[test].name);
    }
    if handed_over.len() > MOST_NAMED {
        note += &format!("\n  and {} more", handed_over.len() - MOST_NAMED);
    }
    (job.events)(Event::Note(note));
}

/// In a worker's sandbox: has the tool run these tests one at a time, with all that they need.
fn run(harness: &Harness, wanted: &[usize]) -> Result<(Vec<Judged>, Vec<u8>)> {
    let tests: Vec<usize> = wanted.iter().copied().chain(harness.companions(wanted).into_keys()).collect();
    let scratch = tempfile::tempdir()?;
    let batch = HarnessBatch {
        tests: &tests,
        jobs: Some(1),
        timeout: None,
        fail_fast: false,
        launcher: &|_| Vec::new(),
        scratch: scratch.path(),
        temporary: None,
    };
    let mut results = Vec::new();
    let ending = harness.run(&batch, &mut |judged| results.extend(judged))?;
    let has_failure = results.iter().any(|judged| matches!(judged.verdict, HarnessVerdict::Failed { .. }));
    if !ending.is_success() && !has_failure {
        // The tool fails for a reason of its own, such as a command that it runs after the tests.
        results.clear();
    }
    Ok((results, ending.last_words))
}

fn position_of(harness: &Harness, name: &str, occurrence: usize) -> Result<usize> {
    let position = harness.entries.iter().position(|entry| entry.name == name && entry.occurrence == occurrence);
    position.with_context(|| format!("{} has no test `{name}`", harness.name()))
}

/// The command `__verdicts`, in a build folder: reads the names of tests, and prints a judgement on each.
pub fn print_verdicts() -> Result<()> {
    let harness = harness_in(Path::new("."))?;
    let names: Vec<(String, usize)> = serde_json::from_reader(io::stdin().lock())?;
    let wanted = names.iter().map(|(name, occurrence)| position_of(&harness, name, *occurrence));
    let wanted = wanted.collect::<Result<Vec<_>>>()?;
    let judgement = |judged: Judged| match judged.verdict {
        HarnessVerdict::Passed => (judged.position, Judgement::Passed),
        HarnessVerdict::Skipped => (judged.position, Judgement::Skipped),
        HarnessVerdict::Failed { cause, .. } => (judged.position, Judgement::Failed(cause)),
    };
    let judgements: HashMap<_, _> = run(&harness, &wanted)?.0.into_iter().map(judgement).collect();
    let answers: Vec<_> = wanted.iter().map(|position| judgements.get(position)).collect();
    Ok(serde_json::to_writer(io::stdout().lock(), &answers)?)
}

/// The command `__relay`, in a build folder: runs one test, and returns the exit status that stands for its verdict.
pub fn relay(name: &str, occurrence: usize) -> Result<u8> {
    let harness = harness_in(Path::new("."))?;
    let position = position_of(&harness, name, occurrence)?;
    let (results, last_words) = run(&harness, &[position])?;
    let mut out = io::stdout().lock();
    let Some(judged) = results.into_iter().find(|judged| judged.position == position) else {
        out.write_all(&last_words)?;
        return Ok(1);
    };
    out.write_all(&judged.output)?;
    match judged.verdict {
        HarnessVerdict::Passed => Ok(0),
        HarnessVerdict::Skipped => Ok(RELAYED_SKIP),
        HarnessVerdict::Failed { cause, why } => {
            writeln!(out, "\n{} has failed the test: {why}", harness.name())?;
            // The worker takes the cause of a kill from how this process ends.
            if cause == Cause::Crash { std::process::abort() } else { Ok(1) }
        }
    }
}
