//! All that the page draws: its counts, scores and orders. `page/results.js` describes the same fields.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;
use serde_json::{Value, json};

use crate::kills::{self, TestKills};
use crate::subsumption::Subsumption;
use crate::survivors::{self, Survivor};
use crate::{Report, Row, case, json, text, warnings};
use sievert_model::case::Case;
use sievert_model::matrix::Column;
use sievert_model::mutant::{Mutant, focus};
use sievert_model::score::Tally;
use sievert_model::source::{Source, Span};
use sievert_model::verdict::{Cause, Status};

/// How many places the overview suggests to start with.
const FIRST_SITES: usize = 3;
/// How many characters of a case's arguments, input and output a table shows.
const BRIEF: usize = 60;

/// Wherever a mutant or a test is named by a number, that is its index here.
#[derive(Serialize)]
pub struct PageData<'a> {
    session: &'a str,
    total: Value,
    warnings: Vec<String>,
    left_out: Vec<String>,
    files: Vec<Value>,
    tree: Vec<Value>,
    mutants: Vec<Packed<'a>>,
    advice: Vec<&'static str>,
    /// The live mutants, in groups that change the same text. The most useful group is first.
    sites: Vec<Vec<usize>>,
    first_sites: Vec<usize>,
    operators: Vec<Value>,
    operators_by_size: Vec<usize>,
    tests: Vec<Value>,
    tests_by_kills: Vec<usize>,
    subsumption: Option<Value>,
}

/// A mutant as an array, which keeps a large report small. Offsets count UTF-16 units of the file's text.
#[derive(Serialize)]
struct Packed<'a>(
    /// Its id.
    String,
    /// Its operator.
    &'a str,
    /// Its file.
    usize,
    /// Its function.
    &'a str,
    /// The offset of the token that stands for it.
    u32,
    /// The start, end and text of each edit.
    Vec<(u32, u32, String)>,
    Status,
    /// Whether it is active.
    bool,
    Option<Cause>,
    Notes<'a>,
    /// Its line, as every other report gives it.
    u32,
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

/// A case as a row of a table. Text that is cut ends in three dots.
#[derive(Serialize)]
pub struct CaseSummary {
    arguments: String,
    input: String,
    output: String,
    label: String,
}

impl CaseSummary {
    pub fn of(case: &Case) -> Self {
        let [arguments, input, output] = case::summary_within(case, BRIEF);
        Self { arguments, input, output, label: case.label.clone() }
    }
}

impl<'a> PageData<'a> {
    pub fn of(report: &Report<'a>) -> Self {
        let session = report.session;
        let total = report.total();
        let mut all_warnings = warnings::changed_sources(session);
        all_warnings.extend(warnings::earlier_rules(session));
        all_warnings.extend(warnings::wrong_marks(session));
        all_warnings.extend(warnings::nothing_reached(&total));

        let index_by_number: HashMap<usize, usize> = report.rows.iter().map(|row| row.number).zip(0..).collect();
        let index_of = |row: &Row| index_by_number[&row.number];
        let sites = survivors::sites(report);
        let operators: Vec<(&str, Tally)> = report.tallies(|mutant| &mutant.operator).into_iter().collect();
        let tests = kills::by_test(report);
        let mut advice = Vec::new();
        Self {
            session: &session.name,
            total: scored(&total),
            warnings: all_warnings,
            left_out: text::left_out(report),
            files: report.files().map(|rows| file(&rows[0].entry.mutant.source)).collect(),
            tree: tree(report),
            mutants: pack_all(report, &mut advice),
            advice,
            first_sites: first_sites(&sites),
            sites: sites.iter().map(|site| site.iter().map(|survivor| index_of(&survivor.row)).collect()).collect(),
            operators: operators.iter().map(|(name, tally)| operator(name, tally)).collect(),
            operators_by_size: largest_first(&operators, |(_, tally)| tally.mutants),
            tests: tests.iter().map(|kills| test(report, kills)).collect(),
            tests_by_kills: largest_first(&tests, TestKills::killed),
            subsumption: Subsumption::of(report).map(|found| subsumption(report, &found, index_of)),
        }
    }
}

fn pack_all<'a>(report: &Report<'a>, advice: &mut Vec<&'static str>) -> Vec<Packed<'a>> {
    let mut packed = Vec::new();
    for (file, rows) in report.files().enumerate() {
        let units = units(&rows[0].entry.mutant.source);
        let at = |offset: u32| units[offset as usize];
        for row in rows {
            let mutant = &row.entry.mutant;
            let survivor = Survivor::of(report, row);
            let notes = Notes {
                diagnosis: survivor.map(|survivor| survivor.diagnosis.name()),
                advice: survivor.map(|survivor| intern(advice, survivor.advice())),
                reason: report.session.mark(mutant.id),
                twin: report.session.twin(mutant.id).map(|id| id.to_string()),
            };
            let edits = mutant
                .edits()
                .map(|edit| (at(edit.span.start), at(edit.span.end), String::from_utf8_lossy(&edit.text).into()));
            packed.push(Packed(
                mutant.id.to_string(),
                &mutant.operator,
                file,
                &mutant.function,
                at(anchor(mutant)),
                edits.collect(),
                row.verdict.status,
                row.entry.active,
                row.verdict.cause,
                notes,
                mutant.source.line(mutant.edit.span.start),
            ));
        }
    }
    packed
}

