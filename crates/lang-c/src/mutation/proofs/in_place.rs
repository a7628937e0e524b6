//! Proofs for C++, whose members and overloads cannot be copied under other names.
//!
//! One compile applies one mutant to each function of a unit. A function whose code then matches the original's, or
//! another mutant's, is only a *claim*, since a lambda or a table of exceptions lies outside it. Claims are proven by
//! two whole objects that are the same.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::event::Event;
use sievert_model::mutant::{self, Edit, Mutant, MutantId};
use sievert_model::session::Proof;
use sievert_model::source::Span;
use sievert_mutate::original::Original;
use sievert_project::compile::Compile;
use sievert_sys::interrupt;

use super::compiler::CopyCompiler;
use crate::image::twins;
use crate::mutation::reader::{CFile, CSources, Preprocessed};
use crate::tree::{Kind, Place, Tree};

const MARK: &str = "__sv_mark_";

/// A function whose body a compile can replace, by a macro that names a file.
struct Body<'a> {
    file: &'a CFile,
    span: Span,
    mutants: Vec<&'a Mutant>,
}

/// That a body has the same code with `mutant` as with `twin`, which is the original if it is `None`.
#[derive(Clone, Copy)]
struct Claim<'a> {
    body: usize,
    mutant: &'a Mutant,
    twin: Option<&'a Mutant>,
}

/// The copy must be at its home, and is written. Returns what [`super::find`] does.
pub fn find(original: &Original, sources: &CSources, mutants: &[&Mutant]) -> Result<BTreeMap<MutantId, Option<Proof>>> {
    let Original { workspace, plain, events, .. } = original;
    let bodies = bodies_of(sources, mutants);
    let reads_a_body = |unit: &&Preprocessed| bodies.iter().any(|body| body.file.readers.contains(&unit.compile));
    let units: Vec<&Preprocessed> = sources.units.iter().filter(reads_a_body).collect();
    let compiles = units.iter().map(|unit| &plain.compiles[unit.compile]);
    let compiler = &CopyCompiler::new(&plain.compiles, compiles, workspace.home());
    write_hooks(&bodies, &workspace.tree(), workspace.home())?;

    let mut proofs: BTreeMap<MutantId, Option<Proof>> = BTreeMap::new();
    let mut compared = HashSet::new();
    for (done, unit) in units.iter().enumerate() {
        let compile = &plain.compiles[unit.compile];
        let comparison =
            Comparison { compiler, compile, source: &unit.source, bodies: &bodies, scratch: workspace.home() };
        let Some(symbols) = comparison.symbols(unit, &mut compared)? else { return Ok(BTreeMap::new()) };
        for (id, proof) in comparison.prove(&symbols)? {
            // A function that each unit has for itself needs the same proof in all.
            proofs.entry(id).and_modify(|known| *known = known.filter(|known| Some(*known) == proof)).or_insert(proof);
        }
        events(Event::Progress { done: done + 1, total: units.len() });
    }
    Ok(proofs)
}

