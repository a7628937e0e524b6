//! The default engine for Java: warm JVMs, in which switching a mutant on is a store.

mod experience;
mod footprint;
mod fresh;
mod jvm;
mod report;
mod suite;
mod survey;
mod taint;
mod trial;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use sievert_model::event::Event;
use sievert_model::options::Technique;
use sievert_model::session::Standing;
use sievert_model::verdict::Outcome;
use sievert_model::wording::{counted, some_of};
use sievert_mutate::baseline::{Expectations, FailedTest};
use sievert_mutate::crew::{Crew, Job};
use sievert_mutate::engine::{Bottleneck, Engine, Estimate};
use sievert_mutate::worker::TestWorker;
use sievert_mutate::worker::direct::DirectRequest;

use self::footprint::Places;
use self::jvm::{Jvm, JvmState, Recipe};
use self::suite::Suite;
use self::survey::{Survey, Surveyor};
use self::taint::{Effect, Taint};
use self::trial::Trial;
use super::rebuild;
use super::schemata::Schemata;

/// For an estimate: the share of mutants that meet all their units.
const SURVIVING_SHARE: f64 = 0.15;
const MOST_NAMED: usize = 5;

pub struct WarmEngine<'a> {
    job: &'a Job<'a>,
    schemata: &'a Schemata,
    places: Places<'a>,
    /// By test: the name of its class.
    names: Vec<&'a str>,
    crew: Option<Crew>,
    /// By worker. `None` until the schemata lie in its view.
    jvms: Vec<Mutex<Option<JvmState>>>,
    /// By launch.
    suites: BTreeMap<usize, Suite>,
    /// The tests that pass only when the build runs them. They are left to the rebuild engine.
    unfit: BTreeSet<usize>,
}

/// By launch: some of its tests.
type TestsOfLaunches = BTreeMap<usize, BTreeSet<usize>>;

impl<'a> WarmEngine<'a> {
    pub fn new(job: &'a Job, schemata: &'a Schemata) -> Self {
        let project = &schemata.project;
        let places = Places::new(&job.ledger().session.basis, &project.classes);
        let names = project.description.test_classes();
        Self {
            job,
            schemata,
            places,
            names,
            crew: None,
            jvms: Vec::new(),
            suites: BTreeMap::new(),
            unfit: BTreeSet::new(),
        }
    }

    fn pending(&self) -> Vec<usize> {
        let ledger = self.job.ledger();
        self.schemata.switches.keys().copied().filter(|mutant| ledger.is_pending(*mutant)).collect()
    }

    /// Those that the harness can run.
    fn usable_tests_of(&self, launch: usize) -> BTreeSet<usize> {
        let description = &self.schemata.project.description;
        if description.launches[launch].unsupported.is_some() {
            return BTreeSet::new();
        }
        let ledger = self.job.ledger();
        let tests = description.first_test_of(launch)..description.first_test_of(launch + 1);
        tests
            .filter(|test| ledger.session.tests[*test].standing == Standing::Usable && !self.unfit.contains(test))
            .collect()
    }

    fn take_crew(&mut self) -> Result<Crew> {
        if let Some(crew) = self.crew.take() {
            return Ok(crew);
        }
        let crew = Crew::on_plain_build(self.job, self.pending().len())?;
        self.jvms = (0..crew.size()).map(|_| Mutex::new(None)).collect();
        Ok(crew)
    }

    fn with_jvm<T>(
        &self,
        worker: &mut TestWorker,
        recipe: &Recipe,
        work: impl FnOnce(&mut Jvm) -> Result<T>,
    ) -> Result<T> {
        let mut state = self.jvms[worker.number].lock().expect("no thread panicked");
        if state.is_none() {
            worker.direct::<()>(DirectRequest::Copy { files: self.schemata.overlay.clone() })?;
        }
        work(&mut Jvm { worker, state: state.get_or_insert_default(), recipe })
    }

