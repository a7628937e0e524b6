//! Tells which statements of C++ keep control from running off the end of a function that must not end so.

use crate::tree::{Kind, Node, NodeId, Role, Tree};
use crate::types::Type;

/// Whether, without the statement `id`, control could reach the end of a function that has a value or never returns.
pub fn guards_the_end(tree: &Tree, id: NodeId) -> bool {
    let function = tree.function_around(id);
    let mut own = tree.subtree(id).filter(|inner| tree.function_around(*inner) == function);
    // In a template, a call may turn out to be of a function that never returns.
    let is_unknown_call = |node: &Node| node.kind == Kind::Call && node.volatile;
    let leaves = |node: &Node| matches!(node.kind, Kind::Return | Kind::Throw | Kind::Goto(_)) || node.never_returns;
    let may_leave = own.any(|inner| leaves(&tree[inner]) || is_unknown_call(&tree[inner]));
    may_leave && must_not_end(tree, function) && leads_to_the_end(tree, id)
}

/// `function` is a lambda, or the root.
fn must_not_end(tree: &Tree, function: NodeId) -> bool {
    let returns_value = |id: NodeId| {
        tree[id].kind == Kind::Return && !tree[id].children.is_empty() && tree.function_around(id) == function
    };
    match &tree.cpp {
        Some(cpp) if function == Tree::ROOT && cpp.never_returns => true,
        Some(cpp) if function == Tree::ROOT && !cpp.has_deduced_result => {
            tree.returns != Type::Void && &*tree.name != "main" && !cpp.is_coroutine
        }
        _ => tree.subtree(function).any(returns_value),
    }
}

/// Whether control that leaves `id` at its end may go on to the end of its function.
fn leads_to_the_end(tree: &Tree, id: NodeId) -> bool {
    let Some((parent, index)) = tree.slot(id) else { return true };
    match tree[parent].kind {
        Kind::Lambda => return true,
        Kind::Block => {
            for &later in &tree[parent].children[index + 1..] {
                if targets_of_jumps(tree, later)
                    .any(|target| may_complete(tree, target) && leads_to_the_end(tree, target))
                {
                    return true;
                }
                if !may_complete(tree, later) {
                    return false;
                }
            }
        }
        _ if tree[parent].is_loop() && !may_complete(tree, parent) => return false,
        _ => {}
    }
    leads_to_the_end(tree, parent)
}

/// The statements around `id` that a `break` or a `continue` in it leaves.
fn targets_of_jumps(tree: &Tree, id: NodeId) -> impl Iterator<Item = NodeId> {
    let targets = tree.subtree(id).filter_map(|inner| target_of(tree, inner));
    targets.filter(move |target| !tree.encloses(id, *target))
}

fn target_of(tree: &Tree, jump: NodeId) -> Option<NodeId> {
    match tree[jump].kind {
        Kind::Break => tree.upwards(jump).find(|outer| tree[*outer].is_loop() || tree[*outer].kind == Kind::Switch),
        Kind::Continue => tree.upwards(jump).find(|outer| tree[*outer].is_loop()),
        _ => None,
    }
}

/// Whether control may leave the statement at its end.
fn may_complete(tree: &Tree, id: NodeId) -> bool {
    let node = &tree[id];
    let last_completes = || node.children.last().is_none_or(|last| may_complete(tree, *last));
    let is_broken_off =
        || tree.subtree(id).any(|inner| tree[inner].kind == Kind::Break && target_of(tree, inner) == Some(id));
    match node.kind {
        Kind::Return | Kind::Goto(_) | Kind::Break | Kind::Continue | Kind::Throw => false,
        Kind::Block | Kind::Case | Kind::Label(_) | Kind::Handler | Kind::ExpressionStatement => last_completes(),
        Kind::Try => node.children.iter().any(|part| may_complete(tree, *part)),
        Kind::If => {
            let branches: Vec<NodeId> =
                node.children.iter().copied().filter(|it| tree[*it].role == Role::Statement).collect();
            branches.len() < 2 || branches.iter().any(|branch| may_complete(tree, *branch))
        }
        Kind::Switch => {
            let is_default = |label: NodeId| tree[label].kind == Kind::Case && tree[label].children.len() == 1;
            is_broken_off() || last_completes() || !tree.subtree(id).any(is_default)
        }
        Kind::While | Kind::Do | Kind::For => is_broken_off() || !is_endless(tree, id),
        _ => !node.never_returns,
    }
}

fn is_endless(tree: &Tree, id: NodeId) -> bool {
    let is_declaration = |clause: &NodeId| matches!(tree[*clause].kind, Kind::Declarator(_));
    let condition =
        tree[id].children.iter().find(|clause| tree[**clause].role == Role::Tested || is_declaration(clause));
    condition.is_none_or(|condition| tree.integer(*condition).is_some_and(|value| value != 0))
}
