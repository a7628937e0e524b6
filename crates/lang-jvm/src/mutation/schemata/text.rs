//! Writes the schema of one file: its text with a host around each mutated node. Lines keep their numbers.

use sievert_model::source::Span;

use crate::mutation::operators::{Host, Mutation};
use crate::mutation::syntax::lexer::on_one_line;
use crate::mutation::syntax::symbol::{Family, Symbol};
use crate::mutation::syntax::types::Primitive;
use crate::mutation::syntax::{Kind, Node, Tree};

const RUNTIME: &str = "sievert_runtime.Schema";

/// A mutant in a schema.
#[derive(Clone)]
pub struct Hosted<'a> {
    /// Its number in the test session.
    pub number: usize,
    /// Its number in the runtime.
    pub switch: u32,
    pub mutation: &'a Mutation,
    pub host: Host,
}

impl Hosted<'_> {
    /// The operator that the runtime is to put in.
    pub fn replacement(&self) -> Option<&'static Symbol> {
        match self.host {
            Host::Operator(symbol) => Some(symbol),
            _ => None,
        }
    }
}

/// Gives a host to each of a file's mutants that can have one, and a switch from `first` on. The switches of one
/// operator's replacements follow each other.
pub fn arrange<'a>(tree: &Tree, mutations: &[(usize, &'a Mutation)], first: u32) -> Vec<Hosted<'a>> {
    let is_mutated = |node: Node| mutations.iter().any(|(_, mutation)| mutation.node == node.index);
    let mut hosted = Vec::new();
    for &(number, mutation) in mutations {
        let node = tree.node(mutation.node);
        let mut host = mutation.host.clone();
        if matches!((node.kind, &host), (Kind::Compound(_), Some(Host::Operator(_)))) {
            // The host reads the target once more, and a second copy would lack the target's own mutants.
            let mut target = node.children().take(1).flat_map(Node::and_descendants);
            let is_plain =
                |part: Node| matches!(part.kind, Kind::Identifier | Kind::Select | Kind::Index | Kind::Number);
            if !target.all(|part| is_plain(part) && !is_mutated(part)) {
                host = node.can_be_copied().then_some(Host::Choice { cast: None });
            }
        }
        hosted.extend(host.map(|host| Hosted { number, switch: 0, mutation, host }));
    }
    hosted.sort_by_key(|it| (it.mutation.node, it.replacement().is_none(), &it.mutation.text));
    for (switch, it) in (first..).zip(&mut hosted) {
        it.switch = switch;
    }
    hosted
}

/// The groups that share a node. `hosted` is as [`arrange`] has left it.
pub fn by_node<'a, 'm>(hosted: &'a [Hosted<'m>]) -> impl Iterator<Item = &'a [Hosted<'m>]> {
    hosted.chunk_by(|a, b| a.mutation.node == b.mutation.node)
}

pub fn write(tree: &Tree, hosted: &[Hosted]) -> Vec<u8> {
    // At one offset, inner nodes are closed first, and outer nodes opened first.
    let mut edits: Vec<(Span, isize, Vec<u8>)> = Vec::new();
    for at_node in by_node(hosted) {
        let node = tree.node(at_node[0].mutation.node);
        let rank = node.index as isize + 1;
        let Wrapping { before, operator, after } = Wrapping::of(node, at_node);
        edits.push((Span::at(node.span().start), rank, before));
        edits.extend(operator.zip(node.operator_span()).map(|(text, span)| (span, 0, text)));
        edits.push((Span::at(node.span().end), -rank, after));
    }
    edits.sort_by_key(|(span, rank, _)| (span.start, *rank));

    let original = &tree.source.text;
    let mut text = Vec::new();
    let mut done = 0;
    for (span, _, replacement) in edits {
        text.extend_from_slice(&original[done..span.start as usize]);
        text.extend(replacement);
        done = span.end as usize;
    }
    text.extend_from_slice(&original[done..]);
    text
}

/// What is written around one node, and in the place of its operator.
#[derive(Default)]
struct Wrapping {
    before: Vec<u8>,
    operator: Option<Vec<u8>>,
    after: Vec<u8>,
}

