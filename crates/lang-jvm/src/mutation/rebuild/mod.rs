//! The rebuild engine for Maven and Gradle, which defines a verdict: apply the edit, and run the project's own command.

mod outcome;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_model::session::Standing;
use sievert_model::verdict::{Cause, Outcome};
use sievert_model::wording::counted;
use sievert_mutate::baseline::{self, Expectations, FailedTest};
use sievert_mutate::crew::{Crew, Job};
use sievert_mutate::engine::{Bottleneck, Engine, Estimate};
use sievert_mutate::rebuild::warn_of_unjudged;
use sievert_mutate::worker::TestWorker;
use sievert_mutate::worker::direct::DirectRequest;
use sievert_mutate::worker::protocol::FailedRun;
use sievert_project::builder::{self, Built};
use sievert_project::workspace::FIRST_RUN;
use sievert_sys::run::{End, Finished, Limits};

use super::build::command::HookedCommand;
use super::project::JavaProject;

/// What a run may use beyond a multiple of the original's. Most of that is the build, so the multiple is this share of
/// the timeout factor.
const SHARE_OF_FACTOR: f64 = 0.3;
const SPARE_TIME: Duration = Duration::from_secs(3);
const SPARE_MEMORY: u64 = 1 << 30;
const SPARE_OUTPUT: usize = 4 << 20;

pub struct CommandEngine<'a> {
    judge: Judge<'a>,
    /// The numbers of the pending mutants that it does not take on.
    left_to_others: HashSet<usize>,
    /// The unmutated run, once there has been one.
    original: Option<Finished>,
}

struct Judge<'a> {
    job: &'a Job<'a>,
    project: &'a JavaProject,
    /// By test: the name of its class.
    names: Vec<&'a str>,
}

/// One run of the command.
struct CommandRun {
    finished: Finished,
    /// By test: its methods that have failed.
    failed: BTreeMap<usize, Vec<String>>,
}

/// Fails unless the project's own command passes. A test that fails only once is set aside.
pub fn check_original(job: &Job, project: &JavaProject) -> Result<()> {
    Judge::new(job, project).run_original(None).map(drop)
}

impl<'a> CommandEngine<'a> {
    pub fn new(job: &'a Job, project: &'a JavaProject, left_to_others: HashSet<usize>) -> Self {
        Self { judge: Judge::new(job, project), left_to_others, original: None }
    }

    fn pending(&self) -> Vec<usize> {
        self.judge.job.ledger().pending().filter(|mutant| !self.left_to_others.contains(mutant)).collect()
    }

    fn limits(&self) -> Limits {
        let Some(original) = &self.original else { return FIRST_RUN };
        let factor = (self.judge.job.execution.timeout_factor() * SHARE_OF_FACTOR).max(2.0);
        let time = SPARE_TIME.saturating_add(original.cpu.max(original.wall).mul_f64(factor));
        let output = SPARE_OUTPUT + 10 * original.output[0].len();
        Limits { cpu: time, idle: time, memory: SPARE_MEMORY + 2 * original.memory, output, ..Limits::NONE }
    }
}

