//! The private copies of the project, under the store's `private-copies/` folder.
//!
//! Every build happens at one path, `home`. A finished build is moved aside, and workers see it at `home` again.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_model::digest::digest;
use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::glob;
use sievert_model::options::{Isolation, Options, Subject};
use sievert_model::session::RULES;
use sievert_model::test::{Invocation, Test};
use sievert_sys::files;
use sievert_sys::sandbox::{self, Config};

use crate::builder::Builder;
use crate::keys::{self, SetupFacts};
pub use crate::plain::{FIRST_RUN, Plain, Shortcuts, is_projects_failure};
use crate::profile::LanguageProfile;
use crate::replica::Replica;
use crate::shims::{self, Compilers};
use crate::snapshot::{self, Snapshot};
use crate::systems::tool::ToolPlan;
use crate::systems::{self, BuildPlan, Project};
use crate::{settings, surroundings};

/// The folder of a copy that holds the project.
const TOP: &str = "tree";
/// The folder of the store that holds the copies.
pub(crate) const COPIES: &str = "private-copies";
/// The name under which the unmutated build is kept.
pub(crate) const PLAIN: &str = "plain";
/// In the project's root: the mutants that are marked as equivalent.
const EQUIVALENTS_FILE: &str = "sievert-equivalents.toml";

/// A project as it was when the run began, and all that is needed to build copies of it.
pub struct Workspace {
    pub root: PathBuf,
    pub store: PathBuf,
    pub snapshot: Snapshot,
    pub subject: Subject,
    pub packs: Vec<LanguageProfile>,
    /// Names all that the builds depend on: files, commands, compilers and environment.
    pub key: String,
    /// The same without the files.
    pub setup_key: String,
    /// The same without the place of the checkout, for a share.
    pub portable_setup_key: String,
    /// By path: the files that `key` covers, with their modes.
    pub checksums: BTreeMap<String, u64>,
    /// The same files as other machines have them too, without modes. This has the cases file as well, which no
    /// build depends on.
    pub all_checksums: BTreeMap<String, u64>,
    /// Names the state of the project's git repositories. Empty if it has none.
    pub git_state: String,
    pub jobs: usize,
    /// Set if a language builds the project in its own way.
    pub tool: Option<ToolPlan>,
    pub(crate) replica: Replica,
    pub(crate) plan: BuildPlan,
    /// The tests that are given as commands. If there are none, the build system lists the tests.
    pub(crate) named_tests: Vec<Test>,
    pub(crate) compilers: Compilers,
    pub(crate) sandbox: Config,
}

/// A path as it is shown to the user.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

impl Workspace {
    /// Looks at the project, and builds nothing yet.
    pub fn open(
        root: &Path,
        store: &Path,
        options: &Options,
        packs: Vec<LanguageProfile>,
        jobs: usize,
    ) -> Result<Self> {
        let subject = options.subject.clone();
        let store = store.canonicalize()?;
        shims::check_fits_on_path(&store)?;
        let home = store.join(COPIES).join("base");
        let mut snapshot = Snapshot::take(root, &store, &glob::in_any_folder(&subject.ignore, "--ignore")?)?;
        let tool =
            Project { root, tree: root, snapshot: &snapshot, subject: &subject, packs: &packs }.describing_tool();
        for folder in tool.iter().flat_map(|tool| &tool.outputs) {
            snapshot.leave_out(folder);
        }
        let replica = Replica::plan(&snapshot);
        let tree = replica.root_in(&home.join(TOP));
        let project = Project { root, tree: &tree, snapshot: &snapshot, subject: &subject, packs: &packs };

        let mut compilers = Compilers::on_path();
        let plan = match &tool {
            Some(tool) => project.plan_for(tool, &mut compilers),
            None => project.plan(&mut compilers)?,
        };
        let named_tests = named_tests(&project, &plan, &mut compilers);
        if tool.is_none() {
            check_c_compiler(&snapshot, &compilers)?;
        }
        plan.check_tools()?;

        let isolation = options.execution.isolation.unwrap_or(Isolation::Namespaces);
        let mut sandbox = sandbox_for(&project, Config::new(home, isolation), &mut compilers)?;
        sandbox.visible = visible_paths(&project, &store, &compilers, &replica)?;
        sandbox.shielded = tool.iter().flat_map(|tool| tool.caches.clone()).collect();

        let setup = SetupFacts {
            version: env!("CARGO_PKG_VERSION"),
            rules: RULES,
            plan: &plan,
            tree: &tree,
            named_tests: &named_tests,
            has_program: subject.program.is_some(),
            compiler_times: compilers.paths().map(modification_time).collect(),
            variables: surroundings::variables(&subject)?,
            writable: &sandbox.writable,
            shares_network: subject.share_network,
        };
        let setup_key = setup.key()?;
        let portable_setup_key = setup.portable_key()?;
        let all_checksums = snapshot.checksums(&[root.join(settings::FILE_NAME), root.join(EQUIVALENTS_FILE)])?;
        let checksums = checksums_for_builds(&project, all_checksums.clone());
        Ok(Self {
            root: root.to_owned(),
            store,
            snapshot,
            subject,
            packs,
            key: keys::with_files(&setup_key, &checksums)?,
            setup_key,
            portable_setup_key,
            checksums,
            all_checksums,
            git_state: replica.git_state(),
            jobs,
            tool,
            replica,
            plan,
            named_tests,
            compilers,
            sandbox,
        })
    }

