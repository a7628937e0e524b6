//! New ways in which tests share state.
//!
//! A selected run has only some tests, in an order of its own. If one of them comes to write what another reads, or to
//! read what another writes, the run cannot show what a full run would make of that. The two are then an *untried
//! pair* until a launch has both, in one process and in the build's order. A test that ceases to write some state may
//! have been the one that reset it, so each reader of that state is then untried with each writer that is left.
//!
//! A test whose methods share state in a new way, and which ran only in part, is an untried pair with itself.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use sievert_model::methods::MethodSet;
use sievert_model::record::{Interner, Record, Records, StateUse, TestOutcome};

use crate::analysis::Decision;
use crate::company::{Company, Marks};
use crate::tables::Tables;

/// A pair is stored with its reader, as a state that it neither reads nor writes: this, and the writer's name.
const UNTRIED: &str = "untried with ";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub reader: String,
    pub writer: String,
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { reader, writer } = self;
        if reader == writer {
            write!(f, "some methods may now disturb others in {reader}")
        } else {
            write!(f, "{writer} may now disturb {reader}")
        }
    }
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
    let offered: HashSet<_> = offered.iter().filter(|it| !it.is_elsewhere()).map(|it| &it.test).collect();
    let mut pairs = untried(records);
    pairs.retain(|pair| offered.contains(&pair.reader) && offered.contains(&pair.writer));
    pairs
}

fn untried(records: &Records) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for record in &records.tests {
        for writer in untried_with(records, record) {
            pairs.push(Pair { reader: record.test.clone(), writer: writer.to_owned() });
        }
    }
    pairs
}

/// The writers that a record has yet to be tried with.
pub fn untried_with<'a>(records: &'a Records, record: &Record) -> Vec<&'a str> {
    record.state.iter().filter_map(|used| records.states[used.state as usize].strip_prefix(UNTRIED)).collect()
}

/// Takes the notes of untried pairs out of a record that refers to `states`.
pub fn remove_notes(record: &mut Record, states: &[String]) {
    record.state.retain(|used| !states[used.state as usize].starts_with(UNTRIED));
}

pub fn note_untried_with_itself(record: &mut Record, tables: &mut Tables) {
    let nobody = tables.method_sets.intern(MethodSet::NONE);
    record.state.push(note_of(&record.test, &mut tables.states, nobody));
}

/// Each pair has the positions of the reader and of the writer.
pub fn note_pairs(records: &mut Records, pairs: BTreeSet<(usize, usize)>) {
    if pairs.is_empty() {
        return;
    }
    let mut states = Interner::from(std::mem::take(&mut records.states));
    let mut method_sets = Interner::from(std::mem::take(&mut records.method_sets));
    let nobody = method_sets.intern(MethodSet::NONE);
    for (reader, writer) in pairs {
        let note = note_of(&records.tests[writer].test, &mut states, nobody);
        if !records.tests[reader].state.contains(&note) {
            records.tests[reader].state.push(note);
        }
    }
    records.states = states.into_values();
    records.method_sets = method_sets.into_values();
}

fn note_of(writer: &str, states: &mut Interner<String>, nobody: u32) -> StateUse {
    let state = states.intern(format!("{UNTRIED}{writer}"));
    StateUse { state, reads: false, writes: false, readers: nobody, writers: nobody, is_read_first: false }
}

/// What the records said of shared state before a launch was collected.
pub struct Before {
    states: Vec<String>,
    uses: HashMap<String, Vec<StateUse>>,
    untried: Vec<Pair>,
    writing_methods: Marks,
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
            remove_notes(record, &records.states);
        }
        let uses = records.tests.iter().map(|record| (record.test.clone(), record.state.clone())).collect();
        let writing_methods = Company::of(records, |_| true).marks_of_methods();
        Self { states: records.states.clone(), uses, untried, writing_methods }
    }

    /// Puts back the pairs that the launch has not tried, with those that it has brought to light.
    /// `carries` says whether a state passes between the tests of such a launch.
    pub fn note_untried(self, records: &mut Records, turns: &HashMap<String, Turn>, carries: impl Fn(&str) -> bool) {
        let turns: Vec<_> = records.tests.iter().map(|record| turns.get(&record.test)).collect();
        let is_test = |test: usize| records.tests[test].outcome != TestOutcome::Empty;
        let mut pairs = BTreeSet::new();
        let mut note = |reader: usize, writer: usize| {
            let is_tried = turns[reader].is_some() && turns[reader] == turns[writer];
            if !is_tried && is_test(reader) && is_test(writer) {
                pairs.insert((reader, writer));
            }
        };

        let positions: HashMap<_, _> = records.tests.iter().map(|record| &record.test).zip(0..).collect();
        for pair in &self.untried {
            if let (Some(&reader), Some(&writer)) = (positions.get(&pair.reader), positions.get(&pair.writer)) {
                note(reader, writer);
            }
        }
        let company = Company::of(records, &carries);
        for (state, Sharers { readers, writers }) in self.sharers(records).into_iter().enumerate() {
            if !carries(&records.states[state]) {
                continue;
            }
            for (readers, writers) in [(&readers.all, &writers.new), (&readers.new, &writers.all)] {
                for &reader in readers {
                    for &writer in writers.iter().filter(|&&writer| writer != reader) {
                        note(reader, writer);
                    }
                }
            }
            // An heir has the dependencies of only those methods that were known to write.
            let widened = company.writers_of(state).iter().filter(|it| !it.has_known_methods(&self.writing_methods));
            for writer in widened {
                let is_heir = |reader: &&usize| records.tests[**reader].providers.contains(&(writer.test as u32));
                for &heir in readers.all.iter().filter(is_heir) {
                    note(heir, writer.test);
                }
            }
        }
        note_pairs(records, pairs);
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
