//! Where the histories of a suite's tests lie: in the store, and in the share if there is one.

use std::cell::RefCell;
use std::collections::HashSet;

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::record::{Checksum, Records, Suite, TestOutcome};
use sievert_share::{Key, Share, key_of};
use sievert_store::Store;
use sievert_store::histories::Histories;

use crate::company::Company;
use crate::history::{History, KeptRecord};
use crate::pollution;
use crate::recall::Shelves;
use crate::runner::Runner;
use crate::tables::TableView;

/// Names the histories of one suite under one configuration, so that the jobs of a matrix never evict each other's.
pub(super) struct Keys(Key);

impl Keys {
    pub fn new(runner: &impl Runner, suite: &Suite) -> Result<Self> {
        let parts: Vec<Checksum> = runner.configuration().iter().map(runner.checksums()?).collect::<Result<_>>()?;
        let configuration = Checksum::of_parts(parts);
        Ok(Self(key_of(&[b"records", suite.module.as_bytes(), suite.name.as_bytes(), &configuration.0])))
    }

    fn of(&self, test: &str) -> Key {
        key_of(&[&self.0, test.as_bytes()])
    }
}

pub(super) struct SuiteShelves<'a> {
    pub keys: Keys,
    pub store: &'a Store,
    pub share: Option<&'a Share>,
    /// The first fault in one of the store's own histories.
    pub damage: RefCell<Option<anyhow::Error>>,
}

impl Shelves for SuiteShelves<'_> {
    fn are_shared(&self) -> bool {
        self.share.is_some()
    }

    fn fetch(&self, tests: &[&String]) -> Result<Vec<Vec<History>>> {
        let keys: Vec<Key> = tests.iter().map(|test| self.keys.of(test)).collect();
        let mut all: Vec<Vec<History>> = keys.iter().map(|_| Vec::new()).collect();
        let own = keys.iter().map(|key| self.store.history(key)).collect::<Result<_>>()?;
        decode_into(&mut all, own, |error| _ = self.damage.borrow_mut().get_or_insert(error));
        if let Some(share) = self.share {
            decode_into(&mut all, share.get_all(&keys), |error| share.note_damage(&error));
        }
        Ok(all)
    }
}

fn decode_into(all: &mut [Vec<History>], found: Vec<Option<Vec<u8>>>, note_damage: impl Fn(anyhow::Error)) {
    let decoded: Vec<_> = found.into_par_iter().map(|bytes| bytes.map(|bytes| History::decode(&bytes))).collect();
    for (histories, decoded) in all.iter_mut().zip(decoded) {
        match decoded {
            Some(Ok(history)) => histories.push(history),
            Some(Err(error)) => note_damage(error),
            None => {}
        }
    }
}

/// Adds the records of the tests that have just run to their histories, and to what is to go to the share.
pub(super) fn keep(
    runner: &impl Runner,
    keys: &Keys,
    records: &Records,
    ran: &HashSet<&String>,
    histories: &Histories,
) -> Result<()> {
    let company = Company::of(records, |state| runner.carries_over(state));
    for (position, record) in records.tests.iter().enumerate().filter(|(_, record)| ran.contains(&record.test)) {
        let untried = pollution::untried_with(records, record);
        let is_kept = match record.outcome {
            TestOutcome::Passed | TestOutcome::Empty => !untried.contains(&record.test.as_str()),
            TestOutcome::Failed | TestOutcome::Unfinished => record.is_observed_failure,
        };
        if !is_kept {
            continue;
        }
        let mut kept = KeptRecord {
            record: record.clone(),
            providers: record.providers.iter().map(|&test| records.tests[test as usize].test.clone()).collect(),
            company: company.marks(records, position, &untried),
        };
        pollution::remove_notes(&mut kept.record, &records.states);
        let mut latest = History::default();
        latest.add(kept, TableView::of(records));

        let key = keys.of(&record.test);
        // A damaged history starts afresh. The analysis has warned of it.
        let mut history = histories.get(&key)?.and_then(|bytes| History::decode(&bytes).ok()).unwrap_or_default();
        history.add_all(&latest);
        if !record.outcome.is_failure() {
            history.forget_failures_like_newest();
        }
        histories.put(&key, &history.encode()?)?;
        if runner.setup().options.sharing.share_write {
            histories.put_in_outbox(&key, &latest.encode()?)?;
        }
    }
    Ok(())
}

/// Adds what is in the store's outbox to the share. What does not get there waits for the next run.
pub fn send_outbox(store: &mut Store, share: &Share) -> Result<()> {
    /// How many histories are in memory at once.
    const BATCH: usize = 256;

    for batch in store.outbox()?.chunks(BATCH) {
        let keys: Vec<Key> = batch.iter().map(|(key, _)| *key).collect();
        let merge = |position: usize, theirs: Option<Vec<u8>>| {
            let own = History::decode(&batch[position].1).ok()?;
            let mut history = theirs.and_then(|bytes| History::decode(&bytes).ok()).unwrap_or_default();
            if history.add_all(&own) { history.encode().ok() } else { None }
        };
        if share.merge_all(&keys, merge) {
            store.remove_from_outbox(batch)?;
        }
    }
    Ok(())
}
