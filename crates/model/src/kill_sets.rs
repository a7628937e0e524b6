//! Which mutants and tests a kill matrix could do without.

use std::cmp::Reverse;
use std::collections::HashMap;

/// The tests that kill one mutant, a bit for each.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KillSet(Vec<u64>);

impl FromIterator<bool> for KillSet {
    fn from_iter<I: IntoIterator<Item = bool>>(kills: I) -> Self {
        let mut words = Vec::new();
        for (test, kills) in kills.into_iter().enumerate() {
            words.resize(test / 64 + 1, 0);
            words[test / 64] |= u64::from(kills) << (test % 64);
        }
        Self(words)
    }
}

impl KillSet {
    pub fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn has(&self, test: usize) -> bool {
        self.0[test / 64] >> (test % 64) & 1 == 1
    }

    pub fn tests(&self) -> impl Iterator<Item = usize> {
        (0..64 * self.0.len()).filter(|test| self.has(*test))
    }

    fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own & !other == 0)
    }
}

/// The killed mutants that no other is strictly harder to kill than, in groups that the same tests kill. Tests that kill
/// one of each group kill every mutant that any test does.
pub fn dominators(sets: &[KillSet]) -> Vec<Vec<usize>> {
    let mut alike: HashMap<&KillSet, Vec<usize>> = HashMap::new();
    for (mutant, set) in sets.iter().enumerate().filter(|(_, set)| !set.is_empty()) {
        alike.entry(set).or_default().push(mutant);
    }
    let mut groups: Vec<Vec<usize>> = alike.into_values().collect();
    groups.sort_by_cached_key(|group| (sets[group[0]].len(), group[0]));
    // Smaller sets come first, so any group that is harder to kill than this one has been seen already.
    let mut dominators: Vec<Vec<usize>> = Vec::new();
    for group in groups {
        let killers = &sets[group[0]];
        let is_subsumed = dominators.iter().any(|harder| sets[harder[0]].is_within(killers));
        if !is_subsumed {
            dominators.push(group);
        }
    }
    dominators
}

/// Tests that meet every set, none of which can be left out. The choice is greedy, so a smaller one may exist.
pub fn cover(sets: &[&KillSet]) -> Vec<usize> {
    let mut chosen = choose_greedily(sets);
    // An early choice is needless once the later ones kill all that it does.
    for test in chosen.clone() {
        let has_other_killer = |set: &KillSet| chosen.iter().any(|other| *other != test && set.has(*other));
        if sets.iter().all(|set| !set.has(test) || has_other_killer(set)) {
            chosen.retain(|other| *other != test);
        }
    }
    chosen.sort_unstable();
    chosen
}

/// Takes the test that meets the most sets which are left, again and again. The earlier test wins a tie.
fn choose_greedily(sets: &[&KillSet]) -> Vec<usize> {
    let mut sets_met: HashMap<usize, usize> = HashMap::new();
    for test in sets.iter().flat_map(|set| set.tests()) {
        *sets_met.entry(test).or_default() += 1;
    }
    let mut left = sets.to_vec();
    let mut chosen = Vec::new();
    while let Some((&best, &count)) = sets_met.iter().max_by_key(|(test, count)| (**count, Reverse(**test))) {
        if count == 0 {
            break;
        }
        for set in left.extract_if(.., |set| set.has(best)) {
            for test in set.tests() {
                *sets_met.entry(test).or_default() -= 1;
            }
        }
        chosen.push(best);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sets(rows: &[&str]) -> Vec<KillSet> {
        rows.iter().map(|row| row.chars().map(|cell| cell == '1').collect()).collect()
    }

    #[test]
    fn a_mutant_that_falls_with_a_harder_one_is_no_dominator() {
        assert_eq!(dominators(&sets(&["110", "100", "000", "011", "111", "100"])), [vec![1, 5], vec![3]]);
    }

    #[test]
    fn a_greedy_first_choice_is_dropped_once_others_cover_it() {
        let sets = sets(&["110", "110", "010", "101", "101", "001"]);
        assert_eq!(cover(&sets.iter().collect::<Vec<_>>()), [1, 2]);
    }
}
