//! The last phase: observations become records.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::mem;

use sievert_model::methods::{Division, MethodSet, Methods, StateUsers};
use sievert_model::record::{
    Fact, Observation, Observations, Record, RecordEntry, Records, Route, StateUse, TestOutcome,
};

use super::inheritance::{self, Sighting};
use crate::tables::Tables;
use crate::{methods, pollution};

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

/// A suite's records while a collection is added to them.
struct OpenRecords {
    tests: Vec<Record>,
    /// Each test's place in `tests`.
    positions: HashMap<String, usize>,
    tables: Tables,
}

/// Turns the observations' numbers into those of the records.
struct Numbers {
    facts: Vec<Option<u32>>,
    routes: Vec<u32>,
}

impl Collection {
    /// Records for which `exists` is false are dropped.
    pub fn apply(&self, old: Records, exists: impl Fn(&str) -> bool) -> Records {
        let mut open = OpenRecords::new(old, exists);
        let sightings = self.enter_observations(&mut open);
        for (test, outcome) in &self.failures {
            let position = open.position_of(test);
            let record = &mut open.tests[position];
            record.is_observed_failure &= sightings.contains_key(&position) && *outcome == TestOutcome::Failed;
            record.outcome = *outcome;
        }
        // Linking takes time for every pair of tests, and those that are processes of their own share nothing.
        if open.tests.iter().any(|record| !record.state.is_empty() || !record.providers.is_empty()) {
            inheritance::link(&mut open.tests, &sightings, self.isolated);
            inheritance::pass_on(&mut open.tests, &sightings, &mut open.tables);
        }
        open.tables.close(open.tests)
    }

    /// Replaces the record of each test that was observed. Returns a sighting for each, by its position.
    fn enter_observations(&self, open: &mut OpenRecords) -> BTreeMap<usize, Sighting> {
        let routes = self.observations.routes.values();
        let numbers = Numbers {
            facts: self.facts.iter().map(|fact| Some(open.tables.facts.intern_copy(fact.as_ref()?))).collect(),
            routes: routes.iter().map(|route| open.tables.routes.intern_copy(route)).collect(),
        };
        let mut times_observed: HashMap<&String, usize> = HashMap::new();
        for observation in &self.observations.tests {
            *times_observed.entry(&observation.test).or_default() += 1;
        }

        let mut sightings: BTreeMap<usize, Sighting> = BTreeMap::new();
        for observation in &self.observations.tests {
            let position = open.position_of(&observation.test);
            let record = &mut open.tests[position];
            let tables = &mut open.tables;
            let mut older = None;
            let sighting = match sightings.entry(position) {
                Entry::Vacant(first) => {
                    let sighting = Sighting::new(observation, record);
                    older = Some(self.start_afresh(record, tables, &numbers));
                    first.insert(sighting)
                }
                Entry::Occupied(again) => {
                    let sighting = again.into_mut();
                    sighting.process = None;
                    sighting
                }
            };
            // The methods of a test that ran in several processes are not told apart.
            let division = observation.division.as_ref().filter(|_| times_observed[&observation.test] == 1);
            add_entries(record, observation, division, &numbers, tables);
            add_state(record, sighting, observation, division, tables);
            add_outcome(record, observation, division);
            methods::pass_on(record, tables);
            if let Some(skipped) = observation.skipped_methods() {
                add_skipped_methods(record, older.as_ref(), skipped, tables);
            }
        }
        sightings
    }

    /// Empties a record, but for its links and for the entries that are renewed. Returns what it was.
    fn start_afresh(&self, record: &mut Record, tables: &mut Tables, numbers: &Numbers) -> Record {
        let older = mem::replace(record, Record::new(&record.test.clone()));
        record.providers.clone_from(&older.providers);
        let whole = tables.method_sets.intern(MethodSet::Whole);
        let renew = |entry: &RecordEntry| {
            let present_form = *self.renewed.get(&tables.facts[entry.fact])?;
            Some(RecordEntry { fact: numbers.facts[present_form as usize]?, route: entry.route, users: whole })
        };
        record.entries = older.entries.iter().filter_map(renew).collect();
        older
    }
}

