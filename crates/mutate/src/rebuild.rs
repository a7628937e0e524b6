//! The rebuild engine, which defines a verdict: apply the edits, run the project's build, run the tests.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_model::options::Technique;
use sievert_model::verdict::{Cause, Outcome};
use sievert_model::wording::counted;
use sievert_project::workspace::Plain;
use sievert_sys::run::Limits;

use crate::analysis::Inventory;
use crate::baseline::{self, Expectations, FailedTest};
use crate::crew::{Crew, Job, Stop};
use crate::edit::Refresh;
use crate::engine::{Bottleneck, Engine, Estimate};
use crate::fidelity;
use crate::schedule::Ranking;
use crate::worker::TestWorker;
use crate::worker::protocol::{Alone, BuildEnd, Profile, WorkerRequest};

/// A mutant can make a generator loop while the project builds.
const SPARE_BUILD_TIME: Duration = Duration::from_secs(10);
/// How many times as much time and memory a build gets when it is tried again.
const SECOND_CHANCE: u32 = 6;
/// How many of the mutants that stay pending a warning names.
const MOST_NAMED: usize = 10;

pub fn build_limits(time: Duration) -> Limits {
    Limits { cpu: time, idle: time, memory: 8 << 30, output: 64 << 20, file_size: 2 << 30, ..Limits::NONE }
}

pub(crate) struct RebuildEngine<'a> {
    job: &'a Job<'a>,
    plain: &'a Plain,
    inventory: &'a Inventory,
    /// The numbers of the pending mutants that it does not take on.
    left_to_others: HashSet<usize>,
    mutants: Vec<usize>,
    /// By test.
    profiles: HashMap<usize, Profile>,
    /// It is started by `calibrate`, and used up by `run`, since its workers then hold mutated builds.
    crew: Option<Crew>,
}

impl<'a> RebuildEngine<'a> {
    pub fn new(job: &'a Job, plain: &'a Plain, inventory: &'a Inventory, left_to_others: HashSet<usize>) -> Self {
        Self { job, plain, inventory, left_to_others, mutants: Vec::new(), profiles: HashMap::new(), crew: None }
    }

    fn examiner(&self) -> Examiner<'_> {
        let execution = self.job.execution;
        let costs = self.profiles.iter().map(|(test, profile)| (*test, profile.cost)).collect();
        // The unmutated build may have used every core.
        let factor = self.job.workspace.jobs as f64 * execution.timeout_factor();
        Examiner {
            engine: self,
            total: self.job.ledger().work_left(&self.mutants),
            ranking: Mutex::new(Ranking::new(costs, execution.uses(Technique::TestOrder))),
            can_rebuild: AtomicBool::new(false),
            limits: build_limits(SPARE_BUILD_TIME + self.plain.duration().mul_f64(factor)),
        }
    }

    /// A test that has killed must still pass without a mutant.
    fn recheck_killers(&self) -> Result<()> {
        let job = self.job;
        let mut killers: Vec<usize> = self.profiles.keys().copied().collect();
        killers.retain(|test| {
            let column = &job.ledger().session.tests[*test].column;
            self.mutants.iter().any(|mutant| column.get(*mutant).cause().is_some())
        });
        let expected: Expectations =
            self.profiles.iter().filter_map(|(test, profile)| Some((*test, profile.expected.clone()?))).collect();
        (job.events)(Event::Stage("Running the tests unmutated again".into()));
        let mut crew = Crew::on_plain_build(job, killers.len())?;
        for failed in baseline::run(job, &mut crew, &killers, &expected, baseline::RUNS, |_, _, _| {})? {
            baseline::set_flaky(job, failed.test, &failed.run)?;
        }
        Ok(())
    }
}

impl Engine for RebuildEngine<'_> {
    fn calibrate(&mut self, expected: &Expectations, bypasses: &BTreeSet<PathBuf>) -> Result<Vec<FailedTest>> {
        let job = self.job;
        self.mutants = job.ledger().pending().filter(|mutant| !self.left_to_others.contains(mutant)).collect();
        let tests = job.ledger().tests_needed(&self.mutants);
        let crew = self.crew.insert(Crew::on_plain_build(job, self.mutants.len())?);
        (job.events)(Event::Stage("Running the tests unmutated".into()));
        self.profiles.clear();
        let profiles = Mutex::new(&mut self.profiles);
        fidelity::calibrate(job, crew, &tests, expected, bypasses, |test, profile, _| {
            profiles.lock().expect("no thread panicked").insert(test, profile);
        })
    }

    /// As if each mutant cost a whole build and every test.
    fn estimate(&self) -> Estimate {
        let each = self.plain.duration() + self.profiles.values().map(|profile| profile.cost).sum::<Duration>();
        let workers = self.crew.as_ref().map_or(1, Crew::size);
        let mutants = self.mutants.len();
        Estimate { time: each * mutants as u32 / workers as u32, cause: Some(Bottleneck::Builds { mutants }) }
    }

    fn run(&mut self) -> Result<()> {
        let job = self.job;
        let due: Vec<usize> = self.mutants.iter().copied().filter(|mutant| job.ledger().is_pending(*mutant)).collect();
        if due.is_empty() {
            return Ok(());
        }
        let crew = match self.crew.take() {
            Some(crew) => crew,
            None => Crew::on_plain_build(job, due.len())?,
        };
        (job.events)(Event::Stage(format!("Building and running {} one by one", counted(due.len(), "mutant"))));
        let mut examiner = self.examiner();
        let ran_short = examiner.examine_all(crew, &due)?;

        if !ran_short.is_empty() {
            (job.events)(Event::Stage("Trying the builds that ran out of time or memory again, one at a time".into()));
            let Limits { cpu, memory, .. } = examiner.limits;
            examiner.limits = Limits { memory: memory * u64::from(SECOND_CHANCE), ..build_limits(cpu * SECOND_CHANCE) };
            let unjudged = examiner.examine_all(Crew::on_plain_build(job, 1)?, &ran_short)?;
            warn_of_unjudged(job, &unjudged);
        }
        self.recheck_killers()
    }
}

