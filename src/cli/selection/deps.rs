//! `sievert deps`, which lists what a test depends on.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::eprintln;
use anyhow::{Context as _, Result};
use serde::Serialize;
use sievert_lang_jvm::graph::ClassGraph;
use sievert_lang_jvm::selection::ekstazi;
use sievert_lang_jvm::selection::step::LaunchStep;
use sievert_model::failure::Failure;
use sievert_model::record::{Checksum, DependencyKind, Fact, Record, Records, Route, Suite, TestOutcome};
use sievert_select::options::{SelectionSetup, TestOptions};
use sievert_store::Store;

use super::{blame_project, full_name, runners};
use crate::cli::Context;
use crate::cli::output::raw_stdout;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A test; a class's package may be left out
    #[arg(required_unless_present_any = ["ekstazi", "graph"])]
    test: Option<String>,
    /// Print one JSON object for each dependency
    #[arg(long, conflicts_with = "ekstazi")]
    json: bool,
    /// Write a file in Ekstazi's text format into this folder for the test, or for every test
    #[arg(long, value_name = "DIR")]
    ekstazi: Option<PathBuf>,
    /// Print the references between the classes that the test, or every test, can reach, for Graphviz
    #[arg(long, conflicts_with_all = ["json", "ekstazi"])]
    graph: bool,
}

/// What `--json` prints of one dependency.
#[derive(Serialize)]
struct Line<'a> {
    kind: DependencyKind,
    name: &'a str,
    /// It is null for what is absent.
    checksum: Option<String>,
    route: String,
    module: &'a str,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let setup = runners::setup(context, TestOptions::default())?.common;
    let done = if args.graph { print_graph(&setup, args.test.as_deref()) } else { show_records(&setup, &args) };
    done.map_err(blame_project)?;
    Ok(ExitCode::SUCCESS)
}

/// Prints or exports the records of the test that the user named, or else of every test.
fn show_records(setup: &SelectionSetup, args: &Args) -> Result<()> {
    let all = all_records(setup)?;
    let known = all.iter().flat_map(|(_, records)| &records.tests).map(|record| &record.test);
    let test = args.test.as_ref().map(|test| full_name(test, known)).transpose()?;
    let is_wanted = |record: &&Record| match &test {
        Some(test) => record.test == *test,
        None => record.outcome != TestOutcome::Empty,
    };
    let mut count = 0;
    for (suite, records) in &all {
        let wanted: Vec<_> = records.tests.iter().filter(is_wanted).collect();
        count += wanted.len();
        if let Some(folder) = &args.ekstazi {
            export(setup, suite, records, &wanted, folder)?;
            continue;
        }
        for record in wanted {
            let entries = sorted_entries(records, record);
            if args.json { print_json(suite, &entries) } else { print_table(&entries) }?;
        }
    }
    if let Some(folder) = &args.ekstazi {
        eprintln!("sievert: wrote the dependencies of {count} tests to {}", folder.display());
    }
    Ok(())
}

/// The records of every suite. It is an error if there are none.
fn all_records(setup: &SelectionSetup) -> Result<Vec<(Suite, Records)>> {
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

fn sorted_entries<'a>(records: &'a Records, record: &Record) -> Vec<(&'a Fact, &'a Route)> {
    let entries = record.entries.iter();
    let mut entries: Vec<_> =
        entries.map(|entry| (&records.facts[entry.fact as usize], &records.routes[entry.route as usize])).collect();
    entries.sort_by_key(|(fact, _)| &fact.dependency);
    entries
}

fn print_table(entries: &[(&Fact, &Route)]) -> Result<()> {
    let mut out = BufWriter::new(raw_stdout());
    for (fact, _) in entries {
        // The table has the same word for a kind as the JSON and the store.
        let kind: String = serde_json::from_value(serde_json::to_value(fact.dependency.kind)?)?;
        let name = fact.dependency.name.replace(char::is_control, "?");
        writeln!(out, "{:32}  {kind:12}  {name}", fact.checksum)?;
    }
    Ok(out.flush()?)
}

fn print_json(suite: &Suite, entries: &[(&Fact, &Route)]) -> Result<()> {
    let mut out = BufWriter::new(raw_stdout());
    for (fact, route) in entries {
        let line = Line {
            kind: fact.dependency.kind,
            name: &fact.dependency.name,
            checksum: (fact.checksum != Checksum::ABSENT).then(|| fact.checksum.to_string()),
            route: route.to_string(),
            module: &suite.module,
        };
        writeln!(out, "{}", serde_json::to_string(&line)?)?;
    }
    Ok(out.flush()?)
}

/// Prints the references between the classes as they were last compiled.
fn print_graph(setup: &SelectionSetup, test: Option<&str>) -> Result<()> {
    let steps = LaunchStep::all_latest(setup);
    if steps.is_empty() {
        return Err(Failure::usage("no JVM test has been analysed yet").help("run `sievert affected` first").into());
    }
    let known = steps.iter().flat_map(|step| &step.plan.decisions).map(|decision| &decision.test);
    let test = test.map(|test| full_name(test, known)).transpose()?;
    let mut out = BufWriter::new(raw_stdout());
    writeln!(out, "strict digraph classes {{")?;
    for step in &steps {
        let wanted = step.plan.decisions.iter().filter(|decision| match &test {
            Some(test) => decision.test == *test,
            None => decision.is_test,
        });
        let class_path = step.class_path()?;
        let graph = ClassGraph::build(&class_path, wanted.map(|decision| decision.test.as_str()))?;
        graph.write_graphviz(&class_path, &mut out)?;
    }
    writeln!(out, "}}")?;
    Ok(out.flush()?)
}

/// Writes a file in Ekstazi's format for each of the `wanted` records, in the module's own folder under `folder`.
fn export(setup: &SelectionSetup, suite: &Suite, records: &Records, wanted: &[&Record], folder: &Path) -> Result<()> {
    let Some(step) = LaunchStep::latest(setup, suite) else {
        return Err(Failure::usage("the class path of the last run is not known; run `sievert affected`").into());
    };
    let class_path = step.class_path()?;
    let folder: PathBuf = folder.join(suite.module.trim_start_matches('/')).components().collect();
    for record in wanted {
        let facts = record.entries.iter().map(|entry| &records.facts[entry.fact as usize]);
        let text = ekstazi::text(facts, &setup.root, &class_path);
        let path = folder.join(ekstazi::file_name(&record.test));
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
