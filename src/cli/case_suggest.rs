//! `sievert case suggest`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::open_session::OpenSession;
use super::{Context, case, say, stdout};
use sievert_model::case::Draft;
use sievert_mutate::campaign::Goal;
use sievert_mutate::suggest::{self, Suggestion};
use sievert_report::{self as report, counted};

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
    let options = open.options()?;
    open.session =
        open.campaign(&options, |campaign, session| campaign.pursue(std::mem::take(session), Goal::Run, None))?.session;
    let live = suggest::live(&open.session).len();
    if live == 0 {
        return say("No mutant is alive, so no case is missing");
    }
    let numbers = open.campaign(&options, |mut campaign, session| {
        let original = campaign.original(session)?;
        let mutants = campaign.find_mutants(&original, session)?;
        let draft = |Suggestion { input, kills }| Draft {
            label: format!("suggested: kills {kills}"),
            enabled: false,
            ..Draft::new("the search", input)
        };
        let found = suggest::search(&original, session, &mutants, Duration::from_secs(args.seconds), args.seed)?;
        campaign.add_cases(&original, session, &found.into_iter().map(draft).collect::<Vec<_>>())
    })?;
    let numbers: Vec<u32> = numbers.into_iter().flatten().collect();
    let (Some(first), Some(last)) = (numbers.first(), numbers.last()) else {
        return say(&format!("Found no case that kills any of the {}", counted(live, "live mutant")));
    };
    let range = if first == last { first.to_string() } else { format!("{first}-{last}") };
    let found = counted(numbers.len(), "case");
    let is_reviewed = !args.accept && io::stdin().is_terminal();
    let (mut kept, mut out) = (BTreeSet::new(), stdout());
    for number in &numbers {
        report::case::write(open.session.case(&number.to_string()).expect("it was just added"), &mut out)?;
        out.flush()?;
        match is_reviewed.then(|| case::confirm("Is that the right output, and a case to keep? [Y/n] ")).transpose()? {
            Some(None) => break,
            Some(Some(false)) => open.session.delete_cases(&[*number].into()),
            Some(Some(true)) => drop(kept.insert(*number)),
            None => kept.extend(args.accept.then_some(number)),
        }
    }
    open.session.enable_cases(&kept, true);
    open.save(false)?;
    drop(out);
    say(&match args.accept || is_reviewed {
        true => format!("Enabled {} of {found}; `sievert mutant run` updates the score", kept.len()),
        false => format!("Found {found}, disabled until you have checked their output: `sievert case enable {range}`"),
    })
}
