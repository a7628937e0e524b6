//! The JSON report, and the JSON forms of a mutant and a case.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::kills::{self, Group, TestKills};
use super::subsumption::Subsumption;
use super::survivors::Survivor;
use super::{Report, Row, patch, unjudged};
use sievert_model::case::{Behaviour, Case};
use sievert_model::score::Tally;
use sievert_model::verdict::Cause;

/// Passes JSON on, with the control characters escaped that JSON allows raw and a terminal would obey or drop.
pub struct Escaping<W>(pub W);

impl<W: Write> Write for Escaping<W> {
    /// The serialiser never writes part of a character.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for at in 0..bytes.len() {
            // These are DEL and, in UTF-8, the C1 controls. For each, the last byte is the character's number.
            let (length, number) = match bytes[at..] {
                [number @ 0x7f, ..] => (1, number),
                [0xc2, number @ 0x80..0xa0, ..] => (2, number),
                _ => continue,
            };
            self.0.write_all(&bytes[..at])?;
            write!(self.0, "\\u{number:04x}")?;
            return Ok(at + length);
        }
        self.0.write_all(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let session = report.session;
    let named = |field: &str, groups: BTreeMap<&str, Group>| -> Vec<Value> {
        let group =
            |(name, group): (&str, Group)| with(tally_of(&group.tally), json!({ field: name, "ease": group.ease() }));
        groups.into_iter().map(group).collect()
    };
    let tests = kills::by_test(report);
    let rest = json!({
        "session": session.name,
        "runs": session.state.runs,
        "skipped": session.state.skipped,
        "unjudged": unjudged::json(report),
        "files": named("file", kills::by(report, |mutant| mutant.source.path.as_str())),
        "operators": named("operator", kills::by(report, |mutant| &*mutant.operator)),
        "classes": named("class", kills::by(report, kills::class_of)),
        "tests": tests.iter().map(|kills| test(kills, session.case(&kills.test.name))).collect::<Vec<_>>(),
        "subsumption": Subsumption::of(report).as_ref().map(Subsumption::json),
        "kill_nothing": kills::idle(&tests).map(|kills| &kills.test.name).collect::<Vec<_>>(),
    });
    serde_json::to_writer_pretty(&mut *out, &with(tally_of(&report.total()), rest))?;
    writeln!(out)
}

pub fn test(kills: &TestKills, as_case: Option<&Case>) -> Value {
    let causes: BTreeMap<&str, usize> = Cause::ALL.map(Cause::name).into_iter().zip(kills.by_cause).collect();
    json!({
        "name": kills.test.name,
        "standing": kills.test.standing,
        "run": kills.run(),
        "killed": kills.killed(),
        "killed_by_cause": causes,
        "survived": kills.survived,
        "avoided": kills.avoided,
        "not_run": kills.not_run,
        "case": as_case.map(case),
    })
}

pub fn case(case: &Case) -> Value {
    let input = &case.input;
    let original = case.original.as_ref().ok();
    let text = String::from_utf8_lossy;
    json!({
        "number": case.number,
        "args": input.args,
        "command_line": input.command_line(),
        "enabled": case.enabled,
        "label": case.label,
        "terminal": input.terminal,
        "stdin": text(&input.stdin),
        "files": input.files.iter().map(|(path, _)| path.to_string_lossy()).collect::<Vec<_>>(),
        "output_files": input.outputs.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "stdout": original.map(|original| text(&original.stdout)),
        "stderr": original.map(|original| text(&original.stderr)),
        "status": original.map(|original| original.status),
        "seconds": original.map(|original| original.time.as_secs_f64()),
        "refused": case.original.as_ref().err(),
    })
}

pub fn behaviour(seen: &Behaviour) -> Value {
    let [stdout, stderr] = [&seen.stdout, &seen.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    json!({ "stdout": stdout, "stderr": stderr, "status": seen.status })
}

fn tally_of(tally: &Tally) -> Value {
    with(json!(tally), json!({ "score": tally.score(), "partial": tally.is_partial() }))
}

/// Joins the fields of two objects.
pub fn with(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

pub fn mutant(report: &Report, row: &Row, with_patch: bool) -> Value {
    let mutant = &row.entry.mutant;
    let position = mutant.source.position(mutant.edit.span.start);
    let survivor = Survivor::of(report, row);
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
        "killed_by": report.killers(row),
        "killed_in": report.killing_parts(row),
        "reason": report.session.mark(mutant.id),
        "duplicate_of": report.session.twin(mutant.id).map(|id| id.to_string()),
        "diagnosis": survivor.map(|survivor| survivor.diagnosis.name()),
        "advice": survivor.as_ref().map(Survivor::advice),
    });
    if with_patch { with(fields, json!({ "patch": String::from_utf8_lossy(&patch::of(mutant)) })) } else { fields }
}
