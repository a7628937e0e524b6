//! Operators that delete part of an expression.

use super::binary::{self, operator_span};
use super::rewrite::remains;
use super::{Effect, Mutation, Site};
use crate::c::symbol::{Family, Unary};
use crate::c::tree::Kind;
use crate::model::source::Span;

/// OODL: either side of a binary operator, a prefix operator, or the operation of a compound assignment.
pub fn operator(site: Site, out: &mut Vec<Mutation>) {
    match (&site.node().kind, site.child(0)) {
        (Kind::Binary(old), _) if old.assigns() => binary::replace(site, old.family, Family::Equals, true, out),
        (Kind::Unary(Unary::Address | Unary::Dereference), _) => {}
        (Kind::Unary(unary), Some(operand)) if !unary.is_postfix() => {
            let effect = if matches!(unary, Unary::Step { .. }) { Effect::Opaque } else { Effect::Value };
            out.push(keep(site, operand, site.starts_with(unary.text()), effect));
        }
        _ => drop_operands(site, |_| true, out),
    }
}

/// VVDL.
pub fn reference(site: Site, out: &mut Vec<Mutation>) {
    drop_operands(site, |operand| operand.at(operand.tree.inside_parentheses(operand.id)).node().is_reference(), out);
}

/// CCDL.
pub fn literal(site: Site, out: &mut Vec<Mutation>) {
    let is_literal = |operand: Site| operand.is_constant_operand();
    drop_operands(
        site,
        |operand| is_literal(operand) || is_literal(site.at(site.tree.inside_parentheses(operand.id))),
        out,
    );
}

fn drop_operands(site: Site, is_dropped: impl Fn(Site) -> bool, out: &mut Vec<Mutation>) {
    let Some((left, binary, right)) = site.tree.binary(site.id) else { return };
    if binary.assigns() || binary.family == Family::Comma {
        return;
    }
    let (left, right, is_written) = (site.at(left), site.at(right), operator_span(site).is_some());
    if is_dropped(right) {
        out.push(keep(site, left, is_written, Effect::Value));
    }
    // `a * a` has one mutant, not two.
    if is_dropped(left) && !(is_written && left.written() == right.written()) {
        let effect = if binary.family == Family::Logical { Effect::Eager } else { Effect::Value };
        out.push(keep(site, right, is_written, effect));
    }
}

/// The node reduced to one operand, which binds at least as tightly as the node did.
fn keep(site: Site, operand: Site, is_written: bool, effect: Effect) -> Mutation {
    let text = site.span().zip(operand.span()).filter(|_| is_written).map(|(whole, kept)| {
        let [before, after] = [Span::new(whole.start, kept.start), Span::new(kept.end, whole.end)];
        [&remains(site.text, before), site.text.slice(kept), &remains(site.text, after)].concat()
    });
    site.becomes(text, effect).typed(site.tree.operand_type(operand.id))
}
