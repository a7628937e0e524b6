//! Random suites of tests that share variables. After each change, selection must show the failures of a full run.
//! The one limit is that of the manual: a selected test that read some state before, too, runs without the unchanged
//! tests that write it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fastrand::Rng;

use super::{Before, Turn, untried_among};
use crate::analysis::{self, Decision, Reason};
use crate::collection::Collection;
use crate::order;
use sievert_model::record::{
    Checksum, Dependency, DependencyKind, Fact, Observation, Observations, ObservedState, Records, Route, TestOutcome,
};

const TESTS: usize = 7;
const VARIABLES: usize = 5;
const CHANGES: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Statement {
    Set {
        variable: usize,
        value: u8,
    },
    FailIf {
        variable: usize,
        value: u8,
    },
    /// Passes over the next statement.
    SkipIf {
        variable: usize,
        value: u8,
    },
}

/// By name, which is the build's order.
type Suite = BTreeMap<String, Vec<Statement>>;

fn random_test(random: &mut Rng) -> Vec<Statement> {
    let statements = 0..random.usize(0..4);
    let statement = |_| {
        let variable = random.usize(..VARIABLES);
        match random.u8(..3) {
            0 => Statement::Set { variable, value: random.u8(..3) },
            1 => Statement::FailIf { variable, value: random.u8(1..3) },
            _ => Statement::SkipIf { variable, value: random.u8(..2) },
        }
    };
    statements.map(statement).collect()
}

fn checksum(suite: &Suite, test: &str) -> Checksum {
    Checksum::of(format!("{:?}", suite[test]))
}

/// Runs the tests in one process.
fn launch(suite: &Suite, tests: &[String]) -> Observations {
    let mut observations = Observations::default();
    let route = observations.routes.intern(Route::Direct);
    let mut values = [0; VARIABLES];
    for (turn, test) in (0..).zip(tests) {
        let mut outcome = TestOutcome::Passed;
        let mut state = BTreeMap::new();
        let mut statements = suite[test].iter();
        while let Some(&statement) = statements.next() {
            let (Statement::Set { variable, .. }
            | Statement::FailIf { variable, .. }
            | Statement::SkipIf { variable, .. }) = statement;
            let unused = ObservedState { name: variable.to_string(), reads: false, written_at: None };
            let used = state.entry(variable).or_insert(unused);
            match statement {
                Statement::Set { value, .. } => {
                    values[variable] = value;
                    used.written_at = Some(2 * turn);
                }
                Statement::FailIf { value, .. } => {
                    used.reads = true;
                    if values[variable] == value {
                        outcome = TestOutcome::Failed;
                    }
                }
                Statement::SkipIf { value, .. } => {
                    used.reads = true;
                    if values[variable] == value {
                        statements.next();
                    }
                }
            }
        }
        let own = observations.dependencies.intern(Dependency::new(DependencyKind::Class, test));
        observations.tests.push(Observation {
            test: test.clone(),
            outcome,
            millis: 0,
            process: 0,
            ended_at: 2 * turn + 1,
            dependencies: vec![(own, route)],
            state: state.into_values().collect(),
            division: None,
        });
    }
    observations
}

fn failures(observations: &Observations) -> BTreeSet<String> {
    observations.tests.iter().filter(|it| it.outcome == TestOutcome::Failed).map(|it| it.test.clone()).collect()
}

fn selected(decisions: &[Decision]) -> Vec<String> {
    decisions.iter().filter(|it| it.is_selected()).map(|it| it.test.clone()).collect()
}

