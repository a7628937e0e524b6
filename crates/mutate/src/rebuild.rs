//! The rebuild engine, which defines a verdict: apply the edits, run the project's build, run the tests.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;

use super::analysis::Analysis;
use super::baseline::{self, Expectations};
use super::crew::{Crew, Job, Stop};
use super::edit::Refresh;
use super::fidelity;
use super::schedule::Ranking;
use super::worker::protocol::{Alone, BuildEnd, Profile, Request};
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_model::options::Technique;
use sievert_project::workspace::Plain;
use sievert_sys::run::Limits;
use sievert_sys::worker::Worker;

/// A mutant can make a generator loop while the project builds.
const SPARE_BUILD_TIME: Duration = Duration::from_secs(10);
/// How many times as much time and memory a build gets when it is tried again.
const SECOND_CHANCE: u32 = 6;
/// How many of the mutants that stay pending a warning names.
const MOST_NAMED: usize = 10;

pub fn build_limits(time: Duration) -> Limits {
    Limits { cpu: time, idle: time, memory: 8 << 30, output: 64 << 20, file_size: 2 << 30, ..Limits::NONE }
}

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
    pub fn start(job: &'a Job, plain: &'a Plain, analysis: &'a Analysis, bypasses: &BTreeSet<PathBuf>) -> Result<Self> {
        let mutants: Vec<usize> = job.ledger().pending().collect();
        let tests = job.ledger().tests_needed(&mutants);
        let mut crew = Crew::start(job, "plain", mutants.len(), None, Vec::new())?;
        (job.events)(Event::Stage("Running the tests unmutated".into()));
        let profiles = Mutex::new(HashMap::new());
        let keep = |test, profile, _| drop(profiles.lock().expect("no thread panicked").insert(test, profile));
        let failed = fidelity::calibrate(job, &mut crew, &tests, &Expectations::new(), bypasses, keep)?;
        fidelity::check(job, plain, &failed)?;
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
        // The unmutated build may have used every core.
        let factor = job.workspace.jobs as f64 * job.execution.timeout_factor().min(1e6);
        let limits = build_limits(SPARE_BUILD_TIME + plain.duration.mul_f64(factor));
        let can_rebuild = AtomicBool::new(false);
        let examiner = Examiner { job, plain, analysis, profiles: &profiles, ranking, can_rebuild, limits };
        let left = || job.ledger().work_left(&mutants);
        let ran_short = examiner.examine_all(&mut crew, &mutants, total, left)?;
        drop(crew);
        if !ran_short.is_empty() {
            (job.events)(Event::Stage("Trying the builds that ran out of time or memory again, one at a time".into()));
            let time = limits.cpu * SECOND_CHANCE;
            let limits = Limits { memory: limits.memory * u64::from(SECOND_CHANCE), ..build_limits(time) };
            let mut crew = Crew::start(job, "plain", 1, None, Vec::new())?;
            let unjudged = Examiner { limits, ..examiner }.examine_all(&mut crew, &ran_short, total, left)?;
            warn_of_unjudged(job, &unjudged);
        }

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

fn warn_of_unjudged(job: &Job, mutants: &[usize]) {
    if mutants.is_empty() {
        return;
    }
    let mut warning = "these mutants stay pending, since their builds ran out of time or memory twice".to_owned();
    for number in mutants.iter().take(MOST_NAMED) {
        let mutant = &job.ledger().session.entries[*number].mutant;
        warning += &format!("\n  {} at {}:{}", mutant.id, mutant.source.path, mutant.positions()[0].line);
    }
    if mutants.len() > MOST_NAMED {
        warning += &format!("\n  and {} more", mutants.len() - MOST_NAMED);
    }
    warning += "\nhelp: run again, with a larger --timeout-factor or more memory; if a mutant makes a program of the \
                build run for ever, mark its line with the comment `sievert: skip`";
    (job.events)(Event::Warning(warning));
}

struct Examiner<'a> {
    job: &'a Job<'a>,
    plain: &'a Plain,
    analysis: &'a Analysis,
    profiles: &'a HashMap<usize, Profile>,
    ranking: Mutex<Ranking>,
    /// Whether any build has succeeded, so that a failed one is the mutant's fault.
    can_rebuild: AtomicBool,
    /// Those of a build.
    limits: Limits,
}

