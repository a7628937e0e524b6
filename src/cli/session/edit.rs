//! `sievert session edit`: changes the settings of a test session, and keeps its cases, mutants and marks.

use anyhow::Result;
use serde_json::Value;
use sievert_model::failure::Failure;
use sievert_model::options::{Options, Recipe};
use sievert_project::settings::Settings;

use super::proposal;
use crate::cli::open_session::OpenSession;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Forget these settings, named as their flags are
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    unset: Vec<String>,
    #[command(flatten)]
    options: Options,
}

pub fn run(mut open: OpenSession, args: &Args) -> Result<String> {
    apply(&mut open, args)?;
    check_and_save(&mut open)?;
    Ok(format!("Changed the settings of `{}`", open.session.name))
}

/// For the UI: what the settings would lack after this edit, as JSON, or `null`. Nothing is saved.
pub fn propose(mut open: OpenSession, args: &Args) -> Result<String> {
    apply(&mut open, args)?;
    let options = open.options()?;
    let proposal = open.campaign(&options, |campaign, _| proposal::of(&campaign))?;
    Ok(serde_json::to_string(&proposal)?)
}

/// Changes the settings in memory only.
fn apply(open: &mut OpenSession, args: &Args) -> Result<()> {
    let state = &mut open.session.state;
    let no_file = Settings::default();
    let before = no_file.mutate(&[&state.defaults, &state.latest])?;

    let kept_defaults = without(&state.defaults, &args.unset)?;
    state.defaults = no_file.mutate(&[&kept_defaults, &args.options])?;
    // The flags of the latest `mutate` would hide the new settings.
    state.latest = without(&state.latest, &args.unset)?;
    state.latest = without(&state.latest, &names_of_given(&args.options)?)?;

    let after = no_file.mutate(&[&state.defaults, &state.latest])?;
    if after.execution != before.execution {
        state.judged_by = None;
    }
    if args.options.recipe != Recipe::default() {
        state.recipes.clear();
    }
    Ok(())
}

/// Saves nothing unless the project builds with the test session's settings.
pub fn check_and_save(open: &mut OpenSession) -> Result<()> {
    // This builds the project, and brings the cases that it has up to date.
    open.add_cases(&[])?;
    open.save_with_mutants()
}

fn by_name(options: &Options) -> Result<serde_json::Map<String, Value>> {
    Ok(serde_json::from_value(serde_json::to_value(options)?)?)
}

fn names_of_given(options: &Options) -> Result<Vec<String>> {
    let defaults = by_name(&Options::default())?;
    let given = by_name(options)?.into_iter().filter(|(name, value)| defaults.get(name) != Some(value));
    Ok(given.map(|(name, _)| name).collect())
}

fn without(options: &Options, names: &[String]) -> Result<Options> {
    let all = by_name(options)?;
    let mut kept = all.clone();
    for name in names {
        if !all.contains_key(name) {
            return Err(Failure::unknown("setting", name, all.keys().map(String::as_str)).into());
        }
        kept.remove(name);
    }
    Ok(serde_json::from_value(Value::Object(kept))?)
}
