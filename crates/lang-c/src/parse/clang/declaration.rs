//! What libclang tells of the declarations that only C++ has.
//!
//! Each of these functions checks the cursor's kind, and answers the wrong kind with 0 or a null cursor.

use clang_sys::*;

use super::{Cursor, take_string};

impl Cursor<'_> {
    /// The declaration that has the function's body, or the variable's initialiser.
    pub fn definition(self) -> Option<Self> {
        // SAFETY: the handle is live, and the answer is null or belongs to the same unit.
        let definition = unsafe { Self::new(clang_getCursorDefinition(self.raw)) };
        definition.unless_null()
    }

    pub fn first_declaration(self) -> Self {
        // SAFETY: the handle is live, and the answer belongs to the same unit.
        unsafe { Self::new(clang_getCanonicalCursor(self.raw)) }
    }

    /// The template, or the member of one, that it was made from.
    pub fn template(self) -> Option<Self> {
        // SAFETY: the handle is live, and the answer is null or belongs to the same unit.
        let template = unsafe { Self::new(clang_getSpecializedCursorTemplate(self.raw)) };
        template.unless_null()
    }

    /// The class or the block of a namespace in which it is written.
    pub fn surroundings(self) -> Option<Self> {
        // SAFETY: the handle is live, and the answer is null or belongs to the same unit.
        let surroundings = unsafe { Self::new(clang_getCursorLexicalParent(self.raw)) };
        surroundings.unless_null()
    }

    /// Its name, with any template arguments.
    pub fn display_name(self) -> String {
        // SAFETY: the handle is live, and the string is ours to dispose of.
        unsafe { take_string(clang_getCursorDisplayName(self.raw)) }
    }

    /// The declaration with its macros expanded, and without a body or an initialiser.
    pub fn printed(self) -> String {
        // SAFETY: the handle is live.
        let policy = unsafe { clang_getCursorPrintingPolicy(self.raw) };
        for property in [CXPrintingPolicy_TerseOutput, CXPrintingPolicy_SuppressInitializers] {
            // SAFETY: the policy is ours, or null, which libclang passes over.
            unsafe { clang_PrintingPolicy_setProperty(policy, property, 1) };
        }
        // SAFETY: the handle and the policy are live, and the string is ours to dispose of.
        let printed = unsafe { take_string(clang_getCursorPrettyPrinted(self.raw, policy)) };
        // SAFETY: the policy is not used again.
        unsafe { clang_PrintingPolicy_dispose(policy) };
        printed
    }

    /// Whether it is a constructor, or a template of one.
    pub fn is_constructor(self) -> bool {
        // SAFETY: the handle is live.
        let kind_of_instances = unsafe { clang_getTemplateCursorKind(self.raw) };
        self.kind() == CXCursor_Constructor || kind_of_instances == CXCursor_Constructor
    }

    pub fn is_default_constructor(self) -> bool {
        // SAFETY: the handle is live.
        unsafe { clang_CXXConstructor_isDefaultConstructor(self.raw) != 0 }
    }

    pub fn is_defaulted(self) -> bool {
        // SAFETY: the handle is live.
        unsafe { clang_CXXMethod_isDefaulted(self.raw) != 0 }
    }

    pub fn is_explicit(self) -> bool {
        // SAFETY: the handle is live.
        unsafe { clang_CXXMethod_isExplicit(self.raw) != 0 }
    }

    pub fn is_const_member(self) -> bool {
        // SAFETY: the handle is live.
        unsafe { clang_CXXMethod_isConst(self.raw) != 0 }
    }

    /// Whether it is neither deleted, private nor protected.
    pub fn is_for_anyone(self) -> bool {
        // SAFETY: the handle is live.
        let access = unsafe { clang_getCXXAccessSpecifier(self.raw) };
        // SAFETY: the handle is live.
        let availability = unsafe { clang_getCursorAvailability(self.raw) };
        access != CX_CXXPrivate && access != CX_CXXProtected && availability != CXAvailability_NotAvailable
    }

    pub fn is_inline_namespace(self) -> bool {
        // SAFETY: the handle is live.
        unsafe { clang_Cursor_isInlineNamespace(self.raw) != 0 }
    }

    /// Whether it is a namespace or a class that has no name.
    pub fn is_anonymous(self) -> bool {
        // SAFETY: the handle is live.
        unsafe { clang_Cursor_isAnonymous(self.raw) != 0 }
    }

    /// Whether the function's type is written with `auto` or `decltype(auto)` for its result.
    pub fn has_deduced_result(self) -> bool {
        // SAFETY: the handle is live.
        let written = unsafe { clang_getCursorResultType(self.raw) };
        written.kind == CXType_Auto
    }
}
