//! Tree-sitter grammars: those that are built in, and shared libraries.

use std::path::Path;

use tree_sitter::Language;
use tree_sitter_language::LanguageFn;

/// The grammar of the pack `name`. `grammar` is the name of a built-in one, or the path of a shared library.
pub fn load(grammar: &Path, name: &str) -> Result<Language, String> {
    match grammar.to_str() {
        Some("go") => Ok(tree_sitter_go::LANGUAGE.into()),
        Some("pascal") => Ok(tree_sitter_pascal::LANGUAGE.into()),
        _ if is_library(grammar) => load_library(grammar, name).map_err(|error| error.to_string()),
        _ => Err("`grammar` must be go, pascal or the path of a .so file".into()),
    }
}

/// The name of a built-in grammar has no extension.
pub fn is_library(grammar: &Path) -> bool {
    grammar.extension().is_some()
}

/// A library for the pack `name` must define `tree_sitter_NAME`.
fn load_library(path: &Path, name: &str) -> Result<Language, libloading::Error> {
    // SAFETY: loading runs the library's initialisers, and the user has named it as a grammar to be run.
    let library = unsafe { libloading::Library::new(path) }?;
    // The library is never unloaded, so that its tables outlive every use.
    let library = Box::leak(Box::new(library));
    let symbol = format!("tree_sitter_{}", name.replace('-', "_"));
    // SAFETY: tree-sitter generates the function of this name, with the type that `from_raw` takes.
    let function = unsafe { LanguageFn::from_raw(*library.get(symbol.as_bytes())?) };
    Ok(function.into())
}