impl Engine for CommandEngine<'_> {
    fn calibrate(&mut self, _: &Expectations, _: &BTreeSet<PathBuf>) -> Result<Vec<FailedTest>> {
        // A source is saved anew, so that this run compiles as much as a mutant's does.
        let saved = self.pending().first().map(|number| self.judge.job.ledger().mutant(*number).clone());
        self.original = Some(self.judge.run_original(saved.as_ref())?);
        Ok(Vec::new())
    }

    fn estimate(&self) -> Estimate {
        let mutants = self.pending().len();
        let each = self.original.as_ref().map_or(Duration::ZERO, |original| original.cpu);
        Estimate {
            time: each * mutants as u32 / self.judge.job.workspace.jobs as u32,
            cause: Some(Bottleneck::Builds { mutants }),
        }
    }

    fn run(&mut self) -> Result<()> {
        let job = self.judge.job;
        let due = self.pending();
        if due.is_empty() {
            return Ok(());
        }
        (job.events)(Event::Stage(format!("Building and running {} one by one", counted(due.len(), "mutant"))));
        let limits = self.limits();
        let are_judged = Crew::on_plain_build(job, due.len())?
            .map(job, &due, |worker, number| self.judge.examine(worker, *number, limits))?;
        let unjudged: Vec<usize> =
            due.iter().zip(are_judged).filter(|(_, is_judged)| !is_judged).map(|(number, _)| *number).collect();
        warn_of_unjudged(job, &unjudged);

        // A test that has killed must still pass without a mutant.
        if due.iter().any(|mutant| job.ledger().session.killers(*mutant).next().is_some()) {
            let again =
                self.judge.run(&mut Crew::on_plain_build(job, 1)?.into_worker(), None, &BTreeSet::new(), FIRST_RUN)?;
            for test in again.failed.keys() {
                baseline::set_flaky(job, *test, &self.judge.as_failed(&again))?;
            }
        }
        Ok(())
    }
}

impl<'a> Judge<'a> {
    fn new(job: &'a Job, project: &'a JavaProject) -> Self {
        Self { job, project, names: project.description.test_classes() }
    }

    fn is_usable(&self, test: usize) -> bool {
        self.job.ledger().session.tests[test].standing == Standing::Usable
    }

    /// With `saved`, its source is written again as it is.
    fn run_original(&self, saved: Option<&Mutant>) -> Result<Finished> {
        let job = self.job;
        (job.events)(Event::Stage(format!("Running the tests unmutated, by `{}`", job.workspace.tool_command())));
        let mut worker = Crew::on_plain_build(job, 1)?.into_worker();
        let edit = || saved.map(|mutant| (mutant.source.path.as_str(), mutant.source.text.clone()));
        let mut earlier: Option<CommandRun> = None;
        loop {
            let run = self.run(&mut worker, edit(), &BTreeSet::new(), FIRST_RUN)?;
            if let Some(earlier) = &earlier {
                let fails_again = |test: &&usize| run.failed.contains_key(test);
                let failed: Vec<FailedTest> = earlier
                    .failed
                    .keys()
                    .filter(fails_again)
                    .map(|test| FailedTest { test: *test, run: self.as_failed(&run) })
                    .collect();
                if let Some((first, others)) = failed.split_first() {
                    let methods = &run.failed[&first.test];
                    let mut failure = baseline::failure(job, first, others)?;
                    failure.details.splice(..0, methods.first().map(|method| format!("its method `{method}` fails")));
                    return Err(failure.into());
                }
                for test in earlier.failed.keys() {
                    baseline::set_flaky(job, *test, &self.as_failed(earlier))?;
                }
            }
            if run.finished.end == End::Exited(0) {
                return Ok(run.finished);
            }
            if run.failed.is_empty() {
                return Err(Failure::baseline("the project builds once, but its command fails without the network")
                    .detail(builder::excerpt(&String::from_utf8_lossy(&run.finished.output[0])))
                    .help("make the command pass with --offline, or give another with --test CMD")
                    .into());
            }
            earlier = Some(run);
        }
    }

    fn as_failed(&self, run: &CommandRun) -> FailedRun {
        FailedRun {
            command: self.job.workspace.tool_command().into(),
            end: run.finished.end,
            output: run.finished.output.concat(),
        }
    }

