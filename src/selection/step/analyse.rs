//! Decides on the tests of one launch. Whatever goes wrong, the answer is to run them.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::{Step, with_store};
use crate::jvm::candidates::{self, Candidates};
use crate::jvm::graph::Graph;
use crate::jvm::launch::{Launch, Request};
use crate::jvm::{files, jars};
use crate::model::record::{Records, Suite};
use crate::selection::analysis::{self, Decision, Reason};
use crate::selection::checksums::Checksums;
use crate::selection::options::Setup;
use crate::selection::{ekstazi, order};
use crate::store;

impl Step {
    /// Makes the step's folder in `parent`.
    pub fn analyse(mut setup: Setup, mut request: Request, parent: &Path) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("step-").tempdir_in(parent)?.keep();
        let started = match request.offer.api_since {
            Some(millis) => SystemTime::UNIX_EPOCH + Duration::from_millis(millis),
            None => {
                store::create(&setup.store_dir)?;
                let clock = tempfile::tempdir_in(&setup.store_dir)?;
                files::changed_at(clock.path()).context("the store's file system keeps no times")?
            }
        };
        ekstazi::configure_from_list(&mut setup, &request.ekstazi)?;
        setup.options.all |= request.all;
        setup.dry |= request.predict;
        request.offer.isolated |= setup.options.isolate && request.offer.api_since.is_none();
        let (suite, offered) =
            (own_suite(request.suite(&setup.root), &setup), request.offer.classes.clone().unwrap_or_default());
        let (is_off, is_prediction) = (request.off, request.predict);
        let launch = match request.unsupported.take() {
            Some(cause) => Err(anyhow::anyhow!(cause)),
            None => request.resolve(&setup.root),
        };
        let (decisions, order, warnings) = Default::default();
        let mut step = Self { dir, setup, suite, launch: None, decisions, order, warnings, started };
        let decided = launch.and_then(|launch| {
            let decided = step.decide(&launch);
            step.launch = Some(launch).filter(|_| !is_off);
            decided
        });
        let run_all = |cause: &str| {
            (Candidates::new(&offered).tests().map(|test| Decision::forced(test, cause)).collect(), Vec::new())
        };
        (step.decisions, step.order) = match decided {
            _ if is_off => run_all("the build turns selection off"),
            Ok(decided) => decided,
            Err(error) => {
                step.warnings.push(format!("running every test{}: {error:#}", step.place()));
                run_all(&format!("{error:#}"))
            }
        };
        step.write_orders()?;
        step.save()?;
        if !is_prediction && step.launch.is_some() {
            step.save_as_latest()?;
        }
        Ok(step)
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
        decide(&setup, &launch, &records)
    }

    pub fn records(&self) -> Result<Records> {
        with_store(&self.setup.store_dir, |store| store.records(&self.suite))
    }

    /// The same launch, with the same traces, as other settings and their store would have had it.
    pub fn under(&self, setup: Setup) -> Result<Self> {
        let mut step = Self { suite: own_suite(self.suite.clone(), &setup), setup, ..self.clone() };
        if let Some(launch) = &self.launch {
            (step.decisions, step.order) = step.decide(launch)?;
        }
        Ok(step)
    }

    /// With the order.
    fn decide(&self, launch: &Launch) -> Result<(Vec<Decision>, Vec<Vec<String>>)> {
        let records = self.records()?;
        let decisions = decide(&self.setup, launch, &records)?;
        let is_fixed = self.setup.options.keep_order || launch.offer.ordered;
        let order = if is_fixed { Vec::new() } else { order::of_one_process(&decisions, &records) };
        Ok((decisions, order))
    }

    /// Names the module in a message, unless it is the root.
    pub(super) fn place(&self) -> String {
        if self.suite.module == "." { String::new() } else { format!(" of {}", self.suite.module) }
    }

    /// See `Agent.java`.
    fn write_orders(&self) -> Result<()> {
        let mut orders = vec![format!("binary\t{}", std::env::current_exe()?.display())];
        orders.extend(jars::probes_dir().map(|dir| format!("cache\t{}", dir.display())));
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
        if !decision.is_selected() {
            decision.reason = Reason::Forced(cause.into());
        }
    }

    if setup.options.is_static {
        let graph = Graph::build(class_path, tests.iter().copied())?;
        decisions.par_iter_mut().for_each(|decision| decision.blind_spot = graph.blind_spot(&decision.test));
    }

    let names = |selected: bool| -> Vec<&str> {
        tests.iter().zip(&decisions).filter(|(_, it)| it.is_selected() == selected).map(|(test, _)| *test).collect()
    };
    let needed = candidates::testng_prerequisites(class_path, &names(true), &names(false))?;
    for (test, by) in needed {
        if let Ok(position) = tests.binary_search(&test) {
            decisions[position].reason = Reason::NeededBy(by.into());
        }
    }
    Ok(decisions)
}
