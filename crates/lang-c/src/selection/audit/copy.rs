//! The copy of the project in which an audit records the tests once, and then builds its mutants.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use globset::GlobSet;
use rayon::prelude::*;
use sievert_model::failure::Failure;
use sievert_model::mutant::{self, Mutant};
use sievert_model::options::Subject;
use sievert_model::record::{Checksum, Dependency, Records};
use sievert_model::source::Span;
use sievert_project::incremental::FLAGS_VARIABLE;
use sievert_project::snapshot::Snapshot;
use sievert_project::systems::Project;
use sievert_select::commands::discover::{self, build};
use sievert_select::commands::execute::{self, CommandStatus, Parallelism};
use sievert_select::commands::{CommandRunner, CommandSuite, CommandWorld};
use sievert_select::options::{SelectionSetup, TestOptions};
use sievert_select::{Runner, analysis, driver};
use sievert_sys::run::End;
use sievert_sys::trace::Tracer;
use sievert_sys::{files, interrupt};

use super::Audit;
use crate::selection::images::ElfImages;

/// A mutant can make a generator loop while the project builds. So a build gets this multiple of the time that the
/// first one took, and the spare time on top.
const BUILD_TIME_FACTOR: u32 = 20;
const SPARE_BUILD_TIME: Duration = Duration::from_secs(60);

/// Warnings are not fatal to a mutant.
const MUTANT_FLAGS: &str = "-w";

pub(super) type Checksums = HashMap<Dependency, Checksum>;

pub(super) struct RecordedCopy {
    setup: SelectionSetup,
    rules: Checksum,
    jobs: usize,
    always_run: GlobSet,
    /// A tracer runs the builds, because it can end one with all its processes.
    builder: Tracer,
    build_limit: Duration,
    suites: Vec<(CommandSuite, Records)>,
    unmutated: Checksums,
    /// The original texts of the files that now hold mutants.
    originals: BTreeMap<String, Vec<u8>>,
}

impl RecordedCopy {
    /// Copies and builds the project, and records its tests.
    pub(super) fn new(audit: &Audit) -> Result<Self> {
        let setup = copy_project(audit)?;
        let started = Instant::now();
        let mut copy = Self {
            always_run: setup.options.patterns()?.always_run,
            setup,
            rules: audit.rules,
            jobs: audit.jobs,
            builder: Tracer::start()?,
            build_limit: Duration::MAX,
            suites: Vec::new(),
            unmutated: Checksums::new(),
            originals: BTreeMap::new(),
        };
        copy.build("")?;
        copy.build_limit = SPARE_BUILD_TIME + BUILD_TIME_FACTOR * started.elapsed();
        for suite in copy.run_tests()? {
            let records = driver::records(&copy.setup, suite.id())?;
            copy.suites.push((suite, records));
        }
        copy.unmutated = copy.checksums()?;
        Ok(copy)
    }

    pub(super) fn test_count(&self) -> usize {
        self.suites.iter().map(|(suite, _)| suite.tests.len()).sum()
    }

    /// The checksums that differ once the mutants are built. `None` if they do not build.
    pub(super) fn changes(&mut self, mutants: &[&Mutant]) -> Result<Option<Checksums>> {
        self.write_sources(mutants)?;
        match self.build(MUTANT_FLAGS) {
            Ok(()) => {}
            Err(error) if error.is::<Failure>() => {
                interrupt::check()?;
                return Ok(None);
            }
            Err(error) => return Err(error),
        }
        let mut changes = self.checksums()?;
        changes.retain(|dependency, checksum| self.unmutated[dependency] != *checksum);
        Ok(Some(changes))
    }

    /// The tests that are picked if only those checksums have changed for which `changed` gives a new one.
    pub(super) fn select(&self, changed: impl Fn(&Dependency) -> Option<Checksum> + Sync) -> Result<BTreeSet<String>> {
        let checksum = |dependency: &Dependency| Ok(changed(dependency).unwrap_or(self.unmutated[dependency]));
        let mut selected = BTreeSet::new();
        for (suite, records) in &self.suites {
            for decision in analysis::analyse(records, &suite.names(), checksum)? {
                if decision.is_selected() || self.always_run.is_match(&decision.test) {
                    selected.insert(decision.test);
                }
            }
        }
        Ok(selected)
    }

    /// The copy as it is now. A new one is needed after each build, so as not to keep every image that was ever read.
    fn world(&self) -> Result<CommandWorld> {
        CommandWorld::new(&self.setup, self.rules, Box::new(ElfImages::new(&self.setup.root)))
    }

