//! Class, method and static selection side by side with the full suite, change by change, in a copy of the project.
//!
//! Each technique has a store of its own. It either runs its selection, or is estimated: it decides by its store,
//! and takes outcomes, times and new records from the full run.

pub mod checkout;
pub mod faults;
pub mod trial;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::faults::Fault;
use self::trial::{Cost, Measured, Selection, Technique, Trial};
use super::options::{Granularity, Options, Setup};
use super::run::{self, Prepared, Run};
use super::summary::TestResult;
use crate::jvm::jars::Jars;
use crate::jvm::tools::Tool;
use crate::model::failure::Failure;
use crate::process::{family, interrupt};
use crate::store::DATABASE;

/// A fault may loop or wait for ever. Its run is ended at these multiples of the faultless run's CPU and wall time.
const CPU_FACTOR: u64 = 2;
const WALL_FACTOR: u64 = 10;
const ALLOWANCE_MILLIS: u64 = 5000;

pub struct Comparison {
    /// With the root of the copy.
    pub setup: Setup,
    pub jars: Jars,
    pub tool: Tool,
    pub command: Vec<String>,
    /// Holds the stores and the logs.
    pub work: PathBuf,
    pub estimated: Vec<Technique>,
}

pub enum Attempt {
    Tried(Trial),
    /// With the reason.
    PassedOver(&'static str),
}

impl Comparison {
    /// Gives every technique its first records, from one full run.
    pub fn start(&self) -> Result<Measured> {
        let failure = |what: &str, log: &str| {
            let output = fs::read_to_string(self.log_path(log)).unwrap_or_default();
            let lines = Vec::from_iter(output.lines());
            Failure::baseline(format!("the first version {what}"))
                .detail(lines[lines.len().saturating_sub(20)..].join("\n"))
                .help("the copy has only what git tracks; give a command that works in a fresh clone, or --build")
        };
        if !self.build()? {
            return Err(failure("does not build", "build").into());
        }
        let (run, cost) = self.run(self.setup_of(None, true), "full", None)?;
        if run.summary.results.is_empty() {
            return Err(failure("runs no test that Sievert can follow", "full").into());
        }
        Technique::ALL.iter().try_for_each(|&technique| self.estimate(technique, &run).map(drop))?;
        Ok(Measured::new(&run.summary.results, Some(cost)))
    }

    /// Tries the copy as it is now, and keeps the records.
    pub fn try_change(&self, change: String) -> Result<Attempt> {
        self.attempt(change, None)
    }

    /// `baseline` is the full run without the fault. The stores are left as they were.
    pub fn try_fault(&self, fault: &Fault, baseline: &Measured) -> Result<Attempt> {
        let databases = Technique::ALL.map(|technique| self.work.join(technique.name()).join(DATABASE));
        let saved = databases.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
        let attempt = fault.with(|| self.attempt(fault.label.clone(), Some(baseline)))?;
        databases.iter().zip(saved).try_for_each(|(database, content)| fs::write(database, content))?;
        Ok(attempt)
    }

    fn attempt(&self, change: String, baseline: Option<&Measured>) -> Result<Attempt> {
        if !self.build()? {
            return Ok(Attempt::PassedOver("does not build"));
        }
        let limit = baseline.and_then(|baseline| baseline.cost);
        let (run, cost) = self.run(self.setup_of(None, !self.estimated.is_empty()), "full", limit)?;
        let results = &run.summary.results;
        let full = Measured::new(results, Some(cost));
        match baseline {
            Some(_) if limit.is_some_and(|limit| is_over(cost, limit)) => {
                return Ok(Attempt::PassedOver("does not end"));
            }
            _ if results.is_empty() => return Ok(Attempt::PassedOver("runs no test")),
            Some(baseline) if full.failed.iter().all(|test| baseline.failed.contains(test)) => {
                return Ok(Attempt::PassedOver("fails no test"));
            }
            _ => {}
        }

        // Estimates come first, while the files are as the full run left them.
        let mut selections = Vec::new();
        for technique in Technique::ALL.into_iter().filter(|technique| self.estimated.contains(technique)) {
            selections.push(Selection::new(technique, Measured::new(&self.estimate(technique, &run)?, None), results));
        }
        for technique in Technique::ALL.into_iter().filter(|technique| !self.estimated.contains(technique)) {
            let (own, cost) = self.run(self.setup_of(Some(technique), true), technique.name(), limit)?;
            let mut selection = Selection::new(technique, Measured::new(&own.summary.results, Some(cost)), results);
            // This check rests on the build tool alone.
            if run.status != 0 && own.status == 0 && selection.missed.is_empty() {
                selection.missed.push("the failure of the command".into());
            }
            selections.push(selection);
        }
        selections.sort_by_key(|selection| selection.technique as usize);
        Ok(Attempt::Tried(Trial { change, is_fault: baseline.is_some(), full, selections }))
    }

