//! Tells whether a mutant's run of a part has left what the original's does, in files and in variables.

use serde::{Deserialize, Serialize};
use sievert_model::digest::digest;

/// What one run has left.
#[derive(Clone)]
pub struct Remains {
    /// A checksum.
    pub files: u64,
    /// The words of writable data. It is empty if they are not compared.
    pub variables: Vec<u64>,
}

/// What the unmutated runs of a part leave.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Leftovers {
    pub with_variables: bool,
    /// The positions of the words that differ between those runs, as addresses do. It counts only whether they are 0.
    varying: Vec<usize>,
    checksum: u64,
}

impl Leftovers {
    /// Has a part's runs note their remains, before any is known.
    pub fn to_be_learnt(with_variables: bool) -> Self {
        Self { with_variables, ..Self::default() }
    }

    /// `None` if the runs do not leave the same.
    pub fn learn(&self, runs: &[&Remains]) -> Option<Self> {
        let first = runs.first()?;
        let varies = |word: &usize| runs.iter().any(|run| run.variables.get(*word) != Some(&first.variables[*word]));
        let mut learnt = Self { varying: (0..first.variables.len()).filter(varies).collect(), ..self.clone() };
        learnt.checksum = learnt.checksum_of(first);
        runs.iter().all(|run| learnt.are(run)).then_some(learnt)
    }

    pub fn are(&self, remains: &Remains) -> bool {
        self.checksum_of(remains) == self.checksum
    }

    fn checksum_of(&self, remains: &Remains) -> u64 {
        let mut words = remains.variables.clone();
        for position in &self.varying {
            if let Some(word) = words.get_mut(*position) {
                *word = u64::from(*word != 0);
            }
        }
        digest((remains.files, words))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_word_that_varies_only_null_counts() {
        let remains = |files, variables: &[u64]| Remains { files, variables: variables.to_vec() };
        let unknown = Leftovers::to_be_learnt(true);
        let learnt = unknown.learn(&[&remains(1, &[7, 100]), &remains(1, &[7, 200])]).unwrap();
        assert!(learnt.are(&remains(1, &[7, 300])));
        for other in [remains(1, &[8, 100]), remains(1, &[7, 0]), remains(2, &[7, 100]), remains(1, &[7])] {
            assert!(!learnt.are(&other));
        }
        assert!(unknown.learn(&[&remains(1, &[]), &remains(2, &[])]).is_none());
    }
}
