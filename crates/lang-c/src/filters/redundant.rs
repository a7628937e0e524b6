//! Mutants that say nothing new: other mutants subsume them, or they plainly change nothing.

use super::Candidate;
use crate::cpp::Allowed;
use crate::operators::Site;
use crate::symbol::Binary;
use crate::tree::{Kind, Literal, NodeId, Role, Tree};
use crate::types::{Integer, Rank, Type};

/// Whether the mutant deletes a whole block, branch or loop, whose statements are deleted one by one instead.
pub fn deletes_compound_statement(candidate: Candidate) -> bool {
    let node = candidate.site.node();
    let is_compound = node.is_loop() || matches!(node.kind, Kind::Block | Kind::If | Kind::Switch | Kind::Try);
    // The statements in a macro's body cannot be deleted one by one. The extra byte is for a semicolon.
    let invocation = candidate.site.text.invocation_at(node.span.start);
    let is_macro_call = invocation.is_some_and(|invocation| invocation.end + 1 >= node.span.end);
    candidate.is_by("SSDL") && is_compound && !is_macro_call
}

/// Whether any test that kills the other mutants of its place would kill this one too.
pub fn is_subsumed(candidate: Candidate) -> bool {
    if candidate.is_by("CTWD") {
        return is_truth_value(candidate.site) && !flips_truth(candidate);
    }
    candidate.is_by("ORRN") && is_subsumed_comparison(candidate)
}

fn is_subsumed_comparison(candidate: Candidate) -> bool {
    let site = candidate.site;
    let Some((left, old, _)) = site.tree.binary(site.id) else { return false };
    let Some(new) = candidate.new_operator() else { return false };
    let tests_equality = |operator| matches!(operator, "==" | "!=");
    let less = Binary::written("<").expect("it is an operator");
    let has_order =
        if site.tree.is_cpp() { site.allows(Allowed::operator(less)) } else { !site.tree[left].used_as.is_address() };
    if tests_equality(old.text) && !has_order {
        // Pointers that are tested for equality have no useful order, and OCNG already negates a whole condition.
        return !tests_equality(new) || site.with_parentheses().is_condition();
    }
    !nearest_comparisons(old.text).contains(&new)
}

/// The comparisons that differ from `operator` in just one of the cases less, equal and greater. They are the hardest
/// to kill, and so stand for the rest.
fn nearest_comparisons(operator: &str) -> [&'static str; 2] {
    match operator {
        "<" => ["<=", "!="],
        ">" => [">=", "!="],
        "<=" => ["<", "=="],
        ">=" => [">", "=="],
        "==" => ["<=", ">="],
        _ => ["<", ">"],
    }
}

fn is_truth_value(site: Site) -> bool {
    let is_named =
        site.written().is_some_and(|text| text.eq_ignore_ascii_case(b"true") || text.eq_ignore_ascii_case(b"false"));
    is_named
        || site.node().role == Role::Tested
        || matches!(site.node().used_as, Type::Integer(Integer { rank: Rank::Bool, .. }))
}

/// Whether the mutant turns 0 into 1, or 1 into 0. As a truth value, every other number means the same as 1.
fn flips_truth(candidate: Candidate) -> bool {
    match candidate.site.literal() {
        Some(Literal::Integer(0)) => candidate.mutation.step == 1,
        Some(Literal::Integer(1)) => candidate.mutation.step == -1,
        _ => false,
    }
}

/// Whether the mutant plainly does what the original does.
pub fn has_no_effect(candidate: Candidate) -> bool {
    let site = candidate.site;
    if candidate.is_by("SSDL") {
        return does_nothing(site) || is_last_jump(site);
    }
    let Some((left, old, right)) = site.tree.binary(site.id) else { return false };
    let Some(new) = candidate.new_operator() else { return false };
    let both_are_among = |operators: &[&str]| operators.contains(&old.text) && operators.contains(&new);
    match site.tree.integer(right) {
        Some(0) => {
            // An unsigned number is never below 0.
            let is_unsigned = matches!(site.tree[left].ty, Type::Integer(Integer { signed: false, .. }));
            let differs_only_below_zero = both_are_among(&["==", "<="]) || both_are_among(&["!=", ">"]);
            (is_unsigned && differs_only_below_zero) || both_are_among(&["+", "-", "<<", ">>"])
        }
        Some(1) => both_are_among(&["*", "/"]),
        _ => false,
    }
}

/// Whether it is a statement such as `(void) unused;`.
fn does_nothing(site: Site) -> bool {
    site.node().kind == Kind::ExpressionStatement && !site.tree.has_side_effects(site.id)
}

/// Whether it is a `break` that ends its `switch`, or a bare `return` that ends its function.
fn is_last_jump(site: Site) -> bool {
    let tree = site.tree;
    // Goes outwards for as long as control would simply fall off the end of each statement.
    let is_last_step = |id: &NodeId| !is_last_child(tree, *id) || tree[*id].is_loop() || tree[*id].kind == Kind::Switch;
    let Some(outermost) = tree.upwards(site.id).find(is_last_step) else { return false };
    match site.node().kind {
        Kind::Break => tree[outermost].kind == Kind::Switch,
        Kind::Return => site.node().children.is_empty() && tree[outermost].parent.is_none(),
        _ => false,
    }
}

fn is_last_child(tree: &Tree, id: NodeId) -> bool {
    tree[id].parent.is_some_and(|parent| tree[parent].children.last() == Some(&id))
}
