//! Brings a test session up to date: builds, generates, and runs whatever is not yet known.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use globset::Glob;

use super::crew::Job;
use super::ledger::Ledger;
use super::{analysis, execute, generate};
use crate::c::parse::Library;
use crate::model::case::CaseInput;
use crate::model::event::{Event, Events};
use crate::model::failure::Failure;
use crate::model::options::Options;
use crate::model::session::{Runs, Session, Standing, TestResults};
use crate::model::test::{Invocation, Oracle, Test};
use crate::project::cases_file;
use crate::project::scope::Scope;
use crate::project::workspace::Workspace;
use crate::store::Store;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Stop before the first mutant would run.
    Estimate,
    Run,
}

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
}

impl Campaign<'_> {
    /// The caller holds the store's lock.
    pub fn pursue(self, mut session: Session, goal: Goal) -> Result<Conclusion> {
        let Self { root, store, options, jobs, events } = self;
        check(options)?;
        let mut workspace = Workspace::open(root, store.dir(), options, jobs)?;
        let scope = Scope::new(root, &options.subject, &workspace.snapshot)?;
        let cases = cases(&workspace, options)?;
        workspace.settle_isolation(options.execution.isolation, events)?;
        if session.state.project_key != workspace.key {
            Library::get()?;
        }
        let plain = workspace.plain(events)?;
        let tests: Vec<Test> = plain.tests.iter().cloned().chain(cases).collect();
        enrol(&mut session, &tests, &workspace, options)?;

        let recipe_key = format!("{:?}", (&options.recipe, &options.subject.sources, &options.subject.exclude));
        if session.state.project_key != workspace.key {
            session.entries.iter_mut().for_each(|entry| entry.anomalous = false);
        }
        let is_current = session.state.project_key == workspace.key && session.state.recipe_key == recipe_key;
        session.state.latest = options.clone();
        let mut ledger = Ledger::new(session, options.execution.research);
        let mut generated = None;
        if !is_current || ledger.pending().next().is_some() {
            events(Event::Stage("Finding mutants".into()));
            let analysis = workspace.with_plain_at_home(|| analysis::analyse(&workspace, &plain.compiles, &scope))?;
            let placements = generate::generate(&mut ledger.session, &analysis, &scope, &options.recipe, events)?;
            (ledger.session.state.project_key, ledger.session.state.recipe_key) = (workspace.key.clone(), recipe_key);
            ledger = Ledger::new(ledger.session, options.execution.research);
            generated = Some((analysis, placements));
        }
        ledger.session.state.runs = Runs { executed: 0, reused: reusable(&ledger.session) };
        store.save(&ledger.session, generated.is_some())?;

        let job = Job {
            workspace: &workspace,
            execution: &options.execution,
            tests: &tests,
            ledger: Mutex::new(ledger),
            store: Mutex::new(Store::open(store.dir())?),
            events,
        };
        let mut estimate = Duration::ZERO;
        if let Some((analysis, placements)) = generated.filter(|_| job.ledger().pending().next().is_some()) {
            estimate = execute::run(&job, &plain, &analysis, &placements, goal)?;
        }
        check_tests_remain(&job)?;
        let session = job.ledger.into_inner().expect("no thread panicked").session;
        Ok(Conclusion { session, estimate })
    }
}

fn check(options: &Options) -> Result<(), Failure> {
    generate::choices(&options.recipe)?;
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

fn cases(workspace: &Workspace, options: &Options) -> Result<Vec<Test>> {
    let Some(program) = &options.subject.program else { return Ok(Vec::new()) };
    let inputs = options.subject.cases.as_deref().map(cases_file::read).transpose()?.unwrap_or_default();
    let program = Path::new(program).strip_prefix(&workspace.root).unwrap_or(program.as_ref()).display().to_string();
    let program = if program.contains('/') { program } else { format!("./{program}") };
    let test = |(input, number): (CaseInput, usize)| {
        let invocation = Invocation {
            stdin: input.stdin,
            ..Invocation::new([program.clone()].into_iter().chain(input.args), workspace.tree())
        };
        Test::new(number.to_string(), invocation, Oracle::Original(Default::default()))
    };
    Ok(inputs.into_iter().zip(1..).map(test).collect())
}

/// Makes the test session's tests those of the project, keeping the outcomes that nothing has made stale.
fn enrol(session: &mut Session, tests: &[Test], workspace: &Workspace, options: &Options) -> Result<()> {
    let mut skips = Vec::new();
    for name in &options.subject.skip_test {
        let glob = Glob::new(name).ok().map(|glob| glob.compile_matcher());
        let matches = |test: &&Test| test.name == *name || glob.as_ref().is_some_and(|glob| glob.is_match(&test.name));
        let before = skips.len();
        skips.extend(tests.iter().filter(matches).map(|test| &test.name));
        if skips.len() == before {
            return Err(Failure::unknown("test", name, tests.iter().map(|test| test.name.as_str())).into());
        }
    }
    if tests.iter().all(|test| skips.contains(&&test.name)) {
        let failure = match &options.subject.program {
            _ if !tests.is_empty() => Failure::usage("every test is skipped").help("leave out one of the --skip-test flags"),
            Some(_) => Failure::usage("there are no cases to run").help("list them in a file, one a line, and name it with --cases FILE"),
            None => Failure::usage("found no tests")
                .detail("looked for CTest and Meson tests, and for a `check` or `test` target of make")
                .help("name a test with --test CMD, or switch the project's tests on with --configure CMD or --build-dir DIR"),
        };
        return Err(failure.into());
    }
    let mut known: HashMap<String, TestResults> =
        session.tests.drain(..).map(|results| (results.key.clone(), results)).collect();
    let judging = format!("{:?}", (options.execution.engine.unwrap_or_default(), options.execution.timeout_factor()));
    for test in tests {
        let key = blake3::hash(&serde_json::to_vec(&(&workspace.key, &judging, test))?).to_string();
        let fresh = TestResults {
            name: test.name.clone(),
            key: key.clone(),
            standing: Standing::Usable,
            column: Default::default(),
        };
        let mut results = known.remove(&key).unwrap_or(fresh);
        results.standing = match results.standing {
            _ if skips.contains(&&test.name) => Standing::Disabled,
            Standing::Disabled => Standing::Usable,
            standing => standing,
        };
        session.tests.push(results);
    }
    if session.usable_tests().next().is_none() {
        // The last run failed for want of a sound test, so they all get another chance.
        session
            .tests
            .iter_mut()
            .filter(|test| test.standing != Standing::Disabled)
            .for_each(|test| test.standing = Standing::Usable);
    }
    Ok(())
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

fn check_tests_remain(job: &Job) -> Result<(), Failure> {
    let session = &job.ledger().session;
    if session.usable_tests().next().is_some() {
        return Ok(());
    }
    Err(match session.tests.iter().any(|test| test.standing == Standing::Flaky) {
        true => Failure::baseline("no test is left once the flaky ones are set aside")
            .help("make a test pass every time, or add one with --test CMD"),
        false => Failure::baseline("every test skips itself")
            .help("give the tests what they need to run, or add one with --test CMD"),
    })
}
