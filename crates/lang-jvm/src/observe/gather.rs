//! Finds all the effects that count for a test. Each touch is interpreted once, however many tests it counts for.

use std::collections::{BTreeSet, HashMap, HashSet};

use rayon::prelude::*;
use sievert_model::record::{Dependency, DependencyKind, Interner, Observations, Route};

use super::division::MethodShares;
use super::share::{Attribution, NumberedEffect, Reliance, TestShare};
use crate::candidates;
use crate::checksums::Jvm;
use crate::effects::{Interpreter, SharedState, TouchEffect, instance_of};
use crate::statics::Holder;
use crate::trace::{JvmTrace, TestTrace, Touch, Touches};

/// These engines of the JUnit Platform have probes. Between tests the launcher asks them about the tests that they have
/// found, and what they then read is their own bookkeeping, which reaches no other engine's test.
const ENGINES: [&str; 2] = ["io.cucumber.", "com.tngtech.archunit."];

pub struct Gatherer<'a> {
    trace: &'a JvmTrace,
    jvm: &'a Jvm<'a>,
    interpreter: &'a Interpreter<'a>,
    numbering: Numbering<'a>,
    initialisers: Vec<Initialiser<'a>>,
    direct_route: u32,
    setup_route: u32,
    cache_route: u32,
    /// By the number of the touch.
    effects: Vec<NumberedEffect>,
    of_unprobed: NumberedEffect,
    /// What may have gone into the caches of Spring and its libraries.
    of_caches: NumberedEffect,
    /// By test: its class and that class's supertypes.
    hierarchies: HashMap<&'a str, HashSet<String>>,
    /// The touches of the set-up that count for every test.
    shared_setup: Vec<TimedTouch>,
    /// The same for the touches of [`ENGINES`], of which only the dependencies count.
    of_engines: NumberedEffect,
    /// The others. Runners initialise test classes before they run any, which is work for those tests, not for all.
    early_work: Vec<TimedTouch>,
}

