//! The rebuild engine, which defines a verdict: apply the edits, run the project's build, run the tests.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;

use super::analysis::Analysis;
use super::baseline::{self, Expectations};
use super::crew::{Crew, Job, Stop};
use super::edit::Refresh;
use super::schedule::Ranking;
use super::worker::protocol::{Group, Profile, Request, Verdicts};
use crate::model::event::Event;
use crate::model::failure::Failure;
use crate::model::options::Technique;
use crate::process::run::Limits;
use crate::process::worker::Worker;
use crate::project::workspace::Plain;

/// A mutant can make a generator loop while the project builds.
const SPARE_BUILD_TIME: Duration = Duration::from_secs(10);

pub struct Engine<'a> {
    job: &'a Job<'a>,
    plain: &'a Plain,
    analysis: &'a Analysis,
    crew: Crew,
    mutants: Vec<usize>,
    profiles: HashMap<usize, Profile>,
}

impl<'a> Engine<'a> {
    /// Takes on every pending mutant, and runs the tests that they need unmutated.
    pub fn start(job: &'a Job, plain: &'a Plain, analysis: &'a Analysis) -> Result<Self> {
        let mutants: Vec<usize> = job.ledger().pending().collect();
        let tests = job.ledger().tests_needed(&mutants);
        let mut crew = Crew::start(job, "plain", mutants.len(), None, Vec::new())?;
        (job.events)(Event::Stage("Running the tests unmutated".into()));
        let profiles = Mutex::new(HashMap::new());
        let keep = |test, profile, _| drop(profiles.lock().expect("no thread panicked").insert(test, profile));
        baseline::check(job, &baseline::run(job, &mut crew, &tests, &Expectations::new(), baseline::RUNS, keep)?)?;
        Ok(Self { job, plain, analysis, crew, mutants, profiles: profiles.into_inner().expect("no thread panicked") })
    }

    /// For the mutants that are `counted`, if each cost a whole build and every test.
    pub fn estimate(&self, counted: impl Fn(usize) -> bool) -> Duration {
        let each = self.plain.duration + self.profiles.values().map(|profile| profile.cost).sum::<Duration>();
        each * self.mutants.iter().filter(|mutant| counted(**mutant)).count() as u32 / self.crew.size() as u32
    }

    /// Returns whether a test turned out to be flaky, which may leave more to do.
    pub fn run(self) -> Result<bool> {
        let Self { job, plain, analysis, mut crew, mutants, profiles } = self;
        let total = job.ledger().work_left(&mutants);
        let usable = job.ledger().session.usable_tests().count();
        if total == 0 {
            return Ok(false);
        }
        (job.events)(Event::Stage(format!(
            "Building and running {} mutant{} one by one",
            mutants.len(),
            if mutants.len() == 1 { "" } else { "s" }
        )));
        let costs = profiles.iter().map(|(test, profile)| (*test, profile.cost)).collect();
        let ranking = Mutex::new(Ranking::new(costs, job.execution.uses(Technique::TestOrder)));
        let (next, examiner) = (
            AtomicUsize::new(0),
            Examiner { job, plain, analysis, profiles: &profiles, ranking, can_rebuild: false.into() },
        );
        crew.work(
            job,
            total,
            || job.ledger().work_left(&mutants),
            |worker, stop| {
                while let Some(mutant) = mutants.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !stop.is_set()) {
                    examiner.examine(worker, *mutant, stop)?;
                }
                Ok(())
            },
        )?;
        drop(crew);

        // A test that has killed must still pass without a mutant.
        let has_killed = |test: &usize| {
            mutants.iter().any(|mutant| job.ledger().session.tests[*test].column.get(*mutant).cause().is_some())
        };
        let killers: Vec<usize> = profiles.keys().copied().filter(has_killed).collect();
        let expected = profiles.iter().filter_map(|(test, profile)| Some((*test, profile.expected.clone()?))).collect();
        (job.events)(Event::Stage("Running the tests unmutated again".into()));
        let mut crew = Crew::start(job, "plain", killers.len(), None, Vec::new())?;
        for (test, evidence) in baseline::run(job, &mut crew, &killers, &expected, baseline::RUNS, |_, _, _| {})? {
            baseline::set_flaky(job, test, &evidence)?;
        }
        Ok(job.ledger().session.usable_tests().count() < usable)
    }
}

struct Examiner<'a> {
    job: &'a Job<'a>,
    plain: &'a Plain,
    analysis: &'a Analysis,
    profiles: &'a HashMap<usize, Profile>,
    ranking: Mutex<Ranking>,
    /// Whether any build has succeeded, so that a failed one is the mutant's fault.
    can_rebuild: AtomicBool,
}

impl Examiner<'_> {
    /// Whether the project builds with `text` in place of the file at `path`.
    fn builds(&self, worker: &mut Worker, path: &str, text: Vec<u8>) -> Result<bool> {
        let (job, tree) = (self.job, self.job.workspace.tree());
        // The unmutated build may have used every core.
        let time = SPARE_BUILD_TIME
            + self.plain.duration.mul_f64(job.workspace.jobs as f64 * job.execution.timeout_factor().min(1e6));
        worker.ask(&Request::Build {
            file: tree.join(path),
            tree,
            text,
            refresh: Refresh::after(
                self.plain,
                self.analysis.files.get(path).map_or(&BTreeSet::new(), |subject| &subject.readers),
            ),
            steps: self.plain.build.clone(),
            limits: Limits { cpu: time, idle: time, memory: 8 << 30, output: 64 << 20, file_size: 2 << 30 },
        })
    }

    fn examine(&self, worker: &mut Worker, number: usize, stop: &Stop) -> Result<()> {
        let job = self.job;
        let mutant = job.ledger().session.entries[number].mutant.clone();
        job.ledger().enter_strays(number, None);
        if !self.builds(worker, &mutant.source.path, mutant.mutated_text())? {
            if !self.can_rebuild.load(Ordering::Relaxed)
                && !self.builds(worker, &mutant.source.path, mutant.source.text.clone())?
            {
                let failure = Failure::baseline("the project builds once, but not a second time in the same folder");
                return Err(failure
                    .help("move what can run only once, such as `mkdir`, from --build to --configure")
                    .into());
            }
            job.ledger().mark_anomalous(number);
        }
        self.can_rebuild.store(true, Ordering::Relaxed);
        let mut cursor = 0;
        while !stop.is_set() {
            let ranking = self.ranking.lock().expect("no thread panicked");
            let ledger = job.ledger();
            let Some(test) = ranking.best(&mutant.function, &mut cursor, |test| ledger.needs(test, number), |_| 1.0)
            else {
                break;
            };
            drop((ranking, ledger));
            let (profile, groups) = (
                Some(Box::new(self.profiles[&test].clone())),
                vec![Group { switches: Vec::new(), companion: None, moment: 0 }],
            );
            match worker.ask(&Request::Run { profile, groups })? {
                Verdicts::Outcomes(findings) => {
                    let outcome = findings[0].outcomes[0];
                    self.ranking.lock().expect("no thread panicked").learn(
                        &mutant.function,
                        test,
                        outcome.cause().is_some(),
                    );
                    job.ledger().enter(test, number, outcome);
                }
                Verdicts::Flaky(evidence) => baseline::set_flaky(job, test, &evidence)?,
                Verdicts::Anomalous => job.ledger().mark_anomalous(number),
            }
        }
        Ok(())
    }
}
