//! Workflow commands, which GitHub Actions turns into annotations: one for each site, the most useful first.

use std::io::{self, Write};

use super::survivors::{self, Survivor};
use super::{Report, counted, printable, text, unjudged};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for site in survivors::sites(report) {
        let mutant = &site[0].row.entry.mutant;
        let [start, end] = mutant.positions();
        // GitHub takes columns only within one line.
        let extent = if start.line == end.line {
            format!("col={},endColumn={}", start.column, end.column)
        } else {
            format!("endLine={}", end.line)
        };
        let file = property(&mutant.source.path);
        let title = counted(site.len(), "live mutant");
        let messages: Vec<String> = site.iter().map(Survivor::message).collect();
        let message = data(&messages.join("\n"));
        writeln!(out, "::warning file={file},line={},{extent},title={title}::{message}", start.line)?;
    }
    for it in unjudged::of(report) {
        let lines = it.lines.map(|lines| format!(",line={},endLine={}", lines.first, lines.last)).unwrap_or_default();
        let title = property(unjudged::HEADING);
        writeln!(out, "::notice file={}{lines},title={title}::{}", property(&it.file), data(&it.reason))?;
    }
    if let Some(caveat) = text::caveat(&report.total()) {
        writeln!(out, "::warning::{}", data(&caveat))?;
    }
    Ok(())
}

/// Escapes the value of a property, such as `file`.
fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// Escapes a message.
fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}
