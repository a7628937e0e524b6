//! Saves the records of a group's tests as they finish, in batches.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Group, discover};
use crate::collection::Collection;
use crate::options::Setup;
use crate::step::with_store;
use sievert_model::record::{Fact, Interner, Observation, Observations, Outcome, Route};

/// How much work a crash may lose.
pub const PAUSE: Duration = Duration::from_secs(1);

/// What became of one test.
pub struct Seen {
    pub outcome: Outcome,
    pub millis: u64,
    /// `None` if it was not traced. A pass then changes no record.
    pub facts: Option<Vec<(Fact, Route)>>,
}

pub struct Recorder<'a> {
    setup: &'a Setup,
    group: &'a Group,
    unsaved: Vec<(&'a str, Seen)>,
    due: Instant,
}

impl<'a> Recorder<'a> {
    pub fn new(setup: &'a Setup, group: &'a Group) -> Self {
        Self { setup, group, unsaved: Vec::new(), due: Instant::now() + PAUSE }
    }

    pub fn add(&mut self, test: &'a str, seen: Seen) {
        self.unsaved.push((test, seen));
    }

    /// A failure is saved at once: the record that it replaces may say that the test can be skipped.
    pub fn save_if_due(&mut self) -> Result<()> {
        let has_failure = self.unsaved.iter().any(|(_, seen)| seen.outcome != Outcome::Passed);
        let haste = if has_failure { PAUSE } else { Duration::ZERO };
        if Instant::now() + haste >= self.due { self.save() } else { Ok(()) }
    }

    /// What cannot be saved is kept for the next try.
    pub fn save(&mut self) -> Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let started = Instant::now();
        let (mut observations, mut facts, mut failures) = (Observations::default(), Interner::default(), Vec::new());
        for (test, seen) in &self.unsaved {
            let Some(found) = &seen.facts else {
                if seen.outcome != Outcome::Passed {
                    failures.push((test.to_string(), seen.outcome));
                }
                continue;
            };
            let entry =
                |(fact, route): &(Fact, Route)| (facts.intern(fact.clone()), observations.routes.intern(route.clone()));
            let dependencies = found.iter().map(entry).collect();
            observations.tests.push(Observation {
                test: test.to_string(),
                outcome: seen.outcome,
                millis: seen.millis,
                process: observations.tests.len(),
                ended_at: 0,
                dependencies,
                state: Vec::new(),
            });
        }
        let facts = facts.values().iter().cloned().map(Some).collect();
        let failures = failures.into_iter().collect();
        let collection = Collection { observations, facts, failures, isolated: true, renewed: HashMap::new() };
        let listed: HashSet<&str> = self.group.tests.iter().map(|listed| &*listed.test.name).collect();
        let is_of_files = self.group.suite.name == discover::FILES;
        let exists = |test: &str| listed.contains(test) || is_of_files && self.setup.root.join(test).exists();
        let saved = with_store(&self.setup.store_dir, |store| {
            store.update_records(&self.group.suite, |old| collection.apply(old, exists))
        });
        // All the group's rows are written, so a large group is saved less often.
        self.due = Instant::now() + PAUSE + 10 * started.elapsed();
        if saved.is_ok() {
            self.unsaved.clear();
        }
        saved
    }
}
