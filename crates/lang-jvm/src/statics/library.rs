//! What is known of the classes of the JDK and of common libraries, whose code is not analysed.

use crate::classfile::outline::MemberName;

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
    "org.springframework.http.MediaType",
    "org.springframework.util.MimeType",
];

/// The one collection that can be made so that `get` changes its order.
pub const LINKED_MAP: &str = "java.util.LinkedHashMap";

/// Superclasses that add no state.
pub const STATELESS: &[&str] = &["java.lang.Object", "java.lang.Enum", "java.lang.Record", "java.lang.Number"];

/// Listeners that a framework tells of every test, and to which it gives no test a way.
pub const REPORTERS: &[&str] =
    &["org.junit.platform.launcher.TestExecutionListener", "org.junit.runner.notification.RunListener"];

/// Methods of one class that use state which lasts for the whole JVM.
struct StateAccessors {
    class: &'static str,
    /// The state, as it is named to the user.
    state: &'static str,
    /// The starts of the names of the methods that may change it.
    writers: &'static [&'static str],
    /// The starts of the names of the methods that only read it.
    readers: &'static [&'static str],
}

const EVERY_METHOD: &[&str] = &[""];

const STATE_ACCESSORS: &[StateAccessors] = &[
    StateAccessors {
        class: "java.security.Security",
        state: "the security providers",
        writers: &["add", "insert", "remove", "set"],
        readers: &["get"],
    },
    StateAccessors {
        class: "java.sql.DriverManager",
        state: "the JDBC drivers",
        writers: &["register", "deregister"],
        readers: &["get"],
    },
    StateAccessors {
        class: "java.util.logging.Logger",
        state: "the JDK's loggers",
        writers: &["add", "remove", "set"],
        readers: &["getHandlers", "getLevel", "getFilter"],
    },
    StateAccessors {
        class: "java.util.prefs.Preferences",
        state: "the preferences",
        writers: EVERY_METHOD,
        readers: &[],
    },
    StateAccessors {
        class: "java.lang.management.ManagementFactory",
        state: "the MBean server",
        writers: &["getPlatformMBeanServer"],
        readers: &[],
    },
    StateAccessors {
        class: "java.beans.PropertyEditorManager",
        state: "the property editors",
        writers: EVERY_METHOD,
        readers: &[],
    },
    StateAccessors {
        class: "org.junit.jupiter.api.extension.ExtensionContext",
        state: "JUnit's root store",
        writers: &["getRoot", "getParent"],
        readers: &[],
    },
    StateAccessors {
        class: "org.testng.ITestContext",
        state: "TestNG's attributes",
        writers: &["setAttribute", "getAttribute"],
        readers: &[],
    },
    StateAccessors {
        class: "org.testng.ISuite",
        state: "TestNG's attributes",
        writers: &["setAttribute", "getAttribute"],
        readers: &[],
    },
];

/// The state that a call uses outside any probed class, and whether it may change it.
pub fn state_behind(method: &MemberName) -> Option<(&'static str, bool)> {
    let accessors = STATE_ACCESSORS.iter().find(|accessors| accessors.class == method.owner)?;
    let writes = starts_with_any(&method.name, accessors.writers);
    if writes || starts_with_any(&method.name, accessors.readers) { Some((accessors.state, writes)) } else { None }
}

/// The state that a call may use and change, and that lasts only as long as one test class.
pub fn state_of_class_behind(method: &MemberName) -> Option<&'static str> {
    let is_store = method.owner == "org.junit.jupiter.api.extension.ExtensionContext" && method.name == "getStore";
    is_store.then_some("JUnit's store for the class")
}

/// Whether it is one of the JDK's collections or maps.
pub fn is_container(class: &str) -> bool {
    const KINDS: &[&str] = &["Collection", "List", "Set", "Map", "Queue", "Deque", "Vector", "Hashtable"];
    class.starts_with("java.util.") && KINDS.iter().any(|kind| class.ends_with(kind))
}

/// Whether [`IMMUTABLE`] lists the class, or a package that holds it.
pub fn is_known_immutable(class: &str) -> bool {
    IMMUTABLE.iter().any(|&name| if name.ends_with('.') { class.starts_with(name) } else { class == name })
}

/// Whether the method returns a collection that refuses every change.
pub fn returns_unmodifiable(factory: &MemberName) -> bool {
    let name = factory.name.as_str();
    match factory.owner.as_str() {
        "java.util.Collections" => starts_with_any(name, &["unmodifiable", "empty", "singleton"]),
        "java.util.List" | "java.util.Set" | "java.util.Map" => matches!(name, "of" | "ofEntries" | "copyOf"),
        _ => false,
    }
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_writers_of_a_logger_from_its_readers() {
        let owner = "java.util.logging.Logger";
        let call =
            |name: &str| state_behind(&MemberName { owner: owner.into(), name: name.into(), descriptor: "".into() });
        assert_eq!(call("setLevel"), Some(("the JDK's loggers", true)));
        assert_eq!(call("getLevel"), Some(("the JDK's loggers", false)));
        assert_eq!(call("info"), None);
    }

    #[test]
    fn only_a_package_is_listed_by_its_start() {
        assert!(is_known_immutable("java.time.Instant"));
        assert!(!is_known_immutable("java.lang.StringBuilder"));
    }
}
