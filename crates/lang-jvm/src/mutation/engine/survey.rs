//! Runs the tests of a launch unmutated, first cold and in the build's order, and then again where that teaches more.
//!
//! Code that runs in the cold pass and not in a warm one is *lazy*: it fills a cache or a singleton, wherever that is
//! kept. A warm JVM would never run its mutants.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use sievert_mutate::baseline::FailedTest;
use sievert_mutate::worker::protocol::FailedRun;
use sievert_sys::run::End;

use super::jvm::{Allowance, CannotStart, Generation, Jvm, Run, Switching};
use super::report::{Report, Scope};
use crate::mutation::classes::ProjectClasses;

/// If setting a class up takes longer than this, its other methods run together.
const COSTLY_SET_UP: Duration = Duration::from_millis(100);
/// A unit that takes this long, in this many steps of the project's own code, is not lazy but busy.
const SLOW: Duration = Duration::from_millis(200);
const MANY_STEPS: u64 = 1_000_000;

/// What runs together: one test method, or as much of a class as cannot be divided.
#[derive(Default)]
pub struct Unit {
    pub test: usize,
    pub class: String,
    /// With none, it is the whole class.
    pub selectors: Vec<String>,
    /// The units of one group share a JVM in the build.
    pub group: usize,
    /// These two are of a warm run, if there was one.
    pub cost: Duration,
    pub steps: u64,
    pub has_threads: bool,
    /// Whether every warm run takes the same path.
    pub is_steady: bool,
    /// It passes in its turn, and fails when it is run again.
    pub is_delicate: bool,
    /// Of all its runs.
    pub scope: Scope,
    pub classes: BTreeSet<usize>,
    /// The static fields that it leaves in another state.
    pub written: BTreeSet<u32>,
    /// Those that the initialisers which it sets off change in other classes.
    pub prepared: BTreeSet<u32>,
    /// The probes and the switches of its lazy code.
    pub lazy: Scope,
}

#[derive(Default)]
pub struct Survey {
    /// In the build's order.
    pub units: Vec<Unit>,
    /// The tests that it covers.
    pub tests: BTreeSet<usize>,
    /// By class.
    pub initialisers: BTreeMap<usize, Scope>,
    /// By class: the static fields of other classes that its initialiser changes.
    pub prepared: BTreeMap<usize, BTreeSet<u32>>,
    /// The fields that even warm runs change.
    pub restless: BTreeSet<u32>,
    /// The states in which unmutated runs have left fields.
    pub usual_states: HashSet<(u32, i64)>,
    /// The steps that lazy code takes, and the most time that a cold run has taken beyond a warm one.
    pub cold_steps: u64,
    pub cold_time: Duration,
    pub steps_in_initialisers: u64,
    pub peak_memory: u64,
    /// These are not among `tests`.
    pub failed: Vec<FailedTest>,
}

/// What a survey needs to know.
pub struct Surveyor<'a> {
    pub classes: &'a ProjectClasses,
    /// By test: the name of its class.
    pub names: &'a [&'a str],
    pub is_isolated: bool,
    /// By the switch of each mutant that this run is about: its function.
    pub pending: &'a HashMap<u32, String>,
}

impl Surveyor<'_> {
    /// Surveys the `wanted` tests. One that fails gets a second chance as a whole class, in the company of `all`.
    pub fn survey(&self, jvm: &mut Jvm, wanted: &BTreeSet<usize>, all: &BTreeSet<usize>) -> Result<Survey> {
        let first = self.attempt(jvm, wanted, &BTreeSet::new())?;
        if first.failed.is_empty() {
            return Ok(first);
        }
        self.attempt(jvm, all, &first.failed.iter().map(|failed| failed.test).collect())
    }

    fn attempt(&self, jvm: &mut Jvm, tests: &BTreeSet<usize>, undivided: &BTreeSet<usize>) -> Result<Survey> {
        let in_order = Vec::from_iter(tests.iter().copied());
        let group_size = if self.is_isolated { 1 } else { in_order.len().max(1) };
        let mut pass = Pass { surveyor: self, jvm, survey: Survey::default(), cold: Vec::new() };
        for (group, members) in in_order.chunks(group_size).enumerate() {
            match pass.survey_group(group, members, undivided).map_err(anyhow::Error::downcast::<CannotStart>) {
                Ok(()) => {}
                Err(Ok(CannotStart { end, output })) => {
                    let run = FailedRun { command: "java".into(), end, output };
                    let failed = in_order.iter().map(|test| FailedTest { test: *test, run: run.clone() }).collect();
                    return Ok(Survey { failed, ..Survey::default() });
                }
                Err(Err(error)) => return Err(error),
            }
        }
        for unit in &mut pass.survey.units {
            unit.classes = unit.scope.classes(self.classes);
        }
        Ok(pass.survey)
    }

    /// Whether the code of a probe may be a part of `function`.
    fn may_belong_to(&self, probe: u32, function: &str) -> bool {
        let class = &self.classes.all[self.classes.owner_of_probe(probe)];
        let Some(method) = self.classes.method_of_probe(probe) else { return false };
        if class.is_local() || method.starts_with("lambda$") {
            return function.starts_with(class.top_level_name());
        }
        function.strip_suffix(method).and_then(|rest| rest.strip_suffix('.')) == Some(&class.name.replace('$', "."))
    }
}

