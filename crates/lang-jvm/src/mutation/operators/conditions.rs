//! Negates conditions, and the operands of logical operators.

use super::{Host, Mutation, Set, joined};
use crate::mutation::syntax::symbol::Family;
use crate::mutation::syntax::{Kind, Node, Role};

pub fn negate(node: Node, mutations: &mut Vec<Mutation>) {
    let Some(operator) = operator_for(node).filter(|_| !node.tells_the_compiler_something()) else { return };
    let text = match node.children().next() {
        Some(operand) if node.kind == Kind::Not => operand.text().to_vec(),
        _ => prefixed(b"!", node),
    };
    // PIT negates each jump. That of a comparison has its counterpart in ORRN.
    let is_one_jump = !matches!(core(node).kind, Kind::Binary(symbol) if symbol.family != Family::Bitwise);
    mutations.push(Mutation::new(operator, node, text, Set::pit_if(is_one_jump), Some(Host::Negation)));
}

/// The operator that negates the node, if its truth decides which code runs.
pub fn operator_for(node: Node) -> Option<&'static str> {
    let outer = node.with_parentheses();
    match outer.parent()?.kind {
        _ if node.kind == Kind::Parenthesized => None,
        Kind::Binary(symbol) if symbol.family == Family::Logical => Some("OLNG"),
        _ if matches!(outer.role, Role::Condition | Role::Guard) => Some("OCNG"),
        _ => None,
    }
}

/// What is left without parentheses and `!`.
pub fn core(node: Node) -> Node {
    match node.children().next() {
        Some(inner) if matches!(node.kind, Kind::Parenthesized | Kind::Not) => core(inner),
        _ => node,
    }
}

/// The node's text after a unary operator.
pub fn prefixed(sign: &[u8], node: Node) -> Vec<u8> {
    let binds_tightly = matches!(
        node.kind,
        Kind::Identifier | Kind::Select | Kind::Index | Kind::Call | Kind::Parenthesized | Kind::Number
    );
    if binds_tightly { joined(&[sign, node.text()]) } else { joined(&[sign, b"(", node.text(), b")"]) }
}
