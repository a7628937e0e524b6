//! The one place where the languages that Sievert mutates are registered.

use std::path::PathBuf;

use sievert_lang_c::mutation::C;
use sievert_lang_jvm::mutation::Java;
use sievert_lang_packs::{Pack, Packs};
use sievert_model::failure::Failure;
use sievert_mutate::language::{Language, Languages};

pub fn built_in() -> Languages {
    with_packs(sievert_lang_packs::built_in())
}

/// The built-in languages, and those of the files that `--pack` names.
pub fn load(pack_files: &[PathBuf]) -> Result<Languages, Failure> {
    Ok(with_packs(sievert_lang_packs::load(pack_files)?))
}

/// Each language hears what those before it have found, and so the packs come last.
fn with_packs(packs: Vec<Pack>) -> Languages {
    Languages::new(vec![Box::new(C), Box::new(Java), Box::new(Packs::new(packs, &C.operators()))])
}
