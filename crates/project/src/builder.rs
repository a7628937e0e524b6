//! Runs the project's own commands on the private copy, in a sandbox, and hears what they compile.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};
use sievert_model::failure::Failure;
use sievert_model::test::Invocation;
use sievert_sys::command::log_invocation;
use sievert_sys::control::{Control, Recording, Watching};
use sievert_sys::run::{End, Finished, Launch, Limits, ProcessRunner};
use sievert_sys::sandbox::Config;
use sievert_sys::worker::{self, Worker};
use sievert_sys::{family, files};

use super::compile::Compile;
use super::wrapper::{self, Log};

/// How much of a failed build's output an error message shows.
const SHOWN_LINES: usize = 12;

const SIGNS_OF_ERROR: [&str; 4] = ["error:", "Error at", "[ERROR]", "* What went wrong"];

/// What compilers, linkers, make and shells print when the machine, and not the source, is why they fail.
const SIGNS_OF_SHORTAGE: [&str; 13] = [
    "out of memory",
    "memory allocation of",
    "memory exhausted",
    "Cannot allocate memory",
    "std::bad_alloc",
    "failed to map segment",
    "Killed",
    "terminated with signal 9",
    "CPU time limit exceeded",
    "File size limit exceeded",
    "Resource temporarily unavailable",
    "Too many open files",
    "No space left on device",
];

/// Whether a command that failed may have done so for want of time or memory.
pub fn may_have_run_short(finished: &Finished, log: &Log) -> bool {
    if finished.end.is_forced() || log.cut_short > 0 {
        return true;
    }
    let output = finished.output.concat();
    let output = String::from_utf8_lossy(&output);
    // An error message quotes the source, which may say anything, on indented lines.
    let mut messages = output.lines().filter(|line| !line.starts_with([' ', '\t']));
    messages.any(|line| SIGNS_OF_SHORTAGE.iter().any(|sign| line.contains(sign)))
}

#[derive(Serialize, Deserialize)]
enum Request {
    Run { invocation: Invocation, limits: Limits, separate_stderr: bool },
    RecordReach { sites: u32 },
    Reached,
}

/// A command that has run, and the compiles that it made.
#[derive(Serialize, Deserialize)]
pub struct Built {
    pub finished: Finished,
    pub log: Log,
}

impl Built {
    /// Runs a command from inside a worker, and ends all that it leaves behind.
    pub fn run(
        runner: &ProcessRunner,
        invocation: &Invocation,
        limits: &Limits,
        separate_stderr: bool,
    ) -> Result<Self> {
        let finished = runner.run(Launch::new(invocation, limits, separate_stderr))?;
        family::end_all();
        let built = Self { finished, log: wrapper::take_log(&runner.sandbox.scratch)? };
        // Otherwise a full disk would pass for a fault of the project or the mutant.
        if !built.succeeded() && built.text().contains("No space left on device") {
            return Err(files::disk_full()).context("the build cannot write its files");
        }
        Ok(built)
    }

    pub fn succeeded(&self) -> bool {
        self.finished.end == End::Exited(0)
    }

    /// All its output.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.finished.output.concat()).into_owned()
    }
}

/// The side of the builder's worker.
pub fn serve() -> Result<()> {
    worker::serve(|runner, _| {
        let mut service = Service { runner, control: None };
        move |request| service.answer(request)
    })
}

struct Service {
    runner: ProcessRunner,
    /// There is one only while reach is recorded.
    control: Option<Control>,
}

impl Service {
    fn answer(&mut self, request: Request) -> Result<Value> {
        Ok(match request {
            Request::Run { invocation, limits, separate_stderr } => {
                to_value(Built::run(&self.runner, &invocation, &limits, separate_stderr)?)?
            }
            Request::RecordReach { sites } => {
                self.record_reach(sites)?;
                Value::Null
            }
            Request::Reached => to_value(self.reached())?,
        })
    }

