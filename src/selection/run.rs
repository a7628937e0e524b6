//! The middle phase: runs the user's command with Sievert's hook in it.
//!
//! A run has a folder of its own. The hooks, which call this binary back, find it in the environment and put
//! their steps there.

use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::options::Setup;
use super::step::{Ending, Step, read_json};
use super::summary::Summary;
use crate::jvm::jars::{self, Jars};
use crate::jvm::tools::Tool;
use crate::jvm::tools::java::JavaCommand;
use crate::model::failure::Failure;
use crate::process::interrupt;
use crate::store;

const RUN_VARIABLE: &str = "SIEVERT_RUN";
const SETUP_FILE: &str = "setup.json";

/// A run that was killed leaves its folder behind.
const ABANDONED_AFTER: Duration = Duration::from_secs(2 * 24 * 60 * 60);

pub struct Run {
    /// As a shell would give it.
    pub status: u8,
    pub steps: Vec<Step>,
    pub summary: Summary,
    pub ending: Ending,
    /// It holds the steps' traces.
    _dir: TempDir,
}

/// The settings and the folder of the run that wraps this process, if one does.
pub fn enclosing() -> Option<(Setup, PathBuf)> {
    let dir = PathBuf::from(std::env::var_os(RUN_VARIABLE)?);
    Some((read_json(&dir.join(SETUP_FILE)).ok()?, dir))
}

