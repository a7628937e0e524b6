//! The owned, typed syntax tree of a function, tied to the source as written.
//!
//! Implicit conversions are folded into the node that they convert.

use std::ops::Index;
use std::sync::Arc;

use super::symbol::{Binary, Unary, precedence};
use super::types::Type;
use crate::model::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Block,
    /// Child: the expression.
    ExpressionStatement,
    /// Children: the declarators.
    Declaration,
    /// Children: array bounds, then any initialiser.
    Declarator(Arc<Variable>),
    /// Children: condition, branch, and any `else` branch.
    If,
    /// Children: condition, body.
    While,
    /// Children: body, condition.
    Do,
    /// Children: the clauses that are present, then the body.
    For,
    /// Children: selector, body.
    Switch,
    /// A `case` or `default` label. Children: its values, then the statement.
    Case,
    /// Child: the statement.
    Label(String),
    /// `None` is a computed `goto`, whose child is the target.
    Goto(Option<String>),
    Break,
    Continue,
    Return,
    Empty,
    /// Inline assembly, or a statement under an attribute or pragma.
    OtherStatement,

    Literal(Literal),
    Enumerator,
    Variable(Arc<Variable>),
    FunctionName(String),
    Parentheses,
    Unary(Unary),
    Binary(Binary),
    Conditional,
    /// Children: the callee, then the arguments.
    Call,
    Index,
    Member {
        arrow: bool,
        name: String,
    },
    Cast,
    /// `sizeof` and `_Alignof`.
    Size,
    InitialiserList,
    CompoundLiteral,
    /// GNU's `({ ... })`.
    StatementExpression,
    /// GNU's `&&label`.
    LabelAddress(String),
    OtherExpression,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Integer(u64),
    Character,
    Floating,
    String,
}

#[derive(Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub storage: Storage,
    pub initialised: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Parameter,
    Automatic,
    /// At file scope, or `static` or `extern` in a block.
    Static,
}

/// What a node's parent does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Statement,
    /// Tests it against zero.
    Tested,
    Discarded,
    /// Converts it to `used_as`, whatever its own type is: an initialiser, an argument, a returned value.
    Converted,
    /// Computes with its value, so that its type matters.
    Operand,
    /// Needs the object, not its value: to assign to it, or for its address or a member.
    Object,
    /// Needs it at compile time, or never evaluates it.
    Constant,
    Unknown,
}

/// How a node relates to the text of its span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The text, macros and all, expands to this node and nothing else.
    Exact,
    /// The text lies in a macro's argument, which may be expanded many times, pasted or made a string.
    Argument,
    /// It comes from a macro's body or another file, and has no text of its own.
    Hidden,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    /// A statement's span includes its semicolon.
    pub span: Span,
    pub place: Place,
    pub role: Role,
    pub ty: Type,
    /// The type after implicit conversions.
    pub used_as: Type,
    /// Reading it is a side effect: it is `volatile` or `_Atomic`.
    pub volatile: bool,
    pub parent: Option<NodeId>,
    pub children: Vec<NodeId>,
    /// One past its last descendant: nodes are numbered in preorder.
    pub end: NodeId,
}

/// A function's body, or a declaration at file scope, which has no name and is all constant.
#[derive(Debug)]
pub struct Tree {
    pub name: Arc<str>,
    /// The whole definition.
    pub span: Span,
    pub returns: Type,
    pub nodes: Vec<Node>,
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl Node {
    pub fn is_loop(&self) -> bool {
        matches!(self.kind, Kind::While | Kind::Do | Kind::For)
    }

    pub fn precedence(&self) -> u8 {
        match self.kind {
            Kind::Binary(binary) => binary.precedence,
            Kind::Conditional | Kind::OtherExpression => precedence::CONDITIONAL,
            Kind::Unary(unary) if !unary.is_postfix() => precedence::PREFIX,
            Kind::Cast | Kind::Size | Kind::LabelAddress(_) => precedence::PREFIX,
            _ => precedence::POSTFIX,
        }
    }
}

impl Tree {
    pub const ROOT: NodeId = NodeId(0);

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// `id` and everything under it, in source order.
    pub fn subtree(&self, id: NodeId) -> impl Iterator<Item = NodeId> + use<> {
        (id.0..self[id].end.0).map(NodeId)
    }

