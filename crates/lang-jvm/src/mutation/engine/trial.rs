//! Judges one mutant by the tests of one launch.
//!
//! Warm runs are only a cheap way to a verdict. Wherever static state may play a part, the verdict comes from
//! [fresh state](super::fresh). No kill counts until the same test has passed unmutated.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use sievert_model::mutant::Mutant;
use sievert_model::options::Technique;
use sievert_model::verdict::{Cause, Outcome};
use sievert_mutate::baseline;
use sievert_mutate::crew::Job;

use super::footprint::Places;
use super::jvm::{Generation, Jvm, Run, Switching};
use super::report::{Report, Scope};
use super::suite::{Suite, Warmth};
use super::survey::failed_run;
use super::taint::{Effect, Taint};
use crate::mutation::classes::ProjectClasses;

/// A unit that has passed this often unmutated need not repeat a kill. Nor need one that takes longer than `QUICK`.
const TRUSTED_AFTER: u32 = 3;
const QUICK: Duration = Duration::from_millis(50);
/// So many unmutated runs expose a test that fails one time in three, 99 times in 100.
const RUNS_OF_A_SUSPECT: usize = 12;
/// A unit that has failed this often in a warm JVM runs only in fresh state from then on.
const MOST_WARM_FAILURES: u32 = 2;
/// Each run that spoils the warm generation costs a new one, so after this many, fresh state is cheaper.
const MOST_SPOILING_RUNS: usize = 3;

pub struct Trial<'a, 'j> {
    pub job: &'a Job<'a>,
    pub suite: &'a Suite,
    pub classes: &'a ProjectClasses,
    pub places: &'a Places<'a>,
    /// By test: the name of its class.
    pub names: &'a [&'a str],
    pub jvm: &'a mut Jvm<'j>,
    pub mutant: Mutant,
    pub number: usize,
    pub switch: u32,
}

pub struct Kill {
    pub test: usize,
    pub cause: Cause,
    pub method: Option<String>,
}

enum WarmRun {
    Passed,
    Killed(Kill),
    /// Only fresh state can tell whether the failure is the mutant's doing.
    Suspected,
    /// It has passed without meeting the mutant as the survey did.
    Missed,
}

impl Trial<'_, '_> {
    /// Returns the tests that must be surveyed before the mutant can be judged. It stays pending until they are.
    pub fn judge(&mut self) -> Result<BTreeSet<usize>> {
        let Effect { infected, mut taint, has_no_known_holder } = self.suite.effect_of(self.switch);
        let mut observers = BTreeSet::from_iter(infected.iter().copied());
        // A warm run says nothing where it would find what code has made that runs only once.
        let mut unsettled = BTreeSet::new();
        if has_no_known_holder {
            unsettled.clone_from(&observers);
        } else if taint.is_hidden || !taint.classes.is_empty() {
            unsettled =
                self.suite.survey.observers(&infected, &mut Taint { is_hidden: false, ..taint.clone() }, self.classes);
        }
        let fit_for_warm_runs = Vec::from_iter(&observers - &unsettled);
        unsettled.extend(self.try_warm_runs(fit_for_warm_runs, &mut taint)?);
        if self.is_pending() && !(unsettled.is_empty() && taint.is_empty()) {
            match self.judge_in_fresh_state(&infected, &unsettled, taint)? {
                Ok(judged) => observers.extend(judged),
                Err(unsurveyed) => return Ok(unsurveyed),
            }
        }
        let mut ledger = self.job.ledger();
        if ledger.is_pending(self.number) {
            for unit in observers {
                ledger.enter(self.suite.survey.units[unit].test, self.number, Outcome::Passed);
            }
        }
        Ok(BTreeSet::new())
    }

    pub(super) fn is_pending(&self) -> bool {
        self.job.ledger().is_pending(self.number)
    }

    /// Returns the units that have given no clear answer.
    fn try_warm_runs(&mut self, infected: Vec<usize>, taint: &mut Taint) -> Result<Vec<usize>> {
        let units = &self.suite.survey.units;
        let mut unsettled = Vec::new();
        let mut spoiling_runs = 0;
        for position in self.ranked(infected) {
            if !self.job.ledger().needs(units[position].test, self.number) {
                continue;
            }
            let has_failed_warm = self.suite.experience().habits_of(position).warm_failures >= MOST_WARM_FAILURES;
            if units[position].is_delicate || has_failed_warm || spoiling_runs >= MOST_SPOILING_RUNS {
                unsettled.push(position);
                continue;
            }
            let (report, has_spoilt) = self.run_warm(position, Switching::On(self.switch))?;
            spoiling_runs += usize::from(has_spoilt);
            taint.fields.extend(report.changed_fields());
            taint
                .classes
                .extend(report.initialisers.iter().filter(|it| !it.scope.infected.is_empty()).map(|it| it.class));
            self.suite.experience().learn(&self.mutant.function, position, report.cause().is_some());
            match self.interpret(position, report)? {
                WarmRun::Passed => {}
                WarmRun::Killed(kill) => self.enter(kill),
                WarmRun::Missed => unsettled.push(position),
                WarmRun::Suspected => {
                    unsettled.push(position);
                    if let Some(kill) = self.confirm_in_fresh_state(position)? {
                        self.enter(kill);
                    }
                }
            }
        }
        Ok(unsettled)
    }

    pub(super) fn ranked(&self, mut units: Vec<usize>) -> Vec<usize> {
        if self.job.execution.uses(Technique::TestOrder) {
            self.suite.experience().rank(&self.mutant, &mut units, &self.suite.survey.units);
        }
        units
    }

