//! Reads a tree-sitter tree: what a query captures in it, and its tokens.

use tree_sitter::{Node, Query, QueryCursor, StreamingIterator};

use sievert_model::source::Span;

pub fn span(node: Node) -> Span {
    Span::new(node.start_byte() as u32, node.end_byte() as u32)
}

/// For each match of `query`, the first node that it captures under each of `names`.
pub fn captures<'t, const N: usize>(
    query: &Query,
    root: Node<'t>,
    text: &[u8],
    names: [&str; N],
) -> Vec<[Option<Node<'t>>; N]> {
    let indices = names.map(|name| query.capture_index_for_name(name));
    let mut cursor = QueryCursor::new();
    let mut matches = cursor.matches(query, root, text);
    let mut captured = Vec::new();
    while let Some(one_match) = matches.next() {
        captured.push(indices.map(|index| one_match.nodes_for_capture_index(index?).next()));
    }
    captured
}

/// The leaves of a tree, in source order.
#[derive(Default)]
pub struct Leaves {
    pub code: Vec<Span>,
    pub comments: Vec<Span>,
}

impl Leaves {
    pub fn of(root: Node) -> Self {
        let mut leaves = Self::default();
        let mut cursor = root.walk();
        loop {
            // An "extra" is tree-sitter's word for what may stand anywhere, as a comment may.
            if cursor.node().is_extra() {
                leaves.comments.push(span(cursor.node()));
            } else if cursor.goto_first_child() {
                continue;
            } else {
                leaves.code.push(span(cursor.node()));
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return leaves;
                }
            }
        }
    }

    /// How many tokens of code start before `offset`.
    pub fn count_before(&self, offset: u32) -> usize {
        self.code.partition_point(|token| token.start < offset)
    }
}
