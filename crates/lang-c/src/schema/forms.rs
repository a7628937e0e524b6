//! Tells which nodes can be hosts, and in what form.

use super::host::{Form, Host};
use crate::filters::comments::Exclusions;
use crate::parse::View;
use crate::text::Text;
use crate::tree::{Kind, NodeId, Place, Role, Tree};
use crate::types::{Rank, Type};

/// The bodies of a view's functions, but for those that a comment skips. Entering one counts a step, and is noted.
pub(super) fn bodies(view: &View) -> Vec<Host> {
    let exclusions = Exclusions::find(&view.text);
    let functions = view.trees.iter().filter(|tree| !tree.name.is_empty() && !exclusions.excludes_function(tree));
    let hosts = functions.filter_map(|tree| Forms { text: &view.text, tree, may_spell_types: false }.host(Tree::ROOT));
    // The root of a constructor's initialiser is no body.
    hosts.filter(|host| matches!(host.form, Form::Body(_))).collect()
}

pub(super) struct Forms<'a> {
    pub text: &'a Text,
    pub tree: &'a Tree,
    /// It is false where C++, or a view that libclang has not seen, may give an expression another type.
    pub may_spell_types: bool,
}

impl Forms<'_> {
    /// `None` if the text of `id` cannot be repeated, or if its surroundings could tell a copy from the original.
    pub fn host(&self, id: NodeId) -> Option<Host> {
        let node = &self.tree[id];
        if node.place != Place::Exact || self.tree.is_constant(id) || !self.text.is_self_contained(node.span) {
            return None;
        }
        if let Some(function) = &self.tree.cpp {
            return self.host_in_cpp(id, function);
        }
        let form = match node.role {
            Role::Statement => self.statement_form(id)?,
            // The statement around it serves as well.
            Role::Discarded if node.parent.is_some_and(|parent| self.has_wrappable_expression(parent)) => return None,
            Role::Discarded => Form::Discarded,
            Role::Tested if node.ty.is_scalar() => Form::Tested,
            Role::Converted | Role::Operand if self.may_spell_types => Form::Value(self.value_type(id)?),
            _ => return None,
        };
        Some(Host::new(node.span, form, self.text.presumed_line(node.span.start)))
    }

    /// How to write the type to which every copy of `id` is cast.
    fn value_type(&self, id: NodeId) -> Option<&'static str> {
        let node = &self.tree[id];
        if !node.ty.is_scalar() {
            return None;
        }
        let is_member = matches!(self.tree[self.tree.inside_parentheses(id)].kind, Kind::Member { .. });
        match &node.used_as {
            // Any pointer converts from `void *` where it is assigned.
            Type::Pointer(_) if node.role == Role::Converted => Some("void *"),
            // gcc computes with a wide bit-field in its own width, which no cast can spell.
            Type::Integer(integer) if is_member && integer.rank > Rank::Int && node.role == Role::Operand => None,
            ty => ty.spelling(),
        }
    }

    /// Whether `statement` is an expression and a semicolon, neither of which is part of a larger macro.
    fn has_wrappable_expression(&self, statement: NodeId) -> bool {
        let node = &self.tree[statement];
        node.kind == Kind::ExpressionStatement
            && node.place == Place::Exact
            && self.tree[node.children[0]].place == Place::Exact
            && self.text.slice(node.span).ends_with(b";")
            && self.text.is_self_contained(node.span)
    }

    fn statement_form(&self, id: NodeId) -> Option<Form> {
        if self.has_wrappable_expression(id) {
            return Some(Form::ExpressionStatement);
        }
        self.block_form(id)
    }

    /// The form of a statement whose copies each stand in a block.
    pub(super) fn block_form(&self, id: NodeId) -> Option<Form> {
        let tree = self.tree;
        if matches!(tree[id].kind, Kind::Declaration | Kind::OtherStatement | Kind::Empty) {
            return None;
        }
        // A jump from outside would pass by the choice between the copies.
        if tree.subtree(id).any(|inner| tree.is_entry(id, inner)) {
            return None;
        }
        let labels = self.labels_in(id);
        Some(if id == Tree::ROOT { Form::Body(labels) } else { Form::Statement(labels) })
    }

    fn labels_in(&self, statement: NodeId) -> Vec<String> {
        let mut labels = Vec::new();
        for inner in self.tree.subtree(statement) {
            if let Kind::Label(name) = &self.tree[inner].kind {
                labels.push(name.clone());
            }
        }
        labels.sort();
        labels.dedup();
        labels
    }
}
