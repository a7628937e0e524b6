//! Copies one definition out of libclang, giving each node its kind, type and role.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use clang_sys::*;
use sievert_model::source::Span;

use super::clang::{ClangFile, Cursor};
use super::types::Types;
use crate::cpp::Allowed;
use crate::place;
use crate::symbol::{Binary, Unary};
use crate::text::Text;
use crate::tree::{Kind, Literal, Node, NodeId, Place, Role, Storage, Tree};
use crate::types::Type;

pub struct Converter<'a, 'u> {
    pub(super) text: &'a Text,
    /// The file whose text that is.
    file: ClangFile<'u>,
    pub(super) types: &'a mut Types,
    /// The nodes so far, in preorder.
    pub(super) nodes: Vec<Node>,
}

impl<'a, 'u> Converter<'a, 'u> {
    pub fn new(text: &'a Text, file: ClangFile<'u>, types: &'a mut Types) -> Self {
        Self { text, file, types, nodes: Vec::new() }
    }

    /// The tree of a function's definition, or of any other declaration at file scope.
    pub fn definition(self, cursor: Cursor<'u>) -> Option<Tree> {
        let text = self.text;
        let span = self.span(cursor)?;
        let is_function = cursor.kind() == CXCursor_FunctionDecl;
        let mut tree = if is_function { self.function(cursor, span)? } else { self.declaration(cursor, span) };
        place::settle(&mut tree, text);
        Some(tree)
    }

    fn function(mut self, cursor: Cursor<'u>, span: Span) -> Option<Tree> {
        let body = cursor.children().pop().filter(|body| body.kind() == CXCursor_CompoundStmt)?;
        self.add_subtree(body, None, Role::Statement);
        let parameters = cursor.parameters().map(|parameter| self.types.variable(parameter)).collect();
        let globals = self.types.globals(cursor);
        let returns = self.types.get(cursor.result_type());
        Some(Tree { name: cursor.name().into(), span, returns, parameters, globals, nodes: self.nodes, cpp: None })
    }

    fn declaration(mut self, cursor: Cursor<'u>, span: Span) -> Tree {
        self.add_subtree(cursor, None, Role::Constant);
        Tree {
            name: "".into(),
            span,
            returns: Type::Void,
            parameters: Vec::new(),
            globals: Vec::new(),
            nodes: self.nodes,
            cpp: None,
        }
    }

    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// From the first token to the last, where a token from a macro's body stands for the whole invocation. `None`
    /// unless both lie in this file.
    pub(super) fn span(&self, cursor: Cursor) -> Option<Span> {
        let extent = cursor.extent();
        if extent.start.file != self.file || extent.end.file != self.file {
            return None;
        }
        let mut span = extent.span();
        if extent.end.is_from_macro
            && let Some(invocation) = self.text.invocation_at(span.end)
        {
            span.end = invocation.end;
        }
        Some(span)
    }

    /// Adds the node of `outer`, which may be wrapped in implicit casts, and all the nodes under it.
    fn add_subtree(&mut self, outer: Cursor<'u>, parent: Option<NodeId>, role: Role) {
        // libclang has no node for the statement that an expression makes with its semicolon.
        if role == Role::Statement && outer.is_expression() {
            let statement = self.open(Kind::ExpressionStatement, outer, outer, parent, role);
            self.add_subtree(outer, Some(statement), Role::Discarded);
            self.close(statement);
            return;
        }
        let (cursor, children) = without_implicit_casts(outer);
        let kind = self.kind(cursor, &children);
        let children = kept_children(&kind, children);
        let id = self.open(kind, cursor, outer, parent, role);
        for (index, child) in children.iter().enumerate() {
            let role = self.role(id, cursor, &children, index);
            self.add_subtree(*child, Some(id), role);
        }
        self.close(id);
    }

    /// Adds a node whose children are yet to come. `outer` is `cursor` with its implicit casts.
    pub(super) fn open(
        &mut self,
        kind: Kind,
        cursor: Cursor,
        outer: Cursor,
        parent: Option<NodeId>,
        role: Role,
    ) -> NodeId {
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
        let is_macro = span.is_some_and(|span| self.is_whole_macro(span, parent));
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
            never_returns: false,
            extent: cursor.span(),
            allowed: Allowed::NOTHING,
            parent,
            children: Vec::new(),
            end: id,
        });
        if let Some(parent) = parent {
            self.nodes[parent.0 as usize].children.push(id);
        }
        id
    }

    /// Whether a node at `span` is the outermost one that a macro expands to.
    fn is_whole_macro(&self, span: Span, parent: Option<NodeId>) -> bool {
        self.text.invocation_at(span.start) == Some(span) && parent.is_none_or(|parent| self.node(parent).span != span)
    }

    /// Notes that all the nodes under `id` have been added.
    pub(super) fn close(&mut self, id: NodeId) {
        self.nodes[id.0 as usize].end = NodeId(self.nodes.len() as u32);
    }

    pub(super) fn kind(&mut self, cursor: Cursor, children: &[Cursor]) -> Kind {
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
                let binary = cursor.binary_operator().and_then(|symbol| Binary::written(&symbol));
                binary.map_or(Kind::OtherExpression, Kind::Binary)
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
}

/// Those of libclang's children of a node that become nodes too.
fn kept_children<'u>(kind: &Kind, mut children: Vec<Cursor<'u>>) -> Vec<Cursor<'u>> {
    match kind {
        Kind::Goto(Some(_)) | Kind::LabelAddress(_) | Kind::Literal(_) => Vec::new(),
        // Before the operand come only the parts of the type.
        Kind::Cast => Vec::from_iter(children.pop()),
        _ => {
            children.retain(|child| child.is_expression() || child.is_statement() || child.is_declaration());
            children
        }
    }
}

/// The expression inside any implicit casts, and its children. libclang shows such a cast as an unexposed expression
/// that has the extent of its only child.
pub(super) fn without_implicit_casts(cursor: Cursor) -> (Cursor, Vec<Cursor>) {
    let children = cursor.children();
    match children.as_slice() {
        [inner] if cursor.kind() == CXCursor_UnexposedExpr && inner.is_expression() && cursor.has_extent_of(*inner) => {
            without_implicit_casts(*inner)
        }
        _ => (cursor, children),
    }
}

pub(super) fn unary(kind: CXUnaryOperatorKind) -> Option<Unary> {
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
