//! Tests that share a process can leave things for each other. One that reads some state therefore depends on all
//! that an earlier one, its provider, touched if that may have written the state.
//!
//! A run rarely has both. So a link is dropped only when a run has the two in one process and shows none, and
//! two tests that have never been seen together are linked whichever would run first.

use std::collections::{BTreeMap, HashMap, HashSet};

use sievert_model::record::{Observation, Record, RecordEntry, Route};

use super::collection::Tables;

/// What this run adds to the knowledge of one test.
pub struct Sighting {
    /// `None` if it ran in several.
    pub process: Option<usize>,
    ended_at: u32,
    /// By state: the earliest time at which the test may have changed it.
    pub written_at: HashMap<u32, u32>,
    /// The states that it read by its earlier record.
    read_before: HashSet<u32>,
    written_before: HashSet<u32>,
}

impl Sighting {
    pub fn new(observation: &Observation, earlier: &Record) -> Self {
        Self {
            process: Some(observation.process),
            ended_at: observation.ended_at,
            written_at: HashMap::new(),
            read_before: earlier.states_read().collect(),
            written_before: earlier.states_written().collect(),
        }
    }
}

/// What this run has seen of a test that reads state, and of one that writes it. `None` for one that did not run.
#[derive(Clone, Copy)]
struct ReaderAndWriter<'a> {
    reader: Option<&'a Sighting>,
    writer: Option<&'a Sighting>,
    /// Every test that ran had a process of its own.
    isolated: bool,
}

impl<'a> ReaderAndWriter<'a> {
    /// The sightings of both, if they ran in one process.
    fn together(self) -> Option<(&'a Sighting, &'a Sighting)> {
        let (reader, writer) = self.reader.zip(self.writer)?;
        (reader.process.is_some() && reader.process == writer.process).then_some((reader, writer))
    }

    /// Whether the run says nothing about a link that the two had.
    fn keep_their_link(self) -> bool {
        let reader_ran_alone = self.isolated && self.reader.is_some();
        self.together().is_none() && !reader_ran_alone
    }

    /// Whether the run gives reason to think that what the writer does to `state` reaches the reader.
    fn are_linked_by(self, state: u32) -> bool {
        if let Some((reader, writer)) = self.together() {
            return writer.written_at[&state] < reader.ended_at;
        }
        let newly_reads = self.reader.is_some_and(|reader| !reader.read_before.contains(&state));
        let newly_writes = self.writer.is_some_and(|writer| !writer.written_before.contains(&state));
        !self.isolated && (newly_reads || newly_writes)
    }
}

/// Brings each record's providers up to date. `sightings` is by position in `tests`.
pub fn link(tests: &mut [Record], sightings: &BTreeMap<usize, Sighting>, isolated: bool) {
    let seen: Vec<Option<&Sighting>> = (0..tests.len()).map(|position| sightings.get(&position)).collect();
    let mut writers: HashMap<u32, Vec<usize>> = HashMap::new();
    for (position, record) in tests.iter().enumerate() {
        for state in record.states_written() {
            writers.entry(state).or_default().push(position);
        }
    }
    for (reader, record) in tests.iter_mut().enumerate() {
        let pair_with = |writer: usize| ReaderAndWriter { reader: seen[reader], writer: seen[writer], isolated };
        let mut is_provider = vec![false; seen.len()];
        for &provider in &record.providers {
            is_provider[provider as usize] = pair_with(provider as usize).keep_their_link();
        }
        for state in record.states_read() {
            for &writer in writers.get(&state).into_iter().flatten() {
                is_provider[writer] = is_provider[writer] || pair_with(writer).are_linked_by(state);
            }
        }
        is_provider[reader] = false;
        record.providers = (0..seen.len() as u32).filter(|position| is_provider[*position as usize]).collect();
    }
}

/// Copies each provider's entries into the records that inherit from it. They keep the checksums that the provider
/// saw, so a test does not count as up to date while what it inherits is not.
pub fn pass_on(tests: &mut [Record], sightings: &BTreeMap<usize, Sighting>, tables: &mut Tables) {
    let mut facts = FactSets::of(tests, tables.facts.values().len());
    // In the order of the run, one round is enough unless links go both ways.
    let mut order: Vec<usize> = (0..tests.len()).collect();
    order.sort_by_key(|position| sightings.get(position).map(|it| (it.process, it.ended_at)));
    // By test: whether its record has changed in the round before.
    let mut is_fresh: Vec<bool> = (0..tests.len()).map(|position| sightings.contains_key(&position)).collect();
    while is_fresh.contains(&true) {
        let mut has_grown = vec![false; tests.len()];
        for &heir in &order {
            for provider in tests[heir].providers.clone().into_iter().map(|provider| provider as usize) {
                if !is_fresh[heir] && !is_fresh[provider] && !has_grown[provider] {
                    continue;
                }
                let gained = facts.pass_on(provider, heir);
                if !gained.is_empty() {
                    let route = route(&tests[heir], &tests[provider], tables);
                    tests[heir].entries.extend(gained.into_iter().map(|fact| RecordEntry { fact, route }));
                    has_grown[heir] = true;
                }
            }
        }
        is_fresh = has_grown;
    }
}

/// By test: a bit for each fact that its record has. Every pair of tests may be compared, so this must be quick.
struct FactSets(Vec<Vec<u64>>);

impl FactSets {
    fn of(tests: &[Record], fact_count: usize) -> Self {
        let mut sets = vec![vec![0; fact_count.div_ceil(64)]; tests.len()];
        for (set, record) in sets.iter_mut().zip(tests) {
            for entry in &record.entries {
                set[entry.fact as usize / 64] |= 1 << (entry.fact % 64);
            }
        }
        Self(sets)
    }

    /// Adds the provider's facts to the heir's, and returns those that are new to it.
    fn pass_on(&mut self, provider: usize, heir: usize) -> Vec<u32> {
        let Self(sets) = self;
        let mut gained = Vec::new();
        for word in 0..sets[heir].len() {
            let mut new_bits = sets[provider][word] & !sets[heir][word];
            sets[heir][word] |= new_bits;
            while new_bits != 0 {
                let bit = new_bits.trailing_zeros();
                gained.push(word as u32 * 64 + bit);
                new_bits ^= 1 << bit;
            }
        }
        gained
    }
}

/// The number of the route that says which state the heir shares with the provider.
fn route(heir: &Record, provider: &Record, tables: &mut Tables) -> u32 {
    let written: HashSet<u32> = provider.states_written().collect();
    let shared = heir.states_read().filter(|state| written.contains(state));
    let state = shared.map(|state| tables.states[state].as_str()).min().unwrap_or("state, as an earlier run showed");
    tables.routes.intern(Route::Inherited { test: provider.test.clone(), state: state.into() })
}
