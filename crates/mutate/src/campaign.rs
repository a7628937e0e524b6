//! Brings a test session up to date: builds, generates, and runs whatever is not yet known.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use globset::Glob;

use super::analysis::{self, Analysis};
use super::crew::Job;
use super::ledger::Ledger;
use super::original::Original;
use super::review::{self, Review};
use super::{admission, basis, cases, execute, generate, history, incremental, pack_files, passed_over};
use sievert_lang_c::parse::Library;
use sievert_lang_c::schema::host::Placement;
use sievert_model::case::Draft;
use sievert_model::digest::digest;
use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::mutant::MutantId;
use sievert_model::options::{Options, Recipe};
use sievert_model::session::{RULES, Runs, Session, Standing, TestResults};
use sievert_model::test::Test;
use sievert_project::changed_lines::ChangedLines;
use sievert_project::replica::is_in_git_folder;
use sievert_project::scope::Scope;
use sievert_project::workspace::Workspace;
use sievert_store::Store;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Stop before the first mutant would run.
    Estimate,
    Run,
}

/// The caller holds the store's lock.
pub struct Campaign<'a> {
    pub root: &'a Path,
    pub store: &'a mut Store,
    pub options: &'a Options,
    pub jobs: usize,
    pub events: Events<'a>,
}

pub struct Conclusion {
    pub session: Session,
    /// How long the runs that are left would take.
    pub estimate: Duration,
    /// By path: the checksums of the project's files.
    pub files: BTreeMap<String, u64>,
}

