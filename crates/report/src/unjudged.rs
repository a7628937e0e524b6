//! With `--since` or `--in-diff`: the changed lines about which the score says nothing.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Report, Row, printable};
use sievert_model::unjudged::Unjudged;
use sievert_model::verdict::Status;

pub const HEADING: &str = "Changed, but not judged";

/// By file and line: the lines that have no mutant, and those whose mutants all lack a verdict.
pub fn of(report: &Report) -> Vec<Unjudged> {
    let Some(mut unjudged) = report.session.state.unjudged.clone() else { return Vec::new() };
    for rows in report.files() {
        let line_of = |row: &Row| row.entry.mutant.positions()[0].line;
        let mut reasons = BTreeMap::new();
        for on_line in rows.chunk_by(|a, b| line_of(a) == line_of(b)) {
            let lacks: Option<Vec<&str>> = on_line.iter().map(lack).collect();
            if let Some(lacks) = lacks {
                reasons.insert(line_of(&on_line[0]), lacks[0]);
            }
        }
        unjudged.extend(Unjudged::runs(&rows[0].entry.mutant.source.path, reasons));
    }
    unjudged.sort();
    unjudged
}

/// Why the mutant has no verdict, if it has none.
fn lack(row: &Row) -> Option<&'static str> {
    match row.verdict.status {
        _ if !row.entry.active => Some("its mutants are inactive"),
        Status::Pending => Some("its mutants are pending"),
        Status::Anomalous => Some("its mutants do not compile"),
        Status::Killed | Status::Survived | Status::Uncovered | Status::Equivalent => None,
    }
}

/// Each reason with its places, the reasons that are about single lines first.
pub fn by_reason(unjudged: &[Unjudged]) -> Vec<(&str, Vec<String>)> {
    let mut groups: BTreeMap<(bool, &str), Vec<String>> = BTreeMap::new();
    for it in unjudged {
        groups.entry((it.lines.is_none(), &it.reason)).or_default().push(it.place());
    }
    groups.into_iter().map(|((_, reason), places)| (reason, places)).collect()
}

/// One for each reason.
pub fn sentences(report: &Report) -> Vec<String> {
    let sentence =
        |(reason, places): (&str, Vec<String>)| printable(&format!("{HEADING}: {}: {reason}", places.join(", ")));
    by_reason(&of(report)).into_iter().map(sentence).collect()
}

pub fn json(report: &Report) -> Vec<Value> {
    let object = |it: &Unjudged| {
        json!({
            "file": it.file,
            "first_line": it.lines.map(|lines| lines.first),
            "last_line": it.lines.map(|lines| lines.last),
            "reason": it.reason,
        })
    };
    of(report).iter().map(object).collect()
}
