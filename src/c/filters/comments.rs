//! The comments `sievert: skip` and `sievert: skip-function`, which exclude code from every set of operators.

use std::collections::HashSet;

use crate::c::lexer::TokenKind;
use crate::c::text::Text;
use crate::c::tree::Tree;
use crate::model::source::{Span, skip_mark};

#[derive(Default)]
pub struct Exclusions {
    lines: HashSet<u32>,
    /// A place in each excluded function.
    functions: Vec<u32>,
}

impl Exclusions {
    /// A comment applies to the code on its line or, when it stands alone, to the code below it.
    pub fn find(text: &Text) -> Self {
        let mut exclusions = Self::default();
        for comment in
            text.tokens.iter().filter(|token| token.kind == TokenKind::Comment && text.is_active(token.span.start))
        {
            let Some(is_function) = skip_mark(text.slice(comment.span)) else { continue };
            let line = |span: Span| text.source.line(span.start);
            let beside = text.before(comment.span.start).filter(|token| line(token.span) == line(comment.span));
            let Some(code) = beside.or(text.after(comment.span.end)) else { continue };
            match is_function {
                true => exclusions.functions.push(code.span.start),
                false => _ = exclusions.lines.insert(line(code.span)),
            }
        }
        exclusions
    }

    pub fn excludes(&self, tree: &Tree, line: u32) -> bool {
        self.lines.contains(&line) || self.excludes_function(tree)
    }

    pub fn excludes_function(&self, tree: &Tree) -> bool {
        self.functions.iter().any(|offset| tree.span.holds(*offset))
    }
}
