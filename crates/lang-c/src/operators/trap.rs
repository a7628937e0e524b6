//! Operators whose mutants end the program on reaching a statement, a branch or a value: they measure coverage.

use super::connection::FLAG;
use super::{Effect, Mutation, Site};
use crate::symbol::precedence;
use crate::tree::{Kind, NodeId, Role, Tree};
use crate::types::Type;
use sievert_model::mutant::Mutant;
use sievert_model::source::Span;

/// What a trap mutant evaluates to end the program.
pub const TRAP: &str = "__builtin_trap()";

/// Whether the mutant ends the program on purpose.
pub fn is_trap(mutant: &Mutant) -> bool {
    let traps_in = |text: &[u8]| text.windows(TRAP.len()).filter(|window| *window == TRAP.as_bytes()).count();
    traps_in(&mutant.edit.text) > traps_in(mutant.original())
}

/// STRP: replaces each statement by a trap.
pub fn on_statement(site: Site, out: &mut Vec<Mutation>) {
    if site.is_statement() {
        out.push(site.becomes(site.replaced_by(format!("{TRAP};").as_bytes()), Effect::Opaque));
    }
}

/// STRI: traps when the condition of an `if` is true, and when it is false.
pub fn on_branch(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::If
        && let Some(condition) = site.child(0)
    {
        on_outcomes(condition, TRAP, Effect::Value, out);
    }
}

/// SSWM: traps when a `switch` jumps to a label.
pub fn on_case(site: Site, out: &mut Vec<Mutation>) {
    on_jump_to_case(site, TRAP, out);
}

/// VDTR: traps when a number that is read is negative, when it is zero, and when it is positive.
pub fn on_domain(site: Site, out: &mut Vec<Mutation>) {
    if !site.is_read_scalar() {
        return;
    }
    let ty = site.tree.operand_type(site.id).promoted();
    let Some(type_name) = ty.spelling() else { return };
    for test in ["< 0", "== 0", "> 0"] {
        let mutation = if site.tree.has_side_effects(site.id) {
            site.becomes(tested_in_temporary(site, type_name, test), Effect::Opaque)
        } else {
            site.becomes(tested_in_place(site, test), Effect::Value)
        };
        out.push(mutation.typed(ty.clone()));
    }
}

/// Traps if the node's value passes `test`. The node is evaluated only once.
fn tested_in_temporary(site: Site, type_name: &str, test: &str) -> Option<Vec<u8>> {
    let open = format!("({{ {type_name} sievert_value = ");
    let close = format!("; if (sievert_value {test}) {TRAP}; sievert_value; }})");
    Some([open.as_bytes(), site.written()?, close.as_bytes()].concat())
}

/// Traps if the node's value passes `test`. The node is evaluated again for its value.
fn tested_in_place(site: Site, test: &str) -> Option<Vec<u8>> {
    let test_and_trap = format!(" {test} ? ({TRAP}, ");
    let again = site.flat()?;
    Some([b"(", site.written()?, test_and_trap.as_bytes(), &again, b") : ", &again, b")"].concat())
}

/// I-CovAllEdg: traps on each outcome of a condition, and on each jump of a `switch`.
pub fn on_edge(site: Site, out: &mut Vec<Mutation>) {
    if site.is_condition() {
        on_outcomes(site, &connected_trap(), Effect::Opaque, out);
    } else if site.node().kind == Kind::Case {
        on_jump_to_case(site, &connected_trap(), out);
    }
}

/// I-CovAllNod: traps at the first expression or jump of each basic block.
pub fn on_node(site: Site, out: &mut Vec<Mutation>) {
    let Some(parent) = site.node().parent else { return };
    if site.node().role == Role::Statement {
        if acts_at_once(site) && starts_block(site.tree, site.id) {
            out.push(site.becomes(statement_after_trap(site), Effect::Opaque));
        }
    } else if site.node().is_value() && clause_starts_block(site, parent) {
        let text = site.written().map(|value| [b"(", connected_trap().as_bytes(), b", ", value, b")"].concat());
        out.push(site.becomes(text, Effect::Opaque));
    }
}

/// Whether the statement has no first clause or inner statement that could take the trap in its place.
fn acts_at_once(statement: Site) -> bool {
    match statement.node().kind {
        Kind::ExpressionStatement | Kind::Return | Kind::Goto(_) | Kind::Break | Kind::Continue => true,
        Kind::For => statement.child(0).is_some_and(|clause| clause.node().kind == Kind::Declaration),
        _ => false,
    }
}

