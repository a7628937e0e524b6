//! Which job of a pipeline a test belongs to.
//!
//! That follows from the test's name and from the plan, if there is one, and from nothing else. So no test can fall
//! between two jobs, whatever their stores or the share hold.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::digest::digest;
use sievert_model::failure::Failure;
use sievert_model::shard::Shard;

use crate::driver::SuitePlan;
use crate::options::SelectionSetup;

const FORMAT: u32 = 1;

/// The file of `--write-plan` and `--plan`.
#[derive(Serialize, Deserialize)]
pub struct ShardPlan {
    format: u32,
    tests: Vec<PlannedTest>,
}

#[derive(Serialize, Deserialize)]
struct PlannedTest {
    module: String,
    test: String,
    selected: bool,
    /// Of the methods that would run, or of all if none would. It is 0 if it is not known.
    millis: u64,
}

/// The tests of one job.
pub struct Part {
    shard: Shard,
    /// By module and test: the part, from 0, of each test that the plan has.
    planned: HashMap<(String, String), u32>,
}

impl ShardPlan {
    pub fn of(plans: &[SuitePlan]) -> Self {
        let mut tests = Vec::new();
        for plan in plans {
            for decision in plan.decisions.iter().filter(|decision| decision.is_test) {
                tests.push(PlannedTest {
                    module: plan.suite.module.clone(),
                    test: decision.test.clone(),
                    selected: decision.is_selected(),
                    millis: decision.millis.saturating_sub(decision.millis_of_skipped_methods()),
                });
            }
        }
        Self { format: FORMAT, tests }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let written = sievert_sys::files::put(path, &serde_json::to_vec_pretty(self)?);
        Ok(written.map_err(|error| {
            Failure::usage(format!("{error:#}")).help("give --write-plan a file that you may write")
        })?)
    }

    /// Any fault is an error, since a job that went on without the plan would take another part than the others expect.
    fn read(path: &Path) -> Result<Self, Failure> {
        let unusable = |cause: String| {
            Failure::usage(format!("cannot read the plan {}: {cause}", path.display()))
                .help("give every job the file that `sievert affected --write-plan FILE` wrote")
        };
        let text = fs::read_to_string(path).map_err(|error| unusable(error.to_string()))?;
        let plan: Self =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unusable(error.to_string()))?;
        if plan.format != FORMAT {
            return Err(unusable("it is from a newer Sievert".into()));
        }
        Ok(plan)
    }

    /// Gives the longest test to the job that has least so far. The selected tests go first, since they are what the
    /// jobs are expected to run.
    fn divide(self, count: u32) -> HashMap<(String, String), u32> {
        let known: Vec<u128> = self.tests.iter().map(|test| u128::from(test.millis)).filter(|&it| it > 0).collect();
        let usual_millis = (known.iter().sum::<u128>() / known.len().max(1) as u128).max(1);
        // A test may be in several suites of its module.
        let mut weights: BTreeMap<(String, String), (bool, u128)> = BTreeMap::new();
        for PlannedTest { module, test, selected, millis } in self.tests {
            let (is_selected, total) = weights.entry((module, test)).or_default();
            *is_selected |= selected;
            *total += if millis == 0 && selected { usual_millis } else { u128::from(millis).max(1) };
        }
        let mut tests: Vec<_> = weights.into_iter().collect();
        tests.sort_by_key(|(_, weight)| Reverse(*weight));

        let mut jobs: BinaryHeap<Reverse<(u128, u32)>> = (0..count).map(|job| Reverse((0, job))).collect();
        let mut planned = HashMap::new();
        for (name, (_, millis)) in tests {
            let Reverse((load, job)) = jobs.pop().expect("there is at least one shard");
            jobs.push(Reverse((load + millis, job)));
            planned.insert(name, job);
        }
        planned
    }
}

impl Part {
    /// `None` if the run is no shard.
    pub fn of(setup: &SelectionSetup) -> Result<Option<Self>, Failure> {
        let options = &setup.options;
        let Some(shard) = options.shard else {
            if options.plan.is_some() {
                return Err(Failure::usage("--plan divides the tests among shards").help("give --shard K/N too"));
            }
            return Ok(None);
        };
        let planned = match &options.plan {
            Some(path) => ShardPlan::read(&setup.root.join(path))?.divide(shard.count),
            None => HashMap::new(),
        };
        Ok(Some(Self { shard, planned }))
    }

    /// A module outside the project's root is named by its whole path, which may differ between jobs.
    pub fn has(&self, module: &str, test: &str) -> bool {
        let planned = self.planned.get(&(module.to_owned(), test.to_owned())).filter(|_| !module.starts_with('/'));
        let job = planned.copied().unwrap_or_else(|| (digest(test) % u64::from(self.shard.count)) as u32);
        job + 1 == self.shard.number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_test_has_one_job_and_the_selected_ones_take_each_job_as_long() {
        let mut random = fastrand::Rng::with_seed(3);
        let times: Vec<(bool, u64)> = (0..200).map(|_| (random.bool(), random.u64(1..60).pow(2))).collect();
        let part = |number| {
            let test = |(name, &(selected, millis)): (usize, _)| PlannedTest {
                module: ".".into(),
                test: name.to_string(),
                selected,
                millis,
            };
            let plan = ShardPlan { format: FORMAT, tests: times.iter().enumerate().map(test).collect() };
            Part { shard: Shard { number, count: 3 }, planned: plan.divide(3) }
        };
        let parts = [1, 2, 3].map(part);
        // The plan lacks the last fifty.
        for test in 0..250 {
            assert_eq!(parts.iter().filter(|part| part.has(".", &test.to_string())).count(), 1);
        }
        let load = |part: &Part| -> u64 {
            (0..200).filter(|&test| times[test].0 && part.has(".", &test.to_string())).map(|test| times[test].1).sum()
        };
        let loads: Vec<u64> = parts.iter().map(load).collect();
        assert!(loads.iter().max().unwrap() * 100 <= loads.iter().min().unwrap() * 101, "{loads:?}");
    }
}
