//! The build tools and launchers that Sievert can wrap, and how each is made to call its hook.

pub mod java;

use std::path::Path;

use super::jars::Jars;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Maven,
    Gradle,
    Ant,
    Java,
}

/// Build files, the wrapper that a project may bring, and the tool otherwise.
const BUILDS: &[(&[&str], &str, &str)] = &[
    (&["pom.xml"], "./mvnw", "mvn"),
    (&["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"], "./gradlew", "gradle"),
    (&["build.xml"], "./antw", "ant"),
];

/// The command that runs the tests of the project in `root`.
pub fn default_command(root: &Path) -> Option<Vec<String>> {
    let (_, wrapper, tool) = BUILDS.iter().find(|(files, ..)| files.iter().any(|file| root.join(file).is_file()))?;
    let program = if root.join(wrapper).is_file() { wrapper } else { tool };
    Some(vec![program.to_string(), "test".into()])
}

impl Tool {
    pub fn of(program: &str) -> Option<Self> {
        match Path::new(program).file_name()?.to_str()? {
            "mvn" | "mvnw" => Some(Self::Maven),
            "gradle" | "gradlew" => Some(Self::Gradle),
            "ant" | "antw" => Some(Self::Ant),
            "java" => Some(Self::Java),
            _ => None,
        }
    }

    /// The arguments of a build tool, with those that load Sievert's hook.
    pub fn hooked(self, arguments: &[String], jars: &Jars) -> Vec<String> {
        let text = |path: std::path::PathBuf| path.to_string_lossy().into_owned();
        let mut arguments = arguments.to_vec();
        let hook = match self {
            Self::Maven => {
                const EXTENSIONS: &str = "-Dmaven.ext.class.path=";
                let own = arguments.extract_if(.., |argument| argument.starts_with(EXTENSIONS)).last();
                let own = own.map_or(EXTENSIONS.to_owned(), |option| option + ":");
                vec![own + &text(jars.jar("maven-plugin"))]
            }
            Self::Gradle => vec!["--init-script".into(), text(jars.init_script())],
            Self::Ant => {
                vec![
                    "-lib".into(),
                    text(jars.jar("ant")),
                    "-listener".into(),
                    "dev.sievert.ant.SelectingListener".into(),
                ]
            }
            Self::Java => Vec::new(),
        };
        [hook, arguments].concat()
    }
}
