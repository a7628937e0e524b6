//! Operators that replace a whole statement.

use super::pools::Point;
use super::rewrite::remains;
use super::{Effect, Mutation, Site};
use crate::c::tree::{Kind, Place, Role};
use crate::c::types::Type;
use crate::model::source::Span;

impl Site<'_> {
    /// Whether it is a statement that can be replaced: not a declaration, a label, or the braces of a `switch`.
    pub fn is_statement(self) -> bool {
        let is_switch_body = self.parent().is_some_and(|parent| parent.node().kind == Kind::Switch);
        match self.node().kind {
            _ if self.node().role != Role::Statement => false,
            Kind::Declaration | Kind::Case | Kind::Label(_) | Kind::OtherStatement => false,
            Kind::Block => !is_switch_body,
            _ => true,
        }
    }

    /// `statement` in place of this one. Its labels stay, as empty statements, so that jumps to them still compile.
    pub fn replaced_by(self, statement: &[u8]) -> Option<Vec<u8>> {
        let span = self.span()?;
        // In a macro's argument, a statement's text may be a mere expression.
        if self.node().place == Place::Argument
            && !self.text.slice(span).ends_with(b";")
            && self.node().kind != Kind::Block
        {
            return None;
        }
        let mut labels = Vec::new();
        for id in self.tree.subtree(self.id).filter(|id| self.tree.is_entry(self.id, *id)) {
            labels.extend([&b" "[..], &self.at(id).label()?, b";"].concat());
        }
        let rest = remains(self.text, span);
        Some(match (self.node().kind == Kind::Block || !labels.is_empty(), statement) {
            (false, _) => [statement, &rest].concat(),
            (true, b";") => [b"{", &labels[..], &rest, b"}"].concat(),
            (true, _) => [b"{ ", statement, &labels, &rest, b" }"].concat(),
        })
    }

    /// A label up to its colon, on one line.
    fn label(self) -> Option<Vec<u8>> {
        if let Kind::Label(name) = &self.node().kind {
            return Some(format!("{name}:").into_bytes());
        }
        let (span, statement) = (self.span()?, self.tree[*self.node().children.last()?].span);
        let tokens = self.text.code(Span::new(span.start, statement.start.max(span.start)));
        let words: Vec<&[u8]> = tokens.iter().map(|token| self.text.slice(token.span)).collect();
        (words.last() == Some(&&b":"[..])).then(|| words.join(&b' '))
    }
}

/// SSDL: an empty statement in place of each statement.
pub fn delete(site: Site, out: &mut Vec<Mutation>) {
    let is_empty =
        site.node().kind == Kind::Empty || site.node().kind == Kind::Block && site.node().children.is_empty();
    if site.is_statement() && !is_empty {
        out.push(site.becomes(site.replaced_by(b";"), Effect::Opaque));
    }
}

/// SRSR: each different `return` of the function in place of each statement.
pub fn return_instead(site: Site, out: &mut Vec<Mutation>) {
    if !site.is_statement() {
        return;
    }
    let returns = &site.pools.returns;
    // A function that has a value needs one, in C as it now is.
    let fallback: Option<&[u8]> = match &site.tree.returns {
        _ if !returns.is_empty() => None,
        Type::Void => Some(b"return;"),
        ty => ty.is_scalar().then_some(b"return 0;"),
    };
    let usable = returns.iter().filter(|other| {
        !other.nodes.contains(&site.id) && other.nodes.iter().any(|id| site.at(*id).can_move(Point::before(site.id)))
    });
    for text in usable.map(|other| &other.text[..]).chain(fallback) {
        out.push(site.becomes(site.replaced_by(text), Effect::Opaque));
    }
}
