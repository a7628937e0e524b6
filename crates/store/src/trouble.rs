//! The ways in which a store can be unusable, each with its remedy.

use std::io::{self, ErrorKind};

use rusqlite::ErrorCode;
use rusqlite::ffi::SQLITE_IOERR_SHMSIZE;

use sievert_model::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    DiskFull,
    Damaged,
    Unwritable,
}

/// Marks an error as one of writing to the store, since a plain I/O error does not say whose file it is about.
#[derive(Debug)]
pub(super) struct CannotWrite(pub String);

impl std::fmt::Display for CannotWrite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot write {}", self.0)
    }
}

impl Trouble {
    pub fn of(error: &anyhow::Error) -> Option<Self> {
        for cause in error.chain() {
            let kind = cause.downcast_ref::<io::Error>().map(io::Error::kind);
            if matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded)) {
                return Some(Self::DiskFull);
            }
            let Some(sqlite) = cause.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error) else {
                continue;
            };
            match sqlite.code {
                ErrorCode::DiskFull => return Some(Self::DiskFull),
                _ if sqlite.extended_code.get() == SQLITE_IOERR_SHMSIZE => return Some(Self::DiskFull),
                ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase => return Some(Self::Damaged),
                ErrorCode::ReadOnly | ErrorCode::CannotOpen => return Some(Self::Unwritable),
                _ => {}
            }
        }
        error.downcast_ref::<CannotWrite>().map(|_| Self::Unwritable)
    }

    pub fn explain(self, error: &anyhow::Error) -> Failure {
        let (message, help) = match self {
            Self::DiskFull => {
                ("the disk is full", "free some space, or move the store with --store DIR; finished work is kept")
            }
            Self::Damaged => (
                "the store is damaged",
                "restore its sievert.db from a copy, or move that file away to start afresh; nothing was changed",
            ),
            Self::Unwritable => (
                "the store cannot be written",
                "make it writable, or use another with --store DIR; `sievert report` can read a read-only store",
            ),
        };
        Failure::usage(message).detail(format!("{error:#}")).help(help)
    }
}
