//! The interface operators that change a call.

use super::constant::put_required;
use super::negation::negated;
use super::rewrite::remains;
use super::variable::put_neighbours;
use super::{Effect, Mutation, Site};
use crate::symbol::{Unary, precedence};
use crate::tree::{Kind, Role};
use crate::types::Type;
use sievert_model::source::Span;

/// The arguments of a call of a real function. `None` for any other node, and for a call of a compiler's built-in.
fn arguments(site: Site) -> Option<Vec<Site>> {
    if site.node().kind != Kind::Call {
        return None;
    }
    let (callee, arguments) = site.node().children.split_first()?;
    let is_built_in = matches!(&site.tree[*callee].kind, Kind::FunctionName(name) if name.starts_with("__builtin_"));
    let are_all_values = arguments.iter().all(|id| site.tree[*id].is_value());
    if is_built_in || !are_all_values {
        return None;
    }
    Some(arguments.iter().map(|id| site.at(*id)).collect())
}

/// Whether no prototype converts any argument, so that the compiler would accept any other arguments.
fn is_unchecked(arguments: &[Site]) -> bool {
    arguments.iter().all(|argument| argument.node().role == Role::Operand)
}

/// II-ArgAriNeg, II-ArgBitNeg and II-ArgLogNeg: puts `unary` before each argument.
pub fn negate(site: Site, unary: Unary, out: &mut Vec<Mutation>) {
    let Some(arguments) = arguments(site) else { return };
    out.extend(arguments.into_iter().filter_map(|argument| negated(argument, unary)));
}

/// II-ArgIncDec: adds 1 to each argument, and subtracts 1 from it.
pub fn off_by_one(site: Site, out: &mut Vec<Mutation>) {
    let Some(arguments) = arguments(site) else { return };
    for argument in arguments {
        if argument.node().ty.can_step() && !is_null(argument) {
            put_neighbours(argument, out);
        }
    }
}

/// Whether the argument is an integer that is passed as a pointer.
fn is_null(argument: Site) -> bool {
    argument.node().ty.is_integer() && argument.node().used_as.is_address()
}

/// II-ArgRepReq: replaces each argument that is not a constant by the required constants of its type.
pub fn required_for_argument(site: Site, out: &mut Vec<Mutation>) {
    let Some(arguments) = arguments(site) else { return };
    for argument in arguments {
        if !is_wrapped_constant(argument) && !is_null(argument) {
            put_required(argument, out);
        }
    }
}

/// Whether the argument is a constant, under any number of casts and parentheses.
fn is_wrapped_constant(argument: Site) -> bool {
    for id in argument.tree.subtree(argument.id) {
        let inner = argument.at(id);
        if inner.is_constant_operand() {
            return true;
        }
        if !matches!(inner.node().kind, Kind::Cast | Kind::Parentheses) {
            return false;
        }
    }
    false
}

/// II-ArgStcAli: swaps each two arguments of like type.
pub fn swap_like(site: Site, out: &mut Vec<Mutation>) {
    swap(site, |a, b| a.node().ty.is_like(&b.node().ty) && !is_null(a) && !is_null(b), out);
}

/// II-ArgStcDif: swaps each two arguments of unlike type, where no prototype forbids it.
pub fn swap_unlike(site: Site, out: &mut Vec<Mutation>) {
    if arguments(site).is_some_and(|arguments| is_unchecked(&arguments)) {
        swap(site, |a, b| !a.node().ty.is_like(&b.node().ty), out);
    }
}

fn swap(site: Site, is_wanted: impl Fn(Site, Site) -> bool, out: &mut Vec<Mutation>) {
    let Some(arguments) = arguments(site) else { return };
    for (index, &first) in arguments.iter().enumerate() {
        for &second in &arguments[index + 1..] {
            let is_valid = can_stand_for(first, second) && can_stand_for(second, first);
            if is_wanted(first, second) && is_valid && !are_written_alike(first, second) {
                out.push(site.becomes(swapped(site, first, second), Effect::Opaque));
            }
        }
    }
}

/// Whether the parameter that takes the argument `old` would also take `new`.
fn can_stand_for(new: Site, old: Site) -> bool {
    old.node().role == Role::Operand || old.node().used_as.accepts(&new.node().ty)
}

fn are_written_alike(first: Site, second: Site) -> bool {
    first.written().is_some() && first.written() == second.written()
}

fn swapped(call: Site, first: Site, second: Site) -> Option<Vec<u8>> {
    call.edited(&[(first.span()?, second.written()?), (second.span()?, first.written()?)])
}

/// II-ArgDel: deletes each argument, where no prototype forbids it.
pub fn delete_argument(site: Site, out: &mut Vec<Mutation>) {
    let Some(arguments) = arguments(site) else { return };
    if !is_unchecked(&arguments) {
        return;
    }
    for (index, &argument) in arguments.iter().enumerate() {
        // Deleting either argument of `f(a, a)` gives the same mutant.
        let repeats_previous = index > 0 && are_written_alike(argument, arguments[index - 1]);
        if !repeats_previous {
            out.push(site.becomes(without_argument(site, &arguments, index), Effect::Opaque));
        }
    }
}

fn without_argument(call: Site, arguments: &[Site], index: usize) -> Option<Vec<u8>> {
    let argument = arguments[index].span()?;
    // A comma goes with the argument: the one before it, or else the one after it.
    let deleted = if index > 0 {
        Span::new(arguments[index - 1].span()?.end, argument.end)
    } else if let Some(next) = arguments.get(1) {
        Span::new(argument.start, next.span()?.start)
    } else {
        argument
    };
    let comes_from_macro = call.text.invocation_at(call.span()?.start).is_some();
    if comes_from_macro || deleted.start >= deleted.end {
        return None;
    }
    call.edited(&[(deleted, &remains(call.text, deleted))])
}

/// II-FunCalDel: replaces the call by nothing, a null pointer, or the required constants of its type.
pub fn delete(site: Site, out: &mut Vec<Mutation>) {
    if arguments(site).is_none() {
        return;
    }
    let replacement = match site.node().ty {
        Type::Void => Some(b"(void) 0".to_vec()),
        Type::Pointer(_) => null_pointer_for(site),
        _ => {
            put_required(site, out);
            return;
        }
    };
    let text = replacement.and_then(|text| site.displaced_by(&text, precedence::PREFIX));
    out.push(site.becomes(text, Effect::Opaque));
}

/// A null pointer, which has the call's own type wherever the code around it depends on that.
fn null_pointer_for(call: Site) -> Option<Vec<u8>> {
    if matches!(call.node().role, Role::Converted | Role::Tested | Role::Discarded) {
        return Some(b"(void *) 0".to_vec());
    }
    Some([b"(__typeof__(", &call.flat()?[..], b")) 0"].concat())
}