    fn interpret(&mut self, position: usize, report: Report) -> Result<WarmRun> {
        let unit = &self.suite.survey.units[position];
        self.note_strays(&unit.scope, &report);
        let Some(cause) = report.cause() else {
            let was_met = report.whole.infected.contains(&self.switch) || !unit.is_steady;
            return Ok(if was_met { WarmRun::Passed } else { WarmRun::Missed });
        };
        // What such a unit meets depends on which others have run before it.
        if !unit.scope.touched.is_disjoint(&self.suite.survey.restless) {
            return Ok(WarmRun::Suspected);
        }
        if self.run_warm(position, Switching::Off)?.0.cause().is_some() {
            self.jvm.retire();
            self.expose_if_flaky(position)?;
            return Ok(WarmRun::Suspected);
        }
        let is_trusted = self.suite.experience().habits_of(position).warm_passes > TRUSTED_AFTER;
        let is_worth_repeating = !is_trusted && unit.cost < QUICK && cause == Cause::Exit && !report.has_ended_jvm();
        if is_worth_repeating && self.run_warm(position, Switching::On(self.switch))?.0.cause().is_none() {
            self.expose_if_flaky(position)?;
            return Ok(WarmRun::Suspected);
        }
        Ok(WarmRun::Killed(Kill { test: unit.test, cause, method: report.failure.and_then(|failure| failure.method) }))
    }

    /// Sets the unit's test aside if the unit both passes and fails in one JVM, with no mutant and no state of its own.
    fn expose_if_flaky(&mut self, position: usize) -> Result<()> {
        let unit = &self.suite.survey.units[position];
        let runs = if unit.cost < QUICK { RUNS_OF_A_SUSPECT } else { baseline::RUNS };
        let mut failure = None;
        for _ in 0..runs {
            let (report, _) = self.run_warm(position, Switching::Off)?;
            match (report.cause(), failure.take()) {
                (Some(_), _) => failure = Some(report),
                // A unit that passes only the first time is no chance's doing.
                (None, Some(earlier)) if unit.written.is_empty() => {
                    return baseline::set_flaky(self.job, unit.test, &failed_run(&unit.class, earlier));
                }
                (None, _) => {}
            }
        }
        Ok(())
    }

    /// Also returns whether the run has spoilt the generation or the JVM, which is then replaced.
    fn run_warm(&mut self, position: usize, switching: Switching) -> Result<(Report, bool)> {
        let unit = &self.suite.survey.units[position];
        self.jvm.clean_files()?;
        let warmth = if self.jvm.state.warm_units.contains(&position) { Warmth::Warm } else { Warmth::Cold };
        let allowance = self.suite.allowance_for(&[unit], warmth, self.job.execution.timeout_factor());
        let run =
            Run { generation: Generation::Warm, class: &unit.class, selectors: &unit.selectors, switching, allowance };
        let report = self.jvm.run(&run)?;
        tracing::trace!("{} {:?} took {:?}: {:?}", unit.class, unit.selectors.first(), report.time(), report.cause());

        let has_passed = report.cause().is_none();
        if has_passed {
            self.jvm.state.warm_units.insert(position);
        }
        if matches!(switching, Switching::Off) {
            let mut experience = self.suite.experience();
            let habits = experience.habits.entry(position).or_default();
            habits.warm_passes += u32::from(has_passed);
            habits.warm_failures += u32::from(!has_passed);
            if has_passed {
                experience.usual_states.extend(&report.changed);
                return Ok((report, false));
            }
        }
        let has_spoilt = self.recover_from(&report)?;
        Ok((report, has_spoilt))
    }

    fn recover_from(&mut self, report: &Report) -> Result<bool> {
        if self.retire_if_spoilt(report) {
            return Ok(true);
        }
        let has_spoilt_class = report.initialisers.iter().any(|it| it.is_unfinished || !it.scope.infected.is_empty());
        if has_spoilt_class || !report.changed.iter().all(|state| self.suite.is_usual(state)) {
            tracing::debug!("mutant {} has spoilt static state", self.mutant.id);
            self.jvm.renew(Generation::Warm)?;
            return Ok(true);
        }
        Ok(false)
    }

    /// A JVM is also replaced well before its memory limit, so that a run which passes that has done so by itself.
    pub(super) fn retire_if_spoilt(&mut self, report: &Report) -> bool {
        let is_large = self.jvm.state.memory > self.suite.memory_limit() / 3 * 2;
        let is_spoilt = is_large || report.has_ended_jvm() || report.has_spoilt_jvm(|state| self.suite.is_usual(state));
        if is_spoilt {
            tracing::debug!("mutant {} has cost a JVM: {:?}", self.mutant.id, report.cause());
            self.jvm.retire();
        }
        is_spoilt
    }

    pub(super) fn note_strays(&self, usual: &Scope, report: &Report) {
        let strays = Scope {
            entered: &report.whole.entered - &usual.entered,
            touched: &report.whole.touched - &usual.touched,
            ..Scope::default()
        };
        let functions = (!report.has_ended_jvm()).then(|| self.places.of_strays(&self.suite.survey, &strays));
        self.job.ledger().enter_strays(self.number, functions.as_ref());
    }

    /// A kill outranks what the survey has concluded for a test that does not reach the mutant.
    pub(super) fn enter(&self, Kill { test, cause, method }: Kill) {
        let parts = Vec::from_iter(method.map(|method| format!("{}#{method}", self.names[test])));
        let outcome = Outcome::Killed(self.job.languages.name_cause(&self.mutant, cause));
        self.job.ledger().overrule(test, self.number, outcome, &parts);
    }
}
