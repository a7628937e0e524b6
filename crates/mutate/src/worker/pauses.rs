//! Decides when a test's fork server moves on to a later pause.
//!
//! A pause costs a run of the original, and nobody knows how many runs will gain by it. So the server moves on once
//! the runs have repeated as many steps as a pause costs. That is never much worse than the best choice.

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
    pub fn is_due(&mut self, present: u64, latest: u64, price: u64) -> bool {
        self.repeated += latest - present;
        latest > present && self.repeated >= price.saturating_mul(2_u64.saturating_pow(self.failures))
    }

    pub fn note_faithful(&mut self, step: u64) {
        *self = Self { repeated: 0, failures: 0, last_faithful: step };
    }

    /// Returns an earlier pause to go back to, if there is one.
    pub fn note_unfaithful(&mut self, step: u64) -> Option<u64> {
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