impl<'a> Campaign<'a> {
    /// Builds the unmutated project, and brings the cases in line with it and with the `--cases` file.
    pub fn original(&self, session: &mut Session) -> Result<Original<'a>> {
        let Self { root, options, jobs, events, .. } = *self;
        check(options, root)?;
        let packs = sievert_lang_packs::load(&options.subject.pack)?;
        let mut workspace =
            Workspace::open(root, self.store.dir(), options, sievert_lang_packs::profiles(&packs), jobs)?;
        for recipe in recipes(session, options).iter().chain([&options.recipe]) {
            generate::choices(recipe, &packs)?;
        }
        let scope = Scope::new(root, &options.subject, &workspace.snapshot)?;
        admission::check_sizes(&workspace, &scope)?;
        cases::follow_file(session, options.subject.cases.as_deref())?;
        workspace.settle_isolation(options.execution.isolation, events)?;
        let plain = workspace.plain(events)?;
        let original = Original::new(workspace, scope, plain, options, events)?;
        cases::refresh(&original, session)?;
        Ok(original)
    }

    /// Adds the drafts that make sound cases, and saves. Returns for each its number, or why it was refused.
    pub fn add_cases(
        &mut self,
        original: &Original,
        session: &mut Session,
        drafts: &[Draft],
    ) -> Result<Vec<Result<u32, String>>> {
        let added = cases::admit(original, session, drafts)?;
        // New rules also clear what is saved with the mutants.
        let has_earlier_rules = session.state.rules < RULES;
        enrol(session, original)?;
        self.store.save(session, has_earlier_rules)?;
        Ok(added)
    }

    /// Makes the mutants of the test session's recipes, and runs none.
    pub fn generate(&mut self, session: &mut Session) -> Result<()> {
        let original = self.original(session)?;
        self.find_mutants(&original, session).map(drop)
    }

    /// The same, for a run that others will do. Returns the checksums of the project's files.
    pub fn prepare(&mut self, session: &mut Session) -> Result<BTreeMap<String, u64>> {
        let original = self.original(session)?;
        (session.state.judged_by, session.state.parts) = (Some(self.options.execution.clone()), None);
        self.find_mutants(&original, session)?;
        check_tests_exist(session, self.options)?;
        session.state.runs = Runs { executed: 0, reused: reusable(session) };
        self.store.save(session, false).map(|()| original.workspace.all_checksums)
    }

    /// Brings the mutants up to date, and saves. Returns the sources, and by mutant number its place in the schema.
    pub fn find_mutants(
        &mut self,
        original: &Original,
        session: &mut Session,
    ) -> Result<(Analysis, Vec<Option<Placement>>)> {
        let tests = enrol(session, original)?;
        let found = find_mutants(session, original, &tests)?;
        self.store.save(session, true).map(|()| found)
    }

    /// With `only`, no other mutant is run.
    pub fn pursue(self, session: Session, goal: Goal, only: Option<&HashSet<MutantId>>) -> Result<Conclusion> {
        self.pursue_some(session, goal, |_| only.cloned())
    }

    /// `only` is asked once the mutants are up to date.
    pub fn pursue_some(
        self,
        mut session: Session,
        goal: Goal,
        only: impl FnOnce(&Session) -> Option<HashSet<MutantId>>,
    ) -> Result<Conclusion> {
        let Self { options, events, .. } = self;
        // The scope waits for the loading, since a process that exits in the middle of it crashes.
        let original = std::thread::scope(|scope| {
            if session.entries.is_empty() {
                // It takes as long to load as a small program does to build. A failure is reported where it is needed.
                scope.spawn(|| Library::get().is_ok());
            }
            self.original(&mut session)
        })?;
        let tests = enrol(&mut session, &original)?;
        check_tests_exist(&session, options)?;
        (session.state.judged_by, session.state.parts) = (Some(options.execution.clone()), None);

        // A revision, or a diff or pack outside the project can change unseen.
        let is_review = |recipe: &Recipe| recipe.since.is_some() || recipe.in_diff.is_some();
        let is_current = session.state.project_key == original.workspace.key
            && session.state.git_state == original.workspace.git_state
            && options.subject.pack.is_empty()
            && !recipes(&session, options).iter().any(is_review)
            && session.state.recipe_key == recipe_key(&session, options);
        let mut ledger = Ledger::new(session, options.execution.research);
        let mut generated = None;
        if !is_current || ledger.pending().next().is_some() {
            generated = Some(find_mutants(&mut ledger.session, &original, &tests)?);
            ledger = Ledger::new(ledger.session, options.execution.research);
        }
        ledger.session.state.runs = Runs { executed: 0, reused: reusable(&ledger.session) };
        self.store.save(&ledger.session, generated.is_some())?;

        // The others sit out as if inactive, which is never saved: a run saves only the mutants that it meets.
        let active: Vec<bool> = ledger.session.entries.iter().map(|entry| entry.active).collect();
        let only = only(&ledger.session);
        for entry in &mut ledger.session.entries {
            entry.active &= only.as_ref().is_none_or(|only| only.contains(&entry.mutant.id));
        }
        let job = Job {
            workspace: &original.workspace,
            execution: &options.execution,
            tests: &tests,
            ledger: Mutex::new(ledger),
            store: Mutex::new(Store::open(self.store.dir())?),
            events,
        };
        let mut estimate = Duration::ZERO;
        if let Some((analysis, placements)) = generated.filter(|_| job.ledger().pending().next().is_some()) {
            estimate = execute::run(&job, &original.plain, &analysis, &placements, goal)?;
        }
        check_tests_remain(&job.ledger().session)?;
        let mut session = job.ledger.into_inner().expect("no thread panicked").session;
        session.entries.iter_mut().zip(active).for_each(|(entry, active)| entry.active = active);
        Ok(Conclusion { session, estimate, files: original.workspace.all_checksums })
    }
}

/// The numbers of the mutants on which some test must still be run.
pub fn pending(session: &Session, options: &Options) -> Vec<usize> {
    Ledger::new(session.clone(), options.execution.research).pending().collect()
}

fn check(options: &Options, root: &Path) -> Result<(), Failure> {
    ChangedLines::of(&options.recipe, root)?;
    let Options { subject, execution, .. } = options;
    match () {
        _ if execution.min_score.is_some_and(|score| !(0.0..=100.0).contains(&score)) => {
            Err(Failure::usage("--min-score must be from 0 to 100").help("it is a percentage, as in --min-score 80"))
        }
        _ if !(1.0..=1e6).contains(&execution.timeout_factor()) => {
            Err(Failure::usage("--timeout-factor must be from 1 to 1000000")
                .help("it multiplies the unmutated run's steps and time"))
        }
        _ if subject.cases.is_some() && subject.program.is_none() => {
            Err(Failure::usage("--cases needs the program that they are run on")
                .help("name it, as in --program ./prog"))
        }
        _ => Ok(()),
    }
}

