//! `sievert session`: named test sessions, and their checkpoints.

mod checkpoint;
mod edit;
mod list;
mod proposal;
mod transfer;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::options::Options;
use sievert_model::session::Session;
use sievert_store::Store;

use super::open_session::OpenSession;
use super::{Context, say};

#[derive(Debug, clap::Subcommand)]
pub enum SessionCommand {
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
    Edit(Box<edit::Args>),
    #[command(hide = true)]
    Propose(Box<edit::Args>),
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

pub fn run(command: SessionCommand, context: &Context) -> Result<ExitCode> {
    let done = match command {
        SessionCommand::New { name, replace, options } => {
            let context = context.about(&name);
            let open = if replace { OpenSession::afresh(&context)? } else { OpenSession::vacant(&context)? };
            create(open, *options)?
        }
        SessionCommand::Edit(args) => edit::run(OpenSession::existing(context)?, &args)?,
        SessionCommand::Propose(args) => edit::propose(OpenSession::or_new(context)?, &args)?,
        SessionCommand::List { json: true } => return list::as_json(context),
        SessionCommand::List { json: false } => return list::as_table(context),
        SessionCommand::Use { name } => {
            OpenSession::existing(&context.about(&name))?.make_current()?;
            format!("The current test session is `{name}`")
        }
        SessionCommand::Save { checkpoint } => checkpoint::save(OpenSession::existing(context)?, &checkpoint)?,
        SessionCommand::Restore { checkpoint } => checkpoint::restore(OpenSession::existing(context)?, &checkpoint)?,
        SessionCommand::Copy { names } => match &names[..] {
            [to] => copy(context, &context.about(to))?,
            [from, to] => copy(&context.about(from), &context.about(to))?,
            _ => unreachable!("clap takes one name or two"),
        },
        SessionCommand::Delete { name } => delete(context, &name)?,
        SessionCommand::Export { file, with } => transfer::export(context, &file, &with)?,
        SessionCommand::Import { file, name } => transfer::import(context, &file, name)?,
    };
    say(&done)
}

fn create(mut open: OpenSession, options: Options) -> Result<String> {
    open.session.state.defaults = options;
    edit::check_and_save(&mut open)?;
    open.make_current()?;
    Ok(format!("Created the test session `{}`", open.session.name))
}

fn copy(from: &Context, to: &Context) -> Result<String> {
    let original = from.saved_session()?;
    let mut open = OpenSession::vacant(to)?;
    let done = format!("Copied `{}` to `{}`", original.name, open.session.name);
    open.session = Session { name: open.session.name.clone(), ..original };
    open.save_with_mutants()?;
    Ok(done)
}

fn delete(context: &Context, name: &str) -> Result<String> {
    let names = context.session_names()?;
    if !names.iter().any(|known| known == name) {
        return Err(Failure::unknown("test session", name, names.iter().map(String::as_str)).into());
    }
    let mut store = Store::open(&context.store_dir)?;
    let _lock = store.lock("mutate")?;
    store.delete_session(name)?;
    Ok(format!("Deleted the test session `{name}`"))
}
