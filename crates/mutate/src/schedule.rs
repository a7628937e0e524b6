//! Decides which test each mutant meets next, and gathers mutants into batches so that a started test is reused.

mod ranking;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::ranking::Ranking;
use crate::ledger::Ledger;

/// About how long a worker is kept busy by one batch.
const BATCH_SECONDS: f64 = 0.3;
/// Mutants that have outlived this many tests will probably have to meet them all, so the order no longer matters.
const VETERAN: u32 = 6;
/// How much more promising a test counts if others already wait for it, since joining them saves starting it.
const COMPANY_BONUS: f64 = 2.0;

/// Says which runs are still needed. A run that is not needed must never come to be.
pub trait Demand {
    /// Whether this test must still be run on any of `mutants`.
    fn needs_any(&self, test: usize, mutants: &[usize]) -> bool;
}

impl Demand for Ledger {
    fn needs_any(&self, test: usize, mutants: &[usize]) -> bool {
        mutants.iter().any(|mutant| self.needs(test, *mutant))
    }
}

/// Mutants that can share runs, and so go from test to test together.
pub struct Party {
    function: Arc<str>,
    pub mutants: Vec<usize>,
    /// Its place in the ranking's order.
    cursor: usize,
    tests_met: u32,
}

impl Party {
    pub fn new(function: Arc<str>, mutants: Vec<usize>) -> Self {
        Self { function, mutants, cursor: 0, tests_met: 0 }
    }
}

/// Parties that one worker runs on one test.
pub struct Batch {
    pub test: usize,
    /// Indices into `Scheduler::parties`.
    pub parties: Vec<usize>,
}

pub struct Scheduler {
    pub parties: Vec<Party>,
    pub ranking: Ranking,
    /// By test: the parties that wait for it.
    queues: BTreeMap<usize, Vec<usize>>,
    /// In research mode every party meets every test, so the tests are simply taken in turn. These are still to come.
    sweep: Option<Vec<usize>>,
    workers: usize,
    /// How many batches are out.
    running: usize,
}

impl Scheduler {
    pub fn new(parties: Vec<Party>, ranking: Ranking, demand: &impl Demand, research: bool, workers: usize) -> Self {
        let sweep = research.then(|| ranking.order().to_vec());
        let mut scheduler = Self { parties, ranking, queues: BTreeMap::new(), sweep, workers, running: 0 };
        if !research {
            for party in 0..scheduler.parties.len() {
                scheduler.enqueue(party, demand);
            }
        }
        scheduler
    }

    /// Puts a party in the queue of its most promising test, if it needs one.
    fn enqueue(&mut self, index: usize, demand: &impl Demand) {
        let Party { function, mutants, cursor, .. } = &mut self.parties[index];
        let bonus = |test| if self.queues.contains_key(&test) { COMPANY_BONUS } else { 1.0 };
        if let Some(test) = self.ranking.best(function, cursor, |test| demand.needs_any(test, mutants), bonus) {
            self.queues.entry(test).or_default().push(index);
        }
    }

    /// The next batch, preferably of `current`, the test that the worker ran last. `moment` says when in a test a party
    /// first changes anything. A batch is in that order, so that a worker's paused test only ever moves forwards.
    pub fn next(
        &mut self,
        current: Option<usize>,
        demand: &impl Demand,
        moment: impl Fn(usize, &Party) -> u32,
    ) -> Option<Batch> {
        let test = match current {
            Some(test) if self.queues.contains_key(&test) => test,
            _ => self.choose_another_test(demand)?,
        };
        let mut queue = self.queues.remove(&test)?;
        queue.sort_by_cached_key(|party| Reverse(moment(test, &self.parties[*party])));
        let mut parties = queue.split_off(queue.len() - self.batch_size(test, queue.len()));
        parties.reverse();
        if !queue.is_empty() {
            self.queues.insert(test, queue);
        }
        self.running += 1;
        Some(Batch { test, parties })
    }

    fn choose_another_test(&mut self, demand: &impl Demand) -> Option<usize> {
        if let Some(test) = self.sweep_on(demand) {
            return Some(test);
        }
        let (&most_wanted, _) = self.queues.iter().max_by_key(|(_, queue)| queue.len())?;
        if self.sweep.is_none() {
            self.call_veterans(most_wanted, demand);
        }
        Some(most_wanted)
    }

