//! The private copies of the project, under the store's `private-copies/` folder.
//!
//! Every build happens at one path, `home`. A finished build is moved aside, and workers see it at `home` again.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::builder::Builder;
pub use super::plain::{FIRST_RUN, Plain};
use super::profile::LanguageProfile;
use super::replica::Replica;
use super::shims::{self, Compilers};
use super::snapshot::{self, Snapshot};
use super::systems::{self, Plan, Project};
use super::{scope, settings, surroundings};
use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::options::{Isolation, Options, Subject};
use sievert_model::session::RULES;
use sievert_model::test::Test;
use sievert_sys::files;
use sievert_sys::sandbox::{self, Config};

/// The folder of a copy that holds the project.
const TOP: &str = "tree";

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
    /// By path: the files that `key` covers, with their modes.
    pub checksums: BTreeMap<String, u64>,
    /// The same, as other machines have them too: without modes. It has the cases file, which no build depends on.
    pub all_checksums: BTreeMap<String, u64>,
    /// Names the state of the project's git repositories. Empty if it has none.
    pub git_state: String,
    pub jobs: usize,
    pub(super) replica: Replica,
    pub(super) plan: Plan,
    pub(super) named_tests: Vec<Test>,
    pub(super) compilers: Compilers,
    pub(super) sandbox: Config,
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
        let (subject, store) = (options.subject.clone(), store.canonicalize()?);
        let home = store.join("private-copies/base");
        if store.to_str().is_none_or(|path| path.contains(':')) {
            let failure = Failure::usage(format!("cannot build under {}", store.display()))
                .detail("a path on the PATH must be UTF-8, with no colon");
            return Err(failure.help("put the store elsewhere with --store DIR").into());
        }
        let snapshot = Snapshot::take(root, &store, &scope::globs(&subject.ignore, "--ignore")?)?;
        let mut compilers = Compilers::on_path();
        let replica = Replica::plan(&snapshot);
        let project = Project {
            root,
            tree: &replica.root_in(&home.join(TOP)),
            snapshot: &snapshot,
            subject: &subject,
            packs: &packs,
        };
        let plan = project.plan(&mut compilers)?;
        let named_tests: Vec<Test> = subject
            .test
            .iter()
            .chain(plan.test.iter().filter(|_| subject.test.is_empty() && subject.program.is_none()))
            .map(|text| systems::command_test(text, project.command(text, &mut compilers)))
            .collect();
        check_tools(&plan, &compilers, snapshot.entries.iter().any(|path| snapshot::is_code(path)))?;

        let writable: Vec<PathBuf> =
            subject.writable.iter().map(|path| surroundings::writable_path(root, path)).collect::<Result<_>>()?;
        let env = surroundings::environment(&project, &home, &writable, &mut compilers);
        let needed = [root.to_owned(), store.clone(), std::env::current_exe()?];
        let visible = needed
            .into_iter()
            .chain(compilers.paths().map(Path::to_owned))
            .chain(surroundings::mentioned_paths(&subject))
            .chain(replica.borrowed_paths())
            .collect();
        let isolation = options.execution.isolation.unwrap_or(Isolation::Namespaces);
        let sandbox =
            Config { writable, visible, share_network: subject.share_network, env, ..Config::new(home, isolation) };

        let except = [root.join(settings::FILE_NAME), root.join("sievert-equivalents.toml")];
        let tools: Vec<_> =
            compilers.paths().map(|path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok()).collect();
        let has_own_tests = subject.program.is_some();
        let facts = (
            (env!("CARGO_PKG_VERSION"), RULES),
            &plan,
            project.tree,
            &named_tests,
            has_own_tests,
            tools,
            surroundings::variables(),
            &sandbox.writable,
            subject.share_network,
        );
        let setup_key = blake3::hash(format!("{facts:?}").as_bytes()).to_string();
        let all_checksums = snapshot.checksums(&except)?;
        let mut checksums = all_checksums.clone();
        checksums.retain(|path, _| subject.cases.as_ref().is_none_or(|cases| root.join(cases) != root.join(path)));
        snapshot.add_modes(&mut checksums);
        let key = blake3::hash(format!("{setup_key}{checksums:?}").as_bytes()).to_string();
        Ok(Self {
            root: root.to_owned(),
            store,
            snapshot,
            subject,
            packs,
            key,
            setup_key,
            checksums,
            all_checksums,
            git_state: replica.git_state(),
            jobs,
            replica,
            plan,
            named_tests,
            compilers,
            sandbox,
        })
    }

    pub fn home(&self) -> &Path {
        &self.sandbox.home
    }

    /// The root of the copy while it is at `home`.
    pub fn tree(&self) -> PathBuf {
        self.replica.root_in(&self.top())
    }

    /// The root, or the folder above it at which the project's repository starts or to which its links lead.
    pub(super) fn top(&self) -> PathBuf {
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
        if chosen != Some(Isolation::Copies)
            && let Err(error) = probe_namespaces(&self.sandbox)
        {
            if chosen.is_some() {
                let failure = Failure::usage("this machine does not allow namespaces").detail(format!("{error:#}"));
                return Err(failure.help("leave --isolation out, to use a copy per worker instead").into());
            }
            sievert_sys::interrupt::check()?;
            self.sandbox.isolation = Isolation::Copies;
            let gaps = sandbox::gaps(Isolation::Copies).join(", or ");
            events(Event::Warning(format!(
                "namespaces are not available ({error:#}), so each worker gets a copy of its own, and a mutant could {gaps}"
            )));
        }
        Ok(())
    }

    /// Works on `home` itself. Builds may download what they need.
    pub fn builder(&self) -> Result<Builder> {
        Builder::start(&Config { share_network: true, ..self.sandbox.clone() }, &self.logs())
    }

    /// A kept build may be older than the place of Sievert's own binary.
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
        fs::rename(self.kept("plain"), self.home())?;
        let result = work();
        fs::rename(self.home(), self.kept("plain"))?;
        result
    }
}

fn check_tools(plan: &Plan, compilers: &Compilers, has_c: bool) -> Result<(), Failure> {
    let missing = |what: &str, package: &str| {
        Failure::usage(format!("cannot find {what}")).help(format!("install it with `sudo apt-get install {package}`"))
    };
    if has_c && compilers.c_compiler().is_none() {
        return Err(missing("a C compiler: none of cc, gcc and clang is on the PATH", "build-essential"));
    }
    let absent = plan.tools.iter().find(|(program, _)| shims::find_program(program).is_none());
    absent.map_or(Ok(()), |(program, package)| {
        Err(missing(&format!("`{program}`, which a {} project needs", plan.system), package))
    })
}

/// Tries all that a worker will do, on an empty tree.
pub fn probe_namespaces(config: &Config) -> Result<()> {
    let empty = config.home.with_file_name("probe");
    fs::create_dir_all(&empty)?;
    let config = Config {
        isolation: Isolation::Namespaces,
        pristine: Some(empty.clone()),
        share_network: false,
        ..config.clone()
    };
    Builder::start(&config, &empty).map(drop)
}
