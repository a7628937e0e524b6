//! The last phase: observations become records.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;

use super::inheritance::{self, Sighting};
use sievert_model::record::{
    Fact, Interner, Observation, Observations, Record, RecordEntry, Records, Route, StateUse, TestOutcome,
};

#[derive(Default)]
pub struct Collection {
    pub observations: Observations,
    /// For each of the observations' dependencies, what it is now; None to leave it out.
    pub facts: Vec<Option<Fact>>,
    /// Tests that failed, but of which nothing else is known.
    pub failures: BTreeMap<String, TestOutcome>,
    /// Every test ran in a process of its own, and inherits nothing.
    pub isolated: bool,
    /// Keep the dependencies of earlier runs too: the index in `facts` of each old fact, as it is now.
    pub renewed: HashMap<Fact, u32>,
}

/// The tables of [`Records`], open for additions.
pub struct Tables {
    pub facts: Interner<Fact>,
    pub routes: Interner<Route>,
    pub states: Interner<String>,
}

impl Collection {
    /// Records for which `exists` is false are dropped.
    pub fn apply(self, old: Records, exists: impl Fn(&str) -> bool) -> Records {
        let mut tables = Tables { facts: old.facts.into(), routes: old.routes.into(), states: old.states.into() };
        let mut tests = retain(old.tests, |record| exists(&record.test));
        let mut positions: HashMap<_, _> = tests.iter().map(|record| record.test.clone()).zip(0..).collect();
        let mut position_of = |tests: &mut Vec<Record>, test: &str| {
            *positions.entry(test.to_owned()).or_insert_with(|| {
                let (entries, state, providers) = Default::default();
                tests.push(Record {
                    test: test.into(),
                    outcome: TestOutcome::Empty,
                    millis: 0,
                    entries,
                    state,
                    providers,
                });
                tests.len() - 1
            })
        };

        let facts: Vec<_> = self.facts.iter().map(|fact| Some(tables.facts.intern(fact.clone()?))).collect();
        let routes: Vec<_> =
            self.observations.routes.values().iter().map(|it| tables.routes.intern(it.clone())).collect();
        let mut sightings: BTreeMap<usize, Sighting> = BTreeMap::new();
        for observation in &self.observations.tests {
            let position = position_of(&mut tests, &observation.test);
            let record = &mut tests[position];
            let is_first = !sightings.contains_key(&position);
            let sighting =
                sightings.entry(position).or_insert_with(|| Sighting::new(observation, mem::take(&mut record.state)));
            if is_first {
                let renew = |entry: &RecordEntry| {
                    Some(RecordEntry { fact: facts[*self.renewed.get(&tables.facts[entry.fact])? as usize]?, ..*entry })
                };
                record.entries = record.entries.iter().filter_map(renew).collect();
                (record.outcome, record.millis) = (TestOutcome::Empty, 0);
            } else {
                sighting.process = None;
            }
            let entry = |&(dependency, route): &(u32, u32)| {
                Some(RecordEntry { fact: facts[dependency as usize]?, route: routes[route as usize] })
            };
            record.entries.splice(..0, observation.dependencies.iter().filter_map(entry));
            add_outcome(record, sighting, observation, &mut tables.states);
        }
        for (test, outcome) in &self.failures {
            let position = position_of(&mut tests, test);
            tests[position].outcome = *outcome;
        }
        // Linking takes time for every pair of tests, and those that are processes of their own share nothing.
        if tests.iter().any(|record| !record.state.is_empty() || !record.providers.is_empty()) {
            inheritance::link(&mut tests, &sightings, self.isolated);
            inheritance::pass_on(&mut tests, &sightings, &mut tables);
        }
        compact(tests, &tables)
    }
}

fn add_outcome(record: &mut Record, sighting: &mut Sighting, observation: &Observation, states: &mut Interner<String>) {
    record.outcome = record.outcome.max(observation.outcome);
    record.millis += observation.millis;
    let mut seen = HashSet::new();
    record.entries.retain(|entry| seen.insert(entry.fact));
    for used in &observation.state {
        let state = states.intern(used.name.clone());
        record.state.push(StateUse { state, reads: used.reads, writes: used.written_at.is_some() });
        sighting.written_at.extend(used.written_at.map(|time| (state, time)));
    }
}

/// Keeps the links between the records that stay.
fn retain(mut tests: Vec<Record>, keeps: impl Fn(&Record) -> bool) -> Vec<Record> {
    let mut next = 0..;
    let positions: Vec<Option<u32>> = tests.iter().map(|record| keeps(record).then(|| next.next()).flatten()).collect();
    for record in &mut tests {
        record.providers = record.providers.iter().filter_map(|&provider| positions[provider as usize]).collect();
    }
    tests.into_iter().zip(positions).filter_map(|(record, position)| position.map(|_| record)).collect()
}

/// Drops the facts, routes and states that no record refers to any more.
fn compact(mut tests: Vec<Record>, tables: &Tables) -> Records {
    let (mut facts, mut routes, mut states) =
        (Renumbering::new(&tables.facts), Renumbering::new(&tables.routes), Renumbering::new(&tables.states));
    for record in &mut tests {
        for entry in &mut record.entries {
            *entry = RecordEntry { fact: facts.keep(entry.fact), route: routes.keep(entry.route) };
        }
        record.state.iter_mut().for_each(|used| used.state = states.keep(used.state));
    }
    Records { facts: facts.kept, routes: routes.kept, states: states.kept, tests }
}

struct Renumbering<'a, T> {
    old: &'a [T],
    numbers: Vec<Option<u32>>,
    kept: Vec<T>,
}

impl<'a, T: Clone + Eq + std::hash::Hash> Renumbering<'a, T> {
    fn new(table: &'a Interner<T>) -> Self {
        Self { old: table.values(), numbers: vec![None; table.values().len()], kept: Vec::new() }
    }

    fn keep(&mut self, number: u32) -> u32 {
        *self.numbers[number as usize].get_or_insert_with(|| {
            self.kept.push(self.old[number as usize].clone());
            self.kept.len() as u32 - 1
        })
    }
}
