//! A test session as one file: a store that holds nothing else, so it is migrated like any other.
//!
//! Its format's version is the store's, `PRAGMA user_version`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::params;

use super::{DATABASE, Store};
use crate::model::failure::Failure;
use crate::model::session::Session;

/// "SVRT", in the header field that SQLite keeps for saying whose file it is.
const APPLICATION_ID: u32 = 0x5356_5254;
const SQLITE: &[u8] = b"SQLite format 3\0";

pub struct Archive {
    pub session: Session,
    /// The files that it needs, by path.
    pub attachments: BTreeMap<String, Vec<u8>>,
}

impl Archive {
    /// Only an earlier export may be replaced.
    pub fn check_place(path: &Path) -> Result<()> {
        if fs::metadata(path).is_ok_and(|there| !there.is_file() || there.len() > 0 && !is_export(path)) {
            let failure = Failure::usage(format!("{} exists, and is not an exported test session", path.display()));
            return Err(failure.help("name a new file, such as lab.sievert").into());
        }
        let folder = std::path::absolute(path)?.with_file_name("");
        tempfile::tempfile_in(folder).map(drop).with_context(|| format!("cannot write {}", path.display()))
    }

    /// The file appears whole, or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        Self::check_place(path)?;
        let mut store = Store::in_memory()?;
        store.save(&self.session, true)?;
        for (path, bytes) in &self.attachments {
            store.db.execute("INSERT INTO attachments VALUES (?, ?)", params![path, bytes])?;
        }
        store.db.pragma_update(None, "application_id", APPLICATION_ID)?;
        let write = || {
            let beside = tempfile::tempdir_in(std::path::absolute(path)?.parent().context("it is a folder")?)?;
            let whole = beside.path().join(DATABASE);
            store.db.execute("VACUUM INTO ?", [whole.to_string_lossy()])?;
            anyhow::Ok(fs::rename(whole, path)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// The file is left as it is.
    pub fn read(path: &Path) -> Result<Self> {
        fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        if !is_export(path) {
            let failure = Failure::usage(format!("{} is not an exported test session", path.display()));
            return Err(failure.help("make one with `sievert session export FILE`").into());
        }
        let copy = tempfile::tempdir()?;
        fs::write(copy.path().join(DATABASE), fs::read(path)?)?;
        let read = || {
            let store = Store::open(copy.path())?;
            let name = store.session_names()?.pop();
            let session = name.map(|name| store.load(&name)).transpose()?.flatten().context("it holds nothing")?;
            let mut query = store.db.prepare("SELECT path, bytes FROM attachments")?;
            let attachments = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?;
            anyhow::Ok(Self { session, attachments })
        };
        let explain = |error: anyhow::Error| match error.downcast_ref::<Failure>() {
            Some(failure) => Failure::usage(format!("cannot import {}: {failure}", path.display()))
                .detail(failure.details.join("\n"))
                .help("upgrade Sievert, or export the test session again"),
            None => Failure::usage(format!("{} is damaged or cut short", path.display()))
                .detail(error.root_cause().to_string())
                .help("export the test session again"),
        };
        Ok(read().map_err(explain)?)
    }
}

pub fn is_export(path: &Path) -> bool {
    let mut header = [0; 72];
    let is_read = path.is_file() && fs::File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok();
    is_read && header.starts_with(SQLITE) && header.ends_with(&APPLICATION_ID.to_be_bytes())
}
