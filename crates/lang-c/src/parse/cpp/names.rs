//! Names a function for the user, and tells it from its overloads.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use clang_sys::*;
use sievert_model::source::Span;

use crate::lexer::is_word_byte;
use crate::parse::clang::Cursor;
use crate::text::Text;

/// The namespaces, classes and functions around a declaration, from the outermost.
fn scopes(declaration: Cursor) -> Vec<Cursor> {
    let owners = std::iter::successors(declaration.owner(), |owner| owner.owner());
    let is_named = |owner: &Cursor| {
        let is_block = matches!(owner.kind(), CXCursor_LinkageSpec | CXCursor_UnexposedDecl);
        owner.is_declaration() && !is_block && !owner.is_anonymous() && !owner.is_inline_namespace()
    };
    let mut scopes: Vec<Cursor> = owners.filter(is_named).collect();
    scopes.reverse();
    scopes
}

/// As in `geo::Box::area`, with no template arguments.
pub fn qualified(declaration: Cursor, text: &Text) -> String {
    let mut parts: Vec<String> = scopes(declaration).into_iter().map(simple).collect();
    parts.push(written_conversion(declaration, text).unwrap_or_else(|| simple(declaration)));
    parts.join("::")
}

/// libclang gives a template's constructor its parameters, as in `Box<T>`.
fn simple(declaration: Cursor) -> String {
    let name = declaration.name();
    match name.split_once('<') {
        Some((class, _)) if !name.starts_with("operator") => class.to_owned(),
        _ => name,
    }
}

/// libclang spells the type of a conversion in its own way, as `type-parameter-0-0` for instance.
fn written_conversion(function: Cursor, text: &Text) -> Option<String> {
    function.name().strip_prefix("operator ")?;
    let from_name = Span::new(function.location().offset, text.source.text.len() as u32);
    let mut name: Vec<u8> = Vec::new();
    for word in text.words(from_name).take_while(|word| *word != b"(") {
        if name.last().is_some_and(|last| is_word_byte(*last)) && is_word_byte(word[0]) {
            name.push(b' ');
        }
        name.extend(word);
    }
    String::from_utf8(name).ok().filter(|name| name.starts_with("operator"))
}

/// The classes around the function with their template arguments, and the words of its `head`.
pub fn signature(function: Cursor, head: Span, text: &Text) -> String {
    let mut parts: Vec<String> = scopes(function).into_iter().map(Cursor::display_name).collect();
    parts.extend(text.words(head).map(|word| String::from_utf8_lossy(word).into_owned()));
    parts.join(" ")
}
