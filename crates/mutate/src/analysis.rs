//! What the languages have learnt by reading a built project.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use sievert_model::event::Events;
use sievert_model::failure::Failure;
use sievert_model::glob::GlobSet;
use sievert_model::mutant::{Mutant, MutantId};
use sievert_model::options::Recipe;
use sievert_model::session::{Proof, Session, Skipped};
use sievert_model::source::Source;
use sievert_model::unjudged::Unjudged;

use crate::crew::Job;
use crate::engine::{Engine, SchemataBuilder};
use crate::language::Language;
use crate::operators::OperatorList;
use crate::original::Original;
use crate::review::LineExplainer;

/// One language's reading of a project. Each default method is the safe answer for a language that knows no better.
pub trait Analysis: Sync {
    fn inventory(&self) -> Inventory;

    /// Makes the mutants that `order` asks for, and counts in `skipped` those that it leaves out.
    fn generate(&mut self, order: &MutantOrder, skipped: &mut Skipped) -> Result<Vec<Mutant>>;

    /// The code that has no mutants because it could not be read. The files of `Inventory::skipped` are not repeated.
    fn passed_over(&self, original: &Original) -> Vec<Unjudged>;

    /// For a file that is mutated in this language, or that it claims.
    fn explainer<'a>(&'a self, source: &'a Source) -> Box<dyn LineExplainer + 'a>;

    /// Why a file that the language claims is neither mutated nor listed as skipped.
    fn why_not_met(&self) -> &'static str;

    /// Warns of the code that could not be read, or refuses to go on without it. `all` is every language's inventory.
    fn check_readable(&self, _all: &Inventory, _order: &MutantOrder, _skipped: &mut Skipped) -> Result<(), Failure> {
        Ok(())
    }

    /// Lets outcomes outlast an edit to other functions. `contents` has the checksum of each file of the copy, which is
    /// at its home.
    fn checksums(&self, _original: &Original, _contents: &BTreeMap<PathBuf, u64>) -> CodeChecksums {
        CodeChecksums::default()
    }

    /// Those of `mutants` that depend on no code beyond what the checksum of their function covers.
    fn covered_by_checksums(&self, _mutants: &[&Mutant]) -> HashSet<MutantId> {
        HashSet::new()
    }

    /// Whether a string in the code that has checksums is one of these file names, so that a mutant may open the file.
    fn names_any_of(&self, _file_names: &HashSet<&str>) -> bool {
        false
    }

    /// A faster way to run the generated mutants than to build each.
    fn schemata(&self) -> Option<&dyn SchemataBuilder> {
        None
    }

    /// The rebuild engine of a project whose tool builds and tests it by one command. It does not take on the pending
    /// mutants with the numbers `left_to_others`.
    fn rebuild_engine<'a>(
        &'a self,
        _job: &'a Job<'a>,
        _left_to_others: &HashSet<usize>,
    ) -> Option<Box<dyn Engine + 'a>> {
        None
    }

    /// Finds which of `mutants` are equivalent, or duplicates of others. Only those that it could compare are listed.
    fn prove(&self, _original: &Original, _mutants: &[&Mutant]) -> Result<BTreeMap<MutantId, Option<Proof>>> {
        Ok(BTreeMap::new())
    }
}

/// Which files are mutated, and which are not. Paths are from the project's root.
#[derive(Clone, Default)]
pub struct Inventory {
    pub mutated: BTreeMap<String, MutatedFile>,
    /// By reason.
    pub skipped: BTreeMap<&'static str, BTreeSet<String>>,
    /// The names of the functions that can be mutated.
    pub functions: BTreeSet<String>,
    /// The names of the macros that the mutated files define. With `--macros`, they are chosen as functions are.
    pub macros: BTreeSet<String>,
}

#[derive(Clone)]
pub struct MutatedFile {
    pub source: Arc<Source>,
    /// The compiles that are known to read it, as indices into the build's list.
    pub readers: BTreeSet<usize>,
}

