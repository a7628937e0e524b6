//! The settings of mutation testing. Each is a flag, and a key of the same name under `[mutate]` in `sievert.toml`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::failure::Failure;
use crate::merge_by_fields;
use crate::shard::Shard;
use crate::share::ShareOptions;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
pub struct Options {
    #[command(flatten)]
    #[serde(flatten)]
    pub subject: Subject,
    #[command(flatten)]
    #[serde(flatten)]
    pub recipe: Recipe,
    #[command(flatten)]
    #[serde(flatten)]
    pub execution: Execution,
    #[command(flatten)]
    #[serde(flatten)]
    pub spread: Spread,
    #[command(flatten)]
    #[serde(flatten)]
    pub sharing: ShareOptions,
}
merge_by_fields!(Options: subject, recipe, execution, spread, sharing);

/// What is built and how it is tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Project")]
pub struct Subject {
    /// Files or folders to mutate [default: all that is compiled, except test, vendored and generated code]
    #[arg(value_name = "SOURCE")]
    pub sources: Vec<String>,
    /// Leave out the sources that match
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Run this once in the private copy, before the build
    #[arg(long, value_name = "CMD")]
    pub configure: Option<String>,
    /// Build the private copy with this command
    #[arg(long, value_name = "CMD")]
    pub build: Option<String>,
    /// Take the options of this CMake or Meson build folder
    #[arg(long, value_name = "DIR")]
    pub build_dir: Option<PathBuf>,
    /// A test, which passes with exit status 0; may repeat
    #[arg(long, value_name = "CMD")]
    pub test: Vec<String>,
    /// Leave out a test, by name or glob
    #[arg(long, value_name = "NAME")]
    pub skip_test: Vec<String>,
    /// The program that cases run, such as ./prog
    #[arg(long, value_name = "PATH")]
    pub program: Option<String>,
    /// A file with one case a line: arguments, then optionally `< FILE`
    #[arg(long, value_name = "FILE")]
    pub cases: Option<PathBuf>,
    /// A path outside the copy that builds and tests may write
    #[arg(long, value_name = "PATH")]
    pub writable: Vec<PathBuf>,
    /// Files that the private copy does not need, and whose changes do not matter
    #[arg(long, value_name = "GLOB")]
    pub ignore: Vec<String>,
    /// Environment variables on which no verdict depends
    #[arg(long, value_name = "GLOB")]
    pub ignore_env: Vec<String>,
    /// A language pack, or more operators for a built-in one; may repeat
    #[arg(long, value_name = "FILE")]
    pub pack: Vec<PathBuf>,
    /// Let tests use the machine's network instead of a private loopback
    #[arg(long)]
    pub share_network: bool,
}
merge_by_fields!(
    Subject: sources, exclude, configure, build, build_dir, test, skip_test, program, cases, writable, ignore,
    ignore_env, pack, share_network
);

