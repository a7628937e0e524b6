//! Gives each test the record from its histories that is closest to the present.
//!
//! All else then works on one record for each test. A failure whose facts hold outranks any pass.

mod choice;
mod gathering;

use std::collections::{BTreeSet, HashMap};
use std::mem;

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::record::{Checksum, Dependency, Record, Records};

use self::choice::{Choice, Standing, Versions};
use self::gathering::Gathering;
use crate::company::{Company, Marks};
use crate::history::{History, KeptRecord};
use crate::present::Present;
use crate::tables::Tables;
use crate::{methods, pollution};

/// How many tests' histories are fetched at once. Two such batches are in memory.
const BATCH: usize = 128;

/// Picks one test of an untried pair.
type Side = fn(&(usize, usize)) -> usize;
const READER: Side = |pair| pair.0;
const WRITER: Side = |pair| pair.1;

/// Whose records are chosen again for their company, in turn. If both sides chose at once, they might swap places.
const SECOND_CHOICES: [Side; 4] = [READER, WRITER, READER, WRITER];

/// Where a suite's histories are kept.
pub(crate) trait Shelves {
    /// Whether others write there too, so that it may know of a failure of any test.
    fn are_shared(&self) -> bool;

    /// The histories of each test.
    fn fetch(&self, tests: &[&String]) -> Result<Vec<Vec<History>>>;
}

#[derive(Default)]
pub(crate) struct Recollection {
    /// The records as they were, if any has been replaced.
    pub replaced: Option<Records>,
    /// The tests whose record is now that of a failure in some other run.
    pub failed_before: BTreeSet<String>,
}

/// `carries` says whether a state passes between tests.
pub(crate) fn recall<F: Fn(&Dependency) -> Result<Checksum> + Sync>(
    records: &mut Records,
    tests: &[String],
    present: &Present<F>,
    shelves: &impl Shelves,
    carries: impl Fn(&str) -> bool,
) -> Result<Recollection> {
    let standings = Standing::of_each(records, tests, present);
    let mut doubtful: Vec<(&String, Standing)> = tests.iter().zip(standings).collect();
    doubtful.retain(|(_, standing)| shelves.are_shared() || !standing.is_fresh_pass());
    let Some(adoption) = adopt_for(&doubtful, records, present, shelves, |versions, it| versions.choose(it))? else {
        return Ok(Recollection::default());
    };
    let failed_before = adoption.failures();
    let company = Company::of(records, &carries);
    let mut known: Vec<Marks> = (0..records.tests.len()).map(|reader| company.marks(records, reader, &[])).collect();
    let earlier = mem::replace(records, adoption.close(&mut known));

    // A test may have several records that hold, of which only some have met the records that it now has beside it.
    let mut gathering = Gathering::new(records, &known, &carries);
    for side in SECOND_CHOICES {
        if gathering.pairs.is_empty() {
            break;
        }
        let suspects = gathering.pairs.iter().map(side).collect();
        if let Some(adoption) = adopt_for_company(suspects, &gathering, records, present, shelves)? {
            *records = adoption.close(&mut known);
            gathering = Gathering::new(records, &known, &carries);
        }
    }
    let pairs = gathering.pairs;
    pollution::note_pairs(records, pairs);
    Ok(Recollection { replaced: Some(earlier), failed_before })
}

