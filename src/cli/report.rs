//! `sievert report`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstream::{StripStream, eprintln};
use anyhow::{Context as _, Result};
use sievert_report::tables::{self, Breakdown};
use sievert_report::{Format, Report, printable, unjudged};

use super::gate::Gate;
use super::{Context, diagnostic, stdout};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    format: Format,
    /// Print only a table with a row for each of these
    #[arg(long, value_name = "WHAT", conflicts_with = "format")]
    by: Option<Breakdown>,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    gate: Gate,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let session = context.results()?;
    let report = Report::new(&session);
    let mut out: Box<dyn Write> = match &args.output {
        Some(path) => {
            let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
            Box::new(BufWriter::new(StripStream::new(file)))
        }
        None => Box::new(stdout()),
    };
    match args.by {
        Some(breakdown) => tables::write(&report, breakdown, &mut out)?,
        None => report.write(args.format, &mut out)?,
    }
    out.flush()?;
    let omissions = if args.by.is_some() { unjudged::sentences(&report) } else { report.omissions(args.format) };
    for omission in omissions {
        diagnostic::warn(&omission);
    }
    if let Some(flag) = args.gate.first_flag()
        && let Some(path) = edited_source(&report)
    {
        eprintln!("this score is not that of the present {}, so it cannot meet {flag}", printable(path));
        return Ok(ExitCode::FAILURE);
    }
    Ok(args.gate.judge(&report))
}

/// A source that is missing is no evidence of an edit, since a report may be made where there is no checkout.
fn edited_source<'a>(report: &Report<'a>) -> Option<&'a str> {
    let mut sources = report.files().map(|rows| &rows[0].entry.mutant.source);
    let edited = sources.find(|source| fs::read(&source.path).is_ok_and(|text| text != source.text))?;
    Some(&edited.path)
}
