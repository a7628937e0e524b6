//! Which static fields can carry something from one test to the next.
//!
//! A constant cannot. Of any other field, this says how much of its object could change; `writers.rs` says who may do so.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::classfile::outline::{Field, MemberName, Origin, classes_in};
use super::classfile::{FINAL, INTERFACE, PRIVATE, STATIC, SYNTHETIC};
use super::classpath::ClassPath;

/// Classes whose instances never change, and packages (ending in a dot) of such classes. Loggers count as such:
/// their configuration is part of every record.
const IMMUTABLE: &[&str] = &[
    "java.lang.String",
    "java.lang.Boolean",
    "java.lang.Byte",
    "java.lang.Character",
    "java.lang.Short",
    "java.lang.Integer",
    "java.lang.Long",
    "java.lang.Float",
    "java.lang.Double",
    "java.lang.Class",
    "java.math.",
    "java.time.",
    "java.util.Locale",
    "java.util.UUID",
    "java.util.Currency",
    "java.util.concurrent.TimeUnit",
    "java.util.regex.Pattern",
    "java.nio.ByteOrder",
    "java.nio.charset.Charset",
    "java.io.File",
    "java.nio.file.Path",
    "java.net.URI",
    "java.net.URL",
    "java.util.logging.Logger",
    "java.lang.System$Logger",
    "org.slf4j.",
    "org.apache.commons.logging.",
    "org.apache.log4j.",
    "org.apache.logging.",
];

/// It can be made so that `get` changes its order.
pub const LINKED_MAP: &str = "java.util.LinkedHashMap";

/// Superclasses that add no state.
const STATELESS: &[&str] = &["java.lang.Object", "java.lang.Enum", "java.lang.Record", "java.lang.Number"];

/// A framework tells these of every test, and gives no test a way to them.
const REPORTERS: &[&str] =
    &["org.junit.platform.launcher.TestExecutionListener", "org.junit.runner.notification.RunListener"];

/// JDK methods that keep something for the whole JVM: owner, start of the name, the state, and whether they write.
const JDK_STATE: &[(&str, &[&str], &str, bool)] = &[
    ("java.security.Security", &["add", "insert", "remove", "set"], "the security providers", true),
    ("java.security.Security", &["get"], "the security providers", false),
    ("java.sql.DriverManager", &["register", "deregister"], "the JDBC drivers", true),
    ("java.sql.DriverManager", &["get"], "the JDBC drivers", false),
    ("java.util.logging.Logger", &["add", "remove", "set"], "the JDK's loggers", true),
    ("java.util.logging.Logger", &["getHandlers", "getLevel", "getFilter"], "the JDK's loggers", false),
    ("java.util.prefs.Preferences", &[""], "the preferences", true),
    ("java.lang.management.ManagementFactory", &["getPlatformMBeanServer"], "the MBean server", true),
    ("java.beans.PropertyEditorManager", &[""], "the property editors", true),
    ("org.junit.jupiter.api.extension.ExtensionContext", &["getRoot", "getParent"], "JUnit's root store", true),
    ("org.testng.ITestContext", &["setAttribute", "getAttribute"], "TestNG's attributes", true),
    ("org.testng.ISuite", &["setAttribute", "getAttribute"], "TestNG's attributes", true),
];

/// The state that a call uses outside any probed class, and whether it may change it.
pub fn state_behind(method: &MemberName) -> Option<(&'static str, bool)> {
    let applies =
        |owner: &str, names: &[&str]| owner == method.owner && names.iter().any(|it| method.name.starts_with(it));
    JDK_STATE.iter().find(|(owner, names, ..)| applies(owner, names)).map(|&(_, _, state, writes)| (state, writes))
}

/// What can be changed by way of a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// An array of numbers or other immutable values.
    Array,
    /// A collection of immutable values. Reading a plain one, such as a `HashMap`, is sure to leave it as it is.
    Collection { is_plain: bool },
    /// An object, and any that it leads to.
    Deep,
    /// See [`Origin::PerThread`].
    PerThread,
    /// An iterator that a reader of a collection made for itself.
    Cursor { is_deep: bool },
}

impl Reach {
    /// That of an element or a field.
    pub fn of_part(self) -> Option<Self> {
        matches!(self, Self::Deep | Self::PerThread | Self::Cursor { is_deep: true }).then_some(Self::Deep)
    }
}

pub struct Statics<'a> {
    pub class_path: &'a ClassPath,
    /// The direct subclasses that the JVM loaded. No object is of any other.
    pub subclasses: HashMap<&'a str, Vec<&'a str>>,
    /// The names of the static fields that a loaded class assigns, other than its own while it is initialised.
    pub assigned: HashSet<String>,
}

