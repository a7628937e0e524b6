//! Stands between the project's build and its compiler: logs each call, relaxes warnings, and links the runtime.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::compile::{Compile, Product};
use super::shims;
use crate::process::sandbox::scratch_of;

#[derive(Default, Serialize, Deserialize)]
pub struct Instructions {
    pub root: PathBuf,
    pub store: PathBuf,
    /// The sources whose warnings are silenced. A `configure` script's probes are not among them, and keep their
    /// `-Werror`.
    pub relaxed: BTreeSet<PathBuf>,
    /// By source: further flags for its compiles.
    pub flags: BTreeMap<PathBuf, Vec<String>>,
    pub link_everywhere: Vec<PathBuf>,
    pub link_in_programs: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Logged {
    pub compile: Compile,
    pub succeeded: bool,
    relaxed: bool,
}

impl Logged {
    /// Whether it failed on a source that the unmutated build compiles.
    pub fn is_broken_source(&self) -> bool {
        self.relaxed && !self.succeeded
    }
}

impl Instructions {
    /// For the copy whose folder is `folder`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        Ok(fs::write(folder.join("wrapper.json"), serde_json::to_vec(self)?)?)
    }
}

fn log_path(scratch: &Path) -> PathBuf {
    scratch.join("compiles.jsonl")
}

/// The calls since the last time that this was asked.
pub fn take_log(scratch: &Path) -> Vec<Logged> {
    let log = fs::read_to_string(log_path(scratch)).unwrap_or_default();
    let _ = fs::remove_file(log_path(scratch));
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Runs `compiler` for a build of the copy at `home`. Returns its exit status.
pub fn run(home: &Path, compiler: &Path, mut arguments: Vec<OsString>) -> Result<u8> {
    let instructions: Instructions = serde_json::from_slice(&fs::read(home.join("wrapper.json"))?)?;
    let words = arguments.iter().map(|argument| argument.to_string_lossy().into_owned());
    let compile = Compile::parse(compiler, &std::env::current_dir()?, words);
    let mut sources = compile.sources.iter().map(|(path, _)| path);
    if let Some(path) =
        sources.clone().find(|path| path.starts_with(&instructions.root) && !path.starts_with(&instructions.store))
    {
        bail!(
            "the build compiles {} in the project itself, not in Sievert's copy; make it use relative paths",
            path.display()
        );
    }
    arguments.extend(sources.clone().filter_map(|path| instructions.flags.get(path)).flatten().map(OsString::from));
    let relaxed = sources.any(|path| instructions.relaxed.contains(path));
    if relaxed {
        arguments
            .retain(|argument| !argument.to_string_lossy().starts_with("-Werror") && argument != "-pedantic-errors");
        // No debugger will look at a mutant.
        arguments.extend(["-w", "-g0"].map(OsString::from));
    }
    if compile.links() && !instructions.link_everywhere.is_empty() {
        arguments.extend(["-x", "none"].map(OsString::from));
        arguments.extend(instructions.link_everywhere.iter().map(OsString::from));
        if compile.product == Product::Program {
            // Symbols are then bound once, in the fork server, and not again in every child.
            arguments.extend(instructions.link_in_programs.iter().map(OsString::from).chain(["-Wl,-z,now".into()]));
        }
    }
    // A compiler that is itself a wrapper looks for the next one on the path, and must not find the shim again.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(std::env::split_paths(&path).filter(|folder| *folder != shims::folder(home)))?;
    let status = Command::new(compiler).args(arguments).env("PATH", path).status();
    let status = status.with_context(|| format!("cannot run {}", compiler.display()))?;
    if compile.product != Product::Nothing {
        let mut line = serde_json::to_vec(&Logged { compile, succeeded: status.success(), relaxed })?;
        line.push(b'\n');
        // One write, so that the lines of parallel compiles do not mix.
        OpenOptions::new().create(true).append(true).open(log_path(&scratch_of(home)))?.write_all(&line)?;
    }
    Ok(status.code().unwrap_or(1) as u8)
}
