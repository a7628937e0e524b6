//! What the tests use outside the project: the loader, libraries, programs and data.
//!
//! On one machine these are taken to stay as they are. A verdict from another holds only if they are the same here.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::digest::{digest, key_of};
use sievert_model::matrix::Column;
use sievert_model::session::{Session, Standing};
use sievert_model::test::Test;

use crate::basis;
use crate::original::Original;
use crate::worker::protocol::PathUse;

/// The files in these describe the machine and its processes, and are no inputs.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

#[derive(Default, Serialize, Deserialize)]
pub struct Surroundings {
    paths: Vec<(PathUse, u64)>,
    /// By a test's key: positions in `paths`. A test that could not be traced is missing.
    uses: BTreeMap<String, Vec<usize>>,
}

impl Surroundings {
    /// Traces each test that has outcomes. `tests` are in the order of the test session's.
    pub fn of(original: &Original, session: &Session, tests: &[Test]) -> Result<Self> {
        let with_results = tests.iter().zip(&session.tests);
        let (tests, results): (Vec<_>, Vec<_>) = with_results.filter(|(_, it)| it.standing == Standing::Usable).unzip();
        let traces = original.trace(&tests, &original.workspace.key)?;

        let store = &original.workspace.store;
        let is_inside = |PathUse { path, is_listing }: &PathUse| {
            let leads_to_store = store.starts_with(path) && !is_listing;
            leads_to_store || path.starts_with(store) || KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder))
        };
        let mut surroundings = Self::default();
        let mut positions: BTreeMap<(PathBuf, bool), usize> = BTreeMap::new();
        for (results, uses) in results.into_iter().zip(traces) {
            let Some(uses) = uses else { continue };
            let mut own = Vec::new();
            for used in uses.into_iter().filter(|used| !is_inside(used)) {
                own.push(*positions.entry((used.path.clone(), used.is_listing)).or_insert_with(|| {
                    let checksum = checksum(&used);
                    surroundings.paths.push((used, checksum));
                    surroundings.paths.len() - 1
                }));
            }
            surroundings.uses.insert(results.key.clone(), own);
        }
        Ok(surroundings)
    }

    pub fn forget_what_differs(&self, session: &mut Session) {
        let is_same: Vec<bool> = self.paths.iter().map(|(used, earlier)| checksum(used) == *earlier).collect();
        for ((used, _), _) in self.paths.iter().zip(&is_same).filter(|(_, is_same)| !**is_same) {
            tracing::info!("{} is not as the share's tests found it", used.path.display());
        }
        let holds = |position: &usize| is_same.get(*position) == Some(&true);
        for test in &mut session.tests {
            if !self.uses.get(&test.key).is_some_and(|uses| uses.iter().all(holds)) {
                test.column = Column::default();
                test.entered = None;
            }
        }
    }
}

pub fn of_compilers<'a>(paths: impl Iterator<Item = &'a Path>) -> String {
    let contents = paths.map(|path| basis::content(&fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())));
    key_of(contents.collect::<Vec<_>>())
}

fn checksum(used: &PathUse) -> u64 {
    match fs::symlink_metadata(&used.path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => 0,
        _ if used.is_listing => names_in(&used.path).map_or_else(|_| fastrand::u64(..), digest),
        _ => basis::content(&used.path),
    }
}

fn names_in(folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
    let mut names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}
