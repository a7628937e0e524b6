//! The present checksums of the dependencies that only a JVM has.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sievert_model::glob::GlobSet;
use sievert_model::record::{Checksum, Dependency, DependencyKind, EVERY};
use sievert_sys::content;

use super::classpath::{ClassPath, ClassPathPlace, class_file, class_of};
use super::launch::JvmLaunch;
use super::{classfile, jdk, option_files, shape};

const JDK: &str = "JDK";
const OPTIONS: &str = "JVM's command line";
const LOCALE: &str = "locale or time zone";
const RUNNER: &str = "test runner's configuration";
const MODULES: &str = "module graph";

/// What every test of a launch depends on.
pub const TOOLCHAIN: [&str; 5] = [JDK, OPTIONS, LOCALE, RUNNER, MODULES];

/// Those parts that tell one job of a matrix from another. The modules are the project's own content.
pub const CONFIGURATION: [&str; 4] = [JDK, OPTIONS, LOCALE, RUNNER];

/// With the name of a class that has nested tests, a further part for that class: a run of some is no run of all.
pub const NESTED_CHOICE: &str = "runner's choice among the tests nested in ";

/// The agent cuts the name of a look-up to this many UTF-16 units, since tests of parsers try thousands of longer ones.
const LONGEST_NAME: usize = 500;

/// Properties of these names are read before the agent starts, or once for all tests.
const LAUNCH_PROPERTIES: &[&str] = &[
    "java.",
    "javax.",
    "jdk.",
    "sun.",
    "com.sun.",
    "user.",
    "file.",
    "os.",
    "line.separator",
    "path.separator",
    "native.encoding",
    "stdout.",
    "stderr.",
    "stdin.",
    "http.",
    "https.",
    "networkaddress.",
    "jdbc.drivers",
    "junit.",
    "testng.",
];

/// Which of these are on the class path decides which tests a build tool finds.
const FRAMEWORKS: &[&str] =
    &["junit.framework.Test", "org.junit.Test", "org.junit.platform.commons.JUnitException", "org.testng.TestNG"];
const ENGINES: &str = "META-INF/services/org.junit.platform.engine.TestEngine";

/// A launch with its class path, and the settings that decide how its dependencies count.
pub struct Jvm<'a> {
    pub root: &'a Path,
    pub launch: &'a JvmLaunch,
    pub class_path: ClassPath,
    /// A class counts with its debug information.
    pub line_numbers: bool,
    /// Tests depend on methods and shapes rather than on whole classes.
    pub by_method: bool,
    /// Variables that do not count for a test that lists them all.
    pub ignored_variables: &'a GlobSet,
    /// The same for system properties.
    pub ignored_properties: GlobSet,
}

