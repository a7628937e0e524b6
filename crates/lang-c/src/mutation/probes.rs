//! Turns the sites that runs reach into the functions that their outcomes depend on.
//!
//! A function is named by its place in the test session's [`Basis`].

use std::collections::{BTreeMap, BTreeSet};

use sievert_model::footprint::{Basis, Functions};
use sievert_model::verdict::Outcome;
use sievert_mutate::basis;
use sievert_mutate::ledger::Ledger;

use super::layout::Schemata;

pub struct Probes {
    /// By site: the function that it opens.
    functions: BTreeMap<u32, usize>,
    /// Any run may enter these.
    unseen: Functions,
}

impl Probes {
    pub fn new(basis: &Basis, schemata: &Schemata) -> Self {
        let mut probes = Self { functions: BTreeMap::new(), unseen: Functions::default() };
        for (key, function) in basis.places() {
            let sites = schemata.probes.get(key).map_or(&[][..], Vec::as_slice);
            let mut is_seen = !sites.is_empty();
            for site in sites {
                // Two functions share a site if one text is compiled under several names.
                is_seen &= *probes.functions.entry(*site).or_insert(function) == function;
            }
            if !is_seen {
                probes.unseen.extend([function]);
            }
        }
        probes
    }

    /// The functions that a run may have entered. `reached` is by site, and 0 for never.
    pub fn entered(&self, reached: &[u32]) -> Functions {
        let mut entered = self.unseen.clone();
        entered.extend(self.functions.iter().filter(|(site, _)| reached[**site as usize] > 0).map(|(_, place)| *place));
        entered
    }

    /// The sites that open the functions which that run did not enter.
    pub fn unentered_sites(&self, reached: &[u32]) -> Vec<u32> {
        self.functions.keys().copied().filter(|site| reached[*site as usize] == 0).collect()
    }

    pub fn functions_at(&self, sites: &BTreeSet<u32>) -> Functions {
        sites.iter().filter_map(|site| self.functions.get(site).copied()).collect()
    }

    /// A test that is known not to enter a function need not run to show that it reaches no new mutant there.
    pub fn enter_unreached(&self, ledger: &mut Ledger, mutants: &[usize]) {
        let places = ledger.session.basis.places();
        let mut in_seen_functions = Vec::new();
        for &number in mutants {
            let mutant = ledger.mutant(number);
            if let Some(&function) = places.get(&*basis::key(&mutant.source.path, &mutant.function))
                && !self.unseen.has(function)
            {
                in_seen_functions.push((number, function));
            }
        }
        for test in 0..ledger.session.tests.len() {
            let Some(entered) = ledger.session.tests[test].entered.clone() else { continue };
            for &(mutant, function) in &in_seen_functions {
                if !entered.has(function) {
                    ledger.enter(test, mutant, Outcome::Unreached);
                }
            }
        }
    }
}
