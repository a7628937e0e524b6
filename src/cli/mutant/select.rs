//! `sievert mutant select`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::Result;
use sievert_mutate::filter::Filter;
use sievert_report::{Report, counted};

use super::ids;
use crate::cli::open_session::OpenSession;
use crate::cli::{languages, say};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only among these mutants
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Choose among those that are active now
    #[arg(long, group = "how")]
    narrow: bool,
    /// Make the chosen ones active, and leave the rest as they are
    #[arg(long, group = "how")]
    add: bool,
    /// Make the chosen ones inactive, and leave the rest as they are
    #[arg(long, group = "how")]
    remove: bool,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(mut open: OpenSession, args: &Args) -> Result<ExitCode> {
    let session = &open.session;
    let rows = ids::find_all(&Report::new(session), &args.ids)?;
    let named: BTreeSet<usize> = rows.iter().map(|row| row.number).collect();
    let is_eligible = |number: usize| {
        let is_named = named.is_empty() || named.contains(&number);
        is_named && (!args.narrow || session.entries[number].active)
    };
    let picked = args.filter.pick(session, &languages::built_in(), is_eligible)?;

    let leaves_the_rest = args.add || args.remove;
    for (number, entry) in open.session.entries.iter_mut().enumerate().filter(|(_, entry)| entry.listed) {
        if picked.contains(&number) {
            entry.active = !args.remove;
        } else if !leaves_the_rest {
            entry.active = false;
        }
    }
    open.save_with_mutants()?;

    let total = Report::new(&open.session).total();
    say(&format!("{} of {} active", total.mutants - total.inactive, counted(total.mutants, "mutant")))
}
