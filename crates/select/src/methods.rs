//! What the methods of one test mean for each other.
//!
//! A method that reads some state is the heir of each method of its test that may write it, in whatever order they ran.
//! It has their dependencies too, and it never runs without them. So within a test, selecting methods loses nothing
//! that running them all would show.

use std::collections::BTreeSet;

use foldhash::HashMap;
use sievert_model::methods::{MethodSet, Methods};
use sievert_model::record::{Record, RecordEntry, StateUse};

use crate::tables::Tables;

/// The readers and the writers of each state that has both.
pub(crate) struct MethodLinks(BTreeSet<(MethodSet, MethodSet)>);

impl MethodLinks {
    pub fn of(record: &Record, method_sets: &[MethodSet]) -> Self {
        let mut links = BTreeSet::new();
        if !record.methods.names.is_empty() {
            for used in &record.state {
                let readers = &method_sets[used.readers as usize];
                let writers = &method_sets[used.writers as usize];
                if !readers.is_empty() && !writers.is_empty() {
                    links.insert((readers.clone(), writers.clone()));
                }
            }
        }
        Self(links)
    }

    /// The methods, with all that inherit from them.
    pub fn with_heirs(&self, methods: &MethodSet) -> MethodSet {
        closure(methods, self.0.iter().map(|(readers, writers)| (writers, readers)))
    }

    /// The methods, with all that they inherit from.
    pub fn with_providers(&self, methods: &MethodSet) -> MethodSet {
        closure(methods, self.0.iter().map(|(readers, writers)| (readers, writers)))
    }
}

/// Each step leads from any of its first set to all of its second.
fn closure<'a>(start: &MethodSet, steps: impl Iterator<Item = (&'a MethodSet, &'a MethodSet)> + Clone) -> MethodSet {
    let mut reached = start.clone();
    while let Some((_, next)) = steps.clone().find(|(from, to)| from.meets(&reached) && !reached.covers(to)) {
        reached.add(next);
    }
    reached
}

/// Gives the dependencies of each method to its heirs too.
pub(crate) fn pass_on(record: &mut Record, tables: &mut Tables) {
    let links = MethodLinks::of(record, tables.method_sets.values());
    let mut widened = HashMap::default();
    for entry in &mut record.entries {
        let sets = &mut tables.method_sets;
        entry.users = *widened.entry(entry.users).or_insert_with(|| sets.intern(links.with_heirs(&sets[entry.users])));
    }
}

/// Makes `record` speak for every method, by taking from `other` what that says of the `borrowed` ones.
///
/// The two have the same methods. What either says of the test as a whole is kept.
pub(crate) fn complete(record: &mut Record, other: &Record, borrowed: &MethodSet, tables: &mut Tables) {
    let own = record.methods.each().without(borrowed);
    leave_out(record, borrowed, tables);
    let mut other = other.clone();
    leave_out(&mut other, &own, tables);

    record.entries.extend(other.entries);
    merge_entries(record, tables);
    record.state.extend(other.state);
    merge_state(record, tables);

    let Methods { millis, .. } = &mut record.methods;
    for (position, millis) in millis.iter_mut().enumerate().filter(|(position, _)| borrowed.contains(*position)) {
        record.millis = record.millis.saturating_sub(*millis) + other.methods.millis[position];
        *millis = other.methods.millis[position];
    }
}

/// Drops what a record says of some of its methods.
fn leave_out(record: &mut Record, methods: &MethodSet, tables: &mut Tables) {
    let sets = &mut tables.method_sets;
    let nobody = sets.intern(MethodSet::NONE);
    let mut known = HashMap::default();
    let mut rest_of = |set: u32| *known.entry(set).or_insert_with(|| sets.intern(sets[set].without(methods)));
    for entry in &mut record.entries {
        entry.users = rest_of(entry.users);
    }
    record.entries.retain(|entry| entry.users != nobody);
    for used in &mut record.state {
        // If no method wrote the state, the code around them did.
        let is_written_around = used.writes && used.writers == nobody;
        used.readers = rest_of(used.readers);
        used.writers = rest_of(used.writers);
        used.reads &= used.readers != nobody || used.is_read_first;
        used.writes &= used.writers != nobody || is_written_around;
    }
    record.state.retain(|used| used.reads || used.writes || used.readers != nobody || used.writers != nobody);
}

/// Leaves one entry for each fact, with the route of the first and the users of all.
pub(crate) fn merge_entries(record: &mut Record, tables: &mut Tables) {
    let mut merged: Vec<RecordEntry> = Vec::with_capacity(record.entries.len());
    let mut positions: HashMap<u32, usize> = HashMap::default();
    for &entry in &record.entries {
        let position = *positions.entry(entry.fact).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(first) => first.users = tables.union(first.users, entry.users),
            None => merged.push(entry),
        }
    }
    record.entries = merged;
}

fn merge_state(record: &mut Record, tables: &mut Tables) {
    let mut merged: Vec<StateUse> = Vec::new();
    let mut positions: HashMap<u32, usize> = HashMap::default();
    for &used in &record.state {
        let position = *positions.entry(used.state).or_insert(merged.len());
        let Some(first) = merged.get_mut(position) else {
            merged.push(used);
            continue;
        };
        first.reads |= used.reads;
        first.writes |= used.writes;
        first.is_read_first |= used.is_read_first;
        first.readers = tables.union(first.readers, used.readers);
        first.writers = tables.union(first.writers, used.writers);
    }
    record.state = merged;
}

/// Whether by `newer` one of the `methods` shares state with another in a way that `older` does not know of.
pub(crate) fn share_anew(newer: &Record, older: &Record, methods: &MethodSet, tables: &Tables) -> bool {
    let sets = &tables.method_sets;
    let others = older.methods.each().without(methods);
    let earlier_uses: HashMap<u32, &StateUse> = older.state.iter().map(|used| (used.state, used)).collect();
    newer.state.iter().any(|used| {
        let Some(earlier) = earlier_uses.get(&used.state) else { return false };
        let is_gained = |now: u32, before: u32| !sets[now].without(&sets[before]).without(&others).is_empty();
        let reads_anew = is_gained(used.readers, earlier.readers) && sets[earlier.writers].meets(&others);
        let writes_anew = is_gained(used.writers, earlier.writers) && sets[earlier.readers].meets(&others);
        reads_anew || writes_anew
    })
}
