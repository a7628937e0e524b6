//! The nodes of libclang's syntax tree, which it calls cursors.
//!
//! Most of libclang's functions check a cursor's kind, and answer the wrong kind with a null or invalid value. For
//! those that do not, the kind is checked here.

use std::marker::PhantomData;

use clang_sys::*;
use sievert_model::source::Span;

use super::location::{Location, SourceRange};
use super::{ClangType, TranslationUnit, take_string};
use crate::tree::Number;

#[derive(Clone, Copy)]
pub struct Cursor<'u> {
    pub(super) raw: CXCursor,
    unit: PhantomData<&'u TranslationUnit>,
}

impl<'u> Cursor<'u> {
    /// # Safety
    /// `raw` must come from a unit that outlives the result.
    pub(super) unsafe fn new(raw: CXCursor) -> Self {
        Self { raw, unit: PhantomData }
    }

    /// `None` for the null cursor, by which libclang says that there is no such node.
    pub(super) fn unless_null(self) -> Option<Self> {
        // SAFETY: the handle is live.
        let is_null = unsafe { clang_Cursor_isNull(self.raw) } != 0;
        (!is_null).then_some(self)
    }

    pub fn kind(self) -> CXCursorKind {
        self.raw.kind
    }

    pub fn is_expression(self) -> bool {
        // SAFETY: the function only compares a number.
        unsafe { clang_isExpression(self.kind()) != 0 }
    }

    pub fn is_statement(self) -> bool {
        // SAFETY: the function only compares a number.
        unsafe { clang_isStatement(self.kind()) != 0 }
    }

    pub fn is_declaration(self) -> bool {
        // SAFETY: the function only compares a number.
        unsafe { clang_isDeclaration(self.kind()) != 0 }
    }

    pub fn is_definition(self) -> bool {
        // SAFETY: the handle is live, and may be of any kind.
        unsafe { clang_isCursorDefinition(self.raw) != 0 }
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn collect(child: CXCursor, _parent: CXCursor, children: CXClientData) -> CXChildVisitResult {
            // SAFETY: this is only called with the vector below, which nothing else uses during the visit.
            let children = unsafe { &mut *children.cast::<Vec<Cursor>>() };
            // SAFETY: a child belongs to its parent's unit, which the vector borrows.
            children.push(unsafe { Cursor::new(child) });
            CXChildVisit_Continue
        }
        let mut children: Vec<Self> = Vec::new();
        // SAFETY: the handle is live, and `collect` gets the kind of vector that it expects.
        unsafe { clang_visitChildren(self.raw, collect, (&raw mut children).cast()) };
        children
    }

    pub fn name(self) -> String {
        // SAFETY: the handle is live, and may be of any kind. The string is ours to dispose of.
        unsafe { take_string(clang_getCursorSpelling(self.raw)) }
    }

