//! Runs the user's command with Sievert's hook in it.
//!
//! A run has a folder of its own. The hooks, which call this binary back, find it in the environment and put
//! their steps there.

mod launcher;

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use sievert_model::failure::Failure;
use sievert_select::driver::{self, RoundEnding};
use sievert_select::json_file;
use sievert_select::summary::Summary;
use sievert_share::relay::{self, Relay};
use sievert_sys::interrupt;
use tempfile::TempDir;

use super::foreground;
use super::setup::JvmSetup;
use super::step::LaunchStep;
use crate::jars::{self, Jars};
use crate::tools::Tool;
use crate::tools::java::JavaCommand;

const RUN_VARIABLE: &str = "SIEVERT_RUN";
const SETUP_FILE: &str = "setup.json";

/// A run that was killed leaves its folder behind. A later run removes it once it is this old.
const ABANDONED_AFTER: Duration = Duration::from_secs(2 * 24 * 60 * 60);

/// A run that is ready to start. Up to here, a fault has run nothing.
pub struct PreparedRun {
    setup: JvmSetup,
    dir: TempDir,
    method: Method,
    /// It reads the share for the hooks.
    relay: Option<Relay>,
    /// Where the command's output goes, if not to Sievert's own.
    pub(super) log: Option<File>,
}

/// How Sievert comes to know of the command's launches.
enum Method {
    /// This command calls back for each of them.
    Hooked(Vec<String>),
    /// The command is itself the launch, and Sievert has analysed it.
    Launcher { java: Box<JavaCommand>, step: Box<LaunchStep> },
}

pub struct FinishedRun {
    /// The command's exit status, as a shell would give it.
    pub status: u8,
    /// The last step of each suite.
    pub steps: Vec<LaunchStep>,
    pub summary: Summary,
    pub(super) ending: RoundEnding,
    /// It holds the steps' traces.
    _dir: TempDir,
}

/// The settings and the folder of the run that wraps this process, if one does.
pub fn enclosing() -> Result<Option<(JvmSetup, PathBuf)>> {
    let Some(dir) = std::env::var_os(RUN_VARIABLE).map(PathBuf::from) else { return Ok(None) };
    // A process may outlive the run that started it.
    if !dir.try_exists()? {
        return Ok(None);
    }
    let mut setup: JvmSetup = json_file::read(&dir.join(SETUP_FILE))?;
    setup.common.relay = Some(dir.clone());
    Ok(Some((setup, dir)))
}

/// The folder for runs and steps. In the store, a build that checks every file for a licence would find them, so they
/// go there only if the user has no cache.
pub fn runs_dir(store_dir: &Path) -> Result<PathBuf> {
    sievert_store::create(store_dir)?;
    let runs = jars::cache_dir().and_then(|cache| writable_runs_in(&cache)).or_else(|error| {
        tracing::info!("keeping the run's files in the store: {error:#}");
        writable_runs_in(store_dir)
    })?;
    for entry in fs::read_dir(&runs)?.flatten().filter(is_abandoned) {
        // What cannot be removed is only litter.
        let _ = fs::remove_dir_all(entry.path());
    }
    Ok(runs)
}

fn writable_runs_in(parent: &Path) -> Result<PathBuf> {
    let runs = parent.join("runs");
    fs::create_dir_all(&runs).with_context(|| format!("cannot create {}", runs.display()))?;
    tempfile::tempfile_in(&runs).with_context(|| format!("cannot write in {}", runs.display()))?;
    Ok(runs)
}

fn is_abandoned(run: &DirEntry) -> bool {
    let Ok(modified) = run.metadata().and_then(|metadata| metadata.modified()) else { return false };
    modified.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
}

/// Runs `command` as it is, for when Sievert cannot help.
pub fn run_plainly(command: &[String]) -> Result<u8> {
    foreground::run(Command::new(&command[0]).args(&command[1..]))
}

