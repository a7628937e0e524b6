//! What each touch in a trace means: the probes say which methods ran, and their bytecode says the rest.

mod caches;
mod classes;
mod methods;
mod state;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::glob::GlobSet;
use sievert_model::record::{Dependency, DependencyKind};

use super::checksums::{Jvm, is_launch_property};
use super::classfile::outline::ClassOutline;
use super::classpath::{ClassPath, ClassPathPlace};
use super::files::{FileAccess, Files, Finding};
use super::libraries;
use super::statics::{Holder, Statics};
use super::trace::{CallerKind, JvmTrace, LoadedClass, Touch};
use super::writers::Conduct;

/// The packages of the JDK's own resource bundles.
const JDK_BUNDLES: [&str; 3] = ["sun.", "com.sun.", "jdk."];

/// The files in these describe the machine and its processes, and are no inputs.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

/// Their names are often random, so they count as one state.
const OWN_FILES: &str = "the files that its own methods make";

/// What a touch means for each test that it counts for.
#[derive(Debug, Default)]
pub struct TouchEffect {
    pub dependencies: BTreeSet<Dependency>,
    /// Classes whose static initialisers count for whoever has this effect.
    pub initialised: BTreeSet<String>,
    /// The states that it uses, each with whether it may change it.
    pub state: BTreeSet<(SharedState, bool)>,
}

/// Something that outlives a test, and so can pass from one to another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SharedState {
    Statics(Holder),
    /// The test may have changed an object from these fields, if it has read them too.
    Given(Holder),
    /// Something in the JDK, such as a cache or a default.
    Global(String),
    /// A file, a property or an object. A test that makes its own takes none from another.
    Handed(String),
    /// The test took what is handed on under this name, although it may then have made its own.
    Met(String),
    /// The fields of a mutable object, by the name under which it is handed on. It counts for those who took it.
    Fields(String),
    /// The test made text of an object in one of these fields. That changes it if it also has [`Self::Printer`].
    Printed(Holder),
    /// The test ran a `toString` that may change its object.
    Printer,
    /// Something that lasts only as long as one test class, and so passes only between its methods.
    OfClass(&'static str),
    /// The test uses the caches of Spring or of its libraries.
    Caches,
    /// The test got hold of an object in a way that hides which of its methods use it.
    Lent,
}

impl SharedState {
    /// Its name in records. `None` for one that only serves to work out others.
    pub fn name(&self) -> Option<String> {
        match self {
            Self::Statics(Holder { class, thread_local: None }) => Some(format!("the static fields of {class}")),
            Self::Statics(Holder { class, thread_local: Some(field) }) => {
                Some(format!("the thread-local field {field} of {class}"))
            }
            Self::Global(name) | Self::Handed(name) => Some(name.clone()),
            Self::Fields(instance) => Some(format!("the fields of {instance}")),
            Self::OfClass(name) => Some((*name).to_owned()),
            Self::Given(_) | Self::Met(_) | Self::Printed(_) | Self::Printer | Self::Caches | Self::Lent => None,
        }
    }
}

/// The name under which the instances of a class are handed on.
pub fn instance_of(class: &str) -> String {
    format!("an instance of {class}")
}

/// What the project's settings leave out.
#[derive(Clone, Copy)]
pub struct Exemptions<'a> {
    pub started: SystemTime,
    pub folders: &'a [PathBuf],
    /// Files that are no inputs, by name.
    pub files: &'a GlobSet,
    /// Classes whose static fields link no tests.
    pub state: &'a GlobSet,
}

