//! Leaves out of each test program the bodies that it does not use.
//!
//! A program that includes a `.c` file to test a few of its functions would compile the mutants of them all. So the
//! bodies that no chain of names leads to are left out of it. That is a guess, which the runtime checks.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use sievert_project::compile::{Compile, Product};

use super::layout::Layout;
use super::reader::{CSources, Preprocessed};
use crate::preprocessed::Meaning;

/// The programs that a unit can be part of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Destination {
    /// The one that this compile links.
    Program(usize),
    /// The unit is a library's.
    Any,
}

/// Makes the unused bodies optional in the layout's schemata, and gives each unit the flags that leave its own out.
pub fn prune(layout: &mut Layout, sources: &CSources, compiles: &[Compile]) {
    let unused = unused_by_source(sources, compiles);
    let unused_anywhere: HashSet<&str> = unused.values().flatten().copied().collect();
    for schema in layout.files.iter_mut().filter(|schema| schema.source.path.ends_with(".c")) {
        let functions = sources.files[&schema.source.path].views.iter().flat_map(|view| view.functions());
        let optional = functions.filter(|(name, ..)| unused_anywhere.contains(name));
        schema.optional = optional.map(|(name, body, _)| (body, switch(name))).collect();
    }
    for (source, names) in unused.into_iter().filter(|(_, names)| !names.is_empty()) {
        layout.flags.insert(source.clone(), names.into_iter().map(|name| format!("-D{}", switch(name))).collect());
    }
}

/// The macro that leaves a function's body out.
fn switch(function: &str) -> String {
    format!("__SV_UNUSED_{function}")
}

/// By the source of a unit: the functions of included `.c` files that none of its compiles uses.
fn unused_by_source<'a>(sources: &'a CSources, compiles: &[Compile]) -> BTreeMap<&'a PathBuf, BTreeSet<&'a str>> {
    let programs = programs_by_object(compiles);
    let destinations_of = |unit: &Preprocessed| {
        let known = compiles[unit.compile].output.as_ref().and_then(|output| programs.get(output));
        known.map_or(&[Destination::Any][..], Vec::as_slice)
    };
    // What the other units of a program call from the one that has its `main`.
    let mut imported: HashSet<(Destination, &str)> = HashSet::new();
    for (unit, meaning) in sources.meanings().filter(|(_, meaning)| !meaning.has_main) {
        for destination in destinations_of(unit) {
            imported.extend(meaning.imports.iter().map(|name| (*destination, name.as_str())));
        }
    }

    let mut unused: BTreeMap<&PathBuf, BTreeSet<&str>> = BTreeMap::new();
    for (unit, meaning) in sources.meanings() {
        let is_imported = |name: &str| {
            let mut destinations = destinations_of(unit).iter().chain([&Destination::Any]);
            destinations.any(|destination| imported.contains(&(*destination, name)))
        };
        let names = unused_in(unit, meaning, is_imported);
        unused.entry(&unit.source).and_modify(|known| known.retain(|name| names.contains(name))).or_insert(names);
    }
    unused
}

/// By object: the programs that it is linked into. A program that is compiled and linked at once is its own object.
fn programs_by_object(compiles: &[Compile]) -> HashMap<&PathBuf, Vec<Destination>> {
    let mut programs: HashMap<&PathBuf, Vec<Destination>> = HashMap::new();
    for (index, link) in compiles.iter().enumerate().filter(|(_, link)| link.product == Product::Program) {
        for path in link.objects.iter().chain(&link.output) {
            programs.entry(path).or_default().push(Destination::Program(index));
        }
    }
    programs
}

fn unused_in<'a>(unit: &Preprocessed, meaning: &'a Meaning, is_imported: impl Fn(&str) -> bool) -> BTreeSet<&'a str> {
    if !meaning.has_main {
        return BTreeSet::new();
    }
    let is_included = |path: &str| path.ends_with(".c") && !unit.source.ends_with(path);
    let unused = meaning.unused(is_imported).filter(|function| is_included(&function.path));
    unused.map(|function| &*function.name).collect()
}
