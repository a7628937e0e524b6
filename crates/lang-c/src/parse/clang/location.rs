//! Files, and places in them.

use std::ffi::OsString;
use std::marker::PhantomData;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::null_mut;

use clang_sys::*;
use sievert_model::source::Span;

use super::{TranslationUnit, take_bytes};

/// A file that a unit knows, or no file at all, as for the place of a built-in macro.
#[derive(Clone, Copy)]
pub struct ClangFile<'u> {
    raw: CXFile,
    unit: PhantomData<&'u TranslationUnit>,
}

impl ClangFile<'_> {
    /// # Safety
    /// `raw` must be null, or come from a unit that outlives the result.
    pub(super) unsafe fn new(raw: CXFile) -> Self {
        Self { raw, unit: PhantomData }
    }

    pub(super) fn raw(self) -> CXFile {
        self.raw
    }

    /// Its device and its inode. One file has another handle for each name by which it is found.
    pub fn identity(self) -> [u64; 2] {
        let mut id = CXFileUniqueID::default();
        // SAFETY: the handle is live or null. For null, libclang writes nothing.
        unsafe { clang_getFileUniqueID(self.raw, &mut id) };
        [id.data[0], id.data[1]]
    }

    /// The path as the compiler found it, so perhaps relative to its working folder.
    pub fn path(self) -> PathBuf {
        // SAFETY: the handle is live or null, and libclang accepts both. The string is ours to dispose of.
        let name = unsafe { take_bytes(clang_getFileName(self.raw)) };
        OsString::from_vec(name).into()
    }
}

impl PartialEq for ClangFile<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: each handle is live or null, and libclang accepts both.
        self.raw == other.raw || unsafe { clang_File_isEqual(self.raw, other.raw) } != 0
    }
}

/// Where a token is written if it comes from a macro's argument, and otherwise where the macro is used.
#[derive(Clone, Copy)]
pub struct Location<'u> {
    pub file: ClangFile<'u>,
    pub offset: u32,
    pub is_from_macro: bool,
}

impl Location<'_> {
    /// # Safety
    /// `raw` must come from a unit that outlives the result.
    pub(super) unsafe fn new(raw: CXSourceLocation) -> Self {
        let mut file = null_mut();
        let mut offset = 0;
        // SAFETY: the location's unit is alive, and libclang leaves out the results whose pointers are null.
        unsafe { clang_getFileLocation(raw, &mut file, null_mut(), null_mut(), &mut offset) };
        // SAFETY: the file is null, or belongs to the same unit as the location.
        let file = unsafe { ClangFile::new(file) };
        // Clang marks a location inside a macro expansion with its top bit; no function of libclang exposes that.
        let is_from_macro = raw.int_data >> 31 == 1;
        Self { file, offset, is_from_macro }
    }
}

/// The two ends of a piece of text. They may lie in different files.
#[derive(Clone, Copy)]
pub struct SourceRange<'u> {
    pub start: Location<'u>,
    pub end: Location<'u>,
}

impl SourceRange<'_> {
    /// # Safety
    /// `raw` must come from a unit that outlives the result.
    pub(super) unsafe fn new(raw: CXSourceRange) -> Self {
        // SAFETY: the start of a range belongs to the same unit as the range.
        let start = unsafe { Location::new(clang_getRangeStart(raw)) };
        // SAFETY: and so does its end.
        let end = unsafe { Location::new(clang_getRangeEnd(raw)) };
        Self { start, end }
    }

    pub fn span(self) -> Span {
        Span::new(self.start.offset, self.end.offset)
    }
}
