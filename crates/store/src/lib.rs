//! The store: its folder and its SQLite database. The only module that sees SQL.
#![forbid(unsafe_code)]

pub mod archive;
mod cases;
pub mod histories;
mod mutants;
pub mod place;
pub mod records;
pub mod runs;
mod sessions;
mod trouble;

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, MAIN_DB, TransactionBehavior};
use tempfile::TempDir;

pub use self::place::DATABASE;
pub use self::sessions::checkpoint_name;
use self::trouble::CannotWrite;
pub use self::trouble::Trouble;
use sievert_model::failure::Failure;

/// `PRAGMA user_version` counts how many of these have run. A released migration never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_mutation.sql"),
    include_str!("migrations/002_records.sql"),
    include_str!("migrations/003_killed_in.sql"),
    include_str!("migrations/004_histories.sql"),
];

pub struct Store {
    db: Connection,
    dir: PathBuf,
    /// Holds the copy that stands in for a read-only database.
    _copy: Option<TempDir>,
}

/// Held by the one Sievert that is doing a job in a store. The kernel frees it, however the holder ends.
pub struct Lock(#[expect(dead_code, reason = "closing the file frees the lock")] File);

impl Store {
    /// Opens the store, creating or migrating it as needed. `dir` is a [`place::own_folder`].
    pub fn open(dir: &Path) -> Result<Self> {
        create(dir)?;
        let path = place::database(dir);
        let db = connect(&path).with_context(|| format!("cannot open the store {}", path.display()))?;
        Ok(Self { db, dir: dir.to_owned(), _copy: None })
    }

    /// Opens a store that may be read-only, in which case every write fails. `None` if there is no store.
    pub fn open_existing(dir: &Path) -> Result<Option<Self>> {
        let path = place::database(dir);
        let unreadable = |error| {
            Failure::usage(format!("cannot read the store {}: {error}", path.display()))
                .help("make it readable, or use another with --store DIR")
        };
        if !path.try_exists().map_err(unreadable)? {
            return Ok(None);
        }
        match Self::open(dir) {
            Err(error) if Trouble::of(&error) == Some(Trouble::Unwritable) => {}
            opened => return opened.map(Some),
        }
        // SQLite writes beside a database even to read it, and this one may also need migrating.
        let copy = tempfile::tempdir()?;
        for name in [DATABASE.to_owned(), format!("{DATABASE}-wal")] {
            let original = path.with_file_name(&name);
            if original.exists() {
                let mut original = File::open(original).map_err(unreadable)?;
                io::copy(&mut original, &mut File::create(copy.path().join(name))?)?;
            }
        }
        let db = connect(&copy.path().join(DATABASE));
        let db = db.with_context(|| format!("cannot open the store {}", path.display()))?;
        db.pragma_update(None, "query_only", true)?;
        Ok(Some(Self { db, dir: dir.to_owned(), _copy: Some(copy) }))
    }

    /// A store that keeps nothing.
    pub fn in_memory() -> Result<Self> {
        Ok(Self { db: connect(Path::new(":memory:"))?, dir: PathBuf::new(), _copy: None })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Claims `job` (such as "mutate") for this process.
    pub fn lock(&self, job: &str) -> Result<Lock> {
        Lock::take(&self.dir, job)
    }
}

impl Lock {
    /// It needs no database, so it works beside a damaged one.
    pub fn take(dir: &Path, job: &str) -> Result<Self> {
        create(dir)?;
        let path = dir.join(format!("{job}.lock"));
        let file = File::create(&path).with_context(|| CannotWrite(path.display().to_string()))?;
        match file.try_lock() {
            Ok(()) => Ok(Lock(file)),
            Err(TryLockError::WouldBlock) => Err(Failure::usage("another Sievert is running in this project")
                .detail(format!("it holds {}", path.display()))
                .help("wait for it to finish, or give this one a store of its own with --store DIR")
                .into()),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }
}

/// Makes the folder, which ignores itself in git.
pub fn create(dir: &Path) -> Result<()> {
    place::create(dir).with_context(|| CannotWrite(format!("the store {}", place::chosen_folder(dir).display())))
}

fn connect(path: &Path) -> Result<Connection> {
    let mut db = Connection::open(path)?;
    // SQLite opens a read-only file without a word, and the first write may come only after a long build.
    if db.is_readonly(MAIN_DB)? {
        return Err(anyhow::anyhow!("it is read-only").context(CannotWrite(DATABASE.to_owned())));
    }
    db.busy_timeout(Duration::from_secs(30))?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.pragma_update(None, "synchronous", "NORMAL")?;
    db.pragma_update(None, "foreign_keys", true)?;
    if version(&db)? < MIGRATIONS.len() {
        // The version is read again under the write lock: another process may have migrated meanwhile.
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for migration in &MIGRATIONS[version(&transaction)?..] {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(db)
}

fn version(db: &Connection) -> Result<usize> {
    let version = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if version > MIGRATIONS.len() {
        let failure = Failure::usage("the store was written by a newer Sievert")
            .detail(format!("its format is {version}; this Sievert reads up to {}", MIGRATIONS.len()))
            .help("upgrade Sievert, or use another store with --store DIR");
        return Err(failure.into());
    }
    Ok(version)
}
