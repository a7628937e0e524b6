//! The records that one test has had under one configuration.
//!
//! A record is a fact about content, which holds on any branch and any machine where its checksums match. Most entries
//! are common to a test's records, so each is kept once, with a bit for every *version* that has it. Twenty records
//! therefore cost little more than one, to keep and to check.

use std::hash::Hash;
use std::mem;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sievert_model::methods::{MethodSet, Methods};
use sievert_model::record::{Checksum, Dependency, Fact, Record, RecordEntry, Records, Route, StateUse, TestOutcome};

use crate::company::{Mark, Marks};
use crate::tables::{TableView, Tables};

/// The oldest version makes room for a new one.
pub const MOST_VERSIONS: usize = 20;

/// The first byte of the encoded form. The rest is `postcard`'s form of [`History`], and a checksum. Any change to
/// the types that it holds needs a new number, and a reader for the old one.
const FORMAT: u8 = 1;

/// A bit for each version, by its position.
type Versions = u32;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct History {
    /// The oldest comes first.
    versions: Vec<Version>,
    facts: Vec<Fact>,
    routes: Vec<Route>,
    states: Vec<String>,
    method_sets: Vec<MethodSet>,
    entries: Vec<(RecordEntry, Versions)>,
    state: Vec<(StateUse, Versions)>,
    methods: Vec<(Vec<String>, Versions)>,
    providers: Vec<(String, Versions)>,
    company: Vec<(Mark, Versions)>,
}

#[derive(Serialize, Deserialize)]
struct Version {
    outcome: TestOutcome,
    millis: u64,
    method_millis: Vec<u64>,
    failed_methods: MethodSet,
}

/// A record outside its suite. Its numbers refer to tables that go with it.
pub(crate) struct KeptRecord {
    /// It has no providers of its own, since those are positions in a suite.
    pub record: Record,
    pub providers: Vec<String>,
    pub company: Marks,
}

/// How far a record is from holding. Less is better.
#[derive(Clone, Debug)]
pub(crate) struct Staleness {
    pub methods: MethodSet,
    pub entries: usize,
}

impl Staleness {
    pub const NONE: Self = Self { methods: MethodSet::NONE, entries: 0 };

    pub fn add(&mut self, users: &MethodSet) {
        self.methods.add(users);
        self.entries += 1;
    }

    pub fn rank(&self) -> (usize, usize) {
        (self.methods.size(), self.entries)
    }
}

