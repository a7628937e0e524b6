//! Asks selection which tests it would pick for each of some mutants, by building them in a copy of the project.
//!
//! One build holds mutants of many functions, and each is given the functions of its name whose checksums have changed.
//! A build in which anything else has changed is split, and a mutant that seems to be missed is built alone.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use globset::GlobSet;
use rayon::prelude::*;

use super::analysis::Decision;
use super::commands::{Group, Present, discover, execute};
use super::images;
use super::options::{Options, Patterns, Setup};
use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::mutant::{self, Mutant};
use sievert_model::options::Subject;
use sievert_model::record::{Checksum, Dependency, Kind, Records};
use sievert_model::source::Span;
use sievert_model::test::Invocation;
use sievert_project::incremental::FLAGS_VARIABLE;
use sievert_project::snapshot::Snapshot;
use sievert_project::systems::Project;
use sievert_sys::run::End;
use sievert_sys::trace::Tracer;
use sievert_sys::{files, interrupt};

/// A mutant can make a generator loop while the project builds.
const SPARE_BUILD_TIME: Duration = Duration::from_secs(60);

pub struct Trial {
    pub mutant: Mutant,
    /// By the kill matrix.
    pub failing: BTreeSet<String>,
    /// `None` if the mutant does not build.
    pub selected: Option<BTreeSet<String>>,
}

impl Trial {
    pub fn missed(&self) -> impl Iterator<Item = &String> {
        self.selected.iter().flat_map(|selected| self.failing.difference(selected))
    }
}

pub struct Counts {
    pub tests: usize,
    pub builds: usize,
}

/// Fills in what is selected in each trial. The copy and its records go under `home`.
pub fn run(project: &Setup, home: &Path, trials: &mut [Trial], jobs: usize, events: Events) -> Result<Counts> {
    events(Event::Stage("Recording the tests in a copy".into()));
    let setup = copy(project, home, jobs)?;
    let patterns = setup.options.patterns()?;
    let mut bench = Bench::new(&setup, &patterns, jobs)?;

    events(Event::Stage("Building batches of mutants, and selecting".into()));
    let mut pending = batches(trials);
    let mut builds = 0;
    while let Some(batch) = pending.pop() {
        let mutants: Vec<&Mutant> = batch.iter().map(|number| &trials[*number].mutant).collect();
        let changes = bench.changes(&mutants)?;
        builds += 1;
        let owns = |position: usize, dependency: &Dependency| {
            mutants.len() == 1 || Some(&*mutants[position].function) == function_of(dependency)
        };
        let is_stray = |dependency: &&Dependency| !(0..mutants.len()).any(|position| owns(position, dependency));
        let strays: Vec<Kind> = changes.iter().flat_map(Checksums::keys).filter(is_stray).map(|it| it.kind).collect();
        match changes {
            // The compiler inlines, so no build of several will do.
            _ if strays.contains(&Kind::Function) => {
                pending = pending.concat().into_iter().chain(batch).map(|it| vec![it]).collect()
            }
            Some(changes) if strays.is_empty() => {
                let select = |position| bench.select(|it| changes.get(it).copied().filter(|_| owns(position, it)));
                let selections = (0..batch.len()).map(select).collect::<Result<Vec<_>>>()?;
                for (&number, selected) in batch.iter().zip(selections) {
                    trials[number].selected = Some(selected);
                    let is_doubtful = batch.len() > 1 && trials[number].missed().next().is_some();
                    pending.extend(is_doubtful.then(|| vec![number]));
                }
            }
            _ if batch.len() > 1 => pending.extend(batch.chunks(batch.len().div_ceil(2)).map(<[_]>::to_vec)),
            _ => trials[batch[0]].selected = None,
        }
        events(Event::Progress { done: builds, total: builds + pending.len() });
    }
    Ok(Counts { tests: bench.suites.iter().map(|(group, _)| group.tests.len()).sum(), builds })
}

/// The settings for a fresh copy of the project.
fn copy(project: &Setup, home: &Path, jobs: usize) -> Result<Setup> {
    let (root, store_dir) = (home.join("tree"), home.join("records"));
    [&root, &store_dir].into_iter().try_for_each(|folder| files::remove(folder))?;
    let snapshot = Snapshot::take(&project.root, &project.store_dir, &GlobSet::empty())?;
    let root = snapshot.copy_to(&root)?;
    let moved =
        Project { root: &project.root, tree: &root, snapshot: &snapshot, subject: &Subject::default(), packs: &[] };
    let options = Options {
        build: project.options.build.as_ref().map(|command| moved.redirect(command)),
        test: project.options.test.iter().map(|command| moved.redirect(command)).collect(),
        build_dir: discover::build(project, jobs)?.and_then(|build| Some(project.root.join(build.options_from?))),
        no_collect: false,
        fail_fast: false,
        ..project.options.clone()
    };
    Ok(Setup { root, store_dir, options, ..project.clone() })
}

/// A mutant that fails a test has its function to itself. Survivors cannot be missed, so they may share theirs, at the
/// price that one which compiles to the original's code seems to select. One that needs edits elsewhere goes alone.
fn batches(trials: &[Trial]) -> Vec<Vec<usize>> {
    let (mut shared, mut alone) = (Vec::<Vec<usize>>::new(), Vec::new());
    for (number, trial) in trials.iter().enumerate() {
        let fits = |other: &Trial| {
            let (own, theirs) = (trial.mutant.edit.span, other.mutant.edit.span);
            trial.mutant.function != other.mutant.function
                || trial.failing.is_empty()
                    && other.failing.is_empty()
                    && (own.end < theirs.start || theirs.end < own.start)
        };
        match shared.iter_mut().find(|batch| batch.iter().all(|other| fits(&trials[*other]))) {
            _ if !trial.mutant.support.is_empty() => alone.push(vec![number]),
            Some(batch) => batch.push(number),
            None => shared.push(vec![number]),
        }
    }
    [alone, shared].concat()
}

