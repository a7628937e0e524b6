//! Loads and saves the cases of a test session.

use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, params};

use crate::model::case::{Behaviour, Case, CaseInput};
use crate::model::session::Session;

pub(super) fn load(db: &Connection, session: &str) -> Result<Vec<Case>> {
    let mut query = db.prepare(
        "SELECT number, label, enabled, from_file, args, stdin, terminal, seen_in, refusal, status, stdout, stderr,
                microseconds
         FROM cases WHERE session = ? ORDER BY number",
    )?;
    let rows = query.query_and_then([session], |row| {
        let args = serde_json::from_str(row.get_ref(4)?.as_str()?)?;
        let behaviour = Behaviour {
            status: row.get(9)?,
            stdout: row.get(10)?,
            stderr: row.get(11)?,
            files: Vec::new(),
            time: Duration::from_micros(row.get::<_, i64>(12)? as u64),
        };
        anyhow::Ok(Case {
            number: row.get(0)?,
            input: CaseInput { args, stdin: row.get(5)?, terminal: row.get(6)?, ..CaseInput::default() },
            label: row.get(1)?,
            enabled: row.get(2)?,
            from_file: row.get(3)?,
            seen_in: row.get(7)?,
            original: row.get::<_, Option<String>>(8)?.map_or(Ok(behaviour), Err),
        })
    });
    let mut cases: Vec<Case> = rows?.collect::<Result<_>>()?;

    let mut query =
        db.prepare("SELECT number, is_output, path, bytes FROM case_files WHERE session = ? ORDER BY position")?;
    let mut rows = query.query([session])?;
    while let Some(row) = rows.next()? {
        let index = cases.binary_search_by_key(&row.get(0)?, |case| case.number).ok().context("a file has no case")?;
        let (case, path) = (&mut cases[index], row.get::<_, String>(2)?.into());
        if row.get(1)? {
            case.input.outputs.push(path);
            if let Ok(behaviour) = &mut case.original {
                behaviour.files.push(row.get(3)?);
            }
        } else {
            case.input.files.push((path, row.get(3)?));
        }
    }
    cases.iter().try_for_each(|case| case.input.check())?;
    Ok(cases)
}

pub(super) fn save(db: &Connection, session: &Session) -> Result<()> {
    db.execute("DELETE FROM cases WHERE session = ?", [&session.name])?;
    db.execute("DELETE FROM case_files WHERE session = ?", [&session.name])?;
    let mut insert = db.prepare("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut insert_file = db.prepare("INSERT INTO case_files VALUES (?, ?, ?, ?, ?, ?)")?;
    let nothing = Behaviour::default();
    for case in &session.cases {
        let (input, behaviour) = (&case.input, case.original.as_ref().unwrap_or(&nothing));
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
