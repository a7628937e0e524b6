//! From the trace of a process tree to what a test depends on.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::sync::Mutex;

use anyhow::Result;
use sievert_model::record::{Checksum, Dependency, DependencyKind, Fact};
use sievert_sys::trace::{self, Access, CHANGED_DURING_THE_RUN, Input, PathStamp, Trace};

use crate::checksums::{self, Disk, paths};
use crate::commands::CommandWorld;
use crate::images::Images;

/// Go's tools count their own runs in this folder of the user's, so it changes with each of them.
const GO_TELEMETRY: &str = "go/telemetry";

/// How the file name of Criterion's library starts.
const CRITERION: &[u8] = b"libcriterion.so";

/// Makes this process a tracer, which probes the functions of each image that has an outline.
pub fn serve_tracer(images: &dyn Images) -> Result<()> {
    trace::serve(&mut |path| images.function_starts(path).map(Rc::from))
}

/// Becomes `command`, traced as by [`serve_tracer`]. The trace is in `file`, as JSON, once the command has ended.
pub fn exec_probed(images: &dyn Images, file: &Path, command: &mut Command) -> Result<Infallible> {
    trace::exec_with_probes(file, command, &mut |path| images.function_starts(path).map(Rc::from))
}

/// Criterion reads the program that has loaded it, to find the sections that list its tests. Those count by the
/// program's linkage, so the rest of its bytes need not.
fn is_searched_for_tests(trace: &Trace, image: &Path) -> bool {
    let is_criterion =
        |library: &PathBuf| library.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(CRITERION));
    trace.processes.iter().any(|images| images.first().is_some_and(|it| it == image) && images.iter().any(is_criterion))
}

/// A dependency, with the stamps that its files had when its checksum was taken.
type Stamped = (Dependency, Vec<Option<PathStamp>>);

/// Turns traces into facts. It keeps the checksums that it takes, since most tests use the same libraries.
pub(crate) struct TraceInterpreter<'a> {
    world: &'a CommandWorld,
    disk: &'a Disk,
    known: Mutex<HashMap<Stamped, Checksum>>,
}

impl<'a> TraceInterpreter<'a> {
    pub(crate) fn new(world: &'a CommandWorld) -> Self {
        Self { world, disk: &world.disk, known: Mutex::default() }
    }

