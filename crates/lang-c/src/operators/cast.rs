//! The operator on casts.

use super::rewrite::remains;
use super::{Effect, Mutation, Site};
use crate::tree::Kind;
use crate::types::{Floating, Integer, Rank, Type};
use sievert_model::source::Span;

/// The signed `char` of this table is the one that is written plainly, without `signed`.
const fn integer(rank: Rank, signed: bool, bits: u8) -> Type {
    Type::Integer(Integer { rank, signed, bits, plain: matches!(rank, Rank::Char) && signed })
}

/// The types that a cast is changed to.
const TYPES: [Type; 9] = [
    integer(Rank::Char, true, 8),
    integer(Rank::Char, false, 8),
    integer(Rank::Short, true, 16),
    integer(Rank::Int, true, 32),
    integer(Rank::Int, false, 32),
    integer(Rank::Long, true, 64),
    integer(Rank::Long, false, 64),
    Type::Floating(Floating::Float),
    Type::Floating(Floating::Double),
];

const KEYWORDS: [&[u8]; 8] = [b"char", b"short", b"int", b"long", b"signed", b"unsigned", b"float", b"double"];

/// OCOR: a cast to an arithmetic type that is spelt with keywords becomes a cast to each other of [`TYPES`].
pub fn replace(site: Site, out: &mut Vec<Mutation>) {
    let Some(operand) = site.child(0) else { return };
    let Some(old_name) = type_name(site) else { return };
    for ty in TYPES {
        let Some(new_name) = ty.spelling() else { continue };
        // A pointer can be cast to an integer, but not to a floating type.
        let is_valid = ty.is_integer() || operand.node().ty.is_arithmetic();
        if !is_valid || site.node().ty.spelling() == Some(new_name) {
            continue;
        }
        let replacement = [new_name.as_bytes(), &remains(site.text, old_name)].concat();
        out.push(site.becomes(site.edited(&[(old_name, &replacement)]), Effect::Value).typed(ty));
    }
}

/// The text between a cast's parentheses, if it consists of [`KEYWORDS`] alone.
fn type_name(site: Site) -> Option<Span> {
    if site.node().kind != Kind::Cast || !site.starts_with("(") {
        return None;
    }
    let (_parenthesis, tokens) = site.text.code(site.span()?).split_first()?;
    let end = tokens.iter().position(|token| !KEYWORDS.contains(&site.text.slice(token.span)))?;
    if site.text.slice(tokens[end].span) != b")" {
        return None;
    }
    let keywords = &tokens[..end];
    Some(Span::new(keywords.first()?.span.start, keywords.last()?.span.end))
}
