//! Runs a mutant as the build would: from fresh static state, with the tests in their order.

use std::collections::BTreeSet;

use anyhow::Result;
use sievert_model::session::Standing;
use sievert_mutate::baseline;

use super::experience::Freshness;
use super::jvm::{Generation, Run, Switching};
use super::report::{Report, Scope};
use super::suite::Warmth;
use super::survey::{Unit, failed_run};
use super::taint::Taint;
use super::trial::{Kill, Trial};
use crate::mutation::classes::DEFAULTS;

/// How much more a sequence may cost once it has failed unmutated.
const SECOND_CHANCE: f64 = 4.0;

/// How a sequence of units has gone.
#[derive(Default)]
struct Sequel {
    /// The report of the run that failed, and how many units had been started by then.
    failure: Option<(Report, usize)>,
    changed: BTreeSet<u32>,
    was_infected: bool,
}

enum Finding {
    Killed(Kill),
    /// With the fields that it has changed.
    Passed(BTreeSet<u32>),
    /// A test has been set aside.
    Flaky,
}

impl Trial<'_, '_> {
    /// Returns the units that have had their say, or else the tests that must be surveyed first.
    pub(super) fn judge_in_fresh_state(
        &mut self,
        infected: &[usize],
        unsettled: &BTreeSet<usize>,
        mut taint: Taint,
    ) -> Result<Result<BTreeSet<usize>, BTreeSet<usize>>> {
        let survey = &self.suite.survey;
        tracing::debug!("mutant {} needs fresh state for {}", self.mutant.id, taint.describe(self.classes));
        // The tests that are known to meet the state come first, and the whole suite only if the mutant survives them.
        let is_hidden = std::mem::take(&mut taint.is_hidden);
        let mut passed = None;
        loop {
            let observers = &survey.observers(infected, &mut taint, self.classes) | unsettled;
            let unsurveyed = self.unsurveyed_observers(&taint);
            if !unsurveyed.is_empty() {
                return Ok(Err(unsurveyed));
            }
            let mut units = survey.with_prerequisites(observers.clone());
            units.retain(|unit| self.may_still_speak(&survey.units[*unit]));
            let has_passed = units.is_empty() || passed.as_ref() == Some(&units);
            if !self.is_pending() || has_passed && taint.is_hidden == is_hidden {
                return Ok(Ok(observers));
            }
            if has_passed {
                taint.is_hidden = true;
                continue;
            }
            match self.examine(&units, &Taint { is_hidden, ..taint.clone() })? {
                Finding::Killed(kill) => self.enter(kill),
                Finding::Flaky => {}
                Finding::Passed(changed) => {
                    taint.fields.extend(changed);
                    passed = Some(units);
                }
            }
        }
    }

    /// For a unit that has failed in a warm JVM.
    pub(super) fn confirm_in_fresh_state(&mut self, unit: usize) -> Result<Option<Kill>> {
        if !self.may_still_speak(&self.suite.survey.units[unit]) {
            return Ok(None);
        }
        let units = self.suite.survey.with_prerequisites([unit].into());
        let in_order = Taint { is_hidden: true, ..Taint::default() };
        Ok(match self.examine(&units, &in_order)? {
            Finding::Killed(kill) => Some(kill),
            Finding::Passed(_) | Finding::Flaky => None,
        })
    }

    /// In research mode, a test that has killed makes way for the others.
    fn may_still_speak(&self, unit: &Unit) -> bool {
        let results = &self.job.ledger().session.tests[unit.test];
        results.standing == Standing::Usable && results.column.get(self.number).cause().is_none()
    }

    /// The outcomes of these tests were kept over an edit. That holds only as long as nothing is handed to them.
    fn unsurveyed_observers(&self, taint: &Taint) -> BTreeSet<usize> {
        let holders: BTreeSet<usize> =
            taint.fields.iter().filter_map(|field| self.classes.owner_of_field(*field)).collect();
        let can_name_holder =
            |test: &usize| !self.classes.closure(self.classes.position_of(self.names[*test])).is_disjoint(&holders);
        let may_observe = |test: &usize| taint.reaches_every_test() || !holders.is_empty() && can_name_holder(test);
        self.suite.unsurveyed.iter().copied().filter(may_observe).collect()
    }

