//! The workers of one build, each driven by a thread, while the calling thread saves results and reports progress.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use sievert_model::event::{Event, Events};
use sievert_model::options::Execution;
use sievert_model::test::Test;
use sievert_project::workspace::{Plain, Workspace};
use sievert_store::Store;
use sievert_sys::interrupt;

use crate::language::Languages;
use crate::ledger::Ledger;
use crate::worker::TestWorker;
use crate::worker::protocol::{SchemataFacts, WorkerRequest};

const SAVE_EVERY: Duration = Duration::from_millis(400);

/// What every engine works with.
pub struct Job<'a> {
    pub workspace: &'a Workspace,
    pub plain: &'a Plain,
    pub languages: &'a Languages,
    pub execution: &'a Execution,
    /// Whether other runs take the rest of the mutants.
    pub is_shard: bool,
    /// In the order of the test session's.
    pub tests: &'a [Test],
    pub(crate) ledger: Mutex<Ledger>,
    pub(crate) store: Mutex<Store>,
    pub events: Events<'a>,
}

impl Job<'_> {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("no thread panicked")
    }

    pub(crate) fn into_ledger(self) -> Ledger {
        self.ledger.into_inner().expect("no thread panicked")
    }

    fn save(&self) -> Result<()> {
        self.ledger().save(&mut self.store.lock().expect("no thread panicked"))
    }
}

pub struct Crew {
    workers: Vec<TestWorker>,
}

/// Tells the threads of a crew that one of them has failed, or that the user has pressed Ctrl-C.
pub struct Stop(AtomicBool);

impl Stop {
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed) || interrupt::requested()
    }
}

impl Crew {
    /// At most `size` workers on the project's own build.
    pub fn on_plain_build(job: &Job, size: usize) -> Result<Self> {
        job.workspace.complete_plain(job.plain, job.events)?;
        Self::without_mutants(job, "plain", size)
    }

    /// At most `size` workers on the kept build called `build`, in which none of its mutants can be switched on.
    pub(crate) fn without_mutants(job: &Job, build: &str, size: usize) -> Result<Self> {
        let prepare = WorkerRequest::Prepare { execution: job.execution.clone(), schemata: None };
        Self::start(job, build, size, &prepare)
    }

    /// At most `size` workers on the kept build called `build`.
    pub fn on_schemata(job: &Job, build: &str, size: usize, schemata: SchemataFacts) -> Result<Self> {
        let prepare = WorkerRequest::Prepare { execution: job.execution.clone(), schemata: Some(schemata) };
        Self::start(job, build, size, &prepare)
    }

    fn start(job: &Job, build: &str, size: usize, prepare: &WorkerRequest) -> Result<Self> {
        let start_worker = |index| -> Result<TestWorker> {
            let mut worker = TestWorker::start(&job.workspace.worker_config(build, index))?;
            worker.ask::<()>(prepare)?;
            Ok(worker)
        };
        let indices = 0..size.clamp(1, job.workspace.jobs);
        let workers = thread::scope(|scope| {
            let threads: Vec<_> = indices.map(|index| scope.spawn(move || start_worker(index))).collect();
            threads.into_iter().map(|thread| thread.join().expect("no thread panicked")).collect::<Result<_>>()
        })?;
        Ok(Self { workers })
    }

    /// For work that must be done with nothing else running.
    pub fn into_worker(mut self) -> TestWorker {
        self.workers.swap_remove(0)
    }

    pub fn size(&self) -> usize {
        self.workers.len()
    }

    /// Calls `work` for each item, on whichever worker is free. The results are in the order of the items.
    pub fn map<I: Sync, T: Send + Sync>(
        &mut self,
        job: &Job,
        items: &[I],
        work: impl Fn(&mut TestWorker, &I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let done = AtomicUsize::new(0);
        let left = || items.len() - done.load(Ordering::Relaxed);
        self.map_showing(job, items, items.len(), left, |worker, item, _| {
            let result = work(worker, item);
            done.fetch_add(1, Ordering::Relaxed);
            result
        })
    }

    /// As `map`, for work whose progress is not counted in items: `left` says how much of `total` remains.
    pub fn map_showing<I: Sync, T: Send + Sync>(
        &mut self,
        job: &Job,
        items: &[I],
        total: usize,
        left: impl Fn() -> usize,
        work: impl Fn(&mut TestWorker, &I, &Stop) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let next = AtomicUsize::new(0);
        let results: Vec<OnceLock<T>> = items.iter().map(|_| OnceLock::new()).collect();
        self.work(job, total, left, |worker, stop| {
            while !stop.is_set() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { break };
                let result = work(worker, item, stop)?;
                results[index].get_or_init(|| result);
            }
            Ok(())
        })?;
        Ok(results.into_iter().map(|result| result.into_inner().expect("a crew that stops early fails")).collect())
    }

    /// Runs `work` once for each worker, all at the same time. `left` says how much of `total` remains.
    pub fn work(
        &mut self,
        job: &Job,
        total: usize,
        left: impl Fn() -> usize,
        work: impl Fn(&mut TestWorker, &Stop) -> Result<()> + Sync,
    ) -> Result<()> {
        let stop = Stop(AtomicBool::new(false));
        let (sender, results) = mpsc::channel();
        let result = thread::scope(|scope| {
            let work = &work;
            let stop = &stop;
            for worker in &mut self.workers {
                let sender = sender.clone();
                scope.spawn(move || sender.send(work(worker, stop)));
            }
            drop(sender);
            // The first error is kept, and makes the other threads stop.
            let mut result = Ok(());
            loop {
                job.ledger().look_at_the_clock();
                (job.events)(Event::Progress { done: total.saturating_sub(left()), total });
                match results.recv_timeout(SAVE_EVERY) {
                    Ok(finished) => result = result.and(finished),
                    Err(mpsc::RecvTimeoutError::Timeout) => result = result.and(job.save()),
                    Err(mpsc::RecvTimeoutError::Disconnected) => return result,
                }
                stop.0.store(result.is_err(), Ordering::Relaxed);
            }
        });
        let saved = job.save();
        result?;
        saved?;
        Ok(interrupt::check()?)
    }
}