    /// Returns false if the build has run out of time or memory, which leaves the mutant pending.
    fn examine(&self, worker: &mut TestWorker, number: usize, limits: Limits) -> Result<bool> {
        let job = self.job;
        let mutant = job.ledger().mutant(number).clone();
        while job.ledger().is_pending(number) {
            // Nothing watches which methods it enters.
            job.ledger().enter_strays(number, None);
            // A failure may keep later tests from running, so in research mode the killers make way.
            let has_killed = |test: &usize| job.ledger().session.tests[*test].column.get(number).cause().is_some();
            let killers = (0..self.names.len()).filter(has_killed).collect();
            let run = self.run(worker, Some((&mutant.source.path, mutant.mutated_text())), &killers, limits)?;
            let cause = match run.finished.end {
                End::Exited(0) => {
                    for test in 0..self.names.len() {
                        job.ledger().enter(test, number, Outcome::Passed);
                    }
                    break;
                }
                end if run.failed.is_empty() && end.is_forced() => return Ok(false),
                _ if run.failed.is_empty() => {
                    job.ledger().mark_anomalous(number);
                    break;
                }
                End::Stopped(cause) => cause,
                _ => Cause::Exit,
            };
            for (test, methods) in &run.failed {
                let parts: Vec<String> =
                    methods.iter().map(|method| format!("{}#{method}", self.names[*test])).collect();
                job.ledger().overrule(*test, number, Outcome::Killed(job.languages.name_cause(&mutant, cause)), &parts);
            }
        }
        Ok(true)
    }

    /// Runs the usable tests but for those `left_out`, with a path's text as `edit` has it.
    fn run(
        &self,
        worker: &mut TestWorker,
        edit: Option<(&str, Vec<u8>)>,
        left_out: &BTreeSet<usize>,
        limits: Limits,
    ) -> Result<CommandRun> {
        let workspace = self.job.workspace;
        let running: Vec<usize> =
            (0..self.names.len()).filter(|test| self.is_usable(*test) && !left_out.contains(test)).collect();
        let is_running = |name: &&&str| running.iter().any(|test| self.names[*test] == **name);
        let resting: String =
            self.names.iter().filter(|name| !is_running(name)).map(|name| format!("{name}\n")).collect();

        let command = HookedCommand::new(workspace, &self.project.jars);
        let mut files = vec![(command.orders.join("left-out"), resting.into_bytes())];
        files.extend(edit.map(|(path, text)| (workspace.tree().join(path), text)));
        worker.direct::<()>(DirectRequest::Write { files })?;
        let built: Built = worker.direct(DirectRequest::Run { invocation: command.to_judge(), limits })?;

        let mut failed: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        let output = built.text();
        let folders = if built.succeeded() { Vec::new() } else { outcome::report_folders(&output) };
        for folder in &folders {
            let reports: Vec<(String, String)> =
                worker.direct(DirectRequest::Read { folder: folder.clone(), ending: ".xml".into() })?;
            for (file, xml) in reports.iter().filter(|(file, _)| file.starts_with("TEST-")) {
                let of_file = file.trim_start_matches("TEST-").trim_end_matches(".xml");
                for (class, methods) in outcome::failures_in(xml) {
                    let test = self.test_of(&class, folder, &running).or(self.test_of(of_file, folder, &running));
                    if let Some(test) = test {
                        failed.entry(test).or_default().extend(methods);
                    }
                }
            }
        }
        // A JVM that has crashed or was stopped leaves no report of the class that was running.
        if let Some(folder) = folders.last().filter(|_| failed.is_empty() && !outcome::has_failed_build(&output)) {
            let latest =
                outcome::started_classes(&output).into_iter().find_map(|class| self.test_of(class, folder, &running));
            failed.extend(latest.or(running.first().copied()).map(|test| (test, Vec::new())));
        }
        Ok(CommandRun { finished: built.finished, failed })
    }

    /// The test among `running` that holds a class. Of several, it is that of the module nearest to the `reports`.
    fn test_of(&self, class: &str, reports: &Path, running: &[usize]) -> Option<usize> {
        let description = &self.project.description;
        let nearness = |test: usize| {
            let launch = (0..description.launches.len()).rfind(|launch| description.first_test_of(*launch) <= test);
            launch.map(|launch| {
                description.launches[launch].folder.iter().zip(reports).take_while(|(a, b)| a == b).count()
            })
        };
        let holds = |test: &usize| {
            class.strip_prefix(self.names[*test]).is_some_and(|rest| rest.is_empty() || rest.starts_with('$'))
        };
        running.iter().copied().filter(holds).max_by_key(|test| (self.names[*test].len(), nearness(*test)))
    }
}
