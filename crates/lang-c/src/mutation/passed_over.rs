//! Lists the code of the project that has no mutants because the front end passes it over.

use std::collections::BTreeSet;

use super::analysis::{Analysis, Subject};
use super::original::Original;
use sievert_lang_c::lexer::TokenKind;
use sievert_model::event::{Event, Events};
use sievert_model::source::{Source, Span};
use sievert_model::unjudged::{Lines, Unjudged};
use sievert_project::snapshot;

const UNPARSED: &str = "the parser cannot read it";
const NOT_COMPILED: &str = "the build's `#if` leaves it out";
const MISSED: &str = "it is compiled, but libclang takes another side of its `#if`";
const FILE_NOT_COMPILED: &str = "the build does not compile the file as C";

/// Files that are left out for a reason of `Analysis::skipped` are not listed again.
pub fn list(analysis: &Analysis, original: &Original) -> Vec<Unjudged> {
    let mut list = BTreeSet::new();
    for subject in analysis.files.values() {
        for (span, _) in subject.views.iter().flat_map(|view| &view.unreadable) {
            list.insert(part(&subject.source, *span, UNPARSED));
        }
        for (span, reason) in unread_code(subject) {
            list.insert(part(&subject.source, span, reason));
        }
    }
    for (path, harvest) in &analysis.pack_files {
        for line in &harvest.unreadable {
            list.insert(Unjudged {
                lines: Some(Lines { first: *line, last: *line }),
                ..Unjudged::whole(path, UNPARSED)
            });
        }
    }
    let sources = original.workspace.snapshot.entries.iter().filter(|path| snapshot::is_code(path));
    for path in sources.filter(|path| original.scope.covers(path)).map(|path| path.to_string_lossy()) {
        let is_skipped = analysis.skipped.values().any(|paths| paths.contains(&*path));
        if !is_skipped && !analysis.files.contains_key(&*path) {
            list.insert(Unjudged::whole(&path, FILE_NOT_COMPILED));
        }
    }
    list.into_iter().collect()
}

/// Says where code is compiled that libclang does not see.
pub fn warn_of_missed(list: &[Unjudged], analysis: &Analysis, events: Events) {
    // C++ has sides of its own in most headers, and is never mutated.
    let is_missed = |part: &&Unjudged| part.reason == MISSED && !analysis.read_alone.contains(&part.file);
    let places: Vec<String> = list.iter().filter(is_missed).map(Unjudged::place).collect();
    if !places.is_empty() {
        events(Event::Warning(format!(
            "libclang and the compiler take different sides of an `#if`, so neither side is mutated\n  \
             the compiler's side is at {}",
            places.join(", ")
        )));
    }
    for path in &analysis.unchecked {
        events(Event::Warning(format!(
            "the compiler does not preprocess {path} a second time, so libclang may have taken other sides of its `#if`s"
        )));
    }
}

fn part(source: &Source, span: Span, reason: &str) -> Unjudged {
    let last_offset = span.end.saturating_sub(1).max(span.start);
    let lines = Lines { first: source.line(span.start), last: source.line(last_offset) };
    Unjudged { lines: Some(lines), ..Unjudged::whole(&source.path, reason) }
}

/// The runs of code that no view shows as the compiler sees it.
fn unread_code(subject: &Subject) -> Vec<(Span, &'static str)> {
    let Some(first) = subject.views.first() else { return Vec::new() };
    let mut runs: Vec<(Span, &str)> = Vec::new();
    let mut previous = None;
    for token in first.text.tokens.iter().filter(|token| token.kind != TokenKind::Comment) {
        let reason = if token.is_code() { why_unread(subject, token.span) } else { None };
        match (reason, runs.last_mut()) {
            (Some(_), Some((run, _))) if reason == previous => run.end = token.span.end,
            (Some(reason), _) => runs.push((token.span, reason)),
            (None, _) => {}
        }
        previous = reason;
    }
    runs
}

fn why_unread(subject: &Subject, token: Span) -> Option<&'static str> {
    let mut reason = NOT_COMPILED;
    for view in &subject.views {
        match view.dispute_at(token) {
            None if view.text.is_active(token.start) => return None,
            Some(dispute) if dispute.is_compiled => reason = MISSED,
            _ => {}
        }
    }
    Some(reason)
}
