//! The records of test selection.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rusqlite::{Connection, TransactionBehavior, params};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::{DATABASE, Store, Trouble, place};
use sievert_model::record::{Checksum, Dependency, Fact, Record, RecordEntry, Records, StateUse, Suite};

/// The bits that say how a test uses some state.
const READS: u32 = 1;
const WRITES: u32 = 2;

impl Store {
    pub fn suites(&self) -> Result<Vec<Suite>> {
        let mut query = self.db.prepare("SELECT module, name FROM suites ORDER BY module, name")?;
        let suites = query.query_map([], |row| Ok(Suite { module: row.get(0)?, name: row.get(1)? }))?;
        Ok(suites.collect::<Result<_, _>>()?)
    }

    /// Empty for a suite that has never run; an error if its rows are damaged.
    pub fn records(&self, suite: &Suite) -> Result<Records> {
        read(&*self.db.unchecked_transaction()?, suite)
    }

    /// Replaces a suite's records in one transaction. Damaged ones count as none.
    pub fn update_records(&mut self, suite: &Suite, update: impl FnOnce(Records) -> Records) -> Result<()> {
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let records = update(read(&transaction, suite).unwrap_or_default());
        write(&transaction, suite, &records)?;
        Ok(transaction.commit()?)
    }

    /// Deletes the records of one module, or of all. Returns how many suites went.
    pub fn delete_records(&self, module: Option<&str>) -> Result<usize> {
        Ok(self.db.execute("DELETE FROM suites WHERE ?1 IS NULL OR module = ?1", [module])?)
    }
}

/// If `error` says that the database file is damaged, moves it out of the way and returns its new path.
pub fn set_aside_if_damaged(dir: &Path, error: &anyhow::Error) -> Option<PathBuf> {
    if Trouble::of(error) != Some(Trouble::Damaged) {
        return None;
    }
    let dir = place::chosen_folder(dir);
    let name = (1..).map(|number| format!("damaged-{number}.db")).find(|name| !dir.join(name).exists())?;
    for suffix in ["-wal", "-shm"] {
        // These files are often absent.
        fs::rename(dir.join(format!("{DATABASE}{suffix}")), dir.join(format!("{name}{suffix}"))).ok();
    }
    let kept = dir.join(name);
    fs::rename(dir.join(DATABASE), &kept).ok()?;
    Some(kept)
}

fn read(db: &Connection, suite: &Suite) -> Result<Records> {
    let mut query = db.prepare("SELECT id, routes, states, seal FROM suites WHERE module = ?1 AND name = ?2")?;
    let mut rows = query.query([&suite.module, &suite.name])?;
    let Some(row) = rows.next()? else { return Ok(Records::default()) };
    let id: i64 = row.get("id")?;
    let routes: String = row.get("routes")?;
    let states: String = row.get("states")?;
    let records = Records {
        facts: read_facts(db, id)?,
        routes: serde_json::from_str(&routes)?,
        states: serde_json::from_str(&states)?,
        tests: read_tests(db, id)?,
    };
    let stored_seal = Checksum(row.get("seal")?);
    ensure!(seal(&records, &routes, &states) == stored_seal, "the records do not match their checksum");
    Ok(records)
}

fn read_facts(db: &Connection, suite: i64) -> Result<Vec<Fact>> {
    let mut query = db.prepare("SELECT kind, name, checksum FROM facts WHERE suite = ?1 ORDER BY position")?;
    let facts = query.query_and_then([suite], |row| {
        let dependency = Dependency { kind: from_word(row.get_ref(0)?.as_str()?)?, name: row.get(1)? };
        Ok(Fact { dependency, checksum: Checksum(row.get(2)?) })
    })?;
    facts.collect()
}