impl Wrapping {
    /// It is built from the inside out.
    fn of(node: Node, hosted: &[Hosted]) -> Self {
        let mut wrapping = Self::default();
        if hosted[0].replacement().is_some() {
            wrapping.compute_in_runtime(node, hosted[0].switch);
        }
        let mut in_turn: Vec<&Hosted> = hosted.iter().collect();
        in_turn.sort_by_key(|it| (it.host != Host::Dual, it.host != Host::Negation, it.host != Host::Skip));
        for Hosted { switch, mutation, host, .. } in in_turn {
            let is_on = format!("{RUNTIME}.on({switch})");
            match host {
                Host::Operator(_) => {}
                Host::Negation => wrapping.wrap(format!("({is_on} ^ ("), "))"),
                Host::Dual => {
                    let operator = node.operator_span().map_or(&[][..], |span| node.tree.source.slice(span));
                    wrapping.operator = Some([b")) ", operator, format!(" ({is_on} ^ (").as_bytes()].concat());
                    wrapping.wrap(format!("({is_on} ^ (({is_on} ^ ("), "))))");
                }
                Host::Choice { .. } => wrapping
                    .wrap([format!("({is_on} ? (").as_bytes(), &on_one_line(&mutation.text), b") : ("].concat(), "))"),
                Host::Skip => wrapping.wrap(format!("{{ if (!{is_on}) "), " }"),
                Host::Before { statement, condition } => {
                    let condition =
                        condition.as_ref().map(|text| [b", ", text.as_slice()].concat()).unwrap_or_default();
                    let start = format!("{{ if ({RUNTIME}.on({switch}");
                    wrapping.wrap([start.as_bytes(), &condition, format!(")) {statement} ").as_bytes()].concat(), " }");
                }
            }
        }
        wrapping.fit_choices_in(node, hosted);
        wrapping
    }

    fn wrap(&mut self, before: impl Into<Vec<u8>>, after: &str) {
        self.before.splice(..0, before.into());
        self.after.extend_from_slice(after.as_bytes());
    }

    /// A conditional expression is no constant, and no statement.
    fn fit_choices_in(&mut self, node: Node, hosted: &[Hosted]) {
        let mut casts = hosted
            .iter()
            .filter_map(|it| if let Host::Choice { cast } = it.host { Some(cast) } else { None })
            .peekable();
        if casts.peek().is_none() {
            return;
        }
        if let Some(cast) = casts.flatten().next() {
            self.wrap(format!("(({}) ", cast.keyword()), ")");
        }
        let drops_value = |parent: Node| {
            parent.kind == Kind::ExpressionStatement || parent.kind == Kind::Lambda && parent.type_name == "void"
        };
        if node.parent().is_some_and(drops_value) {
            self.wrap(format!(" {RUNTIME}.drop("), ")");
        }
    }

    /// A sign before each operand unboxes it, and keeps the method's parameters from steering its inference.
    fn compute_in_runtime(&mut self, node: Node, site: u32) {
        let (Kind::Binary(symbol) | Kind::Compound(symbol)) = node.kind else { return };
        let Some((left, right)) = node.operands() else { return };
        let (Some(left_type), Some(right_type)) = (left.unboxed(), right.unboxed()) else { return };
        let common = match symbol.family {
            Family::Shift => left_type.promoted_with(left_type),
            _ => left_type.promoted_with(right_type),
        };
        let operand = |own: Primitive| match own {
            Primitive::Boolean => "!!(".to_owned(),
            _ if own == common => "+(".to_owned(),
            _ => format!("({}) +(", common.keyword()),
        };
        let call = format!("{RUNTIME}.{}({site}, {}", symbol.method, operand(left_type));
        let between = format!("), {}", operand(right_type));
        if node.kind.assigns() {
            let start = format!("= ({}) {call}", left_type.keyword());
            self.operator = Some([start.as_bytes(), &on_one_line(left.text()), between.as_bytes()].concat());
            self.wrap("", "))");
        } else {
            self.operator = Some(between.into());
            self.wrap(format!("({call}"), ")))");
        }
    }
}
