//! Finds all the effects that count for a test. Each touch is interpreted once, however many tests it counts for.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;
use sievert_model::record::{Dependency, DependencyKind, Interner, Observations, Route};

use super::share::{Attribution, NumberedEffect, Reliance, TestShare};
use crate::checksums::Jvm;
use crate::effects::{Interpreter, SharedState, TouchEffect};
use crate::trace::{JvmTrace, TestTrace, Touch, Touches};

pub struct Gatherer<'a> {
    trace: &'a JvmTrace,
    jvm: &'a Jvm<'a>,
    interpreter: &'a Interpreter<'a>,
    numbering: Numbering<'a>,
    initialisers: Vec<Initialiser<'a>>,
    direct_route: u32,
    setup_route: u32,
    /// By the number of the touch.
    effects: Vec<NumberedEffect>,
    of_unprobed: NumberedEffect,
    /// By test: its class and that class's supertypes.
    hierarchies: HashMap<&'a str, HashSet<String>>,
    /// The touches of the set-up that count for every test.
    shared_setup: Vec<TimedTouch>,
    /// The others. Runners initialise test classes before they run any, which is work for those tests, not for all.
    early_work: Vec<TimedTouch>,
}

/// A static initialiser that ran.
struct Initialiser<'a> {
    touches: &'a Touches,
    route: u32,
    /// The state that stands for the static fields of its class.
    own_statics: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TimedTouch {
    time: u32,
    touch: u32,
}

struct Numbering<'a> {
    dependencies: &'a mut Interner<Dependency>,
    states: Interner<SharedState>,
    /// By class.
    initialisers: HashMap<&'a str, usize>,
}

impl Numbering<'_> {
    fn number(&mut self, effect: TouchEffect) -> NumberedEffect {
        let initialisers = effect.initialised.iter().filter_map(|class| self.initialisers.get(class.as_str()));
        NumberedEffect {
            initialisers: initialisers.copied().collect(),
            dependencies: effect.dependencies.into_iter().map(|it| self.dependencies.intern(it)).collect(),
            states: effect.state.into_iter().map(|(state, writes)| (self.states.intern(state), writes)).collect(),
        }
    }
}

impl<'a> Gatherer<'a> {
    /// Dependencies and routes get their numbers from `observations`.
    pub fn new(
        trace: &'a JvmTrace,
        jvm: &'a Jvm<'a>,
        interpreter: &'a Interpreter<'a>,
        observations: &'a mut Observations,
    ) -> Self {
        let Observations { dependencies, routes, .. } = observations;
        let mut numbering = Numbering { dependencies, states: Interner::default(), initialisers: HashMap::new() };
        let mut initialisers = Vec::new();
        for (class, touches) in &trace.initialisers {
            numbering.initialisers.insert(class, initialisers.len());
            let route = routes.intern(Route::Initialiser(class.clone()));
            let own_statics = numbering.states.intern(SharedState::Statics(class.clone()));
            initialisers.push(Initialiser { touches, route, own_statics });
        }

        let effects: Vec<TouchEffect> =
            trace.touches.values().par_iter().map(|touch| interpreter.effect(touch)).collect();
        let effects = effects.into_iter().map(|effect| numbering.number(effect)).collect();
        let of_unprobed = numbering.number(interpreter.effect_of_unprobed());

        let mut hierarchies = HashMap::new();
        for test in trace.tests.keys() {
            let hierarchy = jvm.class_path.hierarchy(test).unwrap_or_default();
            let names: HashSet<String> = hierarchy.iter().map(|class| class.name.clone()).collect();
            hierarchies.insert(test.as_str(), names);
        }
        let is_for_all = |timed: &TimedTouch| match &trace.touches[timed.touch] {
            Touch::Initialiser(class) => hierarchies.values().all(|names| !names.contains(class)),
            // A program that drives the API looks at all its tests, as a framework does.
            Touch::Lookup(class) | Touch::Reflection(class) if uses_api(jvm) => {
                jvm.class_path.place_of(class).is_none()
            }
            _ => true,
        };
        let (shared_setup, early_work) = in_order(&trace.setup).into_iter().partition(is_for_all);

        Self {
            trace,
            jvm,
            interpreter,
            numbering,
            initialisers,
            direct_route: routes.intern(Route::Direct),
            setup_route: routes.intern(Route::Setup),
            effects,
            of_unprobed,
            hierarchies,
            shared_setup,
            early_work,
        }
    }

    /// The states that the numbers in the shares stand for.
    pub fn into_states(self) -> Interner<SharedState> {
        self.numbering.states
    }

    /// `test` is `None` for a class that holds no test. Effects are added from the most direct to the least.
    pub fn share_of(&mut self, name: &str, test: Option<&TestTrace>) -> TestShare {
        let direct = Attribution { route: self.direct_route, time: None, initialised_statics: None };
        let setup = Attribution { route: self.setup_route, ..direct };
        let mut share = TestShare::default();

        let early = self.early_work.iter().copied().filter(|timed| self.initialises_test(timed.touch, name));
        let own = test.map(|test| in_order(&test.touches)).unwrap_or_default();
        for TimedTouch { time, touch } in early.chain(own) {
            share.add(&self.effects[touch as usize], Attribution { time: Some(time), ..direct });
        }
        let discovery = self.discovery(name);
        share.add(&self.numbering.number(discovery), direct);

        // Any test that ran may have run the classes without probes, from the very start.
        let from_the_start = if test.is_some() { Some(0) } else { None };
        share.add(&self.of_unprobed, Attribution { time: from_the_start, ..setup });
        for timed in &self.shared_setup {
            share.add(&self.effects[timed.touch as usize], setup);
        }

        while let Some(Reliance { initialiser, time }) = share.pending.pop() {
            let Initialiser { touches, route, own_statics } = self.initialisers[initialiser];
            for &touch in touches.keys() {
                share.add(
                    &self.effects[touch as usize],
                    Attribution { route, time, initialised_statics: Some(own_statics) },
                );
            }
        }
        share
    }

    /// Whether `touch` is the static initialiser of the test's class, or of one of its supertypes.
    fn initialises_test(&self, touch: u32, test: &str) -> bool {
        let Touch::Initialiser(class) = &self.trace.touches[touch] else { return false };
        self.hierarchies.get(test).is_some_and(|names| names.contains(class))
    }

    /// What decides which tests the class `name` has.
    fn discovery(&self, name: &str) -> TouchEffect {
        let mut effect = self.interpreter.effect_of_discovery(name);
        if uses_api(self.jvm) {
            // The API's names for tests need not be those of classes.
            let is_present = |class: &str| self.jvm.class_path.place_of(class).is_some();
            effect
                .dependencies
                .retain(|dependency| dependency.kind != DependencyKind::Class || is_present(&dependency.name));
        } else if effect.dependencies.iter().all(|dependency| dependency.name != name) {
            effect.dependencies.insert(Dependency::new(DependencyKind::Class, name));
        }
        effect
    }
}

/// Whether a program marks its tests through the Java API, in place of a framework.
fn uses_api(jvm: &Jvm) -> bool {
    jvm.launch.offer.api_since.is_some()
}

fn in_order(touches: &Touches) -> Vec<TimedTouch> {
    let mut ordered: Vec<_> = touches.iter().map(|(&touch, &time)| TimedTouch { time, touch }).collect();
    ordered.sort_unstable();
    ordered
}
