//! What each run of `sievert test` saved, cost and missed.

use anyhow::Result;
use rusqlite::params;
use sievert_model::stats::RunStats;

use super::Store;

/// How many runs a store or a share keeps.
pub const MOST_RUNS: usize = 2000;

impl Store {
    pub fn add_run(&self, run: &RunStats) -> Result<()> {
        self.db.execute("REPLACE INTO runs VALUES (?1, ?2)", params![run.at as i64, serde_json::to_string(run)?])?;
        let older = "DELETE FROM runs WHERE at NOT IN (SELECT at FROM runs ORDER BY at DESC LIMIT ?1)";
        self.db.execute(older, [MOST_RUNS as i64])?;
        Ok(())
    }

    /// The `most` latest runs, oldest first.
    pub fn runs(&self, most: usize) -> Result<Vec<RunStats>> {
        let mut query = self.db.prepare("SELECT stats FROM runs ORDER BY at DESC LIMIT ?1")?;
        let rows = query.query_and_then([most as i64], |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?))?;
        let mut runs = rows.collect::<Result<Vec<RunStats>>>()?;
        runs.reverse();
        Ok(runs)
    }
}
