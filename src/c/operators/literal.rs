//! Operators on literals.

use super::rewrite::join;
use super::{Effect, Mutation, Site};
use crate::c::symbol::precedence;
use crate::c::tree::{Kind, Literal, Place};
use crate::c::types::Type;

impl Site<'_> {
    /// The literal that this node is, or that it stands for as an object-like macro such as `((flag) 1)`.
    pub fn literal(self) -> Option<Literal> {
        match (&self.node().kind, self.child(0)) {
            (Kind::Literal(literal), _) if !self.parent().is_some_and(Site::is_macro_literal) => Some(*literal),
            _ if self.is_macro_literal() && self.node().place != Place::Hidden => self
                .tree
                .subtree(self.id)
                .find_map(|id| if let Kind::Literal(literal) = self.tree[id].kind { Some(literal) } else { None }),
            _ => None,
        }
    }

    /// Whether it is parentheses or a cast that an object-like macro puts around a number.
    fn is_macro_literal(self) -> bool {
        let is_wrapping =
            |id| matches!(self.tree[id].kind, Kind::Parentheses | Kind::Cast) && self.tree[id].ty.is_arithmetic();
        let span = self.node().span;
        is_wrapping(self.id)
            && self.text.invocation_at(span.start) == Some(span)
            && self.text.code(span).len() == 1
            && self.tree.subtree(self.id).all(|id| is_wrapping(id) || matches!(self.tree[id].kind, Kind::Literal(_)))
    }

    /// Whether it is a literal that serves as a null pointer, which no other number can.
    pub fn is_null_pointer(self) -> bool {
        let whole = self.at(self.tree.with_parentheses(self.id));
        let is_cast =
            whole.parent().is_some_and(|parent| parent.node().kind == Kind::Cast && parent.node().ty.is_address());
        self.literal() == Some(Literal::Integer(0)) && (whole.node().used_as.is_address() || is_cast)
    }
}

/// CTWD: a number or character, one higher and one lower.
pub fn off_by_one(site: Site, out: &mut Vec<Mutation>) {
    let Some(literal) = site.literal().filter(|literal| *literal != Literal::String && !site.is_null_pointer()) else {
        return;
    };
    for up in [true, false] {
        let text = site.written().and_then(|written| respelt(site, literal, written, up)).or_else(|| stepped(site, up));
        out.push(Mutation { step: if up { 1 } else { -1 }, ..site.becomes(text, Effect::Value) });
    }
}

/// The node's text plus or minus 1, made fit to stand where the node does.
pub fn stepped(site: Site, up: bool) -> Option<Vec<u8>> {
    let operand = site.operand(precedence::SUM)?;
    Some(site.fitted(&join(&[&operand, if up { b" + 1" } else { b" - 1" }]), precedence::SUM))
}

/// The neighbouring integer in the literal's own base and with its suffix, if it has the same type.
fn respelt(site: Site, literal: Literal, written: &[u8], up: bool) -> Option<Vec<u8>> {
    let (Literal::Integer(value), Type::Integer(ty)) = (literal, &site.node().ty) else { return None };
    let written = str::from_utf8(written).ok().filter(|text| text.starts_with(|first: char| first.is_ascii_digit()))?;
    let digits = written.trim_end_matches(['u', 'U', 'l', 'L']);
    let suffix = &written[digits.len()..];
    let new = i128::from(value) + if up { 1 } else { -1 };
    // Without a suffix the value decides the type, which changes at these limits.
    let limits = [i32::MAX.into(), u32::MAX.into(), i64::MAX.into(), ty.max() as i128];
    if limits.iter().any(|limit| (i128::from(value) <= *limit) != (new <= *limit)) {
        return None;
    }
    Some(
        match digits.as_bytes() {
            _ if new < 0 => return Some(site.fitted(format!("-1{suffix}").as_bytes(), precedence::PREFIX)),
            [b'0', b'x' | b'X', rest @ ..] if rest.iter().any(u8::is_ascii_lowercase) => {
                format!("0x{new:00$x}{suffix}", rest.len())
            }
            [b'0', b'x' | b'X', rest @ ..] => format!("0x{new:00$X}{suffix}", rest.len()),
            [b'0', b'0'..=b'7', ..] => format!("0{new:o}{suffix}"),
            [b'0'] | [b'1'..=b'9', ..] => format!("{new}{suffix}"),
            _ => return None,
        }
        .into_bytes(),
    )
}
