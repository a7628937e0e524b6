//! Parses a unit so that libclang takes the sides of each `#if` that the real compiler took, as far as it can.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Request;
use super::cursor::Unit;
use super::flags::{self, Guise};
use super::library::Library;
use crate::sides::Dispute;

/// Each round settles the outermost disputes, which may uncover others inside them.
const MOST_ROUNDS: usize = 8;

/// By file.
pub type Disputes = BTreeMap<PathBuf, Vec<Dispute>>;

pub struct Settled {
    pub unit: Unit,
    /// What is left.
    pub disputes: Disputes,
    errors: usize,
}

/// `None` if libclang gives up.
pub fn parse(request: &Request, library: &Library, outline: bool) -> Option<Settled> {
    let first = parse_as(request, library, Guise::RealCompiler, outline);
    if !request.dialect.is_gcc() || first.as_ref().is_some_and(|first| first.errors == 0) {
        return first;
    }
    let second = parse_as(request, library, Guise::Libclang, outline);
    first.into_iter().chain(second).min_by_key(|settled| settled.errors)
}

fn parse_as(request: &Request, library: &Library, guise: Guise, outline: bool) -> Option<Settled> {
    let arguments = flags::translate(request, library, guise);
    let attempt = |to_settle: &Disputes| {
        let mut texts = flags::replaced_headers(request.dialect, library);
        for (path, disputes) in to_settle {
            texts.extend(request.testimonies[path].settled_text(disputes).map(|text| (path.clone(), text)));
        }
        let unit = Unit::parse(request.file, &arguments, &texts, outline)?;
        let errors = unit.errors().iter().filter(|error| !error.in_system_header).count();
        Some(Settled { disputes: disputes(request, &unit), unit, errors })
    };
    let mut to_settle = Disputes::new();
    let mut best = attempt(&to_settle)?;
    let mut open = best.disputes.clone();
    for _ in 0..MOST_ROUNDS {
        if !add_new(&mut to_settle, &open) {
            break;
        }
        let Some(next) = attempt(&to_settle) else { break };
        open.clone_from(&next.disputes);
        // The compiler's side may hold what libclang cannot parse. Then its own choice spoils less.
        if next.errors <= best.errors {
            best = next;
        }
    }
    Some(best)
}

/// Returns whether any of `found` was new.
fn add_new(known: &mut Disputes, found: &Disputes) -> bool {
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

fn disputes(request: &Request, unit: &Unit) -> Disputes {
    let included = unit.files();
    let mut found = Disputes::new();
    for (path, testimony) in request.testimonies {
        // If libclang has not read the file, the dispute is about the `#include`.
        let Some(file) = unit.file(path).filter(|file| included.contains(file)) else { continue };
        let invocations = OnceCell::new();
        let is_in_macro = |offset| invocations.get_or_init(|| unit.invocations(file)).iter().any(|it| it.holds(offset));
        let disputes = testimony.disputes(&unit.skipped(file), is_in_macro);
        if !disputes.is_empty() {
            found.insert(path.clone(), disputes);
        }
    }
    found
}
