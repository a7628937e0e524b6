//! Build systems: how each is recognised, configured and built, and how its tests are listed.
//!
//! To add a build system, write a module with a [`BuildSystem`], as `autotools.rs` does, and name it in
//! [`BUILD_SYSTEMS`]. To add a test framework, see `frameworks.rs`.

mod autotools;
mod choices;
pub(crate) mod cmake;
mod ctest;
mod environment;
mod frameworks;
pub mod harness;
mod make;
mod meson;
mod pack;
mod plan;
mod presets;
mod project;
pub mod tool;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sievert_model::test::{Invocation, Oracle, Rules, Test};
use sievert_store::place;
use walkdir::{DirEntry, WalkDir};

pub use self::choices::Choices;
pub(crate) use self::cmake::NAME as CMAKE;
pub(crate) use self::frameworks::{RegisteredTests, registered_tests};
use self::harness::Harness;
pub(crate) use self::make::MAKEFILES;
pub(crate) use self::plan::{BuildPlan, NeededProgram};
pub use self::project::Project;
use crate::builder::Builder;

/// A project is built by the first of these that recognises it.
const BUILD_SYSTEMS: [BuildSystem; 5] = [cmake::SYSTEM, meson::SYSTEM, autotools::SYSTEM, pack::SYSTEM, make::SYSTEM];

struct BuildSystem {
    /// How it builds the private copy. `None` if the project does not use this system.
    detect: fn(&Project) -> Result<Option<BuildPlan>>,
    generator: Option<Generator>,
}

/// The further powers of a system that generates a build folder, as CMake and Meson do.
///
/// Such a build knows every dependency, and can lie away from its sources. Test selection needs the latter.
struct Generator {
    /// What such a project has in its root.
    project_file: &'static str,
    /// What such a build folder holds.
    marker: &'static str,
    /// Like [`BuildSystem::detect`], but for a build in the given folder.
    plan_in: fn(&Project, &Path) -> Result<Option<BuildPlan>>,
    /// The command that builds a folder which has been configured.
    build: fn(&Path, &Choices) -> Invocation,
}

fn generators() -> impl Iterator<Item = &'static Generator> {
    BUILD_SYSTEMS.iter().filter_map(|system| system.generator.as_ref())
}

/// A test that selection may run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub test: Test,
    /// Where tests share their folders, no other may run beside it.
    pub is_serial: bool,
}

/// Runs a command that answers a question, and returns its standard output.
pub type Ask<'a> = &'a mut dyn FnMut(&Invocation) -> Result<Vec<u8>>;

/// In the build folder of a private copy: its [`Harness`], for the processes that hand tests to it.
const HARNESS_FILE: &str = "sievert-harness.json";

/// Whether a system such as CMake or Meson could build what is in `root`.
pub(crate) fn has_generator(root: &Path) -> bool {
    generators().any(|generator| root.join(generator.project_file).is_file())
}

/// The build command for a copy that the user's own `--configure` has set up.
pub(crate) fn build_after_configure(tree: &Path, choices: &Choices) -> Vec<Invocation> {
    for generator in generators() {
        if let Some(folder) = find_folder(tree, generator.marker) {
            return vec![(generator.build)(&folder, choices)];
        }
    }
    make::build(tree)
}

/// Whether the copy's build was generated. It then knows every dependency, so it can run in parallel and needs no help
/// to see what is stale.
pub(crate) fn is_exact(tree: &Path) -> bool {
    generators().any(|generator| find_folder(tree, generator.marker).is_some())
}

/// The tests of a built copy: those of a test framework, or else the test target of its makefile.
pub(crate) fn list_tests(tree: &Path, choices: &Choices, builder: &mut Builder) -> Result<Vec<Test>> {
    let Some((harness, tests)) = registered_tests(tree, tree, choices, &mut |question| builder.ask(question))? else {
        return Ok(Vec::from_iter(make::find_test(tree, builder)?));
    };
    fs::write(harness.folder.join(HARNESS_FILE), serde_json::to_vec(&harness)?)?;
    Ok(tests)
}

/// The harness that was left in a build folder when its tests were listed.
pub fn harness_in(folder: &Path) -> Result<Harness> {
    let path = folder.join(HARNESS_FILE);
    let json = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(serde_json::from_slice(&json)?)
}

/// A test that passes with exit status 0.
pub(crate) fn command_test(name: &str, invocation: Invocation) -> Test {
    Test::new(name, invocation, Oracle::Suite(Rules::default()))
}

/// The shallowest folder near the top of `tree` that holds `marker`.
fn find_folder(tree: &Path, marker: &str) -> Option<PathBuf> {
    const DEEPEST: usize = 3;
    let walk = WalkDir::new(tree).max_depth(DEEPEST).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.depth() == 0 || !place::is_part_of_a_store(entry.path())).flatten();
    let marked = entries.filter(|entry| entry.file_type().is_dir() && entry.path().join(marker).exists());
    marked.min_by_key(DirEntry::depth).map(DirEntry::into_path)
}
