//! The project's own build of the private copy: made once, and brought up to date after edits.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::event::{Event, Events};
use sievert_model::test::{Invocation, Test};
use sievert_sys::run::Limits;
use sievert_sys::tripwire::Tripwire;
use sievert_sys::{files, interrupt};

use crate::builder::Builder;
use crate::compile::{Compile, Product};
use crate::naming::is_about_tests;
use crate::workspace::{COPIES, PLAIN, Workspace};
use crate::wrapper::Instructions;
use crate::{compile_memory, keys, profile, snapshot, systems};

/// How long a test may take before anything is known about it.
pub const FIRST_RUN: Limits =
    Limits { cpu: Duration::from_secs(1500), idle: Duration::from_secs(1500), ..Limits::NONE };

/// Commands that start no other program.
const NEVER_COMPILE: [&str; 12] =
    ["echo", "printf", "true", "false", "test", "[", "cat", "cmp", "diff", "grep", "sleep", "exit"];

/// Beside the kept builds: the [`Plain`] record. It is there only while it is true of the build.
const RECORD: &str = "plain.json";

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
    /// How long a build from nothing takes.
    pub duration: Duration,
    pub compiles: Vec<Compile>,
    pub tests: Vec<Test>,
    /// Whether the tests' commands compile things themselves, as `make check` does.
    pub tests_compile: bool,
    /// The state of the repositories when it was built.
    git_state: String,
    /// Whether what it built may depend on that state.
    asks_git: bool,
}

impl Workspace {
    /// The instructions for the compilers' wrapper that every build of mutants starts from.
    pub fn instructions(&self, plain: &Plain) -> Instructions {
        let relaxed = plain.compiles.iter().flat_map(Compile::source_paths).cloned().collect();
        Instructions { relaxed, ..self.instructions_to_only_log() }
    }

    /// The unmutated project is built with its own flags, warnings and all.
    fn instructions_to_only_log(&self) -> Instructions {
        Instructions { root: self.root.clone(), store: self.store.clone(), ..Instructions::default() }
    }

    /// The unmutated build, kept as "plain". It is made again only if the project has changed.
    pub fn plain(&mut self, events: Events) -> Result<Plain> {
        let plain = self.bring_plain_up_to_date(events)?;
        if plain.asks_git {
            self.key = keys::with_git_state(&self.key, &self.git_state)?;
        }
        Ok(plain)
    }

    fn bring_plain_up_to_date(&self, events: Events) -> Result<Plain> {
        let mut earlier = self.earlier_build();
        if let Some(plain) = &mut earlier {
            self.refresh_surroundings(plain, events)?;
        }
        if let Some(plain) = earlier.take_if(|plain| plain.checksums == self.checksums) {
            tracing::info!("no file has changed, so the kept build is used");
            return Ok(plain);
        }
        files::remove(&self.kept(RECORD))?;
        files::remove(&self.logs())?;
        let updated = match earlier {
            Some(earlier) => self.update(earlier, events)?,
            None => None,
        };
        let plain = match updated {
            Some(plain) => plain,
            None => self.build_afresh(events).map_err(|error| self.explain_failed_build(error))?,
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
            files::remove(&self.kept(RECORD))?;
            self.with_plain_at_home(|| self.refresh_repositories(events))?;
            plain.git_state.clone_from(&self.git_state);
            self.write_record(plain)?;
        }
        Ok(())
    }

