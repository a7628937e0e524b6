//! Which parts of a class a use of it depends on.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use sievert_model::record::DependencyKind;

use super::{Interpreter, TouchEffect};
use crate::classfile::ANNOTATION;
use crate::classfile::outline::ClassOutline;
use crate::classfile::parts::body_of;
use crate::classpath::{ClassPathPlace, class_file};
use crate::files::Finding;
use crate::trace::CallerKind;

impl Interpreter<'_> {
    /// Adds a class on which something reflected. Reflection hands out the classes that it mentions too, and native
    /// methods such as `isInterface` tell of those with no probe.
    pub(super) fn reflect(&self, class: &str, effect: &mut TouchEffect) -> Result<()> {
        self.class(class, effect)?;
        for outline in self.hierarchy(class)?.iter().filter(|outline| !self.is_library(&outline.name)) {
            if self.counts_by_method(&outline.name) {
                effect.add(DependencyKind::Declarations, &outline.name);
            }
            for name in outline.described.iter().chain(&outline.members) {
                self.uninitialised_class(name, effect)?;
            }
            if let Some((package, _)) = outline.name.rsplit_once('.') {
                self.uninitialised_class(&format!("{package}.package-info"), effect)?;
            }
        }
        Ok(())
    }

    /// Adds the class, present or absent, with its supertypes and their static initialisers.
    pub(super) fn class(&self, name: &str, effect: &mut TouchEffect) -> Result<()> {
        let added = self.uninitialised_class(name, effect)?;
        effect.initialised.extend(added);
        Ok(())
    }

    /// Adds the class and its supertypes without their initialisers, and returns their names.
    fn uninitialised_class(&self, name: &str, effect: &mut TouchEffect) -> Result<Vec<String>> {
        let mut added = Vec::new();
        effect.use_library_behind(name);
        // Only a hidden class, such as a lambda's, has a slash in its name. No class path can hold one.
        if name.is_empty() || name.starts_with("java.") || name.contains('/') {
            return Ok(added);
        }
        let hierarchy = self.hierarchy(name)?;
        let is_generated = hierarchy.is_empty() && self.loaded.contains_key(name);
        let supertypes = hierarchy.iter().flat_map(|outline| outline.supertypes()).map(String::as_str);
        for class in supertypes.chain([name]) {
            effect.use_library_behind(class);
            if class.starts_with("java.") || self.is_library(class) {
                continue;
            }
            added.push(class.to_owned());
            if !is_generated {
                self.class_alone(class, effect)?;
            }
            self.files_elsewhere(class, effect);
        }
        Ok(added)
    }

    fn class_alone(&self, class: &str, effect: &mut TouchEffect) -> Result<()> {
        match self.class_path.outline(class)? {
            Some(outline) if self.counts_by_method(class) => {
                effect.add(DependencyKind::Shape, class);
                // The JDK reads an annotation's elements once, which may be while no test runs.
                if self.reflected.contains(class) || outline.access & ANNOTATION != 0 {
                    effect.add(DependencyKind::Declarations, class);
                }
            }
            _ => effect.add(DependencyKind::Class, class),
        }
        Ok(())
    }

    /// The file counts by what its class declares, if it is the one that the class path has under that name.
    pub(super) fn scanned_file(&self, file: &Path, effect: &mut TouchEffect) {
        let class_in = |place: &ClassPathPlace| {
            let class = file.strip_prefix(&place.path).ok()?.to_str()?.strip_suffix(".class")?.replace('/', ".");
            (self.class_path.place_of(&class)?.file_of(&class_file(&class)) == file).then_some(class)
        };
        match self.class_path.places().iter().find_map(class_in) {
            Some(class) => effect.add(DependencyKind::Declarations, &class),
            None => {
                let finding = Finding { by: CallerKind::Test, ..Finding::loaded(file.to_owned()) };
                effect.dependencies.extend(self.files.dependencies(&finding));
            }
        }
    }

    /// A class that came from outside the class path counts by the file that it came from.
    fn files_elsewhere(&self, class: &str, effect: &mut TouchEffect) {
        for location in self.loaded.get(class).into_iter().flatten().filter_map(|loaded| loaded.location.as_ref()) {
            if let Some(place) = self.elsewhere.places().iter().find(|place| place.path == *location) {
                let file = place.file_of(&class_file(class));
                effect.dependencies.extend(self.files.dependencies(&Finding::loaded(file)));
            }
        }
    }

    /// The class as the class path has it, or else as it was found elsewhere.
    pub(super) fn outline(&self, class: &str) -> Result<Option<Arc<ClassOutline>>> {
        match self.class_path.outline(class)? {
            Some(outline) => Ok(Some(outline)),
            None => self.elsewhere.outline(class),
        }
    }

    /// The class and its supertypes. A class from elsewhere may have supertypes on the class path.
    pub(super) fn hierarchy(&self, class: &str) -> Result<Vec<Arc<ClassOutline>>> {
        let mut hierarchy = self.class_path.hierarchy(class)?;
        if hierarchy.is_empty() {
            hierarchy = self.elsewhere.hierarchy(class)?;
            for supertype in hierarchy.clone().iter().flat_map(|outline| outline.supertypes()) {
                hierarchy.extend(self.class_path.hierarchy(supertype)?);
            }
        }
        Ok(hierarchy)
    }

    fn counts_by_method(&self, class: &str) -> bool {
        self.class_path.place_of(class).is_some_and(|place| self.by_method.contains(place.path.as_path()))
    }

    /// Whether it had no probes because its whole jar counts.
    pub(super) fn is_library(&self, class: &str) -> bool {
        !self.loaded.contains_key(class)
            && self.class_path.place_of(class).is_some_and(|place| self.library_jars.contains(&place.path))
    }

    /// If its class counts by method, adds the method, present or absent, and for a lambda the code in which it is
    /// written.
    pub(super) fn method(&self, class: &str, key: &str, effect: &mut TouchEffect) -> Result<()> {
        if !self.counts_by_method(class) || self.is_library(class) {
            return Ok(());
        }
        // Visibility matters only to other classes. What it does to overriding is part of the shape.
        let is_linked = self.linked.as_ref().is_none_or(|keys| keys.contains(key));
        let own_name = if is_linked { key.to_owned() } else { body_of(key) };
        for version in self.class_path.parts(class)?.iter() {
            let names = match version.methods.get(key) {
                Some(method) if !method.lambda.is_empty() => &method.lambda[..],
                _ => std::slice::from_ref(&own_name),
            };
            for name in names {
                effect.add(DependencyKind::Method, &format!("{class}#{name}"));
            }
        }
        Ok(())
    }
}

/// The keys of the methods that one of these classes names in another. None if a class is unknown.
pub(super) fn linked_methods(classes: &[Option<Arc<ClassOutline>>]) -> Option<HashSet<String>> {
    let classes: Vec<_> = classes.iter().map(Option::as_ref).collect::<Option<_>>()?;
    Some(classes.iter().flat_map(|class| &class.foreign_methods).cloned().collect())
}
