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
use sievert_model::failure::Failure;
use sievert_model::session::Session;

/// "SVRT", in the header field that SQLite keeps for saying whose file it is.
const APPLICATION_ID: u32 = 0x5356_5254;
const END_OF_APPLICATION_ID: usize = 72;
const SQLITE: &[u8] = b"SQLite format 3\0";

pub struct Archive {
    pub session: Session,
    /// The files that it needs, by path.
    pub attachments: BTreeMap<String, Vec<u8>>,
}

impl Archive {
    /// Only an earlier export may be replaced.
    pub fn check_place(path: &Path) -> Result<()> {
        let is_replaceable = |there: fs::Metadata| there.is_file() && (there.len() == 0 || is_export(path));
        if fs::metadata(path).is_ok_and(|there| !is_replaceable(there)) {
            let failure = Failure::usage(format!("{} exists, and is not an exported test session", path.display()));
            return Err(failure.help("name a new file, such as lab.sievert").into());
        }
        let folder = std::path::absolute(path)?.with_file_name("");
        tempfile::tempfile_in(folder).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(())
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

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(DATABASE);
        self.write(&path)?;
        Ok(fs::read(path)?)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let copy = tempfile::tempdir()?;
        fs::write(copy.path().join(DATABASE), bytes)?;
        Self::from_store(copy.path())
    }

    /// Reads a copy, since opening a store may migrate it and the file is to stay as it is.
    pub fn read(path: &Path) -> Result<Self> {
        fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        if !is_export(path) {
            let failure = Failure::usage(format!("{} is not an exported test session", path.display()));
            return Err(failure.help("make one with `sievert session export FILE`").into());
        }
        let bytes = fs::read(path)?;
        let explain = |error: anyhow::Error| match error.downcast_ref::<Failure>() {
            Some(failure) => Failure::usage(format!("cannot import {}: {failure}", path.display()))
                .detail(failure.details.join("\n"))
                .help("upgrade Sievert, or export the test session again"),
            None => Failure::usage(format!("{} is damaged or cut short", path.display()))
                .detail(error.root_cause().to_string())
                .help("export the test session again"),
        };
        Ok(Self::from_bytes(&bytes).map_err(explain)?)
    }

    fn from_store(dir: &Path) -> Result<Self> {
        let store = Store::open(dir)?;
        let name = store.session_names()?.pop().context("it holds nothing")?;
        let session = store.load(&name)?.context("it holds nothing")?;
        let mut query = store.db.prepare("SELECT path, bytes FROM attachments")?;
        let attachments = query.query_map([], |row| Ok((row.get("path")?, row.get("bytes")?)))?;
        Ok(Self { session, attachments: attachments.collect::<Result<_, _>>()? })
    }
}

/// Whether the file starts with the header of an SQLite database whose application is Sievert.
pub fn is_export(path: &Path) -> bool {
    let mut header = [0; END_OF_APPLICATION_ID];
    let is_read = path.is_file() && fs::File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok();
    is_read && header.starts_with(SQLITE) && header.ends_with(&APPLICATION_ID.to_be_bytes())
}
