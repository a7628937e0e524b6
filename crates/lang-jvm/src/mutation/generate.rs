//! Makes the mutants of one file.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use sievert_model::digest::digest;
use sievert_model::mutant::{Edit, Mutant, MutantId};
use sievert_model::source::{Span, skip_mark};

use super::filters;
use super::operators::{self, Mutation};
use super::syntax::{Kind, Node, Role, Tree};

/// A method, a field or an initialiser block of a named class. Lambdas and local classes belong to the member around
/// them.
pub struct Member {
    /// The position of its node.
    pub node: usize,
    /// As in `shop.Cart.total`. Overloads share it, and so do all the parts of `<init>` or of `<clinit>`.
    pub function: Arc<str>,
    /// What tells it from the other members of its function.
    distinction: Vec<u8>,
}

/// A mutant that some list of operators may choose.
pub struct Candidate {
    pub mutant: Mutant,
    pub mutation: Mutation,
    /// Why no list makes it.
    pub obstacle: Option<&'static str>,
    /// The filter that drops it from the sets `default` and `pit`.
    pub filter: Option<&'static str>,
}

pub fn members(tree: &Tree) -> Vec<Member> {
    let mut members: Vec<Member> = Vec::new();
    for node in tree.nodes().filter(|node| matches!(node.kind, Kind::Method | Kind::Variable | Kind::Block)) {
        let mut names: Vec<String> = node.ancestors().map(|class| class.name.clone()).collect();
        if !node.is_written() || !node.ancestors().all(|outer| outer.kind == Kind::Class) {
            continue;
        }
        names.reverse();
        names.push(name_of(node));
        let function: Arc<str> = tree.qualify(&names.join(".")).into();
        let distinction = match node.kind {
            Kind::Method => parameter_types(node),
            Kind::Variable => node.name.clone().into(),
            _ => members
                .iter()
                .filter(|earlier| earlier.function == function && tree.node(earlier.node).kind == Kind::Block)
                .count()
                .to_string()
                .into(),
        };
        members.push(Member { node: node.index, function, distinction });
    }
    members
}

fn name_of(member: Node) -> String {
    let tokens = &member.tree.tokens;
    let is_in_interface = member.parent().is_some_and(|class| {
        let header = Span::new(class.span().start, class.children().next().map_or(0, |first| first.span().start));
        tokens.within(header).iter().any(|token| member.tree.source.slice(*token) == b"interface")
    });
    let is_static = member.has_modifier("static") || member.text().starts_with(b"static") || is_in_interface;
    match member.kind {
        Kind::Method => member.name.clone(),
        _ if is_static => "<clinit>".into(),
        _ => "<init>".into(),
    }
}

fn parameter_types(method: Node) -> Vec<u8> {
    let parameters = method.children().filter(|child| child.role == Role::Parameters);
    parameters.map(|parameter| parameter.type_name.clone()).collect::<Vec<_>>().join(",").into()
}

/// By function: a checksum of its tokens.
pub fn checksums(tree: &Tree, members: &[Member]) -> BTreeMap<Arc<str>, u64> {
    let mut checksums = BTreeMap::new();
    for member in members {
        let tokens = tree.tokens.within(tree.node(member.node).span());
        let texts: Vec<&[u8]> = tokens.iter().map(|token| tree.source.slice(*token)).collect();
        let checksum: &mut u64 = checksums.entry(member.function.clone()).or_default();
        *checksum = digest((*checksum, texts));
    }
    checksums
}

/// In the order of the source.
pub fn candidates(tree: &Tree, members: &[Member]) -> Vec<Candidate> {
    let excluded = excluded_by_comments(tree, members);
    let mut candidates = Vec::new();
    let mut ids = HashSet::new();
    for member in members {
        for mutation in tree.node(member.node).and_descendants().flat_map(operators::mutations_of) {
            let node = tree.node(mutation.node);
            let mutant = mutant(member, node, &mutation);
            if !ids.insert(mutant.id) {
                continue;
            }
            let focus = sievert_model::mutant::focus(&tree.source, &mutant.edit);
            let obstacle = if must_stay_constant(node) {
                Some("constant expression")
            } else {
                excluded.iter().any(|span| span.holds(focus)).then_some("skip comment")
            };
            candidates.push(Candidate { filter: filters::reason_to_drop(node, &mutation), obstacle, mutant, mutation });
        }
    }
    candidates
}

/// The compiler computes such a value, and may copy it into other classes, so no switch can stand in it.
fn must_stay_constant(node: Node) -> bool {
    let is_operation = node.is_constant() && !matches!(node.kind, Kind::Number | Kind::Boolean);
    let is_operand =
        node.with_parentheses().parent().is_some_and(|outer| outer.kind != Kind::Variable && outer.is_constant());
    let demands_constant = |outer: Node| {
        outer.kind == Kind::Annotation
            || outer.role == Role::DefaultValue
            || outer.is_label()
            || outer.kind == Kind::Variable && outer.is_constant()
    };
    is_operation || is_operand || node.and_ancestors().any(demands_constant)
}

fn mutant(member: &Member, node: Node, mutation: &Mutation) -> Mutant {
    let tree = node.tree;
    let line_breaks = |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count();
    let line_end: &[u8] = if node.text().contains(&b'\r') { b"\r\n" } else { b"\n" };
    // Lost line breaks are put back, so that later lines keep their numbers.
    let lost = line_breaks(node.text()).saturating_sub(line_breaks(&mutation.text));
    let text = [mutation.text.clone(), line_end.repeat(lost)].concat();

    // The id counts tokens from the start of the member and ignores white space, so that it survives reformatting and
    // changes to other members. Users store ids, so what is hashed must never change.
    let first_token = tree.tokens.count_before(tree.node(member.node).span().start);
    let position = tree.tokens.count_before(node.span().start).saturating_sub(first_token);
    let length = tree.tokens.within(node.span()).len();
    let Member { function, distinction, .. } = member;
    let mut identity =
        format!("{}\0{function}\0{}\0{position}\0{length}\0", tree.source.path, mutation.operator).into_bytes();
    identity.extend(distinction.iter().chain(&[0]));
    identity.extend(text.iter().filter(|byte| !byte.is_ascii_whitespace()));
    Mutant {
        id: MutantId::from_hash(&blake3::hash(&identity)),
        operator: mutation.operator.as_str().into(),
        source: tree.source.clone(),
        function: function.clone(),
        edit: Edit::new(node.span(), text),
        support: Vec::new(),
        in_second_half: false,
    }
}

/// The lines and members that the comments `sievert: skip` and `sievert: skip-function` exclude. A comment applies to
/// the code on its line or, when it stands alone, to the code below it.
pub fn excluded_by_comments(tree: &Tree, members: &[Member]) -> Vec<Span> {
    let source = &tree.source;
    let excluded_by = |comment: &Span| {
        let skips_function = skip_mark(source.slice(*comment))?;
        let (before, after) = tree.tokens.code.split_at(tree.tokens.count_before(comment.start));
        let beside = before.last().filter(|token| source.line(token.start) == source.line(comment.start));
        let token = beside.or(after.first())?;
        if skips_function {
            return members.iter().map(|member| tree.node(member.node).span()).find(|span| span.contains(*token));
        }
        let line = source.line(token.start);
        Some(source.lines(line, line))
    };
    tree.tokens.comments.iter().filter_map(excluded_by).collect()
}
