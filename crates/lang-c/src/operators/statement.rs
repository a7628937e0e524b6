//! Operators that replace a whole statement.

use super::pools::ScopePoint;
use super::rewrite::remains;
use super::{Effect, Mutation, Site};
use crate::tree::{Kind, Place, Role};
use crate::types::Type;
use sievert_model::source::Span;

impl Site<'_> {
    /// Whether it is a statement that can be replaced: not a declaration, a label, or the braces of a `switch`.
    pub fn is_statement(self) -> bool {
        if self.node().role != Role::Statement {
            return false;
        }
        match self.node().kind {
            Kind::Declaration | Kind::Case | Kind::Label(_) | Kind::OtherStatement => false,
            Kind::Block => self.parent().is_none_or(|parent| parent.node().kind != Kind::Switch),
            _ => true,
        }
    }

    /// `statement` in place of this one. Its labels stay, as empty statements, so that jumps to them still compile.
    pub fn replaced_by(self, statement: &[u8]) -> Option<Vec<u8>> {
        let span = self.span()?;
        let is_block = self.node().kind == Kind::Block;
        // In a macro's argument, a statement's text may be a mere expression.
        if self.node().place == Place::Argument && !is_block && !self.text.slice(span).ends_with(b";") {
            return None;
        }
        let labels = self.entry_labels()?;
        let kept_lines = remains(self.text, span);
        let needs_braces = is_block || !labels.is_empty();
        if !needs_braces {
            return Some([statement, &kept_lines].concat());
        }
        if statement == b";" {
            return Some([b"{", &labels[..], &kept_lines, b"}"].concat());
        }
        Some([b"{ ", statement, &labels, &kept_lines, b" }"].concat())
    }

    /// The labels by which control can enter this statement from outside, each on an empty statement.
    fn entry_labels(self) -> Option<Vec<u8>> {
        let mut labels = Vec::new();
        for id in self.tree.subtree(self.id).filter(|id| self.tree.is_entry(self.id, *id)) {
            labels.push(b' ');
            labels.extend(self.at(id).label()?);
            labels.push(b';');
        }
        Some(labels)
    }

    /// A label up to its colon, on one line. `None` if a macro supplies the colon of a `case`.
    fn label(self) -> Option<Vec<u8>> {
        if let Kind::Label(name) = &self.node().kind {
            return Some(format!("{name}:").into_bytes());
        }
        let start = self.span()?.start;
        let statement = &self.tree[*self.node().children.last()?];
        let tokens = self.text.code(Span::new(start, statement.span.start.max(start)));
        let words: Vec<&[u8]> = tokens.iter().map(|token| self.text.slice(token.span)).collect();
        if *words.last()? != b":" {
            return None;
        }
        Some(words.join(&b' '))
    }
}

/// SSDL: replaces each statement by an empty one.
pub fn delete(site: Site, out: &mut Vec<Mutation>) {
    let node = site.node();
    let is_empty = node.kind == Kind::Empty || (node.kind == Kind::Block && node.children.is_empty());
    if site.is_statement() && !is_empty {
        out.push(site.becomes(site.replaced_by(b";"), Effect::Opaque));
    }
}

/// SRSR: replaces each statement by each different `return` of the function.
pub fn return_instead(site: Site, out: &mut Vec<Mutation>) {
    if !site.is_statement() {
        return;
    }
    let here = ScopePoint::before(site.id);
    for spelling in &site.pools.returns {
        let is_itself = spelling.nodes.contains(&site.id);
        if !is_itself && spelling.nodes.iter().any(|id| site.at(*id).can_move(here)) {
            out.push(site.becomes(site.replaced_by(&spelling.text), Effect::Opaque));
        }
    }
    if site.pools.returns.is_empty()
        && let Some(text) = plainest_return(&site.tree.returns)
    {
        out.push(site.becomes(site.replaced_by(text), Effect::Opaque));
    }
}

/// A `return` for a function that has none of its own. Since C99 it needs a value unless the function is `void`.
fn plainest_return(return_type: &Type) -> Option<&'static [u8]> {
    match return_type {
        Type::Void => Some(b"return;"),
        ty if ty.is_scalar() => Some(b"return 0;"),
        _ => None,
    }
}
