//! Compiles all mutants at once, with the build's own options, into classes that take the place of the build's.

mod overlay;
mod text;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use sievert_model::digest::key_of;
use sievert_model::event::Event;
use sievert_model::source::Source;
use sievert_mutate::crew::Job;
use sievert_mutate::engine::{Engine, Extent, NumberedMutant, SchemataBuild, SchemataBuilder};
use sievert_mutate::original::Original;
use sievert_sys::files;

use self::overlay::CompiledSchema;
use self::text::Hosted;
use super::analysis::{JavaAnalysis, JavaFile};
use super::cache::Shelf;
use super::engine::WarmEngine;
use super::javac::{CompileError, Javac};
use super::project::JavaProject;

/// A host adds up to 25 bytes, and a method may have 65,535. More mutants of one function wait for another round.
const MOST_IN_FUNCTION: usize = 1200;
/// Each file's switches start at a multiple of this, so most edits leave the other files' schemata as they are.
const ALIGNMENT: u32 = 128;

/// The build of one round.
pub struct Schemata {
    pub project: Arc<JavaProject>,
    /// By the number of a mutant: its switch.
    pub switches: BTreeMap<usize, u32>,
    /// It is above every switch.
    pub switch_count: u32,
    /// By the switch of an operator's first replacement: the codes of all.
    pub replacements: BTreeMap<u32, Vec<usize>>,
    /// Pairs of a file, and the path in the copy at which it is to lie.
    pub overlay: Vec<(PathBuf, PathBuf)>,
}

/// The schema of one file, until it is compiled.
struct Draft<'a> {
    file: &'a JavaFile,
    hosted: Vec<Hosted<'a>>,
}

impl SchemataBuilder for JavaAnalysis {
    fn rounds<'a>(&self, mutants: &[NumberedMutant<'a>]) -> Vec<Vec<NumberedMutant<'a>>> {
        let mut rounds: Vec<Vec<NumberedMutant>> = Vec::new();
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for numbered in mutants.iter().filter(|it| self.mutations.contains_key(&it.mutant.id)) {
            let count = counts.entry(&numbered.mutant.function).or_default();
            let round = *count / MOST_IN_FUNCTION;
            *count += 1;
            rounds.resize(rounds.len().max(round + 1), Vec::new());
            rounds[round].push(*numbered);
        }
        rounds
    }

    fn build(
        &self,
        original: &Original,
        round: &[NumberedMutant],
        _: Extent,
    ) -> Result<Option<Box<dyn SchemataBuild>>> {
        let Some(project) = &self.project else { return Ok(None) };
        (original.events)(Event::Stage("Compiling all mutants at once".into()));
        let (mut drafts, switch_count) = self.drafts(round);
        let javac = self.javac.lock().expect("no thread panicked").take();
        let shelf = Shelf::open(&project.cache, "schemata")?;
        let mut compiler = Compiler { original, project, javac, shelf, api: project.api_checksum() };
        let mut compiled = Vec::new();
        drafts.sort_by_key(|draft| draft.file.compile);
        for of_compile in drafts.chunk_by_mut(|a, b| a.file.compile == b.file.compile) {
            compiled.extend(compiler.compile(of_compile)?);
        }
        compiler.shelf.drop_unused()?;
        drop(compiler);

        let overlay = overlay::lay_out(&original.workspace, project, &compiled)?;
        let mut schemata = Schemata {
            project: project.clone(),
            switches: BTreeMap::new(),
            switch_count,
            replacements: BTreeMap::new(),
            overlay: overlay.files,
        };
        for draft in &drafts {
            let path = &draft.file.tree.source.path;
            match overlay.refused.get(path) {
                None => schemata.add(&draft.hosted),
                Some(reason) => (original.events)(Event::Warning(format!(
                    "the mutants of {path} are built alone, which is much slower, since {reason}"
                ))),
            }
        }
        Ok(Some(Box::new(schemata)))
    }
}

impl JavaAnalysis {
    /// Also returns how many switches they take.
    fn drafts(&self, round: &[NumberedMutant]) -> (Vec<Draft<'_>>, u32) {
        let mut by_file: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for NumberedMutant { number, mutant } in round {
            by_file.entry(&mutant.source.path).or_default().push((*number, &self.mutations[&mutant.id]));
        }
        let mut drafts = Vec::new();
        let mut next_switch = 0;
        for (path, mutations) in by_file {
            let file = &self.files[path];
            drafts.push(Draft { file, hosted: text::arrange(&file.tree, &mutations, next_switch) });
            next_switch = (next_switch + mutations.len() as u32).next_multiple_of(ALIGNMENT);
        }
        (drafts, next_switch)
    }
}

impl Schemata {
    fn add(&mut self, hosted: &[Hosted]) {
        self.switches.extend(hosted.iter().map(|it| (it.number, it.switch)));
        for at_node in text::by_node(hosted).filter(|at_node| at_node[0].replacement().is_some()) {
            let codes = at_node.iter().filter_map(Hosted::replacement).map(|symbol| symbol.code());
            self.replacements.insert(at_node[0].switch, codes.collect());
        }
    }
}

