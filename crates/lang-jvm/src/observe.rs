//! From a trace to an observation of each test: its own touches, the set-up's, and those of every static
//! initialiser on which it relies, whichever test happened to trigger that.

mod division;
mod gather;
mod share;

use std::collections::HashSet;

use anyhow::Result;
use sievert_model::methods::Division;
use sievert_model::record::{Interner, Observation, Observations, ObservedState, TestOutcome};

use self::division::divide;
use self::gather::Gatherer;
use self::share::TestShare;
use crate::checksums::Jvm;
pub use crate::effects::Exemptions;
use crate::effects::{Interpreter, SharedState};
use crate::leftovers;
use crate::trace::{JvmTrace, TestTrace};

/// Adds an observation for each test that ran, and for each class in `empty`, which holds no test.
pub fn observe(
    trace: &JvmTrace,
    process: usize,
    empty: &[String],
    jvm: &Jvm,
    exemptions: Exemptions,
    into: &mut Observations,
) -> Result<()> {
    let interpreter = Interpreter::new(trace, jvm, exemptions)?;
    let mut gatherer = Gatherer::new(trace, jvm, &interpreter, into);
    let mut tests = Vec::new();
    for (name, test) in &trace.tests {
        if let Some(outcome) = test.outcome() {
            let share = gatherer.share_of(name, Some(test));
            let of_methods = gatherer.shares_of_methods(name, test, &share);
            let division = divide(&test.methods, of_methods, gatherer.states());
            tests.push(Test { name, trace: Some(test), outcome, share, division });
        }
    }
    for name in empty {
        let share = gatherer.share_of(name, None);
        tests.push(Test { name, trace: None, outcome: TestOutcome::Empty, share, division: None });
    }

    let states = gatherer.into_states();
    for test in &mut tests {
        test.share.settle(&states);
    }
    let sharing = Sharing::among(&tests, &states);
    for test in tests {
        into.tests.push(test.into_observation(process, &sharing));
    }
    Ok(())
}

struct Test<'a> {
    name: &'a str,
    /// `None` for a class that holds no test.
    trace: Option<&'a TestTrace>,
    outcome: TestOutcome,
    share: TestShare,
    division: Option<Division>,
}

impl Test<'_> {
    fn into_observation(self, process: usize, sharing: &Sharing) -> Observation {
        let ended_at = match self.trace {
            Some(trace) if self.outcome != TestOutcome::Unfinished => trace.ended_at,
            _ => u32::MAX,
        };
        let state = if self.trace.is_some() { sharing.states_of(&self.share) } else { Vec::new() };
        Observation {
            test: self.name.to_owned(),
            outcome: self.outcome,
            millis: self.trace.map_or(0, |trace| trace.millis),
            process,
            ended_at,
            dependencies: self.share.routes.into_iter().collect(),
            state,
            division: self.division,
        }
    }
}

/// Which states passed between the tests of one JVM. An object that no test took from another is not worth storing.
struct Sharing<'a> {
    states: &'a Interner<SharedState>,
    /// The states that some test may have written.
    written: HashSet<u32>,
    /// Those of them that some test used without having a source for them.
    taken: HashSet<u32>,
}

impl<'a> Sharing<'a> {
    fn among(tests: &[Test], states: &'a Interner<SharedState>) -> Self {
        let mut written = HashSet::new();
        let mut taken = HashSet::new();
        for Test { trace, share, .. } in tests {
            for (&state, written_at) in &share.states {
                if written_at.is_some() {
                    written.insert(state);
                }
                if trace.is_some() && !share.made.contains(&state) {
                    taken.insert(state);
                }
            }
        }
        taken.retain(|state| written.contains(state));
        Self { states, written, taken }
    }

    /// The states in one test's share that can link it to other tests.
    fn states_of(&self, share: &TestShare) -> Vec<ObservedState> {
        let mut observed = Vec::new();
        for (&number, &written_at) in &share.states {
            let state = &self.states[number];
            let reads = match state {
                SharedState::Statics(_) | SharedState::Global(_) => true,
                SharedState::Fields(instance) if self.is_borrowed(instance, share) => true,
                SharedState::Handed(name) if self.taken.contains(&number) || leftovers::is_leftover(name) => {
                    !share.made.contains(&number)
                }
                _ => continue,
            };
            observed.extend(state.name().map(|name| ObservedState { name, reads, written_at }));
        }
        observed
    }

    /// Whether the test used such an instance that another test or the set-up made, and made none of its own.
    fn is_borrowed(&self, instance: &str, share: &TestShare) -> bool {
        let Some(instance) = self.states.number_of(&SharedState::Handed(instance.to_owned())) else { return false };
        let has_maker = self.written.contains(&instance) || share.made.contains(&instance);
        has_maker && !share.own.contains(&instance)
    }
}
