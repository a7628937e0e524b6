//! Has CTest or Meson run and judge the selected tests, in one launch, while a launcher traces each.

mod linked;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use sievert_model::record::{Fact, TestOutcome};
use sievert_model::verdict::Cause;
use sievert_project::systems::harness::{Harness, HarnessBatch, HarnessEnding, HarnessVerdict, Judged};
use sievert_sys::run::End;
use sievert_sys::trace::Trace;
use sievert_sys::{files, interrupt};

use self::linked::Writers;
use super::execute::{CommandResult, CommandStatus, Round};
use super::launcher::{self, LauncherFiles};
use super::recorder::Recorder;
use super::runner::SeenRun;
use super::{CommandSuite, is_wanted};
use crate::driver::TestPosition;

/// Runs `queue`, whose tests are all of one suite. Returns the tool's objection, if it has failed though no test has.
pub(super) fn run(round: &Round, queue: &[TestPosition], recorder: &mut Recorder) -> Result<Option<String>> {
    let suite_position = queue[0].suite;
    let suite = &round.suites[suite_position];
    let harness = suite.harness.as_ref().expect("the caller has checked");
    let tests = with_companions(suite, harness, queue);

    let folder = tempfile::Builder::new().prefix("sievert-").tempdir()?;
    let scratch = folder.path().canonicalize()?;
    let shared_temporary = launcher::shared_temporary(&scratch);
    fs::create_dir(&shared_temporary)?;
    let linked = linked::among(harness, &tests);
    let sievert = std::env::current_exe()?;
    let launcher_words = |test: usize| {
        if !round.is_traced() || harness.obstacle_to_launcher(test).is_some() {
            return Vec::new();
        }
        let own_files = LauncherFiles::new(&scratch, test);
        // A fixture may leave something there for its tests.
        let temporary = if linked.contains(&test) { shared_temporary.clone() } else { own_files.own_temporary() };
        own_files.words(&sievert, &temporary)
    };
    let is_parallel = round.parallelism.is_explicit || harness.is_parallel_by_default();
    let batch = HarnessBatch {
        tests: &tests,
        jobs: is_parallel.then_some(round.parallelism.jobs),
        timeout: round.world.timeout,
        fail_fast: round.fails_fast(),
        launcher: &launcher_words,
        scratch: &scratch,
        temporary: Some(&shared_temporary),
    };

    tracing::info!("having {} run {} tests", harness.name(), tests.len());
    let mut launch = HarnessLaunch {
        round,
        suite_position,
        suite,
        harness,
        scratch: &scratch,
        linked: &linked,
        ended: BTreeMap::new(),
        writers: Writers::default(),
    };
    let ending = harness.run(&batch, &mut |judged| {
        if let Some(judged) = judged {
            launch.take(judged, recorder);
        }
        recorder.save_if_due();
    });
    launch.record_linked(recorder);
    let objection = match ending {
        _ if interrupt::requested() => None,
        Ok(ending) => launch.conclude(&tests, &ending, recorder),
        Err(error) => Some(format!("cannot follow {}: {error:#}", harness.name())),
    };
    // A test may have made folders read-only. What cannot be removed is only litter.
    let _ = files::remove(&scratch);
    Ok(objection)
}

/// The tests of the queue, and then those that they need but that have had their turn in an earlier round.
fn with_companions(suite: &CommandSuite, harness: &Harness, queue: &[TestPosition]) -> Vec<usize> {
    let mut tests: Vec<usize> = queue.iter().map(|position| position.test).collect();
    let queued: HashSet<usize> = tests.iter().copied().collect();
    let wanted: Vec<usize> =
        tests.iter().copied().filter(|&test| is_wanted(&suite.plan.decisions[test].reason)).collect();
    tests.extend(harness.companions(&wanted).into_keys().filter(|test| !queued.contains(test)));
    tests
}

/// One launch of the tool. Tests are known here by their positions in the suite.
struct HarnessLaunch<'a> {
    round: &'a Round<'a>,
    suite_position: usize,
    suite: &'a CommandSuite,
    harness: &'a Harness,
    scratch: &'a Path,
    /// The tests that run before or after others of the launch. Their traces mean something only together.
    linked: &'a HashSet<usize>,
    ended: BTreeMap<usize, EndedTest>,
    writers: Writers,
}

struct EndedTest {
    outcome: TestOutcome,
    millis: u64,
    /// That of a linked test waits here for the end of the launch.
    observed: Observed,
}

/// What the launcher of one test has left.
#[derive(Default)]
struct Observed {
    trace: Option<Trace>,
    /// Facts that never hold, one for each thing that the trace lacks.
    gaps: Vec<Fact>,
}

