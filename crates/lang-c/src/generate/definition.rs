//! Makes the mutants of one definition as one view sees it: it filters the proposals, samples them and places them.

use std::sync::Arc;

use sievert_model::mutant::{Edit, Mutant, MutantId, focus};

use super::calls::Call;
use super::proposals::{Proposal, Proposer};
use super::{Generated, GenerationRequest, Harvest, Reading, Version};
use crate::constants::Constants;
use crate::filters::{Candidate, FILTERS};
use crate::operators::choice::Choice;
use crate::operators::{Mutation, Pools, Reach, Site, connection};
use crate::schema::Placer;
use crate::schema::host::Placement;
use crate::text::Text;
use crate::tree::Tree;

const IN_MACRO_BODY: &str = "macro body";
const NOT_IN_SAMPLE: &str = "not in the sample";

/// `earlier` are the versions of the same definition whose mutants these will be merged into.
pub(super) fn harvest(
    version: &Version,
    earlier: &[Version],
    request: &GenerationRequest,
    types_may_differ: bool,
) -> Harvest {
    let Version { reading, tree } = *version;
    let text = &reading.view.text;
    let pools = Pools::new(text, tree);
    let root = Site { text, tree, pools: &pools, id: Tree::ROOT };
    let mut generator = Generator {
        request,
        reading,
        earlier,
        root,
        proposer: Proposer::new(root, request.connections),
        placer: Placer::new(text, tree, types_may_differ),
        constants: Constants::new(text, tree),
        harvest: Harvest::default(),
    };
    for choice in if tree.is_cpp() { request.choices_in_cpp } else { request.choices } {
        generator.apply(choice);
    }
    generator.harvest
}

struct Generator<'a> {
    request: &'a GenerationRequest<'a>,
    reading: &'a Reading<'a>,
    earlier: &'a [Version<'a>],
    root: Site<'a>,
    proposer: Proposer<'a>,
    placer: Placer<'a>,
    constants: Constants<'a>,
    harvest: Harvest,
}

/// One chosen operator, as it is applied to the definition.
struct Pass<'a> {
    choice: &'a Choice,
    name: Arc<str>,
    /// Each proposal gives one mutant for each of these. A lone `None` is a mutant that no call has to switch on.
    calls: Vec<Option<&'a Call>>,
}

impl Pass<'_> {
    /// The percentage of such mutations that the user asked for.
    fn percent(&self, mutation: &Mutation) -> f64 {
        if mutation.is_local { self.choice.local_percent } else { self.choice.percent }
    }
}

/// A proposal that no filter has dropped, as it is to be written.
struct Admitted {
    edit: Edit,
    placement: Option<Placement>,
}

/// A mutant that is in the sample, unless its site has too many with lower lots.
struct Drawn {
    lot: f64,
    generated: Generated,
}

impl<'a> Generator<'a> {
    fn apply(&mut self, choice: &'a Choice) {
        let calls: Vec<Option<&Call>> = match choice.operator.reach {
            Reach::Always | Reach::Call => vec![None],
            _ => self.reading.calls.get(&*self.root.tree.name).into_iter().flatten().map(Some).collect(),
        };
        if calls.is_empty() {
            return;
        }
        let pass = Pass { choice, name: choice.operator.name.into(), calls };
        let mut proposals = self.proposer.proposals(choice.operator);
        proposals.retain(|proposal| pass.percent(&proposal.mutation) > 0.0);
        for at_site in proposals.chunk_by(|a, b| a.site == b.site) {
            let mut drawn = Vec::new();
            for proposal in at_site {
                match self.admit(choice, proposal) {
                    Ok(admitted) => self.draw(&pass, &proposal.mutation, &admitted, &mut drawn),
                    Err(reason) => self.harvest.skip(reason, pass.calls.len()),
                }
            }
            self.keep_lowest(drawn);
        }
    }

    /// The error is the reason for leaving the proposal out.
    fn admit(&self, choice: &Choice, proposal: &Proposal) -> Result<Admitted, &'static str> {
        let Proposal { mutation, settled, .. } = proposal;
        let site = self.root.at(mutation.node);
        let source = &site.text.source;
        let edit = mutation.edit.as_ref().ok_or(IN_MACRO_BODY)?;
        if site.tree.is_constant(site.id) {
            return Err("constant expression");
        }
        if self.reading.view.dispute_at(edit.span).is_some() {
            return Err("disputed #if");
        }
        if self.reading.exclusions.excludes(site.tree, source.line(focus(source, edit))) {
            return Err("skip comment");
        }
        let candidate = Candidate { site, operator: choice.operator, mutation };
        if choice.filtered
            && let Some(filter) = FILTERS.iter().find(|filter| (filter.drops)(candidate))
        {
            return Err(filter.name);
        }

