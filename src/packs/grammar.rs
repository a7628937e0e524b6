//! Tree-sitter grammars: those that are built in, and shared libraries.

use std::path::Path;

use tree_sitter::Language;
use tree_sitter_language::LanguageFn;

/// A library for the pack `name` must define `tree_sitter_NAME`.
pub fn load(grammar: &Path, name: &str) -> Result<Language, String> {
    match grammar.to_str() {
        Some("go") => return Ok(tree_sitter_go::LANGUAGE.into()),
        Some("pascal") => return Ok(tree_sitter_pascal::LANGUAGE.into()),
        _ if grammar.extension().is_none() => {
            return Err("`grammar` must be go, pascal or the path of a .so file".into());
        }
        _ => {}
    }
    // SAFETY: the user names this library as a grammar, and a grammar's one function has this type. The library is
    // never unloaded, so its tables outlive every use.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(grammar).map_err(|error| error.to_string())?));
        let symbol = format!("tree_sitter_{}", name.replace('-', "_"));
        Ok(LanguageFn::from_raw(*library.get(symbol.as_bytes()).map_err(|error| error.to_string())?).into())
    }
}
