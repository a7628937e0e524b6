//! Answers what mutation asks about a project's C, once that has been read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::mutant::{Mutant, MutantId};
use sievert_model::session::{Proof, Skipped};
use sievert_model::source::Source;
use sievert_model::unjudged::Unjudged;
use sievert_mutate::analysis::{Analysis, CodeChecksums, Inventory, MutantOrder, MutatedFile};
use sievert_mutate::engine::{Extent, NumberedMutant, SchemataBuild, SchemataBuilder};
use sievert_mutate::original::Original;
use sievert_mutate::review::LineExplainer;

use super::layout::{self, PlacedMutant};
use super::reader::{CFile, CSources};
use super::{checksums, passed_over, products, proofs, schema_build, test_code};
use crate::generate::{self, Generated, GenerationRequest, Harvest};
use crate::macros;
use crate::operators::choice::{self, Choice};
use crate::operators::connection::Connections;
use crate::parse::View;
use crate::schema::host::Placement;
use crate::tree::Tree;
use crate::unmutated::Explainer;

pub struct CAnalysis {
    sources: CSources,
    /// Where each generated mutant goes in its file's schema. One that must be built alone is absent.
    placements: HashMap<MutantId, Placement>,
}

impl CAnalysis {
    pub fn new(sources: CSources) -> Self {
        Self { sources, placements: HashMap::new() }
    }

    fn placed<'a>(&'a self, mutants: &[NumberedMutant<'a>]) -> Vec<PlacedMutant<'a>> {
        let place = |&NumberedMutant { number, mutant }: &NumberedMutant<'a>| {
            Some(PlacedMutant { number, mutant, placement: self.placements.get(&mutant.id)? })
        };
        mutants.iter().filter_map(place).collect()
    }

    fn warn_of_operators_that_cpp_lacks(&self, in_c: &[Choice], in_cpp: &[Choice], order: &MutantOrder) {
        let is_lacking = |name: &&str| !in_cpp.iter().any(|choice| choice.operator.name == *name);
        let mut lacking: Vec<&str> = in_c.iter().map(|choice| choice.operator.name).filter(is_lacking).collect();
        lacking.extend(order.recipe.macros.then_some("--macros"));
        if let Some(first) = lacking.first().filter(|_| self.sources.trees().any(Tree::is_cpp)) {
            let others = if lacking.len() > 1 { format!(" and {} more", lacking.len() - 1) } else { String::new() };
            (order.events)(Event::Warning(format!(
                "C++ gets no mutants from {first}{others}\nhelp: `sievert operators --language c++` lists its operators"
            )));
        }
    }
}

impl Analysis for CAnalysis {
    fn inventory(&self) -> Inventory {
        let mut inventory = Inventory { skipped: self.sources.skipped.clone(), ..Inventory::default() };
        for (path, CFile { source, readers, .. }) in &self.sources.files {
            inventory.mutated.insert(path.clone(), MutatedFile { source: source.clone(), readers: readers.clone() });
        }
        // A tree without a name is the initialiser of a variable.
        let names = self.sources.trees().map(|tree| tree.name.to_string());
        inventory.functions.extend(names.filter(|name| !name.is_empty()));
        inventory.macros.extend(self.sources.files.values().flat_map(|file| macros::names(file.views_of_c())));
        inventory
    }

