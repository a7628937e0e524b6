//! CTWD for C++, in which a changed literal must keep its type, and must not become a null pointer.

use crate::cpp::Allowed;
use crate::operators::literal::{STEPS, respelt, stepped};
use crate::operators::{Effect, Mutation, Site};
use crate::symbol::precedence;
use crate::tree::{Kind, Literal, Number, Role};
use crate::types::{Integer, Rank, Type};

/// Makes a number or a character one higher and one lower, and swaps `true` and `false`.
pub fn changed(site: Site, out: &mut Vec<Mutation>) {
    let Some(literal) = site.literal().filter(|literal| *literal != Literal::String) else { return };
    if let Type::Integer(Integer { rank: Rank::Bool, .. }) = site.node().ty {
        let (other, step) = if literal == Literal::Integer(0) { ("true", 1) } else { ("false", -1) };
        out.push(Mutation { step, ..site.becomes(Some(other.into()), Effect::Value) });
        return;
    }
    // Under a macro's parentheses, it is the number itself that was judged.
    let number = site.tree.subtree(site.id).last().map_or(site, |innermost| site.at(innermost));
    if !number.allows(Allowed::OTHER_NUMBER) || site.is_null_pointer() {
        return;
    }
    for step in STEPS.into_iter().filter(|step| !would_narrow(site, number, *step)) {
        if let Some(text) = neighbour(site, literal, step) {
            out.push(Mutation { step, ..site.becomes(text, Effect::Value) });
        }
    }
}

/// `None` if no text of the same type gives that value. The inner `None` is a literal in a macro's body.
fn neighbour(site: Site, literal: Literal, step: i8) -> Option<Option<Vec<u8>>> {
    let ty = &site.node().ty;
    if let Some(text) = next_character(site, step) {
        return Some(Some(text));
    }
    // A written 0 could choose an overload that takes a pointer. A computed one cannot.
    let could_be_null = literal == Literal::Integer(1) && step < 0 && is_converted_argument(site);
    if let Some(text) = respelt(site, literal, step).filter(|_| !could_be_null) {
        return Some(Some(text));
    }
    if ty.promoted() == *ty {
        let overflows = matches!((site.node().value, ty), (Some(Number::Integer(value)), Type::Integer(ty)) if step > 0 && value as u128 == ty.max());
        return (!overflows).then(|| stepped(site, step));
    }
    let cast = ty.spelling()?;
    let sum =
        site.operand(precedence::SUM).map(|operand| [&operand[..], if step > 0 { b" + 1" } else { b" - 1" }].concat());
    Some(sum.map(|sum| [format!("static_cast<{cast}>(").as_bytes(), &sum, b")"].concat()))
}

/// `'b'` for `'a'`, where both are plain characters.
fn next_character(site: Site, step: i8) -> Option<Vec<u8>> {
    let &[b'\'', character, b'\''] = site.written()? else { return None };
    let next = character.checked_add_signed(step)?;
    let is_plain = (b' '..=b'~').contains(&next) && !b"'\\".contains(&next);
    is_plain.then(|| vec![b'\'', next, b'\''])
}

fn is_converted_argument(site: Site) -> bool {
    let whole = site.with_parentheses();
    let is_argument = whole
        .parent()
        .is_some_and(|call| matches!(call.node().kind, Kind::Call | Kind::Construction) || call.node().volatile);
    is_argument && (whole.node().used_as != whole.node().ty || whole.node().volatile)
}

/// Between braces, a constant must fit the type that it initialises.
fn would_narrow(site: Site, number: Site, step: i8) -> bool {
    let whole = site.with_parentheses();
    let Some(Number::Integer(value)) = number.node().value.filter(|_| whole.node().role == Role::Listed) else {
        return false;
    };
    let new = value + i128::from(step);
    let is_too_large = matches!(whole.node().used_as, Type::Integer(ty) if new > 0 && new as u128 > ty.max());
    let is_truth = matches!(whole.node().used_as, Type::Integer(Integer { rank: Rank::Bool, .. }));
    is_too_large || (is_truth && new > 1) || (new < 0 && !number.allows(Allowed::NEGATIVE_NUMBER))
}
