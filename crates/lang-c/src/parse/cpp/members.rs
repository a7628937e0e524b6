//! Finds the members that an object has in all its parts: its bases, its elements, and its members' own.

use std::collections::HashSet;

use clang_sys::*;

use crate::parse::clang::{ClangType, Cursor};

/// Remembers the classes that it has been through, so that each member is given once.
#[derive(Default)]
pub struct Members {
    seen: HashSet<usize>,
}

impl Members {
    /// The declarations of the members that an object of type `whole` may hold, and that no earlier call has given.
    pub fn new_in<'u>(&mut self, whole: ClangType<'u>) -> Vec<Cursor<'u>> {
        let mut members = Vec::new();
        let mut parts = vec![whole];
        while let Some(ty) = parts.pop() {
            if ty.element().kind() != CXType_Invalid {
                parts.push(ty.element());
                continue;
            }
            if !self.seen.insert(ty.identity()) {
                continue;
            }
            parts.extend(ty.fields().into_iter().map(Cursor::ty));
            for child in written_in(ty) {
                if child.kind() == CXCursor_FieldDecl {
                    members.push(child);
                    parts.push(child.ty());
                } else if child.kind() == CXCursor_CXXBaseSpecifier {
                    parts.push(child.ty());
                    // libclang does not tell what such a base has become, and it may be made of any argument.
                    if child.ty().is_dependent() {
                        parts.extend(ty.template_arguments());
                    }
                }
            }
        }
        members
    }
}

/// What stands in the body of a class. libclang shows that of an instantiation only in its template.
fn written_in(class: ClangType) -> Vec<Cursor> {
    let declaration = class.declaration();
    let bodies = [Some(declaration), declaration.template()].into_iter().flatten().filter_map(Cursor::definition);
    bodies.flat_map(Cursor::children).collect()
}
