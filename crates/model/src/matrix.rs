//! The kill matrix, held as one column of outcomes per test.

use std::collections::BTreeMap;

use super::verdict::Outcome;

const LONGEST_RUN: usize = 16;

/// One test's outcomes, by mutant number. Mutants past its end are unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Column {
    outcomes: Vec<Outcome>,
    /// For some of the mutants that the test kills: the names of its parts that failed, such as a framework's cases.
    pub killed_in: BTreeMap<usize, Vec<String>>,
}

impl Column {
    pub fn get(&self, mutant: usize) -> Outcome {
        self.outcomes.get(mutant).copied().unwrap_or_default()
    }

    pub fn parts_that_kill(&self, mutant: usize) -> &[String] {
        self.killed_in.get(&mutant).map_or(&[], Vec::as_slice)
    }

    /// `parts` is empty unless the outcome is a kill.
    pub fn set_with_parts(&mut self, mutant: usize, outcome: Outcome, parts: &[String]) {
        self.set(mutant, outcome);
        if !parts.is_empty() {
            self.killed_in.insert(mutant, parts.to_vec());
        }
    }

    pub fn set(&mut self, mutant: usize, outcome: Outcome) {
        self.killed_in.remove(&mutant);
        if mutant >= self.outcomes.len() {
            self.outcomes.resize(mutant + 1, Outcome::Unknown);
        }
        self.outcomes[mutant] = outcome;
    }

    pub fn forget(&mut self, mutant: usize) {
        if let Some(outcome) = self.outcomes.get_mut(mutant) {
            *outcome = Outcome::Unknown;
        }
        self.killed_in.remove(&mutant);
    }

    /// Drops the mutants that are not `kept`, so that the later ones move up.
    pub fn retain(&mut self, kept: &[bool]) {
        let old_numbers = (0..kept.len()).filter(|number| kept[*number]);
        let moved = old_numbers.enumerate().filter_map(|(new, old)| Some((new, self.killed_in.remove(&old)?)));
        self.killed_in = moved.collect();

        let mut kept = kept.iter();
        self.outcomes.retain(|_| kept.next() == Some(&true));
    }

    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// The stored form has a byte for each run of up to 16 equal outcomes. Its low four bits are the outcome's code, and
    /// its high four the length of the run less one.
    pub fn encode(&self) -> Vec<u8> {
        let runs = self.outcomes.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(LONGEST_RUN));
        runs.map(|run| (run.len() as u8 - 1) << 4 | run[0].code()).collect()
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let mut outcomes = Vec::new();
        for byte in bytes {
            let length = usize::from(byte >> 4) + 1;
            outcomes.extend(std::iter::repeat_n(Outcome::from_code(byte & 0x0F), length));
        }
        Self { outcomes, killed_in: BTreeMap::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Cause;

    #[test]
    fn the_parts_that_kill_move_and_go_with_their_mutant() {
        let mut column = Column::default();
        for (mutant, part) in ["a", "b", "c"].into_iter().enumerate() {
            column.set_with_parts(mutant, Outcome::Killed(Cause::Exit), &[part.to_owned()]);
        }
        column.retain(&[false, true, true]);
        column.forget(0);
        assert_eq!(column.killed_in, BTreeMap::from([(1, vec!["c".to_owned()])]));
    }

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
