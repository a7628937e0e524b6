//! The build that test selection keeps from one run to the next.
//!
//! CMake and Meson read the sources where they are and build in the store. The user's own command runs in the root.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::GlobSet;

use super::outlining;
pub use super::outlining::FLAGS_VARIABLE;
use super::shims::{Compilers, find_program};
use super::snapshot::Snapshot;
use super::systems::harness::Harness;
use super::systems::{self, Ask, Choices, Plan, Project};
use sievert_model::failure::Failure;
use sievert_model::options::Subject;
use sievert_model::record::Checksum;
use sievert_model::test::{Invocation, Test};
use sievert_sys::files;

/// CMake and Meson read these once, when a folder is first configured.
const CONFIGURING_VARIABLES: [&str; 8] =
    ["CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_BUILD_TYPE", "CMAKE_GENERATOR"];
const SOURCES: [&str; 4] = ["c", "cc", "cpp", "cxx"];

/// Runs one step of the build, and fails if that does.
pub type Perform<'a> = &'a mut dyn FnMut(&Invocation) -> Result<()>;

pub struct Build {
    root: PathBuf,
    /// Where its build folder is, or is near.
    top: PathBuf,
    configuration: Option<Configuration>,
    steps: Vec<Invocation>,
    /// The user's build folder whose options are used.
    pub options_from: Option<PathBuf>,
    pub choices: Choices,
}

struct Configuration {
    steps: Vec<Invocation>,
    again: Option<Invocation>,
    /// Names the options. With others, the folder starts afresh.
    options: String,
    /// Names the files that a CMake script may have listed or copied, which CMake itself does not watch.
    files: String,
}

/// Whether CMake or Meson could build what is in `root`.
pub fn is_recognised(root: &Path) -> bool {
    ["CMakeLists.txt", "meson.build"].iter().any(|name| root.join(name).is_file())
}

impl Build {
    /// By `command`, or else by the project's build system, with the options of `build_dir` or the newest like it.
    pub fn new(
        root: &Path,
        store: &Path,
        command: Option<&str>,
        build_dir: Option<&Path>,
        jobs: usize,
    ) -> Result<Self> {
        let home = store.join("c");
        if home.to_str().is_none_or(|path| path.contains(':')) {
            let failure = Failure::usage(format!("cannot build under {}", store.display()))
                .detail("a path on the PATH must be UTF-8, with no colon");
            return Err(failure.help("put the store elsewhere with --store DIR").into());
        }
        let mut compilers = Compilers::on_path();
        let mut env: Vec<_> = (["CC", "CXX"].into_iter())
            .filter_map(|name| Some((name.to_owned(), Some(compilers.intercept(&std::env::var(name).ok()?)))))
            .collect();
        let mut build = match command {
            Some(command) => {
                let steps = vec![Invocation::shell(&compilers.intercept(command), root)];
                let choices = Choices::of(root, None, &[command])?;
                Self { root: root.into(), top: root.into(), configuration: None, steps, options_from: None, choices }
            }
            None => Self::generated(root, store, home.join("build"), build_dir, &mut compilers)?,
        };
        env.extend(outlining::install(&home, &compilers)?);
        env.push(("CMAKE_BUILD_PARALLEL_LEVEL".into(), Some(jobs.to_string())));
        let configuring = build.configuration.iter_mut().flat_map(|it| it.steps.iter_mut().chain(&mut it.again));
        for step in configuring.chain(&mut build.steps) {
            step.env.clone_from(&env);
        }
        Ok(build)
    }

