//! Which static fields can carry something from one test to the next.
//!
//! Probes see no writes, so whoever can reach a mutable object through a static field may have changed it. The
//! rule is made narrow by proving as many fields as possible to be constants.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::classfile::outline::{Access, Field, MemberName, Origin, classes_in};
use super::classfile::{FINAL, INTERFACE, STATIC, SYNTHETIC};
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    None,
    Reads,
    Writes,
}

pub struct Statics<'a> {
    pub class_path: &'a ClassPath,
    /// The direct subclasses that the JVM loaded. No object is of any other.
    pub subclasses: HashMap<&'a str, Vec<&'a str>>,
}

impl Statics<'_> {
    pub fn sharing(&self, field: &Field, access: Access) -> Result<Sharing> {
        // Caches that compilers make for themselves, such as the tables of a switch.
        if field.access & SYNTHETIC != 0 && field.name.contains('$') {
            return Ok(Sharing::None);
        }
        if access == Access::Put {
            return Ok(Sharing::Writes);
        }
        let is_final = field.access & FINAL != 0;
        let assumed = &mut HashSet::new();
        let is_constant = match &field.origin {
            Origin::Stateless if is_final => true,
            Origin::New(class) if is_final => self.is_exactly_immutable(class, assumed)?,
            _ => self.is_immutable_type(&field.descriptor, assumed)?,
        };
        if is_constant {
            return Ok(if is_final { Sharing::None } else { Sharing::Reads });
        }
        // What cannot be changed through this field may still be changed through another.
        let elements = match (&field.origin, &field.signature) {
            _ if access == Access::Peek => vec![field.descriptor[1..].to_owned()],
            (Origin::Call(factory), Some(signature))
                if is_final && is_unmodifiable(factory) && !signature.contains(['*', '[']) =>
            {
                classes_in(signature).iter().skip(1).map(|class| format!("L{class};")).collect()
            }
            _ => return Ok(Sharing::Writes),
        };
        for element in elements {
            if !self.is_immutable_type(&element, &mut HashSet::new())? {
                return Ok(Sharing::Writes);
            }
        }
        Ok(Sharing::Reads)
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
