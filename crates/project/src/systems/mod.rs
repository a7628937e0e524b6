//! Build systems: how each is recognised, configured and built, and how its tests are listed.

mod autotools;
mod choices;
mod cmake;
mod ctest;
pub mod harness;
mod make;
mod meson;
mod pack;
mod presets;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::choices::Choices;
use self::harness::Harness;
use super::builder::Builder;
use super::profile::LanguageProfile;
use super::shims::Compilers;
use super::snapshot::Snapshot;
use sievert_model::failure::Failure;
use sievert_model::options::Subject;
use sievert_model::test::{Invocation, Oracle, Rules, Test};

/// What a build system is asked about.
pub struct Project<'a> {
    pub root: &'a Path,
    /// The root of the private copy.
    pub tree: &'a Path,
    pub snapshot: &'a Snapshot,
    pub subject: &'a Subject,
    pub packs: &'a [LanguageProfile],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub system: String,
    /// The user's build folder whose options are used.
    pub options_from: Option<PathBuf>,
    pub configure: Vec<Invocation>,
    /// Configures again in a folder that has been configured, for a system that does not notice every need to.
    pub reconfigure: Option<Invocation>,
    pub build: Vec<Invocation>,
    pub choices: Choices,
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

const DETECTORS: [Detect; 5] = [cmake::detect, meson::detect, autotools::detect, pack::detect, make::detect];
/// In the build folder of a private copy: its [`Harness`], for the processes that hand tests to it.
const HARNESS_FILE: &str = "sievert-harness.json";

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
        if configure.is_some() || build.is_some() {
            let commands: Vec<&str> = configure.iter().chain(build).map(String::as_str).collect();
            plan.choices = Choices::of(self.root, plan.options_from.as_deref(), &commands)?;
        }
        Ok(plan)
    }
}

/// The build command for a copy that the user's own `--configure` has set up.
pub fn build_after_configure(tree: &Path, choices: &Choices) -> Vec<Invocation> {
    let cmake = find_folder(tree, "CMakeCache.txt").map(|folder| vec![cmake::build(&folder, choices)]);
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
pub fn list_tests(tree: &Path, choices: &Choices, builder: &mut Builder) -> Result<Vec<Test>> {
    let Some((harness, tests)) = registered_tests(tree, tree, choices, &mut |question| builder.ask(question))? else {
        return Ok(make::list(tree, builder)?.unwrap_or_default());
    };
    fs::write(harness.folder.join(HARNESS_FILE), serde_json::to_vec(&harness)?)?;
    Ok(tests)
}

/// The harness that [`list_tests`] has left in a build folder.
pub fn harness_in(folder: &Path) -> Result<Harness> {
    let path = folder.join(HARNESS_FILE);
    Ok(serde_json::from_slice(&fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?)?)
}

/// The tests of CTest or Meson in a build folder at or near `top`, in the order of the harness's entries. They were
/// built from the sources in `source`.
pub fn registered_tests(
    source: &Path,
    top: &Path,
    choices: &Choices,
    ask: Ask,
) -> Result<Option<(Harness, Vec<Test>)>> {
    let mut named = choices.folders.iter().map(|folder| top.join(folder));
    let top = named
        .find(|folder| [ctest::MARKER, meson::MARKER].iter().any(|it| folder.join(it).exists()))
        .unwrap_or(top.into());
    let of_meson = find_folder(&top, meson::MARKER);
    // Meson may build a subproject with CMake.
    let is_outermost = |folder: &PathBuf| of_meson.as_ref().is_none_or(|outer| !folder.starts_with(outer));
    match (find_folder(&top, ctest::MARKER).filter(is_outermost), of_meson) {
        (Some(folder), _) => ctest::list(source, &folder, choices, ask).map(Some),
        (None, Some(folder)) => meson::list(&folder, ask).map(Some),
        (None, None) => Ok(None),
    }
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
        .filter_entry(|entry| entry.depth() == 0 || !sievert_store::place::is_part_of_a_store(entry.path()))
        .flatten()
        .filter(|entry| entry.file_type().is_dir());
    folders
        .filter(|folder| folder.path().join(marker).exists())
        .min_by_key(walkdir::DirEntry::depth)
        .map(walkdir::DirEntry::into_path)
}