impl History {
    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = postcard::to_extend(self, vec![FORMAT])?;
        bytes.extend(Checksum::of(&bytes).0);
        Ok(bytes)
    }

    /// The bytes may come from anywhere, so every number in them is checked.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (content, seal) = bytes.split_last_chunk().context("a history is cut short")?;
        ensure!(Checksum::of(content) == Checksum(*seal), "a history does not match its checksum");
        let content = content.strip_prefix(&[FORMAT]).context("a history is from a newer Sievert")?;
        let history: Self = postcard::from_bytes(content)?;
        ensure!(history.is_sound(), "a history makes no sense");
        Ok(history)
    }

    fn is_sound(&self) -> bool {
        let is_set = |number: u32| (number as usize) < self.method_sets.len();
        let is_entry = |(entry, _): &(RecordEntry, Versions)| {
            let has_users = is_set(entry.users) && !self.method_sets[entry.users as usize].is_empty();
            (entry.fact as usize) < self.facts.len() && (entry.route as usize) < self.routes.len() && has_users
        };
        let is_use = |(used, _): &(StateUse, Versions)| {
            (used.state as usize) < self.states.len() && is_set(used.readers) && is_set(used.writers)
        };
        let is_timed =
            |(position, version): (usize, &Version)| self.methods_of(position).len() == version.method_millis.len();
        self.versions.len() <= MOST_VERSIONS
            && self.entries.iter().all(is_entry)
            && self.state.iter().all(is_use)
            && self.versions.iter().enumerate().all(is_timed)
    }

    pub fn tables(&self) -> TableView<'_> {
        TableView { facts: &self.facts, routes: &self.routes, states: &self.states, method_sets: &self.method_sets }
    }

    /// The methods in which a version failed. `None` if it passed.
    pub fn failure_of(&self, version: usize) -> Option<&MethodSet> {
        let version = &self.versions[version];
        version.outcome.is_failure().then_some(&version.failed_methods)
    }

    pub fn methods_of(&self, version: usize) -> &[String] {
        rows_of(&self.methods, version).next().map_or(&[], Vec::as_slice)
    }

    pub fn company_of(&self, version: usize) -> impl Iterator<Item = Mark> {
        rows_of(&self.company, version).copied()
    }

    pub fn dependencies_of(&self, version: usize) -> impl Iterator<Item = &Dependency> {
        self.entries_of(version).map(|(fact, ..)| &fact.dependency)
    }

    /// Each fact of a version, with its route and the methods that it counts for.
    pub fn entries_of(&self, version: usize) -> impl Iterator<Item = (&Fact, &Route, &MethodSet)> {
        rows_of(&self.entries, version).map(|entry| {
            let RecordEntry { fact, route, users } = *entry;
            (&self.facts[fact as usize], &self.routes[route as usize], &self.method_sets[users as usize])
        })
    }

    pub fn states_read_by(&self, version: usize) -> impl Iterator<Item = &String> {
        rows_of(&self.state, version).filter(|used| used.reads).map(|used| &self.states[used.state as usize])
    }

    /// Each state that a version may write, with the methods that do.
    pub fn writes_of(&self, version: usize) -> impl Iterator<Item = (&String, &MethodSet)> {
        let writes = rows_of(&self.state, version).filter(|used| used.writes);
        writes.map(|used| (&self.states[used.state as usize], &self.method_sets[used.writers as usize]))
    }

    /// The staleness of each version. A fact that cannot be checked holds for a failure, and not for a pass.
    pub fn staleness(&self, holds: impl Fn(&Fact) -> Result<bool>) -> Vec<Staleness> {
        let passes = (0..self.versions.len()).filter(|&version| self.failure_of(version).is_none());
        let passes: Versions = passes.map(|version| 1 << version).sum();
        let spoilt_by = |fact: &Fact| match holds(fact) {
            Ok(true) => 0,
            Ok(false) => Versions::MAX,
            Err(_) => passes,
        };
        let spoilt: Vec<Versions> = self.facts.iter().map(spoilt_by).collect();

        let mut all = vec![Staleness::NONE; self.versions.len()];
        for (entry, versions) in &self.entries {
            let stale_versions = versions & spoilt[entry.fact as usize];
            if stale_versions == 0 {
                continue;
            }
            for (_, staleness) in all.iter_mut().enumerate().filter(|(version, _)| has(stale_versions, *version)) {
                staleness.add(&self.method_sets[entry.users as usize]);
            }
        }
        all
    }

    /// A version, whose numbers refer to [`Self::tables`].
    pub fn get(&self, test: &str, position: usize) -> KeptRecord {
        let version = &self.versions[position];
        let record = Record {
            outcome: version.outcome,
            millis: version.millis,
            entries: rows_of(&self.entries, position).copied().collect(),
            state: rows_of(&self.state, position).copied().collect(),
            methods: Methods {
                names: self.methods_of(position).to_vec(),
                millis: version.method_millis.clone(),
                failed: version.failed_methods.clone(),
            },
            is_observed_failure: version.outcome == TestOutcome::Failed,
            ..Record::new(test)
        };
        let providers = rows_of(&self.providers, position).cloned().collect();
        KeptRecord { record, providers, company: self.company_of(position).collect() }
    }

    /// Adds all the versions of `other`. Returns whether any of them is news.
    pub fn add_all(&mut self, other: &Self) -> bool {
        let mut has_news = false;
        for version in 0..other.versions.len() {
            has_news |= self.add(other.get("", version), other.tables());
        }
        has_news
    }

    /// Makes `kept` the newest version, in the place of any that says the same. Returns whether it is news.
    pub fn add(&mut self, kept: KeptRecord, from: TableView) -> bool {
        let KeptRecord { mut record, providers, mut company } = kept;
        let mut tables = self.open_tables();
        tables.import(&mut record, from);

        let newest = self.versions.len();
        let Methods { names, millis, failed } = record.methods;
        self.versions.push(Version {
            outcome: record.outcome,
            millis: record.millis,
            method_millis: millis,
            failed_methods: failed,
        });
        add_rows(&mut self.entries, record.entries, newest);
        add_rows(&mut self.state, record.state, newest);
        add_rows(&mut self.methods, [names], newest);
        add_rows(&mut self.providers, providers, newest);

        let twin = (0..newest).find(|&version| self.are_twins(version, newest));
        let mut is_news = true;
        if let Some(twin) = twin {
            let known: Marks = self.company_of(twin).collect();
            is_news = !company.is_subset(&known);
            company.extend(known);
        }
        add_rows(&mut self.company, company, newest);
        if let Some(outdated) = twin.or((newest == MOST_VERSIONS).then_some(0)) {
            self.remove(outdated);
        }
        self.close_tables(tables);
        is_news
    }

    /// Forgets each failure that nothing sets apart from the newest version. Within one store a later pass settles it.
    pub fn forget_failures_like_newest(&mut self) {
        let Some(newest) = self.versions.len().checked_sub(1) else { return };
        let facts_of = |version| rows_of(&self.entries, version).map(|entry| &self.facts[entry.fact as usize]);
        let failures: Vec<usize> = (0..newest).filter(|&version| self.failure_of(version).is_some()).collect();
        if failures.is_empty() {
            return;
        }
        let seen: HashMap<_, _> = facts_of(newest).map(|fact| (&fact.dependency, fact.checksum)).collect();
        let agrees = |fact: &Fact| seen.get(&fact.dependency).is_none_or(|checksum| *checksum == fact.checksum);
        let settled: Vec<usize> = failures.into_iter().filter(|&version| facts_of(version).all(agrees)).collect();
        for &version in settled.iter().rev() {
            self.remove(version);
        }
        let tables = self.open_tables();
        self.close_tables(tables);
    }

    /// Whether two versions ended alike on the same facts. The routes by which they came to them may differ.
    fn are_twins(&self, one: usize, other: usize) -> bool {
        let ending =
            |version: usize| (self.versions[version].outcome, self.failure_of(version), self.methods_of(version));
        let not_in = |own: usize, others: usize| {
            let rows = self.entries.iter().filter(|(_, versions)| has(*versions, own) && !has(*versions, others));
            let mut entries: Vec<_> = rows.map(|(entry, _)| (entry.fact, entry.users)).collect();
            entries.sort_unstable();
            entries
        };
        ending(one) == ending(other) && not_in(one, other) == not_in(other, one)
    }

    fn remove(&mut self, version: usize) {
        self.versions.remove(version);
        remove_rows(&mut self.entries, version);
        remove_rows(&mut self.state, version);
        remove_rows(&mut self.methods, version);
        remove_rows(&mut self.providers, version);
        remove_rows(&mut self.company, version);
    }

    fn open_tables(&mut self) -> Tables {
        Tables {
            facts: mem::take(&mut self.facts).into(),
            routes: mem::take(&mut self.routes).into(),
            states: mem::take(&mut self.states).into(),
            method_sets: mem::take(&mut self.method_sets).into(),
        }
    }

    /// Takes the tables back, without what no row refers to.
    fn close_tables(&mut self, tables: Tables) {
        let all_rows = Record {
            entries: self.entries.iter().map(|(entry, _)| *entry).collect(),
            state: self.state.iter().map(|(used, _)| *used).collect(),
            ..Record::new("")
        };
        let Records { facts, routes, states, method_sets, tests } = tables.close(vec![all_rows]);
        for ((entry, _), renumbered) in self.entries.iter_mut().zip(&tests[0].entries) {
            *entry = *renumbered;
        }
        for ((used, _), renumbered) in self.state.iter_mut().zip(&tests[0].state) {
            *used = *renumbered;
        }
        self.facts = facts;
        self.routes = routes;
        self.states = states;
        self.method_sets = method_sets;
    }
}

fn has(versions: Versions, version: usize) -> bool {
    versions >> version & 1 == 1
}

fn rows_of<T>(rows: &[(T, Versions)], version: usize) -> impl Iterator<Item = &T> {
    rows.iter().filter(move |(_, versions)| has(*versions, version)).map(|(row, _)| row)
}

fn add_rows<T: Clone + Eq + Hash>(rows: &mut Vec<(T, Versions)>, new: impl IntoIterator<Item = T>, version: usize) {
    let positions: HashMap<T, usize> = rows.iter().map(|(row, _)| row.clone()).zip(0..).collect();
    for row in new {
        match positions.get(&row) {
            Some(&position) => rows[position].1 |= 1 << version,
            None => rows.push((row, 1 << version)),
        }
    }
}

/// The later versions each move down by one.
fn remove_rows<T>(rows: &mut Vec<(T, Versions)>, version: usize) {
    let earlier: Versions = (1 << version) - 1;
    for (_, versions) in rows.iter_mut() {
        *versions = (*versions & earlier) | ((*versions >> 1) & !earlier);
    }
    rows.retain(|(_, versions)| *versions != 0);
}

#[cfg(test)]
mod tests;
