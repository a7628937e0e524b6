//! What each touch in a trace means: the probes say which methods ran, and their bytecode says the rest.

mod classes;
mod state;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use globset::GlobSet;
use rayon::prelude::*;

use super::checksums::{Jvm, is_launch_property};
use super::classfile::outline::{Access, MemberName, Method, Outline, Reference};
use super::classfile::{ABSTRACT, NATIVE, STATIC};
use super::classpath::{ClassPath, MANIFEST};
use super::files::{FileAccess, Files, Finding};
use super::statics::{self, Statics};
use super::trace::{Caller, LoadedClass, Touch, Trace};
use super::writers::Conduct;
use sievert_model::record::{Dependency, Kind};

const JDK_BUNDLES: [&str; 3] = ["sun.", "com.sun.", "jdk."];

#[derive(Debug, Default)]
pub struct Effect {
    pub dependencies: BTreeSet<Dependency>,
    /// Classes whose static initialisers count for whoever has this effect.
    pub initialised: BTreeSet<String>,
    pub state: BTreeSet<(State, bool)>,
}

/// Something that outlives a test. It comes with whether the test may change it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    /// All the static fields of a class: one may be a view of another.
    Statics(String),
    Global(String),
    /// A test that makes its own takes none from another.
    Handed(String),
    /// The test took what is handed on under this name, although it may then have made its own.
    Met(String),
    /// The fields of a mutable object, by the name under which it is handed on. It counts for those who took it.
    Fields(String),
    /// The test made text of an object in a static field of this class. That changes it if it also has [`Self::Printer`].
    Printed(String),
    /// The test ran a `toString` that may change its object.
    Printer,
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
    trace: &'a Trace,
    class_path: &'a ClassPath,
    /// Where the JVM found classes that are not on the class path.
    elsewhere: ClassPath,
    loaded: HashMap<&'a str, Vec<&'a LoadedClass>>,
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
    conduct: HashMap<String, HashMap<String, Conduct>>,
}

impl<'a> Interpreter<'a> {
    pub fn new(trace: &'a Trace, jvm: &'a Jvm, exemptions: Exemptions<'a>) -> Result<Self> {
        let places = jvm.class_path.places().iter().map(|place| &place.path);
        let files = Files {
            root: jvm.root,
            started: trace.started.unwrap_or(exemptions.started),
            ignored: (["/proc", "/sys", "/dev"].map(PathBuf::from).iter())
                .chain(exemptions.folders)
                .chain(&jvm.launch.tool_dirs)
                .chain([&jvm.launch.jdk])
                .flat_map(|folder| [folder.clone(), real(folder)])
                .collect(),
            ignored_names: exemptions.files,
            class_path: (jvm.launch.paths.iter().map(|path| jvm.root.join(path)))
                .chain(places.flat_map(|path| [path.clone(), real(path)]))
                .collect(),
            changes: &trace.changes,
        };
        let (mut loaded, mut subclasses) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let mut locations = BTreeSet::new();
        for class in trace.classes.iter().chain(&trace.unprobed) {
            loaded.entry(class.name.as_str()).or_default().push(class);
            subclasses.entry(class.parent.as_str()).or_default().push(class.name.as_str());
            locations.extend(&class.location);
        }
        let is_foreign = |path: &&PathBuf| {
            !files.class_path.has_root(&real(path)) && !files.ignored.iter().any(|folder| path.starts_with(folder))
        };
        let reflected = (trace.touches.values().iter())
            .filter_map(|touch| if let Touch::Reflection(class) = touch { Some(class) } else { None })
            .flat_map(|class| jvm.class_path.hierarchy(element_class(class)).unwrap_or_default())
            .map(|outline| outline.name.clone())
            .collect();
        let mut interpreter = Self {
            trace,
            class_path: &jvm.class_path,
            elsewhere: ClassPath::open(&locations.into_iter().filter(is_foreign).cloned().collect::<Vec<_>>())?,
            loaded,
            library_jars: (trace.libraries.iter())
                .filter_map(|(class, _)| jvm.class_path.place_of(class).filter(|place| place.is_jar()))
                .map(|place| place.path.clone())
                .collect(),
            statics: Statics { class_path: &jvm.class_path, subclasses, assigned: HashSet::new() },
            files,
            exempt_state: exemptions.state,
            // A library's methods would make up most of each record, and it seldom changes.
            by_method: (jvm.class_path.places().iter())
                .filter(|place| jvm.by_method && (!place.is_jar() || place.path.starts_with(jvm.root)))
                .map(|place| place.path.as_path())
                .collect(),
            reflected,
            linked: None,
            conduct: HashMap::new(),
        };
        let outlines: Vec<_> = (interpreter.loaded.par_iter())
            // The JDK's proxies call nothing but their handler.
            .filter(|(class, _)| !class.contains("$Proxy"))
            .map(|(class, _)| interpreter.outline(class).ok()?)
            .collect();
        interpreter.linked = classes::linked_methods(&outlines);
        let outlines = Vec::from_iter(outlines.into_iter().flatten());
        interpreter.statics.assigned = state::assigned_fields(&outlines, trace);
        interpreter.conduct = interpreter.find_writers(&outlines);
        Ok(interpreter)
    }

