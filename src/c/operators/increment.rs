//! Operators on `++` and `--`.

use super::rewrite::join;
use super::{Effect, Mutation, Site};
use crate::c::symbol::{Unary, precedence};
use crate::c::tree::{Kind, Role};
use crate::c::types::Type;
use crate::model::source::Span;

/// Oido: the opposite direction; and, inside a larger expression, prefix for postfix or the reverse.
pub fn replace(site: Site, out: &mut Vec<Mutation>) {
    let Kind::Unary(Unary::Step { up, postfix }) = site.node().kind else { return };
    out.push(site.becomes(rewritten(site, !up, postfix), Effect::Opaque));
    let whole = site.at(site.tree.with_parentheses(site.id));
    if whole.parent().is_some_and(|parent| parent.node().role != Role::Statement) {
        out.push(site.becomes(rewritten(site, up, !postfix), Effect::Opaque));
    }
}

fn rewritten(site: Site, up: bool, postfix: bool) -> Option<Vec<u8>> {
    let Kind::Unary(old) = site.node().kind else { return None };
    let (span, operand) = (site.span()?, site.child(0)?);
    let inner = operand.span()?;
    let beside = if old.is_postfix() { Span::new(inner.end, span.end) } else { Span::new(span.start, inner.start) };
    let (token, new) = (site.token(beside, old.text())?, Unary::Step { up, postfix }.text().as_bytes());
    match (old.is_postfix(), postfix) {
        (true, false) => Some(site.fitted(&join(&[new, &site.edited(&[(token, b"")])?]), precedence::PREFIX)),
        (false, true) => site.edited(&[(token, b""), (inner, &join(&[&operand.operand(precedence::POSTFIX)?, new]))]),
        _ => site.edited(&[(token, new)]),
    }
}

/// OIPM: a postfix step under dereferences moves outside each of them, as a postfix and as a prefix.
pub fn move_outwards(site: Site, out: &mut Vec<Mutation>) {
    let Kind::Unary(step @ Unary::Step { postfix: true, .. }) = site.node().kind else { return };
    let token = site.span().zip(site.child(0).and_then(Site::span));
    let token = token.and_then(|(span, operand)| site.token(Span::new(operand.end, span.end), step.text()));
    let outer = site.tree.upwards(site.id).skip(1).map(|id| site.at(id));
    let dereferences = outer
        .filter(|outer| outer.node().kind != Kind::Parentheses)
        .take_while(|outer| outer.node().kind == Kind::Unary(Unary::Dereference));
    for object in dereferences.filter(|object| object.can_be_stepped()) {
        let plain = token.and_then(|token| object.edited(&[(token, b"")]));
        let sign = step.text().as_bytes();
        out.push(object.becomes(plain.as_ref().map(|plain| [b"(", &plain[..], b")", sign].concat()), Effect::Opaque));
        out.push(object.becomes(plain.map(|plain| [sign, b"(", &plain, b")"].concat()), Effect::Opaque));
    }
}

impl Site<'_> {
    /// Whether it is a reference whose value is used, and to which `++` can apply.
    pub fn can_be_stepped(self) -> bool {
        let node = self.node();
        // A member of a function's result is no object.
        let is_part = |id: &_| matches!(self.tree[*id].kind, Kind::Member { arrow: false, .. } | Kind::Parentheses);
        let whole = self.tree.subtree(self.id).find(|id| !is_part(id));
        whole.is_some_and(|whole| self.tree[whole].is_reference())
            && node.is_value()
            && !node.read_only
            && node.ty.can_step()
            && !matches!(node.ty, Type::Array(_))
    }
}
