//! Runs mutants on one test, and makes sure that each kill is the mutant's doing.
//!
//! The mutants of a site share runs: one leads, and the others follow for as long as they compute the same values.
//! Those still following at the end have had the very same run, and so have the leader's verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::calibrate::SLOW;
use super::protocol::{FailedRun, GroupOutcomes, Profile, SharingGroup, Verdicts};
use super::replays;
use super::stack;
use super::trial::{Bench, Setup, Trial};
use crate::baseline::RUNS;
use crate::judge::Judgement;
use crate::judge::parts::{FatalFailures, ReportedFailures};
use sievert_model::options::Technique;
use sievert_model::switch::Switch;
use sievert_model::verdict::{Cause, Outcome};
use sievert_sys::control::{Control, MOST_IN_RUN, Watch, Watching};
use sievert_sys::run::End;

/// After this long a worker hands back what it has, so that it is saved.
const PATIENCE: Duration = Duration::from_millis(400);
/// A test's first kills are all run twice; after that, one in this many.
const CONFIRMED: usize = 8;
/// So many are the first kills of a slow test, whose every run is dear.
const FIRST_OF_SLOW_TEST: usize = 2;
/// One kill in this many is followed by an unmutated run.
const RECHECKED: usize = 32;
/// How many unmutated runs look for flakiness once a kill has failed to repeat.
const INQUIRY: usize = 20;

/// With fewer runs to come, moving the fork server on costs more than it saves.
const RUNS_PER_PAUSE: usize = 3;

/// A shorter run would be over before it could be stopped.
const WORTH_STOPPING: Duration = Duration::from_millis(50);

/// Why a test's verdicts cannot be had.
enum Halt {
    Flaky(FailedRun),
    Error(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Error(error)
    }
}

struct Examiner<'a> {
    bench: &'a mut Bench,
    profile: &'a Profile,
    kills: &'a mut usize,
    original_depth: &'a mut Option<u32>,
    fatal_failures: &'a mut FatalFailures,
    deadline: Instant,
}

/// What a worker has learnt about one test.
#[derive(Default)]
pub struct Experience {
    kills: usize,
    /// The original did not pass without a fork.
    needs_forks: bool,
    /// How deep the original's stack gets, once that has mattered.
    original_depth: Option<u32>,
    fatal_failures: FatalFailures,
}

pub fn of(
    bench: &mut Bench,
    profile: &Profile,
    groups: &[SharingGroup],
    experience: &mut Experience,
) -> Result<Verdicts> {
    let nothing_known = |group: &SharingGroup| GroupOutcomes {
        outcomes: vec![Outcome::Unknown; group.switches.len()],
        killed_in: BTreeMap::new(),
        strays: Some(BTreeSet::new()),
        too_deep: Vec::new(),
        left_the_same: Vec::new(),
    };
    let mut found: Vec<GroupOutcomes> = groups.iter().map(nothing_known).collect();
    if !experience.needs_forks {
        experience.needs_forks = !replays::fill(bench, profile, groups, &mut found)?;
    }
    let Experience { kills, original_depth, fatal_failures, .. } = experience;
    let deadline = Instant::now() + PATIENCE;
    let mut examiner = Examiner { bench, profile, kills, original_depth, fatal_failures, deadline };
    for (index, (group, found)) in groups.iter().zip(&mut found).enumerate() {
        match examiner.complete(group, found, groups.len() - index) {
            Ok(()) => {}
            Err(Halt::Flaky(run)) => return Ok(Verdicts::Flaky(run)),
            Err(Halt::Error(error)) => return Err(error),
        }
    }
    Ok(Verdicts::Outcomes(found))
}

/// What to switch on so that the group's mutant `leader` runs, and the values of its `followers` are compared with its.
fn watches(group: &SharingGroup, leader: usize, followers: &[usize]) -> Vec<Watch> {
    let Switch { site, alternative } = group.switches[leader];
    let followers = followers.iter().map(|index| group.switches[*index].alternative).collect();
    let mut watches = Vec::new();
    if let Some(companion) = group.companion {
        watches.push(Watch { site: companion.site, leader: companion.alternative, followers: Vec::new() });
    }
    watches.push(Watch { site, leader: alternative, followers });
    watches.sort_by_key(|watch| watch.site);
    watches
}

