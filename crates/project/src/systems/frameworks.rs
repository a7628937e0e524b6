//! Test frameworks: tools that list a build folder's tests, and then run and judge them.
//!
//! To add one, write a module that has a [`TestFramework`] and implements [`FrameworkRunner`], as `meson/driver.rs`
//! does. Register the first in [`FRAMEWORKS`] and the second in [`KnownFramework`].

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::test::{Invocation, Test};

use super::harness::{Harness, HarnessBatch, Transcript};
use super::{Ask, Choices, ctest, find_folder, meson};

/// In order of preference, where a project has the build folders of several side by side.
const FRAMEWORKS: [TestFramework; 2] = [ctest::FRAMEWORK, meson::FRAMEWORK];

/// The framework of a [`Harness`], with what it must remember in order to run tests. It is stored in the build folder.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum KnownFramework {
    CTest(ctest::CTestSettings),
    Meson,
}

impl KnownFramework {
    pub fn runner(&self) -> &dyn FrameworkRunner {
        match self {
            Self::CTest(settings) => settings,
            Self::Meson => &meson::MesonHarness,
        }
    }
}

/// A harness, and its tests in the order of its entries.
pub type RegisteredTests = (Harness, Vec<Test>);

/// How a framework is recognised, and how its tests are listed.
pub(super) struct TestFramework {
    /// The file or folder by which its build folders are known.
    pub marker: &'static str,
    pub list: fn(source: &Path, build_folder: &Path, &Choices, Ask) -> Result<RegisteredTests>,
}

/// How a framework is made to run tests.
pub(super) trait FrameworkRunner {
    fn name(&self) -> &'static str;

    /// The command that runs a batch, and the reader of what it prints.
    fn prepare(&self, harness: &Harness, batch: &HarnessBatch) -> Result<(Invocation, Box<dyn Transcript>)>;

    fn is_parallel_by_default(&self) -> bool;

    /// The project's limit for the tests that have none of their own.
    fn default_timeout(&self) -> Option<Duration> {
        None
    }

    /// See [`Harness::unseen_work`].
    fn unseen_work(&self) -> Option<&'static str> {
        None
    }

    /// See [`Harness::obstacle_to_launcher`].
    fn obstacle_to_launcher(&self, _program: &Path) -> Option<&'static str> {
        None
    }
}

/// The tests of a build folder at or near `top`, which was built from the sources in `source`.
pub fn registered_tests(source: &Path, top: &Path, choices: &Choices, ask: Ask) -> Result<Option<RegisteredTests>> {
    let Some((framework, folder)) = find_framework(top, choices) else { return Ok(None) };
    let (harness, tests) = (framework.list)(source, &folder, choices, ask)?;
    tracing::info!("{} has {} tests in {}", harness.name(), tests.len(), folder.display());
    Ok(Some((harness, tests)))
}

fn find_framework(top: &Path, choices: &Choices) -> Option<(&'static TestFramework, PathBuf)> {
    let has_a_marker = |folder: &PathBuf| FRAMEWORKS.iter().any(|framework| folder.join(framework.marker).exists());
    let named_by_user = choices.folders.iter().map(|folder| top.join(folder)).find(has_a_marker);
    let top = named_by_user.as_deref().unwrap_or(top);

    let mut chosen: Option<(&TestFramework, PathBuf)> = None;
    for framework in &FRAMEWORKS {
        let Some(folder) = find_folder(top, framework.marker) else { continue };
        // One tool may build a subproject with another, as Meson does with CMake. The outer one runs the tests.
        if chosen.as_ref().is_none_or(|(_, earlier)| earlier.starts_with(&folder)) {
            chosen = Some((framework, folder));
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The marker of the framework that is found among `markers`, when the user's commands name `folders`.
    fn found(markers: &[&str], folders: &[&str]) -> Option<&'static str> {
        let top = tempfile::tempdir().unwrap();
        for marker in markers {
            std::fs::create_dir_all(top.path().join(marker)).unwrap();
        }
        let choices = Choices { folders: folders.iter().map(PathBuf::from).collect(), ..Choices::default() };
        find_framework(top.path(), &choices).map(|(framework, _)| framework.marker)
    }

    #[test]
    fn the_named_build_folder_wins_and_then_the_outermost() {
        let side_by_side = ["a/CTestTestfile.cmake", "b/meson-private"];
        assert_eq!(found(&side_by_side, &[]), Some("CTestTestfile.cmake"));
        assert_eq!(found(&side_by_side, &["ninja", "b"]), Some("meson-private"));
        assert_eq!(found(&["b/sub/CTestTestfile.cmake", "b/meson-private"], &[]), Some("meson-private"));
        assert_eq!(found(&[], &[]), None);
    }
}
