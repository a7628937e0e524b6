//! Trivial compiler equivalence: a mutant that compiles to the original's code is equivalent, and two that compile to
//! the same code are duplicates.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rayon::prelude::*;

use super::analysis::{Analysis, Preprocessed};
use super::original::Original;
use sievert_lang_c::copies::{self, Copyable};
use sievert_lang_c::image::twins;
use sievert_model::event::Event;
use sievert_model::mutant::{self, Mutant, MutantId};
use sievert_model::session::{Proof, Session};
use sievert_model::source::Span;
use sievert_project::compile::{Compile, Language};
use sievert_sys::{files, interrupt};

/// Bytes of copies in one compile. More would save little, since each compile repeats only the file itself.
const BATCH: usize = 1 << 20;
const FLAGS: &str = "-c -O2 -g0 -w -fno-lto -fno-inline -ffunction-sections -fdata-sections -fno-strict-aliasing";
/// An optimiser may give undefined behaviour the original's code, although the project's own build shows a difference.
/// These flags take that licence away, where the compiler has them.
const CAUTIONS: [&str; 9] = [
    "-fwrapv",
    "-fno-optimize-sibling-calls",
    "-fno-delete-null-pointer-checks",
    "-ftrivial-auto-var-init=pattern",
    "-fno-finite-loops",
    "-fno-aggressive-loop-optimizations",
    "-fno-ipa-icf",
    "-fno-ipa-cp",
    "-fno-ipa-sra",
];

/// Some mutants of one function, each with its number.
#[derive(Clone, Copy)]
struct Part<'a> {
    function: &'a Copyable<'a>,
    mutants: &'a [(usize, &'a Mutant)],
}

/// A mutant's code in one unit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Code {
    Original,
    Other(blake3::Hash),
}

struct Prover<'a> {
    compiles: &'a [Compile],
    cautions: HashMap<&'a Path, Vec<&'static str>>,
    scratch: &'a Path,
    next: AtomicUsize,
}

/// Proves what it can about the listed mutants, killed ones too. Returns how many could not be compared.
pub fn find(session: &mut Session, original: &Original, analysis: &Analysis) -> Result<usize> {
    let Original { workspace, plain, events, .. } = original;
    events(Event::Stage("Comparing the mutants' optimised code".into()));
    let listed: Vec<(usize, &Mutant)> = session
        .listed()
        .into_iter()
        .filter(|(_, entry)| !entry.anomalous)
        .map(|(number, entry)| (number, &entry.mutant))
        .collect();
    files::remove(workspace.home())?;
    files::copy_tree(&workspace.kept("plain"), workspace.home(), None)?;

    let mut functions: Vec<(&str, Copyable, Vec<_>)> = Vec::new();
    for (path, subject) in &analysis.files {
        let trees: BTreeMap<Span, _> =
            subject.views.iter().flat_map(|view| &view.trees).map(|tree| (tree.span, tree)).collect();
        let (first, mut left): (usize, Vec<_>) =
            (functions.len(), listed.iter().copied().filter(|(_, mutant)| mutant.source.path == *path).collect());
        for tree in trees.values() {
            let Some(function) = Copyable::new(&subject.source, tree, functions.len()) else { continue };
            let mutants = left.extract_if(.., |(_, mutant)| function.holds(mutant)).collect();
            functions.push((path, function, mutants));
        }
        let (hooks, text): (Vec<_>, _) =
            (functions[first..].iter().map(|(_, function, _)| function.hook()).collect(), &subject.source.text);
        fs::write(workspace.tree().join(path), mutant::apply(text, Span::new(0, text.len() as u32), &hooks))?;
    }

    // By unit: its batches, each with its size. By mutant: in how many units it must be compared.
    let mut batches: BTreeMap<usize, Vec<(usize, Vec<Part>)>> = BTreeMap::new();
    let mut needed: HashMap<usize, usize> = HashMap::new();
    for (path, function, mutants) in &functions {
        let (units, size) =
            (distinct_units(analysis, &plain.compiles, path, function.name), function.span.range().len());
        needed.extend(mutants.iter().map(|(number, _)| (*number, units.len())));
        for (unit, mutants) in
            units.iter().flat_map(|unit| mutants.chunks(BATCH.div_ceil(size)).map(move |chunk| (unit, chunk)))
        {
            let (batches, size) = (batches.entry(*unit).or_default(), size * mutants.len());
            if batches.last().is_none_or(|(taken, _)| taken + size > BATCH) {
                batches.push(Default::default());
            }
            let (taken, parts) = batches.last_mut().expect("one was just added");
            *taken += size;
            parts.push(Part { function, mutants });
        }
    }
    let batches: Vec<_> = batches
        .iter()
        .flat_map(|(unit, batches)| batches.iter().map(|(_, parts)| (&analysis.units[*unit], parts)))
        .collect();
    let mut cautions = HashMap::new();
    for compiler in batches.iter().map(|(unit, _)| plain.compiles[unit.compile].compiler.as_path()) {
        cautions
            .entry(compiler)
            .or_insert_with(|| CAUTIONS.into_iter().filter(|flag| accepts(compiler, flag)).collect());
    }
    let prover = Prover { compiles: &plain.compiles, cautions, scratch: workspace.home(), next: 0.into() };
    let (done, pool) = (AtomicUsize::new(0), rayon::ThreadPoolBuilder::new().num_threads(workspace.jobs).build()?);
    let compare = |(unit, parts): &(&Preprocessed, &Vec<Part>)| {
        let codes = prover.compare(unit, parts);
        events(Event::Progress { done: done.fetch_add(1, Ordering::Relaxed) + 1, total: batches.len() });
        codes
    };
    let mut codes: HashMap<usize, Vec<Code>> = HashMap::new();
    for (number, code) in
        pool.install(|| batches.par_iter().with_max_len(1).map(compare).collect::<Result<Vec<_>>>())?.concat()
    {
        codes.entry(number).or_default().push(code);
    }
    codes.retain(|number, codes| codes.len() == needed[number]);

    let mut firsts: HashMap<_, MutantId> = HashMap::new();
    let mut proofs = BTreeMap::new();
    for (mutant, codes) in listed.iter().filter_map(|(number, mutant)| Some((mutant, codes.get(number)?))) {
        let first = *firsts.entry((&mutant.source.path, &mutant.function, codes)).or_insert(mutant.id);
        if codes.iter().all(|code| *code == Code::Original) {
            proofs.insert(mutant.id, Proof::Equivalent);
        } else if first != mutant.id {
            proofs.insert(mutant.id, Proof::Duplicate(first));
        }
    }
    let left = listed.len() - codes.len();
    session.state.proofs = proofs;
    Ok(left)
}

