//! Moves a test's fork server on to a later pause, when that pays and the original passes from there.
//!
//! A pause costs a run of the original, and nobody knows how many runs will gain by it. So the server moves on once
//! the runs have repeated as many steps as a pause costs. That is never much worse than the best choice.

use anyhow::Result;
use sievert_sys::control::Recording;

use super::protocol::Profile;
use super::trial::{Bench, NO_MUTANT, Setup, limits_of};
use crate::judge::Judgement;

/// One run from a new pause, and one more on the files that were put back after it.
const MOST_CHECKS: usize = 2;

/// Leaves the running server at a faithful pause that is no later than the step `latest`, or at the start.
pub fn prepare_server(bench: &mut Bench, profile: &Profile, latest: u64) -> Result<()> {
    let (Some(server), Some(price)) = (&bench.server, profile.pause_price) else { return Ok(()) };
    let step = if bench.pauses.is_due(server.step, latest, price) { latest } else { server.step };
    if step == server.step && !server.is_in_doubt {
        return Ok(());
    }
    if pause_at(bench, profile, step)? {
        bench.pauses.note_faithful(step);
    } else if let Some(earlier) = bench.pauses.note_unfaithful(step) {
        pause_at(bench, profile, earlier)?;
    }
    Ok(())
}

/// Returns whether runs from `step` are faithful. If not, the server is back at the start.
fn pause_at(bench: &mut Bench, profile: &Profile, step: u64) -> Result<bool> {
    let is_faithful = advance(bench, profile, step)? && original_passes(bench, profile, step)?;
    if !is_faithful {
        bench.end_processes()?;
        bench.runner.sandbox.reset()?;
        bench.start_server(profile, 0)?;
    }
    Ok(is_faithful)
}

/// Returns whether the server is at `step`, and holds nothing that a fork is known to lose.
fn advance(bench: &mut Bench, profile: &Profile, step: u64) -> Result<bool> {
    let limits = limits_of(&profile.test.step, profile);
    let launch = bench.launch(&profile.test.step, profile, &limits);
    let (Some(server), Some(control)) = (&mut bench.server, &mut bench.control) else { return Ok(false) };
    if server.step == step {
        return Ok(true);
    }
    control.prepare(NO_MUTANT, u64::MAX, Recording::Nothing, 0);
    Ok(server.advance(&mut bench.runner, control, launch, step)?)
}

/// No check can see all that a fork loses, such as a process id that the program has noted. So the original must pass
/// from a pause before any mutant starts there.
fn original_passes(bench: &mut Bench, profile: &Profile, step: u64) -> Result<bool> {
    let from_pause = Setup { moment: step as u32 + 1, ..Setup::UNMUTATED };
    for _ in 0..MOST_CHECKS {
        let Some(server) = &mut bench.server else { break };
        server.is_in_doubt = false;
        let has_passed = bench.run(profile, from_pause)?.judgement == Judgement::Passed;
        match &bench.server {
            Some(server) if has_passed && server.step == step && server.is_in_doubt => {}
            Some(server) => return Ok(has_passed && server.step == step),
            None => break,
        }
    }
    Ok(false)
}

/// What is known of the pauses of one test.
#[derive(Default)]
pub struct Pauses {
    /// The steps that runs have repeated since the last try.
    repeated: u64,
    /// How many tries in a row were not faithful. A file may be open for only a while, so each just doubles the price.
    failures: u32,
    last_faithful: u64,
}

impl Pauses {
    /// Whether a server at the step `present` should first move on, for a run that may start as late as `latest`.
    fn is_due(&mut self, present: u64, latest: u64, price: u64) -> bool {
        self.repeated += latest - present;
        latest > present && self.repeated >= price.saturating_mul(2_u64.saturating_pow(self.failures))
    }

    fn note_faithful(&mut self, step: u64) {
        *self = Self { repeated: 0, failures: 0, last_faithful: step };
    }

    /// Returns an earlier pause to go back to, if there is one.
    fn note_unfaithful(&mut self, step: u64) -> Option<u64> {
        self.repeated = 0;
        self.failures += 1;
        (1..step).contains(&self.last_faithful).then_some(self.last_faithful)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_due_once_it_has_been_paid_for() {
        let mut pauses = Pauses::default();
        assert!(!pauses.is_due(0, 60, 100));
        assert!(pauses.is_due(0, 60, 100));
        assert!(!pauses.is_due(60, 60, 100), "the server is already there");
        pauses.note_faithful(60);
        assert!(!pauses.is_due(60, 159, 100));
    }

    #[test]
    fn a_test_that_can_never_pause_is_tried_ever_more_seldom() {
        let mut pauses = Pauses::default();
        let mut tries = 0;
        for _ in 0..1000 {
            if pauses.is_due(0, 100, 100) {
                assert_eq!(pauses.note_unfaithful(100), None);
                tries += 1;
            }
        }
        assert_eq!(tries, 9);
    }

    #[test]
    fn a_failure_leads_back_to_an_earlier_pause_only() {
        let mut pauses = Pauses::default();
        pauses.note_faithful(60);
        assert_eq!(pauses.note_unfaithful(90), Some(60));
        assert_eq!(pauses.note_unfaithful(60), None);
    }
}