    fn generate(&mut self, order: &MutantOrder, skipped: &mut Skipped) -> Result<Vec<Mutant>> {
        let choices = choice::chosen(order.operators);
        let choices_in_cpp = choice::chosen_in_cpp(order.operators);
        self.warn_of_operators_that_cpp_lacks(&choices, &choices_in_cpp, order);
        let connections = Connections::parse(&order.recipe.connection)?;
        connections.check(self.sources.trees())?;
        let harvest_of = |file: &CFile| {
            let is_test_code = |function: &str| file.test_functions.contains(function) && !order.names(function);
            let request = GenerationRequest {
                wants: &|function| order.wants(function) && !is_test_code(function),
                choices: &choices,
                choices_in_cpp: &choices_in_cpp,
                recipe: order.recipe,
                connections: &connections,
                has_unseen_views: file.has_unseen_views,
            };
            generate::generate(&file.views, &request)
        };
        let mut harvests: Vec<Harvest> = self.sources.files.par_iter().map(|(_, file)| harvest_of(file)).collect();
        if order.recipe.macros {
            let views: Vec<&[View]> =
                self.sources.files.values().map(CFile::views_of_c).filter(|views| !views.is_empty()).collect();
            harvests.push(macros::generate(&views, &choices, order));
        }
        let test_functions = self.sources.files.values().flat_map(|file| &file.test_functions);
        let left_out = test_functions.filter(|function| !order.names(function)).count();
        if left_out > 0 {
            skipped.functions.insert(test_code::REASON.to_owned(), left_out);
        }

        let mut mutants = Vec::new();
        for harvest in harvests {
            for (reason, count) in harvest.skipped {
                *skipped.mutants.entry(reason.to_owned()).or_default() += count;
            }
            for Generated { mutant, placement } in harvest.mutants {
                if let Some(placement) = placement {
                    self.placements.insert(mutant.id, placement);
                } else {
                    tracing::debug!("mutant {} of `{}` has no host in a schema", mutant.id, mutant.function);
                    self.placements.remove(&mutant.id);
                }
                mutants.push(mutant);
            }
        }
        Ok(mutants)
    }

    fn passed_over(&self, original: &Original) -> Vec<Unjudged> {
        let parts = passed_over::list(&self.sources, original);
        passed_over::warn_of_missed(&parts, &self.sources, original.events);
        parts
    }

    fn explainer<'a>(&'a self, source: &'a Source) -> Box<dyn LineExplainer + 'a> {
        let views = self.sources.files.get(&source.path).map_or(&[][..], |file| &file.views);
        Box::new(Explainer::new(source, views))
    }

    fn why_not_met(&self) -> &'static str {
        passed_over::why_not_compiled(&self.sources)
    }

    fn check_readable(&self, all: &Inventory, order: &MutantOrder, skipped: &mut Skipped) -> Result<(), Failure> {
        passed_over::check_files(&self.sources, order)?;
        passed_over::check_functions(&self.sources, all, order, skipped)
    }

    fn checksums(&self, original: &Original, contents: &BTreeMap<PathBuf, u64>) -> CodeChecksums {
        let Original { workspace, plain, .. } = original;
        let code = checksums::of_code(&self.sources, &plain.compiles, &workspace.key);
        let products = products::checksums(workspace, &plain.compiles, &code.rests, contents);
        CodeChecksums { functions: code.functions, products }
    }

    fn covered_by_checksums(&self, mutants: &[&Mutant]) -> HashSet<MutantId> {
        checksums::covered(&self.sources, mutants)
    }

    fn names_any_of(&self, file_names: &HashSet<&str>) -> bool {
        let mut strings = self.sources.meanings().flat_map(|(_, meaning)| &meaning.strings);
        strings.any(|string| file_names.contains(string.as_str()))
    }

    fn schemata(&self) -> Option<&dyn SchemataBuilder> {
        Some(self)
    }

    fn prove(&self, original: &Original, mutants: &[&Mutant]) -> Result<BTreeMap<MutantId, Option<Proof>>> {
        proofs::find(original, &self.sources, mutants)
    }
}

impl SchemataBuilder for CAnalysis {
    fn rounds<'a>(&self, mutants: &[NumberedMutant<'a>]) -> Vec<Vec<NumberedMutant<'a>>> {
        let with_size = |numbered: &NumberedMutant<'a>| {
            let host = &self.placements.get(&numbered.mutant.id)?.host;
            Some((*numbered, host.repeated().range().len()))
        };
        layout::rounds(mutants.iter().filter_map(with_size))
    }

    fn build(
        &self,
        original: &Original,
        round: &[NumberedMutant],
        extent: Extent,
    ) -> Result<Option<Box<dyn SchemataBuild>>> {
        let Some(schemata) = schema_build::build(original, &self.sources, &self.placed(round), extent)? else {
            return Ok(None);
        };
        Ok(Some(Box::new(schemata)))
    }
}