/// Has `choose` pick among the versions of each test. `None` if it picks none.
fn adopt_for<T: Sync, F: Fn(&Dependency) -> Result<Checksum> + Sync>(
    tests: &[(&String, T)],
    records: &Records,
    present: &Present<F>,
    shelves: &impl Shelves,
    choose: impl for<'a> Fn(Versions<'a>, &T) -> Option<Choice<'a>> + Sync,
) -> Result<Option<Adoption>> {
    let mut adoption: Option<Adoption> = None;
    let fetch = |batch: &[(&String, T)]| shelves.fetch(&batch.iter().map(|(test, _)| *test).collect::<Vec<_>>());
    let mut fetched = tests.chunks(BATCH).map(|batch| (batch, fetch(batch)));
    let mut next = fetched.next();
    while let Some((batch, histories)) = next {
        let histories = histories?;
        let choices: Vec<Option<Choice>> =
            batch.par_iter().zip(&histories).map(|((_, it), own)| choose(Versions::new(own, present), it)).collect();
        let adopt = || {
            for ((test, _), choice) in batch.iter().zip(choices) {
                if let Some(choice) = choice {
                    adoption.get_or_insert_with(|| Adoption::new(records.clone())).adopt(test, &choice);
                }
            }
        };
        // Adopting and fetching each keep just one thread busy, so they go on side by side.
        next = rayon::in_place_scope(|scope| {
            scope.spawn(|_| adopt());
            fetched.next()
        });
    }
    Ok(adoption)
}

fn adopt_for_company<F: Fn(&Dependency) -> Result<Checksum> + Sync>(
    suspects: BTreeSet<usize>,
    gathering: &Gathering,
    records: &Records,
    present: &Present<F>,
    shelves: &impl Shelves,
) -> Result<Option<Adoption>> {
    let tests: Vec<String> = suspects.iter().map(|&test| records.tests[test].test.clone()).collect();
    let standings = Standing::of_each(records, &tests, present);
    let suspects: Vec<_> = tests.iter().zip(standings.into_iter().zip(suspects)).collect();
    adopt_for(&suspects, records, present, shelves, |versions, (standing, test)| {
        versions.in_better_company(standing, *test, gathering)
    })
}

/// A suite's records while some are replaced. A test keeps its position, and new ones go last.
struct Adoption {
    tests: Vec<Record>,
    positions: HashMap<String, usize>,
    tables: Tables,
    /// By position: the names of the providers of each adopted record, and its company.
    adopted: HashMap<usize, (Vec<String>, Marks)>,
}

impl Adoption {
    fn new(mut records: Records) -> Self {
        Self {
            tables: Tables::take_from(&mut records),
            positions: records.tests.iter().map(|record| record.test.clone()).zip(0..).collect(),
            tests: records.tests,
            adopted: HashMap::new(),
        }
    }

    fn adopt(&mut self, test: &str, choice: &Choice) {
        let KeptRecord { mut record, mut providers, mut company } = choice.base.import(test, &mut self.tables);
        for (version, methods) in &choice.patches {
            let patch = version.import(test, &mut self.tables);
            let differ_in_sharing = methods::share_anew(&patch.record, &record, methods, &self.tables)
                || methods::share_anew(&record, &patch.record, &record.methods.each().without(methods), &self.tables);
            if differ_in_sharing {
                break;
            }
            methods::complete(&mut record, &patch.record, methods, &mut self.tables);
            providers.extend(patch.providers);
            company.retain(|mark| patch.company.contains(mark));
        }
        let position = *self.positions.entry(test.to_owned()).or_insert(self.tests.len());
        match self.tests.get_mut(position) {
            Some(replaced) => *replaced = record,
            None => self.tests.push(record),
        }
        self.adopted.insert(position, (providers, company));
    }

    fn failures(&self) -> BTreeSet<String> {
        let adopted = self.adopted.keys().map(|&position| &self.tests[position]);
        adopted.filter(|record| record.outcome.is_failure()).map(|record| record.test.clone()).collect()
    }

    /// Returns the records, and enters in `known` the marks of each that was adopted.
    fn close(mut self, known: &mut Vec<Marks>) -> Records {
        known.resize_with(self.tests.len(), Marks::default);
        for (position, (providers, company)) in self.adopted {
            let providers: BTreeSet<usize> =
                providers.iter().filter_map(|test| self.positions.get(test)).copied().collect();
            self.tests[position].providers = providers.into_iter().map(|provider| provider as u32).collect();
            known[position] = company;
        }
        self.tables.close(self.tests)
    }
}
