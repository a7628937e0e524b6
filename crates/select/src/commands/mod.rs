//! Selection for tests that are processes: a command for each file, named commands, and the tests of CTest and Meson.

mod by_harness;
mod decide;
pub mod discover;
mod evidence;
pub mod execute;
pub mod junit;
pub mod launcher;
mod ledger;
mod recorder;
mod side_by_side;
mod widen;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::decide::Present;
use super::analysis::Decision;
use super::options::{Options, Setup};
use super::step::read_json;
use sievert_model::record::Suite;
use sievert_project::systems::Listed;
use sievert_project::systems::harness::Harness;

/// The tests that were found in one way. Their names are distinct.
#[derive(Debug, Serialize, Deserialize)]
pub struct Group {
    pub suite: Suite,
    pub tests: Vec<Listed>,
    /// CTest or Meson, if the tests are theirs. It has an entry for each.
    pub harness: Option<Harness>,
    /// One for each test, once they are analysed.
    pub decisions: Vec<Decision>,
}

/// The latest analysis, for `why`, which starts no build.
#[derive(Serialize, Deserialize)]
pub struct Latest<G> {
    root: PathBuf,
    pub options: Options,
    pub groups: G,
}

fn latest_path(setup: &Setup) -> PathBuf {
    setup.store_dir.join("cache/commands.dat")
}

pub fn save_latest(setup: &Setup, groups: &[Group]) -> Result<()> {
    let (path, latest) =
        (latest_path(setup), Latest { root: setup.root.clone(), options: setup.options.clone(), groups });
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(fs::write(path, serde_json::to_vec(&latest)?)?)
}

/// `None` also if the project has moved since, because commands hold absolute paths.
pub fn latest(setup: &Setup) -> Option<Latest<Vec<Group>>> {
    read_json(&latest_path(setup)).ok().filter(|latest: &Latest<_>| latest.root == setup.root)
}
