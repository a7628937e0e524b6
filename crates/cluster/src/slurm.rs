//! Shards as a Slurm job array. A task has succeeded only if its part's file is there, since a cluster need not keep
//! accounts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_project::workspace::shown;
use sievert_sys::{files, interrupt};

/// How often a part is submitted before the run gives up.
const ATTEMPTS: usize = 3;
/// How long to wait between two looks into the folder for finished parts.
const FOLDER_POLL: Duration = Duration::from_millis(200);
/// The controller serves the whole cluster, so it is asked less and less often: after a tenth of the run's age, kept
/// between the next two limits.
const POLLS_PER_AGE: u32 = 10;
const FASTEST_POLL: Duration = Duration::from_secs(1);
const SLOWEST_POLL: Duration = Duration::from_secs(30);
/// How many of the last lines of a task's output an error shows.
const SHOWN_LOG_LINES: usize = 10;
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

/// The jobs that run the parts, one task for each. Dropping it cancels whatever is still queued or running.
pub struct Array<'a> {
    pub exchange: &'a Exchange,
    /// The user's flags for `sbatch`.
    flags: &'a [String],
    /// All its jobs have this name, by which `squeue` finds them.
    name: String,
    /// The id of each job that has been submitted.
    jobs: Vec<String>,
    /// The flag that names the cluster which took them, if `sbatch` was told of several.
    cluster: Option<String>,
}

/// What a running array knows of its parts, by their numbers.
struct PendingParts {
    /// For each part that has not arrived, how often it has been submitted.
    attempts: BTreeMap<u32, usize>,
    /// The parts whose tasks were not in the queue when it was last seen, for the first time.
    missed_once: BTreeSet<u32>,
}

impl PendingParts {
    fn new(count: u32) -> Self {
        Self { attempts: (1..=count).map(|number| (number, 1)).collect(), missed_once: BTreeSet::new() }
    }

    fn numbers(&self) -> Vec<u32> {
        self.attempts.keys().copied().collect()
    }

    /// Notes which tasks are in the queue, and returns the parts that are lost. A file can take a while to show on
    /// another machine, so a part is lost only when its task is missed twice in a row.
    fn find_lost(&mut self, queued: &BTreeSet<u32>) -> Vec<u32> {
        let missed_before = std::mem::take(&mut self.missed_once);
        let mut lost = Vec::new();
        for &number in self.attempts.keys().filter(|number| !queued.contains(number)) {
            if missed_before.contains(&number) {
                lost.push(number);
            } else {
                self.missed_once.insert(number);
            }
        }
        lost
    }
}

/// Decides when the controller is asked for the queue, and how long its silence is borne.
struct QueueWatch {
    started: Instant,
    last_asked: Instant,
    /// How many questions in a row it has failed to answer.
    silences: usize,
}

impl QueueWatch {
    fn new() -> Self {
        Self { started: Instant::now(), last_asked: Instant::now(), silences: 0 }
    }

    /// The numbers of the tasks in the queue. `None` if it is too soon to ask, or the controller did not answer.
    fn poll(&mut self, array: &Array) -> Result<Option<BTreeSet<u32>>, Failure> {
        let interval = (self.started.elapsed() / POLLS_PER_AGE).clamp(FASTEST_POLL, SLOWEST_POLL);
        if self.last_asked.elapsed() < interval {
            return Ok(None);
        }
        self.last_asked = Instant::now();
        match array.queued() {
            Ok(queued) => {
                self.silences = 0;
                Ok(Some(queued))
            }
            Err(failure) => {
                self.silences += 1;
                if self.silences < MOST_SILENCES { Ok(None) } else { Err(failure) }
            }
        }
    }
}

