//! One run of one test, started in the fastest way that is faithful, on a clean view.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::protocol::{Evidence, Profile};
use crate::judge::{self, Judgement, Patterns};
use sievert_model::options::{Execution, Technique};
use sievert_model::switch::Switch;
use sievert_model::test::{Comparison, Invocation, Oracle, Rules, Step, Test};
use sievert_model::verdict::Cause;
use sievert_project::workspace::FIRST_RUN;
use sievert_sys::control::{Control, Notes, Watching};
use sievert_sys::family;
use sievert_sys::files::{self, Relocation};
use sievert_sys::run::{End, Finished, Launch, Limits, Runner};
use sievert_sys::server::Server;

/// A file may be open for only a while, so a test gets a few tries before it is left to the first fork point.
const MOST_FAILED_PAUSES: usize = 3;

pub struct Bench {
    pub runner: Runner,
    /// Absent when the build has no schemata.
    pub control: Option<Control>,
    pub execution: Execution,
    /// Whether tests can write somewhere that is not reset between runs.
    pub shares_state: bool,
    /// By program: whether it can be a fork server.
    pub servers: HashMap<PathBuf, bool>,
    server: Option<Server>,
    /// How many of the present test's pauses were not faithful.
    failed_pauses: usize,
    patterns: Patterns,
    /// Undoes this worker's own paths in a case's output.
    relocation: Option<Relocation>,
}

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub watching: Watching<'a>,
    pub record_reach: bool,
    /// The run may start at any moment up to this one.
    pub moment: u32,
}

impl Setup<'_> {
    pub const UNMUTATED: Setup<'static> = Setup { watching: Watching::These(&[]), record_reach: false, moment: 0 };
}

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
}

impl Trial {
    pub fn evidence(&self, test: &Test) -> Evidence {
        let command = if self.was_served { test.step.invocation.display() } else { self.command.clone() };
        Evidence { command, end: self.finished.end, output: self.finished.output.concat() }
    }
}

impl Bench {
    pub fn new(runner: Runner, relocation: Option<Relocation>, shares_state: bool) -> Self {
        let (execution, servers, patterns) = Default::default();
        Self {
            runner,
            control: None,
            execution,
            shares_state,
            servers,
            server: None,
            failed_pauses: 0,
            patterns,
            relocation,
        }
    }

    /// Must be called before the first run of another test.
    pub fn stop_server(&mut self) {
        self.failed_pauses = 0;
        self.end_processes();
    }

    /// The moment from which the present server's children start.
    pub fn server_moment(&self) -> u32 {
        self.server.as_ref().map_or(0, |server| server.step as u32 + 1)
    }

    fn end_processes(&mut self) {
        self.server = None;
        family::end_all();
    }

    pub fn run(&mut self, profile: &Profile, setup: Setup) -> Result<Trial> {
        let served = if profile.can_serve { self.run_served(profile, setup)? } else { None };
        let mut trial = match served {
            Some(finished) => self.judged(&profile.test.step, profile, finished, true),
            None => self.run_afresh(profile, setup)?,
        };
        trial.notes = self.control.as_mut().map(Control::notes).unwrap_or_default();
        if trial.notes.overrun != 0 && trial.judgement != Judgement::Failed(Cause::Output) {
            (trial.judgement, trial.finished.end) = (Judgement::Failed(Cause::Timeout), End::Stopped(Cause::Timeout));
        }
        if self.runner.sandbox.reset()? {
            self.end_processes();
        }
        Ok(trial)
    }

    /// Runs a command that is no test, on a clean view.
    pub fn run_command(&mut self, invocation: &Invocation) -> Result<Finished> {
        self.stop_server();
        if let Some(control) = &mut self.control {
            control.prepare(Watching::These(&[]), u64::MAX, false, 0);
        }
        // Each test has its own limit, and this may run very many.
        let limits = Limits { cpu: Duration::MAX, idle: Duration::MAX, ..FIRST_RUN };
        let finished =
            self.runner.run(Launch { invocation, limits: &limits, separate_stderr: true, expected: None })?;
        self.end_processes();
        self.runner.sandbox.reset()?;
        Ok(finished)
    }

