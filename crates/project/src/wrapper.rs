//! Stands between the project's build and its compiler: logs each call, relaxes warnings, and links the runtime.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::compile::{Compile, Product};
use super::shims;
use sievert_sys::sandbox::scratch_of;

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
    duration: Duration,
}

/// A line of the log. A call that is stopped, or whose compiler is killed, begins and never ends.
#[derive(Serialize, Deserialize)]
enum Line {
    Began,
    Ended(Box<Logged>),
}

/// The calls of the compilers during one command.
#[derive(Default, Serialize, Deserialize)]
pub struct Log {
    pub ended: Vec<Logged>,
    /// How many did not end by themselves.
    pub cut_short: usize,
}

impl Log {
    pub fn has_broken_source(&self) -> bool {
        self.ended.iter().any(Logged::is_broken_source)
    }

    pub fn is_empty(&self) -> bool {
        self.ended.is_empty() && self.cut_short == 0
    }

    /// The time of the calls that ended.
    pub fn duration(&self) -> Duration {
        self.ended.iter().map(|logged| logged.duration).sum()
    }
}

impl Logged {
    /// Whether it failed on a source that the unmutated build compiles.
    fn is_broken_source(&self) -> bool {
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
pub fn take_log(scratch: &Path) -> Result<Log> {
    let path = log_path(scratch);
    let text = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Log::default()),
        text => text.context("cannot read the log of compiles")?,
    };
    fs::remove_file(path)?;
    let mut log = Log::default();
    // A call that was stopped as it wrote has left half a line at the end.
    for line in text.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
        match serde_json::from_slice(line).context("the log of compiles is damaged")? {
            Line::Began => log.cut_short += 1,
            Line::Ended(logged) => {
                log.cut_short = log.cut_short.saturating_sub(1);
                log.ended.push(*logged);
            }
        }
    }
    Ok(log)
}

fn append(home: &Path, line: &Line) -> Result<()> {
    let mut text = serde_json::to_vec(line)?;
    text.push(b'\n');
    // One write, so that the lines of parallel compiles do not mix.
    Ok(OpenOptions::new().create(true).append(true).open(log_path(&scratch_of(home)))?.write_all(&text)?)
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
    let is_logged = compile.product != Product::Nothing;
    if is_logged {
        append(home, &Line::Began)?;
    }
    let started = Instant::now();
    let status = Command::new(compiler).args(arguments).env("PATH", path).status();
    let status = status.with_context(|| format!("cannot run {}", compiler.display()))?;
    if is_logged && status.code().is_some() {
        let logged = Logged { compile, succeeded: status.success(), relaxed, duration: started.elapsed() };
        append(home, &Line::Ended(Box::new(logged)))?;
    }
    Ok(status.code().unwrap_or(1) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_cannot_be_read_is_an_error_and_never_an_empty_one() {
        let scratch = tempfile::tempdir().unwrap();
        assert!(take_log(scratch.path()).unwrap().is_empty());
        fs::write(log_path(scratch.path()), "\"Began\"\n{\"Ended\":").unwrap();
        assert_eq!(take_log(scratch.path()).unwrap().cut_short, 1);
        fs::write(log_path(scratch.path()), "{\"Ended\":\n").unwrap();
        assert!(take_log(scratch.path()).is_err());
        fs::create_dir(log_path(scratch.path())).unwrap();
        assert!(take_log(scratch.path()).is_err());
    }
}
