//! SRVR: returns an empty value, or a truth value, in place of what a function has computed.

use crate::cpp::Allowed;
use crate::operators::{Effect, Mutation, Site};
use crate::symbol::{Unary, precedence};
use crate::tree::{Kind, Number, Role};

/// What can be returned, in the order of preference. Only the first row that compiles is used.
const EMPTY_VALUES: [(Allowed, &[&str]); 5] = [
    (Allowed::TRUTH, &["true", "false"]),
    (Allowed::ZERO, &["0"]),
    (Allowed::NULLPTR, &["nullptr"]),
    (Allowed::NULLOPT, &["std::nullopt"]),
    (Allowed::BRACES, &["{}"]),
];

pub fn emptied(site: Site, out: &mut Vec<Mutation>) {
    let Some(value) = site.child(0).filter(|_| site.node().kind == Kind::Return) else { return };
    let Some((_, texts)) = EMPTY_VALUES.iter().find(|(change, _)| site.allows(*change)) else { return };
    if is_literal_or_empty(value) || (!site.allows(Allowed::UNSEEN_MOVE) && may_elide_a_move(site)) {
        return;
    }
    for text in *texts {
        let mutation = value.becomes(value.displaced_by(text.as_bytes(), precedence::POSTFIX), Effect::Value);
        // Any value but a number has another type than the one that it replaces, so the whole statement changes.
        let is_converted = value.node().role == Role::Converted && value.node().used_as.is_arithmetic();
        out.push(if is_converted { mutation } else { Mutation { node: site.id, effect: Effect::Opaque, ..mutation } });
    }
}

/// CTWD changes a literal. What is empty already has no mutant.
fn is_literal_or_empty(value: Site) -> bool {
    let value = value.inside_parentheses();
    let node = value.node();
    let words: Vec<&[u8]> = value.text.words(node.span).collect();
    let is_made_of_nothing = matches!(node.kind, Kind::Construction | Kind::InitialiserList)
        && matches!(words[..], [.., b"(", b")"] | [.., b"{", b"}"]);
    let unsigned = value.child(0).filter(|_| node.kind == Kind::Unary(Unary::Minus)).unwrap_or(value);
    let is_number = unsigned.literal().is_some() && node.ty.is_arithmetic();
    is_number
        || is_made_of_nothing
        || node.value == Some(Number::Integer(0))
        || matches!(words[..], [b"nullptr" | b"NULL" | b"\"\""] | [.., b"nullopt"])
}

/// A function that returns nothing but one local variable builds it in place. Any other `return` in the schema would
/// make the original move it.
fn may_elide_a_move(site: Site) -> bool {
    site.tree.ids().any(|id| site.tree.returned_object(id).is_some())
}
