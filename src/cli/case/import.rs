//! `sievert case import`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sievert_model::case::Draft;
use sievert_model::failure::Failure;
use sievert_mutate::filter;
use sievert_project::cases_file;
use sievert_proteum::files as proteum_files;
use sievert_report::counted;
use sievert_store::archive::Archive;

use super::{admit, as_range};
use crate::cli::open_session::OpenSession;
use crate::cli::{Context, say};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A file with one case a line
    Lines,
    /// A folder of numbered files of input and of arguments
    Ascii,
    /// A POKE-TOOL folder: tec1.tes, input1.tes and so on
    Poke,
    /// A Proteum .TCS file, with its .IOL beside it
    Proteum,
    /// An exported test session, or the name of one in this project
    Session,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    path: PathBuf,
    #[arg(long, value_name = "FORMAT", default_value = "lines")]
    format: Format,
    /// With ascii: how the files of standard input begin, such as `in` for in1, in2
    #[arg(long, value_name = "PREFIX")]
    stdin_prefix: Option<String>,
    /// With ascii: how the files of arguments begin
    #[arg(long, value_name = "PREFIX")]
    args_prefix: Option<String>,
    /// Only the cases with these numbers there, such as 1,4-7
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', value_parser = filter::range)]
    only: Vec<RangeInclusive<u32>>,
    /// Label each case with this and its number there
    #[arg(long, value_name = "PREFIX")]
    label: Option<String>,
    /// Type each case's input on a terminal
    #[arg(long)]
    terminal: bool,
    /// Count a test session's cases without gaps, as Proteum does
    #[arg(long, hide = true)]
    by_position: bool,
}

impl Args {
    fn wants(&self, number: u32) -> bool {
        self.only.is_empty() || self.only.iter().any(|range| range.contains(&number))
    }
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let mut drafts = Vec::new();
    for (number, mut draft) in read(&args, context)? {
        if !args.wants(number) {
            continue;
        }
        if let Some(prefix) = &args.label {
            draft.label = format!("{prefix}{number}");
        }
        if let Ok(input) = &mut draft.input {
            input.terminal |= args.terminal;
        }
        drafts.push(draft);
    }
    if drafts.is_empty() {
        return Err(Failure::usage(format!("found no case to import in {}", args.path.display()))
            .help("check --format, and --only if it is given")
            .into());
    }

    let numbers = admit(&mut OpenSession::with_program(context)?, &drafts)?;
    let Some(range) = as_range(&numbers) else {
        return Err(Failure::usage("every case was refused").help("the warnings above say why").into());
    };
    let mut done = format!("Imported {} ({range})", counted(numbers.len(), "case"));
    if numbers.len() < drafts.len() {
        done += &format!("; {} refused", drafts.len() - numbers.len());
    }
    say(&done)
}

/// The drafts, each with its number at the source.
fn read(args: &Args, context: &Context) -> Result<Vec<(u32, Draft)>> {
    let has_prefix = args.stdin_prefix.is_some() || args.args_prefix.is_some();
    let needs_prefix = args.format == Format::Ascii;
    if has_prefix != needs_prefix {
        return Err(Failure::usage("--format ascii goes with --stdin-prefix, --args-prefix or both")
            .help("for in1, param1, in2 and so on: --format ascii DIR --stdin-prefix in --args-prefix param")
            .into());
    }
    let path = &args.path;
    if args.format == Format::Lines && proteum_files::is_proteums(path) {
        return Err(Failure::usage(format!("{} is one of Proteum's files", path.display()))
            .help("import its .TCS file with --format proteum")
            .into());
    }

    let prefixes = [args.stdin_prefix.as_deref(), args.args_prefix.as_deref()];
    let wants = |number| args.wants(number);
    Ok(match args.format {
        Format::Lines => (1..).zip(cases_file::read(path)?).collect(),
        Format::Ascii => cases_file::read_numbered(path, prefixes, "", wants)?,
        Format::Poke => cases_file::read_numbered(path, [Some("tec"), Some("input")], ".tes", wants)?,
        Format::Proteum => (1..).zip(proteum_files::read_cases(path)?).collect(),
        Format::Session => read_session(args, context)?,
    })
}

/// The name of a test session in this project goes before a file of that name.
fn read_session(args: &Args, context: &Context) -> Result<Vec<(u32, Draft)>> {
    let name = args.path.to_string_lossy().into_owned();
    let looks_like_a_file = args.path.exists() || name.contains('/');
    let session = if !context.session_names()?.contains(&name) && looks_like_a_file {
        Archive::read(&args.path)?.session
    } else {
        context.about(&name).saved_session()?
    };

    let mut drafts = Vec::new();
    for (position, case) in (1..).zip(session.cases) {
        let draft = Draft {
            label: case.label,
            enabled: case.enabled,
            recorded: case.original.ok().map(|original| [original.stdout, original.stderr]),
            ..Draft::new(format!("case {} of {name}", case.number), case.input)
        };
        let number = if args.by_position { position } else { case.number };
        drafts.push((number, draft));
    }
    Ok(drafts)
}
