//! Answers what mutation asks about the Java files that javac has read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::mutant::{Mutant, MutantId};
use sievert_model::session::Skipped;
use sievert_model::source::{Source, Span};
use sievert_model::unjudged::Unjudged;
use sievert_mutate::analysis::{Analysis, CodeChecksums, Inventory, MutantOrder};
use sievert_mutate::basis;
use sievert_mutate::crew::Job;
use sievert_mutate::engine::{Engine, SchemataBuilder};
use sievert_mutate::operators::draw;
use sievert_mutate::original::Original;
use sievert_mutate::review::{LineExplainer, NO_OPERATOR};

use super::generate::{self, Candidate, Member};
use super::javac::Javac;
use super::operators::{self, Mutation, Set};
use super::project::JavaProject;
use super::rebuild::CommandEngine;
use super::syntax::Tree;
use super::syntax::lexer::Tokens;

/// The default is that of a project that neither Maven nor Gradle builds.
#[derive(Default)]
pub struct JavaAnalysis {
    pub project: Option<Arc<JavaProject>>,
    pub inventory: Inventory,
    /// By path.
    pub files: BTreeMap<String, JavaFile>,
    /// Of the mutants that have been generated.
    pub mutations: HashMap<MutantId, Mutation>,
    /// It is still warm from reading the files, unless their trees were all known.
    pub javac: Mutex<Option<Javac>>,
}

pub struct JavaFile {
    pub tree: Tree,
    pub members: Vec<Member>,
    /// The position of the compile that reads it.
    pub compile: usize,
}

/// By operator and set: the percentage of such mutants that a list asks for.
type Percentages = HashMap<(&'static str, Set), f64>;

impl Analysis for JavaAnalysis {
    fn inventory(&self) -> Inventory {
        self.inventory.clone()
    }

    fn generate(&mut self, order: &MutantOrder, skipped: &mut Skipped) -> Result<Vec<Mutant>> {
        let percentages = percentages(order);
        let of_file = |file: &JavaFile| generate::candidates(&file.tree, &file.members);
        let candidates: Vec<Candidate> = self.files.par_iter().flat_map_iter(|(_, file)| of_file(file)).collect();
        let mut count_skipped = |reason: &str, count| *skipped.mutants.entry(reason.to_owned()).or_default() += count;

        let mut chosen = Vec::new();
        for Candidate { mutant, mutation, obstacle, filter } in candidates {
            let percent_in = |set| percentages.get(&(mutation.operator.as_str(), set)).copied();
            if percent_in(mutation.set).is_none() || !order.wants(&mutant.function) {
                continue;
            }
            // What a filter drops is in no set but `all`.
            let percent = percent_in(if filter.is_some() { Set::All } else { mutation.set });
            match (obstacle, percent) {
                (None, Some(percent)) => {
                    self.mutations.insert(mutant.id, mutation);
                    chosen.push((mutant, percent));
                }
                _ => count_skipped(obstacle.or(filter).unwrap_or_default(), 1),
            }
        }

        let mut mutants = Vec::new();
        let are_alike = |(a, of_a): &(Mutant, f64), (b, of_b): &(Mutant, f64)| {
            a.order() == b.order() && a.edit.span == b.edit.span && of_a == of_b
        };
        for at_site in chosen.chunk_by(are_alike) {
            let all: Vec<Mutant> = at_site.iter().map(|(mutant, _)| mutant.clone()).collect();
            let drawn = draw(&all, at_site[0].1, order.recipe);
            if drawn.len() < all.len() {
                count_skipped("not in the sample", all.len() - drawn.len());
            }
            mutants.extend(drawn);
        }
        Ok(mutants)
    }

    fn passed_over(&self, _: &Original) -> Vec<Unjudged> {
        Vec::new()
    }

    fn explainer<'a>(&'a self, source: &'a Source) -> Box<dyn LineExplainer + 'a> {
        Box::new(Explainer { source, tokens: Tokens::of(&source.text), file: self.files.get(&source.path) })
    }

    fn why_not_met(&self) -> &'static str {
        "neither Maven nor Gradle compiles it"
    }

    fn checksums(&self, _: &Original, _: &BTreeMap<PathBuf, u64>) -> CodeChecksums {
        let mut functions = self.project.as_ref().map(|project| project.checksums()).unwrap_or_default();
        for (path, file) in &self.files {
            let of_file = generate::checksums(&file.tree, &file.members);
            functions.extend(of_file.into_iter().map(|(function, checksum)| (basis::key(path, &function), checksum)));
        }
        CodeChecksums { functions, products: BTreeMap::new() }
    }

    fn covered_by_checksums(&self, mutants: &[&Mutant]) -> HashSet<MutantId> {
        mutants.iter().filter(|mutant| self.files.contains_key(&mutant.source.path)).map(|mutant| mutant.id).collect()
    }

    fn schemata(&self) -> Option<&dyn SchemataBuilder> {
        self.project.as_ref().map(|_| self as &dyn SchemataBuilder)
    }

    fn rebuild_engine<'a>(&'a self, job: &'a Job<'a>, left_to_others: &HashSet<usize>) -> Option<Box<dyn Engine + 'a>> {
        Some(Box::new(CommandEngine::new(job, self.project.as_ref()?, left_to_others.clone())))
    }
}

fn percentages(order: &MutantOrder) -> Percentages {
    let mut percentages = Percentages::new();
    for operator in operators::catalogue() {
        for set in [Set::Pit, Set::Default, Set::All] {
            if let Some(share) = order.operators.share_of(&operator.entry(set)) {
                percentages.insert((&operator.name, set), share.percents[0]);
            }
        }
    }
    percentages
}

struct Explainer<'a> {
    source: &'a Source,
    tokens: Tokens,
    /// `None` if it is not mutated.
    file: Option<&'a JavaFile>,
}

/// Brackets are no code, and neither is what only names a package.
fn is_code(tokens: &[Span], text: &[u8]) -> bool {
    let mut words = tokens.iter().map(|token| &text[token.range()]).peekable();
    let is_heading = words.peek().is_some_and(|first| matches!(*first, b"import" | b"package"));
    !is_heading && words.any(|word| !matches!(word, b"{" | b"}" | b"(" | b")" | b";"))
}

impl LineExplainer for Explainer<'_> {
    fn has_code(&self, span: Span) -> bool {
        is_code(self.tokens.within(span), &self.source.text)
    }

    fn was_code(&self, removed: &[u8], offset: u32) -> bool {
        let was_in_comment = self.tokens.comments.iter().any(|comment| comment.start < offset && offset < comment.end);
        !was_in_comment && is_code(&Tokens::of(removed).code, removed)
    }

    fn reason(&self, line: Span, functions: &[String]) -> &'static str {
        let Some(JavaFile { tree, members, .. }) = self.file else { return NO_OPERATOR };
        let meets = |span: Span| span.start < line.end && line.start < span.end;
        let Some(member) = members.iter().find(|member| meets(tree.node(member.node).span())) else {
            return "a declaration is not mutated";
        };
        if generate::excluded_by_comments(tree, members).into_iter().any(meets) {
            "a skip comment excludes it"
        } else if !functions.is_empty() && !functions.iter().any(|name| **name == *member.function) {
            "--function leaves it out"
        } else {
            NO_OPERATOR
        }
    }
}
