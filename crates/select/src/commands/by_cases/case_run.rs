//! Lists one test's cases, and runs those that are affected.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sievert_model::record::{Dependency, DependencyKind, Fact, Records, Route, TestOutcome};
use sievert_model::test::{Invocation, Test};
use sievert_model::wording::counted;
use sievert_project::case_filters::{CaseFilter, Choice};
use sievert_sys::run::End;
use sievert_sys::trace::Tracer;
use sievert_sys::{files, interrupt};

use super::kept::{self, KeptCases, PassedCases};
use crate::commands::execute::{CommandResult, CommandStatus, Round};
use crate::commands::runner::SeenRun;
use crate::driver::{self, TestPosition};
use crate::images::Footprint;

/// The runs of one test's cases.
pub(super) struct CaseRun<'a> {
    round: &'a Round<'a>,
    position: TestPosition,
    test: &'a Test,
    filter: &'static CaseFilter,
    tracer: Tracer,
    /// What the test's timeout still allows.
    time_left: Duration,
    /// All the cases, in order.
    names: Vec<String>,
    /// Those of the run with no case.
    bare: Vec<Fact>,
    result: CommandResult,
    cases_run: HashSet<String>,
}

/// One traced run of the test's program.
struct Launch {
    has_passed: bool,
    output: Vec<u8>,
    wall: Duration,
    facts: Vec<Fact>,
}

fn dependencies_of(facts: &[Fact]) -> Vec<&Dependency> {
    facts.iter().map(|fact| &fact.dependency).collect()
}

impl<'a> CaseRun<'a> {
    pub(super) fn new(round: &'a Round<'a>, position: TestPosition, filter: &'static CaseFilter) -> Result<Self> {
        let suite = &round.suites[position.suite];
        Ok(Self {
            round,
            position,
            test: suite.test(position.test),
            filter,
            tracer: Tracer::start()?,
            time_left: suite.timeout(position.test, round.world.timeout),
            names: Vec::new(),
            bare: Vec::new(),
            result: CommandResult { position, status: CommandStatus::Passed, wall: Duration::ZERO, output: Vec::new() },
            cases_run: HashSet::new(),
        })
    }

    /// The error says why the test must run whole.
    pub(super) fn run_affected(mut self) -> Result<(CommandResult, SeenRun)> {
        let suite = &self.round.suites[self.position.suite];
        let millis = suite.plan.decisions[self.position.test].millis;
        let records = driver::records(self.round.world.setup(), suite.id())?;
        let listing_facts = self.prepare(&records, Duration::from_millis(millis))?;

        let world = self.round.world;
        let path = kept::path(world, suite.id(), self.test);
        let launch_facts: Vec<Fact> = self.with_launch(Vec::new()).into_iter().map(|(fact, _)| fact).collect();
        let kept = KeptCases::read(world, &path, &launch_facts)?;
        let mut passed = Vec::new();
        let mut with_variables = Vec::new();
        for name in self.names.clone() {
            if kept.uses_variables(&name) || self.filter.may_share_parameter(&name) {
                with_variables.push(name);
                continue;
            }
            let alone = vec![name];
            match kept.still_passing(&alone) {
                Some(cases) => passed.push(cases),
                None => match self.run_alone(&alone)? {
                    Some(cases) => passed.push(cases),
                    None => with_variables.extend(alone),
                },
            }
        }
        if !with_variables.is_empty() {
            passed.push(match kept.still_passing(&with_variables).filter(|cases| cases.use_variables) {
                Some(cases) => cases,
                None => self.run_together(with_variables)?,
            });
        }
        kept::write(&path, &launch_facts, &passed)?;

        let facts: HashSet<Fact> = passed.into_iter().flat_map(|cases| cases.facts).chain(listing_facts).collect();
        let facts = Some(self.with_launch(facts.into_iter().collect()));
        let skipped = counted(self.names.len() - self.cases_run.len(), "case");
        let note = format!(
            "Sievert ran {} of its cases, and skipped {skipped} that nothing has changed\n",
            self.cases_run.len()
        );
        self.result.output.extend(note.bytes());
        // The record keeps the time of the whole, by which the test is put in order and held to its timeout.
        Ok((self.result, SeenRun { outcome: TestOutcome::Passed, millis, facts }))
    }

