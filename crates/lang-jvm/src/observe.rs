//! From a trace to an observation of each test: its own touches, the set-up's, and those of every static
//! initialiser on which it relies, whichever test happened to trigger that.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::checksums::Jvm;
pub use super::effects::Exemptions;
use super::effects::{Effect, Interpreter, State};
use super::leftovers;
use super::trace::{Touch, Touches, Trace};
use sievert_model::record::{Dependency, Interner, Kind, Observation, Observations, ObservedState, Outcome, Route};

/// An effect, with numbers for names.
struct Numbered {
    dependencies: Vec<u32>,
    initialisers: Vec<usize>,
    state: Vec<(u32, bool)>,
}

struct Initialiser<'a> {
    touches: &'a Touches,
    route: u32,
    own_statics: u32,
}

/// One test's share, while it is gathered.
#[derive(Default)]
struct Gathered {
    /// The route of each dependency; the first one found is the most direct.
    routes: BTreeMap<u32, u32>,
    /// For each state, when it may first have been written.
    state: BTreeMap<u32, Option<u32>>,
    /// The states that it has a source for: it wrote them, or the set-up or an initialiser did.
    made: HashSet<u32>,
    /// Those of them that it does not owe to the set-up.
    own: HashSet<u32>,
    initialisers: HashSet<usize>,
    /// Initialisers whose touches are yet to be added, with the time from which the test relied on them.
    pending: Vec<(usize, Option<u32>)>,
}

impl Gathered {
    /// Without a time, the effect is not the test's own doing, and its writes count as reads.
    fn add(&mut self, effect: &Numbered, route: u32, time: Option<u32>, except: Option<u32>) {
        for &dependency in &effect.dependencies {
            self.routes.entry(dependency).or_insert(route);
        }
        for &(state, writes) in effect.state.iter().filter(|(state, _)| Some(*state) != except) {
            self.made.extend(writes.then_some(state));
            self.own.extend((writes && (time.is_some() || except.is_some())).then_some(state));
            self.write(state, time.filter(|_| writes));
        }
        let new = effect.initialisers.iter().filter(|&&initialiser| self.initialisers.insert(initialiser));
        self.pending.extend(new.map(|&initialiser| (initialiser, time)));
    }

    fn settle_printing(&mut self, states: &Interner<State>) {
        if !states.number_of(&State::Printer).is_some_and(|printer| self.state.contains_key(&printer)) {
            return;
        }
        for (state, time) in self.state.clone() {
            if let State::Printed(class) = &states[state]
                && let Some(statics) = states.number_of(&State::Statics(class.clone()))
            {
                self.write(statics, time);
            }
        }
    }

    /// What the test met before it changed it is not its own.
    fn settle_meetings(&mut self, states: &Interner<State>) {
        for &state in self.state.keys() {
            if let State::Met(what) = &states[state]
                && let Some(handed) = states.number_of(&State::Handed(what.clone()))
            {
                self.made.remove(&handed);
            }
        }
    }

    fn write(&mut self, state: u32, time: Option<u32>) {
        let written_at = self.state.entry(state).or_default();
        *written_at = [*written_at, time].into_iter().flatten().min();
    }
}

