//! Safe wrappers around libclang's handles. Each borrows the translation unit that keeps it valid.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;

use clang_sys::*;

use crate::tree::Number;
use sievert_model::source::Span;

/// Calls libclang.
macro_rules! clang {
    ($call:expr) => {
        // SAFETY: every handle passed here borrows a live translation unit, and libclang answers a handle of the
        // wrong kind with a null or invalid value.
        unsafe { $call }
    };
}

fn owned_bytes(string: CXString) -> Vec<u8> {
    let pointer = clang!(clang_getCString(string));
    let bytes = if pointer.is_null() { Vec::new() } else { clang!(CStr::from_ptr(pointer)).to_bytes().to_vec() };
    clang!(clang_disposeString(string));
    bytes
}

pub fn owned_string(string: CXString) -> String {
    String::from_utf8_lossy(&owned_bytes(string)).into_owned()
}

fn c_path(path: &Path) -> Option<CString> {
    CString::new(path.as_os_str().as_bytes()).ok()
}

pub struct Unit {
    index: CXIndex,
    raw: CXTranslationUnit,
}

pub struct Diagnostic<'u> {
    pub location: Location<'u>,
    pub fatal: bool,
    pub in_system_header: bool,
    pub message: String,
}

impl Unit {
    /// It reads `texts` in place of the files at their paths. `None` if libclang gives up without a tree.
    pub fn parse(file: &Path, arguments: &[String], texts: &[(PathBuf, Vec<u8>)], skip_bodies: bool) -> Option<Self> {
        let file = c_path(file)?;
        let arguments: Vec<CString> =
            arguments.iter().map(|argument| CString::new(argument.as_str()).ok()).collect::<Option<_>>()?;
        let paths: Vec<CString> = texts.iter().map(|(path, _)| c_path(path)).collect::<Option<_>>()?;
        let unsaved = |(path, (_, text)): (&CString, &(_, Vec<u8>))| CXUnsavedFile {
            Filename: path.as_ptr(),
            Contents: text.as_ptr().cast(),
            Length: text.len() as _,
        };
        // libclang copies them.
        let mut unsaved: Vec<CXUnsavedFile> = paths.iter().zip(texts).map(unsaved).collect();
        let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        let options = CXTranslationUnit_DetailedPreprocessingRecord
            | CXTranslationUnit_KeepGoing
            | if skip_bodies { CXTranslationUnit_SkipFunctionBodies } else { 0 };
        let mut unit = Self { index: clang!(clang_createIndex(0, 0)), raw: ptr::null_mut() };
        let (argv, argc) = (pointers.as_ptr(), pointers.len() as i32);
        let error = clang!(clang_parseTranslationUnit2(
            unit.index,
            file.as_ptr(),
            argv,
            argc,
            unsaved.as_mut_ptr(),
            unsaved.len() as u32,
            options,
            &mut unit.raw
        ));
        (error == CXError_Success).then_some(unit)
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor(clang!(clang_getTranslationUnitCursor(self.raw)), PhantomData)
    }

    pub fn errors(&self) -> Vec<Diagnostic<'_>> {
        let read = |index| {
            let raw = clang!(clang_getDiagnostic(self.raw, index));
            let severity = clang!(clang_getDiagnosticSeverity(raw));
            let location = clang!(clang_getDiagnosticLocation(raw));
            let diagnostic = (severity >= CXDiagnostic_Error).then(|| Diagnostic {
                location: Location::new(location),
                fatal: severity == CXDiagnostic_Fatal,
                in_system_header: clang!(clang_Location_isInSystemHeader(location)) != 0,
                message: owned_string(clang!(clang_formatDiagnostic(raw, clang_defaultDiagnosticDisplayOptions()))),
            });
            clang!(clang_disposeDiagnostic(raw));
            diagnostic
        };
        (0..clang!(clang_getNumDiagnostics(self.raw))).filter_map(read).collect()
    }

    /// The main file and all that it includes, once for each time that it is read.
    pub fn files(&self) -> Vec<File<'_>> {
        extern "C" fn visit(file: CXFile, _: *mut CXSourceLocation, _: u32, data: CXClientData) {
            // SAFETY: `data` is the vector below, which outlives the visit.
            unsafe { &mut *data.cast::<Vec<File>>() }.push(File(file, PhantomData));
        }
        let mut files: Vec<File> = Vec::new();
        clang!(clang_getInclusions(self.raw, visit, (&raw mut files).cast::<c_void>()));
        files
    }

    /// The file at `path`, whether or not the unit reads it.
    pub fn file(&self, path: &Path) -> Option<File<'_>> {
        let path = c_path(path)?;
        let raw = clang!(clang_getFile(self.raw, path.as_ptr()));
        (!raw.is_null()).then_some(File(raw, PhantomData))
    }

    /// Every use of a macro in `file`, with its arguments.
    pub fn invocations(&self, file: File) -> Vec<Span> {
        let mut cursors = self.root().children();
        cursors.retain(|cursor| cursor.kind() == CXCursor_MacroExpansion && cursor.location().file == file);
        cursors.into_iter().map(Cursor::span).collect()
    }

    /// The parts of `file` that the preprocessor skipped when it first read it.
    pub fn skipped(&self, file: File) -> Vec<Span> {
        let list = clang!(clang_getSkippedRanges(self.raw, file.0));
        let count = clang!((*list).count) as usize;
        let range = |index| clang!(*(*list).ranges.add(index));
        let spans = (0..count)
            .map(|index| ends(range(index)))
            .map(|(start, end)| Span::new(start.offset, end.offset))
            .collect();
        clang!(clang_disposeSourceRangeList(list));
        spans
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        clang!(clang_disposeTranslationUnit(self.raw));
        clang!(clang_disposeIndex(self.index));
    }
}

