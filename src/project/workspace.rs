//! The private copies of the project, under the store's `private-copies/` folder.
//!
//! Every build happens at one path, `home`. A finished build is moved aside, and workers see it at `home` again.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::builder::Builder;
use super::compile::Compile;
use super::shims::{self, Compilers};
use super::snapshot::Snapshot;
use super::systems::{self, Plan, Project};
use super::wrapper::Instructions;
use super::{scope, settings};
use crate::model::event::{Event, Events};
use crate::model::failure::Failure;
use crate::model::options::{Isolation, Options, Subject};
use crate::model::test::{Invocation, Test};
use crate::process::files;
use crate::process::run::Limits;
use crate::process::sandbox::{self, Config};

/// Variables that differ between terminals and mean nothing to a build or a test.
const INCIDENTAL: [&str; 26] = [
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "TERM",
    "COLORTERM",
    "COLUMNS",
    "LINES",
    "NO_COLOR",
    "CLICOLOR",
    "SSH_",
    "TMUX",
    "STY",
    "WINDOW",
    "XDG_SESSION",
    "DBUS_",
    "GPG_TTY",
    "VSCODE_",
    "KITTY_",
    "KONSOLE_",
    "GNOME_TERMINAL_",
    "WT_",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MFLAGS",
    "PYTEST_CURRENT_TEST",
];
/// How long a test may take before anything is known about it.
pub const FIRST_RUN: Limits =
    Limits { cpu: Duration::from_secs(1500), idle: Duration::from_secs(1500), ..Limits::NONE };

/// What the unmutated build showed. It is kept beside that build.
#[derive(Serialize, Deserialize)]
pub struct Plain {
    key: String,
    pub build: Vec<Invocation>,
    pub is_exact: bool,
    pub duration: Duration,
    pub compiles: Vec<Compile>,
    pub tests: Vec<Test>,
    /// Whether the tests' commands compile things themselves, as `make check` does.
    tests_compile: bool,
}

pub struct Workspace {
    pub root: PathBuf,
    pub store: PathBuf,
    pub snapshot: Snapshot,
    pub subject: Subject,
    /// Names all that the builds depend on: files, commands, compilers and environment.
    pub key: String,
    /// The same without the files.
    pub setup_key: String,
    pub jobs: usize,
    plan: Plan,
    named_tests: Vec<Test>,
    compilers: Compilers,
    sandbox: Config,
}

/// A path as it is shown to the user.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

