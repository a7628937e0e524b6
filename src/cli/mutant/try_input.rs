//! `sievert mutant try`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use sievert_model::case::{Behaviour, CaseInput};
use sievert_model::mutant::MutantId;
use sievert_model::verdict::{Cause, Outcome};
use sievert_report::snippet::BOLD;
use sievert_report::{Report, json};

use super::ids;
use crate::cli::open_session::OpenSession;
use crate::cli::output::raw_stdout;
use crate::cli::{case, stdout};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Any unique prefix of its id
    id: String,
    /// Add the input as a case if it kills the mutant
    #[arg(long)]
    keep: bool,
    /// Print what each did as one JSON object
    #[arg(long, conflicts_with = "keep")]
    json: bool,
    #[command(flatten)]
    input: case::InputFlags,
}

pub fn run(mut open: OpenSession, args: Args) -> Result<ExitCode> {
    let options = open.options()?;
    let input = args.input.read(&open.context.root)?;
    let mutant = ids::find(&Report::new(&open.session), &args.id)?.entry.mutant.clone();
    let duel = open.campaign(&options, |campaign, session| campaign.original(session)?.duel(&mutant, &input))?;
    if args.json {
        let answer = serde_json::json!({
            "original": json::behaviour(&duel.original),
            "mutant": duel.mutant.as_ref().map(json::behaviour),
            "cause": duel.cause,
        });
        writeln!(json::Escaping(raw_stdout()), "{answer}")?;
        return Ok(ExitCode::SUCCESS);
    }

    let mut out = stdout();
    write_side("Original", &input, Some(&duel.original), &mut out)?;
    write_side("Mutant", &input, duel.mutant.as_ref(), &mut out)?;
    match duel.cause {
        Some(cause) => writeln!(out, "{} is killed by this input ({})", mutant.id, cause.name())?,
        None if args.keep => writeln!(out, "{} survives this input, so it is not kept", mutant.id)?,
        None => writeln!(out, "{} survives this input", mutant.id)?,
    }
    out.flush()?;

    if args.keep
        && let Some(cause) = duel.cause
    {
        keep_as_case(&mut open, input, mutant.id, cause)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write_side(name: &str, input: &CaseInput, behaviour: Option<&Behaviour>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{BOLD}{name}{BOLD:#}")?;
    match behaviour {
        Some(behaviour) => sievert_report::case::write_behaviour(input, behaviour, out),
        None => writeln!(out, "  did not end normally"),
    }
}

fn keep_as_case(open: &mut OpenSession, input: CaseInput, killed: MutantId, cause: Cause) -> Result<()> {
    case::add(open, input, format!("kills {killed}"))?;
    // The mutant was built alone and run, which is the definition of a verdict. So it need not meet the case again.
    let session = &mut open.session;
    let number = session.entries.iter().position(|entry| entry.mutant.id == killed).expect("the mutant was just run");
    let new_test = session.tests.last_mut().expect("the case was just added");
    new_test.column.set(number, Outcome::Killed(cause));
    open.save()?;
    case::note_partial_score(open);
    Ok(())
}
