//! The operator on casts.

use super::rewrite::remains;
use super::{Effect, Mutation, Site};
use crate::c::tree::Kind;
use crate::c::types::{Floating, Integer, Rank, Type};
use crate::model::source::Span;

const fn integer(rank: Rank, signed: bool, bits: u8) -> Type {
    Type::Integer(Integer { rank, signed, bits, plain: matches!(rank, Rank::Char) && signed })
}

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

/// OCOR: a cast to an arithmetic type that is spelt with keywords becomes one to each of nine.
pub fn replace(site: Site, out: &mut Vec<Mutation>) {
    let (Some(operand), Some(name)) = (site.child(0), type_name(site)) else { return };
    let others = TYPES.into_iter().filter(|ty| ty.spelling() != site.node().ty.spelling());
    for ty in others.filter(|ty| ty.is_integer() || operand.node().ty.is_arithmetic()) {
        let new = [ty.spelling().unwrap_or_default().as_bytes(), &remains(site.text, name)].concat();
        out.push(site.becomes(site.edited(&[(name, &new)]), Effect::Value).typed(ty));
    }
}

fn type_name(site: Site) -> Option<Span> {
    let span = site.span().filter(|_| site.node().kind == Kind::Cast && site.starts_with("("))?;
    let inside = &site.text.code(span)[1..];
    let count = inside.iter().take_while(|token| KEYWORDS.contains(&site.text.slice(token.span))).count();
    let is_whole = count > 0 && site.text.slice(inside.get(count)?.span) == b")";
    is_whole.then(|| Span::new(inside[0].span.start, inside[count - 1].span.end))
}
