//! Reads C++: its definitions become trees as C's do, and a walk of the whole unit finds which changes compile.

mod allowed;
mod convert;
mod definitions;
mod emptiness;
mod explore;
mod expression;
mod findings;
mod lists;
mod members;
mod names;
mod roles;
mod siblings;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clang_sys::*;
use sievert_model::source::Source;

pub use self::findings::Findings;
use super::clang::{ClangFile, Cursor};
use super::types::Types;
use super::{Parsed, View};

const FUNCTIONS: [CXCursorKind; 6] = [
    CXCursor_FunctionDecl,
    CXCursor_CXXMethod,
    CXCursor_Constructor,
    CXCursor_Destructor,
    CXCursor_ConversionFunction,
    CXCursor_FunctionTemplate,
];

pub(super) fn is_function(cursor: Cursor) -> bool {
    FUNCTIONS.contains(&cursor.kind())
}

/// Whether a declaration has one of these words, such as `constexpr`. libclang tells that only by printing it.
fn is_declared(declaration: Cursor, words: &[&str]) -> bool {
    let printed = declaration.printed();
    printed.split(|character: char| !character.is_alphanumeric() && character != '_').any(|word| words.contains(&word))
}

fn never_returns(function: Cursor) -> bool {
    let is_built_in = matches!(&*function.name(), "__builtin_unreachable" | "__builtin_trap");
    is_built_in || is_function(function) && is_declared(function.first_declaration(), &["noreturn", "__noreturn__"])
}

/// `cursor` and all that lies under it, in source order.
fn subtree(cursor: Cursor) -> impl Iterator<Item = Cursor> {
    let mut pending = vec![cursor];
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(next.children().into_iter().rev());
        Some(next)
    })
}

/// The files of a unit that are mutated.
struct MutatedFiles<'a, 'u>(HashMap<[u64; 2], (&'a Path, ClangFile<'u>)>);

impl<'a> MutatedFiles<'a, '_> {
    fn path_of(&self, cursor: Cursor) -> Option<&'a Path> {
        self.0.get(&cursor.location().file.identity()).map(|(path, _)| *path)
    }
}

impl Parsed {
    /// The views of the files in `wanted`, and what the unit shows of all the `mutated` ones. The trees of the views
    /// allow no change until they have heard the findings of every unit.
    pub fn read_cpp(&self, mutated: &[&Path], wanted: &HashMap<PathBuf, Arc<Source>>) -> (Vec<View>, Findings) {
        let year = self.cpp_year.expect("the unit was parsed as C++");
        let mut files = MutatedFiles(HashMap::new());
        for path in mutated {
            files.0.extend(self.unit.file(path).map(|file| (file.identity(), (*path, file))));
        }
        let mut top_level = self.unit.top_level();
        top_level.retain(|cursor| cursor.is_declaration() || cursor.kind() == CXCursor_MacroExpansion);
        // The project's own headers count as the system's under `-isystem`, and in a header that CMake precompiles.
        top_level.retain(|cursor| !cursor.is_in_system_header() || files.path_of(*cursor).is_some());
        let findings = explore::unit(&top_level, &files, year);

        let mut by_file: HashMap<&Path, Vec<Cursor>> = HashMap::new();
        for cursor in definitions::among(top_level) {
            if let Some(path) = files.path_of(cursor) {
                by_file.entry(path).or_default().push(cursor);
            }
        }
        let mut types = Types::of_cpp();
        let mut views = Vec::new();
        for (path, file) in files.0.values() {
            let Some(source) = wanted.get(*path) else { continue };
            let cursors = by_file.remove(path).unwrap_or_default();
            let convert =
                |text: &_, cursor| definitions::Reading { text, file: *file, types: &mut types, year }.trees(cursor);
            views.push(self.view_of(path, *file, source, cursors, convert));
        }
        (views, findings)
    }
}