    /// How many of the `waiting` parties one worker takes.
    fn batch_size(&self, test: usize, waiting: usize) -> usize {
        let affordable = (BATCH_SECONDS / self.ranking.seconds_of(test)) as usize;
        let others_have_work = self.sweep.as_ref().is_some_and(|rest| !rest.is_empty());
        // The queue is shared out, but not in pieces so small that starting the test would be most of the work.
        let share = if others_have_work { waiting } else { waiting.div_ceil(self.workers).max(affordable / 8) };
        affordable.min(share).clamp(1, waiting)
    }

    /// Starting a test can cost a hundred times as much as one more run of it. So the veterans that need it come along,
    /// whatever they were waiting for.
    fn call_veterans(&mut self, test: usize, demand: &impl Demand) {
        let comes = |party: &mut usize| {
            let Party { mutants, tests_met, .. } = &self.parties[*party];
            *tests_met >= VETERAN && demand.needs_any(test, mutants)
        };
        let mut called = Vec::new();
        for queue in self.queues.values_mut() {
            called.extend(queue.extract_if(.., comes));
        }
        self.queues.entry(test).or_default().extend(called);
        self.queues.retain(|_, queue| !queue.is_empty());
    }

    /// In research mode, queues every party for the next test that has any work, and returns that test.
    fn sweep_on(&mut self, demand: &impl Demand) -> Option<usize> {
        while let Some(test) = self.sweep.as_mut()?.pop() {
            let needs_test = |party: &usize| demand.needs_any(test, &self.parties[*party].mutants);
            let queue: Vec<usize> = (0..self.parties.len()).filter(needs_test).collect();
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
    pub fn finish(&mut self, batch: Batch, demand: &impl Demand) {
        self.running -= 1;
        for party in batch.parties {
            if self.sweep.is_none() {
                self.parties[party].tests_met += 1;
                self.enqueue(party, demand);
            } else if demand.needs_any(batch.test, &self.parties[party].mutants) {
                // The worker ran out of patience before it came to them.
                self.queues.entry(batch.test).or_default().push(party);
            }
        }
    }

    /// Whether no batch is out that could bring more work.
    pub fn is_idle(&self) -> bool {
        self.running == 0
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use sievert_model::verdict::Outcome;

    use super::*;
    use crate::ledger::tests::{KILLED, session_with};

    const MUTANTS: usize = 30;
    const TESTS: usize = 12;

    /// Plays a whole run, in which the worker now and then hands a party back unjudged. Returns the pairs that ran.
    fn play(research: bool, seed: u64, kills: impl Fn(usize, usize) -> bool) -> Vec<(usize, usize)> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut ledger = Ledger::new(session_with(MUTANTS as u64, TESTS), research);
        let costs = (0..TESTS).map(|test| (test, Duration::from_millis(random.u64(0..200)))).collect();
        let parties = (0..MUTANTS).map(|mutant| Party::new("f".into(), vec![mutant])).collect();
        let mut scheduler = Scheduler::new(parties, Ranking::new(costs, true), &ledger, research, 2);
        let mut pairs = Vec::new();
        let mut current = None;
        while let Some(batch) = scheduler.next(current, &ledger, |_, party| party.mutants[0] as u32) {
            assert!(batch.parties.is_sorted(), "a batch is in the order of its moments");
            for &mutant in &batch.parties {
                if random.u8(..5) > 0 {
                    ledger.enter(batch.test, mutant, if kills(batch.test, mutant) { KILLED } else { Outcome::Passed });
                    pairs.push((batch.test, mutant));
                }
            }
            current = Some(batch.test);
            scheduler.finish(batch, &ledger);
        }
        assert!(scheduler.is_idle() && !ledger.has_pending());
        pairs
    }

    #[test]
    fn in_research_mode_every_pair_runs_once() {
        for seed in 0..20 {
            let mut pairs = play(true, seed, |_, _| true);
            pairs.sort_unstable();
            let all = (0..TESTS).flat_map(|test| (0..MUTANTS).map(move |mutant| (test, mutant)));
            assert_eq!(pairs, Vec::from_iter(all));
        }
    }

    #[test]
    fn a_survivor_meets_every_test_and_a_killed_mutant_no_more() {
        for seed in 0..20 {
            let pairs = play(false, seed, |_, mutant| mutant % 2 == 0);
            for mutant in 0..MUTANTS {
                let runs = pairs.iter().filter(|(_, ran)| *ran == mutant).count();
                assert_eq!(runs, if mutant % 2 == 0 { 1 } else { TESTS });
            }
        }
    }
}