fn statement_after_trap(site: Site) -> Option<Vec<u8>> {
    let statement = site.written().filter(|text| text.ends_with(b";") || text.ends_with(b"}"))?;
    Some([b"{ ", connected_trap().as_bytes(), b"; ", statement, b" }"].concat())
}

/// Whether a basic block starts with `clause`, an expression in the parentheses of `statement`.
fn clause_starts_block(clause: Site, statement: NodeId) -> bool {
    let tree = clause.tree;
    match tree[statement].kind {
        Kind::While => true,
        Kind::For => {
            // Each turn jumps to the second and third clauses, which are those that follow a semicolon.
            let previous_token = clause.text.before(clause.node().span.start);
            previous_token.is_some_and(|token| clause.text.slice(token.span) == b";") || starts_block(tree, statement)
        }
        Kind::If | Kind::Switch => starts_block(tree, statement),
        Kind::Do => {
            let body = tree[statement].children[0];
            ends_block(tree, body) || tree.subtree(body).any(|id| tree[id].kind == Kind::Continue)
        }
        _ => false,
    }
}

/// Whether control can reach a statement other than from the end of a plain statement before it.
fn starts_block(tree: &Tree, id: NodeId) -> bool {
    match tree.slot(id).filter(|(parent, _)| tree[*parent].kind == Kind::Block) {
        Some((block, index)) => match last_action(tree, &tree[block].children[..index]) {
            Some(previous) => ends_block(tree, previous),
            None => starts_block(tree, block),
        },
        None => true,
    }
}

/// Whether a statement branches or jumps, so that whatever follows it starts a basic block.
fn ends_block(tree: &Tree, id: NodeId) -> bool {
    match tree[id].kind {
        Kind::ExpressionStatement => false,
        Kind::Block | Kind::Label(_) | Kind::Case => {
            last_action(tree, &tree[id].children).is_none_or(|last| ends_block(tree, last))
        }
        _ => true,
    }
}

/// The last of `statements` that is neither a declaration nor empty.
fn last_action(tree: &Tree, statements: &[NodeId]) -> Option<NodeId> {
    statements.iter().copied().rfind(|id| !matches!(tree[*id].kind, Kind::Declaration | Kind::Empty))
}

/// A trap that fires only under the mutant's call site.
fn connected_trap() -> String {
    format!("({FLAG} ? {TRAP} : (void) 0)")
}

/// Makes two mutations: one runs `trap` when the condition is true, and the other when it is false.
fn on_outcomes(condition: Site, trap: &str, effect: Effect, out: &mut Vec<Mutation>) {
    for arms in [format!(" ? ({trap}, 1) : 0)"), format!(" ? 1 : ({trap}, 0))")] {
        let text = condition.operand(precedence::LOGICAL_OR).map(|test| [b"(", &test[..], arms.as_bytes()].concat());
        out.push(condition.becomes(text, effect).typed(Type::INT));
    }
}

/// Puts the label where only a jump can reach it, so that falling through does not trap.
fn on_jump_to_case(site: Site, trap: &str, out: &mut Vec<Mutation>) {
    let tree = site.tree;
    let node = site.node();
    if node.kind != Kind::Case {
        return;
    }
    let Some(&statement) = node.children.last() else { return };
    let Some(colon) = colon_before(site, statement) else {
        out.push(site.becomes(None, Effect::Opaque));
        return;
    };
    let start = Span::at(node.span.start);
    let after_colon = Span::at(colon.end);
    let landing = format!(" {trap}; }}");
    // The labelled statement becomes two, which need braces unless they stand in a block.
    let is_in_block = tree[tree.with_labels(site.id)].parent.is_some_and(|parent| tree[parent].kind == Kind::Block);
    let edits: &[(Span, &[u8])] = if is_in_block {
        &[(start, b"if (0) { "), (after_colon, landing.as_bytes())]
    } else {
        &[(start, b"{ if (0) { "), (after_colon, landing.as_bytes()), (Span::at(node.span.end), b" }")]
    };
    out.push(site.changes(edits, Effect::Opaque));
}

/// The colon between a `case` and its statement. `None` if a macro supplies it.
fn colon_before(case: Site, statement: NodeId) -> Option<Span> {
    let token = case.text.before(case.tree[statement].span.start)?.span;
    let is_colon = case.text.slice(token) == b":" && case.node().span.contains(token);
    is_colon.then_some(token)
}
