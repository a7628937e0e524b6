//! The comments `sievert: skip` and `sievert: skip-function`, which exclude code from every set of operators.

use std::collections::HashSet;

use crate::lexer::TokenKind;
use crate::text::Text;
use crate::tree::Tree;
use sievert_model::source::{Span, skip_mark};

/// What the comments of one file exclude.
#[derive(Default)]
pub struct Exclusions {
    lines: HashSet<u32>,
    /// An offset inside each excluded function.
    functions: Vec<u32>,
}

impl Exclusions {
    pub fn find(text: &Text) -> Self {
        let mut exclusions = Self::default();
        for token in &text.tokens {
            if token.kind != TokenKind::Comment || !text.is_active(token.span.start) {
                continue;
            }
            let Some(skips_function) = skip_mark(text.slice(token.span)) else { continue };
            let Some(offset) = marked_code(text, token.span) else { continue };
            if skips_function {
                exclusions.functions.push(offset);
            } else {
                exclusions.lines.insert(text.source.line(offset));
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

/// Where the code is that a comment applies to: on its own line or, when it stands alone, below it.
fn marked_code(text: &Text, comment: Span) -> Option<u32> {
    let line = text.source.line(comment.start);
    let beside = text.before(comment.start).filter(|token| text.source.line(token.span.start) == line);
    let code = beside.or(text.after(comment.end))?;
    Some(code.span.start)
}
