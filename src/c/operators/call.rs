//! The interface operators that change a call.

use super::constant::put_required;
use super::negation::negated;
use super::rewrite::remains;
use super::variable::put_neighbours;
use super::{Effect, Mutation, Site};
use crate::c::symbol::{Unary, precedence};
use crate::c::tree::{Kind, Role};
use crate::c::types::Type;
use crate::model::source::Span;

/// `None` unless the node is a call of a real function, not of one of the compiler's own.
fn arguments(site: Site) -> Option<Vec<Site>> {
    let (callee, arguments) = site.node().children.split_first().filter(|_| site.node().kind == Kind::Call)?;
    let is_built_in = matches!(&site.tree[*callee].kind, Kind::FunctionName(name) if name.starts_with("__builtin_"));
    (!is_built_in && arguments.iter().all(|id| site.tree[*id].is_value()))
        .then(|| arguments.iter().map(|id| site.at(*id)).collect())
}

/// No prototype converts any argument, so the compiler accepts any others.
fn is_unchecked(arguments: &[Site]) -> bool {
    arguments.iter().all(|argument| argument.node().role == Role::Operand)
}

/// II-ArgAriNeg, II-ArgBitNeg and II-ArgLogNeg.
pub fn negate(site: Site, unary: Unary, out: &mut Vec<Mutation>) {
    out.extend(arguments(site).into_iter().flatten().filter_map(|argument| negated(argument, unary)));
}

/// II-ArgIncDec.
pub fn off_by_one(site: Site, out: &mut Vec<Mutation>) {
    let steps = |argument: &Site| argument.node().ty.can_step() && !is_null(*argument);
    arguments(site).into_iter().flatten().filter(steps).for_each(|argument| put_neighbours(argument, out));
}

/// An integer that is passed as a pointer.
fn is_null(argument: Site) -> bool {
    argument.node().ty.is_integer() && argument.node().used_as.is_address()
}

/// II-ArgRepReq.
pub fn required_for_argument(site: Site, out: &mut Vec<Mutation>) {
    let is_literal = |argument: &Site| {
        let mut inner = argument.tree.subtree(argument.id).map(|id| argument.at(id));
        let first = inner
            .find(|inner| inner.is_constant_operand() || !matches!(inner.node().kind, Kind::Cast | Kind::Parentheses));
        first.is_some_and(Site::is_constant_operand)
    };
    for argument in
        arguments(site).into_iter().flatten().filter(|argument| !is_literal(argument) && !is_null(*argument))
    {
        put_required(argument, out);
    }
}

/// II-ArgStcAli.
pub fn swap_like(site: Site, out: &mut Vec<Mutation>) {
    swap(site, |a, b| a.node().ty.is_like(&b.node().ty) && !is_null(a) && !is_null(b), out);
}

/// II-ArgStcDif.
pub fn swap_unlike(site: Site, out: &mut Vec<Mutation>) {
    if arguments(site).is_some_and(|arguments| is_unchecked(&arguments)) {
        swap(site, |a, b| !a.node().ty.is_like(&b.node().ty), out);
    }
}

fn swap(site: Site, is_wanted: impl Fn(Site, Site) -> bool, out: &mut Vec<Mutation>) {
    let arguments = arguments(site).unwrap_or_default();
    let fits = |new: Site, old: Site| old.node().role == Role::Operand || old.node().used_as.accepts(&new.node().ty);
    for (index, &a) in arguments.iter().enumerate() {
        for &b in arguments[index + 1..].iter().filter(|b| is_wanted(a, **b) && fits(a, **b) && fits(**b, a)) {
            let swapped = || site.edited(&[(a.span()?, b.written()?), (b.span()?, a.written()?)]);
            if a.written().is_none() || a.written() != b.written() {
                out.push(site.becomes(swapped(), Effect::Opaque));
            }
        }
    }
}

/// II-ArgDel.
pub fn delete_argument(site: Site, out: &mut Vec<Mutation>) {
    let Some(arguments) = arguments(site).filter(|arguments| is_unchecked(arguments)) else { return };
    for (index, argument) in arguments.iter().enumerate() {
        let without = || {
            // A comma goes with it: the one before, or else the one after.
            let span = match (index.checked_sub(1), arguments.get(1)) {
                (Some(previous), _) => Span::new(arguments[previous].span()?.end, argument.span()?.end),
                (None, Some(next)) => Span::new(argument.span()?.start, next.span()?.start),
                (None, None) => argument.span()?,
            };
            let is_written = site.text.invocation_at(site.span()?.start).is_none() && span.start < span.end;
            is_written.then(|| site.edited(&[(span, &remains(site.text, span))]))?
        };
        if index == 0 || argument.written().is_none() || argument.written() != arguments[index - 1].written() {
            out.push(site.becomes(without(), Effect::Opaque));
        }
    }
}

/// II-FunCalDel.
pub fn delete(site: Site, out: &mut Vec<Mutation>) {
    if arguments(site).is_none() {
        return;
    }
    let nothing = match site.node().ty {
        Type::Void => Some(b"(void) 0".to_vec()),
        Type::Pointer(_) if matches!(site.node().role, Role::Converted | Role::Tested | Role::Discarded) => {
            Some(b"(void *) 0".to_vec())
        }
        Type::Pointer(_) => site.flat().map(|call| [b"(__typeof__(", &call[..], b")) 0"].concat()),
        _ => return put_required(site, out),
    };
    out.push(site.becomes(nothing.and_then(|text| site.displaced_by(&text, precedence::PREFIX)), Effect::Opaque));
}
