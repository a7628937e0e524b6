//! The command that builds and tests a Maven or Gradle project, and the same with Sievert's hook in it.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use sievert_model::options::Isolation;
use sievert_model::test::Invocation;
use sievert_project::systems::Project;
use sievert_project::systems::tool::ToolPlan;
use sievert_project::workspace::Workspace;
use sievert_sys::sandbox;

use super::{TOOL, caches};
use crate::jars::Jars;
use crate::tools::{self, Tool};

/// A call of Maven or Gradle in a line for the shell. Its groups are all up to the program, its name, and what follows.
static CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"((?:^|[\s;&|(])(?:[^\s;&|(=]*/)?)(mvnw?|gradlew?)($|\s)").expect("a fixed pattern"));

/// Names the folder through which the hook gets its orders.
pub const ORDERS_VARIABLE: &str = "SIEVERT_MUTATION";
/// A build's JVM ends before the optimising compiler pays off.
const QUICK_JVM: &str = "-XX:TieredStopAtLevel=1";

/// By the file that marks a module: the folders into which it is built.
const OUTPUTS: [(&str, &[&str]); 5] = [
    ("pom.xml", &["target"]),
    ("build.gradle", &["build", ".gradle"]),
    ("build.gradle.kts", &["build", ".gradle", ".kotlin"]),
    ("settings.gradle", &["build", ".gradle"]),
    ("settings.gradle.kts", &["build", ".gradle", ".kotlin"]),
];

pub(super) fn detect(project: &Project) -> Option<ToolPlan> {
    let command = command_of(project)?;
    let tool = Tool::of(&CALL.captures(&command)?[2])?;
    Some(ToolPlan {
        tool: &TOOL,
        name: if tool == Tool::Maven { "Maven" } else { "Gradle" },
        caches: caches::of(tool, project.root, &command),
        outputs: outputs(project),
        command,
    })
}

/// The user's own commands one after another, or else the project's usual one.
fn command_of(project: &Project) -> Option<String> {
    let subject = project.subject;
    if subject.program.is_some() || subject.build_dir.is_some() || !subject.test.iter().all(|test| CALL.is_match(test))
    {
        return None;
    }
    let mut commands = subject.test.clone();
    if commands.is_empty() {
        commands.push(tools::default_command(project.root)?.join(" "));
    }
    if let Some(build) = &subject.build {
        commands.insert(0, build.clone());
    }
    Some(commands.join(" && "))
}

fn outputs(project: &Project) -> Vec<PathBuf> {
    let mut outputs = Vec::new();
    for path in &project.snapshot.entries {
        for (_, folders) in OUTPUTS.iter().filter(|(marker, _)| path.ends_with(marker)) {
            outputs.extend(folders.iter().map(|folder| path.with_file_name(folder)));
        }
        // A module of Gradle needs no file of its own.
        if path.ends_with("build/classes/java") {
            outputs.extend(path.ancestors().nth(2).map(Path::to_owned));
        }
    }
    // A folder of that name may also be a module, or hold the build's scripts.
    let is_module = |folder: &PathBuf| OUTPUTS.iter().any(|(marker, _)| project.snapshot.has(folder.join(marker)));
    outputs.retain(|folder| !is_module(folder) && !project.snapshot.has(folder.join("src")));
    outputs
}

pub struct HookedCommand<'a> {
    workspace: &'a Workspace,
    jars: Jars,
    pub orders: PathBuf,
}

impl<'a> HookedCommand<'a> {
    pub fn new(workspace: &'a Workspace, jars: &Jars) -> Self {
        Self { workspace, jars: jars.clone(), orders: workspace.home().join("jvm-orders") }
    }

    /// It may download what it needs, and runs no test.
    pub(super) fn to_describe(&self) -> Invocation {
        self.with_flags(&[])
    }

    /// The file `left-out` must be among the `orders`.
    pub fn to_judge(&self) -> Invocation {
        self.with_flags(&["--offline"])
    }

    fn with_flags(&self, flags: &[&str]) -> Invocation {
        let hook = |call: &Captures| {
            let mut words = self.hook_for(&call[2]);
            words.extend(flags.iter().map(|flag| flag.to_string()));
            let words = shlex::try_join(words.iter().map(String::as_str)).expect("a path holds no NUL");
            format!("{}{} {words}{}", &call[1], &call[2], &call[3])
        };
        let line = CALL.replace_all(self.workspace.tool_command(), hook);
        let mut invocation = Invocation::new(["/bin/sh", "-c", &line], self.workspace.tree());
        invocation.env = environment(self.workspace);
        invocation.env.push((ORDERS_VARIABLE.into(), Some(self.orders.display().to_string())));
        for variable in ["MAVEN_OPTS", "GRADLE_OPTS"] {
            let options = format!("{QUICK_JVM} {}", env::var(variable).unwrap_or_default());
            invocation.env.push((variable.into(), Some(options)));
        }
        invocation
    }

    fn hook_for(&self, program: &str) -> Vec<String> {
        if Tool::of(program) == Some(Tool::Maven) {
            return Tool::Maven.hooked(&["--batch-mode".to_owned()], &self.jars);
        }
        // A daemon would outlive the sandbox, and a cache would hide a compile or keep a mutant.
        let flags = ["--no-daemon", "--no-build-cache", "-Dorg.gradle.configuration-cache=false", "--init-script"];
        let mut words = Vec::from(flags.map(String::from));
        words.push(self.jars.mutation_script().display().to_string());
        words
    }
}

/// What every JVM in the sandbox needs. It does not heed `TMPDIR`, and without namespaces it cannot write `/tmp`.
pub fn environment(workspace: &Workspace) -> Vec<(String, Option<String>)> {
    if workspace.isolation() == Isolation::Namespaces {
        return Vec::new();
    }
    let temporary = sandbox::scratch_of(workspace.home()).join("tmp");
    let own = env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
    vec![("JAVA_TOOL_OPTIONS".into(), Some(format!("\"-Djava.io.tmpdir={}\" {own}", temporary.display())))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_the_whole_name_of_a_tool_at_the_end_of_a_path() {
        let tool = |line: &str| CALL.captures(line).map(|call| call[2].to_owned());
        assert_eq!(tool("cd app && /opt/bin/mvn test").unwrap(), "mvn");
        assert_eq!(tool("X=1 ./gradlew").unwrap(), "gradlew");
        assert_eq!(tool("./run-mvn test"), None);
        assert_eq!(tool("make HOME=/opt/gradle check"), None);
    }
}
