//! Decides which test each mutant meets next, and gathers mutants into batches so that fork servers are reused.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::ledger::Ledger;

/// How many of a mutant's cheapest untried tests compete with those that have killed its neighbours.
const WINDOW: usize = 24;
/// About how long a worker is kept busy by one batch.
const BATCH: Duration = Duration::from_millis(300);

/// Mutants that have outlived this many tests will probably have to meet them all, so the order no longer matters.
const VETERAN: u32 = 6;

/// Chooses the likeliest killer for its cost, from what has happened to the mutants of the same function.
pub struct Ranking {
    /// The tests that can be run, cheapest first.
    order: Vec<usize>,
    costs: HashMap<usize, Duration>,
    /// By function. `None` keeps the suite's own order.
    history: Option<HashMap<Arc<str>, Tallies>>,
}

/// By test: kills and runs.
type Tallies = HashMap<usize, (u32, u32)>;

impl Ranking {
    pub fn new(costs: HashMap<usize, Duration>, learns: bool) -> Self {
        let mut order: Vec<usize> = costs.keys().copied().collect();
        order.sort_by_key(|test| (if learns { costs[test] } else { Duration::ZERO }, *test));
        Self { order, costs, history: learns.then(HashMap::new) }
    }

    pub fn learn(&mut self, function: &Arc<str>, test: usize, killed: bool) {
        let Some(history) = &mut self.history else { return };
        let tests = history.entry(function.clone()).or_default();
        // Only killers are remembered, which keeps the list short with thousands of tests.
        if let Some((kills, runs)) = if killed { Some(tests.entry(test).or_default()) } else { tests.get_mut(&test) } {
            (*kills, *runs) = (*kills + u32::from(killed), *runs + 1);
        }
    }

    /// `cursor` is the caller's to keep: no test before it in the order is needed. `bonus` favours some tests.
    pub fn best(
        &self,
        function: &str,
        cursor: &mut usize,
        is_needed: impl Fn(usize) -> bool,
        bonus: impl Fn(usize) -> f64,
    ) -> Option<usize> {
        *cursor += self.order[*cursor..].iter().take_while(|test| !is_needed(**test)).count();
        let Some(history) = &self.history else { return self.order.get(*cursor).copied() };
        let history = history.get(function);
        let killers = history.into_iter().flatten().map(|(test, _)| test);
        let candidates =
            self.order[*cursor..].iter().take(WINDOW).chain(killers).copied().filter(|test| is_needed(*test));
        let promise = |test: &usize| {
            let (kills, runs) = history.and_then(|history| history.get(test)).copied().unwrap_or_default();
            let chance = (f64::from(kills) + 0.2) / (f64::from(runs) + 1.0);
            chance * bonus(*test) / self.costs[test].as_secs_f64().max(1e-4)
        };
        candidates.map(|test| (promise(&test), test)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, test)| test)
    }
}

/// Mutants that can share runs, and so go from test to test together.
pub struct Party {
    pub function: Arc<str>,
    pub mutants: Vec<usize>,
    cursor: usize,
    tests_met: u32,
}

impl Party {
    pub fn new(function: Arc<str>, mutants: Vec<usize>) -> Self {
        Self { function, mutants, cursor: 0, tests_met: 0 }
    }
}

pub struct Batch {
    pub test: usize,
    pub parties: Vec<usize>,
}

pub struct Scheduler {
    pub parties: Vec<Party>,
    pub ranking: Ranking,
    /// By test: the parties that wait for it.
    queues: BTreeMap<usize, Vec<usize>>,
    /// In research mode every party meets every test, so the tests are simply taken in turn.
    sweep: Option<Vec<usize>>,
    workers: usize,
    /// How many batches are out.
    running: usize,
}

impl Scheduler {
    pub fn new(parties: Vec<Party>, ranking: Ranking, ledger: &Ledger, research: bool, workers: usize) -> Self {
        let sweep = research.then(|| ranking.order.clone());
        let mut scheduler = Self { parties, ranking, queues: BTreeMap::new(), sweep, workers, running: 0 };
        if !research {
            (0..scheduler.parties.len()).for_each(|party| scheduler.enqueue(party, ledger));
        }
        scheduler
    }

