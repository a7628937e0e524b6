//! Chooses each mutant's host, among the nodes around its edit that can be one.

use std::sync::Arc;

use super::forms::Forms;
use super::host::{Form, Host, Placement, SharedOperand};
use super::purity::{Purity, is_guarded};
use crate::cpp::{Evaluation, Root};
use crate::operators::Mutation;
use crate::text::Text;
use crate::tree::{Kind, NodeId, Place, Role, Tree};
use crate::types::{Floating, Type};

/// Up to this many nodes, repeating a whole statement compiles faster than giving a part of it a site of its own.
const SMALL: u32 = 10;
/// Text of over this many nodes is not repeated for a mutant, where that can be avoided.
const LARGE: u32 = 64;

/// Places the mutants of one function.
pub(crate) struct Placer<'a> {
    text: &'a Text,
    tree: &'a Tree,
    purity: Purity<'a>,
    may_spell_types: bool,
    /// By node: the host that it would be.
    hosts: Vec<Option<Host>>,
}

impl<'a> Placer<'a> {
    /// If the `types_may_differ` in other views of the file, no host is chosen whose form spells one.
    pub fn new(text: &'a Text, tree: &'a Tree, types_may_differ: bool) -> Self {
        let forms = Forms { text, tree, may_spell_types: !types_may_differ };
        let hosts = tree.ids().map(|id| forms.host(id)).collect();
        Self { text, tree, purity: Purity::new(tree), may_spell_types: forms.may_spell_types, hosts }
    }

    /// `settled` is the innermost node whose parent cannot tell that the mutation changed a type. Returns `None` if
    /// there is no host around that.
    pub fn place(&self, mutation: &Mutation, settled: NodeId) -> Option<Placement> {
        let innermost = self.tree.upwards(settled).find(|id| self.can_host(*id, mutation))?;
        let followable = self.followable_host(innermost, mutation);
        let host = followable.or_else(|| self.shared_host(innermost, mutation)).unwrap_or(innermost);

        // A changed type can show even where the mutated part is not evaluated, as in the other arm of `?:`. So the
        // search starts at `settled`.
        let below_host = self.tree.upwards(settled).take_while(|id| *id != host);
        let reach = below_host.filter(|id| self.may_be_passed_by(*id)).find_map(|id| self.host(id));
        Some(Placement {
            host: self.host(host)?.clone().sharing(self.shared_operand(host, mutation)),
            reach: reach.cloned(),
            can_follow: followable.is_some(),
            companion: None,
            keeps_value: false,
        })
    }

    /// The left operand of `host`, if it is large and the mutation replaces just the operator after it.
    fn shared_operand(&self, host: NodeId, mutation: &Mutation) -> Option<SharedOperand> {
        let (left, _, _) = self.tree.binary(host)?;
        let operand = &self.tree[left];
        let replaces_operator = host == mutation.node && mutation.symbol.is_some_and(|new| !new.assigns());
        // A variable holds an integer exactly, and without side effects it does not matter when that is computed.
        let can_be_computed_first = operand.ty.is_integer() && self.purity.is_pure(host);
        let has_own_text = operand.place == Place::Exact && operand.span.start == self.tree[host].span.start;
        let is_value = matches!(self.host(host)?.form, Form::Value(_) | Form::Tested);
        let is_shared = replaces_operator
            && can_be_computed_first
            && has_own_text
            && is_value
            && matches!(operand.kind, Kind::Binary(_))
            && self.size(left) > LARGE
            && self.may_spell_types
            && !self.tree.is_cpp()
            && self.text.is_self_contained(operand.span);
        is_shared.then(|| SharedOperand { end: operand.span.end, line: self.text.presumed_line(operand.span.end) })
    }

    /// In nodes.
    fn size(&self, id: NodeId) -> u32 {
        self.tree[id].end.0 - id.0
    }

    fn host(&self, id: NodeId) -> Option<&Host> {
        self.hosts[id.0 as usize].as_ref()
    }

