//! The settings of selection: the `[test]` table of `sievert.toml`, and the flags of the same names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};
use sievert_model::failure::Failure;
use sievert_model::shard::Shard;
use sievert_model::share::ShareOptions;
use sievert_share::Share;

/// Tests fill these folders for each other. Python looks at a source before it trusts the compiled copy.
const CACHES: [&str; 3] = ["__pycache__", ".pytest_cache", "pytest-cache-files-"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Granularity {
    /// A test depends on the whole of each class that it used
    Class,
    /// A test depends on the methods that it ran, and on the shapes of their classes
    #[default]
    Method,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SelectedUnit {
    /// A test class runs whole, or not at all
    Classes,
    /// Only the affected methods of a test class run, where they can be parted from the others
    #[default]
    Methods,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default, rename_all = "kebab-case")]
pub struct TestOptions {
    /// Run every test, and record it
    #[arg(long)]
    pub all: bool,
    /// What counts as a change for a JVM test [default: method]
    #[arg(long, value_name = "UNIT")]
    pub granularity: Option<Granularity>,
    /// What is skipped on the JVM [default: methods]
    #[arg(long, value_name = "UNIT")]
    pub select: Option<SelectedUnit>,
    /// Run every test, and report what selection would have skipped, saved and missed
    #[arg(long)]
    pub shadow: bool,
    /// Take only part K of N of the tests, counting from 1
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Divide the shards by the times in this file, from `sievert affected --write-plan`
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Record only failures; the selected tests stay selected until a run collects
    #[arg(long)]
    pub no_collect: bool,
    /// Start no test after one has failed; the others stay selected
    #[arg(long)]
    pub fail_fast: bool,
    /// Run JVM tests in the build tool's order, not the likeliest to fail first
    #[arg(long)]
    pub keep_order: bool,
    /// Select JVM tests by the references between class files, with no agent
    #[arg(long = "static")]
    #[serde(rename = "static")]
    pub is_static: bool,
    /// Give each test class a JVM of its own
    #[arg(long)]
    pub isolate: bool,
    /// Count a class as changed when only its line numbers or other debug information did
    #[arg(long)]
    pub line_numbers: bool,
    /// Always run the tests whose names match
    #[arg(long, value_name = "GLOB")]
    pub always_run: Vec<String>,
    /// Run every test when a file that matches changes, appears or goes
    #[arg(long, value_name = "GLOB")]
    pub run_all_on: Vec<String>,
    /// Let no test depend on the files that match
    #[arg(long, value_name = "GLOB")]
    pub ignore_files: Vec<String>,
    /// Let no test depend on the environment variables that match
    #[arg(long, value_name = "GLOB")]
    pub ignore_env: Vec<String>,
    /// Let no JVM test depend on the resources of the class path that match
    #[arg(long, value_name = "GLOB")]
    pub ignore_resources: Vec<String>,
    /// Let no JVM test depend on the system properties that match
    #[arg(long, value_name = "GLOB")]
    pub ignore_properties: Vec<String>,
    /// Trust that the static fields of the classes that match carry nothing between tests
    #[arg(long, value_name = "GLOB")]
    pub ignore_state: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub sharing: ShareOptions,
    /// Make a test of each file that matches: COMMAND, with the file in place of {}
    #[arg(long, value_name = "GLOB", help_heading = COMMANDS)]
    pub each: Vec<String>,
    /// What follows `--`.
    #[arg(skip)]
    pub command: Vec<String>,
    /// Build with this command first
    #[arg(long, value_name = "CMD", help_heading = COMMANDS)]
    pub build: Option<String>,
    /// Take the options of this CMake or Meson build folder
    #[arg(long, value_name = "DIR", help_heading = COMMANDS)]
    pub build_dir: Option<PathBuf>,
    /// A test, which passes with exit status 0; may repeat
    #[arg(long, value_name = "CMD", help_heading = COMMANDS)]
    pub test: Vec<String>,
    #[arg(skip)]
    pub named: BTreeMap<String, NamedTest>,
    /// Let every test depend on the environment variables that match
    #[arg(long, value_name = "GLOB", help_heading = COMMANDS)]
    pub env: Vec<String>,
    /// Fail a test that takes longer, unless it has a limit of its own [default: 1500]
    #[arg(long, value_name = "SECONDS", help_heading = COMMANDS)]
    pub timeout: Option<f64>,
    /// Run a selected test program whole, and skip none of its cases
    #[arg(long, help_heading = COMMANDS)]
    pub whole_programs: bool,
    /// Write the results here as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = COMMANDS)]
    pub junit: Option<PathBuf>,
}

const COMMANDS: &str = "C projects and other commands";

/// A `[test.named.NAME]` table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct NamedTest {
    /// For the shell.
    pub command: String,
    /// Makes it one test for each file that matches.
    pub each: Option<String>,
    pub folder: Option<PathBuf>,
    pub timeout: Option<f64>,
    /// No other test runs beside it.
    #[serde(default)]
    pub serial: bool,
}

