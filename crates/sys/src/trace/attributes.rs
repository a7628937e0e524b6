//! The extended attributes of a path, which include its access control lists.

use std::ffi::CStr;
use std::io;
use std::path::Path;

use crate::sys::{c_path, sys};
use sievert_model::record::Checksum;

/// The kernel's limit on a list of names, and on a value.
const LONGEST: usize = 64 << 10;

/// These errors say that the path leads nowhere, or that its file system has no attributes.
const NONE_THERE: [i32; 4] = [libc::ENOENT, libc::ENOTDIR, libc::ELOOP, libc::ENOTSUP];

/// A link is not followed. A path with no attributes has the checksum of one where nothing is.
pub fn attributes_of(path: &Path) -> io::Result<Checksum> {
    let path = c_path(path)?;
    let mut buffer = vec![0u8; LONGEST];
    let length = match sys!(libc::llistxattr(path.as_ptr(), buffer.as_mut_ptr().cast(), buffer.len())) {
        Ok(length) => length as usize,
        Err(error) if error.raw_os_error().is_some_and(|code| NONE_THERE.contains(&code)) => 0,
        Err(error) => return Err(error),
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
        let length = sys!(libc::lgetxattr(path.as_ptr(), name.as_ptr(), buffer.as_mut_ptr().cast(), buffer.len()))?;
        parts.push(Checksum::of_parts([name.to_bytes(), &buffer[..length as usize]]));
    }
    Ok(Checksum::of_parts(parts))
}
