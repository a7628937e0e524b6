//! What a test can observe of a class without reflection, and without running one of its methods.
//!
//! That is its header, its fields, and which of its methods take the place of others. A method that overrides or
//! hides nothing can run only if something calls it, and then that caller has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use sievert_model::record::Checksum;

use super::classfile::parts::ClassParts;
use super::classfile::{PRIVATE, STATIC};
use super::classpath::ClassPath;

/// Common supertypes in the JDK, each with the starts of the keys of the methods that a subtype can override.
const JDK_TYPES: &[(&str, &[&str])] = &[
    ("java.lang.Object", &[]),
    ("java.lang.Record", &[]),
    ("java.lang.Enum", &["valueOf("]),
    ("java.lang.Cloneable", &[]),
    ("java.io.Serializable", &[]),
    ("java.lang.Comparable", &["compareTo("]),
    ("java.util.concurrent.Callable", &["call("]),
    ("java.lang.Iterable", &["iterator(", "forEach(", "spliterator("]),
    ("java.util.Iterator", &["hasNext(", "next(", "remove(", "forEachRemaining("]),
    ("java.lang.Runnable", &["run("]),
    ("java.lang.AutoCloseable", &["close("]),
    ("java.io.Closeable", &["close("]),
];

/// The starts of the keys of the methods that every class inherits and can override.
const METHODS_OF_OBJECT: &[&str] = &["equals(", "hashCode(", "toString(", "clone(", "finalize("];

pub fn checksum(class_path: &ClassPath, class: &str) -> Result<Checksum> {
    let versions = class_path.parts(class)?;
    if versions.is_empty() {
        return Ok(Checksum::ABSENT);
    }
    let ancestry = Ancestry::of(class_path, class)?;
    let mut content: Vec<Vec<u8>> = versions.iter().map(|parts| parts.shape.0.to_vec()).collect();
    for (key, declarations) in ancestry.declarations() {
        if ancestry.may_take_the_place_of_another(key, &declarations) {
            for Declaration { class, access } in declarations {
                content.push([class.as_bytes(), key.as_bytes(), &access.to_le_bytes()].concat());
            }
        }
    }
    Ok(Checksum::of_parts(content))
}

/// A class with all its supertypes.
struct Ancestry {
    /// The name and the versions of each type that is not among [`JDK_TYPES`].
    types: Vec<(String, Arc<[ClassParts]>)>,
    /// The starts of the keys of the methods that are inherited from the JDK.
    jdk_methods: Vec<&'static str>,
    /// A supertype that is neither listed nor on the class path may have any method.
    has_unknown_type: bool,
}

/// One class's declaration of a method.
struct Declaration<'a> {
    class: &'a str,
    access: u16,
}

impl Ancestry {
    fn of(class_path: &ClassPath, class: &str) -> Result<Self> {
        let mut ancestry = Self { types: Vec::new(), jdk_methods: METHODS_OF_OBJECT.to_vec(), has_unknown_type: false };
        let mut pending = vec![class.to_owned()];
        let mut seen = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if let Some((_, methods)) = JDK_TYPES.iter().find(|(jdk_type, _)| *jdk_type == name) {
                ancestry.jdk_methods.extend(*methods);
            } else if seen.insert(name.clone()) {
                let versions = class_path.parts(&name)?;
                ancestry.has_unknown_type |= versions.is_empty();
                pending.extend(versions.iter().flat_map(|parts| &parts.supertypes).cloned());
                ancestry.types.push((name, versions));
            }
        }
        Ok(ancestry)
    }

    /// The declarations of each method, by its key.
    fn declarations(&self) -> BTreeMap<&str, Vec<Declaration<'_>>> {
        let mut declarations: BTreeMap<&str, Vec<Declaration>> = BTreeMap::new();
        for (class, versions) in &self.types {
            for (key, method) in versions.iter().flat_map(|parts| &parts.methods) {
                // Constructors and static initialisers are not inherited.
                if !key.starts_with('<') {
                    declarations.entry(key).or_default().push(Declaration { class, access: method.access });
                }
            }
        }
        declarations
    }

    /// Whether a declaration of this method may override or hide another.
    fn may_take_the_place_of_another(&self, key: &str, declarations: &[Declaration]) -> bool {
        if declarations.iter().all(|declaration| declaration.access & PRIVATE != 0) {
            return false;
        }
        let is_declared_twice = declarations.len() > 1;
        let overrides_jdk_method = self.jdk_methods.iter().any(|start| key.starts_with(start));
        // Static methods need not count here: a call that reaches a static method of the JDK through this class
        // depends by itself on the absence of one in the class.
        let is_instance_method = declarations.iter().any(|declaration| declaration.access & STATIC == 0);
        is_declared_twice || overrides_jdk_method || (self.has_unknown_type && is_instance_method)
    }
}
