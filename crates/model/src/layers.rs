//! How settings from several places are merged: `sievert.toml` at the bottom, a session's own above it, flags on top.
//!
//! A setting that is absent, switched off or empty was not given, and lets the layer below show through.

use std::collections::BTreeMap;

/// What becomes of a list that two layers both give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lists {
    /// The upper layer's list counts alone, as in mutation.
    Replace,
    /// The upper layer's items follow the lower's, as in selection.
    Extend,
}

/// A setting, or a struct of settings. Use [`merge_by_fields!`](crate::merge_by_fields) for a struct.
pub trait Merge {
    /// Lays what `upper` gives over `self`.
    fn merge(&mut self, upper: &Self, lists: Lists);
}

impl Merge for bool {
    fn merge(&mut self, upper: &Self, _: Lists) {
        *self |= *upper;
    }
}

impl<T: Clone> Merge for Option<T> {
    fn merge(&mut self, upper: &Self, _: Lists) {
        if upper.is_some() {
            self.clone_from(upper);
        }
    }
}

impl<T: Clone> Merge for Vec<T> {
    fn merge(&mut self, upper: &Self, lists: Lists) {
        if lists == Lists::Replace && !upper.is_empty() {
            self.clear();
        }
        self.extend_from_slice(upper);
    }
}

impl<K: Clone + Ord, V: Clone> Merge for BTreeMap<K, V> {
    fn merge(&mut self, upper: &Self, lists: Lists) {
        if lists == Lists::Replace && !upper.is_empty() {
            self.clear();
        }
        self.extend(upper.clone());
    }
}

/// Implements [`Merge`] for a struct, field by field. A field that is missing from the list is a compile error.
#[macro_export]
macro_rules! merge_by_fields {
    ($settings:ty: $($field:ident),+ $(,)?) => {
        impl $crate::layers::Merge for $settings {
            fn merge(&mut self, upper: &Self, lists: $crate::layers::Lists) {
                let Self { $($field),+ } = self;
                $($crate::layers::Merge::merge($field, &upper.$field, lists);)+
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Debug, Default, PartialEq)]
    struct Sample {
        switch: bool,
        number: Option<u8>,
        list: Vec<u8>,
        table: BTreeMap<u8, u8>,
    }
    merge_by_fields!(Sample: switch, number, list, table);

    fn given(value: u8) -> Sample {
        Sample { switch: true, number: Some(value), list: vec![value], table: [(value, value)].into() }
    }

    fn merged(mut lower: Sample, upper: Sample, lists: Lists) -> Sample {
        lower.merge(&upper, lists);
        lower
    }

    #[test]
    fn what_is_not_given_shows_the_other_layer() {
        for lists in [Lists::Replace, Lists::Extend] {
            assert_eq!(merged(given(1), Sample::default(), lists), given(1));
            assert_eq!(merged(Sample::default(), given(0), lists), given(0));
        }
    }

    #[test]
    fn the_upper_layer_wins_and_lists_follow_the_rule() {
        assert_eq!(merged(given(1), given(2), Lists::Replace), given(2));
        let both = Sample { list: vec![1, 2], table: [(1, 1), (2, 2)].into(), ..given(2) };
        assert_eq!(merged(given(1), given(2), Lists::Extend), both);
    }
}
