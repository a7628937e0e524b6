//! Replaces what a method or a lambda returns, as PIT's five mutators of returns do.

use super::{Host, Mutation, Set, joined};
use crate::mutation::syntax::lexer::on_one_line;
use crate::mutation::syntax::types::Primitive;
use crate::mutation::syntax::{Kind, Node, Role};

/// By type: its empty value. Any other object's is `null`.
const EMPTY_VALUES: [(&str, &str); 15] = [
    ("java.lang.String", "\"\""),
    ("java.util.Optional", "java.util.Optional.empty()"),
    ("java.util.stream.Stream", "java.util.stream.Stream.empty()"),
    ("java.util.List", "java.util.Collections.emptyList()"),
    ("java.util.Collection", "java.util.Collections.emptyList()"),
    ("java.lang.Iterable", "java.util.Collections.emptyList()"),
    ("java.util.Set", "java.util.Collections.emptySet()"),
    ("java.util.Map", "java.util.Collections.emptyMap()"),
    ("java.lang.Byte", "0"),
    ("java.lang.Short", "0"),
    ("java.lang.Character", "0"),
    ("java.lang.Integer", "0"),
    ("java.lang.Long", "0L"),
    ("java.lang.Float", "0f"),
    ("java.lang.Double", "0d"),
];

const NEVER_NULL: [&str; 3] = ["@NotNull", "@NonNull", "@Nonnull"];

pub fn replace_result(node: Node, mutations: &mut Vec<Mutation>) {
    let Some(result) = node.children().next().filter(|_| node.kind == Kind::Return) else { return };
    let Some(routine) = node.routine() else { return };
    for value in values_for(routine, result) {
        let statement = format!("return {value};");
        // The original then stays, so that its `catch` still has something to catch.
        let text = if node.may_feed_a_catch() {
            joined(&[b"{ if (true) ", statement.as_bytes(), b" ", node.text(), b" }"])
        } else {
            statement.clone().into()
        };
        let is_comparable = result.primitive().is_some() && routine.primitive().is_some()
            || value == "null" && result.primitive().is_none();
        let condition = (is_comparable && result.is_plain_read()).then(|| differs_from(result, value)).flatten();
        mutations.push(Mutation::new("SRVR", node, text, Set::Pit, Some(Host::Before { statement, condition })));
    }
}

/// `None` for a float, whose two zeros compare as equal.
fn differs_from(result: Node, value: &str) -> Option<Vec<u8>> {
    let is_exact = result.primitive().is_none_or(|own| own < Primitive::Float);
    is_exact.then(|| joined(&[b"(", &on_one_line(result.text()), b") != ", value.as_bytes()]))
}

/// For a lambda whose body is an expression.
pub fn replace_result_of_lambda(node: Node, mutations: &mut Vec<Mutation>) {
    let Some(lambda) = node.parent().filter(|parent| parent.kind == Kind::Lambda) else { return };
    if node.role == Role::Body && node.kind != Kind::Block && !node.may_feed_a_catch() {
        for value in values_for(lambda, node) {
            mutations.push(Mutation::new("SRVR", node, value, Set::Pit, Some(Host::Choice { cast: None })));
        }
    }
}

/// What `routine` can return in the place of `result`.
fn values_for(routine: Node, result: Node) -> Vec<&'static str> {
    let type_name = routine.type_name.as_str();
    let mut values = match (routine.unboxed(), routine.primitive()) {
        // An object that a lambda returns may decide the types of the call around it.
        (_, None) if routine.kind == Kind::Lambda => return Vec::new(),
        _ if matches!(type_name, "" | "void" | "java.lang.Void") => return Vec::new(),
        (Some(Primitive::Boolean), _) => vec!["true", "false"],
        (_, Some(_)) => vec!["0"],
        _ => vec![EMPTY_VALUES.iter().find(|(name, _)| *name == type_name).map_or("null", |(_, value)| value)],
    };
    if NEVER_NULL.iter().any(|annotation| routine.has_modifier(annotation)) {
        values.retain(|value| *value != "null");
    }
    values.retain(|value| !is_already(result.without_parentheses(), value));
    values
}

fn is_already(result: Node, value: &str) -> bool {
    match result.kind {
        Kind::Number => result.value.parse::<f64>() == Ok(0.0),
        Kind::Call => value.strip_suffix("()") == Some(&result.callee),
        _ => result.text() == value.as_bytes(),
    }
}
