//! A source file's tokens as one translation unit sees them: which are compiled, and where macros are used.

use std::sync::Arc;

use super::lexer::{self, Token, TokenKind};
use sievert_model::source::{Source, Span};

#[derive(Debug)]
pub struct Text {
    pub source: Arc<Source>,
    /// Every token, comments and inactive branches included.
    pub tokens: Vec<Token>,
    /// The tokens that reach the compiler.
    code: Vec<Token>,
    /// Where each token starts that is code in any view.
    code_starts: Vec<u32>,
    /// The branches that the preprocessor skips.
    skipped: Vec<Span>,
    /// Every use of a macro, with its arguments, in order of its start.
    invocations: Vec<Span>,
    /// Those of `invocations` that are in no other's arguments.
    outermost: Vec<Span>,
    /// Each active `#line`: the physical line after it, and the number that it gives that line.
    renumberings: Vec<(u32, u32)>,
}

impl Text {
    pub fn new(source: Arc<Source>, skipped: Vec<Span>, mut invocations: Vec<Span>) -> Self {
        let tokens = lexer::tokens(&source.text);
        invocations.sort();
        invocations.dedup();
        let mut outermost: Vec<Span> = Vec::new();
        for invocation in &invocations {
            match outermost.last_mut() {
                Some(last) if last.holds(invocation.start) => last.end = last.end.max(invocation.end),
                _ => outermost.push(*invocation),
            }
        }
        let code_starts = tokens.iter().filter(|token| token.is_code()).map(|token| token.span.start).collect();
        let mut text = Self {
            source,
            tokens,
            code: Vec::new(),
            code_starts,
            skipped,
            invocations,
            outermost,
            renumberings: Vec::new(),
        };
        let active: Vec<Token> = text.tokens.iter().copied().filter(|token| text.is_active(token.span.start)).collect();
        text.renumberings = active.iter().filter_map(|token| text.renumbering(*token)).collect();
        text.code = active.into_iter().filter(|token| token.is_code()).collect();
        text
    }

    fn renumbering(&self, token: Token) -> Option<(u32, u32)> {
        let words = (token.kind == TokenKind::Directive).then(|| lexer::directive_words(self.slice(token.span)))?;
        let ([b"line", number, ..] | [number, ..]) = words.as_slice() else { return None };
        Some((self.source.line(token.span.end) + 1, str::from_utf8(number).ok()?.parse().ok()?))
    }

    pub fn slice(&self, span: Span) -> &[u8] {
        self.source.slice(span)
    }

    pub fn is_active(&self, offset: u32) -> bool {
        !self.skipped.iter().any(|span| span.holds(offset))
    }

    /// The value of `__LINE__` at `offset`.
    pub fn presumed_line(&self, offset: u32) -> u32 {
        let line = self.source.line(offset);
        self.renumberings.iter().rfind(|(from, _)| *from <= line).map_or(line, |(from, number)| number + (line - from))
    }

    /// The compiled tokens inside `span`.
    pub fn code(&self, span: Span) -> &[Token] {
        within(&self.code, span)
    }

    /// The tokens of every kind inside `span`.
    pub fn all(&self, span: Span) -> &[Token] {
        within(&self.tokens, span)
    }

    /// How many tokens of code, compiled or not, start before `offset`.
    pub fn ordinal(&self, offset: u32) -> usize {
        self.code_starts.partition_point(|start| *start < offset)
    }

    /// The first compiled token that starts at or after `offset`.
    pub fn after(&self, offset: u32) -> Option<Token> {
        self.code.get(self.code.partition_point(|token| token.span.start < offset)).copied()
    }

    /// The last compiled token that ends at or before `offset`.
    pub fn before(&self, offset: u32) -> Option<Token> {
        self.code[..self.code.partition_point(|token| token.span.end <= offset)].last().copied()
    }

    pub fn outermost_invocation(&self, offset: u32) -> Option<Span> {
        let later = self.outermost.partition_point(|span| span.start <= offset);
        self.outermost[..later].last().copied().filter(|span| span.holds(offset))
    }

    /// The invocations that hold `offset`, from the outermost inwards.
    pub fn invocations_around(&self, offset: u32) -> impl Iterator<Item = Span> {
        let first = self.outermost_invocation(offset).map_or(offset, |span| span.start);
        let from = self.invocations.partition_point(|span| span.start < first);
        self.invocations[from..]
            .iter()
            .copied()
            .take_while(move |span| span.start <= offset)
            .filter(move |span| span.holds(offset))
    }

    pub fn invocation_at(&self, start: u32) -> Option<Span> {
        self.invocations_around(start).find(|span| span.start == start)
    }

    /// The name of the macro that `invocation` uses.
    pub fn macro_name(&self, invocation: Span) -> &[u8] {
        self.code(invocation).first().map_or(&[], |token| self.slice(token.span))
    }

    /// Whether the text of `span` can be wrapped or repeated: its only directives are whole conditionals.
    pub fn is_self_contained(&self, span: Span) -> bool {
        let mut depth = 0;
        for token in self.all(span).iter().filter(|token| token.kind == TokenKind::Directive) {
            match lexer::directive_words(self.slice(token.span)).first().copied().unwrap_or_default() {
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"endif" if depth > 0 => depth -= 1,
                b"else" | b"elif" | b"elifdef" | b"elifndef" if depth > 0 => {}
                b"pragma" | b"error" | b"warning" => {}
                _ => return false,
            }
        }
        depth == 0
    }
}

fn within(tokens: &[Token], span: Span) -> &[Token] {
    let first = tokens.partition_point(|token| token.span.start < span.start);
    let count = tokens[first..].partition_point(|token| token.span.end <= span.end);
    &tokens[first..first + count]
}
