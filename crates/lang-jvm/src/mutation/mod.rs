//! Java as a language to mutate. `docs/internals/java-mutation.md` tells how the parts work together.
//!
//! | Step | Read |
//! |---|---|
//! | Maven or Gradle builds once, and describes its compiles and test launches | [`build`] |
//! | javac hands over typed trees | [`javac`], [`syntax`] |
//! | Operators and filters make the mutants | [`operators`], [`filters`], [`generate`] |
//! | All mutants are compiled at once | [`schemata`] |
//! | Warm JVMs run them | [`engine`] |
//! | The project's own command judges one at a time | [`rebuild`] |

mod analysis;
pub mod audit;
mod build;
mod cache;
mod classes;
mod engine;
mod filters;
mod generate;
mod javac;
pub mod operators;
mod project;
mod reader;
mod rebuild;
mod schemata;
mod syntax;

use std::path::Path;

use anyhow::Result;
use sievert_model::mutant::Mutant;
use sievert_model::source::{Source, Span};
use sievert_model::verdict::Cause;
use sievert_mutate::analysis::{Analysis, Inventory};
use sievert_mutate::language::Language;
use sievert_mutate::operators::OperatorEntry;
use sievert_mutate::original::Original;
use sievert_project::profile::LanguageProfile;

use self::analysis::JavaAnalysis;
use self::syntax::lexer::Tokens;

pub struct Java;

impl Language for Java {
    fn claims(&self, path: &Path) -> bool {
        path.extension().is_some_and(|ending| ending == "java")
    }

    fn operators(&self) -> Vec<OperatorEntry> {
        operators::catalogue().iter().map(|operator| operator.entry(operator.smallest_set)).collect()
    }

    fn analyse(&self, original: &Original, _: &Inventory) -> Result<Box<dyn Analysis>> {
        if original.workspace.tool.is_none() {
            return Ok(Box::new(JavaAnalysis::default()));
        }
        Ok(Box::new(reader::read(original)?))
    }

    fn blocks(&self, source: &Source) -> Vec<Span> {
        source.pair_braces(Tokens::of(&source.text).code)
    }

    fn profiles(&self) -> Vec<LanguageProfile> {
        let endings = vec!["java".into()];
        vec![LanguageProfile { name: "Java".into(), endings, project: None, tool: Some(&build::TOOL) }]
    }

    fn name_cause(&self, mutant: &Mutant, seen: Cause) -> Cause {
        if &*mutant.operator == operators::TRAP { Cause::Trap } else { seen }
    }
}
