//! Mutants as compiler-style diagnostics, which editors and CI systems know how to follow.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::survivors::Survivor;
use super::{Report, Row, one_line, printable};
use sievert_model::mutant::Mutant;
use sievert_model::source::Span;
use sievert_model::verdict::Status;

pub const BOLD: Style = Style::new().bold();
const MARGIN: Style = AnsiColor::Blue.on_default().bold();
/// The most characters that are quoted of the text before or after a change.
const LONGEST: usize = 100;
const LONGEST_SOURCE_LINE: usize = 400;

pub fn style(status: Status) -> Style {
    let colour = match status {
        Status::Killed => AnsiColor::Green,
        Status::Survived => AnsiColor::Red,
        Status::Uncovered => AnsiColor::Yellow,
        Status::Pending | Status::Equivalent | Status::Anomalous => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}

pub fn place(mutant: &Mutant) -> String {
    let position = mutant.source.position(mutant.edit.span.start);
    format!("{}:{}:{}", printable(&mutant.source.path), position.line, position.column)
}

/// `text` on one line, cut to a readable length around the character at `focus`.
fn brief(text: &[u8], focus: usize) -> String {
    let characters: Vec<char> = one_line(text).chars().collect();
    let from = focus.saturating_sub(LONGEST / 2).min(characters.len().saturating_sub(LONGEST));
    let kept: String = characters.iter().skip(from).take(LONGEST).collect();
    let before = if from > 0 { "..." } else { "" };
    let after = if from + LONGEST < characters.len() { "..." } else { "" };
    format!("{before}{kept}{after}")
}

pub fn is_deletion(mutant: &Mutant) -> bool {
    matches!(one_line(&mutant.edit.text).as_str(), "" | ";" | "{}" | "{ }")
}

/// The changed text before and after, each short and on one line. A deletion has no after.
pub fn sides(mutant: &Mutant) -> (String, Option<String>) {
    if is_deletion(mutant) {
        return (brief(mutant.original(), 0), None);
    }
    let old = one_line(mutant.original());
    let new = one_line(&mutant.edit.text);
    let focus = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
    (brief(mutant.original(), focus), Some(brief(&mutant.edit.text, focus)))
}

/// What the mutant does, in a line.
pub fn change(mutant: &Mutant) -> String {
    match sides(mutant) {
        (old, None) => format!("`{old}` deleted"),
        (old, Some(new)) => format!("`{old}` -> `{new}`"),
    }
}

/// One line for each of `rows`, which all change the same text; then that text in its line, and what tests it lacks.
pub fn write(report: &Report, rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
    let mut advice = Vec::new();
    for row in rows {
        write_heading(row, out)?;
        if let Some(survivor) = Survivor::of(report, row) {
            write!(out, " {}", survivor.diagnosis.name())?;
            if !advice.contains(&survivor.advice()) {
                advice.push(survivor.advice());
            }
        }
        writeln!(out)?;
    }
    if let Some(row) = rows.first() {
        write_underlined(row, out)?;
    }
    for advice in advice {
        writeln!(out, "{MARGIN}{:>6} ={MARGIN:#} {advice}", "")?;
    }
    Ok(())
}

fn write_heading(row: &Row, out: &mut dyn Write) -> io::Result<()> {
    let mutant = &row.entry.mutant;
    let colour = style(row.verdict.status);
    write!(out, "{BOLD}{}:{BOLD:#} {colour}{}:{colour:#} ", place(mutant), row.verdict.status.name())?;
    write!(out, "{} [{} {}]", change(mutant), mutant.operator, mutant.id)
}

/// The source line with the changed text marked, unless that text lies too far to the right to be read.
fn write_underlined(row: &Row, out: &mut dyn Write) -> io::Result<()> {
    let source = &row.entry.mutant.source;
    let span = row.entry.mutant.edit.span;
    let number = source.line(span.start);
    let line = source.lines(number, number);
    let shown = |start: u32, end: u32| {
        let text = String::from_utf8_lossy(source.slice(Span::new(start, end)));
        printable(text.trim_end_matches(['\r', '\n'])).replace('\t', "    ")
    };
    let indent = shown(line.start, span.start).chars().count();
    let width = shown(span.start, span.end.min(line.end)).chars().count();
    if indent + width > LONGEST_SOURCE_LINE {
        return Ok(());
    }
    let text: String = shown(line.start, line.end).chars().take(LONGEST_SOURCE_LINE).collect();
    writeln!(out, "{MARGIN}{number:>6} |{MARGIN:#} {text}")?;
    let colour = style(row.verdict.status);
    let underline = "~".repeat(width.saturating_sub(1));
    writeln!(out, "{MARGIN}{:>6} |{MARGIN:#} {:indent$}{colour}^{underline}{colour:#}", "", "")
}
