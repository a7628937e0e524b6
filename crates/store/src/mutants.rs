//! Loads and saves the mutants of a test session, with the sources that they were made from.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, Row, params};

use sievert_model::footprint::Functions;
use sievert_model::mutant::{Edit, Mutant, MutantId};
use sievert_model::session::{Entry, Session};
use sievert_model::source::{Source, Span};

pub(super) fn load(db: &Connection, session: &str) -> Result<Vec<Entry>> {
    let mut query = db.prepare("SELECT path, text FROM sources WHERE session = ? ORDER BY number")?;
    let sources = query.query_map([session], |row| Ok(Arc::new(Source::new(row.get("path")?, row.get("text")?))))?;
    let mut reader = EntryReader { sources: sources.collect::<Result<_, _>>()?, names: HashMap::new() };
    let mut query = db.prepare(
        "SELECT id, operator, source, function, span_start, span_end, replacement, support, listed, active, anomalous,
                is_local, strays
         FROM mutants WHERE session = ? ORDER BY number",
    )?;
    query.query_and_then([session], |row| reader.read(row))?.collect()
}

/// Lets the many mutants of a test session share its few sources and names.
struct EntryReader {
    sources: Vec<Arc<Source>>,
    names: HashMap<String, Arc<str>>,
}

impl EntryReader {
    /// Columns go by position, since looking their names up would take most of the time of loading a large session.
    fn read(&mut self, row: &Row) -> Result<Entry> {
        let source_number: u32 = row.get(2)?;
        let support = match row.get::<_, Option<String>>(7)? {
            Some(json) => serde_json::from_str(&json)?,
            None => Vec::new(),
        };
        let mutant = Mutant {
            id: MutantId(row.get::<_, i64>(0)? as u64),
            operator: self.shared(row.get(1)?),
            source: self.sources.get(source_number as usize).context("a mutant has no source")?.clone(),
            function: self.shared(row.get(3)?),
            edit: Edit { span: Span::new(row.get(4)?, row.get(5)?), text: row.get(6)? },
            support,
            in_second_half: row.get(11)?,
        };
        let is_inside = |edit: &Edit| mutant.source.text.get(edit.span.range()).is_some();
        ensure!(mutant.edits().all(is_inside), "a mutant lies outside its source");
        Ok(Entry {
            mutant,
            listed: row.get(8)?,
            active: row.get(9)?,
            anomalous: row.get(10)?,
            strays: row.get::<_, Option<Vec<u8>>>(12)?.map(Functions),
        })
    }

    fn shared(&mut self, name: String) -> Arc<str> {
        self.names.entry(name).or_insert_with_key(|name| name.as_str().into()).clone()
    }
}

pub(super) fn save(db: &Connection, session: &Session) -> Result<()> {
    db.execute("DELETE FROM mutants WHERE session = ?", [&session.name])?;
    let source_numbers = save_sources(db, session)?;
    let mut insert = db.prepare("INSERT INTO mutants VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for (number, entry) in (0u32..).zip(&session.entries) {
        let mutant = &entry.mutant;
        let support = if mutant.support.is_empty() { None } else { Some(serde_json::to_string(&mutant.support)?) };
        insert.execute(params![
            session.name,
            number,
            mutant.id.0 as i64,
            mutant.operator,
            source_numbers[mutant.source.path.as_str()],
            mutant.function,
            mutant.edit.span.start,
            mutant.edit.span.end,
            mutant.edit.text,
            support,
            entry.listed,
            entry.active,
            entry.anomalous,
            bits(&entry.strays),
            mutant.in_second_half
        ])?;
    }
    Ok(())
}

/// Returns each source's number, by its path.
fn save_sources<'a>(db: &Connection, session: &'a Session) -> Result<HashMap<&'a str, u32>> {
    db.execute("DELETE FROM sources WHERE session = ?", [&session.name])?;
    let mut numbers = HashMap::new();
    for source in session.entries.iter().map(|entry| &entry.mutant.source) {
        if numbers.contains_key(source.path.as_str()) {
            continue;
        }
        let number = numbers.len() as u32;
        db.execute("INSERT INTO sources VALUES (?, ?, ?, ?)", params![session.name, number, source.path, source.text])?;
        numbers.insert(source.path.as_str(), number);
    }
    Ok(numbers)
}

/// Saves what a run can change about one mutant.
pub(super) fn save_flags(db: &Connection, session: &Session, number: usize) -> Result<()> {
    let entry = &session.entries[number];
    let mut update =
        db.prepare_cached("UPDATE mutants SET active = ?, anomalous = ?, strays = ? WHERE session = ? AND number = ?")?;
    update.execute(params![entry.active, entry.anomalous, bits(&entry.strays), session.name, number as i64])?;
    Ok(())
}

/// A set of functions as it is stored.
pub(super) fn bits(functions: &Option<Functions>) -> Option<&[u8]> {
    functions.as_ref().map(|functions| &functions.0[..])
}
