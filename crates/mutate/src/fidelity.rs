//! Makes sure that the unmutated tests do in the private copy what they do in the user's own tree, or says that not.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::test::Test;
use sievert_project::own_tree::DIFFERENCES;
use sievert_project::workspace::Plain;
use sievert_sys::interrupt;
use sievert_sys::run::Limits;
use sievert_sys::tripwire::Tripwire;

use crate::baseline::{self, Expectations, FailedTest};
use crate::crew::{Crew, Job};
use crate::edit::Refresh;
use crate::worker::TestWorker;
use crate::worker::protocol::{Baseline, BuildEnd, PathUse, Profile, ReachSurvey, WorkerRequest};

/// How many of the tests that bypass the copy an error names.
const MOST_NAMED: usize = 10;

/// As `baseline::run`, but it refuses each test that uses one of the `bypasses`, the files of the user's own tree that
/// a mutant should have changed. `passed` hears of no test that may have done so, so that nothing false is ever saved.
pub fn calibrate(
    job: &Job,
    crew: &mut Crew,
    tests: &[usize],
    expected: &Expectations,
    bypasses: &BTreeSet<PathBuf>,
    passed: impl Fn(usize, Profile, ReachSurvey) + Sync,
) -> Result<Vec<FailedTest>> {
    // Without it, every test is in doubt.
    let tripwire = Tripwire::on(bypasses).ok();
    let is_in_doubt = || tripwire.as_ref().is_none_or(Tripwire::has_fired);
    let held_back = Mutex::new(Vec::new());
    let cleared = Mutex::new(BTreeSet::new());
    let failed = baseline::run(job, crew, tests, expected, baseline::RUNS, |test, profile, survey| {
        if is_in_doubt() {
            held_back.lock().expect("no thread panicked").push((test, profile, survey));
        } else {
            cleared.lock().expect("no thread panicked").insert(test);
            passed(test, profile, survey);
        }
    })?;
    if is_in_doubt() {
        let cleared = cleared.into_inner().expect("no thread panicked");
        let suspects: Vec<usize> = tests.iter().copied().filter(|test| !cleared.contains(test)).collect();
        Inquiry { job, bypasses, tripwire: tripwire.as_ref() }.refuse_culprits(&suspects)?;
    }
    for (test, profile, survey) in held_back.into_inner().expect("no thread panicked") {
        passed(test, profile, survey);
    }
    Ok(failed)
}

/// Any process may have fired the tripwire, even the user's editor. So each suspect runs again, by itself.
struct Inquiry<'a> {
    job: &'a Job<'a>,
    bypasses: &'a BTreeSet<PathBuf>,
    tripwire: Option<&'a Tripwire>,
}

impl Inquiry<'_> {
    fn refuse_culprits(&self, suspects: &[usize]) -> Result<()> {
        let job = self.job;
        let mut worker = Crew::on_plain_build(job, 1)?.into_worker();
        let mut culprits = Vec::new();
        for test in suspects.iter().map(|test| &job.tests[*test]) {
            if let Some(path) = self.bypass_of(&mut worker, test)? {
                culprits.push((&test.name, path));
            }
        }
        let Some((name, path)) = culprits.first() else { return Ok(()) };
        let mut failure = Failure::baseline(format!(
            "the test `{name}` uses code of the project itself, not of Sievert's copy, so it would meet no mutant"
        ));
        failure.details.push(format!("it opens {}", path.display()));
        for (name, path) in culprits.iter().take(MOST_NAMED).skip(1) {
            failure.details.push(format!("the test `{name}` opens {}", path.display()));
        }
        if culprits.len() > MOST_NAMED {
            failure.details.push(format!("and {} more", culprits.len() - MOST_NAMED));
        }
        let help = format!(
            "make it use relative paths, or take the path from a variable of the environment, which Sievert turns to \
             the copy; or leave it out with --skip-test {}",
            shlex::try_quote(name)?
        );
        Err(failure.help(help).into())
    }

    fn bypass_of(&self, worker: &mut TestWorker, test: &Test) -> Result<Option<PathBuf>> {
        if let Some(tripwire) = self.tripwire
            && opened_by(worker, test, tripwire)?.is_none()
        {
            return Ok(None);
        }
        let uses: Option<Vec<PathUse>> = worker.ask(&WorkerRequest::Trace { test: test.clone() })?;
        match (uses, self.tripwire) {
            (Some(uses), _) => Ok(uses.into_iter().map(|used| used.path).find(|path| self.bypasses.contains(path))),
            // It has now fired in two runs of the test, so a third time is no chance.
            (None, Some(tripwire)) => opened_by(worker, test, tripwire),
            (None, None) => {
                (self.job.events)(Event::Warning(format!(
                    "cannot tell whether the test `{}` uses code of the project itself, and so meets no mutant\n  \
                     it cannot be traced, and inotify cannot watch the project's files",
                    test.name
                )));
                Ok(None)
            }
        }
    }
}

