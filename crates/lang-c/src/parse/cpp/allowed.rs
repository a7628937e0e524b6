//! Works out which changes compile at one node whose types are all known.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use clang_sys::*;

use super::expression::{Meaning, Operation, Written};
use super::siblings::{Likeness, Siblings};
use crate::cpp::{Allowed, counterpart_of};
use crate::parse::clang::{ClangType, Cursor};
use crate::parse::convert::without_implicit_casts;
use crate::parse::types::Types;
use crate::symbol::{BINARY, Binary, Family, Unary};
use crate::tree::Kind;
use crate::types::{Integer, Type};

pub struct Judge<'u> {
    pub types: Types,
    siblings: Siblings<'u>,
    /// That of the unit's standard.
    pub year: u32,
}

impl<'u> Judge<'u> {
    pub fn new(year: u32) -> Self {
        Self { types: Types::of_cpp(), siblings: Siblings::default(), year }
    }

    /// `None` if it is no operation that is mutated, or if its meaning is not known yet.
    pub fn operation(&mut self, written: &Written<'u>, operation: &Operation<'u>) -> Option<Allowed> {
        Some(match (&operation.kind, operation.meaning) {
            (_, Meaning::Unknown) => return None,
            (Kind::Binary(old), Meaning::BuiltIn) => self.built_in(*old, &operation.operands),
            (Kind::Binary(old), Meaning::Overloaded(function)) => self.overloaded(*old, function),
            (Kind::Binary(old), Meaning::Rewritten) => Allowed::operators(peers_of(*old)),
            (Kind::Unary(Unary::Step { postfix, .. }), Meaning::BuiltIn) => {
                // A prefix step gives the object itself, which only a conversion shows not to be needed.
                let needs_only_value = *postfix || written.converted.kind() != written.cursor.kind();
                Allowed::REVERSED_STEP | Allowed::STEP_ON_OTHER_SIDE.only_if(needs_only_value)
            }
            (Kind::Unary(Unary::Step { up, .. }), Meaning::Overloaded(function)) => {
                let reverse = if *up { "operator--" } else { "operator++" };
                Allowed::REVERSED_STEP.only_if(self.siblings.has(function, reverse, Likeness::ParametersAndResult))
            }
            (Kind::Unary(Unary::Minus), Meaning::BuiltIn) => Allowed::PLUS_SIGN,
            (Kind::Unary(Unary::Minus), _) => Allowed::NOTHING,
            _ => return None,
        })
    }

    /// A replacement must give the same type, or another overload could be chosen around it.
    fn built_in(&mut self, old: Binary, operands: &[Cursor]) -> Allowed {
        let [left, right] = operands else { return Allowed::NOTHING };
        let left_type = self.types.get(left.ty());
        let right_type = self.types.get(right.ty());
        if old.family == Family::Relational {
            let is_number =
                |operand: &Cursor| !matches!(Written::of(*operand).cursor.ty().kind(), CXType_Enum | CXType_Bool);
            let are_numbers = left_type.is_arithmetic() && is_number(left) && is_number(right);
            // What is only tested for equality may have no order, or none that means anything.
            let has_order = are_numbers || !old.tests_equality();
            let comparisons = BINARY.into_iter().filter(|new| new.family == Family::Relational);
            return Allowed::operators(comparisons.filter(|new| has_order || new.tests_equality()));
        }
        let Some(result) = old.result(&left_type, &right_type) else { return Allowed::NOTHING };
        Allowed::operators(
            BINARY.into_iter().filter(|new| new.result(&left_type, &right_type).as_ref() == Some(&result)),
        )
    }

    fn overloaded(&mut self, old: Binary, function: Cursor<'u>) -> Allowed {
        let mut exists =
            |new: &Binary, likeness| self.siblings.has(function, &format!("operator{}", new.text), likeness);
        match old.family {
            // Since C++20, `==` brings `!=` with it.
            Family::Relational
                if old.text == "==" && self.year >= 2020 && function.result_type().kind() == CXType_Bool =>
            {
                Allowed::operators(peers_of(old))
            }
            Family::Relational => Allowed::operators(peers_of(old).filter(|new| exists(new, Likeness::Parameters))),
            Family::Arithmetic | Family::Bitwise => {
                let is_candidate =
                    |new: &Binary| new.assigns() == old.assigns() && [old.family, Family::Equals].contains(&new.family);
                let candidates = BINARY.into_iter().filter(is_candidate);
                Allowed::operators(candidates.filter(|new| exists(new, Likeness::ParametersAndResult)))
            }
            _ => Allowed::NOTHING,
        }
    }

    /// For a literal that is converted to `ty`.
    pub fn literal(&mut self, ty: ClangType) -> Allowed {
        match self.types.get(ty) {
            Type::Integer(Integer { signed: false, .. }) => Allowed::OTHER_NUMBER,
            Type::Integer(_) | Type::Floating(_) => Allowed::OTHER_NUMBER | Allowed::NEGATIVE_NUMBER,
            _ => Allowed::NOTHING,
        }
    }

    /// `None` unless it calls one of a standard pair.
    pub fn call(&mut self, call: Cursor<'u>, children: &[Cursor]) -> Option<Allowed> {
        let counterpart = counterpart_of(&call.name())?;
        let function =
            call.referenced().filter(|function| super::is_function(*function) && !call.ty().is_dependent())?;
        // The two searches hand their arguments to a comparator in opposite orders.
        let has_comparator = counterpart.ends_with("_bound") && call.parameters().count() > 3;
        let is_named =
            children.first().is_some_and(|callee| without_implicit_casts(*callee).0.kind() != CXCursor_ParenExpr);
        let exists = function.is_in_system_header()
            && is_named
            && !has_comparator
            && self.siblings.has(function, counterpart, Likeness::ParametersAndResult);
        Some(Allowed::COUNTERPART.only_if(exists))
    }
}

/// The comparisons that a class is likely to support if it supports `comparison`. A template may declare all six, and
/// still compile only those that its arguments have.
fn peers_of(comparison: Binary) -> impl Iterator<Item = Binary> {
    let is_peer = move |other: &Binary| other.family == Family::Relational && other.precedence == comparison.precedence;
    BINARY.into_iter().filter(is_peer)
}
