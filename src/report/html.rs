//! The page that shows a test session: one file, with its styles, scripts and data inside.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};

use super::subsumption::Subsumption;
use super::survivors::{self, Survivor};
use super::{Report, Row, json, kills, text, warnings};
use crate::model::matrix::Column;
use crate::model::mutant::focus;
use crate::model::score::Tally;
use crate::model::source::Source;
use crate::model::verdict::{Cause, Status};

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = concat!(include_str!("page/page.css"), include_str!("page/results.css"));
/// Each comes after those that it imports.
const VIEWS: [&str; 9] = [
    include_str!("page/dom.js"),
    include_str!("page/results.js"),
    include_str!("page/charts.js"),
    include_str!("page/mutant.js"),
    include_str!("page/lists.js"),
    include_str!("page/source.js"),
    include_str!("page/matrix.js"),
    include_str!("page/overview.js"),
    include_str!("page/frame.js"),
];

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut data = Vec::new();
    write_data(report, &mut data)?;
    out.write_all(page(&[include_str!("page/report.js")], &String::from_utf8_lossy(&data)).as_bytes())
}

/// The views and `modules` as one script, around the JSON `data`.
pub fn page(modules: &[&str], data: &str) -> String {
    let linkage = Regex::new(r"(?ms)^import .*?;$|^export ").expect("a fixed pattern");
    let script = linkage.replace_all(&[&VIEWS[..], modules].concat().concat(), "").into_owned();
    // Without a `<`, no text can end the element that holds it. The data goes in last, so nothing in it is replaced.
    let page = PAGE.replace("/* style */", STYLE).replace("/* script */", &script);
    page.replacen("\"data goes here\"", &data.replace('<', "\\u003c"), 1)
}

/// Offsets count UTF-16 units of the file's text as the page has it. `page/results.js` names the fields.
#[derive(Serialize)]
struct Packed<'a>(
    String,
    &'a str,
    usize,
    &'a str,
    u32,
    Vec<(u32, u32, String)>,
    Status,
    bool,
    Option<Cause>,
    Notes<'a>,
);

#[derive(Serialize)]
struct Notes<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    diagnosis: Option<&'a str>,
    /// An index into the page's `advice`.
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    twin: Option<String>,
}

pub fn write_data(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let session = report.session;
    let (mut mutants, mut files, mut advice) = (Vec::new(), Vec::new(), Vec::new());
    for rows in report.files() {
        let source = &rows[0].entry.mutant.source;
        let units = units(source);
        for row in rows {
            let (mutant, survivor) = (&row.entry.mutant, Survivor::of(report, row));
            let intern = |text| {
                advice.iter().position(|known| *known == text).unwrap_or_else(|| {
                    advice.push(text);
                    advice.len() - 1
                })
            };
            let notes = Notes {
                diagnosis: survivor.map(|survivor| survivor.diagnosis.name()),
                advice: survivor.as_ref().map(Survivor::advice).map(intern),
                reason: session.mark(mutant.id),
                twin: session.twin(mutant.id).map(|id| id.to_string()),
            };
            let at = |offset: u32| units[offset as usize];
            let edits = mutant
                .edits()
                .map(|edit| (at(edit.span.start), at(edit.span.end), String::from_utf8_lossy(&edit.text).into()));
            let (id, place, verdict) = (mutant.id.to_string(), at(focus(source, &mutant.edit)), row.verdict);
            let (status, active) = (verdict.status, row.entry.active);
            mutants.push(Packed(
                id,
                &mutant.operator,
                files.len(),
                &mutant.function,
                place,
                edits.collect(),
                status,
                active,
                verdict.cause,
                notes,
            ));
        }
        files.push(json!({ "path": source.path, "language": source.language(), "text": String::from_utf8_lossy(&source.text) }));
    }
    let places: HashMap<usize, usize> = report.rows.iter().map(|row| row.number).zip(0..).collect();
    let indices = |rows: &mut dyn Iterator<Item = &Row>| rows.map(|row| places[&row.number]).collect::<Vec<_>>();
    let sites: Vec<_> =
        survivors::sites(report).iter().map(|site| indices(&mut site.iter().map(|it| &it.row))).collect();
    let operator = |(name, tally)| json!({ "name": name, "summary": kills::summary_of(name), "tally": scored(&tally) });
    let rest = json!({
        "session": session.name,
        "total": scored(&report.total()),
        "files": files,
        "tree": tree(report),
        "operators": report.tallies(|mutant| &mutant.operator).into_iter().map(operator).collect::<Vec<_>>(),
        "tests": kills::by_test(report).iter().map(|kills| test(report, kills)).collect::<Vec<_>>(),
        "sites": sites,
        "advice": advice,
        "warnings": warnings::nothing_reached(&report.total()),
        "subsumption": Subsumption::of(report).map(|found| json::with(found.json(), json!({ "percentage": text::share(Some(found.score)) }))),
    });
    #[derive(Serialize)]
    struct Data<'a> {
        mutants: Vec<Packed<'a>>,
        #[serde(flatten)]
        rest: Value,
    }
    Ok(serde_json::to_writer(out, &Data { mutants, rest })?)
}

fn scored(tally: &Tally) -> Value {
    json::with(json!(tally), json!({ "score": text::percentage(tally) }))
}

/// With its column of the kill matrix, in the order of the page's mutants.
fn test(report: &Report, kills: &kills::TestKills) -> Value {
    let mut column = Column::default();
    report.rows.iter().enumerate().for_each(|(place, row)| column.set(place, kills.test.column.get(row.number)));
    let summary = report.session.case(&kills.test.name).map(|case| super::case::summary(case)[0].clone());
    json::with(json::test(kills, None), json!({ "outcomes": hex::encode(column.encode()), "arguments": summary }))
}

/// Every folder and file, each folder before what it holds.
fn tree(report: &Report) -> Vec<Value> {
    let mut nodes: BTreeMap<Vec<&str>, (Tally, Option<usize>)> = BTreeMap::new();
    for (file, rows) in report.files().enumerate() {
        let parts: Vec<&str> = rows[0].entry.mutant.source.path.split('/').collect();
        for depth in 1..=parts.len() {
            let (tally, _) = nodes
                .entry(parts[..depth].to_vec())
                .or_insert((Tally::default(), (depth == parts.len()).then_some(file)));
            rows.iter().for_each(|row| tally.add(row.verdict.status, row.entry.active));
        }
    }
    nodes.iter().map(|(parts, (tally, file))| json!({ "parts": parts, "tally": scored(tally), "file": file })).collect()
}

/// By byte offset: how many UTF-16 units of the decoded text come before it.
fn units(source: &Source) -> Vec<u32> {
    let (mut units, mut count) = (Vec::with_capacity(source.text.len() + 1), 0);
    for chunk in source.text.utf8_chunks() {
        let broken = (!chunk.invalid().is_empty()).then_some((chunk.invalid().len(), 1));
        for (bytes, width) in chunk.valid().chars().map(|it| (it.len_utf8(), it.len_utf16() as u32)).chain(broken) {
            units.extend(std::iter::repeat_n(count, bytes));
            count += width;
        }
    }
    units.push(count);
    units
}
