//! Deletes statements, exchanges jumps, and plants traps.

use super::{Host, Mutation, Set, TRAP, joined};
use crate::mutation::syntax::{Kind, Node, Role};

pub fn delete(node: Node, mutations: &mut Vec<Mutation>) {
    let set = match node.kind {
        _ if !is_free_statement(node) => return,
        Kind::ExpressionStatement if node.assigns_blank_variable() => return,
        Kind::ExpressionStatement if is_void_call(node) => Set::Pit,
        Kind::ExpressionStatement => Set::Default,
        Kind::Yield => return,
        kind if kind.is_jump() && node.may_be_passed() => {
            if is_last_anyway(node) {
                Set::All
            } else {
                Set::Default
            }
        }
        Kind::If | Kind::Switch | Kind::While | Kind::DoWhile | Kind::For | Kind::ForEach
            if is_self_contained(node) =>
        {
            Set::All
        }
        _ => return,
    };
    // The compiler takes a statement under `if (false)` as reachable, and still sees what it throws and where it jumps.
    let is_only_way_out = matches!(node.kind, Kind::Break | Kind::Continue)
        && node.jump_target().is_some_and(|target| !target.completes(Some(node)));
    let text = if is_only_way_out || node.may_feed_a_catch() {
        joined(&[b"{ if (false) ", node.text(), b" }"])
    } else if node.role == Role::Statements {
        b";".to_vec()
    } else {
        b"{}".to_vec()
    };
    mutations.push(Mutation::new("SSDL", node, text, set, Some(Host::Skip)));
}

/// Whether a block could stand in its place.
fn is_free_statement(node: Node) -> bool {
    let calls_constructor = node.kind == Kind::ExpressionStatement
        && node.children().any(|call| call.kind == Kind::Call && call.callee.ends_with(".<init>"));
    let is_in_header = matches!(node.role, Role::Initializer | Role::Update);
    let has_label = node.parent().is_some_and(|parent| parent.kind == Kind::Labeled);
    !calls_constructor && !is_in_header && !has_label
}

fn is_void_call(statement: Node) -> bool {
    statement.children().any(|call| call.kind == Kind::Call && call.type_name == "void")
}

/// Whether control would go to the same place without this jump.
fn is_last_anyway(jump: Node) -> bool {
    let end = match jump.kind {
        Kind::Return if jump.children().next().is_none() => jump.routine(),
        Kind::Break => jump.jump_target().filter(|target| target.kind == Kind::Switch),
        Kind::Continue => jump.jump_target(),
        _ => None,
    };
    let mut on_the_way = jump.and_ancestors().take_while(|node| Some(*node) != end);
    end.is_some()
        && on_the_way.all(|node| {
            let is_branch = matches!(node.role, Role::ThenStatement | Role::ElseStatement);
            let is_last = node.parent().and_then(|parent| parent.children().last()) == Some(node);
            (is_branch || is_last) && !node.kind.is_loop()
        })
}

/// Whether the code around a compound statement compiles alike without it.
fn is_self_contained(statement: Node) -> bool {
    let leaves = |jump: Node| match jump.kind {
        Kind::Break | Kind::Continue => jump.jump_target().is_none_or(|target| target.index < statement.index),
        Kind::Return => jump.routine().is_some_and(|routine| routine.kind == Kind::Lambda),
        kind => kind == Kind::Yield,
    };
    statement.completes(None)
        && !statement.assigns_blank_variable()
        && !statement.binds_variables()
        && !statement.and_descendants().any(leaves)
}

pub fn exchange_jump(node: Node, mutations: &mut Vec<Mutation>) {
    let (operator, statement) = match node.kind {
        Kind::Break => ("SBRC", "continue;"),
        Kind::Continue => ("SCRB", "break;"),
        _ => return,
    };
    let Some(target) = node.jump_target().filter(|target| target.kind.is_loop() && node.name.is_empty()) else {
        return;
    };
    let is_in_switch = node.ancestors().take_while(|outer| *outer != target).any(|outer| outer.kind == Kind::Switch);
    let ends_anyway = target.completes(Some(node));
    if ends_anyway && !is_in_switch && !target.assigns_blank_variable() && !target.binds_variables() {
        let host = Host::Before { statement: statement.into(), condition: None };
        mutations.push(Mutation::new(operator, node, statement, Set::All, Some(host)));
    }
}

/// The statement stays, so that nothing changes for the compiler. No `catch` can hold this trap.
pub fn trap(node: Node, mutations: &mut Vec<Mutation>) {
    const HALT: &str = "java.lang.Runtime.getRuntime().halt(134);";
    if (node.kind == Kind::ExpressionStatement || node.kind.is_jump()) && is_free_statement(node) {
        let text = joined(&[b"{ ", HALT.as_bytes(), b" ", node.text(), b" }"]);
        let host = Host::Before { statement: HALT.into(), condition: None };
        mutations.push(Mutation::new(TRAP, node, text, Set::All, Some(host)));
    }
}
