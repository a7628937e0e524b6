//! Runs the selected tests side by side, the likeliest to fail first, and collects their records.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::recorder::{self, Recorder, Seen};
use super::{Group, Present, discover};
use crate::model::record::{Dependency, Fact, Kind, Outcome, Route};
use crate::model::test::{Invocation, Oracle, Step, Test};
use crate::mutation::judge::{self, Judgement, Patterns};
use crate::process::run::End;
use crate::process::trace::Tracer;
use crate::process::{files, interrupt};
use crate::selection::analysis::{Decision, Reason};
use crate::selection::summary::Summary;
use crate::selection::traced::Interpreter;

/// As CTest's.
const TIMEOUT: Duration = Duration::from_secs(1500);

/// A test, by the positions of its group and of itself.
pub type Position = (usize, usize);

pub struct Ran {
    pub position: Position,
    pub status: Status,
    pub wall: Duration,
    /// Both streams, of its fixtures too.
    pub output: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Passed,
    /// The test said so itself.
    Skipped,
    Failed(String),
}

/// Runs what is selected, and passes each result to `report`. A test that the others' output affects is selected late.
pub fn run(
    present: &Present,
    groups: &mut [Group],
    jobs: usize,
    report: &mut dyn FnMut(&Group, Ran),
) -> Result<Summary> {
    let mut summary = Summary { of_commands: true, ..Summary::default() };
    let mut done = HashSet::new();
    loop {
        let queue = ordered(groups, &done);
        let round = Round::new(present, groups, queue)?;
        let has_written = round.run(jobs, &mut summary, &mut |ran| {
            done.insert(ran.position);
            report(&groups[ran.position.0], ran);
        });
        if !has_written || round.is_stopped() {
            break;
        }
        for group in groups.iter_mut().filter(|group| group.decisions.iter().any(|it| !it.is_selected())) {
            let Ok(again) = present.records(group).and_then(|records| present.decisions(group, &records)) else {
                continue;
            };
            group
                .decisions
                .iter_mut()
                .zip(again)
                .filter(|(old, _)| !old.is_selected())
                .for_each(|(old, new)| *old = new);
        }
    }
    let skipped = || groups.iter().flat_map(|group| &group.decisions).filter(|decision| !decision.is_selected());
    (summary.skipped, summary.saved_millis) = (skipped().count(), skipped().map(|decision| decision.millis).sum());
    summary.left = ordered(groups, &done).len();
    Ok(summary)
}

/// Failures, then new tests, then the others by how much of the change they cover for their cost.
fn ordered(groups: &[Group], done: &HashSet<Position>) -> Vec<Position> {
    let urgency = |decision: &Decision| match &decision.reason {
        Reason::Failed | Reason::Unfinished => (2, 0.0),
        Reason::New => (1, 0.0),
        Reason::Changed { count, .. } => (0, *count as f64 / decision.millis.max(1) as f64),
        _ => (0, 0.0),
    };
    let mut queue = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let selected = group.decisions.iter().enumerate().filter(|(_, decision)| decision.is_selected());
        queue.extend(selected.map(|(test, decision)| ((number, test), urgency(decision))));
    }
    queue.sort_by(|(_, a), (_, b)| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    queue.into_iter().map(|(position, _)| position).filter(|position| !done.contains(position)).collect()
}

#[derive(Default)]
struct Turns {
    next: usize,
    running: usize,
    /// The one that is running must be alone.
    is_exclusive: bool,
}

struct Round<'a> {
    present: &'a Present<'a>,
    interpreter: Interpreter<'a>,
    groups: &'a [Group],
    launch: Vec<Fact>,
    timeout: Duration,
    queue: Vec<Position>,
    turns: Mutex<Turns>,
    turn_ended: Condvar,
    has_failed: AtomicBool,
    has_written: AtomicBool,
}

impl<'a> Round<'a> {
    fn new(present: &'a Present, groups: &'a [Group], queue: Vec<Position>) -> Result<Self> {
        let (turns, turn_ended, has_failed, has_written) = Default::default();
        Ok(Self {
            present,
            interpreter: Interpreter::new(&present.disk),
            groups,
            launch: if queue.is_empty() { Vec::new() } else { present.launch()? },
            timeout: discover::timeout(present.disk.setup.options.timeout)?.unwrap_or(TIMEOUT),
            queue,
            turns,
            turn_ended,
            has_failed,
            has_written,
        })
    }

    fn is_stopped(&self) -> bool {
        interrupt::requested() || self.present.disk.setup.options.fail_fast && self.has_failed.load(Ordering::SeqCst)
    }

