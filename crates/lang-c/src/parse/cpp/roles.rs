//! Gives each child of a node of C++ its role.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use clang_sys::*;
use sievert_model::source::Span;

use super::convert::{CppConverter, Shape};
use super::expression::name_of;
use super::{is_declared, subtree};
use crate::lexer;
use crate::parse::clang::Cursor;
use crate::parse::roles::BUILT_IN_PREFIXES;
use crate::symbol::{Family, Unary};
use crate::tree::{Kind, Node, NodeId, Role};
use crate::types::Type;

impl CppConverter<'_, '_> {
    /// The role of the child at `index` under the node `id`, which was made from `shape`.
    pub(super) fn role(&self, id: NodeId, shape: &Shape, index: usize) -> Role {
        let node = self.base.node(id);
        let child = shape.children[index];
        let is_first = index == 0;
        let is_last = index + 1 == shape.children.len();
        let lies_in = |kind: Kind| node.parent.is_some_and(|parent| self.base.node(parent).kind == kind);
        match &node.kind {
            // The last statement of `({ ... })` gives its value.
            Kind::Block if is_last && lies_in(Kind::StatementExpression) => Role::Unknown,
            Kind::Block | Kind::Label(_) | Kind::Handler | Kind::Lambda => Role::Statement,
            Kind::Try if is_first => Role::Statement,
            Kind::If | Kind::While | Kind::For | Kind::RangeFor | Kind::Switch => {
                self.role_in_control(node, shape, index)
            }
            Kind::Do if !is_first => Role::Tested,
            Kind::Case if !is_last => Role::Constant,
            Kind::Do | Kind::Case => Role::Statement,
            Kind::OtherStatement if self.has_attribute(node) => Role::Statement,
            Kind::Return if self.returns_number && !self.is_in_lambda(id) => Role::Converted,
            Kind::Declarator(_) if self.is_constant(shape.cursor, child) => Role::Constant,

            // Between braces, it is the parentheses that are converted.
            Kind::Parentheses if node.role != Role::Listed => node.role,
            Kind::Unary(Unary::Address) => Role::Object,
            Kind::Unary(Unary::Not) if !shape.may_call => Role::Tested,
            Kind::Binary(binary) if binary.family == Family::Logical && !shape.may_call => Role::Tested,
            Kind::Conditional if is_first => Role::Tested,
            Kind::Cast if node.ty == Type::Void => Role::Discarded,
            Kind::Call if is_first => Role::Object,
            Kind::Call if is_built_in(shape.children[0]) && child.number().is_some() => Role::Constant,
            Kind::Construction if self.is_between_braces(node, child) => Role::Listed,
            // The operand of `__attribute__`, or of inline assembly, may have to be constant.
            Kind::OtherStatement if !shape.may_call => Role::Unknown,
            _ if child.is_expression() => Role::Operand,
            _ => Role::Unknown,
        }
    }

    /// The parentheses after the keyword may hold a declaration or an expression before the condition.
    fn role_in_control(&self, node: &Node, shape: &Shape, index: usize) -> Role {
        let children = &shape.children;
        let child = children[index];
        let words: Vec<&[u8]> = self.base.text.words(node.span).take(3).collect();
        if matches!(words[..], [b"if", b"consteval", ..] | [b"if", b"!" | b"not", b"consteval"]) {
            return Role::Constant;
        }
        let in_header = match self.header_end(node.span) {
            Some(end) => children.iter().take_while(|child| child.span().start < end).count(),
            // A macro has written the parentheses, and no place tells what lies between them.
            None if node.kind == Kind::If => {
                children.iter().position(|child| child.is_expression()).map_or(0, |it| it + 1)
            }
            None => children.len() - 1,
        };
        if index >= in_header {
            return Role::Statement;
        }
        if !child.is_expression() {
            return Role::Unknown;
        }
        match node.kind {
            Kind::For => self.base.clause_role(node.span, child),
            _ if index + 1 < in_header => Role::Discarded,
            Kind::If if words.get(1) != Some(&b"(".as_slice()) && words[0] == b"if" => Role::Constant,
            Kind::If | Kind::While => Role::Tested,
            _ => Role::Operand,
        }
    }

    /// Where the first parentheses of a statement end. `None` if a macro starts it.
    fn header_end(&self, statement: Span) -> Option<u32> {
        let text = self.base.text;
        if text.outermost_invocation(statement.start).is_some() {
            return None;
        }
        let close = lexer::closing_parenthesis(text.words(statement))?;
        Some(text.code(statement)[close].span.end)
    }

    /// As `[[likely]] return 1;` has.
    fn has_attribute(&self, statement: &Node) -> bool {
        self.base.text.words(statement.span).take(2).eq([b"[", b"["])
    }

    fn is_in_lambda(&self, id: NodeId) -> bool {
        let mut upwards = std::iter::successors(Some(id), |id| self.base.node(*id).parent);
        upwards.any(|outer| self.base.node(outer).kind == Kind::Lambda)
    }

    fn is_between_braces(&self, construction: &Node, argument: Cursor) -> bool {
        let is_whole_list = self.base.span(argument).is_none_or(|span| span.end == construction.span.end);
        self.base.text.words(construction.span).last() == Some(b"}") && !is_whole_list
    }

    /// Whether other code may need the variable's value at compile time, or it is set before any code runs.
    fn is_constant(&self, variable: Cursor, initialiser: Cursor) -> bool {
        let ty = variable.ty();
        if variable.has_static_storage() && ty.kind() != CXType_Record {
            return true;
        }
        if !ty.is_const() {
            return false;
        }
        let is_integer = ty.is_integer_or_enum();
        let may_become_constant = || self.is_template && !subtree(initialiser).any(is_known_only_at_run_time);
        let is_computed = initialiser.number().is_some() || may_become_constant();
        is_declared(variable, &["constexpr"]) || (is_integer || ty.is_dependent()) && is_computed
    }
}

/// Whether it names a parameter, a member or a variable that may change.
fn is_known_only_at_run_time(cursor: Cursor) -> bool {
    match cursor.kind() {
        CXCursor_MemberRefExpr | CXCursor_CXXThisExpr => true,
        CXCursor_DeclRefExpr => cursor.referenced().is_some_and(|named| {
            named.kind() == CXCursor_ParmDecl || named.kind() == CXCursor_VarDecl && !named.ty().is_const()
        }),
        _ => false,
    }
}

fn is_built_in(callee: Cursor) -> bool {
    let name = name_of(callee);
    BUILT_IN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
