//! Runs the pairs of mutant and test that are not yet known, each on the fastest engine that can take it.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use sievert_model::event::Event;
use sievert_model::options::{EngineChoice, Technique};
use sievert_model::session::{Entry, Standing};

use crate::analysis::Analyses;
use crate::baseline::{self, Expectations, FailedTest};
use crate::campaign::Goal;
use crate::crew::Job;
use crate::engine::{Engine, Extent, NumberedMutant, PrunedCodeRan, SchemataBuilder};
use crate::original::Original;
use crate::rebuild::RebuildEngine;
use crate::{advice, bypass, fidelity};

/// Each language's schemata take all that they can, and the rebuild engine the rest. Returns how long the runs that are
/// left would take.
pub fn run(job: &Job, original: &Original, analyses: &Analyses, goal: Goal) -> Result<Duration> {
    let bypasses = bypass::files(job.workspace, &analyses.inventory)?;
    bypass::check_links(job.workspace, &original.plain.compiles, &bypasses)?;
    let mut executor = Executor { job, original, bypasses, goal, in_schemata: HashSet::new() };

    advice::name_build_and_tests(job, original);

    let mut estimate = Duration::ZERO;
    if job.execution.engine.unwrap_or_default() == EngineChoice::Auto {
        for builder in analyses.iter().filter_map(|analysis| analysis.schemata()) {
            estimate += executor.run_in_schemata(builder)?;
        }
    }
    estimate += executor.run_the_rest(analyses)?;
    advice::warn_of_tests_that_only_crash(job);
    Ok(estimate)
}

/// Makes sure that the project builds, which a sketch does not show.
pub fn check_builds(job: &Job, original: &Original, analyses: Option<&Analyses>) -> Result<()> {
    let Original { workspace, plain, events, .. } = original;
    let is_in_doubt = || plain.is_sketch() && workspace.stand_in(&workspace.key).is_none();
    // The schemata only need bringing up to date, and the next edit will need them too.
    if is_in_doubt()
        && let Some(builder) = analyses.into_iter().flat_map(Analyses::iter).find_map(|analysis| analysis.schemata())
    {
        let entries = job.ledger().session.entries.clone();
        if let [round] = builder.rounds(&listed_mutants(&entries)).as_slice() {
            builder.build(original, round, first_extent(job))?;
        }
    }
    if is_in_doubt() {
        workspace.complete_plain(plain, *events)?;
    }
    Ok(())
}

fn listed_mutants(entries: &[Entry]) -> Vec<NumberedMutant<'_>> {
    let listed = entries.iter().enumerate().filter(|(_, entry)| entry.listed);
    listed.map(|(number, entry)| NumberedMutant { number, mutant: &entry.mutant }).collect()
}

fn first_extent(job: &Job) -> Extent {
    if job.execution.uses(Technique::Pruning) { Extent::Pruned } else { Extent::Whole }
}

struct Executor<'a> {
    job: &'a Job<'a>,
    original: &'a Original<'a>,
    /// The files of the user's own tree by which a test would miss every mutant.
    bypasses: BTreeSet<PathBuf>,
    goal: Goal,
    /// The numbers of the mutants that some build of schemata holds.
    in_schemata: HashSet<usize>,
}

impl<'a> Executor<'a> {
    fn run_in_schemata(&mut self, builder: &dyn SchemataBuilder) -> Result<Duration> {
        // The ledger is locked only for moments, so the mutants are copied out of it.
        let entries = self.job.ledger().session.entries.clone();
        let rounds = builder.rounds(&listed_mutants(&entries));

        let mut extent = first_extent(self.job);
        let mut estimate = Duration::ZERO;
        let mut next = 0;
        while let Some(round) = rounds.get(next) {
            let usable_before = self.usable_tests();
            match self.run_round(builder, round, extent) {
                Ok(left) => estimate += left,
                Err(error) if error.is::<PrunedCodeRan>() && extent == Extent::Pruned => {
                    tracing::info!("{error}, so the schemata are built again with every function");
                    extent = Extent::Whole;
                    continue;
                }
                Err(error) => return Err(error),
            }
            // A test that turns out to be flaky revives the mutants that only it killed in earlier rounds.
            let may_have_revived = self.goal == Goal::Run && next > 0 && self.usable_tests() < usable_before;
            next = if may_have_revived { 0 } else { next + 1 };
        }
        Ok(estimate)
    }

