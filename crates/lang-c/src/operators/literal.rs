//! Operators on literals.

use super::rewrite::join;
use super::{Effect, Mutation, Site};
use crate::symbol::precedence;
use crate::tree::{Kind, Literal, Place};
use crate::types::{Integer, Type};

/// What is added to a value to make it off by one.
pub const STEPS: [i8; 2] = [1, -1];

impl Site<'_> {
    /// The literal that this node is, or that it stands for as an object-like macro such as `((flag) 1)`.
    pub fn literal(self) -> Option<Literal> {
        if let Kind::Literal(literal) = self.node().kind {
            // Inside such a macro, the wrapping counts as the literal, since only that has text of its own.
            let is_wrapped = self.parent().is_some_and(Site::is_macro_literal);
            return if is_wrapped { None } else { Some(literal) };
        }
        if !self.is_macro_literal() || self.node().place == Place::Hidden {
            return None;
        }
        self.tree.subtree(self.id).find_map(|id| match self.tree[id].kind {
            Kind::Literal(literal) => Some(literal),
            _ => None,
        })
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
        let whole = self.with_parentheses();
        let is_cast =
            whole.parent().is_some_and(|parent| parent.node().kind == Kind::Cast && parent.node().ty.is_address());
        self.literal() == Some(Literal::Integer(0)) && (whole.node().used_as.is_address() || is_cast)
    }
}

/// CTWD: makes a number or a character one higher, and one lower.
pub fn off_by_one(site: Site, out: &mut Vec<Mutation>) {
    let Some(literal) = site.literal() else { return };
    if literal == Literal::String || site.is_null_pointer() {
        return;
    }
    for step in STEPS {
        let text = respelt(site, literal, step).or_else(|| stepped(site, step));
        out.push(Mutation { step, ..site.becomes(text, Effect::Value) });
    }
}

/// The node's text plus `step`, which is one of [`STEPS`], made fit to stand where the node does.
pub fn stepped(site: Site, step: i8) -> Option<Vec<u8>> {
    let operand = site.operand(precedence::SUM)?;
    let addition = if step > 0 { b" + 1" } else { b" - 1" };
    Some(site.fitted(&join(&[&operand, addition]), precedence::SUM))
}

/// The neighbouring integer in the literal's own base and with its suffix, if it has the same type.
pub fn respelt(site: Site, literal: Literal, step: i8) -> Option<Vec<u8>> {
    let Literal::Integer(value) = literal else { return None };
    let Type::Integer(ty) = site.node().ty else { return None };
    let written = str::from_utf8(site.written()?).ok()?;
    let is_macro_name = !written.starts_with(|first: char| first.is_ascii_digit());
    let old = i128::from(value);
    let new = old + i128::from(step);
    if is_macro_name || crosses_limit(old, new, ty) {
        return None;
    }
    let digits = written.trim_end_matches(['u', 'U', 'l', 'L', 'z', 'Z']);
    let suffix = &written[digits.len()..];
    if new < 0 {
        return Some(site.fitted(format!("-1{suffix}").as_bytes(), precedence::PREFIX));
    }
    let new_digits = in_style_of(digits, new)?;
    Some(format!("{new_digits}{suffix}").into_bytes())
}

/// Without a suffix, a literal's value decides its type, which changes at these limits.
fn crosses_limit(old: i128, new: i128, ty: Integer) -> bool {
    let limits = [i32::MAX.into(), u32::MAX.into(), i64::MAX.into(), ty.max() as i128];
    limits.iter().any(|limit| (old <= *limit) != (new <= *limit))
}

/// Writes `value` in the base of `digits`, and in hexadecimal also with their case and width. `None` for binary.
fn in_style_of(digits: &str, value: i128) -> Option<String> {
    match digits.as_bytes() {
        [b'0', b'x' | b'X', hexadecimal @ ..] => {
            let width = hexadecimal.len();
            let is_lower_case = hexadecimal.iter().any(u8::is_ascii_lowercase);
            Some(if is_lower_case { format!("0x{value:0width$x}") } else { format!("0x{value:0width$X}") })
        }
        [b'0', b'0'..=b'7', ..] => Some(format!("0{value:o}")),
        [b'0'] | [b'1'..=b'9', ..] => Some(value.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_neighbour_is_written_as_the_literal_was() {
        assert_eq!(in_style_of("0x00fe", 255).as_deref(), Some("0x00ff"));
        assert_eq!(in_style_of("0x09", 10).as_deref(), Some("0x0A"));
        assert_eq!(in_style_of("017", 16).as_deref(), Some("020"));
        assert_eq!(in_style_of("0", 1).as_deref(), Some("1"));
        assert_eq!(in_style_of("0b10", 3), None);
    }
}
