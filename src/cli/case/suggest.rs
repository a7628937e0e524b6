//! `sievert case suggest`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use sievert_model::case::Draft;
use sievert_model::session::Session;
use sievert_mutate::campaign::Goal;
use sievert_mutate::suggest::{self, Suggestion};
use sievert_report::counted;

use super::{Reply, as_range, ask_yes_or_no};
use crate::cli::open_session::OpenSession;
use crate::cli::{Context, say, stdout};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Search for this many seconds
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    seconds: u64,
    /// Search in another way
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Enable all the cases that are found, unreviewed
    #[arg(long)]
    accept: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let mut open = OpenSession::with_program(context)?;
    // Only a finished run tells which mutants are alive.
    let options = open.options()?;
    let conclusion =
        open.campaign(&options, |campaign, session| campaign.pursue(std::mem::take(session), Goal::Run, None))?;
    open.session = conclusion.session;
    let live = suggest::live(&open.session).len();
    if live == 0 {
        return say("No mutant is alive, so no case is missing");
    }

    let added = open.campaign(&options, |mut campaign, session| {
        let original = campaign.original(session)?;
        let analyses = campaign.find_mutants(&original, session)?;
        let found = suggest::search(&original, session, &analyses, Duration::from_secs(args.seconds), args.seed)?;
        let drafts: Vec<Draft> = found.into_iter().map(disabled_draft).collect();
        campaign.add_cases(&original, session, &drafts)
    })?;
    let numbers: Vec<u32> = added.into_iter().flatten().collect();
    let Some(range) = as_range(&numbers) else {
        return say(&format!("Found no case that kills any of the {}", counted(live, "live mutant")));
    };
    let found = counted(numbers.len(), "case");

    let accepted = if !args.accept && io::stdin().is_terminal() {
        review(&mut open.session, &numbers)?
    } else {
        for number in &numbers {
            show(&open.session, *number)?;
        }
        if !args.accept {
            open.save()?;
            return say(&format!(
                "Found {found}, disabled until you have checked their output: `sievert case enable {range}`"
            ));
        }
        numbers.into_iter().collect()
    };
    open.session.enable_cases(&accepted, true);
    open.save()?;
    say(&format!("Enabled {} of {found}; `sievert mutant run` updates the score", accepted.len()))
}

/// The original's output is only the right one once a person has said so.
fn disabled_draft(suggestion: Suggestion) -> Draft {
    Draft {
        label: format!("suggested: kills {}", suggestion.kills),
        enabled: false,
        ..Draft::new("the search", suggestion.input)
    }
}

/// Asks about each case, deletes those that the user rejects, and returns those that they accept.
fn review(session: &mut Session, numbers: &[u32]) -> Result<BTreeSet<u32>> {
    let mut accepted = BTreeSet::new();
    for &number in numbers {
        show(session, number)?;
        match ask_yes_or_no("Is that the right output, and a case to keep? [Y/n] ")? {
            Reply::Yes => _ = accepted.insert(number),
            Reply::No => session.delete_cases(&[number].into()),
            Reply::Stop => break,
        }
    }
    Ok(accepted)
}

fn show(session: &Session, number: u32) -> io::Result<()> {
    let case = session.case(&number.to_string()).expect("the case was just added");
    let mut out = stdout();
    sievert_report::case::write(case, &mut out)?;
    out.flush()
}
