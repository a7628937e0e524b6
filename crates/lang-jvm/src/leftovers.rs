//! What tests leave for each other outside the fields of classes: system properties, files and the default locale.
//!
//! A trace shows such a thing pass from one test to another only if both ran. To know who else it could reach, each
//! test keeps what it wrote, and is counted as a reader of all that it would have noticed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use sievert_model::methods::MethodSet;
use sievert_model::record::{Dependency, DependencyKind, Observation, Observations, ObservedState, Route};

use super::launch::relative;

/// How the states of `trace/parser.rs` begin.
const PROPERTY: &str = "the system property ";
const FILE: &str = "the file ";

const ENTRIES: &str = "the entries of the folder ";

/// See `Defaults.java`. The JDK consults them in too many places to watch, so every test reads them.
const DEFAULTS: &str = "the default locale or time zone";

/// Whether a state is worth keeping although no other test of the launch took it.
pub fn is_leftover(state: &str) -> bool {
    state.starts_with(PROPERTY) || state.starts_with(FILE)
}

/// Whether a state can reach a test in another JVM.
pub fn is_on_disk(state: &str) -> bool {
    state.starts_with(FILE) || state.starts_with(ENTRIES)
}

/// Adds the uses that each test's dependencies imply. No test reads a path for which `is_ignored` holds.
pub fn complete(observations: &mut Observations, root: &Path, is_ignored: impl Fn(&Path) -> bool) {
    let Observations { dependencies, routes, tests } = observations;
    for used in tests.iter_mut().flat_map(|test| &mut test.state) {
        if let Some(path) = path_of(used) {
            used.name = name(FILE, &relative(root, path));
        }
    }
    for division in tests.iter_mut().filter_map(|test| test.division.as_mut()) {
        let renamed = |(state, users): (String, _)| match state.strip_prefix(FILE) {
            Some(path) => (name(FILE, &relative(root, path.as_ref())), users),
            None => (state, users),
        };
        division.state = std::mem::take(&mut division.state).into_iter().map(renamed).collect();
    }
    let uses = tests.iter().flat_map(|test| &test.state);
    let taken: HashSet<PathBuf> = uses.filter(|used| used.reads).filter_map(path_of).map(Path::to_owned).collect();

    for test in tests {
        keep_outermost_writes(test, &taken);
        let mut read = BTreeSet::from([DEFAULTS.to_owned()]);
        for &(number, route) in &test.dependencies {
            let dependency = &dependencies[number];
            // The set-up has looked before any test can write.
            if routes[route] != Route::Setup && !is_ignored(Path::new(&dependency.name)) {
                for state in states_noticed_by(dependency) {
                    if let Some(division) = &mut test.division {
                        let readers = division.users.get(&number).unwrap_or(&MethodSet::Whole);
                        division.state.entry(state.clone()).or_default().readers.add(readers);
                    }
                    read.insert(state);
                }
            }
        }
        add_writes_to_folders(test);
        for used in &mut test.state {
            let is_read = read.remove(&used.name);
            // A test that makes its own file takes none from another, but it shares the folder.
            used.reads |= is_read && !used.name.starts_with(FILE);
        }
        test.state.extend(read.into_iter().map(|name| ObservedState { name, reads: true, written_at: None }));
    }
}

/// The states whose change would show in a dependency: its path, the folders on the way, and a folder's entries.
fn states_noticed_by(dependency: &Dependency) -> Vec<String> {
    let path = Path::new(&dependency.name);
    let mut states = Vec::new();
    if dependency.kind.is_about_path() && dependency.kind != DependencyKind::Output {
        states.extend(path.ancestors().filter(|it| it.file_name().is_some()).map(|it| name(FILE, it)));
    }
    if matches!(dependency.kind, DependencyKind::Listing | DependencyKind::Emptiness) {
        states.push(name(ENTRIES, path));
    }
    states
}

/// A folder stands for what the test wrote in it, which may be thousands of temporary files.
fn keep_outermost_writes(test: &mut Observation, taken: &HashSet<PathBuf>) {
    let writes = test.state.iter().filter(|used| used.written_at.is_some());
    let written: HashSet<PathBuf> = writes.filter_map(path_of).map(Path::to_owned).collect();
    test.state.retain(|used| match path_of(used) {
        Some(path) if !taken.contains(path) => {
            used.written_at.is_some() && !path.ancestors().skip(1).any(|folder| written.contains(folder))
        }
        _ => true,
    });
}

/// Writing a file may change the entries of its folder, from the time of the first such write.
fn add_writes_to_folders(test: &mut Observation) {
    let mut first_writes: BTreeMap<String, u32> = BTreeMap::new();
    for used in &test.state {
        let Some(time) = used.written_at else { continue };
        let Some(folder) = path_of(used).and_then(Path::parent) else { continue };
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        if let Some(division) = &mut test.division {
            let writers = division.state.get(&used.name).map_or(MethodSet::Whole, |users| users.writers.clone());
            division.state.entry(name(ENTRIES, folder)).or_default().writers.add(&writers);
        }
        let first = first_writes.entry(name(ENTRIES, folder)).or_insert(time);
        *first = time.min(*first);
    }
    for (name, time) in first_writes {
        test.state.push(ObservedState { name, reads: false, written_at: Some(time) });
    }
}

fn path_of(used: &ObservedState) -> Option<&Path> {
    used.name.strip_prefix(FILE).map(Path::new)
}

fn name(prefix: &str, path: &Path) -> String {
    format!("{prefix}{}", path.display())
}
