//! `sievert proteum PROGRAM ARGS`, or a link named as the program.

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::Parser;
use sievert_model::failure::Failure;
use sievert_proteum::commands::{self, OTHERS, PROGRAMS, ProteumAction, ProteumCall, Setting};
use sievert_report::{Report, printable, text};

use super::output::raw_stdout;
use super::{Cli, Context, diagnostic, dispatch};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// One of test-new, tcase, tcase-add, muta-gen, exemuta, muta, list-good and report, and then its arguments
    #[arg(value_name = "PROGRAM ARGS", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

/// The command line, with `tcase ARGS` read as `sievert proteum tcase ARGS`.
pub fn through_link() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let name = words.first().and_then(|path| Path::new(path).file_name()).unwrap_or_default().to_owned();
    if PROGRAMS.into_iter().chain(OTHERS.map(|(other, _)| other)).any(|program| name == program) {
        words.splice(..1, ["sievert".into(), "proteum".into(), name]);
    }
    words
}

pub fn run(args: Args, context: Context) -> Result<ExitCode> {
    let (program, words) = args.words.split_first().expect("clap requires the program");
    if let Some((_, other_way)) = OTHERS.iter().find(|(other, _)| other == program) {
        return Err(Failure::usage(format!("`{program}` is not supported")).help(*other_way).into());
    }
    if !PROGRAMS.contains(&program.as_str()) {
        return Err(Failure::unknown("Proteum program", program, PROGRAMS).into());
    }
    let mut call = ProteumCall::parse(program, words)?;
    let callers_folder = context.root.clone();
    let context = match call.value("-D") {
        Some(directory) => context.enter(Path::new(&directory))?,
        None => context,
    };
    let context = context.about(&call.session);

    let actions = if program == "test-new" {
        commands::test_new(call)?
    } else {
        let session = context.results()?;
        let options = context.options_of(&session)?;
        // Proteum's formats have no place to say that a score is partial.
        let gives_score = program == "report" || words.iter().any(|word| word == "-ms");
        if gives_score && let Some(caveat) = text::caveat(&Report::new(&session).total()) {
            diagnostic::warn(&format!("{caveat}; they count as alive here"));
        }
        let is_on_terminal = std::io::stdin().is_terminal();
        let setting = Setting { session: &session, options: &options, folder: &callers_folder, is_on_terminal };
        commands::translate(call, &setting)?
    };

    let mut status = ExitCode::SUCCESS;
    for action in actions {
        match action {
            ProteumAction::Run(words) => status = dispatch(parse(program, words)?.command, context.clone())?,
            ProteumAction::Print(text) => write!(raw_stdout(), "{}", printable(&text))?,
            ProteumAction::Write(path, bytes) => {
                std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
    }
    Ok(status)
}

/// Parses the command of Sievert's that stands for a call of `program`.
fn parse(program: &str, words: Vec<String>) -> Result<Cli, Failure> {
    Cli::try_parse_from(["sievert".to_owned()].into_iter().chain(words)).map_err(|error| {
        // The rest of clap's message is the usage of a command that the user never typed.
        let message = error.to_string();
        let cause = message.lines().next().unwrap_or("").trim_start_matches("error: ");
        Failure::usage(cause).help(format!("check the values given to {program}"))
    })
}
