//! One test's share of all that was done in a JVM.
//!
//! Dependencies, routes, states and initialisers are known here by their numbers. A time is a line of the trace.

use std::collections::{BTreeMap, HashSet};

use sievert_model::record::Interner;

use crate::effects::SharedState;

/// An `Effect`, with numbers for names.
#[derive(Default)]
pub struct NumberedEffect {
    pub dependencies: Vec<u32>,
    pub initialisers: Vec<usize>,
    /// Each with whether it may be written.
    pub states: Vec<(u32, bool)>,
}

/// How an effect comes to count for a test.
#[derive(Clone, Copy)]
pub struct Attribution {
    pub route: u32,
    /// When the test brought it about. Without a time it is not the test's doing, and its writes count as reads.
    pub time: Option<u32>,
    /// For an effect of a static initialiser: the states that stand for the static fields of its class, which it sets
    /// up and does not share.
    pub initialised_statics: Option<[u32; 2]>,
}

/// A static initialiser whose touches are yet to be added.
pub struct Reliance {
    pub initialiser: usize,
    /// The time from which the test relied on it.
    pub time: Option<u32>,
}

#[derive(Default)]
pub struct TestShare {
    /// The route of each dependency; the first one found is the most direct.
    pub routes: BTreeMap<u32, u32>,
    /// For each state that the test uses, when it may first have been written.
    pub states: BTreeMap<u32, Option<u32>>,
    /// The states that it has a source for: it wrote them, or the set-up or an initialiser did.
    pub made: HashSet<u32>,
    /// Those of them that it does not owe to the set-up.
    pub own: HashSet<u32>,
    /// Those of them that it owes to a static initialiser.
    initialised: HashSet<u32>,
    /// The states that it read, whether or not it wrote them too.
    pub read: HashSet<u32>,
    /// The initialisers that have been put into `pending`, ever.
    initialisers: HashSet<usize>,
    pub pending: Vec<Reliance>,
}

impl TestShare {
    /// An empty share for what comes after `earlier`, whose initialisers have run by then.
    pub fn after(earlier: &Self) -> Self {
        Self {
            initialisers: earlier.initialisers.clone(),
            made: earlier.initialised.clone(),
            own: earlier.initialised.clone(),
            ..Self::default()
        }
    }

    /// Whether the test uses a state, which need not have a number.
    pub fn has(&self, state: &SharedState, states: &Interner<SharedState>) -> bool {
        states.number_of(state).is_some_and(|number| self.states.contains_key(&number))
    }

    pub fn add(&mut self, effect: &NumberedEffect, attribution: Attribution) {
        for &dependency in &effect.dependencies {
            self.routes.entry(dependency).or_insert(attribution.route);
        }
        let is_owed_to_setup = attribution.time.is_none() && attribution.initialised_statics.is_none();
        for &(state, writes) in &effect.states {
            if attribution.initialised_statics.is_some_and(|own| own.contains(&state)) {
                continue;
            }
            if !writes {
                self.note_use(state, None);
                self.read.insert(state);
                continue;
            }
            self.note_use(state, attribution.time);
            self.made.insert(state);
            if !is_owed_to_setup {
                self.own.insert(state);
            }
            if attribution.initialised_statics.is_some() {
                self.initialised.insert(state);
            }
        }
        for &initialiser in &effect.initialisers {
            if self.initialisers.insert(initialiser) {
                self.pending.push(Reliance { initialiser, time: attribution.time });
            }
        }
    }

    /// Draws the conclusions that need all of the share.
    pub fn settle(&mut self, states: &Interner<SharedState>) {
        self.settle_getters(states);
        self.settle_printing(states);
        self.settle_meetings(states);
    }

    /// A getter reads the field whose object it returns. So only a test that has read the field was given the object.
    fn settle_getters(&mut self, states: &Interner<SharedState>) {
        for (state, time) in self.states.clone() {
            if let SharedState::Given(holder) = &states[state]
                && let Some(statics) = states.number_of(&SharedState::Statics(holder.clone()))
                && self.states.contains_key(&statics)
            {
                self.note_use(statics, time);
            }
        }
    }

    /// If the test ran a `toString` that may change its object, it may have changed whatever it made text of.
    fn settle_printing(&mut self, states: &Interner<SharedState>) {
        if !self.has(&SharedState::Printer, states) {
            return;
        }
        for (state, time) in self.states.clone() {
            if let SharedState::Printed(class) = &states[state]
                && let Some(statics) = states.number_of(&SharedState::Statics(class.clone()))
            {
                self.note_use(statics, time);
            }
        }
    }

    /// What the test met before it changed it is not its own.
    fn settle_meetings(&mut self, states: &Interner<SharedState>) {
        for &state in self.states.keys() {
            if let SharedState::Met(what) = &states[state]
                && let Some(handed) = states.number_of(&SharedState::Handed(what.clone()))
            {
                self.made.remove(&handed);
            }
        }
    }

    /// Of several writes, the earliest is kept.
    fn note_use(&mut self, state: u32, written_at: Option<u32>) {
        let earliest = self.states.entry(state).or_default();
        if let Some(time) = written_at {
            *earliest = Some(earliest.map_or(time, |known| known.min(time)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATE: u32 = 5;

    fn after_writes(attributions: &[(Option<u32>, Option<u32>)]) -> TestShare {
        let write = NumberedEffect { dependencies: Vec::new(), initialisers: Vec::new(), states: vec![(STATE, true)] };
        let mut share = TestShare::default();
        for &(time, initialised_statics) in attributions {
            share.add(
                &write,
                Attribution { route: 0, time, initialised_statics: initialised_statics.map(|it| [it; 2]) },
            );
        }
        share
    }

    #[test]
    fn the_earliest_write_of_the_test_s_own_counts() {
        let share = after_writes(&[(Some(9), None), (None, None), (Some(4), None), (Some(7), None)]);
        assert_eq!(share.states[&STATE], Some(4));
        assert!(share.own.contains(&STATE));
    }

    #[test]
    fn a_write_by_the_set_up_is_a_source_and_counts_as_a_read() {
        let share = after_writes(&[(None, None)]);
        assert_eq!(share.states[&STATE], None);
        assert!(share.made.contains(&STATE));
        assert!(share.own.is_empty());
    }

    #[test]
    fn an_initialiser_does_not_share_the_fields_that_it_sets_up() {
        assert!(after_writes(&[(Some(1), Some(STATE))]).states.is_empty());
    }
}
