//! One run of one test, started in the fastest way that is faithful, on a clean view.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use regex::bytes::Regex;

use super::leftovers::{Leftovers, Remains};
use super::pauses::{self, Pauses};
use super::protocol::{FailedRun, Profile};
use crate::judge::parts::{self, FatalFailures, ReportedFailures};
use crate::judge::{self, Judgement, Patterns};
use sievert_model::options::{Execution, Technique};
use sievert_model::switch::Switch;
use sievert_model::test::{Comparison, Invocation, Oracle, Rules, Step, Test};
use sievert_model::verdict::Cause;
use sievert_project::workspace::FIRST_RUN;
use sievert_sys::control::{Control, Notes, Recording, Watching};
use sievert_sys::family;
use sievert_sys::files::{self, Relocation};
use sievert_sys::run::{End, Finished, Launch, Limits, Output, ProcessRunner};
use sievert_sys::server::ForkServer;

pub const NO_MUTANT: Watching<'static> = Watching::These(&[]);

/// All that a worker needs to run a test.
pub struct Bench {
    pub runner: ProcessRunner,
    /// Absent when the build has no schemata.
    pub control: Option<Control>,
    pub execution: Execution,
    /// That of `--fail-on-output`.
    pub failing_output: Option<Regex>,
    /// See [`SchemataFacts::pending_sites`](super::protocol::SchemataFacts::pending_sites).
    pub pending_sites: Vec<u32>,
    pub has_seen_assertion: bool,
    /// Whether tests can write somewhere that is not reset between runs.
    pub shares_state: bool,
    /// By program: whether it can be a fork server.
    pub servers: HashMap<PathBuf, bool>,
    pub(super) server: Option<ForkServer>,
    /// Of the present test.
    pub(super) pauses: Pauses,
    patterns: Patterns,
    /// Undoes this worker's own paths in a case's output.
    relocation: Option<Relocation>,
}

/// Which mutants are on in a run, and what it records.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub watching: Watching<'a>,
    pub recording: Recording,
    /// The run may start at any moment up to this one.
    pub moment: u32,
    /// The run may be stopped once it has reported these.
    pub fatal_failures: Option<&'a FatalFailures>,
}

impl Setup<'_> {
    pub const UNMUTATED: Setup<'static> =
        Setup { watching: NO_MUTANT, recording: Recording::Nothing, moment: 0, fatal_failures: None };

    fn is_doomed(&self, output: &Output) -> bool {
        self.fatal_failures.is_some_and(|fatal| !fatal.is_empty() && fatal.cover(&ReportedFailures::in_output(output)))
    }
}

/// One finished run of a test.
#[derive(Clone)]
pub struct Trial {
    pub judgement: Judgement,
    /// Of the last step that ran, with the usage of them all.
    pub finished: Finished,
    /// A case's output files.
    pub files: Vec<Option<Vec<u8>>>,
    /// Empty if a server ran the test's own command.
    command: String,
    pub notes: Notes,
    pub was_served: bool,
    /// What it left, if it passed and its profile has leftovers to compare that with.
    pub remains: Option<Remains>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Afresh,
    /// By a fork server.
    Served,
}

impl Trial {
    /// The parts of the test that made it fail, as far as its output says.
    pub fn parts_to_blame(&self, profile: &Profile) -> Vec<String> {
        if profile.test.is_case() || !matches!(self.judgement, Judgement::Failed(_)) {
            return Vec::new();
        }
        parts::to_blame(&self.finished, &profile.parts_failing_anyway)
    }

    pub fn as_failed_run(&self, test: &Test) -> FailedRun {
        let command = if self.was_served { test.step.invocation.display() } else { self.command.clone() };
        FailedRun { command, end: self.finished.end, output: self.finished.output.concat() }
    }
}

impl Bench {
    pub fn new(runner: ProcessRunner, relocation: Option<Relocation>, shares_state: bool) -> Self {
        Self {
            runner,
            control: None,
            execution: Execution::default(),
            failing_output: None,
            pending_sites: Vec::new(),
            has_seen_assertion: false,
            shares_state,
            servers: HashMap::new(),
            server: None,
            pauses: Pauses::default(),
            patterns: Patterns::default(),
            relocation,
        }
    }

    /// Must be called before the first run of another test.
    pub fn stop_server(&mut self) -> Result<()> {
        self.pauses = Pauses::default();
        self.end_processes()
    }

    /// Must be called before mutants first run on another test.
    pub fn turn_to(&mut self, profile: &Profile) -> Result<()> {
        self.stop_server()?;
        if let Some(control) = &mut self.control {
            control.set_strange(&profile.unentered_sites);
        }
        Ok(())
    }

    /// The moment from which the present server's children start.
    pub fn server_moment(&self) -> u32 {
        self.server.as_ref().map_or(0, |server| server.step as u32 + 1)
    }

    /// What a paused server has written goes with it.
    pub(super) fn end_processes(&mut self) -> Result<()> {
        let had_own_files = self.server.take().is_some_and(|server| server.has_own_files());
        family::end_all();
        if had_own_files {
            self.runner.sandbox.reset()?;
        }
        Ok(())
    }

