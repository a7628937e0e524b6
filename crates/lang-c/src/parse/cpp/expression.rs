//! Sees an expression as it is written, through the nodes that the compiler adds.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use clang_sys::*;

use super::subtree;
use crate::parse::clang::Cursor;
use crate::parse::convert::{unary, without_implicit_casts};
use crate::symbol::{Binary, Family, Unary};
use crate::tree::Kind;

/// An expression without the implicit nodes around it.
pub struct Written<'u> {
    pub cursor: Cursor<'u>,
    pub children: Vec<Cursor<'u>>,
    /// The same with its standard conversions, but without those that call a function.
    pub converted: Cursor<'u>,
    /// A constructor or a conversion function is called on it.
    pub is_passed_on: bool,
}

impl<'u> Written<'u> {
    pub fn of(outer: Cursor<'u>) -> Self {
        let (cursor, children) = without_implicit_casts(outer);
        if is_implicit_call(cursor, &children) {
            return Self { is_passed_on: true, ..Self::of(children[0]) };
        }
        Self { cursor, children, converted: outer, is_passed_on: false }
    }
}

/// Whether it is a constructor or a conversion function that the compiler calls on the first of its `children`.
fn is_implicit_call(cursor: Cursor, children: &[Cursor]) -> bool {
    let Some(inner) = children.first().filter(|first| first.is_expression()) else { return false };
    match cursor.kind() {
        CXCursor_MemberRefExpr => inner.has_extent_of(cursor),
        CXCursor_CallExpr if inner.has_extent_of(cursor) => !is_suffix(cursor),
        // Before C++17, a converted value is also copied. That copy starts at the `return` or at the variable's name,
        // and libclang names no constructor for it. A construction that is written ends with a bracket of its own.
        CXCursor_CallExpr => children.len() == 1 && inner.has_end_of(cursor) && cursor.referenced().is_none(),
        _ => false,
    }
}

/// Whether it is the call that a literal such as `10ms` stands for.
pub fn is_suffix(call: Cursor) -> bool {
    call.kind() == CXCursor_CallExpr && call.name().starts_with("operator\"\"")
}

/// What an operator does.
#[derive(Clone, Copy)]
pub enum Meaning<'u> {
    BuiltIn,
    Overloaded(Cursor<'u>),
    /// C++20 has made it from `==` or `<=>`.
    Rewritten,
    /// It depends on a template's parameters.
    Unknown,
}

/// An operator with its operands, whether libclang shows it as one or as a call.
pub struct Operation<'u> {
    pub kind: Kind,
    /// In source order.
    pub operands: Vec<Cursor<'u>>,
    pub meaning: Meaning<'u>,
}

impl<'u> Operation<'u> {
    pub fn of(cursor: Cursor<'u>, children: &[Cursor<'u>]) -> Option<Self> {
        let kind = match cursor.kind() {
            // The last is an operator that C++20 has rewritten.
            CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator | CXCursor_UnexposedExpr => {
                Kind::Binary(Binary::written(&cursor.binary_operator()?)?)
            }
            CXCursor_UnaryOperator => Kind::Unary(unary(cursor.unary_operator())?),
            CXCursor_CallExpr => return Self::of_call(cursor, children),
            _ => return None,
        };
        if let (Kind::Binary(_), [rewritten]) = (&kind, children) {
            return Some(Self { kind, operands: operands_of_rewritten(*rewritten)?, meaning: Meaning::Rewritten });
        }
        let meaning = if cursor.ty().is_dependent() { Meaning::Unknown } else { Meaning::BuiltIn };
        Some(Self { kind, operands: children.to_vec(), meaning })
    }

    /// libclang lists the first operand of an overloaded operator before the callee.
    fn of_call(call: Cursor<'u>, children: &[Cursor<'u>]) -> Option<Self> {
        let [first, callee, others @ ..] = children else { return None };
        let is_name = without_implicit_casts(*callee).0.kind() == CXCursor_DeclRefExpr;
        if !is_name
            || !call.parameters().next()?.has_extent_of(*first)
            || call.referenced().is_some_and(Cursor::is_constructor)
        {
            return None;
        }
        let name = name_of(*callee);
        let symbol = name.strip_prefix("operator")?;
        let function = call.referenced().filter(|function| super::is_function(*function));
        let meaning = function.filter(|_| !call.ty().is_dependent()).map_or(Meaning::Unknown, Meaning::Overloaded);
        let mut operands = [&[*first], others].concat();
        let kind = match (symbol, others.len()) {
            ("()", _) => Kind::Call,
            ("[]", _) => Kind::Index,
            ("++" | "--", marks) => {
                // A postfix step has a second operand, which nobody has written.
                operands.truncate(1);
                Kind::Unary(Unary::Step { up: symbol == "++", postfix: marks > 0 })
            }
            (_, 0) => Unary::written(symbol).map_or(Kind::OtherExpression, Kind::Unary),
            _ => Binary::written(symbol).map_or(Kind::OtherExpression, Kind::Binary),
        };
        // An overloaded `&&` evaluates both operands, and so is nothing like the built-in one.
        let is_logical = matches!(kind, Kind::Binary(binary) if binary.family == Family::Logical);
        let kind = if is_logical && matches!(meaning, Meaning::Overloaded(_)) { Kind::OtherExpression } else { kind };
        Some(Self { kind, operands, meaning })
    }
}

/// The name in a callee, even if it stands for several functions so far.
pub fn name_of(callee: Cursor) -> String {
    let (named, children) = without_implicit_casts(callee);
    let overloads = children.into_iter().find(|child| child.kind() == CXCursor_OverloadedDeclRef);
    overloads.unwrap_or(named).name()
}

/// `a < b` may stand for `(a <=> b) < 0` or for `0 < (b <=> a)`, and `a != b` for `!(b == a)`.
fn operands_of_rewritten(rewritten: Cursor) -> Option<Vec<Cursor>> {
    let compares =
        |call: &Cursor| call.kind() == CXCursor_CallExpr && matches!(&*call.name(), "operator==" | "operator<=>");
    let mut operands: Vec<Cursor> = subtree(rewritten).find(compares)?.parameters().collect();
    operands.sort_by_key(|operand| operand.span().start);
    Some(operands)
}
