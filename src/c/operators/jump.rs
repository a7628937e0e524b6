//! Operators that send `break`, `continue` and `goto` elsewhere.

use super::{Effect, Mutation, Site};
use crate::c::tree::{Kind, NodeId, Place};
use crate::model::source::Span;

/// SBRC.
pub fn break_to_continue(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Break && !loop_bodies(site).is_empty() {
        out.push(site.becomes(site.replaced_by(b"continue;"), Effect::Opaque));
    }
}

/// SCRB.
pub fn continue_to_break(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Continue {
        out.push(site.becomes(site.replaced_by(b"break;"), Effect::Opaque));
    }
}

/// SBRn.
pub fn break_outer(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Break {
        leave_outer(site, b" if (0) { sievert_outer: break; } }", out);
    }
}

/// SCRn.
pub fn continue_outer(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Continue {
        leave_outer(site, b" sievert_outer: ; }", out);
    }
}

/// Jumps to a label in `landing`, which follows the body of each outer loop. The label is local to a new block, so
/// that the text can be repeated in a function.
fn leave_outer(site: Site, landing: &[u8], out: &mut Vec<Mutation>) {
    let jump = site.span().zip(site.replaced_by(b"goto sievert_outer;"));
    for body in loop_bodies(site).into_iter().skip(1).map(|id| site.at(id)) {
        let text = jump.as_ref().zip(body.span()).and_then(|((jump, goto), span)| {
            let opening = b"{ __label__ sievert_outer; ";
            body.edited(&[(Span::at(span.start), opening), (*jump, goto), (Span::at(span.end), landing)])
        });
        out.push(body.becomes(text, Effect::Opaque));
    }
}

/// The bodies of the loops around a jump, from the inside out. For a `break`, they end at a `switch`.
fn loop_bodies(site: Site) -> Vec<NodeId> {
    let tree = site.tree;
    let stops = |id: NodeId| site.node().kind == Kind::Break && tree[id].kind == Kind::Switch;
    let outer = tree.upwards(site.id).take_while(|id| !stops(*id));
    outer.filter_map(|id| tree.loop_body(id)).filter(|body| tree.encloses(*body, site.id)).collect()
}

/// SGLR.
pub fn other_label(site: Site, out: &mut Vec<Mutation>) {
    let Kind::Goto(Some(own)) = &site.node().kind else { return };
    let tree = site.tree;
    for id in tree.ids().filter(|id| tree[*id].place == Place::Exact) {
        let Kind::Label(name) = &tree[id].kind else { continue };
        let enters = |outer: NodeId| tree[outer].kind == Kind::StatementExpression && !tree.encloses(outer, site.id);
        if name != own && !tree.upwards(id).any(enters) && !site.pools.enters_variable_array(tree, site.id, id) {
            out.push(site.becomes(site.replaced_by(format!("goto {name};").as_bytes()), Effect::Opaque));
        }
    }
}
