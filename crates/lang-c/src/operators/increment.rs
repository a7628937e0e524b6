//! Operators on `++` and `--`.

use super::rewrite::join;
use super::{Effect, Mutation, Site};
use crate::cpp::Allowed;
use crate::symbol::{Unary, precedence};
use crate::tree::{Kind, Role};
use crate::types::Type;
use sievert_model::source::Span;

/// Oido: steps in the opposite direction; and, inside a larger expression, swaps prefix and postfix.
pub fn replace(site: Site, out: &mut Vec<Mutation>) {
    let Kind::Unary(old @ Unary::Step { up, postfix }) = site.node().kind else { return };
    let reversed = Unary::Step { up: !up, postfix };
    let compiles = |change| !site.tree.is_cpp() || site.allows(change);
    if compiles(Allowed::REVERSED_STEP) {
        out.push(site.becomes(with_step(site, old, reversed), Effect::Opaque));
    }

    let is_in_expression = site.with_parentheses().parent().is_some_and(|parent| parent.node().role != Role::Statement);
    if is_in_expression && compiles(Allowed::STEP_ON_OTHER_SIDE) {
        let on_other_side = Unary::Step { up, postfix: !postfix };
        out.push(site.becomes(with_step(site, old, on_other_side), Effect::Opaque));
    }
}

/// The node's text with the step `new` in place of `old`.
fn with_step(site: Site, old: Unary, new: Unary) -> Option<Vec<u8>> {
    let token = step_span(site, old)?;
    let sign = new.text().as_bytes();
    if old.is_postfix() == new.is_postfix() {
        return site.edited(&[(token, sign)]);
    }
    if new.is_postfix() {
        let operand = site.child(0)?;
        let stepped = join(&[&operand.operand(precedence::POSTFIX)?, sign]);
        return site.edited(&[(token, b""), (operand.span()?, &stepped)]);
    }
    let without_step = site.edited(&[(token, b"")])?;
    Some(site.fitted(&join(&[sign, &without_step]), precedence::PREFIX))
}

/// Where the node's `++` or `--` is written. `None` if a macro supplies it.
fn step_span(site: Site, step: Unary) -> Option<Span> {
    let whole = site.span()?;
    let operand = site.child(0)?.span()?;
    let beside =
        if step.is_postfix() { Span::new(operand.end, whole.end) } else { Span::new(whole.start, operand.start) };
    site.token(beside, step.text())
}

/// OIPM: a postfix step under dereferences moves outside each of them. `*p++` becomes `(*p)++` and `++(*p)`.
pub fn move_outwards(site: Site, out: &mut Vec<Mutation>) {
    let Kind::Unary(step @ Unary::Step { postfix: true, .. }) = site.node().kind else { return };
    let token = step_span(site, step);
    let sign = step.text().as_bytes();
    for id in site.tree.upwards(site.id).skip(1) {
        let object = site.at(id);
        match object.node().kind {
            Kind::Unary(Unary::Dereference) if object.can_be_stepped() => {
                let without_step = token.and_then(|token| object.edited(&[(token, b"")]));
                let as_postfix = without_step.as_deref().map(|text| [b"(", text, b")", sign].concat());
                let as_prefix = without_step.as_deref().map(|text| [sign, b"(", text, b")"].concat());
                out.push(object.becomes(as_postfix, Effect::Opaque));
                out.push(object.becomes(as_prefix, Effect::Opaque));
            }
            Kind::Unary(Unary::Dereference) | Kind::Parentheses => {}
            _ => break,
        }
    }
}

impl Site<'_> {
    /// Whether it is a reference whose value is used, and to which `++` can apply.
    pub fn can_be_stepped(self) -> bool {
        let node = self.node();
        // A member is an object only if the whole structure is one, which a function's result is not.
        let is_part = |id: &_| matches!(self.tree[*id].kind, Kind::Member { arrow: false, .. } | Kind::Parentheses);
        let whole = self.tree.subtree(self.id).find(|id| !is_part(id));
        whole.is_some_and(|whole| self.tree[whole].is_reference())
            && node.is_value()
            && !node.read_only
            && node.ty.can_step()
            && !matches!(node.ty, Type::Array(_))
    }
}
