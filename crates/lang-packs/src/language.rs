//! The files that language packs mutate.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;

use super::admission::{self, Admission};
use super::analysis::Analysis;
use super::original::Original;
use sievert_lang_c::generate::lot;
use sievert_lang_packs::generate::{Harvest, Mutator};
use sievert_lang_packs::{self as packs, Pack};
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_model::options::Recipe;
use sievert_model::session::Skipped;
use sievert_model::source::Source;
use sievert_project::scope;

/// No language takes this.
const GARBAGE: &[u8] = b"\n)]}\x01 ? !\n";

/// Adds them to `analysis`. In a project that has C to mutate, only the files that are named count.
pub fn add(analysis: &mut Analysis, original: &Original) -> Result<()> {
    let Original { workspace, scope, events, .. } = original;
    let packs = packs::load(&workspace.subject.pack)?;
    let mut found: Vec<(&Pack, Source)> = Vec::new();
    for path in workspace.snapshot.entries.iter().filter(|path| scope.covers(path)) {
        let is_named = scope.named.contains(path);
        let pack = packs::of(&packs, path).filter(|_| is_named || analysis.files.is_empty());
        let (Some(pack), Some(name)) = (pack, path.to_str()) else { continue };
        let copy = workspace.kept_tree("plain").join(path);
        if !copy.is_file() || workspace.snapshot.links.contains_key(path) {
            continue;
        }
        let is_test = !is_named && scope::globs(&pack.tests, "a pack's tests")?.is_match(path);
        let admission = if is_test {
            Admission::LeftOut(scope.reason_to_skip(path, &[]).unwrap_or("test code"))
        } else {
            admission::of(workspace, scope, name, &copy)?
        };
        match admission {
            Admission::Mutated(source) => found.push((pack, source)),
            Admission::LeftOut(reason) => _ = analysis.skipped.entry(reason).or_default().insert(name.to_owned()),
        }
    }
    // The mutants of a file that the build leaves out, such as one for another system, would all seem to survive.
    let broken = |(_, source): &(_, Source)| (source.path.clone(), spoilt(source));
    let builds = original.builds_with(&found.iter().map(broken).collect::<Vec<_>>())?;
    let is_compiled = builds.contains(&false);
    let mut mutators: HashMap<&str, Mutator> = HashMap::new();
    for ((pack, source), builds) in found.into_iter().zip(builds) {
        if builds && is_compiled {
            analysis.skipped.entry("not compiled").or_default().insert(source.path);
            continue;
        } else if !mutators.contains_key(&*pack.name) {
            mutators.insert(&pack.name, Mutator::new(pack).map_err(Failure::usage)?);
        }
        let (path, harvest) = (source.path.clone(), mutators[&*pack.name].generate(&Arc::new(source)));
        for line in &harvest.unreadable {
            events(Event::Warning(format!(
                "the {} grammar cannot read the code at {path}:{line}, so it is not mutated",
                pack.name
            )));
        }
        analysis.pack_files.insert(path, harvest);
    }
    Ok(())
}

/// The start is left as it is, since comments there may say when the file is compiled.
fn spoilt(source: &Source) -> Vec<u8> {
    let lines: Vec<&[u8]> = source.text.split_inclusive(|byte| *byte == b'\n').collect();
    let (head, tail) = lines.split_at(lines.len() * 2 / 3);
    [head.concat(), tail.iter().flat_map(|line| [GARBAGE, line].concat()).collect()].concat()
}

/// The mutants that the recipe asks for. `shares` has each chosen operator's percentage.
pub fn draw(harvest: &Harvest, recipe: &Recipe, shares: &BTreeMap<&str, f64>, skipped: &mut Skipped) -> Vec<Mutant> {
    let mut skip = |reason: &str| *skipped.mutants.entry(reason.to_owned()).or_default() += 1;
    harvest.skipped.iter().for_each(|reason| skip(reason));
    let (mut drawn, lot) = (Vec::new(), |mutant: &Mutant| lot(mutant.id, recipe.seed.unwrap_or(0)));
    for at_site in harvest.mutants.chunk_by(|a, b| (a.edit.span, &a.operator) == (b.edit.span, &b.operator)) {
        let is_named = recipe.function.is_empty() || recipe.function.iter().any(|name| **name == *at_site[0].function);
        let Some(percent) = shares.get(&*at_site[0].operator).filter(|_| is_named) else { continue };
        let share = percent * recipe.percent.unwrap_or(100.0) / 1e4;
        let mut kept: Vec<&Mutant> = at_site.iter().filter(|mutant| lot(mutant) < share).collect();
        kept.sort_by(|a, b| lot(a).total_cmp(&lot(b)));
        kept.truncate(recipe.max_per_site.unwrap_or(usize::MAX));
        (kept.len()..at_site.len()).for_each(|_| skip("not in the sample"));
        drawn.extend(kept.into_iter().cloned());
    }
    drawn
}
