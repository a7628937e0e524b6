//! The kill matrix, held as one column of outcomes per test.

use super::verdict::Outcome;

const LONGEST_RUN: usize = 16;

/// One test's outcomes, by mutant number. Mutants past its end are unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Column(Vec<Outcome>);

impl Column {
    pub fn get(&self, mutant: usize) -> Outcome {
        self.0.get(mutant).copied().unwrap_or_default()
    }

    pub fn set(&mut self, mutant: usize, outcome: Outcome) {
        if mutant >= self.0.len() {
            self.0.resize(mutant + 1, Outcome::Unknown);
        }
        self.0[mutant] = outcome;
    }

    pub fn forget(&mut self, mutant: usize) {
        if let Some(outcome) = self.0.get_mut(mutant) {
            *outcome = Outcome::Unknown;
        }
    }

    /// Drops the mutants that are not `kept`, so that the later ones move up.
    pub fn retain(&mut self, kept: &[bool]) {
        let mut kept = kept.iter();
        self.0.retain(|_| kept.next() == Some(&true));
    }

    pub fn outcomes(&self) -> &[Outcome] {
        &self.0
    }

    /// The stored form has a byte for each run of up to 16 equal outcomes. Its low four bits are the outcome's code, and
    /// its high four the length of the run less one.
    pub fn encode(&self) -> Vec<u8> {
        let runs = self.0.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(LONGEST_RUN));
        runs.map(|run| (run.len() as u8 - 1) << 4 | run[0].code()).collect()
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let mut outcomes = Vec::new();
        for byte in bytes {
            let length = usize::from(byte >> 4) + 1;
            outcomes.extend(std::iter::repeat_n(Outcome::from_code(byte & 0x0F), length));
        }
        Self(outcomes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Cause;

    #[test]
    fn the_stored_form_is_fixed() {
        let mut column = Column::default();
        column.set(17, Outcome::Passed);
        column.set(18, Outcome::Killed(Cause::Limit));
        column.set(19, Outcome::Unreached);
        column.set(20, Outcome::Unreached);
        assert_eq!(column.encode(), [0xF0, 0x00, 0x03, 0x0D, 0x11]);
        assert_eq!(Column::decode(&column.encode()), column);
    }
}
