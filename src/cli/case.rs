//! `sievert case`: the inputs on which mutants are compared with the original.

mod import;
mod input;
mod record;
mod suggest;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::process::ExitCode;

use anyhow::Result;
use sievert_model::case::{Case, CaseInput, Draft};
use sievert_model::failure::Failure;
use sievert_model::session::{Session, Standing};
use sievert_mutate::{filter, original};
use sievert_report::{Report, counted, json, tables, text};
use sievert_sys::terminal;

pub use self::input::InputFlags;
use super::open_session::OpenSession;
use super::output::raw_stdout;
use super::{Context, diagnostic, say, stdout};

#[derive(Debug, clap::Subcommand)]
pub enum CaseCommand {
    /// Add a case; what the original does with it is what mutants must do
    Add {
        #[command(flatten)]
        input: InputFlags,
        /// A note to show with it
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        label: String,
    },
    /// Talk to the program on this terminal, and keep the conversation as a case
    Record(record::Args),
    /// Add the cases of a file, a folder or another test session
    Import(import::Args),
    /// Search for new cases that kill live mutants
    Suggest(suggest::Args),
    /// List cases, one a line
    List {
        /// Numbers and ranges, such as 1 4-7 [default: all]
        #[arg(value_name = "NUMBERS", value_delimiter = ',', value_parser = filter::range)]
        numbers: Vec<RangeInclusive<u32>>,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Show cases' arguments, input, output, exit status and time
    Show {
        #[command(flatten)]
        numbers: Numbers,
        /// Print only this, byte for byte
        #[arg(long, value_name = "STREAM")]
        raw: Option<CaseStream>,
    },
    /// Let cases count again
    Enable(Numbers),
    /// Keep cases, but let them kill nothing
    Disable(Numbers),
    /// Delete cases; the others keep their numbers
    Delete(Numbers),
}

#[derive(Debug, clap::Args)]
pub struct Numbers {
    /// Numbers and ranges, such as 1 4-7
    #[arg(value_name = "NUMBERS", required = true, value_delimiter = ',', value_parser = filter::range)]
    ranges: Vec<RangeInclusive<u32>>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum CaseStream {
    Stdin,
    Stdout,
    Stderr,
}

pub fn run(command: CaseCommand, context: &Context) -> Result<ExitCode> {
    let mut out = stdout();
    match command {
        CaseCommand::Add { input, label } => {
            let input = input.read(&context.root)?;
            let mut open = OpenSession::with_program(context)?;
            add(&mut open, input, label)?;
            note_partial_score(&open);
        }
        CaseCommand::Record(args) => return record::run(args, context),
        CaseCommand::Import(args) => return import::run(args, context),
        CaseCommand::Suggest(args) => return suggest::run(&args, context),
        CaseCommand::List { numbers, json } => {
            let session = context.saved_session()?;
            let cases = if numbers.is_empty() { session.cases.iter().collect() } else { find(&session, &numbers)? };
            if json {
                write_json(&cases, &mut out)?;
            } else {
                write_table(&cases, &mut out)?;
            }
        }
        CaseCommand::Show { numbers, raw } => {
            let session = context.saved_session()?;
            for case in find(&session, &numbers.ranges)? {
                match raw {
                    Some(stream) => raw_stdout().write_all(bytes_of(case, stream)?)?,
                    None => sievert_report::case::write(case, &mut out)?,
                }
            }
        }
        CaseCommand::Enable(numbers) => {
            change(context, &numbers, "Enabled", |session, numbers| session.enable_cases(numbers, true))?;
        }
        CaseCommand::Disable(numbers) => {
            change(context, &numbers, "Disabled", |session, numbers| session.enable_cases(numbers, false))?;
        }
        CaseCommand::Delete(numbers) => change(context, &numbers, "Deleted", Session::delete_cases)?,
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// The cases with these numbers. A range may have gaps, but each range must hold a case.
fn find<'a>(session: &'a Session, ranges: &[RangeInclusive<u32>]) -> Result<Vec<&'a Case>, Failure> {
    let mut positions = BTreeSet::new();
    for range in ranges {
        let first = session.cases.partition_point(|case| case.number < *range.start());
        let end = session.cases.partition_point(|case| case.number <= *range.end());
        if first >= end {
            let mut message = format!("there is no case {}", range.start());
            if range.start() != range.end() {
                message += &format!(" to {}", range.end());
            }
            return Err(Failure::usage(message).help("`sievert case list` shows the numbers"));
        }
        positions.extend(first..end);
    }
    Ok(positions.into_iter().map(|position| &session.cases[position]).collect())
}

fn bytes_of(case: &Case, stream: CaseStream) -> Result<&[u8], Failure> {
    match (stream, &case.original) {
        (CaseStream::Stdin, _) => Ok(&case.input.stdin),
        (CaseStream::Stdout, Ok(behaviour)) => Ok(&behaviour.stdout),
        (CaseStream::Stderr, Ok(behaviour)) => Ok(&behaviour.stderr),
        (_, Err(reason)) => Err(original::refused(reason)),
    }
}

/// Applies a change to the cases with these numbers, and tells of it with the verb `done`.
fn change(
    context: &Context,
    numbers: &Numbers,
    done: &str,
    apply: impl FnOnce(&mut Session, &BTreeSet<u32>),
) -> Result<()> {
    let mut open = OpenSession::existing(context)?;
    let numbers: BTreeSet<u32> = find(&open.session, &numbers.ranges)?.iter().map(|case| case.number).collect();
    let count_from_file = |session: &Session| session.cases.iter().filter(|case| case.from_file).count();
    let from_file_before = count_from_file(&open.session);
    apply(&mut open.session, &numbers);
    if count_from_file(&open.session) < from_file_before {
        diagnostic::warn(
            "a case of the --cases file comes back when that file is read again\n\
             help: remove its line there, or disable the case instead",
        );
    }
    open.save()?;
    say(&format!("{done} {}", counted(numbers.len(), "case")))?;
    note_partial_score(&open);
    Ok(())
}

/// A change to the cases leaves the mutants that it bears on pending, and the score misleading until they have run.
pub fn note_partial_score(open: &OpenSession) {
    // The UI says so itself, and runs them.
    if open.context.wants_events {
        return;
    }
    let total = Report::new(&open.session).total();
    if total.score().is_some()
        && let Some(caveat) = text::caveat(&total)
    {
        anstream::eprintln!("{caveat}; `sievert mutant run` settles it");
    }
}

fn write_json(cases: &[&Case], out: &mut dyn Write) -> io::Result<()> {
    for case in cases {
        writeln!(json::Escaping(&mut *out), "{}", json::case(case))?;
    }
    Ok(())
}

fn write_table(cases: &[&Case], out: &mut dyn Write) -> io::Result<()> {
    let mut rows = Vec::new();
    for case in cases {
        let state = match Standing::of(case) {
            Standing::Usable => "enabled",
            other => other.name(),
        };
        let status = case.original.as_ref().map_or("-".to_owned(), |original| original.status.to_string());
        let [args, input, output] = sievert_report::case::summary(case);
        rows.push(vec![case.name(), state.to_owned(), args, input, output, status, case.label.clone()]);
    }
    let headings = ["Case", "State", "Arguments", "Input", "Output", "Status", "Label"];
    tables::write_rows(&headings, rows, |column| matches!(headings[column], "Case" | "Status"), out)
}

/// Adds one case. It is an error if the case is refused.
pub fn add(open: &mut OpenSession, input: CaseInput, label: String) -> Result<()> {
    let draft = Draft { label, ..Draft::new("the command line", input) };
    let added = open.add_cases(&[draft])?.remove(0);
    let number = added.map_err(|reason| original::refused(&reason))?;
    say(&format!("Added case {number}"))?;
    Ok(())
}

/// Adds many cases. It returns the numbers of those that were added, and warns of the others.
pub fn admit(open: &mut OpenSession, drafts: &[Draft]) -> Result<Vec<u32>> {
    let mut numbers = Vec::new();
    for (draft, added) in drafts.iter().zip(open.add_cases(drafts)?) {
        match added {
            Ok(number) => numbers.push(number),
            Err(reason) => diagnostic::warn(&format!("{}: the case is refused: {reason}", draft.origin)),
        }
    }
    Ok(numbers)
}

/// The numbers of new cases, which follow each other, as a command would take them. `None` if there are none.
fn as_range(numbers: &[u32]) -> Option<String> {
    match numbers {
        [] => None,
        [only] => Some(only.to_string()),
        [first, .., last] => Some(format!("{first}-{last}")),
    }
}

#[derive(PartialEq, Eq)]
enum Reply {
    Yes,
    No,
    /// Ctrl-C or Ctrl-D.
    Stop,
}

fn ask_yes_or_no(question: &str) -> Result<Reply> {
    while let Some(answer) = terminal::ask(question)? {
        match answer.trim().to_lowercase().as_str() {
            "" | "y" | "yes" => return Ok(Reply::Yes),
            "n" | "no" => return Ok(Reply::No),
            _ => {}
        }
    }
    Ok(Reply::Stop)
}