impl PreparedRun {
    pub fn new(mut setup: JvmSetup, jars: Jars, tool: Tool, command: &[String]) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("run-").tempdir_in(runs_dir(&setup.common.store_dir)?)?;
        setup.jars = Some(jars.clone());
        json_file::write(&dir.path().join(SETUP_FILE), &setup)?;
        let method = if tool == Tool::Java {
            Method::of_java(command, &setup, &jars, dir.path())?
        } else {
            let mut hooked = vec![command[0].clone()];
            hooked.extend(tool.hooked(&command[1..], &jars));
            Method::Hooked(hooked)
        };
        let relay = setup.common.share()?.map(|share| Relay::start(share, dir.path())).transpose()?;
        Ok(Self { setup, dir, method, relay, log: None })
    }

    pub fn run(self) -> Result<FinishedRun> {
        let status = match &self.method {
            Method::Hooked(command) => self.spawn(command)?,
            Method::Launcher { .. } if self.setup.common.dry => 0,
            Method::Launcher { java, step } => self.launch_until_settled(java, step)?,
        };
        let ending = ending_of(status);
        let mut summary = Summary::default();
        let steps = match self.method {
            // Nothing has been launched, so the step is as the analysis left it.
            Method::Launcher { step, .. } if self.setup.common.dry => vec![*step],
            _ => self.load_steps(&mut summary)?,
        };
        for step in &steps {
            summary.warnings.extend(step.plan.warnings.clone());
            let collected = match step.summary() {
                Some(own) => Ok(own),
                // A hook has no chance to collect when its build is stopped.
                None => step.collect(ending, None),
            };
            match collected {
                Ok(own) => summary += own,
                Err(error) => summary.warnings.push(format!("nothing was recorded: {error:#}")),
            }
        }
        summary.warnings.extend(self.relay.as_ref().and_then(Relay::trouble));
        Ok(FinishedRun { status, steps, summary, ending, _dir: self.dir })
    }

    /// The steps that the hooks have left. One that cannot be read costs all records, and is noted in the summary.
    fn load_steps(&self, summary: &mut Summary) -> Result<Vec<LaunchStep>> {
        let mut steps = Vec::new();
        let entries = fs::read_dir(self.dir.path());
        for entry in entries.with_context(|| format!("cannot read {}", self.dir.path().display()))? {
            let dir = entry?.path();
            if dir.ends_with(SETUP_FILE) || dir.ends_with(relay::SOCKET) {
                continue;
            }
            match LaunchStep::load(&dir) {
                Ok(step) => steps.push(step),
                Err(error) => {
                    // A test may have failed, and not even its suite is known.
                    driver::forget_all_records(&self.setup.common)?;
                    summary.unfollowed += 1;
                    summary.warnings.push(format!("every test will run next time: {error:#}"));
                }
            }
        }
        steps.sort_by(|one, other| one.plan.suite.cmp(&other.plan.suite));
        Ok(steps)
    }

    /// Runs a command as part of this run, and returns its exit status.
    fn spawn(&self, command: &[String]) -> Result<u8> {
        let mut child = Command::new(&command[0]);
        child.args(&command[1..]).current_dir(&self.setup.common.root);
        child.env(RUN_VARIABLE, self.dir.path()).env("SIEVERT_BINARY", std::env::current_exe()?);
        if let Some(log) = &self.log {
            child.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        } else if self.setup.common.dry {
            // Standard output is for the answer.
            child.stdout(Stdio::from(io::stderr()));
        }
        foreground::run(&mut child)
    }
}

impl Method {
    fn of_java(command: &[String], setup: &JvmSetup, jars: &Jars, run_dir: &Path) -> Result<Self> {
        let mut java = JavaCommand::parse(command, &setup.common.root)?;
        if let Some(request) = java.take_request() {
            let step = LaunchStep::analyse(setup.clone(), request, run_dir)?;
            return Ok(Self::Launcher { java: Box::new(java), step: Box::new(step) });
        }
        if setup.common.dry {
            let failure = Failure::usage("the main class is not JUnitCore, the console launcher or TestNG");
            return Err(failure.help("only `sievert test` can follow another main class, through the Java API").into());
        }
        // The main class may use the Java API, which calls back as a hook does.
        let agent = format!("-javaagent:{}", jars.jar("agent").display());
        Ok(Self::Hooked(java.command(Some(&agent), &[], &[], |_| true)))
    }
}

fn ending_of(status: u8) -> RoundEnding {
    if interrupt::requested() {
        RoundEnding::Interrupted
    } else if status == 0 {
        RoundEnding::Passed
    } else {
        RoundEnding::Failed
    }
}