    /// For [`SessionState::variables`](sievert_model::session::SessionState::variables).
    pub fn marks_of_variables(&self) -> Result<BTreeMap<String, u16>> {
        let variables = surroundings::variables(&self.subject)?;
        Ok(variables.iter().map(|(name, value)| (name.to_string_lossy().into_owned(), digest(value) as u16)).collect())
    }

    /// `key`, as a checkout at any path has it.
    pub fn portable_key(&self) -> Result<String> {
        let has_asked_git = self.key != keys::with_files(&self.setup_key, &self.checksums)?;
        self.portable_hash(&(&self.checksums, has_asked_git.then_some(&self.git_state)))
    }

    /// A key for `facts` under this set-up, which is the same in a checkout at any path.
    pub fn portable_hash(&self, facts: &impl serde::Serialize) -> Result<String> {
        Ok(keys::portable_hash(&(&self.portable_setup_key, facts), self.home())?)
    }

    /// The compilers that builds may use.
    pub fn compiler_paths(&self) -> impl Iterator<Item = &Path> {
        self.compilers.paths()
    }

    /// What builds the project, in words for the user.
    pub fn build_name(&self) -> String {
        if let Some(command) = &self.subject.build {
            return format!("`{command}`");
        }
        if self.plan.folder.as_os_str().is_empty() {
            return self.plan.system.clone();
        }
        format!("{} in {}", self.plan.system, self.plan.folder.join("").display())
    }

    /// The folder in which every build happens.
    pub fn home(&self) -> &Path {
        &self.sandbox.home
    }

    /// The root of the copy while it is at `home`.
    pub fn tree(&self) -> PathBuf {
        self.replica.root_in(&self.top())
    }

    /// The root, or the folder above it at which the project's repository starts or to which its links lead.
    pub(crate) fn top(&self) -> PathBuf {
        self.home().join(TOP)
    }

    /// The root of the copy that is kept as `name`.
    pub fn kept_tree(&self, name: &str) -> PathBuf {
        self.replica.root_in(&self.kept(name).join(TOP))
    }

    /// Whether `text` is what the user's file held when this run began, whatever has been saved since.
    pub fn is_users_text(&self, path: &str, text: &[u8]) -> bool {
        self.all_checksums.get(path).is_some_and(|checksum| self.snapshot.held(path.as_ref(), *checksum, text))
    }

    /// Brings the git folders of the copy at `home` up to date.
    pub fn refresh_repositories(&self, events: Events) -> Result<()> {
        self.replica.write_repositories(&self.snapshot, &self.top(), events)
    }

    /// Where the build called `name` is kept.
    pub fn kept(&self, name: &str) -> PathBuf {
        self.home().with_file_name(name)
    }

    pub fn logs(&self) -> PathBuf {
        self.store.join("logs")
    }

    /// The sandbox of a worker that runs tests on the build called `name`.
    pub fn worker_config(&self, name: &str, worker: usize) -> Config {
        Config { pristine: Some(self.kept(name)), worker, ..self.sandbox.clone() }
    }

    /// Falls back to copies where the kernel refuses namespaces, and says what that leaves open.
    pub fn settle_isolation(&mut self, chosen: Option<Isolation>, events: Events) -> Result<()> {
        if chosen == Some(Isolation::Copies) {
            tracing::info!("isolation: a copy per worker, as asked for");
            return Ok(());
        }
        let Err(error) = probe_namespaces(&self.sandbox) else {
            tracing::info!("isolation: namespaces");
            return Ok(());
        };
        if chosen == Some(Isolation::Namespaces) {
            let failure = Failure::usage("this machine does not allow namespaces").detail(format!("{error:#}"));
            return Err(failure.help("leave --isolation out, to use a copy per worker instead").into());
        }
        // The probe also fails if it was interrupted.
        sievert_sys::interrupt::check()?;
        tracing::info!("isolation: a copy per worker, for want of namespaces");
        self.sandbox.isolation = Isolation::Copies;
        let gaps = sandbox::gaps(Isolation::Copies).join(", or ");
        events(Event::Warning(format!(
            "namespaces are not available ({error:#}), so each worker gets a copy of its own, and a mutant could {gaps}"
        )));
        Ok(())
    }

