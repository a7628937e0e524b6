//! What may become of an object in the code that it is handed to.

use crate::statics::ObjectReach;

#[derive(Clone, Copy)]
pub struct Fate {
    /// It may be changed, or it goes where it cannot be followed.
    pub changed: bool,
    /// Its `toString` may be called.
    pub printed: bool,
    /// If the code hands back the object or a part of it, what can be changed by way of that result.
    pub returned: Option<ObjectReach>,
}

impl Fate {
    pub const UNTOUCHED: Self = Self { changed: false, printed: false, returned: None };
    /// The worst fate, which therefore also stands for one that is not known.
    pub const CHANGED: Self = Self { changed: true, ..Self::UNTOUCHED };

    pub fn returning(returned: Option<ObjectReach>) -> Self {
        Self { returned, ..Self::UNTOUCHED }
    }

    /// The fate of an object to which either may happen.
    pub fn or(self, other: Self) -> Self {
        // A caller can follow a result with only one reach.
        if self.returned.is_some() && other.returned.is_some() && self.returned != other.returned {
            return Self::CHANGED;
        }
        Self {
            changed: self.changed || other.changed,
            printed: self.printed || other.printed,
            returned: self.returned.or(other.returned),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_of_two_reaches_count_as_a_change() {
        let array = Fate::returning(Some(ObjectReach::Array));
        let deep = Fate::returning(Some(ObjectReach::Deep));
        assert!(!array.or(array).changed);
        assert_eq!(Fate::UNTOUCHED.or(array).returned, Some(ObjectReach::Array));
        assert!(array.or(deep).changed);
    }
}