impl SchemataBuild for Schemata {
    fn holds(&self, mutant: usize) -> bool {
        self.switches.contains_key(&mutant)
    }

    fn start_engine<'a>(&'a self, job: &'a Job<'a>) -> Result<Box<dyn Engine + 'a>> {
        Ok(Box::new(WarmEngine::new(job, self)))
    }
}

struct Compiler<'a> {
    original: &'a Original<'a>,
    project: &'a JavaProject,
    javac: Option<Javac>,
    /// It has a folder of classes for each schema.
    shelf: Shelf,
    api: u64,
}

impl Compiler<'_> {
    /// Compiles the drafts of one compile of the build. They lose the mutants whose hosts javac rejects.
    fn compile<'d>(&mut self, drafts: &mut [Draft<'d>]) -> Result<Vec<CompiledSchema<'d>>> {
        let workspace = &self.original.workspace;
        let compile = &self.project.description.compiles[drafts[0].file.compile];
        let scratch = self.project.cache.join("compiling");
        loop {
            files::remove(&scratch)?;
            let mut schemata = Vec::new();
            let mut texts = Vec::new();
            for draft in drafts.iter().filter(|draft| !draft.hosted.is_empty()) {
                let path = &draft.file.tree.source.path;
                let text = text::write(&draft.file.tree, &draft.hosted);
                let classes =
                    self.shelf.place_of(&key_of((self.api, &compile.options, &compile.encoding, path, &text)));
                if !classes.exists() {
                    let text_file = scratch.join(path);
                    files::put(&text_file, &text)?;
                    texts.push((workspace.tree().join(path), text_file));
                }
                schemata.push(CompiledSchema { file: draft.file, classes });
            }
            if texts.is_empty() {
                return Ok(schemata);
            }
            let output = scratch.join("sievert-classes");
            fs::create_dir_all(&output)?;
            let errors = Javac::started(&mut self.javac, workspace, self.project)?.compile(compile, &texts, &output)?;
            if errors.is_empty() {
                for schema in schemata.iter().filter(|schema| !schema.classes.exists()) {
                    schema.take_classes_from(&output)?;
                }
                files::remove(&scratch)?;
                return Ok(schemata);
            }
            self.drop_rejected(drafts, &texts, &errors)?;
        }
    }

    /// An error that lies in no schema takes all their mutants along.
    fn drop_rejected(&self, drafts: &mut [Draft], texts: &[(PathBuf, PathBuf)], errors: &[CompileError]) -> Result<()> {
        let tree = self.original.workspace.tree();
        let mut has_found_any = false;
        for (source, text_file) in texts {
            let Some(draft) = drafts.iter_mut().find(|draft| *source == tree.join(&draft.file.tree.source.path)) else {
                continue;
            };
            let schema = Source::new(String::new(), fs::read(text_file)?);
            let mut rejected = Vec::new();
            for error in errors.iter().filter(|error| error.file.as_ref() == Some(source)) {
                let line = schema.line(error.offset.unwrap_or_default());
                tracing::info!("the schema of {}:{line} is rejected: {}", source.display(), error.message);
                rejected.extend(draft.nodes_around(line));
                has_found_any = true;
            }
            draft.hosted.retain(|it| !rejected.contains(&it.mutation.node));
        }
        if !has_found_any {
            let message = errors[0].message.lines().next().unwrap_or_default();
            (self.original.events)(Event::Warning(format!(
                "javac rejects the schemata, so each mutant is built alone, which is much slower: {message}"
            )));
            for draft in drafts {
                draft.hosted.clear();
            }
        }
        Ok(())
    }
}

impl Draft<'_> {
    /// The mutated nodes that may have caused an error on this line: those on it, or else those of its function, or
    /// else all.
    fn nodes_around(&self, line: u32) -> Vec<usize> {
        let JavaFile { tree, members, .. } = self.file;
        let is_on_line = |node: usize| {
            let span = tree.node(node).span();
            (tree.source.line(span.start)..=tree.source.line(span.end)).contains(&line)
        };
        let function = members.iter().find(|member| is_on_line(member.node)).map(|member| &member.function);
        let is_in_function = |node: usize| {
            let mut parts = members.iter().filter(|member| Some(&member.function) == function);
            parts.any(|member| tree.node(member.node).span().contains(tree.node(node).span()))
        };
        let nodes = || self.hosted.iter().map(|it| it.mutation.node);
        let on_line: Vec<usize> = nodes().filter(|node| is_on_line(*node)).collect();
        let in_function: Vec<usize> = nodes().filter(|node| is_in_function(*node)).collect();
        [on_line, in_function].into_iter().find(|found| !found.is_empty()).unwrap_or_else(|| nodes().collect())
    }
}
