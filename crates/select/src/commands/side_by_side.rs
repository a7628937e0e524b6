//! Runs tests that are plain commands, each under a tracer of Sievert's own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::Group;
use super::evidence::Evidence;
use super::execute::{Position, Ran, Status};
use super::ledger::Ledger;
use super::recorder::{self, Seen};
use sievert_model::record::{Fact, Outcome};
use sievert_sys::run::End;
use sievert_sys::trace::Tracer;
use sievert_sys::{files, interrupt};

#[derive(Default)]
struct Turns {
    next: usize,
    running: usize,
    /// The one that is running must be alone.
    is_exclusive: bool,
}

struct Round<'a> {
    evidence: &'a Evidence<'a>,
    groups: &'a [Group],
    queue: &'a [Position],
    timeout: Option<Duration>,
    turns: Mutex<Turns>,
    turn_ended: Condvar,
    has_failed: AtomicBool,
}

pub fn run(
    evidence: &Evidence,
    groups: &[Group],
    queue: &[Position],
    jobs: usize,
    timeout: Option<Duration>,
    ledger: &mut Ledger,
) {
    let round = Round {
        evidence,
        groups,
        queue,
        timeout,
        turns: Mutex::default(),
        turn_ended: Condvar::new(),
        has_failed: AtomicBool::new(false),
    };
    let (sender, results) = mpsc::channel();
    let sharing = queue.iter().filter(|&&(group, test)| !groups[group].tests[test].is_serial).count();
    thread::scope(|scope| {
        for _ in 0..jobs.min(sharing.max(1)) {
            let sender = sender.clone();
            let round = &round;
            scope.spawn(move || round.work(|result| sender.send(result).expect("the receiver outlives the threads")));
        }
        drop(sender);
        loop {
            match results.recv_timeout(recorder::PAUSE / 4) {
                Ok((ran, seen)) => {
                    let has_ended = seen.outcome != Outcome::Unfinished;
                    ledger.record(ran.position, seen);
                    if has_ended {
                        ledger.report(ran);
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            ledger.save_if_due();
        }
    });
}

impl Round<'_> {
    /// Waits until the next test may start.
    fn take_turn(&self) -> Option<Position> {
        let mut turns = self.turns.lock().expect("no thread panicked");
        loop {
            if interrupt::requested() || self.evidence.fails_fast() && self.has_failed.load(Ordering::SeqCst) {
                return None;
            }
            let (group, test) = *self.queue.get(turns.next)?;
            let is_exclusive = self.groups[group].tests[test].is_serial;
            if turns.running == 0 || !is_exclusive && !turns.is_exclusive {
                *turns = Turns { next: turns.next + 1, running: turns.running + 1, is_exclusive };
                return Some((group, test));
            }
            turns = self.turn_ended.wait(turns).expect("no thread panicked");
        }
    }

    fn work(&self, send: impl Fn((Ran, Seen))) {
        let mut tracer = None;
        while let Some(position) = self.take_turn() {
            let mut ran = Ran { position, status: Status::Passed, wall: Duration::ZERO, output: Vec::new() };
            let own_facts = self.run_test(&mut tracer, &mut ran).unwrap_or_else(|error| {
                self.evidence.note_unseen_run();
                ran.status = Status::Failed(format!("{error:#}"));
                None
            });
            let outcome = match ran.status.outcome() {
                Outcome::Failed if interrupt::requested() => Outcome::Unfinished,
                outcome => outcome,
            };
            self.has_failed.fetch_or(outcome == Outcome::Failed, Ordering::SeqCst);
            let test = &self.groups[position.0].tests[position.1].test;
            let facts = own_facts.map(|own| self.evidence.record(test, own));
            let millis = ran.wall.as_millis() as u64;
            send((ran, Seen { outcome, millis, facts }));
            self.turns.lock().expect("no thread panicked").running -= 1;
            self.turn_ended.notify_all();
        }
    }

    /// Fills in `ran`. Returns what the test depended on, unless that is not wanted. A tracer that works is kept in `idle`.
    fn run_test(&self, idle: &mut Option<Tracer>, ran: &mut Ran) -> Result<Option<Vec<Fact>>> {
        let (group, test) = ran.position;
        let group = &self.groups[group];
        let mut tracer = idle.take().map_or_else(Tracer::start, Ok)?;
        // Tools that number their folders in a shared temporary one would find it changed in every run.
        let scratch = tempfile::Builder::new().prefix("sievert-").tempdir()?;
        let scratch_path = scratch.path().canonicalize()?;
        let mut invocation = group.tests[test].test.step.invocation.clone();
        invocation.env.insert(0, ("TMPDIR".into(), Some(scratch_path.to_string_lossy().into_owned())));

        let finished = tracer.run(&invocation, group.timeout(test, self.timeout), self.evidence.is_collected())?;
        if finished.end != End::Exited(0) {
            ran.status = Status::Failed(finished.end.to_string());
        }
        ran.wall = finished.wall;
        [ran.output, _] = finished.output;
        let trace = tracer.finish()?;
        *idle = Some(tracer);
        // The test may have made folders read-only. What cannot be removed is only litter.
        let _ = files::remove(scratch.path());
        Ok(self.evidence.is_collected().then(|| self.evidence.of_trace(&trace, &scratch_path)))
    }
}
