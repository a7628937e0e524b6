//! Makes the step for a launch that a hook has described. Whatever goes wrong, its plan is to run every test.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use sievert_model::record::Suite;
use sievert_select::driver::{self, Findings, SuitePlan};
use sievert_select::options::TestOptions;

use super::{LaunchStep, file_system_time, new_folder};
use crate::candidates::Candidates;
use crate::launch::LaunchRequest;
use crate::selection::ekstazi;
use crate::selection::setup::JvmSetup;

impl LaunchStep {
    /// Makes the step's folder in `parent`.
    pub fn analyse(mut setup: JvmSetup, mut request: LaunchRequest, parent: &Path) -> Result<Self> {
        let folder = new_folder(parent)?;
        let started = match request.offer.api_since {
            Some(millis) => SystemTime::UNIX_EPOCH + Duration::from_millis(millis),
            None => file_system_time(&setup.common.store_dir)?,
        };
        ekstazi::configure_from_list(&mut setup, &request.ekstazi)?;
        setup.common.options.all |= request.all;
        setup.common.dry |= request.predict;
        // The JVM of the Java API is running already, so it is too late to isolate its tests.
        request.offer.isolated |= setup.common.options.isolate && request.offer.api_since.is_none();

        let suite = own_suite(request.suite(&setup.common.root), &setup.common.options);
        let offered = Candidates::new(request.offer.classes.as_deref().unwrap_or_default());
        let offered: Vec<_> = offered.tests().cloned().collect();
        let is_prediction = request.predict;
        let mut step = Self {
            dir: folder.path().to_owned(),
            setup,
            launch: None,
            plan: SuitePlan::new(suite.clone(), Vec::new()),
            findings: Findings::default(),
            started,
        };
        step.plan = if request.off {
            SuitePlan::of_every_test(suite, &offered, "the build turns selection off")
        } else {
            step.follow(request).unwrap_or_else(|error| SuitePlan::after_error(suite, &offered, &error))
        };
        if !is_prediction && step.launch.is_some() {
            step.save_as_latest()?;
        }
        step.publish(folder)?;
        Ok(step)
    }

    /// Takes up the requested launch, and plans it.
    fn follow(&mut self, mut request: LaunchRequest) -> Result<SuitePlan> {
        if let Some(cause) = request.unsupported.take() {
            bail!(cause);
        }
        self.launch = Some(request.resolve(&self.setup.common.root)?);
        self.with_runner(|runner| Ok(driver::analyse(runner, &self.plan.suite)))
    }

    /// The same full run, with the same traces, as other settings and their store would have planned it.
    pub(crate) fn estimate_under(&self, setup: JvmSetup) -> Result<Self> {
        let mut step = Self { setup, ..self.clone() };
        step.plan.suite = own_suite(self.plan.suite.clone(), step.options());
        if step.launch.is_some() {
            step.plan = step.with_runner(|runner| driver::try_analyse(runner, &step.plan.suite))?;
        }
        step.plan.is_estimate = true;
        Ok(step)
    }
}

/// Static selection keeps its records apart, so that a run of either kind loses none of the other's.
fn own_suite(suite: Suite, options: &TestOptions) -> Suite {
    if options.is_static { Suite { name: suite.name + ", static", ..suite } } else { suite }
}
