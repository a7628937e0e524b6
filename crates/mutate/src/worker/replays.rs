//! Judges as many of a batch's mutants as it can without a fork for each: one process runs them in turn, and restores
//! its own memory in between.

use anyhow::Result;
use sievert_model::options::Technique;
use sievert_model::switch::Switch;
use sievert_model::verdict::{Cause, Outcome};
use sievert_sys::control::{Control, MOST_REPLAYS};

use super::protocol::{GroupOutcomes, Profile, SharingGroup};
use super::trial::{Bench, Trial};
use crate::judge::Judgement;

/// Setting a process up for replays costs about as much as this many forks.
const WORTH_REPLAYING: usize = 4;
/// The original runs before and after the mutants, to show that nothing was carried over.
const ORIGINAL_RUNS: usize = 2;
const ORIGINAL: [Option<Switch>; 2] = [None; 2];

/// One mutant of a batch.
#[derive(Clone, Copy)]
struct Member {
    group: usize,
    /// Its place within the group.
    index: usize,
}

/// Enters what it learns into `found`, which is by group. Returns false if this test cannot be run in this way.
pub fn fill(
    bench: &mut Bench,
    profile: &Profile,
    groups: &[SharingGroup],
    found: &mut [GroupOutcomes],
) -> Result<bool> {
    // A replay does not show what it leaves.
    if !profile.can_serve || profile.is_long || profile.leftovers.is_some() || !bench.execution.uses(Technique::Replay)
    {
        return Ok(false);
    }
    let mut members = Vec::new();
    for (group, SharingGroup { switches, .. }) in groups.iter().enumerate() {
        members.extend((0..switches.len()).map(|index| Member { group, index }));
    }
    members.truncate(MOST_REPLAYS - ORIGINAL_RUNS);
    if members.len() < WORTH_REPLAYING {
        return Ok(true);
    }

    let Some(trials) = replay(bench, profile, groups, &members, found)? else { return Ok(false) };
    let mut suspects = Vec::new();
    let mut first_causes = Vec::new();
    for (member, trial) in members.into_iter().zip(trials) {
        let Some(trial) = trial else { continue };
        let group = &mut found[member.group];
        match trial.judgement {
            Judgement::Passed | Judgement::Skipped => group.outcomes[member.index] = Outcome::Passed,
            // A timeout is slow to repeat, and has no likeness to a flaky failure.
            Judgement::Failed(Cause::Timeout) => {
                group.enter_kill(member.index, Cause::Timeout, trial.parts_to_blame(profile));
            }
            Judgement::Failed(cause) => {
                suspects.push(member);
                first_causes.push(cause);
            }
        }
    }
    if suspects.is_empty() {
        return Ok(true);
    }

    // Any other kill counts only if it is made twice, in the same way.
    let Some(trials) = replay(bench, profile, groups, &suspects, found)? else { return Ok(false) };
    for ((member, first_cause), trial) in suspects.into_iter().zip(first_causes).zip(trials) {
        if let Some(trial) = trial
            && let Judgement::Failed(cause) = trial.judgement
            && (cause == first_cause || cause == Cause::Timeout)
        {
            found[member.group].enter_kill(member.index, cause, trial.parts_to_blame(profile));
        }
    }
    Ok(true)
}

/// Runs each of `members` once. The result stops at the first run that was not made, and holds `None` for one that
/// needs a process of its own. If the original fails there is no result, and every outcome in `found` is taken back.
fn replay(
    bench: &mut Bench,
    profile: &Profile,
    groups: &[SharingGroup],
    members: &[Member],
    found: &mut [GroupOutcomes],
) -> Result<Option<Vec<Option<Trial>>>> {
    let mut runs = vec![ORIGINAL];
    for Member { group, index } in members {
        runs.push([Some(groups[*group].switches[*index]), groups[*group].companion]);
    }
    runs.push(ORIGINAL);
    let mut trials = bench.replay(profile, &runs)?;
    note_strays(bench, members, found);

    let has_passed = |trial: &Option<Trial>| trial.as_ref().is_some_and(|trial| trial.judgement == Judgement::Passed);
    let passes_before = trials.first().is_some_and(has_passed);
    let fails_after = trials.get(runs.len() - 1).is_some_and(|trial| !has_passed(trial));
    if !passes_before || fails_after {
        for group in found {
            group.outcomes.fill(Outcome::Unknown);
            group.killed_in.clear();
        }
        return Ok(None);
    }
    Ok(Some(trials.split_off(1)))
}

fn note_strays(bench: &mut Bench, members: &[Member], found: &mut [GroupOutcomes]) {
    let Some(strays) = bench.control.as_mut().and_then(Control::take_strays) else {
        for group in found {
            group.strays = None;
        }
        return;
    };
    for [run, site] in strays {
        // The first and the last run are the original's.
        let Some(member) = (run as usize).checked_sub(1).and_then(|index| members.get(index)) else { continue };
        if let Some(sites) = &mut found[member.group].strays {
            sites.insert(site);
        }
    }
}