    pub fn location(self) -> Location<'u> {
        // SAFETY: the handle is live, and its place belongs to the same unit.
        unsafe { Location::new(clang_getCursorLocation(self.raw)) }
    }

    pub fn extent(self) -> SourceRange<'u> {
        // SAFETY: the handle is live, and its extent belongs to the same unit.
        unsafe { SourceRange::new(clang_getCursorExtent(self.raw)) }
    }

    pub fn span(self) -> Span {
        self.extent().span()
    }

    pub fn has_extent_of(self, other: Self) -> bool {
        // SAFETY: both handles are live, and their extents are only compared.
        unsafe { clang_equalRanges(clang_getCursorExtent(self.raw), clang_getCursorExtent(other.raw)) != 0 }
    }

    /// Whether both end with the very same token, even inside a macro.
    pub fn has_end_of(self, other: Self) -> bool {
        // SAFETY: the handle is live, and so its extent has an end.
        let end = |cursor: Self| unsafe { clang_getRangeEnd(clang_getCursorExtent(cursor.raw)) };
        // SAFETY: the places belong to live units, and are only compared.
        unsafe { clang_equalLocations(end(self), end(other)) != 0 }
    }

    pub fn ty(self) -> ClangType<'u> {
        // SAFETY: the handle is live, and its type is invalid or belongs to the same unit.
        unsafe { ClangType::canonical(clang_getCursorType(self.raw)) }
    }

    /// The type that a function returns.
    pub fn result_type(self) -> ClangType<'u> {
        // SAFETY: the handle is live, and the type is invalid or belongs to the same unit.
        unsafe { ClangType::canonical(clang_getCursorResultType(self.raw)) }
    }

    /// The declaration that a name refers to, or the definition of the macro that is used.
    pub fn referenced(self) -> Option<Self> {
        // SAFETY: the handle is live, and the answer is null or belongs to the same unit.
        let referenced = unsafe { Self::new(clang_getCursorReferenced(self.raw)) };
        referenced.unless_null()
    }

    /// A number that is the same for every declaration of one entity, within one unit.
    pub fn identity(self) -> usize {
        // SAFETY: the handle is live, and may be of any kind.
        let canonical = unsafe { clang_getCanonicalCursor(self.raw) };
        canonical.data[0] as usize
    }

    /// The expression that a variable's declaration gives it as its first value.
    pub fn initialiser(self) -> Option<Self> {
        if !self.is_declaration() {
            return None;
        }
        // SAFETY: the handle is a live declaration, and the answer is null or belongs to the same unit.
        let initialiser = unsafe { Self::new(clang_Cursor_getVarDeclInitializer(self.raw)) };
        initialiser.unless_null()
    }

    pub fn has_static_storage(self) -> bool {
        // SAFETY: the handle is live, and it is a declaration if the call is made.
        self.is_declaration() && unsafe { clang_Cursor_hasVarDeclGlobalStorage(self.raw) } == 1
    }

    pub fn storage_class(self) -> CX_StorageClass {
        if !self.is_declaration() {
            return CX_SC_Invalid;
        }
        // SAFETY: the handle is a live declaration.
        unsafe { clang_Cursor_getStorageClass(self.raw) }
    }

    /// What it is declared in: a member's structure, or a function's translation unit.
    pub fn owner(self) -> Option<Self> {
        // SAFETY: the handle is live, and the answer is null or belongs to the same unit.
        let owner = unsafe { Self::new(clang_getCursorSemanticParent(self.raw)) };
        owner.unless_null()
    }

    /// The declarations of a function's parameters, or the arguments of a call.
    pub fn parameters(self) -> impl Iterator<Item = Self> {
        // SAFETY: the handle is live. A kind that has no parameters gives -1.
        let count = unsafe { clang_Cursor_getNumArguments(self.raw) }.max(0) as u32;
        (0..count).filter_map(move |index| {
            // SAFETY: the handle is live, and the answer is null or belongs to the same unit.
            let parameter = unsafe { Self::new(clang_Cursor_getArgument(self.raw, index)) };
            parameter.unless_null()
        })
    }

    /// `None` unless it declares a bit-field.
    pub fn bit_width(self) -> Option<u32> {
        // SAFETY: the handle is live. Anything but a bit-field gives -1.
        let width = unsafe { clang_getFieldDeclBitWidth(self.raw) };
        width.try_into().ok()
    }

    pub fn is_in_system_header(self) -> bool {
        // SAFETY: the handle is live, and so its place is.
        unsafe { clang_Location_isInSystemHeader(clang_getCursorLocation(self.raw)) != 0 }
    }

    pub fn is_in_main_file(self) -> bool {
        // SAFETY: the handle is live, and so its place is.
        unsafe { clang_Location_isFromMainFile(clang_getCursorLocation(self.raw)) != 0 }
    }

    /// How the operator is written. `None` unless this is a binary expression.
    pub fn binary_operator(self) -> Option<String> {
        // SAFETY: the handle is live. Anything but a binary expression gives the invalid operator.
        let operator = unsafe { clang_getCursorBinaryOperatorKind(self.raw) };
        if operator == CXBinaryOperator_Invalid {
            return None;
        }
        // SAFETY: libclang knows this operator, and the string is ours to dispose of.
        Some(unsafe { take_string(clang_getBinaryOperatorKindSpelling(operator)) })
    }

    pub fn unary_operator(self) -> CXUnaryOperatorKind {
        // SAFETY: the handle is live. Anything but a unary expression gives the invalid operator.
        unsafe { clang_getCursorUnaryOperatorKind(self.raw) }
    }

    /// The value of a constant expression.
    pub fn number(self) -> Option<Number> {
        // SAFETY: the handle is live. Whatever cannot be evaluated gives null.
        let result = unsafe { clang_Cursor_Evaluate(self.raw) };
        if result.is_null() {
            return None;
        }
        Evaluation(result).number()
    }

    /// The value of a constant expression of an integer type. A negative one wraps around.
    pub fn integer_value(self) -> Option<u64> {
        match self.number()? {
            Number::Integer(value) => Some(value as u64),
            Number::Floating(_) => None,
        }
    }
}

/// Owns a result of `clang_Cursor_Evaluate` that is not null.
struct Evaluation(CXEvalResult);

impl Evaluation {
    fn number(&self) -> Option<Number> {
        // SAFETY: the result lives until it is dropped.
        let kind = unsafe { clang_EvalResult_getKind(self.0) };
        if kind == CXEval_Float {
            // SAFETY: the result is live, and holds a floating number.
            return Some(Number::Floating(unsafe { clang_EvalResult_getAsDouble(self.0) }));
        }
        if kind != CXEval_Int {
            return None;
        }
        // SAFETY: the result is live.
        let is_unsigned = unsafe { clang_EvalResult_isUnsignedInt(self.0) } != 0;
        let value = if is_unsigned {
            // SAFETY: the result is live, and holds an unsigned integer.
            i128::from(unsafe { clang_EvalResult_getAsUnsigned(self.0) })
        } else {
            // SAFETY: the result is live, and holds a signed integer.
            i128::from(unsafe { clang_EvalResult_getAsLongLong(self.0) })
        };
        Some(Number::Integer(value))
    }
}

impl Drop for Evaluation {
    fn drop(&mut self) {
        // SAFETY: the result is ours, and is not used again.
        unsafe { clang_EvalResult_dispose(self.0) };
    }
}
