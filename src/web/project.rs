//! The project that the UI serves: which test session it shows, and whether anything has changed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Result, ensure};

use sievert_model::digest::digest;
use sievert_mutate::equivalents;
use sievert_project::settings;
use sievert_store::{Store, place};

pub struct ServedProject {
    root: PathBuf,
    store_dir: PathBuf,
    jobs: Option<usize>,
    named: Mutex<Option<NamedSession>>,
}

/// The test session that `--session` or `sievert.toml` names. It is shown until it is deleted, or another is chosen.
struct NamedSession {
    name: String,
    has_existed: bool,
    /// The store's current test session when the server started.
    current_at_start: Option<String>,
}

/// The test sessions of a store.
#[derive(Default)]
struct Sessions {
    names: Vec<String>,
    current: Option<String>,
}

impl Sessions {
    fn read(store_dir: &Path) -> Result<Self> {
        let Some(store) = Store::open_existing(store_dir)? else { return Ok(Self::default()) };
        Ok(Self { names: store.session_names()?, current: store.current_session()? })
    }
}

impl ServedProject {
    pub fn new(root: &Path, store_dir: &Path, jobs: Option<usize>, session: Option<String>) -> Result<Self> {
        let mut named = None;
        if let Some(name) = session {
            let sessions = Sessions::read(store_dir)?;
            let has_existed = sessions.names.contains(&name);
            named = Some(NamedSession { name, has_existed, current_at_start: sessions.current });
        }
        Ok(Self { root: root.to_owned(), store_dir: store_dir.to_owned(), jobs, named: Mutex::new(named) })
    }

    fn named_session(&self) -> MutexGuard<'_, Option<NamedSession>> {
        self.named.lock().expect("no thread panicked")
    }

    /// From this call on, the store's current test session is the one that is shown.
    pub fn follow_current(&self) {
        *self.named_session() = None;
    }

    /// `None` leaves the choice to the command.
    fn shown_session(&self) -> Result<Option<String>> {
        let sessions = Sessions::read(&self.store_dir)?;
        let mut guard = self.named_session();
        if let Some(named) = guard.as_mut() {
            let exists = sessions.names.contains(&named.name);
            let is_deleted = named.has_existed && !exists;
            let is_replaced = sessions.current.is_some() && sessions.current != named.current_at_start;
            if !is_deleted && !is_replaced {
                named.has_existed = exists;
                return Ok(Some(named.name.clone()));
            }
            *guard = None;
        }
        Ok(sessions.current)
    }

    /// Sievert with its global flags, about `session` or else about the one that is shown.
    pub fn sievert(&self, session: Option<&str>) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.env("NO_COLOR", "1").arg("--store").arg(&self.store_dir);
        // That Sievert withholds it from builds and tests in its turn.
        if let Some(token) = sievert_share::token::get() {
            command.env(sievert_share::token::VARIABLE, token);
        }
        if let Some(jobs) = self.jobs {
            command.arg(format!("-j{jobs}"));
        }
        let session = match session {
            Some(name) => Some(name.to_owned()),
            None => self.shown_session()?,
        };
        if let Some(name) = session {
            command.arg(format!("--session={name}"));
        }
        Ok(command)
    }

    /// All that the page shows, as JSON.
    pub fn state(&self) -> Result<String> {
        let output = self.sievert(None)?.args(["ui", "--state"]).stdin(Stdio::null()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Changes whenever any process writes the store, the settings or the marks. It costs four calls of `stat`.
    pub fn revision(&self) -> String {
        let database = place::database(&self.store_dir);
        let paths = [
            database.with_extension("db-wal"),
            database,
            self.root.join(settings::FILE_NAME),
            self.root.join(equivalents::FILE_NAME),
        ];
        let stamps = paths.map(|path| match fs::metadata(path) {
            // A mere reader makes an empty write-ahead log and removes it again, which is no change.
            Ok(file) if file.len() > 0 => Some((file.ino(), file.len(), file.mtime(), file.mtime_nsec())),
            _ => None,
        });
        format!("{:x}", digest((stamps, self.named_session().is_some())))
    }
}
