//! A connection is a caller and its callee. A mutant of the callee acts only under one call, which raises a flag.

use std::collections::BTreeSet;

use super::rewrite::{grouped, one_line};
use super::{Effect, Mutation, Site};
use crate::lexer::TokenKind;
use crate::symbol::precedence;
use crate::text::Text;
use crate::tree::{Kind, Node, NodeId, Place, Role, Tree};
use crate::types::Type;
use sievert_model::failure::Failure;
use sievert_model::mutant::{self, Edit};
use sievert_model::source::{BYTE_ORDER_MARK, Span};

/// Counts the activations of the mutant's call that are under way in this thread.
pub const FLAG: &str = "sievert_call";

/// The connections that the user chose. An empty list means every connection.
pub struct Connections(Vec<ConnectionPattern>);

/// One `caller:callee` of the list, where `None` stands for any function.
struct ConnectionPattern {
    caller: Option<String>,
    callee: Option<String>,
}

impl Connections {
    pub fn parse(list: &[String]) -> Result<Self, Failure> {
        let patterns = list.iter().map(|entry| ConnectionPattern::parse(entry));
        Ok(Self(patterns.collect::<Result<_, _>>()?))
    }

    /// Whether this connection is chosen. A call through a pointer has no `callee`.
    pub fn has(&self, caller: &str, callee: Option<&str>) -> bool {
        self.0.is_empty() || self.0.iter().any(|pattern| pattern.matches(caller, callee))
    }

    /// Refuses a pattern that no call in `trees` matches.
    pub fn check<'a>(&self, trees: impl Iterator<Item = &'a Tree>) -> Result<(), Failure> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut calls = BTreeSet::new();
        for tree in trees {
            for call in tree.ids().filter(|id| tree[*id].kind == Kind::Call) {
                calls.insert((&*tree.name, callee(tree, call)));
            }
        }
        for pattern in &self.0 {
            if calls.iter().any(|(caller, callee)| pattern.matches(caller, *callee)) {
                continue;
            }
            let name = connection_name(pattern.caller.as_deref(), pattern.callee.as_deref());
            let valid_names: Vec<String> =
                calls.iter().map(|(caller, callee)| connection_name(Some(caller), *callee)).collect();
            return Err(Failure::unknown("connection", &name, valid_names.iter().map(String::as_str)));
        }
        Ok(())
    }
}

impl ConnectionPattern {
    fn parse(entry: &str) -> Result<Self, Failure> {
        let function = |name: &str| (name != "*").then(|| name.to_owned());
        let names: Vec<&str> = entry.split(':').map(str::trim).collect();
        match names[..] {
            [caller, callee] if !caller.is_empty() && !callee.is_empty() => {
                Ok(Self { caller: function(caller), callee: function(callee) })
            }
            _ => Err(Failure::usage(format!("`{entry}` does not name a caller and a callee"))
                .help("write it as in --connection main:parse, with * for any function")),
        }
    }

    fn matches(&self, caller: &str, callee: Option<&str>) -> bool {
        let caller_matches = self.caller.as_deref().is_none_or(|wanted| wanted == caller);
        let callee_matches = self.callee.is_none() || self.callee.as_deref() == callee;
        caller_matches && callee_matches
    }
}

fn connection_name(caller: Option<&str>, callee: Option<&str>) -> String {
    format!("{}:{}", caller.unwrap_or("*"), callee.unwrap_or("*"))
}

/// The function that `id` calls by name.
pub fn callee(tree: &Tree, id: NodeId) -> Option<&str> {
    if tree[id].kind != Kind::Call {
        return None;
    }
    let called = tree.inside_parentheses(*tree[id].children.first()?);
    match &tree[called].kind {
        Kind::FunctionName(name) => Some(name),
        _ => None,
    }
}

/// Declares the flag without adding a line: at the very top, unless a directive needs that line to itself.
pub fn declaration(text: &Text) -> Edit {
    let top = if text.source.text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u32 } else { 0 };
    let offset = match text.after(top) {
        Some(first_code) if first_line_has_directive(text, top) => first_code.span.start,
        _ => top,
    };
    Edit::new(Span::at(offset), format!("static __thread volatile int {FLAG}; "))
}

