//! The driver's use of the store. A run reads and writes its records only through these functions.

use std::path::Path;

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::record::{Records, Suite};
use sievert_store::Store;
use sievert_store::histories::Histories;
use sievert_store::records::set_aside_if_damaged;

use crate::options::SelectionSetup;

/// The records of a suite. One that has never run has none.
pub fn records(setup: &SelectionSetup, suite: &Suite) -> Result<Records> {
    with_store(&setup.store_dir, |store| store.records(suite))
}

/// Has every test of every suite run next time.
pub fn forget_all_records(setup: &SelectionSetup) -> Result<()> {
    with_store(&setup.store_dir, |store| store.delete_records(None))?;
    Ok(())
}

/// Replaces the records of a suite in one transaction.
pub(super) fn update(
    setup: &SelectionSetup,
    suite: &Suite,
    change: impl FnOnce(Records, &Histories) -> Result<Records>,
) -> Result<()> {
    with_store(&setup.store_dir, |store| store.update_records(suite, change))
}

/// A store whose file turns out to be damaged is set aside, so that the next use starts afresh.
pub(crate) fn with_store<T>(dir: &Path, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
    let result = Store::open(dir).and_then(|mut store| work(&mut store));
    result.map_err(|error| match set_aside_if_damaged(dir, &error) {
        Some(kept) => {
            let message = format!("the store is damaged ({}); it is now {}", error.root_cause(), kept.display());
            Failure::usage(message).help("`sievert test` runs every test, and records it in a new store").into()
        }
        None => error.context("cannot use the store"),
    })
}
