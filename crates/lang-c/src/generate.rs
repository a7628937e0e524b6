//! Applies operators and filters to every view of one source file.

mod calls;
mod definition;
mod proposals;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use sievert_model::mutant::{Edit, Mutant, MutantId, focus};
use sievert_model::options::Recipe;
use sievert_model::source::Span;

use self::calls::Call;
use crate::filters::comments::Exclusions;
use crate::operators::choice::Choice;
use crate::operators::connection::Connections;
use crate::parse::View;
use crate::schema::host::Placement;
use crate::text::Text;
use crate::tree::Tree;

/// Which mutants are wanted.
pub struct GenerationRequest<'a> {
    pub choices: &'a [Choice],
    pub choices_in_cpp: &'a [Choice],
    pub recipe: &'a Recipe,
    pub connections: &'a Connections,
    /// Whether the function of this name is to be mutated.
    pub wants: &'a (dyn Fn(&str) -> bool + Sync),
    /// Its C is also compiled in a way that no view of C shows, as C++ for instance.
    pub has_unseen_views: bool,
}

pub struct Generated {
    pub mutant: Mutant,
    /// Where it goes in the schema. `None` if it must be built alone.
    pub placement: Option<Placement>,
}

#[derive(Default)]
pub struct Harvest {
    /// In source order.
    pub mutants: Vec<Generated>,
    /// How many mutants were left out, by reason.
    pub skipped: BTreeMap<&'static str, usize>,
}

impl Harvest {
    pub fn skip(&mut self, reason: &'static str, count: usize) {
        if count > 0 {
            *self.skipped.entry(reason).or_default() += count;
        }
    }
}

/// What all the functions of one view share.
struct Reading<'a> {
    view: &'a View,
    exclusions: Exclusions,
    /// By callee.
    calls: HashMap<&'a str, Vec<Call>>,
}

/// A definition as one view sees it. One text can be compiled as several functions: in different views, or in a file
/// that is included twice.
struct Version<'a> {
    reading: &'a Reading<'a>,
    tree: &'a Tree,
}

/// The mutants of the file that has these views.
pub fn generate(views: &[View], request: &GenerationRequest) -> Harvest {
    let readings: Vec<Reading> = views
        .iter()
        .map(|view| Reading { view, exclusions: Exclusions::find(&view.text), calls: calls::find(view, request) })
        .collect();
    let definitions = wanted_definitions(&readings, request);
    let harvests: Vec<Harvest> =
        definitions.into_par_iter().map(|(_, versions)| harvest_versions(&versions, request)).collect();

    let mut whole = Harvest::default();
    for harvest in harvests {
        whole.mutants.extend(harvest.mutants);
        for (reason, count) in harvest.skipped {
            whole.skip(reason, count);
        }
    }
    make_ids_distinct(&mut whole.mutants);
    whole
}

/// The versions of each definition, by the place of its body.
fn wanted_definitions<'a>(readings: &'a [Reading], request: &GenerationRequest) -> BTreeMap<Span, Vec<Version<'a>>> {
    let mut definitions: BTreeMap<Span, Vec<Version>> = BTreeMap::new();
    for reading in readings {
        for tree in &reading.view.trees {
            if (request.wants)(&tree.name) {
                definitions.entry(tree[Tree::ROOT].span).or_default().push(Version { reading, tree });
            }
        }
    }
    definitions
}

/// The mutants of all the versions of one definition. Those that are left out are counted for the first only.
fn harvest_versions(versions: &[Version], request: &GenerationRequest) -> Harvest {
    if !versions[0].tree.is_cpp() {
        return merge_versions(versions, request, request.has_unseen_views);
    }
    // Building a mutant of C++ alone is so slow that hosts which name no type are worth trying.
    let harvest = merge_versions(versions, request, false);
    let is_placed = harvest.mutants.iter().all(|generated| generated.placement.is_some());
    if is_placed || versions.len() == 1 { harvest } else { merge_versions(versions, request, true) }
}

fn merge_versions(versions: &[Version], request: &GenerationRequest, types_may_differ: bool) -> Harvest {
    let harvest_of =
        |index: usize| definition::harvest(&versions[index], &versions[..index], request, types_may_differ);
    let texts: Vec<&Text> = versions.iter().map(|version| &version.reading.view.text).collect();
    let mut harvest = harvest_of(0);
    for index in 1..versions.len() {
        merge(&mut harvest.mutants, &texts[..index], harvest_of(index).mutants, texts[index]);
    }
    harvest.mutants.sort_by_cached_key(Generated::focus);
    harvest
}

/// Twin definitions under `#if` and `#else` would otherwise share ids.
pub fn make_ids_distinct(mutants: &mut [Generated]) {
    let mut ids = HashSet::new();
    for Generated { mutant, .. } in mutants {
        while !ids.insert(mutant.id) {
            mutant.id = MutantId::from_hash(&blake3::hash(&mutant.id.0.to_le_bytes()));
        }
    }
}

/// Adds the mutants of another version, which `other_text` has, to those of the versions that `texts` have.
///
/// The schema is one text for all versions, so a mutant stays in it only if every version that compiles its code
/// would place it alike.
fn merge(mutants: &mut Vec<Generated>, texts: &[&Text], others: Vec<Generated>, other_text: &Text) {
    let positions: HashMap<Change, usize> =
        others.iter().enumerate().map(|(position, other)| (other.change(), position)).collect();
    let mut unmatched: Vec<Option<Generated>> = others.into_iter().map(Some).collect();
    for generated in mutants.iter_mut() {
        let twin = positions.get(&generated.change()).and_then(|position| unmatched[*position].take());
        let versions_differ = match twin {
            Some(twin) => twin.placement != generated.placement,
            None => other_text.is_active(generated.focus()),
        };
        if versions_differ {
            generated.placement = None;
        }
    }
    for mut other in unmatched.into_iter().flatten() {
        if texts.iter().any(|text| text.is_active(other.focus())) {
            other.placement = None;
        }
        mutants.push(other);
    }
}

/// What makes the mutants of two versions the same one.
#[derive(PartialEq, Eq, Hash)]
struct Change {
    operator: Arc<str>,
    edit: Edit,
    /// The place of the call that switches it on.
    call: Option<Span>,
}

impl Generated {
    fn change(&self) -> Change {
        let Mutant { operator, edit, support, .. } = &self.mutant;
        Change { operator: operator.clone(), edit: edit.clone(), call: support.first().map(|call| call.span) }
    }

    /// The offset at which the mutant differs from the original.
    fn focus(&self) -> u32 {
        focus(&self.mutant.source, &self.mutant.edit)
    }
}
