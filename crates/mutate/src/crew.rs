//! The workers of one build, each driven by a thread, while the calling thread saves results and reports progress.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, mpsc};
use std::time::Duration;

use anyhow::Result;

use super::ledger::Ledger;
use super::worker::protocol::Request;
use sievert_model::event::{Event, Events};
use sievert_model::options::Execution;
use sievert_model::test::Test;
use sievert_project::workspace::Workspace;
use sievert_store::Store;
use sievert_sys::control::Watch;
use sievert_sys::interrupt;
use sievert_sys::worker::Worker;

const SAVE_EVERY: Duration = Duration::from_millis(400);

/// What both engines work with.
pub struct Job<'a> {
    pub workspace: &'a Workspace,
    pub execution: &'a Execution,
    /// In the order of the test session's.
    pub tests: &'a [Test],
    pub ledger: Mutex<Ledger>,
    pub store: Mutex<Store>,
    pub events: Events<'a>,
}

impl Job<'_> {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("no thread panicked")
    }

    pub fn save(&self) -> Result<()> {
        self.ledger().save(&mut self.store.lock().expect("no thread panicked"))
    }
}

pub struct Crew {
    workers: Vec<Worker>,
}

/// Tells the threads of a crew that one of them has failed.
pub struct Stop(AtomicBool);

impl Stop {
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed) || interrupt::requested()
    }
}

impl Crew {
    /// At most `size` workers on the build called `build`.
    pub fn start(job: &Job, build: &str, size: usize, sites: Option<u32>, survey: Vec<Watch>) -> Result<Self> {
        let prepare = Request::Prepare { execution: job.execution.clone(), sites, survey };
        let start = |index| {
            let mut worker = Worker::start("__worker", &job.workspace.worker_config(build, index))?;
            worker.ask::<()>(&prepare).map(|()| worker)
        };
        let workers = std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..size.clamp(1, job.workspace.jobs)).map(|index| scope.spawn(move || start(index))).collect();
            threads.into_iter().map(|thread| thread.join().expect("no thread panicked")).collect::<Result<_>>()
        })?;
        Ok(Self { workers })
    }

    /// For work that must be done with nothing else running.
    pub fn into_worker(mut self) -> Worker {
        self.workers.swap_remove(0)
    }

    pub fn size(&self) -> usize {
        self.workers.len()
    }

    /// Runs `work` once for each worker, all at the same time. `left` says how much of `total` remains.
    pub fn work(
        &mut self,
        job: &Job,
        total: usize,
        left: impl Fn() -> usize,
        work: impl Fn(&mut Worker, &Stop) -> Result<()> + Sync,
    ) -> Result<()> {
        let stop = Stop(AtomicBool::new(false));
        let (sender, results) = mpsc::channel();
        let result = std::thread::scope(|scope| {
            for worker in &mut self.workers {
                let (sender, work, stop) = (sender.clone(), &work, &stop);
                scope.spawn(move || sender.send(work(worker, stop)));
            }
            drop(sender);
            let mut result = Ok(());
            loop {
                (job.events)(Event::Progress { done: total.saturating_sub(left()), total });
                match results.recv_timeout(SAVE_EVERY) {
                    Ok(finished) => result = result.and(finished),
                    Err(mpsc::RecvTimeoutError::Timeout) => result = result.and(job.save()),
                    Err(mpsc::RecvTimeoutError::Disconnected) => return result,
                }
                stop.0.store(result.is_err(), Ordering::Relaxed);
            }
        });
        result.and(job.save())?;
        Ok(interrupt::check()?)
    }
}
