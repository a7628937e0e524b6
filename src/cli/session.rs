//! `sievert session`: named test sessions, and their checkpoints.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::open_session::OpenSession;
use super::{Context, checkpoint, diagnostic, session_edit, session_transfer, stdout};
use sievert_model::failure::Failure;
use sievert_model::options::Options;
use sievert_model::session::Session;
use sievert_mutate::proposal;
use sievert_project::settings;
use sievert_report::{Report, tables, text};
use sievert_store as store;

/// The checkpoint that holds what `restore` or `--replace` last overwrote.
pub const UNDO: &str = "undo";

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Start a test session with these settings, and make it the current one
    New {
        name: String,
        /// Start afresh if it exists; what it held becomes the checkpoint `undo`
        #[arg(long)]
        replace: bool,
        #[command(flatten)]
        options: Box<Options>,
    },
    /// Change the test session's settings; it keeps its cases, mutants and marks
    Edit(Box<session_edit::Args>),
    #[command(hide = true)]
    Propose(Box<session_edit::Args>),
    /// List the test sessions
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Make a test session the current one
    Use { name: String },
    /// Keep the test session's present state as a checkpoint
    Save {
        #[arg(default_value = "saved")]
        checkpoint: String,
    },
    /// Go back to a checkpoint; the state that is left becomes the checkpoint `undo`
    Restore {
        #[arg(default_value = "saved")]
        checkpoint: String,
    },
    /// Copy a test session; with one name, the current one
    Copy {
        #[arg(value_name = "[FROM] TO", num_args = 1..=2, required = true)]
        names: Vec<String>,
    },
    /// Delete a test session and its checkpoints
    Delete { name: String },
    /// Write the test session to one file, with its sources
    Export {
        file: PathBuf,
        /// Another file or folder that the build or the cases need; may repeat
        #[arg(long, value_name = "PATH")]
        with: Vec<PathBuf>,
    },
    /// Read an exported test session or a Proteum .PTM file, and make it the current one
    Import {
        file: PathBuf,
        /// Give it another name
        #[arg(long)]
        name: Option<String>,
    },
}

pub fn run(command: Command, context: &Context) -> Result<ExitCode> {
    let done = match command {
        Command::New { name, replace, options } => {
            let context = context.about(&name);
            let mut open = vacant(&context, replace)?;
            open.session.state.defaults = *options;
            session_edit::check_and_save(&mut open)?;
            make_current(&mut open)?;
            format!("Created the test session `{name}`")
        }
        Command::List { json } => return list(context, json),
        Command::Use { name } => {
            make_current(&mut OpenSession::existing(&context.about(&name))?)?;
            format!("The current test session is `{name}`")
        }
        Command::Edit(args) => session_edit::run(OpenSession::existing(context)?, &args)?,
        Command::Propose(args) => propose(context, &args)?,
        Command::Save { checkpoint } => checkpoint::save(OpenSession::existing(context)?, &checkpoint)?,
        Command::Restore { checkpoint } => checkpoint::restore(OpenSession::existing(context)?, &checkpoint)?,
        Command::Copy { mut names } => {
            let to = context.about(&names.pop().expect("clap requires a name"));
            let from = names.pop().map_or(context.clone(), |name| context.about(&name)).saved_session()?;
            let mut open = vacant(&to, false)?;
            let done = format!("Copied `{}` to `{}`", from.name, open.session.name);
            open.session = Session { name: open.session.name.clone(), ..from };
            open.save(true)?;
            done
        }
        Command::Delete { name } => {
            let mut store = context.store()?;
            let names = store.as_ref().map(store::Store::session_names).transpose()?.unwrap_or_default();
            let Some(store) = store.as_mut().filter(|_| names.contains(&name)) else {
                return Err(Failure::unknown("test session", &name, names.iter().map(String::as_str)).into());
            };
            let _lock = store.lock("mutate")?;
            store.delete_session(&name)?;
            format!("Deleted the test session `{name}`")
        }
        Command::Export { file, with } => session_transfer::export(context, &file, &with)?,
        Command::Import { file, name } => session_transfer::import(context, &file, name)?,
    };
    super::say(&done)
}

/// An empty test session under the name that `context` gives.
pub fn vacant(context: &Context, replace: bool) -> Result<OpenSession<'_>> {
    let mut open = OpenSession::or_new(context)?;
    let name = open.session.name.clone();
    if open.exists && !replace {
        let failure = Failure::usage(format!("the test session `{name}` exists already"));
        return Err(failure.help(format!("choose another name, or run `sievert session delete {name}` first")).into());
    } else if open.exists {
        open.checkpoint(UNDO)?;
        open.session = Session { name, ..Session::default() };
    }
    Ok(open)
}

pub fn make_current(open: &mut OpenSession) -> Result<()> {
    if let Some(fixed) = open.context.settings.session.as_ref().filter(|fixed| **fixed != open.session.name) {
        diagnostic::warn(&format!("commands go on using `{fixed}` while {} names it", settings::FILE_NAME));
    }
    open.store.make_current(&open.session.name)
}

/// For the UI: prints what the settings would lack after this edit, as JSON, or `null`.
fn propose(context: &Context, args: &session_edit::Args) -> Result<String> {
    let mut open = OpenSession::or_new(context)?;
    session_edit::apply(&mut open, args)?;
    let options = open.options()?;
    let proposal = open.campaign(&options, |campaign, _| proposal::of(&campaign))?;
    Ok(serde_json::to_string(&proposal)?)
}

fn list(context: &Context, as_json: bool) -> Result<ExitCode> {
    let Some(store) = context.store()? else { return Ok(ExitCode::SUCCESS) };
    let (current, mut out, mut rows) = (context.session_name(&store)?, stdout(), Vec::new());
    for name in store.session_names()? {
        let session = context.about(&name).saved_session()?;
        let options = context.settings.mutate(&[&session.state.defaults, &session.state.latest])?;
        let (total, checkpoints) = (Report::new(&session).total(), store.checkpoint_names(&name)?);
        if as_json {
            let object = json!({
                "name": name,
                "current": name == current,
                "cases": session.cases.len(),
                "mutants": total.mutants,
                "score": total.score(),
                "partial": total.is_partial(),
                "checkpoints": checkpoints,
                "settings": options,
            });
            writeln!(out, "{object}")?;
            continue;
        }
        rows.push(vec![
            format!("{} {name}", if name == current { '*' } else { ' ' }),
            if options.execution.research { "research" } else { "normal" }.to_owned(),
            session.tests.len().to_string(),
            total.mutants.to_string(),
            text::percentage(&total),
            options.subject.sources.join(" "),
            checkpoints.join(" "),
        ]);
    }
    if !rows.is_empty() {
        let headings = ["  Name", "Mode", "Tests", "Mutants", "Score", "Sources", "Checkpoints"];
        tables::write_rows(&headings, rows, |column| (2..5).contains(&column), &mut out)?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