pub struct Interpreter<'a> {
    trace: &'a JvmTrace,
    class_path: &'a ClassPath,
    /// Where the JVM found classes that are not on the class path.
    elsewhere: ClassPath,
    /// By name. Several loaders may each load a class of one name.
    loaded: HashMap<&'a str, Vec<&'a LoadedClass>>,
    /// The jars that had no probes, and count as a whole.
    library_jars: HashSet<PathBuf>,
    statics: Statics<'a>,
    files: Files<'a>,
    exempt_state: &'a GlobSet,
    /// The folders and jars whose classes count by method.
    by_method: HashSet<&'a Path>,
    /// The classes on which anything in the JVM reflected. What it learnt may be cached where no probe sees it.
    reflected: HashSet<String>,
    /// See [`classes::linked_methods`].
    linked: Option<HashSet<String>>,
    /// By class and by the key of a method: what it does to the objects in static fields.
    conduct: HashMap<String, HashMap<String, Conduct>>,
}

impl<'a> Interpreter<'a> {
    pub fn new(trace: &'a JvmTrace, jvm: &'a Jvm, exemptions: Exemptions<'a>) -> Result<Self> {
        let files = files_of(trace, jvm, exemptions);
        let mut loaded: HashMap<&str, Vec<&LoadedClass>> = HashMap::new();
        let mut subclasses: HashMap<&str, Vec<&str>> = HashMap::new();
        for class in trace.classes.iter().chain(&trace.unprobed) {
            loaded.entry(&class.name).or_default().push(class);
            subclasses.entry(&class.parent).or_default().push(&class.name);
        }
        let mut interpreter = Self {
            trace,
            class_path: &jvm.class_path,
            elsewhere: ClassPath::open(&locations_elsewhere(trace, &files))?,
            loaded,
            library_jars: library_jars(trace, &jvm.class_path),
            statics: Statics { class_path: &jvm.class_path, subclasses, assigned: HashSet::new() },
            files,
            exempt_state: exemptions.state,
            by_method: places_by_method(jvm),
            reflected: reflected_classes(trace, &jvm.class_path),
            linked: None,
            conduct: HashMap::new(),
        };
        interpreter.study_loaded_classes();
        Ok(interpreter)
    }

    /// Fills in what can be known only from the code of all the loaded classes together.
    fn study_loaded_classes(&mut self) {
        // The JDK's proxies call nothing but their handler.
        let classes = self.loaded.par_iter().map(|(class, _)| class).filter(|class| !class.contains("$Proxy"));
        let outlines: Vec<Option<Arc<ClassOutline>>> =
            classes.map(|class| self.outline(class).ok().flatten()).collect();
        self.linked = classes::linked_methods(&outlines);
        let readable: Vec<Arc<ClassOutline>> = outlines.into_iter().flatten().collect();
        self.statics.assigned = state::assigned_fields(&readable, self.trace);
        self.conduct = self.find_writers(&readable);
    }

    /// A class that cannot be read makes the test one that always runs.
    pub fn effect(&self, touch: &Touch) -> TouchEffect {
        TouchEffect::filled_by(|effect| self.interpret(touch, effect))
    }

    /// What a framework looks at in deciding which tests a class has.
    pub fn effect_of_discovery(&self, test: &str) -> TouchEffect {
        TouchEffect::filled_by(|effect| {
            let mut pending = vec![test.to_owned()];
            let mut seen = HashSet::new();
            while let Some(class) = pending.pop() {
                if !seen.insert(class.clone()) {
                    continue;
                }
                self.reflect(&class, effect)?;
                for outline in self.hierarchy(&class)?.iter().filter(|it| !self.is_library(&it.name)) {
                    pending.extend(outline.members.iter().chain(&outline.annotations).cloned());
                }
            }
            // Looking at a class does not initialise it. But its annotations may bring in a library.
            effect.initialised.retain(|name| libraries::is_name(name));
            Ok(())
        })
    }

    /// The effect of the classes that had no probes. Any test may have run any part of these.
    pub fn effect_of_unprobed(&self) -> TouchEffect {
        TouchEffect::filled_by(|effect| {
            for class in &self.trace.unprobed {
                self.reflect(&class.name, effect)?;
                let Some(outline) = self.outline(&class.name)? else { continue };
                for method in &outline.methods {
                    self.run(&outline, method, effect)?;
                }
            }
            Ok(())
        })
    }

