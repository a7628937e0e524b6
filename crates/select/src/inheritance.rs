//! Tests that share a process can leave things for each other. One that reads some state therefore depends on all
//! that an earlier one, its provider, touched if that may have written the state.
//!
//! A run rarely has both. So a link is dropped only when a run has the two in one process and shows none, and
//! two tests that have never been seen together are linked whichever would run first.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::collection::Tables;
use sievert_model::record::{Observation, Record, RecordEntry, Route, StateUse};

/// What this run adds to the knowledge of one test.
pub struct Sighting {
    /// None if it ran in several.
    pub process: Option<usize>,
    ended_at: u32,
    pub written_at: HashMap<u32, u32>,
    /// The states that it read and wrote by its earlier record.
    read_before: HashSet<u32>,
    written_before: HashSet<u32>,
}

impl Sighting {
    pub fn new(observation: &Observation, earlier: Vec<StateUse>) -> Self {
        Self {
            process: Some(observation.process),
            ended_at: observation.ended_at,
            written_at: HashMap::new(),
            read_before: earlier.iter().filter(|used| used.reads).map(|used| used.state).collect(),
            written_before: earlier.iter().filter(|used| used.writes).map(|used| used.state).collect(),
        }
    }
}

/// Brings each record's providers up to date.
pub fn link(tests: &mut [Record], sightings: &BTreeMap<usize, Sighting>, isolated: bool) {
    let seen: Vec<_> = (0..tests.len()).map(|position| sightings.get(&position)).collect();
    let mut writers: HashMap<u32, Vec<usize>> = HashMap::new();
    for (position, record) in tests.iter().enumerate() {
        for used in record.state.iter().filter(|used| used.writes) {
            writers.entry(used.state).or_default().push(position);
        }
    }
    for (reader, record) in tests.iter_mut().enumerate() {
        let together = |writer: usize| {
            seen[reader].zip(seen[writer]).filter(|(a, b)| a.process.is_some() && a.process == b.process)
        };
        let mut linked = vec![false; seen.len()];
        for &provider in &record.providers {
            linked[provider as usize] = together(provider as usize).is_none() && !(isolated && seen[reader].is_some());
        }
        for StateUse { state, .. } in record.state.iter().filter(|used| used.reads) {
            let newly_reads = seen[reader].is_some_and(|it| !it.read_before.contains(state));
            for &writer in writers.get(state).into_iter().flatten() {
                linked[writer] = linked[writer]
                    || match together(writer) {
                        Some((reader, writer)) => writer.written_at[state] < reader.ended_at,
                        None => {
                            !isolated
                                && (newly_reads || seen[writer].is_some_and(|it| !it.written_before.contains(state)))
                        }
                    };
            }
        }
        linked[reader] = false;
        record.providers = (0..).zip(linked).filter_map(|(provider, linked)| linked.then_some(provider)).collect();
    }
}

/// Copies each provider's entries into the records that inherit from it. They keep the checksums that the provider
/// saw, so a test does not count as up to date while what it inherits is not.
pub fn pass_on(tests: &mut [Record], sightings: &BTreeMap<usize, Sighting>, tables: &mut Tables) {
    let words = tables.facts.values().len().div_ceil(64);
    let set_of = |record: &Record| {
        let mut set = vec![0u64; words];
        record.entries.iter().for_each(|entry| set[entry.fact as usize / 64] |= 1 << (entry.fact % 64));
        set
    };
    let mut sets: Vec<_> = tests.iter().map(set_of).collect();
    // In the order of the run, one round is enough unless links go both ways.
    let mut order: Vec<_> = (0..tests.len()).collect();
    order.sort_by_key(|position| sightings.get(position).map(|it| (it.process, it.ended_at)));
    let mut fresh: Vec<_> = (0..tests.len()).map(|position| sightings.contains_key(&position)).collect();
    while fresh.contains(&true) {
        let mut grew = vec![false; tests.len()];
        for &heir in &order {
            for provider in tests[heir].providers.clone().into_iter().map(|provider| provider as usize) {
                if !(fresh[heir] || fresh[provider] || grew[provider]) {
                    continue;
                }
                let gained = gain(&mut sets, heir, provider);
                if !gained.is_empty() {
                    let route = route(&tests[heir], &tests[provider], tables);
                    tests[heir].entries.extend(gained.into_iter().map(|fact| RecordEntry { fact, route }));
                    grew[heir] = true;
                }
            }
        }
        fresh = grew;
    }
}

fn gain(sets: &mut [Vec<u64>], heir: usize, provider: usize) -> Vec<u32> {
    let mut gained = Vec::new();
    for word in 0..sets[heir].len() {
        let mut bits = sets[provider][word] & !sets[heir][word];
        sets[heir][word] |= bits;
        while bits != 0 {
            gained.push(word as u32 * 64 + bits.trailing_zeros());
            bits &= bits - 1;
        }
    }
    gained
}

fn route(heir: &Record, provider: &Record, tables: &mut Tables) -> u32 {
    let written: HashSet<_> = provider.state.iter().filter(|used| used.writes).map(|used| used.state).collect();
    let shared = heir.state.iter().filter(|used| used.reads && written.contains(&used.state));
    let state =
        shared.map(|used| tables.states[used.state].as_str()).min().unwrap_or("state, as an earlier run showed");
    tables.routes.intern(Route::Inherited { test: provider.test.clone(), state: state.into() })
}
