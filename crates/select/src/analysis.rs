//! The first phase: which tests must run, and why.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::pollution;
use sievert_model::record::{Checksum, Dependency, Kind, Outcome, Record, Records, Route};

/// How many of a test's changed dependencies are named.
const NAMED_CHANGES: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub test: String,
    pub reason: Reason,
    /// False for a class that is offered but holds no test, which is not worth a mention.
    pub is_test: bool,
    /// How long it took when it last ran.
    pub millis: u64,
    /// What the test may do that static selection cannot follow.
    pub blind_spot: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Unaffected,
    New,
    Failed,
    Unfinished,
    Changed {
        changes: Vec<Change>,
        count: usize,
        /// How many of them the test used itself.
        direct: usize,
    },
    /// This selected test needs it to run too.
    NeededBy(String),
    /// It has come to share state with this test, and the two have not run together since.
    Untried(String),
    Forced(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub dependency: Dependency,
    pub difference: Difference,
    pub route: Route,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Difference {
    Changed,
    Appeared,
    Vanished,
    Unknowable,
}

impl Decision {
    pub fn forced(test: &str, cause: &str) -> Self {
        Self { test: test.into(), reason: Reason::Forced(cause.into()), is_test: true, millis: 0, blind_spot: None }
    }

    pub fn is_selected(&self) -> bool {
        self.reason != Reason::Unaffected
    }

    /// A test that is selected already keeps its reason.
    pub fn select(&mut self, reason: Reason) {
        if !self.is_selected() {
            self.reason = reason;
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.difference {
            Difference::Changed => write!(f, "{} changed", self.dependency),
            Difference::Appeared => write!(f, "{} appeared", self.dependency),
            Difference::Vanished => write!(f, "{} is gone", self.dependency),
            Difference::Unknowable => write!(f, "{}, so it always runs", self.dependency),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unaffected => write!(f, "nothing that it depends on has changed"),
            Self::New => write!(f, "it has no record yet"),
            Self::Failed => write!(f, "it failed last time"),
            Self::Unfinished => write!(f, "it did not finish last time"),
            Self::Changed { changes, count, .. } => {
                changes.iter().take(1).try_for_each(|change| write!(f, "{change}"))?;
                if *count > 1 { write!(f, " (and {} more)", count - 1) } else { Ok(()) }
            }
            Self::NeededBy(test) => write!(f, "{test} runs, and may rely on it"),
            Self::Untried(test) => write!(f, "it shares state with {test} in a new way, and must run with it"),
            Self::Forced(cause) => write!(f, "{cause}"),
        }
    }
}

/// Decides on each of `tests`. Each dependency is hashed once.
pub fn analyse(
    records: &Records,
    tests: &[&str],
    checksum: impl Fn(&Dependency) -> Result<Checksum> + Sync,
) -> Result<Vec<Decision>> {
    let by_name: HashMap<_, _> = records.tests.iter().map(|record| (record.test.as_str(), record)).collect();
    let mut wanted = vec![false; records.facts.len()];
    for entry in tests.iter().filter_map(|test| by_name.get(test)).flat_map(|record| &record.entries) {
        wanted[entry.fact as usize] = true;
    }
    let mut dependencies: Vec<_> =
        records.facts.iter().zip(&wanted).filter(|it| *it.1).map(|it| &it.0.dependency).collect();
    dependencies.sort_unstable();
    dependencies.dedup();
    let present: HashMap<_, _> =
        dependencies.into_par_iter().map(|it| Ok((it, checksum(it)?))).collect::<Result<_>>()?;
    let differences: Vec<_> = (records.facts.iter())
        .map(|fact| match (fact.checksum, *present.get(&fact.dependency)?) {
            _ if fact.dependency.kind == Kind::Untraced => Some(Difference::Unknowable),
            (then, now) if then == now => None,
            (Checksum::ABSENT, _) if fact.dependency.kind != Kind::Toolchain => Some(Difference::Appeared),
            (_, Checksum::ABSENT) if fact.dependency.kind != Kind::Toolchain => Some(Difference::Vanished),
            _ => Some(Difference::Changed),
        })
        .collect();

    let decide = |test: &&str| {
        let record = by_name.get(test);
        Decision {
            test: test.to_string(),
            reason: record.map_or(Reason::New, |record| reason(records, record, &differences)),
            is_test: record.is_none_or(|record| record.outcome != Outcome::Empty),
            millis: record.map_or(0, |record| record.millis),
            blind_spot: None,
        }
    };
    let mut decisions: Vec<_> = tests.par_iter().map(decide).collect();

    // Alone, a test that failed on what an earlier one left behind could pass and hide the failure.
    let has_failed = |decision: &&Decision| matches!(decision.reason, Reason::Failed | Reason::Unfinished);
    let failed = decisions.iter().filter(has_failed).map(|decision| decision.test.clone()).collect();
    select_providers(records, &mut decisions, &failed);
    select_untried(records, &mut decisions);
    Ok(decisions)
}

/// Selects both tests of each untried pair, with all that they inherit from.
pub fn select_untried(records: &Records, decisions: &mut [Decision]) {
    let mut partners = BTreeMap::new();
    for pair in pollution::untried_among(records, decisions) {
        partners.entry(pair.reader.clone()).or_insert(pair.writer.clone());
        partners.entry(pair.writer).or_insert(pair.reader);
    }
    for decision in decisions.iter_mut() {
        if let Some(partner) = partners.get(&decision.test) {
            decision.select(Reason::Untried(partner.clone()));
        }
    }
    select_providers(records, decisions, &partners.into_keys().collect());
}

/// Selects the tests that `heirs` inherit from, directly or not.
fn select_providers(records: &Records, decisions: &mut [Decision], heirs: &BTreeSet<String>) {
    let heirs = records.tests.iter().filter(|record| heirs.contains(&record.test));
    let mut pending: Vec<_> = heirs.map(|record| (record, &record.test)).collect();
    let mut needed_by = BTreeMap::new();
    while let Some((record, heir)) = pending.pop() {
        for &provider in &record.providers {
            let provider = &records.tests[provider as usize];
            if needed_by.insert(&provider.test, heir).is_none() {
                pending.push((provider, heir));
            }
        }
    }
    for decision in decisions {
        if let Some(heir) = needed_by.get(&decision.test) {
            decision.select(Reason::NeededBy(heir.to_string()));
        }
    }
}

fn reason(records: &Records, record: &Record, differences: &[Option<Difference>]) -> Reason {
    match record.outcome {
        Outcome::Failed => return Reason::Failed,
        Outcome::Unfinished => return Reason::Unfinished,
        Outcome::Passed | Outcome::Empty => {}
    }
    let mut changed: Vec<_> = (record.entries.iter())
        .filter_map(|entry| {
            let difference = differences[entry.fact as usize]?;
            Some((&records.facts[entry.fact as usize].dependency, difference, &records.routes[entry.route as usize]))
        })
        .collect();
    if changed.is_empty() {
        return Reason::Unaffected;
    }
    // A new JDK explains more than the classes that it recompiled, and the test's own use more than another's.
    changed.sort_by_key(|&(dependency, _, route)| (*route != Route::Launch, *route != Route::Direct, dependency));
    changed.dedup_by_key(|(dependency, ..)| &dependency.name);
    let change = |&(dependency, difference, route): &(&Dependency, _, &Route)| Change {
        dependency: dependency.clone(),
        difference,
        route: route.clone(),
    };
    Reason::Changed {
        changes: changed.iter().take(NAMED_CHANGES).map(change).collect(),
        count: changed.len(),
        direct: changed.iter().filter(|(.., route)| **route == Route::Direct).count(),
    }
}