impl TestOptions {
    /// Flags turn switches on and add to lists, but the tests that they give replace those of the settings.
    pub fn with_flags(self, flags: Self) -> Self {
        let tests = if flags.gives_tests() || !flags.command.is_empty() { flags.clone() } else { self.clone() };
        Self {
            each: tests.each,
            command: tests.command,
            test: tests.test,
            named: tests.named,
            build: flags.build.or(self.build),
            build_dir: flags.build_dir.or(self.build_dir),
            env: [self.env, flags.env].concat(),
            timeout: flags.timeout.or(self.timeout),
            whole_programs: self.whole_programs || flags.whole_programs,
            fail_fast: self.fail_fast || flags.fail_fast,
            junit: flags.junit.or(self.junit),
            all: self.all || flags.all,
            keep_order: self.keep_order || flags.keep_order,
            is_static: self.is_static || flags.is_static,
            granularity: flags.granularity.or(self.granularity),
            select: flags.select.or(self.select),
            shadow: self.shadow || flags.shadow,
            shard: flags.shard.or(self.shard),
            plan: flags.plan.or(self.plan),
            sharing: self.sharing.with_flags(&flags.sharing),
            ignore_resources: [self.ignore_resources, flags.ignore_resources].concat(),
            ignore_properties: [self.ignore_properties, flags.ignore_properties].concat(),
            no_collect: self.no_collect || flags.no_collect,
            isolate: self.isolate || flags.isolate,
            line_numbers: self.line_numbers || flags.line_numbers,
            always_run: [self.always_run, flags.always_run].concat(),
            run_all_on: [self.run_all_on, flags.run_all_on].concat(),
            ignore_files: [self.ignore_files, flags.ignore_files].concat(),
            ignore_env: [self.ignore_env, flags.ignore_env].concat(),
            ignore_state: [self.ignore_state, flags.ignore_state].concat(),
        }
    }

    /// The same options for a trial on a copy, which is no job of a pipeline and must leave nothing in its share.
    pub fn for_a_trial(self) -> Self {
        Self { shadow: false, shard: None, plan: None, sharing: ShareOptions::default(), ..self }
    }

    /// The options of a run, for asking what would now become of any one test.
    pub fn for_asking_why(self) -> Self {
        Self { all: false, shard: None, plan: None, ..self }
    }

    /// Line numbers belong to a whole class, and so do references.
    pub fn is_by_method(&self) -> bool {
        self.granularity.unwrap_or_default() == Granularity::Method && !self.line_numbers && !self.is_static
    }

    pub fn selects_methods(&self) -> bool {
        self.select.unwrap_or_default() == SelectedUnit::Methods && !self.is_static
    }

    pub fn gives_tests(&self) -> bool {
        !self.each.is_empty() || !self.test.is_empty() || !self.named.is_empty()
    }

    pub fn patterns(&self) -> Result<TestPatterns> {
        // These two are compiled where they are used. A mistake in them should show now all the same.
        compile("env", &self.env, &[])?;
        compile("ignore-state", &self.ignore_state, &[])?;
        Ok(TestPatterns {
            always_run: compile("always-run", &self.always_run, &[])?,
            run_all_on: compile("run-all-on", &self.run_all_on, &[])?,
            ignore_files: compile("ignore-files", &self.ignore_files, &[])?,
            ignore_env: compile("ignore-env", &self.ignore_env, &[])?,
            ignore_resources: compile("ignore-resources", &self.ignore_resources, &[])?,
            ignore_properties: compile("ignore-properties", &self.ignore_properties, &[])?,
        })
    }
}

pub struct TestPatterns {
    pub always_run: GlobSet,
    pub run_all_on: GlobSet,
    pub ignore_files: GlobSet,
    pub ignore_env: GlobSet,
    pub ignore_resources: GlobSet,
    pub ignore_properties: GlobSet,
}

impl TestPatterns {
    /// `name` is relative to the root if it lies under it.
    pub fn ignores_file(&self, name: &Path) -> bool {
        let is_cache = |part: &[u8]| CACHES.iter().any(|cache| part.starts_with(cache.as_bytes()));
        name.as_os_str().as_encoded_bytes().split(|byte| *byte == b'/').any(is_cache)
            || !self.ignore_files.is_empty() && self.ignore_files.is_match(name)
    }
}

pub fn compile(setting: &str, globs: &[String], built_in: &[&str]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for glob in globs.iter().map(String::as_str).chain(built_in.iter().copied()) {
        // As in .gitignore, a folder stands for all that is in it.
        let path = glob.trim_start_matches("./").trim_end_matches('/');
        for pattern in [path, &format!("{path}/**")] {
            set.add(GlobBuilder::new(pattern).build().map_err(|error| {
                Failure::usage(format!("`{glob}` of {setting} is not a glob: {}", error.kind()))
                    .help("use * for any text, and [[] for a bracket")
            })?);
        }
    }
    Ok(set.build()?)
}

/// A time limit that the user has given in seconds, if any.
pub(crate) fn timeout(seconds: Option<f64>) -> Result<Option<Duration>, Failure> {
    let Some(seconds) = seconds else { return Ok(None) };
    match Duration::try_from_secs_f64(seconds) {
        Ok(limit) if !limit.is_zero() => Ok(Some(limit)),
        _ => Err(Failure::usage(format!("a timeout cannot be {seconds}")).help("give a number of seconds above 0")),
    }
}

/// The project, its store and its settings: what every step of selection needs, whichever runner it has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SelectionSetup {
    pub root: PathBuf,
    pub store_dir: PathBuf,
    pub options: TestOptions,
    /// Only say what would run.
    pub dry: bool,
    /// The folder of a wrapping Sievert that reads the share on behalf of this process.
    #[serde(skip)]
    pub relay: Option<PathBuf>,
}

impl SelectionSetup {
    pub fn new(root: PathBuf, store_dir: PathBuf, options: TestOptions) -> Self {
        Self { root, store_dir, options, dry: false, relay: None }
    }

    /// `None` if the settings name no share.
    pub fn share(&self) -> Result<Option<Share>, Failure> {
        let share = Share::open(&self.options.sharing, &self.root)?;
        Ok(match &self.relay {
            Some(folder) => share.map(|share| share.through_relay(folder)),
            None => share,
        })
    }
}
