//! Source files as bytes, and places in them. Sources are never decoded, so any encoding survives an edit.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

/// A half-open range of byte offsets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    pub fn at(offset: u32) -> Self {
        Self::new(offset, offset)
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn holds(self, offset: u32) -> bool {
        self.start <= offset && offset < self.end
    }
}

/// Both count from 1; the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug)]
pub struct Source {
    /// Relative to the project's root.
    pub path: String,
    pub text: Vec<u8>,
    line_starts: Vec<u32>,
}

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// `Some` if the comment says `sievert: skip`, and `true` if it goes on with `-function`.
pub fn skip_mark(comment: &[u8]) -> Option<bool> {
    static MARK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)\bsievert:\s*skip(-function)?\b").expect("a fixed pattern"));
    MARK.captures(comment).map(|mark| mark.get(1).is_some())
}

impl Source {
    pub fn new(path: String, text: Vec<u8>) -> Self {
        let breaks = text.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Self { path, text, line_starts }
    }

    pub fn slice(&self, span: Span) -> &[u8] {
        &self.text[span.range()]
    }

    /// The text without a byte-order mark, as positions count it.
    pub fn body(&self) -> &[u8] {
        self.text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.text)
    }

    /// As highlighters name it.
    pub fn language(&self) -> &str {
        match self.path.rsplit_once('.').map_or("", |(_, ending)| ending) {
            "h" | "inc" | "inl" => "c",
            "cc" | "cxx" | "C" | "hh" | "hpp" | "hxx" | "ipp" | "tcc" | "tpp" => "cpp",
            ending => ending,
        }
    }

    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.line(offset);
        let before = self.slice(Span::new(self.line_starts[line as usize - 1], offset));
        let before = before.strip_prefix(BYTE_ORDER_MARK).unwrap_or(before);
        Position { line, column: String::from_utf8_lossy(before).chars().count() as u32 + 1 }
    }

    /// Lines `first` to `last` with their line ends, cut to those that exist.
    pub fn lines(&self, first: u32, last: u32) -> Span {
        let start_of = |line: u32| self.line_starts.get(line as usize - 1).copied().unwrap_or(self.text.len() as u32);
        Span::new(start_of(first.max(1)), start_of(last + 1))
    }

    /// From each `{` among `tokens` to the `}` that closes it.
    pub fn pair_braces(&self, tokens: impl IntoIterator<Item = Span>) -> Vec<Span> {
        let mut open = Vec::new();
        let mut pairs = Vec::new();
        for token in tokens {
            match self.slice(token) {
                b"{" => open.push(token.start),
                b"}" => pairs.extend(open.pop().map(|start| Span::new(start, token.end))),
                _ => {}
            }
        }
        pairs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_in_any_encoding() {
        let source = Source::new("a.c".into(), b"\xEF\xBB\xBFa\r\n/*\xE9*/x\n/*\xC3\xA9*/y".to_vec());
        let at = |byte: u8| source.position(source.text.iter().position(|b| *b == byte).unwrap() as u32);
        assert_eq!(at(b'a'), Position { line: 1, column: 1 });
        assert_eq!(at(b'x'), Position { line: 2, column: 6 });
        assert_eq!(at(b'y'), Position { line: 3, column: 6 });
    }
}