impl Statics<'_> {
    /// Whether nothing that a test does with the field can reach another.
    pub fn is_constant(&self, field: &Field) -> Result<bool> {
        Ok(is_compilers_cache(field) || field.access & FINAL != 0 && self.content(field)?.is_none())
    }

    /// For each field that the name may mean and through which an object can be changed, its class and its reach.
    pub fn mutable_fields(&self, name: &MemberName) -> Result<Vec<(String, Reach)>> {
        let mut found = Vec::new();
        for class in self.class_path.hierarchy(&name.owner)? {
            for field in class.fields.iter().filter(|it| it.name == name.name && it.access & STATIC != 0) {
                found.extend(self.reach(field)?.map(|reach| (class.name.clone(), reach)));
            }
        }
        Ok(found)
    }

    /// None for an unmodifiable view, whose content can still be changed through another field.
    pub fn reach(&self, field: &Field) -> Result<Option<Reach>> {
        let is_wrapped = field.access & FINAL != 0 && matches!(&field.origin, Origin::Call(it) if is_unmodifiable(it));
        Ok(self.content(field)?.filter(|&reach| !is_wrapped || !matches!(reach, Reach::Collection { .. })))
    }

    /// None if the field's object cannot change.
    fn content(&self, field: &Field) -> Result<Option<Reach>> {
        let is_fixed = field.access & FINAL != 0 || field.access & PRIVATE != 0 && !self.assigned.contains(&field.name);
        let origin = if is_fixed { &field.origin } else { &Origin::Unknown };
        Ok(match origin {
            _ if is_compilers_cache(field) => None,
            Origin::Stateless => None,
            Origin::PerThread => Some(Reach::PerThread),
            Origin::New(class) if self.is_exactly_immutable(class, &mut HashSet::new())? => None,
            _ if self.holds_only_values(field)? => {
                let is_plain = matches!(origin, Origin::New(class) if is_container(class) && class != LINKED_MAP);
                Some(Reach::Collection { is_plain })
            }
            _ => self.narrow(Reach::Deep, &field.descriptor)?,
        })
    }

    /// The reach of a reference, once its type is known.
    pub fn narrow(&self, reach: Reach, descriptor: &str) -> Result<Option<Reach>> {
        let is_immutable = |descriptor| self.is_immutable_type(descriptor, &mut HashSet::new());
        Ok(match descriptor.strip_prefix('[') {
            Some(element) if is_immutable(element)? => Some(Reach::Array),
            _ => (!is_immutable(descriptor)?).then_some(reach),
        })
    }

    /// Whether it is declared as one of the JDK's collections of immutable values.
    fn holds_only_values(&self, field: &Field) -> Result<bool> {
        let Some(signature) = &field.signature else { return Ok(false) };
        let signature = signature.replace("Class<*>", "Class");
        let classes = classes_in(&signature);
        if signature.contains(['*', '[', '-']) || !classes.first().is_some_and(|class| is_container(class)) {
            return Ok(false);
        }
        for class in &classes[1..] {
            if !self.is_immutable(class, &mut HashSet::new())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether one test may leave something for another in the fields of an instance.
    pub fn may_hand_on_state(&self, class: &str) -> Result<bool> {
        let hierarchy = self.class_path.hierarchy(class)?;
        let only_reports = hierarchy.iter().flat_map(|it| it.supertypes()).any(|it| REPORTERS.contains(&it.as_str()));
        Ok(!only_reports && !self.is_exactly_immutable(class, &mut HashSet::new())?)
    }

    fn is_immutable_type(&self, descriptor: &str, assumed: &mut HashSet<String>) -> Result<bool> {
        match classes_in(descriptor).first() {
            _ if descriptor.starts_with('[') => Ok(false),
            Some(class) => self.is_immutable(class, assumed),
            None => Ok(true),
        }
    }

    /// Of every instance of the class and of its subclasses.
    fn is_immutable(&self, class: &str, assumed: &mut HashSet<String>) -> Result<bool> {
        if is_listed(class) || !assumed.insert(class.to_owned()) {
            return Ok(true);
        }
        if STATELESS.contains(&class) || !self.is_exactly_immutable(class, assumed)? {
            return Ok(false);
        }
        for subclass in self.subclasses.get(class).into_iter().flatten() {
            if !self.is_immutable(subclass, assumed)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_exactly_immutable(&self, class: &str, assumed: &mut HashSet<String>) -> Result<bool> {
        let hierarchy = self.class_path.hierarchy(class)?;
        let classes: Vec<_> = hierarchy.iter().filter(|outline| outline.access & INTERFACE == 0).collect();
        let top = classes.last().map_or(Some(class), |outline| outline.parent.as_deref()).unwrap_or_default();
        if !STATELESS.contains(&top) && !is_listed(top) {
            return Ok(false);
        }
        for field in classes.iter().flat_map(|outline| &outline.fields).filter(|field| field.access & STATIC == 0) {
            if field.access & FINAL == 0 || !self.is_immutable_type(&field.descriptor, assumed)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

pub fn is_container(class: &str) -> bool {
    const KINDS: &[&str] = &["Collection", "List", "Set", "Map", "Queue", "Deque", "Vector", "Hashtable"];
    class.starts_with("java.util.") && KINDS.iter().any(|kind| class.ends_with(kind))
}

/// Such as the table of a switch.
fn is_compilers_cache(field: &Field) -> bool {
    field.access & SYNTHETIC != 0 && field.name.contains('$')
}

fn is_listed(class: &str) -> bool {
    IMMUTABLE.iter().any(|&name| class == name || name.ends_with('.') && class.starts_with(name))
}

fn is_unmodifiable(factory: &MemberName) -> bool {
    match factory.owner.as_str() {
        "java.util.Collections" => ["unmodifiable", "empty", "singleton"].iter().any(|it| factory.name.starts_with(it)),
        "java.util.List" | "java.util.Set" | "java.util.Map" => {
            ["of", "ofEntries", "copyOf"].contains(&factory.name.as_str())
        }
        _ => false,
    }
}
