//! From the trace of a process tree to what a test depends on.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::path::Path;
use std::process::Command;
use std::rc::Rc;
use std::sync::Mutex;

use anyhow::Result;

use super::checksums::Disk;
use super::images::{self, Images};
use crate::model::record::{Checksum, Dependency, Fact, Kind};
use crate::process::trace::{self, Access, Input, Stamp, Trace};

/// The tracer's process, which probes each image that has an outline.
pub fn serve_tracer() -> Result<()> {
    let images = Images::new(Path::new("/"));
    trace::serve(&mut |path| function_entries(&images, path))
}

/// Becomes `command`, traced as by [`serve_tracer`]. The trace is in `file`, as JSON, once the command has ended.
pub fn exec_probed(file: &Path, command: &mut Command) -> Result<Infallible> {
    let images = Images::new(Path::new("/"));
    trace::exec_with_probes(file, command, &mut |path| function_entries(&images, path))
}

fn function_entries(images: &Images, path: &Path) -> Option<Rc<[u64]>> {
    let outline = images.outline(path)?;
    Some(outline.entries.chunk_by(|a, b| a.0 == b.0).map(|aliases| aliases[0].0).collect())
}

/// A dependency, with the stamps that its files had when its checksum was taken.
type Stamped = (Dependency, Vec<Option<Stamp>>);

pub struct Interpreter<'a> {
    disk: &'a Disk<'a>,
    known: Mutex<HashMap<Stamped, Checksum>>,
}

fn untraced(what: impl Into<String>) -> Fact {
    Fact { dependency: Dependency::new(Kind::Untraced, what), checksum: Checksum::ABSENT }
}

impl<'a> Interpreter<'a> {
    pub fn new(disk: &'a Disk<'a>) -> Self {
        Self { disk, known: Mutex::default() }
    }

    /// What the processes depended on, as they found it. Nothing under `scratch` counts.
    pub fn facts(&self, trace: &Trace, scratch: &Path) -> Result<Vec<Fact>> {
        let mut facts: Vec<Fact> = trace.gaps.iter().map(untraced).collect();
        let (mut images, mut outlined) = (HashMap::new(), HashSet::new());
        for input in trace.inputs.iter().filter(|input| self.counts(&input.path, scratch)) {
            let name = self.name(&input.path);
            let dependencies = match (&input.access, trace.images.get(&input.path)) {
                (Access::List(names), _) => {
                    let checksum = self.disk.listing(&input.path, names);
                    facts.push(Fact { dependency: Dependency::new(Kind::Listing, name), checksum });
                    continue;
                }
                (Access::Look, _) => vec![Dependency::new(Kind::Existence, name)],
                (Access::Load, Some(entered)) => match entered.as_ref().zip(self.disk.images.outline(name)) {
                    Some((offsets, outline)) => {
                        outlined.insert(&input.path);
                        let functions = offsets.iter().flat_map(|offset| outline.functions_at(*offset));
                        let whole = [Kind::Linkage, Kind::Existence].map(|kind| Dependency::new(kind, name));
                        functions.map(|function| images::function(function, name)).chain(whole).collect()
                    }
                    None if self.is_projects(&input.path) => {
                        [Kind::Code, Kind::Existence].map(|kind| Dependency::new(kind, name)).into()
                    }
                    None => vec![Dependency::new(Kind::File, name)],
                },
                (Access::Read | Access::Load, _) => vec![Dependency::new(Kind::File, name)],
            };
            images.extend(trace.images.contains_key(&input.path).then_some((&input.path, input)));
            facts.extend(self.as_found(dependencies, &[input])?);
        }
        for process in trace.processes.iter().filter(|process| process.iter().any(|path| outlined.contains(path))) {
            let inputs: Vec<&Input> = process.iter().filter_map(|path| images.get(path).copied()).collect();
            match images::symbols(&inputs.iter().map(|input| self.name(&input.path)).collect::<Vec<_>>()) {
                Some(dependency) => facts.extend(self.as_found(vec![dependency], &inputs)?),
                None => facts.push(untraced("runs a program with ` + ` in its path")),
            }
        }
        Ok(facts)
    }

    pub fn counts(&self, path: &Path, scratch: &Path) -> bool {
        !path.starts_with(scratch) && !self.disk.patterns.ignores_file(self.name(path).as_ref())
    }

    fn is_projects(&self, path: &Path) -> bool {
        path.starts_with(&self.disk.setup.root) || path.starts_with(&self.disk.setup.store_dir)
    }

    fn name<'p>(&self, path: &'p Path) -> &'p str {
        let name = path.strip_prefix(&self.disk.setup.root).unwrap_or(path).to_str().expect("a trace is UTF-8");
        if name.is_empty() { "." } else { name }
    }

    /// The checksums of dependencies that are read from `inputs`, if those are still as the test found them.
    fn as_found(&self, dependencies: Vec<Dependency>, inputs: &[&Input]) -> Result<Vec<Fact>> {
        let stamps: Vec<_> = inputs.iter().map(|input| input.stamp).collect();
        let (mut facts, mut fresh) = (Vec::new(), Vec::new());
        for key in dependencies.into_iter().map(|dependency| (dependency, stamps.clone())) {
            let known = self.known.lock().expect("no thread panicked").get(&key).copied();
            let checksum = match known {
                Some(checksum) => checksum,
                None => self.disk.of(&key.0)?.expect("a trace holds only what is on disk"),
            };
            facts.push(Fact { dependency: key.0.clone(), checksum });
            fresh.extend(known.is_none().then_some((key, checksum)));
        }
        // The checksums come first, so that a change between the two steps is seen.
        if let Some(input) = inputs.iter().find(|input| !input.is_unchanged()) {
            return Ok(vec![untraced(format!("uses {}, which changed during the run", self.name(&input.path)))]);
        }
        self.known.lock().expect("no thread panicked").extend(fresh);
        Ok(facts)
    }
}
