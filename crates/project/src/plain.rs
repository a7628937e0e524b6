//! The project's own build of the private copy: made once, and brought up to date after edits.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::builder::Builder;
use super::compile::Compile;
use super::workspace::Workspace;
use super::wrapper::Instructions;
use super::{snapshot, systems};
use sievert_model::event::{Event, Events};
use sievert_model::test::{Invocation, Test};
use sievert_sys::run::Limits;
use sievert_sys::tripwire::Tripwire;
use sievert_sys::{files, interrupt};

/// How long a test may take before anything is known about it.
pub const FIRST_RUN: Limits =
    Limits { cpu: Duration::from_secs(1500), idle: Duration::from_secs(1500), ..Limits::NONE };

/// What the unmutated build showed. It is kept beside that build.
#[derive(Serialize, Deserialize)]
pub struct Plain {
    setup_key: String,
    /// By path: the project's files.
    checksums: BTreeMap<String, u64>,
    /// The files that have been edited since the copy was made.
    pub edited: BTreeSet<String>,
    pub build: Vec<Invocation>,
    pub is_exact: bool,
    pub duration: Duration,
    pub compiles: Vec<Compile>,
    pub tests: Vec<Test>,
    /// Whether the tests' commands compile things themselves, as `make check` does.
    tests_compile: bool,
    /// The state of the repositories when it was built.
    git_state: String,
    /// Whether what it built may depend on that state.
    asks_git: bool,
}

impl Workspace {
    pub fn instructions(&self, plain: &Plain) -> Instructions {
        let relaxed =
            plain.compiles.iter().flat_map(|compile| &compile.sources).map(|(path, _)| path.clone()).collect();
        Instructions { root: self.root.clone(), store: self.store.clone(), relaxed, ..Instructions::default() }
    }

    /// The unmutated build, kept as "plain". It is made again only if the project has changed.
    pub fn plain(&mut self, events: Events) -> Result<Plain> {
        let plain = self.bring_plain_up_to_date(events)?;
        if plain.asks_git {
            self.key = blake3::hash(format!("{}{}", self.key, self.git_state).as_bytes()).to_string();
        }
        Ok(plain)
    }

    fn bring_plain_up_to_date(&self, events: Events) -> Result<Plain> {
        let record = self.kept("plain.json");
        // Without a readable record, the project is built afresh.
        let known = fs::read(&record).ok().and_then(|json| serde_json::from_slice::<Plain>(&json).ok());
        let mut known = known.filter(|plain| plain.setup_key == self.setup_key && self.kept("plain").exists());
        known.take_if(|plain| plain.asks_git && plain.git_state != self.git_state);
        if let Some(plain) = &mut known {
            self.refresh_shims("plain")?;
            if plain.git_state != self.git_state {
                files::remove(&record)?;
                self.with_plain_at_home(|| self.refresh_repositories(events))?;
                plain.git_state.clone_from(&self.git_state);
                fs::write(&record, serde_json::to_vec(plain)?)?;
            }
        }
        if let Some(plain) = known.take_if(|plain| plain.checksums == self.checksums) {
            return Ok(plain);
        }
        files::remove(&record)?;
        files::remove(&self.logs())?;
        let plain = match known.map(|plain| self.update(plain, events)).transpose()?.flatten() {
            Some(plain) => plain,
            None => self.build_afresh(events).map_err(|error| self.explain_failed_build(error))?,
        };
        self.instructions(&plain).write(self.home())?;
        fs::rename(self.home(), self.kept("plain"))?;
        fs::write(record, serde_json::to_vec(&plain)?)?;
        Ok(plain)
    }