    fn record_reach(&mut self, sites: u32) -> Result<()> {
        let mut control = Control::create(&self.runner.sandbox.scratch, sites)?;
        control.prepare(Watching::These(&[]), u64::MAX, Recording::Reach, 0);
        self.control = Some(control);
        Ok(())
    }

    fn reached(&mut self) -> Vec<u32> {
        let Some(control) = &mut self.control else { return Vec::new() };
        let moments = (0..).zip(control.reached());
        moments.filter(|(_, moment)| **moment > 0).map(|(site, _)| site).collect()
    }
}

/// Sievert's side of the worker that builds.
pub struct Builder {
    worker: Worker,
    /// The folder for the output of steps that fail.
    logs: PathBuf,
    /// The successful compiles so far.
    pub compiles: Vec<Compile>,
    /// Whether a source that the unmutated build compiles has failed to compile.
    pub has_failed_compile: bool,
}

impl Builder {
    pub fn start(config: &Config, logs: &Path) -> Result<Self> {
        Ok(Self {
            worker: Worker::start("__builder", config)?,
            logs: logs.to_owned(),
            compiles: Vec::new(),
            has_failed_compile: false,
        })
    }

    pub fn run(&mut self, invocation: &Invocation, limits: Limits, separate_stderr: bool) -> Result<Built> {
        let request = Request::Run { invocation: invocation.clone(), limits, separate_stderr };
        let built: Built = self.worker.ask(&request)?;
        log_invocation(invocation, built.finished.end, built.finished.wall);

        let succeeded = built.log.ended.iter().filter(|logged| logged.succeeded);
        self.compiles.extend(succeeded.map(|logged| logged.compile.clone()));
        let may_have_failed_in_compile = built.log.cut_short > 0 && !built.succeeded();
        self.has_failed_compile |= built.log.has_broken_source() || may_have_failed_in_compile;
        Ok(built)
    }

    /// From now on, programs built from schemata note the sites that they reach.
    pub fn record_reach(&mut self, sites: u32) -> Result<()> {
        self.worker.ask(&Request::RecordReach { sites })
    }

    /// The sites that have been reached since `record_reach`.
    pub fn reached(&mut self) -> Result<BTreeSet<u32>> {
        self.worker.ask(&Request::Reached)
    }

    /// The standard output of a command that answers a question.
    pub fn ask(&mut self, invocation: &Invocation) -> Result<Vec<u8>> {
        let built = self.run(invocation, Limits::NONE, true)?;
        self.check(&built, invocation, "list", "cannot list its tests")?;
        let [stdout, _] = built.finished.output;
        Ok(stdout)
    }

    /// Runs a step without which the project `cannot` go on.
    pub fn require(&mut self, invocation: &Invocation, step: &str, cannot: &str) -> Result<()> {
        let built = self.run(invocation, Limits::NONE, false)?;
        self.check(&built, invocation, step, cannot)
    }

    /// Lets `work` run tests in `tree`, and then undoes all that they did except for what they compiled. A test's
    /// leftovers, such as a log that make takes for a finished target, could hide a later failure.
    pub fn trial<T>(&mut self, tree: &Path, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let saved = tree.with_extension("saved");
        files::copy_tree(tree, &saved, None)?;
        let before = files::list(tree)?;
        let earlier_compiles = self.compiles.len();

        let result = work(self)?;

        files::unlock(tree)?;
        let new_compiles = &self.compiles[earlier_compiles..];
        let outputs: Vec<PathBuf> =
            new_compiles.iter().filter_map(|compile| compile.output.as_ref()?.canonicalize().ok()).collect();
        for (path, stamp) in files::list(tree)? {
            let is_changed = before.get(&path) != Some(&stamp);
            if is_changed && is_compiled(&tree.join(&path), &outputs) {
                move_file(&tree.join(&path), &saved.join(&path))?;
            }
        }
        files::remove(tree)?;
        fs::rename(saved, tree)?;
        Ok(result)
    }

