//! Applies operators and filters to every view of one source file.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::{Discriminant, discriminant};

use super::filters::comments::Exclusions;
use super::filters::{Candidate, FILTERS};
use super::operators::choice::Choice;
use super::operators::{Mutation, Site, typing};
use super::parse::View;
use super::schema::host::{Hosts, Placement};
use super::text::Text;
use super::tree::{Kind, NodeId, Place, Tree};
use crate::model::mutant::{Edit, Mutant, MutantId, focus};
use crate::model::source::Span;

pub struct Request<'a> {
    pub choices: &'a [Choice],
    /// Empty means all.
    pub functions: &'a [String],
    /// The file is also compiled in a way that no view shows, as C++ for instance.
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

pub fn generate(views: &[View], request: &Request) -> Harvest {
    // One text can be compiled as several functions: in different views, or in a file that is included twice.
    let mut definitions: BTreeMap<Span, Vec<(&Text, &Tree, &Exclusions)>> = BTreeMap::new();
    let exclusions: Vec<Exclusions> = views.iter().map(|view| Exclusions::find(&view.text)).collect();
    for (view, exclusions) in views.iter().zip(&exclusions) {
        let is_wanted =
            |tree: &&Tree| request.functions.is_empty() || request.functions.iter().any(|name| **name == *tree.name);
        for tree in view.trees.iter().filter(is_wanted) {
            definitions.entry(tree[Tree::ROOT].span).or_default().push((&view.text, tree, exclusions));
        }
    }
    let mut harvest = Harvest::default();
    let mut ids = HashSet::new();
    for readings in definitions.values() {
        let mut harvests: Vec<Harvest> =
            readings.iter().map(|(text, tree, exclusions)| definition(text, tree, exclusions, request)).collect();
        let first = harvests.remove(0);
        let mut mutants = first.mutants;
        for (index, other) in harvests.into_iter().enumerate() {
            let earlier: Vec<&Text> = readings[..=index].iter().map(|reading| reading.0).collect();
            merge(&mut mutants, &earlier, other.mutants, readings[index + 1].0);
        }
        mutants.sort_by_cached_key(|generated| focus(&generated.mutant.source, &generated.mutant.edit));
        for generated in &mut mutants {
            // Twin definitions under `#if` and `#else` would otherwise share ids.
            while !ids.insert(generated.mutant.id) {
                generated.mutant.id = MutantId::from_hash(&blake3::hash(&generated.mutant.id.0.to_le_bytes()));
            }
        }
        harvest.mutants.append(&mut mutants);
        first.skipped.into_iter().for_each(|(reason, count)| *harvest.skipped.entry(reason).or_default() += count);
    }
    harvest
}

/// Adds another reading's mutants. The schema is one text for all readings, so a mutant stays in it only if every
/// reading that compiles its code would place it alike.
fn merge(mutants: &mut Vec<Generated>, texts: &[&Text], others: Vec<Generated>, other_text: &Text) {
    let key = |generated: &Generated| (generated.mutant.operator.clone(), generated.mutant.edit.clone());
    let is_compiled = |text: &Text, generated: &Generated| text.is_active(focus(&text.source, &generated.mutant.edit));
    let positions: HashMap<_, usize> =
        others.iter().enumerate().map(|(position, other)| (key(other), position)).collect();
    let mut others: Vec<Option<Generated>> = others.into_iter().map(Some).collect();
    for generated in mutants.iter_mut() {
        let twin = positions.get(&key(generated)).and_then(|position| others[*position].take());
        if twin.map_or(is_compiled(other_text, generated), |twin| twin.placement != generated.placement) {
            generated.placement = None;
        }
    }
    for mut other in others.into_iter().flatten() {
        if texts.iter().any(|text| is_compiled(text, &other)) {
            other.placement = None;
        }
        mutants.push(other);
    }
}

