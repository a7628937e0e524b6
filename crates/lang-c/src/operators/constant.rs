//! Operators that put in a constant: one that the function uses, or one that is required for a type.
//!
//! The *required constants* of a type are Proteum's term for its boundary values: 0, 1, -1 and its limits.

use std::sync::Arc;

use super::pools::ScopePoint;
use super::{Effect, Mutation, Site};
use crate::symbol::precedence;
use crate::tree::{Kind, Literal};
use crate::types::{Floating, Integer, Rank, Target, Type};

impl Site<'_> {
    /// Whether it is a literal or an enumeration constant.
    pub fn is_constant_operand(self) -> bool {
        self.node().kind == Kind::Enumerator || self.literal().is_some()
    }

    /// Whether it is a reference to a number that is only read.
    pub fn is_read_scalar(self) -> bool {
        self.node().is_reference() && self.node().is_value() && self.node().ty.is_arithmetic()
    }
}

/// Cccr: replaces a literal number by each other one of the function.
pub fn for_literal(site: Site, out: &mut Vec<Mutation>) {
    if site.is_constant_operand() && site.node().ty.is_arithmetic() && !site.is_null_pointer() {
        put_used(site, out);
    }
}

/// Ccsr: replaces a reference to a number by each literal of the function.
pub fn for_scalar(site: Site, out: &mut Vec<Mutation>) {
    if site.is_read_scalar() {
        put_used(site, out);
    }
}

/// CRCR: replaces a reference to a number by each required constant of its type.
pub fn required_for_scalar(site: Site, out: &mut Vec<Mutation>) {
    if site.is_read_scalar() {
        put_required(site, out);
    }
}

/// Replaces the node by each other literal of the function that has a like type.
pub fn put_used(site: Site, out: &mut Vec<Mutation>) {
    for spelling in site.pools.literals.iter().filter(|spelling| !spelling.nodes.contains(&site.id)) {
        let literal = site.at(spelling.nodes[0]);
        if !literal.node().ty.is_like(&site.node().ty) || !literal.can_move(ScopePoint::before(site.id)) {
            continue;
        }
        let ty = match &literal.node().ty {
            // A string must not be written to, though its type allows it.
            Type::Array(target) => Type::Array(Arc::new(Target { constant: true, ..Target::clone(target) })),
            ty => ty.clone(),
        };
        out.push(site.becomes(site.displaced_by(&spelling.text, precedence::POSTFIX), Effect::Value).typed(ty));
    }
}

/// Replaces the node by each required constant of its type, but for the one that it already is.
pub fn put_required(site: Site, out: &mut Vec<Mutation>) {
    match site.node().ty {
        Type::Integer(integer) => {
            let integer = narrowed_to_literal(integer);
            let constants = required_integers(integer, site.literal());
            put_constants(site, &constants, &Type::Integer(integer).promoted(), out);
        }
        Type::Floating(floating) => put_constants(site, &required_floats(floating), &Type::Floating(floating), out),
        _ => {}
    }
}

fn put_constants(site: Site, constants: &[String], ty: &Type, out: &mut Vec<Mutation>) {
    for constant in constants {
        if site.written() == Some(constant.as_bytes()) {
            continue;
        }
        let text = site.displaced_by(constant.as_bytes(), precedence_of(constant));
        out.push(site.becomes(text, Effect::Value).typed(ty.clone()));
    }
}

/// A required constant is a difference such as `-2147483647 - 1`, a negated literal, or a literal.
fn precedence_of(constant: &str) -> u8 {
    if constant.contains(' ') {
        precedence::SUM
    } else if constant.starts_with('-') {
        precedence::PREFIX
    } else {
        precedence::POSTFIX
    }
}

/// No literal is wider than `long long`, so a wider type gets the constants of that one.
fn narrowed_to_literal(integer: Integer) -> Integer {
    if integer.rank > Rank::LongLong { Integer { rank: Rank::LongLong, bits: 64, ..integer } } else { integer }
}

/// 0, 1, -1 and the type's limits. Their suffix keeps the promoted type, on which a variadic callee relies.
fn required_integers(integer: Integer, except: Option<Literal>) -> Vec<String> {
    let suffix = literal_suffix(integer);
    let max = integer.max() as u64;
    let mut values = vec![0, 1];
    if integer.rank != Rank::Bool {
        values.push(max);
    }
    values.retain(|value| except != Some(Literal::Integer(*value)));
    let mut constants: Vec<String> = values.iter().map(|value| format!("{value}{suffix}")).collect();
    if integer.signed {
        // From `int` up, the minimum's magnitude does not fit in the type, so it is written as a difference.
        let min = if integer.rank < Rank::Int { format!("-{}", max + 1) } else { format!("-{max}{suffix} - 1") };
        constants.push(format!("-1{suffix}"));
        constants.push(min);
    }
    constants
}

fn literal_suffix(integer: Integer) -> &'static str {
    match (integer.rank, integer.signed) {
        (Rank::Int, false) => "U",
        (Rank::Long, true) => "L",
        (Rank::Long, false) => "UL",
        (Rank::LongLong, true) => "LL",
        (Rank::LongLong, false) => "ULL",
        _ => "",
    }
}

/// 0, 1, -1, and the largest and smallest normal magnitudes with either sign.
fn required_floats(floating: Floating) -> Vec<String> {
    let (suffix, name_in_macros) = match floating {
        Floating::Float => ("f", "FLT"),
        Floating::Double => ("", "DBL"),
        Floating::LongDouble => ("L", "LDBL"),
    };
    let magnitudes = [format!("1.0{suffix}"), format!("__{name_in_macros}_MAX__"), format!("__{name_in_macros}_MIN__")];
    let mut constants = vec![format!("0.0{suffix}")];
    for magnitude in magnitudes {
        constants.push(format!("-{magnitude}"));
        constants.push(magnitude);
    }
    constants
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_required_integers_are_the_limits_of_the_type() {
        assert_eq!(required_integers(Integer::INT, None), ["0", "1", "2147483647", "-1", "-2147483647 - 1"]);
        let short = Integer { rank: Rank::Short, bits: 16, ..Integer::INT };
        assert_eq!(required_integers(short, None), ["0", "1", "32767", "-1", "-32768"]);
    }

    #[test]
    fn a_literal_is_not_replaced_by_its_own_value() {
        let unsigned = Integer { signed: false, ..Integer::INT };
        assert_eq!(required_integers(unsigned, Some(Literal::Integer(1))), ["0U", "4294967295U"]);
    }
}
