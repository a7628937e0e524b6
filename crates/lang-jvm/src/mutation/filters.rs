//! Named filters, each of which drops the mutants of the sets `default` and `pit` that are not worth reading for one
//! reason. An operator that is named by itself keeps them.

use super::operators::Mutation;
use super::syntax::{Kind, Node, Role};

struct MutantFilter {
    /// Reports count the dropped mutants under this name.
    name: &'static str,
    drops: fn(Node, &Mutation) -> bool,
}

/// A mutant is counted under the first filter that drops it.
static FILTERS: [MutantFilter; 7] = [
    MutantFilter { name: "generated", drops: is_generated },
    MutantFilter { name: "assertion", drops: is_assertion },
    MutantFilter { name: "logging", drops: is_logging },
    MutantFilter { name: "loop step", drops: is_loop_step },
    MutantFilter { name: "capacity", drops: is_capacity },
    MutantFilter { name: "table", drops: is_in_table },
    MutantFilter { name: "subsumed", drops: is_subsumed },
];

/// How the names of logging methods start.
const LOGGERS: [&str; 11] = [
    "java.util.logging.Logger.",
    "java.lang.System.Logger.",
    "org.slf4j.",
    "org.apache.log4j.",
    "org.apache.logging.log4j.",
    "org.apache.commons.logging.",
    "org.jboss.logging.",
    "org.tinylog.",
    "com.google.common.flogger.",
    "android.util.Log.",
    "java.lang.Throwable.printStackTrace",
];

/// The first argument of these only says how much room to make.
const TAKE_A_CAPACITY: [&str; 11] = [
    "java.lang.StringBuilder.<init>",
    "java.lang.StringBuffer.<init>",
    "java.io.ByteArrayOutputStream.<init>",
    "java.io.StringWriter.<init>",
    "java.util.ArrayList.<init>",
    "java.util.ArrayDeque.<init>",
    "java.util.HashMap.<init>",
    "java.util.HashSet.<init>",
    "java.util.LinkedHashMap.<init>",
    "java.util.LinkedHashSet.<init>",
    "java.util.concurrent.ConcurrentHashMap.<init>",
];

/// An array with more literals than this is data.
const LARGEST_LIST: usize = 16;

pub fn reason_to_drop(node: Node, mutation: &Mutation) -> Option<&'static str> {
    FILTERS.iter().find(|filter| (filter.drops)(node, mutation)).map(|filter| filter.name)
}

fn is_generated(node: Node, _: &Mutation) -> bool {
    node.ancestors().any(|outer| outer.has_modifier("@Generated"))
}

fn is_assertion(node: Node, _: &Mutation) -> bool {
    node.ancestors().any(|outer| outer.kind == Kind::Assert)
}

/// Whether it lies in a call of a logger, or in an `if` that asks a logger and then does nothing but log.
fn is_logging(node: Node, _: &Mutation) -> bool {
    node.and_ancestors().any(|outer| match outer.kind {
        Kind::If => only_logs(outer) && outer.children().take(1).flat_map(Node::and_descendants).any(calls_logger),
        _ => outer.kind == Kind::ExpressionStatement && only_logs(outer),
    })
}

fn only_logs(statement: Node) -> bool {
    match statement.kind {
        Kind::ExpressionStatement => statement.children().all(calls_logger),
        Kind::Block => statement.children().all(only_logs),
        Kind::If => statement.children().skip(1).all(only_logs),
        _ => false,
    }
}

fn calls_logger(node: Node) -> bool {
    let method = node.callee.rsplit('.').next().unwrap_or_default();
    let configures = ["set", "add", "remove"].iter().any(|verb| method.starts_with(verb));
    node.kind == Kind::Call && !configures && LOGGERS.iter().any(|start| node.callee.starts_with(start))
}

/// A counter that runs the wrong way only ends in a timeout, or outside its array.
fn is_loop_step(node: Node, _: &Mutation) -> bool {
    node.kind.assigns() && node.parent().is_some_and(|statement| statement.role == Role::Update)
}

fn is_capacity(node: Node, _: &Mutation) -> bool {
    node.and_ancestors().any(|argument| {
        let is_size = argument.role == Role::Arguments && argument.type_name == "int";
        is_size && argument.parent().is_some_and(|call| TAKE_A_CAPACITY.contains(&call.callee.as_str()))
    })
}

fn is_in_table(node: Node, mutation: &Mutation) -> bool {
    let is_table = |outer: Node| outer.kind == Kind::NewArray && outer.children().nth(LARGEST_LIST).is_some();
    mutation.operator == "CTWD" && node.ancestors().any(is_table)
}

/// SRVR makes the same mutant.
fn is_subsumed(node: Node, mutation: &Mutation) -> bool {
    let is_returned = node.parent().is_some_and(|parent| parent.kind == Kind::Return);
    let has_primitive_result = node.routine().is_some_and(|routine| routine.primitive().is_some());
    let is_plain_value = matches!(mutation.text.as_slice(), b"0" | b"0L" | b"true" | b"false");
    mutation.operator == "CTWD" && is_returned && has_primitive_result && is_plain_value
}
