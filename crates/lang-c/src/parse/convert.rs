//! Copies one definition out of libclang, giving each node its kind, type and role.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use clang_sys::*;

use super::cursor::{Cursor, File};
use super::types::Types;
use crate::place;
use crate::symbol::{Binary, Family, Unary};
use crate::text::Text;
use crate::tree::{Kind, Literal, Node, NodeId, Place, Role, Storage, Tree};
use crate::types::Type;
use sievert_model::source::Span;

pub struct Converter<'a, 'u> {
    pub text: &'a Text,
    pub file: File<'u>,
    pub types: &'a mut Types,
    pub nodes: Vec<Node>,
}

impl<'u> Converter<'_, 'u> {
    /// The tree of a function's definition, or of any other declaration at file scope.
    pub fn definition(mut self, cursor: Cursor<'u>) -> Option<Tree> {
        let span = self.span(cursor)?;
        let (mut parameters, mut globals) = (Vec::new(), Vec::new());
        let (name, returns) = if cursor.kind() == CXCursor_FunctionDecl {
            let body = cursor.children().pop().filter(|body| body.kind() == CXCursor_CompoundStmt)?;
            self.node(body, None, Role::Statement);
            parameters.extend(cursor.parameters().map(|parameter| self.types.variable(parameter)));
            globals = self.types.globals(cursor);
            (cursor.name(), self.types.get(cursor.result_type()))
        } else {
            self.node(cursor, None, Role::Constant);
            (String::new(), Type::Void)
        };
        let mut tree = Tree { name: name.into(), span, returns, parameters, globals, nodes: self.nodes };
        place::settle(&mut tree, self.text);
        Some(tree)
    }

    /// From the first token to the last, where a token from a macro's body stands for the whole invocation.
    fn span(&self, cursor: Cursor) -> Option<Span> {
        let (start, end) = cursor.extent();
        let whole = end.from_macro.then(|| self.text.invocation_at(end.offset)).flatten();
        let end_offset = whole.map_or(end.offset, |invocation| invocation.end);
        (start.file == self.file && end.file == self.file).then_some(Span::new(start.offset, end_offset))
    }

    fn node(&mut self, outer: Cursor<'u>, parent: Option<NodeId>, role: Role) {
        if role == Role::Statement && outer.is_expression() {
            let statement = self.open(Kind::ExpressionStatement, outer, outer, parent, role);
            self.node(outer, Some(statement), Role::Discarded);
            return self.close(statement);
        }
        let (cursor, children) = without_implicit_casts(outer);
        let kind = self.kind(cursor, &children);
        let id = self.open(kind.clone(), cursor, outer, parent, role);
        let children: Vec<Cursor> = match kind {
            Kind::Goto(Some(_)) | Kind::LabelAddress(_) | Kind::Literal(_) => Vec::new(),
            // Before the operand come only the parts of the type.
            Kind::Cast => children.last().copied().into_iter().collect(),
            _ => children.into_iter().filter(|c| c.is_expression() || c.is_statement() || c.is_declaration()).collect(),
        };
        for (index, child) in children.iter().enumerate() {
            let role = self.role(id, cursor, &children, index);
            self.node(*child, Some(id), role);
        }
        self.close(id);
    }

    fn open(&mut self, kind: Kind, cursor: Cursor, outer: Cursor, parent: Option<NodeId>, role: Role) -> NodeId {
        let id = NodeId(self.nodes.len() as u32);
        let span = self.span(cursor);
        let ty = match &kind {
            Kind::Variable(variable) if variable.storage == Storage::Parameter => variable.ty.clone(),
            _ => self.types.get(cursor.ty()),
        };
        let read_only = match &kind {
            Kind::Variable(variable) => variable.read_only,
            _ => cursor.ty().is_const(),
        };
        let is_atom = matches!(kind, Kind::Literal(_) | Kind::Enumerator | Kind::Size | Kind::Cast) || read_only;
        let is_macro = span.is_some_and(|span| self.text.invocation_at(span.start) == Some(span))
            && parent.is_none_or(|parent| Some(self.nodes[parent.0 as usize].span) != span);
        let has_value = (is_atom || is_macro) && ty.is_arithmetic() && cursor.is_expression();
        self.nodes.push(Node {
            kind,
            span: span.unwrap_or_default(),
            place: if span.is_some() { Place::Exact } else { Place::Hidden },
            role,
            ty,
            used_as: self.types.get(outer.ty()),
            volatile: cursor.is_expression() && cursor.ty().is_volatile(),
            read_only,
            value: if has_value { cursor.number() } else { None },
            parent,
            children: Vec::new(),
            end: id,
        });
        if let Some(parent) = parent {
            self.nodes[parent.0 as usize].children.push(id);
        }
        id
    }

    fn close(&mut self, id: NodeId) {
        self.nodes[id.0 as usize].end = NodeId(self.nodes.len() as u32);
    }

    fn kind(&mut self, cursor: Cursor, children: &[Cursor]) -> Kind {
        let label = || children.first().map(|label| label.name()).unwrap_or_default();
        match cursor.kind() {
            CXCursor_CompoundStmt => Kind::Block,
            CXCursor_DeclStmt => Kind::Declaration,
            CXCursor_VarDecl => Kind::Declarator(self.types.variable(cursor)),
            CXCursor_TypedefDecl | CXCursor_EnumConstantDecl | CXCursor_FunctionDecl => {
                Kind::OtherDeclarator(cursor.name())
            }
            CXCursor_IfStmt => Kind::If,
            CXCursor_WhileStmt => Kind::While,
            CXCursor_DoStmt => Kind::Do,
            CXCursor_ForStmt => Kind::For,
            CXCursor_SwitchStmt => Kind::Switch,
            CXCursor_CaseStmt | CXCursor_DefaultStmt => Kind::Case,
            CXCursor_LabelStmt => Kind::Label(cursor.name()),
            CXCursor_GotoStmt => Kind::Goto(Some(label())),
            CXCursor_IndirectGotoStmt => Kind::Goto(None),
            CXCursor_BreakStmt => Kind::Break,
            CXCursor_ContinueStmt => Kind::Continue,
            CXCursor_ReturnStmt => Kind::Return,
            CXCursor_NullStmt => Kind::Empty,
            CXCursor_IntegerLiteral => Kind::Literal(Literal::Integer(cursor.integer_value().unwrap_or(u64::MAX))),
            CXCursor_CXXBoolLiteralExpr => Kind::Literal(Literal::Integer(cursor.integer_value().unwrap_or(0))),
            CXCursor_CharacterLiteral => Kind::Literal(Literal::Character),
            CXCursor_FloatingLiteral => Kind::Literal(Literal::Floating),
            CXCursor_StringLiteral => Kind::Literal(Literal::String),
            CXCursor_DeclRefExpr => self.reference(cursor),
            CXCursor_ParenExpr => Kind::Parentheses,
            CXCursor_UnaryOperator => unary(cursor.unary_operator()).map_or(Kind::OtherExpression, Kind::Unary),
            CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => {
                Binary::written(&cursor.binary_operator()).map_or(Kind::OtherExpression, Kind::Binary)
            }
            CXCursor_ConditionalOperator => Kind::Conditional,
            CXCursor_CallExpr => Kind::Call,
            CXCursor_ArraySubscriptExpr => Kind::Index,
            CXCursor_MemberRefExpr => {
                let arrow = children.first().is_some_and(|base| self.types.get(base.ty()).is_address());
                Kind::Member { arrow, name: cursor.name(), fields: self.types.fields(cursor) }
            }
            CXCursor_CStyleCastExpr => Kind::Cast,
            CXCursor_UnaryExpr => Kind::Size,
            CXCursor_InitListExpr => Kind::InitialiserList,
            CXCursor_CompoundLiteralExpr => Kind::CompoundLiteral,
            CXCursor_StmtExpr => Kind::StatementExpression,
            CXCursor_AddrLabelExpr => Kind::LabelAddress(label()),
            _ if cursor.is_expression() => Kind::OtherExpression,
            _ => Kind::OtherStatement,
        }
    }

    fn reference(&mut self, cursor: Cursor) -> Kind {
        let Some(declaration) = cursor.referenced() else { return Kind::OtherExpression };
        match declaration.kind() {
            CXCursor_VarDecl | CXCursor_ParmDecl => Kind::Variable(self.types.variable(declaration)),
            CXCursor_EnumConstantDecl => Kind::Enumerator,
            CXCursor_FunctionDecl => Kind::FunctionName(declaration.name()),
            _ => Kind::OtherExpression,
        }
    }

    /// libclang does not tell, so the declaration's words are read.
    fn is_constexpr(&self, declarator: &Node) -> bool {
        let declaration = declarator.parent.map_or(declarator.span, |parent| self.nodes[parent.0 as usize].span);
        let words = self.text.code(declaration).iter().map(|token| self.text.slice(token.span));
        words.take_while(|word| *word != b"=").any(|word| word == b"constexpr")
    }

    /// The role of `children[index]` under the node `id`.
    fn role(&self, id: NodeId, cursor: Cursor, children: &[Cursor], index: usize) -> Role {
        let node = &self.nodes[id.0 as usize];
        let (child, first, last) = (children[index], index == 0, index + 1 == children.len());
        let parent_kind = node.parent.map(|parent| &self.nodes[parent.0 as usize].kind);
        let either = |condition, yes, no| if condition { yes } else { no };
        match &node.kind {
            // The last statement of `({ ... })` gives its value.
            Kind::Block if last && parent_kind == Some(&Kind::StatementExpression) => Role::Unknown,
            Kind::Block | Kind::Label(_) => Role::Statement,
            Kind::If | Kind::While => either(first, Role::Tested, Role::Statement),
            Kind::Do => either(first, Role::Statement, Role::Tested),
            Kind::For if last => Role::Statement,
            Kind::For => self.clause_role(node.span, child),
            Kind::Switch => either(first, Role::Operand, Role::Statement),
            Kind::Case => either(last, Role::Statement, Role::Constant),
            Kind::Return => Role::Converted,
            Kind::Declaration => either(child.kind() == CXCursor_VarDecl, Role::Unknown, Role::Constant),
            Kind::Declarator(variable) if variable.storage == Storage::Static => Role::Constant,
            Kind::Declarator(_) if self.is_constexpr(node) => Role::Constant,
            Kind::Declarator(_) if last && cursor.initialiser().is_some() => Role::Converted,
            Kind::Declarator(_) => either(cursor.ty().kind() == CXType_VariableArray, Role::Operand, Role::Constant),
            Kind::Parentheses => node.role,
            Kind::Unary(Unary::Step { .. } | Unary::Address) => Role::Object,
            Kind::Unary(Unary::Not) => Role::Tested,
            Kind::Binary(binary) => match binary.family {
                _ if binary.assigns() && first => Role::Object,
                Family::Equals => Role::Converted,
                Family::Logical => Role::Tested,
                Family::Comma if first => Role::Discarded,
                _ => Role::Operand,
            },
            Kind::Conditional => either(first, Role::Tested, Role::Operand),
            Kind::Call => argument_role(children, index),
            Kind::Member { arrow, .. } => either(*arrow, Role::Operand, Role::Object),
            Kind::Unary(_) | Kind::Index => Role::Operand,
            Kind::Cast => either(node.ty == Type::Void, Role::Discarded, Role::Operand),
            Kind::Size => Role::Constant,
            Kind::InitialiserList => Role::Converted,
            Kind::CompoundLiteral => either(last, Role::Unknown, Role::Constant),
            // A designated initialiser: `[2] = value`.
            Kind::OtherExpression if parent_kind == Some(&Kind::InitialiserList) && node.ty == Type::Void => {
                either(last, Role::Converted, Role::Constant)
            }
            _ => Role::Unknown,
        }
    }

    /// libclang leaves out the absent clauses of a `for`, so the semicolons before a clause tell which it is.
    fn clause_role(&self, statement: Span, clause: Cursor) -> Role {
        let written = self.text.outermost_invocation(statement.start).is_none();
        let Some(span) = self.span(clause).filter(|_| written && clause.is_expression()) else { return Role::Unknown };
        let (mut depth, mut semicolons) = (0, 0);
        for token in self.text.code(Span::new(statement.start, span.start.max(statement.start))) {
            match self.text.slice(token.span) {
                b"{" => depth += 1,
                b"}" => depth -= 1,
                b";" if depth == 0 => semicolons += 1,
                _ => {}
            }
        }
        if semicolons == 1 { Role::Tested } else { Role::Discarded }
    }
}

