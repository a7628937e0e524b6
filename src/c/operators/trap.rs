//! Operators whose mutants end the program on reaching a statement, a branch or a value: they measure coverage.

use super::connection::FLAG;
use super::{Effect, Mutation, Site};
use crate::c::symbol::precedence;
use crate::c::tree::{Kind, NodeId, Role, Tree};
use crate::c::types::Type;
use crate::model::mutant::TRAP;
use crate::model::source::Span;

/// STRP.
pub fn on_statement(site: Site, out: &mut Vec<Mutation>) {
    if site.is_statement() {
        out.push(site.becomes(site.replaced_by(format!("{TRAP};").as_bytes()), Effect::Opaque));
    }
}

/// STRI.
pub fn on_branch(site: Site, out: &mut Vec<Mutation>) {
    if let Some(condition) = site.child(0).filter(|_| site.node().kind == Kind::If) {
        on_outcomes(condition, TRAP, Effect::Value, out);
    }
}

/// SSWM.
pub fn on_case(site: Site, out: &mut Vec<Mutation>) {
    on_jump_to_case(site, TRAP, out);
}

/// VDTR.
pub fn on_domain(site: Site, out: &mut Vec<Mutation>) {
    let ty = site.tree.operand_type(site.id).promoted();
    let Some(name) = ty.spelling().filter(|_| site.is_read_scalar()) else { return };
    for test in ["< 0", "== 0", "> 0"] {
        let mutation = if site.tree.has_side_effects(site.id) {
            let open = format!("({{ {name} sievert_value = ");
            let close = format!("; if (sievert_value {test}) {TRAP}; sievert_value; }})");
            site.becomes(
                site.written().map(|value| [open.as_bytes(), value, close.as_bytes()].concat()),
                Effect::Opaque,
            )
        } else {
            let between = format!(" {test} ? ({TRAP}, ");
            let text = site.written().zip(site.flat());
            let text =
                text.map(|(value, again)| [b"(", value, between.as_bytes(), &again, b") : ", &again, b")"].concat());
            site.becomes(text, Effect::Value)
        };
        out.push(mutation.typed(ty.clone()));
    }
}

/// I-CovAllEdg.
pub fn on_edge(site: Site, out: &mut Vec<Mutation>) {
    if site.node().role == Role::Tested && site.parent().is_some_and(|parent| parent.node().role == Role::Statement) {
        on_outcomes(site, &connected_trap(), Effect::Opaque, out);
    } else if site.node().kind == Kind::Case {
        on_jump_to_case(site, &connected_trap(), out);
    }
}

/// I-CovAllNod: at the first expression or jump of each basic block.
pub fn on_node(site: Site, out: &mut Vec<Mutation>) {
    let (tree, node) = (site.tree, site.node());
    let Some(parent) = node.parent else { return };
    let text = if node.role == Role::Statement {
        let is_simple = matches!(
            node.kind,
            Kind::ExpressionStatement | Kind::Return | Kind::Goto(_) | Kind::Break | Kind::Continue
        );
        let declares = node.kind == Kind::For && tree[node.children[0]].kind == Kind::Declaration;
        if !(is_simple || declares) || !starts_block(tree, site.id) {
            return;
        }
        let statement = site.written().filter(|text| text.ends_with(b";") || text.ends_with(b"}"));
        statement.map(|statement| [b"{ ", connected_trap().as_bytes(), b"; ", statement, b" }"].concat())
    } else {
        let follows_clause =
            || site.text.before(node.span.start).is_some_and(|token| site.text.slice(token.span) == b";");
        let is_first = node.is_value()
            && match tree[parent].kind {
                Kind::While => true,
                Kind::For => follows_clause() || starts_block(tree, parent),
                Kind::If | Kind::Switch => starts_block(tree, parent),
                Kind::Do => {
                    let body = tree[parent].children[0];
                    ends_block(tree, body) || tree.subtree(body).any(|id| tree[id].kind == Kind::Continue)
                }
                _ => false,
            };
        if !is_first {
            return;
        }
        site.written().map(|value| [b"(", connected_trap().as_bytes(), b", ", value, b")"].concat())
    };
    out.push(site.becomes(text, Effect::Opaque));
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

fn ends_block(tree: &Tree, id: NodeId) -> bool {
    match tree[id].kind {
        Kind::ExpressionStatement => false,
        Kind::Block | Kind::Label(_) | Kind::Case => {
            last_action(tree, &tree[id].children).is_none_or(|last| ends_block(tree, last))
        }
        _ => true,
    }
}

fn last_action(tree: &Tree, statements: &[NodeId]) -> Option<NodeId> {
    statements.iter().copied().rfind(|id| !matches!(tree[*id].kind, Kind::Declaration | Kind::Empty))
}

/// A trap that fires only under the mutant's call site.
fn connected_trap() -> String {
    format!("({FLAG} ? {TRAP} : (void) 0)")
}

fn on_outcomes(condition: Site, trap: &str, effect: Effect, out: &mut Vec<Mutation>) {
    for arms in [format!(" ? ({trap}, 1) : 0)"), format!(" ? 1 : ({trap}, 0))")] {
        let text =
            condition.operand(precedence::CONDITIONAL + 1).map(|test| [b"(", &test[..], arms.as_bytes()].concat());
        out.push(condition.becomes(text, effect).typed(Type::INT));
    }
}

/// Puts the label where only a jump can reach it, so that falling through does not trap.
fn on_jump_to_case(site: Site, trap: &str, out: &mut Vec<Mutation>) {
    let (tree, node) = (site.tree, site.node());
    let Some(statement) = node.children.last().filter(|_| node.kind == Kind::Case) else { return };
    let colon = site.text.before(tree[*statement].span.start).map(|token| token.span);
    let Some(colon) = colon.filter(|colon| site.text.slice(*colon) == b":" && node.span.contains(*colon)) else {
        return out.push(site.becomes(None, Effect::Opaque));
    };
    let (start, landing) = (Span::at(node.span.start), format!(" {trap}; }}"));
    let landing = (Span::at(colon.end), landing.as_bytes());
    let is_in_block = tree[tree.with_labels(site.id)].parent.is_some_and(|parent| tree[parent].kind == Kind::Block);
    let edits: &[(Span, &[u8])] = match is_in_block {
        true => &[(start, b"if (0) { "), landing],
        false => &[(start, b"{ if (0) { "), landing, (Span::at(node.span.end), b" }")],
    };
    out.push(site.changes(Some(edits), Effect::Opaque));
}
