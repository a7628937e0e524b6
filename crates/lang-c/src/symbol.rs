//! C's unary and binary operators: how they are written, how they bind and what they accept.

use super::types::{Integer, Rank, Type};

/// How tightly an expression binds; higher is tighter.
pub mod precedence {
    pub const COMMA: u8 = 1;
    pub const ASSIGNMENT: u8 = 2;
    pub const CONDITIONAL: u8 = 3;
    pub const LOGICAL_OR: u8 = 4;
    pub const LOGICAL_AND: u8 = 5;
    pub const BITWISE_OR: u8 = 6;
    pub const BITWISE_XOR: u8 = 7;
    pub const BITWISE_AND: u8 = 8;
    pub const EQUALITY: u8 = 9;
    pub const ORDER: u8 = 10;
    pub const SHIFT: u8 = 11;
    pub const SUM: u8 = 12;
    pub const PRODUCT: u8 = 13;
    pub const PREFIX: u8 = 14;
    pub const POSTFIX: u8 = 15;
}

/// The families that Proteum's operator names are built from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Arithmetic,
    Bitwise,
    Shift,
    Logical,
    Relational,
    /// The plain `=`.
    Equals,
    Comma,
}

/// A binary operator. A compound assignment such as `+=` is in the family of its operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binary {
    pub text: &'static str,
    pub family: Family,
    pub precedence: u8,
}

/// The type of the difference between two pointers, `ptrdiff_t`.
const POINTER_DIFFERENCE: Type = Type::Integer(Integer { rank: Rank::Long, signed: true, bits: 64, plain: false });

const fn row(text: &'static str, family: Family, precedence: u8) -> Binary {
    Binary { text, family, precedence }
}

pub const BINARY: [Binary; 30] = {
    use Family::*;
    use precedence::*;
    [
        row("+", Arithmetic, SUM),
        row("-", Arithmetic, SUM),
        row("*", Arithmetic, PRODUCT),
        row("/", Arithmetic, PRODUCT),
        row("%", Arithmetic, PRODUCT),
        row("<<", Shift, SHIFT),
        row(">>", Shift, SHIFT),
        row("<", Relational, ORDER),
        row(">", Relational, ORDER),
        row("<=", Relational, ORDER),
        row(">=", Relational, ORDER),
        row("==", Relational, EQUALITY),
        row("!=", Relational, EQUALITY),
        row("&", Bitwise, BITWISE_AND),
        row("^", Bitwise, BITWISE_XOR),
        row("|", Bitwise, BITWISE_OR),
        row("&&", Logical, LOGICAL_AND),
        row("||", Logical, LOGICAL_OR),
        row("=", Equals, ASSIGNMENT),
        row("+=", Arithmetic, ASSIGNMENT),
        row("-=", Arithmetic, ASSIGNMENT),
        row("*=", Arithmetic, ASSIGNMENT),
        row("/=", Arithmetic, ASSIGNMENT),
        row("%=", Arithmetic, ASSIGNMENT),
        row("<<=", Shift, ASSIGNMENT),
        row(">>=", Shift, ASSIGNMENT),
        row("&=", Bitwise, ASSIGNMENT),
        row("^=", Bitwise, ASSIGNMENT),
        row("|=", Bitwise, ASSIGNMENT),
        row(",", Comma, COMMA),
    ]
};

impl Binary {
    /// The operator that is written as `text`.
    pub fn written(text: &str) -> Option<Binary> {
        BINARY.into_iter().find(|binary| binary.text == text)
    }

    pub fn assigns(self) -> bool {
        self.precedence == precedence::ASSIGNMENT
    }

