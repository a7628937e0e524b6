//! Counts of verdicts, and the mutation score.

use std::ops::RangeInclusive;

use serde::Serialize;

use super::verdict::Status;

/// An inactive mutant counts only in `mutants` and `inactive`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub mutants: usize,
    pub pending: usize,
    pub killed: usize,
    pub survived: usize,
    pub uncovered: usize,
    pub equivalent: usize,
    pub anomalous: usize,
    pub inactive: usize,
}

impl Tally {
    pub fn add(&mut self, status: Status, active: bool) {
        self.mutants += 1;
        if !active {
            self.inactive += 1;
            return;
        }
        match status {
            Status::Pending => self.pending += 1,
            Status::Killed => self.killed += 1,
            Status::Survived => self.survived += 1,
            Status::Uncovered => self.uncovered += 1,
            Status::Equivalent => self.equivalent += 1,
            Status::Anomalous => self.anomalous += 1,
        }
    }

    fn judged(&self) -> usize {
        self.killed + self.survived + self.uncovered
    }

    /// From 0 to 1; `None` while there is nothing to judge.
    pub fn score(&self) -> Option<f64> {
        (self.judged() > 0).then(|| self.killed as f64 / self.judged() as f64)
    }

    /// Whether the score can still change because some mutants have no verdict.
    pub fn is_partial(&self) -> bool {
        self.pending > 0
    }

    /// The final score if every pending mutant lives, and if every one is killed. `None` unless the score is partial.
    pub fn bounds(&self) -> Option<RangeInclusive<f64>> {
        if !self.is_partial() {
            return None;
        }
        let all = (self.judged() + self.pending) as f64;
        Some(self.killed as f64 / all..=(self.killed + self.pending) as f64 / all)
    }

    /// Compares without dividing, so that 29 of 100 is not under 29%.
    pub fn is_under(&self, percent: f64) -> bool {
        (self.killed as f64) * 100.0 < percent * self.judged() as f64
    }
}
