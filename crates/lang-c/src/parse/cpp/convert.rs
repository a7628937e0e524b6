//! Copies a body or an initialiser out of libclang. Only what is written, and is evaluated at run time, becomes a node.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use clang_sys::*;
use sievert_model::source::Span;

use super::expression::{Meaning, Operation, Written, is_suffix, name_of};
use super::lists::{self, Target};
use super::{never_returns, subtree};
use crate::parse::clang::Cursor;
use crate::parse::convert::Converter;
use crate::text::Text;
use crate::tree::{Kind, Node, NodeId, Role};
use crate::types::Type;

pub struct CppConverter<'a, 'u> {
    pub(super) base: Converter<'a, 'u>,
    /// The function is declared to return a number, to which each `return` converts its value.
    pub(super) returns_number: bool,
    pub(super) is_template: bool,
    local_classes: Vec<Cursor<'u>>,
}

/// A node that is about to be added.
pub(super) struct Shape<'u> {
    pub cursor: Cursor<'u>,
    pub kind: Kind,
    pub children: Vec<Cursor<'u>>,
    /// It is an operator that is overloaded, or may be.
    pub may_call: bool,
}

impl<'a, 'u> CppConverter<'a, 'u> {
    pub fn new(base: Converter<'a, 'u>, returns_number: bool, is_template: bool) -> Self {
        Self { base, returns_number, is_template, local_classes: Vec::new() }
    }

    /// The nodes, and the classes that are defined among them.
    pub fn finish(self) -> (Vec<Node>, Vec<Cursor<'u>>) {
        (self.base.nodes, self.local_classes)
    }

    pub fn add_subtree(&mut self, outer: Cursor<'u>, parent: Option<NodeId>, role: Role) {
        // libclang has no node for the statement that an expression makes with its semicolon.
        if role == Role::Statement && outer.is_expression() {
            let statement = self.base.open(Kind::ExpressionStatement, outer, outer, parent, role);
            self.add_subtree(outer, Some(statement), Role::Discarded);
            self.base.close(statement);
            return;
        }
        let suspension = self.suspension(outer);
        let written = Written::of(outer);
        let mut shape = suspension.unwrap_or_else(|| self.shape(&written, parent));
        self.keep_written(&mut shape);

        let id = self.base.open(shape.kind.clone(), shape.cursor, written.converted, parent, role);
        let is_dependent = shape.cursor.is_expression() && shape.cursor.ty().is_dependent();
        let node = &mut self.base.nodes[id.0 as usize];
        node.volatile |= shape.may_call || written.is_passed_on || is_dependent;
        node.never_returns =
            role == Role::Discarded && node.kind == Kind::Call && shape.cursor.referenced().is_some_and(never_returns);
        for (index, child) in shape.children.iter().enumerate() {
            let role = self.role(id, &shape, index);
            let Some(target) = lists::target_of(shape.cursor, &written.children, *child) else {
                self.add_subtree(*child, Some(id), role);
                continue;
            };
            let element = self.base.nodes.len();
            self.add_subtree(*child, Some(id), Role::Listed);
            self.base.nodes[element].used_as = match target {
                Target::Known(ty) => self.base.types.get(ty),
                Target::Unknown => Type::Other,
            };
        }
        self.base.close(id);
    }

