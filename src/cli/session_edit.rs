//! `sievert session edit`: changes the settings of a test session, and keeps its cases, mutants and marks.

use anyhow::Result;
use serde_json::Value;

use super::open_session::OpenSession;
use sievert_model::failure::Failure;
use sievert_model::options::{Options, Recipe};
use sievert_project::settings::Settings;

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

/// Changes the settings in memory only.
pub fn apply(open: &mut OpenSession, args: &Args) -> Result<()> {
    let state = &mut open.session.state;
    let no_file = Settings::default();
    let before = no_file.mutate(&[&state.defaults, &state.latest])?;
    state.defaults = no_file.mutate(&[&without(&state.defaults, &args.unset)?, &args.options])?;
    // The flags of the latest `mutate` would hide the new settings.
    state.latest = without(&without(&state.latest, &args.unset)?, &names_of_given(&args.options)?)?;
    if no_file.mutate(&[&state.defaults, &state.latest])?.execution != before.execution {
        state.judged_by = None;
    }
    if args.options.recipe != Recipe::default() {
        state.recipes.clear();
    }
    Ok(())
}

/// Saves nothing unless the project builds with the test session's settings.
pub fn check_and_save(open: &mut OpenSession) -> Result<()> {
    let options = open.options()?;
    open.campaign(&options, |mut campaign, session| {
        let original = campaign.original(session)?;
        campaign.add_cases(&original, session, &[])
    })?;
    open.save(true)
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
