//! Gives each child of a node its role, which says what the node does with it.

use clang_sys::{CXCursor_VarDecl, CXType_VariableArray};
use sievert_model::source::Span;

use super::clang::Cursor;
use super::convert::{Converter, without_implicit_casts};
use crate::symbol::{Family, Unary};
use crate::tree::{Kind, Node, NodeId, Role, Storage};
use crate::types::Type;

/// How the names of the compiler's built-in functions begin.
pub(super) const BUILT_IN_PREFIXES: [&str; 4] = ["__builtin_", "__atomic_", "__sync_", "_mm"];

impl Converter<'_, '_> {
    /// The role of `children[index]` under the node `id`, which was made from `cursor`.
    pub(super) fn role(&self, id: NodeId, cursor: Cursor, children: &[Cursor], index: usize) -> Role {
        let node = self.node(id);
        let child = children[index];
        let is_first = index == 0;
        let is_last = index + 1 == children.len();
        let lies_in = |kind: Kind| node.parent.is_some_and(|parent| self.node(parent).kind == kind);
        match &node.kind {
            // The last statement of `({ ... })` gives its value.
            Kind::Block if is_last && lies_in(Kind::StatementExpression) => Role::Unknown,
            Kind::Block | Kind::Label(_) => Role::Statement,

            Kind::If | Kind::While if is_first => Role::Tested,
            Kind::Do if !is_first => Role::Tested,
            Kind::For if !is_last => self.clause_role(node.span, child),
            Kind::Switch if is_first => Role::Operand,
            Kind::Case if !is_last => Role::Constant,
            Kind::If | Kind::While | Kind::Do | Kind::For | Kind::Switch | Kind::Case => Role::Statement,
            Kind::Return => Role::Converted,

            Kind::Declaration if child.kind() == CXCursor_VarDecl => Role::Unknown,
            Kind::Declarator(variable) if variable.storage == Storage::Static => Role::Constant,
            Kind::Declarator(_) if self.is_constexpr(node) => Role::Constant,
            Kind::Declarator(_) if is_last && cursor.initialiser().is_some() => Role::Converted,
            Kind::Declarator(_) if cursor.ty().kind() == CXType_VariableArray => Role::Operand,
            Kind::Declaration | Kind::Declarator(_) => Role::Constant,

            Kind::Parentheses => node.role,
            Kind::Unary(Unary::Step { .. } | Unary::Address) | Kind::Member { arrow: false, .. } => Role::Object,
            Kind::Unary(Unary::Not) => Role::Tested,
            Kind::Binary(binary) if binary.assigns() && is_first => Role::Object,
            Kind::Binary(binary) => match binary.family {
                Family::Equals => Role::Converted,
                Family::Logical => Role::Tested,
                Family::Comma if is_first => Role::Discarded,
                _ => Role::Operand,
            },
            Kind::Conditional if is_first => Role::Tested,
            Kind::Cast if node.ty == Type::Void => Role::Discarded,
            Kind::Unary(_) | Kind::Conditional | Kind::Index | Kind::Member { .. } | Kind::Cast => Role::Operand,
            Kind::Call => argument_role(children, index),
            Kind::Size => Role::Constant,

            Kind::InitialiserList => Role::Converted,
            Kind::CompoundLiteral if !is_last => Role::Constant,
            // A designated initialiser: `[2] = value`.
            Kind::OtherExpression if lies_in(Kind::InitialiserList) && node.ty == Type::Void => {
                if is_last {
                    Role::Converted
                } else {
                    Role::Constant
                }
            }
            _ => Role::Unknown,
        }
    }

    /// libclang does not tell, so the declaration's words are read.
    fn is_constexpr(&self, declarator: &Node) -> bool {
        let declaration = declarator.parent.map_or(declarator, |parent| self.node(parent));
        let mut before_initialiser = self.text.words(declaration.span).take_while(|word| *word != b"=");
        before_initialiser.any(|word| word == b"constexpr")
    }

    /// libclang leaves out the absent clauses of a `for`, so the semicolons before a clause tell which it is.
    pub(super) fn clause_role(&self, statement: Span, clause: Cursor) -> Role {
        let is_from_macro = self.text.outermost_invocation(statement.start).is_some();
        if is_from_macro || !clause.is_expression() {
            return Role::Unknown;
        }
        let Some(clause) = self.span(clause) else { return Role::Unknown };
        let before_clause = Span::new(statement.start, clause.start.max(statement.start));
        let mut depth = 0;
        let mut semicolons = 0;
        for word in self.text.words(before_clause) {
            match word {
                b"{" => depth += 1,
                b"}" => depth -= 1,
                b";" if depth == 0 => semicolons += 1,
                _ => {}
            }
        }
        if semicolons == 1 { Role::Tested } else { Role::Discarded }
    }
}

/// The role of `children[index]` in a call, whose first child is the callee.
fn argument_role(children: &[Cursor], index: usize) -> Role {
    if index == 0 {
        return Role::Unknown;
    }
    let callee = children[0];
    let (named, _) = without_implicit_casts(callee);
    let name = named.name();
    // A built-in function may look at an argument's type, or at whether it is constant.
    if BUILT_IN_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        let is_constant = children[index].integer_value().is_some();
        return if is_constant { Role::Constant } else { Role::Unknown };
    }
    let has_declared_parameter = index <= callee.ty().pointee().parameter_count();
    if has_declared_parameter { Role::Converted } else { Role::Operand }
}
