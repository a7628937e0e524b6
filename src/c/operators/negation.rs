//! Operators that negate a condition or an operand.

use super::binary::operator_span;
use super::rewrite::join;
use super::{Effect, Mutation, Site};
use crate::c::symbol::{Family, Unary, precedence};
use crate::c::tree::{Kind, Role};
use crate::c::types::Type;

/// OCNG: the condition of an `if` or a loop, and the test of a `?:` that is in no such condition.
pub fn negate_condition(site: Site, out: &mut Vec<Mutation>) {
    let is_condition = |site: Site| {
        site.node().role == Role::Tested && site.parent().is_some_and(|parent| parent.node().role == Role::Statement)
    };
    let is_test =
        site.node().role == Role::Tested && site.parent().is_some_and(|parent| parent.node().kind == Kind::Conditional);
    if is_condition(site) || is_test && !site.tree.upwards(site.id).any(|outer| is_condition(site.at(outer))) {
        out.push(site.becomes(site.prefixed("!"), Effect::Value).typed(Type::INT));
    }
}

/// OLNG and OBNG: the left operand, the right operand and the result of a logical or bitwise operator.
pub fn negate_parts(site: Site, family: Family, out: &mut Vec<Mutation>) {
    let Some((left, binary, right)) = site.tree.binary(site.id) else { return };
    if binary.family != family || binary.assigns() {
        return;
    }
    let (sign, is_written) = (if family == Family::Logical { "!" } else { "~" }, operator_span(site).is_some());
    for operand in [left, right].map(|id| site.at(id)) {
        let negated = operand.operand(precedence::PREFIX).map(|text| join(&[sign.as_bytes(), &text]));
        let text = operand.span().zip(negated).and_then(|(span, negated)| site.edited(&[(span, &negated)]));
        let effect = if family == Family::Logical && operand.id == left { Effect::Eager } else { Effect::Value };
        out.push(site.becomes(text.filter(|_| is_written), effect));
    }
    out.push(site.becomes(site.prefixed(sign).filter(|_| is_written), Effect::Value));
}

/// A number under `-`, or an integer under `~` or `!`.
pub fn negated(site: Site, unary: Unary) -> Option<Mutation> {
    let ty = site.tree.operand_type(site.id).promoted();
    let applies = if unary == Unary::Minus { ty.is_arithmetic() } else { ty.is_integer() };
    (applies && site.node().is_value() && !site.is_null_pointer()).then(|| {
        site.becomes(site.prefixed(unary.text()), Effect::Value).typed(if unary == Unary::Not { Type::INT } else { ty })
    })
}
