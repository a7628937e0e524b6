//! Gives each test the record from its histories that is closest to the present.
//!
//! All else then works on one record for each test. A failure whose facts hold outranks any pass.

mod choice;

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::record::{Checksum, Dependency, Record, Records, TestOutcome};

use self::choice::{Choice, Standing, Versions};
use crate::company::{Company, Marks};
use crate::history::{History, KeptRecord};
use crate::present::Present;
use crate::tables::Tables;
use crate::{methods, pollution};

/// How many tests' histories are in memory at once.
const BATCH: usize = 128;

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

    let mut adoption: Option<Adoption> = None;
    for batch in doubtful.chunks(BATCH) {
        let histories = shelves.fetch(&batch.iter().map(|(test, _)| *test).collect::<Vec<_>>())?;
        let choose =
            |((_, standing), histories): (&(_, Standing), _)| Versions::new(histories, present).choose(standing);
        let choices: Vec<Option<Choice>> =
            batch.par_iter().zip(histories.par_iter().map(Vec::as_slice)).map(choose).collect();
        for ((test, _), choice) in batch.iter().zip(choices) {
            if let Some(choice) = choice {
                adoption.get_or_insert_with(|| Adoption::new(records.clone())).adopt(test, &choice);
            }
        }
    }
    let Some(mut adoption) = adoption else { return Ok(Recollection::default()) };

    let failed_before = std::mem::take(&mut adoption.failed_before);
    let (adopted, companies) = adoption.close();
    let earlier = std::mem::replace(records, adopted);
    let suspects = readers_among_strangers(records, &earlier, companies, &carries);
    note_strangers(records, suspects, present, shelves, &carries)?;
    Ok(Recollection { replaced: Some(earlier), failed_before })
}

/// A suite's records while some are replaced. A test keeps its position, and new ones go last.
struct Adoption {
    tests: Vec<Record>,
    positions: HashMap<String, usize>,
    tables: Tables,
    /// By position: the names of the providers of each adopted record, and its company.
    adopted: HashMap<usize, (Vec<String>, Marks)>,
    failed_before: BTreeSet<String>,
}

impl Adoption {
    fn new(mut records: Records) -> Self {
        Self {
            tables: Tables::take_from(&mut records),
            positions: records.tests.iter().map(|record| record.test.clone()).zip(0..).collect(),
            tests: records.tests,
            adopted: HashMap::new(),
            failed_before: BTreeSet::new(),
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
        if record.outcome.is_failure() {
            self.failed_before.insert(test.to_owned());
        }
        let position = *self.positions.entry(test.to_owned()).or_insert(self.tests.len());
        match self.tests.get_mut(position) {
            Some(replaced) => *replaced = record,
            None => self.tests.push(record),
        }
        self.adopted.insert(position, (providers, company));
    }

    /// Returns the records, and by position the company of each that was adopted.
    fn close(mut self) -> (Records, HashMap<usize, Marks>) {
        let mut companies = HashMap::new();
        for (position, (providers, company)) in self.adopted {
            let providers: BTreeSet<usize> =
                providers.iter().filter_map(|test| self.positions.get(test)).copied().collect();
            self.tests[position].providers = providers.into_iter().map(|provider| provider as u32).collect();
            companies.insert(position, company);
        }
        (self.tables.close(self.tests), companies)
    }
}

/// The tests that now have a writer beside them which their record does not know, each with the marks that it has.
fn readers_among_strangers(
    records: &Records,
    earlier: &Records,
    mut adopted: HashMap<usize, Marks>,
    carries: impl Fn(&str) -> bool,
) -> Vec<(usize, Marks)> {
    let company = Company::of(records, &carries);
    let earlier_company = Company::of(earlier, &carries);
    let mut suspects = Vec::new();
    for reader in 0..records.tests.len() {
        let marks = adopted.remove(&reader).unwrap_or_else(|| earlier_company.marks(earlier, reader, &[]));
        if !company.strangers(records, reader, &marks).is_empty() {
            suspects.push((reader, marks));
        }
    }
    suspects
}

/// Notes an untried pair for each stranger, unless another record of the reader holds and knows it.
fn note_strangers<F: Fn(&Dependency) -> Result<Checksum> + Sync>(
    records: &mut Records,
    mut suspects: Vec<(usize, Marks)>,
    present: &Present<F>,
    shelves: &impl Shelves,
    carries: impl Fn(&str) -> bool,
) -> Result<()> {
    if suspects.is_empty() {
        return Ok(());
    }
    let company = Company::of(records, carries);
    let mut pairs = BTreeSet::new();
    for batch in suspects.chunks_mut(BATCH) {
        let names: Vec<&String> = batch.iter().map(|(reader, _)| &records.tests[*reader].test).collect();
        for ((reader, marks), histories) in batch.iter_mut().zip(shelves.fetch(&names)?) {
            let record = &records.tests[*reader];
            if record.outcome == TestOutcome::Passed {
                marks.extend(Versions::new(&histories, present).company_within(records, record));
            }
            pairs.extend(company.strangers(records, *reader, marks).into_iter().map(|writer| (*reader, writer)));
        }
    }
    pollution::note_pairs(records, pairs);
    Ok(())
}
