//! Applies operators and filters to every view of one source file.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use rayon::prelude::*;

use super::constants::Constants;
use super::filters::comments::Exclusions;
use super::filters::{Candidate, FILTERS};
use super::operators::choice::Choice;
use super::operators::connection::{self, Connections};
use super::operators::{Mutation, Operator, Pools, Reach, Site, typing};
use super::parse::View;
use super::schema::host::{Host, Hosts, Placement};
use super::text::Text;
use super::tree::{Kind, NodeId, Place, Tree};
use sievert_model::mutant::{Edit, Mutant, MutantId, focus};
use sievert_model::options::Recipe;
use sievert_model::source::Span;

pub struct Request<'a> {
    pub choices: &'a [Choice],
    pub recipe: &'a Recipe,
    pub connections: &'a Connections,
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

impl Harvest {
    fn skip(&mut self, reason: &'static str, count: usize) {
        if count > 0 {
            *self.skipped.entry(reason).or_default() += count;
        }
    }
}

/// What all the functions of one view share.
struct Reading<'a> {
    view: &'a View,
    text: &'a Text,
    exclusions: Exclusions,
    /// By callee.
    calls: HashMap<&'a str, Vec<Call>>,
}

/// A call that switches on the mutants of its callee.
struct Call {
    /// The same whatever else is edited: the caller, and which of its calls to that function this is.
    name: String,
    support: Vec<Edit>,
    host: Option<Host>,
}

/// A valid mutation.
struct Proposal {
    /// The node that the operator looked at.
    site: NodeId,
    mutation: Mutation,
    /// The node at which its change of type ends.
    settled: NodeId,
}

pub fn generate(views: &[View], request: &Request) -> Harvest {
    let readings: Vec<Reading> = views
        .iter()
        .map(|view| Reading {
            view,
            text: &view.text,
            exclusions: Exclusions::find(&view.text),
            calls: calls(view, request),
        })
        .collect();
    // One text can be compiled as several functions: in different views, or in a file that is included twice.
    let mut definitions: BTreeMap<Span, Vec<(&Reading, &Tree)>> = BTreeMap::new();
    let functions = &request.recipe.function;
    for (view, reading) in views.iter().zip(&readings) {
        let is_wanted = |tree: &&Tree| functions.is_empty() || functions.iter().any(|name| **name == *tree.name);
        for tree in view.trees.iter().filter(is_wanted) {
            definitions.entry(tree[Tree::ROOT].span).or_default().push((reading, tree));
        }
    }
    let merged = |readings: Vec<(&Reading, &Tree)>| {
        let mut harvest = definition(readings[0].0, readings[0].1, request);
        for (index, (reading, tree)) in readings.iter().enumerate().skip(1) {
            let earlier: Vec<&Text> = readings[..index].iter().map(|(reading, _)| reading.text).collect();
            merge(&mut harvest.mutants, &earlier, definition(reading, tree, request).mutants, reading.text);
        }
        harvest.mutants.sort_by_cached_key(|generated| focus(&generated.mutant.source, &generated.mutant.edit));
        harvest
    };
    let (mut harvest, mut ids) = (Harvest::default(), HashSet::new());
    for Harvest { mut mutants, skipped } in definitions.into_par_iter().map(|(_, all)| merged(all)).collect::<Vec<_>>()
    {
        for generated in &mut mutants {
            // Twin definitions under `#if` and `#else` would otherwise share ids.
            while !ids.insert(generated.mutant.id) {
                generated.mutant.id = MutantId::from_hash(&blake3::hash(&generated.mutant.id.0.to_le_bytes()));
            }
        }
        harvest.mutants.append(&mut mutants);
        skipped.into_iter().for_each(|(reason, count)| harvest.skip(reason, count));
    }
    harvest
}

