//! Loads and saves test sessions.

use std::collections::BTreeSet;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

use super::{Store, cases, mutants};
use sievert_model::failure::Failure;
use sievert_model::footprint::{Basis, Functions};
use sievert_model::matrix::Column;
use sievert_model::session::{Session, TestResults};

impl Store {
    /// The names of the test sessions and of their checkpoints.
    fn names(&self) -> Result<Vec<String>> {
        let mut query = self.db.prepare("SELECT name FROM sessions ORDER BY name")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn session_names(&self) -> Result<Vec<String>> {
        Ok(self.names()?.into_iter().filter(|name| !name.contains('@')).collect())
    }

    pub fn checkpoint_names(&self, session: &str) -> Result<Vec<String>> {
        let prefix = checkpoint_name(session, "");
        Ok(self.names()?.iter().filter_map(|name| Some(name.strip_prefix(&prefix)?.to_owned())).collect())
    }

    pub fn current_session(&self) -> Result<Option<String>> {
        Ok(self.db.query_row("SELECT session FROM current_session", [], |row| row.get(0)).optional()?)
    }

    pub fn make_current(&mut self, name: &str) -> Result<()> {
        self.db.execute("REPLACE INTO current_session (rowid, session) VALUES (1, ?)", [name])?;
        Ok(())
    }

    /// Deletes its checkpoints too.
    pub fn delete_session(&mut self, name: &str) -> Result<()> {
        let checkpoints = checkpoint_name(name, "");
        self.db.execute("DELETE FROM sessions WHERE name = ? OR instr(name, ?) = 1", [name, &checkpoints])?;
        Ok(())
    }

    pub fn load(&self, name: &str) -> Result<Option<Session>> {
        // One transaction, so that a run in another process is seen between two of its saves.
        let db = self.db.unchecked_transaction()?;
        let state: Option<String> =
            db.query_row("SELECT state FROM sessions WHERE name = ?", [name], |row| row.get(0)).optional()?;
        let Some(state) = state else { return Ok(None) };
        let load = || {
            anyhow::Ok(Session {
                name: name.to_owned(),
                state: serde_json::from_str(&state)?,
                entries: mutants::load(&db, name)?,
                tests: tests(&db, name)?,
                cases: cases::load(&db, name)?,
                basis: basis(&db, name)?,
                shared_marks: Default::default(),
            })
        };
        let explain = |error: anyhow::Error| {
            let failure = Failure::usage(format!("the test session `{name}` is damaged")).detail(format!("{error:#}"));
            failure.help("restore the store from a copy, or work in another test session with --session NAME")
        };
        Ok(Some(load().map_err(explain)?))
    }

    /// Saves the test session whole; its mutants only if asked.
    pub fn save(&mut self, session: &Session, with_mutants: bool) -> Result<()> {
        let db = self.db.transaction()?;
        save_state(&db, session)?;
        if with_mutants {
            mutants::save(&db, session)?;
            db.execute(
                "REPLACE INTO session_bases VALUES (?, ?)",
                [&session.name, &serde_json::to_string(&session.basis)?],
            )?;
        }
        cases::save(&db, session)?;
        db.execute("DELETE FROM session_tests WHERE session = ?", [&session.name])?;
        for test in 0..session.tests.len() {
            save_test(&db, session, test)?;
        }
        Ok(db.commit()?)
    }

    /// Saves the outcomes of some tests and the marks of some mutants.
    pub fn save_changes(
        &mut self,
        session: &Session,
        tests: &BTreeSet<usize>,
        mutants: &BTreeSet<usize>,
    ) -> Result<()> {
        let db = self.db.transaction()?;
        save_state(&db, session)?;
        for test in tests {
            save_test(&db, session, *test)?;
        }
        for number in mutants {
            mutants::save_flags(&db, session, *number)?;
        }
        Ok(db.commit()?)
    }
}

/// The name under which a checkpoint is saved and loaded.
pub fn checkpoint_name(session: &str, checkpoint: &str) -> String {
    format!("{session}@{checkpoint}")
}

fn basis(db: &Connection, session: &str) -> Result<Basis> {
    let json: Option<String> =
        db.query_row("SELECT basis FROM session_bases WHERE session = ?", [session], |row| row.get(0)).optional()?;
    match json {
        Some(json) => Ok(serde_json::from_str(&json)?),
        None => Ok(Basis::default()),
    }
}

fn tests(db: &Connection, session: &str) -> Result<Vec<TestResults>> {
    let mut query = db.prepare(
        "SELECT name, key, standing, outcomes, entered, killed_in FROM session_tests WHERE session = ? ORDER BY position",
    )?;
    let rows = query.query_and_then([session], |row| {
        let mut column = Column::decode(row.get_ref("outcomes")?.as_blob()?);
        if let Some(json) = row.get_ref("killed_in")?.as_str_or_null()? {
            column.killed_in = serde_json::from_str(json)?;
        }
        Ok(TestResults {
            name: row.get("name")?,
            key: row.get("key")?,
            entered: row.get::<_, Option<Vec<u8>>>("entered")?.map(Functions),
            standing: serde_json::from_value(row.get::<_, String>("standing")?.into())?,
            column,
        })
    })?;
    rows.collect()
}

fn save_state(db: &Connection, session: &Session) -> Result<()> {
    let mut upsert =
        db.prepare_cached("INSERT INTO sessions VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET state = ?2")?;
    upsert.execute([&session.name, &serde_json::to_string(&session.state)?])?;
    Ok(())
}

fn save_test(db: &Connection, session: &Session, position: usize) -> Result<()> {
    let TestResults { name, key, entered, standing, column } = &session.tests[position];
    let killed_in = if column.killed_in.is_empty() { None } else { Some(serde_json::to_string(&column.killed_in)?) };
    let mut replace = db.prepare_cached("REPLACE INTO session_tests VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    replace.execute(params![
        session.name,
        position as i64,
        name,
        key,
        standing.name(),
        column.encode(),
        mutants::bits(entered),
        killed_in
    ])?;
    Ok(())
}
