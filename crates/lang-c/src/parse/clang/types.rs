//! libclang's types. A question that does not suit a type, such as the element of an `int`, gives the invalid type.

use std::marker::PhantomData;

use clang_sys::*;

use super::{Cursor, TranslationUnit, take_string};

/// A canonical type, which is one whose typedefs are resolved, or else the invalid type.
#[derive(Clone, Copy)]
pub struct ClangType<'u> {
    raw: CXType,
    unit: PhantomData<&'u TranslationUnit>,
}

impl<'u> ClangType<'u> {
    /// # Safety
    /// `raw` must be invalid, or come from a unit that outlives the result.
    pub(super) unsafe fn canonical(raw: CXType) -> Self {
        // SAFETY: the caller promises a type that is live or invalid, and libclang accepts both.
        let raw = unsafe { clang_getCanonicalType(raw) };
        Self { raw, unit: PhantomData }
    }

    pub fn kind(self) -> CXTypeKind {
        self.raw.kind
    }

    /// A number that is the same only for the same type, within one unit.
    pub fn identity(self) -> usize {
        self.raw.data[0] as usize
    }

    /// How it is written, without `const` and its kin.
    pub fn unqualified_spelling(self) -> String {
        if self.kind() == CXType_Invalid {
            return String::new();
        }
        // SAFETY: the handle is live, and not the invalid type, which libclang does not check for here. The string is
        // ours to dispose of.
        unsafe { take_string(clang_getTypeSpelling(clang_getUnqualifiedType(self.raw))) }
    }

    /// Its size in bytes, or a negative `CXTypeLayoutError` if it has none.
    pub fn size(self) -> i64 {
        // SAFETY: the handle is live or invalid, and libclang accepts both.
        unsafe { clang_Type_getSizeOf(self.raw) }
    }

    pub fn is_const(self) -> bool {
        // SAFETY: the function reads only the bits of the handle itself.
        unsafe { clang_isConstQualifiedType(self.raw) != 0 }
    }

    /// Whether it is `volatile` or `_Atomic`.
    pub fn is_volatile(self) -> bool {
        // SAFETY: the function reads only the bits of the handle itself.
        self.kind() == CXType_Atomic || unsafe { clang_isVolatileQualifiedType(self.raw) } != 0
    }

    pub fn pointee(self) -> Self {
        // SAFETY: the handle is live or invalid, and the answer is invalid or belongs to the same unit.
        unsafe { Self::canonical(clang_getPointeeType(self.raw)) }
    }

    pub fn element(self) -> Self {
        // SAFETY: the handle is live or invalid, and the answer is invalid or belongs to the same unit.
        unsafe { Self::canonical(clang_getArrayElementType(self.raw)) }
    }

    /// The `T` of `_Atomic(T)`.
    pub fn atomic_value(self) -> Self {
        // SAFETY: the handle is live or invalid, and the answer is invalid or belongs to the same unit.
        unsafe { Self::canonical(clang_Type_getValueType(self.raw)) }
    }

    /// The integer type that holds an enumeration's values.
    pub fn enum_integer(self) -> Self {
        // SAFETY: the handle is live or invalid, and libclang accepts both.
        let declaration = unsafe { clang_getTypeDeclaration(self.raw) };
        // SAFETY: the cursor may be of any kind, and the answer is invalid or belongs to the same unit.
        unsafe { Self::canonical(clang_getEnumDeclIntegerType(declaration)) }
    }

    /// `bool` and the character types count as integers.
    pub fn is_integer_or_enum(self) -> bool {
        (CXType_Bool..=CXType_Int128).contains(&self.kind()) || self.kind() == CXType_Enum
    }

    /// Whether it is an integer type, `float`, `double` or `long double`.
    pub fn is_arithmetic(self) -> bool {
        (CXType_Bool..=CXType_LongDouble).contains(&self.kind())
    }

    /// Whether only an instantiation of its template can tell which type it is.
    pub fn is_dependent(self) -> bool {
        // libclang has no kind for `char8_t` either.
        let is_unexposed = self.kind() == CXType_Unexposed && self.unqualified_spelling() != "char8_t";
        is_unexposed || self.kind() == CXType_Dependent || self.kind() == CXType_Auto
    }

    /// The declaration of a class or an enumeration.
    pub fn declaration(self) -> Cursor<'u> {
        // SAFETY: the handle is live or invalid, and the answer is invalid or belongs to the same unit.
        unsafe { Cursor::new(clang_getTypeDeclaration(self.raw)) }
    }

    /// The data members of a class. Unlike the children of its declaration, these include those of an instantiation.
    pub fn fields(self) -> Vec<Cursor<'u>> {
        extern "C" fn collect(field: CXCursor, fields: CXClientData) -> CXVisitorResult {
            // SAFETY: this is only called with the vector below, which nothing else uses during the visit.
            let fields = unsafe { &mut *fields.cast::<Vec<Cursor>>() };
            // SAFETY: the field belongs to the type's unit, which the vector borrows.
            fields.push(unsafe { Cursor::new(field) });
            CXVisit_Continue
        }
        let mut fields: Vec<Cursor> = Vec::new();
        // SAFETY: the type is live or invalid, and `collect` gets the kind of vector that it expects.
        unsafe { clang_Type_visitFields(self.raw, collect, (&raw mut fields).cast()) };
        fields
    }

    /// The arguments of a class's template. One that is no type gives the invalid type.
    pub fn template_arguments(self) -> impl Iterator<Item = Self> {
        // SAFETY: the type is live or invalid. One without arguments gives -1.
        let count = unsafe { clang_Type_getNumTemplateArguments(self.raw) }.max(0) as u32;
        // SAFETY: the index is below the count, and the result is invalid or belongs to the same unit.
        (0..count).map(move |index| unsafe { Self::canonical(clang_Type_getTemplateArgumentAsType(self.raw, index)) })
    }

    /// The types of a function's parameters.
    pub fn parameters(self) -> impl Iterator<Item = Self> {
        // SAFETY: the handle is live, and each answer is invalid or belongs to the same unit.
        (0..self.parameter_count() as u32)
            .map(move |index| unsafe { Self::canonical(clang_getArgType(self.raw, index)) })
    }

    /// How many parameters a function's prototype names.
    pub fn parameter_count(self) -> usize {
        // SAFETY: the handle is live or invalid. Anything but a function gives -1.
        unsafe { clang_getNumArgTypes(self.raw) }.max(0) as usize
    }
}
