//! C as a language to mutate: how a build's C is read, and how its mutants are compiled together and run.

mod admission;
mod analysis;
mod checksums;
mod dispatch;
mod engine;
mod layout;
mod passed_over;
mod probes;
mod products;
mod proofs;
mod pruning;
mod reader;
mod schema_build;
mod units;

use std::path::Path;

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_model::options::Recipe;
use sievert_model::source::{Source, Span};
use sievert_model::verdict::Cause;
use sievert_mutate::analysis::{Analysis, Inventory};
use sievert_mutate::language::Language;
use sievert_mutate::operators::OperatorEntry;
use sievert_mutate::original::Original;
use sievert_project::scope::Scope;
use sievert_project::snapshot;
use sievert_project::workspace::Workspace;

use self::analysis::CAnalysis;
use crate::lexer;
use crate::operators::connection::Connections;
use crate::operators::{choice, is_trap};
use crate::parse::Library;

pub struct C;

impl Language for C {
    fn claims(&self, path: &Path) -> bool {
        snapshot::is_code(path)
    }

    fn operators(&self) -> Vec<OperatorEntry> {
        choice::entries()
    }

    fn analyse(&self, original: &Original, _: &Inventory) -> Result<Box<dyn Analysis>> {
        let Original { workspace, scope, plain, .. } = original;
        let sources = workspace.with_plain_at_home(|| reader::read(workspace, &plain.compiles, scope))?;
        Ok(Box::new(CAnalysis::new(sources)))
    }

    fn blocks(&self, source: &Source) -> Vec<Span> {
        source.pair_braces(lexer::tokens(&source.text).iter().map(|token| token.span))
    }

    fn check_recipe(&self, recipe: &Recipe) -> Result<(), Failure> {
        Connections::parse(&recipe.connection)?;
        Ok(())
    }

    fn check_project(&self, workspace: &Workspace, scope: &Scope) -> Result<()> {
        admission::check_sizes(workspace, scope)
    }

    fn warm_up(&self) {
        // A failure is kept, and reported where libclang is needed.
        let _ = Library::get();
    }

    fn name_cause(&self, mutant: &Mutant, seen: Cause) -> Cause {
        if seen == Cause::Crash && is_trap(mutant) { Cause::Trap } else { seen }
    }

    fn never_met(&self, named: &Path) -> Failure {
        let is_whole_project = named.as_os_str().is_empty();
        let what = if is_whole_project { "any C file of the project".into() } else { named.to_string_lossy() };
        Failure::usage(format!("the build did not compile {what}"))
            .detail("Sievert sees the compilers that the build finds on the PATH or in CC")
            .help("check --build; if a makefile names its compiler by an absolute path, use --build 'make CC=cc'")
    }
}
