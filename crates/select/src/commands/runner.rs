//! Selects tests for reasons that no record of their own can show.

use std::time::Duration;

use super::Group;
use crate::analysis::Reason;
use sievert_model::test::Oracle;
use sievert_project::systems::harness::DEFAULT_TIMEOUT;

impl Group {
    /// The time that a test gets, given the user's limit for those that have none of their own.
    pub(super) fn timeout(&self, test: usize, users: Option<Duration>) -> Duration {
        match (&self.harness, &self.tests[test].test.step.oracle) {
            (Some(harness), _) => harness.timeout(test, users),
            (None, Oracle::Suite(rules)) => rules.timeout.or(users).unwrap_or(DEFAULT_TIMEOUT),
            (None, Oracle::Original(_)) => unreachable!("only a test session has cases"),
        }
    }

    /// The tests that are selected for their own sake.
    pub(super) fn is_wanted(&self, test: usize) -> bool {
        self.decisions[test].is_selected() && !matches!(self.decisions[test].reason, Reason::NeededBy(_))
    }

    /// Adds the tests that were slower than their limit now allows, and those that selected tests need.
    pub fn widen_selection(&mut self, users_timeout: Option<Duration>) {
        for test in 0..self.tests.len() {
            let limit = self.timeout(test, users_timeout);
            let decision = &mut self.decisions[test];
            if !decision.is_selected() && Duration::from_millis(decision.millis) > limit {
                decision.reason = Reason::Forced("its last run took longer than its timeout allows".into());
            }
        }
        let Some(harness) = &self.harness else { return };
        let wanted: Vec<usize> = (0..self.tests.len()).filter(|test| self.is_wanted(*test)).collect();
        for (companion, needed_by) in harness.companions(&wanted) {
            self.decisions[companion].reason = Reason::NeededBy(self.tests[needed_by].test.name.clone());
        }
    }
}
