//! Random histories of a team: branches that merge, jobs with stores of their own or none, shards, and one share.
//!
//! The tests are classes of methods that call functions and share variables. Each job must show the failures of a full
//! run of its part. The one limit is that of the manual: a selected class that read some state before, too, runs without
//! the unchanged classes that write it. Between the methods of one class there is no such limit.

mod program;
mod runner;

use std::collections::BTreeSet;
use std::path::Path;

use fastrand::Rng;
use sievert_model::record::Suite;
use sievert_model::shard::Shard;
use sievert_model::share::ShareOptions;

use self::program::{Program, Variables};
use self::runner::{Launch, ProgramRunner};
use super::*;
use crate::closing;
use crate::options::{SelectionSetup, TestOptions};

const STEPS: usize = 12;
const BRANCHES: usize = 3;

/// What one job did.
#[derive(Default)]
struct Job {
    /// Each as `class#method`.
    ran: BTreeSet<String>,
    failed: BTreeSet<String>,
    /// Why each class ran, round by round.
    reasons: Vec<String>,
    /// The classes of its part.
    own: Vec<String>,
    /// Some class last ran without another that it was known to inherit from.
    lacked_a_provider: bool,
}

fn run_job(program: &Program, root: &Path, store: &str, shard: Option<Shard>) -> Job {
    let sharing = ShareOptions { share: Some("share".into()), share_write: true, share_timeout: None };
    let options = TestOptions { sharing, shard, ..TestOptions::default() };
    let runner = ProgramRunner { program, setup: SelectionSetup::new(root.to_owned(), root.join(store), options) };
    let suite = Suite { module: Suite::ROOT_MODULE.into(), name: "random".into() };

    let mut plan = try_analyse(&runner, &suite).unwrap();
    let own = plan.decisions.iter().filter(|it| !it.is_elsewhere()).map(|it| it.test.clone()).collect();
    let mut job = Job { own, ..Job::default() };
    let known = records(&runner.setup, &suite).unwrap();
    let mut launches: Vec<Launch> = Vec::new();
    let mut findings = Findings::default();
    loop {
        findings.start_round();
        let launch = runner.launch(&plan);
        job.ran.extend(launch.methods().map(|(name, _)| name));
        job.failed.extend(launch.failures());
        let selected = plan.decisions.iter().filter(|decision| decision.is_selected());
        job.reasons.extend(selected.map(|it| format!("round {}, {}: {}", launches.len() + 1, it.test, it.reason)));
        launch.count_in(&mut findings);
        collect(&runner, &plan, &launch, &mut findings).unwrap();
        launches.push(launch);
        match follow_up(&runner, &plan, &mut findings, RoundEnding::Passed, Relaunch::Part).unwrap() {
            Some(next) => plan = next.plan,
            None => break,
        }
    }
    let mut summary = findings.summary(&plan);
    closing::close(&runner.setup, &mut summary);
    assert_eq!([plan.warnings, summary.warnings].concat(), [""; 0]);

    for record in &known.tests {
        if let Some(launch) = launches.iter().rfind(|launch| launch.has(&record.test)) {
            let providers = record.providers.iter().map(|&provider| &known.tests[provider as usize].test);
            job.lacked_a_provider |= providers.filter(|it| job.own.contains(it)).any(|it| !launch.has_whole(it));
        }
    }
    job
}

#[derive(Default)]
struct Tally {
    methods: usize,
    ran: usize,
    failures: usize,
    limited: usize,
}

/// Panics at a miss.
fn replay(seed: u64, variables: Variables, tally: &mut Tally) {
    let mut random = Rng::with_seed(seed);
    let root = tempfile::tempdir().unwrap();
    let base = Program::random(&mut random, variables);
    let mut branches = vec![base; BRANCHES];
    let shards = random.u32(1..=2);
    for step in 0..STEPS {
        let branch = random.usize(..BRANCHES);
        let mut program = branches[branch].clone();
        if random.u8(..3) == 0 {
            program.take_some_of(&branches[random.usize(..BRANCHES)], &mut random);
        } else if step > 0 {
            program.edit(&mut random);
        }
        let mut is_green = true;
        let mut covered = Vec::new();
        for number in 1..=shards {
            // A job has a store of its own, or one that the jobs of any branch have used.
            let store = if random.bool() { format!("fresh-{step}-{number}") } else { format!("kept-{number}") };
            let shard = Some(Shard { number, count: shards });
            let job = run_job(&program, root.path(), &store, shard);
            let full = program.run(job.own.iter().map(|class| (class, None)));
            let failures = full.failures();
            let is_relaunched = job.reasons.iter().any(|reason| !reason.starts_with("round 1"));
            assert!(step > 0 || !is_relaunched, "seed {seed}: a first run has {:?}", job.reasons);
            tally.methods += full.methods().count();
            tally.ran += job.ran.len();
            tally.failures += failures.len();
            is_green &= failures.is_empty() && job.failed.is_empty();
            if job.failed != failures && variables == Variables::OfAllClasses && job.lacked_a_provider {
                tally.limited += 1;
                return;
            }
            assert!(failures.is_subset(&job.failed), "seed {seed}, step {step}: missed some of {failures:?}");
            if variables == Variables::OfEachClass {
                assert_eq!(job.failed, failures, "seed {seed}, step {step}");
            }
            if job.failed.is_empty() {
                let again = run_job(&program, root.path(), &format!("again-{step}-{number}"), shard);
                assert!(again.ran.is_empty(), "seed {seed}, step {step}: on a green tree, {:?}", again.reasons);
            }
            covered.extend(job.own);
        }
        covered.sort();
        assert_eq!(covered, program.class_names());
        // Most faults are taken back at once.
        if is_green || random.u8(..4) == 0 {
            branches[branch] = program;
        }
    }
}

fn replay_all(variables: Variables) -> Tally {
    let histories = std::env::var("SIEVERT_SUITES").map_or(12, |count| count.parse().unwrap());
    let mut tally = Tally::default();
    for seed in 0..histories {
        replay(seed, variables, &mut tally);
    }
    assert!(tally.failures > histories as usize, "only {} failures were there to be missed", tally.failures);
    assert!(tally.limited <= histories.div_ceil(4) as usize, "{} histories met the limit", tally.limited);
    tally
}

#[test]
fn methods_that_share_state_in_their_class_end_as_in_a_full_run() {
    let tally = replay_all(Variables::OfEachClass);
    assert!(tally.ran * 2 < tally.methods, "{} of {} methods ran", tally.ran, tally.methods);
}

#[test]
fn classes_that_share_state_show_every_failure_of_a_full_run() {
    let tally = replay_all(Variables::OfAllClasses);
    assert!(tally.ran * 3 < tally.methods * 2, "{} of {} methods ran", tally.ran, tally.methods);
}
