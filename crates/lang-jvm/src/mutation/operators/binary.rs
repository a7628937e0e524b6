//! Puts one binary operator, or one kind of assignment, in the place of another.

use sievert_model::source::Span;

use super::{Host, Mutation, Set, by_copy, joined};
use crate::mutation::syntax::symbol::{Family, SYMBOLS, Symbol};
use crate::mutation::syntax::types::Primitive;
use crate::mutation::syntax::{Kind, Node};

/// The replacements of PIT's mutators Math, Increments, ConditionalsBoundary and NegateConditionals.
const AS_IN_PIT: [(&str, &[&str]); 17] = [
    ("+", &["-"]),
    ("-", &["+"]),
    ("*", &["/"]),
    ("/", &["*"]),
    ("%", &["*"]),
    ("&", &["|"]),
    ("|", &["&"]),
    ("^", &["&"]),
    ("<<", &[">>"]),
    (">>", &["<<"]),
    (">>>", &["<<"]),
    ("<", &["<=", ">="]),
    ("<=", &["<", ">"]),
    (">", &[">=", "<="]),
    (">=", &[">", "<"]),
    ("==", &["!="]),
    ("!=", &["=="]),
];

fn set_of(old: &Symbol, new: &Symbol) -> Set {
    Set::pit_if(AS_IN_PIT.iter().any(|(text, replacements)| *text == old.text && replacements.contains(&new.text)))
}

pub fn replace_operator(node: Node, mutations: &mut Vec<Mutation>) {
    let Kind::Binary(old) = node.kind else { return };
    let Some((left, right)) = node.operands() else { return };
    for new in SYMBOLS.iter().filter(|new| *new != old) {
        let host = match numeric_operands(old, left, right) {
            Some((left, right)) if keeps_type(old, new, left, right) => Some(Host::Operator(new)),
            Some(_) => continue,
            None if old.tests_equality() && new.tests_equality() => Some(Host::Negation),
            None if !fits_truth_values(node, old, new) => continue,
            None if old.family == Family::Logical && new.family == Family::Logical => Some(Host::Dual),
            None if old.family == new.family => Some(Host::Operator(new)),
            None => by_copy(node),
        };
        let Some(text) = regrouped(node, new) else { continue };
        let name = format!("O{}{}N", old.family.letter(), new.family.letter());
        mutations.push(Mutation::new(name, node, text, set_of(old, new), host));
    }
}

/// Their types, if the operator works on them as numbers. Two boxes are tested for equality as objects.
pub fn numeric_operands(symbol: &Symbol, left: Node, right: Node) -> Option<(Primitive, Primitive)> {
    let are_objects = symbol.tests_equality() && left.primitive().is_none() && right.primitive().is_none();
    let types = (left.unboxed()?, right.unboxed()?);
    (types.0.is_numeric() && types.1.is_numeric() && !are_objects).then_some(types)
}

/// Whether `new` takes two such numbers, and gives a result of the same type.
fn keeps_type(old: &Symbol, new: &Symbol, left: Primitive, right: Primitive) -> bool {
    let result = |symbol: &Symbol| match symbol.family {
        Family::Relational => Some(Primitive::Boolean),
        Family::Arithmetic => Some(left.promoted_with(right)),
        Family::Bitwise if left.max(right).is_integral() => Some(left.promoted_with(right)),
        Family::Shift if left.max(right).is_integral() => Some(left.promoted_with(left)),
        _ => None,
    };
    result(old) == result(new)
}

fn fits_truth_values(node: Node, old: &Symbol, new: &Symbol) -> bool {
    let has_boxes = node.children().any(|operand| operand.primitive().is_none());
    let fits = match (old.family, new.family) {
        (Family::Bitwise, Family::Bitwise) => return node.primitive() == Some(Primitive::Boolean),
        (Family::Bitwise, Family::Logical) => node.primitive() == Some(Primitive::Boolean),
        (Family::Logical, Family::Logical | Family::Bitwise) => true,
        (Family::Logical, Family::Relational) => new.tests_equality() && !has_boxes,
        _ => false,
    };
    fits && !node.binds_variables() && !node.assigns_blank_variable() && !node.children().any(Node::is_constant)
}

