//! The extended attributes of a path, which include its access control lists.

use std::ffi::CStr;
use std::io;
use std::path::Path;

use rustix::io::Errno;
use sievert_model::record::Checksum;

/// The kernel's limit on a list of names, and on a value.
const LONGEST: usize = 64 << 10;

/// A link is not followed. A path with no attributes has the checksum of one where nothing is.
pub fn attributes_of(path: &Path) -> io::Result<Checksum> {
    let mut buffer = vec![0u8; LONGEST];
    let length = match rustix::fs::llistxattr(path, &mut buffer[..]) {
        Ok(length) => length,
        // The path leads nowhere, or its file system has no attributes.
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NOTSUP) => 0,
        Err(error) => return Err(error.into()),
    };
    if length == 0 {
        return Ok(Checksum::ABSENT);
    }
    let list = buffer[..length].to_vec();
    let mut names: Vec<&[u8]> = list.split_inclusive(|byte| *byte == 0).collect();
    names.sort();
    let mut parts = Vec::new();
    for name in names {
        let name = CStr::from_bytes_with_nul(name).map_err(io::Error::other)?;
        let length = rustix::fs::lgetxattr(path, name, &mut buffer[..])?;
        parts.push(Checksum::of_parts([name.to_bytes(), &buffer[..length]]));
    }
    Ok(Checksum::of_parts(parts))
}
