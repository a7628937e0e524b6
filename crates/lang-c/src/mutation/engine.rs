//! C's default engine: runs mutants that are all compiled into one build.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use sievert_model::event::Event;
use sievert_model::options::Technique;
use sievert_model::verdict::Outcome;
use sievert_model::wording::counted;
use sievert_mutate::baseline::{Expectations, FailedTest};
use sievert_mutate::crew::{Crew, Job};
use sievert_mutate::engine::{Bottleneck, Engine, Estimate, SchemataBuild};
use sievert_mutate::fidelity;
use sievert_mutate::kept_calibrations::KeptCalibrations;
use sievert_mutate::parts::{self, Progress, Work};
use sievert_mutate::schedule::{Ranking, Scheduler};
use sievert_mutate::worker::protocol::{Profile, ReachSurvey};

use super::dispatch::{CalibratedTest, Dispatch};
use super::layout::Schemata;
use super::roster::Roster;
use super::schema_build::KEPT_BUILD;
use super::together::WholeTest;
use crate::schema::Wiring;

/// An estimate assumes that a mutant which is reached meets this many tests.
const USUAL_RUNS: usize = 2;
const USUAL_SHARE_OF_SURVIVORS: f64 = 0.25;

impl SchemataBuild for Schemata {
    fn holds(&self, mutant: usize) -> bool {
        self.wiring.get(mutant).is_some_and(Option::is_some)
    }

    fn start_engine<'a>(&'a self, job: &'a Job<'a>) -> Result<Box<dyn Engine + 'a>> {
        let (roster, facts) = Roster::take_on(self, job);
        let kept = KeptCalibrations::open(job, &facts)?;
        let crew = Crew::on_schemata(job, KEPT_BUILD, roster.mutants.len(), facts)?;
        let progress = Progress::new(job.tests.len());
        Ok(Box::new(SchemataEngine {
            job,
            crew,
            roster,
            tests: HashMap::new(),
            tried: HashSet::new(),
            kept,
            progress,
            has_begun: false,
        }))
    }
}

impl Wiring {
    /// The mutant's outcome in a test that it passes.
    pub fn outcome_of_passing(self) -> Outcome {
        if self.keeps_value { Outcome::Uninfected } else { Outcome::Passed }
    }
}

impl Schemata {
    pub fn wiring_of(&self, mutant: usize) -> Wiring {
        self.wiring[mutant].expect("the engine takes on only the mutants that its build holds")
    }
}

struct SchemataEngine<'a> {
    job: &'a Job<'a>,
    crew: Crew,
    roster: Roster<'a>,
    /// Those that have passed unmutated, and their parts.
    tests: HashMap<usize, CalibratedTest>,
    /// The tests that have run unmutated, even if they failed.
    tried: HashSet<usize>,
    kept: KeptCalibrations,
    progress: Progress,
    /// Whether it has said that mutants are running, which a budget's later waves do not repeat.
    has_begun: bool,
}

