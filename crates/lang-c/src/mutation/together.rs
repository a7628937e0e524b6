//! Shows with one run of a whole test that several mutants survive it, once each has passed the parts that it infects.
//!
//! Each has left files and variables as the original does. So it is killed only if it has spoilt something in the heap,
//! which is rare. Another mutant of the run could hide that. So the mutants of a run are of different functions, and each must be reached in it.

use std::collections::BTreeMap;

use anyhow::Result;
use sievert_mutate::crew::{Crew, Job};
use sievert_mutate::worker::TestWorker;
use sievert_mutate::worker::protocol::{SharedRun, WorkerRequest};
use sievert_sys::control::MOST_WATCHES_IN_RUN;

use super::dispatch::CalibratedTest;
use super::layout::Schemata;
use super::probes::Probes;

/// With more, a run would fail too often because of two mutants that are each harmless.
const MOST_TOGETHER: usize = 16;
const _: () = assert!(MOST_TOGETHER <= MOST_WATCHES_IN_RUN);

pub struct WholeTest<'a> {
    pub job: &'a Job<'a>,
    pub schemata: &'a Schemata,
    pub probes: &'a Probes,
    pub test: usize,
    pub calibrated: &'a CalibratedTest,
}

impl WholeTest<'_> {
    /// Enters the outcomes of those of `mutants` that pass in company. The others stay pending.
    pub fn run_together(&self, crew: &mut Crew, mutants: &[usize]) -> Result<()> {
        crew.map(self.job, &self.companies(mutants), |worker, company| self.try_company(worker, company))?;
        Ok(())
    }

    /// As few as can be, with each function's mutants in different ones.
    fn companies(&self, mutants: &[usize]) -> Vec<Vec<usize>> {
        let ledger = self.job.ledger();
        let mut by_function: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        // A companion is a second switch, in another function.
        for number in mutants.iter().filter(|number| self.schemata.wiring_of(**number).companion.is_none()) {
            let mutant = ledger.mutant(*number);
            by_function.entry((&mutant.source.path, &mutant.function)).or_default().push(*number);
        }
        let mut companies: Vec<Vec<usize>> = Vec::new();
        for of_function in by_function.into_values() {
            let mut with_room = companies.iter_mut().filter(|company| company.len() < MOST_TOGETHER);
            let mut without_company = Vec::new();
            for mutant in of_function {
                match with_room.next() {
                    Some(company) => company.push(mutant),
                    None => without_company.push(vec![mutant]),
                }
            }
            companies.extend(without_company);
        }
        companies
    }

    /// If the company fails, each half of it is tried.
    fn try_company(&self, worker: &mut TestWorker, company: &[usize]) -> Result<()> {
        let mut company = company.to_vec();
        company.retain(|mutant| self.job.ledger().needs(self.test, *mutant));
        if company.len() < 2 {
            return Ok(());
        }
        let request = WorkerRequest::RunTogether {
            profile: Box::new(self.calibrated.profile.clone()),
            switches: company.iter().map(|mutant| self.schemata.wiring_of(*mutant).switch).collect(),
            moment: self.calibrated.first_moment(&company),
        };
        let SharedRun::Passed { reached, strays } = worker.ask(&request)? else {
            let (first, second) = company.split_at(company.len() / 2);
            self.try_company(worker, first)?;
            return self.try_company(worker, second);
        };
        tracing::info!("{} mutants pass `{}` together", company.len(), self.calibrated.profile.test.name);
        let strays = strays.map(|sites| self.probes.functions_at(&sites));
        let mut ledger = self.job.ledger();
        for (mutant, _) in company.into_iter().zip(reached).filter(|(_, was_reached)| *was_reached) {
            ledger.enter_strays(mutant, strays.as_ref());
            ledger.enter(self.test, mutant, self.schemata.wiring_of(mutant).outcome_of_passing());
        }
        Ok(())
    }
}
