//! The `.sievert/` folder and its SQLite database. The only module that sees SQL.

pub mod archive;
mod cases;
pub mod records;
mod sessions;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, TransactionBehavior};

pub use self::sessions::checkpoint_name;
use crate::model::failure::Failure;

pub const DATABASE: &str = "sievert.db";

/// `PRAGMA user_version` counts how many of these have run. A released migration never changes.
const MIGRATIONS: &[&str] = &[include_str!("migrations/001_mutation.sql"), include_str!("migrations/002_records.sql")];

pub struct Store {
    db: Connection,
    dir: PathBuf,
}

/// Held by the one Sievert that is doing a job in a store. The kernel frees it, however the holder ends.
pub struct Lock(#[expect(dead_code, reason = "closing the file frees the lock")] File);

impl Store {
    /// Opens the store, creating or migrating it as needed.
    pub fn open(dir: &Path) -> Result<Self> {
        create(dir)?;
        let path = dir.join(DATABASE);
        let db = connect(&path).with_context(|| format!("cannot open the store {}", path.display()))?;
        Ok(Self { db, dir: dir.to_owned() })
    }

    /// A store that keeps nothing.
    pub fn in_memory() -> Result<Self> {
        Ok(Self { db: connect(Path::new(":memory:"))?, dir: PathBuf::new() })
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
        let file = File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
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
    fs::create_dir_all(dir).with_context(|| format!("cannot create the store {}", dir.display()))?;
    let ignore = dir.join(".gitignore");
    if !ignore.exists() {
        fs::write(&ignore, "*\n").with_context(|| format!("cannot write {}", ignore.display()))?;
    }
    Ok(())
}

fn connect(path: &Path) -> Result<Connection> {
    let mut db = Connection::open(path)?;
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

/// Whether `error` comes from a full disk, in SQLite or in a plain write.
pub fn is_disk_full(error: &anyhow::Error) -> bool {
    use std::io::ErrorKind::{QuotaExceeded, StorageFull};

    use rusqlite::ffi::{SQLITE_FULL, SQLITE_IOERR_SHMSIZE};
    error.chain().any(|cause| {
        let sqlite = cause.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error);
        let code = sqlite.map(|error| error.extended_code.get());
        let kind = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        matches!(code, Some(SQLITE_FULL | SQLITE_IOERR_SHMSIZE)) || matches!(kind, Some(StorageFull | QuotaExceeded))
    })
}
