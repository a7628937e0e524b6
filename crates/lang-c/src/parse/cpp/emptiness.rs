//! Tells which empty values a function can return.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use clang_sys::*;

use super::allowed::Judge;
use crate::cpp::Allowed;
use crate::parse::clang::{ClangType, Cursor};

/// The library's classes whose default value is empty, and whose moves touch none of their elements.
const CONTAINERS: [&str; 16] = [
    "basic_string",
    "basic_string_view",
    "deque",
    "forward_list",
    "function",
    "list",
    "map",
    "multimap",
    "multiset",
    "path",
    "set",
    "unordered_map",
    "unordered_multimap",
    "unordered_multiset",
    "unordered_set",
    "vector",
];

impl Judge<'_> {
    /// For a function that is declared to return `result`.
    pub fn empty_values(&mut self, result: ClangType) -> Allowed {
        let value = match result.kind() {
            CXType_Bool => Allowed::TRUTH,
            _ if self.types.get(result).is_arithmetic() => Allowed::ZERO,
            _ if self.year < 2011 => return Allowed::NOTHING,
            CXType_Pointer => Allowed::NULLPTR,
            CXType_Enum => Allowed::NOTHING,
            CXType_Record => return of_class(result.declaration()),
            _ => return Allowed::NOTHING,
        };
        value | Allowed::BRACES | Allowed::UNSEEN_MOVE
    }
}

fn of_class(class: Cursor) -> Allowed {
    if !class.is_in_system_header() {
        return Allowed::BRACES.only_if(can_be_empty(class));
    }
    let name = class.name();
    match name.as_str() {
        "optional" => {
            Allowed::NULLOPT.only_if(class.ty().unqualified_spelling().starts_with("std::")) | Allowed::BRACES
        }
        "unique_ptr" | "shared_ptr" => Allowed::NULLPTR | Allowed::BRACES | Allowed::UNSEEN_MOVE,
        name => (Allowed::BRACES | Allowed::UNSEEN_MOVE).only_if(CONTAINERS.contains(&name)),
    }
}

/// A template's default constructor may be declared and still not compile, so only a plain class counts.
fn can_be_empty(class: Cursor) -> bool {
    let Some(definition) = class.definition().filter(|_| class.template().is_none()) else { return false };
    let members = definition.children();
    if members.iter().any(|member| member.is_constructor()) {
        return members
            .iter()
            .any(|member| member.is_default_constructor() && member.is_for_anyone() && !member.is_explicit());
    }
    let is_scalar = |ty: ClangType| ty.is_arithmetic() || matches!(ty.kind(), CXType_Pointer | CXType_Enum);
    let fields: Vec<&Cursor> = members.iter().filter(|member| member.kind() == CXCursor_FieldDecl).collect();
    let has_base = members.iter().any(|member| member.kind() == CXCursor_CXXBaseSpecifier);
    let is_plain =
        |ty: ClangType| is_scalar(ty) || ty.kind() == CXType_Record && of_class(ty.declaration()).has(Allowed::BRACES);
    !has_base && !fields.is_empty() && fields.iter().all(|field| is_plain(field.ty()))
}
