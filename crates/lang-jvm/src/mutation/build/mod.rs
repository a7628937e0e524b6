//! Has Maven or Gradle build the private copy once, and keeps what it says of its compiles and test launches.

mod caches;
pub mod command;
mod compile;
mod gradle;
mod launch;
mod surefire;
mod test_classes;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sievert_model::event::{Event, Events};
use sievert_model::failure::Failure;
use sievert_model::test::{Invocation, Oracle, Rules, Test};
use sievert_project::systems::tool::DescribingTool;
use sievert_project::workspace::Workspace;
use sievert_sys::files;

use self::command::HookedCommand;
pub use self::compile::JavaCompile;
pub use self::launch::{Framework, TestLaunch};
use crate::jars::Jars;
use crate::lines;

pub static TOOL: DescribingTool = DescribingTool { detect: command::detect, build };

/// Beside the copy's tree: the [`Description`].
const DESCRIPTION: &str = "jvm-build.json";

/// Paths are those of the copy at its home.
#[derive(Default, Serialize, Deserialize)]
pub struct Description {
    pub compiles: Vec<JavaCompile>,
    /// In the order of the build. Their classes, one launch after another, are the project's tests.
    pub launches: Vec<TestLaunch>,
}

impl Description {
    pub fn of(workspace: &Workspace) -> Result<Self> {
        let file = workspace.kept("plain").join(DESCRIPTION);
        Ok(serde_json::from_slice(&fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?)?)
    }

    /// The names of the test classes, by the number of the test.
    pub fn test_classes(&self) -> Vec<&str> {
        self.launches.iter().flat_map(|launch| &launch.classes).map(String::as_str).collect()
    }

    /// The number of the test that is the first class of the launch at this position.
    pub fn first_test_of(&self, launch: usize) -> usize {
        self.launches[..launch].iter().map(|launch| launch.classes.len()).sum()
    }
}

pub fn obtain_jars(events: Events) -> Result<Jars> {
    Jars::obtain(|_| events(Event::Stage("Building Sievert's Java side, once for this version".into())))
}

fn build(workspace: &Workspace, events: Events) -> Result<Vec<Test>> {
    let command = HookedCommand::new(workspace, &obtain_jars(events)?);
    events(Event::Stage(format!("Building a private copy ({})", workspace.build_name())));
    fs::create_dir_all(&command.orders)?;
    workspace.builder()?.require(&command.to_describe(), "build", "does not build")?;
    let description = read_descriptions(workspace, &command.orders, events)?;
    // The hook's files hold the whole environment, which may have secrets.
    files::remove(&command.orders)?;
    fs::write(workspace.home().join(DESCRIPTION), serde_json::to_vec(&description)?)?;

    if description.test_classes().is_empty() {
        return Err(Failure::usage("found no tests")
            .detail(format!("`{}` runs no test class of JUnit or TestNG", workspace.tool_command()))
            .help("give the command that runs them, as in --test 'mvn -Pfast verify'")
            .into());
    }
    let invocation = Invocation::shell(workspace.tool_command(), workspace.tree());
    let test = |class: &str| Test::new(class, invocation.clone(), Oracle::Suite(Rules::default()));
    Ok(description.test_classes().into_iter().map(test).collect())
}

fn read_descriptions(workspace: &Workspace, folder: &Path, events: Events) -> Result<Description> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let files: BTreeSet<PathBuf> = entries.collect::<Result<_>>()?;
    let mut description = Description::default();
    for file in files.iter().filter(|file| file.is_file()) {
        let said = HookLines::read(file)?;
        match file.extension().unwrap_or_default().to_str() {
            Some("compile") => description.compiles.push(JavaCompile::read(&said, file)?),
            Some("launch") if said.has("fork") => description.launches.push(surefire::read(&said, workspace)?),
            Some("launch") => description.launches.push(gradle::read(&said, workspace)?),
            _ => {
                return Err(Failure::usage(format!("cannot follow {}", said.one("suite")?))
                    .detail(said.one("cause")?)
                    .help("Sievert knows maven-compiler-plugin 3, and Surefire and Failsafe from 2.12 to 3")
                    .into());
            }
        }
    }
    for launch in &description.launches {
        if let Some(reason) = &launch.unsupported {
            events(Event::Warning(format!(
                "Sievert cannot run the tests of {} itself, since {reason}\n  \
                 so each mutant that other tests do not kill is built alone, which is much slower",
                launch.name
            )));
        }
    }
    Ok(description)
}

/// What a hook has written of one compile or launch: lines of a key and its values.
struct HookLines(Vec<Vec<String>>);

impl HookLines {
    fn read(file: &Path) -> Result<Self> {
        let text = fs::read_to_string(file)?;
        Ok(Self(text.lines().map(|line| lines::fields(line).into_iter().map(String::from).collect()).collect()))
    }

    fn rows<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a [String]> {
        self.0.iter().filter(move |line| line[0] == key).map(|line| &line[1..])
    }

    fn all(&self, key: &str) -> Vec<String> {
        self.rows(key).filter_map(|values| values.first().cloned()).collect()
    }

    fn has(&self, key: &str) -> bool {
        self.rows(key).next().is_some()
    }

    fn one(&self, key: &str) -> Result<String> {
        self.all(key).pop().with_context(|| format!("the build's hook has not said its `{key}`"))
    }
}
