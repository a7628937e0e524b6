//! Small changes to one value: a step's direction, a sign, a literal or a variable's number.

use super::{Host, Mutation, Set, by_copy, conditions, joined};
use crate::mutation::syntax::types::Primitive;
use crate::mutation::syntax::{Kind, Node, Role};

pub fn reverse_step(node: Node, mutations: &mut Vec<Mutation>) {
    let Some(operand) = node.children().next().filter(|_| node.kind == Kind::Step) else { return };
    let is_prefix = node.span().start < operand.span().start;
    let mut text = node.text().to_vec();
    let signs = if is_prefix { 0..2 } else { text.len() - 2..text.len() };
    let reversed = if text[signs.clone()] == *b"++" { b"--" } else { b"++" };
    text[signs].copy_from_slice(reversed);
    // In `a-++b`, the new signs would join the one before them.
    if is_prefix && b"+-".contains(&node.tree.source.text[node.span().start as usize - 1]) {
        text.insert(0, b' ');
    }
    mutations.push(Mutation::new("Oido", node, text, Set::Pit, by_copy(node)));
}

pub fn drop_sign(node: Node, mutations: &mut Vec<Mutation>) {
    let Some(operand) = node.children().next() else { return };
    match node.kind {
        Kind::Minus | Kind::Complement => {
            // A plus keeps the promotion and the unboxing.
            let keeps_type = operand.primitive() == node.primitive() && !operand.text().starts_with(b"+");
            let is_apart = node.tree.source.text[node.span().start as usize - 1].is_ascii_whitespace()
                || operand.kind != Kind::Minus;
            let text =
                if keeps_type && is_apart { operand.text().to_vec() } else { joined(&[b"(+(", operand.text(), b"))"]) };
            mutations.push(Mutation::new(
                "OODL",
                node,
                spaced(node, text),
                Set::pit_if(node.kind == Kind::Minus),
                by_copy(node),
            ));
        }
        Kind::Not
            if conditions::operator_for(node).is_none()
                && operand.primitive().is_some()
                && !node.tells_the_compiler_something() =>
        {
            let is_one_jump = !matches!(conditions::core(node).kind, Kind::Binary(_));
            let text = spaced(node, operand.text().to_vec());
            mutations.push(Mutation::new("OODL", node, text, Set::pit_if(is_one_jump), Some(Host::Negation)));
        }
        _ => {}
    }
}

/// Keeps the text of a mutant apart from a word before it, as in `return-x`.
fn spaced(node: Node, mut text: Vec<u8>) -> Vec<u8> {
    if node.tree.source.text[node.span().start as usize - 1].is_ascii_alphabetic() {
        text.insert(0, b' ');
    }
    text
}

pub fn change_literal(node: Node, mutations: &mut Vec<Mutation>) {
    let target = target_type(node).and_then(|name| Primitive::unboxed(&name));
    let cast = target.filter(|target| target.is_numeric() && *target < Primitive::Int);
    let texts = match (node.kind, node.primitive()) {
        (Kind::Boolean, _) if conditions::operator_for(node).is_none() => {
            vec![if node.text() == b"true" { "false" } else { "true" }.to_owned()]
        }
        (Kind::Number, Some(own)) => neighbours(&node.value, own, cast.unwrap_or(own)),
        _ => return,
    };
    let is_operand = node.parent().is_some_and(|parent| matches!(parent.kind, Kind::Binary(_) | Kind::Cast));
    for text in texts {
        let text = if is_operand && text.starts_with('-') { format!("({text})") } else { text };
        mutations.push(Mutation::new(
            "CTWD",
            node,
            spaced(node, text.into()),
            Set::Default,
            Some(Host::Choice { cast }),
        ));
    }
}

/// The literals of the type `own` that are one more and one less than `value`, and fit the type `range`.
fn neighbours(value: &str, own: Primitive, range: Primitive) -> Vec<String> {
    if let Ok(integer) = value.parse::<i128>() {
        let suffix = if own == Primitive::Long { "L" } else { "" };
        let fitting = [integer + 1, integer - 1].into_iter().filter(|neighbour| range.holds(*neighbour));
        return fitting.map(|neighbour| format!("{neighbour}{suffix}")).collect();
    }
    // From here on, a float is too coarse for a step of one.
    const LARGEST: f64 = 16e6;
    let suffix = if own == Primitive::Float { "f" } else { "" };
    let Some(real) = value.parse::<f64>().ok().filter(|real| real.abs() < LARGEST) else { return Vec::new() };
    // Rounding hides the error of the addition.
    [real + 1.0, real - 1.0].map(|neighbour| format!("{:?}{suffix}", (neighbour * 1e9).round() / 1e9)).into()
}

/// The type to which the expression is assigned. There, the compiler narrows a constant by itself.
fn target_type(node: Node) -> Option<String> {
    let node = node.with_parentheses();
    let parent = node.parent()?;
    let typed = match (parent.kind, node.role) {
        (Kind::Variable | Kind::Assignment | Kind::Lambda, _) => parent,
        (Kind::Conditional, Role::TrueExpression | Role::FalseExpression) => parent,
        (Kind::Return, _) => parent.routine()?,
        (Kind::Yield | Kind::Case, _) => parent.ancestors().find(|outer| outer.kind == Kind::SwitchExpression)?,
        (Kind::NewArray, _) if is_element(node) => return Some(parent.type_name.strip_suffix("[]")?.to_owned()),
        _ => return None,
    };
    Some(typed.type_name.clone())
}

/// Whether a child of `new T[…]` stands between braces, and not between brackets.
fn is_element(node: Node) -> bool {
    let tokens = &node.tree.tokens;
    let before = tokens.code[..tokens.count_before(node.span().start)].last();
    before.is_some_and(|token| node.tree.source.slice(*token) != b"[")
}

pub fn nudge_variable(node: Node, mutations: &mut Vec<Mutation>) {
    let is_number = node.primitive().is_some_and(|own| own >= Primitive::Int);
    let is_reference = node.kind == Kind::Index || node.is_variable && node.kind != Kind::Variable;
    let outer = node.with_parentheses();
    let is_stored =
        outer.parent().is_some_and(|parent| parent.kind.assigns() && parent.children().next() == Some(outer));
    if is_number && is_reference && !is_stored && !node.is_constant() {
        for change in [b" + 1)", b" - 1)"] {
            mutations.push(Mutation::new("VTWD", node, joined(&[b"(", node.text(), change]), Set::All, by_copy(node)));
        }
    }
}