    pub fn encloses(&self, outer: NodeId, inner: NodeId) -> bool {
        outer <= inner && inner < self[outer].end
    }

    /// `id`, then its parent, and so on to the root.
    pub fn upwards(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |id| self[*id].parent)
    }

    /// The parent of `id`, and which of its children `id` is.
    pub fn slot(&self, id: NodeId) -> Option<(NodeId, usize)> {
        let parent = self[id].parent?;
        Some((parent, self[parent].children.binary_search(&id).ok()?))
    }

    pub fn binary(&self, id: NodeId) -> Option<(NodeId, Binary, NodeId)> {
        match (&self[id].kind, self[id].children.as_slice()) {
            (Kind::Binary(binary), [left, right]) => Some((*left, *binary, *right)),
            _ => None,
        }
    }

    /// `id` without the parentheses that it starts with.
    pub fn inside_parentheses(&self, id: NodeId) -> NodeId {
        match (&self[id].kind, self[id].children.as_slice()) {
            (Kind::Parentheses, [inner]) => self.inside_parentheses(*inner),
            _ => id,
        }
    }

    /// `id` with the parentheses around it.
    pub fn with_parentheses(&self, id: NodeId) -> NodeId {
        self.upwards(id).skip(1).take_while(|outer| self[*outer].kind == Kind::Parentheses).last().unwrap_or(id)
    }

    /// The value of an integer literal, seen through parentheses.
    pub fn integer(&self, id: NodeId) -> Option<u64> {
        match self[self.inside_parentheses(id)].kind {
            Kind::Literal(Literal::Integer(value)) => Some(value),
            _ => None,
        }
    }

    /// The type that `id` has as an operand. It differs from `ty` for a bit-field, which is promoted by its width.
    pub fn operand_type(&self, id: NodeId) -> Type {
        let node = &self[id];
        let is_member = matches!(self[self.inside_parentheses(id)].kind, Kind::Member { .. });
        let narrowed = is_member && node.role == Role::Operand && node.used_as == Type::INT && node.ty.is_integer();
        if narrowed { Type::INT } else { node.ty.clone() }
    }

    /// Every `goto` to a label, and every use of its address.
    pub fn jumps_to(&self, label: &str) -> impl Iterator<Item = NodeId> {
        self.ids().filter(
            move |id| matches!(&self[*id].kind, Kind::Goto(Some(name)) | Kind::LabelAddress(name) if name == label),
        )
    }

    /// Whether `id` is a label by which control can enter `statement` from outside.
    pub fn is_entry(&self, statement: NodeId, id: NodeId) -> bool {
        let mut inside = self.upwards(id).take_while(|outer| self.encloses(statement, *outer));
        match &self[id].kind {
            Kind::Case => !inside.any(|outer| self[outer].kind == Kind::Switch),
            Kind::Label(name) => self.jumps_to(name).any(|jump| !self.encloses(statement, jump)),
            _ => false,
        }
    }

    pub fn is_constant(&self, id: NodeId) -> bool {
        self.upwards(id).any(|outer| self[outer].role == Role::Constant)
    }

    /// The precedence that an expression needs to stand where `id` does without parentheses.
    pub fn precedence_needed(&self, id: NodeId) -> u8 {
        let Some((parent, index)) = self.slot(id) else { return precedence::COMMA };
        match (&self[parent].kind, index) {
            (Kind::Binary(binary), 0) => binary.needs().0,
            (Kind::Binary(binary), _) => binary.needs().1,
            (Kind::Conditional, 0) => precedence::CONDITIONAL + 1,
            (Kind::Conditional, _) => precedence::CONDITIONAL,
            (Kind::Call | Kind::Index | Kind::Member { .. }, 0) => precedence::POSTFIX,
            (Kind::Unary(unary), _) if unary.is_postfix() => precedence::POSTFIX,
            (Kind::Unary(_) | Kind::Cast | Kind::Size | Kind::OtherExpression, _) => precedence::PREFIX,
            (Kind::Call | Kind::Declarator(_) | Kind::InitialiserList | Kind::OtherStatement, _) => {
                precedence::ASSIGNMENT
            }
            _ => precedence::COMMA,
        }
    }
}
