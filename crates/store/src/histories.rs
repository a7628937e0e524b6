//! The earlier records of each test. The store keeps them as bytes, within a bound.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

use super::Store;

/// The most bytes of all histories together. Those that were written longest ago make room for new ones.
pub const SIZE_LIMIT: u64 = 512 << 20;

/// Names one test of one suite under one configuration.
pub type HistoryKey = [u8; 32];

/// The histories, inside the transaction that changes a suite's records.
pub struct Histories<'a> {
    pub(super) db: &'a Connection,
    pub(super) module: &'a str,
}

impl Histories<'_> {
    pub fn get(&self, key: &HistoryKey) -> Result<Option<Vec<u8>>> {
        read(self.db, key)
    }

    pub fn put(&self, key: &HistoryKey, history: &[u8]) -> Result<()> {
        let mut insert = self.db.prepare_cached("REPLACE INTO histories (key, module, history) VALUES (?1, ?2, ?3)")?;
        insert.execute(params![key, self.module, history])?;
        Ok(())
    }

    /// Keeps a history until [`Store::remove_from_outbox`] is told that a share has it.
    pub fn put_in_outbox(&self, key: &HistoryKey, history: &[u8]) -> Result<()> {
        self.db.prepare_cached("REPLACE INTO outbox VALUES (?1, ?2)")?.execute(params![key, history])?;
        Ok(())
    }
}

impl Store {
    pub fn history(&self, key: &HistoryKey) -> Result<Option<Vec<u8>>> {
        read(&self.db, key)
    }

    pub fn outbox(&self) -> Result<Vec<(HistoryKey, Vec<u8>)>> {
        let mut query = self.db.prepare("SELECT key, history FROM outbox")?;
        let rows = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// A row that has been replaced meanwhile stays.
    pub fn remove_from_outbox(&mut self, sent: &[(HistoryKey, Vec<u8>)]) -> Result<()> {
        let transaction = self.db.transaction()?;
        for (key, history) in sent {
            transaction.execute("DELETE FROM outbox WHERE key = ?1 AND history = ?2", params![key, history])?;
        }
        Ok(transaction.commit()?)
    }
}

fn read(db: &Connection, key: &HistoryKey) -> Result<Option<Vec<u8>>> {
    let mut query = db.prepare_cached("SELECT history FROM histories WHERE key = ?1")?;
    Ok(query.query_row([key], |row| row.get(0)).optional()?)
}

/// Deletes the oldest histories, until the rest have at most `limit` bytes.
pub(super) fn trim(db: &Connection, limit: u64) -> Result<()> {
    db.execute(
        "DELETE FROM histories WHERE id IN (
            SELECT id FROM (SELECT id, sum(length(history)) OVER (ORDER BY id DESC) AS total FROM histories)
            WHERE total > ?1
        )",
        [limit as i64],
    )?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_histories_that_were_written_longest_ago_go_first() {
        let store = Store::in_memory().unwrap();
        let histories = Histories { db: &store.db, module: "." };
        for key in [1, 2, 3, 1] {
            histories.put(&[key; 32], &[0; 100]).unwrap();
        }
        trim(&store.db, 250).unwrap();
        assert_eq!([1, 2, 3].map(|key| store.history(&[key; 32]).unwrap().is_some()), [true, false, true]);
    }
}