    /// Surveys these tests, and enters every outcome that needs no run.
    fn survey(&mut self, wanted: TestsOfLaunches) -> Result<()> {
        let job = self.job;
        let project = &self.schemata.project;
        let function_of = |mutant: usize| job.ledger().mutant(mutant).function.to_string();
        // A kill that is taken back makes any mutant pending again.
        let in_play = self.schemata.switches.iter().filter(|(mutant, _)| job.ledger().is_in_play(**mutant));
        let pending: HashMap<u32, String> = in_play.map(|(mutant, switch)| (*switch, function_of(*mutant))).collect();
        let wanted = Vec::from_iter(wanted);

        let mut crew = self.take_crew()?;
        // A unit's position changes with its survey.
        for state in self.jvms.iter_mut().filter_map(|state| state.get_mut().ok()?.as_mut()) {
            state.warm_units.clear();
        }
        let surveys = crew.map(job, &wanted, |worker, (launch, tests)| {
            let is_isolated = project.description.launches[*launch].is_isolated;
            let surveyor = Surveyor { classes: &project.classes, names: &self.names, is_isolated, pending: &pending };
            let recipe = Recipe::new(job.workspace, self.schemata, *launch)?;
            self.with_jvm(worker, &recipe, |jvm| surveyor.survey(jvm, tests, &self.usable_tests_of(*launch)))
        })?;
        self.crew = Some(crew);

        let mut surveys = Vec::from_iter(wanted.iter().map(|(launch, _)| *launch).zip(surveys));
        self.explain_failures(surveys.iter_mut().flat_map(|(_, survey)| survey.failed.drain(..)).collect())?;
        for (launch, mut survey) in surveys {
            if !job.execution.uses(Technique::Infection) {
                for unit in &mut survey.units {
                    unit.scope.infected.clone_from(&unit.scope.reached);
                    unit.is_steady = false;
                }
            }
            let unsurveyed = &self.usable_tests_of(launch) - &survey.tests;
            let suite = Suite::new(survey, unsurveyed);
            self.enter_what_needs_no_run(&suite);
            self.suites.insert(launch, suite);
        }
        Ok(())
    }

    /// Tests that fail under the harness either fail in the build too, or are left to the rebuild engine.
    fn explain_failures(&mut self, failed: Vec<FailedTest>) -> Result<()> {
        let Some(first) = failed.first() else { return Ok(()) };
        tracing::info!(
            "{} fails under the harness: {}",
            self.names[first.test],
            String::from_utf8_lossy(&first.run.output)
        );
        self.crew = None;
        rebuild::check_original(self.job, &self.schemata.project)?;

        self.unfit.extend(failed.iter().map(|failed| failed.test));
        let is_usable =
            |failed: &&FailedTest| self.job.ledger().session.tests[failed.test].standing == Standing::Usable;
        let names: Vec<&str> = failed.iter().filter(is_usable).map(|failed| self.names[failed.test]).collect();
        if !names.is_empty() {
            (self.job.events)(Event::Warning(format!(
                "these tests pass only when the build runs them, so each mutant that no other kills is built alone, \
                 which is much slower: {}\n\
                 help: -v shows how the first fails; --skip-test leaves a test out",
                some_of(&names, MOST_NAMED)
            )));
        }
        Ok(())
    }

    fn enter_what_needs_no_run(&self, suite: &Suite) {
        let survey = &suite.survey;
        let mut reached: HashMap<usize, BTreeSet<u32>> = HashMap::new();
        for unit in &survey.units {
            reached.entry(unit.test).or_default().extend(&unit.scope.reached);
        }
        let footprints: Vec<_> =
            survey.tests.iter().map(|test| self.places.of_test(survey, *test, self.names[*test])).collect();

        let mut ledger = self.job.ledger();
        for (test, functions) in survey.tests.iter().zip(&footprints) {
            ledger.enter_functions(*test, functions);
        }
        let mut known = HashMap::new();
        for (&mutant, &switch) in &self.schemata.switches {
            if !ledger.is_in_play(mutant) {
                continue;
            }
            let observing = self.observing_tests(survey, suite.effect_of(switch), &mut known);
            for &test in survey.tests.difference(&observing) {
                let is_reached = reached.get(&test).is_some_and(|switches| switches.contains(&switch));
                ledger.enter(test, mutant, if is_reached { Outcome::Uninfected } else { Outcome::Unreached });
            }
        }
    }

    /// `known` has the tests that each taint leads to from a first unit, which many mutants share.
    fn observing_tests(
        &self,
        survey: &Survey,
        effect: Effect,
        known: &mut HashMap<(Taint, Vec<usize>), BTreeSet<usize>>,
    ) -> BTreeSet<usize> {
        let tests_of =
            |units: &mut dyn Iterator<Item = usize>| units.map(|unit| survey.units[unit].test).collect::<BTreeSet<_>>();
        let mut tests = tests_of(&mut effect.infected.iter().copied());
        let mut firsts = effect.infected;
        firsts.dedup_by_key(|unit| survey.units[*unit].group);
        tests.extend(&*known.entry((effect.taint, firsts)).or_insert_with_key(|(taint, firsts)| {
            tests_of(&mut survey.observers(firsts, &mut taint.clone(), &self.schemata.project.classes).into_iter())
        }));
        tests
    }

