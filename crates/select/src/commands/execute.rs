//! Runs the selected tests, the likeliest to fail first, and then those that their output has affected.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;

use super::evidence::Evidence;
use super::ledger::Ledger;
use super::{Group, Present, by_harness, discover, side_by_side};
use crate::analysis::{Decision, Reason};
use crate::summary::Summary;
use sievert_sys::interrupt;

/// A test, by the positions of its group and of itself.
pub type Position = (usize, usize);

pub struct Ran {
    pub position: Position,
    pub status: Status,
    pub wall: Duration,
    /// Both streams.
    pub output: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Passed,
    /// The test said so itself.
    Skipped,
    Failed(String),
}

#[derive(Clone, Copy)]
pub struct Jobs {
    pub count: usize,
    /// Whether the user asked for that many. If not, CTest keeps to its own default.
    pub is_explicit: bool,
}

pub struct Finished {
    pub summary: Summary,
    /// Why CTest or Meson failed the run, where no test's failure explains that.
    pub objections: Vec<String>,
}

/// Runs what is selected, and passes each result to `report`.
pub fn run(
    present: &Present,
    groups: &mut [Group],
    jobs: Jobs,
    report: &mut dyn FnMut(&Group, Ran),
) -> Result<Finished> {
    let options = &present.disk.setup.options;
    let timeout = discover::timeout(options.timeout)?;
    let mut summary = Summary { of_commands: true, ..Summary::default() };
    let mut objections = Vec::new();
    // Whether each test that has run has failed.
    let mut done: HashMap<Position, bool> = HashMap::new();
    loop {
        let queue = ordered(groups, &done);
        if queue.is_empty() {
            break;
        }
        let mut note = |ran: Ran| {
            let has_failed = matches!(ran.status, Status::Failed(_));
            // A fixture runs again for a test that is selected late. That is news only if it now fails.
            if done.get(&ran.position).is_none_or(|had_failed| has_failed && !had_failed) {
                done.insert(ran.position, has_failed);
                report(&groups[ran.position.0], ran);
            }
        };
        let evidence = Evidence::new(present);
        let mut ledger = Ledger::new(present, groups, &mut note);
        let (of_harnesses, commands): (Vec<_>, Vec<_>) = queue.iter().partition(|it| groups[it.0].harness.is_some());
        if !of_harnesses.is_empty() {
            objections.extend(by_harness::run(&evidence, groups, &of_harnesses, jobs, timeout, &mut ledger)?);
        }
        side_by_side::run(&evidence, groups, &commands, jobs.count, timeout, &mut ledger);
        summary.warnings.extend(ledger.close());
        summary.warnings.extend(evidence.warning());

        let has_failure = done.values().any(|has_failed| *has_failed);
        let is_stopped = interrupt::requested() || options.fail_fast && has_failure || !objections.is_empty();
        if is_stopped || !evidence.may_have_written() {
            break;
        }
        for group in groups.iter_mut() {
            summary.warnings.extend(select_late(present, group));
            group.widen_selection(timeout);
        }
    }
    let skipped = || groups.iter().flat_map(|group| &group.decisions).filter(|decision| !decision.is_selected());
    summary.skipped = skipped().count();
    summary.saved_millis = skipped().map(|decision| decision.millis).sum();
    summary.ran = done.len();
    summary.failed = done.values().filter(|has_failed| **has_failed).count();
    summary.left = ordered(groups, &done).len();
    Ok(Finished { summary, objections })
}

/// Decides again on the tests that are being skipped. A fault selects them all, and gives a warning.
fn select_late(present: &Present, group: &mut Group) -> Option<String> {
    if group.decisions.iter().all(Decision::is_selected) {
        return None;
    }
    let again = present.records(group).and_then(|records| present.decisions(group, &records));
    let skipped = group.decisions.iter_mut().enumerate().filter(|(_, decision)| !decision.is_selected());
    match again {
        Ok(again) => {
            for (index, decision) in skipped {
                *decision = again[index].clone();
            }
            None
        }
        Err(error) => {
            let cause = format!("cannot tell whether the tests that ran have changed what the others use: {error:#}");
            for (_, decision) in skipped {
                decision.reason = Reason::Forced(cause.clone());
            }
            Some(format!("running the skipped tests too: {cause}"))
        }
    }
}

/// Failures, then new tests, then the others by how much of the change they cover for their cost.
fn ordered(groups: &[Group], done: &HashMap<Position, bool>) -> Vec<Position> {
    let urgency = |decision: &Decision| match &decision.reason {
        Reason::Failed | Reason::Unfinished => (2, 0.0),
        Reason::New => (1, 0.0),
        Reason::Changed { count, .. } => (0, *count as f64 / decision.millis.max(1) as f64),
        _ => (0, 0.0),
    };
    let mut queue = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let selected = group.decisions.iter().enumerate().filter(|(_, decision)| decision.is_selected());
        queue.extend(selected.map(|(test, decision)| ((number, test), urgency(decision))));
    }
    queue.sort_by(|(_, a), (_, b)| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    queue.into_iter().map(|(position, _)| position).filter(|position| !done.contains_key(position)).collect()
}
