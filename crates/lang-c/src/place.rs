//! Decides which text, if any, is each node's own.
//!
//! A macro can supply part of a node, all of it, or several nodes. An edge of a node that lies in a macro's invocation
//! is *clean* when nothing beyond that edge comes from the same invocation. A node with two clean edges is exact.
//!
//! A node comes here with a *raw* span, from its first token to its last. Its *outer* span is that one widened to
//! whole invocations and, for a statement, to its semicolon.

use sievert_model::source::Span;

use super::text::Text;
use super::tree::{Kind, Node, NodeId, Place, Role, Tree};

/// Which edges of a node are clean.
#[derive(Clone, Copy)]
struct CleanEdges {
    left: bool,
    right: bool,
}

/// What stands around a node, which decides whether its edges are clean.
struct Neighbours<'a> {
    parent_kind: &'a Kind,
    parent_edges: CleanEdges,
    /// This and the next two are outer spans.
    parent: Span,
    previous: Option<Span>,
    next: Option<Span>,
}

/// Replaces the raw spans of `tree` by the text that is each node's own, and sets each `place`.
pub fn settle(tree: &mut Tree, text: &Text) {
    let mut outer: Vec<Span> = tree.nodes.iter().map(|node| outside_macros(node.span, text)).collect();
    // Children come after their parents, so going backwards a statement's last child already has its semicolon.
    for index in (0..tree.nodes.len()).rev() {
        outer[index].end = statement_end(&tree.nodes[index], outer[index].end, &outer, text);
    }
    let mut placer = Placer { text, outer: &outer, shared: Vec::new(), with_own_semicolon: Vec::new() };
    let root = placer.outer(Tree::ROOT);
    let edges =
        CleanEdges { left: placer.is_written(root.start), right: placer.is_written(root.end.saturating_sub(1)) };
    placer.visit(tree, Tree::ROOT, edges);
}

/// `span`, widened so that neither of its ends lies inside a macro's invocation.
fn outside_macros(span: Span, text: &Text) -> Span {
    let start = text.outermost_invocation(span.start).map_or(span.start, |invocation| invocation.start);
    let end = text.outermost_invocation(span.end.saturating_sub(1)).map_or(span.end, |invocation| invocation.end);
    Span::new(start, end)
}

/// Where `node` ends if its semicolon is counted, which its raw span, ending at `end`, leaves out.
fn statement_end(node: &Node, end: u32, outer: &[Span], text: &Text) -> u32 {
    match node.kind {
        Kind::ExpressionStatement
        | Kind::Return
        | Kind::Goto(_)
        | Kind::Break
        | Kind::Continue
        | Kind::Do
        | Kind::OtherStatement => {
            let semicolon = text.after(end).filter(|next| text.slice(next.span) == b";");
            semicolon.map_or(end, |semicolon| semicolon.span.end)
        }
        Kind::If | Kind::While | Kind::For | Kind::RangeFor | Kind::Switch | Kind::Case | Kind::Label(_) => {
            node.children.last().map_or(end, |last| outer[last.0 as usize].end.max(end))
        }
        _ => end,
    }
}

/// Whether such a node has no token of its own before its first child.
fn starts_with_child(kind: &Kind) -> bool {
    match kind {
        Kind::Unary(unary) => unary.is_postfix(),
        Kind::ExpressionStatement | Kind::Binary(_) | Kind::Conditional => true,
        Kind::Call | Kind::Index | Kind::Member { .. } => true,
        _ => false,
    }
}

/// Whether such a node has no token of its own after its last child.
fn ends_with_child(kind: &Kind) -> bool {
    match kind {
        Kind::Unary(unary) => !unary.is_postfix(),
        Kind::If | Kind::While | Kind::For | Kind::Switch | Kind::Case | Kind::Label(_) => true,
        Kind::Binary(_) | Kind::Conditional | Kind::Cast | Kind::Declarator(_) => true,
        Kind::RangeFor | Kind::Try | Kind::Handler | Kind::Throw | Kind::Lambda => true,
        _ => false,
    }
}

