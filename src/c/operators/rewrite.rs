//! Builds replacement text that keeps the grouping, the tokens around it and the line numbers.

use super::Site;
use crate::c::lexer::{self, Token, TokenKind, is_word_byte};
use crate::c::symbol::precedence;
use crate::c::text::Text;
use crate::model::mutant::Edit;
use crate::model::source::Span;

/// Whether two tokens that meet at these bytes would be read as one.
fn would_fuse(left: &[u8], right: &[u8]) -> bool {
    let (Some(&a), Some(&b)) = (left.last(), right.first()) else { return false };
    let starts_number =
        || left.iter().rev().take_while(|byte| is_word_byte(**byte)).last().is_some_and(u8::is_ascii_digit);
    match (a, b) {
        (b'e' | b'E' | b'p' | b'P', b'+' | b'-') => starts_number(),
        (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b'/', _) if a == b => true,
        (b'/', b'*') | (b'-' | b'%', b'>') | (b'<', b'%' | b':') => true,
        (_, b'=') => b"+-*/%&|^<>=!".contains(&a),
        _ => is_word_byte(a) && (is_word_byte(b) || b == b'\'' || b == b'"'),
    }
}

/// Concatenates pieces of C, with a space wherever two tokens would otherwise fuse.
pub fn join(pieces: &[&[u8]]) -> Vec<u8> {
    let mut text = Vec::with_capacity(pieces.iter().map(|piece| piece.len() + 1).sum());
    for piece in pieces {
        if would_fuse(&text, piece) {
            text.push(b' ');
        }
        text.extend_from_slice(piece);
    }
    text
}

/// An edit whose text cannot fuse with what stands around `span`.
pub fn spaced(text: &Text, span: Span, replacement: &[u8]) -> Edit {
    let (before, after) = (&text.source.text[..span.start as usize], &text.source.text[span.end as usize..]);
    let space = |fuses| if fuses { &b" "[..] } else { b"" };
    Edit::new(
        span,
        [space(would_fuse(before, replacement)), replacement, space(would_fuse(replacement, after))].concat(),
    )
}

/// `text`, which binds with precedence `has`, in parentheses if it `needs` more.
pub fn grouped(text: &[u8], has: u8, needs: u8) -> Vec<u8> {
    if has < needs { [b"(", text, b")"].concat() } else { text.to_vec() }
}

/// A pragma such as `GCC unroll` is an error without the statement that it is about.
fn governs_statement(directive: &[u8]) -> bool {
    matches!(
        lexer::directive_words(directive)[..],
        [b"pragma", b"GCC", b"unroll" | b"ivdep" | b"novector", ..]
            | [b"pragma", b"clang", b"loop", ..]
            | [b"pragma", b"omp" | b"acc" | b"unroll" | b"nounroll" | b"unroll_and_jam" | b"nounroll_and_jam", ..]
    )
}

/// What must stay of `span` when its code goes: line ends, directives and inactive branches.
pub fn remains(text: &Text, span: Span) -> Vec<u8> {
    let mut kept = Vec::new();
    if !text.slice(span).contains(&b'\n') {
        return kept;
    }
    let mut done = span.start;
    let line_ends =
        |from, to| text.slice(Span::new(from, to)).iter().copied().filter(|byte| matches!(byte, b'\r' | b'\n'));
    let stays = |token: &&Token| match token.kind {
        TokenKind::Directive => !governs_statement(text.slice(token.span)),
        _ => !text.is_active(token.span.start),
    };
    for token in text.all(span).iter().filter(stays) {
        let gap = text.slice(Span::new(done, token.span.start));
        if gap.trim_ascii().is_empty() {
            kept.extend_from_slice(gap)
        } else {
            kept.extend(line_ends(done, token.span.start))
        }
        kept.extend_from_slice(text.slice(token.span));
        done = token.span.end;
    }
    kept.extend(line_ends(done, span.end));
    kept
}

/// The text of `span` with `edits`, which are in order and inside it.
pub fn edited(text: &Text, span: Span, edits: &[(Span, &[u8])]) -> Option<Vec<u8>> {
    let mut pieces = Vec::new();
    let mut done = span.start;
    for (replaced, replacement) in edits {
        if replaced.start < done || replaced.end > span.end {
            return None;
        }
        pieces.extend([text.slice(Span::new(done, replaced.start)), replacement]);
        done = replaced.end;
    }
    pieces.push(text.slice(Span::new(done, span.end)));
    Some(join(&pieces))
}

/// `code` without its line ends. `None` if it needs them, as a directive does.
pub fn one_line(code: &[u8]) -> Option<Vec<u8>> {
    if !code.contains(&b'\n') {
        return Some(code.to_vec());
    }
    let (mut line, mut done) = (Vec::new(), 0);
    for token in lexer::tokens(code).into_iter().filter(|token| token.kind != TokenKind::Comment) {
        let written = &code[token.span.range()];
        if token.kind == TokenKind::Directive || written.contains(&b'\n') {
            return None;
        }
        line.extend((token.span.start > done).then_some(b' '));
        line.extend_from_slice(written);
        done = token.span.end;
    }
    Some(line)
}

impl Site<'_> {
    /// The node's text, as an operand that `needs` this precedence.
    pub fn operand(self, needs: u8) -> Option<Vec<u8>> {
        Some(grouped(self.written()?, self.node().precedence(), needs))
    }

    /// `text`, which binds with precedence `has`, made fit to stand where this node does.
    pub fn fitted(self, text: &[u8], has: u8) -> Vec<u8> {
        grouped(text, has, self.tree.precedence_needed(self.id))
    }

    /// The node's text under a prefix operator, made fit to stand where the node does.
    pub fn prefixed(self, operator: &str) -> Option<Vec<u8>> {
        Some(self.fitted(&join(&[operator.as_bytes(), &self.operand(precedence::PREFIX)?]), precedence::PREFIX))
    }

    /// The node's text with `edits`, which are in order and inside it.
    pub fn edited(self, edits: &[(Span, &[u8])]) -> Option<Vec<u8>> {
        edited(self.text, self.span()?, edits)
    }

    /// The node's text on one line, so that it can be repeated or moved.
    pub fn flat(self) -> Option<Vec<u8>> {
        one_line(self.written()?)
    }

    /// `text`, which binds with precedence `has`, and the lines of the expression that it replaces.
    pub fn displaced_by(self, text: &[u8], has: u8) -> Option<Vec<u8>> {
        Some([self.fitted(text, has), remains(self.text, self.span()?)].concat())
    }

    /// Whether the node's text starts with this token.
    pub fn starts_with(self, token: &str) -> bool {
        let first = self.span().and_then(|span| self.text.code(span).first());
        first.is_some_and(|first| self.text.slice(first.span) == token.as_bytes())
    }

    /// Where the node's operator is written, if `between` holds that token and no other.
    pub fn token(self, between: Span, operator: &str) -> Option<Span> {
        match self.text.code(between) {
            [token] if self.text.slice(token.span) == operator.as_bytes() => Some(token.span),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_tokens_stay_apart() {
        let joined = |pieces: &[&str]| {
            String::from_utf8(join(&pieces.iter().map(|p| p.as_bytes()).collect::<Vec<_>>())).unwrap()
        };
        assert_eq!(joined(&["a", "-", "-b"]), "a- -b");
        assert_eq!(joined(&["a", "/", "*p"]), "a/ *p");
        assert_eq!(joined(&["0xe", "+", "1"]), "0xe +1");
        assert_eq!(joined(&["size", "+", "1"]), "size+1");
        assert_eq!(joined(&["return", "x"]), "return x");
    }
}
