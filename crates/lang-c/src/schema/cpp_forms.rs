//! Tells which nodes of C++ can be hosts, and in what form.
//!
//! A host must keep its value category, the overloads that are chosen around it, the lives of its temporaries, and the
//! elision of copies. A statement does. So does `?:` between expressions of one type, and a cast of a number to its own.

use super::forms::Forms;
use super::host::{Form, Host};
use crate::cpp::{CppFunction, Evaluation};
use crate::symbol::{Family, Unary};
use crate::tree::{Kind, Literal, NodeId, Role, Tree};
use crate::types::Type;

impl Forms<'_> {
    pub(super) fn host_in_cpp(&self, id: NodeId, function: &CppFunction) -> Option<Host> {
        let node = &self.tree[id];
        let is_in_constexpr = match function.evaluation {
            Evaluation::RunTime => false,
            Evaluation::Constexpr => true,
            Evaluation::CompileTime => return None,
        };
        let form = if node.role == Role::Statement {
            // A body counts a step and looks at the stack, which a `constexpr` function cannot.
            let is_possible =
                !function.is_one_return && !(id == Tree::ROOT && (is_in_constexpr || node.kind != Kind::Block));
            self.block_form(id).filter(|_| is_possible)?
        } else {
            self.expression_form(id, function)?
        };
        let mut host = Host::new(node.span, form, self.text.presumed_line(node.span.start));
        host.is_in_constexpr = is_in_constexpr;
        Some(host)
    }

    fn expression_form(&self, id: NodeId, function: &CppFunction) -> Option<Form> {
        let tree = self.tree;
        let node = &tree[id];
        // gcc evaluates a `co_await` even in the arm of `?:` that is not taken.
        if self.text.suspensions(node.span) > 0 || self.is_part_of_narrowed_constant(id, function) {
            return None;
        }
        let is_whole_statement = node.parent.is_some_and(|parent| tree[parent].kind == Kind::ExpressionStatement);
        let is_list = node.kind == Kind::InitialiserList || self.text.slice(node.span).starts_with(b"{");
        match node.role {
            _ if is_list => None,
            Role::Tested => Some(Form::Value("bool")),
            Role::Discarded if !is_whole_statement => Some(Form::Discarded),
            Role::Listed if function.is_template || !self.may_spell_types => None,
            Role::Converted if !self.may_spell_types => None,
            Role::Converted | Role::Listed if node.used_as.is_arithmetic() => cast_to(&node.used_as),
            Role::Listed if node.ty.is_arithmetic() => None,
            Role::Operand if self.may_spell_types && self.is_computed_number(id) => cast_to(&node.ty),
            Role::Operand | Role::Listed => self.keeps_its_type(id).then_some(Form::Unconverted),
            _ => None,
        }
    }

    /// Whether it is a number that names no object, so that a cast to its own type changes nothing.
    fn is_computed_number(&self, id: NodeId) -> bool {
        let node = &self.tree[self.tree.inside_parentheses(id)];
        let is_computed = match node.kind {
            Kind::Literal(_) => true,
            Kind::Binary(binary) => !binary.assigns() && binary.family != Family::Comma && !node.volatile,
            Kind::Unary(Unary::Step { postfix, .. }) => postfix && !node.volatile,
            Kind::Unary(unary) => !matches!(unary, Unary::Address | Unary::Dereference) && !node.volatile,
            _ => false,
        };
        is_computed && node.ty.is_arithmetic()
    }

    /// Each copy of a lambda has a type of its own, and so may a call that is given one.
    fn keeps_its_type(&self, id: NodeId) -> bool {
        let tree = self.tree;
        let is_written = match tree[tree.inside_parentheses(id)].kind {
            Kind::Binary(_) | Kind::Unary(_) | Kind::Call | Kind::Conditional => true,
            Kind::Literal(literal) => literal != Literal::String,
            _ => false,
        };
        let has_lambda = tree.subtree(id).any(|inner| tree[inner].kind == Kind::Lambda);
        is_written && (!has_lambda || tree[id].ty.is_arithmetic())
    }

    /// In `double d{2 * 3}`, the element is converted only because it is constant. A host inside it would end that.
    fn is_part_of_narrowed_constant(&self, id: NodeId, function: &CppFunction) -> bool {
        let tree = self.tree;
        let is_arithmetic = |outer: &NodeId| {
            matches!(tree[*outer].kind, Kind::Binary(_) | Kind::Unary(_) | Kind::Parentheses | Kind::Conditional)
        };
        let mut around = tree.upwards(id).skip(1).take_while(is_arithmetic).map(|outer| &tree[outer]);
        around.any(|outer| {
            outer.role == Role::Listed && (function.is_template || !self.may_spell_types || outer.used_as != outer.ty)
        })
    }
}

fn cast_to(ty: &Type) -> Option<Form> {
    let spelling = ty.spelling()?;
    Some(Form::Value(if spelling == "_Bool" { "bool" } else { spelling }))
}
