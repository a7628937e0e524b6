//! JUnit XML: a suite for each file and a test case for each mutant, which fails if the mutant lives.

use std::io::{self, Write};

use super::survivors::Survivor;
use super::{Report, Row, patch, printable, snippet, unjudged};
use sievert_model::verdict::Status;
use sievert_model::xml::{attribute, text};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"Sievert\">")?;
    for rows in report.files() {
        let live =
            |row: &Row<'_>| row.entry.active && matches!(row.verdict.status, Status::Survived | Status::Uncovered);
        let killed = |row: &Row<'_>| row.entry.active && row.verdict.status == Status::Killed;
        let (path, tests) = (attribute(&rows[0].entry.mutant.source.path), rows.len());
        let failures = rows.iter().filter(|row| live(row)).count();
        let skipped = rows.iter().filter(|row| !live(row) && !killed(row)).count();
        writeln!(
            out,
            r#"  <testsuite name="{path}" tests="{tests}" failures="{failures}" errors="0" skipped="{skipped}">"#
        )?;
        for row in rows {
            let mutant = &row.entry.mutant;
            // The name holds no line, so that a CI service can follow the mutant from one commit to the next.
            let name = format!("{}: {} [{} {}]", mutant.function, snippet::change(mutant), mutant.operator, mutant.id);
            let (name, line) = (attribute(&name), mutant.positions()[0].line);
            write!(out, r#"    <testcase name="{name}" classname="{path}" file="{path}" line="{line}">"#)?;
            if let Some(survivor) = Survivor::of(report, row).filter(|_| live(row)) {
                let diff = text(&printable(&String::from_utf8_lossy(&patch::of(mutant)).replace("\r\n", "\n")));
                let (kind, message) = (row.verdict.status.name(), attribute(&survivor.message()));
                write!(out, r#"<failure type="{kind}" message="{message}">{diff}</failure>"#)?;
            } else if !killed(row) {
                let why = if row.entry.active { row.verdict.status.name() } else { "inactive" };
                write!(out, r#"<skipped message="{why}"/>"#)?;
            }
            writeln!(out, "</testcase>")?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    write_unjudged(report, out)?;
    writeln!(out, "</testsuites>")
}

fn write_unjudged(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let all = unjudged::of(report);
    if all.is_empty() {
        return Ok(());
    }
    let name = unjudged::HEADING;
    let count = all.len();
    writeln!(out, r#"  <testsuite name="{name}" tests="{count}" failures="0" errors="0" skipped="{count}">"#)?;
    for it in &all {
        let place = attribute(&it.place());
        let path = attribute(&it.file);
        let reason = attribute(&it.reason);
        write!(out, r#"    <testcase name="{place}" classname="{path}" file="{path}">"#)?;
        writeln!(out, r#"<skipped message="{reason}"/></testcase>"#)?;
    }
    writeln!(out, "  </testsuite>")
}