/// A template is left out, since another instantiation could tell the two apart.
fn bodies_of<'a>(sources: &'a CSources, mutants: &[&'a Mutant]) -> Vec<Body<'a>> {
    let mut bodies: Vec<Body> = Vec::new();
    for (path, file) in &sources.files {
        let [view] = file.views.as_slice() else { continue };
        let mut done = 0;
        for tree in &view.trees {
            let root = &tree[Tree::ROOT];
            let is_ordinary =
                tree.cpp.as_ref().is_some_and(|function| function.keeps_to_itself() && !function.is_template);
            let is_own_text =
                root.kind == Kind::Block && root.place == Place::Exact && view.text.is_self_contained(root.span);
            let holds = |mutant: &&Mutant| mutant.source.path == *path && root.span.contains(mutant.edit.span);
            let mutants: Vec<&Mutant> = mutants.iter().copied().filter(holds).collect();
            if is_ordinary && is_own_text && root.span.start >= done && !mutants.is_empty() {
                bodies.push(Body { file, span: root.span, mutants });
                done = root.span.end;
            }
        }
    }
    bodies
}

/// Moves each body into a file of its own, which is included unless a compile names another.
fn write_hooks(bodies: &[Body], tree: &Path, scratch: &Path) -> Result<()> {
    let mut hooks: BTreeMap<&str, (&CFile, Vec<Edit>)> = BTreeMap::new();
    for (number, body) in bodies.iter().enumerate() {
        let source = &body.file.source;
        let unmutated = scratch.join(format!("body-{number}.h"));
        fs::write(&unmutated, body.text(None))?;
        let switch = switch(number);
        let line = source.line(body.span.end - 1);
        let hook = format!(
            "\n#ifndef {switch}\n#define {switch} \"{}\"\n#endif\n#include {switch}\n#line {line}\n",
            unmutated.display()
        );
        hooks.entry(&source.path).or_insert((body.file, Vec::new())).1.push(Edit::new(body.span, hook));
    }
    for (path, (file, hooks)) in hooks {
        let text = &file.source.text;
        fs::write(tree.join(path), mutant::apply(text, Span::new(0, text.len() as u32), &hooks))?;
    }
    Ok(())
}

fn switch(body: usize) -> String {
    format!("__SV_BODY_{body}")
}

impl Body<'_> {
    fn text(&self, edit: Option<&Edit>) -> Vec<u8> {
        let source = &self.file.source;
        let head = format!("#line {} \"body\"\n", source.line(self.span.start));
        [head.as_bytes(), &mutant::apply(&source.text, self.span, edit), b"\n"].concat()
    }
}

/// By body: the symbols that hold its code.
type Symbols = BTreeMap<usize, Vec<String>>;

struct Comparison<'a> {
    compiler: &'a CopyCompiler<'a>,
    compile: &'a Compile,
    source: &'a Path,
    bodies: &'a [Body<'a>],
    scratch: &'a Path,
}