/// Adds another reading's mutants. The schema is one text for all readings, so a mutant stays in it only if every
/// reading that compiles its code would place it alike.
fn merge(mutants: &mut Vec<Generated>, texts: &[&Text], others: Vec<Generated>, other_text: &Text) {
    let key = |Generated { mutant, .. }: &Generated| {
        (mutant.operator.clone(), mutant.edit.clone(), mutant.support.first().map(|call| call.span))
    };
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

/// The chosen calls from one function of the view to another.
fn calls<'a>(view: &'a View, request: &Request) -> HashMap<&'a str, Vec<Call>> {
    let mut calls: HashMap<&str, Vec<Call>> = HashMap::new();
    if !request.choices.iter().any(|choice| matches!(choice.operator.reach, Reach::Callee | Reach::CalleeTrap)) {
        return calls;
    }
    let (text, mut seen) = (&view.text, HashSet::new());
    let declaration = connection::declaration(text);
    for tree in &view.trees {
        let (hosts, pools) = (Hosts::new(text, tree, request.has_unseen_views), Pools::new(text, tree));
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for site in tree.ids().map(|id| Site { text, tree, pools: &pools, id }) {
            let is_chosen = |callee: &&str| **callee != *tree.name && request.connections.has(&tree.name, Some(callee));
            let Some(callee) = connection::callee(tree, site.id).filter(is_chosen) else { continue };
            let mutation = connection::announced(site);
            let is_new = |edit: &Edit| !tree.is_constant(site.id) && seen.insert(edit.span);
            let Some(edit) = mutation.edit.clone().filter(is_new) else { continue };
            let count = counts.entry(callee).and_modify(|count| *count += 1).or_default();
            calls.entry(callee).or_default().push(Call {
                name: format!("{} {count}", tree.name),
                support: vec![edit, declaration.clone()],
                host: hosts.place(&mutation, site.id).map(|placement| placement.host),
            });
        }
    }
    calls
}

fn definition(reading: &Reading, tree: &Tree, request: &Request) -> Harvest {
    let text = reading.text;
    let (hosts, pools) = (Hosts::new(text, tree, request.has_unseen_views), Pools::new(text, tree));
    let (root, expansions) = (Site { text, tree, pools: &pools, id: Tree::ROOT }, expansions(tree));
    let constants = Constants::new(text, tree);
    // A schema relies on the tree, which is not quite that of the compiled function.
    let is_in_doubt = reading.view.dispute_at(tree.span).is_some();
    // A mutant of a callee is written with a guard around the change that was proposed.
    let place = |proposed: &Mutation, written: &Mutation, settled| {
        if is_in_doubt {
            return None;
        }
        let keeps_value = proposed.edit.as_ref().is_some_and(|edit| constants.keeps_value(proposed.node, edit));
        Some(Placement { keeps_value, ..hosts.place(written, settled)? })
    };
    let mut harvest = Harvest::default();
    for choice in request.choices {
        let (operator, name) = (choice.operator, Arc::<str>::from(choice.operator.name));
        let calls: Vec<Option<&Call>> = match operator.reach {
            Reach::Always | Reach::Call => vec![None],
            _ => reading.calls.get(&*tree.name).into_iter().flatten().map(Some).collect(),
        };
        if calls.is_empty() {
            continue;
        }
        let percent = |mutation: &Mutation| if mutation.is_local { choice.local_percent } else { choice.percent };
        let mut proposals = proposals(root, operator, request.connections, &expansions);
        proposals.retain(|proposal| percent(&proposal.mutation) > 0.0);
        for at_site in proposals.chunk_by(|a, b| a.site == b.site) {
            let mut drawn = Vec::new();
            for proposal in at_site {
                let (edit, placement) = match admit(root, reading, choice, proposal) {
                    Ok((edit, mutation, settled)) => (edit, place(&proposal.mutation, &mutation, settled)),
                    Err(reason) => {
                        harvest.skip(reason, calls.len());
                        continue;
                    }
                };
                let share = percent(&proposal.mutation) / 100.0 * request.recipe.percent.unwrap_or(100.0) / 100.0;
                let identity = identity(text, tree, operator.name, &edit);
                for call in &calls {
                    let suffix = call.map_or("", |call| &call.name).as_bytes();
                    let id = MutantId::from_hash(&identity.clone().update(suffix).finalize());
                    let lot = lot(id, request.recipe.seed.unwrap_or(0));
                    if lot >= share {
                        harvest.skip("not in the sample", 1);
                        continue;
                    }
                    let mutant = Mutant {
                        id,
                        operator: name.clone(),
                        source: text.source.clone(),
                        function: tree.name.clone(),
                        edit: edit.clone(),
                        support: call.map(|call| call.support.clone()).unwrap_or_default(),
                        is_local: proposal.mutation.is_local,
                    };
                    let placement = placement.clone().and_then(|placement| match call {
                        Some(call) => Some(Placement { companion: Some(call.host.clone()?), ..placement }),
                        None => Some(placement),
                    });
                    drawn.push((lot, Generated { mutant, placement }));
                }
            }
            // The lowest lots stay, so raising the cap or the percentage only adds mutants.
            if let Some(most) = request.recipe.max_per_site.filter(|most| drawn.len() > *most) {
                drawn.sort_by(|a, b| a.0.total_cmp(&b.0));
                harvest.skip("not in the sample", drawn.drain(most..).len());
            }
            harvest.mutants.extend(drawn.into_iter().map(|(_, generated)| generated));
        }
    }
    harvest
}