    fn interpret(&self, touch: &Touch, effect: &mut TouchEffect) -> Result<()> {
        match touch {
            Touch::Method(class, method) => {
                let class = &self.trace.classes[*class];
                let key = &class.methods[*method];
                self.enter(class, key, effect)?;
                if self.is_cache_keeper(&class.name) {
                    self.keep_to_caches(effect);
                }
                if self.is_unseen_use_of_context(&class.name, key) {
                    self.interpret(&Touch::SpringContext("of any test".into()), effect)?;
                }
            }
            Touch::Initialiser(class) => _ = effect.initialised.insert(class.clone()),
            // A search for tests matters only if it failed.
            Touch::Search(class) if self.loaded.contains_key(class.as_str()) || self.outline(class)?.is_some() => {}
            Touch::Lookup(class) | Touch::Search(class) => self.class(element_class(class), effect)?,
            Touch::Reflection(class) => {
                self.reflect(element_class(class), effect)?;
                if !self.is_cache_keeper(element_class(class)) {
                    self.reflected_getters(element_class(class), effect)?;
                }
            }
            Touch::Field(class, field) => self.reflected_field(class, field, effect)?,
            Touch::Library(class, jar) if self.files.class_path.has_root(&real(jar)) => {
                effect.add(DependencyKind::Library, class);
            }
            Touch::Library(_, jar) => {
                effect.dependencies.extend(self.files.dependencies(&Finding::loaded(jar.clone())))
            }
            Touch::Scanned(file) => self.scanned_file(file, effect),
            Touch::SpringContext(name) => {
                effect.writes(SharedState::Global(format!("the Spring context {name}")));
                effect.reads(SharedState::Lent);
            }
            Touch::File(finding @ Finding { access, path, by, .. }) => {
                effect.dependencies.extend(self.files.dependencies(finding));
                // A jar that is opened by its path stays in the repository after an upgrade.
                if *by != CallerKind::Loader && *access == FileAccess::Read && self.files.class_path.has_root(path) {
                    effect.add(DependencyKind::Property, "java.class.path");
                }
            }
            Touch::Handed { what, made: true } => effect.writes(SharedState::Handed(what.clone())),
            Touch::Handed { what, made: false } => effect.reads(SharedState::Handed(what.clone())),
            Touch::OwnFiles { writes } => _ = effect.state.insert((SharedState::OfClass(OWN_FILES), *writes)),
            Touch::Met(what) => effect.reads(SharedState::Met(what.clone())),
            Touch::Bundle(name) if self.is_jdk_bundle(name) => {}
            Touch::Bundle(name) => self.bundle(name, effect),
            Touch::Shared(name) => effect.writes(SharedState::Global(name.clone())),
            Touch::NativeLibrary(name) => {
                let file = Path::new(name).file_name().unwrap_or_default();
                effect.add(DependencyKind::Untraced, &format!("loads the native library {}", file.display()));
            }
            Touch::Plain(dependency)
                if dependency.kind == DependencyKind::Lines && self.is_library(&dependency.name) => {}
            Touch::Plain(Dependency { kind: DependencyKind::Property, name }) if is_launch_property(name) => {}
            Touch::Plain(dependency) => _ = effect.dependencies.insert(dependency.clone()),
        }
        Ok(())
    }

    /// Whether the instances of a test's class can carry something from one of its methods to the next.
    pub fn has_changing_instances(&self, class: &str) -> bool {
        self.statics.may_hand_on_state(class).unwrap_or(true)
    }

    /// A project may keep its own bundles in the JDK's packages.
    fn is_jdk_bundle(&self, name: &str) -> bool {
        JDK_BUNDLES.iter().any(|package| name.starts_with(package))
            && self.class_path.place_of(name).is_none()
            && !self.class_path.has_resource(&format!("{}.properties", name.replace('.', "/")))
    }
}