/// One unit for each way in which the function is compiled. None, if some unit that reads it cannot be compared.
fn distinct_units(analysis: &Analysis, compiles: &[Compile], path: &str, name: &str) -> Vec<usize> {
    let mut ways = BTreeMap::new();
    let readers =
        analysis.units.iter().enumerate().filter(|(_, unit)| analysis.files[path].readers.contains(&unit.compile));
    for (index, unit) in readers {
        let compile = &compiles[unit.compile];
        let is_c = compile.sources.contains(&(unit.source.clone(), Language::C));
        let Some(meaning) = unit.meaning.as_ref().filter(|_| is_c) else { return Vec::new() };
        let shapes_code = |flag: &&String| ["-f", "-m", "-std"].iter().any(|start| flag.starts_with(start));
        let flags: Vec<&String> =
            compile.flags.iter().filter(shapes_code).filter(|flag| !flag.eq_ignore_ascii_case("-fpic")).collect();
        for function in meaning.functions.iter().filter(|function| function.path == path && function.name == name) {
            // The file's own unit is the smallest.
            let known = ways.entry((function.checksum, flags.clone())).or_insert(index);
            *known = if unit.source.ends_with(path) { index } else { *known };
        }
    }
    let mut units: Vec<usize> = ways.into_values().collect();
    units.sort_unstable();
    units.dedup();
    units
}

fn accepts(compiler: &Path, flag: &str) -> bool {
    let output = Command::new(compiler).args([flag, "-Werror", "-fsyntax-only", "-x", "c", "/dev/null"]).output();
    output.is_ok_and(|output| output.status.success())
}

impl Prover<'_> {
    /// What does not compile is found by halving, and left out.
    fn compare(&self, unit: &Preprocessed, parts: &[Part]) -> Result<Vec<(usize, Code)>> {
        if let Some(codes) = self.compile(unit, parts)? {
            return Ok(codes);
        }
        let halves = match parts {
            [part] if part.mutants.len() < 2 || self.compile(unit, &[Part { mutants: &[], ..*part }])?.is_none() => {
                return Ok(Vec::new());
            }
            [part] => <[_; 2]>::from(part.mutants.split_at(part.mutants.len() / 2))
                .map(|mutants| vec![Part { mutants, ..*part }]),
            _ => <[_; 2]>::from(parts.split_at(parts.len() / 2)).map(<[Part]>::to_vec),
        };
        Ok([self.compare(unit, &halves[0])?, self.compare(unit, &halves[1])?].concat())
    }

    fn compile(&self, unit: &Preprocessed, parts: &[Part]) -> Result<Option<Vec<(usize, Code)>>> {
        interrupt::check()?;
        let (compile, folder) = (&self.compiles[unit.compile], tempfile::tempdir_in(self.scratch)?);
        let mut command = compile.command();
        // An overflow that the project's build traps must stay a trap.
        let traps = compile.flags.iter().any(|flag| flag == "-ftrapv" || flag.starts_with("-fsanitize"));
        let cautions = self.cautions[compile.compiler.as_path()].iter().filter(|flag| !traps || **flag != "-fwrapv");
        command.args(compile.plain_flags().iter().filter(|flag| !flag.starts_with("-Werror")));
        command.args(FLAGS.split(' ')).args(cautions);

        // Each part's first copy is unmutated, and stands for the original.
        let mut firsts = Vec::new();
        for Part { function, mutants } in parts {
            let first = self.next.fetch_add(mutants.len() + 1, Ordering::Relaxed);
            let all = [None].into_iter().chain(mutants.iter().map(|(_, mutant)| Some(*mutant)));
            let path = folder.path().join(format!("{first}.h"));
            fs::write(
                &path,
                all.zip(first..).flat_map(|(mutant, copy)| function.copy(copy, mutant)).collect::<Vec<u8>>(),
            )?;
            command.arg(format!("-D{}=\"{}\"", function.switch(), path.display()));
            firsts.push(first);
        }
        let object = folder.path().join("copies.o");
        if !command.args(["-x", "c"]).arg(&unit.source).arg("-o").arg(&object).output()?.status.success() {
            return Ok(None);
        }
        let found = twins::fingerprints(&fs::read(object)?, "__sv_copy_", firsts[0]).unwrap_or_default();
        let mut codes = Vec::new();
        for (part, first) in parts.iter().zip(firsts) {
            let code = |copy: usize| {
                let (own, original) = (found.get(&copies::symbol(copy))?, found.get(&copies::symbol(first))?);
                Some(if own == original { Code::Original } else { Code::Other(*own) })
            };
            codes.extend(
                part.mutants.iter().zip(first + 1..).filter_map(|((number, _), copy)| Some((*number, code(copy)?))),
            );
        }
        Ok(Some(codes))
    }
}
