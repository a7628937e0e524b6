//! The steps of the driver, with a runner that lives in memory.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};
use sievert_model::record::{
    Checksum, Dependency, DependencyKind, Fact, Observation, Observations, Records, Route, Suite, TestOutcome,
};
use tempfile::TempDir;

use super::*;
use crate::analysis::Decision;
use crate::options::{SelectionSetup, TestOptions};
use crate::runner::{Manner, RunOutcomes, Runner, Touched};

/// Each test reads the file of its own name, and fails if that says "bad".
struct FakeRunner {
    setup: SelectionSetup,
    /// A file that is missing here cannot be read.
    files: BTreeMap<String, &'static str>,
    loses_traces: bool,
    doubt: Option<String>,
    _store: TempDir,
}

impl Runner for FakeRunner {
    /// The tests that ran.
    type Run = Vec<String>;

    fn setup(&self) -> &SelectionSetup {
        &self.setup
    }

    fn manner(&self) -> Manner {
        Manner::default()
    }

    fn tests(&self) -> Option<Vec<String>> {
        Some(vec!["a".into(), "b".into()])
    }

    fn checksums(&self) -> Result<impl Fn(&Dependency) -> Result<Checksum> + Sync> {
        Ok(|file: &Dependency| Ok(Checksum::of(self.files.get(&file.name).context("it cannot be read")?)))
    }

    fn configuration(&self) -> Vec<Dependency> {
        Vec::new()
    }

    fn refine(&self, _: &Records, _: &mut [Decision]) -> Result<()> {
        Ok(())
    }

    fn select_prerequisites(&self, _: &mut [Decision]) -> Result<()> {
        Ok(())
    }

    fn outcomes(&self, run: &Self::Run) -> RunOutcomes {
        let by_test = run.iter().map(|test| (test.clone(), self.outcome_of(test))).collect();
        RunOutcomes { by_test, doubt: self.doubt.clone() }
    }

    fn touched<'a>(&'a self, run: &'a Self::Run) -> Result<Option<Touched<'a>>> {
        ensure!(!self.loses_traces, "the traces are lost");
        let mut observations = Observations::default();
        let mut facts = Vec::new();
        let route = observations.routes.intern(Route::Direct);
        for (test, ended_at) in run.iter().zip(1..) {
            let dependency = Dependency::new(DependencyKind::File, test);
            let dependencies = vec![(observations.dependencies.intern(dependency.clone()), route)];
            facts.push(Some(Fact { dependency, checksum: Checksum::of(self.files[test]) }));
            let outcome = self.outcome_of(test);
            let test = test.clone();
            let state = Vec::new();
            observations.tests.push(Observation {
                test,
                outcome,
                millis: 1,
                process: 0,
                ended_at,
                dependencies,
                state,
                division: None,
            });
        }
        Ok(Some(Touched {
            observations,
            facts,
            renewed: HashMap::new(),
            is_complete: true,
            exists: Box::new(|_| true),
        }))
    }
}

impl FakeRunner {
    /// One whose tests have both passed, and are recorded.
    fn after_a_full_run() -> Self {
        let store = tempfile::tempdir().unwrap();
        let setup = SelectionSetup::new(store.path().to_owned(), store.path().join(".sievert"), TestOptions::default());
        let files = [("a".to_owned(), "good"), ("b".to_owned(), "good")].into();
        let runner = Self { setup, files, loses_traces: false, doubt: None, _store: store };
        assert_eq!(runner.selected(), ["a", "b"]);
        runner.run_a_round().unwrap();
        runner
    }

    fn outcome_of(&self, test: &str) -> TestOutcome {
        if self.files[test] == "bad" { TestOutcome::Failed } else { TestOutcome::Passed }
    }

    fn plan(&self) -> SuitePlan {
        analyse(self, &Suite { module: Suite::ROOT_MODULE.into(), name: "fake".into() })
    }

    fn selected(&self) -> Vec<String> {
        self.plan().selected().cloned().collect()
    }

    fn run_a_round(&self) -> Result<()> {
        collect(self, &self.plan(), &self.selected(), &mut Findings::default())
    }

    fn write(&mut self, file: &str, text: &'static str) {
        self.files.insert(file.into(), text);
    }
}

#[test]
fn a_change_selects_its_test_until_that_passes() {
    let mut runner = FakeRunner::after_a_full_run();
    assert_eq!(runner.selected(), [""; 0]);
    runner.write("b", "bad");
    runner.run_a_round().unwrap();
    assert_eq!(runner.selected(), ["b"]);
    runner.write("b", "mended");
    runner.run_a_round().unwrap();
    assert_eq!(runner.selected(), [""; 0]);
}

#[test]
fn an_error_in_a_checksum_selects_every_test_and_says_why() {
    let mut runner = FakeRunner::after_a_full_run();
    runner.files.remove("a");
    assert_eq!(runner.selected(), ["a", "b"]);
    assert_eq!(runner.plan().warnings, ["running every test: it cannot be read"]);
}

#[test]
fn a_failure_is_recorded_even_if_the_traces_are_lost() {
    let mut runner = FakeRunner::after_a_full_run();
    runner.write("a", "bad");
    runner.loses_traces = true;
    assert!(runner.run_a_round().is_err());
    runner.write("a", "good");
    assert_eq!(runner.selected(), ["a"]);
}

#[test]
fn a_pass_that_is_in_doubt_lets_no_older_record_skip_the_test() {
    let mut runner = FakeRunner::after_a_full_run();
    runner.write("a", "other");
    runner.doubt = Some("a hook is missing".into());
    assert_eq!(runner.run_a_round().unwrap_err().to_string(), "a hook is missing");
    runner.write("a", "good");
    assert_eq!(runner.selected(), ["a"]);
}

#[test]
fn a_round_that_was_not_observed_is_followed_by_one_of_every_test_and_no_more() {
    let mut runner = FakeRunner::after_a_full_run();
    runner.write("a", "other");
    runner.loses_traces = true;
    let round_after = |plan: &SuitePlan| {
        let mut findings = Findings::default();
        assert!(collect(&runner, plan, &plan.selected().cloned().collect(), &mut findings).is_err());
        follow_up(&runner, plan, &mut findings, RoundEnding::Passed, Relaunch::Part).unwrap()
    };
    let second = round_after(&runner.plan()).unwrap().plan;
    assert_eq!(Vec::from_iter(second.selected()), ["a", "b"]);
    assert!(round_after(&second).is_none());
}
