//! The driver's questions, answered for one launch of JVM tests.

mod observe;
mod touched;

use std::collections::HashMap;
use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::failure::Failure;
use sievert_model::record::{Checksum, Dependency, DependencyKind, Records, TestOutcome};
use sievert_select::analysis::{Decision, Reason};
use sievert_select::checksums::{self, Disk, FileMode};
use sievert_select::driver::ALWAYS_RUNS;
use sievert_select::options::SelectionSetup;
use sievert_select::runner::{Manner, RunOutcomes, Runner, Sharing, Touched};

use super::setup::JvmPatterns;
use super::step::LaunchStep;
use super::verdicts::LaunchVerdicts;
use crate::candidates::{self, Candidates};
use crate::checksums::{CONFIGURATION, Jvm};
use crate::classpath::ClassPath;
use crate::graph::ClassGraph;
use crate::launch::JvmLaunch;
use crate::leftovers;
use crate::trace::JvmTrace;

pub(super) struct LaunchRunner<'a> {
    step: &'a LaunchStep,
    launch: &'a JvmLaunch,
    patterns: &'a JvmPatterns,
    disk: Disk,
    /// The classes that the build tool offers. There are none if it lists none.
    pub(super) candidates: Candidates,
    /// The class path is opened at its first use, since failures must be recorded even if that cannot be done.
    jvm: OnceLock<Jvm<'a>>,
}

/// What a launch has left behind.
pub(super) struct EndedLaunch {
    /// There is one from each JVM that had the agent.
    pub(super) traces: Vec<JvmTrace>,
    pub(super) verdicts: LaunchVerdicts,
}

impl<'a> LaunchRunner<'a> {
    pub(super) fn new(step: &'a LaunchStep, launch: &'a JvmLaunch, patterns: &'a JvmPatterns) -> Result<Self> {
        let rules = step.setup.rules_checksum()?;
        Ok(Self {
            step,
            launch,
            patterns,
            disk: Disk::new(&step.setup.common, rules, FileMode::OwnRights)?,
            candidates: Candidates::new(launch.offer.classes.as_deref().unwrap_or_default()),
            jvm: OnceLock::new(),
        })
    }

    /// Freeing what has been read of a large class path takes a while, and nothing needs to wait for that.
    pub(super) fn close(self) {
        if let Some(Jvm { class_path, .. }) = self.jvm.into_inner() {
            rayon::spawn(move || drop(class_path));
        }
    }

    fn jvm(&self) -> Result<&Jvm<'a>> {
        if let Some(jvm) = self.jvm.get() {
            return Ok(jvm);
        }
        let options = self.step.options();
        let jvm = Jvm {
            root: &self.step.setup.common.root,
            launch: self.launch,
            class_path: self.step.class_path()?,
            line_numbers: options.line_numbers,
            by_method: options.is_by_method(),
            ignored_variables: &self.patterns.volatile_variables,
            ignored_properties: self.disk.patterns.ignore_properties.clone(),
        };
        Ok(self.jvm.get_or_init(|| jvm))
    }

    fn class_path(&self) -> Result<&ClassPath> {
        Ok(&self.jvm()?.class_path)
    }

    /// Looks into the classes of which it is not known whether they hold a test: new ones that were found by their
    /// names, and changed ones that held none before.
    fn find_empty_classes(&self, decisions: &mut [Decision]) -> Result<()> {
        let class_path = self.class_path()?;
        for decision in decisions {
            let is_unknown = match decision.reason {
                Reason::Unaffected | Reason::Elsewhere | Reason::Forced(_) => false,
                Reason::New => self.launch.offer.scanned,
                _ => !decision.is_test,
            };
            if is_unknown {
                decision.is_test = candidates::may_hold_tests(class_path, &decision.test);
            }
        }
        Ok(())
    }

    /// Notes for each test what static selection cannot follow in it.
    fn find_blind_spots(&self, decisions: &mut [Decision]) -> Result<()> {
        if self.launch.offer.classes.is_none() {
            let failure = Failure::usage("--static needs a build that lists its test classes");
            return Err(failure.help("select with the agent, by leaving out --static").into());
        }
        let graph = ClassGraph::build(self.class_path()?, self.candidates.tests().map(String::as_str))?;
        decisions.par_iter_mut().for_each(|decision| decision.blind_spot = graph.blind_spot(&decision.test));
        Ok(())
    }

    /// A TestNG class that depends on other tests may fail once the build stops running one of them.
    fn select_dependents_of_dropped_tests(&self, records: &Records, decisions: &mut [Decision]) -> Result<()> {
        if self.launch.offer.classes.is_none() {
            return Ok(());
        }
        let mut recorded = records.tests.iter().filter(|record| record.outcome != TestOutcome::Empty);
        let Some(dropped) = recorded.find(|record| !self.candidates.contains(&record.test)) else { return Ok(()) };
        let class_path = self.class_path()?;
        for decision in decisions {
            if candidates::depends_on_other_tests(class_path, &decision.test)? {
                decision.select(Reason::Forced(format!("it may depend on {}, which no longer runs", dropped.test)));
            }
        }
        Ok(())
    }
}

