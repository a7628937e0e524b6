//! The unmutated project, built: what its program does on an input, and what one mutant does instead.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use anyhow::Result;

use super::baseline::RUNS;
use super::crew::{Crew, Job};
use super::edit::Refresh;
use super::ledger::Ledger;
use super::rebuild;
use super::worker::protocol::{Alone, Baseline, BuildEnd, Evidence, Profile, Request, Use};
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
use sievert_sys::worker::Worker;

pub struct Original<'a> {
    pub(super) workspace: Workspace,
    pub(super) scope: Scope,
    pub(super) plain: Plain,
    pub(super) options: &'a Options,
    pub(super) events: Events<'a>,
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

impl<'a> Original<'a> {
    pub(super) fn new(
        workspace: Workspace,
        scope: Scope,
        plain: Plain,
        options: &'a Options,
        events: Events<'a>,
    ) -> Result<Self> {
        let program = options.subject.program.as_ref().map(|named| locate(named, &workspace, &plain)).transpose()?;
        Ok(Self { workspace, scope, plain, options, events, program })
    }

    pub fn program(&self) -> Result<&str, Failure> {
        self.program.as_deref().ok_or_else(no_program)
    }

    pub(super) fn test(&self, name: String, input: &CaseInput) -> Result<Test, Failure> {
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

    /// Calls `work` with each number below `count`, and a worker on the unmutated build. No test session hears of it.
    fn for_each<T: Send + Sync>(
        &self,
        count: usize,
        work: impl Fn(usize, &mut Worker) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let job = Job {
            workspace: &self.workspace,
            execution: &self.options.execution,
            tests: &[],
            ledger: Mutex::new(Ledger::new(Session::default(), false)),
            store: Mutex::new(Store::in_memory()?),
            events: self.events,
        };
        let (next, results) = (AtomicUsize::new(0), (0..count).map(|_| OnceLock::new()).collect::<Vec<_>>());
        let left = || count.saturating_sub(next.load(Ordering::Relaxed));
        Crew::start(&job, "plain", count, None, Vec::new())?.work(&job, count, left, |worker, stop| {
            while let Some(index) =
                Some(next.fetch_add(1, Ordering::Relaxed)).filter(|at| *at < count && !stop.is_set())
            {
                let result = work(index, worker)?;
                results[index].get_or_init(|| result);
            }
            Ok(())
        })?;
        Ok(results.into_iter().map(|result| result.into_inner().expect("the crew did all its work")).collect())
    }

    fn profile(&self, worker: &mut Worker, input: &CaseInput, runs: usize) -> Result<Result<Box<Profile>, String>> {
        let test = self.test(String::new(), input)?;
        Ok(match worker.ask(&Request::Baseline { test, expected: None, runs })? {
            Baseline::Passes { profile, .. } => Ok(profile),
            Baseline::Fails(evidence) => Err(explain(&evidence)),
            Baseline::Flaky(_) | Baseline::Skips => Err("the original varies: its output differs between runs".into()),
        })
    }

    /// Runs the original on each input so many times. Gives what it did, or why that cannot judge a mutant.
    pub(super) fn observe(&self, inputs: &[(&CaseInput, usize)]) -> Result<Vec<Result<Behaviour, String>>> {
        if inputs.is_empty() {
            return Ok(Vec::new());
        } else if inputs.len() > 1 {
            (self.events)(Event::Stage(format!("Running the original on {} cases", inputs.len())));
        }
        self.for_each(inputs.len(), |index, worker| {
            Ok(self.profile(worker, inputs[index].0, inputs[index].1)?.map(|profile| behaviour(&profile)))
        })
    }

    /// What each test uses. `None` for one that fails, or cannot be traced all the way.
    pub(super) fn trace(&self, tests: &[&Test]) -> Result<Vec<Option<Vec<Use>>>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        (self.events)(Event::Stage("Finding the tests that the changes affect".into()));
        self.for_each(tests.len(), |index, worker| worker.ask(&Request::Trace { test: tests[index].clone() }))
    }

    fn build_limits(&self) -> Limits {
        rebuild::build_limits(Duration::from_secs(60) + self.plain.duration * 10 * self.workspace.jobs as u32)
    }

    fn build(&self, path: &str, text: Vec<u8>) -> Request {
        let tree = self.workspace.tree();
        Request::Build {
            sources: vec![(tree.join(path), text)],
            tree,
            refresh: Refresh::after(&self.plain, &(0..self.plain.compiles.len()).collect()),
            steps: self.plain.build.clone(),
            limits: self.build_limits(),
        }
    }

