//! Finding classes and resources by name, as a class loader would.

mod manifest;
mod place;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result};
use rayon::prelude::*;

pub use self::manifest::MANIFEST;
pub use self::place::ClassPathPlace;
use super::classfile::outline::ClassOutline;
use super::classfile::parts::ClassParts;

/// The places of a class path, and by class name all that was read from them so far.
///
/// Threads share it. No lock on a map is held while a class is read, so two threads may both read the same one.
#[derive(Default)]
pub struct ClassPath {
    places: Vec<ClassPathPlace>,
    /// The index in `places` of the first one that has the class.
    homes: Mutex<HashMap<String, Option<usize>>>,
    outlines: Mutex<HashMap<String, Option<Arc<ClassOutline>>>>,
    parts: Mutex<HashMap<String, Arc<[ClassParts]>>>,
    classes: OnceLock<BTreeSet<String>>,
}

impl ClassPath {
    /// Follows the `Class-Path` of manifests. A path that does not exist is passed over, as the JVM does.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut class_path = Self::default();
        class_path.add_places(paths, &mut HashSet::new())?;
        Ok(class_path)
    }

    /// The places that a jar links to come right after it, and no place comes twice.
    fn add_places(&mut self, paths: &[PathBuf], seen: &mut HashSet<PathBuf>) -> Result<()> {
        let opened: Vec<Option<ClassPathPlace>> =
            paths.par_iter().map(|path| ClassPathPlace::open(path)).collect::<Result<_>>()?;
        for place in opened.into_iter().flatten() {
            if seen.insert(fs::canonicalize(&place.path)?) {
                let linked = place.linked_paths()?;
                self.places.push(place);
                self.add_places(&linked, seen)?;
            }
        }
        Ok(())
    }

    pub fn places(&self) -> &[ClassPathPlace] {
        &self.places
    }

    /// The names of all its classes.
    pub fn classes(&self) -> &BTreeSet<String> {
        self.classes.get_or_init(|| self.places.iter().flat_map(ClassPathPlace::classes).collect())
    }

    /// The first place that has the class.
    pub fn place_of(&self, class: &str) -> Option<&ClassPathPlace> {
        self.home_of(class).map(|index| &self.places[index])
    }

    fn home_of(&self, class: &str) -> Option<usize> {
        if let Some(&home) = lock(&self.homes).get(class) {
            return home;
        }
        let file = class_file(class);
        let home = self.places.iter().position(|place| place.has_file(&file));
        lock(&self.homes).insert(class.to_owned(), home);
        home
    }

    pub fn has_resource(&self, name: &str) -> bool {
        self.places.iter().any(|place| place.has_file(name))
    }

    /// The class file, or from a multi-release jar each version of it. There is none if the class is absent.
    pub fn class_files(&self, class: &str) -> Result<Vec<Vec<u8>>> {
        match self.place_of(class) {
            Some(place) => place.read_known_file(&class_file(class)),
            None => Ok(Vec::new()),
        }
    }

    /// The versions of a class in a multi-release jar are joined into one outline.
    pub fn outline(&self, class: &str) -> Result<Option<Arc<ClassOutline>>> {
        if let Some(outline) = lock(&self.outlines).get(class) {
            return Ok(outline.clone());
        }
        let versions = self.read_versions(class, ClassOutline::read)?;
        let outline = versions.into_iter().reduce(ClassOutline::joined_with).map(Arc::new);
        Ok(lock(&self.outlines).entry(class.to_owned()).or_insert(outline).clone())
    }

    /// The parts of each version of the class. There are none if the class is absent.
    pub fn parts(&self, class: &str) -> Result<Arc<[ClassParts]>> {
        if let Some(versions) = lock(&self.parts).get(class) {
            return Ok(versions.clone());
        }
        let versions = self.read_versions(class, ClassParts::read)?.into();
        Ok(lock(&self.parts).entry(class.to_owned()).or_insert(versions).clone())
    }

    fn read_versions<T>(&self, class: &str, read: fn(&[u8]) -> Result<T>) -> Result<Vec<T>> {
        let versions: Result<Vec<T>> = self.class_files(class)?.iter().map(|bytes| read(bytes)).collect();
        versions.with_context(|| format!("cannot read class {class}"))
    }

    /// The class and all its supertypes that are on the class path. A class comes before its superclass.
    pub fn hierarchy(&self, class: &str) -> Result<Vec<Arc<ClassOutline>>> {
        let mut hierarchy: Vec<Arc<ClassOutline>> = Vec::new();
        let mut pending = vec![class.to_owned()];
        while let Some(name) = pending.pop() {
            if name.starts_with("java.") || hierarchy.iter().any(|outline| outline.name == name) {
                continue;
            }
            let Some(outline) = self.outline(&name)? else { continue };
            // The JVM refuses a file that holds another class than its path says.
            if outline.name == name {
                pending.extend(outline.supertypes().cloned());
                hierarchy.push(outline);
            }
        }
        Ok(hierarchy)
    }
}

/// A thread that panics leaves nothing half done behind these locks, so the others may go on.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The class of a dependency's name, which for a method is `class#method`.
pub fn class_of(name: &str) -> &str {
    name.split_once('#').map_or(name, |(class, _)| class)
}

/// The name of the class's file within a place.
pub fn class_file(class: &str) -> String {
    class.replace('.', "/") + ".class"
}
