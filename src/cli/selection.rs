//! The commands of test selection.

mod affected;
mod audit;
mod commands;
mod compare;
mod deps;
mod jvm;
mod test;
mod why;

use std::process::ExitCode;

use anstream::eprintln;
use anyhow::Result;

use super::Context;
use sievert_model::failure::Failure;
use sievert_model::record::{Dependency, Kind, Records, Suite};
use sievert_report::counted;
use sievert_select::analysis::{Decision, Reason};
use sievert_select::options::{Options, Setup};
use sievert_select::{checksums, ekstazi};
use sievert_store::{Store, place};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Run the tests that a change can affect, and record what they touch
    Test(Box<test::Args>),
    /// Build, then say which tests would run and why
    Affected(Box<affected::Args>),
    /// Say why a test runs or is skipped
    Why(why::Args),
    /// List what a test depends on
    Deps(deps::Args),
    /// Check the selection of a C project against mutants
    Audit(audit::Args),
    /// Compare class, method and static selection of JVM tests, on the working tree or on commits
    Compare(compare::Args),
    /// Manage Sievert's Java agent, Maven plugin, Ant task and API
    #[command(subcommand)]
    Jvm(jvm::Command),
}

pub fn run(command: Command, context: &Context) -> Result<ExitCode> {
    rayon::ThreadPoolBuilder::new().num_threads(context.jobs).build_global()?;
    match command {
        Command::Test(args) => test::run(*args, context),
        Command::Affected(args) => affected::run(*args, context),
        Command::Why(args) => why::run(args, context),
        Command::Deps(args) => deps::run(args, context),
        Command::Audit(args) => audit::run(args, context),
        Command::Compare(args) => compare::run(args, context),
        Command::Jvm(command) => jvm::run(command, context),
    }
}

/// Joins `.ekstazirc`, `sievert.toml` and the flags.
fn setup(context: &Context, flags: Options) -> Result<Setup> {
    let mut setup = Setup {
        root: context.root.clone(),
        store_dir: context.store_dir.clone(),
        options: context.settings.test::<Options>()?.with_flags(flags),
        ekstazi: ekstazi::Rules::default(),
        jars: None,
        dry: false,
    };
    setup.options.patterns()?;
    let has_default_store = place::chosen_folder(&context.store_dir) == context.root.join(place::DEFAULT_FOLDER);
    ekstazi::configure(&mut setup, has_default_store)?;
    setup.store_dir = setup.store_dir.components().collect();
    Ok(setup)
}

/// Explains a full run that no change to the project calls for.
fn note_other_rules<'a>(decisions: impl Iterator<Item = &'a Decision>) {
    let rules = Dependency::new(Kind::Toolchain, checksums::RULES);
    let has_other_rules = |decision: &&Decision| match &decision.reason {
        Reason::Changed { changes, .. } => decision.is_test && changes.iter().any(|it| it.dependency == rules),
        _ => false,
    };
    let count = decisions.filter(has_other_rules).count();
    if count > 0 {
        let tests = counted(count, "test");
        eprintln!("note: {tests} selected for having been recorded by another version of Sievert, or other settings");
    }
}

/// The records of every suite; an error if there are none.
fn all_records(setup: &Setup) -> Result<Vec<(Suite, Records)>> {
    let mut all = Vec::new();
    if let Some(store) = Store::open_existing(&setup.store_dir)? {
        for suite in store.suites()? {
            let records = store.records(&suite)?;
            all.push((suite, records));
        }
    }
    if all.is_empty() {
        return Err(Failure::usage("no test has a record yet").help("run `sievert test` first").into());
    }
    Ok(all)
}

/// The full name of the test among `known` that the user means, who may leave out its package.
fn full_name<'a>(wanted: &str, known: impl Iterator<Item = &'a String>) -> Result<String> {
    let known: std::collections::BTreeSet<_> = known.map(String::as_str).collect();
    let is_short_for = |name: &&str| name.strip_suffix(wanted).is_some_and(|rest| rest.ends_with(['.', ':']));
    match known.iter().copied().filter(is_short_for).collect::<Vec<_>>()[..] {
        _ if known.contains(wanted) => Ok(wanted.into()),
        [name] => Ok(name.into()),
        [] if wanted.contains(['.', '/']) => Err(Failure::unknown("test", wanted, known).into()),
        [] => Err(Failure::unknown("test", wanted, known.iter().filter_map(|name| name.rsplit('.').next())).into()),
        ref several => Err(Failure::usage(format!("several tests are called `{wanted}`"))
            .detail(several.join("\n"))
            .help("give its package too")
            .into()),
    }
}
