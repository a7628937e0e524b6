//! Tells which expressions a run can evaluate once more, with a mutant's edit, and go on as if it had not.

use crate::operators::{Effect, Mutation};
use crate::symbol::{Family, Unary};
use crate::tree::{Kind, NodeId, Place, Tree};

pub(super) struct Purity<'a> {
    tree: &'a Tree,
    /// By node: evaluating it has no side effects.
    pure: Vec<bool>,
    /// By node: evaluating it cannot trap.
    total: Vec<bool>,
}

impl<'a> Purity<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let mut pure = vec![false; tree.nodes.len()];
        let mut total = vec![false; tree.nodes.len()];
        // Children come after their parents, so going backwards finds them done.
        for (index, node) in tree.nodes.iter().enumerate().rev() {
            let evaluated = if node.kind == Kind::Size { &[] } else { node.children.as_slice() };
            let all_are = |facts: &[bool]| evaluated.iter().all(|child| facts[child.0 as usize]);
            let is_cast = node.kind == Kind::Construction && node.ty.is_arithmetic() && node.children.len() == 1;
            pure[index] = (has_no_effect(&node.kind) || is_cast) && !node.volatile && all_are(&pure);
            total[index] = !may_trap(tree, NodeId(index as u32)) && all_are(&total);
        }
        Self { tree, pure, total }
    }

    pub fn is_pure(&self, id: NodeId) -> bool {
        self.pure[id.0 as usize]
    }

    fn is_total(&self, id: NodeId) -> bool {
        self.total[id.0 as usize]
    }

    /// The outermost expression whose mutated copy is safe to evaluate wherever the original is evaluated.
    pub fn outermost_safe(&self, mutation: &Mutation) -> Option<NodeId> {
        let node = &self.tree[mutation.node];
        let is_safe = match mutation.effect {
            Effect::Value => true,
            Effect::Eager => node.children.last().is_some_and(|last| self.is_total(*last)),
            Effect::Opaque => false,
        };
        if !is_safe || !self.is_pure(mutation.node) {
            return None;
        }
        let is_in_macro = node.place == Place::Argument;
        let mut outermost = mutation.node;
        while let Some(parent) = self.tree[outermost].parent
            && self.takes_any_value(parent, outermost)
            // The argument may be expanded anywhere in the parent, so no part of that may depend on it for safety.
            && (!is_in_macro || self.takes_any_values(parent))
        {
            outermost = parent;
        }
        Some(outermost)
    }

    /// Whether `parent` is safe to evaluate whatever value its `child` has.
    fn takes_any_value(&self, parent: NodeId, child: NodeId) -> bool {
        let tree = self.tree;
        // In `p && *p`, a changed `p` may let a trap through.
        let mut guarded = tree[parent].children.iter().filter(|other| **other > child && is_guarded(tree, **other));
        let guards_trap = !is_guarded(tree, child) && guarded.any(|other| !self.is_total(*other));
        let is_divisor = divisor(tree, parent) == Some(child);
        self.is_pure(parent) && !may_trap(tree, parent) && !guards_trap && !is_divisor
    }

    /// Whether no part of `id` can trap, and it has no divisor that could change.
    fn takes_any_values(&self, id: NodeId) -> bool {
        self.is_total(id) && divisor(self.tree, id).is_none()
    }
}

/// Whether an earlier sibling decides if `id` is evaluated, as in `&&`, `||` and `?:`.
pub(super) fn is_guarded(tree: &Tree, id: NodeId) -> bool {
    let Some((parent, index)) = tree.slot(id) else { return false };
    match tree[parent].kind {
        Kind::Binary(binary) => index > 0 && binary.family == Family::Logical,
        Kind::Conditional => index > 0,
        _ => false,
    }
}

/// Whether a node's own operation has no side effects.
fn has_no_effect(kind: &Kind) -> bool {
    match kind {
        Kind::Binary(binary) => !binary.assigns(),
        Kind::Unary(unary) => !matches!(unary, Unary::Step { .. }),
        Kind::Literal(_) | Kind::Enumerator | Kind::Variable(_) | Kind::FunctionName(_) | Kind::OtherName => true,
        Kind::Parentheses | Kind::Conditional | Kind::Index | Kind::Member { .. } | Kind::Cast | Kind::Size => true,
        _ => false,
    }
}

/// Whether a node's own operation can trap on some operands.
fn may_trap(tree: &Tree, id: NodeId) -> bool {
    if let Some(divisor) = divisor(tree, id) {
        let may_be_zero = tree.integer(divisor).is_none_or(|value| value == 0);
        return tree[id].ty.is_integer() && may_be_zero;
    }
    matches!(tree[id].kind, Kind::Unary(Unary::Dereference) | Kind::Index | Kind::Member { arrow: true, .. })
}

/// The right operand, if `id` is a division or a remainder.
fn divisor(tree: &Tree, id: NodeId) -> Option<NodeId> {
    let (_, binary, right) = tree.binary(id)?;
    binary.divides().then_some(right)
}
