//! From the trace of a process tree to what a test depends on.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::path::Path;
use std::process::Command;
use std::rc::Rc;
use std::sync::Mutex;

use anyhow::Result;

use super::checksums::{self, Disk, paths};
use super::images::{self, Images};
use sievert_model::record::{Checksum, Dependency, Fact, Kind};
use sievert_sys::trace::{self, Access, CHANGED_DURING_THE_RUN, Input, Stamp, Trace};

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

/// Go's tools count their own runs in this folder of the user's, so it changes with each of them.
const GO_TELEMETRY: &str = "go/telemetry";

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
        if trace.uses_umask {
            facts.extend(self.as_found(vec![checksums::umask()], &[]));
        }
        let mut images = HashMap::new();
        let mut outlined = HashSet::new();
        for input in trace.inputs.iter().filter(|input| self.counts(&input.path, scratch)) {
            if !matches!(input.access, Access::Read | Access::Load) {
                facts.extend(self.as_traced(input));
                continue;
            }
            let entered = trace.images.get(&input.path);
            if entered.is_some() {
                images.insert(&input.path, input);
            }
            let name = self.name(&input.path);
            let mut code = Vec::new();
            if let (Access::Load, Some(entered)) = (&input.access, entered) {
                if let Some(offsets) = entered
                    && let Some(outline) = self.disk.images.outline(name)
                {
                    outlined.insert(&input.path);
                    let functions = offsets.iter().flat_map(|offset| outline.functions_at(*offset));
                    code.extend(functions.map(|function| images::function(function, name)));
                    code.push(Dependency::new(Kind::Linkage, name));
                } else if self.is_projects(&input.path) {
                    code.push(Dependency::new(Kind::Code, name));
                }
            }
            if code.is_empty() {
                facts.extend(self.file(input));
            } else {
                facts.extend(self.as_found(code, &[input]));
                facts.push(self.fact(Kind::Existence, input, paths::existence_of(input.stamp, None)));
            }
        }
        for process in trace.processes.iter().filter(|process| process.iter().any(|path| outlined.contains(path))) {
            let inputs: Vec<&Input> = process.iter().filter_map(|path| images.get(path).copied()).collect();
            match images::symbols(&inputs.iter().map(|input| self.name(&input.path)).collect::<Vec<_>>()) {
                Some(dependency) => facts.extend(self.as_found(vec![dependency], &inputs)),
                None => facts.push(untraced("runs a program with ` + ` in its path")),
            }
        }
        Ok(facts)
    }

    fn fact(&self, kind: Kind, input: &Input, checksum: Checksum) -> Fact {
        Fact { dependency: Dependency::new(kind, self.name(&input.path)), checksum }
    }

    fn unknown(&self, input: &Input, reason: &str) -> Fact {
        untraced(format!("uses {}, which {reason}", self.name(&input.path)))
    }

    /// The fact for an input of which the trace holds all that counts.
    fn as_traced(&self, input: &Input) -> Option<Fact> {
        let Input { path, stamp, content, .. } = input;
        let (kind, checksum) = match &input.access {
            Access::Unknown(reason) => return Some(self.unknown(input, reason)),
            // The folders above the project differ from one checkout to the next.
            Access::Pass if !path.starts_with(&self.disk.setup.root) => return None,
            Access::Pass | Access::Look => (Kind::Existence, paths::existence_of(*stamp, *content)),
            Access::Mode => (Kind::Mode, stamp.map_or(Checksum::ABSENT, paths::type_and_mode)),
            Access::Output => (Kind::Output, paths::output_of(*stamp)),
            Access::List(entries) => (Kind::Listing, self.disk.listing(path, entries)),
            Access::Empty(is_empty) => (Kind::Emptiness, paths::emptiness(*is_empty)),
            Access::Attributes(checksum) => (Kind::Attributes, *checksum),
            Access::Read | Access::Load => unreachable!("the bytes of a file are not in the trace"),
        };
        if input.is_unchanged() {
            Some(self.fact(kind, input, checksum))
        } else {
            Some(self.unknown(input, CHANGED_DURING_THE_RUN))
        }
    }

    /// The facts for a file that counts by all its bytes.
    fn file(&self, input: &Input) -> Vec<Fact> {
        match (input.stamp, input.content) {
            // The processes may have changed its mode since.
            (Some(stamp), Some(bytes)) if input.is_unchanged() => {
                vec![self.fact(Kind::File, input, paths::bytes_and_mode(stamp, bytes))]
            }
            _ => self.as_found(vec![Dependency::new(Kind::File, self.name(&input.path))], &[input]),
        }
    }

    pub fn counts(&self, path: &Path, scratch: &Path) -> bool {
        let is_telemetry = !self.is_projects(path) && path.ancestors().any(|folder| folder.ends_with(GO_TELEMETRY));
        !path.starts_with(scratch) && !is_telemetry && !self.disk.patterns.ignores_file(self.name(path).as_ref())
    }

    fn is_projects(&self, path: &Path) -> bool {
        path.starts_with(&self.disk.setup.root) || path.starts_with(&self.disk.setup.store_dir)
    }

    fn name<'p>(&self, path: &'p Path) -> &'p str {
        let name = path.strip_prefix(&self.disk.setup.root).unwrap_or(path).to_str().expect("a trace is UTF-8");
        if name.is_empty() { "." } else { name }
    }

    /// The checksums of dependencies that are read from `inputs`, if those are still as the test found them.
    fn as_found(&self, dependencies: Vec<Dependency>, inputs: &[&Input]) -> Vec<Fact> {
        let stamps: Vec<_> = inputs.iter().map(|input| input.stamp).collect();
        let mut facts = Vec::new();
        let mut fresh = Vec::new();
        let mut failure = None;
        for dependency in dependencies {
            let key = (dependency.clone(), stamps.clone());
            if let Some(&checksum) = self.known.lock().expect("no thread panicked").get(&key) {
                facts.push(Fact { dependency, checksum });
                continue;
            }
            match self.disk.of(&dependency) {
                Ok(checksum) => {
                    let checksum = checksum.expect("a trace holds only what is on disk");
                    facts.push(Fact { dependency, checksum });
                    fresh.push((key, checksum));
                }
                Err(error) => failure = Some(error),
            }
        }
        // The checksums come first, so that a change between the two steps is seen.
        if let Some(input) = inputs.iter().find(|input| !input.is_unchanged()) {
            return vec![self.unknown(input, CHANGED_DURING_THE_RUN)];
        }
        if let Some(error) = failure {
            return vec![untraced(format!("uses what cannot be read ({error:#})"))];
        }
        self.known.lock().expect("no thread panicked").extend(fresh);
        facts
    }
}
