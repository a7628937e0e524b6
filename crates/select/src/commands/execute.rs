//! Runs the selected commands, the likeliest to fail first, and then those that their output has affected.

use std::time::Duration;

use anyhow::Result;
use sievert_model::record::TestOutcome;
use sievert_sys::interrupt;

use super::evidence::RoundEvidence;
use super::recorder::Recorder;
use super::{CommandRunner, CommandSuite, CommandWorld, by_cases, by_harness, side_by_side};
use crate::driver::{self, Findings, Relaunch, RoundEnding, TestPosition};
use crate::summary::Summary;

pub struct CommandResult {
    pub position: TestPosition,
    pub status: CommandStatus,
    pub wall: Duration,
    /// What the test wrote to both its streams.
    pub output: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommandStatus {
    Passed,
    /// The test ran, and said itself that it was skipped.
    Skipped,
    /// The text says how.
    Failed(String),
}

impl CommandStatus {
    pub(super) fn outcome(&self) -> TestOutcome {
        match self {
            Self::Failed(_) => TestOutcome::Failed,
            Self::Passed | Self::Skipped => TestOutcome::Passed,
        }
    }
}

/// Takes the name and the result of each test as it ends.
pub type ResultSink<'a> = dyn FnMut(&str, CommandResult) + 'a;

/// How many tests may run at once.
#[derive(Clone, Copy)]
pub struct Parallelism {
    pub jobs: usize,
    /// Whether the user asked for that many. If not, CTest keeps to its own default.
    pub is_explicit: bool,
}

pub struct CommandsReport {
    pub summary: Summary,
    /// Why CTest or Meson failed the run, where no test's failure explains that.
    pub objections: Vec<String>,
}

/// Runs and records what the suites' plans select. A plan grows if the tests that ran have affected others.
pub fn run(
    world: &CommandWorld,
    suites: &mut [CommandSuite],
    parallelism: Parallelism,
    sink: &mut ResultSink,
) -> Result<CommandsReport> {
    let mut execution = Execution {
        world,
        findings: vec![Findings::default(); suites.len()],
        suites,
        parallelism,
        warnings: Vec::new(),
        objections: Vec::new(),
    };
    loop {
        let queue = execution.queue();
        if queue.is_empty() {
            break;
        }
        execution.run_round(&queue, sink)?;
        if !execution.follow_up()? {
            break;
        }
    }
    Ok(execution.conclude())
}

struct Execution<'a> {
    world: &'a CommandWorld,
    suites: &'a mut [CommandSuite],
    /// There is one for each suite.
    findings: Vec<Findings>,
    parallelism: Parallelism,
    warnings: Vec<String>,
    objections: Vec<String>,
}

/// What the two ways of running commands need to know of a round.
pub(super) struct Round<'a> {
    pub(super) world: &'a CommandWorld,
    pub(super) suites: &'a [CommandSuite],
    pub(super) evidence: RoundEvidence<'a>,
    pub(super) parallelism: Parallelism,
}

impl Round<'_> {
    pub(super) fn is_traced(&self) -> bool {
        !self.world.setup().options.no_collect
    }

    pub(super) fn fails_fast(&self) -> bool {
        self.world.setup().options.fail_fast
    }
}

impl Execution<'_> {
    fn queue(&self) -> Vec<TestPosition> {
        driver::queue(self.suites.iter().map(|suite| &suite.plan).zip(&self.findings))
    }

    fn run_round(&mut self, queue: &[TestPosition], sink: &mut ResultSink) -> Result<()> {
        for findings in &mut self.findings {
            findings.start_round();
        }
        let evidence = RoundEvidence::new(self.world);
        let round = Round { world: self.world, suites: self.suites, evidence, parallelism: self.parallelism };
        let mut pass_on = |name: &str, result| sink(name, result);
        let mut recorder = Recorder::new(self.world, self.suites, &mut self.findings, &mut pass_on);

        let queue = by_cases::run(&round, queue, &mut recorder);
        let (of_harness, plain): (Vec<_>, Vec<_>) =
            queue.iter().partition(|position| round.suites[position.suite].harness.is_some());
        if !of_harness.is_empty() {
            self.objections.extend(by_harness::run(&round, &of_harness, &mut recorder)?);
        }
        side_by_side::run(&round, &plain, &mut recorder);
        recorder.close();

        self.warnings.extend(round.evidence.warning());
        // Only complete traces of all the tests can show that none has changed a file that others use.
        if !round.is_traced() || round.evidence.may_have_written() {
            for findings in &mut self.findings {
                findings.note_written_files();
            }
        }
        Ok(())
    }

    /// Has the driver plan the next round of each suite. Returns whether any has one.
    fn follow_up(&mut self) -> Result<bool> {
        let ending = self.ending();
        let mut has_next_round = false;
        for (suite, findings) in self.suites.iter_mut().zip(&mut self.findings) {
            let runner = CommandRunner::new(self.world, suite);
            if let Some(next) = driver::follow_up(&runner, &suite.plan, findings, ending, Relaunch::Part)? {
                suite.plan = next.plan;
                has_next_round = true;
            }
        }
        Ok(has_next_round)
    }

    /// The suites share one queue, so what stops one of them interrupts the others.
    fn ending(&self) -> RoundEnding {
        let has_failure = self.findings.iter().any(Findings::has_failure);
        let stops_at_failure = self.world.setup().options.fail_fast;
        if interrupt::requested() || has_failure && stops_at_failure || !self.objections.is_empty() {
            RoundEnding::Interrupted
        } else if has_failure {
            RoundEnding::Failed
        } else {
            RoundEnding::Passed
        }
    }

    fn conclude(self) -> CommandsReport {
        let mut summary = Summary { of_commands: true, left: self.queue().len(), ..Summary::default() };
        for (suite, findings) in self.suites.iter().zip(&self.findings) {
            summary += findings.summary(&suite.plan);
        }
        summary.warnings.extend(self.warnings);
        CommandsReport { summary, objections: self.objections }
    }
}
