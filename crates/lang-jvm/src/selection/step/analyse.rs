//! Decides on the tests of one launch. Whatever goes wrong, the answer is to run them.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use tempfile::TempDir;

use super::{Step, with_store};
use crate::analysis::{self, Decision, Reason};
use crate::checksums::Checksums;
use crate::options::Setup;
use crate::{ekstazi, order, pollution};
use sievert_lang_jvm::candidates::{self, Candidates};
use sievert_lang_jvm::classpath::ClassPath;
use sievert_lang_jvm::graph::Graph;
use sievert_lang_jvm::launch::{Launch, Offer, Request};
use sievert_lang_jvm::{files, jars, origins};
use sievert_model::record::{Outcome, Record, Records, Suite};
use sievert_store as store;

impl Step {
    /// Makes the step's folder in `parent`.
    pub fn analyse(mut setup: Setup, mut request: Request, parent: &Path) -> Result<Self> {
        let folder = new_folder(parent)?;
        let started = match request.offer.api_since {
            Some(millis) => SystemTime::UNIX_EPOCH + Duration::from_millis(millis),
            None => file_system_time(&setup)?,
        };
        ekstazi::configure_from_list(&mut setup, &request.ekstazi)?;
        setup.options.all |= request.all;
        setup.dry |= request.predict;
        request.offer.isolated |= setup.options.isolate && request.offer.api_since.is_none();
        let mut step = Self {
            dir: folder.path().to_owned(),
            suite: own_suite(request.suite(&setup.root), &setup),
            setup,
            launch: None,
            decisions: Vec::new(),
            order: Vec::new(),
            needs_one_jvm: false,
            warnings: Vec::new(),
            earlier: None,
            is_estimate: false,
            started,
        };

        let offered = Candidates::new(request.offer.classes.as_deref().unwrap_or_default());
        let run_all = |cause: &str| offered.tests().map(|test| Decision::forced(test, cause)).collect();
        let is_prediction = request.predict;
        if request.off {
            step.decisions = run_all("the build turns selection off");
        } else if let Err(error) = step.follow(request) {
            step.warnings.push(format!("running every test{}: {error:#}", step.place()));
            step.decisions = run_all(&format!("{error:#}"));
        }
        if !is_prediction && step.launch.is_some() {
            step.save_as_latest()?;
        }
        step.publish(folder)?;
        Ok(step)
    }

    fn follow(&mut self, mut request: Request) -> Result<()> {
        if let Some(cause) = request.unsupported.take() {
            bail!(cause);
        }
        let launch = request.resolve(&self.setup.root)?;
        // A launch on which nothing can be decided can still be recorded.
        self.launch = Some(launch.clone());
        self.decide(&launch)
    }

    /// Leaves the step for the agent and the collection to find. After an error its folder is gone.
    pub(super) fn publish(&self, folder: TempDir) -> Result<()> {
        self.write_orders()?;
        self.save()?;
        drop(folder.keep());
        Ok(())
    }

    /// The decisions that the same launch would get now.
    pub fn decide_again(&self) -> Result<Vec<Decision>> {
        let mut launch = self.launch.clone().context("Sievert could not follow the last run")?;
        launch.offer.filters.clear();
        let records = self.records()?;
        // The last run may have been of a few tests only.
        if let Some(classes) = &mut launch.offer.classes {
            classes.extend(records.tests.iter().map(|record| record.test.clone()));
        }
        let mut setup = self.setup.clone();
        setup.options.all = false;
        let mut decisions = decide(&setup, &launch, &records)?;
        select_for_coverage(&launch.offer, &mut decisions);
        Ok(decisions)
    }

    pub fn records(&self) -> Result<Records> {
        with_store(&self.setup.store_dir, |store| store.records(&self.suite))
    }

    /// The same launch, with the same traces, as other settings and their store would have had it.
    pub fn under(&self, setup: Setup) -> Result<Self> {
        let suite = own_suite(self.suite.clone(), &setup);
        let mut step = Self { suite, setup, is_estimate: true, ..self.clone() };
        if let Some(launch) = &self.launch {
            step.decide(launch)?;
        }
        Ok(step)
    }

    fn decide(&mut self, launch: &Launch) -> Result<()> {
        let offer = &launch.offer;
        let records = self.records()?;
        self.decisions = decide(&self.setup, launch, &records)?;
        if let Some(cause) = select_for_coverage(offer, &mut self.decisions) {
            self.warnings.push(format!("running every test{}: {cause}", self.place()));
        }
        self.needs_one_jvm = !pollution::untried_among(&records, &self.decisions).is_empty();
        let is_chosen = self.setup.options.keep_order || offer.ordered || offer.api_since.is_some();
        if is_chosen || self.needs_one_jvm || offer.coverage_gate.is_some() {
            self.order = Vec::new();
        } else {
            self.order = order::of_one_process(&self.decisions, &records);
        }
        Ok(())
    }

    /// Names the module in a message, unless it is the root.
    pub(super) fn place(&self) -> String {
        if self.suite.module == "." { String::new() } else { format!(" of {}", self.suite.module) }
    }