#[derive(Clone, Copy)]
pub struct File<'u>(CXFile, PhantomData<&'u Unit>);

impl File<'_> {
    /// As the compiler found it, so perhaps relative to its working folder.
    pub fn path(self) -> PathBuf {
        OsStr::from_bytes(&owned_bytes(clang!(clang_getFileName(self.0)))).into()
    }
}

impl PartialEq for File<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || clang!(clang_File_isEqual(self.0, other.0)) != 0
    }
}

/// Where a token is written if it comes from a macro's argument, and otherwise where the macro is used.
#[derive(Clone, Copy)]
pub struct Location<'u> {
    pub file: File<'u>,
    pub offset: u32,
    pub from_macro: bool,
}

impl Location<'_> {
    fn new(raw: CXSourceLocation) -> Self {
        let (mut file, mut offset) = (ptr::null_mut(), 0);
        clang!(clang_getFileLocation(raw, &mut file, ptr::null_mut(), ptr::null_mut(), &mut offset));
        // Clang marks a location inside a macro expansion with its top bit; no function of libclang exposes that.
        Self { file: File(file, PhantomData), offset, from_macro: raw.int_data >> 31 == 1 }
    }
}

fn ends<'u>(range: CXSourceRange) -> (Location<'u>, Location<'u>) {
    (Location::new(clang!(clang_getRangeStart(range))), Location::new(clang!(clang_getRangeEnd(range))))
}

#[derive(Clone, Copy)]
pub struct Cursor<'u>(CXCursor, PhantomData<&'u Unit>);

impl<'u> Cursor<'u> {
    fn wrap(raw: CXCursor) -> Option<Self> {
        (clang!(clang_Cursor_isNull(raw)) == 0).then_some(Self(raw, PhantomData))
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    pub fn is_expression(self) -> bool {
        clang!(clang_isExpression(self.kind())) != 0
    }

    pub fn is_statement(self) -> bool {
        clang!(clang_isStatement(self.kind())) != 0
    }

    pub fn is_declaration(self) -> bool {
        clang!(clang_isDeclaration(self.kind())) != 0
    }

    pub fn is_definition(self) -> bool {
        clang!(clang_isCursorDefinition(self.0)) != 0
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn visit(child: CXCursor, _: CXCursor, data: CXClientData) -> CXChildVisitResult {
            // SAFETY: `data` is the vector below, which outlives the visit.
            unsafe { &mut *data.cast::<Vec<Cursor>>() }.push(Cursor(child, PhantomData));
            CXChildVisit_Continue
        }
        let mut children: Vec<Self> = Vec::new();
        clang!(clang_visitChildren(self.0, visit, (&raw mut children).cast::<c_void>()));
        children
    }

    pub fn name(self) -> String {
        owned_string(clang!(clang_getCursorSpelling(self.0)))
    }

    pub fn location(self) -> Location<'u> {
        Location::new(clang!(clang_getCursorLocation(self.0)))
    }

    pub fn extent(self) -> (Location<'u>, Location<'u>) {
        ends(clang!(clang_getCursorExtent(self.0)))
    }

    pub fn span(self) -> Span {
        let (start, end) = self.extent();
        Span::new(start.offset, end.offset)
    }

    pub fn has_extent_of(self, other: Self) -> bool {
        clang!(clang_equalRanges(clang_getCursorExtent(self.0), clang_getCursorExtent(other.0))) != 0
    }

