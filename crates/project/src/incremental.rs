//! The build that test selection keeps from one run to the next.
//!
//! CMake and Meson read the sources where they are and build in the store. The user's own command runs in the root.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sievert_model::failure::Failure;
use sievert_model::glob::GlobSet;
use sievert_model::options::Subject;
use sievert_model::record::Checksum;
use sievert_model::test::Invocation;
use sievert_sys::files;

use crate::outlining;
pub use crate::outlining::FLAGS_VARIABLE;
use crate::shims::{self, Compilers, find_program};
use crate::snapshot::{OwnOutput, Snapshot};
use crate::systems::{self, Ask, BuildPlan, Choices, Project, RegisteredTests};

/// CMake and Meson read these once, when a folder is first configured.
const CONFIGURING_VARIABLES: [&str; 8] =
    ["CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_BUILD_TYPE", "CMAKE_GENERATOR"];
/// The extensions of the files whose edits the generated build follows by itself.
const SOURCES: [&str; 4] = ["c", "cc", "cpp", "cxx"];

/// Runs one step of the build, and fails if that does.
pub type Perform<'a> = &'a mut dyn FnMut(&Invocation) -> Result<()>;

/// The commands that bring that build up to date.
pub struct Build {
    root: PathBuf,
    /// Where its build folder is, or is near.
    top: PathBuf,
    /// `None` with the user's own command.
    configuration: Option<Configuration>,
    steps: Vec<Invocation>,
    /// The user's build folder whose options are used.
    pub options_from: Option<PathBuf>,
    pub choices: Choices,
}

/// How a generated build folder is configured, and how to tell when that is needed.
struct Configuration {
    steps: Vec<Invocation>,
    /// Configures a folder that has been configured before.
    again: Option<Invocation>,
    /// Names the options. With others, the folder starts afresh.
    options: String,
    /// Names the files that a CMake script may have listed or copied, which CMake itself does not watch.
    files: String,
}

/// Whether CMake or Meson could build what is in `root`.
pub fn is_recognised(root: &Path) -> bool {
    systems::has_generator(root)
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
        shims::check_fits_on_path(store)?;
        let home = store.join("c");
        let mut compilers = Compilers::on_path();
        let mut env = Vec::new();
        for variable in ["CC", "CXX"] {
            if let Ok(value) = std::env::var(variable) {
                env.push((variable.to_owned(), Some(compilers.intercept(&value))));
            }
        }
        let mut build = match command {
            Some(command) => Self::by_command(root, command, &mut compilers)?,
            None => Self::generated(root, store, home.join("build"), build_dir, &mut compilers)?,
        };
        // Only now are all the compilers known that need a script.
        env.extend(outlining::install(&home, &compilers)?);
        env.push(("CMAKE_BUILD_PARALLEL_LEVEL".into(), Some(jobs.to_string())));
        build.set_environment(&env);
        Ok(build)
    }

    fn by_command(root: &Path, command: &str, compilers: &mut Compilers) -> Result<Self> {
        tracing::info!("build system: the user's command");
        Ok(Self {
            root: root.into(),
            top: root.into(),
            configuration: None,
            steps: vec![Invocation::shell(&compilers.intercept(command), root)],
            options_from: None,
            choices: Choices::of(root, None, &[command])?,
        })
    }

    /// A build by CMake or Meson in the folder `top`.
    fn generated(
        root: &Path,
        store: &Path,
        top: PathBuf,
        users_folder: Option<&Path>,
        compilers: &mut Compilers,
    ) -> Result<Self> {
        let snapshot = Snapshot::take(root, store, &GlobSet::empty())?;
        let subject = Subject { build_dir: users_folder.map(Path::to_owned), ..Subject::default() };
        let project = Project { root, tree: root, snapshot: &snapshot, subject: &subject, packs: &[] };
        let Some(mut plan) = project.plan_in(&top)? else {
            let failure = Failure::usage(format!("found no CMake or Meson project in {}", root.display()));
            return Err(failure.help("say how to build and test it, as in --build make --test ./tests").into());
        };
        plan.check_tools()?;
        for word in plan.configure.iter_mut().flat_map(|step| &mut step.argv) {
            *word = compilers.intercept(word);
        }
        plan.prefer_ninja();

        let configuration = Configuration {
            options: options_key(&plan, &top, compilers)?,
            files: if plan.reconfigure.is_some() { files_key(root, &snapshot)? } else { String::new() },
            steps: plan.configure,
            again: plan.reconfigure,
        };
        Ok(Self {
            root: root.into(),
            top,
            configuration: Some(configuration),
            steps: plan.build,
            options_from: plan.options_from,
            choices: plan.choices,
        })
    }

    fn set_environment(&mut self, env: &[(String, Option<String>)]) {
        if let Some(configuration) = &mut self.configuration {
            for step in configuration.steps.iter_mut().chain(&mut configuration.again) {
                step.env = env.to_vec();
            }
        }
        for step in &mut self.steps {
            step.env = env.to_vec();
        }
    }

    /// Brings the build up to date.
    pub fn run(&self, perform: Perform) -> Result<()> {
        if let Some(configuration) = &self.configuration {
            configuration.bring_up_to_date(&self.top, perform)?;
        }
        for step in &self.steps {
            perform(step)?;
        }
        Ok(())
    }

    /// The tests that CTest or Meson has in the build folder.
    pub fn tests(&self, ask: Ask) -> Result<Option<RegisteredTests>> {
        systems::registered_tests(&self.root, &self.top, &self.choices, ask)
    }
}

