//! `sievert mutant equivalent`: mark mutants, or prove what the compiler can.

use std::process::ExitCode;

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::mutant::MutantId;
use sievert_model::session::{Proof, Session};
use sievert_model::verdict::Status;
use sievert_mutate::equivalents::{self, Equivalents};
use sievert_report::{Report, Row, counted, snippet};

use super::ids;
use crate::cli::open_session::OpenSession;
use crate::cli::{diagnostic, say};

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

pub fn run(open: OpenSession, args: &Args) -> Result<ExitCode> {
    if args.detect {
        detect(open)
    } else if args.unmark {
        unmark(open, &args.ids)
    } else {
        mark(open, &args.ids, args.reason.as_deref())
    }
}

fn detect(mut open: OpenSession) -> Result<ExitCode> {
    let options = open.options()?;
    let not_compared = open.campaign(&options, |mut campaign, session| {
        let original = campaign.original(session)?;
        campaign.find_mutants(&original, session)?.prove(session, &original)
    })?;
    drop_refuted_proofs(&mut open.session);
    open.save()?;

    let proofs = &open.session.state.proofs;
    let equivalent = proofs.values().filter(|proof| **proof == Proof::Equivalent).count();
    let duplicates = counted(proofs.len() - equivalent, "duplicate");
    let all = counted(open.session.listed().len(), "mutant");
    let mut done = format!("Of {all}, proved {equivalent} equivalent and {duplicates}");
    if not_compared > 0 {
        done += &format!("; {not_compared} could not be compared");
    }
    say(&done)
}

/// A test that kills a mutant outweighs a proof that the mutant is equivalent.
fn drop_refuted_proofs(session: &mut Session) {
    for number in 0..session.entries.len() {
        let mutant = &session.entries[number].mutant;
        if session.state.proofs.get(&mutant.id) == Some(&Proof::Equivalent)
            && let Some(test) = killer(session, number)
        {
            diagnostic::warn(&format!(
                "{} at {} is left as it is: it has the original's optimised code, but test {test} kills it\n\
                 help: the usual cause is undefined behaviour",
                mutant.id,
                snippet::place(mutant)
            ));
            session.state.proofs.remove(&mutant.id);
        }
    }
}

/// A test that kills the mutant. A disabled one counts, since it has shown a difference all the same.
fn killer(session: &Session, number: usize) -> Option<&str> {
    let test = session.tests.iter().find(|test| test.column.get(number).cause().is_some())?;
    Some(&test.name)
}

fn mark(mut open: OpenSession, prefixes: &[String], reason: Option<&str>) -> Result<ExitCode> {
    let mut file = Equivalents::load(&open.context.root)?;
    let session = &open.session;
    let mut marked = Vec::new();
    for row in ids::find_all(&Report::new(session), prefixes)? {
        check_may_be_marked(session, &row)?;
        let mutant = &row.entry.mutant;
        let earlier_reason = session.mark(mutant.id);
        file.mark(mutant, reason.or(earlier_reason).unwrap_or(""));
        marked.push(mutant.id);
    }
    save_marks(&mut open, &file, &marked)?;
    say(&format!("Marked {} as equivalent in {}", counted(marked.len(), "mutant"), equivalents::FILE_NAME))
}

fn check_may_be_marked(session: &Session, row: &Row) -> Result<(), Failure> {
    let id = row.entry.mutant.id;
    if let Some(test) = killer(session, row.number) {
        return Err(Failure::usage(format!("{id} is not equivalent: it is killed by test {test}"))
            .help(format!("see `sievert mutant show {id}`; nothing was marked")));
    }
    if row.verdict.status == Status::Anomalous {
        return Err(Failure::usage(format!("{id} does not compile, so it is out of the score already"))
            .help("leave it out; nothing was marked"));
    }
    Ok(())
}

fn unmark(mut open: OpenSession, prefixes: &[String]) -> Result<ExitCode> {
    let mut file = Equivalents::load(&open.context.root)?;
    let rows = ids::find_all(&Report::new(&open.session), prefixes)?;
    let unmarked: Vec<MutantId> = rows.iter().map(|row| row.entry.mutant.id).collect();
    for id in &unmarked {
        file.unmark(*id);
        open.session.state.proofs.remove(id);
    }
    save_marks(&mut open, &file, &unmarked)?;
    say(&format!("Unmarked {}", counted(unmarked.len(), "mutant")))
}

/// From now on the file decides on the `edited` mutants, whatever the test session itself had said of them.
fn save_marks(open: &mut OpenSession, file: &Equivalents, edited: &[MutantId]) -> Result<()> {
    let state = &mut open.session.state;
    for id in edited {
        state.marks.remove(id);
        state.ignored_marks.remove(id);
        state.edited_marks.insert(*id);
    }
    file.save()?;
    open.save()
}
