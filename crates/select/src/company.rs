//! The company that a test has been tried in: who wrote the state that it reads.
//!
//! Records from two branches may each hold, and yet never have met: on one a test began to write some state, and on the
//! other a test began to read it. So a record that is kept for later carries a *mark* for each writer that it knew of.
//! Where a mark is lacking, the two tests are an [untried pair](crate::pollution).

use foldhash::HashSet;
use sievert_model::digest::digest;
use sievert_model::methods::MethodSet;
use sievert_model::record::{Record, Records};

pub(crate) type Mark = u64;
pub(crate) type Marks = HashSet<Mark>;

/// One test that may write one state.
pub(crate) struct Writer {
    /// Its position in the records.
    pub test: usize,
    mark: Mark,
    /// It matters only to heirs which methods write, since they have the dependencies of just those.
    mark_of_every_method: Mark,
    marks_of_methods: Vec<Mark>,
}

/// By state, the writers of those states that some test reads.
pub(crate) struct Company(Vec<Vec<Writer>>);

impl Writer {
    /// The test is called `name`, and of all its methods, `names`, it is `methods` that write the state.
    pub fn new(test: usize, name: &str, names: &[String], state: &str, methods: &MethodSet) -> Self {
        let mark = digest((state, name));
        let mark_of_every_method = digest((mark, "*"));
        let marks_of_methods = match methods {
            MethodSet::Whole => vec![mark_of_every_method],
            some => {
                let writing = names.iter().enumerate().filter(|(position, _)| some.contains(*position));
                writing.map(|(_, method)| digest((mark, method.as_str()))).collect()
            }
        };
        Self { test, mark, mark_of_every_method, marks_of_methods }
    }

    pub fn is_stranger(&self, known: &Marks, is_provider: bool) -> bool {
        !known.contains(&self.mark) || is_provider && !self.has_known_methods(known)
    }

    pub fn has_known_methods(&self, known: &Marks) -> bool {
        known.contains(&self.mark_of_every_method) || self.marks_of_methods.iter().all(|mark| known.contains(mark))
    }
}

impl Company {
    /// `carries` says whether a state passes between tests at all.
    pub fn of(records: &Records, carries: impl Fn(&str) -> bool) -> Self {
        let mut is_read = vec![false; records.states.len()];
        for state in records.tests.iter().flat_map(Record::states_read) {
            is_read[state as usize] = true;
        }
        let mut writers: Vec<Vec<Writer>> = records.states.iter().map(|_| Vec::new()).collect();
        for (test, record) in records.tests.iter().enumerate() {
            for used in record.state.iter().filter(|used| used.writes && is_read[used.state as usize]) {
                let state = &records.states[used.state as usize];
                if carries(state) {
                    let methods = &records.method_sets[used.writers as usize];
                    writers[used.state as usize].push(Writer::new(
                        test,
                        &record.test,
                        &record.methods.names,
                        state,
                        methods,
                    ));
                }
            }
        }
        Self(writers)
    }

    pub fn writers_of(&self, state: usize) -> &[Writer] {
        &self.0[state]
    }

    /// The marks of every method that writes anything.
    pub fn marks_of_methods(&self) -> Marks {
        self.0.iter().flatten().flat_map(|writer| &writer.marks_of_methods).copied().collect()
    }

    /// The marks that the reader has by these records, if it has been tried with all but `untried`.
    pub fn marks(&self, records: &Records, reader: usize, untried: &[&str]) -> Marks {
        let mut marks = Marks::default();
        for (writer, _) in self.writers_for(records, reader) {
            if !untried.contains(&records.tests[writer.test].test.as_str()) {
                marks.insert(writer.mark);
                marks.extend(&writer.marks_of_methods);
            }
        }
        marks
    }

    /// The positions of the tests that write what the reader reads, and for which it lacks a mark.
    pub fn strangers(&self, records: &Records, reader: usize, known: &Marks) -> Vec<usize> {
        let mut strangers = Vec::new();
        for (writer, is_provider) in self.writers_for(records, reader) {
            if writer.is_stranger(known, is_provider) {
                strangers.push(writer.test);
            }
        }
        strangers.sort_unstable();
        strangers.dedup();
        strangers
    }

    /// Each other writer of what the reader reads, with whether the reader inherits from it.
    fn writers_for<'a>(&'a self, records: &'a Records, reader: usize) -> impl Iterator<Item = (&'a Writer, bool)> {
        let record = &records.tests[reader];
        let providers: HashSet<usize> = record.providers.iter().map(|&provider| provider as usize).collect();
        let writers = record.states_read().flat_map(|state| self.writers_of(state as usize));
        writers
            .filter(move |writer| writer.test != reader)
            .map(move |writer| (writer, providers.contains(&writer.test)))
    }
}
