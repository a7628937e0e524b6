//! Review mode: which mutants stand on changed lines, and which changed lines no mutant stands for.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::analysis::Analysis;
use super::original::Original;
use sievert_lang_c::unmutated::{Explainer, NO_OPERATOR};
use sievert_model::mutant::{Mutant, focus};
use sievert_model::options::Recipe;
use sievert_model::session::Session;
use sievert_model::source::{Source, Span};
use sievert_model::unjudged::Unjudged;
use sievert_project::changed_lines::{ChangedLines, FileChange, Replacement};
use sievert_project::snapshot;

/// A larger file that is not mutated is listed without its lines.
const LARGEST_COMPARED: u64 = 4 << 20;

const NOT_SOURCE: &str = "it is no source that Sievert mutates";
const REMOVED: &str = "code was removed here, which leaves nothing to mutate";

pub struct Review<'a> {
    recipe: &'a Recipe,
    analysis: &'a Analysis,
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
    pub fn of(recipe: &'a Recipe, analysis: &'a Analysis, original: &Original) -> Result<Option<Self>> {
        let workspace = &original.workspace;
        let Some(changed) = ChangedLines::of(recipe, &workspace.root)? else { return Ok(None) };
        let mut found = Vec::new();
        let mut others = Vec::new();
        for (path, change) in &changed.files {
            // The lines are those of the very text that is mutated, whatever has been saved since.
            if let Some(source) = mutated_source(analysis, path) {
                found.push((source, None));
                continue;
            }
            let is_source = snapshot::is_code(path.as_ref())
                || sievert_project::profile::is_claimed(&workspace.packs, path.as_ref());
            let is_in_doubt = matches!(change, FileChange::Untracked | FileChange::MaybeSince(_));
            if is_in_doubt && !(is_source && workspace.snapshot.has(path)) {
                continue;
            }
            if matches!(change, FileChange::Link) {
                others.push(Unjudged::whole(path, "it is a link or a submodule"));
                continue;
            }
            let reason = why_left_out(path, is_source, analysis, original);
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
        Ok(Some(Self { recipe, analysis, sources, others }))
    }

    pub fn has(&self, mutant: &Mutant) -> bool {
        let Some(changed) = self.sources.get(&mutant.source.path) else { return false };
        lines_of(mutant).iter().any(|line| changed.lines.contains(line))
    }

    fn unjudged(&self, session: &Session) -> Vec<Unjudged> {
        let mut mutated = HashSet::new();
        for entry in session.entries.iter().filter(|entry| entry.listed) {
            mutated.extend(lines_of(&entry.mutant).map(|line| (entry.mutant.source.path.as_str(), line)));
        }
        let mut unjudged = self.others.clone();
        for (path, changed) in &self.sources {
            let mut reasons = self.reasons(changed);
            reasons.retain(|line, reason| *reason == REMOVED || !mutated.contains(&(path.as_str(), *line)));
            unjudged.extend(Unjudged::runs(path, reasons));
        }
        unjudged
    }

    /// By each changed line that has code: why it would have no mutant.
    fn reasons<'c>(&self, changed: &'c ChangedSource) -> BTreeMap<u32, &'c str> {
        let source = &changed.source;
        let views = self.analysis.files.get(&source.path).map_or(&[][..], |subject| &subject.views);
        let is_c = !views.is_empty() || snapshot::is_code(source.path.as_ref());
        let c = is_c.then(|| Explainer::new(source, views));
        let has_code = |span: Span| match &c {
            Some(c) => c.has_code(span),
            None => has_words(source.slice(span)),
        };
        let mut reasons = BTreeMap::new();
        for Replacement { added, removed } in &changed.replacements {
            let was_code = c.as_ref().map_or_else(|| has_words(removed), |c| c.was_code(removed, added.start));
            if was_code && !has_code(*added) {
                let last_offset = (source.text.len() as u32).saturating_sub(1);
                let line = source.line(added.start.min(last_offset));
                reasons.insert(line, changed.left_out.as_deref().unwrap_or(REMOVED));
            }
            for line in lines_in(source, *added) {
                let span = source.lines(line, line);
                if !has_code(span) {
                    continue;
                }
                let reason = match (&changed.left_out, &c) {
                    (Some(reason), _) => reason,
                    (None, Some(c)) => c.reason(span, &self.recipe.function),
                    (None, None) => NO_OPERATOR,
                };
                reasons.insert(line, reason);
            }
        }
        reasons
    }
}

/// What has changed, and has none of the test session's mutants. `None` unless each of its recipes has a review.
pub fn unjudged(reviews: Vec<Option<Review>>, session: &Session) -> Option<Vec<Unjudged>> {
    let mut unjudged = BTreeSet::new();
    for review in reviews {
        unjudged.extend(review?.unjudged(session));
    }
    Some(unjudged.into_iter().collect())
}

fn mutated_source(analysis: &Analysis, path: &str) -> Option<Arc<Source>> {
    match analysis.files.get(path) {
        Some(subject) => Some(subject.source.clone()),
        None => Some(analysis.pack_files.get(path)?.mutants.first()?.source.clone()),
    }
}

fn why_left_out(path: &str, is_source: bool, analysis: &Analysis, original: &Original) -> String {
    if let Some((reason, _)) = analysis.skipped.iter().find(|(_, paths)| paths.contains(path)) {
        return format!("the file is skipped: {reason}");
    }
    let reason = if !is_source {
        NOT_SOURCE
    } else if analysis.pack_files.contains_key(path) {
        NO_OPERATOR
    } else if !original.scope.covers(Path::new(path)) {
        "the file is not among the sources that were named"
    } else if snapshot::is_code(Path::new(path)) {
        "the build does not compile the file as C"
    } else {
        "a file of its language is mutated only when it is named"
    };
    reason.to_owned()
}

/// A mutant stands on the line where it starts, and on that of the token which it changes.
fn lines_of(mutant: &Mutant) -> [u32; 2] {
    [mutant.edit.span.start, focus(&mutant.source, &mutant.edit)].map(|offset| mutant.source.line(offset))
}

fn lines_in(source: &Source, span: Span) -> std::ops::Range<u32> {
    if span.start == span.end {
        return 0..0;
    }
    source.line(span.start)..source.line(span.end - 1) + 1
}

/// For a language whose comments Sievert does not know.
fn has_words(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_start);
    lines.any(|line| !line.starts_with(b"//") && line.iter().any(u8::is_ascii_alphanumeric))
}
