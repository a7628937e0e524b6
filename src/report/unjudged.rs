//! With `--since` or `--in-diff`: the changed lines about which the score says nothing.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Report, Row, printable};
use crate::model::unjudged::Unjudged;
use crate::model::verdict::Status;

pub const HEADING: &str = "Changed, but not judged";

/// By file and line: the lines that have no mutant, and those whose mutants all lack a verdict.
pub fn of(report: &Report) -> Vec<Unjudged> {
    let Some(mut unjudged) = report.session.state.unjudged.clone() else { return Vec::new() };
    for rows in report.files() {
        let mut lacks: BTreeMap<u32, Option<&str>> = BTreeMap::new();
        for row in rows {
            let line = row.entry.mutant.positions()[0].line;
            match lack(row) {
                Some(reason) => _ = lacks.entry(line).or_insert(Some(reason)),
                None => _ = lacks.insert(line, None),
            }
        }
        let reasons = lacks.into_iter().filter_map(|(line, reason)| Some((line, reason?))).collect();
        unjudged.extend(Unjudged::runs(&rows[0].entry.mutant.source.path, reasons));
    }
    unjudged.sort();
    unjudged
}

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
