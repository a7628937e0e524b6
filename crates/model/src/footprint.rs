//! What outcomes depend on, so that they can outlive an edit.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

/// The state of the project that a test session's outcomes are about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Basis {
    /// The functions of the mutated files, with their checksums. Each keeps its place, even once it is gone.
    pub functions: Vec<(String, Option<u64>)>,
    /// By path in the built copy: all that a run can tell of the file, apart from those functions.
    pub files: BTreeMap<String, u64>,
}

impl Basis {
    /// By key: the place of each function that is not gone.
    pub fn places(&self) -> HashMap<&str, usize> {
        let mut places = HashMap::new();
        for (place, (key, checksum)) in self.functions.iter().enumerate() {
            if checksum.is_some() {
                places.insert(key.as_str(), place);
            }
        }
        places
    }
}

/// A set of functions, with a bit for each place in `Basis::functions`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Functions(pub Vec<u8>);

impl Functions {
    pub fn has(&self, function: usize) -> bool {
        self.0.get(function / 8).is_some_and(|byte| byte >> (function % 8) & 1 == 1)
    }

    /// Returns whether any of `other` was new.
    pub fn add(&mut self, other: &Self) -> bool {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        let mut has_grown = false;
        for (ours, theirs) in self.0.iter_mut().zip(&other.0) {
            has_grown |= theirs & !*ours != 0;
            *ours |= theirs;
        }
        has_grown
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|byte| *byte == 0)
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| a & b != 0)
    }
}

impl Extend<usize> for Functions {
    fn extend<I: IntoIterator<Item = usize>>(&mut self, functions: I) {
        for function in functions {
            self.0.resize(self.0.len().max(function / 8 + 1), 0);
            self.0[function / 8] |= 1 << (function % 8);
        }
    }
}

impl FromIterator<usize> for Functions {
    fn from_iter<I: IntoIterator<Item = usize>>(functions: I) -> Self {
        let mut set = Self::default();
        set.extend(functions);
        set
    }
}
