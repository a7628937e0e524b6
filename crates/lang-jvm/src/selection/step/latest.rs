//! The latest step of each suite, which is kept for `sievert why` and `sievert deps`, since they start no build.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_model::record::{Checksum, Suite};
use sievert_select::analysis::Decision;
use sievert_select::options::SelectionSetup;
use sievert_select::{driver, json_file};

use super::LaunchStep;

const FOLDER: &str = "cache/latest";

impl LaunchStep {
    /// The latest step of a suite, with the options that it had, but in the project and store of `setup`.
    pub fn latest(setup: &SelectionSetup, suite: &Suite) -> Option<Self> {
        Self::read_latest(setup, &file_of(setup, suite))
    }

    /// The latest step of every suite, as far as they can be read.
    pub fn all_latest(setup: &SelectionSetup) -> Vec<Self> {
        let Ok(entries) = fs::read_dir(setup.store_dir.join(FOLDER)) else { return Vec::new() };
        let mut steps: Vec<_> = entries.flatten().filter_map(|entry| Self::read_latest(setup, &entry.path())).collect();
        steps.sort_by(|one, other| one.plan.suite.cmp(&other.plan.suite));
        steps
    }

    fn read_latest(setup: &SelectionSetup, path: &Path) -> Option<Self> {
        let mut step: Self = json_file::read(path).ok()?;
        step.setup.common.root = setup.root.clone();
        step.setup.common.store_dir = setup.store_dir.clone();
        Some(step)
    }

    /// The decisions that the same launch would get now, if it asked for no tests in particular.
    pub fn decide_again(&self) -> Result<Vec<Decision>> {
        let mut step = self.clone();
        step.setup.common.dry = true;
        step.setup.common.options = step.setup.common.options.for_asking_why();
        if let Some(launch) = &mut step.launch {
            launch.offer.filters.clear();
            // The last run may have been of a few tests only.
            if let Some(classes) = &mut launch.offer.classes {
                let records = driver::records(&self.setup.common, &self.plan.suite)?;
                classes.extend(records.tests.into_iter().map(|record| record.test));
            }
        }
        let plan = step.with_runner(|runner| driver::try_analyse(runner, &self.plan.suite))?;
        Ok(plan.decisions)
    }

    pub(super) fn save_as_latest(&self) -> Result<()> {
        fs::create_dir_all(self.setup.common.store_dir.join(FOLDER))?;
        json_file::write(&file_of(&self.setup.common, &self.plan.suite), self)
    }

    /// Adds this further launch's reasons to the latest step, so that `why` can tell why a skipped test ran after all.
    pub(super) fn explain_in_latest(&self) -> Result<()> {
        let Some(mut latest) = Self::latest(&self.setup.common, &self.plan.suite) else { return Ok(()) };
        let reasons: HashMap<_, _> =
            self.plan.decisions.iter().map(|decision| (&decision.test, &decision.reason)).collect();
        for decision in &mut latest.plan.decisions {
            if let Some(&reason) = reasons.get(&decision.test) {
                decision.select(reason.clone());
            }
        }
        latest.save_as_latest()
    }
}

/// The content is JSON, but checks of licences and formats pass over a `.dat` file.
fn file_of(setup: &SelectionSetup, suite: &Suite) -> PathBuf {
    setup.store_dir.join(FOLDER).join(format!("{}.dat", Checksum::of_parts([&suite.module, &suite.name])))
}
