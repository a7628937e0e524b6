//! The last phase: observations become records.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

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

/// A suite's records while a collection is added to them.
struct OpenRecords {
    tests: Vec<Record>,
    /// Each test's place in `tests`.
    positions: HashMap<String, usize>,
    tables: Tables,
}

impl Collection {
    /// Records for which `exists` is false are dropped.
    pub fn apply(self, old: Records, exists: impl Fn(&str) -> bool) -> Records {
        let mut open = OpenRecords::new(old, exists);
        let sightings = self.enter_observations(&mut open);
        for (test, outcome) in &self.failures {
            let position = open.position_of(test);
            open.tests[position].outcome = *outcome;
        }
        // Linking takes time for every pair of tests, and those that are processes of their own share nothing.
        if open.tests.iter().any(|record| !record.state.is_empty() || !record.providers.is_empty()) {
            inheritance::link(&mut open.tests, &sightings, self.isolated);
            inheritance::pass_on(&mut open.tests, &sightings, &mut open.tables);
        }
        open.close()
    }

    /// Replaces the record of each test that was observed. Returns a sighting for each, by its position.
    fn enter_observations(&self, open: &mut OpenRecords) -> BTreeMap<usize, Sighting> {
        // These turn the observations' numbers into those of the records.
        let facts: Vec<Option<u32>> =
            self.facts.iter().map(|fact| Some(open.tables.facts.intern(fact.clone()?))).collect();
        let routes: Vec<u32> =
            self.observations.routes.values().iter().map(|route| open.tables.routes.intern(route.clone())).collect();

        let mut sightings: BTreeMap<usize, Sighting> = BTreeMap::new();
        for observation in &self.observations.tests {
            let position = open.position_of(&observation.test);
            let record = &mut open.tests[position];
            let sighting = match sightings.entry(position) {
                Entry::Vacant(first) => {
                    let sighting = Sighting::new(observation, record);
                    self.start_afresh(record, &open.tables, &facts);
                    first.insert(sighting)
                }
                Entry::Occupied(again) => {
                    let sighting = again.into_mut();
                    sighting.process = None;
                    sighting
                }
            };
            let entry = |&(dependency, route): &(u32, u32)| {
                Some(RecordEntry { fact: facts[dependency as usize]?, route: routes[route as usize] })
            };
            // New entries go first, so that theirs are the routes that are kept.
            record.entries.splice(..0, observation.dependencies.iter().filter_map(entry));
            add_outcome(record, sighting, observation, &mut open.tables.states);
        }
        sightings
    }

    /// Empties a record, but for its links and for the entries that are renewed.
    fn start_afresh(&self, record: &mut Record, tables: &Tables, facts: &[Option<u32>]) {
        let renew = |entry: &RecordEntry| {
            let present_form = *self.renewed.get(&tables.facts[entry.fact])?;
            Some(RecordEntry { fact: facts[present_form as usize]?, route: entry.route })
        };
        record.entries = record.entries.iter().filter_map(renew).collect();
        record.state.clear();
        record.outcome = TestOutcome::Empty;
        record.millis = 0;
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
        if let Some(time) = used.written_at {
            sighting.written_at.insert(state, time);
        }
    }
}

impl OpenRecords {
    /// Keeps the records of the tests that exist, and the links between them.
    fn new(old: Records, exists: impl Fn(&str) -> bool) -> Self {
        let mut tests = Vec::new();
        let mut new_positions: Vec<Option<u32>> = Vec::new();
        for record in old.tests {
            if exists(&record.test) {
                new_positions.push(Some(tests.len() as u32));
                tests.push(record);
            } else {
                new_positions.push(None);
            }
        }
        for record in &mut tests {
            record.providers = record.providers.iter().filter_map(|&old| new_positions[old as usize]).collect();
        }
        Self {
            positions: tests.iter().map(|record| record.test.clone()).zip(0..).collect(),
            tests,
            tables: Tables { facts: old.facts.into(), routes: old.routes.into(), states: old.states.into() },
        }
    }

    /// A test that has no record gets an empty one.
    fn position_of(&mut self, test: &str) -> usize {
        if let Some(position) = self.positions.get(test) {
            return *position;
        }
        let position = self.tests.len();
        self.positions.insert(test.to_owned(), position);
        self.tests.push(Record {
            test: test.to_owned(),
            outcome: TestOutcome::Empty,
            millis: 0,
            entries: Vec::new(),
            state: Vec::new(),
            providers: Vec::new(),
        });
        position
    }

    /// Drops the facts, routes and states that no record refers to any more.
    fn close(mut self) -> Records {
        let mut facts = Renumbering::new(&self.tables.facts);
        let mut routes = Renumbering::new(&self.tables.routes);
        let mut states = Renumbering::new(&self.tables.states);
        for record in &mut self.tests {
            for entry in &mut record.entries {
                *entry = RecordEntry { fact: facts.keep(entry.fact), route: routes.keep(entry.route) };
            }
            for used in &mut record.state {
                used.state = states.keep(used.state);
            }
        }
        Records { facts: facts.kept, routes: routes.kept, states: states.kept, tests: self.tests }
    }
}

/// Makes a new table of those values of an old one that are asked for.
struct Renumbering<'a, T> {
    old: &'a [T],
    numbers: Vec<Option<u32>>,
    kept: Vec<T>,
}

impl<'a, T: Clone + Eq + std::hash::Hash> Renumbering<'a, T> {
    fn new(table: &'a Interner<T>) -> Self {
        Self { old: table.values(), numbers: vec![None; table.values().len()], kept: Vec::new() }
    }

    /// Returns the new number of the value that has the old `number`.
    fn keep(&mut self, number: u32) -> u32 {
        *self.numbers[number as usize].get_or_insert_with(|| {
            self.kept.push(self.old[number as usize].clone());
            self.kept.len() as u32 - 1
        })
    }
}
