//! Hashes of what files and links hold. All of Sievert hashes files here.
//!
//! The values are stored and decide whether a result still holds, so they must never change. For a shorter form, use
//! `Checksum::from` or `sievert_model::digest::shortened`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use blake3::{Hash, Hasher};
use sievert_model::record::Checksum;

/// The hash of a file's bytes. Links are followed.
pub fn hash_file(path: &Path) -> io::Result<Hash> {
    hash_stream(File::open(path)?)
}

/// The hash of all that `stream` yields, such as an entry of an archive.
pub fn hash_stream(stream: impl Read) -> io::Result<Hash> {
    hash_labelled(&[], stream)
}

/// The hash of `label` followed by all that `stream` yields. It is read in pieces, so a file of any size will do.
pub fn hash_labelled(label: &[u8], stream: impl Read) -> io::Result<Hash> {
    Ok(Hasher::new().update(label).update_reader(stream)?.finalize())
}

/// The checksum of a file's bytes, as selection records it.
pub fn file_checksum(path: &Path) -> io::Result<Checksum> {
    hash_file(path).map(Checksum::from)
}

/// The checksum of the text of a symbolic link, as selection records it. The link is not followed.
pub fn link_checksum(link: &Path) -> io::Result<Checksum> {
    Ok(Checksum::of(fs::read_link(link)?.as_os_str().as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The BLAKE3 hash of `abc`.
    const ABC: &str = "6437b3ac38465133ffb63b75273a8db548c558465d79db03fd359c6cd5bd9d85";

    #[test]
    fn a_file_has_the_plain_blake3_hash_of_its_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        fs::write(&file, "abc").unwrap();
        assert_eq!(hash_file(&file).unwrap().to_string(), ABC);
        assert_eq!(file_checksum(&file).unwrap(), Checksum::of("abc"));
        assert_eq!(hash_labelled(b"a", &b"bc"[..]).unwrap().to_string(), ABC);
    }

    #[test]
    fn a_link_has_the_checksum_of_its_text_even_if_it_leads_nowhere() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        std::os::unix::fs::symlink("nowhere", &link).unwrap();
        assert_eq!(link_checksum(&link).unwrap(), Checksum::of("nowhere"));
        assert_eq!(file_checksum(&link).unwrap_err().kind(), io::ErrorKind::NotFound);
    }
}