/// The node's text with another operator, and with the parentheses that keep its operands and its place.
fn regrouped(node: Node, new: &Symbol) -> Option<Vec<u8>> {
    let (left, right) = node.operands()?;
    let precedence = |node: Node| match node.kind {
        Kind::Binary(symbol) => symbol.precedence,
        Kind::InstanceOf => 7,
        _ => u8::MAX,
    };
    let grouped =
        |text: &[u8], needs_parentheses| if needs_parentheses { joined(&[b"(", text, b")"]) } else { text.to_vec() };
    let text = joined(&[
        &grouped(left.text(), precedence(left) < new.precedence),
        &between_operands(node, new.text)?,
        &grouped(right.text(), precedence(right) <= new.precedence),
    ]);
    let needs_parentheses = node.parent().is_some_and(|parent| {
        let is_left = parent.children().next() == Some(node);
        precedence(parent) != u8::MAX && new.precedence < precedence(parent) + u8::from(!is_left)
    });
    Some(grouped(&text, needs_parentheses))
}

/// The text between the node's operands, with another operator in it.
fn between_operands(node: Node, operator: &str) -> Option<Vec<u8>> {
    let (left, right) = node.operands()?;
    let place = node.operator_span()?;
    let source = &node.tree.source;
    let before = source.slice(Span::new(left.span().end, place.start));
    let after = source.slice(Span::new(place.end, right.span().start));
    // The operator must not join with a sign or a comment that follows it.
    let gap: &[u8] = if b"+-/".contains(&source.text[place.end as usize]) { b" " } else { b"" };
    Some(joined(&[before, operator.as_bytes(), gap, after]))
}

pub fn replace_assignment(node: Node, mutations: &mut Vec<Mutation>) {
    let old = match node.kind {
        Kind::Compound(old) => Some(old),
        // A compound assignment would read a variable that has no value yet.
        Kind::Assignment if !node.assigns_blank_variable() => None,
        _ => return,
    };
    let Some((target, value)) = node.operands() else { return };
    let (Some(left), Some(right)) = (target.unboxed(), value.unboxed()) else { return };
    let mut add = |name: String, operator: &str, set, host| {
        if let Some(between) = between_operands(node, operator) {
            mutations.push(Mutation::new(name, node, joined(&[target.text(), &between, value.text()]), set, host));
        }
    };

    for new in SYMBOLS.iter().filter(|new| Some(*new) != old && fits_assignment(target, new, right)) {
        let can_compute = old.is_some_and(|old| !left.is_numeric() || keeps_type(old, new, left, right));
        let host = if can_compute { Some(Host::Operator(new)) } else { by_copy(node) };
        let name = format!("O{}{}A", old.map_or('E', |old| old.family.letter()), new.family.letter());
        add(name, &format!("{}=", new.text), old.map_or(Set::All, |old| set_of(old, new)), host);
    }
    let widens = target.primitive().is_some() && left >= Primitive::Int && right.is_numeric() && right <= left;
    if let Some(old) = old.filter(|_| left == right || widens) {
        add(format!("O{}EA", old.family.letter()), "=", Set::All, by_copy(node));
    }
}

/// Whether `target new= value` is valid for a value of the type `right`.
fn fits_assignment(target: Node, new: &Symbol, right: Primitive) -> bool {
    let Some(left) = target.unboxed() else { return false };
    if !left.is_numeric() {
        return new.family == Family::Bitwise;
    }
    // The result is cast to the target's type, and a box takes only its own.
    let can_store = target.primitive().is_some() || left.promoted_with(right) == left;
    match new.family {
        Family::Arithmetic => can_store,
        Family::Bitwise | Family::Shift => can_store && left.max(right).is_integral(),
        Family::Relational | Family::Logical => false,
    }
}

pub fn complement_operands(node: Node, mutations: &mut Vec<Mutation>) {
    let is_bitwise = matches!(node.kind, Kind::Binary(symbol) if symbol.family == Family::Bitwise);
    if !is_bitwise || !node.primitive().is_some_and(Primitive::is_integral) {
        return;
    }
    for part in node.children().chain([node]) {
        mutations.push(Mutation::new("OBNG", part, super::conditions::prefixed(b"~", part), Set::All, by_copy(part)));
    }
}
