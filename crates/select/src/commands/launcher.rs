//! The command that CTest or Meson starts in place of a test's own. It becomes that command, with a tracer beside it.

use std::convert::Infallible;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use sievert_sys::trace::Trace;

use crate::images::Images;
use crate::traced;

/// The files by which Sievert and the launcher of one test talk.
pub struct LauncherFiles {
    scratch: PathBuf,
    name: String,
}

/// What the tool gives every test as `TMPDIR`, unless the project says otherwise.
pub(super) fn shared_temporary(scratch: &Path) -> PathBuf {
    scratch.join("tmp")
}

impl LauncherFiles {
    /// `name` tells the test's files from the others in `scratch`.
    pub fn new(scratch: &Path, name: impl ToString) -> Self {
        Self { scratch: scratch.to_owned(), name: name.to_string() }
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.scratch.join(format!("{}.{extension}", self.name))
    }

    /// A temporary folder for this test alone. Tools that number their folders in a shared one would find it changed
    /// in every run.
    pub(super) fn own_temporary(&self) -> PathBuf {
        self.file("tmp")
    }

    /// The words to put before a test's command. `temporary` becomes its `TMPDIR`.
    pub(super) fn words(&self, sievert: &Path, temporary: &Path) -> Vec<String> {
        let word = |path: &Path| path.to_string_lossy().into_owned();
        vec![word(sievert), "__launch".into(), word(&self.scratch), self.name.clone(), word(temporary)]
    }

    /// Why the test's command could not be started, if it could not.
    pub(super) fn obstacle(&self) -> Result<Option<String>> {
        let file = self.file("obstacle");
        if !file.try_exists()? {
            return Ok(None);
        }
        Ok(Some(fs::read_to_string(file)?))
    }

    /// Reads the test's trace and removes its file. `None` if there is none.
    pub(super) fn take_trace(&self) -> Result<Option<Trace>> {
        let file = self.file("trace");
        if !file.try_exists()? {
            return Ok(None);
        }
        let trace = serde_json::from_slice(&fs::read(&file)?).context("cannot read a trace")?;
        fs::remove_file(file)?;
        Ok(Some(trace))
    }

    /// The launcher's side: this process becomes the test's command, or else aborts and says why.
    pub fn launch(&self, images: &dyn Images, temporary: &Path, command: &mut Command) -> ! {
        let Err(error) = self.become_traced(images, temporary, command);
        eprintln!("{error:#}");
        // An exit status could be one that the test is expected to have. So could a crash, under Meson: hence the file.
        if let Err(error) = fs::write(self.file("obstacle"), format!("{error:#}")) {
            eprintln!("{error}");
        }
        std::process::abort()
    }

    fn become_traced(&self, images: &dyn Images, temporary: &Path, command: &mut Command) -> Result<Infallible> {
        // A `TMPDIR` that the project has chosen for the test stays.
        if std::env::var_os("TMPDIR").is_some_and(|given| given == shared_temporary(&self.scratch)) {
            fs::create_dir_all(temporary)?;
            command.env("TMPDIR", temporary);
        }
        traced::exec_probed(images, &self.file("trace"), command)
    }
}