    /// `co_await` and its kin. Their operand lies somewhere among the calls that the compiler makes of them.
    fn suspension(&self, cursor: Cursor<'u>) -> Option<Shape<'u>> {
        let span = self.base.span(cursor)?;
        let [keyword, rest @ ..] = self.base.text.code(span) else { return None };
        if self.base.text.suspensions(keyword.span) == 0 || cursor.kind() == CXCursor_BinaryOperator {
            return None;
        }
        let is_operand = |inner: &Cursor| {
            let operand = rest.first().map(|first| Span::new(first.span.start, span.end));
            inner.is_expression() && self.base.span(*inner) == operand
        };
        let kind = if cursor.is_expression() { Kind::OtherExpression } else { Kind::OtherStatement };
        let children = Vec::from_iter(subtree(cursor).find(is_operand));
        Some(Shape { cursor, kind, children, may_call: true })
    }

    fn shape(&mut self, written: &Written<'u>, parent: Option<NodeId>) -> Shape<'u> {
        let cursor = written.cursor;
        if let Some(Operation { kind, operands, meaning }) = Operation::of(cursor, &written.children) {
            return Shape { cursor, kind, children: operands, may_call: !matches!(meaning, Meaning::BuiltIn) };
        }
        let mut children = written.children.clone();
        let last = Vec::from_iter(children.last().copied());
        let (kind, children) = match cursor.kind() {
            CXCursor_CXXForRangeStmt => (Kind::RangeFor, children),
            CXCursor_CXXTryStmt => (Kind::Try, children),
            CXCursor_CXXCatchStmt => (Kind::Handler, last),
            CXCursor_DeclStmt => {
                let is_variable =
                    |child: &mut Cursor| matches!(child.kind(), CXCursor_VarDecl | CXCursor_UnexposedDecl);
                let variables = children.extract_if(.., is_variable).collect();
                self.local_classes.extend(children);
                (Kind::Declaration, variables)
            }
            // The second is a structured binding.
            CXCursor_VarDecl | CXCursor_UnexposedDecl => {
                let is_of_loop = parent.is_some_and(|parent| self.base.node(parent).kind == Kind::RangeFor);
                let initialiser = cursor.initialiser().filter(|_| !is_of_loop);
                (Kind::Declarator(self.base.types.variable(cursor)), Vec::from_iter(initialiser))
            }
            CXCursor_CXXThrowExpr => (Kind::Throw, children),
            CXCursor_LambdaExpr => (Kind::Lambda, last),
            CXCursor_CallExpr => self.call(cursor, children),
            CXCursor_CXXStaticCastExpr..=CXCursor_CXXFunctionalCastExpr => (Kind::Construction, last),
            CXCursor_CStyleCastExpr => (Kind::Cast, last),
            CXCursor_DeclRefExpr => (self.name(cursor), Vec::new()),
            CXCursor_MemberRefExpr => self.member(cursor, &children),
            CXCursor_CXXThisExpr | CXCursor_CXXNullPtrLiteralExpr | CXCursor_GNUNullExpr => {
                (Kind::OtherName, Vec::new())
            }
            CXCursor_UnaryExpr | CXCursor_CXXTypeidExpr | CXCursor_SizeOfPackExpr => (Kind::Size, Vec::new()),
            CXCursor_RequiresExpr | CXCursor_ConceptSpecializationExpr => (Kind::Size, Vec::new()),
            _ => match self.base.kind(cursor, &children) {
                kind @ (Kind::Goto(Some(_)) | Kind::LabelAddress(_) | Kind::Literal(_)) => (kind, Vec::new()),
                // An operator that `Operation` does not know has no two operands to offer.
                Kind::Binary(_) => (Kind::OtherExpression, Vec::new()),
                kind => (kind, children),
            },
        };
        Shape { cursor, kind, children, may_call: false }
    }

    fn call(&self, call: Cursor<'u>, children: Vec<Cursor<'u>>) -> (Kind, Vec<Cursor<'u>>) {
        if is_suffix(call) {
            return (Kind::Construction, Vec::new());
        }
        let has_callee =
            children.first().is_some_and(|first| first.is_expression() && first.span().start == call.span().start);
        let constructs = call.referenced().is_some_and(Cursor::is_constructor) || !has_callee;
        (if constructs { Kind::Construction } else { Kind::Call }, children)
    }

    fn name(&mut self, cursor: Cursor<'u>) -> Kind {
        match cursor.referenced() {
            Some(named) if matches!(named.kind(), CXCursor_VarDecl | CXCursor_ParmDecl) => {
                Kind::Variable(self.base.types.variable(named))
            }
            Some(named) if named.kind() == CXCursor_EnumConstantDecl => Kind::Enumerator,
            Some(named) if super::is_function(named) || named.kind() == CXCursor_OverloadedDeclRef => {
                Kind::FunctionName(name_of(cursor))
            }
            _ => Kind::OtherName,
        }
    }

    /// A member of `this` need not name its object.
    fn member(&mut self, cursor: Cursor<'u>, children: &[Cursor<'u>]) -> (Kind, Vec<Cursor<'u>>) {
        let object =
            children.first().filter(|first| first.is_expression() && first.span().start == cursor.span().start);
        let arrow = object.is_none_or(|object| object.ty().kind() == CXType_Pointer);
        (Kind::Member { arrow, name: cursor.name(), fields: Default::default() }, Vec::from_iter(object.copied()))
    }

    /// Drops the children that the compiler has added, such as default arguments, and those that are part of a type.
    fn keep_written(&self, shape: &mut Shape<'u>) {
        let is_code = |child: &Cursor| child.is_expression() || child.is_statement() || child.is_declaration();
        let whole = self.base.span(shape.cursor).unwrap_or_default();
        let needs_all = matches!(shape.kind, Kind::Binary(_) | Kind::Conditional | Kind::Unary(_) | Kind::Index);
        if needs_all {
            return;
        }
        shape.children.retain(|child| is_code(child) && self.base.span(*child).is_some());
        // The nodes of one macro share their place, and so say nothing by it.
        if shape.children.iter().any(|child| child.extent().start.is_from_macro || child.extent().end.is_from_macro) {
            return;
        }
        shape.children.sort_by_key(|child| child.span().start);
        let may_name_type = matches!(shape.kind, Kind::Construction | Kind::OtherExpression) && !shape.may_call;
        let mut done = whole.start;
        shape.children.retain(|child| {
            let span = child.span();
            let is_kept =
                span.start >= done && !(may_name_type && ends_inside_type(self.base.text, Span::new(done, span.start)));
            if is_kept {
                done = span.end;
            }
            is_kept
        });
    }
}

/// Whether `before`, which holds no expression, leaves a list of template arguments or a `decltype` open.
pub fn ends_inside_type(text: &Text, before: Span) -> bool {
    let mut depth = 0;
    let mut last_two: [&[u8]; 2] = [b"", b""];
    for word in text.words(before) {
        match word {
            b"<" => depth += 1,
            b">" => depth -= 1,
            b">>" => depth -= 2,
            _ => {}
        }
        last_two = [last_two[1], word];
    }
    depth > 0 || last_two == [b"decltype".as_slice(), b"("]
}
