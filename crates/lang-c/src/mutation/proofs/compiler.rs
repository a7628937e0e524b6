//! Compiles mutated copies of functions with full optimisation, and tells which have the same machine code.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use sievert_model::mutant::{Mutant, MutantId};
use sievert_project::compile::Compile;
use sievert_sys::interrupt;

use crate::copies::{self, Copyable};
use crate::image::twins;
use crate::mutation::reader::Preprocessed;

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

/// Some mutants of one function.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub function: &'a Copyable<'a>,
    pub mutants: &'a [&'a Mutant],
}

/// A mutant's code in one unit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MachineCode {
    Original,
    Other(blake3::Hash),
}

pub struct CopyCompiler<'a> {
    compiles: &'a [Compile],
    /// By compiler: those of `CAUTIONS` that it has.
    cautions: HashMap<&'a Path, Vec<&'static str>>,
    scratch: &'a Path,
    /// Every copy has a number of its own.
    next_copy: AtomicUsize,
}

impl<'a> CopyCompiler<'a> {
    /// `needed` are those of the build's `compiles` that will be repeated.
    pub fn new(compiles: &'a [Compile], needed: impl Iterator<Item = &'a Compile>, scratch: &'a Path) -> Self {
        let mut cautions = HashMap::new();
        for compiler in needed.map(|compile| compile.compiler.as_path()) {
            let accepted = || CAUTIONS.into_iter().filter(|flag| accepts(compiler, flag)).collect();
            cautions.entry(compiler).or_insert_with(accepted);
        }
        Self { compiles, cautions, scratch, next_copy: AtomicUsize::new(0) }
    }

    /// What does not compile is found by halving, and left out.
    pub fn compare(&self, unit: &Preprocessed, parts: &[Part]) -> Result<Vec<(MutantId, MachineCode)>> {
        if let Some(codes) = self.compile(unit, parts)? {
            return Ok(codes);
        }
        let [part] = parts else {
            let (first, second) = parts.split_at(parts.len() / 2);
            return self.compare_both(unit, first, second);
        };
        let unmutated_copy = Part { mutants: &[], ..*part };
        if part.mutants.len() < 2 || self.compile(unit, &[unmutated_copy])?.is_none() {
            return Ok(Vec::new());
        }
        let (first, second) = part.mutants.split_at(part.mutants.len() / 2);
        self.compare_both(unit, &[Part { mutants: first, ..*part }], &[Part { mutants: second, ..*part }])
    }

    fn compare_both(
        &self,
        unit: &Preprocessed,
        first: &[Part],
        second: &[Part],
    ) -> Result<Vec<(MutantId, MachineCode)>> {
        Ok([self.compare(unit, first)?, self.compare(unit, second)?].concat())
    }

    /// `None` if the unit does not compile with these copies.
    fn compile(&self, unit: &Preprocessed, parts: &[Part]) -> Result<Option<Vec<(MutantId, MachineCode)>>> {
        interrupt::check()?;
        let folder = tempfile::tempdir_in(self.scratch)?;
        let mut command = self.optimising_command(&self.compiles[unit.compile]);

        // Each part's first copy is unmutated, and stands for the original. Its mutants have the numbers after that.
        let mut originals = Vec::new();
        for Part { function, mutants } in parts {
            let original = self.next_copy.fetch_add(mutants.len() + 1, Ordering::Relaxed);
            let mut text = function.copy(original, None);
            for (mutant, copy) in mutants.iter().zip(original + 1..) {
                text.extend(function.copy(copy, Some(mutant)));
            }
            let header = folder.path().join(format!("{original}.h"));
            fs::write(&header, text)?;
            command.arg(format!("-D{}=\"{}\"", function.switch(), header.display()));
            originals.push(original);
        }
        let object = folder.path().join("copies.o");
        if !command.args(["-x", "c"]).arg(&unit.source).arg("-o").arg(&object).output()?.status.success() {
            return Ok(None);
        }

        // An object that cannot be read proves nothing.
        let fingerprints = twins::fingerprints(&fs::read(object)?, "__sv_copy_", originals[0]).unwrap_or_default();
        let mut codes = Vec::new();
        for (part, original) in parts.iter().zip(originals) {
            let Some(originals_code) = fingerprints.get(&copies::symbol(original)) else { continue };
            for (mutant, copy) in part.mutants.iter().zip(original + 1..) {
                let Some(code) = fingerprints.get(&copies::symbol(copy)) else { continue };
                codes.push((
                    mutant.id,
                    if code == originals_code { MachineCode::Original } else { MachineCode::Other(*code) },
                ));
            }
        }
        Ok(Some(codes))
    }

    pub fn optimising_command(&self, compile: &Compile) -> Command {
        // An overflow that the project's build traps must stay a trap.
        let traps = compile.flags.iter().any(|flag| flag == "-ftrapv" || flag.starts_with("-fsanitize"));
        let cautions = self.cautions[compile.compiler.as_path()].iter().filter(|flag| !traps || **flag != "-fwrapv");
        let mut command = compile.command();
        command.args(compile.plain_flags().iter().filter(|flag| !flag.starts_with("-Werror")));
        command.args(FLAGS.split(' ')).args(cautions);
        command
    }
}

fn accepts(compiler: &Path, flag: &str) -> bool {
    let output = Command::new(compiler).args([flag, "-Werror", "-fsyntax-only", "-x", "c", "/dev/null"]).output();
    output.is_ok_and(|output| output.status.success())
}
