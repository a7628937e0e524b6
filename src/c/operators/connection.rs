//! A connection is a caller and its callee. A mutant of the callee acts only under one call, which raises a flag.

use std::collections::BTreeSet;

use super::rewrite::{grouped, one_line};
use super::{Effect, Mutation, Site};
use crate::c::lexer::TokenKind;
use crate::c::symbol::precedence;
use crate::c::text::Text;
use crate::c::tree::{Kind, NodeId, Place, Role, Tree};
use crate::c::types::Type;
use crate::model::failure::Failure;
use crate::model::mutant::{self, Edit};
use crate::model::source::{BYTE_ORDER_MARK, Span};

/// Counts the activations of the mutant's call that are under way in this thread.
pub const FLAG: &str = "sievert_call";

/// Pairs of caller and callee, where `None` is any function. No pair at all means every connection.
pub struct Connections(Vec<[Option<String>; 2]>);

impl Connections {
    pub fn parse(list: &[String]) -> Result<Self, Failure> {
        let pair = |entry: &String| match entry.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [caller, callee] if !caller.is_empty() && !callee.is_empty() => {
                Ok([caller, callee].map(|name| (name != "*").then(|| name.to_owned())))
            }
            _ => Err(Failure::usage(format!("`{entry}` does not name a caller and a callee"))
                .help("write it as in --connection main:parse, with * for any function")),
        };
        list.iter().map(pair).collect::<Result<_, _>>().map(Self)
    }

    /// A call through a pointer has no `callee`.
    pub fn has(&self, caller: &str, callee: Option<&str>) -> bool {
        self.0.is_empty() || self.0.iter().any(|pair| selects(pair, caller, callee))
    }

    /// Refuses a pair that no call in `trees` matches.
    pub fn check<'a>(&self, trees: impl Iterator<Item = &'a Tree>) -> Result<(), Failure> {
        if self.0.is_empty() {
            return Ok(());
        }
        let calls: BTreeSet<(&str, Option<&str>)> = trees
            .flat_map(|tree| {
                tree.ids().filter(|id| tree[*id].kind == Kind::Call).map(|id| (&*tree.name, callee(tree, id)))
            })
            .collect();
        let Some(pair) = self.0.iter().find(|pair| !calls.iter().any(|(from, to)| selects(pair, from, *to))) else {
            return Ok(());
        };
        let known: Vec<String> = calls.iter().map(|(from, to)| format!("{from}:{}", to.unwrap_or("*"))).collect();
        let name = pair.each_ref().map(|name| name.as_deref().unwrap_or("*")).join(":");
        Err(Failure::unknown("connection", &name, known.iter().map(String::as_str)))
    }
}

fn selects([from, to]: &[Option<String>; 2], caller: &str, callee: Option<&str>) -> bool {
    from.as_deref().is_none_or(|from| from == caller) && (to.is_none() || to.as_deref() == callee)
}

/// The function that `id` calls by name.
pub fn callee(tree: &Tree, id: NodeId) -> Option<&str> {
    let first = tree[id].children.first().filter(|_| tree[id].kind == Kind::Call)?;
    if let Kind::FunctionName(name) = &tree[tree.inside_parentheses(*first)].kind { Some(name) } else { None }
}

/// Declares the flag without adding a line: at the very top, unless a directive needs that line to itself.
pub fn declaration(text: &Text) -> Edit {
    let top = if text.source.text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u32 } else { 0 };
    let mut done = top;
    let first_line = text.tokens.iter().take_while(|token| {
        let gap = Span::new(std::mem::replace(&mut done, token.span.end), token.span.start);
        !text.slice(gap).contains(&b'\n')
    });
    let is_taken = first_line.into_iter().any(|token| token.kind == TokenKind::Directive);
    let offset = text.after(top).filter(|_| is_taken).map_or(top, |first| first.span.start);
    Edit::new(Span::at(offset), format!("static __thread volatile int {FLAG}; "))
}

/// A call with the flag raised around it.
pub fn announced(call: Site) -> Mutation {
    let (open, close) = match call.node().ty {
        Type::Void => (format!("({FLAG}++, "), format!(", (void) {FLAG}--)")),
        _ => (format!("({{ __auto_type sievert_result = ({FLAG}++, "), format!("); {FLAG}--; sievert_result; }})")),
    };
    call.becomes(call.written().map(|text| [open.as_bytes(), text, close.as_bytes()].concat()), Effect::Opaque)
}

/// Turns a mutation at `site` into a choice, by the flag, between the mutated text and the original.
pub fn guarded(site: Site, mutation: &Mutation, settled: NodeId) -> Option<Mutation> {
    let tree = site.tree;
    // A change of type can run into a `switch` or an array's bound, where a cast ends it.
    let ends_change = |id: NodeId| {
        tree.encloses(id, settled)
            || tree[id].parent == Some(settled) && matches!(tree[settled].kind, Kind::Switch | Kind::Declarator(_))
    };
    let is_whole = |id: NodeId| {
        let node = &tree[id];
        let is_expression = node.is_value()
            && node.kind != Kind::InitialiserList
            && (node.role == Role::Discarded || node.ty != Type::Void);
        // A macro may use its argument in several ways, so the choice goes around the whole invocation.
        node.place == Place::Exact && (is_expression || site.at(id).is_statement())
    };
    let choice = site.at(tree.upwards(site.id).find(|id| ends_change(*id) && is_whole(*id))?);
    let (node, original) = (choice.node(), choice.written()?);
    let mutated = one_line(&mutant::apply(&site.text.source.text, node.span, mutation.edit.as_ref()))?;
    if node.role == Role::Statement {
        let is_label = |id| matches!(tree[id].kind, Kind::Label(_)) || tree.is_entry(choice.id, id);
        let test = format!("{{ if ({FLAG}) {{ ");
        let text = [test.as_bytes(), &mutated, b" } else ", original, b" }"].concat();
        return (!tree.subtree(choice.id).any(is_label)).then(|| choice.becomes(Some(text), Effect::Opaque));
    }

    // The two arms must not convert each other.
    let keeps_type = site.node().place == Place::Exact
        && mutation.ty.as_ref().is_none_or(|ty| ty.promoted() == tree.operand_type(site.id).promoted());
    let conversion = match (node.role, node.used_as.spelling()) {
        _ if keeps_type => String::new(),
        (Role::Tested, _) => "!!".to_owned(),
        (Role::Discarded, _) => "(void) ".to_owned(),
        (_, Some(ty)) => format!("({ty}) "),
        (_, None) => String::new(),
    };
    let needs = if conversion.is_empty() { precedence::CONDITIONAL } else { precedence::PREFIX };
    // The mutated text was fitted to where the node stood, and may bind more loosely than the node.
    let loosest = if choice.id == site.id { node.precedence().min(precedence::SUM) } else { node.precedence() };
    let arm = |text: &[u8], has| [conversion.as_bytes(), &grouped(text.trim_ascii(), has, needs)].concat();
    let text =
        [b"(", FLAG.as_bytes(), b" ? ", &arm(&mutated, loosest), b" : ", &arm(original, node.precedence()), b")"];
    Some(choice.becomes(Some(text.concat()), Effect::Opaque))
}
