//! Runs mutants on one test, and makes sure that each kill is the mutant's doing.
//!
//! The mutants of a site share runs: one leads, and the others follow for as long as they compute the same values.
//! Those still following at the end have had the very same run, and so have the leader's verdict.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::protocol::{Evidence, Finding, Group, Profile, Verdicts};
use super::replays;
use super::stack;
use super::trial::{Bench, Setup, Trial};
use crate::judge::Judgement;
use sievert_model::options::Technique;
use sievert_model::verdict::{Cause, Outcome};
use sievert_sys::control::{Control, MOST_IN_RUN, Watch, Watching};

/// After this long a worker hands back what it has, so that it is saved.
const PATIENCE: Duration = Duration::from_millis(400);
/// A test's first kills are all run twice; after that, one in this many.
const CONFIRMED: usize = 8;
/// One kill in this many is followed by an unmutated run.
const RECHECKED: usize = 32;
/// How many unmutated runs look for flakiness once a kill has failed to repeat.
const INQUIRY: usize = 20;

/// With fewer runs to come, moving the fork server on costs more than it saves.
const RUNS_PER_PAUSE: usize = 3;

/// Why a test's verdicts cannot be had.
enum Halt {
    Flaky(Evidence),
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
}

pub fn of(bench: &mut Bench, profile: &Profile, groups: &[Group], experience: &mut Experience) -> Result<Verdicts> {
    let unknown = |group: &Group| Finding {
        outcomes: vec![Outcome::Unknown; group.switches.len()],
        strays: Some([].into()),
        too_deep: Vec::new(),
    };
    let mut findings: Vec<Finding> = groups.iter().map(unknown).collect();
    if !experience.needs_forks {
        experience.needs_forks = !replays::fill(bench, profile, groups, &mut findings)?;
    }
    let Experience { kills, original_depth, .. } = experience;
    let mut examiner = Examiner { bench, profile, kills, original_depth, deadline: Instant::now() + PATIENCE };
    let complete = |(index, (group, Finding { mut outcomes, strays, .. })): (usize, (&Group, Finding))| {
        let too_deep = examiner.group(group, &mut outcomes, groups.len() - index)?;
        let more = examiner.bench.control.as_mut().and_then(Control::take_strays);
        let strays = strays.zip(more).map(|(strays, more)| more.iter().map(|[_, site]| *site).chain(strays).collect());
        Ok(Finding { outcomes, strays, too_deep })
    };
    match groups.iter().zip(findings).enumerate().map(complete).collect() {
        Ok(findings) => Ok(Verdicts::Outcomes(findings)),
        Err(Halt::Flaky(evidence)) => Ok(Verdicts::Flaky(evidence)),
        Err(Halt::Error(error)) => Err(error),
    }
}

impl Examiner<'_> {
    /// Fills in the `outcomes` that are unknown, and returns the indices of those that go too deep to be judged here.
    /// `left` counts this group and those after it.
    fn group(&mut self, group: &Group, outcomes: &mut [Outcome], left: usize) -> Result<Vec<usize>, Halt> {
        // A long test's batches are small, but its server outlasts them.
        let is_worth_a_pause = self.profile.is_long || left + group.switches.len() > RUNS_PER_PAUSE;
        let moment = if is_worth_a_pause { group.moment } else { group.moment.min(self.bench.server_moment()) };
        let most_followers = if self.bench.execution.uses(Technique::SharedRuns) { MOST_IN_RUN } else { 0 };
        let mut too_deep = Vec::new();
        while Instant::now() < self.deadline {
            let is_open = |index: &usize| outcomes[*index] == Outcome::Unknown && !too_deep.contains(index);
            let mut open = (0..outcomes.len()).filter(is_open);
            let Some(leader) = open.next() else { break };
            let followers: Vec<usize> = open.take(most_followers).collect();
            let (site, alternative) = (group.switches[leader].site, group.switches[leader].alternative);
            let watches = |followers: Vec<u16>| {
                let companion = group.companion.map(|switch| Watch {
                    site: switch.site,
                    leader: switch.alternative,
                    followers: Vec::new(),
                });
                let mut watches: Vec<Watch> =
                    companion.into_iter().chain([Watch { site, leader: alternative, followers }]).collect();
                watches.sort_by_key(|watch| watch.site);
                watches
            };
            let (alone, followed) = (
                watches(Vec::new()),
                watches(followers.iter().map(|index| group.switches[*index].alternative).collect()),
            );
            let setup = |watches| Setup { watching: Watching::These(watches), record_reach: false, moment };

            let mut trial = self.bench.run(self.profile, setup(&followed))?;
            let dropped = self.bench.control.as_mut().map(|control| control.dropped().to_vec()).unwrap_or_default();
            let mut sharers: Vec<usize> = followers
                .into_iter()
                .zip(dropped)
                .filter(|(_, dropped)| *dropped == 0)
                .map(|(index, _)| index)
                .collect();
            if trial.notes.comparing != 0 {
                sharers.clear();
                trial = self.bench.run(self.profile, setup(&alone))?;
            }
            sharers.push(leader);
            if stack::may_be_to_blame(self.bench, self.profile, &trial, setup(&alone), self.original_depth)? {
                too_deep.append(&mut sharers);
                continue;
            }
            let outcome = self.confirmed(&trial, setup(&alone))?;
            for index in sharers {
                outcomes[index] = outcome;
            }
        }
        Ok(too_deep)
    }

    /// The outcome of `trial`, checked as far as the test's record calls for.
    fn confirmed(&mut self, trial: &Trial, setup: Setup) -> Result<Outcome, Halt> {
        let Judgement::Failed(cause) = trial.judgement else { return Ok(Outcome::Passed) };
        *self.kills += 1;
        let is_doubtful = !self.profile.is_steady || self.bench.shares_state;
        // A timeout is slow to repeat, and has no likeness to a flaky failure.
        let is_due = cause != Cause::Timeout
            && (is_doubtful || *self.kills <= CONFIRMED || self.kills.is_multiple_of(CONFIRMED));
        if is_due && !self.fails(setup)? {
            self.recheck(INQUIRY)?;
            // The test is sound, so the mutant itself behaves by chance. The third run decides.
            return Ok(if self.fails(setup)? { Outcome::Killed(cause) } else { Outcome::Passed });
        }
        if self.kills.is_multiple_of(RECHECKED) {
            self.recheck(1)?;
        }
        Ok(Outcome::Killed(cause))
    }

    fn fails(&mut self, setup: Setup) -> Result<bool> {
        Ok(matches!(self.bench.run(self.profile, setup)?.judgement, Judgement::Failed(_)))
    }

    fn recheck(&mut self, runs: usize) -> Result<(), Halt> {
        for _ in 0..runs {
            let moment = self.bench.server_moment();
            let trial = self.bench.run(self.profile, Setup { moment, ..Setup::UNMUTATED })?;
            if trial.judgement != Judgement::Passed {
                return Err(Halt::Flaky(trial.evidence(&self.profile.test)));
            }
        }
        Ok(())
    }
}
