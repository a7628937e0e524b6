//! Parses a unit so that libclang takes the sides of each `#if` that the real compiler took, as far as it can.
//!
//! A side on which the two differ is a *dispute*. It is *settled* by parsing again, with its condition overwritten.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use super::ParseRequest;
use super::clang::{Bodies, Substitute, TranslationUnit};
use super::flags::{self, Guise};
use super::library::Library;
use crate::sides::Dispute;

/// Each round settles the outermost disputes, which may uncover others inside them.
const MOST_ROUNDS: usize = 8;

/// The disputes of each file that has any.
pub type Disputes = BTreeMap<PathBuf, Vec<Dispute>>;

pub struct Settled {
    pub unit: TranslationUnit,
    /// The disputes that are left.
    pub disputes: Disputes,
    /// Those that it was parsed with, and that other units are likely to have too.
    pub overwritten: Disputes,
    /// How many errors libclang found outside system headers.
    errors: usize,
}

/// Returns `None` if libclang gives up.
pub fn parse(request: &ParseRequest, library: &Library, bodies: Bodies) -> Option<Settled> {
    let parser = Parser { request, library, bodies };
    if request.dialect.cpp_year().is_some() {
        return parser.settle(Guise::Libclang);
    }
    let as_real_compiler = parser.settle(Guise::RealCompiler);
    let is_clean = as_real_compiler.as_ref().is_some_and(|settled| settled.errors == 0);
    if is_clean || !request.dialect.is_gcc() {
        return as_real_compiler;
    }
    tracing::debug!("{} has errors when libclang poses as gcc, so it is parsed as itself too", request.file.display());
    let as_libclang = parser.settle(Guise::Libclang);
    as_real_compiler.into_iter().chain(as_libclang).min_by_key(|settled| settled.errors)
}

struct Parser<'a> {
    request: &'a ParseRequest<'a>,
    library: &'a Library,
    bodies: Bodies,
}

impl Parser<'_> {
    /// Parses again and again, until no new dispute turns up.
    fn settle(&self, guise: Guise) -> Option<Settled> {
        let arguments = flags::translate(self.request, self.library, guise);
        let mut to_settle = self.request.expected.clone();
        to_settle.retain(|path, _| self.request.testimonies.contains_key(path));
        let mut best = self.attempt(&arguments, &to_settle)?;
        let mut latest_disputes = best.disputes.clone();
        for _ in 0..MOST_ROUNDS {
            if !add_new(&mut to_settle, &latest_disputes) {
                break;
            }
            let disputed = Vec::from_iter(latest_disputes.keys());
            tracing::debug!(
                "parsing {} again, to take the compiler's side of an #if in {disputed:?}",
                self.request.file.display()
            );
            let Some(next) = self.attempt(&arguments, &to_settle) else { break };
            latest_disputes.clone_from(&next.disputes);
            // The compiler's side may hold what libclang cannot parse. Then its own choice spoils less.
            if next.errors <= best.errors {
                best = next;
            }
        }
        Some(best)
    }

    /// Parses once, with the conditions of `to_settle` overwritten.
    fn attempt(&self, arguments: &[String], to_settle: &Disputes) -> Option<Settled> {
        let mut substitutes = flags::replaced_headers(self.request.dialect, self.library);
        for (path, disputes) in to_settle {
            if let Some(text) = self.request.testimonies[path].settled_text(disputes) {
                substitutes.push(Substitute { path: path.clone(), text });
            }
        }
        let unit = TranslationUnit::parse(self.request.file, arguments, &substitutes, self.bodies)?;
        let errors = unit.errors().iter().filter(|error| !error.is_in_system_header).count();
        let disputes = find_disputes(self.request, &unit);
        Some(Settled { unit, disputes, overwritten: to_settle.clone(), errors })
    }
}

/// Returns whether any of `found` was new.
pub fn add_new(known: &mut Disputes, found: &Disputes) -> bool {
    let mut is_any_new = false;
    for (path, disputes) in found {
        let known = known.entry(path.clone()).or_default();
        for dispute in disputes {
            if !known.contains(dispute) {
                known.push(*dispute);
                is_any_new = true;
            }
        }
    }
    is_any_new
}

fn find_disputes(request: &ParseRequest, unit: &TranslationUnit) -> Disputes {
    let included = unit.files();
    let mut found = Disputes::new();
    for (path, testimony) in request.testimonies {
        // If libclang has not read the file, the dispute is about the `#include`.
        let Some(file) = unit.file(path).filter(|file| included.contains(file)) else { continue };
        let invocations = LazyCell::new(|| unit.invocations(file));
        let is_in_macro = |offset| invocations.iter().any(|invocation| invocation.holds(offset));
        let disputes = testimony.disputes(&unit.skipped(file), is_in_macro);
        if !disputes.is_empty() {
            found.insert(path.clone(), disputes);
        }
    }
    found
}