impl Configuration {
    fn bring_up_to_date(&self, folder: &Path, perform: Perform) -> Result<()> {
        let stamp = folder.join("sievert.stamp");
        let wanted = format!("{} {}", self.options, self.files);
        // Without a stamp that can be read, the folder starts afresh.
        let found = fs::read_to_string(&stamp).unwrap_or_default();
        if !found.starts_with(&self.options) {
            tracing::info!("configuring afresh: no build folder has these options");
            files::remove(folder)?;
            for step in &self.steps {
                perform(step)?;
            }
        } else if found != wanted
            && let Some(step) = &self.again
        {
            tracing::info!("configuring again: a file has come or gone, or one that is no source has changed");
            perform(step)?;
        }
        Ok(fs::write(stamp, wanted)?)
    }
}

/// Changes with all that a build system reads only when it first configures `folder`.
fn options_key(plan: &BuildPlan, folder: &Path, compilers: &Compilers) -> Result<String> {
    // Another version of Meson cannot read what this one has written.
    let mut system_stamp = None;
    if let Some(program) = plan.tools.first().and_then(|tool| find_program(tool.name)) {
        let metadata = fs::metadata(program)?;
        system_stamp = Some((metadata.ino(), metadata.mtime()));
    }
    let variables = CONFIGURING_VARIABLES.map(std::env::var_os);
    let json = serde_json::to_vec(&(&plan.configure, folder, variables, compilers.c_compiler(), system_stamp))?;
    Ok(Checksum::of(json).to_string())
}

/// Changes when a file comes or goes, or one that is not a source is edited. Sievert's own output is left out.
fn files_key(root: &Path, snapshot: &Snapshot) -> Result<String> {
    let own_output = OwnOutput::find();
    let mut parts = Vec::new();
    for path in &snapshot.entries {
        parts.push(path.as_os_str().as_encoded_bytes().to_vec());
        if path.extension().is_some_and(|end| SOURCES.iter().any(|known| end == *known)) {
            continue;
        }
        let metadata = match fs::metadata(root.join(path)) {
            Ok(metadata) => metadata,
            // A link may lead nowhere.
            Err(error) if error.kind() == ErrorKind::NotFound || root.join(path).is_symlink() => continue,
            Err(error) => return Err(error).with_context(|| format!("cannot look at {}", path.display())),
        };
        if metadata.is_file() && !own_output.goes_to(&metadata) {
            parts.push(format!("{} {} {}", metadata.len(), metadata.ctime(), metadata.ctime_nsec()).into_bytes());
        }
    }
    Ok(Checksum::of_parts(parts).to_string())
}
