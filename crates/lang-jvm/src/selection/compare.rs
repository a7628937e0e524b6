//! Class, method and static selection side by side with the full suite, change by change, in a copy of the project.
//!
//! Each technique has a store of its own. It either runs its selection, or is estimated: it decides by its store,
//! and takes outcomes, times and new records from the full run.

pub mod faults;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_select::compare::cost::{Cost, CostMeter};
use sievert_select::compare::trial::{ChangeTrial, Measured, Selection, SelectionTechnique};
use sievert_select::driver::SuitePlan;
use sievert_select::options::{Granularity, SelectionSetup, TestOptions};
use sievert_select::summary::TestResult;
use sievert_store::DATABASE;
use sievert_sys::interrupt;

use self::faults::Fault;
use super::foreground;
use super::run::{FinishedRun, PreparedRun};
use super::setup::JvmSetup;
use crate::jars::Jars;
use crate::tools::Tool;

/// The names of logs and stores, beside those of the techniques.
const BUILD: &str = "build";
const FULL: &str = "full";

/// How many of a log's last lines an error shows.
const SHOWN_LINES: usize = 20;

pub struct TechniqueComparison {
    /// Its root is that of the copy.
    pub setup: JvmSetup,
    pub jars: Jars,
    pub tool: Tool,
    pub command: Vec<String>,
    /// The folder of the stores and the logs.
    pub work: PathBuf,
    pub estimated: Vec<SelectionTechnique>,
}

pub enum Attempt {
    Tried(ChangeTrial),
    /// The text says why, as in "does not build".
    PassedOver(&'static str),
}

impl TechniqueComparison {
    /// Gives every technique its first records, from one full run.
    pub fn start(&self) -> Result<Measured> {
        if !self.build()? {
            return Err(self.unusable_first_version("does not build", BUILD).into());
        }
        let (run, cost) = self.run(self.full_setup(), FULL, None)?;
        if run.summary.results.is_empty() {
            return Err(self.unusable_first_version("runs no test that Sievert can follow", FULL).into());
        }
        for technique in SelectionTechnique::ALL {
            self.estimate(technique, &run)?;
        }
        Ok(Measured::new(&run.summary.results, Some(cost)))
    }

    fn unusable_first_version(&self, reason: &str, log: &str) -> Failure {
        // The failure is worth reporting even if its log cannot be read.
        let output = fs::read_to_string(self.log_path(log)).unwrap_or_default();
        let lines = Vec::from_iter(output.lines());
        let last_lines = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
        Failure::baseline(format!("the first version {reason}"))
            .detail(last_lines.join("\n"))
            .help("the copy has only what git tracks; give a command that works in a fresh clone, or --build")
    }

    /// Tries the copy as it is now, and keeps the records.
    pub fn try_change(&self, change: String) -> Result<Attempt> {
        self.attempt(change, None)
    }

    /// `faultless` is the full run without the fault. Each fault starts from the same records, so the stores are left
    /// as they were.
    pub fn try_fault(&self, fault: &Fault, faultless: &Measured) -> Result<Attempt> {
        let mut snapshots = Vec::new();
        for technique in SelectionTechnique::ALL {
            let database = self.work.join(technique.name()).join(DATABASE);
            let content = fs::read(&database)?;
            snapshots.push((database, content));
        }
        let attempt = fault.while_seeded(|| self.attempt(fault.label.clone(), Some(faultless)))?;
        for (database, content) in snapshots {
            fs::write(database, content)?;
        }
        Ok(attempt)
    }

    /// Only a fault has a `faultless` run to be held against.
    fn attempt(&self, change: String, faultless: Option<&Measured>) -> Result<Attempt> {
        if !self.build()? {
            return Ok(Attempt::PassedOver("does not build"));
        }
        let usual_cost = faultless.and_then(|faultless| faultless.cost);
        let mut setup = self.full_setup();
        // Only estimates need records from the full run, and collecting them would add to its cost.
        setup.common.options.no_collect = self.estimated.is_empty();
        let (run, cost) = self.run(setup, FULL, usual_cost)?;
        let full = Measured::new(&run.summary.results, Some(cost));

        if usual_cost.is_some_and(|usual| cost.is_far_above(usual)) {
            return Ok(Attempt::PassedOver("does not end"));
        }
        if full.tests.is_empty() {
            return Ok(Attempt::PassedOver("runs no test"));
        }
        if let Some(faultless) = faultless
            && full.failed.iter().all(|test| faultless.failed.contains(test))
        {
            return Ok(Attempt::PassedOver("fails no test"));
        }
        let selections = self.selections(&run, usual_cost)?;
        Ok(Attempt::Tried(ChangeTrial { change, is_fault: faultless.is_some(), full, selections }))
    }

