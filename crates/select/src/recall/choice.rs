//! Which version of a test's histories, if any, should take the place of its record.

use std::collections::HashMap;

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;
use sievert_model::methods::MethodSet;
use sievert_model::record::{Checksum, Dependency, Record, Records, Route};

use super::gathering::Gathering;
use crate::history::{History, KeptRecord, Staleness};
use crate::present::Present;
use crate::tables::Tables;

/// What a test's record is worth now.
pub(super) enum Standing {
    Missing,
    Pass(Staleness),
    /// It failed in these methods. The changes since then each come with the methods that they bear on.
    Failure {
        methods: MethodSet,
        changes: Vec<(Dependency, MethodSet)>,
    },
    /// It is not known what it failed on, so only a pass of its own ends that.
    UnexplainedFailure,
}

impl Standing {
    pub fn of_each<F: Fn(&Dependency) -> Result<Checksum> + Sync>(
        records: &Records,
        tests: &[String],
        present: &Present<F>,
    ) -> Vec<Self> {
        let by_name: HashMap<_, _> = records.tests.iter().map(|record| (&record.test, record)).collect();
        let mut is_wanted = vec![false; records.facts.len()];
        for entry in tests.iter().filter_map(|test| by_name.get(test)).flat_map(|record| &record.entries) {
            is_wanted[entry.fact as usize] = true;
        }
        // It is `None` for a fact that cannot be checked. If its record stays, the analysis reports the error.
        let check = |(fact, is_wanted)| if is_wanted { present.holds(fact).ok() } else { None };
        let holds: Vec<Option<bool>> = records.facts.par_iter().zip(is_wanted).map(check).collect();
        let of_test = |test| by_name.get(test).map_or(Self::Missing, |record| Self::of(records, record, &holds));
        tests.par_iter().map(of_test).collect()
    }

    fn of(records: &Records, record: &Record, holds: &[Option<bool>]) -> Self {
        let users_of = |users: u32| &records.method_sets[users as usize];
        if !record.outcome.is_failure() {
            let mut staleness = Staleness::NONE;
            for entry in record.entries.iter().filter(|entry| holds[entry.fact as usize] != Some(true)) {
                staleness.add(users_of(entry.users));
            }
            return Self::Pass(staleness);
        }
        if !record.is_observed_failure {
            return Self::UnexplainedFailure;
        }
        let mut changes = Vec::new();
        for entry in record.entries.iter().filter(|entry| holds[entry.fact as usize] == Some(false)) {
            changes.push((records.facts[entry.fact as usize].dependency.clone(), users_of(entry.users).clone()));
        }
        Self::Failure { methods: record.methods.failed.clone(), changes }
    }

    pub fn is_fresh_pass(&self) -> bool {
        matches!(self, Self::Pass(staleness) if staleness.methods.is_empty())
    }
}

#[derive(Clone)]
pub(super) struct Version<'a> {
    history: &'a History,
    position: usize,
    staleness: Staleness,
}

impl Version<'_> {
    pub fn import(&self, test: &str, tables: &mut Tables) -> KeptRecord {
        let mut kept = self.history.get(test, self.position);
        tables.import(&mut kept.record, self.history.tables());
        kept
    }

    /// A test may fail for want of what another would have left for it, and no fact of the failure shows that. This says
    /// whether in this pass the `failed` methods had a provider that was missing or different in the `failure`.
    fn was_provided_for(&self, failure: &Version, failed: &MethodSet) -> bool {
        let facts = failure.history.entries_of(failure.position).map(|(fact, ..)| (&fact.dependency, fact.checksum));
        let found: HashMap<&Dependency, Checksum> = facts.collect();
        let read: HashSet<&String> = failure.history.states_read_by(failure.position).collect();
        let mut provided = MethodSet::NONE;
        for (fact, route, users) in self.history.entries_of(self.position) {
            let is_other = match found.get(&fact.dependency) {
                Some(checksum) => *checksum != fact.checksum,
                None => matches!(route, Route::Inherited { state, .. } if read.contains(state)),
            };
            if is_other {
                provided.add(users);
            }
        }
        bears_on_all(&provided, failed)
    }

    fn failure(&self) -> Option<&MethodSet> {
        self.history.failure_of(self.position)
    }

    fn methods(&self) -> &[String] {
        self.history.methods_of(self.position)
    }
}

/// A version, and others that speak for those of its methods which are stale. A merge of two branches has such.
pub(super) struct Choice<'a> {
    pub base: Version<'a>,
    pub patches: Vec<(Version<'a>, MethodSet)>,
}

