//! Safe wrappers around libclang. This is the only module of the crate that may use `unsafe`.
//!
//! libclang's handles point into the memory of a translation unit. So each wrapper here borrows the
//! [`TranslationUnit`] that it came from, keeps its handle private, and can be made only from a handle that libclang
//! has just returned for that unit. "The handle is live" in a SAFETY comment refers to this.
//!
//! No wrapper is `Send` or `Sync`, since a unit may be used by one thread only. A call on a thread that has not loaded
//! the library panics.
#![allow(unsafe_code)]

mod cursor;
mod declaration;
mod location;
mod types;
mod unit;

use std::ffi::CStr;

use clang_sys::{CXString, clang_disposeString, clang_getCString, clang_getClangVersion};

pub use self::cursor::Cursor;
pub use self::location::ClangFile;
pub use self::types::ClangType;
pub use self::unit::{Bodies, Diagnostic, Substitute, TranslationUnit};

/// How the loaded libclang describes itself, as in "Debian clang version 19.1.7".
pub fn version_banner() -> String {
    // SAFETY: the function takes nothing, and returns a string that is ours to dispose of.
    unsafe { take_string(clang_getClangVersion()) }
}

/// Copies a string out of libclang, and disposes of it.
///
/// # Safety
/// libclang must have just returned `string`, and it must not be used again.
unsafe fn take_bytes(string: CXString) -> Vec<u8> {
    // SAFETY: the string has not been disposed of yet.
    let pointer = unsafe { clang_getCString(string) };
    let mut bytes = Vec::new();
    if !pointer.is_null() {
        // SAFETY: it points to text that ends in a NUL, and that lasts until the string is disposed of.
        bytes = unsafe { CStr::from_ptr(pointer) }.to_bytes().to_vec();
    }
    // SAFETY: the caller has given the string up, and its bytes have been copied.
    unsafe { clang_disposeString(string) };
    bytes
}

/// Like `take_bytes`, for text.
///
/// # Safety
/// libclang must have just returned `string`, and it must not be used again.
unsafe fn take_string(string: CXString) -> String {
    // SAFETY: the caller promises what `take_bytes` requires.
    let bytes = unsafe { take_bytes(string) };
    String::from_utf8_lossy(&bytes).into_owned()
}
