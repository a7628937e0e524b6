//! A further launch of a step's tests, when the first leaves open what a full run would show.
//!
//! The hook makes it inside the same step of the build. So nothing else runs twice, and a failure stops the build
//! where a full run's would.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;

use anyhow::{Context, Result};

use super::analyse::{file_system_time, new_folder, select_prerequisites};
use super::findings::{Findings, Gap};
use super::{Ending, Step};
use crate::analysis::{self, Decision, Reason};
use crate::pollution::{self, Turn};
use crate::summary::Summary;
use crate::verdicts::Verdicts;
use sievert_lang_jvm::launch::Offer;
use sievert_model::record::{Observations, Outcome, Records};

/// What a further launch must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Relaunch {
    /// Only the tests that have yet to meet
    Part,
    /// The tests that have run too, since its reports replace theirs
    Whole,
}

pub enum Collected {
    Done(Summary),
    Again { next: Box<Step>, announcement: String },
}

impl Step {
    /// If there is to be a further launch, its step takes the place of this one.
    pub fn collect_or_relaunch(&self, ending: Ending, relaunch: Relaunch) -> Result<Collected> {
        let findings = self.examine(ending, None);
        let Some((mut decisions, cause)) = self.to_close_gap(ending, &findings) else {
            return self.conclude(findings).map(Collected::Done);
        };

        // Each further launch holds the one before it and some other test, so there is a last one.
        let mut repeated = HashSet::new();
        if self.earlier.is_some() {
            repeated.extend(self.decisions.iter().filter(|it| it.is_selected()).map(|it| &it.test));
            if decisions.iter().all(|it| !it.is_selected() || repeated.contains(&it.test)) {
                return self.conclude(findings).map(Collected::Done);
            }
        }
        if relaunch == Relaunch::Whole {
            repeated.extend(findings.results.iter().map(|result| &result.test));
        }
        for decision in decisions.iter_mut().filter(|decision| repeated.contains(&decision.test)) {
            decision.select(Reason::Forced("it is launched again with the others".into()));
        }
        select_prerequisites(&self.class_path()?, &mut decisions)?;

        let folder = new_folder(self.dir.parent().context("a step has no parent folder")?)?;
        let next = Self {
            dir: folder.path().to_owned(),
            decisions,
            order: Vec::new(),
            needs_one_jvm: matches!(findings.gap, Gap::Untried { .. }),
            earlier: Some(findings),
            started: file_system_time(&self.setup)?,
            ..self.clone()
        };
        self.explain_in_latest(&next)?;
        next.publish(folder)?;
        fs::remove_dir_all(&self.dir)?;
        let count = next.selected().count();
        let announcement = format!("sievert: running {count} test classes{} together, since {cause}", self.place());
        Ok(Collected::Again { next: next.into(), announcement })
    }

    /// The decisions for a launch that would close the gap, and its cause. None if there is to be no such launch.
    fn to_close_gap(&self, ending: Ending, findings: &Findings) -> Option<(Vec<Decision>, String)> {
        let options = &self.setup.options;
        let stops_at_failure = options.fail_fast || self.launch.as_ref()?.offer.stops_early;
        let has_failure = findings.results.iter().any(|result| result.failed);
        // A hook cannot tell a crash from the user's Ctrl-C.
        let is_stopping = ending == Ending::Interrupted || ending == Ending::Failed && findings.was_cut_short;
        if is_stopping || has_failure && stops_at_failure {
            return None;
        }
        match &findings.gap {
            Gap::None => None,
            Gap::Untried { example, decisions } => {
                Some((decisions.clone(), format!("{} may now disturb {}", example.writer, example.reader)))
            }
            // These two never learn what tests leave behind.
            Gap::Unobserved if options.is_static || options.no_collect => None,
            Gap::Unobserved if ending == Ending::Failed || !self.skips_a_test() => None,
            Gap::Unobserved => {
                let cause = "it is not known what the tests that ran leave for the others";
                let mut decisions = self.decisions.clone();
                for decision in &mut decisions {
                    decision.select(Reason::Forced(cause.into()));
                }
                Some((decisions, cause.into()))
            }
        }
    }

    /// Lets `sievert why` tell why a test that the analysis skipped ran after all.
    fn explain_in_latest(&self, next: &Self) -> Result<()> {
        let Some(mut latest) = Self::latest(&self.setup, &self.suite) else { return Ok(()) };
        let reasons: HashMap<_, _> = next.decisions.iter().map(|it| (&it.test, &it.reason)).collect();
        for decision in &mut latest.decisions {
            if let Some(&reason) = reasons.get(&decision.test) {
                decision.select(reason.clone());
            }
        }
        latest.save_as_latest()
    }

    /// What is left to try, by the records as this launch has made them.
    pub(super) fn gap_in(&self, records: &Records) -> Gap {
        let Some(offer) = self.launch.as_ref().map(|launch| &launch.offer) else { return Gap::None };
        // A command that asks for tests by name gets no others. The pairs wait for one that does not.
        if !offer.filters.is_empty() {
            return Gap::None;
        }
        let mut decisions = BTreeMap::new();
        let skipped = |test: &String| Decision { reason: Reason::Unaffected, ..Decision::forced(test, "") };
        for decision in &self.decisions {
            decisions.insert(&decision.test, Decision { is_test: false, ..skipped(&decision.test) });
        }
        for record in &records.tests {
            if offer.classes.is_none() || decisions.contains_key(&record.test) {
                let is_test = record.outcome != Outcome::Empty;
                decisions.insert(&record.test, Decision { is_test, millis: record.millis, ..skipped(&record.test) });
            }
        }
        let mut decisions: Vec<_> = decisions.into_values().collect();
        let Some(example) = pollution::untried_among(records, &decisions).into_iter().next() else { return Gap::None };
        analysis::select_untried(records, &mut decisions);
        Gap::Untried { example, decisions }
    }

    /// The turn of each test that had the whole of one.
    pub(super) fn turns(&self, offer: &Offer, verdicts: &Verdicts, observed: &Observations) -> HashMap<String, Turn> {
        let order = if self.is_estimate { &[] } else { &self.order[..] };
        let groups: HashMap<_, _> =
            order.iter().zip(1..).flat_map(|(tests, group)| tests.iter().map(move |test| (test, group))).collect();
        let is_full_run = self.is_estimate || order.is_empty() && !self.skips_a_test();
        // In these launches the tests are as close to each other as the build lets them be.
        let is_one_process = is_full_run || self.needs_one_jvm || offer.isolated;
        let turn = |test: &String, process: usize| Turn {
            process: if is_one_process { 0 } else { process },
            group: groups.get(test).copied().unwrap_or(0),
        };

        let mut turns = HashMap::new();
        // A test that the build had its chance to run, and did not, meets no other in a full run either.
        if is_one_process && verdicts.is_complete && offer.filters.is_empty() {
            turns.extend(self.selected().map(|test| (test.clone(), turn(test, 0))));
        }
        for observation in observed.tests.iter().filter(|it| it.outcome != Outcome::Unfinished) {
            turns.insert(observation.test.clone(), turn(&observation.test, observation.process));
        }
        turns
    }
}
