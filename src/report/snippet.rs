//! Mutants as compiler-style diagnostics, which editors and CI systems know how to follow.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::survivors::Survivor;
use super::{Report, Row, one_line, printable};
use crate::model::mutant::Mutant;
use crate::model::verdict::Status;

pub const BOLD: Style = Style::new().bold();
const MARGIN: Style = AnsiColor::Blue.on_default().bold();
const LONGEST: usize = 100;

pub fn style(status: Status) -> Style {
    match status {
        Status::Killed => AnsiColor::Green,
        Status::Survived => AnsiColor::Red,
        Status::Uncovered => AnsiColor::Yellow,
        _ => AnsiColor::Cyan,
    }
    .on_default()
    .bold()
}

pub fn place(mutant: &Mutant) -> String {
    let position = mutant.source.position(mutant.edit.span.start);
    format!("{}:{}:{}", printable(&mutant.source.path), position.line, position.column)
}

/// `text` on one line, cut to a readable length around the character at `focus`.
fn brief(text: &[u8], focus: usize) -> String {
    let characters: Vec<char> = one_line(text).chars().collect();
    let from = focus.saturating_sub(LONGEST / 2).min(characters.len().saturating_sub(LONGEST));
    let dots = |is_cut| if is_cut { "..." } else { "" };
    format!(
        "{}{}{}",
        dots(from > 0),
        characters.iter().skip(from).take(LONGEST).collect::<String>(),
        dots(from + LONGEST < characters.len())
    )
}

pub fn is_deletion(mutant: &Mutant) -> bool {
    matches!(one_line(&mutant.edit.text).as_str(), "" | ";" | "{}" | "{ }")
}

/// The changed text before and after, each short and on one line. A deletion has no after.
pub fn sides(mutant: &Mutant) -> (String, Option<String>) {
    if is_deletion(mutant) {
        return (brief(mutant.original(), 0), None);
    }
    let (old, new) = (one_line(mutant.original()), one_line(&mutant.edit.text));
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
        let (mutant, status, name) = (&row.entry.mutant, style(row.verdict.status), row.verdict.status.name());
        let (place, change, Mutant { operator, id, .. }) = (place(mutant), change(mutant), mutant);
        write!(out, "{BOLD}{place}:{BOLD:#} {status}{name}:{status:#} {change} [{operator} {id}]")?;
        if let Some(survivor) = Survivor::of(report, row) {
            write!(out, " {}", survivor.diagnosis.name())?;
            advice.extend(Some(survivor.advice()).filter(|new| !advice.contains(new)));
        }
        writeln!(out)?;
    }
    let Some(Row { entry, verdict, .. }) = rows.first() else { return Ok(()) };
    let (source, span, status) = (&entry.mutant.source, entry.mutant.edit.span, style(verdict.status));
    let number = source.line(span.start);
    let line = source.lines(number, number);
    let shown = |from: u32, to: u32| {
        printable(String::from_utf8_lossy(&source.text[from as usize..to as usize]).trim_end_matches(['\r', '\n']))
            .replace('\t', "    ")
    };
    let (indent, width) =
        (shown(line.start, span.start).chars().count(), shown(span.start, span.end.min(line.end)).chars().count());
    if indent + width <= 4 * LONGEST {
        writeln!(
            out,
            "{MARGIN}{number:>6} |{MARGIN:#} {}",
            shown(line.start, line.end).chars().take(4 * LONGEST).collect::<String>()
        )?;
        writeln!(
            out,
            "{MARGIN}{:>6} |{MARGIN:#} {:indent$}{status}^{}{status:#}",
            "",
            "",
            "~".repeat(width.saturating_sub(1))
        )?;
    }
    advice.iter().try_for_each(|advice| writeln!(out, "{MARGIN}{:>6} ={MARGIN:#} {advice}", ""))
}
