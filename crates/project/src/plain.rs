//! The project's own build of the private copy: made once, and brought up to date after edits.

mod ninja;
pub(crate) mod run_by_build;
pub(crate) mod sketch;
mod test_list;
mod test_switches;
mod update;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::event::{Event, Events};
use sievert_model::failure::{Failure, FailureKind};
use sievert_model::test::{Invocation, Test};
use sievert_sys::files;
use sievert_sys::run::Limits;
use sievert_sys::tripwire::Tripwire;

use crate::builder::Builder;
use crate::compile::Compile;
use crate::workspace::{COPIES, PLAIN, Workspace};
use crate::wrapper::Instructions;
use crate::{compile_memory, keys, profile, snapshot, systems};

/// How long a test may take before anything is known about it.
pub const FIRST_RUN: Limits =
    Limits { cpu: Duration::from_secs(1500), idle: Duration::from_secs(1500), ..Limits::NONE };

/// Beside the kept builds: the [`Plain`] record. It is there only while it is true of the build.
const RECORD: &str = "plain.json";

/// Whether the unmutated build may depart from the project's own way, to save time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortcuts {
    /// It may be only a [sketch], and CMake may generate for Ninja in place of make.
    Allowed,
    None,
}

/// What the unmutated build showed. It is kept beside that build.
#[derive(Serialize, Deserialize)]
pub struct Plain {
    setup_key: String,
    /// By path: the project's files.
    checksums: BTreeMap<String, u64>,
    /// The files that have been edited since the copy was made.
    pub edited: BTreeSet<String>,
    /// The commands that build it once it is configured.
    pub build: Vec<Invocation>,
    /// Whether the build knows every dependency, as one of CMake or Meson does.
    pub is_exact: bool,
    /// Whether Ninja builds it, where the project's own way is make.
    pub is_by_ninja: bool,
    /// How long a build from nothing takes. `None` while it is only a sketch.
    duration: Mutex<Option<Duration>>,
    pub compiles: Vec<Compile>,
    pub tests: Vec<Test>,
    /// The test programs that the build itself runs. Later builds leave that out, since they are among `tests`.
    muted: BTreeSet<PathBuf>,
    /// Whether the tests' commands compile things themselves, as `make check` does.
    pub tests_compile: bool,
    /// The state of the repositories when it was built.
    git_state: String,
    /// Whether what it built may depend on that state.
    asks_git: bool,
}

/// Whether `error` says that the unmutated project does not build, or fails its tests.
pub fn is_projects_failure(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Failure>().is_some_and(|failure| failure.kind == FailureKind::Baseline)
}

impl Plain {
    /// Whether its objects and programs are only placeholders. [`Workspace::complete_plain`] makes them real.
    pub fn is_sketch(&self) -> bool {
        self.duration.lock().expect("no thread panicked").is_none()
    }

    /// How long a build from nothing takes. It is zero for a sketch.
    pub fn duration(&self) -> Duration {
        self.duration.lock().expect("no thread panicked").unwrap_or_default()
    }
}

impl Workspace {
    /// The instructions for the compilers' wrapper that every build of mutants starts from.
    pub fn instructions(&self, plain: &Plain) -> Instructions {
        let relaxed = plain.compiles.iter().flat_map(Compile::source_paths).cloned().collect();
        Instructions { relaxed, muted: plain.muted.clone(), ..self.instructions_to_only_log() }
    }

    /// The unmutated project is built with its own flags, warnings and all.
    fn instructions_to_only_log(&self) -> Instructions {
        Instructions { root: self.root.clone(), store: self.store.clone(), ..Instructions::default() }
    }

    /// The unmutated build, kept as "plain". It is made again only if the project has changed.
    pub fn plain(&mut self, shortcuts: Shortcuts, events: Events) -> Result<Plain> {
        let mut plain = self.bring_plain_up_to_date(shortcuts, events)?;
        if shortcuts == Shortcuts::None {
            match self.complete_plain(&plain, events) {
                Err(error) if plain.is_by_ninja && is_projects_failure(&error) => {
                    plain = self.bring_plain_up_to_date(shortcuts, events)?;
                }
                completed => completed?,
            }
        }
        if plain.asks_git {
            self.key = keys::with_git_state(&self.key, &self.git_state)?;
        }
        Ok(plain)
    }

    /// Has the next call of [`Workspace::plain`] build afresh.
    pub fn forget_plain(&self) -> Result<()> {
        files::remove(&self.kept(RECORD))
    }

