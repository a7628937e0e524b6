//! Shards as a Slurm job array. A task has succeeded only if its part's file is there, since a cluster need not keep
//! accounts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::model::event::{Event, Events};
use crate::model::failure::Failure;
use crate::process::{files, interrupt};
use crate::project::workspace::shown;

/// How often a part is submitted before the run gives up.
const ATTEMPTS: usize = 3;
/// The controller serves the whole cluster, so it is asked less and less often, down to this.
const SLOWEST_POLL: Duration = Duration::from_secs(30);
/// How many questions in a row the controller may fail to answer.
const MOST_SILENCES: usize = 10;

/// The folder, on a file system that every node sees, in which a run's files are.
pub struct Exchange(pub PathBuf);

impl Exchange {
    /// The test session that every task starts from.
    pub fn order(&self) -> PathBuf {
        self.0.join("order.sievert")
    }

    pub fn part(&self, number: u32) -> PathBuf {
        self.0.join(format!("{number}.part"))
    }

    /// A task that leaves this has met a fault that another try would meet too.
    pub fn refusal(&self, number: u32) -> PathBuf {
        self.0.join(format!("{number}.refused"))
    }

    fn log(&self, number: u32) -> PathBuf {
        self.0.join(format!("{number}.log"))
    }
}

/// Dropping it cancels whatever is still queued or running.
pub struct Array<'a> {
    pub exchange: &'a Exchange,
    /// The user's flags for `sbatch`.
    flags: &'a [String],
    name: String,
    jobs: Vec<String>,
    /// The flag that names the cluster which took them, if `sbatch` was told of several.
    cluster: Option<String>,
}

/// In a process group of its own, so that Ctrl-C cannot cut `sbatch` off before it has named its job.
fn slurm(program: &str, arguments: &[String], folder: &Path) -> Result<String, Failure> {
    match Command::new(program).args(arguments).current_dir(folder).process_group(0).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Ok(output) => Err(Failure::usage(format!("`{program}` failed"))
            .detail(String::from_utf8_lossy(&output.stderr).trim_end())
            .help("give what your cluster needs with --sbatch, as in --sbatch=--partition=short")),
        Err(error) => {
            Err(Failure::usage(format!("cannot run `{program}`: {error}"))
                .help("run this on a login node of the cluster"))
        }
    }
}

/// Fails at once on a machine that is no cluster's.
pub fn check() -> Result<(), Failure> {
    slurm("sbatch", &["--version".into()], ".".as_ref()).map(drop)
}

impl<'a> Array<'a> {
    /// Each task runs `command`, with its number as one more argument.
    pub fn new(exchange: &'a Exchange, command: &[String], flags: &'a [String]) -> Result<Self> {
        let command = shlex::try_join(command.iter().map(String::as_str))?;
        fs::write(exchange.0.join("task.sh"), format!("#!/bin/sh\nexec {command} \"$SLURM_ARRAY_TASK_ID\"\n"))?;
        let name = format!("sievert-{}", exchange.0.file_name().unwrap_or_default().display());
        Ok(Self { exchange, flags, name, jobs: Vec::new(), cluster: None })
    }

