//! `sievert mutant generate`.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use sievert_model::mutant::MutantId;
use sievert_model::options::{Options, Recipe};
use sievert_model::session::Session;
use sievert_mutate::campaign::Campaign;
use sievert_report::{Report, counted};
use sievert_store::Store;

use crate::cli::open_session::OpenSession;
use crate::cli::{say, stdout};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Drop the mutants that these flags do not make
    #[arg(long)]
    replace: bool,
    /// Only count what each operator would make
    #[arg(long, conflicts_with = "replace")]
    dry_run: bool,
    /// Print the counts as one JSON object
    #[arg(long, requires = "dry_run")]
    json: bool,
    #[command(flatten)]
    recipe: Recipe,
}

pub fn run(mut open: OpenSession, args: Args) -> Result<ExitCode> {
    let options = open.options()?;
    let flags = Options { recipe: args.recipe, ..Options::default() };
    let recipe = open.context.settings.mutate(&[&open.session.state.defaults, &flags])?.recipe;
    if args.dry_run {
        let counts = count_by_operator(&mut open, &options, recipe)?;
        return if args.json { say(&serde_json::to_string(&counts)?) } else { print_counts(&counts) };
    }

    let before = listed_ids(&open.session);
    open.session.state.adopt_present_edition();
    let recipes = &mut open.session.state.recipes;
    if args.replace {
        recipes.clear();
    } else if recipes.is_empty() && !before.is_empty() {
        // The mutants so far come from the test session's own settings, and are to stay.
        recipes.push(options.recipe.clone());
    }
    if !recipes.contains(&recipe) {
        recipes.push(recipe);
    }
    open.campaign(&options, |mut campaign, session| campaign.generate(session))?;

    let after = listed_ids(&open.session);
    let new_mutants = counted(after.difference(&before).count(), "new mutant");
    say(&format!("Generated {new_mutants}; the test session has {}", after.len()))
}

fn listed_ids(session: &Session) -> HashSet<MutantId> {
    session.entries.iter().filter(|entry| entry.listed).map(|entry| entry.mutant.id).collect()
}

/// Generates the mutants in a test session that is never saved.
fn count_by_operator(open: &mut OpenSession, options: &Options, recipe: Recipe) -> Result<BTreeMap<String, usize>> {
    let mut trial = Session::default();
    trial.state.recipes.push(recipe);
    let mut nowhere = Store::in_memory()?;
    open.campaign(options, |campaign, _| {
        let original = campaign.original(&mut trial)?;
        Campaign { store: &mut nowhere, ..campaign }.find_mutants(&original, &mut trial)?;
        Ok(())
    })?;
    let tallies = Report::new(&trial).tallies(|mutant| &mutant.operator);
    Ok(tallies.into_iter().map(|(operator, tally)| (operator.to_owned(), tally.mutants)).collect())
}

fn print_counts(counts: &BTreeMap<String, usize>) -> Result<ExitCode> {
    let mut out = stdout();
    for (operator, count) in counts {
        writeln!(out, "{count:>7}  {operator}")?;
    }
    writeln!(out, "{:>7}  in all", counts.values().sum::<usize>())?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