    pub fn run(&mut self, profile: &Profile, setup: Setup) -> Result<Trial> {
        let trial = self.run_and_keep_files(profile, setup)?;
        self.clean_view()?;
        Ok(trial)
    }

    pub fn clean_view(&mut self) -> Result<()> {
        let must_end = match &mut self.server {
            Some(server) if server.has_own_files() => !server.put_files_back(&self.runner.sandbox),
            _ => self.runner.sandbox.reset()?,
        };
        if must_end { self.end_processes() } else { Ok(()) }
    }

    /// [`Bench::clean_view`] must be called before the next run.
    pub fn run_and_keep_files(&mut self, profile: &Profile, setup: Setup) -> Result<Trial> {
        if let Some(control) = &mut self.control {
            control.close_gates(&profile.closed_gates);
            control.copy_variables(profile.leftovers.as_ref().is_some_and(|leftovers| leftovers.with_variables));
        }
        let served = if profile.can_serve { self.run_served(profile, setup)? } else { None };
        let mut trial = match served {
            Some(finished) => self.judged(&profile.test.step, profile, finished, Start::Served),
            None => self.run_afresh(profile, setup)?,
        };
        trial.notes = self.control.as_mut().map(Control::notes).unwrap_or_default();
        if trial.notes.overrun != 0 && trial.judgement != Judgement::Failed(Cause::Output) {
            // It has passed its limit of steps.
            trial.judgement = Judgement::Failed(Cause::Timeout);
            trial.finished.end = End::Stopped(Cause::Timeout);
        }
        if trial.judgement == Judgement::Passed {
            trial.remains = profile.leftovers.as_ref().and_then(|leftovers| self.remains(leftovers));
        }
        Ok(trial)
    }

    /// `None` if they cannot be told.
    fn remains(&mut self, leftovers: &Leftovers) -> Option<Remains> {
        let variables = if leftovers.with_variables { self.control.as_mut()?.variables()? } else { Vec::new() };
        Some(Remains { files: self.runner.sandbox.leftovers()?, variables })
    }

    /// Runs a command that is no test, on a clean view.
    pub fn run_command(&mut self, invocation: &Invocation) -> Result<Finished> {
        self.stop_server()?;
        if let Some(control) = &mut self.control {
            control.close_gates(&[]);
            control.prepare(NO_MUTANT, u64::MAX, Recording::Nothing, 0);
        }
        // Each test has its own limit, and this may run very many.
        let limits = Limits { cpu: Duration::MAX, idle: Duration::MAX, ..FIRST_RUN };
        let finished = self.runner.run(Launch::new(invocation, &limits, true))?;
        self.end_processes()?;
        self.runner.sandbox.reset()?;
        Ok(finished)
    }

