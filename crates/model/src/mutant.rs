//! A mutant: a set of text edits to one source file.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::source::{Position, Source, Span};

/// Twelve hexadecimal digits that name a mutant across runs and across edits to other functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MutantId(pub u64);

impl MutantId {
    pub const DIGITS: usize = 12;

    pub fn from_hash(hash: &blake3::Hash) -> Self {
        Self(hash.as_bytes()[..6].iter().fold(0, |id, byte| id << 8 | u64::from(*byte)))
    }

    /// A number from 0 up to 1 that depends only on the mutant and the seed, so a larger sample contains a smaller one.
    pub fn lot(self, seed: u64) -> f64 {
        let hash = blake3::hash([self.0.to_le_bytes(), seed.to_le_bytes()].as_flattened());
        Self::from_hash(&hash).0 as f64 / (1u64 << 48) as f64
    }
}

impl fmt::Display for MutantId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:012x}", self.0)
    }
}

/// An edit never changes the number of lines.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edit {
    pub span: Span,
    pub text: Vec<u8>,
}

impl Edit {
    pub fn new(span: Span, text: impl Into<Vec<u8>>) -> Self {
        Self { span, text: text.into() }
    }
}

/// The text of `within` after `edits`, which lie inside it and do not overlap.
pub fn apply<'a>(text: &[u8], within: Span, edits: impl IntoIterator<Item = &'a Edit>) -> Vec<u8> {
    let mut edits: Vec<&Edit> = edits.into_iter().collect();
    edits.sort_by_key(|edit| edit.span);
    let mut result = Vec::with_capacity(within.range().len() + 16);
    let mut done = within.start as usize;
    for edit in edits {
        result.extend_from_slice(&text[done..edit.span.start as usize]);
        result.extend_from_slice(&edit.text);
        done = edit.span.end as usize;
    }
    result.extend_from_slice(&text[done..within.end as usize]);
    result
}

#[derive(Clone, Debug)]
pub struct Mutant {
    pub id: MutantId,
    pub operator: Arc<str>,
    pub source: Arc<Source>,
    pub function: Arc<str>,
    /// The change that reports show.
    pub edit: Edit,
    /// What the change needs elsewhere in the file.
    pub support: Vec<Edit>,
    /// Some operators have two more names, one for each half of their mutants. For any other, this is false.
    pub in_second_half: bool,
}

impl Mutant {
    pub fn original(&self) -> &[u8] {
        self.source.slice(self.edit.span)
    }

    /// Reports list mutants in this order.
    pub fn order(&self) -> (&str, u32, &str) {
        (&self.source.path, self.edit.span.start, &self.operator)
    }

    /// Where the changed text starts, and just past its end.
    pub fn positions(&self) -> [Position; 2] {
        [self.edit.span.start, self.edit.span.end].map(|offset| self.source.position(offset))
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        std::iter::once(&self.edit).chain(&self.support)
    }

    pub fn mutated_text(&self) -> Vec<u8> {
        apply(&self.source.text, Span::new(0, self.source.text.len() as u32), self.edits())
    }
}

/// The offset of the first byte that `edit` really changes: in `a + b`, the operator.
pub fn focus(source: &Source, edit: &Edit) -> u32 {
    let same = source.slice(edit.span).iter().zip(&edit.text).take_while(|(old, new)| old == new).count();
    // An edit that only appends has no such byte, so its last one stands in.
    let last = edit.span.end.saturating_sub(1).max(edit.span.start);
    (edit.span.start + same as u32).min(last)
}