impl Engine for SchemataEngine<'_> {
    fn calibrate(&mut self, expected: &Expectations, bypasses: &BTreeSet<PathBuf>) -> Result<Vec<FailedTest>> {
        let Self { job, crew, roster, tests, tried, kept, .. } = self;
        let mut needed = job.ledger().tests_needed(&roster.mutants);
        needed.retain(|test| tried.insert(*test));
        let tests = Mutex::new(tests);
        let slow = Mutex::new(BTreeMap::new());
        let take_on = |test: usize, profile: Profile, survey: ReachSurvey| {
            let calibrated = roster.learn(&mut job.ledger(), test, profile, &survey);
            tests.lock().expect("no thread panicked").insert(test, calibrated);
            if !survey.hits.is_empty() && !survey.is_cursory {
                slow.lock().expect("no thread panicked").insert(test, survey);
            }
        };
        let mut unknown = Vec::new();
        for test in needed {
            match kept.whole(test) {
                Some((profile, survey)) => take_on(test, profile, survey),
                None => unknown.push(test),
            }
        }
        let failed = fidelity::calibrate(job, crew, &unknown, expected, bypasses, |test, profile, survey| {
            kept.keep_whole(test, &profile, &survey);
            take_on(test, profile, survey);
        })?;
        if failed.is_empty() {
            for (test, survey) in slow.into_inner().expect("no thread panicked") {
                self.split(test, &survey)?;
            }
        }
        Ok(failed)
    }

    fn estimate(&self) -> Estimate {
        let ledger = self.job.ledger();
        let work = Work { ledger: &ledger, progress: &self.progress };
        let runs = if self.job.execution.research { usize::MAX } else { USUAL_RUNS };
        let mut cheapest_first: Vec<(Duration, usize)> =
            self.tests.iter().map(|(test, it)| (it.profile.cost, *test)).collect();
        cheapest_first.sort_unstable();
        let mut time_in_each = vec![Duration::ZERO; cheapest_first.len()];
        for mutant in self.roster.mutants.iter().filter(|mutant| ledger.is_pending(**mutant)) {
            let needed =
                cheapest_first.iter().zip(&mut time_in_each).filter(|((_, test), _)| work.needs(*test, *mutant));
            for ((cost, _), time) in needed.take(runs) {
                *time += *cost;
            }
        }
        // A part is a cheap way to kill, but a survivor may cost the whole.
        for ((cost, test), time) in cheapest_first.iter().zip(&mut time_in_each) {
            if self.progress.is_split(*test) {
                let waiting = self.roster.mutants.iter().filter(|mutant| ledger.needs(*test, **mutant)).count();
                *time += cost.mul_f64(waiting as f64 * USUAL_SHARE_OF_SURVIVORS);
            }
        }
        let total: Duration = time_in_each.iter().sum();
        let dominant = time_in_each.iter().position(|time| *time > total / 2).map(|index| cheapest_first[index]);
        let cause = dominant.map(|(one_run, test)| Bottleneck::Test { test: self.progress.whole_of(test), one_run });
        Estimate { time: total / self.crew.size() as u32, cause }
    }

    fn run(&mut self) -> Result<()> {
        let total = self.job.ledger().work_left(&self.roster.mutants);
        if total == 0 {
            return Ok(());
        }
        if !self.has_begun {
            (self.job.events)(Event::Stage("Running mutants".into()));
            self.has_begun = true;
        }
        self.run_each(total)?;
        let has_parts = self.tests.keys().any(|number| self.progress.is_part(*number));
        if has_parts {
            let Self { job, crew, roster, tests, progress, .. } = self;
            let cleared = progress.take_cleared(&mut job.ledger());
            for (test, mutants) in cleared {
                let whole = WholeTest {
                    job,
                    schemata: roster.schemata,
                    probes: &roster.probes,
                    test,
                    calibrated: &tests[&test],
                };
                whole.run_together(crew, &mutants)?;
            }
            // Those that are left meet the whole by themselves.
            self.run_each(total)?;
        }
        Ok(())
    }
}

impl SchemataEngine<'_> {
    /// Takes on the parts of a calibrated test, if it has any that are worth it.
    fn split(&mut self, test: usize, survey: &ReachSurvey) -> Result<()> {
        let Self { job, crew, roster, tests, kept, progress, .. } = self;
        let whole = &tests[&test].profile;
        let mut split = kept.split(test);
        if split.is_none() {
            split = parts::split(job, crew, test, whole, survey, &roster.schemata.gates)?;
            if let Some(split) = &split {
                kept.keep_split(test, split);
            }
        }
        let Some(split) = split else { return Ok(()) };
        let count = counted(split.parts.len(), "part");
        (job.events)(Event::Note(format!("The test `{}` is split into {count}, by {}", whole.test.name, split.means)));

        let mut mutants = roster.mutants.clone();
        mutants.retain(|mutant| job.ledger().needs(test, *mutant));
        let (calibrated_parts, infecting): (Vec<_>, Vec<_>) =
            split.parts.iter().map(|part| roster.learn_part(part, &mutants)).unzip();
        let first = progress.add(test, whole.cost, &split, infecting, &mutants);
        tests.extend((first..).zip(calibrated_parts));
        Ok(())
    }

    /// Runs each pending mutant on the tests and parts that it needs. `total` is how much work the run began with.
    fn run_each(&mut self, total: usize) -> Result<()> {
        let Self { job, crew, roster, tests, progress, .. } = self;
        let costs = tests.iter().map(|(test, calibrated)| (*test, calibrated.profile.cost)).collect();
        let ranking = Ranking::new(costs, job.execution.uses(Technique::TestOrder));
        let parties = roster.parties(&job.ledger());
        let scheduler = Scheduler::new(
            parties,
            ranking,
            &Work { ledger: &job.ledger(), progress },
            job.execution.research,
            crew.size(),
        );
        let dispatch = Dispatch::new(job, roster.schemata, &roster.probes, tests, scheduler, progress);
        let left = || job.ledger().work_left(&roster.mutants);
        crew.work(job, total, left, |worker, stop| dispatch.drive(worker, stop))
    }
}