impl HarnessLaunch<'_> {
    /// Reports a test that has ended, and records it unless it must wait for those that it is linked to.
    fn take(&mut self, judged: Judged, recorder: &mut Recorder) {
        let test = judged.position;
        let own_files = LauncherFiles::new(self.scratch, test);
        let observed = self.observed(test, &own_files);
        let traced_end = observed.trace.as_ref().and_then(|trace| trace.end);
        let status = match own_files.obstacle() {
            Ok(None) => self.status_of(test, judged.verdict, traced_end),
            Ok(Some(obstacle)) => CommandStatus::Failed(obstacle),
            Err(error) => CommandStatus::Failed(format!("cannot tell whether it was started: {error:#}")),
        };
        // What cannot be removed is only litter.
        let _ = files::remove(&own_files.own_temporary());

        let is_linked = self.linked.contains(&test);
        if let Some(trace) = &observed.trace {
            self.writers.add_outputs(test, trace);
            if is_linked {
                self.writers.add_made(test, trace);
            }
        }
        let mut ended = EndedTest { outcome: status.outcome(), millis: judged.wall.as_millis() as u64, observed };
        let position = self.position(test);
        recorder.report(CommandResult { position, status, wall: judged.wall, output: judged.output });
        if !is_linked {
            let facts = self.facts_of(std::mem::take(&mut ended.observed));
            self.record(test, &ended, facts, recorder);
        } else if ended.outcome == TestOutcome::Failed {
            // Its old record may say that it can be skipped, so this cannot wait.
            recorder.record(position, SeenRun { outcome: ended.outcome, millis: ended.millis, facts: None });
        }
        self.ended.insert(test, ended);
    }

    fn observed(&self, test: usize, own_files: &LauncherFiles) -> Observed {
        let mut observed = Observed::default();
        if !self.round.is_traced() {
            return observed;
        }
        if let Some(work) = self.harness.unseen_work() {
            observed.gaps.push(Fact::untraced(work));
        }
        match own_files.take_trace() {
            Ok(Some(trace)) => observed.trace = Some(trace),
            Ok(None) => {
                let why = self.harness.obstacle_to_launcher(test).unwrap_or("left no trace last time");
                observed.gaps.push(Fact::untraced(why));
            }
            Err(error) => observed.gaps.push(self.round.evidence.fault(&error)),
        }
        if !observed.gaps.is_empty() {
            self.round.evidence.note_unseen_run();
        }
        observed
    }

    /// CTest does not say how a test ended, but its tracer has seen that.
    fn status_of(&self, test: usize, verdict: HarnessVerdict, traced_end: Option<End>) -> CommandStatus {
        let should_fail = self.suite.test(test).step.oracle.is_inverted_by_ctest();
        match (verdict, traced_end) {
            (HarnessVerdict::Passed, _) => CommandStatus::Passed,
            (HarnessVerdict::Skipped, _) => CommandStatus::Skipped,
            (HarnessVerdict::Failed { cause: Cause::Exit, .. }, Some(End::Exited(_))) if should_fail => {
                CommandStatus::Failed("it should have failed".into())
            }
            (HarnessVerdict::Failed { cause: Cause::Exit | Cause::Crash, .. }, Some(end)) if end != End::Exited(0) => {
                CommandStatus::Failed(end.to_string())
            }
            (HarnessVerdict::Failed { why, .. }, _) => CommandStatus::Failed(why),
        }
    }

    fn facts_of(&self, observed: Observed) -> Vec<Fact> {
        let mut facts = observed.gaps;
        if let Some(trace) = observed.trace {
            facts.extend(self.round.evidence.of_trace(&trace, self.scratch));
        }
        facts
    }

    fn record(&self, test: usize, ended: &EndedTest, own_facts: Vec<Fact>, recorder: &mut Recorder) {
        let facts = self.round.is_traced().then(|| self.round.evidence.with_launch(self.suite.test(test), own_facts));
        recorder.record(self.position(test), SeenRun { outcome: ended.outcome, millis: ended.millis, facts });
    }

    /// Accounts for the tests that got no verdict, and for a tool that fails by itself. Returns its objection.
    fn conclude(&self, tests: &[usize], ending: &HarnessEnding, recorder: &mut Recorder) -> Option<String> {
        let has_failure = self.ended.values().any(|ended| ended.outcome == TestOutcome::Failed);
        let is_complete = tests.iter().all(|test| self.ended.contains_key(test));
        let is_explained =
            if has_failure { is_complete || self.round.fails_fast() } else { is_complete && ending.is_success() };
        if is_explained {
            return None;
        }
        // The fault is some test's, and no record may let the next run pass by skipping it.
        for &test in tests {
            let has_failed = self.ended.get(&test).is_some_and(|ended| ended.outcome.is_failure());
            if !has_failed {
                recorder
                    .record(self.position(test), SeenRun { outcome: TestOutcome::Unfinished, millis: 0, facts: None });
            }
        }
        let what = if is_complete { "has failed, though no test has" } else { "has not judged every test" };
        let last_words = String::from_utf8_lossy(&ending.last_words);
        Some(format!("{} {what} ({})\n{}", self.harness.name(), ending.end, last_words.trim_matches('\n')))
    }

    fn position(&self, test: usize) -> TestPosition {
        TestPosition { suite: self.suite_position, test }
    }
}
