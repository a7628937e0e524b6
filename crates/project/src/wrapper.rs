//! Stands between the project's build and its compiler: logs each call, relaxes warnings, and links the runtime.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sievert_model::failure::Failure;
use sievert_sys::sandbox::scratch_of;

use crate::compile::{Compile, Product};
use crate::compile_memory::RememberedCall;
pub use crate::plain::run_by_build::note_launch;
use crate::plain::{run_by_build, sketch};
use crate::shims;

/// In the folder of a copy: its [`Instructions`].
const INSTRUCTIONS_FILE: &str = "wrapper.json";

/// What the wrapper is to do to the compiles of one build.
#[derive(Default, Serialize, Deserialize)]
pub struct Instructions {
    /// The root of the user's project, in which nothing may be compiled.
    pub root: PathBuf,
    pub store: PathBuf,
    /// The sources whose warnings are silenced. A `configure` script's probes are not among them, and keep their
    /// `-Werror`.
    pub relaxed: BTreeSet<PathBuf>,
    /// By source: further flags for its compiles.
    pub flags: BTreeMap<PathBuf, Vec<String>>,
    /// Objects for every program and shared library.
    pub link_everywhere: Vec<PathBuf>,
    /// Further objects for programs only.
    pub link_in_programs: Vec<PathBuf>,
    /// No compiler runs: see [`sketch`].
    pub is_sketch: bool,
    /// The programs that the build is not to run: see [`run_by_build`].
    pub muted: BTreeSet<PathBuf>,
}

/// A call of a compiler that has ended.
#[derive(Serialize, Deserialize)]
pub struct LoggedCompile {
    pub compile: Compile,
    pub succeeded: bool,
    relaxed: bool,
    duration: Duration,
}

/// A line of the log. A call that is stopped, or whose compiler is killed, begins and never ends.
#[derive(Serialize, Deserialize)]
enum Line {
    Began,
    Ended(Box<LoggedCompile>),
}

/// The calls of the compilers during one command.
#[derive(Default, Serialize, Deserialize)]
pub struct Log {
    pub ended: Vec<LoggedCompile>,
    /// How many did not end by themselves.
    pub cut_short: usize,
}

impl Log {
    pub fn has_broken_source(&self) -> bool {
        self.ended.iter().any(LoggedCompile::is_broken_source)
    }

    pub fn is_empty(&self) -> bool {
        self.ended.is_empty() && self.cut_short == 0
    }

    /// The time of the calls that ended.
    pub fn duration(&self) -> Duration {
        self.ended.iter().map(|logged| logged.duration).sum()
    }
}

impl LoggedCompile {
    /// Whether it failed on a source that the unmutated build compiles.
    fn is_broken_source(&self) -> bool {
        self.relaxed && !self.succeeded
    }
}

impl Instructions {
    /// Leaves them for the copy whose folder is `folder`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        // JSON cannot hold a path that is not UTF-8.
        let json = serde_json::to_vec(self).map_err(|error| {
            Failure::usage(format!("cannot build {}: {error}", self.root.display()))
                .help("give the project's folders and sources names that are UTF-8")
        })?;
        Ok(fs::write(folder.join(INSTRUCTIONS_FILE), json)?)
    }

    fn read(folder: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(folder.join(INSTRUCTIONS_FILE))?)?)
    }

    /// A build that reaches back into the user's tree would compile sources that hold no mutant.
    fn check_stays_in_copy(&self, compile: &Compile) -> Result<(), Failure> {
        let is_users = |path: &&PathBuf| path.starts_with(&self.root) && !path.starts_with(&self.store);
        let Some(path) = compile.source_paths().find(is_users) else { return Ok(()) };
        Err(Failure::usage(format!(
            "the build compiles {} in the project itself, not in Sievert's copy; make it use relative paths",
            path.display()
        )))
    }

    fn relaxes(&self, compile: &Compile) -> bool {
        compile.source_paths().any(|path| self.relaxed.contains(path))
    }

    fn finish_programs(&self, home: &Path, link: &Compile) -> Result<()> {
        for program in link.outputs().filter(|path| path.starts_with(home) && path.is_file()) {
            run_by_build::mark_as_unused(&program)?;
            if self.muted.contains(&program) && std::env::var_os(run_by_build::SUBSTITUTE).is_some() {
                run_by_build::mute(&program)?;
            }
        }
        Ok(())
    }

    /// Changes the `arguments` that `compile` was read from.
    fn adjust(&self, compile: &Compile, arguments: &mut Vec<OsString>) {
        for flags in compile.source_paths().filter_map(|path| self.flags.get(path)) {
            arguments.extend(flags.iter().map(OsString::from));
        }
        if self.relaxes(compile) {
            arguments.retain(|flag| !flag.to_string_lossy().starts_with("-Werror") && flag != "-pedantic-errors");
            arguments.push("-w".into());
            // No debugger will look at a mutant.
            arguments.push("-g0".into());
        }
        if compile.links() && !self.link_everywhere.is_empty() {
            // After an earlier `-x c`, the objects would be taken for sources.
            arguments.extend(["-x".into(), "none".into()]);
            arguments.extend(self.link_everywhere.iter().map(OsString::from));
            if compile.product == Product::Program {
                arguments.extend(self.link_in_programs.iter().map(OsString::from));
                // Symbols are then bound once, in the fork server, and not again in every child.
                arguments.push("-Wl,-z,now".into());
            }
        }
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
    let mut log = OpenOptions::new().create(true).append(true).open(log_path(&scratch_of(home)))?;
    // One write, so that the lines of parallel compiles do not mix.
    Ok(log.write_all(&text)?)
}