impl<'a> Comparison<'a> {
    /// The object with one edit in each of some bodies. `None` if that does not compile.
    fn object<'e>(&self, edits: impl IntoIterator<Item = (usize, &'e Edit)>) -> Result<Option<Vec<u8>>> {
        interrupt::check()?;
        let folder = tempfile::tempdir_in(self.scratch)?;
        let mut command = self.compiler.optimising_command(self.compile);
        for (body, edit) in edits {
            let header = folder.path().join(format!("{body}.h"));
            fs::write(&header, self.bodies[body].text(Some(edit)))?;
            command.arg(format!("-D{}=\"{}\"", switch(body), header.display()));
        }
        let object = folder.path().join("unit.o");
        let output = command.args(["-frandom-seed=0", "-x", "c++"]).arg(self.source).arg("-o").arg(&object).output()?;
        Ok(if output.status.success() { Some(fs::read(object)?) } else { None })
    }

    /// Finds the bodies that the unit compiles, by a mark in each. One that all units share is `compared` only once.
    fn symbols(&self, unit: &Preprocessed, compared: &mut HashSet<usize>) -> Result<Option<Symbols>> {
        let mark = |(number, body): (usize, &Body)| {
            (
                number,
                Edit::new(Span::at(body.span.start + 1), format!("__asm__ __volatile__(\".long {MARK}{number}\");")),
            )
        };
        let read = self.bodies.iter().enumerate().filter(|(_, body)| body.file.readers.contains(&unit.compile));
        let marks: Vec<(usize, Edit)> = read.map(mark).collect();
        let Some(object) = self.object(marks.iter().map(|(body, mark)| (*body, mark)))? else { return Ok(None) };
        let mut symbols = Symbols::new();
        let mut shared = Vec::new();
        for marked in twins::marked(&object, MARK)? {
            let body = marked.mark.parse()?;
            if !compared.contains(&body) {
                symbols.entry(body).or_default().push(marked.symbol);
                shared.extend((!marked.is_local).then_some(body));
            }
        }
        compared.extend(shared);
        Ok(Some(symbols))
    }

    fn prove(&self, symbols: &Symbols) -> Result<Vec<(MutantId, Option<Proof>)>> {
        let rounds = symbols.keys().map(|body| self.bodies[*body].mutants.len()).max().unwrap_or(0);
        let round = |index: usize| -> Vec<Claim> {
            let claim =
                |body: &usize| Some(Claim { body: *body, mutant: self.bodies[*body].mutants.get(index)?, twin: None });
            symbols.keys().filter_map(claim).collect()
        };
        let codes: Vec<_> =
            (0..rounds).into_par_iter().map(|index| self.codes(&round(index), symbols)).collect::<Result<_>>()?;
        let unmutated =
            self.object([])?.map(|object| twins::fingerprints(&object, "", 0)).transpose()?.unwrap_or_default();

        // By body and code: the first to have it. A body that the unmutated object lacks proves nothing.
        let mut firsts: HashMap<(usize, Vec<blake3::Hash>), Option<&Mutant>> = HashMap::new();
        firsts.extend(symbols.iter().filter_map(|(body, names)| Some(((*body, code_of(names, &unmutated)?), None))));
        let mut proofs = BTreeMap::new();
        let mut batches: Vec<Vec<Claim>> = Vec::new();
        for (claim, code) in codes.into_iter().flatten() {
            proofs.insert(claim.mutant.id, None);
            let twin = *firsts.entry((claim.body, code)).or_insert(Some(claim.mutant));
            if twin.is_none_or(|twin| twin.id != claim.mutant.id) {
                let claim = Claim { twin, ..claim };
                match batches.iter_mut().find(|batch| batch.iter().all(|other| other.body != claim.body)) {
                    Some(batch) => batch.push(claim),
                    None => batches.push(vec![claim]),
                }
            }
        }
        let proven: Vec<_> = batches.par_iter().map(|batch| self.proven(batch)).collect::<Result<_>>()?;
        for Claim { mutant, twin, .. } in proven.concat() {
            proofs.insert(mutant.id, Some(twin.map_or(Proof::Equivalent, |twin| Proof::Duplicate(twin.id))));
        }
        Ok(proofs.into_iter().collect())
    }

    /// The code of each claim's body with its mutant. What does not compile is found by halving, and left out.
    fn codes(&self, claims: &[Claim<'a>], symbols: &Symbols) -> Result<Vec<(Claim<'a>, Vec<blake3::Hash>)>> {
        if let Some(object) = self.object(claims.iter().map(|claim| (claim.body, &claim.mutant.edit)))? {
            let fingerprints = twins::fingerprints(&object, "", 0)?;
            return Ok(claims
                .iter()
                .filter_map(|claim| Some((*claim, code_of(&symbols[&claim.body], &fingerprints)?)))
                .collect());
        }
        let halves = halves(claims).map(|half| self.codes(half, symbols));
        Ok(halves.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Those of the claims, which are each of another body, that hold.
    fn proven(&self, claims: &[Claim<'a>]) -> Result<Vec<Claim<'a>>> {
        let one = self.object(claims.iter().map(|claim| (claim.body, &claim.mutant.edit)))?;
        let other = self.object(claims.iter().filter_map(|claim| Some((claim.body, &claim.twin?.edit))))?;
        if let (Some(one), Some(other)) = (one, other)
            && twins::fingerprint_of_whole(&one)? == twins::fingerprint_of_whole(&other)?
        {
            return Ok(claims.to_vec());
        }
        Ok(halves(claims).map(|half| self.proven(half)).collect::<Result<Vec<_>>>()?.concat())
    }
}

fn code_of(symbols: &[String], fingerprints: &HashMap<String, blake3::Hash>) -> Option<Vec<blake3::Hash>> {
    let code: Vec<blake3::Hash> = symbols.iter().filter_map(|symbol| fingerprints.get(symbol).copied()).collect();
    (!code.is_empty()).then_some(code)
}

/// A single claim has none.
fn halves<'c, 'a>(claims: &'c [Claim<'a>]) -> impl Iterator<Item = &'c [Claim<'a>]> {
    claims.chunks(claims.len().div_ceil(2).max(1)).filter(|half| half.len() < claims.len())
}