    fn enqueue(&mut self, index: usize, ledger: &Ledger) {
        let Party { function, mutants, cursor, .. } = &mut self.parties[index];
        let is_needed = |test| mutants.iter().any(|mutant| ledger.needs(test, *mutant));
        // Joining others saves starting a fork server.
        let bonus = |test| if self.queues.contains_key(&test) { 2.0 } else { 1.0 };
        if let Some(test) = self.ranking.best(function, cursor, is_needed, bonus) {
            self.queues.entry(test).or_default().push(index);
        }
    }

    /// The next batch, preferably of `current`, the test that the worker ran last. `moment` orders a test's parties.
    pub fn next(
        &mut self,
        current: Option<usize>,
        ledger: &Ledger,
        moment: impl Fn(usize, &Party) -> u32,
    ) -> Option<Batch> {
        let current = current.filter(|test| self.queues.contains_key(test));
        let test = current
            .or_else(|| self.open_next(ledger))
            .or_else(|| self.queues.iter().max_by_key(|(_, queue)| queue.len()).map(|(test, _)| *test))?;
        if current.is_none() && self.sweep.is_none() {
            self.call_veterans(test, ledger);
        }
        let queue = self.queues.get_mut(&test)?;
        // Earliest last, so that a worker's server only ever moves forwards.
        queue.sort_by_cached_key(|party| std::cmp::Reverse(moment(test, &self.parties[*party])));
        let affordable = (BATCH.as_secs_f64() / self.ranking.costs[&test].as_secs_f64().max(1e-4)) as usize;
        let share = if self.sweep.as_ref().is_some_and(|rest| !rest.is_empty()) {
            queue.len()
        } else {
            queue.len().div_ceil(self.workers).max(affordable / 8)
        };
        let parties: Vec<usize> =
            queue.drain(queue.len() - affordable.min(share).clamp(1, queue.len())..).rev().collect();
        if queue.is_empty() {
            self.queues.remove(&test);
        }
        self.running += 1;
        Some(Batch { test, parties })
    }

    /// Starting a test can cost a hundred times as much as one more run of it. So the veterans that need it come along,
    /// whatever they were waiting for.
    fn call_veterans(&mut self, test: usize, ledger: &Ledger) {
        let comes = |party: &mut usize| {
            let Party { mutants, tests_met, .. } = &self.parties[*party];
            *tests_met >= VETERAN && mutants.iter().any(|mutant| ledger.needs(test, *mutant))
        };
        let mut called = Vec::new();
        self.queues.values_mut().for_each(|queue| called.extend(queue.extract_if(.., comes)));
        self.queues.entry(test).or_default().extend(called);
        self.queues.retain(|_, queue| !queue.is_empty());
    }

    /// In research mode, queues every party for the next test that has any work.
    fn open_next(&mut self, ledger: &Ledger) -> Option<usize> {
        while let Some(test) = self.sweep.as_mut()?.pop() {
            let is_needed =
                |party: &usize| self.parties[*party].mutants.iter().any(|mutant| ledger.needs(test, *mutant));
            let queue: Vec<usize> = (0..self.parties.len()).filter(is_needed).collect();
            if !queue.is_empty() {
                self.queues.insert(test, queue);
                return Some(test);
            }
        }
        None
    }

    /// Takes one of a batch's mutants out of its party, so that it meets no further test.
    pub fn dismiss(&mut self, batch: &Batch, mutant: usize) {
        for party in &batch.parties {
            self.parties[*party].mutants.retain(|member| *member != mutant);
        }
    }

    /// Sends a batch's parties on, once its outcomes are in the ledger.
    pub fn finish(&mut self, batch: Batch, ledger: &Ledger) {
        self.running -= 1;
        for party in batch.parties {
            if self.sweep.is_none() {
                self.parties[party].tests_met += 1;
                self.enqueue(party, ledger);
            } else if self.parties[party].mutants.iter().any(|mutant| ledger.needs(batch.test, *mutant)) {
                self.queues.entry(batch.test).or_default().push(party);
            }
        }
    }

    /// Whether no batch is out that could bring more work.
    pub fn is_idle(&self) -> bool {
        self.running == 0
    }
}