impl TouchEffect {
    /// If `fill` fails, whoever has the effect always runs.
    fn filled_by(fill: impl FnOnce(&mut TouchEffect) -> Result<()>) -> Self {
        let mut effect = Self::default();
        if let Err(error) = fill(&mut effect) {
            effect.add(DependencyKind::Untraced, &format!("uses a class that Sievert cannot follow ({error:#})"));
        }
        effect
    }

    fn add(&mut self, kind: DependencyKind, name: &str) {
        self.dependencies.insert(Dependency::new(kind, name));
    }

    fn use_library_behind(&mut self, class: &str) {
        if let Some(library) = libraries::behind(class) {
            self.initialised.insert(library.name.to_owned());
        }
    }

    fn reads(&mut self, state: SharedState) {
        self.state.insert((state, false));
    }

    fn writes(&mut self, state: SharedState) {
        self.state.insert((state, true));
    }
}

/// The judge of which files are inputs.
fn files_of<'a>(trace: &'a JvmTrace, jvm: &'a Jvm, exemptions: Exemptions<'a>) -> Files<'a> {
    let both_names = |path: &PathBuf| [path.clone(), real(path)];
    let mut ignored: Vec<PathBuf> = KERNEL_FOLDERS.map(PathBuf::from).into();
    ignored.extend_from_slice(exemptions.folders);
    ignored.extend_from_slice(&jvm.launch.tool_dirs);
    ignored.push(jvm.launch.jdk.clone());

    let given = jvm.launch.paths.iter().map(|path| jvm.root.join(path));
    let opened = jvm.class_path.places().iter().flat_map(|place| both_names(&place.path));
    Files {
        root: jvm.root,
        started: trace.started.unwrap_or(exemptions.started),
        ignored: ignored.iter().flat_map(both_names).collect(),
        ignored_names: exemptions.files,
        class_path: given.chain(opened).collect(),
        changes: &trace.changes,
    }
}

/// The folders and jars from which the JVM loaded classes, other than those on its class path and the ignored ones.
fn locations_elsewhere(trace: &JvmTrace, files: &Files) -> Vec<PathBuf> {
    let classes = trace.classes.iter().chain(&trace.unprobed);
    let mut locations: BTreeSet<&PathBuf> = classes.filter_map(|class| class.location.as_ref()).collect();
    locations.retain(|path| !files.class_path.has_root(&real(path)) && !files.is_in_ignored_folder(path));
    locations.into_iter().cloned().collect()
}

fn library_jars(trace: &JvmTrace, class_path: &ClassPath) -> HashSet<PathBuf> {
    let places = trace.libraries.iter().filter_map(|(class, _)| class_path.place_of(class));
    places.filter(|place| place.is_jar()).map(|place| place.path.clone()).collect()
}

/// A library counts by class: its methods would make up most of each record, and it seldom changes.
fn places_by_method<'a>(jvm: &'a Jvm) -> HashSet<&'a Path> {
    if !jvm.by_method {
        return HashSet::new();
    }
    let is_own = |place: &&ClassPathPlace| !place.is_jar() || place.path.starts_with(jvm.root);
    jvm.class_path.places().iter().filter(is_own).map(|place| place.path.as_path()).collect()
}

/// The classes on which anything reflected, with their supertypes.
fn reflected_classes(trace: &JvmTrace, class_path: &ClassPath) -> HashSet<String> {
    let mut reflected = HashSet::new();
    for touch in trace.touches.values() {
        if let Touch::Reflection(class) = touch {
            let hierarchy = class_path.hierarchy(element_class(class)).unwrap_or_default();
            reflected.extend(hierarchy.iter().map(|outline| outline.name.clone()));
        }
    }
    reflected
}

/// `a.B` for `[[La.B;`, and nothing for an array of a primitive type.
fn element_class(name: &str) -> &str {
    match name.strip_prefix('[') {
        Some(array) => array.trim_start_matches('[').strip_prefix('L').unwrap_or_default().trim_end_matches(';'),
        None => name,
    }
}

/// The path with its links resolved, or as it is if it leads nowhere.
fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}
