//! The form in which content is stored: a header, a seal, and the content deflated.

use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;

use crate::{Key, key_of};

const HEADER: &[u8] = b"sievert share 1\n";

/// No object is larger, before or after it is inflated.
pub const SIZE_LIMIT: u64 = 256 << 20;

/// The seal covers the key, so an object that a cache hands out for another key does not pass.
pub fn seal(key: &Key, content: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    let deflated = encoder.write_all(content).and_then(|()| encoder.finish()).expect("writing to memory cannot fail");
    [HEADER, &key_of(&[key, &deflated]), &deflated].concat()
}

pub fn open(key: &Key, object: &[u8]) -> Result<Vec<u8>> {
    let rest = object.strip_prefix(HEADER).context("an object is not Sievert's")?;
    let (seal, deflated) = rest.split_at_checked(size_of::<Key>()).context("an object is cut short")?;
    ensure!(seal == key_of(&[key, deflated]), "an object does not match its checksum");
    read_within_limit(DeflateDecoder::new(deflated))
}

pub fn read_within_limit(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= SIZE_LIMIT, "an object is over {} MiB", SIZE_LIMIT >> 20);
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_object_opens_and_only_under_its_key() {
        let key = [1; 32];
        let object = seal(&key, b"some records");
        assert_eq!(open(&key, &object).unwrap(), b"some records");
        assert!(open(&[2; 32], &object).is_err());
        for position in 0..object.len() {
            let mut flipped = object.clone();
            flipped[position] ^= 1;
            assert!(open(&key, &flipped).is_err() && open(&key, &object[..position]).is_err());
        }
    }
}