/// A line end inside a comment does not end the line, so only the gaps between tokens count.
fn first_line_has_directive(text: &Text, top: u32) -> bool {
    let mut previous_end = top;
    for token in &text.tokens {
        let gap = text.slice(Span::new(previous_end, token.span.start));
        if gap.contains(&b'\n') {
            return false;
        }
        if token.kind == TokenKind::Directive {
            return true;
        }
        previous_end = token.span.end;
    }
    false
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
///
/// `settled` is the node at which the mutation's change of type ends, as [`super::typing::settle`] finds it.
pub fn guarded(site: Site, mutation: &Mutation, settled: NodeId) -> Option<Mutation> {
    let mut outwards = site.tree.upwards(site.id).map(|id| site.at(id));
    let choice = outwards.find(|outer| ends_change_of_type(*outer, settled) && can_become_choice(*outer))?;
    let mutated = mutant::apply(&site.text.source.text, choice.node().span, mutation.edit.as_ref());
    let mutated = one_line(&mutated)?;
    let text = if choice.node().role == Role::Statement {
        choice_of_statements(choice, &mutated)?
    } else {
        choice_of_expressions(choice, &mutated, site, mutation)?
    };
    Some(choice.becomes(Some(text), Effect::Opaque))
}

fn ends_change_of_type(site: Site, settled: NodeId) -> bool {
    // A change of type can run into a `switch` or an array's bound, where a cast ends it.
    let is_selector_or_bound =
        site.node().parent == Some(settled) && matches!(site.tree[settled].kind, Kind::Switch | Kind::Declarator(_));
    site.tree.encloses(site.id, settled) || is_selector_or_bound
}

/// Whether an `if` or a `?:` can stand for the node.
fn can_become_choice(site: Site) -> bool {
    let node = site.node();
    let is_expression = node.is_value()
        && node.kind != Kind::InitialiserList
        && (node.role == Role::Discarded || node.ty != Type::Void);
    // A macro may use its argument in several ways, so the choice goes around the whole invocation.
    node.place == Place::Exact && (is_expression || site.is_statement())
}

/// `None` if the statement holds a label, which C does not allow to be repeated.
fn choice_of_statements(choice: Site, mutated: &[u8]) -> Option<Vec<u8>> {
    let tree = choice.tree;
    let is_label = |id| matches!(tree[id].kind, Kind::Label(_)) || tree.is_entry(choice.id, id);
    if tree.subtree(choice.id).any(is_label) {
        return None;
    }
    let test = format!("{{ if ({FLAG}) {{ ");
    Some([test.as_bytes(), mutated, b" } else ", choice.written()?, b" }"].concat())
}

/// `mutated` is the text of `choice` after `mutation`, which changes `site`.
fn choice_of_expressions(choice: Site, mutated: &[u8], site: Site, mutation: &Mutation) -> Option<Vec<u8>> {
    let node = choice.node();
    let conversion = if keeps_type(site, mutation) { String::new() } else { conversion_of_arms(node) };
    let needs = if conversion.is_empty() { precedence::CONDITIONAL } else { precedence::PREFIX };
    let arm = |text: &[u8], has| [conversion.as_bytes(), &grouped(text.trim_ascii(), has, needs)].concat();

    // The mutated text was fitted to where the node stood, and may bind more loosely than the node.
    let loosest = if choice.id == site.id { node.precedence().min(precedence::SUM) } else { node.precedence() };
    let mutated_arm = arm(mutated, loosest);
    let original_arm = arm(choice.written()?, node.precedence());
    Some([b"(", FLAG.as_bytes(), b" ? ", &mutated_arm, b" : ", &original_arm, b")"].concat())
}

fn keeps_type(site: Site, mutation: &Mutation) -> bool {
    site.node().place == Place::Exact
        && mutation.ty.as_ref().is_none_or(|ty| ty.promoted() == site.tree.operand_type(site.id).promoted())
}

/// C converts the arms of `?:` to a common type, which could change their values. This prefix first gives each arm
/// the type that the node's parent uses.
fn conversion_of_arms(node: &Node) -> String {
    match node.role {
        Role::Tested => "!!".to_owned(),
        Role::Discarded => "(void) ".to_owned(),
        _ => node.used_as.spelling().map(|name| format!("({name}) ")).unwrap_or_default(),
    }
}