        let mut admitted = if choice.operator.reach == Reach::Callee {
            // A mutant of a callee is written with a guard around the change that was proposed.
            let guarded = connection::guarded(site, mutation, *settled).ok_or(IN_MACRO_BODY)?;
            let placement = self.placer.place(&guarded, guarded.node);
            Admitted { edit: guarded.edit.ok_or(IN_MACRO_BODY)?, placement }
        } else {
            Admitted { edit: edit.clone(), placement: self.placer.place(mutation, *settled) }
        };
        // A schema relies on the tree, which after a dispute is not quite that of the compiled function.
        if self.reading.view.dispute_at(site.tree.span).is_some() {
            admitted.placement = None;
        }
        if let Some(placement) = &mut admitted.placement {
            placement.keeps_value = self.constants.keeps_value(mutation.node, edit);
        }
        Ok(admitted)
    }

    /// Adds to `drawn` those mutants of an admitted mutation whose lots fall within the wanted share.
    fn draw(&mut self, pass: &Pass, mutation: &Mutation, admitted: &Admitted, drawn: &mut Vec<Drawn>) {
        let recipe = self.request.recipe;
        let share = pass.percent(mutation) / 100.0 * recipe.percent.unwrap_or(100.0) / 100.0;
        let own_identity = identity(self.root.text, self.root.tree, &pass.name, &admitted.edit);
        let first_identity = self.identity_in_earlier_version(&pass.name, &admitted.edit);
        for call in &pass.calls {
            let call_name = call.map_or("", |call| &call.name);
            let id_of =
                |start: &blake3::Hasher| MutantId::from_hash(&start.clone().update(call_name.as_bytes()).finalize());
            let id = id_of(&own_identity);
            let lot = first_identity.as_ref().map_or(id, id_of).lot(recipe.seed.unwrap_or(0));
            if lot >= share {
                self.harvest.skip(NOT_IN_SAMPLE, 1);
                continue;
            }
            let mutant = Mutant {
                id,
                operator: pass.name.clone(),
                source: self.root.text.source.clone(),
                function: self.root.tree.name.clone(),
                edit: admitted.edit.clone(),
                support: call.map(|call| call.support.clone()).unwrap_or_default(),
                in_second_half: mutation.is_local,
            };
            let placement = match call {
                Some(call) => admitted.placement_with(call),
                None => admitted.placement.clone(),
            };
            drawn.push(Drawn { lot, generated: Generated { mutant, placement } });
        }
    }

    /// Keeps the mutants of one site, up to the user's cap. The lowest lots stay, so raising the cap or the percentage
    /// only adds mutants.
    fn keep_lowest(&mut self, mut drawn: Vec<Drawn>) {
        if let Some(most) = self.request.recipe.max_per_site
            && drawn.len() > most
        {
            self.harvest.skip(NOT_IN_SAMPLE, drawn.len() - most);
            drawn.sort_by(|a, b| a.lot.total_cmp(&b.lot));
            drawn.truncate(most);
        }
        self.harvest.mutants.extend(drawn.into_iter().map(|drawn| drawn.generated));
    }

    /// A macro may give each version another name, and so other ids. They must still draw the same sample, which the
    /// first version that compiles the edit decides.
    fn identity_in_earlier_version(&self, operator: &str, edit: &Edit) -> Option<blake3::Hasher> {
        let place = focus(&self.root.text.source, edit);
        let first = self.earlier.iter().find(|version| version.reading.view.text.is_active(place))?;
        Some(identity(&first.reading.view.text, first.tree, operator, edit))
    }
}

/// The start of the hash that is a mutant's id. Counting tokens, and leaving out white space, keeps the id when
/// the file is only reformatted.
fn identity(text: &Text, tree: &Tree, operator: &str, edit: &Edit) -> blake3::Hasher {
    let tokens_before = text.ordinal(edit.span.start).saturating_sub(text.ordinal(tree.span.start));
    let mut change: Vec<u8> = text.words(edit.span).flatten().copied().collect();
    change.push(0);
    change.extend(&edit.text);
    change.retain(|byte| !byte.is_ascii_whitespace());

    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{}\0{}\0{operator}\0{tokens_before}\0", text.source.path, tree.name).as_bytes());
    hasher.update(&change);
    if let Some(function) = &tree.cpp {
        hasher.update(b"\0").update(function.signature.as_bytes());
    }
    hasher
}

impl Admitted {
    /// A mutant that a call switches on fits in the schema only if that call does too.
    fn placement_with(&self, call: &Call) -> Option<Placement> {
        let companion = call.host.clone()?;
        Some(Placement { companion: Some(companion), ..self.placement.clone()? })
    }
}
