//! `sievert mutant run`.

use std::collections::HashSet;
use std::process::ExitCode;

use anyhow::Result;
use sievert_model::mutant::MutantId;
use sievert_model::options::{Execution, Options};
use sievert_mutate::campaign::Goal;
use sievert_report::Report;

use super::ids;
use crate::cli::gate::Gate;
use crate::cli::mutate::print_summary;
use crate::cli::open_session::OpenSession;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only these mutants
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Judge as the latest run did, whatever flags it had
    #[arg(long, conflicts_with = "Execution")]
    as_before: bool,
    #[command(flatten)]
    execution: Execution,
}

pub fn run(mut open: OpenSession, args: Args) -> Result<ExitCode> {
    let options = if args.as_before {
        open.options()?
    } else {
        let state = &open.session.state;
        let flags = Options { execution: args.execution, ..Options::default() };
        open.context.settings.mutate(&[&state.defaults, &state.latest, &flags])?
    };
    let rows = ids::find_all(&Report::new(&open.session), &args.ids)?;
    let named: HashSet<MutantId> = rows.iter().map(|row| row.entry.mutant.id).collect();
    let only = if named.is_empty() { None } else { Some(&named) };

    let conclusion =
        open.campaign(&options, |campaign, session| campaign.pursue(std::mem::take(session), Goal::Run, only))?;
    print_summary(&conclusion.session, Gate::of(&options.execution))
}
