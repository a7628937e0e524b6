//! One launch of JVM tests, from its analysis to its collection.
//!
//! The two happen in different processes, so a step lives in a folder: `step.json`, the agent's orders, a trace
//! from each JVM, and at last `summary.json`. If its tests must be launched again, a new step takes its place.

mod analyse;
mod collect;
mod findings;
mod observe;
mod relaunch;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use self::findings::Findings;
pub use self::relaunch::{Collected, Relaunch};
use super::analysis::Decision;
use super::options::Setup;
use super::summary::Summary;
pub use super::verdicts::Ending;
use sievert_lang_jvm::candidates::Candidates;
use sievert_lang_jvm::classpath::ClassPath;
use sievert_lang_jvm::launch::{Evidence, Launch};
use sievert_model::record::{Checksum, Suite};
use sievert_store::{self as store, Store};

const STEP_FILE: &str = "step.json";
const LATEST_DIR: &str = "cache/latest";
const SUMMARY_FILE: &str = "summary.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    #[serde(skip)]
    pub dir: PathBuf,
    pub setup: Setup,
    pub suite: Suite,
    /// None if Sievert cannot follow it: everything runs, and nothing is recorded.
    pub launch: Option<Launch>,
    pub decisions: Vec<Decision>,
    /// The selected tests, the likeliest to fail first. Within a group, or if there is none, the build tool decides.
    pub order: Vec<Vec<String>>,
    /// Some of the selected tests are to be tried on each other's state, so the launch needs one JVM.
    #[serde(default)]
    pub needs_one_jvm: bool,
    pub warnings: Vec<String>,
    /// What the launches found that this one follows up.
    #[serde(default)]
    earlier: Option<Findings>,
    /// Its traces are those of a full run, whatever its decisions say.
    #[serde(skip)]
    is_estimate: bool,
    /// By the file system's clock. What changes later may not be what the tests saw.
    started: SystemTime,
}

impl Step {
    pub fn load(dir: &Path) -> Result<Self> {
        Ok(Self { dir: dir.to_owned(), ..read_json(&dir.join(STEP_FILE))? })
    }

    /// The latest step of a suite, with the settings that it had, as seen from the root of `setup`.
    pub fn latest(setup: &Setup, suite: &Suite) -> Option<Self> {
        Self::read_latest(setup, &latest_path(setup, suite))
    }

    /// That of every suite.
    pub fn all_latest(setup: &Setup) -> Vec<Self> {
        let entries = fs::read_dir(setup.store_dir.join(LATEST_DIR)).into_iter().flatten().flatten();
        let mut steps: Vec<_> = entries.filter_map(|entry| Self::read_latest(setup, &entry.path())).collect();
        steps.sort_by(|a, b| a.suite.cmp(&b.suite));
        steps
    }

    fn read_latest(setup: &Setup, path: &Path) -> Option<Self> {
        let step: Self = read_json(path).ok()?;
        let setup = Setup { root: setup.root.clone(), store_dir: setup.store_dir.clone(), ..step.setup };
        Some(Self { setup, ..step })
    }

    /// The option that has a JVM trace into this step.
    pub fn agent(&self) -> Option<String> {
        let jars = self.setup.jars.as_ref().filter(|_| self.is_watched() && !self.setup.dry)?;
        Some(format!("-javaagent:{}={}", jars.jar("agent").display(), self.dir.display()))
    }

    /// Static selection has an agent, without probes, only where nothing else can stop the tests or tell their outcomes.
    fn is_watched(&self) -> bool {
        let options = &self.setup.options;
        let has_evidence = |launch: &Launch| launch.offer.evidence != Evidence::None;
        self.launch.as_ref().is_some_and(|launch| !options.is_static || options.fail_fast || !has_evidence(launch))
    }

    /// A test's name among those of the whole build.
    pub fn qualified(&self, test: &str) -> String {
        if self.suite.module == "." { test.into() } else { format!("{test} ({})", self.suite.module) }
    }

    /// The order, with nested classes included.
    pub fn ordered_classes(&self) -> Vec<Vec<String>> {
        let candidates = self.candidates();
        self.order
            .iter()
            .map(|group| group.iter().flat_map(|test| candidates.classes_of(test)).cloned().collect())
            .collect()
    }

    /// The classes to leave out, nested ones included.
    ///
    /// If there are any, a full run would find a test. So a hook may then relax its build's check that some test runs.
    pub fn skipped(&self) -> Vec<String> {
        if !self.skips_a_test() {
            return Vec::new();
        }
        let candidates = self.candidates();
        let skipped = self.decisions.iter().filter(|decision| !decision.is_selected());
        skipped.flat_map(|decision| candidates.classes_of(&decision.test)).cloned().collect()
    }

    fn skips_a_test(&self) -> bool {
        self.decisions.iter().any(|decision| decision.is_test && !decision.is_selected())
    }

    /// Without the classes that hold no test.
    fn selected(&self) -> impl Iterator<Item = &String> {
        let selected = self.decisions.iter().filter(|decision| decision.is_test && decision.is_selected());
        selected.map(|decision| &decision.test)
    }

    pub fn candidates(&self) -> Candidates {
        match self.launch.as_ref().and_then(|launch| launch.offer.classes.as_ref()) {
            Some(classes) => Candidates::new(classes),
            None => Candidates::flat(self.decisions.iter().map(|decision| decision.test.clone())),
        }
    }

    pub fn class_path(&self) -> Result<ClassPath> {
        let paths = self.launch.iter().flat_map(|launch| &launch.paths);
        ClassPath::open(&paths.map(|path| self.setup.root.join(path)).collect::<Vec<_>>())
    }

    /// None until the step is collected. One whose summary is damaged can be collected again.
    pub fn summary(&self) -> Option<Summary> {
        read_json(&self.dir.join(SUMMARY_FILE)).ok()
    }

    fn save(&self) -> Result<()> {
        Ok(fs::write(self.dir.join(STEP_FILE), serde_json::to_vec(self)?)?)
    }

    /// For `why` and `deps`, which start no build.
    fn save_as_latest(&self) -> Result<()> {
        let path = latest_path(&self.setup, &self.suite);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(fs::write(path, serde_json::to_vec(self)?)?)
    }
}

/// The content is JSON, but checks of licences and formats pass over a `.dat` file.
fn latest_path(setup: &Setup, suite: &Suite) -> PathBuf {
    setup.store_dir.join(LATEST_DIR).join(format!("{}.dat", Checksum::of_parts([&suite.module, &suite.name])))
}

/// Uses the store. One whose file is damaged is set aside, so that the next use starts afresh.
pub(super) fn with_store<T>(dir: &Path, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
    Store::open(dir).and_then(|mut store| work(&mut store)).map_err(|error| match store::records::set_aside_if_damaged(
        dir, &error,
    ) {
        Some(kept) => anyhow::anyhow!("the store is damaged ({}); it is now {}", error.root_cause(), kept.display()),
        None => error.context("cannot use the store"),
    })
}

pub(super) fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
