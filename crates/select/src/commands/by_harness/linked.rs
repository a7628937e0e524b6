//! The records of tests that run in a fixed order, such as a fixture and those that need it.
//!
//! Such a test depends on all that the tests which it needs depend on, and so not on the files that those made for it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::path::{Path, PathBuf};

use sievert_model::record::Fact;
use sievert_project::systems::harness::Harness;
use sievert_sys::trace::Trace;

use super::HarnessLaunch;
use crate::commands::recorder::Recorder;

/// Those of `tests` that must run after another, and those others.
pub(super) fn among(harness: &Harness, tests: &[usize]) -> HashSet<usize> {
    let mut linked = HashSet::new();
    for &test in tests {
        let after = &harness.entries[test].links.after;
        if !after.is_empty() {
            linked.insert(test);
            linked.extend(after);
        }
    }
    linked
}

/// For each linked test, all the tests that must run before it.
type Predecessors = HashMap<usize, HashSet<usize>>;

/// Which tests of a launch have written each path.
#[derive(Default)]
pub(super) struct Writers {
    /// The tests that changed or removed a path.
    changed_by: HashMap<PathBuf, Vec<usize>>,
    /// The linked tests whose work a path wholly is. A folder stands for all that is in it.
    made_by: HashMap<PathBuf, Vec<usize>>,
}

impl Writers {
    pub(super) fn add_outputs(&mut self, test: usize, trace: &Trace) {
        for path in &trace.outputs {
            self.changed_by.entry(path.clone()).or_default().push(test);
        }
    }

    pub(super) fn add_made(&mut self, test: usize, trace: &Trace) {
        for path in &trace.made {
            self.made_by.entry(path.clone()).or_default().push(test);
        }
    }

    /// Whether a test that runs before `test` made the path, and no test wrote it that could run at any time.
    fn is_provided_for(&self, test: usize, path: &Path, predecessors: &Predecessors) -> bool {
        let runs_before = |one: usize, other: usize| predecessors.get(&other).is_some_and(|its| its.contains(&one));
        let has_fixed_turn = |writer: usize| writer == test || runs_before(writer, test) || runs_before(test, writer);
        let mut makers = path.ancestors().filter_map(|part| self.made_by.get(part)).flatten();
        let mut writers = self.changed_by.get(path).into_iter().flatten();
        makers.any(|&maker| runs_before(maker, test)) && writers.all(|&writer| has_fixed_turn(writer))
    }
}

impl HarnessLaunch<'_> {
    /// Records the linked tests that have ended, each with the facts of those that it needs.
    pub(super) fn record_linked(&mut self, recorder: &mut Recorder) {
        let own_facts = self.take_linked_facts();
        for (&test, own) in &own_facts {
            let mut facts = own.clone();
            for needed in self.harness.chain(test, |links| &links.needs) {
                match own_facts.get(&needed) {
                    Some(its) => facts.extend_from_slice(its),
                    None => facts.push(Fact::untraced("needs a test that did not run last time")),
                }
            }
            self.record(test, &self.ended[&test], facts, recorder);
        }
    }

    /// Turns the trace of each linked test into facts, without the files that earlier tests provided.
    fn take_linked_facts(&mut self) -> BTreeMap<usize, Vec<Fact>> {
        let mut observed = Vec::new();
        let mut predecessors = Predecessors::new();
        for (&test, ended) in &mut self.ended {
            if self.linked.contains(&test) {
                observed.push((test, mem::take(&mut ended.observed)));
                predecessors.insert(test, self.harness.chain(test, |links| &links.after).into_iter().collect());
            }
        }
        let mut facts = BTreeMap::new();
        for (test, mut observed) in observed {
            if let Some(trace) = &mut observed.trace {
                trace.inputs.retain(|input| !self.writers.is_provided_for(test, &input.path, &predecessors));
            }
            facts.insert(test, self.facts_of(observed));
        }
        facts
    }
}
