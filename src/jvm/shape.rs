//! What a test can observe of a class without reflection, and without running one of its methods.
//!
//! That is its header, its fields, and which of its methods take the place of others. A method that overrides or
//! hides nothing can run only if something calls it, and then that caller has changed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::classfile::{PRIVATE, STATIC};
use super::classpath::ClassPath;
use crate::model::record::Checksum;

/// Common supertypes in the JDK, with the methods that a subtype can override. Of any other, every method may be one.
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
const OF_OBJECT: &[&str] = &["equals(", "hashCode(", "toString(", "clone(", "finalize("];

pub fn checksum(class_path: &ClassPath, class: &str) -> Result<Checksum> {
    let own = class_path.parts(class)?;
    if own.is_empty() {
        return Ok(Checksum::ABSENT);
    }
    let (mut hierarchy, mut inherited, mut is_open) = (Vec::new(), OF_OBJECT.to_vec(), false);
    let (mut pending, mut seen) = (vec![class.to_owned()], BTreeSet::new());
    while let Some(name) = pending.pop() {
        if let Some((_, methods)) = JDK_TYPES.iter().find(|(known, _)| *known == name) {
            inherited.extend(*methods);
        } else if seen.insert(name.clone()) {
            let versions = class_path.parts(&name)?;
            is_open |= versions.is_empty();
            pending.extend(versions.iter().flat_map(|parts| &parts.supertypes).cloned());
            hierarchy.push((name, versions));
        }
    }

    let mut declarers: BTreeMap<&str, Vec<(&str, u16)>> = BTreeMap::new();
    for (name, versions) in &hierarchy {
        for (key, method) in versions.iter().flat_map(|parts| &parts.methods).filter(|it| !it.0.starts_with('<')) {
            declarers.entry(key).or_default().push((name, method.access));
        }
    }
    let mut content: Vec<Vec<u8>> = own.iter().map(|parts| parts.shape.0.to_vec()).collect();
    for (key, declarers) in declarers {
        // A call that reaches a static method of the JDK through this class depends on the absence of one here.
        let may_override = is_open && declarers.iter().any(|(_, access)| access & STATIC == 0);
        let is_contested = declarers.len() > 1 || may_override || inherited.iter().any(|name| key.starts_with(name));
        if is_contested && declarers.iter().any(|(_, access)| access & PRIVATE == 0) {
            let part = |(name, access): &(&str, u16)| [name.as_bytes(), key.as_bytes(), &access.to_le_bytes()].concat();
            content.extend(declarers.iter().map(part));
        }
    }
    Ok(Checksum::of_parts(content))
}