    pub fn ty(self) -> ClangType<'u> {
        ClangType::canonical(clang!(clang_getCursorType(self.0)))
    }

    pub fn result_type(self) -> ClangType<'u> {
        ClangType::canonical(clang!(clang_getCursorResultType(self.0)))
    }

    pub fn referenced(self) -> Option<Self> {
        Self::wrap(clang!(clang_getCursorReferenced(self.0)))
    }

    /// The same for every declaration of one entity.
    pub fn identity(self) -> usize {
        clang!(clang_getCanonicalCursor(self.0)).data[0] as usize
    }

    pub fn initialiser(self) -> Option<Self> {
        Self::wrap(clang!(clang_Cursor_getVarDeclInitializer(self.0)))
    }

    pub fn has_static_storage(self) -> bool {
        clang!(clang_Cursor_hasVarDeclGlobalStorage(self.0)) == 1
    }

    pub fn storage_class(self) -> CX_StorageClass {
        clang!(clang_Cursor_getStorageClass(self.0))
    }

    /// What it is declared in: a member's structure, or a function's translation unit.
    pub fn owner(self) -> Option<Self> {
        Self::wrap(clang!(clang_getCursorSemanticParent(self.0)))
    }

    pub fn parameters(self) -> impl Iterator<Item = Self> {
        let count = clang!(clang_Cursor_getNumArguments(self.0)).max(0) as u32;
        (0..count).filter_map(move |index| Self::wrap(clang!(clang_Cursor_getArgument(self.0, index))))
    }

    /// `None` unless it declares a bit-field.
    pub fn bit_width(self) -> Option<u32> {
        clang!(clang_getFieldDeclBitWidth(self.0)).try_into().ok()
    }

    pub fn is_in_system_header(self) -> bool {
        clang!(clang_Location_isInSystemHeader(clang_getCursorLocation(self.0))) != 0
    }

    pub fn is_in_main_file(self) -> bool {
        clang!(clang_Location_isFromMainFile(clang_getCursorLocation(self.0))) != 0
    }

    pub fn binary_operator(self) -> String {
        owned_string(clang!(clang_getBinaryOperatorKindSpelling(clang_getCursorBinaryOperatorKind(self.0))))
    }

    pub fn unary_operator(self) -> CXUnaryOperatorKind {
        clang!(clang_getCursorUnaryOperatorKind(self.0))
    }

    /// The value of a constant expression.
    pub fn number(self) -> Option<Number> {
        let result = clang!(clang_Cursor_Evaluate(self.0));
        if result.is_null() {
            return None;
        }
        let kind = clang!(clang_EvalResult_getKind(result));
        let number = if kind == CXEval_Float {
            Some(Number::Floating(clang!(clang_EvalResult_getAsDouble(result))))
        } else if kind != CXEval_Int {
            None
        } else if clang!(clang_EvalResult_isUnsignedInt(result)) != 0 {
            Some(Number::Integer(clang!(clang_EvalResult_getAsUnsigned(result)).into()))
        } else {
            Some(Number::Integer(clang!(clang_EvalResult_getAsLongLong(result)).into()))
        };
        clang!(clang_EvalResult_dispose(result));
        number
    }

    pub fn integer_value(self) -> Option<u64> {
        let result = clang!(clang_Cursor_Evaluate(self.0));
        if result.is_null() {
            return None;
        }
        let value = (clang!(clang_EvalResult_getKind(result)) == CXEval_Int)
            .then(|| clang!(clang_EvalResult_getAsUnsigned(result)));
        clang!(clang_EvalResult_dispose(result));
        value
    }
}

/// A canonical type: typedefs are resolved.
#[derive(Clone, Copy)]
pub struct ClangType<'u>(CXType, PhantomData<&'u Unit>);

impl ClangType<'_> {
    fn canonical(raw: CXType) -> Self {
        Self(clang!(clang_getCanonicalType(raw)), PhantomData)
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    pub fn identity(self) -> usize {
        self.0.data[0] as usize
    }

    pub fn unqualified_spelling(self) -> String {
        owned_string(clang!(clang_getTypeSpelling(clang_getUnqualifiedType(self.0))))
    }

    /// In bytes; negative if it has none.
    pub fn size(self) -> i64 {
        clang!(clang_Type_getSizeOf(self.0))
    }

    pub fn is_const(self) -> bool {
        clang!(clang_isConstQualifiedType(self.0)) != 0
    }

    pub fn is_volatile(self) -> bool {
        clang!(clang_isVolatileQualifiedType(self.0)) != 0 || self.kind() == CXType_Atomic
    }

    pub fn pointee(self) -> Self {
        Self::canonical(clang!(clang_getPointeeType(self.0)))
    }

    pub fn element(self) -> Self {
        Self::canonical(clang!(clang_getArrayElementType(self.0)))
    }

    pub fn atomic_value(self) -> Self {
        Self::canonical(clang!(clang_Type_getValueType(self.0)))
    }

    pub fn enum_integer(self) -> Self {
        Self::canonical(clang!(clang_getEnumDeclIntegerType(clang_getTypeDeclaration(self.0))))
    }

    /// How many parameters a function's prototype names.
    pub fn parameter_count(self) -> usize {
        clang!(clang_getNumArgTypes(self.0)).max(0) as usize
    }
}
