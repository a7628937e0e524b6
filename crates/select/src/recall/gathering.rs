//! Which of the chosen records have never met, and whether another version of one would leave fewer such pairs.

use std::collections::{BTreeSet, HashMap};

use sievert_model::record::Records;

use crate::company::{Company, Marks, Writer};
use crate::history::History;

/// One record for each test, with the marks that each has. Tests go by their positions.
pub(super) struct Gathering<'a> {
    records: &'a Records,
    known: &'a [Marks],
    company: Company,
    /// By the name of a state that passes between tests: those that read it.
    readers: HashMap<&'a str, Vec<usize>>,
    /// Each reader, with a writer for which it lacks a mark.
    pub pairs: BTreeSet<(usize, usize)>,
    pair_counts: Vec<usize>,
}

impl<'a> Gathering<'a> {
    pub fn new(records: &'a Records, known: &'a [Marks], carries: impl Fn(&str) -> bool) -> Self {
        let company = Company::of(records, &carries);
        let mut readers: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut pairs = BTreeSet::new();
        for (reader, record) in records.tests.iter().enumerate() {
            for state in record.states_read().map(|state| &records.states[state as usize]).filter(|it| carries(it)) {
                readers.entry(state).or_default().push(reader);
            }
            let strangers = company.strangers(records, reader, &known[reader]);
            pairs.extend(strangers.into_iter().map(|writer| (reader, writer)));
        }
        let mut pair_counts = vec![0; records.tests.len()];
        for &(reader, writer) in &pairs {
            pair_counts[reader] += 1;
            pair_counts[writer] += 1;
        }
        Self { records, known, company, readers, pairs, pair_counts }
    }

    /// In how many pairs the test is.
    pub fn untried_with(&self, test: usize) -> usize {
        self.pair_counts[test]
    }

    /// In how many it would be with this version, if that reads what its record does.
    pub fn untried_with_version(&self, test: usize, history: &History, version: usize) -> usize {
        let name = &self.records.tests[test].test;
        let mut unaware = BTreeSet::new();
        for (state, methods) in history.writes_of(version) {
            let Some(readers) = self.readers.get(state.as_str()) else { continue };
            let writer = Writer::new(test, name, history.methods_of(version), state, methods);
            let is_unaware = |reader: &&usize| {
                let is_heir = self.records.tests[**reader].providers.contains(&(test as u32));
                **reader != test && writer.is_stranger(&self.known[**reader], is_heir)
            };
            unaware.extend(readers.iter().filter(is_unaware).copied());
        }
        unaware.len() + self.company.strangers(self.records, test, &history.company_of(version).collect()).len()
    }
}