    /// For each path and text: whether the project builds with that text there.
    pub(super) fn builds_with(&self, texts: &[(String, Vec<u8>)]) -> Result<Vec<bool>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        self.for_each(texts.len(), |index, worker| {
            let (path, text) = &texts[index];
            Ok(worker.ask::<BuildEnd>(&self.build(path, text.clone()))? == BuildEnd::Built)
        })
    }

    /// Builds `mutant` alone, as the rebuild engine does, and runs both on `input`.
    pub fn duel(&self, mutant: &Mutant, input: &CaseInput) -> Result<Duel> {
        let path = &mutant.source.path;
        if !std::fs::read(self.workspace.kept_tree("plain").join(path)).is_ok_and(|now| now == mutant.source.text) {
            let failure = Failure::usage(format!("{path} has changed since this mutant was generated"));
            return Err(failure.help("run `sievert mutant run` to generate the mutants again").into());
        }
        let mut duels = self.for_each(1, |_, worker| {
            let profile = self.profile(worker, input, RUNS)?.map_err(|reason| refused(&reason))?;
            let anomalous = Failure::usage(format!("{} does not compile", mutant.id)).help("try another mutant");
            let ran_short = Failure::usage(format!("the build of {} ran out of time or memory", mutant.id))
                .help("try again when the machine is less busy");
            match worker.ask(&self.build(path, mutant.mutated_text()))? {
                BuildEnd::Built => {}
                BuildEnd::Rejected => return Err(anomalous.into()),
                BuildEnd::RanShort => return Err(ran_short.into()),
            }
            let original = behaviour(&profile);
            let cause = match worker.ask(&Request::RunAlone { profile, build_limits: self.build_limits() })? {
                Alone::Judged(outcome) => outcome.cause(),
                Alone::Anomalous => return Err(anomalous.into()),
                Alone::RanShort => return Err(ran_short.into()),
            };
            let seen = match cause {
                None | Some(Cause::Output | Cause::Exit) => self.profile(worker, input, 1)?.ok(),
                Some(_) => None,
            };
            let cause = cause.map(|cause| if cause == Cause::Crash && mutant.is_trap() { Cause::Trap } else { cause });
            Ok(Duel { original, mutant: seen.map(|profile| behaviour(&profile)), cause })
        })?;
        Ok(duels.remove(0))
    }

    /// Sets up a spare copy on which a tester can run the original. The next build or run replaces it.
    pub fn stage(&self, input: &CaseInput) -> Result<Invocation> {
        let (home, tree) = (self.workspace.home(), self.workspace.tree());
        files::remove(home)?;
        files::copy_tree(&self.workspace.kept("plain"), home, None)?;
        for (path, bytes) in input.files.iter().map(|(path, bytes)| (tree.join(path), bytes)) {
            files::put(&path, bytes)?;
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

fn locate(named: &str, workspace: &Workspace, plain: &Plain) -> Result<String, Failure> {
    let program = Path::new(named).strip_prefix(&workspace.root).unwrap_or(named.as_ref()).display().to_string();
    let program = if program.contains('/') { program } else { format!("./{program}") };
    if workspace.kept_tree("plain").join(&program).is_file() {
        return Ok(program);
    }
    let outputs = plain.compiles.iter().filter(|compile| compile.links()).filter_map(|compile| compile.output.as_ref());
    let made: Vec<PathBuf> =
        outputs.filter_map(|path| Some(path.strip_prefix(workspace.tree()).ok()?.into())).collect();
    let mut failure = Failure::usage(format!("the build does not make the program {named}"));
    failure.details.extend(made.iter().take(10).map(|path| format!("it makes {}", path.display())));
    Err(failure.help("give --program the path of what --build makes, from the project's root"))
}

fn behaviour(profile: &Profile) -> Behaviour {
    let expected = profile.expected.clone().expect("a case that passes has shown what to expect");
    let [stdout, stderr] = expected.output;
    Behaviour { status: expected.status, stdout, stderr, files: expected.files, time: profile.cost }
}

fn explain(evidence: &Evidence) -> String {
    match evidence.end {
        End::Signalled(_) => format!("the original crashes ({})", evidence.end),
        End::Stopped(Cause::Timeout) => "the original hangs (it did not end within 20 s)".to_owned(),
        End::Stopped(_) => format!("the original was {}", evidence.end),
        End::Exited(_) => format!("the original fails: {}", String::from_utf8_lossy(&evidence.output).trim_end()),
    }
}
