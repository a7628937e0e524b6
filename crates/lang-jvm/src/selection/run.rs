//! The middle phase: runs the user's command with Sievert's hook in it.
//!
//! A run has a folder of its own. The hooks, which call this binary back, find it in the environment and put
//! their steps there.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::options::Setup;
use super::step::{Collected, Ending, Relaunch, Step, read_json, with_store};
use super::summary::Summary;
use sievert_lang_jvm::jars::{self, Jars};
use sievert_lang_jvm::tools::Tool;
use sievert_lang_jvm::tools::java::JavaCommand;
use sievert_model::failure::Failure;
use sievert_store as store;
use sievert_sys::interrupt;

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
pub fn enclosing() -> Result<Option<(Setup, PathBuf)>> {
    match std::env::var_os(RUN_VARIABLE).map(PathBuf::from) {
        Some(dir) if dir.try_exists()? => Ok(Some((read_json(&dir.join(SETUP_FILE))?, dir))),
        // A process may outlive the run that started it.
        _ => Ok(None),
    }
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
            Plan::Launcher(java, step) => self.launch_until_settled(java, step)?,
        };
        let ending = ending_of(status);
        let mut summary = Summary::default();
        let steps = self.load_steps(&mut summary)?;
        for step in &steps {
            summary.warnings.extend(step.warnings.clone());
            // A hook has no chance to collect when its build is stopped.
            match step.summary().map_or_else(|| step.collect(ending, None), Ok) {
                Ok(own) => summary += own,
                Err(error) => summary.warnings.push(format!("nothing was recorded: {error:#}")),
            }
        }
        Ok(Run { status, steps, summary, ending, _dir: self.dir })
    }

    fn load_steps(&self, summary: &mut Summary) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        let entries = fs::read_dir(self.dir.path());
        for entry in entries.with_context(|| format!("cannot read {}", self.dir.path().display()))? {
            let dir = entry?.path();
            if dir.ends_with(SETUP_FILE) {
                continue;
            }
            match Step::load(&dir) {
                Ok(step) => steps.push(step),
                Err(error) => {
                    // A test may have failed, and not even its suite is known.
                    with_store(&self.setup.store_dir, |store| store.delete_records(None))?;
                    summary.unfollowed += 1;
                    summary.warnings.push(format!("every test will run next time: {error:#}"));
                }
            }
        }
        steps.sort_by(|a, b| a.suite.cmp(&b.suite));
        Ok(steps)
    }

    /// Does for a bare launcher what the hooks do for a build tool. The first failure gives the status.
    fn launch_until_settled(&self, java: &JavaCommand, first: &Step) -> Result<u8> {
        let relaunch = if java.replaces_reports() { Relaunch::Whole } else { Relaunch::Part };
        let mut step = first.clone();
        let mut status = 0;
        loop {
            let own_status = self.launch(java, &step)?;
            if status == 0 {
                status = own_status;
            }
            match step.collect_or_relaunch(ending_of(own_status), relaunch) {
                Ok(Collected::Done(_)) => return Ok(status),
                Ok(Collected::Again { next, announcement }) => {
                    self.announce(&announcement)?;
                    step = *next;
                }
                // The step is collected once more at the end, which reports the error.
                Err(_) if step.skipped().is_empty() || interrupt::requested() => return Ok(status),
                Err(error) => {
                    self.announce(&format!("warning: running every test: {error:#}"))?;
                    let offered = offered_classes(first);
                    let own_status = self.spawn(&java.command(None, &offered, &[], |_| true))?;
                    return Ok(if status == 0 { own_status } else { status });
                }
            }
        }
    }

    fn announce(&self, line: &str) -> Result<()> {
        match self.log.as_ref() {
            Some(mut log) => writeln!(log, "{line}")?,
            None => anstream::eprintln!("{line}"),
        }
        Ok(())
    }

    fn launch(&self, java: &JavaCommand, step: &Step) -> Result<u8> {
        let agent = step.agent();
        let candidates = step.candidates();
        let order = step.ordered_classes();
        let offered = offered_classes(step);
        let skipped: HashSet<_> = step.skipped().into_iter().collect();
        let run = |runs: &dyn Fn(&str) -> bool| self.spawn(&java.command(agent.as_deref(), &offered, &order, runs));

        let selected: Vec<_> = step.decisions.iter().filter(|it| it.is_selected()).map(|it| &it.test).collect();
        if selected.is_empty() && !skipped.is_empty() {
            return Ok(0);
        }
        if !self.setup.options.isolate || offered.is_empty() || selected.is_empty() {
            return run(&|class| !skipped.contains(class));
        }
        let mut status = 0;
        let turns = if step.order.is_empty() { selected } else { step.order.iter().flatten().collect() };
        for test in turns.into_iter().take_while(|_| !interrupt::requested()) {
            status = run(&|class| candidates.owner(class) == *test)?.max(status);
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

/// Empty where only the JVM finds them.
fn offered_classes(step: &Step) -> Vec<String> {
    step.launch.as_ref().and_then(|launch| launch.offer.classes.clone()).unwrap_or_default()
}

fn ending_of(status: u8) -> Ending {
    match status {
        _ if interrupt::requested() => Ending::Interrupted,
        0 => Ending::Passed,
        _ => Ending::Failed,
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