/// The folder for runs and steps. In the store, a build that checks every file for a licence would find them, so they
/// go there only if the user has no cache.
pub fn runs_dir(store_dir: &Path) -> Result<PathBuf> {
    store::create(store_dir)?;
    let inside = |parent: &Path| -> Result<PathBuf> {
        let runs = parent.join("runs");
        fs::create_dir_all(&runs).with_context(|| format!("cannot create {}", runs.display()))?;
        tempfile::tempfile_in(&runs).with_context(|| format!("cannot write in {}", runs.display()))?;
        Ok(runs)
    };
    let runs = jars::cache_dir().and_then(|cache| inside(&cache)).or_else(|_| inside(store_dir))?;
    for entry in fs::read_dir(&runs)?.flatten() {
        if entry
            .metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
        {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
    Ok(runs)
}

/// Runs `command` as it is, for when Sievert cannot help.
pub fn run_plainly(command: &[String]) -> Result<u8> {
    wait(Command::new(&command[0]).args(&command[1..]))
}

/// A run that is ready to start. Up to here, a fault has run nothing.
pub struct Prepared {
    setup: Setup,
    dir: TempDir,
    plan: Plan,
    /// Where the command's output goes, if not to Sievert's own.
    pub log: Option<File>,
}

enum Plan {
    /// The command calls back for each of its launches.
    Hooked(Vec<String>),
    Launcher(Box<JavaCommand>, Box<Step>),
}

impl Prepared {
    pub fn new(mut setup: Setup, jars: Jars, tool: Tool, command: &[String]) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("run-").tempdir_in(runs_dir(&setup.store_dir)?)?;
        setup.jars = Some(jars.clone());
        fs::write(dir.path().join(SETUP_FILE), serde_json::to_vec(&setup)?)?;
        let plan = if tool == Tool::Java {
            let mut java = JavaCommand::parse(command, &setup.root)?;
            match java.take_request() {
                Some(request) => Plan::Launcher(java.into(), Step::analyse(setup.clone(), request, dir.path())?.into()),
                None if setup.dry => anyhow::bail!("the main class is not JUnitCore, the console launcher or TestNG"),
                // It may use the Java API.
                None => {
                    let agent = format!("-javaagent:{}", jars.jar("agent").display());
                    Plan::Hooked(java.command(Some(&agent), &[], &[], |_| true))
                }
            }
        } else {
            Plan::Hooked([vec![command[0].clone()], tool.hooked(&command[1..], &jars)].concat())
        };
        Ok(Self { setup, dir, plan, log: None })
    }

    pub fn run(self) -> Result<Run> {
        let status = match &self.plan {
            Plan::Hooked(command) => self.spawn(command)?,
            Plan::Launcher(..) if self.setup.dry => 0,
            Plan::Launcher(java, step) => self.launch(java, step)?,
        };
        let ending = match status {
            _ if interrupt::requested() => Ending::Interrupted,
            0 => Ending::Passed,
            _ => Ending::Failed,
        };
        let dirs = fs::read_dir(self.dir.path())?.flatten().map(|entry| entry.path());
        let mut steps: Vec<_> = dirs.filter_map(|dir| Step::load(&dir).ok()).collect();
        steps.sort_by(|a, b| a.suite.cmp(&b.suite));
        let mut summary = Summary::default();
        for step in &steps {
            summary.warnings.extend(step.warnings.clone());
            // A hook has no chance to collect when its build is stopped.
            summary += step.summary().map_or_else(|| step.collect(ending, None), Ok).unwrap_or_else(|error| Summary {
                warnings: vec![format!("nothing was recorded: {error:#}")],
                ..Summary::default()
            });
        }
        Ok(Run { status, steps, summary, ending, _dir: self.dir })
    }

    fn launch(&self, java: &JavaCommand, step: &Step) -> Result<u8> {
        let (agent, candidates, order) = (step.agent(), step.candidates(), step.ordered_classes());
        let is_listed = step.launch.as_ref().is_some_and(|launch| launch.offer.classes.is_some());
        let offered: Vec<_> =
            candidates.tests().flat_map(|test| candidates.classes_of(test)).filter(|_| is_listed).cloned().collect();
        let selected: Vec<_> = step.decisions.iter().filter(|it| it.is_selected()).map(|it| it.test.as_str()).collect();
        let run = |tests: &[&str]| {
            let runs = |class: &str| !is_listed || tests.binary_search(&candidates.owner(class).as_str()).is_ok();
            self.spawn(&java.command(agent.as_deref(), &offered, &order, runs))
        };
        if selected.is_empty() && !step.decisions.is_empty() {
            return Ok(0);
        }
        if !self.setup.options.isolate || !is_listed || selected.is_empty() {
            return run(&selected);
        }
        let mut status = 0;
        let turns =
            if step.order.is_empty() { selected } else { step.order.iter().flatten().map(String::as_str).collect() };
        for test in turns.chunks(1).take_while(|_| !interrupt::requested()) {
            status = run(test)?.max(status);
        }
        Ok(status)
    }

    fn spawn(&self, command: &[String]) -> Result<u8> {
        let mut child = Command::new(&command[0]);
        child.args(&command[1..]).env(RUN_VARIABLE, self.dir.path()).env("SIEVERT_BINARY", std::env::current_exe()?);
        child.current_dir(&self.setup.root);
        if let Some(log) = &self.log {
            child.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        } else if self.setup.dry {
            // Standard output is for the answer.
            child.stdout(Stdio::from(io::stderr()));
        }
        wait(&mut child)
    }
}

pub(super) fn wait(command: &mut Command) -> Result<u8> {
    interrupt::install();
    let mut child = command.spawn().map_err(|error| {
        Failure::usage(format!("cannot run `{}`: {error}", command.get_program().display()))
            .help("install it, or give the command that runs your tests after `--`")
    })?;
    // Ctrl-C reaches the command too, but a signal to Sievert alone has to be passed on.
    let (id, (ended, waiting)) = (child.id(), mpsc::channel());
    thread::spawn(move || ended.send(child.wait()));
    let mut passed_on = false;
    loop {
        match waiting.recv_timeout(Duration::from_millis(100)) {
            Err(RecvTimeoutError::Timeout) if interrupt::requested() && !passed_on => {
                interrupt::pass_on(id);
                passed_on = true;
            }
            Err(RecvTimeoutError::Timeout) => {}
            status => return Ok(shell_status(status??)),
        }
    }
}

fn shell_status(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).map_or(1, |code| code as u8)
}