    /// Lists the cases, and makes sure that running them apart may pay. Returns the facts of the listing.
    fn prepare(&mut self, records: &Records, whole_time: Duration) -> Result<Vec<Fact>> {
        let record = records.tests.iter().find(|record| record.test == self.test.name).context("it has no record")?;
        let recorded: Vec<Fact> =
            record.entries.iter().map(|entry| records.facts[entry.fact as usize].clone()).collect();
        let is_obstacle =
            |fact: &&Fact| matches!(fact.dependency.kind, DependencyKind::Untraced | DependencyKind::Output);
        if let Some(fact) = recorded.iter().find(is_obstacle) {
            bail!("it depends on {}", fact.dependency);
        }

        let listing = self.launch(&self.filter.to_list(&self.test.step.invocation))?;
        self.names = (self.filter.cases_in)(&String::from_utf8_lossy(&listing.output));
        let distinct: HashSet<&String> = self.names.iter().collect();
        ensure!(self.names.len() > 1 && distinct.len() == self.names.len(), "its cases cannot be told apart");
        let bare = self.launch(&self.command_for(&[])?)?;
        ensure!(bare.wall * self.names.len() as u32 <= whole_time, "starting each case would take too long");
        self.bare = bare.facts;
        self.footprint(&recorded)?;
        Ok(listing.facts)
    }

    fn command_for(&self, chosen: &[String]) -> Result<Invocation> {
        let (chosen, others) =
            self.names.iter().map(String::as_str).partition(|name| chosen.iter().any(|it| it == name));
        self.filter.to_run(&self.test.step.invocation, &Choice { chosen, others }).context("its filter cannot choose")
    }

    /// `None` if the case uses variables, and so must run with the others that do.
    fn run_alone(&mut self, case: &[String]) -> Result<Option<PassedCases>> {
        let launch = self.launch(&self.command_for(case)?)?;
        if self.footprint(&launch.facts)? == Footprint::Variables {
            return Ok(None);
        }
        self.accept(case.to_vec(), launch, false).map(Some)
    }

    fn run_together(&mut self, cases: Vec<String>) -> Result<PassedCases> {
        let launch = self.launch(&self.command_for(&cases)?)?;
        self.footprint(&launch.facts)?;
        self.accept(cases, launch, true)
    }

    fn accept(&mut self, names: Vec<String>, launch: Launch, use_variables: bool) -> Result<PassedCases> {
        ensure!(launch.has_passed, "{} fails", names.join(", "));
        // A filter that misses its case would look like a pass.
        let bare: HashSet<&Fact> = self.bare.iter().collect();
        let is_own_code = |fact: &Fact| fact.dependency.kind == DependencyKind::Function && !bare.contains(fact);
        ensure!(launch.facts.iter().any(is_own_code), "{} does not seem to run", names.join(", "));

        self.result.output.extend(launch.output);
        self.cases_run.extend(names.iter().cloned());
        Ok(PassedCases { names, use_variables, facts: launch.facts })
    }

    /// Fails if the footprint could be anything.
    fn footprint(&self, facts: &[Fact]) -> Result<Footprint> {
        let images = &self.round.world.images;
        match images.footprint(&dependencies_of(facts), &dependencies_of(&self.bare), self.filter.own_names) {
            Footprint::Anything(what) => bail!("a case may change its process through {what}"),
            footprint => Ok(footprint),
        }
    }

    fn with_launch(&self, facts: Vec<Fact>) -> Vec<(Fact, Route)> {
        self.round.evidence.with_launch(self.test, facts)
    }

    fn launch(&mut self, command: &Invocation) -> Result<Launch> {
        interrupt::check()?;
        let scratch = tempfile::Builder::new().prefix("sievert-").tempdir()?;
        let scratch_path = scratch.path().canonicalize()?;
        let mut command = command.clone();
        command.env.insert(0, ("TMPDIR".into(), Some(scratch_path.to_string_lossy().into_owned())));
        tracing::info!("running {}", command.display());
        let finished = self.tracer.run(&command, self.time_left, true)?;
        let trace = self.tracer.finish()?;
        self.time_left = self.time_left.saturating_sub(finished.wall);
        self.result.wall += finished.wall;
        // What cannot be removed is only litter.
        let _ = files::remove(&scratch_path);

        let facts = self.round.evidence.of_trace(&trace, &scratch_path);
        ensure!(trace.outputs.is_empty(), "a case leaves files");
        ensure!(facts.iter().all(|fact| fact.dependency.kind != DependencyKind::Untraced), "a case cannot be followed");
        let [output, _] = finished.output;
        Ok(Launch { has_passed: finished.end == End::Exited(0), output, wall: finished.wall, facts })
    }
}
