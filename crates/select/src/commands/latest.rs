//! The latest analysis of the commands, which is kept for `sievert why`, since that starts no build.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::CommandSuite;
use crate::json_file;
use crate::options::{SelectionSetup, TestOptions};

const FOLDER: &str = "cache";
const FILE: &str = "commands.dat";

#[derive(Serialize, Deserialize)]
pub struct LatestAnalysis<Suites = Vec<CommandSuite>> {
    root: PathBuf,
    pub options: TestOptions,
    #[serde(rename = "groups")]
    pub suites: Suites,
}

pub fn save(setup: &SelectionSetup, suites: &[CommandSuite]) -> Result<()> {
    let folder = setup.store_dir.join(FOLDER);
    fs::create_dir_all(&folder)?;
    let latest = LatestAnalysis { root: setup.root.clone(), options: setup.options.clone(), suites };
    json_file::write(&folder.join(FILE), &latest)
}

/// `None` if there is none that can be read, or if the project has moved since, because commands hold absolute paths.
pub fn load(setup: &SelectionSetup) -> Option<LatestAnalysis> {
    let latest: LatestAnalysis = json_file::read(&setup.store_dir.join(FOLDER).join(FILE)).ok()?;
    (latest.root == setup.root).then_some(latest)
}
