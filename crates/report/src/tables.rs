//! The score broken down, as text: by where the mutants are, by what made them, or by what killed them.

use std::io::{self, Write};

use super::kills::{self, Group, TestKills};
use super::snippet::BOLD;
use super::{Report, case, printable, some_of, text};
use sievert_model::session::Standing;
use sievert_model::verdict::Cause;

const MOST_NAMES: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Breakdown {
    File,
    Function,
    Class,
    Operator,
    #[value(alias = "test")]
    Case,
}

pub fn write(report: &Report, breakdown: Breakdown, out: &mut dyn Write) -> io::Result<()> {
    let (heading, groups) = match breakdown {
        Breakdown::File => ("File", kills::by(report, |mutant| mutant.source.path.clone())),
        Breakdown::Function => {
            ("Function", kills::by(report, |mutant| format!("{}: {}", mutant.source.path, mutant.function)))
        }
        Breakdown::Class => ("Class", kills::by(report, |mutant| kills::class_of(mutant).to_owned())),
        Breakdown::Operator => ("Operator", kills::by(report, |mutant| mutant.operator.to_string())),
        Breakdown::Case => return write_tests(report, out),
    };
    let row = |(name, group): (String, Group)| {
        let tally = group.tally;
        let counts = [tally.mutants, tally.killed, tally.survived, tally.uncovered, tally.equivalent];
        let ease = group.ease().map_or("-".to_owned(), |ease| format!("{:.1}%", ease * 100.0));
        let mut cells = vec![name];
        cells.extend(counts.map(|count| count.to_string()));
        cells.extend([text::percentage(&tally), ease]);
        cells
    };
    let headings = [heading, "Mutants", "Killed", "Survived", "Uncovered", "Equivalent", "Score", "Ease"];
    write_rows(&headings, groups.into_iter().map(row).collect(), |column| column > 0, out)
}

fn write_tests(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut headings = vec!["Test", "Run", "Killed"];
    headings.extend(Cause::ALL.map(Cause::name));
    headings.extend(["Survived", "Avoided", "Not run"]);
    let count_columns = 1..headings.len();
    headings.extend(["Arguments", "Input", "Output"]);
    let rows = kills::by_test(report).iter().map(|kills| test_row(report, kills)).collect();
    write_rows(&headings, rows, |column| count_columns.contains(&column), out)?;
    write_idle(report, out)
}

fn test_row(report: &Report, kills: &TestKills) -> Vec<String> {
    let name = match kills.test.standing {
        Standing::Usable => kills.test.name.clone(),
        standing => format!("{} ({})", kills.test.name, standing.name()),
    };
    let mut counts = vec![kills.run(), kills.killed()];
    counts.extend(kills.by_cause);
    counts.extend([kills.survived, kills.avoided, kills.not_run]);
    let mut cells = vec![name];
    cells.extend(counts.iter().map(usize::to_string));
    cells.extend(report.session.case(&kills.test.name).map(case::summary).unwrap_or_default());
    cells
}

/// Names the tests that have killed no mutant.
pub fn write_idle(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let tests = kills::by_test(report);
    let (sure, unsure): (Vec<&TestKills>, Vec<_>) = kills::idle(&tests).partition(|kills| kills.not_run == 0);
    let kinds = [(sure, "that kill nothing"), (unsure, "that have killed nothing, but were not run on every mutant")];
    for (idle, what) in kinds.iter().filter(|(idle, _)| !idle.is_empty()) {
        let names: Vec<&str> = idle.iter().map(|kills| kills.test.name.as_str()).collect();
        writeln!(out, "Tests {what}: {}", some_of(&names, MOST_NAMES))?;
    }
    Ok(())
}

/// Columns that are `right` are aligned to the right.
pub fn write_rows(
    headings: &[&str],
    rows: Vec<Vec<String>>,
    right: impl Fn(usize) -> bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut widths: Vec<usize> = headings.iter().map(|heading| heading.len()).collect();
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let line = |cells: Vec<String>| {
        let mut padded = Vec::new();
        for (column, (cell, width)) in cells.iter().zip(&widths).enumerate() {
            padded.push(if right(column) { format!("{cell:>width$}") } else { format!("{cell:width$}") });
        }
        printable(padded.join("  ").trim_end())
    };
    writeln!(out, "{BOLD}{}{BOLD:#}", line(headings.iter().map(|heading| heading.to_string()).collect()))?;
    for row in rows {
        writeln!(out, "{}", line(row))?;
    }
    Ok(())
}
