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

struct BuildTool {
    /// A project that it builds has one of these.
    files: &'static [&'static str],
    /// The script that a project may bring, to be run in place of the program.
    wrapper: &'static str,
    program: &'static str,
}

const BUILD_TOOLS: [BuildTool; 3] = [
    BuildTool { files: &["pom.xml"], wrapper: "./mvnw", program: "mvn" },
    BuildTool {
        files: &["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"],
        wrapper: "./gradlew",
        program: "gradle",
    },
    BuildTool { files: &["build.xml"], wrapper: "./antw", program: "ant" },
];

/// The command that runs the tests of the project in `root`.
pub fn default_command(root: &Path) -> Option<Vec<String>> {
    let has = |file: &str| root.join(file).is_file();
    let tool = BUILD_TOOLS.iter().find(|tool| tool.files.iter().any(|file| has(file)))?;
    let program = if has(tool.wrapper) { tool.wrapper } else { tool.program };
    Some(vec![program.into(), "test".into()])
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
                // Maven takes only the last such option, so the user's own is joined with the hook.
                let plugin = text(jars.jar("maven-plugin"));
                match arguments.extract_if(.., |argument| argument.starts_with(EXTENSIONS)).last() {
                    Some(users_own) => vec![format!("{users_own}:{plugin}")],
                    None => vec![format!("{EXTENSIONS}{plugin}")],
                }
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
