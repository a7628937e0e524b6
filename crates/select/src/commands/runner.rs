//! The driver's questions, answered for a suite of commands.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use sievert_model::record::{
    Checksum, Dependency, DependencyKind, Fact, Interner, Observation, Observations, Records, Route, TestOutcome,
};
use sievert_model::test::Test;

use super::{CommandSuite, CommandWorld, discover, is_wanted};
use crate::analysis::{Decision, Reason};
use crate::options::SelectionSetup;
use crate::runner::{Manner, RunOutcomes, Runner, Sharing, Touched};

pub struct CommandRunner<'a> {
    world: &'a CommandWorld,
    suite: &'a CommandSuite,
    by_name: HashMap<&'a str, &'a Test>,
}

/// What was seen of one run of one test.
pub struct SeenRun {
    pub(super) outcome: TestOutcome,
    pub(super) millis: u64,
    /// `None` if it was not traced. A pass then changes no record.
    pub(super) facts: Option<Vec<(Fact, Route)>>,
}

impl<'a> CommandRunner<'a> {
    pub fn new(world: &'a CommandWorld, suite: &'a CommandSuite) -> Self {
        let by_name = suite.tests.iter().map(|listed| (listed.test.name.as_str(), &listed.test)).collect();
        Self { world, suite, by_name }
    }

    fn exists(&self, test: &str) -> bool {
        // A run may take any part of the files, so one that is not listed is a test for as long as it is there.
        let is_of_files = self.suite.id().name == discover::FILES;
        self.by_name.contains_key(test) || is_of_files && self.setup().root.join(test).exists()
    }
}

impl Runner for CommandRunner<'_> {
    /// The tests that have ended, by their positions in the suite.
    type Run = Vec<(usize, SeenRun)>;

    fn setup(&self) -> &SelectionSetup {
        self.world.setup()
    }

    fn manner(&self) -> Manner {
        Manner { sharing: Sharing::Nothing, ..Manner::default() }
    }

    fn tests(&self) -> Option<Vec<String>> {
        Some(self.suite.names())
    }

    fn checksums(&self) -> Result<impl Fn(&Dependency) -> Result<Checksum> + Sync> {
        Ok(|dependency: &Dependency| {
            if dependency.kind != DependencyKind::Command {
                return self.world.checksum(dependency);
            }
            match self.by_name.get(dependency.name.as_str()) {
                Some(test) => self.world.of_command(test),
                None => Ok(Checksum::ABSENT),
            }
        })
    }

    fn configuration(&self) -> Vec<Dependency> {
        self.world.configuration()
    }

    /// A test that was slower than its limit now allows would fail.
    fn refine(&self, _: &Records, decisions: &mut [Decision]) -> Result<()> {
        for (position, decision) in decisions.iter_mut().enumerate() {
            if Duration::from_millis(decision.millis) > self.suite.timeout(position, self.world.timeout) {
                decision.select(Reason::Forced("its last run took longer than its timeout allows".into()));
            }
        }
        Ok(())
    }

    fn select_prerequisites(&self, decisions: &mut [Decision]) -> Result<()> {
        let Some(harness) = &self.suite.harness else { return Ok(()) };
        let wanted: Vec<usize> = (0..decisions.len()).filter(|&test| is_wanted(&decisions[test].reason)).collect();
        for (companion, needed_by) in harness.companions(&wanted) {
            decisions[companion].reason = Reason::NeededBy(self.suite.test(needed_by).name.clone());
        }
        Ok(())
    }

    fn outcomes(&self, run: &Self::Run) -> RunOutcomes {
        let mut by_test = BTreeMap::new();
        for (test, seen) in run {
            let worst = by_test.entry(self.suite.test(*test).name.clone()).or_insert(seen.outcome);
            *worst = seen.outcome.max(*worst);
        }
        RunOutcomes { by_test, doubt: None }
    }

    fn touched<'a>(&'a self, run: &'a Self::Run) -> Result<Option<Touched<'a>>> {
        let mut observations = Observations::default();
        // Two tests may have found one file in different states, so it is facts that are numbered, not dependencies.
        let mut facts = Interner::default();
        for (test, seen) in run {
            let Some(own_facts) = &seen.facts else { continue };
            let mut dependencies = Vec::with_capacity(own_facts.len());
            for (fact, route) in own_facts {
                dependencies.push((facts.intern(fact.clone()), observations.routes.intern(route.clone())));
            }
            observations.tests.push(Observation {
                test: self.suite.test(*test).name.clone(),
                outcome: seen.outcome,
                millis: seen.millis,
                process: observations.tests.len(),
                ended_at: 0,
                dependencies,
                state: Vec::new(),
                division: None,
            });
        }
        Ok(Some(Touched {
            observations,
            facts: facts.values().iter().cloned().map(Some).collect(),
            renewed: HashMap::new(),
            is_complete: false,
            exists: Box::new(|test| self.exists(test)),
        }))
    }
}
