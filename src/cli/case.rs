//! `sievert case`: the inputs on which mutants are compared with the original.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Read, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use super::open_session::OpenSession;
use super::output::raw_stdout;
use super::{Context, case_import, case_suggest, diagnostic, say, stdout};
use sievert_model::case::{Case, CaseInput, Draft, MOST_INPUT};
use sievert_model::failure::Failure;
use sievert_model::session::{Session, Standing};
use sievert_mutate::{filter, original};
use sievert_project::cases_file;
use sievert_report::{self as report, Report, counted, json, tables, text};
use sievert_sys::terminal;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Add a case; what the original does with it is what mutants must do
    Add {
        #[command(flatten)]
        input: Input,
        /// A note to show with it
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        label: String,
    },
    /// Talk to the program on this terminal, and keep the conversation as a case
    Record {
        #[command(flatten)]
        files: Files,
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
    },
    /// Add the cases of a file, a folder or another test session
    Import(case_import::Args),
    /// Search for new cases that kill live mutants
    Suggest(case_suggest::Args),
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
        raw: Option<Stream>,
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
pub enum Stream {
    Stdin,
    Stdout,
    Stderr,
}

#[derive(Debug, clap::Args)]
pub struct Files {
    /// A file of the project that the program reads; the case keeps a copy. May repeat
    #[arg(long, value_name = "PATH")]
    input_file: Vec<PathBuf>,
    /// A file that the program writes, to be compared like its output; may repeat
    #[arg(long, value_name = "PATH")]
    output_file: Vec<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub struct Input {
    /// Take standard input from this file, or with `-` from Sievert's own
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Type the input on a terminal
    #[arg(long)]
    terminal: bool,
    #[command(flatten)]
    files: Files,
    /// The program's arguments
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
}

impl Input {
    pub fn read(self, root: &Path) -> Result<CaseInput, Failure> {
        let inside = |path: &PathBuf| path.strip_prefix(root).unwrap_or(path).to_owned();
        let read = |path: &Path| cases_file::read_limited(path, MOST_INPUT);
        let stdin = match &self.stdin {
            None => Vec::new(),
            Some(path) if path == Path::new("-") => read_own_input()?,
            Some(path) => read(path)?,
        };
        let input = CaseInput {
            args: self.args,
            stdin,
            terminal: self.terminal,
            files: self
                .files
                .input_file
                .iter()
                .map(|path| Ok((inside(path), read(path)?)))
                .collect::<Result<_, _>>()?,
            outputs: self.files.output_file.iter().map(inside).collect(),
        };
        input.check().map(|()| input)
    }
}

/// It may be a socket, which cannot be opened again as `/dev/stdin`.
fn read_own_input() -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    if let Err(error) = io::stdin().take(MOST_INPUT + 1).read_to_end(&mut bytes) {
        return Err(Failure::usage(format!("cannot read standard input: {error}")).help("give --stdin a file instead"));
    }
    if bytes.len() as u64 > MOST_INPUT {
        let failure = Failure::usage(format!("standard input is larger than the limit of {} MiB", MOST_INPUT >> 20));
        return Err(failure.help("use a smaller input"));
    }
    Ok(bytes)
}

pub fn run(command: Command, context: &Context) -> Result<ExitCode> {
    let mut out = stdout();
    match command {
        Command::Add { input, label } => {
            let input = input.read(&context.root)?;
            let mut open = OpenSession::with_program(context)?;
            add(&mut open, input, label)?;
            note_partial_score(&open);
        }
        Command::Record { files, label, keep, no_args, args } => {
            let asks = args.is_empty() && !no_args;
            let input = Input { stdin: None, terminal: true, files, args }.read(&context.root)?;
            return record(context, input, label, asks, keep);
        }
        Command::Import(args) => return case_import::run(args, context),
        Command::Suggest(args) => return case_suggest::run(&args, context),
        Command::List { numbers, json } => {
            let session = context.saved_session()?;
            let cases = if numbers.is_empty() { session.cases.iter().collect() } else { find(&session, &numbers)? };
            if json {
                cases.iter().try_for_each(|case| writeln!(json::Escaping(&mut out), "{}", json::case(case)))?;
            } else {
                list(&cases, &mut out)?;
            }
        }
        Command::Show { numbers, raw } => {
            for case in find(&context.saved_session()?, &numbers.ranges)? {
                let original = || case.original.as_ref().map_err(|reason| original::refused(reason));
                match raw {
                    None => report::case::write(case, &mut out)?,
                    Some(Stream::Stdin) => raw_stdout().write_all(&case.input.stdin)?,
                    Some(Stream::Stdout) => raw_stdout().write_all(&original()?.stdout)?,
                    Some(Stream::Stderr) => raw_stdout().write_all(&original()?.stderr)?,
                }
            }
        }
        Command::Enable(numbers) => return change(context, &numbers, "Enabled", |s, n| s.enable_cases(n, true)),
        Command::Disable(numbers) => return change(context, &numbers, "Disabled", |s, n| s.enable_cases(n, false)),
        Command::Delete(numbers) => return change(context, &numbers, "Deleted", Session::delete_cases),
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// A range may have gaps, but each must hold a case.
fn find<'a>(session: &'a Session, ranges: &[RangeInclusive<u32>]) -> Result<Vec<&'a Case>, Failure> {
    let mut found = BTreeSet::new();
    for range in ranges {
        let index = |number: u64| session.cases.partition_point(|case| u64::from(case.number) < number);
        let indices = index(u64::from(*range.start()))..index(u64::from(*range.end()) + 1);
        if indices.is_empty() {
            let to = if range.start() == range.end() { String::new() } else { format!(" to {}", range.end()) };
            return Err(Failure::usage(format!("there is no case {}{to}", range.start()))
                .help("`sievert case list` shows the numbers"));
        }
        found.extend(indices);
    }
    Ok(found.into_iter().map(|index| &session.cases[index]).collect())
}