/// Adds an observation for each test that ran, and for each class in `empty`, which holds no test.
pub fn observe(
    trace: &Trace,
    process: usize,
    empty: &[String],
    jvm: &Jvm,
    exemptions: Exemptions,
    into: &mut Observations,
) -> Result<()> {
    let interpreter = Interpreter::new(trace, jvm, exemptions)?;
    let is_api = jvm.launch.offer.api_since.is_some();
    let mut states = Interner::default();
    let mut initialisers = Vec::new();
    let mut initialiser_numbers = HashMap::new();
    for (class, touches) in &trace.initialisers {
        initialiser_numbers.insert(class, initialisers.len());
        let route = into.routes.intern(Route::Initialiser(class.clone()));
        initialisers.push(Initialiser { touches, route, own_statics: states.intern(State::Statics(class.clone())) });
    }
    let [direct, setup] = [Route::Direct, Route::Setup].map(|route| into.routes.intern(route));
    let mut number = |effect: Effect| Numbered {
        dependencies: effect.dependencies.into_iter().map(|it| into.dependencies.intern(it)).collect(),
        initialisers: effect.initialised.iter().filter_map(|class| initialiser_numbers.get(class).copied()).collect(),
        state: effect.state.into_iter().map(|(state, writes)| (states.intern(state), writes)).collect(),
    };
    let effects: Vec<_> = trace.touches.values().par_iter().map(|touch| interpreter.effect(touch)).collect();
    let effects: Vec<_> = effects.into_iter().map(&mut number).collect();
    let unprobed = number(interpreter.effect_of_unprobed());

    // Runners initialise test classes before they run any. That is work for those tests, not for all.
    let mut ancestors = HashMap::new();
    for name in trace.tests.keys() {
        let hierarchy = jvm.class_path.hierarchy(name).unwrap_or_default();
        ancestors.insert(name, hierarchy.iter().map(|class| class.name.clone()).collect::<HashSet<_>>());
    }
    let is_shared = |touch: u32| match &trace.touches[touch] {
        Touch::Initialiser(class) => ancestors.values().all(|names| !names.contains(class)),
        // A program that drives the API looks at all its tests, as a framework does.
        Touch::Lookup(class) | Touch::Reflection(class) if is_api => jvm.class_path.place_of(class).is_none(),
        _ => true,
    };
    let (shared, early): (Vec<_>, Vec<_>) =
        in_order(&trace.setup).into_iter().partition(|&(_, touch)| is_shared(touch));

    let ran = trace.tests.iter().filter_map(|(name, test)| Some((name, Some(test), test.outcome()?)));
    let mut gathered = Vec::new();
    for (name, test, outcome) in ran.chain(empty.iter().map(|name| (name, None, Outcome::Empty))) {
        let mut share = Gathered::default();
        let is_own = |touch: u32| matches!(&trace.touches[touch], Touch::Initialiser(class) if ancestors.get(name).is_some_and(|it| it.contains(class)));
        let own = test.map(|test| in_order(&test.touches)).unwrap_or_default();
        for (time, touch) in early.iter().copied().filter(|&(_, touch)| is_own(touch)).chain(own) {
            share.add(&effects[touch as usize], direct, Some(time), None);
        }
        let mut discovery = interpreter.effect_of_discovery(name);
        if is_api {
            discovery.dependencies.retain(|it| it.kind != Kind::Class || jvm.class_path.place_of(&it.name).is_some());
        } else if discovery.dependencies.iter().all(|it| it.name != *name) {
            discovery.dependencies.insert(Dependency::new(Kind::Class, name));
        }
        share.add(&number(discovery), direct, None, None);
        share.add(&unprobed, setup, test.map(|_| 0), None);
        shared.iter().for_each(|&(_, touch)| share.add(&effects[touch as usize], setup, None, None));
        while let Some((initialiser, time)) = share.pending.pop() {
            let Initialiser { touches, route, own_statics } = initialisers[initialiser];
            for &touch in touches.keys() {
                share.add(&effects[touch as usize], route, time, Some(own_statics));
            }
        }
        gathered.push((name, test, outcome, share));
    }

    for (.., share) in &mut gathered {
        share.settle_printing(&states);
        share.settle_meetings(&states);
    }

    // An object that no test took from another is not worth storing.
    let made: HashSet<u32> = (gathered.iter().flat_map(|(.., share)| &share.state))
        .filter_map(|(&state, written_at)| written_at.map(|_| state))
        .collect();
    let taken: HashSet<u32> = (gathered.iter().filter(|(_, test, ..)| test.is_some()))
        .flat_map(|(.., share)| share.state.keys().filter(|state| !share.made.contains(state)))
        .filter(|state| made.contains(state))
        .copied()
        .collect();
    for (name, test, outcome, share) in gathered {
        let is_shared = |state: &u32| match &states[*state] {
            State::Handed(name) => taken.contains(state) || leftovers::is_leftover(name),
            State::Fields(instance) => states.number_of(&State::Handed(instance.clone())).is_some_and(|instance| {
                !share.own.contains(&instance) && (made.contains(&instance) || share.made.contains(&instance))
            }),
            State::Statics(_) | State::Global(_) => true,
            State::Printed(_) | State::Printer | State::Met(_) => false,
        };
        let state = share.state.into_iter().filter(|(state, _)| test.is_some() && is_shared(state));
        let describe = |(state, written_at): (u32, Option<u32>)| match &states[state] {
            State::Statics(class) => {
                ObservedState { name: format!("the static fields of {class}"), reads: true, written_at }
            }
            State::Global(name) => ObservedState { name: name.clone(), reads: true, written_at },
            State::Fields(name) => ObservedState { name: format!("the fields of {name}"), reads: true, written_at },
            State::Handed(name) => {
                ObservedState { name: name.clone(), reads: !share.made.contains(&state), written_at }
            }
            State::Printed(_) | State::Printer | State::Met(_) => unreachable!("they are not shared"),
        };
        into.tests.push(Observation {
            test: name.clone(),
            outcome,
            millis: test.map_or(0, |test| test.millis),
            process,
            ended_at: test.filter(|_| outcome != Outcome::Unfinished).map_or(u32::MAX, |test| test.ended_at),
            dependencies: share.routes.into_iter().collect(),
            state: state.map(describe).collect(),
        });
    }
    Ok(())
}

/// Pairs of a time and a touch.
fn in_order(touches: &Touches) -> Vec<(u32, u32)> {
    let mut ordered: Vec<_> = touches.iter().map(|(&touch, &time)| (time, touch)).collect();
    ordered.sort_unstable();
    ordered
}
