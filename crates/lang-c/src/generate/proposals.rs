//! Asks an operator for its mutations of one function, and keeps those that are valid C.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};

use sievert_model::mutant::Edit;
use sievert_model::source::Span;

use crate::operators::connection::{self, Connections};
use crate::operators::{Mutation, Operator, Reach, Site, typing};
use crate::tree::{Kind, NodeId, Place, Tree};

/// A valid mutation.
pub(super) struct Proposal {
    /// The node that the operator looked at.
    pub site: NodeId,
    pub mutation: Mutation,
    /// The node at which its change of type ends.
    pub settled: NodeId,
}

/// It is the same for the nodes that one part of a macro's argument expands to.
type Shape = (Span, Discriminant<Kind>);

fn shape(tree: &Tree, id: NodeId) -> Shape {
    (tree[id].span, discriminant(&tree[id].kind))
}

pub(super) struct Proposer<'a> {
    root: Site<'a>,
    connections: &'a Connections,
    /// The evaluated nodes that each part of a macro's argument expands to.
    expansions: HashMap<Shape, Vec<NodeId>>,
}

impl<'a> Proposer<'a> {
    pub fn new(root: Site<'a>, connections: &'a Connections) -> Self {
        let tree = root.tree;
        let mut expansions: HashMap<Shape, Vec<NodeId>> = HashMap::new();
        for id in tree.ids().filter(|id| tree[*id].place == Place::Argument && !tree.is_constant(*id)) {
            expansions.entry(shape(tree, id)).or_default().push(id);
        }
        Self { root, connections, expansions }
    }

    /// One operator's valid mutations, in the order of their sites.
    pub fn proposals(&self, operator: &Operator) -> Vec<Proposal> {
        let tree = self.root.tree;
        let mut proposals = Vec::new();
        let mut mutations = Vec::new();
        for site in tree.ids() {
            if operator.reach == Reach::Call && !self.connections.has(&tree.name, connection::callee(tree, site)) {
                continue;
            }
            operator.mutate(self.root.at(site), &mut mutations);
            for mutation in mutations.drain(..) {
                let settled = match &mutation.ty {
                    // In C++, only a condition may change its type.
                    Some(new_type) if !tree.is_cpp() => typing::settle(tree, mutation.node, new_type),
                    _ => Some(mutation.node),
                };
                if let Some(settled) = settled {
                    proposals.push(Proposal { site, mutation, settled });
                }
            }
        }
        self.merge_expansions(&mut proposals);
        proposals
    }

    /// A macro's argument is one text however often it is expanded. So an edit to it stays only if it is valid in
    /// every expansion, and then the first evaluated expansion stands for them all.
    fn merge_expansions(&self, proposals: &mut Vec<Proposal>) {
        let tree = self.root.tree;
        let mut valid_at: HashMap<Edit, Vec<NodeId>> = HashMap::new();
        for Proposal { mutation, .. } in proposals.iter() {
            if let Some(edit) = edit_to_argument(tree, mutation) {
                valid_at.entry(edit.clone()).or_default().push(mutation.node);
            }
        }
        proposals.retain(|Proposal { mutation, .. }| {
            let Some(edit) = edit_to_argument(tree, mutation) else { return true };
            let nodes = &valid_at[edit];
            let first = nodes.iter().find(|id| !tree.is_constant(**id)).unwrap_or(&nodes[0]);
            let mut evaluated = self.expansions.get(&shape(tree, mutation.node)).into_iter().flatten();
            *first == mutation.node && evaluated.all(|id| nodes.contains(id))
        });
    }
}

/// The mutation's edit, if it lies in a macro's argument.
fn edit_to_argument<'m>(tree: &Tree, mutation: &'m Mutation) -> Option<&'m Edit> {
    if tree[mutation.node].place == Place::Argument { mutation.edit.as_ref() } else { None }
}