impl Jvm<'_> {
    /// None for a kind that is not the JVM's.
    pub fn checksum(&self, Dependency { kind, name }: &Dependency) -> Result<Option<Checksum>> {
        Ok(Some(match kind {
            DependencyKind::Class if name.encode_utf16().count() >= LONGEST_NAME => {
                self.classes_beginning_with(name)?
            }
            DependencyKind::Class => self.class(name)?,
            DependencyKind::Lines => self.class_by(name, |bytes| Ok(Checksum::of(bytes)))?,
            DependencyKind::Shape => shape::checksum(&self.class_path, name)?,
            DependencyKind::Declarations => {
                of_found(self.class_path.parts(name)?.iter().map(|it| it.declarations).collect())
            }
            DependencyKind::Method => self.method(name)?,
            DependencyKind::Resource => self.resource(name)?,
            DependencyKind::Library => match self.class_path.place_of(name) {
                Some(place) => place.jar_checksum()?,
                None => Checksum::ABSENT,
            },
            DependencyKind::Property => self.property(name),
            DependencyKind::Variable if name == EVERY => {
                of_matching(&self.launch.variables, |name| !self.ignored_variables.is_match(name))
            }
            DependencyKind::Variable => self.variable(name),
            DependencyKind::Toolchain => return self.toolchain(name),
            _ => return Ok(None),
        }))
    }

    /// The files on disk behind a class or a resource.
    pub fn files_of(&self, Dependency { kind, name }: &Dependency) -> Vec<PathBuf> {
        match kind {
            kind if kind.is_about_class() => {
                let class = class_of(name);
                Vec::from_iter(self.class_path.place_of(class).map(|place| place.file_of(&class_file(class))))
            }
            DependencyKind::Resource => {
                let holders = self.class_path.places().iter().filter(|place| !place.variants(name).is_empty());
                holders.map(|place| place.file_of(name)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn class(&self, name: &str) -> Result<Checksum> {
        if self.line_numbers {
            self.class_by(name, |bytes| Ok(Checksum::of(bytes)))
        } else {
            self.class_by(name, classfile::checksum)
        }
    }

    /// Combines the checksums of a class's files. A jar may have one for each release of Java.
    fn class_by(&self, name: &str, checksum: fn(&[u8]) -> Result<Checksum>) -> Result<Checksum> {
        let versions: Result<Vec<_>> = self.class_path.class_files(name)?.iter().map(|bytes| checksum(bytes)).collect();
        Ok(of_found(versions.with_context(|| format!("cannot read class {name}"))?))
    }

    fn classes_beginning_with(&self, start: &str) -> Result<Checksum> {
        let names = self.class_path.classes().iter().filter(|name| name.starts_with(start));
        Ok(of_found(names.map(|name| self.class(name)).collect::<Result<_>>()?))
    }

    fn method(&self, name: &str) -> Result<Checksum> {
        let (class, key) = name.split_once('#').context("a method without a class")?;
        let versions = self.class_path.parts(class)?;
        Ok(of_found(versions.iter().filter_map(|parts| parts.code.get(key).copied()).collect()))
    }

    fn resource(&self, name: &str) -> Result<Checksum> {
        let mut found = Vec::new();
        for place in self.class_path.places() {
            for variant in place.variants(name) {
                let hash = |reader: &mut dyn Read| Ok(content::hash_stream(reader)?);
                found.push(place.with_content(&variant, hash)?.into());
            }
            // A folder on disk is then listed, which is seen. One in a jar is searched in ways that are not.
            if place.has_folder(name) {
                found.push(place.jar_checksum()?);
            }
        }
        Ok(of_found(found))
    }

    fn property(&self, name: &str) -> Checksum {
        match (name, self.launch.properties.get(name)) {
            (EVERY, _) => of_matching(&self.launch.properties, |name| !self.ignored_properties.is_match(name)),
            (_, Some(given)) => *given,
            ("user.home", None) => self.variable("HOME"),
            ("user.name", None) => self.variable("USER"),
            (_, None) => Checksum::ABSENT,
        }
    }

    fn variable(&self, name: &str) -> Checksum {
        self.launch.variables.get(name).copied().unwrap_or(Checksum::ABSENT)
    }

    fn toolchain(&self, part: &str) -> Result<Option<Checksum>> {
        let launch = self.launch;
        let parts = match part {
            JDK => vec![jdk::checksum(&launch.jdk)?],
            OPTIONS => {
                let preloaded = self.preloaded()?;
                let dir = Checksum::of(launch.dir.as_os_str().as_encoded_bytes());
                vec![launch.options, of_matching(&launch.properties, is_launch_property), preloaded, dir]
            }
            LOCALE => {
                let is_locale = |name: &str| ["LANG", "LANGUAGE", "TZ"].contains(&name) || name.starts_with("LC_");
                let zone = option_files::content("/etc/localtime".as_ref())?;
                vec![of_matching(&launch.variables, is_locale), zone]
            }
            RUNNER => {
                let present = FRAMEWORKS.iter().map(|class| self.class_path.place_of(class).is_some());
                let flags: Vec<u8> = present.chain([launch.offer.isolated]).map(u8::from).collect();
                vec![launch.settings, Checksum::of(flags), self.resource(ENGINES)?]
            }
            MODULES => self.module_descriptors()?,
            _ => match part.strip_prefix(NESTED_CHOICE) {
                Some(test) => self.nested_choice(test),
                None => return Ok(None),
            },
        };
        Ok(Some(Checksum::of_parts(parts)))
    }

    /// The checksum of the agents and boot classes. The JVM passes over a path that does not exist.
    fn preloaded(&self) -> Result<Checksum> {
        let mut parts = Vec::new();
        for path in self.launch.preloaded.iter().map(|path| self.root.join(path)) {
            if !path.try_exists().with_context(|| format!("cannot read {}", path.display()))? {
                continue;
            }
            for entry in walkdir::WalkDir::new(&path).follow_links(true).sort_by_file_name() {
                let entry = entry?;
                if entry.file_type().is_file() {
                    parts.push(Checksum::of(entry.path().strip_prefix(&path)?.as_os_str().as_encoded_bytes()));
                    parts.push(option_files::content(entry.path())?);
                }
            }
        }
        Ok(Checksum::of_parts(parts))
    }

    /// Runners differ in which nested tests they take for a name, so any filter makes it another choice.
    fn nested_choice(&self, test: &str) -> Vec<Checksum> {
        let offer = &self.launch.offer;
        let is_part = |class: &&String| class.strip_prefix(test).is_some_and(|it| it.is_empty() || it.starts_with('$'));
        let offered: BTreeSet<_> = offer.classes.iter().flatten().filter(is_part).collect();
        vec![Checksum::of_parts(offered), Checksum::of_parts(&offer.filters)]
    }

    /// Build tools use the module path when the project's own classes have a descriptor.
    fn module_descriptors(&self) -> Result<Vec<Checksum>> {
        const DESCRIPTOR: &str = "module-info.class";
        let is_own = |place: &&ClassPathPlace| {
            !place.is_jar() || place.path.starts_with(self.root.join(&self.launch.dir).join("target"))
        };
        let places = self.class_path.places();
        let mut checksums = Vec::new();
        if self.launch.modular || places.iter().filter(is_own).any(|place| !place.variants(DESCRIPTOR).is_empty()) {
            for place in places {
                for descriptor in place.read_variants(DESCRIPTOR)? {
                    checksums.push(classfile::checksum(&descriptor).context("cannot read a module descriptor")?);
                }
            }
        }
        Ok(checksums)
    }
}

/// Whether the property is part of every record, through the JVM's command line.
pub fn is_launch_property(name: &str) -> bool {
    !["java.class.path", "user.home", "user.name"].contains(&name)
        && LAUNCH_PROPERTIES.iter().any(|it| name.starts_with(it))
}

/// Combines the checksums of all that was found under one name, which may be nothing.
fn of_found(checksums: Vec<Checksum>) -> Checksum {
    if checksums.is_empty() { Checksum::ABSENT } else { Checksum::of_parts(checksums) }
}

/// The checksum of the names that match, and of their values.
fn of_matching(values: &BTreeMap<String, Checksum>, matches: impl Fn(&str) -> bool) -> Checksum {
    let matching = values.iter().filter(|(name, _)| matches(name));
    Checksum::of_parts(matching.flat_map(|(name, value)| [name.as_bytes(), value.as_ref()]))
}
