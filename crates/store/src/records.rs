//! The records of test selection.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rusqlite::{Connection, TransactionBehavior, params};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::histories::{self, Histories};
use super::{DATABASE, Store, Trouble, place};
use sievert_model::methods::{MethodSet, Methods};
use sievert_model::record::{Checksum, Dependency, Fact, Record, RecordEntry, Records, StateUse, Suite, TestOutcome};

/// The bits that say how a test uses some state.
const READS: u32 = 1;
const WRITES: u32 = 2;
const READS_FIRST: u32 = 4;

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

    /// Replaces a suite's records in one transaction, together with any histories. Damaged records count as none.
    pub fn update_records(
        &mut self,
        suite: &Suite,
        update: impl FnOnce(Records, &Histories) -> Result<Records>,
    ) -> Result<()> {
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let histories = Histories { db: &transaction, module: &suite.module };
        let records = update(read(&transaction, suite).unwrap_or_default(), &histories)?;
        write(&transaction, suite, &records)?;
        histories::trim(&transaction, histories::SIZE_LIMIT)?;
        Ok(transaction.commit()?)
    }

    /// Deletes the records of one module, or of all, with their histories. Returns how many suites went.
    pub fn delete_records(&self, module: Option<&str>) -> Result<usize> {
        self.db.execute("DELETE FROM histories WHERE ?1 IS NULL OR module = ?1", [module])?;
        self.db.execute("DELETE FROM outbox", [])?;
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

/// A suite's tables other than its facts, as their columns hold them.
struct SuiteRow {
    routes: String,
    states: String,
    method_sets: String,
}

/// A record, as its columns hold it.
struct RecordRow {
    test: String,
    outcome: TestOutcome,
    millis: u64,
    entries: Vec<u8>,
    state: Vec<u8>,
    providers: Vec<u8>,
    users: Vec<u8>,
    methods: String,
    is_observed_failure: bool,
}

/// A checksum of all that a suite's rows hold, since SQLite notices no damage inside a value.
///
/// What format 4 added is empty in older rows, and then adds nothing, so their seals still hold.
struct Seal(Vec<u8>);

impl Seal {
    fn new(suite: &SuiteRow, facts: &[Fact]) -> Self {
        let mut content = [&*suite.routes, &suite.states, &suite.method_sets].concat().into_bytes();
        for fact in facts {
            content.push(fact.dependency.kind as u8);
            content.extend(fact.dependency.name.bytes().chain(fact.checksum.0));
        }
        Self(content)
    }

    fn add(&mut self, row: &RecordRow) {
        self.0.push(row.outcome as u8);
        self.0.extend(row.test.bytes().chain(Checksum::of_parts([&row.entries, &row.state, &row.providers]).0));
        if !row.users.is_empty() || !row.methods.is_empty() || row.is_observed_failure {
            self.0
                .extend(Checksum::of_parts([&row.users, row.methods.as_bytes(), &[row.is_observed_failure.into()]]).0);
        }
    }

    fn checksum(self) -> Checksum {
        Checksum::of(self.0)
    }
}

fn read(db: &Connection, suite: &Suite) -> Result<Records> {
    let mut query = db.prepare("SELECT * FROM suites WHERE module = ?1 AND name = ?2")?;
    let mut rows = query.query([&suite.module, &suite.name])?;
    let Some(row) = rows.next()? else { return Ok(Records::default()) };
    let id: i64 = row.get("id")?;
    let tables =
        SuiteRow { routes: row.get("routes")?, states: row.get("states")?, method_sets: row.get("method_sets")? };
    let facts = read_facts(db, id)?;

    let mut seal = Seal::new(&tables, &facts);
    let tests = read_tests(db, id, &mut seal)?;
    ensure!(seal.checksum() == Checksum(row.get("seal")?), "the records do not match their checksum");
    let method_sets = match tables.method_sets.as_str() {
        "" => vec![MethodSet::Whole],
        json => serde_json::from_str(json)?,
    };
    Ok(Records {
        facts,
        routes: serde_json::from_str(&tables.routes)?,
        states: serde_json::from_str(&tables.states)?,
        method_sets,
        tests,
    })
}

fn read_facts(db: &Connection, suite: i64) -> Result<Vec<Fact>> {
    let mut query = db.prepare("SELECT kind, name, checksum FROM facts WHERE suite = ?1 ORDER BY position")?;
    let facts = query.query_and_then([suite], |row| {
        let dependency = Dependency { kind: from_word(row.get_ref(0)?.as_str()?)?, name: row.get(1)? };
        Ok(Fact { dependency, checksum: Checksum(row.get(2)?) })
    })?;
    facts.collect()
}

fn read_tests(db: &Connection, suite: i64, seal: &mut Seal) -> Result<Vec<Record>> {
    let mut query = db.prepare(
        "SELECT test, outcome, millis, entries, state, providers, users, methods, is_observed_failure
         FROM records WHERE suite = ?1 ORDER BY position",
    )?;
    let records = query.query_and_then([suite], |row| {
        let row = RecordRow {
            test: row.get(0)?,
            outcome: from_word(row.get_ref(1)?.as_str()?)?,
            millis: row.get::<_, i64>(2)? as u64,
            entries: row.get(3)?,
            state: row.get(4)?,
            providers: row.get(5)?,
            users: row.get(6)?,
            methods: row.get(7)?,
            is_observed_failure: row.get(8)?,
        };
        seal.add(&row);
        row.into_record()
    })?;
    records.collect()
}

impl RecordRow {
    fn of(record: &Record) -> Result<Self> {
        let access = |state: &StateUse| {
            READS * u32::from(state.reads)
                + WRITES * u32::from(state.writes)
                + READS_FIRST * u32::from(state.is_read_first)
        };
        let users_of_entries = record.entries.iter().map(|entry| entry.users);
        let users_of_state = record.state.iter().flat_map(|state| [state.readers, state.writers]);
        let has_methods = !record.methods.names.is_empty();
        Ok(Self {
            test: record.test.clone(),
            outcome: record.outcome,
            millis: record.millis,
            entries: pack(record.entries.iter().flat_map(|entry| [entry.fact, entry.route])),
            state: pack(record.state.iter().flat_map(|state| [state.state, access(state)])),
            providers: pack(record.providers.iter().copied()),
            users: pack(users_of_entries.chain(users_of_state)),
            methods: if has_methods { serde_json::to_string(&record.methods)? } else { String::new() },
            is_observed_failure: record.is_observed_failure,
        })
    }

    fn into_record(self) -> Result<Record> {
        // A row from before format 4 has no users. The one set of its suite is the whole.
        let mut users = unpack(&self.users).into_iter();
        let mut next_users = || users.next().unwrap_or(0);
        let entry = |&[fact, route]: &[u32; 2]| RecordEntry { fact, route, users: next_users() };
        let entries = pairs(&unpack(&self.entries)).iter().map(entry).collect();
        let state_use = |&[state, access]: &[u32; 2]| StateUse {
            state,
            reads: access & READS != 0,
            writes: access & WRITES != 0,
            readers: next_users(),
            writers: next_users(),
            is_read_first: access & READS_FIRST != 0,
        };
        Ok(Record {
            state: pairs(&unpack(&self.state)).iter().map(state_use).collect(),
            entries,
            test: self.test,
            outcome: self.outcome,
            millis: self.millis,
            providers: unpack(&self.providers),
            methods: if self.methods.is_empty() { Methods::default() } else { serde_json::from_str(&self.methods)? },
            is_observed_failure: self.is_observed_failure,
        })
    }
}

fn pairs(numbers: &[u32]) -> &[[u32; 2]] {
    numbers.as_chunks().0
}

fn write(db: &Connection, suite: &Suite, records: &Records) -> Result<()> {
    db.execute("DELETE FROM suites WHERE module = ?1 AND name = ?2", [&suite.module, &suite.name])?;
    let tables = SuiteRow {
        routes: serde_json::to_string(&records.routes)?,
        states: serde_json::to_string(&records.states)?,
        method_sets: serde_json::to_string(&records.method_sets)?,
    };
    db.execute(
        "INSERT INTO suites (module, name, routes, states, method_sets, seal) VALUES (?1, ?2, ?3, ?4, ?5, x'')",
        params![suite.module, suite.name, tables.routes, tables.states, tables.method_sets],
    )?;
    let id = db.last_insert_rowid();
    let mut insert = db.prepare("INSERT INTO facts VALUES (?1, ?2, ?3, ?4, ?5)")?;
    for (position, Fact { dependency, checksum }) in (0u32..).zip(&records.facts) {
        insert.execute(params![id, position, to_word(dependency.kind)?, dependency.name, checksum.0])?;
    }

    let mut seal = Seal::new(&tables, &records.facts);
    let mut insert = db.prepare("INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)")?;
    for (position, record) in (0u32..).zip(&records.tests) {
        let row = RecordRow::of(record)?;
        seal.add(&row);
        insert.execute(params![
            id,
            position,
            row.test,
            to_word(row.outcome)?,
            row.millis as i64,
            row.entries,
            row.state,
            row.providers,
            row.users,
            row.methods,
            row.is_observed_failure
        ])?;
    }
    db.execute("UPDATE suites SET seal = ?1 WHERE id = ?2", params![seal.checksum().0, id])?;
    Ok(())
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
