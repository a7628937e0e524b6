//! The commands of test selection.

mod affected;
mod audit;
mod commands;
mod compare;
mod deps;
mod jvm;
pub mod runners;
mod stats;
mod test;
mod why;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_report::{counted, printable};
use sievert_select::analysis::{Decision, Reason};
use sievert_select::options::SelectionSetup;
use sievert_select::summary::Summary;
use sievert_select::{checksums, closing};

use super::Context;
use super::diagnostic::warn;

#[derive(Debug, clap::Subcommand)]
pub enum SelectionCommand {
    /// Run the tests that a change can affect, and record what they touch
    Test(Box<test::Args>),
    /// Build, then say which tests would run and why
    Affected(Box<affected::Args>),
    /// Say why a test runs or is skipped
    Why(why::Args),
    /// List what a test depends on
    Deps(deps::Args),
    /// Show what selection has saved and missed over time
    Stats(stats::Args),
    /// Check the selection of a C or Java project against mutants
    Audit(audit::Args),
    /// Compare class, method and static selection of JVM tests, on the working tree or on commits
    Compare(compare::Args),
    /// Manage Sievert's Java agent, Maven plugin, Ant task and API
    #[command(subcommand)]
    Jvm(jvm::JvmCommand),
}

pub fn run(command: SelectionCommand, context: &Context) -> Result<ExitCode> {
    rayon::ThreadPoolBuilder::new().num_threads(context.jobs).build_global()?;
    match command {
        SelectionCommand::Test(args) => test::run(*args, context),
        SelectionCommand::Affected(args) => affected::run(*args, context),
        SelectionCommand::Why(args) => why::run(args, context),
        SelectionCommand::Deps(args) => deps::run(args, context),
        SelectionCommand::Stats(args) => stats::run(args, context),
        SelectionCommand::Audit(args) => audit::run(args, context),
        SelectionCommand::Compare(args) => compare::run(args, context),
        SelectionCommand::Jvm(command) => jvm::run(command, context),
    }
}

/// Ends a run of tests, and shows its warnings and notes.
fn close(setup: &SelectionSetup, summary: &mut Summary) {
    let notes = closing::close(setup, summary);
    let mut shown = BTreeSet::new();
    for warning in summary.warnings.iter().filter(|warning| shown.insert(*warning)) {
        warn(warning);
    }
    for note in notes {
        eprintln!("note: {}", printable(&note));
    }
}

fn print_summary(summary: &Summary) {
    for line in summary.lines() {
        // A reader that has gone must not change the exit status.
        let _ = writeln!(io::stdout(), "{}", printable(&line));
    }
}

/// The methods that run, if not all do. One of a nested class is named as `Inner#method`.
fn selected_methods(decision: &Decision) -> Option<Vec<String>> {
    let shortened = |method: &String| {
        let within_test = method.strip_prefix(&decision.test).and_then(|rest| rest.strip_prefix(['#', '$']));
        within_test.unwrap_or(method).to_owned()
    };
    Some(decision.selected_methods()?.iter().map(shortened).collect())
}

/// Explains a full run that no change to the project calls for.
fn note_other_rules<'a>(decisions: impl Iterator<Item = &'a Decision>) {
    let rules = checksums::rules();
    let has_other_rules = |decision: &&Decision| match &decision.reason {
        Reason::Changed { changes, .. } => decision.is_test && changes.iter().any(|change| change.dependency == rules),
        _ => false,
    };
    let count = decisions.filter(has_other_rules).count();
    if count > 0 {
        let tests = counted(count, "test");
        eprintln!("note: {tests} selected for having been recorded by another version of Sievert, or other settings");
    }
}

/// For an error in reading what the user's build has made, such as a class file that is cut short. A run of the tests
/// only warns of that. A command that runs none must fail, but it is no fault in Sievert.
fn blame_project(error: anyhow::Error) -> anyhow::Error {
    if error.chain().any(|cause| cause.is::<Failure>() || cause.is::<io::Error>()) {
        return error;
    }
    Failure::usage(format!("{error:#}")).help("build the project again, and run `sievert test`").into()
}

/// The full name of the test among `known` that the user means, who may leave out its package.
fn full_name<'a>(wanted: &str, known: impl Iterator<Item = &'a String>) -> Result<String, Failure> {
    let known: BTreeSet<_> = known.map(String::as_str).collect();
    if known.contains(wanted) {
        return Ok(wanted.into());
    }
    let is_meant = |name: &&str| name.strip_suffix(wanted).is_some_and(|package| package.ends_with(['.', ':']));
    let meant: Vec<_> = known.iter().copied().filter(is_meant).collect();
    match meant.as_slice() {
        [name] => Ok((*name).into()),
        // The suggestion takes the form that the user gave: with a package, or without.
        [] if wanted.contains(['.', '/']) => Err(Failure::unknown("test", wanted, known)),
        [] => Err(Failure::unknown("test", wanted, known.iter().filter_map(|name| name.rsplit('.').next()))),
        several => Err(Failure::usage(format!("several tests are called `{wanted}`"))
            .detail(several.join("\n"))
            .help("give its package too")),
    }
}
