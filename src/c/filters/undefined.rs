//! Mutants whose behaviour is plainly undefined, so that their verdict would depend on the compiler's mood.

use std::sync::Arc;

use super::Candidate;
use crate::c::operators::Site;
use crate::c::symbol::Family;
use crate::c::tree::{Kind, Literal, NodeId, Tree};
use crate::c::types::Type;

pub fn is_undefined(candidate: Candidate) -> bool {
    let site = candidate.site;
    if candidate.is("SSDL") {
        return loses_return_value(site) || leaves_variable_unset(site);
    }
    let divides_by_zero =
        |right| site.tree.integer(right) == Some(0) && candidate.mutation.symbol.is_some_and(|new| new.divides());
    match site.tree.binary(site.id) {
        Some((_, _, right)) => divides_by_zero(right),
        None => candidate.is("CTWD") && candidate.mutation.step < 0 && steps_out_of_range(site),
    }
}

/// A divisor of 1 made 0, or a shift count or array index of 0 made -1.
fn steps_out_of_range(site: Site) -> bool {
    let Some((parent, 1)) = site.tree.slot(site.tree.with_parentheses(site.id)) else { return false };
    match (&site.tree[parent].kind, site.literal()) {
        (Kind::Binary(binary), Some(Literal::Integer(1))) => binary.divides() && site.tree[parent].ty.is_integer(),
        (Kind::Binary(binary), Some(Literal::Integer(0))) => binary.family == Family::Shift,
        (Kind::Index, Some(Literal::Integer(0))) => {
            matches!(site.tree[site.tree[parent].children[0]].ty, Type::Array(_))
        }
        _ => false,
    }
}

/// Without this `return`, control would run off the end of a function that has a value.
fn loses_return_value(Site { tree, id, .. }: Site) -> bool {
    let is_followed = |id: NodeId| match tree.slot(id) {
        Some((parent, index)) => {
            tree[parent].is_loop() || tree[parent].kind == Kind::Block && index + 1 < tree[parent].children.len()
        }
        None => false,
    };
    tree[id].kind == Kind::Return
        && tree.returns != Type::Void
        && &*tree.name != "main"
        && !tree.upwards(id).any(is_followed)
}

/// It assigns to a local that has no initialiser and that nothing before it, on every path, can have set.
fn leaves_variable_unset(site: Site) -> bool {
    let tree = site.tree;
    let assignment =
        site.child(0).filter(|_| site.node().kind == Kind::ExpressionStatement).and_then(|child| tree.binary(child.id));
    let Some((target, binary, _)) = assignment else { return false };
    let Kind::Variable(variable) = &tree[target].kind else { return false };
    let is_same = |id: NodeId| matches!(&tree[id].kind, Kind::Variable(other) if Arc::ptr_eq(variable, other));
    let mut earlier = tree.ids().take_while(|id| *id < site.id).filter(|id| is_same(*id));
    binary.family == Family::Equals
        && !variable.initialised
        && earlier.all(|mention| in_other_branch(tree, mention, site.id))
}

fn in_other_branch(tree: &Tree, a: NodeId, b: NodeId) -> bool {
    let fork = tree.upwards(a).find(|outer| tree.encloses(*outer, b));
    fork.is_some_and(|fork| tree[fork].kind == Kind::If && !tree.encloses(tree[fork].children[0], a))
}
