//! Trivial compiler equivalence: a mutant that compiles to the original's code is equivalent, and two that compile to
//! the same code are duplicates.
//!
//! One compile holds many copies of a function, each with one mutant applied, and their machine code is compared. A
//! function of C++ cannot be copied, and is compared [in its place](in_place).

mod compiler;
mod in_place;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use sievert_model::event::Event;
use sievert_model::mutant::{self, Mutant, MutantId};
use sievert_model::session::Proof;
use sievert_model::source::Span;
use sievert_mutate::original::Original;
use sievert_project::compile::{Compile, UnitLanguage};
use sievert_project::workspace::Workspace;
use sievert_sys::files;

use self::compiler::{CopyCompiler, MachineCode, Part};
use super::reader::CSources;
use crate::copies::Copyable;

/// Bytes of copies in one compile. More would save little, since each compile repeats only the file itself.
const BATCH_SIZE: usize = 1 << 20;

/// A function, and those of its mutants that can be applied to a copy of it.
struct Candidate<'a> {
    function: Copyable<'a>,
    mutants: Vec<&'a Mutant>,
    /// Those in which its mutants must be compared, as indices into `CSources::units`.
    units: BTreeSet<usize>,
}

/// The copies of one compile.
struct CopyBatch<'a> {
    unit: usize,
    size: usize,
    parts: Vec<Part<'a>>,
}

/// For each of `mutants` that could be compared: its proof, if there is one. The first of two duplicates has none.
pub fn find(original: &Original, sources: &CSources, mutants: &[&Mutant]) -> Result<BTreeMap<MutantId, Option<Proof>>> {
    let Original { workspace, plain, events, .. } = original;
    events(Event::Stage("Comparing the mutants' optimised code".into()));
    let candidates = prepare_copy(workspace, sources, &plain.compiles, mutants)?;
    let batches = batches_of(&candidates);
    let compiles = batches.iter().map(|batch| &plain.compiles[sources.units[batch.unit].compile]);
    let compiler = CopyCompiler::new(&plain.compiles, compiles, workspace.home());

    let done = AtomicUsize::new(0);
    let compare = |batch: &CopyBatch| {
        let codes = compiler.compare(&sources.units[batch.unit], &batch.parts);
        events(Event::Progress { done: done.fetch_add(1, Ordering::Relaxed) + 1, total: batches.len() });
        codes
    };
    let pool = ThreadPoolBuilder::new().num_threads(workspace.jobs).build()?;
    let results: Vec<_> = pool.install(|| batches.par_iter().with_max_len(1).map(compare).collect::<Result<_>>())?;

    // By mutant: its code in each unit, in the order of the units.
    let mut codes: HashMap<MutantId, Vec<MachineCode>> = HashMap::new();
    for (id, code) in results.concat() {
        codes.entry(id).or_default().push(code);
    }
    for candidate in &candidates {
        for mutant in &candidate.mutants {
            if codes.get(&mutant.id).is_some_and(|codes| codes.len() != candidate.units.len()) {
                codes.remove(&mutant.id);
            }
        }
    }
    let mut proofs = conclude(mutants, &codes);
    proofs.extend(pool.install(|| in_place::find(original, sources, mutants))?);
    Ok(proofs)
}

/// Sets up a copy of the project in which a macro can put copies after each function.
fn prepare_copy<'a>(
    workspace: &Workspace,
    sources: &'a CSources,
    compiles: &[Compile],
    mutants: &[&'a Mutant],
) -> Result<Vec<Candidate<'a>>> {
    files::remove(workspace.home())?;
    files::copy_tree(&workspace.kept("plain"), workspace.home(), None)?;
    let mut candidates = Vec::new();
    for (path, file) in &sources.files {
        let trees = file.views_of_c().iter().flat_map(|view| &view.trees);
        let distinct_trees: BTreeMap<Span, _> = trees.map(|tree| (tree.span, tree)).collect();
        let mut unclaimed: Vec<&Mutant> = mutants.iter().copied().filter(|it| it.source.path == *path).collect();
        let mut hooks = Vec::new();
        for tree in distinct_trees.values() {
            let Some(function) = Copyable::new(&file.source, tree, candidates.len()) else { continue };
            hooks.push(function.hook());
            let mutants = unclaimed.extract_if(.., |mutant| function.holds(mutant)).collect();
            let units = distinct_units(sources, compiles, path, function.name);
            candidates.push(Candidate { function, mutants, units });
        }
        let text = &file.source.text;
        fs::write(workspace.tree().join(path), mutant::apply(text, Span::new(0, text.len() as u32), &hooks))?;
    }
    Ok(candidates)
}

/// One unit for each way in which the function is compiled. None, if some unit that reads it cannot be compared.
fn distinct_units(sources: &CSources, compiles: &[Compile], path: &str, name: &str) -> BTreeSet<usize> {
    let shapes_code = |flag: &&String| {
        ["-f", "-m", "-std"].iter().any(|start| flag.starts_with(start)) && !flag.eq_ignore_ascii_case("-fpic")
    };
    let mut unit_by_way = BTreeMap::new();
    for (index, unit) in sources.units.iter().enumerate() {
        if !sources.files[path].readers.contains(&unit.compile) {
            continue;
        }
        let compile = &compiles[unit.compile];
        let is_c = compile.sources.contains(&(unit.source.clone(), UnitLanguage::C));
        let meaning = match &unit.meaning {
            Some(meaning) if is_c => meaning,
            _ => return BTreeSet::new(),
        };
        let flags: Vec<&String> = compile.flags.iter().filter(shapes_code).collect();
        for function in meaning.functions.iter().filter(|function| function.path == path && function.name == name) {
            let chosen = unit_by_way.entry((function.checksum, flags.clone())).or_insert(index);
            // The file's own unit is the smallest.
            if unit.source.ends_with(path) {
                *chosen = index;
            }
        }
    }
    unit_by_way.into_values().collect()
}

/// In the order of the units.
fn batches_of<'a>(candidates: &'a [Candidate]) -> Vec<CopyBatch<'a>> {
    let mut by_unit: BTreeMap<usize, Vec<CopyBatch>> = BTreeMap::new();
    for Candidate { function, mutants, units } in candidates {
        let copy_size = function.span.range().len();
        for &unit in units {
            let batches = by_unit.entry(unit).or_default();
            for mutants in mutants.chunks(BATCH_SIZE.div_ceil(copy_size)) {
                let part = Part { function, mutants };
                let size = copy_size * mutants.len();
                match batches.last_mut() {
                    Some(batch) if batch.size + size <= BATCH_SIZE => {
                        batch.size += size;
                        batch.parts.push(part);
                    }
                    _ => batches.push(CopyBatch { unit, size, parts: vec![part] }),
                }
            }
        }
    }
    by_unit.into_values().flatten().collect()
}

fn conclude(mutants: &[&Mutant], codes: &HashMap<MutantId, Vec<MachineCode>>) -> BTreeMap<MutantId, Option<Proof>> {
    let mut first_with_code = HashMap::new();
    let mut proofs = BTreeMap::new();
    for mutant in mutants {
        let Some(codes) = codes.get(&mutant.id) else { continue };
        let first = *first_with_code.entry((&mutant.source.path, &mutant.function, codes)).or_insert(mutant.id);
        let proof = if codes.iter().all(|code| *code == MachineCode::Original) {
            Some(Proof::Equivalent)
        } else if first != mutant.id {
            Some(Proof::Duplicate(first))
        } else {
            None
        };
        proofs.insert(mutant.id, proof);
    }
    proofs
}
