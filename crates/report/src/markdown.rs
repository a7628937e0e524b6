//! A summary for a pull request, short enough for one comment.

use std::io::{self, Write};

use super::survivors::{self, Survivor};
use super::{Report, counted, one_line, snippet, text, unjudged};

const MOST_FILES: usize = 20;
const MOST_SITES: usize = 20;
const MOST_AT_A_SITE: usize = 3;
const MOST_FOR_A_REASON: usize = 30;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let total = report.total();
    if total.score().is_none() {
        writeln!(out, "### Mutation testing\n\nNo mutant has been judged.")?;
        return write_unjudged(report, out);
    }
    writeln!(out, "### Mutation score {}\n\n{}.\n", text::percentage(&total), text::counts(&total))?;
    if let Some(caveat) = text::caveat(&total) {
        writeln!(out, "{caveat}.\n")?;
    }
    write_files(report, out)?;
    write_survivors(report, out)?;
    write_unjudged(report, out)
}

fn write_files(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut files: Vec<_> = report.tallies(|mutant| &mutant.source.path).into_iter().collect();
    files.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.survived + tally.uncovered));
    writeln!(out, "| File | Killed | Survived | Uncovered | Score |\n|---|--:|--:|--:|--:|")?;
    for (path, tally) in files.iter().take(MOST_FILES) {
        let path = code(path).replace('|', "\\|");
        let score = text::percentage(tally);
        writeln!(out, "| {path} | {} | {} | {} | {score} |", tally.killed, tally.survived, tally.uncovered)?;
    }
    if files.len() > MOST_FILES {
        writeln!(out, "\nAnd {}.", counted(files.len() - MOST_FILES, "more file"))?;
    }
    Ok(())
}

fn write_survivors(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let sites = survivors::sites(report);
    if !sites.is_empty() {
        writeln!(out, "\n#### Faults that no test notices\n")?;
    }
    for site in sites.iter().take(MOST_SITES) {
        writeln!(out, "- {}: {}", code(&snippet::place(&site[0].row.entry.mutant)), site[0].advice())?;
        for Survivor { row, diagnosis } in site.iter().take(MOST_AT_A_SITE) {
            let change = match snippet::sides(&row.entry.mutant) {
                (old, None) => format!("{} deleted", code(&old)),
                (old, Some(new)) => format!("{} → {}", code(&old), code(&new)),
            };
            writeln!(out, "  - {change} ({})", diagnosis.name())?;
        }
        if site.len() > MOST_AT_A_SITE {
            writeln!(out, "  - and {} more", site.len() - MOST_AT_A_SITE)?;
        }
    }
    if sites.len() > MOST_SITES {
        writeln!(out, "\nAnd {}: `sievert report` shows them all.", counted(sites.len() - MOST_SITES, "more place"))?;
    }
    Ok(())
}

fn write_unjudged(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let all = unjudged::of(report);
    if !all.is_empty() {
        writeln!(out, "\n#### {}\n", unjudged::HEADING)?;
    }
    for (reason, places) in unjudged::by_reason(&all) {
        let shown: Vec<String> = places.iter().take(MOST_FOR_A_REASON).map(|place| code(place)).collect();
        write!(out, "- {}", shown.join(", "))?;
        if places.len() > shown.len() {
            write!(out, " and {} more, which `sievert report` shows", places.len() - shown.len())?;
        }
        writeln!(out, ": {reason}")?;
    }
    Ok(())
}

/// A code span, fenced by more backticks than the text has in a row. Nothing in one is markup.
fn code(text: &str) -> String {
    let text = one_line(text.as_bytes());
    let fence = "`".repeat(text.split(|character| character != '`').map(str::len).max().unwrap_or(0) + 1);
    let space = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}