/// The index of `text` in `known`, to which it is added if it is new.
fn intern(known: &mut Vec<&'static str>, text: &'static str) -> usize {
    if let Some(index) = known.iter().position(|other| *other == text) {
        return index;
    }
    known.push(text);
    known.len() - 1
}

/// The offset of the token that stands for a mutant: the first that changes, if that is on the mutant's own line.
fn anchor(mutant: &Mutant) -> u32 {
    let source = &mutant.source;
    let start = mutant.edit.span.start;
    let line = source.lines(source.line(start), source.line(start));
    let changed = focus(source, &mutant.edit);
    if changed == start || !line.holds(changed) {
        return start;
    }
    // In `a > b` against `a >= b`, the first byte that differs comes after the token that changes.
    let is_operator = |byte: &u8| b"<>=!&|+-*/%^".contains(byte);
    let before = source.text[changed as usize - 1];
    let added = mutant.edit.text.get((changed - start) as usize);
    let is_blank = source.text[changed as usize].is_ascii_whitespace();
    if is_operator(&before) && (is_blank || added.is_some_and(|byte| *byte == b'=' || *byte == before)) {
        return changed - 1;
    }
    if source.slice(Span::new(changed, line.end)).trim_ascii().is_empty() { start } else { changed }
}

/// Each is in another function, since one new test often settles a whole function.
fn first_sites(sites: &[Vec<Survivor>]) -> Vec<usize> {
    let mut functions = HashSet::new();
    let mut chosen = Vec::new();
    for (index, site) in sites.iter().enumerate() {
        let mutant = &site[0].row.entry.mutant;
        if chosen.len() < FIRST_SITES && functions.insert((&mutant.source.path, &mutant.function)) {
            chosen.push(index);
        }
    }
    chosen
}

/// The indices of `items`. Those of the same size keep their order.
fn largest_first<T>(items: &[T], size: impl Fn(&T) -> usize) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..items.len()).collect();
    indices.sort_by_cached_key(|index| Reverse(size(&items[*index])));
    indices
}

fn scored(tally: &Tally) -> Value {
    let wording = json!({
        "score": text::percentage(tally),
        "range": tally.score().and(text::range(tally)),
        "caveat": tally.score().and(text::caveat(tally)),
    });
    json::with(json!(tally), wording)
}

fn file(source: &Source) -> Value {
    json!({ "path": source.path, "language": source.language(), "text": String::from_utf8_lossy(&source.text) })
}

fn operator(name: &str, tally: &Tally) -> Value {
    json!({ "name": name, "summary": kills::summary_of(name), "tally": scored(tally) })
}

/// With its column of the kill matrix, in the order of the page's mutants.
fn test(report: &Report, kills: &TestKills) -> Value {
    let stored = &kills.test.column;
    let mut column = Column::default();
    for (index, row) in report.rows.iter().enumerate() {
        column.set_with_parts(index, stored.get(row.number), stored.parts_that_kill(row.number));
    }
    let summary = report.session.case(&kills.test.name).map(CaseSummary::of);
    let more = json!({
        "outcomes": hex::encode(column.encode()),
        "killed_in": column.killed_in,
        "arguments": summary.as_ref().map(|summary| &summary.arguments),
        "case": summary,
    });
    json::with(json::test(kills, None), more)
}

fn subsumption(report: &Report, found: &Subsumption, index_of: impl Fn(&Row) -> usize) -> Value {
    let more = json!({
        "percentage": text::share(Some(found.score)),
        "hardest": found.dominators.iter().map(|group| index_of(&group[0])).collect::<Vec<_>>(),
        "mutants_by_kills": largest_first(&report.rows, |row| report.session.killers(row.number).count()),
    });
    json::with(found.json(), more)
}

/// Every folder and file, each folder before what it holds.
fn tree(report: &Report) -> Vec<Value> {
    let mut nodes: BTreeMap<Vec<&str>, (Tally, Option<usize>)> = BTreeMap::new();
    for (index, rows) in report.files().enumerate() {
        let parts: Vec<&str> = rows[0].entry.mutant.source.path.split('/').collect();
        for depth in 1..=parts.len() {
            let file = (depth == parts.len()).then_some(index);
            let (tally, _) = nodes.entry(parts[..depth].to_vec()).or_insert((Tally::default(), file));
            for row in rows {
                tally.add(row.verdict.status, row.entry.active);
            }
        }
    }
    nodes.iter().map(|(parts, (tally, file))| json!({ "parts": parts, "tally": scored(tally), "file": file })).collect()
}

/// By byte offset: how many UTF-16 units of the decoded text come before it.
fn units(source: &Source) -> Vec<u32> {
    let mut units = Vec::with_capacity(source.text.len() + 1);
    let mut count = 0;
    for chunk in source.text.utf8_chunks() {
        for character in chunk.valid().chars() {
            units.extend(std::iter::repeat_n(count, character.len_utf8()));
            count += character.len_utf16() as u32;
        }
        // Bytes that are not UTF-8 become one replacement character.
        if !chunk.invalid().is_empty() {
            units.extend(std::iter::repeat_n(count, chunk.invalid().len()));
            count += 1;
        }
    }
    units.push(count);
    units
}
