//! Which of a test's methods each of its dependencies counts for, and which of them share state.

use std::collections::{BTreeMap, HashMap};

use sievert_model::methods::{Division, MethodSet, Methods, StateUsers};
use sievert_model::record::Interner;

use super::share::TestShare;
use crate::effects::SharedState;
use crate::leftovers;
use crate::trace::{MethodTrace, MethodTraces};

/// A test's share of what was done in a JVM, in parts.
pub struct MethodShares {
    /// What comes before its first method, with the set-up of all tests.
    pub before: TestShare,
    /// What comes between its methods and after them.
    pub after: TestShare,
    /// In the order of their names. It is `None` for one that was left out.
    pub of_methods: Vec<Option<TestShare>>,
}

/// `shares` is `None` if the methods must not be parted. If some were left out all the same, that must be known.
pub fn divide(traces: &MethodTraces, shares: Option<MethodShares>, states: &Interner<SharedState>) -> Option<Division> {
    let positions_where = |test: fn(&MethodTrace) -> bool| {
        MethodSet::of(
            traces.by_name.values().enumerate().filter(|(_, method)| test(method)).map(|(position, _)| position),
        )
    };
    let skipped = positions_where(|method| method.is_skipped);
    let Some(mut shares) = shares else {
        let unknown = Division { methods: Methods::default(), skipped, users: HashMap::new(), state: BTreeMap::new() };
        return (!unknown.skipped.is_empty()).then_some(unknown);
    };
    for share in shares.of_methods.iter_mut().flatten().chain([&mut shares.before, &mut shares.after]) {
        share.settle(states);
    }
    let failed = positions_where(|method| method.has_failed);
    let methods = Methods {
        names: traces.by_name.keys().cloned().collect(),
        millis: traces.by_name.values().map(|method| method.millis).collect(),
        failed: if failed.is_empty() || traces.has_failed_outside { MethodSet::Whole } else { failed },
    };
    Some(Division { methods, skipped, users: shares.users(), state: shares.state(states) })
}

impl MethodShares {
    fn that_ran(&self) -> impl Iterator<Item = (usize, &TestShare)> {
        self.of_methods.iter().enumerate().filter_map(|(position, share)| Some((position, share.as_ref()?)))
    }

    fn users(&self) -> HashMap<u32, MethodSet> {
        let mut users: HashMap<u32, MethodSet> = HashMap::new();
        for (method, share) in self.that_ran() {
            for &dependency in share.routes.keys() {
                users.entry(dependency).or_insert(MethodSet::NONE).insert(method);
            }
        }
        for dependency in self.before.routes.keys().chain(self.after.routes.keys()) {
            users.remove(dependency);
        }
        users
    }

    fn state(&self, states: &Interner<SharedState>) -> BTreeMap<String, StateUsers> {
        let mut users: HashMap<u32, StateUsers> = HashMap::new();
        for (method, share) in self.that_ran() {
            for (&state, written_at) in &share.states {
                // The fields of an object that a method has made itself are handed on with the object.
                if matches!(states[state], SharedState::Fields(_)) && !takes(share, state, states) {
                    continue;
                }
                let users = users.entry(state).or_default();
                users.is_of_class = matches!(states[state], SharedState::OfClass(_));
                if takes(share, state, states) {
                    users.readers.insert(method);
                }
                if written_at.is_some() {
                    users.writers.insert(method);
                }
            }
        }
        for &state in self.before.states.keys() {
            users.entry(state).or_default().is_read_first = takes(&self.before, state, states);
        }
        for &state in self.after.states.keys() {
            let users = users.entry(state).or_default();
            let is_instance = matches!(&states[state], SharedState::Handed(name) if !leftovers::is_leftover(name));
            let is_set_up = is_instance && self.before.made.contains(&state);
            if matches!(states[state], SharedState::Fields(_)) || takes(&self.after, state, states) && !is_set_up {
                users.readers = MethodSet::Whole;
            }
        }
        users.into_iter().filter_map(|(state, users)| Some((states[state].name()?, users))).collect()
    }
}

/// Whether what others have done to a state that this share has can show in it.
fn takes(share: &TestShare, state: u32, states: &Interner<SharedState>) -> bool {
    match &states[state] {
        SharedState::Handed(name) if leftovers::is_leftover(name) => share.read.contains(&state),
        SharedState::OfClass(_) => share.read.contains(&state),
        SharedState::Handed(_) => !share.made.contains(&state),
        SharedState::Fields(instance) => states
            .number_of(&SharedState::Handed(instance.clone()))
            .is_none_or(|instance| !share.own.contains(&instance)),
        _ => true,
    }
}