    /// Builds only what edits to code call for. `None` if that might not give what a fresh build would.
    fn update(&self, old: Plain, events: Events) -> Result<Option<Plain>> {
        let is_edited = |path: &&String| old.checksums.get(*path) != self.checksums.get(*path);
        let edited: BTreeSet<String> = self.checksums.keys().filter(is_edited).cloned().collect();
        if let Some(obstacle) = self.obstacle_to_update(&old, &edited) {
            tracing::info!("building afresh: {obstacle}");
            return Ok(None);
        }
        tracing::info!("updating the kept build for {} edited files", edited.len());
        files::remove(self.home())?;
        fs::rename(self.kept(PLAIN), self.home())?;
        self.write_changed(edited.iter().map(|path| Ok((self.tree().join(path), fs::read(self.root.join(path))?))))?;
        self.check_copied(edited.iter())?;
        self.instructions_to_only_log().write(self.home())?;

        let built = self.build(self.builder()?, self.watch_git(), events);
        interrupt::check()?;
        let Ok(built) = built else {
            tracing::info!("building afresh: the update has failed");
            return Ok(None);
        };
        if !built.compiles.iter().all(|compile| old.compiles.contains(compile)) {
            tracing::info!("building afresh: the update has called a compiler in a new way");
            return Ok(None);
        }
        // An update shows only a part of the build, so what describes the whole comes from the old record.
        Ok(Some(Plain {
            edited: edited.into_iter().chain(old.edited).collect(),
            duration: old.duration,
            compiles: old.compiles,
            tests: if built.tests.is_empty() { old.tests } else { built.tests },
            tests_compile: old.tests_compile,
            asks_git: old.asks_git || built.asks_git,
            ..built
        }))
    }

