//! The settings of selection: the `[test]` table of `sievert.toml`, and the flags of the same names.

use std::path::PathBuf;

use anyhow::Result;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::jvm::jars::Jars;
use crate::model::failure::Failure;

/// Variables that differ from one shell or run to the next. They still count for a test that asks for them by name.
const VOLATILE_VARIABLES: &[&str] = &[
    "_",
    "OLDPWD",
    "PWD",
    "SHLVL",
    "SIEVERT_*",
    "MAVEN_CMD_LINE_ARGS",
    "JAVA_MAIN_CLASS_*",
    "SSH_*",
    "TERM_SESSION_ID",
    "TMUX*",
    "WINDOWID",
    "COLUMNS",
    "LINES",
    "XDG_SESSION_ID",
];

/// Assertion libraries keep their defaults in static fields, which would link every test to all before it.
const STATELESS_CLASSES: &[&str] = &["org.assertj.*", "org.hamcrest.*", "com.google.common.truth.*", "kotlin.test.*"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Granularity {
    /// A test depends on the whole of each class that it used
    #[default]
    Class,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Options {
    /// Run every test, and record it
    #[arg(long)]
    pub all: bool,
    /// What counts as a change [default: class]
    #[arg(long, value_name = "UNIT")]
    pub granularity: Option<Granularity>,
    /// Record only failures; the selected tests stay selected until a run collects
    #[arg(long)]
    pub no_collect: bool,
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
    /// Trust that the static fields of the classes that match carry nothing between tests
    #[arg(long, value_name = "GLOB")]
    pub ignore_state: Vec<String>,
}

impl Options {
    /// Flags turn switches on and add to lists.
    pub fn with_flags(self, flags: Self) -> Self {
        Self {
            all: self.all || flags.all,
            granularity: flags.granularity.or(self.granularity),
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

    pub fn patterns(&self) -> Result<Patterns> {
        Ok(Patterns {
            always_run: compile("always-run", &self.always_run, &[])?,
            run_all_on: compile("run-all-on", &self.run_all_on, &[])?,
            ignore_files: compile("ignore-files", &self.ignore_files, &[])?,
            ignore_env: compile("ignore-env", &self.ignore_env, &[])?,
            volatile_env: compile("ignore-env", &self.ignore_env, VOLATILE_VARIABLES)?,
            ignore_state: compile("ignore-state", &self.ignore_state, STATELESS_CLASSES)?,
        })
    }
}

pub struct Patterns {
    pub always_run: GlobSet,
    pub run_all_on: GlobSet,
    pub ignore_files: GlobSet,
    pub ignore_env: GlobSet,
    pub volatile_env: GlobSet,
    pub ignore_state: GlobSet,
}

fn compile(setting: &str, globs: &[String], built_in: &[&str]) -> Result<GlobSet> {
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

/// All that an analysis needs besides its launch. A wrapped command's hooks get it from the wrapping Sievert.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub root: PathBuf,
    pub store_dir: PathBuf,
    pub options: Options,
    pub ekstazi: super::ekstazi::Rules,
    pub jars: Option<Jars>,
    /// Only say what would run.
    pub dry: bool,
}
