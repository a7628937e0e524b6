//! The text report: survivors, code that no test runs, a score for each file, and what was left out.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::snippet::{self, BOLD};
use super::subsumption::Subsumption;
use super::survivors;
use super::tables::{self, Breakdown};
use super::{Report, Row, counted, printable};
use sievert_model::score::Tally;
use sievert_model::session::Standing;
use sievert_model::verdict::Status;

/// The summary of a run, which shows survivors at no more than `most` places.
pub fn write(report: &Report, most: usize, out: &mut dyn Write) -> io::Result<()> {
    write_findings(report, most, out)?;
    write_left_out(report, out)?;
    write_score(&report.total(), out)
}

pub fn write_whole(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    if report.rows.is_empty() {
        return write(report, 0, out);
    }
    write_findings(report, usize::MAX, out)?;
    for breakdown in [Breakdown::Class, Breakdown::Operator] {
        tables::write(report, breakdown, out)?;
        writeln!(out)?;
    }
    tables::write_idle(report, out)?;
    if let Some(subsumption) = Subsumption::of(report) {
        subsumption.write(out)?;
    }
    write_left_out(report, out)?;
    write_score(&report.total(), out)
}

fn write_findings(report: &Report, most: usize, out: &mut dyn Write) -> io::Result<()> {
    let sites = surviving_sites(report);
    let mut shown = 0;
    for rows in sites.iter().take(most) {
        snippet::write(report, rows, out)?;
        shown += rows.len();
    }
    let is_uncovered = |row: &&Row| row.verdict.status == Status::Uncovered && row.entry.active;
    let uncovered: Vec<Row> = report.rows.iter().filter(is_uncovered).copied().collect();
    let same_function = |a: &Row, b: &Row| {
        a.entry.mutant.function == b.entry.mutant.function && a.entry.mutant.source.path == b.entry.mutant.source.path
    };
    for rows in uncovered.chunk_by(same_function).take(most) {
        write_uncovered(rows, out)?;
        shown += rows.len();
    }

    let survivors: usize = sites.iter().map(Vec::len).sum();
    let hidden = survivors + uncovered.len() - shown;
    if hidden > 0 {
        writeln!(out, "... and {hidden} more: `sievert report` shows them all")?;
    }
    let duplicates = report.total().survived - survivors;
    if duplicates > 0 {
        writeln!(out, "Not shown: {} of these", counted(duplicates, "proven duplicate"))?;
    }
    if shown > 0 {
        writeln!(out)?;
    }
    write_files(report, out)?;
    writeln!(out)
}

/// The mutants that ran and survived, in groups that change the same text, the most useful first.
fn surviving_sites<'a>(report: &Report<'a>) -> Vec<Vec<Row<'a>>> {
    let mut sites = Vec::new();
    for site in survivors::sites(report) {
        let rows: Vec<Row> =
            site.iter().map(|it| it.row).filter(|row| row.verdict.status == Status::Survived).collect();
        if !rows.is_empty() {
            sites.push(rows);
        }
    }
    sites
}

fn write_files(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let files = report.tallies(|mutant| &mutant.source.path);
    let mut rows: Vec<(String, Tally)> = files.iter().map(|(path, tally)| (printable(path), *tally)).collect();
    if files.len() != 1 {
        rows.push(("Total".to_owned(), report.total()));
    }
    write_table("File", rows, out)
}

/// One line for the unreached mutants of a function, since they all need the same thing: a test that gets there.
fn write_uncovered(rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
    let first = &rows[0].entry.mutant;
    let mut lines: Vec<u32> = rows.iter().map(|row| first.source.line(row.entry.mutant.edit.span.start)).collect();
    lines.dedup();
    let colour = snippet::style(Status::Uncovered);
    write!(out, "{BOLD}{}:{BOLD:#} {colour}uncovered:{colour:#} ", snippet::place(first))?;
    let mutants = counted(rows.len(), "mutant");
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    writeln!(out, "no test reaches {mutants} in `{}`, on {noun} {}", first.function, as_ranges(&lines))
}

