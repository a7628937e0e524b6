//! `sievert case import`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::open_session::OpenSession;
use super::{Context, diagnostic, say};
use sievert_model::case::{Case, Draft};
use sievert_model::failure::Failure;
use sievert_mutate::filter;
use sievert_project::cases_file;
use sievert_proteum as proteum;
use sievert_report::counted;
use sievert_store::archive::Archive;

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

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let mut drafts = Vec::new();
    for (number, mut draft) in read(&args, context)?.into_iter().filter(|(number, _)| args.wants(*number)) {
        draft.label = args.label.as_ref().map_or(draft.label, |prefix| format!("{prefix}{number}"));
        draft.input.iter_mut().for_each(|input| input.terminal |= args.terminal);
        drafts.push(draft);
    }
    if drafts.is_empty() {
        let failure = Failure::usage(format!("found no case to import in {}", args.path.display()));
        return Err(failure.help("check --format, and --only if it is given").into());
    }
    let numbers = admit(&mut OpenSession::with_program(context)?, &drafts)?;
    let (Some(first), Some(last)) = (numbers.first(), numbers.last()) else {
        return Err(Failure::usage("every case was refused").help("the warnings above say why").into());
    };
    let range = if first == last { first.to_string() } else { format!("{first}-{last}") };
    let refused =
        if numbers.len() < drafts.len() { format!("; {} refused", drafts.len() - numbers.len()) } else { "".into() };
    say(&format!("Imported {} ({range}){refused}", counted(numbers.len(), "case")))
}

/// Returns the numbers of the cases that were added, and warns of the others.
pub fn admit(open: &mut OpenSession, drafts: &[Draft]) -> Result<Vec<u32>> {
    let options = open.options()?;
    let added = open.campaign(&options, |mut campaign, session| {
        let original = campaign.original(session)?;
        campaign.add_cases(&original, session, drafts)
    })?;
    for (draft, reason) in drafts.iter().zip(&added).filter_map(|(draft, added)| Some((draft, added.as_ref().err()?))) {
        diagnostic::warn(&format!("{}: the case is refused: {reason}", draft.origin));
    }
    Ok(added.into_iter().flatten().collect())
}

impl Args {
    fn wants(&self, number: u32) -> bool {
        self.only.is_empty() || self.only.iter().any(|range| range.contains(&number))
    }
}

/// Each with its number at the source.
fn read(args: &Args, context: &Context) -> Result<Vec<(u32, Draft)>> {
    let (path, wants) = (&args.path, |number| args.wants(number));
    let prefixes = [args.stdin_prefix.as_deref(), args.args_prefix.as_deref()];
    if (args.format == Format::Ascii) == (prefixes == [None, None]) {
        return Err(Failure::usage("--format ascii goes with --stdin-prefix, --args-prefix or both")
            .help("for in1, param1, in2 and so on: --format ascii DIR --stdin-prefix in --args-prefix param")
            .into());
    }
    Ok(match args.format {
        Format::Lines if proteum::files::is_proteums(path) => {
            let failure = Failure::usage(format!("{} is one of Proteum's files", path.display()));
            return Err(failure.help("import its .TCS file with --format proteum").into());
        }
        Format::Lines => (1..).zip(cases_file::read(path)?).collect(),
        Format::Ascii => cases_file::read_numbered(path, prefixes, "", wants)?,
        Format::Poke => cases_file::read_numbered(path, [Some("tec"), Some("input")], ".tes", wants)?,
        Format::Proteum => (1..).zip(proteum::files::read_cases(path)?).collect(),
        Format::Session => {
            let name = path.to_string_lossy();
            let is_here = context.store()?.map(|store| store.session_names()).transpose()?.unwrap_or_default();
            let is_file = !is_here.contains(&name.to_string()) && (path.exists() || name.contains('/'));
            let session = if is_file { Archive::read(path)?.session } else { context.about(&name).saved_session()? };
            let draft = |(position, Case { number, input, label, enabled, original, .. })| {
                let recorded = original.ok().map(|original| [original.stdout, original.stderr]);
                let draft = Draft { label, enabled, recorded, ..Draft::new(format!("case {number} of {name}"), input) };
                (if args.by_position { position } else { number }, draft)
            };
            (1..).zip(session.cases).map(draft).collect()
        }
    })
}