    /// Why the `old` build cannot be trusted to follow the `edited` files.
    fn obstacle_to_update(&self, old: &Plain, edited: &BTreeSet<String>) -> Option<String> {
        if !old.is_exact {
            return Some("the build may not know all its dependencies".into());
        }
        if !old.checksums.keys().eq(self.checksums.keys()) {
            return Some("files have come or gone".into());
        }
        for path in edited {
            if !snapshot::is_code(path.as_ref()) || self.root.join(path).is_symlink() {
                return Some(format!("{path} has changed, and is no plain source"));
            }
            // An edit is written into the copy's file, which keeps its mode. Its owner may always read and write it.
            let mode_in = |root: &Path| fs::metadata(root.join(path)).ok().map(|metadata| metadata.mode() | 0o600);
            if mode_in(&self.root) != mode_in(&self.kept_tree(PLAIN)) {
                return Some(format!("the mode of {path} has changed"));
            }
        }
        None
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

    fn build_afresh(&self, events: Events) -> Result<Plain> {
        files::remove(&self.store.join(COPIES))?;
        self.replica.write(&self.snapshot, &self.top(), events)?;
        self.check_copied(self.checksums.keys())?;
        self.compilers.write_shims(self.home(), self.home())?;
        self.instructions_to_only_log().write(self.home())?;
        let git = self.watch_git();
        let mut builder = self.builder()?;
        if !self.plan.configure.is_empty() {
            events(Event::Stage(self.title_of_configuring()));
        }
        for step in &self.plan.configure {
            builder.require(step, "configure", "does not configure")?;
        }
        // What has been compiled so far are the probes of `configure`.
        builder.compiles.clear();
        self.build(builder, git, events)
    }

    fn title_of_configuring(&self) -> String {
        let system = &self.plan.system;
        let Some(folder) = &self.plan.options_from else { return format!("Configuring a private copy ({system})") };
        let with_slash = folder.join("");
        format!("Configuring a private copy ({system}, with the options of {})", with_slash.display())
    }

    /// Builds the configured copy at `home`, and lists its tests.
    fn build(&self, mut builder: Builder, git: Option<Tripwire>, events: Events) -> Result<Plain> {
        let tree = self.tree();
        events(Event::Stage("Building".into()));
        let started = Instant::now();
        let steps = self.build_steps();
        for step in &steps {
            let step = if systems::is_exact(&tree) { self.in_parallel(step) } else { step.clone() };
            builder.require(&step, "build", "does not build")?;
        }
        let duration = started.elapsed();
        let has_asked_git = git.is_none_or(|git| git.has_fired());

        let tests = self.find_tests(&mut builder, events)?;
        let compiles_before_tests = builder.compiles.len();
        self.build_test_programs(&mut builder, &tests, &[])?;
        let mut compiles = std::mem::take(&mut builder.compiles);
        let tests_compile = compiles.len() > compiles_before_tests;
        // A `configure` inside the build command leaves calls whose sources are gone.
        compiles.retain(|compile| compile.source_paths().all(|path| path.exists()));
        Ok(Plain {
            setup_key: self.setup_key.clone(),
            checksums: self.checksums.clone(),
            edited: BTreeSet::new(),
            build: steps,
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
        step
    }

    /// The tests that the user has named, or else those that the build system lists.
    fn find_tests(&self, builder: &mut Builder, events: Events) -> Result<Vec<Test>> {
        let mut tests = self.named_tests.clone();
        if tests.is_empty() && self.subject.program.is_none() {
            if let Some(note) = &self.plan.choices.note {
                events(Event::Note(note.clone()));
            }
            let folder: PathBuf = self.tree().join(&self.plan.folder).components().collect();
            tests = systems::list_tests(&folder, &self.plan.choices, builder)?;
            if tests.is_empty() {
                tests.extend(lone_test_program(&builder.compiles, &self.tree()));
            }
        }
        make_names_unique(&mut tests);
        Ok(tests)
    }

    /// A command such as `make check` builds its programs when it runs. It is run once here, so that they are not built
    /// again for every mutant. Each of `variables` is set to 1 for it.
    fn build_test_programs(&self, builder: &mut Builder, tests: &[Test], variables: &[&str]) -> Result<()> {
        let mut commands: Vec<&Invocation> = tests.iter().map(|test| &test.step.invocation).collect();
        commands.retain(|command| self.may_compile(command));
        if commands.is_empty() {
            return Ok(());
        }
        builder.trial(&self.top(), |builder| {
            for command in commands {
                let mut command = command.clone();
                command.env.extend(variables.iter().map(|name| (name.to_string(), Some("1".to_owned()))));
                builder.run(&command, FIRST_RUN, false)?;
            }
            Ok(())
        })
    }

    /// Whether the command of a test is one of the user's or a call of make, and not simply a compiled program.
    fn may_compile(&self, command: &Invocation) -> bool {
        if self.named_tests.is_empty() && !command.display().starts_with("make ") {
            return false;
        }
        let is_harmless = |program: &str| {
            let is_built = program.contains('/') && files::starts_with(&command.folder.join(program), &[files::ELF]);
            NEVER_COMPILE.contains(&program) || (is_built && !program.starts_with('/'))
        };
        match command.argv.as_slice() {
            [shell, _, script] if shell == "/bin/sh" => !programs_of(script).all(is_harmless),
            argv => !files::starts_with(&self.tree().join(&argv[0]), &[files::ELF]),
        }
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

/// The first word of each command in a line for the shell. Quotes are not heeded, so it may list words that are none.
fn programs_of(script: &str) -> impl Iterator<Item = &str> {
    let commands = script.split([';', '&', '|', '(', ')', '`', '\n']);
    commands.filter_map(|command| command.split_whitespace().next())
}

/// The test that runs the program which is named as a test, if the build makes exactly one such.
fn lone_test_program(compiles: &[Compile], tree: &Path) -> Option<Test> {
    let links = compiles.iter().filter(|compile| compile.product == Product::Program);
    let mut programs: BTreeSet<PathBuf> = links.flat_map(Compile::outputs).collect();
    programs
        .retain(|path| path.exists() && path.file_name().is_some_and(|name| is_about_tests(&name.to_string_lossy())));
    if programs.len() != 1 {
        return None;
    }
    let command = format!("./{}", programs.first()?.strip_prefix(tree).ok()?.to_str()?);
    Some(systems::command_test(&command, Invocation::new([&command], tree)))
}

/// The second test that is called `name` becomes `name#2`, and so on.
fn make_names_unique(tests: &mut [Test]) {
    let mut taken = HashSet::new();
    for test in tests {
        let given = test.name.clone();
        let mut count = 1;
        while !taken.insert(test.name.clone()) {
            count += 1;
            test.name = format!("{given}#{count}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_that_share_a_name_are_numbered() {
        let mut tests = ["a", "a#2", "a", "b", "a"].map(|name| systems::command_test(name, Invocation::default()));
        make_names_unique(&mut tests);
        assert_eq!(tests.map(|test| test.name), ["a", "a#2", "a#3", "b", "a#4"]);
    }
}
