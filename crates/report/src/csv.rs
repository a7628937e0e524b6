//! The CSV report and the kill matrix, for spreadsheets and statistics packages.

use std::io::{self, Write};

use super::{Report, kills};
use sievert_model::verdict::{Cause, Outcome};

/// A spreadsheet would take `-x` or `=1` for a formula. After an apostrophe it is text.
fn text(value: impl AsRef<[u8]>) -> String {
    let value = super::printable(&String::from_utf8_lossy(value.as_ref()).replace("\r\n", "\n"));
    let is_formula = value.starts_with('\t') || value.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{value}") } else { value }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let headings =
        "id operator class file function line column original replacement status active cause killed_by reason";
    writer.write_record(headings.split(' '))?;
    for row in &report.rows {
        let mutant = &row.entry.mutant;
        let position = mutant.source.position(mutant.edit.span.start);
        let record = [
            mutant.id.to_string(),
            text(&*mutant.operator),
            kills::class_of(mutant).to_owned(),
            text(&mutant.source.path),
            text(&*mutant.function),
            position.line.to_string(),
            position.column.to_string(),
            text(mutant.original()),
            text(&mutant.edit.text),
            row.verdict.status.name().to_owned(),
            row.entry.active.to_string(),
            row.verdict.cause.map_or("", Cause::name).to_owned(),
            text(report.killers(row).join(";")),
            text(report.session.mark(mutant.id).unwrap_or("")),
        ];
        writer.write_record(record)?;
    }
    writer.flush()
}

pub fn write_matrix(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let names = report.session.usable_tests().map(|test| text(&test.name));
    writer.write_record(["id", "operator", "status"].map(text).into_iter().chain(names))?;
    for row in report.rows.iter().filter(|row| row.entry.active) {
        let cells = report.session.usable_tests().map(|test| match test.column.get(row.number) {
            Outcome::Unknown => "",
            Outcome::Killed(_) => "1",
            Outcome::Unreached | Outcome::Uninfected | Outcome::Passed => "0",
        });
        let id = row.entry.mutant.id.to_string();
        let operator = text(&*row.entry.mutant.operator);
        writer.write_record([&id, &operator, row.verdict.status.name()].into_iter().chain(cells))?;
    }
    writer.flush()
}
