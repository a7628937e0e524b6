//! `sievert mutant show`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use sievert_model::session::Session;
use sievert_model::verdict::Outcome;
use sievert_report::{Report, Row, patch, printable, side_by_side, snippet, some_of};

use super::ids;
use crate::cli::output::raw_stdout;
use crate::cli::stdout;

const MOST_NAMED_TESTS: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Any unique prefix of its id
    id: String,
    /// Print only its diff, byte for byte, for `patch -p1`
    #[arg(long)]
    patch: bool,
    /// Show the original and the mutant in two columns
    #[arg(long, short = 'y', conflicts_with = "patch")]
    side_by_side: bool,
}

pub fn run(session: &Session, args: &Args) -> Result<ExitCode> {
    let report = Report::new(session);
    let row = ids::find(&report, &args.id)?;
    let mutant = &row.entry.mutant;
    if args.patch {
        raw_stdout().write_all(&patch::of(mutant))?;
        return Ok(ExitCode::SUCCESS);
    }

    let mut out = stdout();
    snippet::write(&report, &[row], &mut out)?;
    write_remarks(session, &row, &mut out)?;
    write_tests(session, &row, &mut out)?;
    writeln!(out)?;
    if args.side_by_side {
        side_by_side::write(mutant, &mut out)?;
    } else {
        write!(out, "{}", patch::for_reading(mutant))?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn write_remarks(session: &Session, row: &Row, out: &mut dyn Write) -> io::Result<()> {
    let mutant = &row.entry.mutant;
    writeln!(out, "in `{}`", mutant.function)?;
    match session.mark(mutant.id) {
        Some("") => writeln!(out, "marked as equivalent")?,
        Some(reason) => writeln!(out, "marked as equivalent: {}", printable(reason))?,
        None => {}
    }
    if let Some(twin) = session.twin(mutant.id) {
        writeln!(out, "compiles to the same optimised code as {twin}")?;
    }
    if !row.entry.active {
        writeln!(out, "inactive")?;
    }
    Ok(())
}

/// Says what each test that reaches the mutant made of it.
fn write_tests(session: &Session, row: &Row, out: &mut dyn Write) -> io::Result<()> {
    let mut passing = Vec::new();
    let mut uninfected = Vec::new();
    for test in session.usable_tests() {
        match test.column.get(row.number) {
            Outcome::Killed(cause) => {
                write!(out, "killed by {} ({})", printable(&test.name), cause.name())?;
                let parts: Vec<&str> = test.column.parts_that_kill(row.number).iter().map(String::as_str).collect();
                if !parts.is_empty() {
                    write!(out, " in {}", some_of(&parts, MOST_NAMED_TESTS))?;
                }
                writeln!(out)?;
            }
            Outcome::Passed => passing.push(test.name.as_str()),
            Outcome::Uninfected => uninfected.push(test.name.as_str()),
            Outcome::Unknown | Outcome::Unreached => {}
        }
    }
    if !passing.is_empty() {
        writeln!(out, "tests that ran it and passed: {}", some_of(&passing, MOST_NAMED_TESTS))?;
    }
    if !uninfected.is_empty() {
        let names = some_of(&uninfected, MOST_NAMED_TESTS);
        writeln!(out, "tests that reached it, but its value never differed: {names}")?;
    }
    Ok(())
}
