//! Finds the mutants that keep a schema from compiling.

use std::collections::{BTreeSet, HashSet};
use std::process::Stdio;

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use sievert_model::mutant::MutantId;
use sievert_project::compile::UnitLanguage;
use sievert_project::workspace::Workspace;
use sievert_sys::interrupt;

use super::layout::PlacedMutant;
use super::reader::CSources;
use super::units::Unit;
use crate::{runtime, schema};

/// The copy must hold labelled schemata. Where a unit's errors name no mutant, all that it reads are blamed.
pub fn in_units(
    units: &[Unit],
    workspace: &Workspace,
    sources: &CSources,
    mutants: &[PlacedMutant],
) -> Result<BTreeSet<MutantId>> {
    let pool = ThreadPoolBuilder::new().num_threads(workspace.jobs).build()?;
    let named: Vec<_> =
        pool.install(|| units.par_iter().with_max_len(1).map(|unit| suspects(unit, workspace)).collect::<Result<_>>())?;

    let mut blamed: Vec<&PlacedMutant> = Vec::new();
    for (unit, named) in units.iter().zip(named) {
        let is_blamed = |placed: &&PlacedMutant| match &named {
            Some(named) => named.contains(&placed.number),
            None => sources.files[&placed.mutant.source.path].readers.contains(&unit.index),
        };
        blamed.extend(mutants.iter().filter(is_blamed));
    }
    // If the compiler evaluates a function, it stops at the first site, and would stop at each of the others too.
    let function_of = |placed: &PlacedMutant| (placed.mutant.source.path.clone(), placed.mutant.function.clone());
    let evaluated: HashSet<_> =
        blamed.iter().filter(|it| it.placement.host.is_in_constexpr).map(|it| function_of(it)).collect();
    blamed
        .extend(mutants.iter().filter(|it| it.placement.host.is_in_constexpr && evaluated.contains(&function_of(it))));
    Ok(blamed.into_iter().map(|placed| placed.mutant.id).collect())
}

/// The numbers of the mutants that the unit's errors name. `None` if it fails, and names none.
fn suspects(unit: &Unit, workspace: &Workspace) -> Result<Option<BTreeSet<usize>>> {
    interrupt::check()?;
    let mut command = unit.compile.command();
    command.args(unit.compile.plain_flags().iter().filter(|flag| !flag.starts_with("-Werror"))).arg("-w");
    let read: fn(&str) -> BTreeSet<usize> = match unit.language {
        UnitLanguage::C => {
            command.args(["-S", "-o", "-"]);
            schema::suspects
        }
        UnitLanguage::Cpp => {
            command.args(["-fsyntax-only", "-include"]).arg(runtime::prelude_in_copy(workspace.home()));
            schema::suspects_in_cpp
        }
    };
    let output = command.arg(unit.file).env("LC_ALL", "C").stdout(Stdio::null()).output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    tracing::debug!("{} has these errors:\n{}", unit.file.display(), errors.chars().take(4000).collect::<String>());
    let named = read(&errors);
    Ok((output.status.success() || !named.is_empty()).then_some(named))
}
