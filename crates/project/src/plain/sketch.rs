//! A sketch is an unmutated build in which no compiler runs. Each compile is logged, and leaves a placeholder.
//!
//! It shows all that is needed to write the schemata, whose build is then the only real one. It is trusted only if the
//! build did nothing else that matters: any other new or changed file may have been made from a placeholder.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::event::{Event, Events};
use sievert_sys::tripwire::Tripwire;
use sievert_sys::{files, interrupt};

use super::Plain;
use crate::builder::Builder;
use crate::compile::Compile;
use crate::systems;
use crate::workspace::{PLAIN, Workspace};
use crate::wrapper::Instructions;

/// It starts as a compiled file does, and cannot be run.
const PLACEHOLDER: &[u8] = b"\x7fELF\0placeholder\n";
/// Beside the kept builds: the [`StandIn`].
const STAND_IN: &str = "stand-in.json";

/// A real build that behaves as the unmutated one would.
#[derive(Serialize, Deserialize)]
struct StandIn {
    /// The [`Workspace::key`] of what it was built from.
    key: String,
    /// The name under which it is kept.
    name: String,
}

/// The wrapper's part: writes what stands for the outputs of a compile in the copy at `home`.
pub(crate) fn write_placeholders(home: &Path, compile: &Compile) -> Result<()> {
    let mode = if compile.links() { 0o777 } else { 0o666 };
    for path in compile.outputs().filter(|path| path.starts_with(home)) {
        files::remove(&path)?;
        OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(PLACEHOLDER)?;
    }
    Ok(())
}

fn outputs_of(compiles: &[Compile]) -> BTreeSet<PathBuf> {
    compiles.iter().flat_map(Compile::outputs).collect()
}

/// Whether it is a file in which CMake, make, Ninja or Meson keeps track of the build.
fn is_bookkeeping(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_of_make = [".make", ".internal", ".ts"].iter().any(|end| name.ends_with(end));
    let is_in_cmake_files = path.components().any(|folder| folder.as_os_str() == "CMakeFiles");
    let is_of_cmake = is_in_cmake_files && (is_of_make || name == "cmake.check_cache" || name == "cmake.verify_globs");
    let is_of_meson = name.ends_with(".symbols") || name == "symbolextractor_tool_warning_printed";
    is_of_cmake || is_of_meson || name.starts_with(".ninja_")
}

impl Workspace {
    /// Sketches the build of the copy at `home`, which has just been configured. If that cannot be trusted, the copy is
    /// left as it was.
    pub(super) fn sketch_or_undo(
        &self,
        builder: &mut Builder,
        git: Option<&Tripwire>,
        events: Events,
    ) -> Result<Option<Plain>> {
        // Another build may not make again all that depends on a placeholder, and cases need the original's output.
        if !systems::is_exact(&self.tree()) || self.subject.program.is_some() {
            return Ok(None);
        }
        let saved = self.top().with_extension("saved");
        files::copy_tree(&self.top(), &saved, None)?;
        let sketch = self.sketch(builder, git, events)?;
        if sketch.is_some() {
            files::remove(&saved)?;
        } else {
            builder.compiles.clear();
            files::remove(&self.top())?;
            fs::rename(saved, self.top())?;
        }
        Ok(sketch)
    }

    /// `None` if the sketch cannot be trusted, and then the copy is spoilt.
    pub(super) fn sketch(
        &self,
        builder: &mut Builder,
        git: Option<&Tripwire>,
        events: Events,
    ) -> Result<Option<Plain>> {
        Instructions { is_sketch: true, ..self.instructions_to_only_log() }.write(self.home())?;
        let sketched = self.try_to_sketch(builder, git, events);
        interrupt::check()?;
        Ok(sketched.inspect_err(|why| tracing::info!("a sketch of the build will not do: {why:#}")).ok())
    }

    fn try_to_sketch(&self, builder: &mut Builder, git: Option<&Tripwire>, events: Events) -> Result<Plain> {
        let top = self.top();
        let before = files::list(&top)?;
        self.require_build(builder)?;
        let has_asked_git = git.is_none_or(Tripwire::has_fired);

        let placeholders = outputs_of(&builder.compiles);
        for (name, stamp) in files::list(&top)? {
            let path = top.join(&name);
            let is_archive =
                || files::starts_with(&path, &[b"!<arch>\n", b"!<thin>\n"]) && name.extension() == Some("a".as_ref());
            let is_unchanged = before.get(&name) == Some(&stamp);
            let is_harmless = stamp.is_folder() || path.is_symlink() || is_bookkeeping(&name);
            let is_known = is_unchanged || is_harmless || placeholders.contains(&path) || is_archive();
            anyhow::ensure!(is_known, "the build writes {}", name.display());
        }

        // A framework may run each program to ask for its tests.
        let programs = files::list(&top)?.into_keys().map(|name| top.join(name));
        let programs: Vec<PathBuf> =
            programs.filter(|path| !path.is_symlink() && is_placeholder_of_program(path)).collect();
        let tripwire = Tripwire::on(&programs)?;
        let tests = self.find_tests(builder, events)?;
        anyhow::ensure!(!tripwire.has_fired(), "listing the tests uses their programs");
        let may_compile = tests.iter().any(|test| self.may_compile(&test.step.invocation));
        anyhow::ensure!(!may_compile, "the tests may compile");
        Ok(self.describe(std::mem::take(&mut builder.compiles), tests, has_asked_git))
    }

    /// Makes the unmutated build a real one, if it is only a sketch. Workers may be running on another build meanwhile.
    pub fn complete_plain(&self, plain: &Plain, events: Events) -> Result<()> {
        if !plain.is_sketch() {
            return Ok(());
        }
        events(Event::Stage("Building without mutants".into()));
        self.forget_plain()?;
        // The folder `home` itself must stay, or the workers would lose what they have mounted on it.
        move_entries(&self.kept(PLAIN), self.home())?;
        for path in outputs_of(&plain.compiles).iter().filter(|path| path.starts_with(self.home())) {
            files::remove(path)?;
        }
        self.instructions_to_only_log().write(self.home())?;
        let duration = self.require_build(&mut self.builder()?).map_err(|error| self.explain_failed_build(error))?;
        self.instructions(plain).write(self.home())?;
        move_entries(self.home(), &self.kept(PLAIN))?;
        *plain.duration.lock().expect("no thread panicked") = Some(duration);
        self.write_record(plain)
    }

    /// Notes that the build kept as `name` is of the project as it is now, and behaves as the unmutated one would.
    pub fn set_stand_in(&self, name: &str) -> Result<()> {
        let stand_in = StandIn { key: self.key.clone(), name: name.to_owned() };
        Ok(fs::write(self.kept(STAND_IN), serde_json::to_vec(&stand_in)?)?)
    }

    pub fn forget_stand_in(&self) -> Result<()> {
        files::remove(&self.kept(STAND_IN))
    }

    /// The name of a kept build that can stand in for the unmutated one of the project whose key was `key`.
    pub fn stand_in(&self, key: &str) -> Option<String> {
        let stand_in: StandIn = serde_json::from_slice(&fs::read(self.kept(STAND_IN)).ok()?).ok()?;
        (stand_in.key == key).then_some(stand_in.name)
    }
}

fn is_placeholder_of_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.len() == PLACEHOLDER.len() as u64 && found.mode() & 0o100 != 0)
}

/// Gives the folder `to` the entries of `from`, in place of its own.
fn move_entries(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(to)? {
        files::remove(&entry?.path())?;
    }
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        fs::rename(entry.path(), to.join(entry.file_name()))?;
    }
    Ok(())
}