    fn bring_plain_up_to_date(&self, shortcuts: Shortcuts, events: Events) -> Result<Plain> {
        let mut earlier = self.earlier_build();
        if let Some(plain) = &mut earlier {
            self.refresh_surroundings(plain, events)?;
        }
        if let Some(plain) = earlier.take_if(|plain| plain.checksums == self.checksums) {
            tracing::info!("no file has changed, so the kept build is used");
            return Ok(plain);
        }
        self.forget_plain()?;
        files::remove(&self.logs())?;
        let updated = match earlier {
            Some(earlier) => self.update(earlier, events)?,
            None => None,
        };
        let plain = match updated {
            Some(plain) => plain,
            None => self.build_afresh(shortcuts, events).map_err(|error| self.explain_failed_build(error))?,
        };
        self.instructions(&plain).write(self.home())?;
        fs::rename(self.home(), self.kept(PLAIN))?;
        self.write_record(&plain)?;
        Ok(plain)
    }

    /// The record of the kept build, if at most the project's files have changed since.
    fn earlier_build(&self) -> Option<Plain> {
        // Without a readable record, the project is built afresh.
        let plain: Plain = serde_json::from_slice(&fs::read(self.kept(RECORD)).ok()?).ok()?;
        if plain.setup_key != self.setup_key {
            tracing::info!("building afresh: the commands, the compilers or the environment have changed");
            return None;
        }
        if plain.asks_git && plain.git_state != self.git_state {
            tracing::info!("building afresh: the build asks git, and the repository has changed");
            return None;
        }
        self.kept(PLAIN).exists().then_some(plain)
    }

    fn write_record(&self, plain: &Plain) -> Result<()> {
        Ok(fs::write(self.kept(RECORD), serde_json::to_vec(plain)?)?)
    }

    /// Brings up to date what the kept copy holds besides the project's files: its shims and its git folders.
    fn refresh_surroundings(&self, plain: &mut Plain, events: Events) -> Result<()> {
        self.refresh_shims(PLAIN)?;
        if plain.git_state != self.git_state {
            self.forget_plain()?;
            self.with_plain_at_home(|| self.refresh_repositories(events))?;
            plain.git_state.clone_from(&self.git_state);
            self.write_record(plain)?;
        }
        Ok(())
    }