    /// See `Agent.java`.
    fn write_orders(&self) -> Result<()> {
        let mut orders = vec![format!("binary\t{}", std::env::current_exe()?.display())];
        orders.extend(jars::probes_dir().map(|dir| format!("cache\t{}", dir.display())));
        if let Some(launch) = self.launch.as_ref() {
            orders.extend(origins::orders(&self.setup.root, &launch.paths));
        }
        let options = &self.setup.options;
        orders.extend((options.no_collect || options.is_static).then(|| "outcomes-only".into()));
        orders.extend(options.fail_fast.then(|| "fail-fast".into()));
        orders.extend(self.ordered_classes().iter().map(|group| format!("next\t{}", group.join("\t"))));
        if self.launch.as_ref().is_some_and(|launch| launch.offer.classes.is_none()) {
            orders.extend(self.skipped().iter().map(|class| format!("skip\t{class}")));
        }
        Ok(fs::write(self.dir.join("agent"), orders.join("\n"))?)
    }
}

pub(super) fn new_folder(parent: &Path) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("step-").tempdir_in(parent);
    folder.with_context(|| format!("cannot write in {}", parent.display()))
}

pub(super) fn file_system_time(setup: &Setup) -> Result<SystemTime> {
    store::create(&setup.store_dir)?;
    let clock = tempfile::tempdir_in(&setup.store_dir)?;
    files::changed_at(clock.path()).context("the store's file system keeps no times")
}

/// Selects every test if the build judges coverage. Returns the cause, if a test would otherwise have been skipped.
fn select_for_coverage(offer: &Offer, decisions: &mut [Decision]) -> Option<String> {
    let gate = offer.coverage_gate.as_ref()?;
    let cause = format!("the build may judge coverage ({gate}), to which a skipped test adds nothing");
    let skips_a_test = decisions.iter().any(|decision| decision.is_test && !decision.is_selected());
    for decision in decisions {
        decision.select(Reason::Forced(cause.clone()));
    }
    skips_a_test.then_some(cause)
}

/// Static selection keeps its records apart, so that a run of either kind loses none of the other's.
fn own_suite(suite: Suite, setup: &Setup) -> Suite {
    if setup.options.is_static { Suite { name: suite.name + ", static", ..suite } } else { suite }
}

fn decide(setup: &Setup, launch: &Launch, records: &Records) -> Result<Vec<Decision>> {
    let patterns = setup.options.patterns()?;
    let checksums = Checksums::new(setup, &patterns, launch)?;
    let (class_path, offer) = (&checksums.jvm.class_path, &launch.offer);
    let candidates = match &offer.classes {
        Some(classes) => Candidates::new(classes),
        None if setup.options.is_static => bail!("--static needs a build that lists its test classes"),
        None => Candidates::flat(records.tests.iter().map(|record| record.test.clone())),
    };
    let tests: Vec<_> = candidates.tests().map(String::as_str).collect();
    let mut decisions = analysis::analyse(records, &tests, |dependency| checksums.of(dependency))?;
    for decision in &mut decisions {
        let test = &decision.test;
        if offer.scanned && decision.reason == Reason::New || !decision.is_test && decision.is_selected() {
            decision.is_test = candidates::may_hold_tests(class_path, test);
        }
        let cause = if setup.options.all {
            "every test was asked for"
        } else if !offer.filters.is_empty() || offer.partial {
            "the command asks for tests by name"
        } else if patterns.always_run.is_match(test) || setup.ekstazi.always_runs(test) {
            "the settings say that it always runs"
        } else {
            continue;
        };
        decision.select(Reason::Forced(cause.into()));
    }

    if setup.options.is_static {
        let graph = Graph::build(class_path, tests.iter().copied())?;
        decisions.par_iter_mut().for_each(|decision| decision.blind_spot = graph.blind_spot(&decision.test));
    }

    let is_gone = |record: &&Record| record.outcome != Outcome::Empty && !candidates.contains(&record.test);
    if let Some(gone) = records.tests.iter().find(is_gone) {
        for decision in &mut decisions {
            if candidates::depends_on_other_tests(class_path, &decision.test)? {
                decision.select(Reason::Forced(format!("it may depend on {}, which no longer runs", gone.test)));
            }
        }
    }
    select_prerequisites(class_path, &mut decisions)?;
    Ok(decisions)
}

/// Selects the TestNG classes that the selected ones need.
pub(super) fn select_prerequisites(class_path: &ClassPath, decisions: &mut [Decision]) -> Result<()> {
    let names = |selected: bool| -> Vec<&str> {
        decisions.iter().filter(|it| it.is_selected() == selected).map(|it| it.test.as_str()).collect()
    };
    let needed = candidates::testng_prerequisites(class_path, &names(true), &names(false))?;
    let needed_by: HashMap<_, _> = needed.into_iter().map(|(test, by)| (test.to_owned(), by.to_owned())).collect();
    for decision in decisions {
        if let Some(by) = needed_by.get(&decision.test) {
            decision.select(Reason::NeededBy(by.clone()));
        }
    }
    Ok(())
}
