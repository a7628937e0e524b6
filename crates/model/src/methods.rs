//! The methods of a test class, where they can be selected one by one.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

const WORD_BITS: usize = u64::BITS as usize;

/// Some of a test's methods, by their positions in [`Methods::names`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MethodSet {
    /// The test as a whole: all its methods, and what runs around them. A test without methods has no other part.
    Whole,
    /// A bit for each method. The last word is never 0, so equal sets are equal values.
    Bits(Vec<u64>),
}

impl MethodSet {
    pub const NONE: Self = Self::Bits(Vec::new());

    pub fn of(positions: impl IntoIterator<Item = usize>) -> Self {
        let mut set = Self::NONE;
        for position in positions {
            set.insert(position);
        }
        set
    }

    pub fn insert(&mut self, position: usize) {
        let Self::Bits(words) = self else { return };
        let word = position / WORD_BITS;
        if words.len() <= word {
            words.resize(word + 1, 0);
        }
        words[word] |= 1 << (position % WORD_BITS);
    }

    pub fn contains(&self, position: usize) -> bool {
        let Self::Bits(words) = self else { return true };
        words.get(position / WORD_BITS).is_some_and(|word| word >> (position % WORD_BITS) & 1 == 1)
    }

    pub fn is_whole(&self) -> bool {
        *self == Self::Whole
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Bits(words) if words.is_empty())
    }

    /// How many methods it has. The whole counts as more than any number of them.
    pub fn size(&self) -> usize {
        match self {
            Self::Whole => usize::MAX,
            Self::Bits(words) => words.iter().map(|word| word.count_ones() as usize).sum(),
        }
    }

    /// Adds the members of `other`.
    pub fn add(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Whole, _) => {}
            (_, Self::Whole) => *self = Self::Whole,
            (Self::Bits(own), Self::Bits(others)) => {
                own.resize(own.len().max(others.len()), 0);
                for (word, other) in own.iter_mut().zip(others) {
                    *word |= other;
                }
            }
        }
    }

    pub fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bits(own), Self::Bits(others)) => own.iter().zip(others).any(|(word, other)| word & other != 0),
            _ => !self.is_empty() && !other.is_empty(),
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.without(self).is_empty()
    }

    /// Only the whole takes anything from the whole, since that is more than its methods.
    pub fn without(&self, other: &Self) -> Self {
        match (self, other) {
            (_, Self::Whole) => Self::NONE,
            (Self::Whole, _) => Self::Whole,
            (Self::Bits(own), Self::Bits(others)) => {
                let mut words = own.clone();
                for (word, other) in words.iter_mut().zip(others) {
                    *word &= !other;
                }
                while words.last() == Some(&0) {
                    words.pop();
                }
                Self::Bits(words)
            }
        }
    }
}

/// The methods of one test. There are none if it is only ever run whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Methods {
    /// In the order of the alphabet. Overloads are one method, and so are all the runs of a parameterised one.
    pub names: Vec<String>,
    /// There is one for each name.
    pub millis: Vec<u64>,
    /// If the test failed, where. It is the whole if that is not known.
    pub failed: MethodSet,
}

impl Default for Methods {
    fn default() -> Self {
        Self { names: Vec::new(), millis: Vec::new(), failed: MethodSet::Whole }
    }
}

impl Methods {
    /// The set of every method, which leaves out what runs around them.
    pub fn each(&self) -> MethodSet {
        MethodSet::of(0..self.names.len())
    }

    pub fn names_in<'a>(&'a self, set: &'a MethodSet) -> impl Iterator<Item = &'a String> {
        self.names.iter().enumerate().filter(|(position, _)| set.contains(*position)).map(|(_, name)| name)
    }

    pub fn millis_of(&self, set: &MethodSet) -> u64 {
        self.millis.iter().enumerate().filter(|(position, _)| set.contains(*position)).map(|(_, millis)| millis).sum()
    }
}

/// Which of a test's methods use some state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateUsers {
    /// It is the whole if the code between or after the methods reads the state.
    pub readers: MethodSet,
    /// The code around the methods always runs, so its writes add nobody here.
    pub writers: MethodSet,
    /// The state is read before any method runs. What other tests leave there bears on them all, and what they
    /// write themselves does not.
    pub is_read_first: bool,
    /// It lasts as long as the test does, so a method that comes to use it later will meet these.
    pub is_of_class: bool,
}

impl Default for StateUsers {
    fn default() -> Self {
        Self { readers: MethodSet::NONE, writers: MethodSet::NONE, is_read_first: false, is_of_class: false }
    }
}

/// How one run of a test divides among its methods.
#[derive(Clone, Debug)]
pub struct Division {
    pub methods: Methods,
    /// Those that Sievert left out, and of which the run therefore says nothing.
    pub skipped: MethodSet,
    /// By the number of a dependency. One that is missing here counts for the whole test.
    pub users: HashMap<u32, MethodSet>,
    /// By name. It includes the states that pass only between these methods.
    pub state: BTreeMap<String, StateUsers>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_sets_are_equal_values() {
        assert_eq!(MethodSet::of([1, 200]).without(&MethodSet::of([200])), MethodSet::of([1]));
        assert!(MethodSet::of([70]).without(&MethodSet::of([70])).is_empty());
    }

    #[test]
    fn the_whole_is_more_than_its_methods() {
        let each = MethodSet::of(0..3);
        assert!(MethodSet::Whole.covers(&each) && !each.covers(&MethodSet::Whole));
        assert!(MethodSet::Whole.meets(&each) && !MethodSet::Whole.meets(&MethodSet::NONE));
    }
}
