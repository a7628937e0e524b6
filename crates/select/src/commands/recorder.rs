//! What becomes of the results of one round of commands, however they were run: the user sees each at once, and the
//! driver collects them in batches.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::execute::{CommandResult, ResultSink};
use super::runner::SeenRun;
use super::{CommandRunner, CommandSuite, CommandWorld};
use crate::driver::{self, Findings, TestPosition};
use crate::summary::TestResult;

/// How much work a crash may lose.
pub(super) const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// Each save writes all the rows of a suite. So the next one also waits for this multiple of the time that it took.
const SAVE_TIME_FACTOR: u32 = 10;

pub(super) struct Recorder<'a> {
    suites: Vec<SuiteRecorder<'a>>,
    sink: &'a mut ResultSink<'a>,
}

struct SuiteRecorder<'a> {
    suite: &'a CommandSuite,
    runner: CommandRunner<'a>,
    findings: &'a mut Findings,
    unsaved: Vec<(usize, SeenRun)>,
    next_save: Instant,
}

impl<'a> Recorder<'a> {
    /// `findings` has an item for each suite.
    pub(super) fn new(
        world: &'a CommandWorld,
        suites: &'a [CommandSuite],
        findings: &'a mut [Findings],
        sink: &'a mut ResultSink<'a>,
    ) -> Self {
        let suites = suites.iter().zip(findings).map(|(suite, findings)| SuiteRecorder {
            suite,
            runner: CommandRunner::new(world, suite),
            findings,
            unsaved: Vec::new(),
            next_save: Instant::now() + SAVE_INTERVAL,
        });
        Self { suites: suites.collect(), sink }
    }

    /// Counts the result, and passes it on to the user.
    pub(super) fn report(&mut self, result: CommandResult) {
        let own = &mut self.suites[result.position.suite];
        let name = &own.suite.test(result.position.test).name;
        let outcome = result.status.outcome();
        let millis = result.wall.as_millis() as u64;
        tracing::debug!("{name} has ended after {millis} ms: {outcome:?}");
        // A fixture runs again for a test that is selected late. That is news only if it now fails.
        let is_news = own.findings.add(TestResult { test: name.clone(), failed: outcome.is_failure(), millis });
        if is_news {
            (self.sink)(name, result);
        }
    }

    /// Keeps a run for the next save.
    pub(super) fn record(&mut self, position: TestPosition, seen: SeenRun) {
        self.suites[position.suite].unsaved.push((position.test, seen));
    }

    pub(super) fn save_if_due(&mut self) {
        for own in &mut self.suites {
            // What could not be saved is kept, so `close` meets the fault again unless that has passed.
            if own.is_due()
                && let Err(error) = own.save()
            {
                tracing::debug!("{}: the records will be saved later: {error:#}", own.suite.id());
            }
        }
    }

    /// Saves the rest. What cannot be saved leaves a warning in its suite's findings.
    pub(super) fn close(self) {
        for mut own in self.suites {
            if let Err(error) = own.save() {
                own.findings.warnings.push(format!("the tests that ran were not all recorded: {error:#}"));
            }
        }
    }
}

impl SuiteRecorder<'_> {
    /// A failure does not wait for the interval, since the record that it replaces may say that it can be skipped.
    fn is_due(&self) -> bool {
        let has_failure = self.unsaved.iter().any(|(_, seen)| seen.outcome.is_failure());
        let head_start = if has_failure { SAVE_INTERVAL } else { Duration::ZERO };
        Instant::now() + head_start >= self.next_save
    }

    /// What cannot be saved is kept for the next try.
    fn save(&mut self) -> Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let started = Instant::now();
        let saved = driver::collect(&self.runner, &self.suite.plan, &self.unsaved, self.findings);
        self.next_save = Instant::now() + SAVE_INTERVAL + SAVE_TIME_FACTOR * started.elapsed();
        saved?;
        self.unsaved.clear();
        Ok(())
    }
}