/// A static initialiser that ran.
struct Initialiser<'a> {
    touches: &'a Touches,
    route: u32,
    /// The states that stand for the static fields of its class.
    own_statics: [u32; 2],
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
            let own_statics = [SharedState::Statics, SharedState::Given]
                .map(|it| numbering.states.intern(it(Holder::of_class(class))));
            initialisers.push(Initialiser { touches, route, own_statics });
        }

        let effects: Vec<TouchEffect> =
            trace.touches.values().par_iter().map(|touch| interpreter.effect(touch)).collect();
        let of_caches = numbering.number(cached_parts(trace, interpreter, &effects));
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
        let (setup, early_work): (Vec<_>, _) = in_order(&trace.setup).into_iter().partition(is_for_all);
        let (engine_work, shared_setup): (Vec<_>, _) =
            setup.into_iter().partition(|timed| is_of_engine(trace, &trace.touches[timed.touch]));

        let mut gatherer = Self {
            trace,
            jvm,
            interpreter,
            numbering,
            initialisers,
            direct_route: routes.intern(Route::Direct),
            setup_route: routes.intern(Route::Setup),
            cache_route: routes.intern(Route::Cache),
            effects,
            of_unprobed,
            of_caches,
            hierarchies,
            shared_setup,
            of_engines: NumberedEffect::default(),
            early_work,
        };
        let mut of_engines = TestShare::default();
        gatherer.add_touches(&mut of_engines, engine_work);
        gatherer.add_initialisers(&mut of_engines);
        gatherer.of_engines.dependencies = of_engines.routes.into_keys().collect();
        gatherer
    }

    /// The states that the numbers in the shares stand for.
    pub fn states(&self) -> &Interner<SharedState> {
        &self.numbering.states
    }

    pub fn into_states(self) -> Interner<SharedState> {
        self.numbering.states
    }

    /// `test` is `None` for a class that holds no test.
    pub fn share_of(&mut self, name: &str, test: Option<&TestTrace>) -> TestShare {
        let mut share = self.start_share(name, test.map(|test| &test.touches));
        self.add_initialisers(&mut share);
        if share.has(&SharedState::Caches, &self.numbering.states) {
            share.add(&self.of_caches, Attribution { route: self.cache_route, time: None, initialised_statics: None });
        }
        share
    }

    /// The same, divided among the test's methods. `None` if they must not be parted.
    pub fn shares_of_methods(&mut self, name: &str, test: &TestTrace, whole: &TestShare) -> Option<MethodShares> {
        let methods = &test.methods;
        let may_change_unseen = self.of_unprobed.states.iter().any(|(_, writes)| *writes);
        if !methods.are_separable() || may_change_unseen || self.hides_sharing(name, test) {
            return None;
        }
        let mut before = self.start_share(name, Some(&methods.before));
        // Its class is initialised before any of its methods runs, although that may be while the first is prepared.
        let initialised = self.hierarchies.get(name).into_iter().flatten().cloned().collect();
        let of_own_class = self.numbering.number(TouchEffect { initialised, ..TouchEffect::default() });
        before.add(&of_own_class, self.direct(Some(0)));
        self.add_initialisers(&mut before);
        if whole.has(&SharedState::Caches, &self.numbering.states) {
            before.add(&self.of_caches, self.direct(None));
        }

        let share_of = |touches: &Touches| {
            let mut share = TestShare::after(&before);
            self.add_touches(&mut share, in_order(touches));
            self.add_initialisers(&mut share);
            share
        };
        let after = share_of(&methods.after);
        let of_methods = methods.by_name.values().map(|method| (!method.is_skipped).then(|| share_of(&method.touches)));
        Some(MethodShares { of_methods: of_methods.collect(), before, after })
    }

    /// Whether the methods may pass things to each other in ways that no state shows.
    fn hides_sharing(&self, name: &str, test: &TestTrace) -> bool {
        let states = &self.numbering.states;
        let around = || [&test.methods.before, &test.methods.after].into_iter().flat_map(Touches::keys);
        let is_done_around = |state: SharedState, writes: bool| {
            let Some(state) = states.number_of(&state) else { return false };
            around().any(|&touch| self.effects[touch as usize].states.contains(&(state, writes)))
        };
        let has_context = |touch: &u32| matches!(self.trace.touches[*touch], Touch::SpringContext(_));
        if is_done_around(SharedState::Lent, false) || test.touches.keys().any(has_context) {
            return true;
        }
        // An instance that is made outside the methods is one for them all.
        let mut classes: BTreeSet<&str> = [name].into();
        for (class, _) in test.methods.by_name.keys().filter_map(|method| method.split_once('#')) {
            classes.extend(class.match_indices('$').map(|(at, _)| &class[..at]).chain([class]));
        }
        let shares_instance = |class: &str| {
            is_done_around(SharedState::Handed(instance_of(class)), true)
                && self.interpreter.has_changing_instances(class)
        };
        let declares_order = |class: &str| candidates::declares_order(&self.jvm.class_path, class);
        classes.into_iter().any(|class| shares_instance(class) || declares_order(class))
    }

    /// All but the initialisers. Effects are added from the most direct to the least.
    fn start_share(&mut self, name: &str, touches: Option<&Touches>) -> TestShare {
        let setup = Attribution { route: self.setup_route, ..self.direct(None) };
        let mut share = TestShare::default();

        let early = self.early_work.iter().copied().filter(|timed| self.initialises_test(timed.touch, name));
        self.add_touches(&mut share, early.chain(touches.map(in_order).unwrap_or_default()));
        let discovery = self.discovery(name);
        share.add(&self.numbering.number(discovery), self.direct(None));

        // Any test that ran may have run the classes without probes, from the very start.
        let from_the_start = if touches.is_some() { Some(0) } else { None };
        share.add(&self.of_unprobed, Attribution { time: from_the_start, ..setup });
        share.add(&self.of_engines, setup);
        for timed in &self.shared_setup {
            share.add(&self.effects[timed.touch as usize], setup);
        }
        share
    }

    fn add_touches(&self, share: &mut TestShare, touches: impl IntoIterator<Item = TimedTouch>) {
        for TimedTouch { time, touch } in touches {
            share.add(&self.effects[touch as usize], self.direct(Some(time)));
        }
    }

    fn add_initialisers(&self, share: &mut TestShare) {
        while let Some(Reliance { initialiser, time }) = share.pending.pop() {
            let Initialiser { touches, route, own_statics } = self.initialisers[initialiser];
            let attribution = Attribution { route, time, initialised_statics: Some(own_statics) };
            for &touch in touches.keys() {
                share.add(&self.effects[touch as usize], attribution);
            }
        }
    }

    fn direct(&self, time: Option<u32>) -> Attribution {
        Attribution { route: self.direct_route, time, initialised_statics: None }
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

fn is_of_engine(trace: &JvmTrace, touch: &Touch) -> bool {
    let class = match touch {
        Touch::Method(class, _) => &trace.classes[*class].name,
        Touch::Initialiser(class) | Touch::Lookup(class) | Touch::Reflection(class) => class,
        _ => return false,
    };
    ENGINES.iter().any(|package| class.starts_with(package))
}

/// `effects` are those of all the trace's touches.
fn cached_parts(trace: &JvmTrace, interpreter: &Interpreter, effects: &[TouchEffect]) -> TouchEffect {
    let mut cached = TouchEffect::default();
    if effects.iter().any(|effect| effect.state.contains(&(SharedState::Caches, false))) {
        for (touch, effect) in trace.touches.values().iter().zip(effects) {
            for dependency in effect.dependencies.iter().filter(|it| interpreter.cached_part_of(touch, it)) {
                if !cached.dependencies.contains(dependency) {
                    cached.dependencies.insert(dependency.clone());
                }
            }
        }
    }
    cached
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
