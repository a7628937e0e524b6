//! How the build starts a JVM for its tests, in the form in which Sievert repeats that.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sievert_project::workspace::Workspace;

use super::command::ORDERS_VARIABLE;

#[derive(Default, Serialize, Deserialize)]
pub struct TestLaunch {
    /// For messages.
    pub name: String,
    pub java: PathBuf,
    pub folder: PathBuf,
    /// Those of the JVM, without the class path.
    pub options: Vec<String>,
    pub class_path: Vec<PathBuf>,
    /// The system properties that are set once the JVM runs.
    pub properties: BTreeMap<String, String>,
    /// The variables that the build gives other values than Sievert has.
    pub variables: BTreeMap<String, String>,
    pub framework: Framework,
    /// By the harness's name for a filter: the tags, categories, groups or engines in it.
    pub filters: BTreeMap<String, Vec<String>>,
    /// The configuration of the JUnit Platform.
    pub parameters: BTreeMap<String, String>,
    /// Whether each class gets a JVM of its own.
    pub is_isolated: bool,
    /// In the order in which they run.
    pub classes: Vec<String>,
    /// Why only the build itself can run these tests. It ends a sentence that starts with "since".
    pub unsupported: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Framework {
    #[default]
    Junit4,
    Platform,
    TestNg,
}

/// The names of the harness's filters.
pub const FILTERS: [&str; 4] = ["groups", "excluded-groups", "engines", "excluded-engines"];

/// Sievert, the shell or a tool's script sets these for its own ends.
const PASSING_VARIABLES: [&str; 12] = [
    ORDERS_VARIABLE,
    "_",
    "SHLVL",
    "PWD",
    "OLDPWD",
    "TMPDIR",
    "PATH",
    "MAVEN_OPTS",
    "MAVEN_CMD_LINE_ARGS",
    "GRADLE_OPTS",
    "JAVA_TOOL_OPTIONS",
    "APP_HOME",
];

impl TestLaunch {
    /// A launch that the hook knows as `suite`, of the module in that folder.
    pub(super) fn named(module: &Path, suite: &str, workspace: &Workspace) -> Self {
        let name = match module.strip_prefix(workspace.tree()) {
            Ok(folder) if !folder.as_os_str().is_empty() => format!("`{suite}` in {}", folder.display()),
            _ => format!("`{suite}`"),
        };
        Self { name, ..Self::default() }
    }

    pub(super) fn add_variable(&mut self, name: &str, value: &str) {
        if !PASSING_VARIABLES.contains(&name) && env::var_os(name).is_none_or(|own| own != value) {
            self.variables.insert(name.into(), value.into());
        }
    }

    /// The folders and jars of the module path, and of the patches to modules.
    pub fn module_path(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        let joined = self.options.windows(2).map(|pair| (pair[0].as_str(), pair[1].as_str()));
        for (name, value) in joined.chain(self.options.iter().filter_map(|option| option.split_once('='))) {
            match name {
                "-p" | "--module-path" => paths.extend(env::split_paths(value)),
                "--patch-module" => {
                    paths.extend(value.split_once('=').into_iter().flat_map(|(_, it)| env::split_paths(it)))
                }
                _ => {}
            }
        }
        paths
    }

    /// Every folder and jar from which it loads classes.
    pub fn all_paths(&self) -> Vec<PathBuf> {
        [self.module_path(), self.class_path.clone()].concat()
    }
}

impl Framework {
    /// As the harness knows it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Junit4 => "junit4",
            Self::Platform => "platform",
            Self::TestNg => "testng",
        }
    }
}