fn without_implicit_casts(cursor: Cursor) -> (Cursor, Vec<Cursor>) {
    let children = cursor.children();
    match children.as_slice() {
        [inner] if cursor.kind() == CXCursor_UnexposedExpr && inner.is_expression() && cursor.has_extent_of(*inner) => {
            without_implicit_casts(*inner)
        }
        _ => (cursor, children),
    }
}

fn argument_role(children: &[Cursor], index: usize) -> Role {
    let callee = without_implicit_casts(children[0]).0;
    // A built-in function may look at an argument's type, or at whether it is constant.
    let built_in = ["__builtin_", "__atomic_", "__sync_", "_mm"].iter().any(|prefix| callee.name().starts_with(prefix));
    match index {
        0 => Role::Unknown,
        _ if built_in && children[index].integer_value().is_some() => Role::Constant,
        _ if built_in => Role::Unknown,
        _ if index <= children[0].ty().pointee().parameter_count() => Role::Converted,
        _ => Role::Operand,
    }
}

fn unary(kind: CXUnaryOperatorKind) -> Option<Unary> {
    Some(match kind {
        CXUnaryOperator_PostInc => Unary::Step { up: true, postfix: true },
        CXUnaryOperator_PostDec => Unary::Step { up: false, postfix: true },
        CXUnaryOperator_PreInc => Unary::Step { up: true, postfix: false },
        CXUnaryOperator_PreDec => Unary::Step { up: false, postfix: false },
        CXUnaryOperator_AddrOf => Unary::Address,
        CXUnaryOperator_Deref => Unary::Dereference,
        CXUnaryOperator_Plus => Unary::Plus,
        CXUnaryOperator_Minus => Unary::Minus,
        CXUnaryOperator_Not => Unary::Complement,
        CXUnaryOperator_LNot => Unary::Not,
        _ => return None,
    })
}
