//! Short checksums of values, in a form that is meant to last.
//!
//! These checksums are stored, and they decide whether a stored result still holds. `std::hash` may change with the
//! compiler and the machine, so the bytes that stand for each kind of value are spelled out here.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The checksum of a value. Use a tuple for several values.
pub fn digest(value: impl Digestible) -> u64 {
    let mut digest = Digest(blake3::Hasher::new());
    value.feed(&mut digest);
    shortened(digest.0.finalize())
}

/// The checksum of a value, as text for a key or a file's name.
pub fn key_of(value: impl Digestible) -> String {
    format!("{:x}", digest(value))
}

/// The first eight bytes of a hash.
pub fn shortened(hash: blake3::Hash) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
}

/// A checksum in the making.
pub struct Digest(blake3::Hasher);

/// A value that can be part of a checksum. Two values of one type that differ must feed different bytes, and neither's
/// bytes may be the start of the other's. A struct meets that by feeding its fields in turn.
pub trait Digestible {
    fn feed(&self, digest: &mut Digest);

    /// Feeds the items of a slice. Bytes do that in one step, which is much faster.
    fn feed_each(items: &[Self], digest: &mut Digest)
    where
        Self: Sized,
    {
        for item in items {
            item.feed(digest);
        }
    }
}

impl Digestible for u8 {
    fn feed(&self, digest: &mut Digest) {
        digest.0.update(&[*self]);
    }

    fn feed_each(items: &[u8], digest: &mut Digest) {
        digest.0.update(items);
    }
}

macro_rules! feed_in_little_endian {
    ($($number:ty),*) => {$(
        impl Digestible for $number {
            fn feed(&self, digest: &mut Digest) {
                digest.0.update(&self.to_le_bytes());
            }
        }
    )*};
}
feed_in_little_endian!(u16, u32, u64, u128, i32, i64);

impl Digestible for usize {
    fn feed(&self, digest: &mut Digest) {
        (*self as u64).feed(digest);
    }
}

impl Digestible for bool {
    fn feed(&self, digest: &mut Digest) {
        u8::from(*self).feed(digest);
    }
}

impl Digestible for str {
    fn feed(&self, digest: &mut Digest) {
        // UTF-8 never holds this byte.
        const END: u8 = 0xff;
        digest.0.update(self.as_bytes());
        END.feed(digest);
    }
}

impl Digestible for String {
    fn feed(&self, digest: &mut Digest) {
        self.as_str().feed(digest);
    }
}

impl Digestible for OsStr {
    fn feed(&self, digest: &mut Digest) {
        self.as_bytes().feed(digest);
    }
}

impl Digestible for OsString {
    fn feed(&self, digest: &mut Digest) {
        self.as_os_str().feed(digest);
    }
}

impl Digestible for Path {
    fn feed(&self, digest: &mut Digest) {
        self.as_os_str().feed(digest);
    }
}

impl Digestible for PathBuf {
    fn feed(&self, digest: &mut Digest) {
        self.as_os_str().feed(digest);
    }
}

impl<T: Digestible + ?Sized> Digestible for &T {
    fn feed(&self, digest: &mut Digest) {
        T::feed(self, digest);
    }
}

impl<T: Digestible> Digestible for Option<T> {
    fn feed(&self, digest: &mut Digest) {
        self.as_slice().feed(digest);
    }
}

impl<T: Digestible, E: Digestible> Digestible for Result<T, E> {
    fn feed(&self, digest: &mut Digest) {
        match self {
            Ok(value) => (0_u64, value).feed(digest),
            Err(error) => (1_u64, error).feed(digest),
        }
    }
}

impl<T: Digestible> Digestible for [T] {
    fn feed(&self, digest: &mut Digest) {
        self.len().feed(digest);
        T::feed_each(self, digest);
    }
}

impl<T: Digestible, const N: usize> Digestible for [T; N] {
    fn feed(&self, digest: &mut Digest) {
        self.as_slice().feed(digest);
    }
}

impl<T: Digestible> Digestible for Vec<T> {
    fn feed(&self, digest: &mut Digest) {
        self.as_slice().feed(digest);
    }
}

impl<T: Digestible> Digestible for BTreeSet<T> {
    fn feed(&self, digest: &mut Digest) {
        Vec::from_iter(self).feed(digest);
    }
}

impl<K: Digestible, V: Digestible> Digestible for BTreeMap<K, V> {
    fn feed(&self, digest: &mut Digest) {
        Vec::from_iter(self).feed(digest);
    }
}

macro_rules! feed_fields_in_turn {
    ($($field:tt: $kind:ident),*) => {
        impl<$($kind: Digestible),*> Digestible for ($($kind,)*) {
            fn feed(&self, digest: &mut Digest) {
                $(self.$field.feed(digest);)*
            }
        }
    };
}
feed_fields_in_turn!(0: A, 1: B);
feed_fields_in_turn!(0: A, 1: B, 2: C);
feed_fields_in_turn!(0: A, 1: B, 2: C, 3: D);
feed_fields_in_turn!(0: A, 1: B, 2: C, 3: D, 4: E);
feed_fields_in_turn!(0: A, 1: B, 2: C, 3: D, 4: E, 5: F);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_of_each_kind_of_value_stay_as_they_are() {
        let value = ("é", Path::new("a/b"), Some(258_u16), None::<u8>, vec![true, false]);
        let length = |count: u8| [count, 0, 0, 0, 0, 0, 0, 0];
        let parts: [&[u8]; 8] =
            [b"\xc3\xa9\xff", &length(3), b"a/b", &length(1), &[2, 1], &length(0), &length(2), &[1, 0]];
        assert_eq!(digest(value), shortened(blake3::hash(&parts.concat())));
    }

    #[test]
    fn the_borders_between_values_count() {
        assert_ne!(digest(("ab", "c")), digest(("a", "bc")));
        assert_ne!(digest((vec![1_u8], vec![2_u8, 3])), digest((vec![1_u8, 2], vec![3_u8])));
        assert_ne!(digest(None::<&str>), digest(Some("")));
    }
}
