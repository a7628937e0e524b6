//! What an operator is: a row of the table in `catalogue.rs`, and the functions that make such rows.

use super::{Mutation, Site, binary};
use crate::symbol::Family;

/// What an operator changes. Users can choose all the operators of a class by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Statement,
    Operator,
    Variable,
    Constant,
    Interface,
}

/// The family of operators that one comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    /// Proteum's unit operators, which change a function for all its callers.
    Proteum,
    /// The operators that delete part of an expression.
    Deletion,
    /// Proteum's interface operators, which change what passes between a caller and its callee.
    Interface,
    /// Sievert's own, made for the `default` set.
    Sievert,
}

/// Which runs of its function a mutation changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Every run.
    Always,
    /// Every run, but it changes a call, and so belongs to a connection.
    Call,
    /// The runs under one call site: each mutation makes one mutant for each call of the function.
    Callee,
    /// As `Callee`, but the mutation's own text already tests whether that call is under way.
    CalleeTrap,
}

/// Adds the operator's mutations of a site to the list. It is called for every node, and ignores most.
type Mutate = fn(Site, &mut Vec<Mutation>);

/// Some code, and one mutant of it.
type Example = (&'static str, &'static str);

#[derive(Clone, Copy)]
enum Rule {
    /// Replaces a binary operator of one family by each of another.
    Binary {
        from: Family,
        to: Family,
    },
    Function {
        summary: &'static str,
        mutate: Mutate,
    },
}

#[derive(Clone, Copy)]
pub struct Operator {
    pub name: &'static str,
    pub class: Class,
    pub set: Set,
    pub reach: Reach,
    /// Some code, and one mutant of it.
    pub example: Example,
    rule: Rule,
}

/// One of Proteum's operators that replace a binary operator. A name that ends in `A` is for assignments.
pub const fn binary(name: &'static str, from: Family, to: Family, old: &'static str, new: &'static str) -> Operator {
    let rule = Rule::Binary { from, to };
    Operator { name, class: Class::Operator, set: Set::Proteum, reach: Reach::Always, example: (old, new), rule }
}

/// Any other of Proteum's unit operators.
pub const fn unit(
    name: &'static str,
    class: Class,
    summary: &'static str,
    example: Example,
    mutate: Mutate,
) -> Operator {
    extra(name, Set::Proteum, class, summary, example, mutate)
}

/// An operator of any set, whose mutations change every run of their function.
pub const fn extra(
    name: &'static str,
    set: Set,
    class: Class,
    summary: &'static str,
    example: Example,
    mutate: Mutate,
) -> Operator {
    Operator { name, class, set, reach: Reach::Always, example, rule: Rule::Function { summary, mutate } }
}

/// One of Proteum's interface operators.
pub const fn interface(
    name: &'static str,
    reach: Reach,
    summary: &'static str,
    example: Example,
    mutate: Mutate,
) -> Operator {
    Operator { reach, ..extra(name, Set::Interface, Class::Interface, summary, example, mutate) }
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Self::Statement => "statement",
            Self::Operator => "operator",
            Self::Variable => "variable",
            Self::Constant => "constant",
            Self::Interface => "interface",
        }
    }
}

impl Operator {
    pub fn mutate(&self, site: Site, out: &mut Vec<Mutation>) {
        match self.rule {
            Rule::Binary { from, to } if self.is_for_assignments() => binary::replace_assignment(site, from, to, out),
            Rule::Binary { from, to } => binary::replace_operator(site, from, to, out),
            Rule::Function { mutate, .. } => mutate(site, out),
        }
    }

    /// Some operators have two more names, one for each half of their mutants: first those that put in a variable of
    /// the file, then those that put in a local one.
    pub fn halves(&self) -> Option<[&'static str; 2]> {
        match self.name {
            "Varr" => Some(["VGAR", "VLAR"]),
            "Vprr" => Some(["VGPR", "VLPR"]),
            "Vsrr" => Some(["VGSR", "VLSR"]),
            "Vtrr" => Some(["VGTR", "VLTR"]),
            _ => None,
        }
    }

    /// What it does, in a few words.
    pub fn summary(&self) -> String {
        match self.rule {
            Rule::Binary { from, to } => {
                let replaced = if self.is_for_assignments() { "assignment" } else { "operator" };
                let replacement = if from == to { "another" } else { family_name(to) };
                format!("{} {replaced} to {replacement}", family_name(from))
            }
            Rule::Function { summary, .. } => summary.to_owned(),
        }
    }

    /// The name of a binary operator's row ends in `A` for "assignment", or in `N` for "non-assignment".
    fn is_for_assignments(&self) -> bool {
        self.name.ends_with('A')
    }
}

fn family_name(family: Family) -> &'static str {
    match family {
        Family::Arithmetic => "arithmetic",
        Family::Bitwise => "bitwise",
        Family::Shift => "shift",
        Family::Logical => "logical",
        Family::Relational => "relational",
        Family::Equals => "plain",
        Family::Comma => "comma",
    }
}
