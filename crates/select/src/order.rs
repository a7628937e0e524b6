//! The order of the selected tests: the likeliest to fail, for their cost, come first.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap, HashSet};

use sievert_model::record::{Record, Records, Route};

use crate::analysis::{Decision, Reason};

/// How a test's share of a change is weighed against its cost.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    /// What a changed dependency counts for that the test did not use itself. One that it did use counts for 1.
    indirect_weight: f64,
    /// This is added to every cost, so that noise in the times of quick tests decides nothing.
    start_up_millis: u64,
}

impl Scale {
    /// A change that reaches a test only through what ran before it is much less likely to break it.
    const ONE_PROCESS: Self = Self { indirect_weight: 0.1, start_up_millis: 10 };

    /// Such tests inherit nothing, and their times already include the start of a process.
    pub(crate) const OWN_PROCESSES: Self = Self { indirect_weight: 1.0, start_up_millis: 0 };
}

/// Failures come first, then new tests, then the others by how much of the change they cover for their cost.
pub(crate) struct Urgency {
    rank: u8,
    changes_per_milli: f64,
}

impl Urgency {
    pub(crate) fn of(decision: &Decision, scale: Scale) -> Self {
        match &decision.reason {
            Reason::Failed | Reason::FailedBefore | Reason::Unfinished => Self { rank: 2, changes_per_milli: 0.0 },
            Reason::New => Self { rank: 1, changes_per_milli: 0.0 },
            Reason::Changed { count, direct, .. } => {
                let covered = *direct as f64 + scale.indirect_weight * (count - direct) as f64;
                let cost = (decision.millis + scale.start_up_millis).max(1);
                Self { rank: 0, changes_per_milli: covered / cost as f64 }
            }
            _ => Self { rank: 0, changes_per_milli: 0.0 },
        }
    }

    pub(crate) fn most_urgent_first(&self, other: &Self) -> Ordering {
        other.rank.cmp(&self.rank).then(other.changes_per_milli.total_cmp(&self.changes_per_milli))
    }
}

/// Orders tests that share a process, as groups within which the build tool's order holds. There are no groups if the
/// records say nothing of the change, as in a first run.
///
/// Tests that share state keep the order that they had, or one might pass where a full run has it fail, or the reverse.
/// A failure may itself be the fault of an earlier order, so the first group has each with all that it inherits from.
pub(crate) fn of_one_process(decisions: &[Decision], records: &Records) -> Vec<Vec<String>> {
    if !decisions.iter().any(tells_of_the_change) {
        return Vec::new();
    }
    let urgency = |decision: &Decision| Urgency::of(decision, Scale::ONE_PROCESS);
    let mut selected: Vec<_> = decisions.iter().filter(|decision| decision.is_selected()).collect();
    selected.sort_by(|one, other| urgency(one).most_urgent_first(&urgency(other)));

    let mut walk = Walk { predecessors: predecessors(&selected, records), reached: HashSet::new() };
    let mut groups = vec![Vec::new()];
    for (position, decision) in selected.iter().enumerate() {
        for test in walk.up_to(position) {
            let name = selected[test].test.clone();
            if decision.reason.is_earlier_failure() {
                groups[0].push(name);
            } else {
                groups.push(vec![name]);
            }
        }
    }
    groups
}

/// Whether a decision sets its test apart from the others. A change to the launch affects them all alike.
fn tells_of_the_change(decision: &Decision) -> bool {
    match &decision.reason {
        Reason::Changed { changes, .. } => changes.iter().all(|change| change.route != Route::Launch),
        Reason::New | Reason::Untried(_) | Reason::Forced(_) | Reason::Elsewhere => false,
        Reason::Unaffected | Reason::NeededBy(_) => true,
        Reason::Failed | Reason::FailedBefore | Reason::Unfinished => true,
    }
}

/// A depth-first walk through the tests, which gives each once and after its predecessors.
struct Walk {
    predecessors: Vec<BTreeSet<usize>>,
    reached: HashSet<usize>,
}

impl Walk {
    /// The tests that must run before `last`, and then `last` itself, but for those that were given earlier.
    fn up_to(&mut self, last: usize) -> Vec<usize> {
        let mut ordered = Vec::new();
        let mut waiting = Vec::new();
        if self.reached.insert(last) {
            waiting.push(last);
        }
        while let Some(&test) = waiting.last() {
            if let Some(before) = self.predecessors[test].pop_first() {
                if self.reached.insert(before) {
                    waiting.push(before);
                }
            } else {
                waiting.pop();
                ordered.push(test);
            }
        }
        ordered
    }
}

/// For each test, the positions of its providers, and of those that read some state before it changed that.
fn predecessors(tests: &[&Decision], records: &Records) -> Vec<BTreeSet<usize>> {
    let positions: HashMap<_, _> = tests.iter().map(|decision| decision.test.as_str()).zip(0..).collect();
    let position = |record: &Record| positions.get(record.test.as_str()).copied();
    let recorded: Vec<_> = records.tests.iter().filter_map(|record| Some((position(record)?, record))).collect();

    let mut earlier = vec![BTreeSet::new(); tests.len()];
    let mut writers: HashMap<u32, Vec<usize>> = HashMap::new();
    for &(test, record) in &recorded {
        earlier[test]
            .extend(record.providers.iter().filter_map(|&provider| position(&records.tests[provider as usize])));
        for state in record.states_written() {
            writers.entry(state).or_default().push(test);
        }
    }
    for &(reader, record) in &recorded {
        let only_read = record.state.iter().filter(|used| used.reads && !used.writes);
        for &writer in only_read.filter_map(|used| writers.get(&used.state)).flatten() {
            // A writer that is no provider of the reader came after it.
            if !earlier[reader].contains(&writer) {
                earlier[writer].insert(reader);
            }
        }
    }
    earlier
}
