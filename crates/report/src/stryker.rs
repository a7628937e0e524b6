//! Stryker's mutation testing report, version 2, which its viewer and dashboard read.

use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::{Report, Row, unjudged};
use sievert_model::verdict::{Cause, Outcome, Status};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut files = Map::new();
    for rows in report.files() {
        let source = &rows[0].entry.mutant.source;
        let mutants: Vec<Value> = rows.iter().map(|row| mutant(report, row)).collect();
        let file = json!({ "language": source.language(), "source": String::from_utf8_lossy(source.body()), "mutants": mutants });
        files.insert(source.path.clone(), file);
    }
    let tests: Vec<Value> =
        report.session.usable_tests().map(|test| json!({ "id": test.name, "name": test.name })).collect();
    let whole = json!({
        "schemaVersion": "2",
        "thresholds": { "high": 80, "low": 60 },
        "framework": { "name": "Sievert", "version": env!("CARGO_PKG_VERSION") },
        "files": files,
        "testFiles": { "": { "tests": tests } },
        // The schema has no place for these, and lets a report add fields.
        "unjudged": unjudged::json(report),
    });
    serde_json::to_writer(&mut *out, &whole)?;
    writeln!(out)
}

fn mutant(report: &Report, row: &Row) -> Value {
    let mutant = &row.entry.mutant;
    let (status, reason) = match (row.verdict.status, row.verdict.cause) {
        _ if !row.entry.active => ("Ignored", Some("inactive")),
        (Status::Killed, Some(Cause::Timeout)) => ("Timeout", None),
        (Status::Killed, cause) => ("Killed", cause.map(Cause::name)),
        (Status::Survived, _) => ("Survived", None),
        (Status::Uncovered, _) => ("NoCoverage", None),
        (Status::Equivalent, _) => ("Ignored", report.session.mark(mutant.id)),
        (Status::Anomalous, _) => ("CompileError", None),
        (Status::Pending, _) => ("Pending", None),
    };
    let reaches = |outcome| !matches!(outcome, Outcome::Unknown | Outcome::Unreached);
    let covering = report.session.usable_tests().filter(|test| reaches(test.column.get(row.number)));
    let [start, end] = mutant.positions().map(|place| json!({ "line": place.line, "column": place.column }));
    json!({
        "id": mutant.id.to_string(),
        "mutatorName": &*mutant.operator,
        "replacement": String::from_utf8_lossy(&mutant.edit.text),
        "location": { "start": start, "end": end },
        "status": status,
        "statusReason": reason.unwrap_or_default(),
        "coveredBy": covering.map(|test| &test.name).collect::<Vec<_>>(),
        "killedBy": report.session.killers(row.number).collect::<Vec<_>>(),
    })
}