fn recipes(session: &Session, options: &Options) -> Vec<Recipe> {
    if session.state.recipes.is_empty() { vec![options.recipe.clone()] } else { session.state.recipes.clone() }
}

fn recipe_key(session: &Session, options: &Options) -> String {
    format!(
        "{:?}",
        (recipes(session, options), &options.subject.sources, &options.subject.exclude, &options.subject.pack)
    )
}

/// Lists the mutants that any of the recipes makes. Returns, by mutant number, where each goes in the schema.
fn find_mutants(
    session: &mut Session,
    original: &Original,
    tests: &[Test],
) -> Result<(Analysis, Vec<Option<Placement>>)> {
    let Original { workspace, scope, plain, options, events, .. } = original;
    events(Event::Stage("Finding mutants".into()));
    let (mut analysis, mut present) = workspace.with_plain_at_home(|| {
        let analysis = analysis::analyse(workspace, &plain.compiles, scope)?;
        basis::present(workspace, &plain.compiles, &analysis).map(|present| (analysis, present))
    })?;
    pack_files::add(&mut analysis, original)?;
    admission::warn_of_saved_sources(&analysis, workspace, *events);
    // The files of a git folder differ in every copy. What git answers is followed by its own state.
    present.files.retain(|path, _| !is_in_git_folder(path.as_ref()));
    incremental::carry_over(session, original, tests, &analysis, present)?;
    history::follow(session, original, tests)?;
    let recipes = recipes(session, options);
    let mut placed: HashMap<usize, Option<Placement>> = HashMap::new();
    let mut reviews = Vec::new();
    for (index, recipe) in recipes.iter().enumerate() {
        // The warnings are about the sources, so once is enough.
        let events: Events = if index == 0 { *events } else { &|_| {} };
        let review = Review::of(recipe, &analysis, original)?;
        let placements = generate::generate(session, &analysis, original, recipe, review.as_ref(), events)?;
        reviews.push(review);
        placed.extend(placements.into_iter().enumerate().filter(|(number, _)| session.entries[*number].listed));
    }
    if recipes.len() > 1 {
        // What one recipe left out, another may have made.
        session.state.skipped.mutants.clear();
    }
    session.entries.iter_mut().enumerate().for_each(|(number, entry)| entry.listed = placed.contains_key(&number));
    session.state.skipped.parts = passed_over::list(&analysis, original);
    passed_over::warn_of_missed(&session.state.skipped.parts, &analysis, *events);
    session.state.unjudged = review::unjudged(reviews, session);
    (session.state.project_key, session.state.recipe_key) = (workspace.key.clone(), recipe_key(session, options));
    let kept = incremental::drop_outdated(session, &workspace.root).into_iter().enumerate().filter(|(_, kept)| *kept);
    Ok((analysis, kept.map(|(number, _)| placed.remove(&number).flatten()).collect()))
}

