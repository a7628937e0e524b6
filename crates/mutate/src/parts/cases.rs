//! The ways to divide a test into cases, and to run only some of them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use sievert_project::case_filters::{CaseFilter, Choice, FILTERS};
use sievert_sys::control::GateVisit;

use super::{Gate, nesting};
use crate::worker::leftovers::Leftovers;
use crate::worker::protocol::{ListedCases, Profile};

/// One way to divide a test. A case is known by its position, which is that in which it runs.
pub struct Cases {
    pub names: Vec<String>,
    chooser: Chooser,
}

enum Chooser {
    Filter(&'static CaseFilter),
    /// By case: its gate.
    Gates {
        numbers: Vec<u32>,
        are_of_programs: bool,
    },
}

impl Cases {
    pub fn of_filter(ListedCases { filter, names }: ListedCases) -> Self {
        Self { names, chooser: Chooser::Filter(&FILTERS[filter]) }
    }

    /// The test programs, and then the test functions, of a whole test that has made these `visits` in this `time`.
    pub fn behind_gates(visits: &[GateVisit], time: Duration, known: &HashMap<u32, Gate>) -> [Self; 2] {
        let is_main = |gate: u32| known.get(&gate).is_some_and(|gate| gate.is_of_main);
        let mut seen = HashSet::new();
        let programs = visits.iter().map(|visit| visit.gate).filter(|gate| is_main(*gate) && seen.insert(*gate));
        let behind = |numbers: Vec<u32>, are_of_programs| {
            let gates = numbers.iter().filter_map(|number| known.get(number));
            let (names, numbers) = gates.map(|gate| (gate.name.clone(), gate.number)).unzip();
            Self { names, chooser: Chooser::Gates { numbers, are_of_programs } }
        };
        [behind(programs.collect(), true), behind(nesting::cases_among(visits, time, is_main), false)]
    }

    /// Some frameworks refuse to run no case at all.
    pub fn must_pass_with_none(&self) -> bool {
        !matches!(self.chooser, Chooser::Filter(filter) if filter.shares_memory())
    }

    pub fn means(&self) -> String {
        match self.chooser {
            Chooser::Filter(filter) => filter.name.to_owned(),
            Chooser::Gates { are_of_programs: true, .. } => "its programs".to_owned(),
            Chooser::Gates { are_of_programs: false, .. } => "its test functions".to_owned(),
        }
    }

    pub fn share_memory(&self) -> bool {
        match self.chooser {
            Chooser::Filter(filter) => filter.shares_memory(),
            Chooser::Gates { are_of_programs, .. } => !are_of_programs,
        }
    }

    /// The profile of `whole`, made to run only the `chosen` cases. `None` if that choice cannot be expressed.
    pub fn narrow(&self, whole: &Profile, chosen: &BTreeSet<usize>) -> Option<Profile> {
        let mut profile = whole.clone();
        let others = (0..self.names.len()).filter(|case| !chosen.contains(case));
        match &self.chooser {
            Chooser::Filter(filter) => {
                let name_of = |case: usize| self.names[case].as_str();
                let choice = Choice {
                    chosen: chosen.iter().copied().map(name_of).collect(),
                    others: others.map(name_of).collect(),
                };
                profile.test.step.invocation = filter.to_run(&whole.test.step.invocation, &choice)?;
            }
            Chooser::Gates { numbers, .. } => {
                profile.closed_gates = others.map(|case| numbers[case]).collect();
                profile.closed_gates.sort_unstable();
            }
        }
        profile.leftovers = Some(Leftovers::to_be_learnt(self.share_memory()));
        // A worker keeps what it learns of a test under its name.
        profile.test.name = format!("{} {:?}", whole.test.name, chosen.first());
        Some(profile)
    }
}
