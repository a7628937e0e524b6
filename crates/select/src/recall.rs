//! Gives each test the record from its histories that is closest to the present.
//!
//! All else then works on one record for each test. A failure whose facts hold outranks any pass.

mod choice;

use std::collections::{BTreeSet, HashMap};
use std::mem;

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::record::{Checksum, Dependency, Record, Records};

use self::choice::{Choice, Standing, Versions, Wish};
use crate::company::{Company, Marks};
use crate::history::{History, KeptRecord};
use crate::present::Present;
use crate::tables::Tables;
use crate::{methods, pollution};

/// How many tests' histories are in memory at once.
const BATCH: usize = 128;

/// How often records are chosen again for their company. Each choice may bring other writers.
const SECOND_CHOICES: usize = 2;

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
    let mut companies = HashMap::new();
    let earlier = mem::replace(records, adoption.close(&mut companies));

    // A test may have several records that hold, of which only some know the writers that it now has beside it.
    let earlier_company = Company::of(&earlier, &carries);
    for attempts_left in (0..=SECOND_CHOICES).rev() {
        let company = Company::of(records, &carries);
        let mut pairs = BTreeSet::new();
        let mut suspects = Vec::new();
        for (reader, record) in records.tests.iter().enumerate() {
            let known = companies.get(&reader).cloned().unwrap_or_else(|| earlier_company.marks(&earlier, reader, &[]));
            let strangers = company.strangers(records, reader, &known);
            if !strangers.is_empty() {
                pairs.extend(strangers.into_iter().map(|writer| (reader, writer)));
                suspects.push((record.test.clone(), Wish { needed: company.marks(records, reader, &[]), known }));
            }
        }
        let second = if attempts_left > 0 { adopt_for_company(suspects, records, present, shelves)? } else { None };
        let Some(adoption) = second else {
            pollution::note_pairs(records, pairs);
            break;
        };
        *records = adoption.close(&mut companies);
    }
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
    for batch in tests.chunks(BATCH) {
        let histories = shelves.fetch(&batch.iter().map(|(test, _)| *test).collect::<Vec<_>>())?;
        let choices: Vec<Option<Choice>> =
            batch.par_iter().zip(&histories).map(|((_, it), own)| choose(Versions::new(own, present), it)).collect();
        for ((test, _), choice) in batch.iter().zip(choices) {
            if let Some(choice) = choice {
                adoption.get_or_insert_with(|| Adoption::new(records.clone())).adopt(test, &choice);
            }
        }
    }
    Ok(adoption)
}

fn adopt_for_company<F: Fn(&Dependency) -> Result<Checksum> + Sync>(
    suspects: Vec<(String, Wish)>,
    records: &Records,
    present: &Present<F>,
    shelves: &impl Shelves,
) -> Result<Option<Adoption>> {
    let (tests, wishes): (Vec<_>, Vec<_>) = suspects.into_iter().unzip();
    let standings = Standing::of_each(records, &tests, present);
    let suspects: Vec<_> = tests.iter().zip(standings.into_iter().zip(wishes)).collect();
    adopt_for(&suspects, records, present, shelves, |versions, (standing, wish)| {
        versions.in_better_company(standing, wish)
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

    /// Returns the records, and enters by position the company of each that was adopted.
    fn close(mut self, companies: &mut HashMap<usize, Marks>) -> Records {
        for (position, (providers, company)) in self.adopted {
            let providers: BTreeSet<usize> =
                providers.iter().filter_map(|test| self.positions.get(test)).copied().collect();
            self.tests[position].providers = providers.into_iter().map(|provider| provider as u32).collect();
            companies.insert(position, company);
        }
        self.tables.close(self.tests)
    }
}
