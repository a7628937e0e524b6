//! C's unary and binary operators: how they are written, how they bind and what they accept.

use super::types::{Integer, Rank, Type};

/// How tightly an expression binds; higher is tighter.
pub mod precedence {
    pub const COMMA: u8 = 1;
    pub const ASSIGNMENT: u8 = 2;
    pub const CONDITIONAL: u8 = 3;
    pub const SUM: u8 = 12;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binary {
    pub text: &'static str,
    pub family: Family,
    pub precedence: u8,
}

const fn row(text: &'static str, family: Family, precedence: u8) -> Binary {
    Binary { text, family, precedence }
}

pub const BINARY: [Binary; 30] = {
    use Family::*;
    use precedence::{ASSIGNMENT, COMMA, SUM};
    [
        row("+", Arithmetic, SUM),
        row("-", Arithmetic, SUM),
        row("*", Arithmetic, 13),
        row("/", Arithmetic, 13),
        row("%", Arithmetic, 13),
        row("<<", Shift, 11),
        row(">>", Shift, 11),
        row("<", Relational, 10),
        row(">", Relational, 10),
        row("<=", Relational, 10),
        row(">=", Relational, 10),
        row("==", Relational, 9),
        row("!=", Relational, 9),
        row("&", Bitwise, 8),
        row("^", Bitwise, 7),
        row("|", Bitwise, 6),
        row("&&", Logical, 5),
        row("||", Logical, 4),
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
    pub fn written(text: &str) -> Option<Binary> {
        BINARY.into_iter().find(|binary| binary.text == text)
    }

    pub fn assigns(self) -> bool {
        self.precedence == precedence::ASSIGNMENT
    }

    pub fn divides(self) -> bool {
        self.text.starts_with(['/', '%'])
    }

    /// The precedence that its left and right operands need to stand without parentheses.
    pub fn needs(self) -> (u8, u8) {
        if self.assigns() { (precedence::PREFIX, self.precedence) } else { (self.precedence, self.precedence + 1) }
    }

    /// The type of `left op right`, or `None` where C forbids it.
    pub fn result(self, left: &Type, right: &Type) -> Option<Type> {
        let integers = left.is_integer() && right.is_integer();
        let steps = |ty: &Type| ty.target().is_some_and(|target| target.complete);
        let value = match (self.family, self.text.as_bytes()[0]) {
            (Family::Comma, _) | (Family::Equals, _) => Some(right.clone()),
            (Family::Logical, _) => (left.is_scalar() && right.is_scalar()).then_some(Type::INT),
            (Family::Relational, _) => {
                let same_kind =
                    left.is_arithmetic() && right.is_arithmetic() || left.is_address() && right.is_address();
                same_kind.then_some(Type::INT)
            }
            (Family::Shift, _) => integers.then(|| left.promoted()),
            (Family::Bitwise, _) | (_, b'%') => left.common(right).filter(|_| integers),
            (_, b'+' | b'-') if steps(left) && right.is_integer() => Some(left.promoted()),
            (_, b'+') if left.is_integer() && steps(right) && !self.assigns() => Some(right.promoted()),
            (_, b'-') if steps(left) && steps(right) && left.target()?.ty == right.target()?.ty => {
                Some(Type::Integer(Integer { rank: Rank::Long, signed: true, bits: 64, plain: false }))
            }
            _ => left.common(right),
        }?;
        if self.assigns() { left.accepts(&value).then(|| left.clone()) } else { Some(value) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Step { up: bool, postfix: bool },
    Address,
    Dereference,
    Plus,
    Minus,
    Complement,
    Not,
}

impl Unary {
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