    /// C++ also spells some operators as words.
    pub fn word(self) -> Option<&'static str> {
        let words = [("&&", "and"), ("||", "or"), ("!=", "not_eq"), ("&", "bitand"), ("|", "bitor"), ("^", "xor")];
        words.into_iter().find_map(|(text, word)| (text == self.text).then_some(word))
    }

    pub fn tests_equality(self) -> bool {
        self.precedence == precedence::EQUALITY
    }

    pub fn divides(self) -> bool {
        self.text.starts_with(['/', '%'])
    }

    /// The precedence that its left operand needs to stand without parentheses.
    pub fn left_needs(self) -> u8 {
        if self.assigns() { precedence::PREFIX } else { self.precedence }
    }

    /// The precedence that its right operand needs to stand without parentheses.
    pub fn right_needs(self) -> u8 {
        if self.assigns() { self.precedence } else { self.precedence + 1 }
    }

    /// The type of `left op right`, or `None` where C forbids it.
    pub fn result(self, left: &Type, right: &Type) -> Option<Type> {
        let value = self.computed_type(left, right)?;
        if self.assigns() { left.accepts(&value).then(|| left.clone()) } else { Some(value) }
    }

    /// The type of the value that the operator computes, before an assignment converts it.
    fn computed_type(self, left: &Type, right: &Type) -> Option<Type> {
        let are_integers = left.is_integer() && right.is_integer();
        let are_numbers = left.is_arithmetic() && right.is_arithmetic();
        let are_addresses = left.is_address() && right.is_address();
        match self.family {
            Family::Comma | Family::Equals => Some(right.clone()),
            Family::Logical if left.is_scalar() && right.is_scalar() => Some(Type::INT),
            Family::Relational if are_numbers || are_addresses => Some(Type::INT),
            Family::Shift if are_integers => Some(left.promoted()),
            Family::Bitwise | Family::Arithmetic if are_integers => left.common(right),
            // There is no remainder of floating numbers.
            Family::Arithmetic if are_numbers && !self.text.starts_with('%') => left.common(right),
            Family::Arithmetic => self.pointer_arithmetic_type(left, right),
            _ => None,
        }
    }

    fn pointer_arithmetic_type(self, left: &Type, right: &Type) -> Option<Type> {
        match self.text {
            "+" | "-" | "+=" | "-=" if left.is_sized_address() && right.is_integer() => Some(left.promoted()),
            "+" if left.is_integer() && right.is_sized_address() => Some(right.promoted()),
            "-" | "-=" if left.is_sized_address() && right.is_sized_address() => {
                (left.target()?.ty == right.target()?.ty).then_some(POINTER_DIFFERENCE)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    /// `++` if it is `up`, and otherwise `--`.
    Step {
        up: bool,
        postfix: bool,
    },
    Address,
    Dereference,
    Plus,
    Minus,
    Complement,
    Not,
}

impl Unary {
    /// The prefix operator, other than a step, that is written as `text`.
    pub fn written(text: &str) -> Option<Self> {
        let all = [Self::Address, Self::Dereference, Self::Plus, Self::Minus, Self::Complement, Self::Not];
        all.into_iter().find(|unary| unary.text() == text)
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::Step { up: true, .. } => "++",
            Self::Step { up: false, .. } => "--",
            Self::Address => "&",
            Self::Dereference => "*",
            Self::Plus => "+",
            Self::Minus => "-",
            Self::Complement => "~",
            Self::Not => "!",
        }
    }

    pub fn is_postfix(self) -> bool {
        matches!(self, Self::Step { postfix: true, .. })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::types::{Floating, Target};

    fn result(left: &Type, operator: &str, right: &Type) -> Option<Type> {
        Binary::written(operator).unwrap().result(left, right)
    }

    #[test]
    fn a_floating_number_has_no_remainder_and_no_bits() {
        let double = Type::Floating(Floating::Double);
        assert_eq!(result(&Type::INT, "/", &double), Some(double.clone()));
        assert_eq!(result(&Type::INT, "/=", &double), Some(Type::INT));
        for operator in ["%", "%=", "&", "<<"] {
            assert_eq!(result(&Type::INT, operator, &double), None, "{operator}");
        }
    }

    #[test]
    fn pointers_allow_only_offsets_and_differences() {
        let pointer = Type::Pointer(Arc::new(Target { ty: Type::INT, constant: false, complete: true }));
        assert_eq!(result(&Type::INT, "+", &pointer), Some(pointer.clone()));
        assert_eq!(result(&pointer, "-", &pointer), Some(POINTER_DIFFERENCE));
        assert_eq!(result(&Type::INT, "-", &pointer), None);
        assert_eq!(result(&pointer, "-=", &pointer), None);
        assert_eq!(result(&pointer, "*", &Type::INT), None);
    }
}
