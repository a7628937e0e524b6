//! Operators that delete part of an expression.

use super::binary::{self, operator_span};
use super::rewrite::remains;
use super::{Effect, Mutation, Site};
use crate::symbol::{Family, Unary};
use crate::tree::Kind;
use sievert_model::source::Span;

/// OODL: deletes either side of a binary operator, a prefix operator, or the operation of a compound assignment.
pub fn operator(site: Site, out: &mut Vec<Mutation>) {
    match site.node().kind {
        Kind::Binary(old) if old.assigns() => binary::replace_assignment(site, old.family, Family::Equals, out),
        Kind::Unary(unary) => drop_prefix(site, unary, out),
        _ => drop_operands(site, |_| true, out),
    }
}

/// VVDL: deletes an operand that is a reference, with its operator.
pub fn reference(site: Site, out: &mut Vec<Mutation>) {
    drop_operands(site, |operand| operand.inside_parentheses().node().is_reference(), out);
}

/// CCDL: deletes an operand that is a literal, with its operator.
pub fn literal(site: Site, out: &mut Vec<Mutation>) {
    // Where a macro's parentheses surround a number, it is they that count as the literal.
    let is_literal =
        |operand: Site| operand.is_constant_operand() || operand.inside_parentheses().is_constant_operand();
    drop_operands(site, is_literal, out);
}

fn drop_prefix(site: Site, unary: Unary, out: &mut Vec<Mutation>) {
    if unary.is_postfix() || matches!(unary, Unary::Address | Unary::Dereference) {
        return;
    }
    let Some(operand) = site.child(0) else { return };
    let effect = if matches!(unary, Unary::Step { .. }) { Effect::Opaque } else { Effect::Value };
    out.push(reduced_to(site, operand, effect));
}

fn drop_operands(site: Site, is_dropped: impl Fn(Site) -> bool, out: &mut Vec<Mutation>) {
    let Some((left, binary, right)) = site.tree.binary(site.id) else { return };
    if binary.assigns() || binary.family == Family::Comma {
        return;
    }
    let left = site.at(left);
    let right = site.at(right);
    if is_dropped(right) {
        out.push(reduced_to(site, left, Effect::Value));
    }
    // `a * a` has one mutant, not two.
    let has_equal_operands = is_operator_written(site) && left.written() == right.written();
    if is_dropped(left) && !has_equal_operands {
        let effect = if binary.family == Family::Logical { Effect::Eager } else { Effect::Value };
        out.push(reduced_to(site, right, effect));
    }
}

/// The node reduced to one operand. That binds at least as tightly as the node did, so it needs no parentheses.
fn reduced_to(site: Site, operand: Site, effect: Effect) -> Mutation {
    site.becomes(operand_alone(site, operand), effect).typed(site.tree.operand_type(operand.id))
}

fn operand_alone(site: Site, operand: Site) -> Option<Vec<u8>> {
    if !is_operator_written(site) {
        return None;
    }
    let whole = site.span()?;
    let kept = operand.span()?;
    let before = remains(site.text, Span::new(whole.start, kept.start));
    let after = remains(site.text, Span::new(kept.end, whole.end));
    Some([&before, site.text.slice(kept), &after].concat())
}

/// Whether the node's prefix or binary operator stands in the source, and does not come from a macro.
fn is_operator_written(site: Site) -> bool {
    match site.node().kind {
        Kind::Unary(unary) => site.starts_with(unary.text()),
        _ => operator_span(site).is_some(),
    }
}