    /// What the processes depended on, as they found it. Nothing under `scratch` counts.
    pub(crate) fn facts(&self, trace: &Trace, scratch: &Path) -> Vec<Fact> {
        let mut facts: Vec<Fact> = trace.gaps.iter().map(Fact::untraced).collect();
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
            let is_image = trace.images.contains_key(&input.path);
            if is_image {
                images.insert(&input.path, input);
            }
            let is_run = is_image && (input.access == Access::Load || is_searched_for_tests(trace, &input.path));
            if is_run && let Some(code) = self.code_entered(trace, input) {
                outlined.insert(&input.path);
                facts.extend(self.of_code(code, input));
            } else if is_run && self.is_in_project(&input.path) {
                facts.extend(self.of_code(vec![Dependency::new(DependencyKind::Code, self.name(&input.path))], input));
            } else {
                facts.extend(self.of_file(input));
            }
        }
        // Where only some functions count, so does the way in which calls are bound to them.
        for process in &trace.processes {
            if process.iter().any(|path| outlined.contains(path)) {
                let loaded: Vec<&Input> = process.iter().filter_map(|path| images.get(path).copied()).collect();
                facts.extend(self.of_bindings(&loaded));
            }
        }
        facts
    }

    /// Whether a test can depend on this path, or harm another by writing to it.
    pub(crate) fn counts(&self, path: &Path, scratch: &Path) -> bool {
        let is_telemetry = !self.is_in_project(path) && path.ancestors().any(|folder| folder.ends_with(GO_TELEMETRY));
        !path.starts_with(scratch) && !is_telemetry && !self.disk.patterns.ignores_file(self.name(path).as_ref())
    }

    /// The parts of an image that ran. `None` if its functions were not followed.
    fn code_entered(&self, trace: &Trace, image: &Input) -> Option<Vec<Dependency>> {
        let offsets = trace.images.get(&image.path)?.as_ref()?;
        self.world.images.code_entered(self.name(&image.path), offsets)
    }

    /// The facts for an image that counts by its `code`. That says nothing of the right to run it, which is added.
    fn of_code(&self, code: Vec<Dependency>, image: &Input) -> Vec<Fact> {
        let mut facts = self.as_found(code, &[image]);
        facts.push(self.fact(DependencyKind::Existence, image, paths::existence_of(image.stamp, None)));
        facts
    }

    fn of_bindings(&self, loaded: &[&Input]) -> Vec<Fact> {
        let names: Vec<_> = loaded.iter().map(|image| self.name(&image.path)).collect();
        match self.world.images.bindings(&names) {
            Ok(dependency) => self.as_found(vec![dependency], loaded),
            Err(obstacle) => vec![Fact::untraced(obstacle)],
        }
    }

    /// The facts for a file that counts by all its bytes.
    fn of_file(&self, input: &Input) -> Vec<Fact> {
        match (input.stamp, input.content) {
            // The stamp is taken from the trace, because the processes may have changed the file's mode since.
            (Some(stamp), Some(bytes)) if input.is_unchanged() => {
                vec![self.fact(DependencyKind::File, input, paths::bytes_and_mode(stamp, bytes))]
            }
            _ => self.as_found(vec![Dependency::new(DependencyKind::File, self.name(&input.path))], &[input]),
        }
    }

    /// The fact for an input of which the trace holds all that counts. `None` if nothing does.
    fn as_traced(&self, input: &Input) -> Option<Fact> {
        let Input { path, stamp, content, .. } = input;
        let (kind, checksum) = match &input.access {
            Access::Unknown(reason) => return Some(self.unknown(input, reason)),
            // The folders above the project differ from one checkout to the next.
            Access::Pass if !path.starts_with(&self.disk.setup.root) => return None,
            Access::Pass | Access::Look => (DependencyKind::Existence, paths::existence_of(*stamp, *content)),
            Access::Mode => (DependencyKind::Mode, stamp.map_or(Checksum::ABSENT, paths::type_and_mode)),
            Access::Output => (DependencyKind::Output, paths::output_of(*stamp)),
            Access::List(entries) => (DependencyKind::Listing, self.disk.listing(path, entries)),
            Access::Empty(is_empty) => (DependencyKind::Emptiness, paths::emptiness(*is_empty)),
            Access::Attributes(checksum) => (DependencyKind::Attributes, *checksum),
            Access::Read | Access::Load => unreachable!("the bytes of a file are not in the trace"),
        };
        if input.is_unchanged() {
            Some(self.fact(kind, input, checksum))
        } else {
            Some(self.unknown(input, CHANGED_DURING_THE_RUN))
        }
    }

    /// The facts for dependencies that are read from `inputs` now. If those are no longer as the test found them, or
    /// cannot be read, there is one fact that never holds.
    fn as_found(&self, dependencies: Vec<Dependency>, inputs: &[&Input]) -> Vec<Fact> {
        let stamps: Vec<_> = inputs.iter().map(|input| input.stamp).collect();
        let mut facts = Vec::new();
        let mut newly_taken = Vec::new();
        let mut unreadable = None;
        for dependency in dependencies {
            let key = (dependency.clone(), stamps.clone());
            if let Some(&checksum) = self.known.lock().expect("no thread panicked").get(&key) {
                facts.push(Fact { dependency, checksum });
                continue;
            }
            match self.world.checksum(&dependency) {
                Ok(checksum) => {
                    facts.push(Fact { dependency, checksum });
                    newly_taken.push((key, checksum));
                }
                Err(error) => unreadable = Some(error),
            }
        }
        // The checksums come first, so that a change between the two steps is seen.
        if let Some(input) = inputs.iter().find(|input| !input.is_unchanged()) {
            return vec![self.unknown(input, CHANGED_DURING_THE_RUN)];
        }
        if let Some(error) = unreadable {
            return vec![Fact::untraced(format!("uses what cannot be read ({error:#})"))];
        }
        self.known.lock().expect("no thread panicked").extend(newly_taken);
        facts
    }

    fn fact(&self, kind: DependencyKind, input: &Input, checksum: Checksum) -> Fact {
        Fact { dependency: Dependency::new(kind, self.name(&input.path)), checksum }
    }

    fn unknown(&self, input: &Input, reason: &str) -> Fact {
        Fact::untraced(format!("uses {}, which {reason}", self.name(&input.path)))
    }

    /// The store counts as part of the project, since Sievert's own build folder is there.
    fn is_in_project(&self, path: &Path) -> bool {
        path.starts_with(&self.disk.setup.root) || path.starts_with(&self.disk.setup.store_dir)
    }

    /// The name of a path in a record.
    fn name<'p>(&self, path: &'p Path) -> &'p str {
        let from_root = path.strip_prefix(&self.disk.setup.root).unwrap_or(path);
        let name = from_root.to_str().expect("a trace is UTF-8");
        if name.is_empty() { "." } else { name }
    }
}
