//! Named filters, each of which drops the mutants of the `default` set that are not worth reading for one reason.
//!
//! They tell mutants apart by operator: SSDL deletes a statement, ORRN replaces a comparison, and CTWD makes a literal
//! off by one.

mod arid;
pub mod comments;
mod redundant;
mod undefined;

use super::operators::{Mutation, Operator, Site};

/// A mutation at its node, with the operator that made it.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub site: Site<'a>,
    pub operator: &'a Operator,
    pub mutation: &'a Mutation,
}

pub struct MutantFilter {
    /// Reports count the dropped mutants under this name.
    pub name: &'static str,
    pub drops: fn(Candidate) -> bool,
}

/// A mutant is counted under the first filter that drops it.
pub static FILTERS: [MutantFilter; 7] = [
    MutantFilter { name: "assertion", drops: arid::is_assertion },
    MutantFilter { name: "logging", drops: arid::is_logging },
    MutantFilter { name: "capacity", drops: arid::is_about_capacity },
    MutantFilter { name: "compound", drops: redundant::deletes_compound_statement },
    MutantFilter { name: "subsumed", drops: redundant::is_subsumed },
    MutantFilter { name: "no-effect", drops: redundant::has_no_effect },
    MutantFilter { name: "undefined", drops: undefined::is_undefined },
];

impl Candidate<'_> {
    fn is_by(self, operator: &str) -> bool {
        self.operator.name == operator
    }

    /// The binary operator that the mutation puts in.
    fn new_operator(self) -> Option<&'static str> {
        self.mutation.symbol.map(|binary| binary.text)
    }
}
