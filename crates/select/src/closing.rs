//! The end of a run, when all its suites are collected: its records go to the share, and its figures are kept.

use std::time::{Instant, SystemTime};

use anyhow::Result;
use sievert_model::stats::RunStats;
use sievert_share::Share;
use sievert_store::Store;

use crate::options::SelectionSetup;
use crate::summary::Summary;
use crate::{driver, noise, stats};

/// Returns notes for the user. Trouble is added to the summary's warnings, since the tests have had their say.
pub fn close(setup: &SelectionSetup, summary: &mut Summary) -> Vec<String> {
    if setup.dry || summary.ran + summary.skipped == 0 {
        return Vec::new();
    }
    let share = setup.share().unwrap_or_else(|failure| {
        summary.warnings.push(failure.to_string());
        None
    });
    let closed = driver::with_store(&setup.store_dir, |store| close_with(store, share.as_ref(), setup, summary));
    if let Some(trouble) = share.and_then(|share| share.trouble())
        && !summary.warnings.contains(&trouble)
    {
        summary.warnings.push(trouble);
    }
    closed.unwrap_or_else(|error| {
        summary.warnings.push(format!("`sievert stats` and the share may not know of this run: {error:#}"));
        Vec::new()
    })
}

fn close_with(
    store: &mut Store,
    share: Option<&Share>,
    setup: &SelectionSetup,
    summary: &Summary,
) -> Result<Vec<String>> {
    let started = Instant::now();
    let writable = share.filter(|_| setup.options.sharing.share_write);
    if let Some(share) = writable {
        driver::send_outbox(store, share)?;
    }
    let run = RunStats {
        at: SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as u64,
        ran: summary.ran,
        failed: summary.failed,
        skipped: summary.skipped,
        spent_millis: summary.results.iter().map(|result| result.millis).sum(),
        saved_millis: summary.saved_millis,
        own_millis: summary.own_millis + started.elapsed().as_millis() as u64,
        shadow: summary.shadow.clone(),
        flaky: summary.flaky.clone(),
        causes: noise::greatest(summary.causes.iter().cloned()),
    };
    store.add_run(&run)?;
    if let Some(share) = writable {
        stats::add_to_share(share, &run);
    }

    // A job with a fresh store learns from the share what has gone before.
    let mut runs = store.runs(noise::RUNS_IN_A_ROW)?;
    if let Some(share) = share.filter(|_| runs.len() < noise::RUNS_IN_A_ROW && !run.causes.is_empty()) {
        runs = stats::joined(runs, stats::in_share(share));
        runs.retain(|other| other.at <= run.at);
    }
    Ok(noise::in_runs(&runs).iter().map(ToString::to_string).collect())
}
