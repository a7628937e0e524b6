//! Hands the scheduler's batches to workers, and enters what they find.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use sievert_model::verdict::{Cause, Outcome};
use sievert_mutate::baseline;
use sievert_mutate::crew::{Job, Stop};
use sievert_mutate::ledger::Ledger;
use sievert_mutate::parts::{Finding, Progress, Work};
use sievert_mutate::schedule::{Batch, Scheduler};
use sievert_mutate::worker::TestWorker;
use sievert_mutate::worker::protocol::{GroupOutcomes, Profile, SharingGroup, Verdicts, WorkerRequest};

use super::layout::Schemata;
use super::probes::Probes;

/// How often a thread that waits for work looks whether it should stop.
const LOOK_UP_EVERY: Duration = Duration::from_millis(50);

/// A test or a part of one, which has passed unmutated.
pub struct CalibratedTest {
    pub profile: Profile,
    /// By mutant: the moment at which it first changes anything, or 0. It is empty if runs cannot start late.
    pub moments: Vec<u32>,
}

impl CalibratedTest {
    /// The moment before which none of `mutants` changes anything. It is 0 if that is not known.
    pub fn first_moment(&self, mutants: &[usize]) -> u32 {
        let known = mutants.iter().filter_map(|mutant| self.moments.get(*mutant).copied());
        known.filter(|moment| *moment > 0).min().unwrap_or(0)
    }
}

/// What the threads of one run share.
pub struct Dispatch<'a> {
    job: &'a Job<'a>,
    schemata: &'a Schemata,
    probes: &'a Probes,
    tests: &'a HashMap<usize, CalibratedTest>,
    /// These are locked in this order, and before the ledger.
    scheduler: Mutex<Scheduler>,
    progress: Mutex<&'a mut Progress>,
    more_work: Condvar,
}

/// A batch, with those mutants of each of its parties that its test must run.
struct Assignment {
    batch: Batch,
    groups: Vec<Vec<usize>>,
}

impl<'a> Dispatch<'a> {
    pub fn new(
        job: &'a Job<'a>,
        schemata: &'a Schemata,
        probes: &'a Probes,
        tests: &'a HashMap<usize, CalibratedTest>,
        scheduler: Scheduler,
        progress: &'a mut Progress,
    ) -> Self {
        let scheduler = Mutex::new(scheduler);
        Self { job, schemata, probes, tests, scheduler, progress: Mutex::new(progress), more_work: Condvar::new() }
    }

    fn progress(&self) -> MutexGuard<'_, &'a mut Progress> {
        self.progress.lock().expect("no thread panicked")
    }

    fn scheduler(&self) -> MutexGuard<'_, Scheduler> {
        self.scheduler.lock().expect("no thread panicked")
    }

    /// Keeps one worker busy until nothing is left.
    pub fn drive(&self, worker: &mut TestWorker, stop: &Stop) -> Result<()> {
        let mut current_test = None;
        while let Some(assignment) = self.wait_for_work(current_test, stop) {
            let test = assignment.batch.test;
            // The worker keeps the profile of the test that it ran last.
            let profile = if current_test == Some(test) { None } else { Some(self.tests[&test].profile.clone()) };
            current_test = Some(test);
            let groups = assignment.groups.iter().map(|mutants| self.sharing_group(test, mutants)).collect();
            let found = match worker.ask(&WorkerRequest::Run { profile: profile.map(Box::new), groups })? {
                Verdicts::Outcomes(found) => found,
                Verdicts::Flaky(_) if self.progress().is_part(test) => {
                    self.progress().distrust(&mut self.job.ledger(), test);
                    Vec::new()
                }
                Verdicts::Flaky(run) => {
                    baseline::set_flaky(self.job, test, &run)?;
                    Vec::new()
                }
            };
            let has_crashed = found.iter().any(|group| group.outcomes.contains(&Outcome::Killed(Cause::Crash)));
            if has_crashed && worker.has_seen_assertion()? {
                let whole = self.progress().whole_of(test);
                self.job.ledger().note_assertion(whole);
            }
            self.finish(assignment, found);
        }
        Ok(())
    }

    fn wait_for_work(&self, current_test: Option<usize>, stop: &Stop) -> Option<Assignment> {
        let mut scheduler = self.scheduler();
        while !stop.is_set() {
            if let Some(assignment) = self.next_assignment(&mut scheduler, current_test) {
                return Some(assignment);
            }
            if scheduler.is_idle() {
                break;
            }
            (scheduler, _) = self.more_work.wait_timeout(scheduler, LOOK_UP_EVERY).expect("no thread panicked");
        }
        None
    }

    fn next_assignment(&self, scheduler: &mut Scheduler, current_test: Option<usize>) -> Option<Assignment> {
        let progress = self.progress();
        let work = Work { ledger: &self.job.ledger(), progress: &progress };
        let batch =
            scheduler.next(current_test, &work, |test, party| self.tests[&test].first_moment(&party.mutants))?;
        let mut groups = Vec::new();
        for party in &batch.parties {
            let mut mutants = scheduler.parties[*party].mutants.clone();
            mutants.retain(|mutant| work.needs(batch.test, *mutant));
            if !mutants.is_empty() {
                groups.push(mutants);
            }
        }
        Some(Assignment { batch, groups })
    }

    fn sharing_group(&self, test: usize, mutants: &[usize]) -> SharingGroup {
        SharingGroup {
            switches: mutants.iter().map(|mutant| self.schemata.wiring_of(*mutant).switch).collect(),
            companion: self.schemata.wiring_of(mutants[0]).companion,
            moment: self.tests[&test].first_moment(mutants),
        }
    }

    /// `found` is by group of the assignment.
    fn finish(&self, Assignment { batch, groups }: Assignment, found: Vec<GroupOutcomes>) {
        let mut scheduler = self.scheduler();
        let mut progress = self.progress();
        let mut ledger = self.job.ledger();
        for (mutants, found) in groups.iter().zip(found) {
            for member in &found.too_deep {
                // It stays pending, so the rebuild engine takes it.
                scheduler.dismiss(&batch, mutants[*member]);
            }
            if found.outcomes.iter().all(|outcome| *outcome == Outcome::Unknown) {
                continue;
            }
            let has_killed = found.outcomes.iter().any(|outcome| outcome.cause().is_some());
            scheduler.ranking.learn(&ledger.mutant(mutants[0]).function, batch.test, has_killed);
            self.enter(&mut progress, &mut ledger, batch.test, mutants, found);
        }
        scheduler.finish(batch, &Work { ledger: &ledger, progress: &progress });
        self.more_work.notify_all();
    }

    fn enter(
        &self,
        progress: &mut Progress,
        ledger: &mut Ledger,
        test: usize,
        mutants: &[usize],
        found: GroupOutcomes,
    ) {
        let strays = found.strays.map(|sites| self.probes.functions_at(&sites));
        for (index, (&mutant, outcome)) in mutants.iter().zip(found.outcomes).enumerate() {
            let outcome = match outcome {
                Outcome::Passed => self.schemata.wiring_of(mutant).outcome_of_passing(),
                Outcome::Killed(cause) => Outcome::Killed(self.job.languages.name_cause(ledger.mutant(mutant), cause)),
                outcome => outcome,
            };
            ledger.enter_strays(mutant, strays.as_ref());
            let killed_in = found.killed_in.get(&index).map_or(&[][..], Vec::as_slice);
            let has_left_the_same = found.left_the_same.contains(&index);
            progress.enter(ledger, test, mutant, Finding { outcome, killed_in, has_left_the_same });
        }
    }
}