    fn submit(&mut self, numbers: &[u32]) -> Result<&str> {
        let ranges = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| format!("{}-{}", run[0], run[run.len() - 1]));
        let (name, array) =
            (format!("--job-name={}", self.name), format!("--array={}", ranges.collect::<Vec<_>>().join(",")));
        let ours = ["--parsable", "--output=%a.log", "--open-mode=append", &name, &array, "task.sh"].map(String::from);
        let answer = slurm("sbatch", &[self.flags, &ours, self.cluster.as_slice()].concat(), &self.exchange.0)?;
        let mut fields = answer.trim().lines().last().unwrap_or_default().split(';');
        self.jobs.extend(fields.next().map(str::to_owned));
        self.cluster = fields.next().map(|name| format!("--clusters={name}"));
        Ok(&self.jobs[self.jobs.len() - 1])
    }

    fn queued(&self) -> Result<BTreeSet<u32>, Failure> {
        let arguments =
            ["--noheader", "--all", "--array", "--format=%K", &format!("--name={}", self.name)].map(String::from);
        Ok(slurm("squeue", &[&arguments, self.cluster.as_slice()].concat(), &self.exchange.0)?
            .split_whitespace()
            .flat_map(str::parse)
            .collect())
    }

    fn failure(&self, number: u32, what: &str) -> Failure {
        let log = self.exchange.log(number);
        let text = String::from_utf8_lossy(&fs::read(&log).unwrap_or_default()).into_owned();
        let last: Vec<&str> = text.lines().rev().take(10).collect();
        let last: String = last.iter().rev().map(|line| format!("| {line}\n")).collect();
        Failure::usage(format!("part {number} {what}")).detail(format!("its output is in {}", shown(&log))).detail(last)
    }

    /// Calls `take` with each part's file as it arrives.
    pub fn run(mut self, count: u32, events: Events, mut take: impl FnMut(&Path) -> Result<()>) -> Result<()> {
        let mut attempts: BTreeMap<u32, usize> = (1..=count).map(|number| (number, 1)).collect();
        let job = self.submit(&attempts.keys().copied().collect::<Vec<_>>())?;
        events(Event::Stage(format!("Running {count} parts as Slurm job {job}")));
        let (started, mut asked, mut absent, mut silences) = (Instant::now(), Instant::now(), BTreeSet::new(), 0);
        loop {
            let present: BTreeSet<PathBuf> =
                fs::read_dir(&self.exchange.0)?.flatten().map(|entry| entry.path()).collect();
            for number in attempts.keys().copied().collect::<Vec<_>>() {
                if present.contains(&self.exchange.part(number)) {
                    take(&self.exchange.part(number))?;
                    files::remove(&self.exchange.part(number))?;
                    attempts.remove(&number);
                } else if present.contains(&self.exchange.refusal(number)) {
                    let mut failure = self.failure(number, "failed");
                    failure.kind =
                        serde_json::from_slice(&fs::read(self.exchange.refusal(number))?).unwrap_or(failure.kind);
                    return Err(failure.help("the parts that have finished are kept").into());
                }
            }
            events(Event::Progress { done: count as usize - attempts.len(), total: count as usize });
            if attempts.is_empty() {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(200));
            interrupt::check()?;
            if asked.elapsed() < (started.elapsed() / 10).clamp(Duration::from_secs(1), SLOWEST_POLL) {
                continue;
            }
            asked = Instant::now();
            silences += 1;
            let queued = match self.queued() {
                Err(_) if silences < MOST_SILENCES => continue,
                queued => queued?,
            };
            // A file can take a while to show on another machine, so a task is lost only when it is missed twice.
            let gone = attempts.keys().copied().filter(|number| !queued.contains(number));
            let (lost, once): (Vec<u32>, Vec<u32>) = gone.partition(|number| absent.contains(number));
            (absent, silences) = (once.into_iter().collect(), 0);
            for number in &lost {
                if *attempts.entry(*number).and_modify(|attempts| *attempts += 1).or_default() > ATTEMPTS {
                    let help = "give tasks more, as in --sbatch=--time=4:00:00; the parts that have finished are kept";
                    return Err(self.failure(*number, &format!("was lost {ATTEMPTS} times")).help(help).into());
                }
                events(Event::Warning(format!("part {number} was lost, and is submitted again")));
            }
            if !lost.is_empty() {
                self.submit(&lost)?;
            }
        }
    }
}

impl Drop for Array<'_> {
    fn drop(&mut self) {
        // Jobs that have ended make it fail, which is no news.
        let _ = (!self.jobs.is_empty())
            .then(|| slurm("scancel", &[self.cluster.as_slice(), &self.jobs].concat(), &self.exchange.0));
    }
}