fn change(
    context: &Context,
    numbers: &Numbers,
    done: &str,
    apply: impl FnOnce(&mut Session, &BTreeSet<u32>),
) -> Result<ExitCode> {
    let mut open = OpenSession::existing(context)?;
    let numbers: BTreeSet<u32> = find(&open.session, &numbers.ranges)?.iter().map(|case| case.number).collect();
    let from_file = |session: &Session| session.cases.iter().filter(|case| case.from_file).count();
    let before = from_file(&open.session);
    apply(&mut open.session, &numbers);
    if from_file(&open.session) < before {
        diagnostic::warn(
            "a case of the --cases file comes back when that file is read again\n\
             help: remove its line there, or disable the case instead",
        );
    }
    open.save(false)?;
    say(&format!("{done} {}", counted(numbers.len(), "case")))?;
    note_partial_score(&open);
    Ok(ExitCode::SUCCESS)
}

/// A change to the cases leaves the mutants that it bears on pending, and the score misleading until they have run.
pub fn note_partial_score(open: &OpenSession) {
    // The UI says so itself, and runs them.
    if open.context.wants_events {
        return;
    }
    let total = Report::new(&open.session).total();
    if let (Some(_), Some(caveat)) = (total.score(), text::caveat(&total)) {
        anstream::eprintln!("{caveat}; `sievert mutant run` settles it");
    }
}

fn list(cases: &[&Case], out: &mut dyn Write) -> io::Result<()> {
    let row = |case: &&Case| {
        let state =
            Some(Standing::of(case)).filter(|state| *state != Standing::Usable).map_or("enabled", Standing::name);
        let status = case.original.as_ref().map_or("-".to_owned(), |original| original.status.to_string());
        let [args, input, output] = report::case::summary(case);
        vec![case.name(), state.to_owned(), args, input, output, status, case.label.clone()]
    };
    let headings = ["Case", "State", "Arguments", "Input", "Output", "Status", "Label"];
    tables::write_rows(&headings, cases.iter().map(row).collect(), |column| column == 0 || column == 5, out)
}

pub fn add(open: &mut OpenSession, input: CaseInput, label: String) -> Result<ExitCode> {
    let (options, draft) = (open.options()?, Draft { label, ..Draft::new("the command line", input) });
    let mut added = open.campaign(&options, |mut campaign, session| {
        let original = campaign.original(session)?;
        campaign.add_cases(&original, session, &[draft])
    })?;
    let number = added.remove(0).map_err(|reason| original::refused(&reason))?;
    say(&format!("Added case {number}"))
}

fn record(context: &Context, mut input: CaseInput, label: String, asks: bool, keep: bool) -> Result<ExitCode> {
    if !io::stdin().is_terminal() {
        let failure = Failure::usage("`case record` needs a terminal on standard input");
        return Err(failure.help("in a script, use `sievert case add --stdin FILE -- ARG...`").into());
    }
    let mut open = OpenSession::with_program(context)?;
    if asks {
        input.args = cases_file::words(&terminal::ask("Arguments: ")?.ok_or_else(Failure::interrupted)?)?;
    }
    let options = open.options()?;
    let stage = open.campaign(&options, |campaign, session| campaign.original(session)?.stage(&input))?;
    anstream::eprintln!("{}", terminal::RECORDING);
    let conversation = terminal::converse(&stage)?;
    if conversation.was_cut_short {
        anstream::eprintln!();
        diagnostic::warn("the program was cut short; in the case, its input ends here instead");
    }
    input.stdin = conversation.typed;
    if input.stdin.len() as u64 > MOST_INPUT {
        return Err(original::refused(&format!("its input is over {} MiB", MOST_INPUT >> 20)).into());
    }
    if keep || confirm(terminal::KEEP_QUESTION)? == Some(true) {
        add(&mut open, input, label)?;
        note_partial_score(&open);
        Ok(ExitCode::SUCCESS)
    } else {
        say("Discarded")
    }
}

/// `None` for Ctrl-C or Ctrl-D.
pub fn confirm(question: &str) -> Result<Option<bool>> {
    while let Some(answer) = terminal::ask(question)? {
        match answer.trim().to_lowercase().as_str() {
            "" | "y" | "yes" => return Ok(Some(true)),
            "n" | "no" => return Ok(Some(false)),
            _ => {}
        }
    }
    Ok(None)
}