impl Workspace {
    /// Looks at the project, and builds nothing yet.
    pub fn open(root: &Path, store: &Path, options: &Options, jobs: usize) -> Result<Self> {
        let (subject, store) = (options.subject.clone(), store.canonicalize()?);
        let home = store.join("private-copies/base");
        if store.to_str().is_none_or(|path| path.contains(':')) {
            let failure = Failure::usage(format!("cannot build under {}", store.display()))
                .detail("a path on the PATH must be UTF-8, with no colon");
            return Err(failure.help("put the store elsewhere with --store DIR").into());
        }
        let snapshot = Snapshot::take(root, &store, &scope::globs(&subject.ignore, "--ignore")?)?;
        let mut compilers = Compilers::on_path();
        let project = Project { root, tree: &home.join("tree"), snapshot: &snapshot, subject: &subject };
        let plan = project.plan(&mut compilers)?;
        let named_tests: Vec<Test> = subject
            .test
            .iter()
            .map(|text| systems::command_test(text, project.command(text, &mut compilers)))
            .collect();
        let env = environment(&project, &home, &mut compilers)?;
        check_tools(&plan, &compilers)?;

        let writable = subject.writable.iter().map(|path| writable_path(root, path)).collect::<Result<_>>()?;
        let mentioned = std::env::vars_os()
            .map(|(_, value)| value.to_string_lossy().into_owned())
            .chain(subject.test.clone())
            .chain(subject.build.clone());
        let mentioned: Vec<PathBuf> = mentioned
            .flat_map(|text| {
                text.split([':', ' ', '=', '\'', '"'])
                    .map(|word| word.trim_start_matches("-I").trim_start_matches("-L").into())
                    .collect::<Vec<_>>()
            })
            .collect();
        let needed = [root.to_owned(), store.clone(), std::env::current_exe()?]
            .into_iter()
            .chain(compilers.paths().map(Path::to_owned));
        let visible = needed.chain(mentioned.into_iter().filter(|path| path.is_absolute())).collect();
        let isolation = options.execution.isolation.unwrap_or(Isolation::Namespaces);
        let sandbox =
            Config { writable, visible, share_network: subject.share_network, env, ..Config::new(home, isolation) };

        let except: Vec<PathBuf> = subject
            .cases
            .iter()
            .map(|path| root.join(path))
            .chain([root.join(settings::FILE_NAME), root.join("sievert-equivalents.toml")])
            .collect();
        let tools: Vec<_> =
            compilers.paths().map(|path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok()).collect();
        let is_incidental =
            |name: &str| INCIDENTAL.iter().any(|known| name == *known || known.len() > 2 && name.starts_with(known));
        let variables: BTreeSet<_> =
            std::env::vars_os().filter(|(name, _)| !is_incidental(&name.to_string_lossy())).collect();
        let has_own_tests = subject.program.is_some();
        let facts = (
            env!("CARGO_PKG_VERSION"),
            &plan,
            &named_tests,
            has_own_tests,
            tools,
            variables,
            &sandbox.writable,
            subject.share_network,
        );
        let setup_key = blake3::hash(format!("{facts:?}").as_bytes()).to_string();
        let key = blake3::hash(format!("{setup_key}{}", snapshot.hash(&except)?).as_bytes()).to_string();
        Ok(Self {
            root: root.to_owned(),
            store,
            snapshot,
            subject,
            key,
            setup_key,
            jobs,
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
        self.home().join("tree")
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
            crate::process::interrupt::check()?;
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

    pub fn instructions(&self, plain: &Plain) -> Instructions {
        let relaxed =
            plain.compiles.iter().flat_map(|compile| &compile.sources).map(|(path, _)| path.clone()).collect();
        Instructions { root: self.root.clone(), store: self.store.clone(), relaxed, ..Instructions::default() }
    }

    /// The unmutated build, kept as "plain". It is made again only if the project has changed.
    pub fn plain(&self, events: Events) -> Result<Plain> {
        let record = self.kept("plain.json");
        let known = fs::read(&record).ok().and_then(|json| serde_json::from_slice::<Plain>(&json).ok());
        if let Some(plain) = known.filter(|plain| plain.key == self.key && self.kept("plain").exists()) {
            self.refresh_shims("plain")?;
            return Ok(plain);
        }
        files::remove(&record)?;
        files::remove(&self.store.join("private-copies"))?;
        files::remove(&self.logs())?;
        self.snapshot.copy_to(&self.tree())?;
        self.compilers.write_shims(self.home(), self.home())?;
        Instructions { root: self.root.clone(), store: self.store.clone(), ..Instructions::default() }
            .write(self.home())?;
        let plain = self.build_plain(events)?;
        self.instructions(&plain).write(self.home())?;
        fs::rename(self.home(), self.kept("plain"))?;
        fs::write(record, serde_json::to_vec(&plain)?)?;
        Ok(plain)
    }

    /// A kept build may be older than the place of Sievert's own binary.
    pub fn refresh_shims(&self, name: &str) -> Result<()> {
        self.compilers.write_shims(&self.kept(name), self.home())
    }

    /// Moves the unmutated build to `home` while `work` reads it there.
    pub fn with_plain_at_home<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        files::remove(self.home())?;
        fs::rename(self.kept("plain"), self.home())?;
        let result = work();
        fs::rename(self.home(), self.kept("plain"))?;
        result
    }

    fn build_plain(&self, events: Events) -> Result<Plain> {
        let (mut builder, tree) = (self.builder()?, self.tree());
        if !self.plan.configure.is_empty() {
            let from = self
                .plan
                .options_from
                .as_ref()
                .map(|folder| format!(", with the options of {}", folder.join("").display()));
            events(Event::Stage(format!(
                "Configuring a private copy ({}{})",
                self.plan.system,
                from.unwrap_or_default()
            )));
        }
        for step in &self.plan.configure {
            builder.require(step, "configure", "does not configure")?;
        }
        builder.compiles.clear();

        events(Event::Stage("Building".into()));
        let started = Instant::now();
        let is_open = self.subject.configure.is_some() && self.subject.build.is_none();
        let build = if is_open { systems::build_after_configure(&tree) } else { self.plan.build.clone() };
        for step in &build {
            builder.require(&self.in_parallel(step), "build", "does not build")?;
        }
        let duration = started.elapsed();

        let is_listed = self.named_tests.is_empty() && self.subject.program.is_none();
        let mut tests = if is_listed { systems::list_tests(&tree, &mut builder)? } else { self.named_tests.clone() };
        let mut names = HashSet::new();
        for test in &mut tests {
            let name = test.name.clone();
            test.name = (1..)
                .map(|count| if count == 1 { name.clone() } else { format!("{name}#{count}") })
                .find(|name| names.insert(name.clone()))
                .unwrap_or(name);
        }
        let before = builder.compiles.len();
        self.build_test_programs(&mut builder, &tests)?;
        let mut compiles = std::mem::take(&mut builder.compiles);
        let tests_compile = compiles.len() > before;
        // A `configure` inside the build command leaves calls whose sources are gone.
        compiles.retain(|compile| compile.sources.iter().all(|(path, _)| path.exists()));
        Ok(Plain {
            key: self.key.clone(),
            build,
            is_exact: self.plan.is_exact,
            duration,
            compiles,
            tests,
            tests_compile,
        })
    }

    pub fn in_parallel(&self, step: &Invocation) -> Invocation {
        let mut step = step.clone();
        step.env.extend(self.plan.is_exact.then(|| ("MAKEFLAGS".to_owned(), Some(format!("-j{}", self.jobs)))));
        step
    }

    /// A command such as `make check` builds its programs when it runs. It is run once here, so that they are not built
    /// again for every mutant.
    fn build_test_programs(&self, builder: &mut Builder, tests: &[Test]) -> Result<()> {
        let is_program = |test: &&Test| {
            test.step.invocation.argv[0] != "/bin/sh"
                && files::starts_with(&self.tree().join(&test.step.invocation.argv[0]), &[files::ELF])
        };
        let is_command =
            |test: &&Test| !self.named_tests.is_empty() || test.step.invocation.display().starts_with("make ");
        let commands: Vec<&Test> = tests.iter().filter(is_command).filter(|test| !is_program(test)).collect();
        if commands.is_empty() {
            return Ok(());
        }
        builder.trial(&self.tree(), |builder| {
            commands.iter().try_for_each(|test| builder.run(&test.step.invocation, FIRST_RUN, false).map(drop))
        })
    }

    /// Brings the copy at `home` up to date after its sources were edited. Returns the output of a step that failed.
    pub fn rebuild(
        &self,
        plain: &Plain,
        builder: &mut Builder,
        before_tests: impl FnOnce(&mut Builder) -> Result<()>,
    ) -> Result<Option<String>> {
        for step in &plain.build {
            let built = builder.run(&self.in_parallel(step), Limits::NONE, false)?;
            if !built.succeeded() {
                return Ok(Some(built.text()));
            }
        }
        before_tests(builder)?;
        if plain.tests_compile {
            self.build_test_programs(builder, &plain.tests)?;
        }
        Ok(None)
    }
}

/// The changes to the environment that every command in the copy gets.
fn environment(project: &Project, home: &Path, compilers: &mut Compilers) -> Result<Vec<(String, Option<String>)>> {
    let mut env: Vec<(String, Option<String>)> = Vec::new();
    for (name, value) in
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
    {
        let new = match name.as_str() {
            "CC" | "CXX" => compilers.intercept(&value),
            "PATH" => format!("{}:{value}", shims::folder(home).display()),
            "LD_LIBRARY_PATH" => project.redirect(&value),
            _ => continue,
        };
        env.push((name, Some(new)));
    }
    // A cache hit would hide a compile, and an outer make's job server is out of reach.
    env.push(("CCACHE_DISABLE".into(), Some("1".into())));
    env.extend(["MAKEFLAGS", "MAKELEVEL", "MFLAGS"].map(|name| (name.to_owned(), None)));
    Ok(env)
}

fn check_tools(plan: &Plan, compilers: &Compilers) -> Result<(), Failure> {
    let missing = |what: &str, package: &str| {
        Failure::usage(format!("cannot find {what}")).help(format!("install it with `sudo apt-get install {package}`"))
    };
    if compilers.c_compiler().is_none() {
        return Err(missing("a C compiler: none of cc, gcc and clang is on the PATH", "build-essential"));
    }
    let absent = plan.tools.iter().find(|(program, _)| shims::find_program(program).is_none());
    absent.map_or(Ok(()), |(program, package)| {
        Err(missing(&format!("`{program}`, which a {} project needs", plan.system), package))
    })
}

/// A file that does not exist yet is created, since only what exists can be opened up.
fn writable_path(root: &Path, path: &Path) -> Result<PathBuf> {
    let path = root.join(path);
    let created = if path.exists() { Ok(()) } else { fs::File::create(&path).map(drop) };
    let wrong = |error| {
        Failure::usage(format!("cannot make {} writable: {error}", path.display()))
            .help("give --writable a file or a folder that exists")
    };
    Ok(created.and_then(|()| path.canonicalize()).map_err(wrong)?)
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