/// A number from 0 up to 1 that depends only on the mutant and the seed, so a larger sample contains a smaller one.
pub fn lot(id: MutantId, seed: u64) -> f64 {
    let hash = blake3::hash([id.0.to_le_bytes(), seed.to_le_bytes()].as_flattened());
    MutantId::from_hash(&hash).0 as f64 / (1u64 << 48) as f64
}

/// The proposal as it is to be written, or the reason for leaving it out.
fn admit(
    root: Site,
    reading: &Reading,
    choice: &Choice,
    Proposal { mutation, settled, .. }: &Proposal,
) -> Result<(Edit, Mutation, NodeId), &'static str> {
    let site = root.at(mutation.node);
    let edit = mutation.edit.as_ref().ok_or("macro body")?;
    if site.tree.is_constant(site.id) {
        return Err("constant expression");
    }
    if reading.view.dispute_at(edit.span).is_some() {
        return Err("disputed #if");
    }
    if reading.exclusions.excludes(site.tree, site.text.source.line(focus(&site.text.source, edit))) {
        return Err("skip comment");
    }
    let candidate = Candidate { site, operator: choice.operator, mutation };
    if let Some(filter) = FILTERS.iter().find(|filter| choice.filtered && (filter.drops)(candidate)) {
        return Err(filter.name);
    }
    if choice.operator.reach != Reach::Callee {
        return Ok((edit.clone(), mutation.clone(), *settled));
    }
    let guarded = connection::guarded(site, mutation, *settled).ok_or("macro body")?;
    let settled = guarded.node;
    Ok((guarded.edit.clone().ok_or("macro body")?, guarded, settled))
}

type Shape = (Span, Discriminant<Kind>);

fn shape(tree: &Tree, id: NodeId) -> Shape {
    (tree[id].span, discriminant(&tree[id].kind))
}

/// The evaluated nodes that each part of a macro's argument expands to.
fn expansions(tree: &Tree) -> HashMap<Shape, Vec<NodeId>> {
    let mut expansions: HashMap<Shape, Vec<NodeId>> = HashMap::new();
    for id in tree.ids().filter(|id| tree[*id].place == Place::Argument && !tree.is_constant(*id)) {
        expansions.entry(shape(tree, id)).or_default().push(id);
    }
    expansions
}

/// One operator's valid mutations, in the order of their sites.
fn proposals(
    root: Site,
    operator: &Operator,
    connections: &Connections,
    expansions: &HashMap<Shape, Vec<NodeId>>,
) -> Vec<Proposal> {
    let tree = root.tree;
    let is_chosen =
        |id: &NodeId| operator.reach != Reach::Call || connections.has(&tree.name, connection::callee(tree, *id));
    let (mut valid, mut mutations) = (Vec::new(), Vec::new());
    for site in tree.ids().filter(is_chosen) {
        operator.mutate(root.at(site), &mut mutations);
        valid.extend(mutations.drain(..).filter_map(|mutation| {
            let settled =
                mutation.ty.as_ref().map_or(Some(mutation.node), |ty| typing::settle(tree, mutation.node, ty))?;
            Some(Proposal { site, mutation, settled })
        }));
    }

    // A macro's argument is one text however often it is expanded, so an edit must be valid in every expansion.
    let in_argument = |mutation: &Mutation| tree[mutation.node].place == Place::Argument;
    let mut proposers: HashMap<Edit, Vec<NodeId>> = HashMap::new();
    for Proposal { mutation, .. } in valid.iter().filter(|proposal| in_argument(&proposal.mutation)) {
        mutation.edit.iter().for_each(|edit| proposers.entry(edit.clone()).or_default().push(mutation.node));
    }
    valid.retain(|Proposal { mutation, .. }| {
        let Some(edit) = mutation.edit.as_ref().filter(|_| in_argument(mutation)) else { return true };
        // The first evaluated expansion stands for them all.
        let nodes = &proposers[edit];
        let first = nodes.iter().find(|id| !tree.is_constant(**id)).unwrap_or(&nodes[0]);
        let mut evaluated = expansions.get(&shape(tree, mutation.node)).into_iter().flatten();
        *first == mutation.node && evaluated.all(|id| nodes.contains(id))
    });
    valid
}

/// Counting tokens, and leaving out white space, keeps a mutant's id when the file is only reformatted.
fn identity(text: &Text, tree: &Tree, operator: &str, edit: &Edit) -> blake3::Hasher {
    let place = text.ordinal(edit.span.start).saturating_sub(text.ordinal(tree.span.start));
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{}\0{}\0{operator}\0{place}\0", text.source.path, tree.name).as_bytes());
    let code = text.code(edit.span).iter().flat_map(|token| text.slice(token.span)).chain(b"\0").chain(&edit.text);
    hasher.update(&code.copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<u8>>());
    hasher
}
