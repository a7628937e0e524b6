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

    pub fn max(self) -> u128 {
        u128::MAX >> (128 - u32::from(self.bits) + u32::from(self.signed))
    }

    fn promoted(self) -> Self {
        if self.rank < Rank::Int { Self::INT } else { self }
    }

    fn common(self, other: Self) -> Self {
        let (a, b) = (self.promoted(), other.promoted());
        let (high, low) = if a.rank >= b.rank { (a, b) } else { (b, a) };
        let holds_all = high.signed && (low.signed || high.bits > low.bits);
        Self { signed: holds_all, ..high }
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

    /// The usual arithmetic conversions.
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

    /// Proteum's notion: both integer, both floating, one structure, or addresses of one type.
    pub fn is_like(&self, other: &Type) -> bool {
        match (self, other) {
            (Self::Integer(_), Self::Integer(_)) | (Self::Floating(_), Self::Floating(_)) => true,
            (Self::Record(a), Self::Record(b)) => a == b,
            _ => self.target().zip(other.target()).is_some_and(|(a, b)| a.ty == b.ty && a.ty != Type::Other),
        }
    }

    /// Whether 1 can be added to it.
    pub fn can_step(&self) -> bool {
        self.is_arithmetic() || self.target().is_some_and(|target| target.complete)
    }

    /// How to write an arithmetic type.
    pub fn spelling(&self) -> Option<&'static str> {
        Some(match self {
            Self::Floating(floating) => ["float", "double", "long double"][*floating as usize],
            Self::Integer(Integer { plain: true, .. }) => "char",
            Self::Integer(integer) => [
                ["_Bool", "_Bool"],
                ["unsigned char", "signed char"],
                ["unsigned short", "short"],
                ["unsigned", "int"],
                ["unsigned long", "long"],
                ["unsigned long long", "long long"],
                ["unsigned __int128", "__int128"],
            ][integer.rank as usize][usize::from(integer.signed)],
            _ => return None,
        })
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