    fn can_host(&self, id: NodeId, mutation: &Mutation) -> bool {
        // Other expansions of a macro's argument may change other types, so its host must not depend on them.
        let is_in_macro = self.tree[mutation.node].place == Place::Argument;
        self.host(id).is_some() && !(is_in_macro && self.tree[id].role == Role::Operand) && !self.returns_own_object(id)
    }

    /// Whether a statement of C++ declares an object and may return it. With a second such object in its copy, the
    /// compiler would build neither in place.
    fn returns_own_object(&self, id: NodeId) -> bool {
        let tree = self.tree;
        if !tree.is_cpp() || tree[id].role != Role::Statement {
            return false;
        }
        let is_declared = |variable| {
            tree.subtree(id).any(|inner| matches!(&tree[inner].kind, Kind::Declarator(it) if Arc::ptr_eq(it, variable)))
        };
        tree.subtree(id).filter_map(|inner| tree.returned_object(inner)).any(is_declared)
    }

    /// Following takes a block inside an expression. In C++, that is allowed only in the body of an ordinary function, and
    /// not in the pattern of a pack.
    fn may_hold_block(&self, id: NodeId) -> bool {
        let Some(function) = &self.tree.cpp else { return true };
        let is_ordinary =
            function.evaluation == Evaluation::RunTime && function.root == Root::Body && self.may_spell_types;
        let is_in_coroutine = self.text.suspensions(self.tree.span) > 0;
        is_ordinary
            && !is_in_coroutine
            && self.tree.upwards(id).all(|outer| self.tree[outer].kind != Kind::OtherExpression)
    }

    /// The largest host whose mutated value any run can compute and compare with its own. The larger it is, the more
    /// differences die inside it.
    fn followable_host(&self, innermost: NodeId, mutation: &Mutation) -> Option<NodeId> {
        let tree = self.tree;
        let limit = self.purity.outermost_safe(mutation).filter(|_| self.may_hold_block(innermost))?;
        let is_affordable = |id: NodeId| id == innermost || self.size(id) <= LARGE;
        let safe = tree.upwards(innermost).take_while(|id| tree.encloses(limit, *id) && is_affordable(*id));
        let largest = safe.filter(|id| self.can_host(*id, mutation) && self.has_comparable_value(*id)).last()?;
        // A changed literal always differs, so following it tells something only within a larger expression.
        let is_bare_literal =
            tree.subtree(largest).all(|id| matches!(tree[id].kind, Kind::Literal(_) | Kind::Parentheses | Kind::Cast));
        (!is_bare_literal).then_some(largest)
    }

    /// The largest small host that always evaluates `innermost`, so that the mutants in it share one site.
    fn shared_host(&self, innermost: NodeId, mutation: &Mutation) -> Option<NodeId> {
        let mut shared = None;
        let mut inner = innermost;
        while !self.may_be_passed_by(inner)
            && let Some(outer) = self.tree[inner].parent
            && self.is_small_and_simple(outer)
        {
            if self.can_host(outer, mutation) {
                shared = Some(outer);
            }
            inner = outer;
        }
        shared
    }

    /// Whether it has few nodes, and is no statement that controls others.
    fn is_small_and_simple(&self, id: NodeId) -> bool {
        let node = &self.tree[id];
        let is_simple = node.role != Role::Statement || matches!(node.kind, Kind::ExpressionStatement | Kind::Return);
        self.size(id) <= SMALL && is_simple
    }

    /// Whether its parent can run without it.
    fn may_be_passed_by(&self, id: NodeId) -> bool {
        self.tree[id].role == Role::Statement || is_guarded(self.tree, id)
    }

    /// Whether equal values have equal bytes, and few of them.
    fn has_comparable_value(&self, id: NodeId) -> bool {
        match self.host(id).map(|host| &host.form) {
            Some(Form::Tested) => true,
            Some(Form::Value(_)) => self.tree[id].used_as != Type::Floating(Floating::LongDouble),
            _ => false,
        }
    }
}
