//! What selection has saved and missed over time, for `sievert stats` and the UI.

use std::collections::BTreeMap;

use serde::Serialize;
use sievert_model::stats::{Culprit, RunStats};
use sievert_share::{Key, Share, key_of};
use sievert_store::runs::MOST_RUNS;

use crate::noise;

const MICROS_PER_DAY: u64 = 24 * 60 * 60 * 1_000_000;

/// How many tests or dependencies each ranking has.
const MOST_RANKED: usize = 20;

/// It is what `sievert stats --json` prints.
#[derive(Serialize)]
pub struct Overview {
    #[serde(flatten)]
    pub total: Tally,
    /// The oldest comes first.
    pub days: Vec<Day>,
    pub missed_tests: Vec<RankedTest>,
    pub flaky: Vec<RankedTest>,
    pub dependencies: Vec<RankedDependency>,
}

#[derive(Serialize)]
pub struct Day {
    /// In UTC, as `2026-01-31`.
    pub day: String,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub runs: usize,
    pub ran: usize,
    pub skipped: usize,
    pub spent_millis: u64,
    pub saved_millis: u64,
    pub own_millis: u64,
    /// What was saved, less Sievert's own cost.
    pub net_millis: i64,
    pub shadow_runs: usize,
    /// What selection would have saved in those.
    pub shadow_saved_millis: u64,
    /// The failures that it would have missed in those.
    pub missed: usize,
}

#[derive(Serialize)]
pub struct RankedTest {
    pub test: String,
    pub runs: usize,
}

#[derive(Serialize)]
pub struct RankedDependency {
    pub dependency: String,
    pub runs: usize,
    /// Summed over those runs.
    pub tests: usize,
    /// The flag that would cut it, if there is one.
    pub setting: Option<String>,
}

impl Overview {
    pub fn of(runs: &[RunStats]) -> Self {
        let mut total = Tally::default();
        let mut days: BTreeMap<u64, Tally> = BTreeMap::new();
        for run in runs {
            total.add(run);
            days.entry(run.at / MICROS_PER_DAY).or_default().add(run);
        }
        Self {
            total,
            days: days.into_iter().map(|(day, tally)| Day { day: date(day), tally }).collect(),
            missed_tests: ranked(runs.iter().flat_map(|run| &run.shadow).flat_map(|shadow| &shadow.missed)),
            flaky: ranked(runs.iter().flat_map(|run| &run.flaky)),
            dependencies: ranked_dependencies(runs),
        }
    }
}

impl Tally {
    fn add(&mut self, run: &RunStats) {
        self.runs += 1;
        self.ran += run.ran;
        self.skipped += run.skipped;
        self.spent_millis += run.spent_millis;
        self.saved_millis += run.saved_millis;
        self.own_millis += run.own_millis;
        self.net_millis = self.saved_millis as i64 - self.own_millis as i64;
        if let Some(shadow) = &run.shadow {
            self.shadow_runs += 1;
            self.shadow_saved_millis += shadow.saved_millis;
            self.missed += shadow.missed.len();
        }
    }
}

fn ranked<'a>(tests: impl Iterator<Item = &'a String>) -> Vec<RankedTest> {
    let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
    for test in tests {
        *counts.entry(test).or_default() += 1;
    }
    let mut ranked: Vec<_> = counts.into_iter().map(|(test, runs)| RankedTest { test: test.clone(), runs }).collect();
    ranked.sort_by_key(|test| std::cmp::Reverse(test.runs));
    ranked.truncate(MOST_RANKED);
    ranked
}

fn ranked_dependencies(runs: &[RunStats]) -> Vec<RankedDependency> {
    let mut totals: BTreeMap<&Culprit, RankedDependency> = BTreeMap::new();
    for cause in runs.iter().flat_map(|run| &run.causes) {
        let total = totals.entry(&cause.culprit).or_insert_with(|| RankedDependency {
            dependency: noise::describe(&cause.culprit),
            runs: 0,
            tests: 0,
            setting: noise::setting_for(&cause.culprit),
        });
        total.runs += 1;
        total.tests += cause.tests;
    }
    let mut ranked: Vec<_> = totals.into_values().collect();
    ranked.sort_by_key(|total| std::cmp::Reverse(total.tests));
    ranked.truncate(MOST_RANKED);
    ranked
}

/// The date of a day that is counted from 1970.
fn date(day: u64) -> String {
    let start = std::time::UNIX_EPOCH + std::time::Duration::from_micros(day * MICROS_PER_DAY);
    humantime::format_rfc3339_seconds(start).to_string().chars().take_while(|&letter| letter != 'T').collect()
}

/// The latest runs of both lists, each once and oldest first.
pub fn joined(one: Vec<RunStats>, other: Vec<RunStats>) -> Vec<RunStats> {
    let mut runs = [one, other].concat();
    runs.sort_by_key(|run| run.at);
    runs.dedup_by_key(|run| run.at);
    runs.split_off(runs.len().saturating_sub(MOST_RUNS))
}

fn key() -> Key {
    key_of(&[b"runs"])
}

/// The runs that jobs have added to the share.
pub fn in_share(share: &Share) -> Vec<RunStats> {
    parse(share, share.get_all(&[key()]).pop().flatten())
}

pub(crate) fn add_to_share(share: &Share, run: &RunStats) {
    share.merge_all(&[key()], |_, content| {
        let known = parse(share, content);
        let runs = joined(known.clone(), vec![run.clone()]);
        if runs == known { None } else { serde_json::to_vec(&runs).ok() }
    });
}

fn parse(share: &Share, content: Option<Vec<u8>>) -> Vec<RunStats> {
    /// A later time than this, in the year 9000 or so, has no date.
    const LATEST: u64 = 7000 * 365 * MICROS_PER_DAY;

    let Some(json) = content else { return Vec::new() };
    let mut runs: Vec<RunStats> = serde_json::from_slice(&json).unwrap_or_else(|error| {
        share.note_damage(&error.into());
        Vec::new()
    });
    runs.retain(|run| run.at < LATEST);
    runs
}
