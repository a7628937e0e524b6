//! Decides which text, if any, is each node's own.
//!
//! A macro can supply part of a node, all of it, or several nodes. An edge of a node that lies in a macro's invocation
//! is *clean* when nothing beyond that edge comes from the same invocation. A node with two clean edges is exact.

use super::text::Text;
use super::tree::{Kind, Node, NodeId, Place, Role, Tree};
use crate::model::source::Span;

#[derive(Clone, Copy)]
struct Edges {
    left: bool,
    right: bool,
}

/// Replaces the raw spans of `tree`, which run from a node's first token to its last, and sets each `place`.
pub fn settle(tree: &mut Tree, text: &Text) {
    let mut outer: Vec<Span> = tree.nodes.iter().map(|node| outside_macros(node.span, text)).collect();
    // Children come after their parents, so going backwards a statement's last child already has its semicolon.
    for id in (0..tree.nodes.len()).rev() {
        outer[id].end = statement_end(&tree.nodes[id], outer[id].end, &outer, text);
    }
    let written = |offset| text.outermost_invocation(offset).is_none();
    let root = Edges { left: written(outer[0].start), right: written(outer[0].end.saturating_sub(1)) };
    Placer { text, outer: &outer, shared: Vec::new(), ended: Vec::new() }.visit(tree, Tree::ROOT, root);
}

fn outside_macros(span: Span, text: &Text) -> Span {
    let start = text.outermost_invocation(span.start).map_or(span.start, |invocation| invocation.start);
    let end = text.outermost_invocation(span.end.saturating_sub(1)).map_or(span.end, |invocation| invocation.end);
    Span::new(start, end)
}

fn statement_end(node: &Node, end: u32, outer: &[Span], text: &Text) -> u32 {
    match node.kind {
        Kind::ExpressionStatement
        | Kind::Return
        | Kind::Goto(_)
        | Kind::Break
        | Kind::Continue
        | Kind::Do
        | Kind::OtherStatement => {
            text.after(end).filter(|next| text.slice(next.span) == b";").map_or(end, |next| next.span.end)
        }
        Kind::If | Kind::While | Kind::For | Kind::Switch | Kind::Case | Kind::Label(_) => {
            node.children.last().map_or(end, |last| outer[last.0 as usize].end.max(end))
        }
        _ => end,
    }
}

fn starts_with_child(kind: &Kind) -> bool {
    match kind {
        Kind::Unary(unary) => unary.is_postfix(),
        _ => matches!(
            kind,
            Kind::ExpressionStatement
                | Kind::Binary(_)
                | Kind::Conditional
                | Kind::Call
                | Kind::Index
                | Kind::Member { .. }
        ),
    }
}

fn ends_with_child(kind: &Kind) -> bool {
    match kind {
        Kind::Unary(unary) => !unary.is_postfix(),
        Kind::If | Kind::While | Kind::For | Kind::Switch | Kind::Case | Kind::Label(_) => true,
        _ => matches!(kind, Kind::Binary(_) | Kind::Conditional | Kind::Cast | Kind::Declarator(_)),
    }
}

struct Placer<'a> {
    text: &'a Text,
    outer: &'a [Span],
    /// Invocations that supply two siblings on the path from the root. No edge in them is clean.
    shared: Vec<Span>,
    /// Invocations that end with a semicolon of their own. A statement may end in one, but no expression.
    ended: Vec<Span>,
}