    /// Works on `home` itself. Builds may download what they need.
    pub fn builder(&self) -> Result<Builder> {
        let mut config = Config { share_network: true, ..self.sandbox.clone() };
        for cache in std::mem::take(&mut config.shielded) {
            // A home folder that cannot be written is no reason to stop, if the build needs no download.
            if fs::create_dir_all(&cache).is_ok() {
                config.writable.push(cache);
            }
        }
        Builder::start(&config, &self.logs())
    }

    /// The command of its [`ToolPlan`], for the copy.
    pub fn tool_command(&self) -> &str {
        self.plan.test.as_deref().unwrap_or_default()
    }

    pub fn isolation(&self) -> Isolation {
        self.sandbox.isolation
    }

    /// Writes the shims of a kept build again, since it may be older than the place of Sievert's own binary.
    pub fn refresh_shims(&self, name: &str) -> Result<()> {
        self.compilers.write_shims(&self.kept(name), self.home())
    }

    /// Writes those of `texts` that differ from what the copy at `home` holds, so that its build sees them as new.
    pub fn write_changed(&self, texts: impl Iterator<Item = Result<(PathBuf, Vec<u8>)>>) -> Result<()> {
        for text in texts {
            let (path, text) = text?;
            // A file that the build has removed stays so.
            if path.exists() && fs::read(&path)? != text {
                fs::write(&path, text)?;
                files::touch(&path)?;
            }
        }
        Ok(())
    }

    /// Moves the unmutated build to `home` while `work` reads it there.
    pub fn with_plain_at_home<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        files::remove(self.home())?;
        fs::rename(self.kept(PLAIN), self.home())?;
        let result = work();
        fs::rename(self.home(), self.kept(PLAIN))?;
        result
    }
}

/// The tests that the user gives as commands, or else the one command of a system that lists no tests.
fn named_tests(project: &Project, plan: &BuildPlan, compilers: &mut Compilers) -> Vec<Test> {
    let subject = project.subject;
    let says_how_to_test = !subject.test.is_empty() || subject.program.is_some();
    let commands = if says_how_to_test { subject.test.as_slice() } else { plan.test.as_slice() };
    let folder = project.tree.join(&plan.folder).components().collect::<PathBuf>();
    let mut in_folder = |text: &str| Invocation { folder: folder.clone(), ..project.command(text, compilers) };
    commands.iter().map(|text| systems::command_test(text, in_folder(text))).collect()
}

fn check_c_compiler(snapshot: &Snapshot, compilers: &Compilers) -> Result<(), Failure> {
    let has_c = snapshot.entries.iter().any(|path| snapshot::is_code(path));
    if has_c && compilers.c_compiler().is_none() {
        return Err(Failure::usage("cannot find a C compiler: none of cc, gcc and clang is on the PATH")
            .help("install it with `sudo apt-get install build-essential`"));
    }
    Ok(())
}

/// Gives `sandbox` the environment, the writable paths and the network that the project is to have.
fn sandbox_for(project: &Project, mut sandbox: Config, compilers: &mut Compilers) -> Result<Config> {
    for path in &project.subject.writable {
        sandbox.writable.push(surroundings::writable_path(project.root, path)?);
    }
    sandbox.env = surroundings::environment(project, &sandbox.home, &sandbox.writable, compilers);
    sandbox.share_network = project.subject.share_network;
    Ok(sandbox)
}

/// What must stay visible in the sandbox, even if it lies in a folder that is hidden there, such as `/tmp`.
fn visible_paths(project: &Project, store: &Path, compilers: &Compilers, replica: &Replica) -> Result<Vec<PathBuf>> {
    let mut paths = vec![project.root.to_owned(), store.to_owned(), std::env::current_exe()?];
    paths.extend(compilers.paths().map(Path::to_owned));
    paths.extend(surroundings::mentioned_paths(project.subject));
    paths.extend(replica.borrowed_paths());
    Ok(paths)
}

/// In seconds and nanoseconds.
fn modification_time(path: &Path) -> Option<(i64, i64)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.mtime(), metadata.mtime_nsec()))
}

/// Turns [`Workspace::all_checksums`] into [`Workspace::checksums`].
fn checksums_for_builds(project: &Project, mut checksums: BTreeMap<String, u64>) -> BTreeMap<String, u64> {
    if let Some(cases) = &project.subject.cases {
        let cases = project.root.join(cases);
        checksums.retain(|path, _| project.root.join(path) != cases);
    }
    project.snapshot.add_modes(&mut checksums);
    checksums
}

/// Tries all that a worker will do, on an empty tree.
pub fn probe_namespaces(config: &Config) -> Result<()> {
    let empty = config.home.with_file_name("probe");
    fs::create_dir_all(&empty)?;
    let config = Config {
        isolation: Isolation::Namespaces,
        pristine: Some(empty.clone()),
        shielded: Vec::new(),
        share_network: false,
        ..config.clone()
    };
    Builder::start(&config, &empty).map(drop)
}
