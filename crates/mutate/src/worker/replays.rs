//! Judges as many of a batch's mutants as it can without a fork for each.

use anyhow::Result;

use super::protocol::{Finding, Group, Profile};
use super::trial::Bench;
use crate::judge::Judgement;
use sievert_model::options::Technique;
use sievert_model::verdict::{Cause, Outcome};
use sievert_sys::control::{Control, MOST_REPLAYS};

/// Setting a process up for replays costs about as much as this many forks.
const WORTH_REPLAYING: usize = 4;

/// Enters what it learns into `findings`. Returns false if this test cannot be run in this way.
pub fn fill(bench: &mut Bench, profile: &Profile, groups: &[Group], findings: &mut [Finding]) -> Result<bool> {
    let places = groups
        .iter()
        .enumerate()
        .flat_map(|(index, group)| (0..group.switches.len()).map(move |member| (index, member)));
    let mut places: Vec<(usize, usize)> = places.take(MOST_REPLAYS - 2).collect();
    if !profile.can_serve || profile.is_long || !bench.execution.uses(Technique::Replay) {
        return Ok(false);
    }
    if places.len() < WORTH_REPLAYING {
        return Ok(true);
    }
    // Every kill is made twice. The original runs before and after the mutants, to show that nothing was carried over.
    let mut first_kills: Vec<Judgement> = Vec::new();
    for is_second_round in [false, true] {
        let mutants =
            places.iter().map(|(index, member)| [Some(groups[*index].switches[*member]), groups[*index].companion]);
        let runs: Vec<_> = [[None; 2]].into_iter().chain(mutants).chain([[None; 2]]).collect();
        let judgements = bench.replay(profile, &runs)?;
        match bench.control.as_mut().and_then(Control::take_strays) {
            Some(strays) => {
                let group = |run: u32| Some(places.get((run as usize).checked_sub(1)?)?.0);
                for (group, site) in strays.into_iter().filter_map(|[run, site]| Some((group(run)?, site))) {
                    findings[group].strays.iter_mut().for_each(|strays| strays.extend([site]));
                }
            }
            None => findings.iter_mut().for_each(|finding| finding.strays = None),
        }
        let passes = |index: usize| judgements.get(index).map(|judgement| *judgement == Some(Judgement::Passed));
        if passes(0) != Some(true) || passes(runs.len() - 1) == Some(false) {
            findings.iter_mut().for_each(|finding| finding.outcomes.fill(Outcome::Unknown));
            return Ok(false);
        }
        let mut killed = Vec::new();
        for (position, (place, judgement)) in places.iter().zip(&judgements[1..]).enumerate() {
            let outcome = &mut findings[place.0].outcomes[place.1];
            match *judgement {
                Some(Judgement::Failed(cause))
                    if cause == Cause::Timeout
                        || is_second_round && first_kills[position] == Judgement::Failed(cause) =>
                {
                    *outcome = Outcome::Killed(cause);
                }
                Some(failure @ Judgement::Failed(_)) => killed.push((*place, failure)),
                Some(_) if !is_second_round => *outcome = Outcome::Passed,
                _ => {}
            }
        }
        (places, first_kills) = killed.into_iter().unzip();
        if places.is_empty() {
            break;
        }
    }
    Ok(true)
}