    /// Refuses a source that was saved between its checksum and its copy. It would later pass for one that the build
    /// wrote.
    fn check_copied<'a>(&self, paths: impl Iterator<Item = &'a String>) -> Result<()> {
        let is_source = |path: &Path| snapshot::is_code(path) || profile::is_claimed(&self.packs, path);
        for path in paths.filter(|path| is_source(path.as_ref())) {
            let copy = self.tree().join(path);
            if copy.is_file() && !copy.is_symlink() && !self.is_users_text(path, &fs::read(copy)?) {
                return Err(snapshot::changed_while_copied(path.as_ref()).into());
            }
        }
        Ok(())
    }

    /// Fires when anything asks git about the copy. `None` if that cannot be told.
    fn watch_git(&self) -> Option<Tripwire> {
        Tripwire::on(&self.replica.git_heads(&self.top())).ok()
    }

    fn build_afresh(&self, shortcuts: Shortcuts, events: Events) -> Result<Plain> {
        if shortcuts == Shortcuts::Allowed
            && let Some(configure) = self.configure_for_ninja()
        {
            match self.configure_and_build(&configure, shortcuts, events) {
                Err(error) if is_projects_failure(&error) => tracing::info!("with Ninja, {error}"),
                built => return Ok(Plain { is_by_ninja: true, ..built? }),
            }
        }
        self.configure_and_build(&self.plan.configure, shortcuts, events)
    }

    fn configure_and_build(&self, configure: &[Invocation], shortcuts: Shortcuts, events: Events) -> Result<Plain> {
        files::remove(&self.store.join(COPIES))?;
        self.replica.write(&self.snapshot, &self.top(), events)?;
        self.check_copied(self.checksums.keys())?;
        self.compilers.write_shims(self.home(), self.home())?;
        self.instructions_to_only_log().write(self.home())?;
        let git = self.watch_git();
        let mut builder = self.builder()?;
        if !configure.is_empty() {
            events(Event::Stage(self.title_of_configuring()));
        }
        for step in configure {
            builder.require(step, "configure", "does not configure")?;
        }
        self.switch_tests_on(&mut builder, events)?;
        // What has been compiled so far are the probes of `configure`.
        builder.compiles.clear();

        if let Some(plan) = &self.tool {
            drop(builder);
            let started = Instant::now();
            let mut tests = (plan.tool.build)(self, events)?;
            test_list::make_names_unique(&mut tests);
            let plain = self.describe(Vec::new(), tests, git.is_none_or(|git| git.has_fired()));
            return Ok(Plain { is_exact: false, duration: Mutex::new(Some(started.elapsed())), ..plain });
        }
        events(Event::Stage("Building".into()));
        if shortcuts == Shortcuts::Allowed
            && let Some(plain) = self.sketch_or_undo(&mut builder, git.as_ref(), events)?
        {
            return Ok(plain);
        }
        self.build(&mut builder, git.as_ref(), events)
    }

    fn title_of_configuring(&self) -> String {
        let system = &self.plan.system;
        let Some(folder) = &self.plan.options_from else { return format!("Configuring a private copy ({system})") };
        let with_slash = folder.join("");
        format!("Configuring a private copy ({system}, with the options of {})", with_slash.display())
    }

    /// Builds the configured copy at `home`, and lists its tests.
    fn build(&self, builder: &mut Builder, git: Option<&Tripwire>, events: Events) -> Result<Plain> {
        self.instructions_to_only_log().write(self.home())?;
        let duration = self.require_build(builder)?;
        let has_asked_git = git.is_none_or(Tripwire::has_fired);
        let run_by_build = self.find_tests_run_by_build(builder)?;

        let mut tests = self.find_tests(builder, events)?;
        run_by_build.add_to(&mut tests, &self.tree());
        let compiles_before_tests = builder.compiles.len();
        self.build_test_programs(builder, &tests, &[])?;
        let tests_compile = builder.compiles.len() > compiles_before_tests;

        // What the tests' commands build is not watched.
        let plain = self.describe(std::mem::take(&mut builder.compiles), tests, has_asked_git || tests_compile);
        Ok(Plain {
            build: run_by_build.leave_out_of(plain.build, self.home()),
            duration: Mutex::new(Some(duration)),
            muted: run_by_build.programs(),
            tests_compile,
            ..plain
        })
    }

    /// Runs the build's steps, which must succeed. Returns how long they took.
    fn require_build(&self, builder: &mut Builder) -> Result<Duration> {
        let started = Instant::now();
        for step in self.build_steps() {
            let step = if systems::is_exact(&self.tree()) { self.in_parallel(&step) } else { step };
            builder.require(&step, "build", "does not build")?;
        }
        Ok(started.elapsed())
    }

    /// The record of a sketch.
    fn describe(&self, mut compiles: Vec<Compile>, tests: Vec<Test>, may_ask_git: bool) -> Plain {
        // A `configure` inside the build command leaves calls whose sources are gone.
        compiles.retain(|compile| compile.source_paths().all(|path| path.exists()));
        Plain {
            setup_key: self.setup_key.clone(),
            checksums: self.checksums.clone(),
            edited: BTreeSet::new(),
            build: self.build_steps(),
            is_exact: systems::is_exact(&self.tree()),
            is_by_ninja: false,
            duration: Mutex::new(None),
            compiles,
            tests,
            muted: BTreeSet::new(),
            tests_compile: false,
            git_state: self.git_state.clone(),
            asks_git: !self.git_state.is_empty() && may_ask_git,
        }
    }

    fn build_steps(&self) -> Vec<Invocation> {
        if self.subject.configure.is_some() && self.subject.build.is_none() {
            return systems::build_after_configure(&self.tree(), &self.plan.choices);
        }
        self.plan.build.clone()
    }

    /// Only for a build that knows every dependency.
    fn in_parallel(&self, step: &Invocation) -> Invocation {
        let mut step = step.clone();
        step.env.push(("MAKEFLAGS".to_owned(), Some(format!("-j{}", self.jobs))));
        step.env.push(("CMAKE_BUILD_PARALLEL_LEVEL".to_owned(), Some(self.jobs.to_string())));
        step
    }

    /// Brings the copy at `home` up to date after its sources were edited. Returns the output of a step that failed.
    pub fn rebuild(
        &self,
        plain: &Plain,
        builder: &mut Builder,
        before_tests: impl FnOnce(&mut Builder) -> Result<()>,
    ) -> Result<Option<String>> {
        compile_memory::forget(self.home())?;
        for step in &plain.build {
            let step = if plain.is_exact { self.in_parallel(step) } else { step.clone() };
            let built = builder.run(&step, Limits::NONE, false)?;
            if !built.succeeded() {
                return Ok(Some(built.text()));
            }
        }
        before_tests(builder)?;
        if plain.tests_compile {
            let can_remember = !self.sandbox.writable.iter().any(|path| compile_memory::is_of_the_system(path));
            let variables: &[&str] = if can_remember { &[compile_memory::REMEMBER] } else { &[] };
            self.build_test_programs(builder, &plain.tests, variables)?;
        }
        Ok(None)
    }
}
