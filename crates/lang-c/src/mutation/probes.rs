//! Turns the sites that runs reach into the functions that their outcomes depend on.

use std::collections::{BTreeMap, BTreeSet};

use super::basis;
use super::layout::Schemata;
use super::ledger::Ledger;
use sievert_model::footprint::{Basis, Functions};
use sievert_model::verdict::Outcome;

pub struct Probes {
    /// By site: the place of the function that it opens.
    functions: BTreeMap<u32, usize>,
    /// Any run may enter these.
    unseen: Functions,
}

impl Probes {
    pub fn new(basis: &Basis, schemata: &Schemata) -> Self {
        let (mut functions, mut unseen) = (BTreeMap::new(), Functions::default());
        for (key, place) in basis.places() {
            let sites = schemata.probes.get(key).map_or(&[][..], Vec::as_slice);
            // Two functions share a site if one text is compiled under several names.
            let shared = sites.iter().filter(|site| *functions.entry(**site).or_insert(place) != place).count();
            unseen.extend((sites.is_empty() || shared > 0).then_some(place));
        }
        Self { functions, unseen }
    }

    /// `reached` is by site, and 0 for never.
    pub fn entered(&self, reached: &[u32]) -> Functions {
        let mut entered = self.unseen.clone();
        entered.extend(self.functions.iter().filter(|(site, _)| reached[**site as usize] > 0).map(|(_, place)| *place));
        entered
    }

    pub fn unreached(&self, reached: &[u32]) -> Vec<u32> {
        self.functions.keys().copied().filter(|site| reached[*site as usize] == 0).collect()
    }

    pub fn functions_at(&self, sites: &BTreeSet<u32>) -> Functions {
        sites.iter().filter_map(|site| self.functions.get(site).copied()).collect()
    }

    /// A test that is known not to enter a function need not run to show that it reaches no new mutant there.
    pub fn enter_unreached(&self, ledger: &mut Ledger, mutants: &[usize]) {
        let places = ledger.session.basis.places();
        let place = |number: &usize| {
            let mutant = &ledger.session.entries[*number].mutant;
            Some((*number, *places.get(&*basis::key(&mutant.source.path, &mutant.function))?))
        };
        let mutants: Vec<(usize, usize)> =
            mutants.iter().filter_map(place).filter(|(_, place)| !self.unseen.has(*place)).collect();
        for test in 0..ledger.session.tests.len() {
            let Some(entered) = ledger.session.tests[test].entered.clone() else { continue };
            let elsewhere = mutants.iter().filter(|(_, place)| !entered.has(*place));
            elsewhere.for_each(|(mutant, _)| ledger.enter(test, *mutant, Outcome::Unreached));
        }
    }
}