    /// A failure that the original shares is tried again in a fresher state, and in the end taken for flakiness.
    fn examine(&mut self, units: &BTreeSet<usize>, taint: &Taint) -> Result<Finding> {
        let survey = &self.suite.survey;
        let needs_jvm = taint.fields.contains(&DEFAULTS) || !self.jvm.recipe.can_renew;
        let learnt =
            units.iter().map(|unit| self.suite.experience().habits_of(*unit).freshness).max().unwrap_or_default();
        let mut freshness = learnt.max(if needs_jvm { Freshness::Jvm } else { Freshness::Loader });
        let is_expected = units.iter().any(|unit| survey.units[*unit].scope.infected.contains(&self.switch));
        loop {
            let mut order = Vec::from_iter(if freshness == Freshness::WholeSuite {
                survey.with_all_before(units)
            } else {
                units.clone()
            });
            order.retain(|unit| self.may_still_speak(&survey.units[*unit]));
            let is_ordered = taint.depends_on_order()
                || freshness == Freshness::WholeSuite
                || order.iter().any(|unit| survey.units[*unit].leaves_state());
            if !is_ordered {
                order = self.ranked(order);
                order.sort_by_key(|unit| survey.units[*unit].group);
            }
            let sequel = self.run_sequence(&order, is_ordered, freshness, Switching::On(self.switch))?;
            tracing::debug!("mutant {} has met {} units in a fresh {freshness:?}", self.mutant.id, order.len());
            let Some((report, started)) = sequel.failure else {
                // A library may have kept what the code computed before.
                if is_expected && !sequel.was_infected && freshness == Freshness::Loader {
                    freshness = Freshness::Jvm;
                    continue;
                }
                return Ok(Finding::Passed(sequel.changed));
            };

            order.truncate(started);
            let culprit = order[started - 1];
            let Some((unmutated, started)) = self.run_original(&order, is_ordered, freshness)? else {
                self.suite.experience().learn(&self.mutant.function, culprit, true);
                let cause = report.cause().expect("it has failed");
                let method = report.failure.and_then(|failure| failure.method);
                return Ok(Finding::Killed(Kill { test: survey.units[culprit].test, cause, method }));
            };
            let unfit = order[started - 1];
            let exception = unmutated.failure.as_ref().and_then(|failure| failure.trace.lines().next());
            tracing::debug!("{} fails unmutated there too: {exception:?}", survey.units[unfit].class);
            freshness = match freshness {
                Freshness::Loader => Freshness::Jvm,
                Freshness::Jvm => Freshness::WholeSuite,
                Freshness::WholeSuite => {
                    let Unit { test, class, .. } = &survey.units[unfit];
                    baseline::set_flaky(self.job, *test, &failed_run(class, unmutated))?;
                    return Ok(Finding::Flaky);
                }
            };
            self.suite.experience().habits.entry(unfit).or_default().freshness = freshness;
        }
    }

    /// Returns the failure, as a [`Sequel`] has it.
    fn run_original(
        &mut self,
        order: &[usize],
        is_ordered: bool,
        freshness: Freshness,
    ) -> Result<Option<(Report, usize)>> {
        let sequence = (freshness, order.to_vec());
        if self.suite.experience().sound_sequences.contains(&sequence) {
            return Ok(None);
        }
        let failure = self.run_sequence(order, is_ordered, freshness, Switching::Off)?.failure;
        if failure.is_none() {
            self.suite.experience().sound_sequences.insert(sequence);
        }
        Ok(failure)
    }

    /// Stops at the first failure. In the build's order, the neighbours of one class run together and share its set-up.
    fn run_sequence(
        &mut self,
        order: &[usize],
        is_ordered: bool,
        freshness: Freshness,
        switching: Switching,
    ) -> Result<Sequel> {
        let units = &self.suite.survey.units;
        let factor =
            self.job.execution.timeout_factor() * if freshness == Freshness::WholeSuite { SECOND_CHANCE } else { 1.0 };
        let generation = if freshness == Freshness::Loader { Generation::Spare } else { Generation::Warm };
        let mut sequel = Sequel::default();
        let mut group = None;
        let mut started = 0;
        let mut reports = Vec::new();
        for batch in order.chunk_by(|a, b| is_ordered && units[*a].test == units[*b].test) {
            let members: Vec<&Unit> = batch.iter().map(|unit| &units[*unit]).collect();
            if group.replace(members[0].group) != Some(members[0].group) {
                self.refresh(generation)?;
            }
            let selectors: Vec<String> = members.iter().flat_map(|unit| unit.selectors.clone()).collect();
            let allowance = self.suite.allowance_for(&members, Warmth::Cold, factor);
            let report = self.jvm.run(&Run {
                generation,
                class: &members[0].class,
                selectors: &selectors,
                switching,
                allowance,
            })?;
            started += batch.len();
            sequel.changed.extend(report.changed_fields());
            sequel.was_infected |= report.whole.infected.contains(&self.switch);
            let has_failed = report.cause().is_some();
            reports.push(report);
            if has_failed {
                break;
            }
        }

        for report in &reports {
            if matches!(switching, Switching::On(_)) {
                // What one test does here may decide another's outcome, so all of it counts.
                self.note_strays(&Scope::default(), report);
            }
            self.retire_if_spoilt(report);
        }
        sequel.failure = reports.pop().filter(|last| last.cause().is_some()).map(|last| (last, started));
        if generation == Generation::Warm && (matches!(switching, Switching::On(_)) || sequel.failure.is_some()) {
            self.jvm.retire();
        }
        Ok(sequel)
    }

    fn refresh(&mut self, generation: Generation) -> Result<()> {
        self.jvm.clean_files()?;
        if generation == Generation::Spare {
            return self.jvm.renew(generation);
        }
        self.jvm.retire();
        Ok(())
    }
}
