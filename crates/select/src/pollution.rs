//! New ways in which tests share state.
//!
//! A selected run has only some tests, in an order of its own. If one of them comes to write what another reads, or to
//! read what another writes, the run cannot show what a full run would make of that. The two are then an *untried
//! pair* until a launch has both, in one process and in the build's order. A test that ceases to write some state may
//! have been the one that reset it, so each reader of that state is then untried with each writer that is left.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::analysis::Decision;
use sievert_model::record::{Interner, Records, StateUse, TestOutcome};

/// A pair is stored with its reader, as a state that it neither reads nor writes: this, and the writer's name.
const UNTRIED: &str = "untried with ";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub reader: String,
    pub writer: String,
}

/// Where in a launch a test ran to its end. Tests with equal turns have met as they would in a full run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Turn {
    pub process: usize,
    /// The build's order holds within a group.
    pub group: usize,
}

/// The untried pairs of which both tests are offered. The others wait for a launch that has both.
pub fn untried_among(records: &Records, offered: &[Decision]) -> Vec<Pair> {
    let offered: HashSet<_> = offered.iter().map(|decision| &decision.test).collect();
    let mut pairs = untried(records);
    pairs.retain(|pair| offered.contains(&pair.reader) && offered.contains(&pair.writer));
    pairs
}

fn untried(records: &Records) -> Vec<Pair> {
    let writers: Vec<_> = records.states.iter().map(|state| state.strip_prefix(UNTRIED)).collect();
    let mut pairs = Vec::new();
    for record in &records.tests {
        for writer in record.state.iter().filter_map(|used| writers[used.state as usize]) {
            pairs.push(Pair { reader: record.test.clone(), writer: writer.to_owned() });
        }
    }
    pairs
}

/// What the records said of shared state before a launch was collected.
pub struct Before {
    states: Vec<String>,
    uses: HashMap<String, Vec<StateUse>>,
    untried: Vec<Pair>,
}

/// The tests that use one state in one way, by their positions.
#[derive(Clone, Default)]
struct Users {
    all: Vec<usize>,
    /// Those of them that did not use it so before the launch.
    new: Vec<usize>,
}

/// All the tests that use one state.
#[derive(Clone, Default)]
struct Sharers {
    readers: Users,
    writers: Users,
}

impl Users {
    fn add(&mut self, test: usize, is_new: bool) {
        self.all.push(test);
        if is_new {
            self.new.push(test);
        }
    }
}

impl Before {
    /// Takes the untried pairs out of the records.
    pub fn take(records: &mut Records) -> Self {
        let untried = untried(records);
        for record in &mut records.tests {
            record.state.retain(|used| !records.states[used.state as usize].starts_with(UNTRIED));
        }
        let uses = records.tests.iter().map(|record| (record.test.clone(), record.state.clone())).collect();
        Self { states: records.states.clone(), uses, untried }
    }

    /// Puts back the pairs that the launch has not tried, with those that it has brought to light.
    /// `carries` says whether a state passes between the tests of such a launch.
    pub fn note_untried(self, records: &mut Records, turns: &HashMap<String, Turn>, carries: impl Fn(&str) -> bool) {
        let turns: Vec<_> = records.tests.iter().map(|record| turns.get(&record.test)).collect();
        let is_test = |test: usize| records.tests[test].outcome != TestOutcome::Empty;
        let mut pairs = BTreeSet::new();
        let mut note = |reader: usize, writer: usize| {
            let is_tried = turns[reader].is_some() && turns[reader] == turns[writer];
            if reader != writer && !is_tried && is_test(reader) && is_test(writer) {
                pairs.insert((reader, writer));
            }
        };

        let positions: HashMap<_, _> = records.tests.iter().map(|record| &record.test).zip(0..).collect();
        for pair in &self.untried {
            if let (Some(&reader), Some(&writer)) = (positions.get(&pair.reader), positions.get(&pair.writer)) {
                note(reader, writer);
            }
        }
        for (state, Sharers { readers, writers }) in records.states.iter().zip(self.sharers(records)) {
            if !carries(state) {
                continue;
            }
            for (readers, writers) in [(&readers.all, &writers.new), (&readers.new, &writers.all)] {
                for &reader in readers {
                    for &writer in writers {
                        note(reader, writer);
                    }
                }
            }
        }

        let mut states = Interner::from(std::mem::take(&mut records.states));
        for (reader, writer) in pairs {
            let state = states.intern(format!("{UNTRIED}{}", records.tests[writer].test));
            records.tests[reader].state.push(StateUse { state, reads: false, writes: false });
        }
        records.states = states.values().to_vec();
    }

    /// For each of the records' states.
    fn sharers(&self, records: &Records) -> Vec<Sharers> {
        let numbers: HashMap<&String, u32> = records.states.iter().zip(0..).collect();
        let renumbered: Vec<Option<u32>> = self.states.iter().map(|state| numbers.get(state).copied()).collect();
        let mut sharers = vec![Sharers::default(); records.states.len()];
        for (test, record) in records.tests.iter().enumerate() {
            let mut read_before = HashSet::new();
            let mut written_before = HashSet::new();
            for earlier in self.uses.get(&record.test).into_iter().flatten() {
                let Some(state) = renumbered[earlier.state as usize] else { continue };
                if earlier.reads {
                    read_before.insert(state);
                }
                if earlier.writes {
                    written_before.insert(state);
                }
            }
            for used in &record.state {
                let Sharers { readers, writers } = &mut sharers[used.state as usize];
                if used.reads {
                    readers.add(test, !read_before.contains(&used.state));
                }
                if used.writes {
                    writers.add(test, !written_before.contains(&used.state));
                }
            }
        }
        // The lost writer may have undone what the others write, so that is new to the readers.
        for state in self.states_that_lost_a_writer(records, &renumbered) {
            let writers = &mut sharers[state as usize].writers;
            writers.new = writers.all.clone();
        }
        sharers
    }

    /// `renumbered` gives the number in `records` of each earlier state that some test still uses.
    fn states_that_lost_a_writer(&self, records: &Records, renumbered: &[Option<u32>]) -> BTreeSet<u32> {
        let mut writes_now = HashSet::new();
        for record in &records.tests {
            let written = record.state.iter().filter(|used| used.writes);
            writes_now.extend(written.map(|used| (&record.test, used.state)));
        }
        let mut states = BTreeSet::new();
        for (test, uses) in &self.uses {
            let written = uses.iter().filter(|used| used.writes).filter_map(|used| renumbered[used.state as usize]);
            states.extend(written.filter(|state| !writes_now.contains(&(test, *state))));
        }
        states
    }
}

#[cfg(test)]
mod tests;
