//! Operators that negate a condition or an operand.

use super::{Effect, Mutation, Site};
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
