//! The tables that records refer to by number: facts, routes, states and sets of methods.

use std::hash::Hash;
use std::mem;

use foldhash::HashMap;
use sievert_model::methods::MethodSet;
use sievert_model::record::{Fact, Interner, Record, Records, Route};

/// The tables, open for additions.
#[derive(Default)]
pub(crate) struct Tables {
    pub facts: Interner<Fact>,
    pub routes: Interner<Route>,
    pub states: Interner<String>,
    pub method_sets: Interner<MethodSet>,
}

/// The tables, only to be read.
#[derive(Clone, Copy)]
pub(crate) struct TableView<'a> {
    pub facts: &'a [Fact],
    pub routes: &'a [Route],
    pub states: &'a [String],
    pub method_sets: &'a [MethodSet],
}

impl<'a> TableView<'a> {
    pub fn of(records: &'a Records) -> Self {
        let Records { facts, routes, states, method_sets, .. } = records;
        Self { facts, routes, states, method_sets }
    }
}

impl Tables {
    /// Leaves `records` with its tests alone.
    pub fn take_from(records: &mut Records) -> Self {
        Self {
            facts: mem::take(&mut records.facts).into(),
            routes: mem::take(&mut records.routes).into(),
            states: mem::take(&mut records.states).into(),
            method_sets: mem::take(&mut records.method_sets).into(),
        }
    }

    /// Renumbers a record that refers to other tables, so that it refers to these.
    pub fn import(&mut self, record: &mut Record, from: TableView) {
        let mut import_route = importer(from.routes, &mut self.routes);
        let mut import_set = importer(from.method_sets, &mut self.method_sets);
        for entry in &mut record.entries {
            entry.fact = self.facts.intern_copy(&from.facts[entry.fact as usize]);
            entry.route = import_route(entry.route);
            entry.users = import_set(entry.users);
        }
        for used in &mut record.state {
            used.state = self.states.intern_copy(&from.states[used.state as usize]);
            used.readers = import_set(used.readers);
            used.writers = import_set(used.writers);
        }
    }

    /// The number of the union of two sets of methods.
    pub fn union(&mut self, one: u32, other: u32) -> u32 {
        if one == other {
            return one;
        }
        let mut union = self.method_sets[one].clone();
        union.add(&self.method_sets[other]);
        self.method_sets.intern(union)
    }

    /// Drops whatever none of the `tests` refers to.
    pub fn close(self, mut tests: Vec<Record>) -> Records {
        let mut facts = Renumbering::new(self.facts);
        let mut routes = Renumbering::new(self.routes);
        let mut states = Renumbering::new(self.states);
        let mut method_sets = Renumbering::new(self.method_sets);
        for record in &mut tests {
            for entry in &mut record.entries {
                entry.fact = facts.keep(entry.fact);
                entry.route = routes.keep(entry.route);
                entry.users = method_sets.keep(entry.users);
            }
            for used in &mut record.state {
                used.state = states.keep(used.state);
                used.readers = method_sets.keep(used.readers);
                used.writers = method_sets.keep(used.writers);
            }
        }
        Records { facts: facts.kept, routes: routes.kept, states: states.kept, method_sets: method_sets.kept, tests }
    }
}

/// Turns numbers of one table into those of another. A value that many entries have in common is looked up once.
fn importer<T: Clone + Eq + Hash>(from: &[T], to: &mut Interner<T>) -> impl FnMut(u32) -> u32 {
    let mut imported = HashMap::default();
    move |number| *imported.entry(number).or_insert_with(|| to.intern_copy(&from[number as usize]))
}

/// Makes a new table of those values of an old one that are asked for.
struct Renumbering<T> {
    /// A value is taken from here when it gets its new number.
    old: Vec<Option<T>>,
    numbers: Vec<u32>,
    kept: Vec<T>,
}

impl<T: Clone + Eq + Hash> Renumbering<T> {
    fn new(table: Interner<T>) -> Self {
        let old: Vec<_> = table.into_values().into_iter().map(Some).collect();
        Self { numbers: vec![0; old.len()], old, kept: Vec::new() }
    }

    /// Returns the new number of the value that has the old `number`.
    fn keep(&mut self, number: u32) -> u32 {
        if let Some(value) = self.old[number as usize].take() {
            self.numbers[number as usize] = self.kept.len() as u32;
            self.kept.push(value);
        }
        self.numbers[number as usize]
    }
}