/// Which mutants are made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Mutants")]
pub struct Recipe {
    /// Names (ORRN), patterns (OxxN), classes or sets, each with an optional percentage (ORRN=30) [default: default]
    #[arg(long, value_name = "LIST")]
    pub operators: Vec<String>,
    /// Mutate only this function; may repeat
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub function: Vec<String>,
    /// Leave out the functions that match; may repeat
    #[arg(long, value_name = "GLOB")]
    pub exclude_function: Vec<String>,
    /// Also mutate the definitions of macros; each such mutant is built alone
    #[arg(long)]
    pub macros: bool,
    /// Keep this share of the mutants; a larger sample contains a smaller one
    #[arg(long, value_name = "N")]
    pub percent: Option<f64>,
    /// Keep at most this many of an operator's mutants at one place
    #[arg(long, value_name = "N")]
    pub max_per_site: Option<usize>,
    /// Apply interface operators only to these calls; either name may be `*`
    #[arg(long, value_name = "CALLER:CALLEE", value_delimiter = ',')]
    pub connection: Vec<String>,
    /// Only mutants on lines changed since this git revision
    #[arg(long, value_name = "REV", conflicts_with = "in_diff")]
    pub since: Option<String>,
    /// Only mutants on the lines that this unified diff adds or changes
    #[arg(long, value_name = "FILE")]
    pub in_diff: Option<PathBuf>,
    /// Draw another sample [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}
merge_by_fields!(
    Recipe: operators, function, exclude_function, macros, percent, max_per_site, connection, since, in_diff, seed
);

/// How mutants are run and judged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Running")]
pub struct Execution {
    /// Run every mutant on every test, instead of stopping at the first kill
    #[arg(long)]
    pub research: bool,
    /// `rebuild` builds each mutant alone: slow, and the definition of a verdict [default: auto]
    #[arg(long, value_name = "ENGINE")]
    pub engine: Option<EngineChoice>,
    /// A run that takes this many times the original's steps or time is a timeout [default: 10]
    #[arg(long, value_name = "N")]
    pub timeout_factor: Option<f64>,
    /// In a case, do not compare the exit status of a program that ends normally, as Proteum does not
    #[arg(long)]
    pub ignore_status: bool,
    /// A test whose output matches has failed, whatever its exit status
    #[arg(long, value_name = "REGEX")]
    pub fail_on_output: Option<String>,
    /// Start no mutant after this long, such as 90s or 10m; the most telling run first, and the rest stay pending
    #[arg(long, value_name = "TIME")]
    pub budget: Option<Budget>,
    /// How runs are contained [default: namespaces, where the kernel allows them]
    #[arg(long, value_name = "KIND")]
    pub isolation: Option<Isolation>,
    /// Switch off speed-ups of the default engine, to measure them
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub without: Vec<Technique>,
    /// Exit with status 1 if the score is under this percentage
    #[arg(long, value_name = "N")]
    pub min_score: Option<f64>,
    /// Exit with status 1 if more mutants than this survive or are uncovered
    #[arg(long, value_name = "N")]
    pub max_survivors: Option<usize>,
}
merge_by_fields!(
    Execution: research, engine, timeout_factor, ignore_status, fail_on_output, budget, isolation, without, min_score,
    max_survivors
);

/// How a run is spread over machines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Several machines")]
pub struct Spread {
    /// Run only part K of N, counting from 1
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Write the part's results here, for `sievert merge`
    #[arg(long, value_name = "FILE")]
    pub export: Option<PathBuf>,
    /// Run N parts as a Slurm job array, and merge them
    #[arg(long, value_name = "N")]
    pub slurm: Option<NonZeroU32>,
    /// A flag for sbatch, as in --sbatch=--time=30; may repeat
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    pub sbatch: Vec<String>,
}
merge_by_fields!(Spread: shard, export, slurm, sbatch);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum EngineChoice {
    #[default]
    Auto,
    Rebuild,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    /// Mount, process and network namespaces, with an overlay per worker
    Namespaces,
    /// A copy per worker, under Landlock where the kernel has it
    Copies,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Technique {
    BuildOnce,
    Pruning,
    ForkServer,
    Replay,
    Infection,
    SharedRuns,
    SplitStream,
    EarlyStop,
    TestOrder,
    Parts,
}

impl Execution {
    pub fn uses(&self, technique: Technique) -> bool {
        !self.without.contains(&technique)
    }

    /// Finds `--fail-on-output` in any line of a test's output.
    pub fn failing_output(&self) -> Result<Option<Regex>, Failure> {
        let Some(pattern) = &self.fail_on_output else { return Ok(None) };
        let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map_err(|error| {
            Failure::usage("--fail-on-output is no regular expression")
                .detail(error.to_string())
                .help("write it as in --fail-on-output '^FAIL', with a backslash before a bracket or a dot")
        })?;
        Ok(Some(regex))
    }

    pub fn timeout_factor(&self) -> f64 {
        self.timeout_factor.unwrap_or(10.0)
    }
}
