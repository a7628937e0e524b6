//! A further launch of a step's tests, when the driver finds that the first leaves open what a full run would show.
//!
//! The hook makes it inside the same step of the build. So nothing else runs twice, and a failure stops the build
//! where a full run's would.

use std::fs;

use anyhow::{Context, Result};
use sievert_select::driver::{self, Findings, FollowUp, Relaunch, RoundEnding};
use sievert_select::summary::Summary;

use super::{LaunchStep, file_system_time, new_folder};

pub enum Collected {
    Done(Summary),
    Again { next: Box<LaunchStep>, announcement: String },
}

impl LaunchStep {
    /// Collects a launch that can be repeated. If there is to be a further one, its step takes the place of this one.
    pub fn collect_or_relaunch(&self, ending: RoundEnding, relaunch: Relaunch) -> Result<Collected> {
        let mut findings = self.examine(ending, None);
        if self.launch.is_some() {
            let follow_up =
                self.with_runner(|runner| driver::follow_up(runner, &self.plan, &mut findings, ending, relaunch))?;
            if let Some(follow_up) = follow_up {
                return self.hand_over(follow_up, findings);
            }
        }
        Ok(Collected::Done(self.conclude(&findings)?))
    }

    /// Replaces this step's folder with that of the next.
    fn hand_over(&self, follow_up: FollowUp, findings: Findings) -> Result<Collected> {
        let FollowUp { plan, cause } = follow_up;
        let count = plan.selected().count();
        let announcement = format!("sievert: running {count} test classes{} together, since {cause}", plan.place());
        let folder = new_folder(self.dir.parent().context("a step has no parent folder")?)?;
        let next = Self {
            dir: folder.path().to_owned(),
            setup: self.setup.clone(),
            launch: self.launch.clone(),
            plan,
            findings,
            started: file_system_time(&self.setup.common.store_dir)?,
        };
        next.explain_in_latest()?;
        next.publish(folder)?;
        fs::remove_dir_all(&self.dir)?;
        Ok(Collected::Again { next: Box::new(next), announcement })
    }
}
