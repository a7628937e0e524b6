//! The command that CTest or Meson starts in place of a test's own. It becomes that command, with a tracer beside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::traced;
use sievert_sys::trace::Trace;

/// The files by which Sievert and the launcher of one test talk.
pub struct Slot {
    scratch: PathBuf,
    name: String,
}

/// What the tool gives every test as `TMPDIR`, unless the project says otherwise.
pub fn shared_temporary(scratch: &Path) -> PathBuf {
    scratch.join("tmp")
}

impl Slot {
    pub fn new(scratch: &Path, name: impl ToString) -> Self {
        Self { scratch: scratch.to_owned(), name: name.to_string() }
    }

    fn file(&self, kind: &str) -> PathBuf {
        self.scratch.join(format!("{}.{kind}", self.name))
    }

    /// Tools that number their folders in a shared temporary one would find it changed in every run.
    pub fn own_temporary(&self) -> PathBuf {
        self.file("tmp")
    }

    /// The words to put before a test's command. `temporary` becomes its `TMPDIR`.
    pub fn words(&self, sievert: &Path, temporary: &Path) -> Vec<String> {
        let words = [sievert, Path::new("__launch"), &self.scratch, Path::new(&self.name), temporary];
        words.map(|word| word.to_string_lossy().into_owned()).into()
    }

    /// Why the test's command could not be started, if it could not.
    pub fn obstacle(&self) -> Result<Option<String>> {
        let file = self.file("obstacle");
        Ok(if file.try_exists()? { Some(fs::read_to_string(file)?) } else { None })
    }

    /// `None` if there is none.
    pub fn take_trace(&self) -> Result<Option<Trace>> {
        let file = self.file("trace");
        if !file.try_exists()? {
            return Ok(None);
        }
        let trace = serde_json::from_slice(&fs::read(&file)?).context("cannot read a trace")?;
        fs::remove_file(file)?;
        Ok(Some(trace))
    }

    /// The launcher's side.
    pub fn launch(&self, temporary: &Path, command: &mut Command) -> ! {
        let Err(error) = self.become_traced(temporary, command);
        eprintln!("{error:#}");
        // An exit status could be one that the test is expected to have. So could a crash, under Meson: hence the file.
        if let Err(error) = fs::write(self.file("obstacle"), format!("{error:#}")) {
            eprintln!("{error}");
        }
        std::process::abort()
    }

    fn become_traced(&self, temporary: &Path, command: &mut Command) -> Result<std::convert::Infallible> {
        if std::env::var_os("TMPDIR").is_some_and(|given| given == shared_temporary(&self.scratch)) {
            fs::create_dir_all(temporary)?;
            command.env("TMPDIR", temporary);
        }
        traced::exec_probed(&self.file("trace"), command)
    }
}
