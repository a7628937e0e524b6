//! A parsed translation unit, which owns all that the other handles point to.

use std::ffi::{CString, c_int, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use clang_sys::*;
use sievert_model::source::Span;

use super::location::{Location, SourceRange};
use super::{ClangFile, Cursor, take_string};

pub struct TranslationUnit {
    index: CXIndex,
    /// It is null only while `parse` is at work.
    raw: CXTranslationUnit,
}

/// Whether the bodies of functions are parsed. Skipping them is much faster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bodies {
    Parsed,
    Skipped,
}

/// A text that libclang reads in place of the file at `path`.
pub struct Substitute {
    pub path: PathBuf,
    pub text: Vec<u8>,
}

/// An error that libclang found in the source.
pub struct Diagnostic<'u> {
    pub location: Location<'u>,
    pub is_fatal: bool,
    pub is_in_system_header: bool,
    pub message: String,
}

/// `None` if the path holds a NUL.
fn c_path(path: &Path) -> Option<CString> {
    CString::new(path.as_os_str().as_bytes()).ok()
}

impl TranslationUnit {
    /// Returns `None` if libclang gives up without a tree.
    pub fn parse(file: &Path, arguments: &[String], substitutes: &[Substitute], bodies: Bodies) -> Option<Self> {
        let file = c_path(file)?;
        let arguments: Vec<CString> =
            arguments.iter().map(|argument| CString::new(argument.as_str()).ok()).collect::<Option<_>>()?;
        let argument_pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        let argument_count = c_int::try_from(argument_pointers.len()).ok()?;

        let paths: Vec<CString> = substitutes.iter().map(|it| c_path(&it.path)).collect::<Option<_>>()?;
        let mut unsaved = Vec::new();
        for (path, Substitute { text, .. }) in paths.iter().zip(substitutes) {
            let length = text.len().try_into().ok()?;
            unsaved.push(CXUnsavedFile { Filename: path.as_ptr(), Contents: text.as_ptr().cast(), Length: length });
        }
        let unsaved_count = c_uint::try_from(unsaved.len()).ok()?;

        let mut options = CXTranslationUnit_DetailedPreprocessingRecord | CXTranslationUnit_KeepGoing;
        if bodies == Bodies::Skipped {
            options |= CXTranslationUnit_SkipFunctionBodies;
        }

        // SAFETY: the function takes two plain flags.
        let index = unsafe { clang_createIndex(0, 0) };
        let mut unit = Self { index, raw: null_mut() };
        // SAFETY: each array has the length that is given for it, and each string but the texts, whose lengths are
        // given, ends in a NUL. They all outlive the call, and libclang copies those that it keeps.
        let outcome = unsafe {
            clang_parseTranslationUnit2(
                unit.index,
                file.as_ptr(),
                argument_pointers.as_ptr(),
                argument_count,
                unsaved.as_mut_ptr(),
                unsaved_count,
                options,
                &mut unit.raw,
            )
        };
        (outcome == CXError_Success).then_some(unit)
    }

    /// The declarations, macro definitions, macro uses and includes at file scope.
    pub fn top_level(&self) -> Vec<Cursor<'_>> {
        // SAFETY: the unit is alive, and the cursor borrows it.
        let root = unsafe { Cursor::new(clang_getTranslationUnitCursor(self.raw)) };
        root.children()
    }

    /// Warnings are left out.
    pub fn errors(&self) -> Vec<Diagnostic<'_>> {
        // SAFETY: the unit is alive.
        let count = unsafe { clang_getNumDiagnostics(self.raw) };
        (0..count).filter_map(|index| self.error(index)).collect()
    }

    /// The diagnostic at `index`, if there is one and it is an error.
    fn error(&self, index: c_uint) -> Option<Diagnostic<'_>> {
        // SAFETY: the unit is alive. An index that is too large gives null.
        let raw = unsafe { clang_getDiagnostic(self.raw, index) };
        // SAFETY: the diagnostic is live or null, and null has the lowest severity.
        let severity = unsafe { clang_getDiagnosticSeverity(raw) };
        let mut error = None;
        if severity >= CXDiagnostic_Error {
            // SAFETY: the diagnostic is live.
            let place = unsafe { clang_getDiagnosticLocation(raw) };
            // SAFETY: the place belongs to this unit, which the result borrows.
            let location = unsafe { Location::new(place) };
            // SAFETY: the place belongs to this unit.
            let is_in_system_header = unsafe { clang_Location_isInSystemHeader(place) } != 0;
            // SAFETY: the diagnostic is live, and the string is ours to dispose of.
            let message = unsafe { take_string(clang_formatDiagnostic(raw, clang_defaultDiagnosticDisplayOptions())) };
            error =
                Some(Diagnostic { location, is_fatal: severity == CXDiagnostic_Fatal, is_in_system_header, message });
        }
        // SAFETY: the diagnostic is not used again.
        unsafe { clang_disposeDiagnostic(raw) };
        error
    }

    /// The main file and all that it includes, once for each time that it is read.
    pub fn files(&self) -> Vec<ClangFile<'_>> {
        extern "C" fn collect(file: CXFile, _: *mut CXSourceLocation, _: c_uint, files: CXClientData) {
            // SAFETY: this is only called with the vector below, which nothing else uses during the visit.
            let files = unsafe { &mut *files.cast::<Vec<ClangFile>>() };
            // SAFETY: the file belongs to the visited unit, which the vector borrows.
            files.push(unsafe { ClangFile::new(file) });
        }
        let mut files: Vec<ClangFile> = Vec::new();
        // SAFETY: the unit is alive, and `collect` gets the kind of vector that it expects.
        unsafe { clang_getInclusions(self.raw, collect, (&raw mut files).cast()) };
        files
    }

    /// The file at `path`, whether or not the unit reads it.
    pub fn file(&self, path: &Path) -> Option<ClangFile<'_>> {
        let path = c_path(path)?;
        // SAFETY: the unit is alive, the path ends in a NUL, and the file borrows the unit.
        let file = unsafe { ClangFile::new(clang_getFile(self.raw, path.as_ptr())) };
        (!file.raw().is_null()).then_some(file)
    }

    /// Every use of a macro in `file`, with its arguments.
    pub fn invocations(&self, file: ClangFile) -> Vec<Span> {
        let mut cursors = self.top_level();
        cursors.retain(|cursor| cursor.kind() == CXCursor_MacroExpansion && cursor.location().file == file);
        cursors.into_iter().map(Cursor::span).collect()
    }

    /// The parts of `file` that the preprocessor skipped when it first read it.
    pub fn skipped(&self, file: ClangFile) -> Vec<Span> {
        // SAFETY: the unit is alive, and the file is live or null. It is only compared with the unit's own files.
        let list = unsafe { clang_getSkippedRanges(self.raw, file.raw()) };
        // SAFETY: libclang always returns a list, though it may be empty.
        let CXSourceRangeList { count, ranges } = unsafe { list.read() };
        let mut spans = Vec::new();
        for index in 0..count as usize {
            // SAFETY: the list holds `count` ranges, which belong to this unit.
            let extent = unsafe { SourceRange::new(ranges.add(index).read()) };
            spans.push(extent.span());
        }
        // SAFETY: the list is ours, and is not used again.
        unsafe { clang_disposeSourceRangeList(list) };
        spans
    }
}

impl Drop for TranslationUnit {
    fn drop(&mut self) {
        // SAFETY: the unit is ours or null, and no handle borrows it any more.
        unsafe { clang_disposeTranslationUnit(self.raw) };
        // SAFETY: the index is ours, and its only unit is gone.
        unsafe { clang_disposeIndex(self.index) };
    }
}
