//! Makes a test session's mutants from the analysed files, keeping what is known about those it already has.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use rayon::prelude::*;

use super::analysis::Analysis;
use super::original::Original;
use super::pack_files;
use super::review::Review;
use sievert_lang_c::generate::{self, Generated, Request};
use sievert_lang_c::operators::choice::{self, Choice};
use sievert_lang_c::operators::connection::Connections;
use sievert_lang_c::schema::host::Placement;
use sievert_lang_packs::Pack;
use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::footprint::Functions;
use sievert_model::mutant::MutantId;
use sievert_model::options::Recipe;
use sievert_model::session::{Entry, Session, Skipped};
use sievert_project::scope::Scope;

/// Checks a recipe before any slow work is done for it.
pub fn choices<'a>(recipe: &Recipe, packs: &'a [Pack]) -> Result<(Vec<Choice>, BTreeMap<&'a str, f64>), Failure> {
    if recipe.percent.is_some_and(|percent| !(0.0..=100.0).contains(&percent)) {
        return Err(Failure::usage("--percent must be from 0 to 100").help("write it as in --percent 10"));
    }
    if recipe.max_per_site == Some(0) {
        return Err(Failure::usage("--max-per-site 0 would leave no mutant").help("give 1 or more, or leave it out"));
    }
    Connections::parse(&recipe.connection)?;
    let others =
        packs.iter().flat_map(|pack| &pack.operators).map(|it| (it.name.as_str(), it.class.as_str())).collect();
    let default = ["default".to_owned()];
    choice::parse_with(if recipe.operators.is_empty() { &default } else { &recipe.operators }, &others)
}

/// Updates `session`. Returns, by mutant number, where each listed mutant goes in the schema.
pub fn generate(
    session: &mut Session,
    analysis: &Analysis,
    Original { scope, workspace, .. }: &Original,
    recipe: &Recipe,
    review: Option<&Review>,
    events: Events,
) -> Result<Vec<Option<Placement>>> {
    let packs = sievert_lang_packs::load(&workspace.subject.pack)?;
    let (choices, shares) = choices(recipe, &packs)?;
    let mut skipped = Skipped::default();
    skipped
        .files
        .extend(analysis.skipped.iter().map(|(reason, paths)| (reason.to_string(), paths.iter().cloned().collect())));
    check_coverage(analysis, scope, recipe, &mut skipped, events)?;
    let connections = Connections::parse(&recipe.connection)?;
    connections.check(analysis.files.values().flat_map(|subject| &subject.views).flat_map(|view| &view.trees))?;

    let harvest = |subject: &super::analysis::Subject| {
        generate::generate(
            &subject.views,
            &Request {
                choices: &choices,
                recipe,
                connections: &connections,
                has_unseen_views: subject.has_unseen_views,
            },
        )
    };
    let mut mutants: Vec<Generated> = Vec::new();
    for harvest in analysis.files.par_iter().map(|(_, subject)| harvest(subject)).collect::<Vec<_>>() {
        harvest
            .skipped
            .into_iter()
            .for_each(|(reason, count)| *skipped.mutants.entry(reason.to_owned()).or_default() += count);
        mutants.extend(harvest.mutants);
    }
    for harvest in analysis.pack_files.values() {
        let drawn = pack_files::draw(harvest, recipe, &shares, &mut skipped);
        mutants.extend(drawn.into_iter().map(|mutant| Generated { mutant, placement: None }));
    }
    if let Some(review) = review {
        let unchanged = mutants.extract_if(.., |generated| !review.has(&generated.mutant)).count();
        if unchanged > 0 {
            skipped.mutants.insert("unchanged line".to_owned(), unchanged);
        }
    }
    session.state.skipped = skipped;
    Ok(reconcile(session, mutants))
}

fn reconcile(session: &mut Session, mutants: Vec<Generated>) -> Vec<Option<Placement>> {
    let numbers: HashMap<MutantId, usize> =
        session.entries.iter().enumerate().map(|(number, entry)| (entry.mutant.id, number)).collect();
    session.entries.iter_mut().for_each(|entry| entry.listed = false);
    let mut placements = vec![None; session.entries.len()];
    for Generated { mutant, placement } in mutants {
        match numbers.get(&mutant.id) {
            Some(number) => {
                (session.entries[*number].listed, session.entries[*number].mutant, placements[*number]) =
                    (true, mutant, placement)
            }
            None => {
                session.entries.push(Entry {
                    mutant,
                    listed: true,
                    active: true,
                    anomalous: false,
                    strays: Some(Functions::default()),
                });
                placements.push(placement);
            }
        }
    }
    placements
}

