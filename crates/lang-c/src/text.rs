//! A source file's tokens as one translation unit sees them: which are compiled, and where macros are used.

use std::sync::Arc;

use sievert_model::source::{Source, Span};

use super::lexer::{self, Token, TokenKind};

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
    /// The `#line` directives that are not skipped, in order.
    renumberings: Vec<Renumbering>,
}

/// The effect of a `#line` directive.
#[derive(Debug)]
struct Renumbering {
    /// The line after the directive, as the file counts it.
    line: u32,
    /// The number that the directive gives that line.
    number: u32,
}

impl Renumbering {
    fn of(source: &Source, directive: Span) -> Option<Self> {
        let words = lexer::directive_words(source.slice(directive));
        // GNU C also has the short form `# 12`.
        let ([b"line", number, ..] | [number, ..]) = words.as_slice() else { return None };
        let number = str::from_utf8(number).ok()?.parse().ok()?;
        Some(Self { line: source.line(directive.end) + 1, number })
    }
}

impl Text {
    /// `skipped` has the branches that the preprocessor skips, and `invocations` every use of a macro.
    pub fn new(source: Arc<Source>, skipped: Vec<Span>, mut invocations: Vec<Span>) -> Self {
        invocations.sort();
        invocations.dedup();
        let outermost = outermost(&invocations);

        let tokens = lexer::tokens(&source.text);
        let code_starts = tokens.iter().filter(|token| token.is_code()).map(|token| token.span.start).collect();
        let mut code = Vec::new();
        let mut renumberings = Vec::new();
        for token in &tokens {
            if skipped.iter().any(|span| span.holds(token.span.start)) {
                continue;
            }
            if token.is_code() {
                code.push(*token);
            } else if token.kind == TokenKind::Directive {
                renumberings.extend(Renumbering::of(&source, token.span));
            }
        }
        Self { source, tokens, code, code_starts, skipped, invocations, outermost, renumberings }
    }

    pub fn slice(&self, span: Span) -> &[u8] {
        self.source.slice(span)
    }

    /// Whether `offset` lies outside the branches that the preprocessor skips.
    pub fn is_active(&self, offset: u32) -> bool {
        !self.skipped.iter().any(|span| span.holds(offset))
    }

    /// The value of `__LINE__` at `offset`.
    pub fn presumed_line(&self, offset: u32) -> u32 {
        let line = self.source.line(offset);
        match self.renumberings.iter().rfind(|renumbering| renumbering.line <= line) {
            Some(latest) => latest.number + (line - latest.line),
            None => line,
        }
    }

    /// The compiled tokens inside `span`.
    pub fn code(&self, span: Span) -> &[Token] {
        within(&self.code, span)
    }

    /// The text of each compiled token inside `span`.
    pub(crate) fn words(&self, span: Span) -> impl Iterator<Item = &[u8]> {
        self.code(span).iter().map(|token| self.slice(token.span))
    }

    /// How often `span` has `co_await`, `co_yield` or `co_return`.
    pub fn suspensions(&self, span: Span) -> usize {
        self.words(span).filter(|word| matches!(*word, b"co_await" | b"co_yield" | b"co_return")).count()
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

    /// The outermost use of a macro that holds `offset`.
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

    /// The use of a macro that begins at `start`.
    pub fn invocation_at(&self, start: u32) -> Option<Span> {
        self.invocations_around(start).find(|span| span.start == start)
    }

    /// The name of the macro that `invocation` uses.
    pub fn macro_name(&self, invocation: Span) -> &[u8] {
        self.words(invocation).next().unwrap_or_default()
    }

    /// Whether the text of `span` can be wrapped or repeated: its only directives are whole conditionals.
    pub fn is_self_contained(&self, span: Span) -> bool {
        let mut depth = 0;
        for token in self.all(span).iter().filter(|token| token.kind == TokenKind::Directive) {
            match lexer::directive_name(self.slice(token.span)) {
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

/// Merges each of the sorted `invocations` into the one in whose arguments it begins, if there is one.
fn outermost(invocations: &[Span]) -> Vec<Span> {
    let mut outermost: Vec<Span> = Vec::new();
    for invocation in invocations {
        match outermost.last_mut() {
            Some(last) if last.holds(invocation.start) => last.end = last.end.max(invocation.end),
            _ => outermost.push(*invocation),
        }
    }
    outermost
}

/// The tokens that lie wholly inside `span`.
fn within(tokens: &[Token], span: Span) -> &[Token] {
    let first = tokens.partition_point(|token| token.span.start < span.start);
    let count = tokens[first..].partition_point(|token| token.span.end <= span.end);
    &tokens[first..first + count]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_directive_that_is_compiled_renumbers_lines() {
        let written = "a\n#line 50\nb\n#if 0\n#line 9\n#endif\nc\n";
        let at = |part: &str| written.rfind(part).unwrap() as u32;
        let source = Arc::new(Source::new("a.c".into(), written.into()));
        let text = Text::new(source, vec![Span::new(at("#if"), at("c"))], Vec::new());
        assert_eq!(text.presumed_line(at("a")), 1);
        assert_eq!(text.presumed_line(at("b")), 50);
        assert_eq!(text.presumed_line(at("c")), 54);
    }
}
