//! Operators on `++` and `--`.

use super::rewrite::join;
use super::{Effect, Mutation, Site};
use crate::c::symbol::{Unary, precedence};
use crate::c::tree::{Kind, Role};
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
