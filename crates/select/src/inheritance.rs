//! Tests that share a process can leave things for each other. One that reads some state therefore depends on what an
//! earlier one, its provider, touched in those of its methods that may have written the state.
//!
//! A run rarely has both. So a link is dropped only when a run has the two in one process and shows none, and
//! two tests that have never been seen together are linked whichever would run first.

mod legacies;

use std::collections::{BTreeMap, HashMap, HashSet};

use sievert_model::record::{Observation, Record};

pub use self::legacies::pass_on;

/// What this run adds to the knowledge of one test.
pub struct Sighting {
    /// `None` if it ran in several.
    pub process: Option<usize>,
    ended_at: u32,
    /// Some of its methods were left out.
    is_partial: bool,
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
            is_partial: observation.skipped_methods().is_some(),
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
        let is_partial = self.reader.into_iter().chain(self.writer).any(|sighting| sighting.is_partial);
        is_partial || self.together().is_none() && !reader_ran_alone
    }

    /// Whether the run gives reason to think that what the writer does to `state` reaches the reader.
    fn are_linked_by(self, state: u32) -> bool {
        if let Some((reader, writer)) = self.together() {
            // A write without a time is that of a method which was left out.
            return writer.written_at.get(&state).map_or(writer.ended_at, |&time| time) < reader.ended_at;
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
