//! Operators that put in a constant: one that the function uses, or one that is required for a type.

use std::sync::Arc;

use super::pools::Point;
use super::{Effect, Mutation, Site};
use crate::c::symbol::precedence;
use crate::c::tree::{Kind, Literal};
use crate::c::types::{Floating, Integer, Rank, Target, Type};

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

/// Cccr.
pub fn for_literal(site: Site, out: &mut Vec<Mutation>) {
    if site.is_constant_operand() && site.node().ty.is_arithmetic() && !site.is_null_pointer() {
        put_used(site, out);
    }
}

/// Ccsr.
pub fn for_scalar(site: Site, out: &mut Vec<Mutation>) {
    if site.is_read_scalar() {
        put_used(site, out);
    }
}

/// CRCR.
pub fn required_for_scalar(site: Site, out: &mut Vec<Mutation>) {
    if site.is_read_scalar() {
        put_required(site, out);
    }
}

/// Each other literal of the function that has a like type.
pub fn put_used(site: Site, out: &mut Vec<Mutation>) {
    for spelling in site.pools.literals.iter().filter(|spelling| !spelling.nodes.contains(&site.id)) {
        let literal = site.at(spelling.nodes[0]);
        if !literal.node().ty.is_like(&site.node().ty) || !literal.can_move(Point::before(site.id)) {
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

/// Each required constant of the node's type, but for the one that it is.
pub fn put_required(site: Site, out: &mut Vec<Mutation>) {
    let (constants, ty) = match site.node().ty {
        Type::Integer(integer) => required_integers(integer, site.literal()),
        Type::Floating(floating) => (required_floats(floating), Type::Floating(floating)),
        _ => return,
    };
    for constant in constants.iter().filter(|constant| site.written() != Some(constant.as_bytes())) {
        let has = match constant {
            _ if constant.contains(' ') => precedence::SUM,
            _ if constant.starts_with('-') => precedence::PREFIX,
            _ => precedence::POSTFIX,
        };
        out.push(site.becomes(site.displaced_by(constant.as_bytes(), has), Effect::Value).typed(ty.clone()));
    }
}

/// 0, 1, -1 and the limits. Their suffix keeps the promoted type, on which a variadic callee relies.
fn required_integers(integer: Integer, except: Option<Literal>) -> (Vec<String>, Type) {
    // No literal is wider than `long long`.
    let integer =
        if integer.rank > Rank::LongLong { Integer { rank: Rank::LongLong, bits: 64, ..integer } } else { integer };
    let suffix = match (integer.rank, integer.signed) {
        (Rank::Int, false) => "U",
        (Rank::Long, true) => "L",
        (Rank::Long, false) => "UL",
        (Rank::LongLong, true) => "LL",
        (Rank::LongLong, false) => "ULL",
        _ => "",
    };
    let max = integer.max() as u64;
    let values = [0, 1].into_iter().chain((integer.rank != Rank::Bool).then_some(max));
    let others = values.filter(|value| except != Some(Literal::Integer(*value)));
    let mut constants: Vec<String> = others.map(|value| format!("{value}{suffix}")).collect();
    if integer.signed {
        let min = if integer.rank < Rank::Int { format!("-{}", max + 1) } else { format!("-{max}{suffix} - 1") };
        constants.extend([format!("-1{suffix}"), min]);
    }
    (constants, Type::Integer(integer).promoted())
}

/// 0, 1, -1, and the largest and smallest normal magnitudes with either sign.
fn required_floats(floating: Floating) -> Vec<String> {
    let (suffix, name) = [("f", "FLT"), ("", "DBL"), ("L", "LDBL")][floating as usize];
    let magnitudes = [format!("1.0{suffix}"), format!("__{name}_MAX__"), format!("__{name}_MIN__")];
    let signed = magnitudes.into_iter().flat_map(|magnitude| [format!("-{magnitude}"), magnitude]);
    std::iter::once(format!("0.0{suffix}")).chain(signed).collect()
}
