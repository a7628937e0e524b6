//! `sievert mutant equivalent`: mark mutants, or prove what the compiler can.

use std::process::ExitCode;

use anyhow::Result;

use super::mutant::find_all;
use super::open_session::OpenSession;
use super::{diagnostic, say};
use sievert_model::failure::Failure;
use sievert_model::session::{Proof, Session};
use sievert_model::verdict::Status;
use sievert_mutate::equivalents::{self, Equivalents};
use sievert_mutate::proofs;
use sievert_report::{Report, Row, counted, snippet};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(value_name = "ID", required_unless_present = "detect")]
    ids: Vec<String>,
    /// Why they cannot differ from the original
    #[arg(long, value_name = "TEXT", conflicts_with = "unmark")]
    reason: Option<String>,
    /// Remove their marks
    #[arg(long)]
    unmark: bool,
    /// Find the mutants that compile to the original's code, or to another mutant's
    #[arg(long, conflicts_with_all = ["ids", "reason", "unmark"])]
    detect: bool,
}

pub fn run(open: OpenSession, args: Args) -> Result<ExitCode> {
    if args.detect { detect(open) } else { mark(open, &args.ids, args.reason, args.unmark) }
}

/// A disabled test has shown a difference all the same.
fn killer(session: &Session, number: usize) -> Option<&str> {
    session.tests.iter().find(|test| test.column.get(number).cause().is_some()).map(|test| test.name.as_str())
}

fn detect(mut open: OpenSession) -> Result<ExitCode> {
    let options = open.options()?;
    let left = open.campaign(&options, |mut campaign, session| {
        let original = campaign.original(session)?;
        let (analysis, _) = campaign.find_mutants(&original, session)?;
        proofs::find(session, &original, &analysis)
    })?;
    let session = &mut open.session;
    for number in 0..session.entries.len() {
        let mutant = &session.entries[number].mutant;
        if let (Some(Proof::Equivalent), Some(test)) = (session.state.proofs.get(&mutant.id), killer(session, number)) {
            diagnostic::warn(&format!(
                "{} at {} is left as it is: it has the original's optimised code, but test {test} kills it\n\
                 help: the usual cause is undefined behaviour",
                mutant.id,
                snippet::place(mutant)
            ));
            session.state.proofs.remove(&mutant.id);
        }
    }
    let equivalent = session.state.proofs.values().filter(|proof| **proof == Proof::Equivalent).count();
    let (duplicates, all) = (session.state.proofs.len() - equivalent, counted(session.listed().len(), "mutant"));
    open.save(false)?;
    let left = if left > 0 { format!("; {left} could not be compared") } else { String::new() };
    say(&format!("Of {all}, proved {equivalent} equivalent and {}{left}", counted(duplicates, "duplicate")))
}

fn mark(mut open: OpenSession, ids: &[String], reason: Option<String>, unmark: bool) -> Result<ExitCode> {
    let (mut file, session) = (Equivalents::load(&open.context.root)?, open.session.clone());
    let rows = find_all(&Report::new(&session), ids)?;
    for Row { number, entry, verdict } in &rows {
        let id = entry.mutant.id;
        match killer(&session, *number) {
            _ if unmark => {
                file.unmark(id);
                open.session.state.proofs.remove(&id);
            }
            Some(test) => {
                let failure = Failure::usage(format!("{id} is not equivalent: it is killed by test {test}"));
                return Err(failure.help(format!("see `sievert mutant show {id}`; nothing was marked")).into());
            }
            None if verdict.status == Status::Anomalous => {
                let failure = Failure::usage(format!("{id} does not compile, so it is out of the score already"));
                return Err(failure.help("leave it out; nothing was marked").into());
            }
            None => file.mark(&entry.mutant, reason.as_deref().or(session.mark(id)).unwrap_or("")),
        }
        let state = &mut open.session.state;
        state.marks.remove(&id);
        state.ignored_marks.remove(&id);
        state.edited_marks.insert(id);
    }
    file.save()?;
    open.save(false)?;
    say(&match unmark {
        true => format!("Unmarked {}", counted(rows.len(), "mutant")),
        false => format!("Marked {} as equivalent in {}", counted(rows.len(), "mutant"), equivalents::FILE_NAME),
    })
}
