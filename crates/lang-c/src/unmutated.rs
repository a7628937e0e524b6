//! Says why a line of C has no mutant.

use sievert_model::source::{Source, Span};
use sievert_mutate::review::{LineExplainer, NO_OPERATOR};

use super::filters::comments::Exclusions;
use super::lexer::{self, Token, TokenKind};
use super::parse::View;
use super::tree::Tree;

/// One file, with all the ways in which the build sees it. There may be none.
pub struct Explainer<'a> {
    source: &'a Source,
    tokens: Vec<Token>,
    views: Vec<(&'a View, Exclusions)>,
}

impl<'a> Explainer<'a> {
    pub fn new(source: &'a Source, views: &'a [View]) -> Self {
        let views = views.iter().map(|view| (view, Exclusions::find(&view.text))).collect();
        Self { source, tokens: lexer::tokens(&source.text), views }
    }

    fn first_code(&self, span: Span) -> Option<&Token> {
        self.overlapping(span).find(|token| is_telling(token, &self.source.text))
    }

    fn overlapping(&self, span: Span) -> impl Iterator<Item = &Token> {
        let first = self.tokens.partition_point(|token| token.span.end <= span.start);
        self.tokens[first..].iter().take_while(move |token| token.span.start < span.end && span.start < span.end)
    }
}

impl LineExplainer for Explainer<'_> {
    fn has_code(&self, span: Span) -> bool {
        self.first_code(span).is_some()
    }

    fn was_code(&self, removed: &[u8], offset: u32) -> bool {
        let is_around = |token: &Token| token.kind == TokenKind::Comment && token.span.start < offset;
        if self.overlapping(Span::new(offset, offset + 1)).any(is_around) {
            return false;
        }
        lexer::tokens(removed).iter().any(|token| is_telling(token, removed))
    }

    fn reason(&self, line: Span, functions: &[String]) -> &'static str {
        let Some(token) = self.first_code(line) else { return NO_OPERATOR };
        let offset = token.span.start.max(line.start);
        if self.views.iter().any(|(view, _)| view.dispute_at(Span::at(offset)).is_some()) {
            return "libclang and the compiler take different sides of its `#if`";
        }
        let Some((view, exclusions)) = self.views.iter().find(|(view, _)| view.text.is_active(offset)) else {
            return "the build's `#if` leaves it out";
        };
        if token.kind == TokenKind::Directive {
            return match lexer::directive_name(self.source.slice(token.span)) {
                b"define" => "a macro's definition is not mutated",
                _ => "a preprocessor directive is not mutated",
            };
        }
        if view.unreadable.iter().any(|(span, _)| span.holds(offset)) {
            return "libclang cannot parse its function";
        }
        let is_in_body = |tree: &&Tree| !tree.name.is_empty() && tree[Tree::ROOT].span.start < line.end;
        let Some(tree) = view.trees.iter().filter(is_in_body).find(|tree| tree.span.holds(offset)) else {
            return "a declaration is not mutated";
        };
        if !functions.is_empty() && !functions.iter().any(|name| **name == *tree.name) {
            return "--function leaves it out";
        }
        if exclusions.excludes(tree, self.source.line(offset)) {
            return "a `sievert: skip` comment leaves it out";
        }
        NO_OPERATOR
    }
}

/// Brackets and the like come and go with the code around them, and say nothing by themselves.
fn is_telling(token: &Token, text: &[u8]) -> bool {
    let is_filler = matches!(&text[token.span.range()], b"{" | b"}" | b"(" | b")" | b";" | b"," | b"else" | b"do");
    token.kind != TokenKind::Comment && !is_filler
}
