//! Build systems: how each is recognised, configured and built, and how its tests are listed.

mod autotools;
mod cmake;
mod ctest;
mod make;
mod meson;
mod pack;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::builder::Builder;
use super::shims::Compilers;
use super::snapshot::Snapshot;
use crate::model::failure::Failure;
use crate::model::options::Subject;
use crate::model::test::{Invocation, Oracle, Rules, Test};
use crate::packs::Pack;

/// What a build system is asked about.
pub struct Project<'a> {
    pub root: &'a Path,
    /// The root of the private copy.
    pub tree: &'a Path,
    pub snapshot: &'a Snapshot,
    pub subject: &'a Subject,
    pub packs: &'a [Pack],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub system: String,
    /// The user's build folder whose options are used.
    pub options_from: Option<PathBuf>,
    pub configure: Vec<Invocation>,
    pub build: Vec<Invocation>,
    /// The command that runs all tests, for a system that lists none.
    pub test: Option<String>,
    /// The programs that it needs, with the Debian package of each.
    #[serde(skip)]
    pub tools: Vec<(&'static str, &'static str)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub test: Test,
    /// Where tests share their folders, no other may run beside it.
    pub is_serial: bool,
}

/// Runs a command that answers a question, and returns its standard output.
pub type Ask<'a> = &'a mut dyn FnMut(&Invocation) -> Result<Vec<u8>>;

type Detect = fn(&Project) -> Result<Option<Plan>>;
/// `None` if the built copy is not this system's.
type ListTests = fn(&Path, &mut Builder) -> Result<Option<Vec<Test>>>;

const DETECTORS: [Detect; 5] = [cmake::detect, meson::detect, autotools::detect, pack::detect, make::detect];
const LISTERS: [ListTests; 3] = [ctest::list, meson::list, make::list];

