//! Short checksums of values.

use std::hash::{Hash, Hasher};

struct Digest(blake3::Hasher);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        shortened(self.0.finalize())
    }
}

pub fn shortened(hash: blake3::Hash) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
}

pub fn digest(value: impl Hash) -> u64 {
    let mut digest = Digest(blake3::Hasher::new());
    value.hash(&mut digest);
    digest.finish()
}