    /// A class that cannot be read makes the test one that always runs.
    pub fn effect(&self, touch: &Touch) -> Effect {
        settle(|effect| self.interpret(touch, effect))
    }

    /// What a framework looks at in deciding which tests a class has.
    pub fn effect_of_discovery(&self, test: &str) -> Effect {
        settle(|effect| {
            let (mut pending, mut seen) = (vec![test.to_owned()], HashSet::new());
            while let Some(class) = pending.pop() {
                if seen.insert(class.clone()) {
                    self.reflect(&class, effect)?;
                    for outline in self.hierarchy(&class)?.iter().filter(|it| !self.is_library(&it.name)) {
                        pending.extend(outline.members.iter().chain(&outline.annotations).cloned());
                    }
                }
            }
            // Looking at a class does not initialise it.
            effect.initialised.clear();
            Ok(())
        })
    }

    /// Without probes, any test may have run any part of these.
    pub fn effect_of_unprobed(&self) -> Effect {
        settle(|effect| {
            for (class, jar) in &self.trace.libraries {
                if self.files.class_path.has_root(&real(jar)) {
                    effect.add(Kind::Library, class);
                } else {
                    effect.dependencies.extend(self.files.dependencies(&Finding::loaded(jar.clone())));
                }
            }
            for class in &self.trace.unprobed {
                self.reflect(&class.name, effect)?;
                if let Some(outline) = self.outline(&class.name)? {
                    outline.methods.iter().try_for_each(|method| self.run(&outline, method, effect))?;
                }
            }
            Ok(())
        })
    }

    fn interpret(&self, touch: &Touch, effect: &mut Effect) -> Result<()> {
        match touch {
            Touch::Method(class, method) => {
                let class = &self.trace.classes[*class];
                self.enter(class, &class.methods[*method], effect)?;
            }
            Touch::Initialiser(class) => drop(effect.initialised.insert(class.clone())),
            Touch::Search(class) if self.loaded.contains_key(class.as_str()) || self.outline(class)?.is_some() => {}
            Touch::Lookup(class) | Touch::Search(class) => self.class(element_class(class), effect)?,
            Touch::Reflection(class) => {
                self.reflect(element_class(class), effect)?;
                self.reflected_getters(element_class(class), effect)?;
            }
            Touch::Field(class, field) => self.static_field(class, field, Access::Put, None, effect)?,
            Touch::File(finding @ Finding { access, path, by, .. }) => {
                effect.dependencies.extend(self.files.dependencies(finding));
                // A jar that is opened by its path stays in the repository after an upgrade.
                if *by != Caller::Loader && *access == FileAccess::Read && self.files.class_path.has_root(path) {
                    effect.add(Kind::Property, "java.class.path");
                }
            }
            Touch::Handed { what, made } => drop(effect.state.insert((State::Handed(what.clone()), *made))),
            Touch::Met(what) => drop(effect.state.insert((State::Met(what.clone()), false))),
            Touch::Bundle(name) if self.is_jdk_bundle(name) => {}
            Touch::Bundle(name) => {
                effect.state.insert((State::Global(format!("the resource bundle {name}")), true));
            }
            Touch::Shared(name) => drop(effect.state.insert((State::Global(name.clone()), true))),
            Touch::NativeLibrary(name) => {
                let file = Path::new(name).file_name().unwrap_or_default();
                effect.add(Kind::Untraced, &format!("loads the native library {}", file.display()));
            }
            Touch::Plain(dependency) if dependency.kind == Kind::Lines && self.is_library(&dependency.name) => {}
            Touch::Plain(Dependency { kind: Kind::Property, name }) if is_launch_property(name) => {}
            Touch::Plain(dependency) => drop(effect.dependencies.insert(dependency.clone())),
        }
        Ok(())
    }

    /// A project may keep its own bundles in the JDK's packages.
    fn is_jdk_bundle(&self, name: &str) -> bool {
        JDK_BUNDLES.iter().any(|package| name.starts_with(package))
            && self.class_path.place_of(name).is_none()
            && !self.class_path.has_resource(&format!("{}.properties", name.replace('.', "/")))
    }