impl Project<'_> {
    /// Points the user's text at the private copy wherever it names the project.
    pub fn redirect(&self, text: &str) -> String {
        let root = regex::escape(&self.root.to_string_lossy());
        let pattern =
            regex::Regex::new(&format!(r#"(^|[^\w./]|-[IL]){root}($|[/\s'";:])"#)).expect("an escaped pattern");
        pattern
            .replace_all(text, |found: &regex::Captures| format!("{}{}{}", &found[1], self.tree.display(), &found[2]))
            .into_owned()
    }

    pub fn command(&self, text: &str, compilers: &mut Compilers) -> Invocation {
        Invocation::shell(&self.redirect(&compilers.intercept(text)), self.tree)
    }

    /// The user's most recent build folder that holds `marker`, unless `--build-dir` names one. With `--build`, only a
    /// folder that the command names counts.
    fn build_folder(&self, marker: &str) -> Option<PathBuf> {
        let modified = |folder: &PathBuf| {
            self.root.join(folder).join(marker).metadata().and_then(|metadata| metadata.modified()).ok()
        };
        let is_used = |folder: &&PathBuf| {
            self.subject.build.as_ref().is_none_or(|command| command.contains(&*folder.to_string_lossy()))
        };
        let found = self.snapshot.build_folders.iter().filter(is_used).cloned().chain([PathBuf::new()]);
        self.subject
            .build_dir
            .clone()
            .or_else(|| found.max_by_key(modified))
            .filter(|folder| modified(folder).is_some())
    }

    /// Where the copy is built: where the user builds, or else in a folder whose name is free.
    fn private_build_folder(&self, users: Option<&Path>) -> PathBuf {
        let inside = users.and_then(|folder| {
            Some(self.root.join(folder).canonicalize().ok()?.strip_prefix(self.root).ok()?.to_owned())
        });
        self.tree
            .join(inside.unwrap_or_else(|| if self.snapshot.has("build") { "sievert-build" } else { "build" }.into()))
    }

    fn check_build_dir(&self, detected: Option<&Plan>) -> Result<(), Failure> {
        let is_unused = detected.is_none_or(|plan| plan.options_from.is_none());
        let Some(folder) = self.subject.build_dir.as_ref().filter(|_| is_unused) else { return Ok(()) };
        let failure = Failure::usage(format!("{} is no CMake or Meson build folder of this project", folder.display()));
        Err(failure.help("give --build-dir the folder that holds CMakeCache.txt or meson-private"))
    }

    /// How CMake or Meson builds the project in `folder`, away from its sources.
    pub fn plan_in(&self, folder: &Path) -> Result<Option<Plan>> {
        let plan =
            [cmake::plan, meson::plan].iter().find_map(|plan| plan(self, Some(folder)).transpose()).transpose()?;
        self.check_build_dir(plan.as_ref())?;
        Ok(plan)
    }

    pub fn plan(&self, compilers: &mut Compilers) -> Result<Plan> {
        let Subject { configure, build, test, .. } = self.subject;
        let detected = DETECTORS.iter().find_map(|detect| detect(self).transpose()).transpose()?;
        self.check_build_dir(detected.as_ref())?;
        let mut plan = match detected {
            Some(plan) => plan,
            None if build.is_some() || configure.is_some() || !test.is_empty() => {
                Plan { system: "your commands".into(), ..Plan::default() }
            }
            None => {
                let failure = Failure::usage(format!(
                    "found no CMake, Meson, Autotools, Make or Go project in {}",
                    self.root.display()
                ));
                return Err(failure
                    .help(
                        "say how to build and test it, as in: sievert mutate --build 'cc *.c -o tests' --test ./tests",
                    )
                    .into());
            }
        };
        for word in plan.configure.iter_mut().flat_map(|invocation| &mut invocation.argv) {
            *word = self.redirect(&compilers.intercept(word));
        }
        if let Some(command) = configure {
            // Only once it has run does the copy show what to build: see `build_after_configure`.
            (plan.configure, plan.build) = (vec![self.command(command, compilers)], Vec::new());
            (plan.options_from, plan.tools) = (None, Vec::new());
        }
        if let Some(command) = build {
            plan.build = vec![self.command(command, compilers)];
        }
        Ok(plan)
    }
}

/// The build command for a copy that the user's own `--configure` has set up.
pub fn build_after_configure(tree: &Path) -> Vec<Invocation> {
    let cmake = find_folder(tree, "CMakeCache.txt").map(|folder| cmake::build(&folder));
    cmake
        .or_else(|| find_folder(tree, "meson-private").map(|folder| meson::build(&folder)))
        .unwrap_or_else(|| make::build(tree))
}

/// Whether CMake or Meson generated the copy's build. It then knows every dependency, so it can run in parallel and needs
/// no help to see what is stale.
pub fn is_exact(tree: &Path) -> bool {
    ["CMakeCache.txt", "meson-private"].iter().any(|marker| find_folder(tree, marker).is_some())
}

/// The tests of a built copy.
pub fn list_tests(tree: &Path, builder: &mut Builder) -> Result<Vec<Test>> {
    Ok(LISTERS.iter().find_map(|list| list(tree, builder).transpose()).transpose()?.unwrap_or_default())
}

/// The name of the tool that has tests in a build folder at or near `top`, and those tests.
pub fn registered_tests(top: &Path, ask: Ask) -> Result<Option<(&'static str, Vec<Listed>)>> {
    Ok(match (find_folder(top, "CTestTestfile.cmake"), find_folder(top, "meson-private")) {
        (Some(folder), _) => Some(("CTest", ctest::tests(&folder, ask)?)),
        (None, Some(folder)) => Some(("Meson", meson::tests(&folder, ask)?)),
        (None, None) => None,
    })
}

pub fn command_test(name: &str, invocation: Invocation) -> Test {
    Test::new(name, invocation, Oracle::Suite(Rules::default()))
}

/// The shallowest folder near the top of `tree` that holds `marker`.
fn find_folder(tree: &Path, marker: &str) -> Option<PathBuf> {
    let folders = walkdir::WalkDir::new(tree)
        .max_depth(3)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !crate::store::place::is_part_of_a_store(entry.path()))
        .flatten()
        .filter(|entry| entry.file_type().is_dir());
    folders
        .filter(|folder| folder.path().join(marker).exists())
        .min_by_key(walkdir::DirEntry::depth)
        .map(walkdir::DirEntry::into_path)
}
