//! What unmutated runs have shown on a kept build, so that the next shard in the same store need not repeat them.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sievert_model::digest::key_of;
use sievert_project::workspace::Workspace;
use sievert_sys::files;

use crate::crew::Job;
use crate::parts::Split;
use crate::worker::protocol::{Profile, ReachSurvey, SchemataFacts};

/// Beside the kept builds.
const FOLDER: &str = "calibrations";

pub struct KeptCalibrations {
    /// By test: its file, without the extension. It is empty if nothing is kept.
    paths: Vec<PathBuf>,
}

/// Must be called before the build that they were made on changes.
pub fn forget(workspace: &Workspace) -> Result<()> {
    files::remove(&workspace.kept(FOLDER))
}

impl KeptCalibrations {
    /// `facts` must be the same for every shard.
    pub fn open(job: &Job, facts: &SchemataFacts) -> Result<Self> {
        if !job.is_shard {
            return Ok(Self { paths: Vec::new() });
        }
        let folder = job.workspace.kept(FOLDER);
        fs::create_dir_all(&folder)?;
        let run_key = key_of(serde_json::to_vec(&(facts, job.execution, &job.workspace.git_state))?);
        let paths = job.ledger().session.tests.iter().map(|test| folder.join(key_of((&run_key, &test.key)))).collect();
        Ok(Self { paths })
    }

    /// The machine may have changed since, so the profile asks for a check before its first kill counts.
    pub fn whole(&self, test: usize) -> Option<(Profile, ReachSurvey)> {
        let (profile, survey) = self.read(test, "whole")?;
        Some((Profile { is_unconfirmed: true, ..profile }, survey))
    }

    pub fn keep_whole(&self, test: usize, profile: &Profile, survey: &ReachSurvey) {
        self.write(test, "whole", &(profile, survey));
    }

    pub fn split(&self, test: usize) -> Option<Split> {
        let mut split: Split = self.read(test, "parts")?;
        for part in &mut split.parts {
            part.profile.is_unconfirmed = true;
        }
        Some(split)
    }

    pub fn keep_split(&self, test: usize, split: &Split) {
        self.write(test, "parts", split);
    }

    /// What cannot be read, or was only half written, is learnt again.
    fn read<T: DeserializeOwned>(&self, test: usize, extension: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.paths.get(test)?.with_extension(extension)).ok()?).ok()
    }

    fn write(&self, test: usize, extension: &str, value: &impl Serialize) {
        let Some(path) = self.paths.get(test) else { return };
        let write = || anyhow::Ok(fs::write(path.with_extension(extension), serde_json::to_vec(value)?)?);
        if let Err(error) = write() {
            tracing::info!("a calibration is not kept for the next shard: {error}");
        }
    }
}
