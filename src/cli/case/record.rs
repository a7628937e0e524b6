//! `sievert case record`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::Result;
use sievert_model::case::MOST_INPUT;
use sievert_model::failure::Failure;
use sievert_mutate::original;
use sievert_project::cases_file;
use sievert_sys::terminal;

use super::input::{FileFlags, InputFlags};
use super::{Reply, add, ask_yes_or_no, note_partial_score};
use crate::cli::open_session::OpenSession;
use crate::cli::{Context, diagnostic, say};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: FileFlags,
    /// A note to show with it
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    label: String,
    /// Keep it without asking
    #[arg(long)]
    keep: bool,
    /// Give the program no arguments, without asking for any
    #[arg(long, conflicts_with = "args")]
    no_args: bool,
    /// The program's arguments [default: ask]
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let asks_for_arguments = args.args.is_empty() && !args.no_args;
    let mut input = InputFlags::on_a_terminal(args.files, args.args).read(&context.root)?;
    if !io::stdin().is_terminal() {
        return Err(Failure::usage("`case record` needs a terminal on standard input")
            .help("in a script, use `sievert case add --stdin FILE -- ARG...`")
            .into());
    }
    let mut open = OpenSession::with_program(context)?;
    if asks_for_arguments {
        let line = terminal::ask("Arguments: ")?.ok_or_else(Failure::interrupted)?;
        input.args = cases_file::words(&line)?;
    }

    let options = open.options()?;
    let invocation = open.campaign(&options, |campaign, session| campaign.original(session)?.stage(&input))?;
    eprintln!("{}", terminal::RECORDING);
    let conversation = terminal::converse(&invocation)?;
    if conversation.was_cut_short {
        eprintln!();
        diagnostic::warn("the program was cut short; in the case, its input ends here instead");
    }
    input.stdin = conversation.typed;
    if input.stdin.len() as u64 > MOST_INPUT {
        return Err(original::refused(&format!("its input is over {} MiB", MOST_INPUT >> 20)).into());
    }

    let is_kept = args.keep || ask_yes_or_no(terminal::KEEP_QUESTION)? == Reply::Yes;
    if !is_kept {
        return say("Discarded");
    }
    add(&mut open, input, args.label)?;
    note_partial_score(&open);
    Ok(ExitCode::SUCCESS)
}