/// Makes the test session's tests those of the project and its own cases, keeping the outcomes that nothing has made
/// stale. Returns the tests, in the same order.
fn enrol(session: &mut Session, original: &Original) -> Result<Vec<Test>> {
    if session.has_outcomes_of_earlier_rules() {
        let note = "These verdicts are from an earlier Sievert, which could get some wrong, so all are found again";
        (original.events)(Event::Note(note.into()));
    }
    session.adopt_present_rules();
    let Options { subject, execution, .. } = original.options;
    let judging = format!("{:?}", (execution.engine.unwrap_or_default(), execution.timeout_factor()));
    let mut tests = Vec::new();
    for test in &original.plain.tests {
        let key = blake3::hash(&serde_json::to_vec(&(&original.workspace.setup_key, &judging, test))?);
        tests.push((test.clone(), key.to_string(), Standing::Usable));
    }
    for case in session.cases.iter().filter(|_| subject.program.is_some()) {
        let facts = (&original.workspace.setup_key, &judging, execution.ignore_status, original.program()?);
        let key = format!("{:x}", digest((facts, cases::outcomes_key(case))));
        tests.push((original.test(case.name(), &case.input)?, key, Standing::of(case)));
    }
    if subject.program.is_none() && session.cases.iter().any(|case| !case.from_file) {
        (original.events)(Event::Warning("this test session's cases are not run, since no --program is given".into()));
    }
    let skipped = skipped(&tests.iter().map(|(test, ..)| test.name.as_str()).collect::<Vec<_>>(), &subject.skip_test)?;

    // Two cases may be alike, and then so are their keys.
    let mut known: HashMap<String, Vec<TestResults>> = HashMap::new();
    session.tests.drain(..).rev().for_each(|results| known.entry(results.key.clone()).or_default().push(results));
    for (test, key, standing) in &tests {
        let known = known.get_mut(key).and_then(Vec::pop);
        let standing = match (standing, known.as_ref().map(|known| known.standing)) {
            _ if skipped.contains(&test.name) => Standing::Disabled,
            (Standing::Usable, Some(found @ (Standing::Flaky | Standing::Skipped))) => found,
            _ => *standing,
        };
        let (column, entered) = known.map(|known| (known.column, known.entered)).unwrap_or_default();
        session.tests.push(TestResults { name: test.name.clone(), key: key.clone(), entered, standing, column });
    }
    let has_outcomes = |test: &TestResults| !test.column.outcomes().is_empty();
    if known.values().flatten().any(has_outcomes) && !session.tests.iter().any(has_outcomes) {
        let note = "The tests, the settings or the environment have changed, so earlier verdicts no longer hold";
        (original.events)(Event::Note(note.into()));
    }
    if session.usable_tests().next().is_none() {
        // The last run failed for want of a sound test, so they all get another chance.
        let set_aside = |test: &&mut TestResults| matches!(test.standing, Standing::Flaky | Standing::Skipped);
        session.tests.iter_mut().filter(set_aside).for_each(|test| test.standing = Standing::Usable);
    }
    Ok(tests.into_iter().map(|(test, ..)| test).collect())
}

fn skipped(names: &[&str], patterns: &[String]) -> Result<HashSet<String>, Failure> {
    let mut skipped = HashSet::new();
    for pattern in patterns {
        let glob = Glob::new(pattern).ok().map(|glob| glob.compile_matcher());
        let matches = |name: &&&str| *name == pattern || glob.as_ref().is_some_and(|glob| glob.is_match(name));
        let found: Vec<String> = names.iter().filter(matches).map(|name| name.to_string()).collect();
        if found.is_empty() {
            return Err(Failure::unknown("test", pattern, names.iter().copied()));
        }
        skipped.extend(found);
    }
    Ok(skipped)
}

fn reusable(session: &Session) -> usize {
    let counts = |test: &TestResults| {
        test.column
            .outcomes()
            .iter()
            .zip(&session.entries)
            .filter(|(outcome, entry)| outcome.needed_a_run() && entry.is_in_play())
            .count()
    };
    session.usable_tests().map(counts).sum()
}

fn check_tests_exist(session: &Session, options: &Options) -> Result<(), Failure> {
    if session.tests.iter().any(|test| test.standing != Standing::Disabled) {
        return check_tests_remain(session);
    }
    Err(match &options.subject.program {
        _ if session.cases.iter().any(|case| !case.enabled) => {
            Failure::usage("every case is disabled").help("enable one with `sievert case enable NUMBER`")
        }
        _ if !session.tests.is_empty() => {
            Failure::usage("every test is skipped").help("leave out one of the --skip-test flags")
        }
        Some(_) => Failure::usage("there are no cases to run")
            .help("add one with `sievert case add`, or list them in a file, one a line, and name it with --cases FILE"),
        None => Failure::usage("found no tests")
            .detail("looked for CTest and Meson tests, and for a `check` or `test` target of make")
            .help(
                "name a test with --test CMD, or switch the project's tests on with --configure CMD or --build-dir DIR",
            ),
    })
}

pub fn check_tests_remain(session: &Session) -> Result<(), Failure> {
    let has = |standing| session.tests.iter().any(|test| test.standing == standing);
    Err(match () {
        _ if has(Standing::Usable) => return Ok(()),
        _ if has(Standing::Flaky) => Failure::baseline("no test is left once the flaky ones are set aside")
            .help("make a test pass every time, or add one with --test CMD"),
        _ if has(Standing::Refused) => Failure::baseline("every case is refused")
            .help("fix the program, or add a case on which it ends by itself and always does the same"),
        _ => Failure::baseline("every test skips itself")
            .help("give the tests what they need to run, or add one with --test CMD"),
    })
}
