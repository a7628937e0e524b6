//! Operators that negate a condition or an operand.

use super::binary::operator_span;
use super::rewrite::join;
use super::{Effect, Mutation, Site};
use crate::symbol::{Family, Unary, precedence};
use crate::tree::{Kind, Role};
use crate::types::Type;

/// OCNG: negates the condition of an `if` or a loop, and the test of a `?:` that is in no such condition.
pub fn negate_condition(site: Site, out: &mut Vec<Mutation>) {
    if site.is_condition() || is_test_outside_conditions(site) {
        out.push(site.becomes(site.prefixed("!"), Effect::Value).typed(Type::INT));
    }
}

fn is_test_outside_conditions(site: Site) -> bool {
    let is_test =
        site.node().role == Role::Tested && site.parent().is_some_and(|parent| parent.node().kind == Kind::Conditional);
    is_test && !site.tree.upwards(site.id).any(|outer| site.at(outer).is_condition())
}

/// OLNG and OBNG: negates the left operand, the right operand and the result of a logical or bitwise operator.
pub fn negate_parts(site: Site, family: Family, out: &mut Vec<Mutation>) {
    let Some((left, binary, right)) = site.tree.binary(site.id) else { return };
    if binary.family != family || binary.assigns() {
        return;
    }
    let sign = if family == Family::Logical { "!" } else { "~" };
    // Negating the left of `&&` or `||` changes whether the right is evaluated.
    let left_effect = if family == Family::Logical { Effect::Eager } else { Effect::Value };
    out.push(site.becomes(with_part_negated(site, site.at(left), sign), left_effect));
    out.push(site.becomes(with_part_negated(site, site.at(right), sign), Effect::Value));
    out.push(site.becomes(with_part_negated(site, site, sign), Effect::Value));
}

/// The text of a binary expression with `sign` before `part`, which is an operand or the whole expression.
fn with_part_negated(site: Site, part: Site, sign: &str) -> Option<Vec<u8>> {
    // If a macro supplies the operator, the mutation belongs to that macro's body.
    operator_span(site)?;
    if part.id == site.id {
        return site.prefixed(sign);
    }
    let negated = join(&[sign.as_bytes(), &part.operand(precedence::PREFIX)?]);
    site.edited(&[(part.span()?, &negated)])
}

/// Puts `-` before a number, or `~` or `!` before an integer. `None` for any other node.
pub fn negated(site: Site, unary: Unary) -> Option<Mutation> {
    let ty = site.tree.operand_type(site.id).promoted();
    let accepts_type = if unary == Unary::Minus { ty.is_arithmetic() } else { ty.is_integer() };
    if !accepts_type || !site.node().is_value() || site.is_null_pointer() {
        return None;
    }
    let new_type = if unary == Unary::Not { Type::INT } else { ty };
    Some(site.becomes(site.prefixed(unary.text()), Effect::Value).typed(new_type))
}