    /// Builds only what edits to code call for. `None` if that might not give what a fresh build would.
    fn update(&self, old: Plain, events: Events) -> Result<Option<Plain>> {
        let pairs = old.checksums.iter().zip(&self.checksums);
        let edited: BTreeSet<&String> = pairs.filter(|(old, new)| old != new).map(|(_, (path, _))| path).collect();
        let is_source = |path: &&String| snapshot::is_code(path.as_ref()) && !self.root.join(path).is_symlink();
        // An edit is written into the copy's file, which keeps its mode.
        let has_same_mode = |path: &&String| {
            let mode = |root: &Path| fs::metadata(root.join(path)).ok().map(|metadata| metadata.mode() | 0o600);
            mode(&self.root) == mode(&self.kept_tree("plain"))
        };
        if !edited.iter().all(has_same_mode) {
            return Ok(None);
        }
        if !old.is_exact || !old.checksums.keys().eq(self.checksums.keys()) || !edited.iter().all(is_source) {
            return Ok(None);
        }
        files::remove(self.home())?;
        fs::rename(self.kept("plain"), self.home())?;
        self.write_changed(edited.iter().map(|path| Ok((self.tree().join(path), fs::read(self.root.join(path))?))))?;
        self.check_copied(edited.iter().copied())?;
        Instructions { relaxed: BTreeSet::new(), ..self.instructions(&old) }.write(self.home())?;
        let built = self.build(self.builder()?, self.watch_git(), events);
        interrupt::check()?;
        let edited = edited.into_iter().chain(&old.edited).cloned().collect();
        let built = built.ok().filter(|built| built.compiles.iter().all(|compile| old.compiles.contains(compile)));
        let Plain { duration, compiles, tests_compile, asks_git, .. } = old;
        Ok(built.map(|built| Plain {
            edited,
            duration,
            compiles,
            tests_compile,
            asks_git: asks_git || built.asks_git,
            ..built
        }))
    }

    /// A source that was saved between its checksum and its copy would later pass for one that the build wrote.
    fn check_copied<'a>(&self, paths: impl Iterator<Item = &'a String>) -> Result<()> {
        let is_source = |path: &Path| snapshot::is_code(path) || crate::profile::is_claimed(&self.packs, path);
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

    fn build_afresh(&self, events: Events) -> Result<Plain> {
        files::remove(&self.store.join("private-copies"))?;
        self.replica.write(&self.snapshot, &self.top(), events)?;
        self.check_copied(self.checksums.keys())?;
        self.compilers.write_shims(self.home(), self.home())?;
        Instructions { root: self.root.clone(), store: self.store.clone(), ..Instructions::default() }
            .write(self.home())?;
        let git = self.watch_git();
        let mut builder = self.builder()?;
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
        self.build(builder, git, events)
    }

    fn build(&self, mut builder: Builder, git: Option<Tripwire>, events: Events) -> Result<Plain> {
        let tree = self.tree();
        events(Event::Stage("Building".into()));
        let started = Instant::now();
        let is_open = self.subject.configure.is_some() && self.subject.build.is_none();
        let build =
            if is_open { systems::build_after_configure(&tree, &self.plan.choices) } else { self.plan.build.clone() };
        for step in &build {
            builder.require(&self.in_parallel(step, systems::is_exact(&tree)), "build", "does not build")?;
        }
        let duration = started.elapsed();
        let has_asked_git = git.is_none_or(|git| git.has_fired());

        let is_listed = self.named_tests.is_empty() && self.subject.program.is_none();
        if let (true, Some(note)) = (is_listed, &self.plan.choices.note) {
            events(Event::Note(note.clone()));
        }
        let mut tests = if is_listed {
            systems::list_tests(&tree, &self.plan.choices, &mut builder)?
        } else {
            self.named_tests.clone()
        };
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
            setup_key: self.setup_key.clone(),
            checksums: self.checksums.clone(),
            edited: BTreeSet::new(),
            build,
            is_exact: systems::is_exact(&tree),
            duration,
            compiles,
            tests,
            tests_compile,
            git_state: self.git_state.clone(),
            // What the tests' commands build is not watched.
            asks_git: !self.git_state.is_empty() && (has_asked_git || tests_compile),
        })
    }

    fn in_parallel(&self, step: &Invocation, is_safe: bool) -> Invocation {
        let mut step = step.clone();
        step.env.extend(is_safe.then(|| ("MAKEFLAGS".to_owned(), Some(format!("-j{}", self.jobs)))));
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
        builder.trial(&self.top(), |builder| {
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
            let built = builder.run(&self.in_parallel(step, plain.is_exact), Limits::NONE, false)?;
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