struct Pass<'a, 'j> {
    surveyor: &'a Surveyor<'a>,
    jvm: &'a mut Jvm<'j>,
    survey: Survey,
    /// By unit.
    cold: Vec<Report>,
}

impl Pass<'_, '_> {
    fn survey_group(&mut self, group: usize, tests: &[usize], undivided: &BTreeSet<usize>) -> Result<()> {
        self.jvm.retire();
        let first_unit = self.survey.units.len();
        for &test in tests {
            let units_before = self.survey.units.len();
            let Some(failure) = self.run_cold(group, test, undivided.contains(&test))? else {
                self.survey.tests.insert(test);
                continue;
            };
            self.survey.units.truncate(units_before);
            self.cold.truncate(units_before);
            self.survey.failed.push(FailedTest { test, run: failed_run(self.surveyor.names[test], failure) });
        }
        self.jvm.clean_files()?;
        for unit in first_unit..self.survey.units.len() {
            self.run_warm(unit)?;
        }
        Ok(())
    }

    /// Returns the report of a failure.
    fn run_cold(&mut self, group: usize, test: usize, is_undivided: bool) -> Result<Option<Report>> {
        let class = self.surveyor.names[test];
        let discovery = self.jvm.discover(class)?;
        if discovery.cause().is_some() {
            return Ok(Some(discovery));
        }
        self.note(&discovery);
        // Under a mutant, such a class may have other tests.
        let computes_its_tests = !discovery.whole.reached.is_empty();
        let mut selectors: Vec<String> = discovery.methods.iter().map(|method| method.selector.clone()).collect();
        let is_whole = discovery.is_whole || !selectors.is_empty() && (is_undivided || computes_its_tests);
        let new_unit = |selectors| Unit {
            test,
            class: class.into(),
            selectors,
            group,
            scope: discovery.whole.clone(),
            ..Unit::default()
        };
        if is_whole {
            return self.add(new_unit(Vec::new()));
        }

        let first = self.cold.len();
        while !selectors.is_empty() {
            // The first method also pays for loading the class.
            let later = self.cold.get(first + 1..).unwrap_or_default();
            let is_costly = !later.is_empty() && later.iter().all(|run| run.time_around_tests() > COSTLY_SET_UP);
            let count = if is_costly { selectors.len() } else { 1 };
            if let Some(failure) = self.add(new_unit(selectors.drain(..count).collect()))? {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// Runs a unit for the first time. Returns the report of a failure.
    fn add(&mut self, mut unit: Unit) -> Result<Option<Report>> {
        let cold = self.run(&unit.class, &unit.selectors)?;
        if cold.cause().is_some() {
            return Ok(Some(cold));
        }
        unit.cost = cold.time();
        unit.steps = cold.steps;
        unit.take_in(&cold);
        self.jvm.state.warm_units.insert(self.cold.len());
        self.survey.units.push(unit);
        self.cold.push(cold);
        Ok(None)
    }

    fn run(&mut self, class: &str, selectors: &[String]) -> Result<Report> {
        let switching = Switching::Survey;
        let run = Run { generation: Generation::Warm, class, selectors, switching, allowance: Allowance::FIRST };
        let report = self.jvm.run(&run)?;
        self.note(&report);
        Ok(report)
    }

    fn note(&mut self, report: &Report) {
        for initialiser in &report.initialisers {
            self.survey.initialisers.entry(initialiser.class).or_default().add(&initialiser.scope);
            self.survey.prepared.entry(initialiser.class).or_default().extend(&initialiser.prepared);
        }
        self.survey.steps_in_initialisers += report.steps_in_initialisers;
        self.survey.usual_states.extend(&report.changed);
        self.survey.peak_memory = self.survey.peak_memory.max(self.jvm.state.memory);
    }

    fn run_warm(&mut self, position: usize) -> Result<()> {
        let cold = std::mem::take(&mut self.cold[position]);
        let unit = &self.survey.units[position];
        let is_wanted = unit.scope.infected.iter().any(|switch| self.surveyor.pending.contains_key(switch));
        let is_busy = cold.time() > SLOW && cold.steps > MANY_STEPS;
        if unit.written.is_empty() && (is_busy || !is_wanted) {
            self.survey.cold_time = self.survey.cold_time.max(if is_busy { Duration::ZERO } else { cold.time() });
            return Ok(());
        }

        let (class, selectors) = (unit.class.clone(), unit.selectors.clone());
        let mut warm = vec![self.run(&class, &selectors)?];
        // A third run tells laziness from chance.
        if warm[0].cause().is_none() && !takes_same_path(&cold, &warm[0]) {
            warm.push(self.run(&class, &selectors)?);
        }
        let unit = &mut self.survey.units[position];
        if warm.iter().any(|run| run.cause().is_some()) {
            unit.is_delicate = true;
            unit.lazy = cold.whole;
            return Ok(());
        }
        unit.is_steady = takes_same_path(&warm[0], &warm[warm.len() - 1]);
        unit.lazy = lazy_part(self.surveyor, &cold, &warm, unit.is_steady);
        unit.steps = warm.iter().map(|run| run.steps).max().unwrap_or_default();
        unit.cost = warm.iter().map(Report::time).min().unwrap_or_default();
        for run in &warm {
            unit.take_in(run);
            self.survey.restless.extend(run.changed_fields());
        }
        if !unit.lazy.entered.is_empty() || !unit.written.is_empty() {
            self.survey.cold_steps += cold.steps.saturating_sub(unit.steps);
        }
        self.survey.cold_time = self.survey.cold_time.max(cold.time().saturating_sub(unit.cost));
        Ok(())
    }
}

impl Unit {
    fn take_in(&mut self, run: &Report) {
        self.scope.add(&run.whole);
        self.written.extend(run.changed_fields());
        self.prepared.extend(run.initialisers.iter().flat_map(|initialiser| &initialiser.prepared));
        self.has_threads |= run.has_threads;
    }
}

fn takes_same_path(one: &Report, other: &Report) -> bool {
    one.entries == other.entries
        && one.whole.entered == other.whole.entered
        && one.whole.infected == other.whole.infected
}

/// What the cold run did and the `warm` ones did not, apart from static initialisers.
fn lazy_part(surveyor: &Surveyor, cold: &Report, warm: &[Report], is_steady: bool) -> Scope {
    let mut initialising = Scope::default();
    for initialiser in &cold.initialisers {
        initialising.add(&initialiser.scope);
    }
    let mut again = Scope::default();
    for run in warm {
        again.add(&run.whole);
    }
    let warm_entries: HashMap<&u32, &u32> = warm[0].whole.entered.iter().zip(&warm[0].entries).collect();
    let mut lazy = Scope::default();
    for (probe, count) in cold.whole.entered.iter().zip(&cold.entries) {
        let is_rarer =
            !again.entered.contains(probe) || is_steady && warm_entries.get(probe).is_some_and(|later| *later < count);
        if is_rarer && !initialising.entered.contains(probe) {
            lazy.entered.insert(*probe);
        }
    }
    // Where the path varies, a branch that is taken only once says little, unless state is left too.
    let trusts_sites = is_steady || !cold.changed.is_empty();
    for switch in &cold.whole.infected {
        let Some(function) = surveyor.pending.get(switch) else { continue };
        let is_gone = trusts_sites && !again.infected.contains(switch) && !initialising.infected.contains(switch);
        if is_gone || lazy.entered.iter().any(|probe| surveyor.may_belong_to(*probe, function)) {
            lazy.infected.insert(*switch);
        }
    }
    lazy
}

pub fn failed_run(class: &str, report: Report) -> FailedRun {
    let output = report.failure.map(|failure| failure.trace).unwrap_or_default().into_bytes();
    FailedRun { command: format!("Sievert's harness, for {class}"), end: report.end.unwrap_or(End::Exited(1)), output }
}