/// The name in the source of a compiled function, such as `list.c:grow.part.0`.
fn function_of(dependency: &Dependency) -> Option<&str> {
    let compiled = images::parts(&dependency.name).0.rsplit(':').next()?;
    compiled.split('.').next().filter(|_| dependency.kind == Kind::Function)
}

type Checksums = HashMap<Dependency, Checksum>;

struct Bench<'a> {
    setup: &'a Setup,
    patterns: &'a Patterns,
    jobs: usize,
    builder: Tracer,
    build_time: Duration,
    suites: Vec<(Group, Records)>,
    unmutated: Checksums,
    /// The originals of the files that now hold mutants.
    mutated: BTreeMap<String, Vec<u8>>,
}

impl<'a> Bench<'a> {
    fn new(setup: &'a Setup, patterns: &'a Patterns, jobs: usize) -> Result<Self> {
        let (started, (suites, unmutated, mutated)) = (Instant::now(), Default::default());
        let builder = Tracer::start()?;
        let mut bench = Self { setup, patterns, jobs, builder, build_time: Duration::MAX, suites, unmutated, mutated };
        bench.build("")?;
        bench.build_time = SPARE_BUILD_TIME + 20 * started.elapsed();
        let mut groups = discover::groups(setup, discover::build(setup, jobs)?.as_ref())?;
        let present = Present::new(setup, patterns);
        for group in &mut groups {
            group.decisions = present.decisions(group, &present.records(group)?)?;
        }
        let mut failing = None;
        let side_by_side = execute::Jobs { count: jobs, is_explicit: false };
        let finished = execute::run(&present, &mut groups, side_by_side, &mut |group, ran| {
            if let execute::Status::Failed(cause) = ran.status {
                failing = Some((group.tests[ran.position.1].test.name.clone(), cause));
            }
        })?;
        interrupt::check()?;
        if let Some((test, cause)) = failing {
            let failure = Failure::baseline(format!("the test `{test}` fails before any mutation")).detail(cause);
            return Err(failure.help("`sievert test` shows its output").into());
        }
        // A test without a record is always selected, so no miss could show.
        if let Some(trouble) = finished.objections.iter().chain(&finished.summary.warnings).next() {
            let failure = Failure::baseline("the tests could not be recorded before any mutation").detail(trouble);
            return Err(failure.help("`sievert test` shows more").into());
        }
        for group in groups {
            let records = present.records(&group)?;
            bench.suites.push((group, records));
        }
        bench.unmutated = bench.checksums()?;
        Ok(bench)
    }

    fn build(&mut self, flags: &str) -> Result<()> {
        let Some(build) = discover::build(self.setup, self.jobs)? else { return Ok(()) };
        build.run(&mut |step| {
            let env = [&step.env[..], &[(FLAGS_VARIABLE.into(), Some(flags.into()))]].concat();
            let built = self.builder.run(&Invocation { env, ..step.clone() }, self.build_time, false)?;
            self.builder.finish()?;
            if built.end == End::Exited(0) {
                return Ok(());
            }
            let failure =
                Failure::baseline("the project does not build").detail(format!("`{}`: {}", step.display(), built.end));
            Err(failure.help("`sievert affected` shows the build's output").into())
        })
    }

    fn checksums(&self) -> Result<Checksums> {
        let (present, mut all) = (Present::new(self.setup, self.patterns), Checksums::new());
        for (group, records) in &self.suites {
            let checksum = present.checksums(group);
            let dependencies: HashSet<_> = records.facts.iter().map(|fact| &fact.dependency).collect();
            all.extend(
                dependencies.into_par_iter().map(|it| Ok((it.clone(), checksum(it)?))).collect::<Result<Vec<_>>>()?,
            );
        }
        Ok(all)
    }

    /// The checksums that differ once the mutants are built. `None` if they do not build.
    fn changes(&mut self, mutants: &[&Mutant]) -> Result<Option<Checksums>> {
        let mut texts = std::mem::take(&mut self.mutated);
        for source in mutants.iter().map(|mutant| &mutant.source) {
            let edits = mutants.iter().filter(|it| it.source.path == source.path).flat_map(|it| it.edits());
            texts.insert(
                source.path.clone(),
                mutant::apply(&source.text, Span::new(0, source.text.len() as u32), edits),
            );
            self.mutated.insert(source.path.clone(), source.text.clone());
        }
        for (path, text) in texts.into_iter().map(|(path, text)| (self.setup.root.join(path), text)) {
            fs::write(&path, text)?;
            files::touch(&path)?;
        }
        // Warnings are not fatal to a mutant.
        match self.build("-w") {
            Err(error) if error.downcast_ref::<Failure>().is_some() => {
                interrupt::check().map(|()| None).map_err(Into::into)
            }
            built => {
                let mut changes = built.and_then(|()| self.checksums())?;
                changes.retain(|dependency, checksum| self.unmutated[dependency] != *checksum);
                Ok(Some(changes))
            }
        }
    }

    /// The tests that are picked if only these checksums have changed.
    fn select(&self, changed: impl Fn(&Dependency) -> Option<Checksum> + Sync) -> Result<BTreeSet<String>> {
        let mut selected = BTreeSet::new();
        for (group, records) in &self.suites {
            let decisions = group.analyse(records, |it| Ok(changed(it).unwrap_or(self.unmutated[it])))?;
            let is_picked = |it: &Decision| it.is_selected() || self.patterns.always_run.is_match(&it.test);
            selected.extend(decisions.into_iter().filter(is_picked).map(|decision| decision.test));
        }
        Ok(selected)
    }
}