    pub(super) fn launch<'a>(&self, step: &'a Step, profile: &'a Profile, limits: &'a Limits) -> Launch<'a> {
        let stops_early = self.execution.uses(Technique::EarlyStop) && self.relocation.is_none();
        let expected = if stops_early { profile.expected.as_ref().map(|expected| &expected.output) } else { None };
        Launch { expected, ..Launch::new(&step.invocation, limits, step.oracle.keeps_streams_apart()) }
    }

    fn judged(&mut self, step: &Step, profile: &Profile, mut finished: Finished, start: Start) -> Trial {
        let mut files = Vec::new();
        let judgement = match &step.oracle {
            Oracle::Suite(rules) => {
                self.has_seen_assertion |= judge::is_failed_assertion(&finished);
                let judgement = judge::by_rules(&finished, rules, &mut self.patterns);
                judge::by_output(judgement, &finished, self.failing_output.as_ref())
            }
            Oracle::Original(comparison) => {
                for path in &comparison.outputs {
                    files.push(self.read_output_file(&step.invocation.folder.join(path)));
                }
                finished.output = finished.output.map(|bytes| self.without_own_paths(bytes));
                judge::against_original(&finished, &files, comparison, profile.expected.as_ref())
            }
        };
        let was_served = start == Start::Served;
        let command = if was_served { String::new() } else { step.invocation.display() };
        Trial { judgement, finished, files, command, notes: Notes::default(), was_served, remains: None }
    }

    /// `None` if the run did not write it. Only a regular file is read, since a pipe would never end.
    fn read_output_file(&self, path: &Path) -> Option<Vec<u8>> {
        if !path.is_file() {
            return None;
        }
        Some(self.without_own_paths(fs::read(path).ok()?))
    }

    fn without_own_paths(&self, bytes: Vec<u8>) -> Vec<u8> {
        match &self.relocation {
            Some(relocation) => relocation.apply(&bytes),
            None => bytes,
        }
    }

    /// Starts the test's commands in the usual way, with no server.
    fn run_afresh(&mut self, profile: &Profile, setup: Setup) -> Result<Trial> {
        self.end_processes()?;
        if let Some(control) = &mut self.control {
            control.prepare(setup.watching, profile.step_limit, setup.recording, 0);
        }
        let mut cpu = Duration::ZERO;
        let mut wall = Duration::ZERO;
        let mut memory = 0;
        // For each step so far: its trial, or that of the failed fixture which kept it from running.
        let mut trials: Vec<Trial> = Vec::new();
        for step in profile.test.setup.iter().chain([&profile.test.step]) {
            let mut required = step.requires.iter().filter_map(|index| trials.get(*index));
            if let Some(failed) = required.find(|trial| matches!(trial.judgement, Judgement::Failed(_))) {
                trials.push(failed.clone());
                continue;
            }
            lay_out_files(step)?;
            let limits = limits_of(step, profile);
            let is_doomed = |output: &Output| setup.is_doomed(output);
            let finished =
                self.runner.run(Launch { is_doomed: Some(&is_doomed), ..self.launch(step, profile, &limits) })?;
            cpu += finished.cpu;
            wall += finished.wall;
            memory = memory.max(finished.memory);
            trials.push(self.judged(step, profile, finished, Start::Afresh));
        }
        let mut trial = trials.pop().expect("the last step is the test's own");
        trial.finished = Finished { cpu, wall, memory, ..trial.finished };
        for invocation in &profile.test.cleanup {
            self.runner.run(Launch::new(invocation, &profile.limits, false))?;
        }
        family::end_all();
        Ok(trial)
    }

    /// Makes sure, if it can, that there is a server which has not passed the step `latest`.
    pub(super) fn start_server(&mut self, profile: &Profile, latest: u64) -> Result<()> {
        if self.server.as_ref().is_some_and(|server| server.is_alive && server.step <= latest) {
            return Ok(());
        }
        self.end_processes()?;
        let limits = limits_of(&profile.test.step, profile);
        let launch = self.launch(&profile.test.step, profile, &limits);
        if let Some(control) = &mut self.control {
            control.prepare(NO_MUTANT, u64::MAX, Recording::Nothing, 0);
            self.server = ForkServer::start(&self.runner, control, launch)?;
        }
        Ok(())
    }

    /// Makes `runs` without a fork each. The result stops at the first that was not made, and holds `None` for one that
    /// needs a process of its own.
    pub fn replay(&mut self, profile: &Profile, runs: &[[Option<Switch>; 2]]) -> Result<Vec<Option<Trial>>> {
        self.start_server(profile, 0)?;
        let step = &profile.test.step;
        let limits = limits_of(step, profile);
        let launch = self.launch(step, profile, &limits);
        let (Some(server), Some(control)) = (&mut self.server, &mut self.control) else { return Ok(Vec::new()) };
        lay_out_files(step)?;
        control.close_gates(&profile.closed_gates);
        control.copy_variables(false);
        let finished = server.replay(control, launch, runs, profile.step_limit)?;
        let mut trials = Vec::new();
        for finished in finished {
            trials.push(finished.map(|finished| self.judged(step, profile, finished, Start::Served)));
        }
        self.clean_view()?;
        Ok(trials)
    }

    /// `None` if no server could do it.
    fn run_served(&mut self, profile: &Profile, setup: Setup) -> Result<Option<Finished>> {
        // A moment falls after that many steps less one, so the server pauses just before the last of them.
        let latest = if profile.pause_price.is_some() { u64::from(setup.moment).saturating_sub(1) } else { 0 };
        self.start_server(profile, latest)?;
        pauses::prepare_server(self, profile, latest)?;
        let limits = limits_of(&profile.test.step, profile);
        let launch = self.launch(&profile.test.step, profile, &limits);
        let (Some(server), Some(control)) = (&mut self.server, &mut self.control) else { return Ok(None) };
        control.prepare(setup.watching, profile.step_limit, setup.recording, server.step);
        lay_out_files(&profile.test.step)?;
        let is_doomed = |output: &Output| setup.is_doomed(output);
        let finished = server.fork(control, Launch { is_doomed: Some(&is_doomed), ..launch })?;
        if finished.is_none() {
            self.runner.sandbox.reset()?;
        }
        Ok(finished)
    }
}

/// Puts a case's input files in place, and removes its output files.
fn lay_out_files(step: &Step) -> Result<()> {
    let Oracle::Original(comparison) = &step.oracle else { return Ok(()) };
    // A copy that the user's own run left in the project would pass for the output of a mutant that writes none.
    for path in &comparison.outputs {
        files::remove(&step.invocation.folder.join(path))?;
    }
    for (path, bytes) in &comparison.inputs {
        let path = step.invocation.folder.join(path);
        // Most often the copy already has it, and then the view stays clean.
        if !fs::read(&path).is_ok_and(|present| present == *bytes) {
            files::put(&path, bytes)?;
        }
    }
    Ok(())
}

/// A test's own timeout holds too.
pub(super) fn limits_of(step: &Step, profile: &Profile) -> Limits {
    let (Oracle::Suite(Rules { timeout, .. }) | Oracle::Original(Comparison { timeout, .. })) = &step.oracle;
    let timeout = timeout.unwrap_or(Duration::MAX);
    Limits { cpu: profile.limits.cpu.min(timeout), idle: profile.limits.idle.min(timeout), ..profile.limits }
}