/// Runs one of Slurm's programs in `folder`, and returns what it prints.
fn slurm(program: &str, arguments: &[String], folder: &Path) -> Result<String, Failure> {
    // It gets a process group of its own, so that Ctrl-C cannot cut `sbatch` off before it has named its job.
    let output = Command::new(program).args(arguments).current_dir(folder).process_group(0).output();
    let output = output.map_err(|error| {
        Failure::usage(format!("cannot run `{program}`: {error}")).help("run this on a login node of the cluster")
    })?;
    if !output.status.success() {
        return Err(Failure::usage(format!("`{program}` failed"))
            .detail(String::from_utf8_lossy(&output.stderr).trim_end())
            .help("give what your cluster needs with --sbatch, as in --sbatch=--partition=short"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Writes ascending numbers as `--array` takes them, such as `1-3,7-7`.
fn as_ranges(numbers: &[u32]) -> String {
    let runs = numbers.chunk_by(|number, next| number + 1 == *next);
    let ranges: Vec<String> = runs.map(|run| format!("{}-{}", run[0], run[run.len() - 1])).collect();
    ranges.join(",")
}

/// Fails at once on a machine that cannot submit jobs.
pub fn check() -> Result<(), Failure> {
    slurm("sbatch", &["--version".into()], Path::new("."))?;
    Ok(())
}

impl<'a> Array<'a> {
    /// Each task runs `command`, with its number as one more argument.
    pub fn new(exchange: &'a Exchange, command: &[String], flags: &'a [String]) -> Result<Self> {
        let command = shlex::try_join(command.iter().map(String::as_str))?;
        fs::write(exchange.0.join("task.sh"), format!("#!/bin/sh\nexec {command} \"$SLURM_ARRAY_TASK_ID\"\n"))?;
        let name = format!("sievert-{}", exchange.0.file_name().unwrap_or_default().display());
        Ok(Self { exchange, flags, name, jobs: Vec::new(), cluster: None })
    }

    /// Submits one job with a task for each of `numbers`, and returns the job's id.
    fn submit(&mut self, numbers: &[u32]) -> Result<String> {
        let mut arguments = self.flags.to_vec();
        arguments.extend(["--parsable", "--output=%a.log", "--open-mode=append"].map(String::from));
        arguments.push(format!("--job-name={}", self.name));
        arguments.push(format!("--array={}", as_ranges(numbers)));
        arguments.push("task.sh".to_owned());
        arguments.extend(self.cluster.clone());
        let answer = slurm("sbatch", &arguments, &self.exchange.0)?;

        // The last line is `JOB`, or `JOB;CLUSTER`.
        let mut fields = answer.trim().lines().last().unwrap_or_default().split(';');
        let job = fields.next().unwrap_or_default().to_owned();
        self.cluster = fields.next().map(|name| format!("--clusters={name}"));
        self.jobs.push(job.clone());
        Ok(job)
    }

    /// The numbers of the tasks that are waiting or running.
    fn queued(&self) -> Result<BTreeSet<u32>, Failure> {
        let mut arguments = ["--noheader", "--all", "--array", "--format=%K"].map(String::from).to_vec();
        arguments.push(format!("--name={}", self.name));
        arguments.extend(self.cluster.clone());
        let answer = slurm("squeue", &arguments, &self.exchange.0)?;
        // With `--clusters`, the answer also has a heading, whose words are no numbers.
        Ok(answer.split_whitespace().filter_map(|word| word.parse().ok()).collect())
    }

    /// Says that a part has met `fate`, and shows the end of its task's output.
    fn failure(&self, number: u32, fate: &str) -> Failure {
        let log = self.exchange.log(number);
        // A task that never started has no log.
        let output = fs::read(&log).unwrap_or_default();
        let output = String::from_utf8_lossy(&output);
        let lines: Vec<&str> = output.lines().collect();
        let last_lines = &lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..];
        let quoted: String = last_lines.iter().map(|line| format!("| {line}\n")).collect();
        Failure::usage(format!("part {number} {fate}"))
            .detail(format!("its output is in {}", shown(&log)))
            .detail(quoted)
    }

    /// Runs `count` parts, and calls `take` with each part's file as it arrives.
    pub fn run(mut self, count: u32, events: Events, mut take: impl FnMut(&Path) -> Result<()>) -> Result<()> {
        let mut pending = PendingParts::new(count);
        let job = self.submit(&pending.numbers())?;
        events(Event::Stage(format!("Running {count} parts as Slurm job {job}")));
        let total = count as usize;
        let mut watch = QueueWatch::new();
        loop {
            self.take_arrivals(&mut pending, &mut take)?;
            events(Event::Progress { done: total - pending.attempts.len(), total });
            if pending.attempts.is_empty() {
                return Ok(());
            }
            std::thread::sleep(FOLDER_POLL);
            interrupt::check()?;
            if let Some(queued) = watch.poll(&self)? {
                self.resubmit_lost(&mut pending, &queued, events)?;
            }
        }
    }

    /// Hands over and removes the file of each part that has finished. Fails if a task has left a refusal.
    fn take_arrivals(&self, pending: &mut PendingParts, take: &mut impl FnMut(&Path) -> Result<()>) -> Result<()> {
        // An entry that cannot be read now is looked for again in the next round.
        let present: BTreeSet<PathBuf> = fs::read_dir(&self.exchange.0)?.flatten().map(|entry| entry.path()).collect();
        for number in pending.numbers() {
            let part = self.exchange.part(number);
            let refusal = self.exchange.refusal(number);
            if present.contains(&part) {
                take(&part)?;
                files::remove(&part)?;
                pending.attempts.remove(&number);
            } else if present.contains(&refusal) {
                let mut failure = self.failure(number, "failed");
                // The refusal holds the kind of the task's failure, which decides the exit status.
                if let Ok(kind) = serde_json::from_slice(&fs::read(&refusal)?) {
                    failure.kind = kind;
                }
                return Err(failure.help("the parts that have finished are kept").into());
            }
        }
        Ok(())
    }

    fn resubmit_lost(&mut self, pending: &mut PendingParts, queued: &BTreeSet<u32>, events: Events) -> Result<()> {
        let lost = pending.find_lost(queued);
        for &number in &lost {
            let attempts = pending.attempts.entry(number).or_default();
            if *attempts >= ATTEMPTS {
                let help = "give tasks more, as in --sbatch=--time=4:00:00; the parts that have finished are kept";
                return Err(self.failure(number, &format!("was lost {ATTEMPTS} times")).help(help).into());
            }
            *attempts += 1;
            events(Event::Warning(format!("part {number} was lost, and is submitted again")));
        }
        if !lost.is_empty() {
            self.submit(&lost)?;
        }
        Ok(())
    }
}

impl Drop for Array<'_> {
    fn drop(&mut self) {
        if self.jobs.is_empty() {
            return;
        }
        let arguments = [self.cluster.as_slice(), &self.jobs].concat();
        // `scancel` fails for jobs that have already ended, which is the usual case and no fault.
        let _ = slurm("scancel", &arguments, &self.exchange.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_numbers_make_one_range() {
        assert_eq!(as_ranges(&[1, 2, 3, 7, 9, 10]), "1-3,7-7,9-10");
    }

    #[test]
    fn a_part_is_lost_only_when_it_is_missed_twice_in_a_row() {
        let mut pending = PendingParts::new(3);
        assert!(pending.find_lost(&BTreeSet::from([1])).is_empty());
        assert_eq!(pending.find_lost(&BTreeSet::from([1, 3])), [2]);
        assert!(pending.find_lost(&BTreeSet::from([1])).is_empty());
    }
}
