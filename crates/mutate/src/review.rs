//! Review mode: which mutants stand on changed lines, and which changed lines no mutant stands for.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;
use sievert_model::mutant::{Mutant, focus};
use sievert_model::options::Recipe;
use sievert_model::session::{Session, Skipped};
use sievert_model::source::{Source, Span};
use sievert_model::unjudged::Unjudged;
use sievert_project::changed_lines::{ChangedLines, FileChange, Replacement};

use crate::analysis::Analyses;
use crate::original::Original;

/// A larger file that is not mutated is listed without its lines.
const LARGEST_COMPARED: u64 = 4 << 20;

/// The reason for a line that has no mutant, when there is no better one.
pub const NO_OPERATOR: &str = "the chosen operators, filters and sample leave no mutant there";
const REMOVED: &str = "code was removed here, which leaves nothing to mutate";

/// What a language can say about the lines of one source.
pub trait LineExplainer {
    /// Whether `span` holds more than comments and brackets.
    fn has_code(&self, span: Span) -> bool;

    /// Whether the text that stood at `offset`, and was removed, was code.
    fn was_code(&self, removed: &[u8], offset: u32) -> bool;

    /// Why a line that has code would have no mutant. `functions` are those that the user chose, if any.
    fn reason(&self, line: Span, functions: &[String]) -> &'static str;
}

pub(crate) struct Review<'a> {
    recipe: &'a Recipe,
    /// By path.
    sources: BTreeMap<String, ChangedSource>,
    /// The changed files that are not read line by line.
    others: Vec<Unjudged>,
}

struct ChangedSource {
    source: Arc<Source>,
    replacements: Vec<Replacement>,
    lines: BTreeSet<u32>,
    /// Why the whole file has no mutants, if it is not mutated.
    left_out: Option<String>,
}

impl<'a> Review<'a> {
    /// `None` if the recipe is about every line.
    pub fn of(recipe: &'a Recipe, analyses: &Analyses, original: &Original) -> Result<Option<Self>> {
        let workspace = &original.workspace;
        let Some(changed) = ChangedLines::of(recipe, &workspace.root)? else { return Ok(None) };
        let mut found = Vec::new();
        let mut others = Vec::new();
        for (path, change) in &changed.files {
            // The lines are those of the very text that is mutated, whatever has been saved since.
            if let Some(file) = analyses.inventory.mutated.get(path) {
                found.push((file.source.clone(), None));
                continue;
            }
            let is_source = original.languages.any_claims(path.as_ref());
            let is_in_doubt = matches!(change, FileChange::Untracked | FileChange::MaybeSince(_));
            if is_in_doubt && !(is_source && workspace.snapshot.has(path)) {
                continue;
            }
            if matches!(change, FileChange::Link) {
                others.push(Unjudged::whole(path, "it is a link or a submodule"));
                continue;
            }
            let reason = why_left_out(path, analyses, original);
            let full = workspace.root.join(path);
            if is_source && fs::metadata(&full).is_ok_and(|it| it.is_file() && it.len() <= LARGEST_COMPARED) {
                let text = fs::read(&full).with_context(|| format!("cannot read {path}"))?;
                found.push((Arc::new(Source::new(path.clone(), text)), Some(reason)));
            } else {
                others.push(Unjudged::whole(path, &reason));
            }
        }
        let compare = |(source, left_out): (Arc<Source>, Option<String>)| {
            let replacements = changed.replacements(&source)?;
            let lines = replacements.iter().flat_map(|it| lines_in(&source, it.added)).collect();
            anyhow::Ok((source.path.clone(), ChangedSource { source, replacements, lines, left_out }))
        };
        let sources = found.into_par_iter().map(compare).collect::<Result<_>>()?;
        Ok(Some(Self { recipe, sources, others }))
    }

    /// Drops the mutants that stand on no changed line, and counts them in `skipped`.
    pub fn keep_changed(&self, mutants: &mut Vec<Mutant>, skipped: &mut Skipped) {
        let unchanged = mutants.extract_if(.., |mutant| !self.is_on_changed_line(mutant)).count();
        if unchanged > 0 {
            skipped.mutants.insert("unchanged line".to_owned(), unchanged);
        }
    }

    fn is_on_changed_line(&self, mutant: &Mutant) -> bool {
        let Some(changed) = self.sources.get(&mutant.source.path) else { return false };
        lines_of(mutant).iter().any(|line| changed.lines.contains(line))
    }

    fn unjudged(&self, analyses: &Analyses, session: &Session) -> Vec<Unjudged> {
        let mut mutated = HashSet::new();
        for entry in session.entries.iter().filter(|entry| entry.listed) {
            mutated.extend(lines_of(&entry.mutant).map(|line| (entry.mutant.source.path.as_str(), line)));
        }
        let mut unjudged = self.others.clone();
        for (path, changed) in &self.sources {
            let explainer = analyses.of_file(path).explainer(&changed.source);
            let mut reasons = self.reasons(changed, &*explainer);
            reasons.retain(|line, reason| *reason == REMOVED || !mutated.contains(&(path.as_str(), *line)));
            unjudged.extend(Unjudged::runs(path, reasons));
        }
        unjudged
    }

    /// By each changed line that has code: why it would have no mutant.
    fn reasons<'c>(&self, changed: &'c ChangedSource, explainer: &dyn LineExplainer) -> BTreeMap<u32, &'c str> {
        let source = &changed.source;
        let left_out = changed.left_out.as_deref();
        let mut reasons = BTreeMap::new();
        for Replacement { added, removed } in &changed.replacements {
            if explainer.was_code(removed, added.start) && !explainer.has_code(*added) {
                let last_offset = (source.text.len() as u32).saturating_sub(1);
                reasons.insert(source.line(added.start.min(last_offset)), left_out.unwrap_or(REMOVED));
            }
            for line in lines_in(source, *added) {
                let span = source.lines(line, line);
                if explainer.has_code(span) {
                    reasons.insert(line, left_out.unwrap_or_else(|| explainer.reason(span, &self.recipe.function)));
                }
            }
        }
        reasons
    }
}

/// What has changed, and has none of the test session's mutants. `None` unless each of its recipes has a review.
pub(crate) fn unjudged(reviews: Vec<Option<Review>>, analyses: &Analyses, session: &Session) -> Option<Vec<Unjudged>> {
    let mut unjudged = BTreeSet::new();
    for review in reviews {
        unjudged.extend(review?.unjudged(analyses, session));
    }
    Some(unjudged.into_iter().collect())
}

fn why_left_out(path: &str, analyses: &Analyses, original: &Original) -> String {
    if let Some(reason) = analyses.inventory.reason_to_skip(path) {
        return format!("the file is skipped: {reason}");
    }
    if !original.languages.any_claims(Path::new(path)) {
        return "it is no source that Sievert mutates".to_owned();
    }
    if !original.scope.covers(Path::new(path)) {
        return "the file is not among the sources that were named".to_owned();
    }
    analyses.of_file(path).why_not_met().to_owned()
}

/// A mutant stands on the line where it starts, and on that of the token which it changes.
fn lines_of(mutant: &Mutant) -> [u32; 2] {
    [mutant.edit.span.start, focus(&mutant.source, &mutant.edit)].map(|offset| mutant.source.line(offset))
}

fn lines_in(source: &Source, span: Span) -> Range<u32> {
    if span.start == span.end {
        return 0..0;
    }
    source.line(span.start)..source.line(span.end - 1) + 1
}
