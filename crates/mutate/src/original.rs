//! The unmutated project, built: what its program does on an input, and what one mutant does instead.

use std::fs;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use sievert_model::case::{Behaviour, CaseInput};
use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_model::options::Options;
use sievert_model::session::Session;
use sievert_model::test::{Comparison, Invocation, Oracle, Test};
use sievert_model::verdict::Cause;
use sievert_project::scope::Scope;
use sievert_project::workspace::{Plain, Workspace};
use sievert_store::Store;
use sievert_sys::files;
use sievert_sys::run::{End, Limits};

use crate::baseline::RUNS;
use crate::crew::{Crew, Job};
use crate::edit::Refresh;
use crate::language::Languages;
use crate::ledger::Ledger;
use crate::rebuild;
use crate::worker::TestWorker;
use crate::worker::protocol::{Alone, Baseline, BuildEnd, FailedRun, PathUse, Profile, WorkerRequest};

/// How many of the build's programs an error names.
const MOST_NAMED: usize = 10;

pub struct Original<'a> {
    pub workspace: Workspace,
    pub scope: Scope,
    pub plain: Plain,
    pub languages: &'a Languages,
    pub options: &'a Options,
    pub events: Events<'a>,
    /// That of the test session, which says what is mutated.
    pub edition: u32,
    /// As cases start it, from the root of the copy.
    program: Option<String>,
}

/// One mutant against the original, on one input.
pub struct Duel {
    pub original: Behaviour,
    /// `None` if it did not end by itself.
    pub mutant: Option<Behaviour>,
    pub cause: Option<Cause>,
}

/// What the original does on an input, or the reason why that input cannot judge a mutant.
type Observation = Result<Behaviour, String>;

impl<'a> Original<'a> {
    pub(crate) fn new(
        workspace: Workspace,
        scope: Scope,
        plain: Plain,
        languages: &'a Languages,
        options: &'a Options,
        events: Events<'a>,
        edition: u32,
    ) -> Result<Self> {
        let program = options.subject.program.as_ref().map(|named| locate(named, &workspace, &plain)).transpose()?;
        Ok(Self { workspace, scope, plain, languages, options, events, edition, program })
    }

    pub fn program(&self) -> Result<&str, Failure> {
        self.program.as_deref().ok_or_else(no_program)
    }

    /// The test that runs the program on `input`, and compares what it does with the original.
    pub(crate) fn test(&self, name: String, input: &CaseInput) -> Result<Test, Failure> {
        let argv = [self.program()?].into_iter().chain(input.args.iter().map(String::as_str));
        let invocation = Invocation {
            stdin: input.stdin.clone(),
            terminal: input.terminal,
            ..Invocation::new(argv, self.workspace.tree())
        };
        let comparison = Comparison {
            ignore_status: self.options.execution.ignore_status,
            inputs: input.files.clone(),
            outputs: input.outputs.clone(),
            timeout: None,
        };
        Ok(Test::new(name, invocation, Oracle::Original(comparison)))
    }