    /// Finds the tests, and runs them all. It is an error unless each passes and gets a record.
    fn run_tests(&self) -> Result<Vec<CommandSuite>> {
        let mut suites = discover::suites(&self.setup, build::needed(&self.setup, self.jobs)?.as_ref())?;
        let world = self.world()?;
        for suite in &mut suites {
            suite.plan = suite.try_analyse(&world)?;
        }
        let mut failing = None;
        let parallelism = Parallelism { jobs: self.jobs, is_explicit: false };
        let report = execute::run(&world, &mut suites, parallelism, &mut |test, result| {
            if let CommandStatus::Failed(cause) = result.status {
                failing = Some((test.to_owned(), cause));
            }
        })?;
        interrupt::check()?;
        if let Some((test, cause)) = failing {
            let failure = Failure::baseline(format!("the test `{test}` fails before any mutation")).detail(cause);
            return Err(failure.help("`sievert test` shows its output").into());
        }
        // A test without a record is always selected, so no miss could show.
        if let Some(trouble) = report.objections.first().or(report.summary.warnings.first()) {
            let failure = Failure::baseline("the tests could not be recorded before any mutation").detail(trouble);
            return Err(failure.help("`sievert test` shows more").into());
        }
        Ok(suites)
    }

    /// Builds the copy, with `flags` added to each compile.
    fn build(&mut self, flags: &str) -> Result<()> {
        let Some(build) = build::needed(&self.setup, self.jobs)? else { return Ok(()) };
        build.run(&mut |step| {
            tracing::info!("running {}", step.display());
            let mut with_flags = step.clone();
            with_flags.env.push((FLAGS_VARIABLE.into(), Some(flags.into())));
            let built = self.builder.run(&with_flags, self.build_limit, false)?;
            self.builder.finish()?;
            if built.end == End::Exited(0) {
                return Ok(());
            }
            let failure =
                Failure::baseline("the project does not build").detail(format!("`{}`: {}", step.display(), built.end));
            Err(failure.help("`sievert affected` shows the build's output").into())
        })
    }

    /// The present checksum of every dependency in the records.
    fn checksums(&self) -> Result<Checksums> {
        let world = self.world()?;
        let mut all = Checksums::new();
        for (suite, records) in &self.suites {
            let runner = CommandRunner::new(&world, suite);
            let checksum = runner.checksums()?;
            let dependencies: HashSet<_> = records.facts.iter().map(|fact| &fact.dependency).collect();
            let own = dependencies.into_par_iter().map(|dependency| Ok((dependency.clone(), checksum(dependency)?)));
            all.extend(own.collect::<Result<Vec<_>>>()?);
        }
        Ok(all)
    }

    /// Writes the mutants into their files, and restores the files of the batch before.
    fn write_sources(&mut self, mutants: &[&Mutant]) -> Result<()> {
        let mut texts = std::mem::take(&mut self.originals);
        for source in mutants.iter().map(|mutant| &mutant.source) {
            let in_file = mutants.iter().filter(|mutant| mutant.source.path == source.path);
            let whole = Span::new(0, source.text.len() as u32);
            let mutated = mutant::apply(&source.text, whole, in_file.flat_map(|mutant| mutant.edits()));
            texts.insert(source.path.clone(), mutated);
            self.originals.insert(source.path.clone(), source.text.clone());
        }
        for (name, text) in texts {
            let path = self.setup.root.join(name);
            fs::write(&path, text)?;
            files::touch(&path)?;
        }
        Ok(())
    }
}

/// Makes a fresh copy of the project, with an empty store, and returns the settings for it.
fn copy_project(audit: &Audit) -> Result<SelectionSetup> {
    let project = audit.project;
    let tree = audit.home.join("tree");
    let store_dir = audit.home.join("records");
    files::remove(&tree)?;
    files::remove(&store_dir)?;
    let snapshot = Snapshot::take(&project.root, &project.store_dir, &GlobSet::empty())?;
    let root = snapshot.copy_to(&tree)?;

    let moved =
        Project { root: &project.root, tree: &root, snapshot: &snapshot, subject: &Subject::default(), packs: &[] };
    let users_build_dir = build::needed(project, audit.jobs)?.and_then(|build| build.options_from);
    let options = TestOptions {
        build: project.options.build.as_ref().map(|command| moved.redirect(command)),
        test: project.options.test.iter().map(|command| moved.redirect(command)).collect(),
        build_dir: users_build_dir.map(|folder| project.root.join(folder)),
        no_collect: false,
        fail_fast: false,
        ..project.options.clone()
    };
    Ok(SelectionSetup { dry: project.dry, ..SelectionSetup::new(root, store_dir, options.for_a_trial()) })
}