    /// Returns the tests that must be surveyed for the mutants that it has left pending.
    fn run_launch(&mut self, launch: usize) -> Result<BTreeSet<usize>> {
        let job = self.job;
        let suite = &self.suites[&launch];
        let mut due = self.pending();
        due.retain(|mutant| suite.survey.tests.iter().any(|test| job.ledger().needs(*test, *mutant)));
        if due.is_empty() {
            return Ok(BTreeSet::new());
        }
        let name = &self.schemata.project.description.launches[launch].name;
        let place = if self.suites.len() > 1 { format!(" on the tests of {name}") } else { String::new() };
        (job.events)(Event::Stage(format!("Running {}{place}", counted(due.len(), "mutant"))));
        let recipe = Recipe::new(job.workspace, self.schemata, launch)?;
        let mut crew = self.take_crew()?;
        let wanted = crew.map(job, &due, |worker, &number| {
            self.with_jvm(worker, &recipe, |jvm| {
                let mutant = job.ledger().mutant(number).clone();
                let (classes, switch) = (&self.schemata.project.classes, self.schemata.switches[&number]);
                let suite = &self.suites[&launch];
                let (id, started) = (mutant.id, Instant::now());
                let mut trial = Trial {
                    job,
                    suite,
                    classes,
                    places: &self.places,
                    names: &self.names,
                    jvm,
                    mutant,
                    number,
                    switch,
                };
                trial.judge().inspect(|_| tracing::debug!("mutant {id} took {} ms", started.elapsed().as_millis()))
            })
        })?;
        self.crew = Some(crew);
        Ok(wanted.into_iter().flatten().collect())
    }
}

impl Engine for WarmEngine<'_> {
    fn calibrate(&mut self, _: &Expectations, _: &BTreeSet<PathBuf>) -> Result<Vec<FailedTest>> {
        let pending = self.pending();
        let needed = BTreeSet::from_iter(self.job.ledger().tests_needed(&pending));
        let mut wanted = TestsOfLaunches::new();
        for launch in 0..self.schemata.project.description.launches.len() {
            let of_launch = &needed & &self.usable_tests_of(launch);
            let surveyed = self.suites.get(&launch).map(|suite| suite.survey.tests.clone()).unwrap_or_default();
            if !of_launch.is_subset(&surveyed) {
                wanted.insert(launch, &(&of_launch | &surveyed) & &self.usable_tests_of(launch));
            }
        }
        if !wanted.is_empty() {
            self.survey(wanted)?;
        }
        Ok(Vec::new())
    }

    /// As if most mutants were killed by their cheapest unit, and the others met all.
    fn estimate(&self) -> Estimate {
        let mut by_test: HashMap<usize, Duration> = HashMap::new();
        for mutant in self.pending() {
            for suite in self.suites.values() {
                let units = suite
                    .effect_of(self.schemata.switches[&mutant])
                    .infected
                    .into_iter()
                    .map(|unit| &suite.survey.units[unit]);
                for unit in units.clone() {
                    *by_test.entry(unit.test).or_default() += unit.cost.mul_f64(SURVIVING_SHARE);
                }
                if let Some(cheapest) = units.min_by_key(|unit| unit.cost) {
                    *by_test.entry(cheapest.test).or_default() += 2 * cheapest.cost;
                }
            }
        }
        let units = || self.suites.values().flat_map(|suite| &suite.survey.units);
        let one_run = |test| units().filter(|unit| unit.test == test).map(|unit| unit.cost).sum();
        let dearest = by_test.iter().max_by_key(|(_, time)| **time).map(|(test, _)| *test);
        Estimate {
            time: by_test.values().sum::<Duration>() / self.jvms.len().max(1) as u32,
            cause: dearest.map(|test| Bottleneck::Test { test, one_run: one_run(test) }),
        }
    }

    fn run(&mut self) -> Result<()> {
        for launch in Vec::from_iter(self.suites.keys().copied()) {
            loop {
                let wanted = self.run_launch(launch)?;
                if wanted.is_empty() {
                    break;
                }
                (self.job.events)(Event::Stage(
                    "Running unmutated the tests that may meet the mutants' static state".into(),
                ));
                let tests = &(&wanted | &self.suites[&launch].survey.tests) & &self.usable_tests_of(launch);
                self.survey([(launch, tests)].into())?;
            }
        }
        Ok(())
    }
}
