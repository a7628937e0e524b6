//! `sievert mutant`: look at the mutants of a test session.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::{Context, stdout};
use crate::model::failure::Failure;
use crate::model::verdict::{Outcome, Status};
use crate::report::{Report, Row, json, patch, printable, snippet};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List mutants, one a line
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
        /// Add each mutant's diff
        #[arg(long)]
        patch: bool,
        /// Only those with this status; may repeat
        #[arg(long, value_delimiter = ',')]
        status: Vec<Status>,
    },
    /// Show one mutant, with its diff and the tests that met it
    Show {
        /// Any unique prefix of its id
        id: String,
        /// Print only its diff, byte for byte, for `patch -p1`
        #[arg(long)]
        patch: bool,
    },
}

pub fn run(command: Command, context: &Context) -> Result<ExitCode> {
    let session = context.results()?;
    let (report, mut out) = (Report::new(&session), stdout());
    match command {
        Command::List { json, patch, status } => {
            for row in report.rows.iter().filter(|row| status.is_empty() || status.contains(&row.verdict.status)) {
                if json {
                    writeln!(out, "{}", json::mutant(&report, row, patch))?;
                    continue;
                }
                let (mutant, style) = (&row.entry.mutant, snippet::style(row.verdict.status));
                let (status, place, change) =
                    (row.verdict.status.name(), snippet::place(mutant), snippet::change(mutant));
                writeln!(out, "{}  {style}{status:10}{style:#} {}  {place}  {change}", mutant.id, mutant.operator)?;
                if patch {
                    write_diff(row, &mut out)?;
                }
            }
        }
        Command::Show { id, patch: true } => {
            std::io::stdout().write_all(&patch::of(&find(&report, &id)?.entry.mutant))?
        }
        Command::Show { id, patch: false } => show(&report, &find(&report, &id)?, &mut out)?,
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

pub fn find<'a>(report: &Report<'a>, prefix: &str) -> Result<Row<'a>, Failure> {
    let found: Vec<&Row> =
        report.rows.iter().filter(|row| row.entry.mutant.id.to_string().starts_with(&prefix.to_lowercase())).collect();
    match found.as_slice() {
        [row] => Ok(**row),
        [] => Err(Failure::usage(format!("no mutant's id starts with `{prefix}`"))
            .help("`sievert mutant list` shows the ids")),
        many => {
            Err(Failure::usage(format!("{} mutants' ids start with `{prefix}`", many.len()))
                .help("give more of the id"))
        }
    }
}

fn write_diff(row: &Row, out: &mut dyn Write) -> Result<()> {
    Ok(write!(out, "{}", printable(&String::from_utf8_lossy(&patch::of(&row.entry.mutant)).replace("\r\n", "\n")))?)
}

fn show(report: &Report, row: &Row, out: &mut dyn Write) -> Result<()> {
    snippet::write(&[*row], out)?;
    writeln!(out, "in `{}`", row.entry.mutant.function)?;
    let outcomes = || report.session.usable_tests().map(|test| (printable(&test.name), test.column.get(row.number)));
    for (name, cause) in outcomes().filter_map(|(name, outcome)| Some((name, outcome.cause()?))) {
        writeln!(out, "killed by {name} ({})", cause.name())?;
    }
    let kinds =
        [(Outcome::Passed, "ran it and passed"), (Outcome::Uninfected, "reached it, but its value never differed")];
    for (wanted, what) in kinds {
        let names: Vec<String> = outcomes().filter(|(_, outcome)| *outcome == wanted).map(|(name, _)| name).collect();
        if !names.is_empty() {
            let more = if names.len() > 20 { format!(" and {} more", names.len() - 20) } else { String::new() };
            writeln!(out, "tests that {what}: {}{more}", names[..names.len().min(20)].join(", "))?;
        }
    }
    writeln!(out)?;
    write_diff(row, out)
}