    /// Returns whether a test has left files behind.
    fn run(&self, jobs: usize, summary: &mut Summary, report: &mut dyn FnMut(Ran)) -> bool {
        let mut recorders: Vec<_> = self.groups.iter().map(|it| Recorder::new(self.present.disk.setup, it)).collect();
        let mut fault = None;
        let (sender, results) = mpsc::channel();
        let is_serial = |&(group, test): &Position| self.groups[group].tests[test].is_serial;
        thread::scope(|scope| {
            for _ in 0..jobs.min(self.queue.iter().filter(|it| !is_serial(it)).count().max(1)) {
                let sender = sender.clone();
                scope.spawn(move || self.work(|result| drop(sender.send(result))));
            }
            drop(sender);
            loop {
                match results.recv_timeout(recorder::PAUSE / 4) {
                    Ok((ran, seen)) => {
                        let (group, test) = ran.position;
                        let has_ended = seen.outcome != Outcome::Unfinished;
                        summary.failed += usize::from(seen.outcome == Outcome::Failed);
                        recorders[group].add(&self.groups[group].tests[test].test.name, seen);
                        if has_ended {
                            summary.ran += 1;
                            report(ran);
                        }
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                fault =
                    recorders.iter_mut().filter_map(|recorder| recorder.save_if_due().err()).last().or(fault.take());
            }
        });
        let fault = recorders.iter_mut().filter_map(|recorder| recorder.save().err()).last().or(fault);
        summary.warnings.extend(fault.map(|error| format!("the tests that ran were not all recorded: {error:#}")));
        self.has_written.load(Ordering::SeqCst)
    }

    /// Waits until the next test may start.
    fn take_turn(&self) -> Option<Position> {
        let mut turns = self.turns.lock().expect("no thread panicked");
        loop {
            let (group, test) = *self.queue.get(turns.next).filter(|_| !self.is_stopped())?;
            let is_exclusive = self.groups[group].tests[test].is_serial;
            if turns.running == 0 || !is_exclusive && !turns.is_exclusive {
                *turns = Turns { next: turns.next + 1, running: turns.running + 1, is_exclusive };
                return Some((group, test));
            }
            turns = self.turn_ended.wait(turns).expect("no thread panicked");
        }
    }

    fn work(&self, send: impl Fn((Ran, Seen))) {
        let (mut tracer, mut patterns) = (None, Patterns::default());
        while let Some(position) = self.take_turn() {
            let mut ran = Ran { position, status: Status::Passed, wall: Duration::ZERO, output: Vec::new() };
            let test = &self.groups[position.0].tests[position.1].test;
            let facts = (tracer.take().map_or_else(Tracer::start, Ok)).and_then(|mut own| {
                let facts = self.run_test(&mut own, test, &mut patterns, &mut ran)?;
                tracer = Some(own);
                Ok(facts)
            });
            let facts = facts.unwrap_or_else(|error| {
                ran.status = Status::Failed(format!("{error:#}"));
                None
            });
            let outcome = match ran.status {
                Status::Failed(_) if interrupt::requested() => Outcome::Unfinished,
                Status::Failed(_) => Outcome::Failed,
                Status::Passed | Status::Skipped => Outcome::Passed,
            };
            self.has_failed.fetch_or(outcome == Outcome::Failed, Ordering::SeqCst);
            let millis = ran.wall.as_millis() as u64;
            send((ran, Seen { outcome, millis, facts }));
            self.turns.lock().expect("no thread panicked").running -= 1;
            self.turn_ended.notify_all();
        }
    }

    /// Fills in `ran`. Returns what the test depended on, unless that is not wanted.
    fn run_test(
        &self,
        tracer: &mut Tracer,
        test: &Test,
        patterns: &mut Patterns,
        ran: &mut Ran,
    ) -> Result<Option<Vec<(Fact, Route)>>> {
        let traced = !self.present.disk.setup.options.no_collect;
        // Tools that number their folders in a shared temporary one would find it changed in every run.
        let scratch = tempfile::Builder::new().prefix("sievert-").tempdir()?;
        let scratch_path = scratch.path().canonicalize()?;
        let mut start = |invocation: &Invocation, timeout: Option<Duration>| {
            let mut invocation = invocation.clone();
            invocation.env.insert(0, ("TMPDIR".into(), Some(scratch_path.to_string_lossy().into_owned())));
            let finished = tracer.run(&invocation, timeout.unwrap_or(self.timeout), traced)?;
            ran.wall += finished.wall;
            ran.output.extend_from_slice(&finished.output[0]);
            anyhow::Ok(finished)
        };
        let mut status = Status::Passed;
        for (number, Step { invocation, oracle }) in test.setup.iter().chain([&test.step]).enumerate() {
            let Oracle::Suite(rules) = oracle else { unreachable!("only a test session has cases") };
            let finished = start(invocation, rules.timeout)?;
            let is_fixture = number < test.setup.len();
            status = match judge::by_rules(&finished, rules, patterns) {
                Judgement::Skipped if !is_fixture => Status::Skipped,
                Judgement::Passed | Judgement::Skipped => continue,
                Judgement::Failed(_) if is_fixture => Status::Failed(format!("`{}` failed", invocation.display())),
                Judgement::Failed(_) if finished.end != End::Exited(0) => Status::Failed(finished.end.to_string()),
                Judgement::Failed(_) if rules.should_fail => Status::Failed("it should have failed".into()),
                Judgement::Failed(_) => Status::Failed("wrong output".into()),
            };
            break;
        }
        test.cleanup.iter().try_for_each(|invocation| start(invocation, None).map(drop))?;
        ran.status = status;
        let trace = tracer.finish()?;
        // It may have made folders read-only.
        let _ = files::remove(scratch.path());
        let has_written = trace.outputs.iter().any(|path| self.interpreter.counts(path, &scratch_path));
        self.has_written.fetch_or(has_written, Ordering::SeqCst);
        if !traced {
            return Ok(None);
        }
        let dependency = Dependency::new(Kind::Command, &test.name);
        let launch = self.launch.iter().cloned().chain([Fact { dependency, checksum: self.present.command(test)? }]);
        let own = self.interpreter.facts(&trace, &scratch_path)?.into_iter().map(|fact| (fact, Route::Direct));
        Ok(Some(own.chain(launch.map(|fact| (fact, Route::Launch))).collect()))
    }
}
