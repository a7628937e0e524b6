//! Reads a launch from what Surefire has told the JVM that it forked: a command line, and two files of properties.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sievert_model::failure::Failure;
use sievert_project::workspace::Workspace;

use super::launch::FILTERS;
use super::{Framework, HookLines, TestLaunch, test_classes};
use crate::option_files;

const BOOTER: &str = "org.apache.maven.surefire.booter.ForkedBooter";
/// Surefire's names for [`FILTERS`].
const FILTER_KEYS: [&str; 4] = ["groups", "excludegroups", "includejunit5engines", "excludejunit5engines"];

type Properties = HashMap<String, String>;

pub fn read(said: &HookLines, workspace: &Workspace) -> Result<TestLaunch> {
    let mut launch = TestLaunch::named(said.one("module")?.as_ref(), &said.one("suite")?, workspace);
    if let Ok(trouble) = said.one("trouble") {
        let failure = Failure::baseline(format!("the tests of {} do not start before any mutation", launch.name));
        return Err(failure.detail(trouble).help("make the project's own test command pass").into());
    }
    let fork = PathBuf::from(said.one("fork")?);
    launch.folder = said.one("dir")?.into();
    launch.is_isolated = said.has("isolated");
    for variable in words_in(&fork.join("environ"))? {
        if let Some((name, value)) = variable.split_once('=') {
            launch.add_variable(name, value);
        }
    }

    let mut orders = Properties::new();
    for argument in read_command_line(&mut launch, &fork)? {
        let file = in_fork(&fork, &argument);
        if file.is_file() {
            let properties = java_properties::read(fs::File::open(file)?)?;
            if properties.contains_key("providerConfiguration") {
                orders = properties;
            } else {
                launch.properties.extend(properties);
            }
        }
    }
    follow_orders(&mut launch, &orders)?;
    if said.has("test") {
        launch.classes = said.all("test");
    }
    test_classes::keep_only_tests(&mut launch);
    Ok(launch)
}

/// The witness has copied each of Surefire's files into the folder `fork`.
fn in_fork(fork: &Path, path: &str) -> PathBuf {
    fork.join(Path::new(path).file_name().unwrap_or_default())
}

fn words_in(file: &Path) -> Result<Vec<String>> {
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect())
}

/// Takes the JVM and its options. Returns the arguments of Surefire's own program.
fn read_command_line(launch: &mut TestLaunch, fork: &Path) -> Result<Vec<String>> {
    let mut words = words_in(&fork.join("cmdline"))?;
    for word in words.iter_mut().filter(|word| word.starts_with('@') && in_fork(fork, word).is_file()) {
        *word = format!("@{}", in_fork(fork, word).display());
    }
    let mut words = option_files::expand_argument_files(words, &launch.folder)?.into_iter();
    launch.java = words.next().context("the command line is empty")?.into();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-jar" | BOOTER => break,
            "-cp" | "-classpath" | "--class-path" => {
                launch.class_path.extend(std::env::split_paths(&words.next().unwrap_or_default()))
            }
            agent if agent.starts_with("-javaagent:") && agent.ends_with(&*fork.to_string_lossy()) => {}
            _ => launch.options.push(word),
        }
    }
    Ok(words.filter(|word| !word.ends_with(".jar")).collect())
}

fn follow_orders(launch: &mut TestLaunch, orders: &Properties) -> Result<()> {
    let get = |key: &str| orders.get(key).map_or("", String::as_str);
    let numbered =
        |key: &str| (0..).map_while(|index| orders.get(&format!("{key}{index}")).cloned()).collect::<Vec<_>>();

    if launch.class_path.is_empty() {
        let paths = [numbered("classPathUrl."), numbered("surefireClassPathUrl.")].concat();
        launch.class_path = paths.into_iter().map(PathBuf::from).collect();
    }
    if get("enableAssertions") == "true" {
        launch.options.insert(0, "-ea".into());
    }
    launch.classes = numbered("tc.");
    match get("runOrder") {
        "alphabetical" => launch.classes.sort(),
        "reversealphabetical" => launch.classes.sort_by(|a, b| b.cmp(a)),
        _ => {}
    }
    for (name, key) in FILTERS.into_iter().zip(FILTER_KEYS) {
        let values = get(key).split(',').map(str::trim).filter(|value| !value.is_empty());
        launch.filters.insert(name.into(), values.map(String::from).collect());
    }
    launch.parameters.extend(java_properties::read(get("configurationParameters").as_bytes())?);

    let provider = get("providerConfiguration");
    launch.framework = match provider.rsplit('.').next() {
        Some("JUnitPlatformProvider") => Framework::Platform,
        Some("TestNGProvider") => Framework::TestNg,
        Some("JUnit4Provider" | "JUnitCoreProvider") => Framework::Junit4,
        _ => {
            launch.unsupported = Some(format!("it does not know the provider `{provider}`"));
            return Ok(());
        }
    };
    let is_name = |group: &String| group.chars().all(|letter| letter.is_alphanumeric() || "._$-".contains(letter));
    let has_expression = launch.framework != Framework::Platform && !launch.filters.values().flatten().all(is_name);
    let obstacles = [
        (get("requestedTest").contains('#'), "only some methods of a class are chosen"),
        (!get("testSuiteXmlFiles0").is_empty(), "they are chosen by suite files of TestNG"),
        (launch.framework == Framework::TestNg && !get("listener").is_empty(), "they have listeners of TestNG"),
        (has_expression, "their groups are chosen by an expression"),
    ];
    launch.unsupported = obstacles.iter().find(|(applies, _)| *applies).map(|(_, reason)| reason.to_string());
    Ok(())
}