impl Runner for LaunchRunner<'_> {
    type Run = EndedLaunch;

    fn setup(&self) -> &SelectionSetup {
        &self.step.setup.common
    }

    fn manner(&self) -> Manner {
        let offer = &self.launch.offer;
        let judges_coverage =
            |gate| format!("the build may judge coverage ({gate}), to which a skipped test adds nothing");
        Manner {
            sharing: if offer.isolated { Sharing::Files } else { Sharing::Process },
            is_filtered: !offer.filters.is_empty(),
            is_partial: offer.partial,
            has_own_order: offer.ordered || offer.api_since.is_some(),
            stops_at_failure: offer.stops_early,
            needs_every_test: offer.coverage_gate.as_ref().map(judges_coverage),
        }
    }

    fn tests(&self) -> Option<Vec<String>> {
        let is_listed = self.launch.offer.classes.is_some();
        is_listed.then(|| self.candidates.tests().cloned().collect())
    }

    fn checksums(&self) -> Result<impl Fn(&Dependency) -> Result<Checksum> + Sync> {
        let jvm = self.jvm()?;
        Ok(move |dependency: &Dependency| match self.disk.checksum(dependency)? {
            Some(checksum) => Ok(checksum),
            None => Ok(jvm.checksum(dependency)?.unwrap_or(Checksum::ABSENT)),
        })
    }

    fn configuration(&self) -> Vec<Dependency> {
        let toolchain = CONFIGURATION.into_iter().map(|part| Dependency::new(DependencyKind::Toolchain, part));
        toolchain.chain([checksums::rules()]).collect()
    }

    fn refine(&self, records: &Records, decisions: &mut [Decision]) -> Result<()> {
        self.find_empty_classes(decisions)?;
        for decision in decisions.iter_mut() {
            if !self.step.follows_methods() {
                decision.skipped_methods = None;
            }
            if self.step.setup.ekstazi.always_runs(&decision.test) {
                decision.select(Reason::Forced(ALWAYS_RUNS.into()));
            }
        }
        if self.step.options().is_static {
            self.find_blind_spots(decisions)?;
        }
        self.select_dependents_of_dropped_tests(records, decisions)
    }

    /// Only TestNG lets one class need another.
    fn select_prerequisites(&self, decisions: &mut [Decision]) -> Result<()> {
        let mut selected = Vec::new();
        let mut skipped = Vec::new();
        for decision in decisions.iter() {
            let names = if decision.is_selected() { &mut selected } else { &mut skipped };
            names.push(decision.test.as_str());
        }
        let needed = candidates::testng_prerequisites(self.class_path()?, &selected, &skipped)?;
        let needed_by: HashMap<_, _> = needed.into_iter().map(|(test, by)| (test.to_owned(), by.to_owned())).collect();
        for decision in decisions.iter_mut() {
            if let Some(by) = needed_by.get(&decision.test) {
                decision.require(Reason::NeededBy(by.clone()));
            }
        }
        if decisions.iter().all(|decision| decision.skipped_methods.is_none()) {
            return Ok(());
        }
        for decision in decisions.iter().filter(|decision| decision.is_selected()) {
            if candidates::waits_for_other_methods(self.class_path()?, &decision.test)? {
                for decision in decisions.iter_mut() {
                    decision.skipped_methods = None;
                }
                break;
            }
        }
        Ok(())
    }

    fn outcomes(&self, run: &EndedLaunch) -> RunOutcomes {
        RunOutcomes { by_test: run.verdicts.outcomes.clone(), doubt: run.verdicts.doubt.clone() }
    }

    fn touched<'a>(&'a self, run: &'a EndedLaunch) -> Result<Option<Touched<'a>>> {
        // A pass of some methods is no pass of their class.
        if !self.candidates.run_whole(&self.launch.offer) || self.shows_nothing_new(run) {
            return Ok(None);
        }
        self.touched_by(run).map(Some)
    }

    fn carries_over(&self, state: &str) -> bool {
        !self.launch.offer.isolated || leftovers::is_on_disk(state)
    }
}
