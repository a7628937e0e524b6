//! The small steps between Rust and the kernel that the rest of this module shares.

use std::ffi::CString;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Makes a system call, and turns -1 into its error.
macro_rules! sys {
    ($call:expr) => {{
        // SAFETY: callers pass plain values, and pointers to their own live variables with the sizes that go with them.
        let result = unsafe { $call };
        if result == -1 { Err(std::io::Error::last_os_error()) } else { Ok(result) }
    }};
}
pub(super) use sys;

pub fn c_path(path: impl AsRef<Path>) -> io::Result<CString> {
    Ok(CString::new(path.as_ref().as_os_str().as_bytes())?)
}

/// Takes ownership of a descriptor that a system call has just returned.
pub fn owned(descriptor: RawFd) -> OwnedFd {
    // SAFETY: the descriptor is new, so nothing else owns it.
    unsafe { OwnedFd::from_raw_fd(descriptor) }
}

/// A C structure that the kernel is about to fill in.
pub fn blank<T: Copy>() -> T {
    // SAFETY: used only for libc's structures of integers, for which all zeros is a valid value.
    unsafe { std::mem::zeroed() }
}