    /// The results of the full run that the technique would have had, in its order.
    fn estimate(&self, technique: Technique, full: &Run) -> Result<Vec<TestResult>> {
        let mut results = Vec::new();
        for step in &full.steps {
            let step = step.under(self.setup_of(Some(technique), true))?;
            let skipped = step.decisions.iter().filter(|decision| !decision.is_selected());
            let skipped = Vec::from_iter(skipped.map(|decision| step.qualified(&decision.test)));
            let order = Vec::from_iter(
                step.order.iter().map(|group| Vec::from_iter(group.iter().map(|it| step.qualified(it)))),
            );
            let mut own = step.collect(full.ending, None)?.results;
            own.retain(|result| !skipped.contains(&result.test));
            own.sort_by_cached_key(|result| order.iter().position(|group| group.contains(&result.test)));
            results.extend(own);
        }
        Ok(results)
    }

    /// Without a technique, that of the full run.
    fn setup_of(&self, technique: Option<Technique>, collects: bool) -> Setup {
        let options = Options {
            all: technique.is_none(),
            keep_order: technique.is_none() || self.setup.options.keep_order,
            no_collect: !collects,
            fail_fast: false,
            is_static: technique == Some(Technique::Static),
            granularity: Some(if technique == Some(Technique::Method) {
                Granularity::Method
            } else {
                Granularity::Class
            }),
            ..self.setup.options.clone()
        };
        let store_dir = self.work.join(technique.map_or("full", Technique::name));
        Setup { options, store_dir, jars: Some(self.jars.clone()), ..self.setup.clone() }
    }

    /// Builds first, so that no run is charged for that.
    fn build(&self) -> Result<bool> {
        let status = match &self.setup.options.build {
            Some(script) => {
                let log = File::create(self.log_path("build"))?;
                let mut shell = Command::new("sh");
                shell.args(["-c", script]).current_dir(&self.setup.root);
                run::wait(shell.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log))?
            }
            None => self.run(Setup { dry: true, ..self.setup_of(None, false) }, "build", None)?.0.status,
        };
        interrupt::check()?;
        Ok(status == 0)
    }

    fn run(&self, setup: Setup, name: &str, limit: Option<Cost>) -> Result<(Run, Cost)> {
        let (start, cpu_before) = (Instant::now(), family::cpu_so_far());
        let cost = move || Cost {
            cpu_millis: family::cpu_so_far().saturating_sub(cpu_before).as_millis() as u64,
            wall_millis: start.elapsed().as_millis() as u64,
        };
        let mut prepared = Prepared::new(setup, self.jars.clone(), self.tool, &self.command)?;
        prepared.log = Some(File::create(self.log_path(name))?);
        let (ended, waiting) = mpsc::channel::<()>();
        let watch = thread::spawn(move || {
            while waiting.recv_timeout(Duration::from_millis(500)) == Err(RecvTimeoutError::Timeout) {
                if let Some(spent) = limit.and_then(|usual| Some(cost()).filter(|&spent| is_over(spent, usual))) {
                    family::kill_all();
                    return Some(spent);
                }
            }
            None
        });
        let run = prepared.run();
        drop(ended);
        let cut_off = watch.join().ok().flatten();
        interrupt::check()?;
        Ok((run?, cut_off.unwrap_or_else(cost)))
    }

    fn log_path(&self, name: &str) -> PathBuf {
        self.work.join(format!("{name}.log"))
    }
}

fn is_over(spent: Cost, usual: Cost) -> bool {
    spent.cpu_millis > CPU_FACTOR * usual.cpu_millis + ALLOWANCE_MILLIS
        || spent.wall_millis > WALL_FACTOR * usual.wall_millis + ALLOWANCE_MILLIS
}
