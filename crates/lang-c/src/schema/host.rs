//! A mutant's *host* is the expression or statement that the schema repeats with the mutant's edit applied.
//!
//! The copy is the very text that a rebuild would compile, so the schema needs no model of what an operator means.

use std::cmp::Reverse;

use sievert_model::digest::{Digest, Digestible};
use sievert_model::source::Span;

/// How the host's surroundings use it. Of two hosts with one span, the lesser form goes outside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    /// A function's body, with the labels that each copy must declare as its own.
    Body(Vec<String>),
    /// Likewise for any other statement.
    Statement(Vec<String>),
    /// An expression with its semicolon. Only the expression is wrapped: a new block would end the life of its
    /// compound literals.
    ExpressionStatement,
    Discarded,
    Tested,
    /// A value of the type so spelt.
    Value(&'static str),
    /// An expression of C++ whose copies all have its own type and value category. `?:` keeps both.
    Unconverted,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host {
    start: u32,
    /// It is reversed, so that a host sorts before those inside it.
    end: Reverse<u32>,
    /// Of two hosts with one span, the one without it goes outside.
    pub shared: Option<SharedOperand>,
    pub form: Form,
    /// The value of `__LINE__` at its start.
    pub line: u32,
    pub is_in_constexpr: bool,
}

/// The long left operand of a host, which is computed once into a variable instead of being repeated in every copy.
/// Otherwise the schema of `a + b + c + …` would grow with the square of its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SharedOperand {
    /// It starts where the host does.
    pub end: u32,
    /// The value of `__LINE__` at its end.
    pub line: u32,
}

impl Host {
    pub(super) fn new(span: Span, form: Form, line: u32) -> Self {
        Self { start: span.start, end: Reverse(span.end), shared: None, form, line, is_in_constexpr: false }
    }

    pub(super) fn sharing(self, shared: Option<SharedOperand>) -> Self {
        Self { shared, ..self }
    }

    pub fn span(&self) -> Span {
        Span::new(self.start, self.end.0)
    }

    /// The part of it that each copy repeats.
    pub fn repeated(&self) -> Span {
        Span::new(self.shared.map_or(self.start, |shared| shared.end), self.end.0)
    }
}

/// Where a mutant goes in the schema.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    pub host: Host,
    /// A part of the host that is not always evaluated, and outside which the mutant changes nothing.
    pub reach: Option<Host>,
    /// The mutant's copy has no side effects and cannot trap, so any run can compute it beside its own.
    pub can_follow: bool,
    /// The host of the mutant's first support edit, which is switched on with it. Any other support edit inserts a
    /// declaration at the top of the file.
    pub companion: Option<Host>,
    /// The mutant has the original's tokens, or gives a constant expression its old value.
    pub keeps_value: bool,
}

impl Placement {
    /// The hosts that need a site for this mutant's sake.
    pub(super) fn hosts(&self) -> impl Iterator<Item = &Host> {
        std::iter::once(&self.host).chain(&self.reach).chain(&self.companion)
    }
}

impl Digestible for Placement {
    fn feed(&self, digest: &mut Digest) {
        let Self { host, reach, can_follow, companion, keeps_value } = self;
        (host, reach, can_follow, companion, keeps_value).feed(digest);
    }
}

impl Digestible for Host {
    fn feed(&self, digest: &mut Digest) {
        let span = self.span();
        (span.start, span.end, self.line, self.shared.map(|shared| (shared.end, shared.line))).feed(digest);
        match &self.form {
            Form::Body(labels) => ("body", labels).feed(digest),
            Form::Statement(labels) => ("statement", labels).feed(digest),
            Form::ExpressionStatement => "expression statement".feed(digest),
            Form::Discarded => "discarded".feed(digest),
            Form::Tested => "tested".feed(digest),
            Form::Value(kind) => ("value", kind).feed(digest),
            Form::Unconverted => "unconverted".feed(digest),
        }
    }
}
