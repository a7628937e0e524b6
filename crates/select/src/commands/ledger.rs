//! What becomes of the results of one round of tests, however they were run.

use super::execute::{Position, Ran, Status};
use super::recorder::{Recorder, Seen};
use super::{Group, Present};
use sievert_model::record::Outcome;

/// Passes results on to the user, and records to the store.
pub struct Ledger<'a> {
    groups: &'a [Group],
    recorders: Vec<Recorder<'a>>,
    report: &'a mut dyn FnMut(Ran),
}

impl Status {
    pub(super) fn outcome(&self) -> Outcome {
        match self {
            Self::Failed(_) => Outcome::Failed,
            Self::Passed | Self::Skipped => Outcome::Passed,
        }
    }
}

impl<'a> Ledger<'a> {
    pub fn new(present: &'a Present, groups: &'a [Group], report: &'a mut dyn FnMut(Ran)) -> Self {
        let recorders = groups.iter().map(|group| Recorder::new(present.disk.setup, group)).collect();
        Self { groups, recorders, report }
    }

    pub fn report(&mut self, ran: Ran) {
        (self.report)(ran);
    }

    pub fn record(&mut self, (group, test): Position, seen: Seen) {
        self.recorders[group].add(&self.groups[group].tests[test].test.name, seen);
    }

    pub fn save_if_due(&mut self) {
        for recorder in &mut self.recorders {
            // It keeps what it could not save, so `close` meets the fault again unless that has passed.
            let _ = recorder.save_if_due();
        }
    }

    /// Saves the rest. Returns warnings.
    pub fn close(mut self) -> Vec<String> {
        let faults = self.recorders.iter_mut().filter_map(|recorder| recorder.save().err());
        faults.map(|error| format!("the tests that ran were not all recorded: {error:#}")).collect()
    }
}
