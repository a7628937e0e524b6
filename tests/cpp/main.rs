//! Mutation testing of C++, driven through the real binary, g++ and clang++.

#[path = "../support/mod.rs"]
mod support;

mod generated;
mod language;
mod projects;
mod sessions;

use crate::support::Mutant;

const COMPILERS: [&str; 2] = ["g++", "clang++-19"];

fn verdicts(mutants: &[Mutant]) -> Vec<(&str, &str)> {
    mutants.iter().map(|mutant| (mutant.id.as_str(), mutant.status.as_str())).collect()
}
