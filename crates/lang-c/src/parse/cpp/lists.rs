//! Tells to which type the elements between braces are converted. libclang shows a list as it is written, without that.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use clang_sys::*;

use crate::parse::clang::{ClangType, Cursor};

/// What an element of a list initialises.
#[derive(Clone, Copy)]
pub enum Target<'u> {
    Known(ClangType<'u>),
    Unknown,
}

/// `None` unless `parent` is a list, or an element with a designator such as `.x = 1`.
pub fn target_of<'u>(parent: Cursor<'u>, children: &[Cursor<'u>], child: Cursor<'u>) -> Option<Target<'u>> {
    if parent.kind() == CXCursor_UnexposedExpr && children.first()?.kind() == CXCursor_MemberRef {
        let member = children.iter().rfind(|designator| designator.kind() == CXCursor_MemberRef)?;
        return Some(Target::Known(member.ty()));
    }
    let has_designator = child.ty().kind() == CXType_Void && child.kind() == CXCursor_UnexposedExpr;
    if parent.kind() != CXCursor_InitListExpr || has_designator {
        return None;
    }
    let list = parent.ty();
    let ty = match list.kind() {
        CXType_ConstantArray | CXType_IncompleteArray => Some(list.element()),
        CXType_Record => {
            children.iter().position(|it| it.has_extent_of(child)).and_then(|index| field_of(list, &children[..=index]))
        }
        CXType_Void => None,
        _ => Some(list),
    };
    // Where inner braces are left out, a number goes to a part of the element.
    let is_whole = |ty: &ClangType| !is_aggregate(*ty) || !is_number(child);
    Some(ty.filter(is_whole).map_or(Target::Unknown, Target::Known))
}

/// The member that the last of `elements` initialises, if each of them plainly initialises one.
fn field_of<'u>(class: ClangType<'u>, elements: &[Cursor]) -> Option<ClangType<'u>> {
    let members = class.declaration().definition()?.children();
    if members.iter().any(|member| member.kind() == CXCursor_CXXBaseSpecifier || member.is_anonymous()) {
        return None;
    }
    let fields: Vec<Cursor> = members.into_iter().filter(|member| member.kind() == CXCursor_FieldDecl).collect();
    let is_spread = fields.iter().zip(elements).any(|(field, element)| is_aggregate(field.ty()) && is_number(*element));
    fields.get(elements.len() - 1).filter(|_| !is_spread).map(|field| field.ty())
}

fn is_aggregate(ty: ClangType) -> bool {
    matches!(ty.kind(), CXType_Record | CXType_ConstantArray)
}

fn is_number(element: Cursor) -> bool {
    element.ty().is_arithmetic()
}