fn opened_by(worker: &mut TestWorker, test: &Test, tripwire: &Tripwire) -> Result<Option<PathBuf>> {
    tripwire.take()?;
    run_once(worker, test.clone())?;
    Ok(tripwire.take()?.map(Path::to_owned))
}

fn run_once(worker: &mut TestWorker, test: Test) -> Result<Baseline> {
    worker.ask(&WorkerRequest::Baseline { test, expected: None, runs: 1 })
}

/// Fails if any test has `failed` on the project's own build. The test is blamed only if it also fails in the user's
/// own tree.
pub(crate) fn check(job: &Job, plain: &Plain, failed: &[FailedTest]) -> Result<()> {
    let Some((first, others)) = failed.split_first() else { return Ok(()) };
    let mut failure = baseline::failure(job, first, others)?;
    let test = &job.tests[first.test];
    let in_own_tree = passes_in_own_tree(job, plain, test);
    interrupt::check()?;
    match in_own_tree {
        Ok(true) => {
            failure.message =
                format!("the test `{}` fails only in Sievert's private copy: it passes in your own tree", test.name);
            failure.details.push(DIFFERENCES.into());
            failure.help = Some(format!(
                "let it find what it needs inside the project, by relative paths, or leave it out with --skip-test {}",
                shlex::try_quote(&test.name)?
            ));
        }
        Ok(false) => failure.details.push("it fails in your own tree too".into()),
        Err(why) => {
            failure.details.push(format!("it ran in a private copy, and could not be tried in your own tree: {why}"));
            failure.details.push(DIFFERENCES.into());
            let otherwise = failure.help.take().unwrap_or_default();
            failure.help = Some(format!("if it passes for you, it fails only in the copy; if not, {otherwise}"));
        }
    }
    Err(failure.into())
}

fn passes_in_own_tree(job: &Job, plain: &Plain, test: &Test) -> Result<bool> {
    let workspace = job.workspace;
    let Some(config) = workspace.own_tree_config() else {
        anyhow::bail!("without namespaces, it might write there");
    };
    (job.events)(Event::Stage("Trying the test in your own tree, which is not written".into()));
    let mut worker = TestWorker::start(&config)?;
    worker.ask::<()>(&WorkerRequest::Prepare { execution: job.execution.clone(), schemata: None })?;
    let build = WorkerRequest::Build {
        tree: workspace.root.clone(),
        sources: Vec::new(),
        refresh: Refresh::default(),
        steps: workspace.steps_in_own_tree(&plain.build)?,
        limits: Limits::NONE,
    };
    anyhow::ensure!(worker.ask::<BuildEnd>(&build)? == BuildEnd::Built, "the same commands do not build it");
    Ok(matches!(run_once(&mut worker, workspace.in_own_tree(test)?)?, Baseline::Passes { .. }))
}