#[derive(PartialEq, Eq)]
enum Examination {
    Done,
    /// A build ran out of time or memory, so the mutant is still pending.
    RanShort,
}

impl Examiner<'_> {
    /// Returns the mutants whose builds ran out of time or memory.
    fn examine_all(
        &self,
        crew: &mut Crew,
        mutants: &[usize],
        total: usize,
        left: impl Fn() -> usize,
    ) -> Result<Vec<usize>> {
        let next = AtomicUsize::new(0);
        let ran_short = Mutex::new(Vec::new());
        crew.work(self.job, total, left, |worker, stop| {
            while !stop.is_set() {
                let Some(mutant) = mutants.get(next.fetch_add(1, Ordering::Relaxed)) else { break };
                if self.examine(worker, *mutant, stop)? == Examination::RanShort {
                    ran_short.lock().expect("no thread panicked").push(*mutant);
                }
            }
            Ok(())
        })?;
        Ok(ran_short.into_inner().expect("no thread panicked"))
    }

    /// Builds the project with `text` in place of the file at `path`.
    fn build(&self, worker: &mut Worker, path: &str, text: Vec<u8>) -> Result<BuildEnd> {
        let tree = self.job.workspace.tree();
        worker.ask(&Request::Build {
            sources: vec![(tree.join(path), text)],
            tree,
            refresh: Refresh::after(
                self.plain,
                self.analysis.files.get(path).map_or(&BTreeSet::new(), |subject| &subject.readers),
            ),
            steps: self.plain.build.clone(),
            limits: self.limits,
        })
    }

    fn build_mutant(&self, worker: &mut Worker, mutant: &Mutant) -> Result<BuildEnd> {
        let end = self.build(worker, &mutant.source.path, mutant.mutated_text())?;
        if end == BuildEnd::Rejected && !self.can_rebuild.load(Ordering::Relaxed) {
            match self.build(worker, &mutant.source.path, mutant.source.text.clone())? {
                BuildEnd::Built => {}
                BuildEnd::RanShort => return Ok(BuildEnd::RanShort),
                BuildEnd::Rejected => {
                    let failure =
                        Failure::baseline("the project builds once, but not a second time in the same folder");
                    return Err(failure
                        .help("move what can run only once, such as `mkdir`, from --build to --configure")
                        .into());
                }
            }
        }
        if end != BuildEnd::RanShort {
            self.can_rebuild.store(true, Ordering::Relaxed);
        }
        Ok(end)
    }

    fn examine(&self, worker: &mut Worker, number: usize, stop: &Stop) -> Result<Examination> {
        let job = self.job;
        let mutant = job.ledger().session.entries[number].mutant.clone();
        job.ledger().enter_strays(number, None);
        match self.build_mutant(worker, &mutant)? {
            BuildEnd::Built => {}
            BuildEnd::Rejected => job.ledger().mark_anomalous(number),
            BuildEnd::RanShort => return Ok(Examination::RanShort),
        }
        let mut cursor = 0;
        while !stop.is_set() {
            let ranking = self.ranking.lock().expect("no thread panicked");
            let ledger = job.ledger();
            let Some(test) = ranking.best(&mutant.function, &mut cursor, |test| ledger.needs(test, number), |_| 1.0)
            else {
                break;
            };
            drop((ranking, ledger));
            let profile = Box::new(self.profiles[&test].clone());
            match worker.ask(&Request::RunAlone { profile, build_limits: self.limits })? {
                Alone::Judged(outcome) => {
                    let has_killed = outcome.cause().is_some();
                    self.ranking.lock().expect("no thread panicked").learn(&mutant.function, test, has_killed);
                    job.ledger().enter(test, number, outcome);
                }
                Alone::Anomalous => job.ledger().mark_anomalous(number),
                Alone::RanShort => return Ok(Examination::RanShort),
            }
        }
        Ok(Examination::Done)
    }
}
