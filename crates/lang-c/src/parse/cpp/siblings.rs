//! Tells whether a call could name another function in place of its own.
//!
//! libclang cannot resolve a call that nobody has written. But a *sibling*, which is declared beside the callee and with
//! the same parameters, takes whatever the callee takes.

use std::collections::HashMap;

use clang_sys::CXCursor_FriendDecl;

use super::is_function;
use crate::parse::clang::Cursor;

#[derive(Default)]
pub struct Siblings<'u> {
    /// By the first declaration of a function or a template: the functions that are declared beside it, with their names.
    beside: HashMap<usize, Vec<(String, Cursor<'u>)>>,
}

/// Whether the two must also return the same type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    Parameters,
    ParametersAndResult,
}

impl<'u> Siblings<'u> {
    pub fn has(&mut self, callee: Cursor<'u>, name: &str, likeness: Likeness) -> bool {
        let written = as_written(callee);
        let beside = self.beside.entry(written.identity()).or_insert_with(|| functions_beside(written));
        let has_same_result = |other: Cursor| other.result_type().identity() == written.result_type().identity();
        let namesakes = beside.iter().filter(|(other_name, _)| other_name == name).map(|(_, other)| *other);
        let mut alike = namesakes.filter(|other| parameters_of(*other) == parameters_of(written));
        alike.any(|other| other.is_for_anyone() && (likeness == Likeness::Parameters || has_same_result(other)))
    }
}

/// The first declaration of the function, or of the template that it was made from.
fn as_written(function: Cursor) -> Cursor {
    let templates =
        std::iter::successors(Some(function), |made| made.template().filter(|it| it.identity() != made.identity()));
    templates.last().unwrap_or(function).first_declaration()
}

fn parameters_of(function: Cursor) -> (Vec<usize>, bool) {
    (function.ty().parameters().map(|ty| ty.identity()).collect(), function.is_const_member())
}

fn functions_beside(function: Cursor) -> Vec<(String, Cursor)> {
    let declarations = function.surroundings().map(Cursor::children).unwrap_or_default();
    let mut functions = Vec::new();
    for declaration in declarations {
        let declared =
            if declaration.kind() == CXCursor_FriendDecl { declaration.children() } else { vec![declaration] };
        functions.extend(declared.into_iter().filter(|it| is_function(*it)).map(|it| (it.name(), it)));
    }
    functions
}
