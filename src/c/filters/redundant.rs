//! Mutants that say nothing new: other mutants subsume them, or they plainly change nothing.

use super::Candidate;
use crate::c::operators::Site;
use crate::c::symbol::Unary;
use crate::c::tree::{Kind, Literal, NodeId, Role};
use crate::c::types::{Integer, Rank, Type};

/// The statements inside a block, branch or loop are deleted one by one instead.
pub fn deletes_compound_statement(Candidate { site, operator, .. }: Candidate) -> bool {
    let is_macro_call =
        site.text.invocation_at(site.node().span.start).is_some_and(|call| call.end + 1 >= site.node().span.end);
    let is_compound = site.node().is_loop() || matches!(site.node().kind, Kind::Block | Kind::If | Kind::Switch);
    operator.name == "SSDL" && is_compound && !is_macro_call
}

/// Of the relational replacements, a test that kills those which differ in one of `<`, `==` and `>` kills the rest.
pub fn is_subsumed(candidate: Candidate) -> bool {
    let site = candidate.site;
    if candidate.is("CTWD") {
        return is_truth_value(site) && !flips_truth(candidate);
    }
    let (Some((left, old, _)), Some(new)) = (site.tree.binary(site.id), candidate.new_operator()) else { return false };
    match (candidate.is("ORRN"), old.text) {
        (false, _) => false,
        // Pointers that are tested for equality have no useful order, and OCNG already negates a whole condition.
        (_, "==" | "!=") if site.tree[left].used_as.is_address() => {
            let whole = site.at(site.tree.with_parentheses(site.id));
            !matches!(new, "==" | "!=")
                || whole.node().role == Role::Tested
                    && whole.parent().is_some_and(|parent| parent.node().role == Role::Statement)
        }
        (_, "<") => !matches!(new, "<=" | "!="),
        (_, ">") => !matches!(new, ">=" | "!="),
        (_, "<=") => !matches!(new, "<" | "=="),
        (_, ">=") => !matches!(new, ">" | "=="),
        (_, "==") => !matches!(new, "<=" | ">="),
        _ => !matches!(new, "<" | ">"),
    }
}

fn is_truth_value(site: Site) -> bool {
    let is_named =
        site.written().is_some_and(|text| text.eq_ignore_ascii_case(b"true") || text.eq_ignore_ascii_case(b"false"));
    is_named
        || site.node().role == Role::Tested
        || matches!(site.node().used_as, Type::Integer(Integer { rank: Rank::Bool, .. }))
}

/// Keeps 0 to 1 and 1 to 0; every other number means the same as 1.
fn flips_truth(Candidate { site, mutation, .. }: Candidate) -> bool {
    matches!((site.literal(), mutation.step), (Some(Literal::Integer(0)), 1) | (Some(Literal::Integer(1)), -1))
}

pub fn has_no_effect(candidate: Candidate) -> bool {
    let (site, tree) = (candidate.site, candidate.site.tree);
    if candidate.is("SSDL") {
        return does_nothing(site) || is_last_jump(site);
    }
    let (Some((left, old, right)), Some(new)) = (tree.binary(site.id), candidate.new_operator()) else { return false };
    let is_unsigned = |id: NodeId| matches!(tree[id].ty, Type::Integer(Integer { signed: false, .. }));
    match (tree.integer(right), old.text, new) {
        (Some(0), "==", "<=") | (Some(0), "<=", "==") | (Some(0), "!=", ">") | (Some(0), ">", "!=") => {
            is_unsigned(left)
        }
        (Some(0), "+" | "-" | "<<" | ">>", "+" | "-" | "<<" | ">>") | (Some(1), "*" | "/", "*" | "/") => true,
        _ => false,
    }
}

/// Such as `(void) unused;`.
fn does_nothing(site: Site) -> bool {
    let is_inert = |id| match &site.tree[id].kind {
        Kind::Binary(binary) => !binary.assigns(),
        Kind::Unary(Unary::Step { .. }) | Kind::Call | Kind::StatementExpression | Kind::OtherExpression => false,
        _ => !site.tree[id].volatile,
    };
    site.node().kind == Kind::ExpressionStatement && site.tree.subtree(site.id).all(is_inert)
}

/// A `break` that ends its `switch`, or a bare `return` that ends its function.
fn is_last_jump(site: Site) -> bool {
    let tree = site.tree;
    let ends_parent = |id: NodeId| tree[id].parent.is_some_and(|parent| tree[parent].children.last() == Some(&id));
    let outermost =
        tree.upwards(site.id).find(|id| !ends_parent(*id) || tree[*id].is_loop() || tree[*id].kind == Kind::Switch);
    match (&site.node().kind, outermost) {
        (Kind::Break, Some(outermost)) => tree[outermost].kind == Kind::Switch,
        (Kind::Return, Some(outermost)) => site.node().children.is_empty() && tree[outermost].parent.is_none(),
        _ => false,
    }
}