impl Examiner<'_> {
    /// Finds the group's outcomes that are still unknown, until time is up. `left` counts this group and those after it.
    fn complete(&mut self, group: &SharingGroup, found: &mut GroupOutcomes, left: usize) -> Result<(), Halt> {
        // A long test's batches are small, but its server outlasts them.
        let is_worth_a_pause = self.profile.is_long || left + group.switches.len() > RUNS_PER_PAUSE;
        let moment = if is_worth_a_pause { group.moment } else { group.moment.min(self.bench.server_moment()) };
        let most_followers = if self.bench.execution.uses(Technique::SharedRuns) { MOST_IN_RUN } else { 0 };
        while Instant::now() < self.deadline {
            let is_open = |index: &usize| found.outcomes[*index] == Outcome::Unknown && !found.too_deep.contains(index);
            let mut open = (0..found.outcomes.len()).filter(is_open);
            let Some(leader) = open.next() else { break };
            let followers: Vec<usize> = open.take(most_followers).collect();
            self.lead(group, leader, &followers, moment, found)?;
        }
        let new_strays = self.bench.control.as_mut().and_then(Control::take_strays);
        match (&mut found.strays, new_strays) {
            (Some(sites), Some(new_strays)) => sites.extend(new_strays.iter().map(|[_, site]| *site)),
            _ => found.strays = None,
        }
        Ok(())
    }

    /// Runs the mutant `leader` from `moment` on, and enters its outcome, also for those who follow it to the end.
    fn lead(
        &mut self,
        group: &SharingGroup,
        leader: usize,
        followers: &[usize],
        moment: u32,
        found: &mut GroupOutcomes,
    ) -> Result<(), Halt> {
        let fatal_failures = Some(&self.fatal_failures.clone());
        let setup = |watches| Setup { watching: Watching::These(watches), moment, fatal_failures, ..Setup::UNMUTATED };
        let followed = watches(group, leader, followers);
        let alone = watches(group, leader, &[]);

        let mut trial = self.bench.run(self.profile, setup(&followed))?;
        let mut sharers = vec![leader];
        if trial.notes.comparing != 0 {
            // It ended while a follower's value was being computed, so that may be what ended it.
            trial = self.bench.run(self.profile, setup(&alone))?;
        } else if let Some(control) = &mut self.bench.control {
            let kept_up = followers.iter().zip(control.dropped()).filter(|(_, dropped_at)| **dropped_at == 0);
            sharers.extend(kept_up.map(|(follower, _)| *follower));
        }

        if stack::may_be_to_blame(self.bench, self.profile, &trial, setup(&alone), self.original_depth)? {
            found.too_deep.extend(sharers);
            return Ok(());
        }
        let outcome = self.confirmed(&trial, setup(&alone))?;
        let parts = trial.parts_to_blame(self.profile);
        if let (Some(leftovers), Some(remains)) = (&self.profile.leftovers, &trial.remains)
            && leftovers.are(remains)
        {
            found.left_the_same.extend(&sharers);
        }
        for index in sharers {
            match outcome {
                Outcome::Killed(cause) => found.enter_kill(index, cause, parts.clone()),
                outcome => found.outcomes[index] = outcome,
            }
        }
        self.learn_from(&trial);
        Ok(())
    }

    /// Notes which reported failures have made the test fail, if its later runs may be stopped at those.
    fn learn_from(&mut self, trial: &Trial) {
        let Profile { test, cost, parts_failing_anyway, can_serve, .. } = self.profile;
        let execution = &self.bench.execution;
        // In research mode, every part that fails is to be named.
        let is_wanted = execution.uses(Technique::EarlyStop) && !execution.research && *cost > WORTH_STOPPING;
        let is_safe = parts_failing_anyway.is_empty() && test.setup.is_empty() && test.step.oracle.goes_by_status();
        let has_failed_by_itself =
            trial.judgement == Judgement::Failed(Cause::Exit) && matches!(trial.finished.end, End::Exited(_));
        if is_wanted && is_safe && has_failed_by_itself {
            self.fatal_failures.learn(ReportedFailures::in_output(&trial.finished.output), *can_serve);
        }
    }

    /// The outcome of `trial`, checked as far as the test's record calls for.
    fn confirmed(&mut self, trial: &Trial, setup: Setup) -> Result<Outcome, Halt> {
        let Judgement::Failed(cause) = trial.judgement else { return Ok(Outcome::Passed) };
        *self.kills += 1;
        let is_doubtful = !self.profile.is_steady || self.bench.shares_state;
        // A timeout is slow to repeat, and has no likeness to a flaky failure.
        let first_kills = if trial.finished.wall > SLOW { FIRST_OF_SLOW_TEST } else { CONFIRMED };
        let is_due = cause != Cause::Timeout
            && (is_doubtful || *self.kills <= first_kills || self.kills.is_multiple_of(CONFIRMED));
        if is_due && !self.fails(setup)? {
            self.recheck(INQUIRY)?;
            // The test is sound, so the mutant itself behaves by chance. The third run decides.
            return Ok(if self.fails(setup)? { Outcome::Killed(cause) } else { Outcome::Passed });
        }
        if *self.kills == 1 && self.profile.is_unconfirmed {
            self.recheck(RUNS - 1)?;
        }
        if self.kills.is_multiple_of(RECHECKED) {
            self.recheck(1)?;
        }
        Ok(Outcome::Killed(cause))
    }

    fn fails(&mut self, setup: Setup) -> Result<bool> {
        Ok(matches!(self.bench.run(self.profile, setup)?.judgement, Judgement::Failed(_)))
    }

    /// Halts unless the unmutated test passes so many times.
    fn recheck(&mut self, runs: usize) -> Result<(), Halt> {
        for _ in 0..runs {
            let moment = self.bench.server_moment();
            let trial = self.bench.run(self.profile, Setup { moment, ..Setup::UNMUTATED })?;
            if trial.judgement != Judgement::Passed {
                return Err(Halt::Flaky(trial.as_failed_run(&self.profile.test)));
            }
        }
        Ok(())
    }
}
