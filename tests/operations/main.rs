//! Sievert beyond one C project on one machine: shards, Slurm, language packs, setting up, and sudden death.

mod crashes;
mod gates;
mod log;
mod packs;
mod release;
mod setup;
mod shards;
mod slurm;
mod store;
#[path = "../support/mod.rs"]
mod support;

use crate::support::{Mutant, Project};

/// Prints twice the distance between its two arguments.
const GAP: &str = include_str!("../sessions/fixtures/gap.c");

fn gap() -> Project {
    let settings = "[mutate]\nbuild = 'cc prog.c -o prog'\nprogram = './prog'\ncases = 'cases.txt'\n";
    Project::with(&[("prog.c", GAP), ("cases.txt", "5 3\n4 4\n"), ("sievert.toml", settings)])
}

/// Which test kills a mutant first may differ from run to run.
fn verdicts(mutants: Vec<Mutant>) -> Vec<(String, String)> {
    assert!(!mutants.is_empty());
    mutants.into_iter().map(|mutant| (mutant.id, mutant.status)).collect()
}