    /// Turns a failed `step` into an error that says that the project has this `problem`, and saves its output.
    fn check(&self, built: &Built, invocation: &Invocation, step: &str, problem: &str) -> Result<()> {
        if built.succeeded() {
            return Ok(());
        }
        let output = built.text();
        let log = self.logs.join(format!("{step}.log"));
        fs::create_dir_all(&self.logs)?;
        fs::write(&log, &output)?;

        let end = built.finished.end;
        let failure = Failure::baseline(format!("the project {problem} before any mutation"))
            .detail(format!("`{}`: {end}; its output is in {}", invocation.display(), super::workspace::shown(&log)))
            .detail(excerpt(&output))
            .help(remedy(end, &output));
        Err(failure.into())
    }
}

/// Whether `file` is the work of the compiles that made `outputs`. They do not name every object, archive and list of
/// dependencies, so those are known by their extensions.
fn is_compiled(file: &Path, outputs: &[PathBuf]) -> bool {
    let is_intermediate = file.extension().is_some_and(|end| end == "o" || end == "a" || end == "d");
    outputs.iter().any(|output| output == file) || (is_intermediate && !outputs.is_empty())
}

fn move_file(from: &Path, to: &Path) -> Result<()> {
    if let Some(folder) = to.parent() {
        fs::create_dir_all(folder)?;
    }
    Ok(fs::rename(from, to)?)
}

/// A few lines of a failed build's output: from its first error on, or else its last ones.
pub fn excerpt(output: &str) -> String {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let first_error = lines.iter().position(|line| SIGNS_OF_ERROR.iter().any(|sign| line.contains(sign)));
    let from = first_error.unwrap_or(lines.len().saturating_sub(SHOWN_LINES));
    lines[from..].iter().take(SHOWN_LINES).map(|line| format!("| {line}\n")).collect()
}

/// The likeliest way to mend a failed build.
fn remedy(end: End, output: &str) -> &'static str {
    if output.contains("not found") || end == End::Exited(127) {
        "install what is missing; `sievert doctor` checks the usual tools"
    } else if output.contains("Read-only file system") || output.contains("Permission denied") {
        "name each path outside the project that it writes with --writable PATH"
    } else {
        "fix the build, or say how to build with --configure CMD and --build CMD"
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use sievert_model::verdict::Cause;

    use super::*;

    const SIGKILL: i32 = 9;

    fn ran_short(end: End, output: &str) -> bool {
        let output = [output.into(), Vec::new()];
        let finished = Finished { end, output, cpu: Duration::ZERO, wall: Duration::ZERO, memory: 0 };
        may_have_run_short(&finished, &Log::default())
    }

    #[test]
    fn a_shortage_is_told_from_an_error_in_the_source() {
        assert!(ran_short(End::Stopped(Cause::Timeout), ""));
        assert!(ran_short(End::Stopped(Cause::Limit), ""));
        assert!(ran_short(End::Signalled(SIGKILL), ""));
        assert!(ran_short(End::Exited(1), "gcc: fatal error: Killed signal terminated program cc1\n"));
        assert!(ran_short(End::Exited(2), "cc1: out of memory allocating 65536 bytes\nmake: *** [a.o] Error 1\n"));
        assert!(!ran_short(End::Exited(1), "a.c:3:5: error: invalid operands\n    3 | die(\"out of memory\" % 2);\n"));
    }

    #[test]
    fn an_excerpt_starts_at_the_first_error_or_else_shows_the_end() {
        assert_eq!(excerpt("cc a.c\n\na.c:1: error: no\n\nmake: stop\n"), "| a.c:1: error: no\n| make: stop\n");
        let long = "early\n".repeat(30) + &"late\n".repeat(SHOWN_LINES);
        assert_eq!(excerpt(&long), "| late\n".repeat(SHOWN_LINES));
    }
}
