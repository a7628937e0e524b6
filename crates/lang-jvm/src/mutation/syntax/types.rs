//! Java's primitive types, and how operators promote them.

/// The numeric ones are in the order in which they widen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Primitive {
    Boolean,
    Byte,
    Short,
    Char,
    Int,
    Long,
    Float,
    Double,
}

/// Each with its keyword and its box.
const NAMES: [(Primitive, &str, &str); 8] = [
    (Primitive::Boolean, "boolean", "java.lang.Boolean"),
    (Primitive::Byte, "byte", "java.lang.Byte"),
    (Primitive::Short, "short", "java.lang.Short"),
    (Primitive::Char, "char", "java.lang.Character"),
    (Primitive::Int, "int", "java.lang.Integer"),
    (Primitive::Long, "long", "java.lang.Long"),
    (Primitive::Float, "float", "java.lang.Float"),
    (Primitive::Double, "double", "java.lang.Double"),
];

impl Primitive {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, keyword, _)| *keyword == name).map(|(primitive, ..)| *primitive)
    }

    /// The type itself, or what it is a box of.
    pub fn unboxed(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, keyword, boxed)| *keyword == name || *boxed == name).map(|(primitive, ..)| *primitive)
    }

    pub fn keyword(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub fn is_numeric(self) -> bool {
        self != Self::Boolean
    }

    pub fn is_integral(self) -> bool {
        self.is_numeric() && self <= Self::Long
    }

    /// The type in which an operator computes with two numbers.
    pub fn promoted_with(self, other: Self) -> Self {
        self.max(other).max(Self::Int)
    }

    /// Whether an integer fits this integral type.
    pub fn holds(self, value: i128) -> bool {
        match self {
            Self::Byte => i8::try_from(value).is_ok(),
            Self::Short => i16::try_from(value).is_ok(),
            Self::Char => u16::try_from(value).is_ok(),
            Self::Int => i32::try_from(value).is_ok(),
            _ => i64::try_from(value).is_ok(),
        }
    }
}
