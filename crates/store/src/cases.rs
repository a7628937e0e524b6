//! Loads and saves the cases of a test session.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, Row, params};

use sievert_model::case::{Behaviour, Case, CaseInput};
use sievert_model::session::Session;

pub(super) fn load(db: &Connection, session: &str) -> Result<Vec<Case>> {
    let mut query = db.prepare("SELECT * FROM cases WHERE session = ? ORDER BY number")?;
    let mut cases: Vec<Case> = query.query_and_then([session], read_case)?.collect::<Result<_>>()?;
    load_files(db, session, &mut cases)?;
    for case in &cases {
        // An imported test session may come from anyone.
        case.input.check()?;
    }
    Ok(cases)
}

/// The case comes without its files, which have a table of their own.
fn read_case(row: &Row) -> Result<Case> {
    let input = CaseInput {
        args: serde_json::from_str(row.get_ref("args")?.as_str()?)?,
        stdin: row.get("stdin")?,
        terminal: row.get("terminal")?,
        ..CaseInput::default()
    };
    let original = match row.get("refusal")? {
        Some(refusal) => Err(refusal),
        None => Ok(Behaviour {
            status: row.get("status")?,
            stdout: row.get("stdout")?,
            stderr: row.get("stderr")?,
            files: Vec::new(),
            time: Duration::from_micros(row.get::<_, i64>("microseconds")? as u64),
        }),
    };
    Ok(Case {
        number: row.get("number")?,
        input,
        label: row.get("label")?,
        enabled: row.get("enabled")?,
        from_file: row.get("from_file")?,
        seen_in: row.get("seen_in")?,
        original,
    })
}

/// `cases` are in the order of their numbers.
fn load_files(db: &Connection, session: &str, cases: &mut [Case]) -> Result<()> {
    let mut query = db.prepare("SELECT * FROM case_files WHERE session = ? ORDER BY position")?;
    let mut rows = query.query([session])?;
    while let Some(row) = rows.next()? {
        let number: u32 = row.get("number")?;
        let index = cases.binary_search_by_key(&number, |case| case.number).ok().context("a file has no case")?;
        let case = &mut cases[index];
        let path = PathBuf::from(row.get::<_, String>("path")?);
        if !row.get::<_, bool>("is_output")? {
            case.input.files.push((path, row.get("bytes")?));
            continue;
        }
        case.input.outputs.push(path);
        if let Ok(behaviour) = &mut case.original {
            behaviour.files.push(row.get("bytes")?);
        }
    }
    Ok(())
}

pub(super) fn save(db: &Connection, session: &Session) -> Result<()> {
    db.execute("DELETE FROM cases WHERE session = ?", [&session.name])?;
    db.execute("DELETE FROM case_files WHERE session = ?", [&session.name])?;
    let mut insert = db.prepare("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut insert_file = db.prepare("INSERT INTO case_files VALUES (?, ?, ?, ?, ?, ?)")?;
    let nothing = Behaviour::default();
    for case in &session.cases {
        let input = &case.input;
        let behaviour = case.original.as_ref().unwrap_or(&nothing);
        insert.execute(params![
            session.name,
            case.number,
            case.label,
            case.enabled,
            case.from_file,
            serde_json::to_string(&input.args)?,
            input.stdin,
            input.terminal,
            case.seen_in,
            case.original.as_ref().err(),
            behaviour.status,
            behaviour.stdout,
            behaviour.stderr,
            behaviour.time.as_micros() as i64,
        ])?;
        for (position, (path, bytes)) in (0u32..).zip(&input.files) {
            insert_file.execute(params![session.name, case.number, false, position, path.to_str(), bytes])?;
        }
        for (position, path) in (0u32..).zip(&input.outputs) {
            let bytes = behaviour.files.get(position as usize);
            insert_file.execute(params![session.name, case.number, true, position, path.to_str(), bytes])?;
        }
    }
    Ok(())
}
