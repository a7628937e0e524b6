//! The libraries that get no probes, although not every test uses them.
//!
//! Each counts as if it were one class: its jars and the configuration that it reads are its *initialiser*, on which a
//! test relies if its code names any class of the library. `Origins.java` has the same lists.

pub struct Library {
    /// It takes the place of a class's name.
    pub name: &'static str,
    /// How the agent labels its calls.
    label: &'static str,
    packages: &'static [&'static str],
    /// The classes of the JDK that may pass their work on to it.
    bridged: &'static [&'static str],
    /// A test framework may use it too, so if it is loaded outside every test, it counts for them all.
    pub may_serve_framework: bool,
}

static LIBRARIES: [Library; 2] = [
    Library {
        name: "the logging library",
        label: "logging",
        packages: &[
            "org.slf4j.",
            "ch.qos.logback.",
            "org.apache.logging.",
            "org.apache.log4j.",
            "org.apache.commons.logging.",
        ],
        bridged: &["java.util.logging.", "java.lang.System$Logger"],
        may_serve_framework: true,
    },
    Library {
        name: "the mocking library",
        label: "mocking",
        packages: &["org.mockito.", "net.bytebuddy."],
        bridged: &[],
        may_serve_framework: false,
    },
];

pub fn labelled(label: &str) -> Option<&'static Library> {
    LIBRARIES.iter().find(|library| library.label == label)
}

pub fn is_name(name: &str) -> bool {
    LIBRARIES.iter().any(|library| library.name == name)
}

/// The library that a use of this class may reach.
pub fn behind(class: &str) -> Option<&'static Library> {
    LIBRARIES.iter().find(|library| library.packages.iter().chain(library.bridged).any(|it| class.starts_with(it)))
}