/// Does what a step does. Returns the tests of each launch, and those that failed.
fn select(suite: &Suite, records: &mut Records) -> (Vec<Vec<String>>, BTreeSet<String>) {
    let names = Vec::from_iter(suite.keys().cloned());
    let mut decisions = analysis::analyse(records, &names, |it| Ok(checksum(suite, &it.name))).unwrap();
    let mut groups = order::of_one_process(&decisions, records);
    if groups.is_empty() {
        groups = vec![selected(&decisions)];
    }
    let mut launches = Vec::new();
    let mut failed = BTreeSet::new();
    let mut repeated = Vec::new();
    loop {
        let mut turns = HashMap::new();
        for (group, tests) in groups.iter_mut().enumerate() {
            tests.sort();
            turns.extend(tests.iter().map(|test| (test.clone(), Turn { process: 0, group })));
        }
        let observations = launch(suite, &groups.concat());
        launches.push(groups.concat());
        failed.extend(failures(&observations));

        let fact = |it: &Dependency| Some(Fact { dependency: it.clone(), checksum: checksum(suite, &it.name) });
        let facts = observations.dependencies.values().iter().map(fact).collect();
        let failures = failed.iter().map(|test| (test.clone(), TestOutcome::Failed)).collect();
        let collection = Collection { observations, facts, failures, isolated: false, renewed: HashMap::new() };
        let before = Before::take(records);
        *records = collection.apply(std::mem::take(records), |_| true);
        before.note_untried(records, &turns, |_| true);

        if untried_among(records, &decisions).is_empty() {
            return (launches, failed);
        }
        for decision in &mut decisions {
            decision.reason = if repeated.contains(&decision.test) { Reason::New } else { Reason::Unaffected };
        }
        analysis::select_untried(records, &mut decisions);
        assert!(selected(&decisions).len() > repeated.len(), "the launches would never end");
        repeated = selected(&decisions);
        groups = vec![repeated.clone()];
    }
}

/// Whether a test last ran without one that was already known to write what it reads.
fn lacked_a_provider(test: &String, providers: &BTreeMap<String, Vec<String>>, launches: &[Vec<String>]) -> bool {
    let Some(launch) = launches.iter().rfind(|launch| launch.contains(test)) else { return false };
    providers.get(test).into_iter().flatten().any(|provider| !launch.contains(provider))
}

fn providers_by_test(records: &Records) -> BTreeMap<String, Vec<String>> {
    let name = |provider: &u32| records.tests[*provider as usize].test.clone();
    records.tests.iter().map(|record| (record.test.clone(), record.providers.iter().map(name).collect())).collect()
}

#[test]
fn selection_shows_every_failure_of_a_full_run() {
    let suites: u64 = std::env::var("SIEVERT_SUITES").map_or(300, |count| count.parse().unwrap());
    let mut skipped = 0;
    let mut limited = 0;
    let mut missed = Vec::new();
    for seed in 0..suites {
        let mut random = Rng::with_seed(seed);
        let mut suite = Suite::from_iter((0..TESTS).map(|test| (test.to_string(), random_test(&mut random))));
        let mut records = Records::default();
        let mut changed = Vec::new();
        for change in 0..CHANGES {
            let full = failures(&launch(&suite, &Vec::from_iter(suite.keys().cloned())));
            let providers = providers_by_test(&records);
            let (launches, failed) = select(&suite, &mut records);
            let ran = BTreeSet::from_iter(launches.concat());
            skipped += suite.len() - ran.len();
            if !full.is_subset(&failed) {
                let mut suspects = changed.iter().chain(full.difference(&failed));
                if suspects.any(|test| lacked_a_provider(test, &providers, &launches)) {
                    limited += 1;
                } else {
                    missed.push((seed, change));
                }
                break;
            }
            changed.clear();
            for _ in 0..random.usize(1..3) {
                // One in eight is a new test.
                let test = random.usize(..=TESTS).to_string();
                suite.insert(test.clone(), random_test(&mut random));
                changed.push(test);
            }
        }
    }
    assert!(missed.is_empty(), "{} suites, as seed and change: {:?}", missed.len(), &missed[..missed.len().min(5)]);
    assert!(limited <= suites / 50, "{limited} suites met the limit");
    assert!(skipped > suites as usize * CHANGES, "only {skipped} tests were skipped");
}