fn definition(text: &Text, tree: &Tree, exclusions: &Exclusions, request: &Request) -> Harvest {
    let hosts = Hosts::new(text, tree, request.has_unseen_views);
    let mut harvest = Harvest::default();
    for choice in request.choices {
        for (mutation, settled) in proposals(text, tree, choice) {
            let candidate = Candidate {
                site: Site { text, tree, id: mutation.node },
                operator: choice.operator,
                mutation: &mutation,
            };
            let filter = || FILTERS.iter().filter(|_| choice.filtered).find(|filter| (filter.drops)(candidate));
            let reason = match &mutation.edit {
                None => "macro body",
                Some(_) if tree.is_constant(mutation.node) => "constant expression",
                Some(edit) if exclusions.excludes(tree, text.source.line(focus(&text.source, edit))) => "skip comment",
                Some(edit) => match filter() {
                    Some(filter) => filter.name,
                    None => {
                        let mutant = mutant(text, tree, choice.operator.name, edit.clone());
                        harvest.mutants.push(Generated { mutant, placement: hosts.place(&mutation, settled) });
                        continue;
                    }
                },
            };
            *harvest.skipped.entry(reason).or_default() += 1;
        }
    }
    harvest
}

/// One operator's valid mutations, each with the node at which its change of type ends.
fn proposals(text: &Text, tree: &Tree, choice: &Choice) -> Vec<(Mutation, NodeId)> {
    let mut mutations = Vec::new();
    tree.ids().for_each(|id| choice.operator.mutate(Site { text, tree, id }, &mut mutations));
    let settle = |mutation: &Mutation| {
        mutation.ty.as_ref().map_or(Some(mutation.node), |ty| typing::settle(tree, mutation.node, ty))
    };
    let mut valid: Vec<(Mutation, NodeId)> =
        mutations.into_iter().filter_map(|mutation| settle(&mutation).map(|settled| (mutation, settled))).collect();

    // A macro's argument is one text however often it is expanded, so an edit must be valid in every expansion.
    let is_argument = |mutation: &Mutation| tree[mutation.node].place == Place::Argument;
    let shape = |id: NodeId| -> (Span, Discriminant<Kind>) { (tree[id].span, discriminant(&tree[id].kind)) };
    let mut proposers: HashMap<Edit, Vec<NodeId>> = HashMap::new();
    for (mutation, _) in valid.iter().filter(|(mutation, _)| is_argument(mutation)) {
        mutation.edit.iter().for_each(|edit| proposers.entry(edit.clone()).or_default().push(mutation.node));
    }
    valid.retain(|(mutation, _)| {
        let Some(edit) = mutation.edit.as_ref().filter(|_| is_argument(mutation)) else { return true };
        let expansions =
            || tree.ids().filter(|id| tree[*id].place == Place::Argument && shape(*id) == shape(mutation.node));
        // The first evaluated expansion stands for them all.
        let nodes = &proposers[edit];
        let first = nodes.iter().find(|id| !tree.is_constant(**id)).unwrap_or(&nodes[0]);
        *first == mutation.node && expansions().all(|id| nodes.contains(&id) || tree.is_constant(id))
    });
    valid
}

fn mutant(text: &Text, tree: &Tree, operator: &str, edit: Edit) -> Mutant {
    // Counting tokens, and leaving out white space, keeps the id when the file is only reformatted.
    let place = text
        .all(Span::new(tree.span.start, edit.span.start.max(tree.span.start)))
        .iter()
        .filter(|token| token.is_code())
        .count();
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{}\0{}\0{operator}\0{place}\0", text.source.path, tree.name).as_bytes());
    let code = text.code(edit.span).iter().flat_map(|token| text.slice(token.span)).chain(b"\0").chain(&edit.text);
    hasher.update(&code.copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<u8>>());
    let id = MutantId::from_hash(&hasher.finalize());
    Mutant {
        id,
        operator: operator.into(),
        source: text.source.clone(),
        function: tree.name.clone(),
        edit,
        support: Vec::new(),
    }
}