    fn enter(&self, class: &LoadedClass, key: &str, effect: &mut Effect) -> Result<()> {
        if class.location.as_ref().is_some_and(|path| self.files.ignored.iter().any(|folder| path.starts_with(folder)))
        {
            return Ok(());
        }
        self.class(&class.name, effect)?;
        let Some(outline) = self.outline(&class.name)? else {
            // Generated classes have a `$` in their names, and often the location of the class that they extend.
            if class.location.as_ref().is_some_and(|path| self.files.class_path.has_root(path))
                && !class.name.contains('$')
            {
                effect.add(Kind::Untraced, &format!("uses class {}, which is no longer there", class.name));
            }
            return self.class(&class.parent, effect);
        };
        let is_known = is_known(&outline, key);
        for method in outline.methods.iter().filter(|method| !is_known || method.key == key) {
            self.run(&outline, method, effect)?;
            if method.access & STATIC == 0 && !self.exempt_state.is_match(&class.name) {
                let (instance, makes) = (format!("an instance of {}", class.name), key.starts_with("<init>"));
                if !makes && self.statics.may_hand_on_state(&class.name)? {
                    effect.state.insert((State::Fields(instance.clone()), true));
                }
                effect.state.insert((State::Handed(instance), makes));
            }
        }
        Ok(())
    }

    fn run(&self, class: &Outline, method: &Method, effect: &mut Effect) -> Result<()> {
        self.method(&class.name, &method.key, effect)?;
        self.conduct(&class.name, &method.key, effect);
        for reference in &method.references {
            match reference {
                Reference::Class(name) => self.class(name, effect)?,
                Reference::Static { field, access } => {
                    self.static_field(&field.owner, &field.name, *access, Some((class, method)), effect)?;
                }
                Reference::Call { method, is_static } => self.call(method, *is_static, effect)?,
            }
        }
        Ok(())
    }

    /// A callee's own probe tells whether it ran. This adds the cases in which no probe can.
    fn call(&self, callee: &MemberName, is_static: bool, effect: &mut Effect) -> Result<()> {
        if let Some((state, writes)) = statics::state_behind(callee) {
            effect.state.insert((State::Global(state.into()), writes));
        }
        if callee.owner == "java.lang.Package"
            && ["getImplementation", "getSpecification"].iter().any(|it| callee.name.starts_with(it))
        {
            effect.add(Kind::Resource, MANIFEST);
        }
        if callee.owner.starts_with("java.") || callee.owner.starts_with('[') {
            return Ok(());
        }
        let hierarchy = self.hierarchy(&callee.owner)?;
        let is_callee = |method: &&Method| method.key.strip_prefix(&callee.name) == Some(&callee.descriptor);
        let found = hierarchy.iter().find_map(|class| Some((class, class.methods.iter().find(is_callee)?)));
        match found {
            Some((class, method)) if method.access & NATIVE != 0 => {
                effect.add(Kind::Untraced, &format!("calls the native method {}.{}", class.name, callee.name));
            }
            Some((class, method)) if method.access & ABSTRACT != 0 => self.method(&class.name, &method.key, effect)?,
            Some((class, _)) if !is_static || class.name == callee.owner => {}
            // Inherited through a class that could come to hide it.
            Some(_) => self.class(&callee.owner, effect)?,
            // The JDK's, or missing.
            None => {
                self.class(&callee.owner, effect)?;
                let key = callee.key();
                hierarchy.iter().try_for_each(|class| self.method(&class.name, &key, effect))?;
            }
        }
        Ok(())
    }
}

impl Effect {
    fn add(&mut self, kind: Kind, name: &str) {
        self.dependencies.insert(Dependency::new(kind, name));
    }
}

/// Another agent may have added or renamed a method; JaCoCo's are known to do nothing.
fn is_known(class: &Outline, key: &str) -> bool {
    key.starts_with("$jacoco") || key.starts_with("<clinit>") || class.methods.iter().any(|it| it.key == key)
}

fn settle(fill: impl FnOnce(&mut Effect) -> Result<()>) -> Effect {
    let mut effect = Effect::default();
    if let Err(error) = fill(&mut effect) {
        effect.add(Kind::Untraced, &format!("uses a class that Sievert cannot follow ({error:#})"));
    }
    effect
}

/// `a.B` for `[[La.B;`, and nothing for an array of a primitive type.
fn element_class(name: &str) -> &str {
    match name.strip_prefix('[') {
        Some(array) => array.trim_start_matches('[').strip_prefix('L').unwrap_or_default().trim_end_matches(';'),
        None => name,
    }
}

fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}
