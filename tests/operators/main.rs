//! The mutation operators: which mutants they make, and what those do.

mod behaviour;
mod catalogue;
mod probes;
mod sampling;
#[path = "../support/mod.rs"]
mod support;
mod validity;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::Project;

/// The operators that `list` selects, as `sievert operators` describes them.
fn operators(list: &str) -> Vec<Value> {
    Project::named("empty").sievert(&format!("operators --json '{list}'")).exits(0).json_lines()
}

fn names(list: &str) -> Vec<String> {
    operators(list).iter().map(|operator| operator["name"].as_str().unwrap().to_owned()).collect()
}

fn counts<'a>(operators: impl Iterator<Item = &'a String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    operators.for_each(|name| *counts.entry(name.clone()).or_default() += 1);
    counts
}
