//! `sievert mutant list`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use sievert_model::session::Session;
use sievert_model::verdict::Status;
use sievert_mutate::filter::Filter;
use sievert_report::{Report, Row, json, patch, snippet};

use crate::cli::stdout;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Add each mutant's diff
    #[arg(long)]
    patch: bool,
    /// Only those with this status; may repeat
    #[arg(long, value_delimiter = ',')]
    status: Vec<Status>,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(session: &Session, args: &Args) -> Result<ExitCode> {
    let report = Report::new(session);
    let picked = args.filter.pick(session, &crate::cli::languages::built_in(), |_| true)?;
    let mut out = stdout();
    for row in &report.rows {
        let has_wanted_status = args.status.is_empty() || args.status.contains(&row.verdict.status);
        if !has_wanted_status || !picked.contains(&row.number) {
            continue;
        }
        if args.json {
            writeln!(json::Escaping(&mut out), "{}", json::mutant(&report, row, args.patch))?;
            continue;
        }
        write_line(row, &mut out)?;
        if args.patch {
            write!(out, "{}", patch::for_reading(&row.entry.mutant))?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn write_line(row: &Row, out: &mut dyn Write) -> io::Result<()> {
    let mutant = &row.entry.mutant;
    let style = snippet::style(row.verdict.status);
    let status = row.verdict.status.name();
    let place = snippet::place(mutant);
    let change = snippet::change(mutant);
    let note = if row.entry.active { "" } else { "  (inactive)" };
    writeln!(out, "{}  {style}{status:10}{style:#} {}  {place}  {change}{note}", mutant.id, mutant.operator)
}