/// Rising numbers in the form "3, 5-7".
fn as_ranges(numbers: &[u32]) -> String {
    let mut ranges = Vec::new();
    for run in numbers.chunk_by(|a, b| a + 1 == *b) {
        ranges.push(match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
    }
    ranges.join(", ")
}

/// The score as every report words it. A partial one says so, as in "80.0% so far".
pub fn percentage(tally: &Tally) -> String {
    let score = tally.score();
    if score.is_some() && tally.is_partial() { format!("{} so far", share(score)) } else { share(score) }
}

/// Where a partial score can end, as in "40.0% to 90.0%".
pub fn range(tally: &Tally) -> Option<String> {
    let bounds = tally.bounds()?;
    Some(format!("{} to {}", share(Some(*bounds.start())), share(Some(*bounds.end()))))
}

/// The sentence that goes with a partial score, without its full stop.
pub fn caveat(tally: &Tally) -> Option<String> {
    let range = range(tally)?;
    Some(format!(
        "Not final: with {}, the score can end anywhere from {range}",
        counted(tally.pending, "pending mutant")
    ))
}

/// Rounded down, so that only a perfect score reads 100%.
pub fn share(score: Option<f64>) -> String {
    score.map_or("-".to_owned(), |score| format!("{:.1}%", (score * 1000.0 + 1e-9).floor() / 10.0))
}

pub fn write_table(heading: &str, rows: Vec<(String, Tally)>, out: &mut dyn Write) -> io::Result<()> {
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).max(heading.len());
    let score_width = rows.iter().map(|(_, tally)| percentage(tally).len()).max().unwrap_or(0).max(7);
    writeln!(out, "{BOLD}{heading:width$}  Mutants   Killed  Survived  Uncovered  {:>score_width$}{BOLD:#}", "Score")?;
    for (name, tally) in &rows {
        let Tally { mutants, killed, survived, uncovered, .. } = tally;
        let score = percentage(tally);
        writeln!(
            out,
            "{name:width$}  {mutants:>7}  {killed:>7}  {survived:>8}  {uncovered:>9}  {score:>score_width$}"
        )?;
    }
    Ok(())
}

pub fn write_left_out(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for line in left_out(report) {
        writeln!(out, "{line}")?;
    }
    Ok(())
}

/// What the score does not cover, a line for each kind. The page shows the same lines.
pub fn left_out(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    let skipped = &report.session.state.skipped;
    let files: BTreeMap<String, usize> =
        skipped.files.iter().map(|(reason, paths)| (reason.clone(), paths.len())).collect();
    for (noun, reasons) in [("mutant", &skipped.mutants), ("function", &skipped.functions), ("file", &files)] {
        let parts: Vec<String> = reasons.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
        if !parts.is_empty() {
            lines.push(format!("Skipped {}: {}", counted(reasons.values().sum(), noun), parts.join(", ")));
        }
    }
    for (standing, what) in [
        (Standing::Flaky, "flaky, so they kill nothing"),
        (Standing::Skipped, "that skip themselves"),
        (Standing::Refused, "on which the original crashes, hangs or varies"),
    ] {
        let tests = report.session.tests.iter().filter(|test| test.standing == standing);
        let names: Vec<String> = tests.map(|test| printable(&test.name)).collect();
        if !names.is_empty() {
            lines.push(format!("Tests set aside, {what}: {}", names.join(", ")));
        }
    }
    lines.extend(super::unjudged::sentences(report));
    lines
}

fn others(total: &Tally) -> String {
    let Tally { equivalent, anomalous, inactive, pending, .. } = *total;
    let others = [(equivalent, "equivalent"), (anomalous, "anomalous"), (inactive, "inactive"), (pending, "pending")];
    others.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!(", {count} {name}")).collect()
}

pub fn counts(total: &Tally) -> String {
    format!("{} killed, {} survived, {} uncovered{}", total.killed, total.survived, total.uncovered, others(total))
}

/// The score is the last line, where scripts look for it.
pub fn write_score(total: &Tally, out: &mut dyn Write) -> io::Result<()> {
    if total.score().is_none() {
        return writeln!(out, "No score: {}{}", counted(total.mutants, "mutant"), others(total));
    }
    if let Some(caveat) = caveat(total) {
        writeln!(out, "{caveat}; `sievert mutant run` settles it")?;
    }
    writeln!(out, "{BOLD}Mutation score {}{BOLD:#}: {}", percentage(total), counts(total))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partial_score_says_so_and_gives_its_range() {
        let partial = Tally { mutants: 10, killed: 6, pending: 4, ..Tally::default() };
        assert_eq!(percentage(&partial), "100.0% so far");
        assert_eq!(range(&partial).unwrap(), "60.0% to 100.0%");

        let whole = Tally { survived: 4, pending: 0, ..partial };
        assert_eq!(percentage(&whole), "60.0%");
        assert_eq!(caveat(&whole), None);
    }
}
