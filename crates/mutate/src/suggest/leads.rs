//! What a search has learnt so far: the inputs that have killed, and those that came closest to each live mutant.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use sievert_model::case::CaseInput;
use sievert_model::digest::digest;
use sievert_model::matrix::Column;
use sievert_model::verdict::Outcome;

use super::vary::Variator;

/// How many inputs are remembered for each mutant.
const MOST_REMEMBERED: usize = 4;
/// Many variations are invalid or have been tried, so this many are made for each that is wanted before giving up.
const ATTEMPTS_PER_INPUT: usize = 20;

pub struct Leads {
    /// By the number of each mutant that is still alive.
    closest: BTreeMap<usize, ClosestInputs>,
    /// The inputs that the search started from, and then those that have killed.
    pool: Vec<CaseInput>,
    start_count: usize,
    tried: HashSet<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    #[default]
    Unreached,
    Reached,
    /// Its value differed from the original's, and that did not show.
    Infected,
}

/// An even sample of the inputs that have come closest to killing one mutant.
#[derive(Default)]
struct ClosestInputs {
    closeness: Closeness,
    sample: Vec<CaseInput>,
    /// How many have come that close.
    count: usize,
}

impl Leads {
    pub fn new(mutants: &[usize], starts: &[CaseInput]) -> Self {
        Self {
            closest: mutants.iter().map(|number| (*number, ClosestInputs::default())).collect(),
            pool: starts.to_vec(),
            start_count: starts.len(),
            tried: starts.iter().map(digest).collect(),
        }
    }

    pub fn has_live_mutants(&self) -> bool {
        !self.closest.is_empty()
    }

    pub fn live_mutants(&self) -> Vec<usize> {
        self.closest.keys().copied().collect()
    }

    pub fn into_killers(mut self) -> Vec<CaseInput> {
        self.pool.split_off(self.start_count)
    }

    /// At most `count` inputs that have not been tried. Half vary one that came close to a mutant, and half any other.
    pub fn new_inputs(&mut self, count: usize, variator: &mut Variator) -> Vec<CaseInput> {
        let samples: Vec<&Vec<CaseInput>> =
            self.closest.values().map(|closest| &closest.sample).filter(|sample| !sample.is_empty()).collect();
        let mut inputs = Vec::new();
        for _ in 0..ATTEMPTS_PER_INPUT * count {
            let random = &mut variator.random;
            let parents = match random.choice(&samples) {
                Some(sample) if random.bool() => sample,
                _ => &self.pool,
            };
            let Some(parent) = random.choice(parents) else { break };
            let Some(donor) = random.choice(&self.pool) else { break };
            let input = variator.vary(parent, donor);
            if input.check().is_ok() && self.tried.insert(digest(&input)) {
                inputs.push(input);
            }
            if inputs.len() == count {
                break;
            }
        }
        inputs
    }

    /// `column` has the outcome of each mutant on `input`.
    pub fn learn(&mut self, input: &CaseInput, column: &Column, random: &mut Rng) {
        let live_before = self.closest.len();
        self.closest.retain(|number, _| column.get(*number).cause().is_none());
        if self.closest.len() < live_before {
            self.pool.push(input.clone());
        }
        for (number, closest) in &mut self.closest {
            closest.offer(input, column.get(*number), random);
        }
    }
}

impl ClosestInputs {
    fn offer(&mut self, input: &CaseInput, outcome: Outcome, random: &mut Rng) {
        let closeness = match outcome {
            Outcome::Uninfected => Closeness::Reached,
            Outcome::Passed => Closeness::Infected,
            _ => return,
        };
        if closeness < self.closeness {
            return;
        }
        if closeness > self.closeness {
            *self = Self { closeness, ..Self::default() };
        }
        // This is reservoir sampling: each of the `count` inputs is in the sample with the same chance.
        self.count += 1;
        let place = random.usize(..self.count);
        if self.sample.len() < MOST_REMEMBERED {
            self.sample.push(input.clone());
        } else if place < MOST_REMEMBERED {
            self.sample[place] = input.clone();
        }
    }
}
