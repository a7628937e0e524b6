//! Builds replacement text that keeps the grouping, the tokens around it and the line numbers.
//!
//! Grouping is kept by comparing two precedences: the one that a text *has*, which is that of its outermost operator,
//! and the one that its new place *needs*. A text that has less than it needs gets parentheses.

use super::Site;
use crate::lexer::{self, Token, TokenKind, is_word_byte};
use crate::symbol::precedence;
use crate::text::Text;
use sievert_model::mutant::Edit;
use sievert_model::source::Span;

/// Whether the last token of `left` and the first of `right` would be read as one if nothing stood between them.
fn would_fuse(left: &[u8], right: &[u8]) -> bool {
    let Some(&last) = left.last() else { return false };
    let Some(&first) = right.first() else { return false };
    match (last, first) {
        // The sign would be read as that of an exponent, even after a hexadecimal `0xe`.
        (b'e' | b'E' | b'p' | b'P', b'+' | b'-') => ends_with_number(left),
        (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b'/', _) if last == first => true,
        // These are the start of a comment, an arrow, and the digraphs.
        (b'/', b'*') | (b'-' | b'%', b'>') | (b'<', b'%' | b':') => true,
        (_, b'=') => b"+-*/%&|^<>=!".contains(&last),
        // A word before a quote could be read as the literal's prefix, as in `L"text"`.
        _ => is_word_byte(last) && (is_word_byte(first) || first == b'\'' || first == b'"'),
    }
}

fn ends_with_number(code: &[u8]) -> bool {
    let start_of_last_word = code.iter().rev().take_while(|byte| is_word_byte(**byte)).last();
    start_of_last_word.is_some_and(u8::is_ascii_digit)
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
    let before = &text.source.text[..span.start as usize];
    let after = &text.source.text[span.end as usize..];
    let mut spaced = Vec::with_capacity(replacement.len());
    if would_fuse(before, replacement) {
        spaced.push(b' ');
    }
    spaced.extend_from_slice(replacement);
    if would_fuse(replacement, after) {
        spaced.push(b' ');
    }
    Edit::new(span, spaced)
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
    for token in text.all(span).iter().filter(|token| must_stay(text, token)) {
        let gap = text.slice(Span::new(done, token.span.start));
        if gap.trim_ascii().is_empty() {
            kept.extend_from_slice(gap);
        } else {
            kept.extend(line_ends(gap));
        }
        kept.extend_from_slice(text.slice(token.span));
        done = token.span.end;
    }
    kept.extend(line_ends(text.slice(Span::new(done, span.end))));
    kept
}

fn must_stay(text: &Text, token: &Token) -> bool {
    match token.kind {
        TokenKind::Directive => !governs_statement(text.slice(token.span)),
        _ => !text.is_active(token.span.start),
    }
}

fn line_ends(code: &[u8]) -> impl Iterator<Item = u8> {
    code.iter().copied().filter(|byte| matches!(byte, b'\r' | b'\n'))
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
    let mut line = Vec::new();
    let mut done = 0;
    for token in lexer::tokens(code).into_iter().filter(|token| token.kind != TokenKind::Comment) {
        let written = &code[token.span.range()];
        if token.kind == TokenKind::Directive || written.contains(&b'\n') {
            return None;
        }
        if token.span.start > done {
            line.push(b' ');
        }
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
        let operand = self.operand(precedence::PREFIX)?;
        Some(self.fitted(&join(&[operator.as_bytes(), &operand]), precedence::PREFIX))
    }

    /// The node's text with `edits`, which are in order and inside it.
    pub fn edited(self, edits: &[(Span, &[u8])]) -> Option<Vec<u8>> {
        edited(self.text, self.span()?, edits)
    }

    /// The node's text on one line, so that it can be repeated or moved.
    pub fn flat(self) -> Option<Vec<u8>> {
        one_line(self.written()?)
    }

    /// `text`, which binds with precedence `has`, in place of this expression. Later lines keep their numbers.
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

    #[test]
    fn code_goes_on_one_line_unless_it_holds_a_directive() {
        assert_eq!(one_line(b"f(a, // first\n  b)").unwrap(), b"f(a, b)");
        assert_eq!(one_line(b"f(a,\n#if B\nb\n#endif\n)"), None);
    }
}
