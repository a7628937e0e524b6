//! Runs the project's own commands on the private copy, in a sandbox, and hears what they compile.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};

use super::compile::Compile;
use super::wrapper::{self, Log};
use sievert_model::failure::Failure;
use sievert_model::test::Invocation;
use sievert_sys::control::{Control, Watching};
use sievert_sys::run::{End, Finished, Launch, Limits, Runner};
use sievert_sys::sandbox::Config;
use sievert_sys::worker::{self, Worker};
use sievert_sys::{family, files};

const SHOWN_LINES: usize = 12;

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
    let was_ended = match finished.end {
        End::Stopped(_) => true,
        End::Signalled(signal) => matches!(signal, libc::SIGKILL | libc::SIGXCPU),
        // The statuses of `timeout`, and of a shell whose command was killed.
        End::Exited(status) => status == 124 || status == 128 + libc::SIGKILL,
    };
    let output = finished.output.concat();
    let output = String::from_utf8_lossy(&output);
    // An error message quotes the source, which may say anything.
    let mut messages = output.lines().filter(|line| !line.starts_with([' ', '\t']));
    was_ended || log.cut_short > 0 || messages.any(|line| SIGNS_OF_SHORTAGE.iter().any(|sign| line.contains(sign)))
}

#[derive(Serialize, Deserialize)]
enum Request {
    Run { invocation: Invocation, limits: Limits, separate_stderr: bool },
    RecordReach { sites: u32 },
    Reached,
}

#[derive(Serialize, Deserialize)]
pub struct Built {
    pub finished: Finished,
    pub log: Log,
}

impl Built {
    pub fn run(runner: &Runner, invocation: &Invocation, limits: &Limits, separate_stderr: bool) -> Result<Self> {
        let finished = runner.run(Launch { invocation, limits, separate_stderr, expected: None })?;
        family::end_all();
        let built = Self { finished, log: wrapper::take_log(&runner.sandbox.scratch)? };
        // Otherwise a full disk would pass for a fault of the project or the mutant.
        if !built.succeeded() && built.text().contains("No space left on device") {
            return Err(anyhow::Error::new(std::io::Error::from_raw_os_error(libc::ENOSPC))
                .context("the build cannot write its files"));
        }
        Ok(built)
    }

    pub fn succeeded(&self) -> bool {
        self.finished.end == End::Exited(0)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.finished.output.concat()).into_owned()
    }
}

pub fn serve() -> Result<()> {
    worker::serve(|runner, _| {
        let mut control: Option<Control> = None;
        move |request| {
            Ok(match request {
                Request::Run { invocation, limits, separate_stderr } => {
                    to_value(Built::run(&runner, &invocation, &limits, separate_stderr)?)?
                }
                Request::RecordReach { sites } => {
                    control.insert(Control::create(&runner.sandbox.scratch, sites)?).prepare(
                        Watching::These(&[]),
                        u64::MAX,
                        true,
                        0,
                    );
                    Value::Null
                }
                Request::Reached => {
                    let moments = control.as_mut().map(Control::reached).unwrap_or_default();
                    to_value(
                        (0u32..)
                            .zip(moments)
                            .filter(|(_, moment)| **moment > 0)
                            .map(|(site, _)| site)
                            .collect::<Vec<_>>(),
                    )?
                }
            })
        }
    })
}

pub struct Builder {
    worker: Worker,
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
        let built: Built =
            self.worker.ask(&Request::Run { invocation: invocation.clone(), limits, separate_stderr })?;
        let succeeded = built.log.ended.iter().filter(|logged| logged.succeeded);
        self.compiles.extend(succeeded.map(|logged| logged.compile.clone()));
        self.has_failed_compile |= built.log.has_broken_source() || built.log.cut_short > 0 && !built.succeeded();
        Ok(built)
    }

    /// From now on, programs built from schemata note the sites that they reach.
    pub fn record_reach(&mut self, sites: u32) -> Result<()> {
        self.worker.ask(&Request::RecordReach { sites })
    }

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
        let (before, compiled) = (files::list(tree)?, self.compiles.len());
        let result = work(self)?;
        files::unlock(tree)?;
        let outputs: Vec<PathBuf> = self.compiles[compiled..]
            .iter()
            .filter_map(|compile| compile.output.as_ref()?.canonicalize().ok())
            .collect();
        for (path, _) in files::list(tree)?.into_iter().filter(|(path, stamp)| before.get(path) != Some(stamp)) {
            let built = tree.join(&path);
            let is_part =
                !outputs.is_empty() && path.extension().is_some_and(|end| end == "o" || end == "a" || end == "d");
            if is_part || outputs.contains(&built) {
                saved.join(&path).parent().map(fs::create_dir_all).transpose()?;
                fs::rename(built, saved.join(path))?;
            }
        }
        files::remove(tree)?;
        fs::rename(saved, tree)?;
        Ok(result)
    }

    fn check(&self, built: &Built, invocation: &Invocation, step: &str, problem: &str) -> Result<()> {
        if built.succeeded() {
            return Ok(());
        }
        let (log, text) = (self.logs.join(format!("{step}.log")), built.text());
        fs::create_dir_all(&self.logs)?;
        fs::write(&log, &text)?;
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let first_error = lines.iter().position(|line| line.contains("error:") || line.contains("Error at"));
        let from = first_error.unwrap_or(lines.len().saturating_sub(SHOWN_LINES));
        let shown: String = lines.iter().skip(from).take(SHOWN_LINES).map(|line| format!("| {line}\n")).collect();
        let help = match () {
            _ if text.contains("not found") || built.finished.end == End::Exited(127) => {
                "install what is missing; `sievert doctor` checks the usual tools"
            }
            _ if text.contains("Read-only file system") || text.contains("Permission denied") => {
                "name each path outside the project that it writes with --writable PATH"
            }
            _ => "fix the build, or say how to build with --configure CMD and --build CMD",
        };
        let failure = Failure::baseline(format!("the project {problem} before any mutation"))
            .detail(format!(
                "`{}`: {}; its output is in {}",
                invocation.display(),
                built.finished.end,
                super::workspace::shown(&log)
            ))
            .detail(shown);
        Err(failure.help(help).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use sievert_model::verdict::Cause;

    fn ran_short(end: End, output: &str) -> bool {
        let (cpu, wall) = Default::default();
        let finished = Finished { end, output: [output.into(), Vec::new()], cpu, wall, memory: 0 };
        may_have_run_short(&finished, &Log::default())
    }

    #[test]
    fn a_shortage_is_told_from_an_error_in_the_source() {
        assert!(ran_short(End::Stopped(Cause::Timeout), ""));
        assert!(ran_short(End::Stopped(Cause::Limit), ""));
        assert!(ran_short(End::Signalled(libc::SIGKILL), ""));
        assert!(ran_short(End::Exited(1), "gcc: fatal error: Killed signal terminated program cc1\n"));
        assert!(ran_short(End::Exited(2), "cc1: out of memory allocating 65536 bytes\nmake: *** [a.o] Error 1\n"));
        assert!(!ran_short(End::Exited(1), "a.c:3:5: error: invalid operands\n    3 | die(\"out of memory\" % 2);\n"));
    }
}
