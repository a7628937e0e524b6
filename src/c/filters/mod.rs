//! Named filters, each of which drops the mutants of the `default` set that are not worth reading for one reason.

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

pub struct Filter {
    pub name: &'static str,
    pub drops: fn(Candidate) -> bool,
}

/// A mutant is counted under the first filter that drops it.
pub static FILTERS: [Filter; 6] = [
    Filter { name: "assertion", drops: arid::is_assertion },
    Filter { name: "logging", drops: arid::is_logging },
    Filter { name: "compound", drops: redundant::deletes_compound_statement },
    Filter { name: "subsumed", drops: redundant::is_subsumed },
    Filter { name: "no-effect", drops: redundant::has_no_effect },
    Filter { name: "undefined", drops: undefined::is_undefined },
];

impl Candidate<'_> {
    fn is(self, operator: &str) -> bool {
        self.operator.name == operator
    }

    /// The binary operator that the mutation puts in.
    fn new_operator(self) -> Option<&'static str> {
        self.mutation.symbol.map(|binary| binary.text)
    }
}