    fn selections(&self, full: &FinishedRun, usual_cost: Option<Cost>) -> Result<Vec<Selection>> {
        let (estimated, executed): (Vec<_>, Vec<_>) =
            SelectionTechnique::ALL.into_iter().partition(|technique| self.estimated.contains(technique));
        let mut selections = Vec::new();
        // Estimates come first, while the files are as the full run left them.
        for technique in estimated {
            let measured = Measured::new(&self.estimate(technique, full)?, None);
            selections.push(Selection::new(technique, measured, &full.summary.results));
        }
        for technique in executed {
            selections.push(self.execute(technique, full, usual_cost)?);
        }
        selections.sort_by_key(|selection| selection.technique);
        Ok(selections)
    }

    /// Runs the tests that the technique selects.
    fn execute(
        &self,
        technique: SelectionTechnique,
        full: &FinishedRun,
        usual_cost: Option<Cost>,
    ) -> Result<Selection> {
        let (run, cost) = self.run(self.setup_of(technique), technique.name(), usual_cost)?;
        let measured = Measured::new(&run.summary.results, Some(cost));
        let mut selection = Selection::new(technique, measured, &full.summary.results);
        // The exit status comes from the build tool, so it also shows a miss that Sievert's own results would hide.
        if full.status != 0 && run.status == 0 && selection.missed.is_empty() {
            selection.missed.push("the failure of the command".into());
        }
        Ok(selection)
    }

    /// The results of the full run that the technique would have had, in its order. Its store gets the new records.
    fn estimate(&self, technique: SelectionTechnique, full: &FinishedRun) -> Result<Vec<TestResult>> {
        let mut results = Vec::new();
        for step in &full.steps {
            let step = step.estimate_under(self.setup_of(technique))?;
            let skipped = skipped_tests(&step.plan);
            let groups = ordered_groups(&step.plan);
            let mut of_step = step.collect(full.ending, None)?.results;
            of_step.retain(|result| !skipped.contains(&result.test));
            of_step.sort_by_cached_key(|result| groups.iter().position(|group| group.contains(&result.test)));
            results.extend(of_step);
        }
        Ok(results)
    }

    /// The full run has every test, in the build tool's order.
    fn full_setup(&self) -> JvmSetup {
        let mut setup = self.setup_with_store(FULL);
        setup.common.options.all = true;
        setup.common.options.keep_order = true;
        setup
    }

    fn setup_of(&self, technique: SelectionTechnique) -> JvmSetup {
        let mut setup = self.setup_with_store(technique.name());
        match technique {
            SelectionTechnique::Class => {}
            SelectionTechnique::Method => setup.common.options.granularity = Some(Granularity::Method),
            SelectionTechnique::Static => setup.common.options.is_static = true,
        }
        setup
    }

    /// Plain selection by class, whatever the user's settings say of the options that the comparison varies.
    fn setup_with_store(&self, name: &str) -> JvmSetup {
        let options = TestOptions {
            all: false,
            no_collect: false,
            fail_fast: false,
            is_static: false,
            granularity: Some(Granularity::Class),
            ..self.setup.common.options.clone().for_a_trial()
        };
        let common = SelectionSetup { options, store_dir: self.work.join(name), ..self.setup.common.clone() };
        JvmSetup { common, ekstazi: self.setup.ekstazi.clone(), jars: Some(self.jars.clone()) }
    }

    /// Builds ahead of the runs, so that none of them is charged for it. Returns whether the build succeeded.
    fn build(&self) -> Result<bool> {
        let status = match &self.setup.common.options.build {
            Some(script) => {
                let log = File::create(self.log_path(BUILD))?;
                let mut shell = Command::new("sh");
                shell.args(["-c", script]).current_dir(&self.setup.common.root);
                shell.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
                foreground::run(&mut shell)?
            }
            None => {
                // A dry run is the user's command without its tests.
                let mut setup = self.full_setup();
                setup.common.dry = true;
                setup.common.options.no_collect = true;
                let (run, _) = self.run(setup, BUILD, None)?;
                run.status
            }
        };
        interrupt::check()?;
        Ok(status == 0)
    }

    /// Runs the user's command, and ends it if it costs far more than `usual_cost`.
    fn run(&self, setup: JvmSetup, log: &str, usual_cost: Option<Cost>) -> Result<(FinishedRun, Cost)> {
        let meter = CostMeter::start();
        let mut prepared = PreparedRun::new(setup, self.jars.clone(), self.tool, &self.command)?;
        prepared.log = Some(File::create(self.log_path(log))?);
        let (run, cost) = meter.watch(usual_cost, || prepared.run());
        // An interrupt is reported in place of whatever failure it caused.
        interrupt::check()?;
        Ok((run?, cost))
    }

    fn log_path(&self, name: &str) -> PathBuf {
        self.work.join(format!("{name}.log"))
    }
}

/// By the names that the tests have in results.
fn skipped_tests(plan: &SuitePlan) -> Vec<String> {
    let skipped = plan.decisions.iter().filter(|decision| !decision.is_selected());
    skipped.map(|decision| plan.qualified(&decision.test)).collect()
}

/// The groups of tests in the order in which the plan would run them, by the names that the tests have in results.
fn ordered_groups(plan: &SuitePlan) -> Vec<Vec<String>> {
    plan.order.iter().map(|group| group.iter().map(|test| plan.qualified(test)).collect()).collect()
}
