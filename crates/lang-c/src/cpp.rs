//! What a syntax tree says of C++ beyond what it says of C.

use std::ops::{BitAnd, BitOr};

use crate::symbol::{BINARY, Binary};

/// The changes that compile at one place. In a template, those that compile in every instantiation that was found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allowed(u64);

impl Allowed {
    pub const NOTHING: Self = Self(0);

    // The bits below these stand for the rows of `BINARY`.
    /// `--` for `++`, or the reverse.
    pub const REVERSED_STEP: Self = Self(1 << 32);
    /// A prefix step for a postfix one, or the reverse.
    pub const STEP_ON_OTHER_SIDE: Self = Self(1 << 33);
    /// `+` for a prefix `-`.
    pub const PLUS_SIGN: Self = Self(1 << 34);
    /// Another number for a literal, which a null pointer does not allow.
    pub const OTHER_NUMBER: Self = Self(1 << 35);
    /// A literal keeps a negative value when it is converted.
    pub const NEGATIVE_NUMBER: Self = Self(1 << 36);
    /// The other function of a standard pair.
    pub const COUNTERPART: Self = Self(1 << 37);

    // What a `return` may give in place of its own value.
    pub const TRUTH: Self = Self(1 << 38);
    pub const ZERO: Self = Self(1 << 39);
    pub const NULLPTR: Self = Self(1 << 40);
    pub const NULLOPT: Self = Self(1 << 41);
    pub const BRACES: Self = Self(1 << 42);
    /// No code of the project runs when the returned value is moved.
    pub const UNSEEN_MOVE: Self = Self(1 << 43);

    pub fn operator(binary: Binary) -> Self {
        Self(1 << BINARY.iter().position(|row| *row == binary).expect("every operator is a row of the table"))
    }

    pub fn operators(operators: impl IntoIterator<Item = Binary>) -> Self {
        operators.into_iter().map(Self::operator).fold(Self::NOTHING, BitOr::bitor)
    }

    pub fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::NOTHING }
    }

    pub fn has(self, change: Self) -> bool {
        self & change == change
    }
}

impl BitOr for Allowed {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Allowed {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// A function of the standard library, and the one that is most easily mistaken for it.
const PAIRS: [(&str, &str); 11] = [
    ("min", "max"),
    ("min_element", "max_element"),
    ("any_of", "all_of"),
    ("find_if", "find_if_not"),
    ("lower_bound", "upper_bound"),
    ("floor", "ceil"),
    ("front", "back"),
    ("find", "rfind"),
    ("find_first_of", "find_last_of"),
    ("find_first_not_of", "find_last_not_of"),
    ("starts_with", "ends_with"),
];

pub fn counterpart_of(function: &str) -> Option<&'static str> {
    let mut both_ways = PAIRS.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    both_ways.find_map(|(name, counterpart)| (name == function).then_some(counterpart))
}

/// When a function's code runs. Each allows a schema less than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evaluation {
    RunTime,
    /// It is `constexpr`, but the compiler was not seen to evaluate it.
    Constexpr,
    /// No switch could change what the compiler computes with it.
    CompileTime,
}

/// Which code of its declaration a tree holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Body,
    /// One of a constructor's initialisers.
    Initialiser,
    /// The value that a member, a parameter or a variable outside functions is declared with.
    DeclaredValue,
}

/// What is known of the C++ function that a tree belongs to. A declared value counts as a function of its own.
#[derive(Clone, Debug)]
pub struct CppFunction {
    /// Tells it from its overloads.
    pub signature: String,
    pub evaluation: Evaluation,
    pub root: Root,
    /// In C++11, a `constexpr` function is one `return` and nothing else.
    pub is_one_return: bool,
    /// It is a template, or lies in one.
    pub is_template: bool,
    pub is_coroutine: bool,
    /// Its callers learn from its body what type it returns.
    pub has_deduced_result: bool,
    pub never_returns: bool,
}

impl CppFunction {
    /// Whether an edit to its body can change no run that does not enter it.
    pub fn keeps_to_itself(&self) -> bool {
        self.evaluation == Evaluation::RunTime && !self.has_deduced_result && self.root == Root::Body
    }
}