    fn launch<'a>(&self, step: &'a Step, profile: &'a Profile, limits: &'a Limits) -> Launch<'a> {
        let stops_early = self.execution.uses(Technique::EarlyStop) && self.relocation.is_none();
        let expected = profile.expected.as_ref().filter(|_| stops_early).map(|expected| &expected.output);
        Launch { invocation: &step.invocation, limits, separate_stderr: step.oracle.keeps_streams_apart(), expected }
    }

    fn judged(&mut self, step: &Step, profile: &Profile, mut finished: Finished, was_served: bool) -> Trial {
        let mut files = Vec::new();
        let judgement = match &step.oracle {
            Oracle::Suite(rules) => judge::by_rules(&finished, rules, &mut self.patterns),
            Oracle::Original(comparison) => {
                let neutral = |bytes: Vec<u8>| {
                    self.relocation.as_ref().map(|relocation| relocation.apply(&bytes)).unwrap_or(bytes)
                };
                let written = comparison.outputs.iter().map(|path| step.invocation.folder.join(path));
                files.extend(written.map(|path| path.is_file().then(|| fs::read(path).ok().map(neutral)).flatten()));
                finished.output = finished.output.map(neutral);
                judge::against_original(&finished, &files, comparison, profile.expected.as_ref())
            }
        };
        let command = if was_served { String::new() } else { step.invocation.display() };
        Trial { judgement, finished, files, command, notes: Notes::default(), was_served }
    }

    fn run_afresh(&mut self, profile: &Profile, setup: Setup) -> Result<Trial> {
        self.end_processes();
        if let Some(control) = &mut self.control {
            control.prepare(setup.watching, profile.step_limit, setup.record_reach, 0);
        }
        let (mut cpu, mut wall, mut memory) = (Duration::ZERO, Duration::ZERO, 0);
        // For each step so far: its trial, or that of the failed fixture which kept it from running.
        let mut trials: Vec<Trial> = Vec::new();
        for step in profile.test.setup.iter().chain([&profile.test.step]) {
            let mut required = step.requires.iter().filter_map(|index| trials.get(*index));
            if let Some(failed) = required.find(|trial| matches!(trial.judgement, Judgement::Failed(_))) {
                trials.push(failed.clone());
                continue;
            }
            lay_out_files(step)?;
            let finished = self.runner.run(self.launch(step, profile, &limits_of(step, profile)))?;
            cpu += finished.cpu;
            wall += finished.wall;
            memory = memory.max(finished.memory);
            trials.push(self.judged(step, profile, finished, false));
        }
        let mut trial = trials.pop().expect("the last step is the test's own");
        (trial.finished.cpu, trial.finished.wall, trial.finished.memory) = (cpu, wall, memory);
        for invocation in &profile.test.cleanup {
            self.runner.run(Launch { invocation, limits: &profile.limits, separate_stderr: false, expected: None })?;
        }
        family::end_all();
        Ok(trial)
    }

    /// Makes sure, if it can, that there is a server which has not passed the step `latest`.
    fn start_server(&mut self, profile: &Profile, latest: u64) -> Result<()> {
        self.server.take_if(|server| server.step > latest || !server.is_alive);
        let limits = limits_of(&profile.test.step, profile);
        let launch = self.launch(&profile.test.step, profile, &limits);
        if let (None, Some(control)) = (&self.server, &mut self.control) {
            family::end_all();
            control.prepare(Watching::These(&[]), u64::MAX, false, 0);
            self.server = Server::start(&self.runner, control, launch)?;
        }
        Ok(())
    }

    /// Makes `runs` without a fork each. The result stops at the first that was not made, and holds `None` for one that
    /// needs a process of its own.
    pub fn replay(&mut self, profile: &Profile, runs: &[[Option<Switch>; 2]]) -> Result<Vec<Option<Judgement>>> {
        self.start_server(profile, 0)?;
        let (step, limits) = (&profile.test.step, limits_of(&profile.test.step, profile));
        let launch = self.launch(step, profile, &limits);
        let (Some(server), Some(control)) = (&mut self.server, &mut self.control) else { return Ok(Vec::new()) };
        lay_out_files(step)?;
        let finished = server.replay(control, launch, runs, profile.step_limit)?;
        let judgements =
            finished.into_iter().map(|finished| Some(self.judged(step, profile, finished?, true).judgement)).collect();
        if self.runner.sandbox.reset()? {
            self.end_processes();
        }
        Ok(judgements)
    }

    /// `None` if no server could do it.
    fn run_served(&mut self, profile: &Profile, setup: Setup) -> Result<Option<Finished>> {
        // A moment falls after that many steps less one, so the server pauses just before the last of them.
        let latest = profile.pause_gap.map_or(0, |_| u64::from(setup.moment).saturating_sub(1));
        self.start_server(profile, latest)?;
        let limits = limits_of(&profile.test.step, profile);
        let launch = self.launch(&profile.test.step, profile, &limits);
        let Some(control) = &mut self.control else { return Ok(None) };
        let Some(server) = &mut self.server else { return Ok(None) };
        if profile.pause_gap.is_some_and(|gap| server.step + gap <= latest) && self.failed_pauses < MOST_FAILED_PAUSES {
            control.prepare(Watching::These(&[]), u64::MAX, false, 0);
            // The checks cannot see all that a fork loses, such as a process id that the program has noted. So the
            // original must pass from the new pause before any mutant starts there.
            let is_faithful = server.advance(&mut self.runner, control, launch, latest)?
                && self.run(profile, Setup { moment: setup.moment, ..Setup::UNMUTATED })?.judgement
                    == Judgement::Passed;
            if !is_faithful || self.server_moment() != setup.moment {
                self.failed_pauses += 1;
                self.end_processes();
                self.runner.sandbox.reset()?;
                return self.run_served(profile, Setup { moment: 0, ..setup });
            }
        }
        let (Some(server), Some(control)) = (&mut self.server, &mut self.control) else { return Ok(None) };
        control.prepare(setup.watching, profile.step_limit, setup.record_reach, server.step);
        lay_out_files(&profile.test.step)?;
        let finished = server.fork(control, launch)?;
        if finished.is_none() {
            self.runner.sandbox.reset()?;
        }
        Ok(finished)
    }
}

fn lay_out_files(step: &Step) -> Result<()> {
    let Oracle::Original(comparison) = &step.oracle else { return Ok(()) };
    // A copy that the user's own run left in the project would pass for the output of a mutant that writes none.
    comparison.outputs.iter().try_for_each(|path| files::remove(&step.invocation.folder.join(path)))?;
    for (path, bytes) in comparison.inputs.iter().map(|(path, bytes)| (step.invocation.folder.join(path), bytes)) {
        // Most often the copy already has it, and then the view stays clean.
        if !fs::read(&path).is_ok_and(|present| present == *bytes) {
            files::put(&path, bytes)?;
        }
    }
    Ok(())
}

/// A test's own timeout holds too.
fn limits_of(step: &Step, profile: &Profile) -> Limits {
    let (Oracle::Suite(Rules { timeout, .. }) | Oracle::Original(Comparison { timeout, .. })) = &step.oracle;
    let timeout = timeout.unwrap_or(Duration::MAX);
    Limits { cpu: profile.limits.cpu.min(timeout), idle: profile.limits.idle.min(timeout), ..profile.limits }
}
