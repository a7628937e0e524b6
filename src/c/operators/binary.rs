//! The forty operators that replace one binary operator by another.

use super::{Effect, Mutation, Site};
use crate::c::symbol::{BINARY, Binary, Family};
use crate::model::source::Span;

/// Replaces an operator of the family `from` by each valid one of the family `to`.
pub fn replace(site: Site, from: Family, to: Family, assigning: bool, out: &mut Vec<Mutation>) {
    let Some((left, old, right)) = site.tree.binary(site.id) else { return };
    if old.family != from || old.assigns() != assigning {
        return;
    }
    let (left_type, right_type) = (site.tree.operand_type(left), site.tree.operand_type(right));
    for new in BINARY.into_iter().filter(|new| new.family == to && new.assigns() == assigning && *new != old) {
        // A pointer can be compared for equality with a null constant, which has an integer type.
        let is_null_test =
            new.precedence == old.precedence && to == Family::Relational && matches!(new.text, "==" | "!=");
        let Some(ty) = new.result(&left_type, &right_type).or(is_null_test.then(|| site.node().ty.clone())) else {
            continue;
        };
        let safe_divisor = site.tree.integer(right).is_some_and(|divisor| divisor != 0) || !ty.is_integer();
        let effect = match new {
            _ if assigning || new.divides() && !safe_divisor => Effect::Opaque,
            _ if from == Family::Logical => Effect::Eager,
            _ => Effect::Value,
        };
        out.push(Mutation { symbol: Some(new), ..site.becomes(rewritten(site, old, new), effect).typed(ty) });
    }
}

/// Where the operator of a binary expression is written.
pub fn operator_span(site: Site) -> Option<Span> {
    let (left, operator, right) = site.tree.binary(site.id)?;
    let (left, right) = (site.at(left).span()?, site.at(right).span()?);
    site.token(Span::new(left.end, right.start.max(left.end)), operator.text)
}

fn rewritten(site: Site, old: Binary, new: Binary) -> Option<Vec<u8>> {
    let (left, right) = (site.child(0)?, site.child(1)?);
    let (left_needs, right_needs) = new.needs();
    let text = site.edited(&[
        (left.span()?, &left.operand(left_needs)?),
        (operator_span(site)?, new.text.as_bytes()),
        (right.span()?, &right.operand(right_needs)?),
    ])?;
    Some(if new.precedence < old.precedence { site.fitted(&text, new.precedence) } else { text })
}
