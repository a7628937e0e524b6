//! The runner for tests that are processes: a command for each file, named commands, and the tests of CTest and Meson.
//!
//! [`discover`] finds the tests, [`CommandSuite::analyse`] has the driver plan them, and [`execute`] runs them under a
//! tracer and has the driver collect them.

mod by_cases;
mod by_harness;
pub mod discover;
mod evidence;
pub mod execute;
pub mod junit;
pub mod latest;
pub mod launcher;
mod recorder;
mod runner;
mod side_by_side;
mod world;

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::record::Suite;
use sievert_model::test::{Oracle, Test};
use sievert_project::systems::Listed;
use sievert_project::systems::harness::{DEFAULT_TIMEOUT, Harness};

pub use self::runner::CommandRunner;
pub use self::world::CommandWorld;
use crate::analysis::Reason;
use crate::driver::{self, SuitePlan};

/// The tests that were found in one way. Their names are distinct.
#[derive(Debug, Serialize, Deserialize)]
pub struct CommandSuite {
    /// It has no decisions until the suite is analysed, and then one for each test.
    #[serde(flatten)]
    pub plan: SuitePlan,
    pub tests: Vec<Listed>,
    /// CTest or Meson, if the tests are theirs. It has an entry for each.
    pub harness: Option<Harness>,
}

impl CommandSuite {
    pub fn id(&self) -> &Suite {
        &self.plan.suite
    }

    /// Makes the suite's plan. A fault in that has every test run, and leaves a warning in the plan.
    pub fn analyse(&mut self, world: &CommandWorld) {
        let plan = driver::analyse(&CommandRunner::new(world, self), self.id());
        self.plan = plan;
    }

    /// The plan that the suite would get now.
    pub fn try_analyse(&self, world: &CommandWorld) -> Result<SuitePlan> {
        driver::try_analyse(&CommandRunner::new(world, self), self.id())
    }

    pub fn names(&self) -> Vec<String> {
        self.tests.iter().map(|listed| listed.test.name.clone()).collect()
    }

    fn test(&self, position: usize) -> &Test {
        &self.tests[position].test
    }

    /// The time that a test gets, given the user's limit for those that have none of their own.
    fn timeout(&self, position: usize, users_limit: Option<Duration>) -> Duration {
        match (&self.harness, &self.test(position).step.oracle) {
            (Some(harness), _) => harness.timeout(position, users_limit),
            (None, Oracle::Suite(rules)) => rules.timeout.or(users_limit).unwrap_or(DEFAULT_TIMEOUT),
            (None, Oracle::Original(_)) => unreachable!("only a test session has cases"),
        }
    }
}

/// Whether a test with this reason runs for its own sake, rather than for another's or not at all.
fn is_wanted(reason: &Reason) -> bool {
    !matches!(reason, Reason::Unaffected | Reason::Elsewhere | Reason::NeededBy(_))
}