    fn generated(
        root: &Path,
        store: &Path,
        top: PathBuf,
        users: Option<&Path>,
        compilers: &mut Compilers,
    ) -> Result<Self> {
        let snapshot = Snapshot::take(root, store, &GlobSet::empty())?;
        let subject = Subject { build_dir: users.map(Path::to_owned), ..Subject::default() };
        let plan = Project { root, tree: root, snapshot: &snapshot, subject: &subject, packs: &[] }.plan_in(&top)?;
        let Plan { system, options_from, mut configure, reconfigure, build, choices, tools, .. } =
            plan.ok_or_else(|| {
                Failure::usage(format!("found no CMake or Meson project in {}", root.display()))
                    .help("say how to build and test it, as in --build make --test ./tests")
            })?;
        if let Some((program, package)) = tools.iter().find(|(program, _)| find_program(program).is_none()) {
            let failure = Failure::usage(format!("cannot find `{program}`, which a {system} project needs"));
            return Err(failure.help(format!("install it with `sudo apt-get install {package}`")).into());
        }
        let is_cmake = system == "CMake";
        let is_free = is_cmake && options_from.is_none() && std::env::var_os("CMAKE_GENERATOR").is_none();
        for step in &mut configure {
            step.argv.iter_mut().for_each(|word| *word = compilers.intercept(word));
            // With nothing to do, Ninja is done in a fiftieth of make's time.
            if is_free && find_program("ninja").is_some() {
                step.argv.push("-GNinja".into());
            }
        }
        // Another version of Meson cannot read what this one has written.
        let tool = find_program(tools[0].0).map(fs::metadata).transpose()?.map(|it| (it.ino(), it.mtime()));
        let variables = CONFIGURING_VARIABLES.map(std::env::var_os);
        let options = serde_json::to_vec(&(&configure, &top, variables, compilers.c_compiler(), tool))?;
        let configuration = Configuration {
            steps: configure,
            files: if reconfigure.is_some() { files_key(root, &snapshot)? } else { String::new() },
            again: reconfigure,
            options: Checksum::of(options).to_string(),
        };
        Ok(Self { root: root.into(), top, configuration: Some(configuration), steps: build, options_from, choices })
    }

    /// Brings the build up to date.
    pub fn run(&self, perform: Perform) -> Result<()> {
        if let Some(Configuration { steps, again, options, files }) = &self.configuration {
            let stamp = self.top.join("sievert.stamp");
            let wanted = format!("{options} {files}");
            // Without a stamp that can be read, the folder starts afresh.
            let found = fs::read_to_string(&stamp).unwrap_or_default();
            if !found.starts_with(options) {
                files::remove(&self.top)?;
                steps.iter().try_for_each(&mut *perform)?;
            } else if found != wanted {
                again.iter().try_for_each(&mut *perform)?;
            }
            fs::write(stamp, wanted)?;
        }
        self.steps.iter().try_for_each(perform)
    }

    /// Those of CTest or Meson.
    pub fn tests(&self, ask: Ask) -> Result<Option<(Harness, Vec<Test>)>> {
        systems::registered_tests(&self.root, &self.top, &self.choices, ask)
    }
}

/// Changes when a file comes or goes, or one that is not a source is edited. Sievert's own output is left out.
fn files_key(root: &Path, snapshot: &Snapshot) -> Result<String> {
    let own_output: Vec<_> = ["/dev/stdout", "/dev/stderr"].iter().flat_map(fs::metadata).map(|it| it.ino()).collect();
    let mut parts = Vec::new();
    for path in &snapshot.entries {
        parts.push(path.as_os_str().as_encoded_bytes().to_vec());
        if path.extension().is_some_and(|end| SOURCES.iter().any(|known| end == *known)) {
            continue;
        }
        let state = match fs::metadata(root.join(path)) {
            Ok(it) if it.is_file() && !own_output.contains(&it.ino()) => {
                format!("{} {} {}", it.len(), it.ctime(), it.ctime_nsec())
            }
            Ok(_) => continue,
            // A link may lead nowhere.
            Err(error) if error.kind() == ErrorKind::NotFound || root.join(path).is_symlink() => continue,
            Err(error) => return Err(error).with_context(|| format!("cannot look at {}", path.display())),
        };
        parts.push(state.into_bytes());
    }
    Ok(Checksum::of_parts(parts).to_string())
}