fn add_entries(
    record: &mut Record,
    observation: &Observation,
    division: Option<&Division>,
    numbers: &Numbers,
    tables: &mut Tables,
) {
    let whole = tables.method_sets.intern(MethodSet::Whole);
    let entry = |&(dependency, route): &(u32, u32)| {
        let users = division.and_then(|division| division.users.get(&dependency));
        Some(RecordEntry {
            fact: numbers.facts[dependency as usize]?,
            route: numbers.routes[route as usize],
            users: users.map_or(whole, |users| tables.method_sets.intern_copy(users)),
        })
    };
    // New entries go first, so that theirs are the routes that are kept.
    record.entries.splice(..0, observation.dependencies.iter().filter_map(entry));
    methods::merge_entries(record, tables);
}

fn add_state(
    record: &mut Record,
    sighting: &mut Sighting,
    observation: &Observation,
    division: Option<&Division>,
    tables: &mut Tables,
) {
    let mut among_methods = division.map(|division| division.state.clone()).unwrap_or_default();
    let mut add = |name: &String, reads: bool, writes: bool, users: StateUsers| {
        let state = tables.states.intern_copy(name);
        let readers = tables.method_sets.intern(users.readers);
        let writers = tables.method_sets.intern(users.writers);
        record.state.push(StateUse { state, reads, writes, readers, writers, is_read_first: users.is_read_first });
        state
    };
    for used in &observation.state {
        let writes = used.written_at.is_some();
        // A use that cannot be laid to any method is that of the whole test.
        let unknown_writers = if writes { MethodSet::Whole } else { MethodSet::NONE };
        let mut users = among_methods
            .remove(&used.name)
            .unwrap_or(StateUsers { writers: unknown_writers, ..StateUsers::default() });
        if used.reads && users.readers.is_empty() && !users.is_read_first {
            users.readers = MethodSet::Whole;
        }
        let state = add(&used.name, used.reads, writes, users);
        if let Some(time) = used.written_at {
            sighting.written_at.insert(state, time);
        }
    }
    for (name, users) in among_methods {
        let is_of_one_method = users.readers == users.writers && users.readers.size() == 1;
        let is_shared = !users.readers.is_empty() && !users.writers.is_empty() && !is_of_one_method;
        if is_shared || users.is_of_class {
            add(&name, false, false, users);
        }
    }
}

fn add_outcome(record: &mut Record, observation: &Observation, division: Option<&Division>) {
    record.outcome = record.outcome.max(observation.outcome);
    record.is_observed_failure = record.outcome == TestOutcome::Failed;
    record.millis += observation.millis;
    record.methods = division.map_or_else(Methods::default, |division| division.methods.clone());
}

/// The methods that were left out keep what the `older` record says of them. If that cannot be, or if the others have
/// come to share state with them, the test must run whole.
fn add_skipped_methods(record: &mut Record, older: Option<&Record>, skipped: &MethodSet, tables: &mut Tables) {
    let is_of_same_methods =
        |older: &&Record| !record.methods.names.is_empty() && older.methods.names == record.methods.names;
    let Some(older) = older.filter(is_of_same_methods).filter(|older| older.outcome == TestOutcome::Passed) else {
        record.entries.push(RecordEntry {
            fact: tables.facts.intern(Fact::untraced("last ran without some of its methods")),
            route: tables.routes.intern(Route::Direct),
            users: tables.method_sets.intern(MethodSet::Whole),
        });
        pollution::note_untried_with_itself(record, tables);
        return;
    };
    let shares_anew = methods::share_anew(record, older, &record.methods.each().without(skipped), tables);
    methods::complete(record, older, skipped, tables);
    if shares_anew {
        pollution::note_untried_with_itself(record, tables);
    }
}

impl OpenRecords {
    /// Keeps the records of the tests that exist, and the links between them.
    fn new(mut old: Records, exists: impl Fn(&str) -> bool) -> Self {
        let tables = Tables::take_from(&mut old);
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
        Self { positions: tests.iter().map(|record| record.test.clone()).zip(0..).collect(), tests, tables }
    }

    /// A test that has no record gets an empty one.
    fn position_of(&mut self, test: &str) -> usize {
        if let Some(position) = self.positions.get(test) {
            return *position;
        }
        let position = self.tests.len();
        self.positions.insert(test.to_owned(), position);
        self.tests.push(Record::new(test));
        position
    }
}
