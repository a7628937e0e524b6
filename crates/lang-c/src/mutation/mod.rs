//! C and C++ as languages to mutate: how a build's sources are read, and how their mutants are compiled together and run.

mod admission;
mod analysis;
mod blame;
mod checksums;
mod dispatch;
mod engine;
mod gates;
mod layout;
mod passed_over;
mod probes;
mod products;
mod proofs;
mod pruning;
mod reader;
mod roster;
mod schema_build;
mod test_code;
mod together;
mod units;

use std::path::{Path, PathBuf};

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
use sievert_project::workspace::Workspace;
use sievert_project::{profile, snapshot};

use self::analysis::CAnalysis;
use crate::lexer;
use crate::operators::connection::Connections;
use crate::operators::{choice, is_trap};
use crate::parse::Library;

/// A test session of an earlier edition keeps its mutants, and gets none in C++.
const EDITION_WITH_CPP: u32 = 1;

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
        let mutates_cpp = original.edition >= EDITION_WITH_CPP;
        let read = |scope: &Scope| workspace.with_plain_at_home(|| reader::read(workspace, plain, scope, mutates_cpp));
        let mut sources = read(scope)?;
        // A source that does not compile must end the run here, before its functions' verdicts are dropped.
        if plain.is_sketch() && sources.has_errors() {
            workspace.complete_plain(plain, original.events)?;
            sources = read(scope)?;
        }
        // A project of one file has its library in there too, however much that looks like a test.
        if let Some(only) = only_source(workspace)
            && sources.skipped.get(test_code::REASON).is_some_and(|paths| paths.contains(only))
            && sources.trees().next().is_none()
        {
            sources = read(&scope.with_named(only.as_ref()))?;
        }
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
        let what = if is_whole_project { "any C or C++ file of the project".into() } else { named.to_string_lossy() };
        Failure::usage(format!("the build did not compile {what}"))
            .detail("Sievert sees the compilers that the build finds on the PATH or in CC")
            .help("check --build; if a makefile names its compiler by an absolute path, use --build 'make CC=cc'")
    }
}

/// The path of the project's source, if it has just one, in any language. Headers do not count.
fn only_source(workspace: &Workspace) -> Option<&str> {
    let is_source = |path: &&PathBuf| snapshot::is_compiled(path) || profile::is_claimed(&workspace.packs, path);
    let mut sources = workspace.snapshot.entries.iter().filter(is_source);
    match (sources.next(), sources.next()) {
        (Some(only), None) => only.to_str(),
        _ => None,
    }
}
