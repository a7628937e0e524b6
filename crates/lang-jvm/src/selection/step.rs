//! One launch of JVM tests, from its analysis to its collection.
//!
//! The two happen in different processes, so a step lives in a folder: `step.json`, the agent's orders, a trace
//! from each JVM, and at last `summary.json`. If its tests must be launched again, a new step takes its place.

mod analyse;
mod collect;
mod latest;
mod relaunch;
mod skip_reports;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sievert_model::failure::Failure;
use sievert_select::analysis::Decision;
use sievert_select::driver::{Findings, SuitePlan};
use sievert_select::json_file;
use sievert_select::options::TestOptions;
use sievert_select::summary::Summary;
use tempfile::TempDir;

pub use self::relaunch::Collected;
use super::runner::LaunchRunner;
use super::setup::{JvmPatterns, JvmSetup};
use crate::candidates::Candidates;
use crate::classpath::ClassPath;
use crate::launch::{Evidence, JvmLaunch};
use crate::{files, jars, origins};

const STEP_FILE: &str = "step.json";
const ORDERS_FILE: &str = "agent";
const SUMMARY_FILE: &str = "summary.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaunchStep {
    #[serde(skip)]
    pub dir: PathBuf,
    pub setup: JvmSetup,
    /// `None` if Sievert cannot follow it. Everything then runs, and nothing is recorded.
    pub launch: Option<JvmLaunch>,
    #[serde(flatten)]
    pub plan: SuitePlan,
    /// What the launches found that this one follows up.
    #[serde(default)]
    findings: Findings,
    /// When the step began, by the file system's clock. What changes later may not be what the tests saw.
    pub(super) started: SystemTime,
}

impl LaunchStep {
    pub fn load(dir: &Path) -> Result<Self> {
        Ok(Self { dir: dir.to_owned(), ..json_file::read(&dir.join(STEP_FILE))? })
    }

    pub fn options(&self) -> &TestOptions {
        &self.setup.common.options
    }

    /// The option that has a JVM trace into this step. `None` if the launch is to have no agent.
    pub fn agent(&self) -> Option<String> {
        if !self.is_watched() || self.setup.common.dry {
            return None;
        }
        let jars = self.setup.jars.as_ref()?;
        Some(format!("-javaagent:{}={}", jars.jar("agent").display(), self.dir.display()))
    }

    /// Whether an agent is to watch the tests. Static selection has one, without probes, only where nothing else can
    /// stop the tests or tell their outcomes.
    fn is_watched(&self) -> bool {
        let Some(launch) = &self.launch else { return false };
        !self.options().is_static || self.options().fail_fast || launch.offer.evidence == Evidence::None
    }

    /// Whether the agent tells the methods of a class apart, and so can leave some out. Under the Java API, a
    /// program marks its own tests.
    pub(super) fn follows_methods(&self) -> bool {
        self.options().selects_methods() && self.launch.as_ref().is_some_and(|launch| launch.offer.api_since.is_none())
    }

    /// The groups of the plan's order, with nested classes included.
    pub fn ordered_classes(&self) -> Vec<Vec<String>> {
        let candidates = self.candidates();
        let classes_of =
            |group: &Vec<String>| group.iter().flat_map(|test| candidates.classes_of(test)).cloned().collect();
        self.plan.order.iter().map(classes_of).collect()
    }

    /// The classes to leave out, nested ones included.
    ///
    /// If there are any, a full run would find a test. So a hook may then relax its build's check that some test runs.
    pub fn skipped_classes(&self) -> Vec<String> {
        if !self.plan.skips_a_test() && !self.plan.decisions.iter().any(Decision::is_elsewhere) {
            return Vec::new();
        }
        let candidates = self.candidates();
        let skipped = self.plan.decisions.iter().filter(|decision| !decision.is_selected());
        skipped.flat_map(|decision| candidates.classes_of(&decision.test)).cloned().collect()
    }

    /// The classes that the build tool offers. `None` where only the JVM finds them.
    pub(super) fn offered_classes(&self) -> Option<&[String]> {
        self.launch.as_ref()?.offer.classes.as_deref()
    }

    pub(super) fn candidates(&self) -> Candidates {
        match self.offered_classes() {
            Some(classes) => Candidates::new(classes),
            None => Candidates::flat(self.plan.decisions.iter().map(|decision| decision.test.clone())),
        }
    }

    pub fn class_path(&self) -> Result<ClassPath> {
        let paths = self.launch.iter().flat_map(|launch| &launch.paths);
        let paths: Vec<_> = paths.map(|path| self.setup.common.root.join(path)).collect();
        ClassPath::open(&paths)
    }

    /// `None` until the step is collected. One whose summary is damaged can be collected again.
    pub(super) fn summary(&self) -> Option<Summary> {
        json_file::read(&self.dir.join(SUMMARY_FILE)).ok()
    }

    /// Calls `work` with the runner for this step's launch.
    fn with_runner<T>(&self, work: impl FnOnce(&LaunchRunner) -> Result<T>) -> Result<T> {
        let Some(launch) = &self.launch else {
            let failure = Failure::usage("Sievert could not follow the last run");
            return Err(failure.help("`sievert test` warns of the reason").into());
        };
        let patterns = JvmPatterns::new(self.options())?;
        let runner = LaunchRunner::new(self, launch, &patterns)?;
        let result = work(&runner);
        runner.close();
        result
    }

    /// Leaves the step in its `folder` for the agent and the collection to find. After an error the folder is gone.
    fn publish(&self, folder: TempDir) -> Result<()> {
        fs::write(self.dir.join(ORDERS_FILE), self.agents_orders()?.join("\n"))?;
        json_file::write(&self.dir.join(STEP_FILE), self)?;
        drop(folder.keep());
        Ok(())
    }

    /// The lines that `Agent.java` reads.
    fn agents_orders(&self) -> Result<Vec<String>> {
        let mut orders = vec![format!("binary\t{}", std::env::current_exe()?.display())];
        // Without a cache, the agent only takes longer.
        if let Ok(folder) = jars::probes_dir() {
            orders.push(format!("cache\t{}", folder.display()));
        }
        if let Some(launch) = &self.launch {
            orders.extend(origins::orders(&self.setup.common.root, &launch.paths));
        }
        if self.options().no_collect || self.options().is_static {
            orders.push("outcomes-only".into());
        }
        if self.options().fail_fast {
            orders.push("fail-fast".into());
        }
        if self.follows_methods() {
            orders.push("methods".into());
        }
        for decision in &self.plan.decisions {
            for method in decision.names_of_skipped_methods() {
                orders.push(format!("skip-method\t{}\t{method}", decision.test));
            }
        }
        for group in self.ordered_classes() {
            orders.push(format!("next\t{}", group.join("\t")));
        }
        // Where the build tool lists no classes, it cannot leave any out, so the agent must.
        if self.launch.is_some() && self.offered_classes().is_none() {
            for class in self.skipped_classes() {
                orders.push(format!("skip\t{class}"));
            }
        }
        Ok(orders)
    }
}

fn new_folder(parent: &Path) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("step-").tempdir_in(parent);
    folder.with_context(|| format!("cannot write in {}", parent.display()))
}

/// The time by the clock that stamps the project's files, which may differ from the system's.
fn file_system_time(store_dir: &Path) -> Result<SystemTime> {
    sievert_store::create(store_dir)?;
    let clock = tempfile::tempdir_in(store_dir)?;
    Ok(files::changed_at(clock.path()).ok_or_else(|| io::Error::other("the store's file system keeps no times"))?)
}