    /// Calls `work` for each item, with a worker on the unmutated build. No test session hears of it.
    fn map<I: Sync, T: Send + Sync>(
        &self,
        items: &[I],
        work: impl Fn(&mut TestWorker, &I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_on(Crew::on_plain_build, items, work)
    }

    /// As `map`, with the crew that `start` makes of at most so many workers.
    fn map_on<I: Sync, T: Send + Sync>(
        &self,
        start: impl FnOnce(&Job, usize) -> Result<Crew>,
        items: &[I],
        work: impl Fn(&mut TestWorker, &I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if items.is_empty() {
            return Ok(Vec::new());
        }
        let job = Job {
            workspace: &self.workspace,
            plain: &self.plain,
            languages: self.languages,
            execution: &self.options.execution,
            is_shard: false,
            tests: &[],
            ledger: Mutex::new(Ledger::new(Session::default(), false)),
            store: Mutex::new(Store::in_memory()?),
            events: self.events,
        };
        start(&job, items.len())?.map(&job, items, work)
    }

    /// Runs the worker's build on `input` so many times. The inner error says why that input cannot judge a mutant.
    fn profile(&self, worker: &mut TestWorker, input: &CaseInput, runs: usize) -> Result<Result<Box<Profile>, String>> {
        let test = self.test(String::new(), input)?;
        Ok(match worker.ask(&WorkerRequest::Baseline { test, expected: None, runs })? {
            Baseline::Passes { profile, .. } => Ok(profile),
            Baseline::Fails(run) => Err(explain(&run)),
            Baseline::Flaky(_) | Baseline::Skips => Err("the original varies: its output differs between runs".into()),
        })
    }

    /// Runs the original on each input, as often as the number beside it says.
    pub(crate) fn observe(&self, inputs: &[(&CaseInput, usize)]) -> Result<Vec<Observation>> {
        if inputs.len() > 1 {
            (self.events)(Event::Stage(format!("Running the original on {} cases", inputs.len())));
        }
        self.map(inputs, |worker, (input, runs)| {
            let profile = self.profile(worker, input, *runs)?;
            Ok(profile.map(|profile| behaviour(&profile)))
        })
    }

    /// What each test uses. `None` for one that fails, or cannot be traced all the way.
    ///
    /// A test runs alike before and after an edit, up to its first use of what has changed. So in place of a sketch, the
    /// last real build will do, if it is of the project whose key was `earlier_key`.
    pub(crate) fn trace(&self, tests: &[&Test], earlier_key: &str) -> Result<Vec<Option<Vec<PathUse>>>> {
        // The language of such a project has checksums for all that its tests use.
        if self.workspace.tool.is_some() {
            return Ok(tests.iter().map(|_| Some(Vec::new())).collect());
        }
        if !tests.is_empty() {
            (self.events)(Event::Stage("Finding the tests that the changes affect".into()));
        }
        let start = |job: &Job, size| match self.workspace.stand_in(earlier_key) {
            Some(build) if self.plain.is_sketch() => Crew::without_mutants(job, &build, size),
            _ => Crew::on_plain_build(job, size),
        };
        self.map_on(start, tests, |worker, test| worker.ask(&WorkerRequest::Trace { test: Test::clone(test) }))
    }

    /// They are generous, since these builds get no second chance.
    fn build_limits(&self) -> Limits {
        rebuild::build_limits(Duration::from_secs(60) + self.plain.duration() * 10 * self.workspace.jobs as u32)
    }

    /// Builds the project with `text` in place of the file at `path`.
    fn build(&self, worker: &mut TestWorker, path: &str, text: Vec<u8>) -> Result<BuildEnd> {
        let tree = self.workspace.tree();
        let every_compile = (0..self.plain.compiles.len()).collect();
        worker.ask(&WorkerRequest::Build {
            sources: vec![(tree.join(path), text)],
            tree,
            refresh: Refresh::after(&self.plain, &every_compile),
            steps: self.plain.build.clone(),
            limits: self.build_limits(),
        })
    }

    /// For each path and text: whether the project builds with that text there.
    pub fn builds_with(&self, texts: &[(String, Vec<u8>)]) -> Result<Vec<bool>> {
        self.map(texts, |worker, (path, text)| Ok(self.build(worker, path, text.clone())? == BuildEnd::Built))
    }

    /// Builds `mutant` alone, as the rebuild engine does, and runs both it and the original on `input`.
    pub fn duel(&self, mutant: &Mutant, input: &CaseInput) -> Result<Duel> {
        let path = &mutant.source.path;
        let text_now = fs::read(self.workspace.kept_tree("plain").join(path));
        if !text_now.is_ok_and(|text| text == mutant.source.text) {
            let failure = Failure::usage(format!("{path} has changed since this mutant was generated"));
            return Err(failure.help("run `sievert mutant run` to generate the mutants again").into());
        }
        let mut duels = self.map(&[input], |worker, input| self.fight(worker, mutant, input))?;
        Ok(duels.remove(0))
    }

    fn fight(&self, worker: &mut TestWorker, mutant: &Mutant, input: &CaseInput) -> Result<Duel> {
        let anomalous = Failure::usage(format!("{} does not compile", mutant.id)).help("try another mutant");
        let ran_short = Failure::usage(format!("the build of {} ran out of time or memory", mutant.id))
            .help("try again when the machine is less busy");

        let profile = self.profile(worker, input, RUNS)?.map_err(|reason| refused(&reason))?;
        let original = behaviour(&profile);
        match self.build(worker, &mutant.source.path, mutant.mutated_text())? {
            BuildEnd::Built => {}
            BuildEnd::Rejected => return Err(anomalous.into()),
            BuildEnd::RanShort => return Err(ran_short.into()),
        }
        let cause = match worker.ask(&WorkerRequest::RunAlone { profile, build_limits: self.build_limits() })? {
            Alone::Passed => None,
            Alone::Killed(cause, _) => Some(cause),
            Alone::Anomalous => return Err(anomalous.into()),
            Alone::RanShort => return Err(ran_short.into()),
        };
        // The judged run may have been stopped at its first wrong byte, so one more shows all that the mutant does.
        let ends_by_itself = matches!(cause, None | Some(Cause::Output | Cause::Exit));
        let mutated = if ends_by_itself { self.profile(worker, input, 1)?.ok() } else { None };
        Ok(Duel {
            original,
            mutant: mutated.map(|profile| behaviour(&profile)),
            cause: cause.map(|cause| self.languages.name_cause(mutant, cause)),
        })
    }

    /// Sets up a spare copy on which a tester can run the original. The next build or run replaces it.
    pub fn stage(&self, input: &CaseInput) -> Result<Invocation> {
        let workspace = &self.workspace;
        files::remove(workspace.home())?;
        files::copy_tree(&workspace.kept("plain"), workspace.home(), None)?;
        for (path, bytes) in &input.files {
            files::put(&workspace.tree().join(path), bytes)?;
        }
        Ok(self.test(String::new(), input)?.step.invocation)
    }
}

pub fn no_program() -> Failure {
    Failure::usage("this test session has no program to run cases on")
        .help("start one that has: sievert session new NAME prog.c --build 'cc prog.c -o prog' --program ./prog")
}

pub fn refused(reason: &str) -> Failure {
    Failure::usage(format!("the case is refused: {reason}"))
        .help("mutants are judged against the original, so it must end by itself and always do the same")
}

/// The program that the user `named`, as a path from the root of the copy.
fn locate(named: &str, workspace: &Workspace, plain: &Plain) -> Result<String, Failure> {
    let relative = Path::new(named).strip_prefix(&workspace.root).unwrap_or(named.as_ref()).display().to_string();
    let program = if relative.contains('/') { relative } else { format!("./{relative}") };
    if workspace.kept_tree("plain").join(&program).is_file() {
        return Ok(program);
    }
    let mut failure = Failure::usage(format!("the build does not make the program {named}"));
    for path in linked_in_copy(workspace, plain).take(MOST_NAMED) {
        failure.details.push(format!("it makes {}", path.display()));
    }
    Err(failure.help("give --program the path of what --build makes, from the project's root"))
}

/// What the build links, as paths from the root of the copy. What lies outside it is nothing that a case could run.
pub fn linked_in_copy<'a>(workspace: &Workspace, plain: &'a Plain) -> impl Iterator<Item = &'a Path> {
    let tree = workspace.tree();
    let outputs = plain.compiles.iter().filter(|compile| compile.links()).filter_map(|compile| compile.output.as_ref());
    outputs.filter_map(move |path| path.strip_prefix(&tree).ok())
}

fn behaviour(profile: &Profile) -> Behaviour {
    let expected = profile.expected.clone().expect("a case that passes has shown what to expect");
    let [stdout, stderr] = expected.output;
    Behaviour { status: expected.status, stdout, stderr, files: expected.files, time: profile.cost }
}

fn explain(run: &FailedRun) -> String {
    match run.end {
        End::Signalled(_) => format!("the original crashes ({})", run.end),
        End::Stopped(Cause::Timeout) => "the original hangs (it did not end within 20 s)".to_owned(),
        End::Stopped(_) => format!("the original was {}", run.end),
        End::Exited(_) => format!("the original fails: {}", String::from_utf8_lossy(&run.output).trim_end()),
    }
}