/// Which mutants are wanted.
pub struct MutantOrder<'a> {
    pub recipe: &'a Recipe,
    pub operators: &'a OperatorList,
    /// Those of `--exclude-function`.
    pub excluded_functions: &'a GlobSet,
    /// The files and folders that the user named as sources.
    pub named: &'a [PathBuf],
    pub events: Events<'a>,
}

impl MutantOrder<'_> {
    /// Whether the user has asked for this function by name.
    pub fn names(&self, function: &str) -> bool {
        self.recipe.function.iter().any(|name| name == function)
    }

    pub fn wants(&self, function: &str) -> bool {
        (self.recipe.function.is_empty() || self.names(function)) && !self.excluded_functions.is_match(function)
    }
}

#[derive(Default)]
pub struct CodeChecksums {
    /// For each mutated function, by [`crate::basis::key`]. A language may add keys of its own, for all else that it
    /// says a test has entered.
    pub functions: BTreeMap<String, u64>,
    /// For the files that the build makes from those functions: a checksum of all else that goes into them.
    pub products: BTreeMap<PathBuf, u64>,
}

impl Inventory {
    pub fn skip(&mut self, reason: &'static str, path: &str) {
        self.skipped.entry(reason).or_default().insert(path.to_owned());
    }

    pub fn reason_to_skip(&self, path: &str) -> Option<&'static str> {
        let (reason, _) = self.skipped.iter().find(|(_, paths)| paths.contains(path))?;
        Some(reason)
    }

    fn add(&mut self, other: Self) {
        self.mutated.extend(other.mutated);
        self.functions.extend(other.functions);
        self.macros.extend(other.macros);
        for (reason, paths) in other.skipped {
            self.skipped.entry(reason).or_default().extend(paths);
        }
    }
}

/// Every language's analysis of one project.
pub struct Analyses<'a> {
    parts: Vec<Part<'a>>,
    /// Of all languages together.
    pub inventory: Inventory,
}

struct Part<'a> {
    language: &'a dyn Language,
    analysis: Box<dyn Analysis>,
    mutated: BTreeSet<String>,
}

impl<'a> Analyses<'a> {
    pub(crate) fn of(original: &Original<'a>) -> Result<Self> {
        let mut all = Self { parts: Vec::new(), inventory: Inventory::default() };
        for language in original.languages.iter() {
            let analysis = language.analyse(original, &all.inventory)?;
            let inventory = analysis.inventory();
            all.parts.push(Part { language, analysis, mutated: inventory.mutated.keys().cloned().collect() });
            all.inventory.add(inventory);
        }
        Ok(all)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &dyn Analysis> {
        self.parts.iter().map(|part| &*part.analysis)
    }

    pub(crate) fn generate(&mut self, order: &MutantOrder, skipped: &mut Skipped) -> Result<Vec<Mutant>> {
        let mut mutants = Vec::new();
        for part in &mut self.parts {
            mutants.extend(part.analysis.generate(order, skipped)?);
        }
        Ok(mutants)
    }

    /// The analysis that mutates a file, or else that of the language which speaks for it.
    pub(crate) fn of_file(&self, path: &str) -> &dyn Analysis {
        let mutating = self.parts.iter().find(|part| part.mutated.contains(path));
        let claiming = self.parts.iter().find(|part| part.language.claims(path.as_ref()));
        &*mutating.or(claiming).unwrap_or(&self.parts[0]).analysis
    }

    /// Proves what it can about the listed mutants, killed ones too. Returns how many could not be compared.
    pub fn prove(&self, session: &mut Session, original: &Original) -> Result<usize> {
        let compiling = session.listed().into_iter().filter(|(_, entry)| !entry.anomalous);
        let mutants: Vec<&Mutant> = compiling.map(|(_, entry)| &entry.mutant).collect();
        let mut compared = BTreeMap::new();
        for analysis in self.iter() {
            compared.extend(analysis.prove(original, &mutants)?);
        }
        let not_compared = mutants.len() - compared.len();
        session.state.proofs = compared.into_iter().filter_map(|(id, proof)| Some((id, proof?))).collect();
        Ok(not_compared)
    }
}