/// Makes sure that nothing the user asked for is passed over in silence.
fn check_coverage(
    analysis: &Analysis,
    scope: &Scope,
    recipe: &Recipe,
    skipped: &mut Skipped,
    events: Events,
) -> Result<(), Failure> {
    let remedy = "leave it out with --exclude, or hide what only gcc accepts behind #ifndef __clang__";
    let is_named = |path: &str| scope.named.iter().any(|named| named.as_os_str() == path);
    for (path, error) in analysis.unreadable.iter().filter(|(path, _)| !analysis.files.contains_key(*path)) {
        if is_named(path)
            || analysis.files.values().all(|subject| subject.views.iter().all(|view| view.trees.is_empty()))
        {
            return Err(Failure::usage(format!("libclang cannot parse {path}")).detail(error).help(remedy));
        }
        events(Event::Warning(format!(
            "libclang cannot parse {path}, so it is not mutated\n  {error}\nhelp: {remedy}"
        )));
    }
    let mut unreadable = Vec::new();
    for (path, subject) in &analysis.files {
        let problems: BTreeSet<_> =
            subject.views.iter().flat_map(|view| &view.unreadable).map(|(span, error)| (*span, error)).collect();
        let message = |error: &str| {
            error.find(path.rsplit('/').next().unwrap_or(path)).map_or(error.to_owned(), |at| error[at..].to_owned())
        };
        unreadable.extend(problems.into_iter().map(|(_, error)| (path, message(error))));
    }
    let functions: BTreeSet<&str> = analysis
        .files
        .values()
        .flat_map(|subject| &subject.views)
        .flat_map(|view| &view.trees)
        .map(|tree| &*tree.name)
        .filter(|name| !name.is_empty())
        .chain(analysis.pack_files.values().flat_map(|harvest| &harvest.functions).map(String::as_str))
        .collect();
    for (path, error) in &unreadable {
        if functions.is_empty() {
            return Err(Failure::usage(format!("libclang cannot parse {path}")).detail(error).help(remedy));
        }
        events(Event::Warning(format!(
            "libclang cannot parse a function of {path}, so that function is not mutated\n  {error}\nhelp: {remedy}"
        )));
        *skipped.functions.entry("unreadable".to_owned()).or_default() += 1;
    }
    let is_seen = |named: &&std::path::PathBuf| {
        let excluded = analysis.skipped.get("excluded").into_iter().flatten();
        analysis
            .files
            .keys()
            .chain(analysis.pack_files.keys())
            .chain(excluded)
            .any(|path| std::path::Path::new(path).starts_with(named))
    };
    if let Some(named) = scope.named.iter().find(|named| !is_seen(named)) {
        let passed = analysis.skipped.iter().map(|(reason, paths)| {
            (
                reason,
                paths.iter().filter(|path| std::path::Path::new(path).starts_with(named)).cloned().collect::<Vec<_>>(),
            )
        });
        let passed: Vec<String> = passed
            .filter(|(_, paths)| !paths.is_empty())
            .map(|(reason, paths)| format!("{reason}: {}", paths.join(", ")))
            .collect();
        let what = if named.as_os_str().is_empty() {
            "any C file of the project".to_owned()
        } else {
            named.display().to_string()
        };
        return Err(match passed.is_empty() {
            true => Failure::usage(format!("the build did not compile {what}"))
                .detail("Sievert sees the compilers that the build finds on the PATH or in CC")
                .help("check --build; if a makefile names its compiler by an absolute path, use --build 'make CC=cc'"),
            false => Failure::usage("found no source to mutate")
                .detail(passed.join("\n"))
                .help("name the files to mutate, as in: sievert mutate src/a.c"),
        });
    }
    match recipe.function.iter().find(|name| !functions.contains(name.as_str())) {
        Some(name) => Err(Failure::unknown("function", name, functions.iter().copied())),
        None => Ok(()),
    }
}
