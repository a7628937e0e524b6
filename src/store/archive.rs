//! A test session as one file: a store that holds nothing else, so it is migrated like any other.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::params;

use super::{DATABASE, Store};
use crate::model::failure::Failure;
use crate::model::session::Session;
use crate::process::files;

/// "SVRT", in the header field that SQLite keeps for saying whose file it is.
const APPLICATION_ID: u32 = 0x5356_5254;
const SQLITE: &[u8] = b"SQLite format 3\0";

pub struct Archive {
    pub session: Session,
    /// The C files that it is about, by path.
    pub attachments: BTreeMap<String, Vec<u8>>,
}

impl Archive {
    /// A file that was there is replaced only by a whole new one.
    pub fn write(&self, path: &Path) -> Result<()> {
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
        let foreign = Failure::usage(format!("{} is not an exported test session", path.display()))
            .help("make one with `sievert session export FILE`");
        fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        if !files::starts_with(path, &[SQLITE]) {
            return Err(foreign.into());
        }
        let copy = tempfile::tempdir()?;
        fs::write(copy.path().join(DATABASE), fs::read(path)?)?;
        let read = || {
            let store = Store::open(copy.path())?;
            let owner: u32 = store.db.pragma_query_value(None, "application_id", |row| row.get(0))?;
            let name = store.session_names()?.pop().filter(|_| owner == APPLICATION_ID);
            let session = name.map(|name| store.load(&name)).transpose()?.flatten().ok_or(foreign)?;
            let mut query = store.db.prepare("SELECT path, bytes FROM attachments")?;
            let attachments = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?;
            anyhow::Ok(Self { session, attachments })
        };
        read().map_err(|error| match error.is::<Failure>() {
            true => error,
            false => Failure::usage(format!("{} is damaged or cut short", path.display()))
                .detail(error.root_cause().to_string())
                .help("export the test session again")
                .into(),
        })
    }

    /// Packs `session` with its sources under `root`, and the headers that they include by quoted names.
    pub fn pack(session: Session, named: &[String], root: &Path) -> Self {
        let include = regex::bytes::Regex::new(r#"(?m-u)^\s*#\s*include\s*"([^"\n]+)""#).expect("a fixed pattern");
        let mutated: std::collections::BTreeSet<&String> =
            session.entries.iter().map(|entry| &entry.mutant.source.path).collect();
        let mut wanted: Vec<PathBuf> = named.iter().chain(mutated).map(|path| root.join(path)).collect();
        let mut attachments = BTreeMap::new();
        while let Some(path) = wanted.pop().map(|path| path.canonicalize().unwrap_or(path)) {
            let name = path.strip_prefix(root).ok().and_then(Path::to_str);
            let (Some(name), Ok(bytes)) = (name.filter(|name| !attachments.contains_key(*name)), fs::read(&path))
            else {
                continue;
            };
            let headers = include.captures_iter(&bytes).map(|found| String::from_utf8_lossy(&found[1]).into_owned());
            wanted.extend(headers.map(|header| path.with_file_name(header)));
            attachments.insert(name.to_owned(), bytes);
        }
        Self { session, attachments }
    }
}
