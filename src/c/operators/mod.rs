//! The mutation operators. Each looks at one node and proposes replacements for its text.

mod binary;
mod call;
mod callee;
mod cast;
mod catalogue;
pub mod choice;
pub mod connection;
mod constant;
mod deletion;
mod increment;
mod jump;
mod literal;
mod loops;
mod negation;
mod pools;
mod rewrite;
mod statement;
mod trap;
pub mod typing;
mod variable;

pub use self::catalogue::{OPERATORS, Operator, Reach};
pub use self::pools::Pools;
use super::symbol::Binary;
use super::text::Text;
use super::tree::{Node, NodeId, Place, Tree};
use super::types::Type;
use crate::model::mutant::Edit;
use crate::model::source::Span;

/// A node that an operator looks at.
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

#[derive(Clone, Debug)]
pub struct Mutation {
    /// The smallest node that holds the edit.
    pub node: NodeId,
    /// `None` if the text to change is in a macro's body.
    pub edit: Option<Edit>,
    /// The node's new type, for an expression whose type may change.
    pub ty: Option<Type>,
    pub effect: Effect,
    /// For the filters: the binary operator that it puts in, or the amount that it adds to a literal.
    pub symbol: Option<Binary>,
    pub step: i8,
    /// It puts in a parameter or a variable of a block, not one of the file.
    pub is_local: bool,
}

impl<'a> Site<'a> {
    pub fn node(self) -> &'a Node {
        &self.tree[self.id]
    }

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

    pub fn written(self) -> Option<&'a [u8]> {
        self.span().map(|span| self.text.slice(span))
    }

    /// Replaces the whole node by `text`.
    pub fn becomes(self, text: Option<Vec<u8>>, effect: Effect) -> Mutation {
        let edit = self.span().zip(text).map(|(span, text)| rewrite::spaced(self.text, span, &text));
        Mutation { node: self.id, edit, ty: None, effect, symbol: None, step: 0, is_local: false }
    }

    /// Makes `edits`, which are in order and inside the node. Reports show the text from the first to the last.
    pub fn changes(self, edits: Option<&[(Span, &[u8])]>, effect: Effect) -> Mutation {
        let edit = edits.filter(|_| self.span().is_some()).and_then(|edits| {
            let span = Span::new(edits.first()?.0.start, edits.last()?.0.end);
            Some(rewrite::spaced(self.text, span, &rewrite::edited(self.text, span, edits)?))
        });
        Mutation { edit, ..self.becomes(None, effect) }
    }
}

impl Mutation {
    pub fn typed(self, ty: Type) -> Self {
        Self { ty: Some(ty), ..self }
    }
}
