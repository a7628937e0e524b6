//! Answers what mutation asks about the files that packs have read. Their mutants are all built one by one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use sievert_model::mutant::Mutant;
use sievert_model::session::Skipped;
use sievert_model::source::{Source, Span};
use sievert_model::unjudged::{Lines, UNPARSED, Unjudged};
use sievert_mutate::analysis::{Analysis, Inventory, MutantOrder, MutatedFile};
use sievert_mutate::operators::{OperatorEntry, Share, draw};
use sievert_mutate::original::Original;
use sievert_mutate::review::{LineExplainer, NO_OPERATOR};

use crate::generate::FileMutants;

pub struct PackAnalysis {
    pub inventory: Inventory,
    operators: Vec<OperatorEntry>,
    /// By path: the mutants of every operator.
    files: BTreeMap<String, FileMutants>,
}

impl PackAnalysis {
    pub fn new(operators: Vec<OperatorEntry>) -> Self {
        Self { inventory: Inventory::default(), operators, files: BTreeMap::new() }
    }

    pub fn add(&mut self, source: Arc<Source>, found: FileMutants) {
        let path = source.path.clone();
        self.inventory.functions.extend(found.functions.iter().cloned());
        self.inventory.mutated.insert(path.clone(), MutatedFile { source, readers: BTreeSet::new() });
        self.files.insert(path, found);
    }
}

impl Analysis for PackAnalysis {
    fn inventory(&self) -> Inventory {
        self.inventory.clone()
    }

    fn generate(&mut self, order: &MutantOrder, skipped: &mut Skipped) -> Result<Vec<Mutant>> {
        let chosen = |operator: &OperatorEntry| Some((operator.name.clone(), order.operators.share_of(operator)?));
        let shares: HashMap<String, Share> = self.operators.iter().filter_map(chosen).collect();
        let mut count_skipped = |reason: &str, count| *skipped.mutants.entry(reason.to_owned()).or_default() += count;

        let mut mutants = Vec::new();
        for file in self.files.values() {
            for reason in &file.skipped {
                count_skipped(reason, 1);
            }
            for at_site in file.mutants.chunk_by(|a, b| a.edit.span == b.edit.span && a.operator == b.operator) {
                let first = &at_site[0];
                let Some(share) = shares.get(&*first.operator) else { continue };
                if !order.wants(&first.function) {
                    continue;
                }
                let drawn = draw(at_site, share.percent_for(first), order.recipe);
                if drawn.len() < at_site.len() {
                    count_skipped("not in the sample", at_site.len() - drawn.len());
                }
                mutants.extend(drawn);
            }
        }
        Ok(mutants)
    }

    fn passed_over(&self, _: &Original) -> Vec<Unjudged> {
        let mut parts = Vec::new();
        for (path, file) in &self.files {
            for &line in &file.unreadable {
                parts.push(Unjudged {
                    lines: Some(Lines { first: line, last: line }),
                    ..Unjudged::whole(path, UNPARSED)
                });
            }
        }
        parts
    }

    fn explainer<'a>(&'a self, source: &'a Source) -> Box<dyn LineExplainer + 'a> {
        Box::new(ByWords(source))
    }

    fn why_not_met(&self) -> &'static str {
        "a file of its language is mutated only when it is named"
    }
}

/// Takes any line with a letter or digit for code, unless it starts with `//`.
struct ByWords<'a>(&'a Source);

impl LineExplainer for ByWords<'_> {
    fn has_code(&self, span: Span) -> bool {
        has_words(self.0.slice(span))
    }

    fn was_code(&self, removed: &[u8], _: u32) -> bool {
        has_words(removed)
    }

    fn reason(&self, _: Span, _: &[String]) -> &'static str {
        NO_OPERATOR
    }
}

fn has_words(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_start);
    lines.any(|line| !line.starts_with(b"//") && line.iter().any(u8::is_ascii_alphanumeric))
}
