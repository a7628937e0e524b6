//! Brings a test session's mutants up to date with the sources, keeping what is known about those it already has.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_model::digest::key_of;
use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::footprint::Functions;
use sievert_model::glob;
use sievert_model::mutant::{Mutant, MutantId};
use sievert_model::options::{Options, Recipe};
use sievert_model::session::{Entry, Session, Skipped};
use sievert_model::test::Test;

use crate::analysis::{Analyses, Inventory, MutantOrder};
use crate::language::Languages;
use crate::original::Original;
use crate::review::{self, Review};
use crate::{admission, basis, history, incremental};

/// The recipes of `mutant generate`, or else the one of the settings.
pub fn recipes(session: &Session, options: &Options) -> Vec<Recipe> {
    if session.state.recipes.is_empty() { vec![options.recipe.clone()] } else { session.state.recipes.clone() }
}

/// Whether the test session lists just the mutants that [`find_mutants`] would.
pub fn is_up_to_date(session: &Session, original: &Original) -> Result<bool> {
    let Original { workspace, options, .. } = original;
    // A revision, or a diff or pack outside the project, can change unseen.
    let may_change_unseen = !options.subject.pack.is_empty()
        || recipes(session, options).iter().any(|recipe| recipe.since.is_some() || recipe.in_diff.is_some());
    Ok(!may_change_unseen
        && session.state.project_key == workspace.key
        && session.state.git_state == workspace.git_state
        && session.state.recipe_key == recipe_key(session, options)?)
}

fn recipe_key(session: &Session, options: &Options) -> Result<String> {
    let subject = &options.subject;
    let recipes = serde_json::to_string(&recipes(session, options))?;
    Ok(key_of((recipes, &subject.sources, &subject.exclude, &subject.pack)))
}

/// Reads the sources, forgets the outcomes that edits have made stale, and lists the mutants that any of the recipes
/// makes. `tests` are in the order of the test session's.
pub fn find_mutants<'a>(session: &mut Session, original: &Original<'a>, tests: &[Test]) -> Result<Analyses<'a>> {
    let Original { workspace, options, events, .. } = original;
    events(Event::Stage("Finding mutants".into()));
    let mut analyses = Analyses::of(original)?;
    let present = basis::present(original, &analyses)?;
    admission::warn_of_saved_sources(&analyses.inventory, workspace, *events);
    incremental::carry_over(session, original, tests, &analyses, present)?;
    history::follow(session, original, tests)?;

    let recipes = recipes(session, options);
    let mut listed = HashSet::new();
    let mut reviews = Vec::new();
    for (index, recipe) in recipes.iter().enumerate() {
        // The warnings are about the sources, so once is enough.
        let events: Events = if index == 0 { *events } else { &|_| {} };
        let review = Review::of(recipe, &analyses, original)?;
        let (mut mutants, mut skipped) = follow_recipe(&mut analyses, original, recipe, events)?;
        if let Some(review) = &review {
            review.keep_changed(&mut mutants, &mut skipped);
        }
        listed.extend(mutants.iter().map(|mutant| mutant.id));
        enter_mutants(session, mutants);
        session.state.skipped = skipped;
        reviews.push(review);
    }
    if recipes.len() > 1 {
        // What one recipe left out, another may have made.
        session.state.skipped.mutants.clear();
    }
    for entry in &mut session.entries {
        entry.listed = listed.contains(&entry.mutant.id);
    }
    tracing::info!("{} files have {} mutants", analyses.inventory.mutated.len(), listed.len());

    session.state.skipped.parts = analyses.iter().flat_map(|analysis| analysis.passed_over(original)).collect();
    session.state.skipped.parts.sort();
    session.state.skipped.parts.dedup();
    session.state.unjudged = review::unjudged(reviews, &analyses, session);
    session.state.project_key = workspace.key.clone();
    session.state.recipe_key = recipe_key(session, options)?;
    incremental::drop_outdated(session, &workspace.root);
    Ok(analyses)
}

/// Returns the recipe's mutants, and what it leaves out. Nothing that the user asked for is passed over in silence.
fn follow_recipe(
    analyses: &mut Analyses,
    original: &Original,
    recipe: &Recipe,
    events: Events,
) -> Result<(Vec<Mutant>, Skipped)> {
    let operators = original.languages.read_recipe(recipe)?;
    let excluded_functions = &glob::from_the_start(&recipe.exclude_function, "--exclude-function")?;
    let order = MutantOrder { recipe, operators: &operators, excluded_functions, named: &original.scope.named, events };
    let inventory = &analyses.inventory;
    let mut skipped = Skipped::default();
    for (reason, paths) in &inventory.skipped {
        skipped.files.insert(reason.to_string(), paths.iter().cloned().collect());
    }
    for analysis in analyses.iter() {
        analysis.check_readable(inventory, &order, &mut skipped)?;
    }
    for named in order.named {
        check_holds_a_source(named, inventory, original.languages)?;
    }
    let mut names = inventory.functions.clone();
    if recipe.macros {
        names.extend(inventory.macros.iter().cloned());
    }
    if let Some(name) = recipe.function.iter().find(|name| !names.contains(*name)) {
        return Err(Failure::unknown("function", name, names.iter().map(String::as_str)).into());
    }
    let excluded = names.iter().filter(|name| excluded_functions.is_match(name)).count();
    if excluded > 0 {
        skipped.functions.insert("excluded".to_owned(), excluded);
    } else if !excluded_functions.is_empty() {
        events(Event::Warning("--exclude-function matches no function".into()));
    }
    let mutants = analyses.generate(&order, &mut skipped)?;
    Ok((mutants, skipped))
}

/// A file or folder that the user named must hold a source that is mutated, or one that they excluded themselves.
fn check_holds_a_source(named: &PathBuf, inventory: &Inventory, languages: &Languages) -> Result<(), Failure> {
    let is_inside = |path: &&String| Path::new(path).starts_with(named);
    let excluded = inventory.skipped.get("excluded").into_iter().flatten();
    if inventory.mutated.keys().chain(excluded).any(|path| is_inside(&path)) {
        return Ok(());
    }
    let mut left_out = Vec::new();
    for (reason, paths) in &inventory.skipped {
        let inside: Vec<&str> = paths.iter().filter(is_inside).map(String::as_str).collect();
        if !inside.is_empty() {
            left_out.push(format!("{reason}: {}", inside.join(", ")));
        }
    }
    if left_out.is_empty() {
        return Err(languages.first().never_met(named));
    }
    Err(Failure::usage("found no source to mutate")
        .detail(left_out.join("\n"))
        .help("name the files to mutate, as in: sievert mutate src/a.c"))
}

/// A mutant that the test session knows keeps its number, and so its outcomes.
fn enter_mutants(session: &mut Session, mutants: Vec<Mutant>) {
    let numbers: HashMap<MutantId, usize> =
        session.entries.iter().enumerate().map(|(number, entry)| (entry.mutant.id, number)).collect();
    for mutant in mutants {
        match numbers.get(&mutant.id) {
            Some(number) => session.entries[*number].mutant = mutant,
            None => {
                let strays = Some(Functions::default());
                session.entries.push(Entry { mutant, listed: true, active: true, anomalous: false, strays });
            }
        }
    }
}