/// Runs `compiler` for a build of the copy at `home`. Returns its exit status.
pub fn run(home: &Path, compiler: &Path, mut arguments: Vec<OsString>) -> Result<u8> {
    let instructions = Instructions::read(home)?;
    let words = arguments.iter().map(|argument| argument.to_string_lossy().into_owned());
    let compile = Compile::parse(compiler, &std::env::current_dir()?, words);
    instructions.check_stays_in_copy(&compile)?;
    instructions.adjust(&compile, &mut arguments);
    let path = path_without_shims(home)?;

    let is_logged = compile.product != Product::Nothing;
    let call = RememberedCall::new(home, &compile, &arguments);
    if is_logged {
        if call.answer()? {
            return Ok(0);
        }
        append(home, &Line::Began)?;
    }
    let started = Instant::now();
    let status = if is_logged && instructions.is_sketch {
        sketch::write_placeholders(home, &compile)?;
        ExitStatus::default()
    } else if is_logged && call.is_to_be_kept() {
        call.run_and_keep(path)?
    } else {
        let status = Command::new(compiler).args(&arguments).env("PATH", path).status();
        status.with_context(|| format!("cannot run {}", compiler.display()))?
    };
    // A compiler that was killed says nothing about its source, so its call is left without an end.
    let Some(code) = status.code() else { return Ok(1) };
    if status.success() && compile.product == Product::Program {
        instructions.finish_programs(home, &compile)?;
    }
    if is_logged {
        let relaxed = instructions.relaxes(&compile);
        let logged = LoggedCompile { compile, succeeded: status.success(), relaxed, duration: started.elapsed() };
        append(home, &Line::Ended(Box::new(logged)))?;
    }
    Ok(code as u8)
}

/// A compiler that is itself a wrapper looks for the next one on the path, and must not find the shim again.
fn path_without_shims(home: &Path) -> Result<OsString> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let shims = shims::folder(home);
    Ok(std::env::join_paths(std::env::split_paths(&path).filter(|folder| *folder != shims))?)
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

    fn compile_in(folder: &str, line: &str) -> Compile {
        Compile::parse(Path::new("cc"), Path::new(folder), line.split(' ').map(String::from))
    }

    #[test]
    fn known_sources_are_relaxed_and_links_get_the_runtime() {
        let instructions = Instructions {
            relaxed: ["/copy/a.c".into()].into(),
            link_everywhere: vec!["all.o".into()],
            link_in_programs: vec!["main.o".into()],
            ..Instructions::default()
        };
        let adjusted = |line: &str| {
            let mut arguments: Vec<OsString> = line.split(' ').map(OsString::from).collect();
            instructions.adjust(&compile_in("/copy", line), &mut arguments);
            arguments.join(" ".as_ref())
        };
        assert_eq!(adjusted("-Werror=all -c a.c"), "-c a.c -w -g0");
        assert_eq!(adjusted("-Werror -c probe.c"), "-Werror -c probe.c");
        assert_eq!(adjusted("-shared a.o"), "-shared a.o -x none all.o");
        assert_eq!(adjusted("a.o"), "a.o -x none all.o main.o -Wl,-z,now");
    }

    #[test]
    fn a_source_of_the_users_own_tree_is_refused() {
        let instructions = Instructions { root: "/own".into(), store: "/own/store".into(), ..Instructions::default() };
        assert!(instructions.check_stays_in_copy(&compile_in("/own/store/copy", "a.c")).is_ok());
        assert!(instructions.check_stays_in_copy(&compile_in("/own/store/copy", "/own/a.c")).is_err());
    }
}
