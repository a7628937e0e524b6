//! Java's binary operators.

/// Proteum's families, each with its letter in the names of operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Arithmetic,
    Bitwise,
    Shift,
    Relational,
    Logical,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Symbol {
    pub text: &'static str,
    /// Its name in javac's `Tree.Kind`.
    pub kind: &'static str,
    /// The method of the runtime's `Schema` that computes it.
    pub method: &'static str,
    pub family: Family,
    /// A higher one binds more tightly.
    pub precedence: u8,
}

const fn symbol(
    text: &'static str,
    kind: &'static str,
    method: &'static str,
    family: Family,
    precedence: u8,
) -> Symbol {
    Symbol { text, kind, method, family, precedence }
}

/// A position here is the code in the runtime's `Operation`.
pub static SYMBOLS: [Symbol; 19] = [
    symbol("+", "PLUS", "add", Family::Arithmetic, 9),
    symbol("-", "MINUS", "sub", Family::Arithmetic, 9),
    symbol("*", "MULTIPLY", "mul", Family::Arithmetic, 10),
    symbol("/", "DIVIDE", "div", Family::Arithmetic, 10),
    symbol("%", "REMAINDER", "rem", Family::Arithmetic, 10),
    symbol("&", "AND", "and", Family::Bitwise, 5),
    symbol("|", "OR", "or", Family::Bitwise, 3),
    symbol("^", "XOR", "xor", Family::Bitwise, 4),
    symbol("<<", "LEFT_SHIFT", "shl", Family::Shift, 8),
    symbol(">>", "RIGHT_SHIFT", "shr", Family::Shift, 8),
    symbol(">>>", "UNSIGNED_RIGHT_SHIFT", "ushr", Family::Shift, 8),
    symbol("<", "LESS_THAN", "lt", Family::Relational, 7),
    symbol("<=", "LESS_THAN_EQUAL", "le", Family::Relational, 7),
    symbol(">", "GREATER_THAN", "gt", Family::Relational, 7),
    symbol(">=", "GREATER_THAN_EQUAL", "ge", Family::Relational, 7),
    symbol("==", "EQUAL_TO", "eq", Family::Relational, 6),
    symbol("!=", "NOT_EQUAL_TO", "ne", Family::Relational, 6),
    symbol("&&", "CONDITIONAL_AND", "", Family::Logical, 2),
    symbol("||", "CONDITIONAL_OR", "", Family::Logical, 1),
];

impl Symbol {
    pub fn code(&self) -> usize {
        SYMBOLS.iter().position(|known| known == self).expect("every symbol is in the table")
    }

    pub fn tests_equality(&self) -> bool {
        matches!(self.text, "==" | "!=")
    }
}

impl Family {
    pub fn letter(self) -> char {
        match self {
            Self::Arithmetic => 'A',
            Self::Bitwise => 'B',
            Self::Shift => 'S',
            Self::Relational => 'R',
            Self::Logical => 'L',
        }
    }
}