pub fn warn_of_unjudged(job: &Job, mutants: &[usize]) {
    if mutants.is_empty() {
        return;
    }
    let mut warning = "these mutants stay pending, since their builds ran out of time or memory twice".to_owned();
    for number in mutants.iter().take(MOST_NAMED) {
        let ledger = job.ledger();
        let mutant = ledger.mutant(*number);
        warning += &format!("\n  {} at {}:{}", mutant.id, mutant.source.path, mutant.positions()[0].line);
    }
    if mutants.len() > MOST_NAMED {
        warning += &format!("\n  and {} more", mutants.len() - MOST_NAMED);
    }
    warning += "\nhelp: run again, with a larger --timeout-factor or more memory; if a mutant makes a program of the \
                build run for ever, mark its line with the comment `sievert: skip`";
    (job.events)(Event::Warning(warning));
}

/// What the threads of one run share.
struct Examiner<'a> {
    engine: &'a RebuildEngine<'a>,
    /// How much work there was at the start.
    total: usize,
    /// Locked before the ledger.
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
    fn ranking(&self) -> MutexGuard<'_, Ranking> {
        self.ranking.lock().expect("no thread panicked")
    }

    /// Returns the mutants whose builds ran out of time or memory.
    fn examine_all(&self, mut crew: Crew, mutants: &[usize]) -> Result<Vec<usize>> {
        let job = self.engine.job;
        let left = || job.ledger().work_left(&self.engine.mutants);
        let ends = crew
            .map_showing(job, mutants, self.total, left, |worker, mutant, stop| self.examine(worker, *mutant, stop))?;
        let ran_short = mutants.iter().zip(ends).filter(|(_, end)| *end == Examination::RanShort);
        Ok(ran_short.map(|(mutant, _)| *mutant).collect())
    }

    fn examine(&self, worker: &mut TestWorker, number: usize, stop: &Stop) -> Result<Examination> {
        let job = self.engine.job;
        if !job.ledger().is_pending(number) {
            return Ok(Examination::Done);
        }
        let mutant = job.ledger().mutant(number).clone();
        // Nothing watches which functions it enters.
        job.ledger().enter_strays(number, None);
        match self.build_mutant(worker, &mutant)? {
            BuildEnd::Built => {}
            BuildEnd::Rejected => job.ledger().mark_anomalous(number),
            BuildEnd::RanShort => return Ok(Examination::RanShort),
        }
        let mut cursor = 0;
        while !stop.is_set() {
            let Some(test) = self.next_test(number, &mutant.function, &mut cursor) else { break };
            let profile = Box::new(self.engine.profiles[&test].clone());
            let (outcome, parts) = match worker.ask(&WorkerRequest::RunAlone { profile, build_limits: self.limits })? {
                Alone::Passed => (Outcome::Passed, Vec::new()),
                Alone::Killed(cause, parts) => (Outcome::Killed(job.languages.name_cause(&mutant, cause)), parts),
                Alone::Anomalous => {
                    job.ledger().mark_anomalous(number);
                    break;
                }
                Alone::RanShort => return Ok(Examination::RanShort),
            };
            self.ranking().learn(&mutant.function, test, outcome.cause().is_some());
            job.ledger().enter_with_parts(test, number, outcome, &parts);
            if outcome == Outcome::Killed(Cause::Crash) && worker.has_seen_assertion()? {
                job.ledger().note_assertion(test);
            }
        }
        Ok(Examination::Done)
    }

    fn next_test(&self, mutant: usize, function: &str, cursor: &mut usize) -> Option<usize> {
        let ranking = self.ranking();
        let ledger = self.engine.job.ledger();
        ranking.best(function, cursor, |test| ledger.needs(test, mutant), |_| 1.0)
    }

    /// A mutant is called anomalous only once the project is known to build a second time at all.
    fn build_mutant(&self, worker: &mut TestWorker, mutant: &Mutant) -> Result<BuildEnd> {
        let end = self.build(worker, &mutant.source.path, mutant.mutated_text())?;
        if end == BuildEnd::Rejected && !self.can_rebuild.load(Ordering::Relaxed) {
            match self.build(worker, &mutant.source.path, mutant.source.text.clone())? {
                BuildEnd::Built => {}
                BuildEnd::RanShort => return Ok(BuildEnd::RanShort),
                BuildEnd::Rejected => {
                    return Err(Failure::baseline("the project builds once, but not a second time in the same folder")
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

    /// Builds the project with `text` in place of the file at `path`.
    fn build(&self, worker: &mut TestWorker, path: &str, text: Vec<u8>) -> Result<BuildEnd> {
        let RebuildEngine { job, plain, inventory, .. } = self.engine;
        let tree = job.workspace.tree();
        worker.ask(&WorkerRequest::Build {
            sources: vec![(tree.join(path), text)],
            tree,
            refresh: Refresh::after(plain, &inventory.mutated[path].readers),
            steps: plain.build.clone(),
            limits: self.limits,
        })
    }
}
