//! The records of a test's cases. They are one file beside the store's database, and losing it costs only time.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::record::{Checksum, Dependency, Fact, Suite};
use sievert_model::test::Test;
use sievert_sys::files;

use crate::commands::CommandWorld;

/// Some cases that have passed in one run, with all that it depended on.
pub(super) struct PassedCases {
    pub names: Vec<String>,
    pub use_variables: bool,
    pub facts: Vec<Fact>,
}

#[derive(Default, Serialize, Deserialize)]
struct File {
    /// Of how the test was started.
    launch: Option<Checksum>,
    facts: Vec<(Dependency, Checksum)>,
    runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
struct Run {
    names: Vec<String>,
    use_variables: bool,
    /// Positions in the file's facts.
    facts: Vec<usize>,
}

pub(super) struct KeptCases {
    runs: Vec<Run>,
    /// `None` for one that no longer holds.
    facts: Vec<Option<Fact>>,
}

pub(super) fn path(world: &CommandWorld, suite: &Suite, test: &Test) -> PathBuf {
    let name = Checksum::of_parts([&suite.name, &test.name]);
    world.setup().store_dir.join("cases").join(name.to_string())
}

fn checksum_of(launch: &[Fact]) -> Checksum {
    Checksum::of_parts(launch.iter().map(|fact| format!("{} {}", fact.dependency.name, fact.checksum)))
}

pub(super) fn write(path: &Path, launch: &[Fact], passed: &[PassedCases]) -> Result<()> {
    let mut file = File { launch: Some(checksum_of(launch)), ..File::default() };
    let mut positions: HashMap<&Fact, usize> = HashMap::new();
    for cases in passed {
        let mut facts = Vec::new();
        for fact in &cases.facts {
            facts.push(*positions.entry(fact).or_insert_with(|| {
                file.facts.push((fact.dependency.clone(), fact.checksum));
                file.facts.len() - 1
            }));
        }
        file.runs.push(Run { names: cases.names.clone(), use_variables: cases.use_variables, facts });
    }
    let json = serde_json::to_vec(&file)?;
    files::put(path, &[Checksum::of(&json).as_ref(), &json].concat())
}

/// `None` if it is missing or damaged. It starts with the checksum of the rest.
fn read_file(path: &Path) -> Option<File> {
    let bytes = fs::read(path).ok()?;
    let (seal, json) = bytes.split_at_checked(size_of::<Checksum>())?;
    serde_json::from_slice(json).ok().filter(|_| Checksum::of(json).as_ref() == seal)
}

impl KeptCases {
    /// Nothing is kept if the test was started otherwise than `launch` says.
    pub fn read(world: &CommandWorld, path: &Path, launch: &[Fact]) -> Result<Self> {
        let file = read_file(path).filter(|file| file.launch == Some(checksum_of(launch))).unwrap_or_default();
        let mut facts = Vec::new();
        for (dependency, checksum) in file.facts {
            let holds = world.checksum(&dependency)? == checksum;
            facts.push(holds.then_some(Fact { dependency, checksum }));
        }
        Ok(Self { runs: file.runs, facts })
    }

    pub fn uses_variables(&self, case: &String) -> bool {
        self.runs.iter().any(|run| run.use_variables && run.names.contains(case))
    }

    /// The record of a run of just these cases, if nothing that it depended on has changed.
    pub fn still_passing(&self, names: &[String]) -> Option<PassedCases> {
        let run = self.runs.iter().find(|run| run.names == names)?;
        let facts = run.facts.iter().map(|fact| self.facts.get(*fact)?.clone()).collect::<Option<_>>()?;
        Some(PassedCases { names: names.to_vec(), use_variables: run.use_variables, facts })
    }
}