impl<'a> Choice<'a> {
    fn of(version: &Version<'a>) -> Self {
        Self { base: version.clone(), patches: Vec::new() }
    }
}

/// All the versions of one test. The newest of each history comes first.
pub(super) struct Versions<'a>(Vec<Version<'a>>);

impl<'a> Versions<'a> {
    pub fn new<F: Fn(&Dependency) -> Result<Checksum> + Sync>(histories: &'a [History], present: &Present<F>) -> Self {
        let mut versions = Vec::new();
        for history in histories {
            let newest_first = history.staleness(|fact| present.holds(fact)).into_iter().enumerate().rev();
            versions.extend(newest_first.map(|(position, staleness)| Version { history, position, staleness }));
        }
        Self(versions)
    }

    /// `None` if the test is to keep the record that it has.
    pub fn choose(&self, standing: &Standing) -> Option<Choice<'a>> {
        let failure = self.0.iter().find(|version| self.still_fails(version));
        match (standing, failure) {
            (Standing::UnexplainedFailure, _) | (Standing::Failure { .. }, Some(_)) => None,
            (Standing::Missing | Standing::Pass(_), Some(failure)) => Some(Choice::of(failure)),
            (Standing::Failure { methods, changes }, None) => self.pass_that_explains(methods, changes).map(Choice::of),
            (Standing::Missing, None) => self.best_pass().map(|(choice, _)| choice),
            (Standing::Pass(own), None) => {
                let (choice, staleness) = self.best_pass()?;
                (staleness.rank() < own.rank()).then_some(choice)
            }
        }
    }

    /// A pass that leaves no more to run than the record of the `test` does, and that leaves fewer tests untried.
    pub fn in_better_company(&self, standing: &Standing, test: usize, gathering: &Gathering) -> Option<Choice<'a>> {
        let Standing::Pass(own) = standing else { return None };
        let as_good = self.passes().filter(|version| own.methods.covers(&version.staleness.methods));
        let judged =
            as_good.map(|version| (gathering.untried_with_version(test, version.history, version.position), version));
        let (untried, best) = judged.min_by_key(|(untried, _)| *untried)?;
        (untried < gathering.untried_with(test)).then(|| Choice::of(best))
    }

    fn passes(&self) -> impl Iterator<Item = &Version<'a>> {
        self.0.iter().filter(|version| version.failure().is_none())
    }

    /// Whether it is a failure whose facts hold, and that no pass accounts for.
    fn still_fails(&self, version: &Version) -> bool {
        let Some(failed) = version.failure() else { return false };
        let mut holding = self.passes().filter(|pass| !pass.staleness.methods.meets(failed));
        !bears_on_all(&version.staleness.methods, failed) && !holding.any(|pass| pass.was_provided_for(version, failed))
    }

    /// Two runs part only where they find one thing in two states. So a pass sets the latest failure aside only if it
    /// holds, and depends on something that the failure found otherwise.
    fn pass_that_explains(&self, failed: &MethodSet, changes: &[(Dependency, MethodSet)]) -> Option<&Version<'a>> {
        self.passes().filter(|version| version.staleness.methods.is_empty()).find(|version| {
            let dependencies: HashSet<&Dependency> = version.history.dependencies_of(version.position).collect();
            let mut explained = MethodSet::NONE;
            for (_, users) in changes.iter().filter(|(dependency, _)| dependencies.contains(dependency)) {
                explained.add(users);
            }
            bears_on_all(&explained, failed)
        })
    }

    /// The pass that leaves the least to run, with what it leaves.
    fn best_pass(&self) -> Option<(Choice<'a>, Staleness)> {
        let base = self.passes().min_by_key(|version| version.staleness.rank())?;
        let mut choice = Choice::of(base);
        let mut left = base.staleness.clone();
        if !left.methods.is_whole() {
            for other in self.passes().filter(|other| other.methods() == base.methods()) {
                let mended = left.methods.without(&other.staleness.methods);
                if !mended.is_empty() {
                    left.methods = left.methods.without(&mended);
                    choice.patches.push((other.clone(), mended));
                }
            }
        }
        Some((choice, left))
    }
}

/// Whether changes to the `stale` methods may have mended every failure. One of the whole test may lie anywhere.
fn bears_on_all(stale: &MethodSet, failed: &MethodSet) -> bool {
    if failed.is_whole() { !stale.is_empty() } else { stale.covers(failed) }
}
