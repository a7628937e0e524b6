//! The order of the selected tests: the likeliest to fail, for their cost, come first.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::analysis::{Decision, Reason};
use sievert_model::record::{Record, Records, Route};

/// A change that reaches a test only through what ran before it is this much less likely to break it.
const INDIRECT_WEIGHT: f64 = 0.1;

/// Added to every cost, so that noise in the times of quick tests decides nothing.
const START_UP_MILLIS: u64 = 10;

/// Failures, then new tests, then the others by how much of the change they cover for their cost.
fn by_urgency(one: &Decision, other: &Decision) -> Ordering {
    let urgency = |decision: &Decision| match &decision.reason {
        Reason::Failed | Reason::Unfinished => (2, 0.0),
        Reason::New => (1, 0.0),
        Reason::Changed { count, direct, .. } => {
            let covered = *direct as f64 + INDIRECT_WEIGHT * (count - direct) as f64;
            (0, covered / (decision.millis + START_UP_MILLIS) as f64)
        }
        _ => (0, 0.0),
    };
    let (one, other) = (urgency(one), urgency(other));
    other.0.cmp(&one.0).then(other.1.total_cmp(&one.1))
}

/// For tests that share a process: groups, within which the build tool's order holds. Empty if the records say nothing
/// of the change, as in a first run.
///
/// Tests that share state keep the order that they had, or one might pass where a full run has it fail, or the reverse.
/// A failure may itself be the fault of an earlier order, so the first group has each with all that it inherits from.
pub fn of_one_process(decisions: &[Decision], records: &Records) -> Vec<Vec<String>> {
    let is_telling = |decision: &Decision| match &decision.reason {
        Reason::Changed { changes, .. } => changes.iter().all(|change| change.route != Route::Launch),
        Reason::New | Reason::Untried(_) | Reason::Forced(_) => false,
        Reason::Unaffected | Reason::Failed | Reason::Unfinished | Reason::NeededBy(_) => true,
    };
    if !decisions.iter().any(is_telling) {
        return Vec::new();
    }
    let mut urgent: Vec<_> = decisions.iter().filter(|decision| decision.is_selected()).collect();
    urgent.sort_by(|one, other| by_urgency(one, other));
    let mut earlier = predecessors(&urgent, records);

    let (mut groups, mut reached) = (vec![Vec::new()], HashSet::new());
    for (first, decision) in urgent.iter().enumerate() {
        let mut waiting = Vec::from_iter(reached.insert(first).then_some(first));
        while let Some(&test) = waiting.last() {
            if let Some(before) = earlier[test].pop_first() {
                waiting.extend(reached.insert(before).then_some(before));
                continue;
            }
            waiting.pop();
            match decision.reason {
                Reason::Failed | Reason::Unfinished => groups[0].push(urgent[test].test.clone()),
                _ => groups.push(vec![urgent[test].test.clone()]),
            }
        }
    }
    groups
}

/// For each test, the positions of its providers, and of those that read some state before it changed that.
fn predecessors(tests: &[&Decision], records: &Records) -> Vec<BTreeSet<usize>> {
    let positions: HashMap<_, _> = tests.iter().map(|decision| decision.test.as_str()).zip(0..).collect();
    let position = |record: &Record| positions.get(record.test.as_str()).copied();
    let selected = || records.tests.iter().filter_map(|record| Some((position(record)?, record)));
    let mut earlier = vec![BTreeSet::new(); tests.len()];
    let mut writers: HashMap<u32, Vec<usize>> = HashMap::new();
    for (test, record) in selected() {
        earlier[test].extend(record.providers.iter().filter_map(|&it| position(&records.tests[it as usize])));
        record
            .state
            .iter()
            .filter(|used| used.writes)
            .for_each(|used| writers.entry(used.state).or_default().push(test));
    }
    for (reader, record) in selected() {
        let only_read = record.state.iter().filter(|used| used.reads && !used.writes);
        for &writer in only_read.filter_map(|used| writers.get(&used.state)).flatten() {
            if !earlier[reader].contains(&writer) {
                earlier[writer].insert(reader);
            }
        }
    }
    earlier
}
