//! `sievert report`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstream::{StripStream, eprintln};
use anyhow::{Context as _, Result};
use sievert_model::score::Tally;
use sievert_report::tables::{self, Breakdown};
use sievert_report::{Format, Report, counted, printable, text, unjudged};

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
    /// Exit with status 1 if the score is under this percentage
    #[arg(long, value_name = "N", value_parser = percentage)]
    min_score: Option<f64>,
}

pub fn percentage(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|percent| (0.0..=100.0).contains(percent)).ok_or("give a percentage from 0 to 100")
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
    if args.min_score.is_some()
        && let Some(path) = edited_source(&report)
    {
        eprintln!("this score is not that of the present {}, so it cannot meet --min-score", printable(path));
        return Ok(ExitCode::FAILURE);
    }
    Ok(gate(&report.total(), args.min_score))
}

/// A source that is missing is no evidence of an edit, since a report may be made where there is no checkout.
fn edited_source<'a>(report: &Report<'a>) -> Option<&'a str> {
    let mut sources = report.files().map(|rows| &rows[0].entry.mutant.source);
    let edited = sources.find(|source| fs::read(&source.path).is_ok_and(|text| text != source.text))?;
    Some(&edited.path)
}

/// The exit status that `min_score` calls for. If it is a failure, the reason is printed.
pub fn gate(total: &Tally, min_score: Option<f64>) -> ExitCode {
    let Some(least) = min_score else { return ExitCode::SUCCESS };
    if total.is_under(least) {
        eprintln!("the score of {} is under the required {least}%", text::percentage(total));
        return ExitCode::FAILURE;
    }
    // A new case makes every survivor pending, which leaves a perfect score until the next run.
    let at_worst = Tally { survived: total.survived + total.pending, ..*total };
    if at_worst.is_under(least) {
        let pending = counted(total.pending, "pending mutant");
        eprintln!("with {pending}, the score may be under the required {least}%; `sievert mutant run` settles it");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
