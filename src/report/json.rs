//! The JSON report, and the JSON form of a mutant.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{Report, Row, patch};
use crate::model::score::Tally;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let session = report.session;
    let named =
        |field: &'static str| move |(name, tally): (&str, Tally)| with(tally_of(&tally), json!({ field: name }));
    let rest = json!({
        "session": session.name,
        "runs": session.state.runs,
        "skipped": session.state.skipped,
        "files": report.tallies(|mutant| &mutant.source.path).into_iter().map(named("file")).collect::<Vec<_>>(),
        "operators": report.tallies(|mutant| &mutant.operator).into_iter().map(named("operator")).collect::<Vec<_>>(),
        "tests": session.tests.iter().map(|test| json!({ "name": test.name, "standing": test.standing })).collect::<Vec<_>>(),
    });
    serde_json::to_writer_pretty(&mut *out, &with(tally_of(&report.total()), rest))?;
    writeln!(out)
}

fn tally_of(tally: &Tally) -> Value {
    with(json!(tally), json!({ "score": tally.score() }))
}

fn with(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

pub fn mutant(report: &Report, row: &Row, with_patch: bool) -> Value {
    let mutant = &row.entry.mutant;
    let position = mutant.source.position(mutant.edit.span.start);
    let killed_by: Vec<&str> = row.verdict.cause.iter().flat_map(|_| report.session.killers(row.number)).collect();
    let fields = json!({
        "id": mutant.id.to_string(),
        "operator": &*mutant.operator,
        "file": mutant.source.path,
        "function": &*mutant.function,
        "line": position.line,
        "column": position.column,
        "original": String::from_utf8_lossy(mutant.original()),
        "replacement": String::from_utf8_lossy(&mutant.edit.text),
        "status": row.verdict.status,
        "active": row.entry.active,
        "cause": row.verdict.cause,
        "killed_by": killed_by,
    });
    if with_patch { with(fields, json!({ "patch": String::from_utf8_lossy(&patch::of(mutant)) })) } else { fields }
}
