//! The owned, typed syntax tree of a function, tied to the source as written.
//!
//! Implicit conversions are folded into the node that they convert.

use std::ops::Index;
use std::sync::Arc;

use sievert_model::source::Span;

use super::cpp::{Allowed, CppFunction, Root};
use super::symbol::{Binary, Unary, precedence};
use super::types::Type;

/// The position of a node in its tree. Nodes are numbered in preorder, so a subtree is a range of ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

/// What a node is: first the statements and declarations, then the expressions.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Block,
    /// Child: the expression.
    ExpressionStatement,
    /// Children: the declarators.
    Declaration,
    /// Children: array bounds, then any initialiser.
    Declarator(Arc<Variable>),
    /// What else takes a name in a block: a typedef, an enumeration constant or a function.
    OtherDeclarator(String),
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
    /// Children: the declarator, the range, the body.
    RangeFor,
    /// Children: the block, then the handlers.
    Try,
    /// Child: the block.
    Handler,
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
        /// All the members of its structure or union.
        fields: Arc<[Field]>,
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
    Throw,
    /// Child: the body.
    Lambda,
    /// A constructor's call, or a cast that C lacks. It may have no text of its own, as in `Box box(1, 2);`.
    Construction,
    /// `this`, `nullptr`, a structured binding, or a name that depends on a template's parameters.
    OtherName,
    OtherExpression,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Integer(u64),
    Character,
    Floating,
    String,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Integer(i128),
    Floating(f64),
}

/// A declared variable. All the nodes that name it share one `Arc`, so `Arc::ptr_eq` tells it from its namesakes.
#[derive(Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub storage: Storage,
    pub initialised: bool,
    pub read_only: bool,
    pub volatile: bool,
    pub register: bool,
}

/// A member of a structure or union.
#[derive(Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub read_only: bool,
    pub volatile: bool,
    /// The width of a bit-field.
    pub bits: Option<u32>,
}

/// What an expression does with the object that a reference names, or with a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectUse {
    Read,
    Write,
    Address,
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
    /// Converts it as an element between C++'s braces, where only a constant may be narrowed.
    Listed,
    /// Computes with its value, so that its type matters.
    Operand,
    /// Needs the object, not its value: to assign to it, or for its address or a member.
    Object,
    /// Needs it at compile time, or never evaluates it.
    Constant,
    /// May need anything of it, as inline assembly or a built-in function may.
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
    /// Reading it is a side effect: it is `volatile` or `_Atomic`, or may call an overloaded operator.
    pub volatile: bool,
    /// It is `const`.
    pub read_only: bool,
    /// That of a constant whose text does not show it, such as a name, a `sizeof` or a macro, or of a literal.
    pub value: Option<Number>,
    /// It is a call of a function of C++ that never returns.
    pub never_returns: bool,
    /// Its span as libclang has it, by which the instantiations of a template find it.
    pub extent: Span,
    /// Only C++ has this. In C, the types tell what compiles.
    pub allowed: Allowed,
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
    pub parameters: Vec<Arc<Variable>>,
    /// The variables defined at file scope before it.
    pub globals: Vec<Arc<Variable>>,
    pub nodes: Vec<Node>,
    /// `None` in C.
    pub cpp: Option<CppFunction>,
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl Node {
    pub fn is_loop(&self) -> bool {
        matches!(self.kind, Kind::While | Kind::Do | Kind::For | Kind::RangeFor)
    }

    /// Whether it names an object: `v`, `*e`, `e[i]`, `e.m` or `e->m`.
    pub fn is_reference(&self) -> bool {
        matches!(self.kind, Kind::Variable(_) | Kind::Unary(Unary::Dereference) | Kind::Index | Kind::Member { .. })
    }

    /// Whether its parent wants only its value, so that any expression can stand for it.
    pub fn is_value(&self) -> bool {
        matches!(self.role, Role::Tested | Role::Discarded | Role::Converted | Role::Operand)
    }

    /// How tightly the expression binds, which is how tightly its outermost operator does.
    pub fn precedence(&self) -> u8 {
        match self.kind {
            Kind::Binary(binary) => binary.precedence,
            Kind::Conditional | Kind::OtherExpression => precedence::CONDITIONAL,
            Kind::Throw => precedence::ASSIGNMENT,
            Kind::Unary(unary) if !unary.is_postfix() => precedence::PREFIX,
            Kind::Cast | Kind::Size | Kind::LabelAddress(_) => precedence::PREFIX,
            _ => precedence::POSTFIX,
        }
    }
}

impl Tree {
    pub const ROOT: NodeId = NodeId(0);

    pub fn is_cpp(&self) -> bool {
        self.cpp.is_some()
    }

    /// The innermost lambda around `id`, or else the root.
    pub fn function_around(&self, id: NodeId) -> NodeId {
        self.upwards(id).find(|outer| self[*outer].kind == Kind::Lambda).unwrap_or(Self::ROOT)
    }

    /// Every node, in source order.
    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// `id` and everything under it, in source order.
    pub fn subtree(&self, id: NodeId) -> impl Iterator<Item = NodeId> + use<> {
        (id.0..self[id].end.0).map(NodeId)
    }

