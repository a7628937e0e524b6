//! Loads and saves test sessions.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, params};

use super::{Store, cases};
use crate::model::failure::Failure;
use crate::model::footprint::{Basis, Functions};
use crate::model::matrix::Column;
use crate::model::mutant::{Edit, Mutant, MutantId};
use crate::model::session::{Entry, Session, TestResults};
use crate::model::source::{Source, Span};

impl Store {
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

    /// With its checkpoints.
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
                entries: entries(&db, name)?,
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
            save_mutants(&db, session)?;
            db.execute(
                "REPLACE INTO session_bases VALUES (?, ?)",
                [&session.name, &serde_json::to_string(&session.basis)?],
            )?;
        }
        cases::save(&db, session)?;
        db.execute("DELETE FROM session_tests WHERE session = ?", [&session.name])?;
        (0..session.tests.len()).try_for_each(|test| save_test(&db, session, test))?;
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
        tests.iter().try_for_each(|test| save_test(&db, session, *test))?;
        for (number, entry) in mutants.iter().map(|number| (*number as i64, &session.entries[*number])) {
            let mut update = db.prepare_cached(
                "UPDATE mutants SET active = ?, anomalous = ?, strays = ? WHERE session = ? AND number = ?",
            )?;
            update.execute(params![entry.active, entry.anomalous, bits(&entry.strays), session.name, number])?;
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
    Ok(json.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default())
}

fn bits(functions: &Option<Functions>) -> Option<&[u8]> {
    functions.as_ref().map(|functions| &functions.0[..])
}

fn entries(db: &Connection, session: &str) -> Result<Vec<Entry>> {
    let mut sources = db.prepare("SELECT path, text FROM sources WHERE session = ? ORDER BY number")?;
    let sources: Vec<Arc<Source>> = sources
        .query_map([session], |row| Ok(Arc::new(Source::new(row.get(0)?, row.get(1)?))))?
        .collect::<Result<_, _>>()?;
    let mut names: HashMap<String, Arc<str>> = HashMap::new();
    let mut shared = |name: String| names.entry(name).or_insert_with_key(|name| name.as_str().into()).clone();
    let mut query = db.prepare(
        "SELECT id, operator, source, function, span_start, span_end, replacement, support, listed, active, anomalous,
                is_local, strays
         FROM mutants WHERE session = ? ORDER BY number",
    )?;
    let rows = query.query_and_then([session], |row| {
        let support: Option<String> = row.get(7)?;
        let mutant = Mutant {
            id: MutantId(row.get::<_, i64>(0)? as u64),
            operator: shared(row.get(1)?),
            source: sources.get(row.get::<_, u32>(2)? as usize).context("a mutant has no source")?.clone(),
            function: shared(row.get(3)?),
            edit: Edit { span: Span::new(row.get(4)?, row.get(5)?), text: row.get(6)? },
            support: support.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default(),
            is_local: row.get(11)?,
        };
        anyhow::ensure!(
            mutant.edits().all(|edit| mutant.source.text.get(edit.span.range()).is_some()),
            "a mutant lies outside its source"
        );
        Ok(Entry {
            mutant,
            listed: row.get(8)?,
            active: row.get(9)?,
            anomalous: row.get(10)?,
            strays: row.get::<_, Option<Vec<u8>>>("strays")?.map(Functions),
        })
    })?;
    rows.collect()
}

fn tests(db: &Connection, session: &str) -> Result<Vec<TestResults>> {
    let mut query = db.prepare(
        "SELECT name, key, standing, outcomes, entered FROM session_tests WHERE session = ? ORDER BY position",
    )?;
    let rows = query.query_and_then([session], |row| {
        let standing = serde_json::from_value(row.get::<_, String>(2)?.into())?;
        Ok(TestResults {
            name: row.get(0)?,
            key: row.get(1)?,
            entered: row.get::<_, Option<Vec<u8>>>(4)?.map(Functions),
            standing,
            column: Column::decode(row.get_ref(3)?.as_blob()?),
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

fn save_mutants(db: &Connection, session: &Session) -> Result<()> {
    db.execute("DELETE FROM mutants WHERE session = ?", [&session.name])?;
    db.execute("DELETE FROM sources WHERE session = ?", [&session.name])?;
    let mut insert = db.prepare("INSERT INTO mutants VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut sources: HashMap<&str, u32> = HashMap::new();
    for (number, Entry { mutant, listed, active, anomalous, strays }) in (0u32..).zip(&session.entries) {
        let next = sources.len() as u32;
        let source = *sources.entry(&mutant.source.path).or_insert(next);
        if source == next {
            db.execute(
                "INSERT INTO sources VALUES (?, ?, ?, ?)",
                params![session.name, source, mutant.source.path, mutant.source.text],
            )?;
        }
        let support = (!mutant.support.is_empty()).then(|| serde_json::to_string(&mutant.support)).transpose()?;
        let (id, Edit { span, text }) = (mutant.id.0 as i64, &mutant.edit);
        insert.execute(params![
            session.name,
            number,
            id,
            mutant.operator,
            source,
            mutant.function,
            span.start,
            span.end,
            text,
            support,
            listed,
            active,
            anomalous,
            bits(strays),
            mutant.is_local
        ])?;
    }
    Ok(())
}

fn save_test(db: &Connection, session: &Session, position: usize) -> Result<()> {
    let TestResults { name, key, entered, standing, column } = &session.tests[position];
    let mut replace = db.prepare_cached("REPLACE INTO session_tests VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    replace.execute(params![
        session.name,
        position as i64,
        name,
        key,
        standing.name(),
        column.encode(),
        bits(entered)
    ])?;
    Ok(())
}
