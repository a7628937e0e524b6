//! The table of operators. Names follow Proteum's.

use super::{Mutation, Site, binary, increment, literal, negation, statement};
use crate::c::symbol::Family::{self, Arithmetic, Bitwise, Equals, Logical, Relational, Shift};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Statement,
    Operator,
    Constant,
}

#[derive(Clone, Copy)]
enum Rule {
    Binary(Family, Family),
    Other(&'static str, fn(Site, &mut Vec<Mutation>)),
}

pub struct Operator {
    pub name: &'static str,
    pub class: Class,
    /// Some code, and one mutant of it.
    pub example: (&'static str, &'static str),
    rule: Rule,
}

const fn binary(name: &'static str, from: Family, to: Family, old: &'static str, new: &'static str) -> Operator {
    Operator { name, class: Class::Operator, example: (old, new), rule: Rule::Binary(from, to) }
}

const fn other(
    name: &'static str,
    class: Class,
    summary: &'static str,
    example: (&'static str, &'static str),
    mutate: fn(Site, &mut Vec<Mutation>),
) -> Operator {
    Operator { name, class, example, rule: Rule::Other(summary, mutate) }
}

#[rustfmt::skip]
pub static OPERATORS: &[Operator] = &[
    other("CTWD", Class::Constant, "literal off by one", ("8", "9"), literal::off_by_one),
    binary("OAAA", Arithmetic, Arithmetic, "a += b", "a -= b"),
    binary("OAAN", Arithmetic, Arithmetic, "a + b", "a - b"),
    binary("OABA", Arithmetic, Bitwise, "a += b", "a &= b"),
    binary("OABN", Arithmetic, Bitwise, "a + b", "a & b"),
    binary("OAEA", Arithmetic, Equals, "a += b", "a = b"),
    binary("OALN", Arithmetic, Logical, "a + b", "a && b"),
    binary("OARN", Arithmetic, Relational, "a + b", "a < b"),
    binary("OASA", Arithmetic, Shift, "a += b", "a <<= b"),
    binary("OASN", Arithmetic, Shift, "a + b", "a << b"),
    binary("OBAA", Bitwise, Arithmetic, "a &= b", "a += b"),
    binary("OBAN", Bitwise, Arithmetic, "a & b", "a + b"),
    binary("OBBA", Bitwise, Bitwise, "a &= b", "a |= b"),
    binary("OBBN", Bitwise, Bitwise, "a & b", "a | b"),
    binary("OBEA", Bitwise, Equals, "a &= b", "a = b"),
    binary("OBLN", Bitwise, Logical, "a & b", "a && b"),
    binary("OBRN", Bitwise, Relational, "a & b", "a < b"),
    binary("OBSA", Bitwise, Shift, "a &= b", "a <<= b"),
    binary("OBSN", Bitwise, Shift, "a & b", "a << b"),
    binary("OEAA", Equals, Arithmetic, "a = b", "a += b"),
    binary("OEBA", Equals, Bitwise, "a = b", "a &= b"),
    binary("OESA", Equals, Shift, "a = b", "a <<= b"),
    binary("OLAN", Logical, Arithmetic, "a && b", "a + b"),
    binary("OLBN", Logical, Bitwise, "a && b", "a & b"),
    binary("OLLN", Logical, Logical, "a && b", "a || b"),
    binary("OLRN", Logical, Relational, "a && b", "a < b"),
    binary("OLSN", Logical, Shift, "a && b", "a << b"),
    binary("ORAN", Relational, Arithmetic, "a < b", "a + b"),
    binary("ORBN", Relational, Bitwise, "a < b", "a & b"),
    binary("ORLN", Relational, Logical, "a < b", "a && b"),
    binary("ORRN", Relational, Relational, "a < b", "a > b"),
    binary("ORSN", Relational, Shift, "a < b", "a << b"),
    binary("OSAA", Shift, Arithmetic, "a <<= b", "a += b"),
    binary("OSAN", Shift, Arithmetic, "a << b", "a + b"),
    binary("OSBA", Shift, Bitwise, "a <<= b", "a &= b"),
    binary("OSBN", Shift, Bitwise, "a << b", "a & b"),
    binary("OSEA", Shift, Equals, "a <<= b", "a = b"),
    binary("OSLN", Shift, Logical, "a << b", "a && b"),
    binary("OSRN", Shift, Relational, "a << b", "a < b"),
    binary("OSSA", Shift, Shift, "a <<= b", "a >>= b"),
    binary("OSSN", Shift, Shift, "a << b", "a >> b"),
    other("OCNG", Class::Operator, "negate a condition", ("a < b", "!(a < b)"), negation::negate_condition),
    other("Oido", Class::Operator, "increment for decrement, prefix for postfix", ("a++", "a--"), increment::replace),
    other("SSDL", Class::Statement, "delete a statement", ("a = b;", ";"), statement::delete),
];

impl Class {
    pub fn name(self) -> &'static str {
        ["statement", "operator", "constant"][self as usize]
    }
}

impl Operator {
    pub fn mutate(&self, site: Site, out: &mut Vec<Mutation>) {
        match self.rule {
            Rule::Binary(from, to) => binary::replace(site, from, to, self.name.ends_with('A'), out),
            Rule::Other(_, mutate) => mutate(site, out),
        }
    }

    pub fn summary(&self) -> String {
        let kind = if self.name.ends_with('A') { "assignment" } else { "operator" };
        let family = |family| if family == Equals { "plain".to_owned() } else { format!("{family:?}").to_lowercase() };
        match self.rule {
            Rule::Binary(from, to) if from == to => format!("{} {kind} to another", family(from)),
            Rule::Binary(from, to) => format!("{} {kind} to {}", family(from), family(to)),
            Rule::Other(summary, _) => summary.to_owned(),
        }
    }
}
