//! The mutation operators for C. Each looks at one node, a [`Site`], and proposes [`Mutation`]s of its text.
//!
//! `catalogue.rs` lists the operators and says how to add one. The functions that build replacement text return an
//! `Option`, which is `None` when the text to change lies in a macro's body. Such a mutation is still proposed, with
//! no edit, so that it can be counted.

mod binary;
mod call;
mod callee;
mod cast;
mod catalogue;
pub mod choice;
pub mod connection;
mod constant;
pub mod cpp;
mod deletion;
mod increment;
mod jump;
mod literal;
mod loops;
mod negation;
mod operator;
mod pools;
mod rewrite;
mod statement;
mod trap;
pub mod typing;
mod variable;

pub use self::catalogue::OPERATORS;
pub use self::operator::{Operator, Reach};
pub use self::pools::Pools;
pub use self::trap::{TRAP, is_trap};
use super::cpp::Allowed;
use super::symbol::Binary;
use super::text::Text;
use super::tree::{Node, NodeId, Place, Role, Tree};
use super::types::Type;
use sievert_model::mutant::Edit;
use sievert_model::source::Span;

/// A node that an operator looks at, with the file and the function around it.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub text: &'a Text,
    pub tree: &'a Tree,
    pub pools: &'a Pools,
    pub id: NodeId,
}

/// What evaluating a mutated expression does, compared with the original. It decides whether a run of the original can
/// also compute the mutant's value, to see if the two ever differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It evaluates nothing that the original does not, except plain variables, and cannot trap.
    Value,
    /// As `Value`, but it may evaluate the node's last operand when the original would not.
    Eager,
    /// It may trap, or have other side effects.
    Opaque,
}

/// One change that an operator proposes. It becomes a mutant if it is valid C and no filter drops it.
#[derive(Clone, Debug)]
pub struct Mutation {
    /// The smallest node that holds the edit.
    pub node: NodeId,
    /// `None` if the text to change is in a macro's body.
    pub edit: Option<Edit>,
    /// The node's new type, for an expression whose type may change.
    pub ty: Option<Type>,
    pub effect: Effect,
    /// The binary operator that it puts in, for the filters to look at.
    pub symbol: Option<Binary>,
    /// The amount that it adds to a literal, for the filters to look at.
    pub step: i8,
    /// It puts in a parameter or a variable of a block, not one of the file.
    pub is_local: bool,
}

impl<'a> Site<'a> {
    pub fn node(self) -> &'a Node {
        &self.tree[self.id]
    }

    /// Whether a change to this node of C++ compiles.
    pub fn allows(self, change: Allowed) -> bool {
        self.node().allowed.has(change)
    }

    /// Another node of the same function.
    pub fn at(self, id: NodeId) -> Self {
        Self { id, ..self }
    }

    pub fn child(self, index: usize) -> Option<Self> {
        self.node().children.get(index).map(|child| self.at(*child))
    }

    pub fn parent(self) -> Option<Self> {
        self.node().parent.map(|parent| self.at(parent))
    }

    /// Its span, unless a macro's body hides it.
    pub fn span(self) -> Option<Span> {
        (self.node().place != Place::Hidden).then_some(self.node().span)
    }

    /// Its text, unless a macro's body hides it.
    pub fn written(self) -> Option<&'a [u8]> {
        self.span().map(|span| self.text.slice(span))
    }

    /// The node inside any parentheses that this one consists of.
    pub fn inside_parentheses(self) -> Self {
        self.at(self.tree.inside_parentheses(self.id))
    }

    /// The node together with any parentheses around it.
    pub fn with_parentheses(self) -> Self {
        self.at(self.tree.with_parentheses(self.id))
    }

    /// Whether it is the whole condition of an `if` or a loop.
    pub fn is_condition(self) -> bool {
        self.node().role == Role::Tested && self.parent().is_some_and(|parent| parent.node().role == Role::Statement)
    }

    /// Replaces the whole node by `text`.
    pub fn becomes(self, text: Option<Vec<u8>>, effect: Effect) -> Mutation {
        let edit = self.span().zip(text).map(|(span, text)| rewrite::spaced(self.text, span, &text));
        Mutation { node: self.id, edit, ty: None, effect, symbol: None, step: 0, is_local: false }
    }

    /// Makes `edits`, which are in order and inside the node. Reports show the text from the first to the last.
    pub fn changes(self, edits: &[(Span, &[u8])], effect: Effect) -> Mutation {
        Mutation { edit: self.as_one_edit(edits), ..self.becomes(None, effect) }
    }

    fn as_one_edit(self, edits: &[(Span, &[u8])]) -> Option<Edit> {
        if self.node().place == Place::Hidden {
            return None;
        }
        let (first, _) = edits.first()?;
        let (last, _) = edits.last()?;
        let span = Span::new(first.start, last.end);
        let replacement = rewrite::edited(self.text, span, edits)?;
        Some(rewrite::spaced(self.text, span, &replacement))
    }
}

impl Mutation {
    /// Notes the type that the mutated node has, so that `typing` can check it against the code around it.
    pub fn typed(self, ty: Type) -> Self {
        Self { ty: Some(ty), ..self }
    }
}
