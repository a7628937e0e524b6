//! The C code of the project that has no mutants because the front end passes it over, and what the user is told of it.

use std::collections::BTreeSet;

use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::session::Skipped;
use sievert_model::source::{Source, Span};
use sievert_model::unjudged::{Lines, UNPARSED, Unjudged};
use sievert_mutate::analysis::{Inventory, MutantOrder};
use sievert_mutate::original::Original;
use sievert_project::snapshot;

use super::reader::{CFile, CSources};
use crate::lexer::TokenKind;

const NOT_COMPILED: &str = "the build's `#if` leaves it out";
const MISSED: &str = "it is compiled, but libclang takes another side of its `#if`";
const REMEDY: &str = "leave it out with --exclude, or hide what only gcc accepts behind #ifndef __clang__";

/// Warns of each file that libclang cannot parse. That is an error if the user named it, or if nothing else is left.
pub fn check_files(sources: &CSources, order: &MutantOrder) -> Result<(), Failure> {
    for (path, error) in sources.unreadable.iter().filter(|(path, _)| !sources.files.contains_key(*path)) {
        let is_named = order.named.iter().any(|named| named.as_os_str() == path.as_str());
        if is_named || sources.trees().next().is_none() {
            return Err(cannot_parse(path, error));
        }
        (order.events)(Event::Warning(format!(
            "libclang cannot parse {path}, so it is not mutated\n  {error}\nhelp: {REMEDY}"
        )));
    }
    Ok(())
}

/// Warns of each function that libclang cannot parse, and counts it. That is an error if no language has another.
pub fn check_functions(
    sources: &CSources,
    all: &Inventory,
    order: &MutantOrder,
    skipped: &mut Skipped,
) -> Result<(), Failure> {
    for (path, file) in &sources.files {
        let problems: BTreeSet<&(Span, String)> = file.views.iter().flat_map(|view| &view.unreadable).collect();
        for (_, error) in problems {
            let error = from_file_name(error, path);
            if all.functions.is_empty() {
                return Err(cannot_parse(path, error));
            }
            (order.events)(Event::Warning(format!(
                "libclang cannot parse a function of {path}, so that function is not mutated\n  {error}\nhelp: {REMEDY}"
            )));
            *skipped.functions.entry("unreadable".to_owned()).or_default() += 1;
        }
    }
    Ok(())
}

fn cannot_parse(path: &str, error: &str) -> Failure {
    Failure::usage(format!("libclang cannot parse {path}")).detail(error).help(REMEDY)
}

/// An error about the file at `path`, without the folders of the private copy that it starts with.
fn from_file_name<'a>(error: &'a str, path: &str) -> &'a str {
    let file_name = path.rsplit('/').next().unwrap_or(path);
    &error[error.find(file_name).unwrap_or(0)..]
}

/// Files that are left out for a reason of `CSources::skipped` are not listed again.
pub fn list(sources: &CSources, original: &Original) -> Vec<Unjudged> {
    let mut list = BTreeSet::new();
    for file in sources.files.values() {
        for (span, _) in file.views.iter().flat_map(|view| &view.unreadable) {
            list.insert(part(&file.source, *span, UNPARSED));
        }
        for (span, reason) in unread_code(file) {
            list.insert(part(&file.source, span, reason));
        }
    }
    let not_compiled = why_not_compiled(sources);
    let code = original.workspace.snapshot.entries.iter().filter(|path| snapshot::is_code(path));
    for path in code.filter(|path| original.scope.covers(path)).map(|path| path.to_string_lossy()) {
        let is_skipped = sources.skipped.values().any(|paths| paths.contains(&*path));
        if !is_skipped && !sources.files.contains_key(&*path) {
            let is_module = path.ends_with(".cppm") || path.ends_with(".ixx");
            let reason = if is_module { "a C++ module is not mutated" } else { not_compiled };
            list.insert(Unjudged::whole(&path, reason));
        }
    }
    list.into_iter().collect()
}

/// The reason for a file that no unit reads.
pub fn why_not_compiled(sources: &CSources) -> &'static str {
    if sources.files.values().any(CFile::has_cpp) {
        return "the build does not compile the file as C or C++";
    }
    "the build does not compile the file as C"
}

/// Says where code is compiled that libclang does not see.
pub fn warn_of_missed(list: &[Unjudged], sources: &CSources, events: Events) {
    // C++ has sides of its own in most headers, which hold no function.
    let is_missed = |part: &&Unjudged| part.reason == MISSED && !sources.read_alone.contains(&part.file);
    let places: Vec<String> = list.iter().filter(is_missed).map(Unjudged::place).collect();
    if !places.is_empty() {
        events(Event::Warning(format!(
            "libclang and the compiler take different sides of an `#if`, so neither side is mutated\n  \
             the compiler's side is at {}",
            places.join(", ")
        )));
    }
    for path in &sources.unchecked {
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
fn unread_code(file: &CFile) -> Vec<(Span, &'static str)> {
    let Some(first) = file.views.first() else { return Vec::new() };
    let mut runs: Vec<(Span, &str)> = Vec::new();
    let mut previous = None;
    for token in first.text.tokens.iter().filter(|token| token.kind != TokenKind::Comment) {
        let reason = if token.is_code() { why_unread(file, token.span) } else { None };
        match (reason, runs.last_mut()) {
            (Some(_), Some((run, _))) if reason == previous => run.end = token.span.end,
            (Some(reason), _) => runs.push((token.span, reason)),
            (None, _) => {}
        }
        previous = reason;
    }
    runs
}

fn why_unread(file: &CFile, token: Span) -> Option<&'static str> {
    let mut reason = NOT_COMPILED;
    for view in &file.views {
        match view.dispute_at(token) {
            None if view.text.is_active(token.start) => return None,
            Some(dispute) if dispute.is_compiled => reason = MISSED,
            _ => {}
        }
    }
    Some(reason)
}
