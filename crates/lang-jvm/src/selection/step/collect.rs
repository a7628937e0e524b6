//! Reads what a launch has left behind, and has the driver record it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use sievert_select::driver::{self, Findings, RoundEnding};
use sievert_select::json_file;
use sievert_select::summary::{Summary, TestResult};

use super::{LaunchStep, SUMMARY_FILE};
use crate::candidates::Candidates;
use crate::launch::{Evidence, Offer};
use crate::reports;
use crate::selection::runner::EndedLaunch;
use crate::selection::verdicts::LaunchVerdicts;
use crate::trace::{JvmTrace, TraceReading};

impl LaunchStep {
    /// Collects a launch that cannot be repeated. `trace` is for the Java API, whose JVM started before its step did.
    pub fn collect(&self, ending: RoundEnding, trace: Option<&Path>) -> Result<Summary> {
        self.conclude(&self.examine(ending, trace))
    }

    /// Records the launch, and returns what it and those before it have found. Any trouble is among their warnings.
    pub(super) fn examine(&self, ending: RoundEnding, trace: Option<&Path>) -> Findings {
        let mut findings = self.findings.clone();
        findings.start_round();
        let Some(launch) = &self.launch else {
            findings.is_unfollowed = true;
            return findings;
        };
        if self.setup.common.dry {
            return findings;
        }
        let recorded = self.with_runner(|runner| {
            let started = Instant::now();
            let ended = self.read_ended(&launch.offer, ending, trace, &runner.candidates).unwrap_or_else(|error| {
                EndedLaunch { traces: Vec::new(), verdicts: LaunchVerdicts::unknown(self.plan.selected(), &error) }
            });
            self.count(&ended, &mut findings);
            findings.own_millis += started.elapsed().as_millis() as u64;
            driver::collect(runner, &self.plan, &ended, &mut findings)?;
            if ending == RoundEnding::Passed && launch.offer.api_since.is_none() {
                self.check_tests_were_seen(&ended, &mut findings)?;
            }
            Ok(())
        });
        if let Err(error) = recorded {
            findings.warnings.push(format!("the tests{} that ran will run again: {error:#}", self.plan.place()));
        }
        findings
    }

    /// Writes the summary, once no other launch is to follow.
    pub(super) fn conclude(&self, findings: &Findings) -> Result<Summary> {
        let mut summary = findings.summary(&self.plan);
        if let Err(error) = self.report_skipped(findings) {
            summary.warnings.push(format!("the JUnit reports lack the skipped tests{}: {error:#}", self.plan.place()));
        }
        json_file::write(&self.dir.join(SUMMARY_FILE), &summary)?;
        Ok(summary)
    }

    /// Takes the outcomes from the best source that the launch has: its traces, its reports, or its exit status.
    fn read_ended(
        &self,
        offer: &Offer,
        ending: RoundEnding,
        trace: Option<&Path>,
        candidates: &Candidates,
    ) -> Result<EndedLaunch> {
        let reading = TraceReading { api: offer.api_since.is_some(), owner: &|class| candidates.owner(class) };
        let paths = match trace {
            Some(path) => vec![path.to_owned()],
            None => self.own_files()?,
        };
        let is_trace = |path: &&PathBuf| path.extension().is_some_and(|extension| extension == "trace");
        let traces = paths.iter().filter(is_trace).map(|path| read_trace(path, reading)).collect::<Result<Vec<_>>>()?;

        let verdicts = if self.is_watched() || !traces.is_empty() {
            LaunchVerdicts::from_traces(&traces, ending, offer, candidates)
        } else if let Evidence::Reports(folder) = &offer.evidence {
            LaunchVerdicts::from_reports(&reports::read(folder, self.started)?, ending, offer, candidates)
        } else {
            LaunchVerdicts::from_status(self.plan.selected(), ending)
        };
        Ok(EndedLaunch { traces, verdicts })
    }

    /// The files in the step's folder, in order.
    fn own_files(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in fs::read_dir(&self.dir)? {
            paths.push(entry?.path());
        }
        paths.sort();
        Ok(paths)
    }

    /// Adds the tests that ran, and those that were left, to the findings.
    fn count(&self, ended: &EndedLaunch, findings: &mut Findings) {
        let outcomes = &ended.verdicts.outcomes;
        for (test, millis) in &ended.verdicts.times {
            findings.add(TestResult { test: test.clone(), failed: outcomes[test].is_failure(), millis: *millis });
        }
        findings.own_millis += ended.traces.iter().map(|trace| trace.own_millis).sum::<u64>();
        if ended.traces.iter().any(|trace| trace.failed_fast) {
            findings.left = self.plan.selected().filter(|test| !outcomes.contains_key(*test)).count();
        }
    }

    /// For a launch that has passed: it is an error if its tests ran in a way that Sievert does not know.
    fn check_tests_were_seen(&self, ended: &EndedLaunch, findings: &mut Findings) -> Result<()> {
        let ran_nothing = ended.verdicts.outcomes.is_empty() && self.plan.selected().next().is_some();
        if !ran_nothing && ended.traces.iter().all(|trace| !trace.strays) {
            return Ok(());
        }
        findings.is_unfollowed = true;
        ensure!(self.is_watched(), "the build left no JUnit XML report of them, which --static needs");
        bail!("they are not test classes of JUnit or TestNG, or none of their tests was run")
    }
}

fn read_trace(path: &Path, reading: TraceReading) -> Result<JvmTrace> {
    let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut trace = JvmTrace::parse(&String::from_utf8_lossy(&text), reading)?;
    // Not every file system keeps the time at which a file was made.
    trace.started = fs::metadata(path)?.created().ok();
    Ok(trace)
}