fn read_tests(db: &Connection, suite: i64) -> Result<Vec<Record>> {
    let mut query = db.prepare(
        "SELECT test, outcome, millis, entries, state, providers FROM records WHERE suite = ?1 ORDER BY position",
    )?;
    let state_use =
        |&[state, access]: &[u32; 2]| StateUse { state, reads: access & READS != 0, writes: access & WRITES != 0 };
    let records = query.query_and_then([suite], |row| {
        let entries = unpack(row.get_ref(3)?.as_blob()?);
        let state = unpack(row.get_ref(4)?.as_blob()?);
        Ok(Record {
            test: row.get(0)?,
            outcome: from_word(row.get_ref(1)?.as_str()?)?,
            millis: row.get::<_, i64>(2)? as u64,
            entries: pairs(&entries).iter().map(|&[fact, route]| RecordEntry { fact, route }).collect(),
            state: pairs(&state).iter().map(state_use).collect(),
            providers: unpack(row.get_ref(5)?.as_blob()?),
        })
    })?;
    records.collect()
}

fn pairs(numbers: &[u32]) -> &[[u32; 2]] {
    numbers.as_chunks().0
}

fn write(db: &Connection, suite: &Suite, records: &Records) -> Result<()> {
    db.execute("DELETE FROM suites WHERE module = ?1 AND name = ?2", [&suite.module, &suite.name])?;
    let routes = serde_json::to_string(&records.routes)?;
    let states = serde_json::to_string(&records.states)?;
    db.execute(
        "INSERT INTO suites (module, name, routes, states, seal) VALUES (?1, ?2, ?3, ?4, ?5)",
        params![suite.module, suite.name, routes, states, seal(records, &routes, &states).0],
    )?;
    let id = db.last_insert_rowid();
    let mut insert = db.prepare("INSERT INTO facts VALUES (?1, ?2, ?3, ?4, ?5)")?;
    for (position, Fact { dependency, checksum }) in (0u32..).zip(&records.facts) {
        insert.execute(params![id, position, to_word(dependency.kind)?, dependency.name, checksum.0])?;
    }
    let mut insert = db.prepare("INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)")?;
    for (position, record) in (0u32..).zip(&records.tests) {
        let [entries, state, providers] = blobs(record);
        let outcome = to_word(record.outcome)?;
        insert.execute(params![id, position, record.test, outcome, record.millis as i64, entries, state, providers])?;
    }
    Ok(())
}

/// The record's entries, uses of state and providers, as their columns hold them.
fn blobs(record: &Record) -> [Vec<u8>; 3] {
    let access = |state: &StateUse| READS * u32::from(state.reads) + WRITES * u32::from(state.writes);
    [
        pack(record.entries.iter().flat_map(|entry| [entry.fact, entry.route])),
        pack(record.state.iter().flat_map(|state| [state.state, access(state)])),
        pack(record.providers.iter().copied()),
    ]
}

/// A checksum of all that a suite's rows hold, since SQLite notices no damage inside a value.
fn seal(records: &Records, routes: &str, states: &str) -> Checksum {
    let mut content = [routes, states].concat().into_bytes();
    for fact in &records.facts {
        content.push(fact.dependency.kind as u8);
        content.extend(fact.dependency.name.bytes().chain(fact.checksum.0));
    }
    for record in &records.tests {
        content.push(record.outcome as u8);
        content.extend(record.test.bytes().chain(Checksum::of_parts(blobs(record)).0));
    }
    Checksum::of(content)
}

fn pack(numbers: impl Iterator<Item = u32>) -> Vec<u8> {
    numbers.map(u32::to_le_bytes).collect::<Vec<_>>().into_flattened()
}

fn unpack(blob: &[u8]) -> Vec<u32> {
    blob.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// The name under which serde writes a variant.
fn to_word(variant: impl Serialize) -> Result<String> {
    Ok(serde_json::from_value(serde_json::to_value(variant)?)?)
}

fn from_word<T: DeserializeOwned>(word: &str) -> Result<T, value::Error> {
    T::deserialize(word.into_deserializer())
}
