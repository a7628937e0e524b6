//! Copies into each heir's record what may have shaped the state that it reads.
//!
//! That is what the provider's writing methods depend on, and it counts for the heir's reading methods. The entries keep
//! the checksums that the provider saw, so a test does not count as up to date while what it inherits is not.

use std::collections::BTreeMap;

use foldhash::HashMap;
use sievert_model::methods::MethodSet;
use sievert_model::record::{Record, RecordEntry, Route};

use super::Sighting;
use crate::methods::MethodLinks;
use crate::tables::Tables;

/// What a route names if the link comes from an earlier run, and the two now seem to share nothing.
const FORGOTTEN_STATE: &str = "state, as an earlier run showed";

/// Some methods of a provider write what some methods of the heir read. The sets are given by their numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Channel {
    provider: usize,
    writers: u32,
    readers: u32,
}

struct Legacies<'a> {
    tests: &'a mut [Record],
    tables: &'a mut Tables,
    /// By state: each test that may write it, with the methods that do.
    writers: HashMap<u32, Vec<(usize, u32)>>,
    /// By test, and then by a set of its methods: the facts that these depend on.
    facts_of_methods: Vec<HashMap<u32, FactSet>>,
}

pub fn pass_on(tests: &mut [Record], sightings: &BTreeMap<usize, Sighting>, tables: &mut Tables) {
    let count = tests.len();
    let mut writers: HashMap<u32, Vec<(usize, u32)>> = HashMap::default();
    for (position, record) in tests.iter().enumerate() {
        for used in record.state.iter().filter(|used| used.writes) {
            writers.entry(used.state).or_default().push((position, used.writers));
        }
    }
    let mut legacies = Legacies { tests, tables, writers, facts_of_methods: vec![HashMap::default(); count] };

    // In the order of the run, one round is enough unless links go both ways.
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_key(|position| sightings.get(position).map(|it| (it.process, it.ended_at)));
    // By test: the step at which its record last changed, and at which it last inherited. Nothing has happened at 0.
    let mut changed_at: Vec<usize> =
        (0..count).map(|position| usize::from(sightings.contains_key(&position))).collect();
    let mut inherited_at = vec![0; count];
    let mut step = 1;
    let mut is_settled = false;
    while !is_settled {
        is_settled = true;
        for &heir in &order {
            let is_news = |test: usize| changed_at[test] > inherited_at[heir];
            if !is_news(heir) && !legacies.tests[heir].providers.iter().any(|&provider| is_news(provider as usize)) {
                continue;
            }
            step += 1;
            inherited_at[heir] = step;
            if legacies.inherit(heir) {
                changed_at[heir] = step;
                is_settled = false;
            }
        }
    }
}

impl Legacies<'_> {
    /// Returns whether the heir's record has changed.
    fn inherit(&mut self, heir: usize) -> bool {
        let channels = self.channels_to(heir);
        if channels.is_empty() {
            return false;
        }
        let fact_count = self.tables.facts.values().len();
        let nobody = self.tables.method_sets.intern(MethodSet::NONE);
        let mut held = FactSet::of(fact_count, self.tests[heir].entries.iter().map(|entry| entry.fact));
        let mut by_readers: BTreeMap<u32, FactSet> = BTreeMap::new();
        for (Channel { provider, writers, readers }, state) in channels {
            let legacy = self.facts_of(provider, writers);
            by_readers.entry(readers).or_insert_with(|| FactSet::of(fact_count, [])).add(legacy);
            let gained = held.add_and_list(legacy);
            if !gained.is_empty() {
                let state = state.map_or(FORGOTTEN_STATE, |state| &self.tables.states[state]).to_owned();
                let route =
                    self.tables.routes.intern(Route::Inherited { test: self.tests[provider].test.clone(), state });
                self.tests[heir].entries.extend(gained.into_iter().map(|fact| RecordEntry {
                    fact,
                    route,
                    users: nobody,
                }));
            }
        }

        let record = &mut self.tests[heir];
        let links = MethodLinks::of(record, self.tables.method_sets.values());
        let mut has_changed = false;
        for (readers, legacy) in by_readers {
            let readers = self.tables.method_sets.intern(links.with_heirs(&self.tables.method_sets[readers]));
            let mut unions = HashMap::default();
            for entry in record.entries.iter_mut().filter(|entry| legacy.has(entry.fact)) {
                let users = *unions.entry(entry.users).or_insert_with(|| self.tables.union(entry.users, readers));
                has_changed |= users != entry.users;
                entry.users = users;
            }
        }
        if has_changed {
            self.facts_of_methods[heir].clear();
        }
        has_changed
    }

    /// Each channel, with the first by name of the states that make it.
    fn channels_to(&mut self, heir: usize) -> BTreeMap<Channel, Option<u32>> {
        let whole = self.tables.method_sets.intern(MethodSet::Whole);
        let record = &self.tests[heir];
        let mut is_explained: HashMap<usize, bool> =
            record.providers.iter().map(|&test| (test as usize, false)).collect();
        let mut read: Vec<_> = record.state.iter().filter(|used| used.reads && !is_explained.is_empty()).collect();
        read.sort_by_key(|used| &self.tables.states[used.state]);

        let mut channels = BTreeMap::new();
        for used in read {
            let readers = if used.is_read_first { whole } else { used.readers };
            for &(provider, writers) in self.writers.get(&used.state).into_iter().flatten() {
                if let Some(is_explained) = is_explained.get_mut(&provider) {
                    *is_explained = true;
                    channels.entry(Channel { provider, writers, readers }).or_insert(Some(used.state));
                }
            }
        }
        for (provider, _) in is_explained.into_iter().filter(|(_, is_explained)| !is_explained) {
            channels.insert(Channel { provider, writers: whole, readers: whole }, None);
        }
        channels
    }

    /// What counts for the whole test counts for any of its methods, and for the code around them.
    fn facts_of(&mut self, test: usize, methods: u32) -> &FactSet {
        let sets = &self.tables.method_sets;
        self.facts_of_methods[test].entry(methods).or_insert_with(|| {
            let counts = |entry: &&RecordEntry| sets[entry.users].is_whole() || sets[entry.users].meets(&sets[methods]);
            let entries = self.tests[test].entries.iter().filter(counts);
            FactSet::of(self.tables.facts.values().len(), entries.map(|entry| entry.fact))
        })
    }
}

/// A bit for each fact. Every pair of tests may be compared, so this must be quick.
#[derive(Clone)]
struct FactSet(Vec<u64>);

impl FactSet {
    fn of(fact_count: usize, facts: impl IntoIterator<Item = u32>) -> Self {
        let mut words = vec![0; fact_count.div_ceil(64)];
        for fact in facts {
            words[fact as usize / 64] |= 1 << (fact % 64);
        }
        Self(words)
    }

    fn has(&self, fact: u32) -> bool {
        self.0[fact as usize / 64] >> (fact % 64) & 1 == 1
    }

    fn add(&mut self, other: &Self) {
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            *word |= other;
        }
    }

    /// As `add`, and returns the facts that are new.
    fn add_and_list(&mut self, other: &Self) -> Vec<u32> {
        let mut gained = Vec::new();
        for ((word, other), position) in self.0.iter_mut().zip(&other.0).zip(0..) {
            let mut new_bits = other & !*word;
            *word |= new_bits;
            while new_bits != 0 {
                let bit = new_bits.trailing_zeros();
                gained.push(position * 64 + bit);
                new_bits ^= 1 << bit;
            }
        }
        gained
    }
}
