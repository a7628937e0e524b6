//! Mutants whose behaviour is plainly undefined, so that their verdict would depend on the compiler and its flags.

use std::sync::Arc;

use super::Candidate;
use crate::operators::Site;
use crate::symbol::Family;
use crate::tree::{Kind, Literal, NodeId, Tree};
use crate::types::Type;

pub fn is_undefined(candidate: Candidate) -> bool {
    let site = candidate.site;
    if candidate.is_by("SSDL") {
        return (!site.tree.is_cpp() && loses_return_value(site)) || leaves_variable_unset(site);
    }
    if candidate.is_by("CTWD") {
        return candidate.mutation.step < 0 && is_lowest_valid_operand(site);
    }
    divides_by_zero(candidate)
}

fn divides_by_zero(candidate: Candidate) -> bool {
    let tree = candidate.site.tree;
    let Some((_, _, right)) = tree.binary(candidate.site.id) else { return false };
    tree.integer(right) == Some(0) && candidate.mutation.symbol.is_some_and(|new| new.divides())
}

/// Whether the literal is a divisor of 1, or a shift count or array index of 0.
fn is_lowest_valid_operand(site: Site) -> bool {
    let tree = site.tree;
    let Some((parent, index)) = tree.slot(tree.with_parentheses(site.id)) else { return false };
    let is_right_operand = index == 1;
    if !is_right_operand {
        return false;
    }
    let parent = &tree[parent];
    match (&parent.kind, site.literal()) {
        (Kind::Binary(binary), Some(Literal::Integer(1))) => binary.divides() && parent.ty.is_integer(),
        (Kind::Binary(binary), Some(Literal::Integer(0))) => binary.family == Family::Shift,
        // A pointer may point into the middle of an array, so that -1 is a valid index for it.
        (Kind::Index, Some(Literal::Integer(0))) => matches!(tree[parent.children[0]].ty, Type::Array(_)),
        _ => false,
    }
}

/// Whether it is a `return` without which control would run off the end of a function that has a value.
fn loses_return_value(site: Site) -> bool {
    let tree = site.tree;
    // Running off the end of `main` returns 0.
    let needs_value = tree.returns != Type::Void && &*tree.name != "main";
    site.node().kind == Kind::Return && needs_value && !tree.upwards(site.id).any(|id| is_followed(tree, id))
}

/// Whether more code of its parent runs after this statement: the next in its block, or its loop's next turn.
fn is_followed(tree: &Tree, id: NodeId) -> bool {
    let Some((parent, index)) = tree.slot(id) else { return false };
    let parent = &tree[parent];
    parent.is_loop() || (parent.kind == Kind::Block && index + 1 < parent.children.len())
}

/// Whether the statement assigns to a local that has no initialiser, and that nothing before it can have set.
fn leaves_variable_unset(site: Site) -> bool {
    let tree = site.tree;
    if site.node().kind != Kind::ExpressionStatement {
        return false;
    }
    let Some(expression) = site.child(0) else { return false };
    let Some((target, binary, _)) = tree.binary(expression.id) else { return false };
    let Kind::Variable(variable) = &tree[target].kind else { return false };
    if binary.family != Family::Equals || variable.initialised {
        return false;
    }
    let is_mention = |id: &NodeId| matches!(&tree[*id].kind, Kind::Variable(named) if Arc::ptr_eq(variable, named));
    let mut earlier_mentions = tree.ids().take_while(|id| *id < site.id).filter(is_mention);
    earlier_mentions.all(|mention| are_in_different_branches(tree, mention, site.id))
}

/// Whether `earlier` lies in the first branch of an `if`, and `later` in its `else`.
fn are_in_different_branches(tree: &Tree, earlier: NodeId, later: NodeId) -> bool {
    let Some(fork) = tree.upwards(earlier).find(|outer| tree.encloses(*outer, later)) else { return false };
    if tree[fork].kind != Kind::If {
        return false;
    }
    let condition = tree[fork].children[0];
    !tree.encloses(condition, earlier)
}