impl Placer<'_> {
    fn outer(&self, id: NodeId) -> Span {
        self.outer[id.0 as usize]
    }

    fn visit(&mut self, tree: &mut Tree, id: NodeId, edges: Edges) {
        let (place, span) = match &tree[id] {
            node if node.place == Place::Hidden => (Place::Hidden, node.span),
            _ if edges.left && edges.right => (Place::Exact, self.outer(id)),
            node => match self.in_argument(node.span) {
                // Of the nodes that a macro inside an argument makes, only the outermost has its text.
                Some(span) if !self.repeats_parent(tree, node, span) && !self.touches_operand(tree, id, span) => {
                    (Place::Argument, span)
                }
                inner => (Place::Hidden, inner.unwrap_or(self.outer(id))),
            },
        };
        (tree.nodes[id.0 as usize].place, tree.nodes[id.0 as usize].span) = (place, span);

        // In `M;`, where the macro ends with a semicolon of its own, the written one joins the statement.
        let (mut children, mut previous_end) = (Vec::new(), 0);
        for child in tree[id].children.clone() {
            if tree[child].place == Place::Hidden
                || tree[child].kind == Kind::Empty && self.outer(child).end <= previous_end
            {
                let before_semicolon =
                    self.text.before(self.outer(child).start).filter(|_| tree[child].kind == Kind::Empty);
                self.ended.extend(before_semicolon.and_then(|token| self.text.outermost_invocation(token.span.start)));
                tree.subtree(child).for_each(|inner| tree.nodes[inner.0 as usize].place = Place::Hidden);
            } else {
                previous_end = self.outer(child).end;
                children.push(child);
            }
        }
        let depth = self.shared.len();
        for pair in
            children.windows(2).filter(|pair| self.outer[pair[1].0 as usize].start < self.outer[pair[0].0 as usize].end)
        {
            self.shared.extend(self.text.outermost_invocation(self.outer[pair[1].0 as usize].start));
        }
        for index in 0..children.len() {
            let edges = self.edges(tree, id, edges, &children, index);
            self.visit(tree, children[index], edges);
        }
        self.shared.truncate(depth);
    }

    fn edges(&self, tree: &Tree, parent: NodeId, inherited: Edges, children: &[NodeId], index: usize) -> Edges {
        let (kind, around, span) = (&tree[parent].kind, self.outer(parent), self.outer(children[index]));
        let previous = index.checked_sub(1).map(|previous| self.outer(children[previous]));
        let next = children.get(index + 1).map(|next| self.outer(*next));
        let written = |span: Span| self.text.outermost_invocation(span.start).is_none();
        let is_block = *kind == Kind::Block;

        // Otherwise an edge is clean if the parent's own token beside it is written out.
        let left = match self.text.outermost_invocation(span.start) {
            None => true,
            Some(invocation) if self.shared.contains(&invocation) => false,
            Some(_) if previous.is_none() && starts_with_child(kind) => inherited.left,
            Some(_) if is_block => span.start > around.start,
            Some(_) => {
                let from = previous.map_or(around.start, |previous| previous.end);
                self.text.before(span.start).is_some_and(|token| token.span.start >= from && written(token.span))
            }
        };
        let last_macro =
            self.text.outermost_invocation(outside_macros(tree[children[index]].span, self.text).end.saturating_sub(1));
        let right = match last_macro {
            None => true,
            Some(invocation) if self.shared.contains(&invocation) => false,
            Some(invocation) if self.ended.contains(&invocation) && tree[children[index]].role != Role::Statement => {
                false
            }
            Some(_) if next.is_none() && ends_with_child(kind) => inherited.right,
            Some(invocation) if is_block || span.end > invocation.end => span.end < around.end,
            Some(_) => {
                let until = next.map_or(around.end, |next| next.start);
                self.text.after(span.end).is_some_and(|token| token.span.end <= until && written(token.span))
            }
        };
        Edges { left, right }
    }

    /// The text of a node that lies within one argument of a macro.
    fn in_argument(&self, raw: Span) -> Option<Span> {
        let last = raw.end.checked_sub(1).filter(|last| *last >= raw.start)?;
        let is_inside = |invocation: &Span| invocation.start < raw.start && raw.end < invocation.end;
        let invocation = self.text.invocations_around(raw.start).filter(is_inside).last()?;
        let nested = |offset| self.text.invocations_around(offset).find(|inner| inner.start > invocation.start);
        let span = Span::new(
            nested(raw.start).map_or(raw.start, |inner| inner.start),
            nested(last).map_or(raw.end, |inner| inner.end),
        );
        let mut depth = 0;
        for token in self.text.code(span) {
            match self.text.slice(token.span) {
                b"(" => depth += 1,
                b")" | b"," if depth == 0 => return None,
                b")" => depth -= 1,
                _ => {}
            }
        }
        (depth == 0).then_some(span)
    }

    /// Whether no token lies between it and the other operand, so that its macro holds the operator too.
    fn touches_operand(&self, tree: &Tree, id: NodeId, span: Span) -> bool {
        let operands = tree[id].parent.and_then(|parent| tree.binary(parent));
        operands.is_some_and(|(left, _, right)| match id == right {
            true => self.text.before(span.start).is_some_and(|token| token.span.end == tree[left].span.end),
            false => self.text.after(span.end).is_some_and(|token| token.span.start == tree[right].span.start),
        }) && self.text.invocation_at(span.start) == Some(span)
    }

    fn repeats_parent(&self, tree: &Tree, node: &Node, span: Span) -> bool {
        self.text.invocation_at(span.start) == Some(span) && node.parent.is_some_and(|parent| tree[parent].span == span)
    }
}