fn node_mut(tree: &mut Tree, id: NodeId) -> &mut Node {
    &mut tree.nodes[id.0 as usize]
}

/// Walks a tree from the root. The nodes that it has yet to visit still have their raw spans.
struct Placer<'a> {
    text: &'a Text,
    /// The outer span of each node.
    outer: &'a [Span],
    /// Invocations that supply two siblings on the path from the root. No edge in them is clean.
    shared: Vec<Span>,
    /// Invocations that end with a semicolon of their own. A statement may end in one, but no expression.
    with_own_semicolon: Vec<Span>,
}

impl Placer<'_> {
    fn outer(&self, id: NodeId) -> Span {
        self.outer[id.0 as usize]
    }

    /// Whether `offset` lies outside every macro's invocation.
    fn is_written(&self, offset: u32) -> bool {
        self.text.outermost_invocation(offset).is_none()
    }

    fn is_invocation(&self, span: Span) -> bool {
        self.text.invocation_at(span.start) == Some(span)
    }

    fn visit(&mut self, tree: &mut Tree, id: NodeId, edges: CleanEdges) {
        let (place, span) = self.place_and_span(tree, id, edges);
        let node = node_mut(tree, id);
        node.place = place;
        node.span = span;

        let children = self.sift_children(tree, id);
        let shared_further_out = self.shared.len();
        self.note_shared_invocations(&children);
        for (index, &child) in children.iter().enumerate() {
            let neighbours = Neighbours {
                parent_kind: &tree[id].kind,
                parent_edges: edges,
                parent: self.outer(id),
                previous: children[..index].last().map(|previous| self.outer(*previous)),
                next: children.get(index + 1).map(|next| self.outer(*next)),
            };
            let child_edges = CleanEdges {
                left: self.is_left_clean(self.outer(child), &neighbours),
                right: self.is_right_clean(&tree[child], self.outer(child), &neighbours),
            };
            self.visit(tree, child, child_edges);
        }
        self.shared.truncate(shared_further_out);
    }

    fn place_and_span(&self, tree: &Tree, id: NodeId, edges: CleanEdges) -> (Place, Span) {
        let node = &tree[id];
        if node.place == Place::Hidden {
            return (Place::Hidden, node.span);
        }
        if edges.left && edges.right {
            return (Place::Exact, self.outer(id));
        }
        let Some(span) = self.in_argument(node.span) else { return (Place::Hidden, self.outer(id)) };
        // Of the nodes that a macro inside an argument makes, only the outermost has its text.
        let repeats_parent = node.parent.is_some_and(|parent| tree[parent].span == span);
        if self.is_invocation(span) && (repeats_parent || self.touches_other_operand(tree, id, span)) {
            return (Place::Hidden, span);
        }
        (Place::Argument, span)
    }

    /// Hides the children that can have no text, with everything under them, and returns the others.
    fn sift_children(&mut self, tree: &mut Tree, id: NodeId) -> Vec<NodeId> {
        let mut kept = Vec::new();
        let mut previous_end = 0;
        for child in tree[id].children.clone() {
            let span = self.outer(child);
            let is_empty_statement = tree[child].kind == Kind::Empty;
            // In `M;`, where the macro ends with a semicolon of its own, the written one joins the statement.
            let joins_previous = is_empty_statement && span.end <= previous_end;
            if tree[child].place != Place::Hidden && !joins_previous {
                previous_end = span.end;
                kept.push(child);
                continue;
            }
            if is_empty_statement && let Some(token) = self.text.before(span.start) {
                self.with_own_semicolon.extend(self.text.outermost_invocation(token.span.start));
            }
            for inner in tree.subtree(child) {
                node_mut(tree, inner).place = Place::Hidden;
            }
        }
        kept
    }

    /// Where the outer spans of two siblings overlap, one invocation supplies something of both.
    fn note_shared_invocations(&mut self, siblings: &[NodeId]) {
        for pair in siblings.windows(2) {
            let first = self.outer(pair[0]);
            let second = self.outer(pair[1]);
            if second.start < first.end {
                self.shared.extend(self.text.outermost_invocation(second.start));
            }
        }
    }

    fn is_left_clean(&self, outer: Span, neighbours: &Neighbours) -> bool {
        let Some(invocation) = self.text.outermost_invocation(outer.start) else { return true };
        if self.shared.contains(&invocation) {
            return false;
        }
        if neighbours.previous.is_none() && starts_with_child(neighbours.parent_kind) {
            return neighbours.parent_edges.left;
        }
        if *neighbours.parent_kind == Kind::Block {
            return outer.start > neighbours.parent.start;
        }
        // The edge is clean if the parent's own token before it is written out.
        let gap_start = neighbours.previous.map_or(neighbours.parent.start, |previous| previous.end);
        let token = self.text.before(outer.start);
        token.is_some_and(|token| token.span.start >= gap_start && self.is_written(token.span.start))
    }

    fn is_right_clean(&self, node: &Node, outer: Span, neighbours: &Neighbours) -> bool {
        let end_before_semicolon = outside_macros(node.span, self.text).end;
        let Some(invocation) = self.text.outermost_invocation(end_before_semicolon.saturating_sub(1)) else {
            return true;
        };
        let would_take_semicolon = node.role != Role::Statement && self.with_own_semicolon.contains(&invocation);
        if self.shared.contains(&invocation) || would_take_semicolon {
            return false;
        }
        if neighbours.next.is_none() && ends_with_child(neighbours.parent_kind) {
            return neighbours.parent_edges.right;
        }
        let has_written_semicolon = outer.end > invocation.end;
        if *neighbours.parent_kind == Kind::Block || has_written_semicolon {
            return outer.end < neighbours.parent.end;
        }
        // The edge is clean if the parent's own token after it is written out.
        let gap_end = neighbours.next.map_or(neighbours.parent.end, |next| next.start);
        let token = self.text.after(outer.end);
        token.is_some_and(|token| token.span.end <= gap_end && self.is_written(token.span.start))
    }

    /// The text of a node that lies within one argument of a macro.
    fn in_argument(&self, raw: Span) -> Option<Span> {
        if raw.end <= raw.start {
            return None;
        }
        let holds_node = |invocation: &Span| invocation.start < raw.start && raw.end < invocation.end;
        let invocation = self.text.invocations_around(raw.start).filter(holds_node).last()?;
        // The argument may itself invoke macros, which the text must take in whole.
        let nested_at = |offset| self.text.invocations_around(offset).find(|inner| inner.start > invocation.start);
        let start = nested_at(raw.start).map_or(raw.start, |inner| inner.start);
        let end = nested_at(raw.end - 1).map_or(raw.end, |inner| inner.end);
        let span = Span::new(start, end);
        self.stays_in_one_argument(span).then_some(span)
    }

    /// Whether the parentheses in `span` are balanced, and every comma in it lies between some.
    fn stays_in_one_argument(&self, span: Span) -> bool {
        let mut depth = 0;
        for token in self.text.code(span) {
            match self.text.slice(token.span) {
                b"(" => depth += 1,
                b")" | b"," if depth == 0 => return false,
                b")" => depth -= 1,
                _ => {}
            }
        }
        depth == 0
    }

    /// Whether no token lies between the operand `id` and the other one, so that its macro holds the operator too.
    fn touches_other_operand(&self, tree: &Tree, id: NodeId, span: Span) -> bool {
        let Some((left, _, right)) = tree[id].parent.and_then(|parent| tree.binary(parent)) else { return false };
        if id == right {
            self.text.before(span.start).is_some_and(|token| token.span.end == tree[left].span.end)
        } else {
            self.text.after(span.end).is_some_and(|token| token.span.start == tree[right].span.start)
        }
    }
}
