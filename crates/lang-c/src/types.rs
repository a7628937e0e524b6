//! C's types, with typedefs resolved, and its rules for combining them.

use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// Enumerations are their underlying type.
    Integer(Integer),
    Floating(Floating),
    Pointer(Arc<Target>),
    Array(Arc<Target>),
    /// A structure or union, by its spelling.
    Record(Arc<str>),
    Function(Arc<str>),
    /// In a template of C++: only an instantiation can tell.
    Dependent,
    /// Complex, vector and other types that are left alone.
    #[default]
    Other,
}

/// What a pointer points to, or an array holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub ty: Type,
    pub constant: bool,
    /// Whether it has a size, as pointer arithmetic requires.
    pub complete: bool,
}

/// The standard's conversion rank of an integer type, from the lowest to the highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rank {
    Bool,
    Char,
    Short,
    Int,
    Long,
    LongLong,
    Int128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    pub rank: Rank,
    pub signed: bool,
    pub bits: u8,
    /// `char` with neither `signed` nor `unsigned`: a type of its own.
    pub plain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Floating {
    Float,
    Double,
    LongDouble,
}

impl Integer {
    pub const INT: Integer = Integer { rank: Rank::Int, signed: true, bits: 32, plain: false };

    /// The largest value of the type.
    pub fn max(self) -> u128 {
        let value_bits = u32::from(self.bits) - u32::from(self.signed);
        u128::MAX >> (u128::BITS - value_bits)
    }

    fn promoted(self) -> Self {
        if self.rank < Rank::Int { Self::INT } else { self }
    }

    /// The type in which an operator computes with the two: the one of higher rank, which stays signed only if it
    /// holds every value of the other.
    fn common(self, other: Self) -> Self {
        let left = self.promoted();
        let right = other.promoted();
        let (higher, lower) = if left.rank >= right.rank { (left, right) } else { (right, left) };
        let holds_all_of_lower = lower.signed || higher.bits > lower.bits;
        Self { signed: higher.signed && holds_all_of_lower, ..higher }
    }

    fn spelling(self) -> &'static str {
        if self.plain {
            return "char";
        }
        let (signed, unsigned) = match self.rank {
            Rank::Bool => ("_Bool", "_Bool"),
            Rank::Char => ("signed char", "unsigned char"),
            Rank::Short => ("short", "unsigned short"),
            Rank::Int => ("int", "unsigned"),
            Rank::Long => ("long", "unsigned long"),
            Rank::LongLong => ("long long", "unsigned long long"),
            Rank::Int128 => ("__int128", "unsigned __int128"),
        };
        if self.signed { signed } else { unsigned }
    }
}

impl Type {
    pub const INT: Type = Type::Integer(Integer::INT);

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Integer(_))
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Floating(_))
    }

    /// Whether its value is a pointer, as an array's is.
    pub fn is_address(&self) -> bool {
        self.target().is_some()
    }

    /// Whether it can be tested against zero.
    pub fn is_scalar(&self) -> bool {
        self.is_arithmetic() || self.is_address()
    }

    /// What it points to, or what it holds if it is an array.
    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Pointer(target) | Self::Array(target) => Some(target),
            _ => None,
        }
    }

    /// The type of its value as an operand: small integers become `int`, and arrays pointers.
    pub fn promoted(&self) -> Type {
        match self {
            Self::Integer(integer) => Self::Integer(integer.promoted()),
            Self::Array(target) => Self::Pointer(target.clone()),
            other => other.clone(),
        }
    }

    /// The type that the usual arithmetic conversions give the two. `None` unless both are numbers.
    pub fn common(&self, other: &Type) -> Option<Type> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(Self::Integer(a.common(*b))),
            (Self::Floating(a), Self::Floating(b)) => Some(Self::Floating(*a.max(b))),
            (Self::Floating(only), Self::Integer(_)) | (Self::Integer(_), Self::Floating(only)) => {
                Some(Self::Floating(*only))
            }
            _ => None,
        }
    }

    /// Whether a value of type `value` can be assigned to this type without a diagnostic.
    pub fn accepts(&self, value: &Type) -> bool {
        match (self, value.target()) {
            (Self::Pointer(to), Some(from)) => to.ty == from.ty || to.ty == Type::Void || from.ty == Type::Void,
            (Self::Integer(Integer { rank: Rank::Bool, .. }), Some(_)) => true,
            (Self::Record(_), _) => self == value,
            _ => self.is_arithmetic() && value.is_arithmetic(),
        }
    }

    /// Whether Proteum lets one replace the other: both are integers, both floating, one structure, or addresses of
    /// one type.
    pub fn is_like(&self, other: &Type) -> bool {
        if let (Some(ours), Some(theirs)) = (self.target(), other.target()) {
            return ours.ty == theirs.ty && ours.ty != Type::Other;
        }
        match (self, other) {
            (Self::Integer(_), Self::Integer(_)) | (Self::Floating(_), Self::Floating(_)) => true,
            (Self::Record(ours), Self::Record(theirs)) => ours == theirs,
            _ => false,
        }
    }

    /// Whether it is the address of something that has a size, as pointer arithmetic requires.
    pub fn is_sized_address(&self) -> bool {
        self.target().is_some_and(|target| target.complete)
    }

    /// Whether 1 can be added to it.
    pub fn can_step(&self) -> bool {
        self.is_arithmetic() || self.is_sized_address()
    }

    /// How to write an arithmetic type.
    pub fn spelling(&self) -> Option<&'static str> {
        match self {
            Self::Integer(integer) => Some(integer.spelling()),
            Self::Floating(Floating::Float) => Some("float"),
            Self::Floating(Floating::Double) => Some("double"),
            Self::Floating(Floating::LongDouble) => Some("long double"),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn integer(rank: Rank, signed: bool, bits: u8) -> Type {
        Type::Integer(Integer { rank, signed, bits, plain: false })
    }

    #[test]
    fn the_usual_conversions_follow_the_standard() {
        let common = |a: &Type, b: &Type| a.common(b).unwrap().spelling().unwrap();
        let unsigned = integer(Rank::Int, false, 32);
        assert_eq!(common(&integer(Rank::Char, false, 8), &integer(Rank::Short, false, 16)), "int");
        assert_eq!(common(&Type::INT, &unsigned), "unsigned");
        assert_eq!(common(&unsigned, &Type::INT), "unsigned");
        assert_eq!(common(&unsigned, &integer(Rank::Long, true, 64)), "long");
        assert_eq!(common(&integer(Rank::Long, false, 64), &integer(Rank::LongLong, true, 64)), "unsigned long long");
        assert_eq!(common(&unsigned, &Type::Floating(Floating::Float)), "float");
    }
}
