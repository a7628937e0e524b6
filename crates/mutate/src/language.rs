//! The seam between mutation testing and a language.

use std::path::Path;

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::glob;
use sievert_model::mutant::Mutant;
use sievert_model::options::Recipe;
use sievert_model::source::{Source, Span};
use sievert_model::verdict::Cause;
use sievert_project::profile::LanguageProfile;
use sievert_project::scope::Scope;
use sievert_project::workspace::Workspace;

use crate::analysis::{Analysis, Inventory};
use crate::operators::{OperatorEntry, OperatorList};
use crate::original::Original;

/// What is known of a language before any project is read.
pub trait Language: Sync {
    /// Whether a file's name says that it is in this language.
    fn claims(&self, path: &Path) -> bool;

    fn operators(&self) -> Vec<OperatorEntry>;

    /// Reads the language's files in a project that has been built. `earlier` has what the languages before it found.
    fn analyse(&self, original: &Original, earlier: &Inventory) -> Result<Box<dyn Analysis>>;

    /// Every pair of braces in a source.
    fn blocks(&self, source: &Source) -> Vec<Span>;

    /// How to recognise and build the language's projects, if no build system that Sievert knows does that.
    fn profiles(&self) -> Vec<LanguageProfile> {
        Vec::new()
    }

    /// Refuses a wrong recipe, before any slow work is done for it.
    fn check_recipe(&self, _recipe: &Recipe) -> Result<(), Failure> {
        Ok(())
    }

    /// Refuses a project that cannot be mutated, before it is built.
    fn check_project(&self, _workspace: &Workspace, _scope: &Scope) -> Result<()> {
        Ok(())
    }

    /// Loads what `analyse` will need. It runs beside the project's first build, and `analyse` reports any failure.
    fn warm_up(&self) {}

    /// The cause to report when `mutant` is killed by `seen`. A language may know a more exact one.
    fn name_cause(&self, _mutant: &Mutant, seen: Cause) -> Cause {
        seen
    }

    /// The error for a file or folder that the user named, and in which no language met a source. An empty path stands
    /// for the whole project.
    fn never_met(&self, named: &Path) -> Failure {
        Failure::usage(format!("found no source to mutate in {}", Path::new(".").join(named).display()))
            .help("name a source file, or a folder that holds one")
    }
}

/// The languages that a run can mutate. The first also speaks for the files that none claims.
pub struct Languages(Vec<Box<dyn Language>>);

impl Languages {
    pub fn new(languages: Vec<Box<dyn Language>>) -> Self {
        assert!(!languages.is_empty(), "there must be a first language");
        Self(languages)
    }

    pub fn iter(&self) -> impl Iterator<Item = &dyn Language> {
        self.0.iter().map(|language| &**language)
    }

    pub fn first(&self) -> &dyn Language {
        &*self.0[0]
    }

    pub fn any_claims(&self, path: &Path) -> bool {
        self.iter().any(|language| language.claims(path))
    }

    pub fn of_file(&self, path: &str) -> &dyn Language {
        self.iter().find(|language| language.claims(path.as_ref())).unwrap_or(self.first())
    }

    pub fn profiles(&self) -> Vec<LanguageProfile> {
        self.iter().flat_map(Language::profiles).collect()
    }

    pub fn operators(&self) -> Vec<OperatorEntry> {
        self.iter().flat_map(Language::operators).collect()
    }

    pub fn name_cause(&self, mutant: &Mutant, seen: Cause) -> Cause {
        self.of_file(&mutant.source.path).name_cause(mutant, seen)
    }

    /// Checks a recipe, and returns the operators that it asks for.
    pub fn read_recipe(&self, recipe: &Recipe) -> Result<OperatorList, Failure> {
        if let Some(percent) = recipe.percent {
            check_percent(percent)?;
        }
        if recipe.max_per_site == Some(0) {
            return Err(
                Failure::usage("--max-per-site 0 would leave no mutant").help("give 1 or more, or leave it out")
            );
        }
        glob::from_the_start(&recipe.exclude_function, "--exclude-function")?;
        for language in self.iter() {
            language.check_recipe(recipe)?;
        }
        let default = ["default".to_owned()];
        let list = if recipe.operators.is_empty() { &default } else { recipe.operators.as_slice() };
        OperatorList::parse(list, &self.operators())
    }
}

pub(crate) fn check_percent(percent: f64) -> Result<(), Failure> {
    if !(0.0..=100.0).contains(&percent) {
        return Err(Failure::usage("--percent must be from 0 to 100").help("write it as in --percent 10"));
    }
    Ok(())
}