    fn run_round(
        &mut self,
        builder: &dyn SchemataBuilder,
        round: &[NumberedMutant],
        extent: Extent,
    ) -> Result<Duration> {
        let job = self.job;
        job.ledger().look_at_the_clock();
        if !round.iter().any(|numbered| job.ledger().is_pending(numbered.number)) {
            return Ok(Duration::ZERO);
        }
        let Some(build) = builder.build(self.original, round, extent)? else { return Ok(Duration::ZERO) };
        for NumberedMutant { number, .. } in round {
            if build.holds(*number) {
                self.in_schemata.insert(*number);
            } else {
                self.in_schemata.remove(number);
            }
        }
        (job.events)(Event::Stage("Running the tests unmutated".into()));
        let mut engine = build.start_engine(job)?;
        let expected = self.expectations()?;
        let on_failed = |failed: &[FailedTest]| self.explain_failures_in_schemata(failed);
        if self.goal == Goal::Run && job.ledger().put_new_tests_first() {
            let driven = self.drive(&mut *engine, &expected, on_failed);
            job.ledger().admit_all_tests();
            driven?;
        }
        self.drive(&mut *engine, &expected, on_failed)
    }

    fn run_the_rest(&self, analyses: &'a Analyses) -> Result<Duration> {
        // An estimate runs nothing, so the mutants in schemata are still pending, and have been counted.
        let counted_elsewhere = if self.goal == Goal::Estimate { self.in_schemata.clone() } else { HashSet::new() };
        if self.job.ledger().pending().all(|mutant| counted_elsewhere.contains(&mutant)) {
            return Ok(Duration::ZERO);
        }
        let plain = &self.original.plain;
        let mut engine =
            match analyses.iter().find_map(|analysis| analysis.rebuild_engine(self.job, &counted_elsewhere)) {
                Some(of_language) => of_language,
                None => Box::new(RebuildEngine::new(self.job, plain, &analyses.inventory, counted_elsewhere)),
            };
        self.drive(&mut *engine, &Expectations::new(), |failed| fidelity::check(self.job, plain, failed))
    }

    /// Takes an engine to the goal. `on_failed` hears of the tests that fail on its build without a mutant.
    fn drive(
        &self,
        engine: &mut dyn Engine,
        expected: &Expectations,
        on_failed: impl Fn(&[FailedTest]) -> Result<()>,
    ) -> Result<Duration> {
        loop {
            on_failed(&engine.calibrate(expected, &self.bypasses)?)?;
            let estimate = engine.estimate();
            advice::warn_of_long_wait(self.job, &estimate);
            if self.goal == Goal::Estimate {
                return Ok(estimate.time);
            }
            let usable_before = self.usable_tests();
            let waves = self.job.ledger().waves();
            for wave in waves {
                self.job.ledger().admit_up_to(*wave);
                engine.run()?;
            }
            let has_found_flaky_test = self.usable_tests() < usable_before;
            if !has_found_flaky_test || !self.job.ledger().has_pending() {
                return Ok(Duration::ZERO);
            }
        }
    }

    fn usable_tests(&self) -> usize {
        self.job.ledger().session.usable_tests().count()
    }

    /// Runs `tests` once on the project's own build, where a failure is the project's.
    fn run_on_plain(&self, tests: &[usize]) -> Result<Expectations> {
        let (expected, failed) = baseline::run_once_on_plain(self.job, tests)?;
        fidelity::check(self.job, &self.original.plain, &failed)?;
        Ok(expected)
    }

    /// A case expects what the project's own build prints, so schemata that behaved otherwise would be found out.
    fn expectations(&self) -> Result<Expectations> {
        let pending: Vec<usize> = self.job.ledger().pending().collect();
        let mut cases = self.job.ledger().tests_needed(&pending);
        cases.retain(|test| self.job.tests[*test].is_case());
        self.run_on_plain(&cases)
    }

    /// Tests that fail on a build of schemata either fail anyway, or are left to the rebuild engine.
    fn explain_failures_in_schemata(&self, failed: &[FailedTest]) -> Result<()> {
        let job = self.job;
        let mut tests: Vec<usize> = failed.iter().map(|failed| failed.test).collect();
        self.run_on_plain(&tests)?;
        tests.retain(|test| job.ledger().session.tests[*test].standing == Standing::Usable);
        if tests.is_empty() {
            return Ok(());
        }
        let names: Vec<&str> = tests.iter().map(|test| job.tests[*test].name.as_str()).collect();
        (job.events)(Event::Warning(format!(
            "these tests behave otherwise when all mutants are compiled in, so they get each mutant built alone, \
             which is much slower: {}\n\
             help: the usual cause is undefined behaviour, such as reading an unset variable; \
             --skip-test leaves a test out",
            names.join(", ")
        )));
        Ok(())
    }
}
