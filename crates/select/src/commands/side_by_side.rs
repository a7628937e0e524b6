//! Runs tests that are plain commands, each under a tracer of Sievert's own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use sievert_model::record::{Fact, TestOutcome};
use sievert_sys::run::End;
use sievert_sys::trace::Tracer;
use sievert_sys::{files, interrupt};

use super::execute::{CommandResult, CommandStatus, Round};
use super::recorder::{Recorder, SAVE_INTERVAL};
use super::runner::SeenRun;
use crate::driver::TestPosition;

/// Runs the tests of `queue` on several threads, while this one records them.
pub(super) fn run(round: &Round, queue: &[TestPosition], recorder: &mut Recorder) {
    let pool =
        Pool { round, queue, turns: Mutex::default(), turn_ended: Condvar::new(), has_failed: AtomicBool::new(false) };
    let parallel_tests = queue.iter().filter(|&&position| !pool.is_serial(position)).count();
    let threads = round.parallelism.jobs.min(parallel_tests.max(1));
    let (sender, results) = mpsc::channel();
    thread::scope(|scope| {
        for _ in 0..threads {
            let sender = sender.clone();
            let pool = &pool;
            scope.spawn(move || pool.work(&sender));
        }
        // The results end when the last thread drops its sender.
        drop(sender);
        record_all(&results, recorder);
    });
}

fn record_all(results: &Receiver<(CommandResult, SeenRun)>, recorder: &mut Recorder) {
    loop {
        match results.recv_timeout(SAVE_INTERVAL / 4) {
            Ok((result, seen)) => {
                let has_ended = seen.outcome != TestOutcome::Unfinished;
                recorder.record(result.position, seen);
                if has_ended {
                    recorder.report(result);
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        recorder.save_if_due();
    }
}

/// What the threads share.
struct Pool<'a> {
    round: &'a Round<'a>,
    queue: &'a [TestPosition],
    turns: Mutex<Turns>,
    turn_ended: Condvar,
    has_failed: AtomicBool,
}

#[derive(Default)]
struct Turns {
    /// The place in the queue of the next test to start.
    next: usize,
    running: usize,
    /// The test that is running must be alone.
    is_serial: bool,
}

impl Pool<'_> {
    /// Runs tests until there are no more.
    fn work(&self, results: &Sender<(CommandResult, SeenRun)>) {
        let mut idle_tracer = None;
        while let Some(position) = self.take_turn() {
            let (result, seen) = self.run_and_judge(position, &mut idle_tracer);
            if seen.outcome == TestOutcome::Failed {
                self.has_failed.store(true, Ordering::SeqCst);
            }
            results.send((result, seen)).expect("the receiver outlives the threads");
            self.end_turn();
        }
    }

    /// Waits until the next test may start. `None` if no other is to.
    fn take_turn(&self) -> Option<TestPosition> {
        let mut turns = self.turns.lock().expect("no thread panicked");
        loop {
            if interrupt::requested() || self.round.fails_fast() && self.has_failed.load(Ordering::SeqCst) {
                return None;
            }
            let position = *self.queue.get(turns.next)?;
            let is_serial = self.is_serial(position);
            if turns.running == 0 || !is_serial && !turns.is_serial {
                *turns = Turns { next: turns.next + 1, running: turns.running + 1, is_serial };
                return Some(position);
            }
            turns = self.turn_ended.wait(turns).expect("no thread panicked");
        }
    }

    fn end_turn(&self) {
        self.turns.lock().expect("no thread panicked").running -= 1;
        self.turn_ended.notify_all();
    }

    fn is_serial(&self, position: TestPosition) -> bool {
        self.round.suites[position.suite].tests[position.test].is_serial
    }

    /// A test that cannot be started, or whose tracer is lost, counts as failed.
    fn run_and_judge(&self, position: TestPosition, idle_tracer: &mut Option<Tracer>) -> (CommandResult, SeenRun) {
        let evidence = &self.round.evidence;
        let mut result =
            CommandResult { position, status: CommandStatus::Passed, wall: Duration::ZERO, output: Vec::new() };
        let own_facts = match self.run_test(idle_tracer, &mut result) {
            Ok(own_facts) => own_facts,
            Err(error) => {
                evidence.note_unseen_run();
                result.status = CommandStatus::Failed(format!("{error:#}"));
                None
            }
        };
        let outcome = match result.status.outcome() {
            TestOutcome::Failed if interrupt::requested() => TestOutcome::Unfinished,
            outcome => outcome,
        };
        let test = self.round.suites[position.suite].test(position.test);
        let facts = own_facts.map(|own| evidence.with_launch(test, own));
        let seen = SeenRun { outcome, millis: result.wall.as_millis() as u64, facts };
        (result, seen)
    }

    /// Fills in `result` as far as it gets. Returns what the test depended on, unless that is not wanted.
    /// A tracer that still works afterwards is left in `idle_tracer`, for the next test.
    fn run_test(&self, idle_tracer: &mut Option<Tracer>, result: &mut CommandResult) -> Result<Option<Vec<Fact>>> {
        let round = self.round;
        let suite = &round.suites[result.position.suite];
        let test = result.position.test;
        let mut tracer = match idle_tracer.take() {
            Some(tracer) => tracer,
            None => Tracer::start()?,
        };
        // Tools that number their folders in a shared temporary one would find it changed in every run.
        let scratch = tempfile::Builder::new().prefix("sievert-").tempdir()?;
        let scratch_path = scratch.path().canonicalize()?;
        let mut invocation = suite.test(test).step.invocation.clone();
        invocation.env.insert(0, ("TMPDIR".into(), Some(scratch_path.to_string_lossy().into_owned())));

        tracing::info!("running {}", invocation.display());
        let finished = tracer.run(&invocation, suite.timeout(test, round.world.timeout), round.is_traced())?;
        if finished.end != End::Exited(0) {
            result.status = CommandStatus::Failed(finished.end.to_string());
        }
        let [both_streams, _] = finished.output;
        result.output = both_streams;
        result.wall = finished.wall;

        let trace = tracer.finish()?;
        *idle_tracer = Some(tracer);
        // The test may have made folders read-only. What cannot be removed is only litter.
        let _ = files::remove(scratch.path());
        Ok(round.is_traced().then(|| round.evidence.of_trace(&trace, &scratch_path)))
    }
}