    /// Whether `inner` is `outer` or lies under it.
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
        let index = self[parent].children.binary_search(&id).ok()?;
        Some((parent, index))
    }

    /// The left operand, the operator and the right operand, if `id` is a binary expression.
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
        self.with_wrappers(id, |kind| *kind == Kind::Parentheses)
    }

    /// Goes up from `id` for as long as each parent is a wrapper.
    fn with_wrappers(&self, id: NodeId, is_wrapper: fn(&Kind) -> bool) -> NodeId {
        let mut outermost = id;
        while let Some(parent) = self[outermost].parent
            && is_wrapper(&self[parent].kind)
        {
            outermost = parent;
        }
        outermost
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

    /// What the expression around the reference `id` does with the object that it names.
    pub fn access(&self, id: NodeId) -> ObjectUse {
        let Some((parent, index)) = self.slot(id) else { return ObjectUse::Read };
        let is_array = matches!(self[id].ty, Type::Array(_));
        let is_left_operand = index == 0;
        match self[parent].kind {
            // What is done to a member or an element is done to the structure or array that holds it.
            Kind::Parentheses | Kind::Member { arrow: false, .. } => self.access(parent),
            Kind::Index | Kind::Unary(Unary::Dereference) | Kind::Member { .. } if is_array => self.access(parent),
            Kind::Unary(Unary::Step { .. }) => ObjectUse::Write,
            Kind::Binary(binary) if binary.assigns() && is_left_operand => ObjectUse::Write,
            Kind::Unary(Unary::Address) => ObjectUse::Address,
            // In any other use, an array stands for its address.
            _ if is_array => ObjectUse::Address,
            _ => ObjectUse::Read,
        }
    }

    /// Whether evaluating `id` twice could differ from evaluating it once.
    pub fn has_side_effects(&self, id: NodeId) -> bool {
        self.subtree(id).any(|inner| match self[inner].kind {
            Kind::Binary(binary) => binary.assigns(),
            Kind::Unary(Unary::Step { .. }) | Kind::Call | Kind::StatementExpression | Kind::OtherExpression => true,
            Kind::Throw | Kind::Construction => true,
            _ => self[inner].volatile,
        })
    }

    /// The variable of a block that `id` returns, if it is such a `return` and the variable may be of a class.
    pub fn returned_object(&self, id: NodeId) -> Option<&Arc<Variable>> {
        let value = self[id].children.first().filter(|_| self[id].kind == Kind::Return)?;
        let Kind::Variable(variable) = &self[self.inside_parentheses(*value)].kind else { return None };
        let is_object = matches!(variable.ty, Type::Record(_) | Type::Dependent);
        (is_object && variable.storage == Storage::Automatic).then_some(variable)
    }

    pub fn loop_body(&self, id: NodeId) -> Option<NodeId> {
        match self[id].kind {
            Kind::Do => self[id].children.first().copied(),
            Kind::While | Kind::For | Kind::RangeFor => self[id].children.last().copied(),
            _ => None,
        }
    }

    /// `id` with the labels before it.
    pub fn with_labels(&self, id: NodeId) -> NodeId {
        self.with_wrappers(id, |kind| matches!(kind, Kind::Case | Kind::Label(_)))
    }

    /// Every `goto` to a label, and every use of its address.
    pub fn jumps_to(&self, label: &str) -> impl Iterator<Item = NodeId> {
        self.ids().filter(move |id| match &self[*id].kind {
            Kind::Goto(Some(name)) | Kind::LabelAddress(name) => name == label,
            _ => false,
        })
    }

    /// Whether `id` is a label by which control can enter `statement` from outside.
    pub fn is_entry(&self, statement: NodeId, id: NodeId) -> bool {
        match &self[id].kind {
            Kind::Case => {
                // A `case` is an entry unless its own `switch` lies in the statement too.
                let mut up_to_statement = self.upwards(id).take_while(|outer| self.encloses(statement, *outer));
                !up_to_statement.any(|outer| self[outer].kind == Kind::Switch)
            }
            Kind::Label(name) => self.jumps_to(name).any(|jump| !self.encloses(statement, jump)),
            _ => false,
        }
    }

    /// Whether `id` is part of something that is needed at compile time, or is never evaluated.
    pub fn is_constant(&self, id: NodeId) -> bool {
        self.upwards(id).any(|outer| self[outer].role == Role::Constant)
    }

    /// Whether it is the default value of a member of C++, and has mutants.
    pub fn is_default_value(&self) -> bool {
        !self.name.is_empty() && self.cpp.as_ref().is_some_and(|function| function.root == Root::DeclaredValue)
    }

    /// From now on it is no function, and all its mutants are left out as constant.
    pub fn make_constant(&mut self) {
        self.name = "".into();
        self.nodes[Self::ROOT.0 as usize].role = Role::Constant;
    }

    /// The precedence that an expression needs to stand where `id` does without parentheses.
    pub fn precedence_needed(&self, id: NodeId) -> u8 {
        let Some((parent, index)) = self.slot(id) else { return precedence::COMMA };
        let is_first = index == 0;
        match self[parent].kind {
            Kind::Binary(binary) if is_first => binary.left_needs(),
            Kind::Binary(binary) => binary.right_needs(),
            Kind::Conditional if is_first => precedence::LOGICAL_OR,
            Kind::Conditional => precedence::CONDITIONAL,
            Kind::Call | Kind::Index | Kind::Member { .. } if is_first => precedence::POSTFIX,
            Kind::Unary(unary) if unary.is_postfix() => precedence::POSTFIX,
            Kind::Unary(_) | Kind::Cast | Kind::Size | Kind::OtherExpression => precedence::PREFIX,
            // In these a comma separates the items of a list.
            Kind::Call | Kind::Declarator(_) | Kind::InitialiserList | Kind::OtherStatement => precedence::ASSIGNMENT,
            Kind::Throw | Kind::Construction => precedence::ASSIGNMENT,
            _ => precedence::COMMA,
        }
    }
}
