//! The forty operators that replace one binary operator by another.

use super::{Effect, Mutation, Site};
use crate::cpp::Allowed;
use crate::symbol::{BINARY, Binary, Family};
use crate::tree::Kind;
use sievert_model::source::Span;

/// Replaces an operator of the family `from`, such as `+`, by each valid one of the family `to`.
pub fn replace_operator(site: Site, from: Family, to: Family, out: &mut Vec<Mutation>) {
    if matches!(site.node().kind, Kind::Binary(old) if old.family == from && !old.assigns()) {
        put_family(site, to, out);
    }
}

/// Replaces an assignment of the family `from`, such as `+=`, by each valid one of the family `to`.
pub fn replace_assignment(site: Site, from: Family, to: Family, out: &mut Vec<Mutation>) {
    if matches!(site.node().kind, Kind::Binary(old) if old.family == from && old.assigns()) {
        put_family(site, to, out);
    }
}

/// Puts in each other operator of `family` that accepts the operands, and assigns if the original does.
fn put_family(site: Site, family: Family, out: &mut Vec<Mutation>) {
    let Some((left, old, right)) = site.tree.binary(site.id) else { return };
    let left_type = site.tree.operand_type(left);
    let right_type = site.tree.operand_type(right);
    for new in BINARY {
        if new.family != family || new.assigns() != old.assigns() || new == old {
            continue;
        }
        let ty = match new.result(&left_type, &right_type) {
            _ if site.tree.is_cpp() && site.allows(Allowed::operator(new)) => site.node().ty.clone(),
            _ if site.tree.is_cpp() => continue,
            Some(ty) => ty,
            // A pointer can be compared for equality with a null constant, which has an integer type.
            None if old.tests_equality() && new.tests_equality() => site.node().ty.clone(),
            None => continue,
        };
        let has_safe_divisor = site.tree.integer(right).is_some_and(|divisor| divisor != 0) || !ty.is_integer();
        let may_trap = new.divides() && !has_safe_divisor;
        let effect = if new.assigns() || may_trap {
            Effect::Opaque
        } else if old.family == Family::Logical {
            Effect::Eager
        } else {
            Effect::Value
        };
        let mutation = site.becomes(with_operator(site, old, new), effect).typed(ty);
        out.push(Mutation { symbol: Some(new), ..mutation });
    }
}

/// Where the operator of a binary expression is written. `None` if a macro supplies it.
pub fn operator_span(site: Site) -> Option<Span> {
    let (left, operator, right) = site.tree.binary(site.id)?;
    let left = site.at(left).span()?;
    let right = site.at(right).span()?;
    let between = Span::new(left.end, right.start.max(left.end));
    let word = operator.word().filter(|_| site.tree.is_cpp());
    site.token(between, operator.text).or_else(|| site.token(between, word?))
}

/// The expression with `new` for `old`, and with the parentheses that keep its operands grouped as they were.
fn with_operator(site: Site, old: Binary, new: Binary) -> Option<Vec<u8>> {
    let left = site.child(0)?;
    let right = site.child(1)?;
    let text = site.edited(&[
        (left.span()?, &left.operand(new.left_needs())?),
        (operator_span(site)?, new.text.as_bytes()),
        (right.span()?, &right.operand(new.right_needs())?),
    ])?;
    let binds_more_loosely = new.precedence < old.precedence;
    Some(if binds_more_loosely { site.fitted(&text, new.precedence) } else { text })
}
