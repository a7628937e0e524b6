//! Operators that send `break`, `continue` and `goto` elsewhere.

use super::{Effect, Mutation, Site};
use crate::tree::{Kind, NodeId, Place};
use sievert_model::source::Span;

/// SBRC: replaces a `break` that leaves a loop by `continue`.
pub fn break_to_continue(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Break && !loop_bodies(site).is_empty() {
        out.push(site.becomes(site.replaced_by(b"continue;"), Effect::Opaque));
    }
}

/// SCRB: replaces `continue` by `break`.
pub fn continue_to_break(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Continue {
        out.push(site.becomes(site.replaced_by(b"break;"), Effect::Opaque));
    }
}

/// SBRn: makes a `break` leave each outer loop.
pub fn break_outer(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Break {
        leave_outer(site, b" if (0) { sievert_outer: break; } }", out);
    }
}

/// SCRn: makes a `continue` start the next turn of each outer loop.
pub fn continue_outer(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Continue {
        leave_outer(site, b" sievert_outer: ; }", out);
    }
}

/// Jumps to a label in `landing`, which is put after the body of each outer loop in turn.
fn leave_outer(site: Site, landing: &[u8], out: &mut Vec<Mutation>) {
    for id in loop_bodies(site).into_iter().skip(1) {
        let body = site.at(id);
        out.push(body.becomes(with_jump_to_landing(body, site, landing), Effect::Opaque));
    }
}

/// The label is local to a new block, so that the text can be repeated in a function.
fn with_jump_to_landing(body: Site, jump: Site, landing: &[u8]) -> Option<Vec<u8>> {
    let span = body.span()?;
    body.edited(&[
        (Span::at(span.start), b"{ __label__ sievert_outer; "),
        (jump.span()?, &jump.replaced_by(b"goto sievert_outer;")?),
        (Span::at(span.end), landing),
    ])
}

/// The bodies of the loops around a jump, from the inside out. For a `break`, they end at a `switch`.
fn loop_bodies(site: Site) -> Vec<NodeId> {
    let tree = site.tree;
    let stops = |id: NodeId| site.node().kind == Kind::Break && tree[id].kind == Kind::Switch;
    let outer = tree.upwards(site.id).take_while(|id| !stops(*id));
    outer.filter_map(|id| tree.loop_body(id)).filter(|body| tree.encloses(*body, site.id)).collect()
}

/// SGLR: sends a `goto` to each other label that C allows it to reach.
pub fn other_label(site: Site, out: &mut Vec<Mutation>) {
    let Kind::Goto(Some(old_name)) = &site.node().kind else { return };
    let tree = site.tree;
    for id in tree.ids() {
        let Kind::Label(name) = &tree[id].kind else { continue };
        if tree[id].place == Place::Exact && name != old_name && can_jump_to(site, id) {
            out.push(site.becomes(site.replaced_by(format!("goto {name};").as_bytes()), Effect::Opaque));
        }
    }
}

/// No jump may enter a statement expression, or the scope of an array of variable length.
fn can_jump_to(goto: Site, label: NodeId) -> bool {
    let tree = goto.tree;
    let enters_expression = tree
        .upwards(label)
        .any(|outer| tree[outer].kind == Kind::StatementExpression && !tree.encloses(outer, goto.id));
    !enters_expression && !goto.pools.enters_variable_array(tree, goto.id, label)
}
