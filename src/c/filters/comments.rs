//! The comments `sievert: skip` and `sievert: skip-function`, which exclude code from every set of operators.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::c::lexer::TokenKind;
use crate::c::text::Text;
use crate::c::tree::Tree;
use crate::model::source::Span;

static MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)\bsievert:\s*skip(-function)?\b").expect("a fixed pattern"));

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
            let Some(mark) = MARK.captures(text.slice(comment.span)) else { continue };
            let line = |span: Span| text.source.line(span.start);
            let beside = text.before(comment.span.start).filter(|token| line(token.span) == line(comment.span));
            let Some(code) = beside.or(text.after(comment.span.end)) else { continue };
            match mark.get(1) {
                Some(_) => exclusions.functions.push(code.span.start),
                None => drop(exclusions.lines.insert(line(code.span))),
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
