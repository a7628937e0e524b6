//! The order of the selected tests: the likeliest to fail, for their cost, come first.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::analysis::{Decision, Reason};
use crate::model::record::{Records, Route};

/// A change that reaches a test only through what ran before it is this much less likely to break it.
const INDIRECT_WEIGHT: f64 = 0.1;

/// Added to every cost, so that noise in the times of quick tests decides nothing.
const START_UP_MILLIS: u64 = 10;

/// Failures, then new tests, then the others by how much of the change they cover for their cost.
pub fn by_urgency(one: &Decision, other: &Decision) -> Ordering {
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

/// For tests that share a process. Each stays behind those that it inherits from, since before them it might pass
/// where a full run has it fail. Empty if the records say nothing of the change, as in a first run.
pub fn of_one_process(decisions: &[Decision], records: &Records) -> Vec<String> {
    let is_telling = |decision: &Decision| match &decision.reason {
        Reason::Changed { changes, .. } => changes.iter().all(|change| change.route != Route::Launch),
        Reason::New | Reason::Forced(_) => false,
        Reason::Unaffected | Reason::Failed | Reason::Unfinished | Reason::NeededBy(_) => true,
    };
    if !decisions.iter().any(is_telling) {
        return Vec::new();
    }
    let mut urgent: Vec<_> = decisions.iter().filter(|decision| decision.is_selected()).collect();
    urgent.sort_by(|one, other| by_urgency(one, other));
    let ranks: HashMap<_, _> = urgent.iter().map(|decision| decision.test.as_str()).zip(0usize..).collect();
    let mut providers = vec![Vec::new(); urgent.len()];
    for record in &records.tests {
        if let Some(&rank) = ranks.get(record.test.as_str()) {
            let names = record.providers.iter().map(|&provider| records.tests[provider as usize].test.as_str());
            providers[rank].extend(names.filter_map(|name| ranks.get(name).copied()));
            providers[rank].sort_unstable_by(|one, other| other.cmp(one));
        }
    }

    let (mut order, mut reached) = (Vec::new(), HashSet::new());
    for first in 0..urgent.len() {
        let mut waiting = Vec::from_iter(reached.insert(first).then_some(first));
        while let Some(&test) = waiting.last() {
            match providers[test].pop() {
                Some(provider) => waiting.extend(reached.insert(provider).then_some(provider)),
                None => order.extend(waiting.pop().map(|test| urgent[test].test.clone())),
            }
        }
    }
    order
}
